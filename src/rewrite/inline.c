// Calls: which to inline, and inlining them.
#include "rewrite/pipelines.h"
#include "rewrite/simplifier.h"

enum {
  MAX_GENERATION = 40,
  FULL_FUNCTION = 1500, // nodes; LLVM's time grows faster than a function does
  FULL_LOOP = 600,
  SHORT_VARIADIC = 45,
  MAX_COPIED = 1200, // nodes in all the copies of one of the program's functions
};

typedef struct {
  Expr *call;
  const Lambda *lambda;
  Closure *closure; // NULL for a prelude function
  int clause;
  Frame *frame; // of the call
  int unfolds; // as in Frame
} CallSite;

static void spread_evident_list(Simplifier *s, Expr *call) {
  const Expr *list = call->args[call->arg_count - 1];
  int fixed = call->arg_count - 1, length = evident_length(list);
  if (length < 0) return;
  Expr **args = NEW_ARRAY(s->cx, Expr *, fixed + length);
  for (int i = 0; i < fixed; i++) args[i] = call->args[i];
  for (int i = 0; i < length; i++) args[fixed + i] = shared_atom(evident_element(s->cx, list, i));
  call->args = args;
  call->arg_count = fixed + length;
  call->call.spreads = false;
  s->changed = true;
}

static Weight weight_of(Simplifier *s, const CallSite *site, Eagerness eagerness) {
  return callee_weight(s, site->call->args[0], site->clause, eagerness);
}

static bool is_light(Simplifier *s, const CallSite *site, Eagerness eagerness) {
  return weight_of(s, site, eagerness).nodes <= weight_limits[eagerness];
}

static bool any_argument(Simplifier *s, const CallSite *site,
                         bool (*test)(Simplifier *s, const Expr *argument)) {
  for (int i = 1; i < site->call->arg_count; i++)
    if (test(s, site->call->args[i])) return true;
  return false;
}

static bool is_procedure(G_GNUC_UNUSED Simplifier *s, const Expr *argument) {
  return evident_lambda(argument) != NULL;
}

static bool is_evident_list(G_GNUC_UNUSED Simplifier *s, const Expr *argument) {
  return evident_length(argument) == 0 || ir_is_prim(evident_value(argument), PRIM_CONS);
}

static bool comes_from_pipeline(Simplifier *s, const Expr *argument) {
  const Expr *call = evident_value(argument);
  if (call->kind != EXPR_CALL || call->call.spreads) return false;
  if (call_role(call) != ROLE_PLAIN) return true;
  const Lambda *maker =
      closure_of(call->args[0]) || library_callee(call) ? evident_lambda(call->args[0]) : NULL;
  const Clause *clause = maker ? ir_clause_for(maker, call->arg_count - 1) : NULL;
  return clause && callee_weight(s, call->args[0], (int)(clause - maker->clauses), EAGER_FAVOURED)
                       .has_pipeline;
}

static bool has_few_copies(const CallSite *site, Weight weight) {
  return !site->closure || site->closure->uses * weight.nodes <= MAX_COPIED;
}

// Inlining lets pipelines meet, makes calls of a lambda direct, and gives each use of a prelude
// constructor an allocation site, and so a type, of its own.
static bool is_favoured(Simplifier *s, const CallSite *site) {
  Weight weight = weight_of(s, site, EAGER_FAVOURED);
  if (weight.nodes > weight_limits[EAGER_FAVOURED]) return false;
  if (weight.has_pipeline && s->stage == KEEP_OPERATIONS &&
      (s->is_piped || any_argument(s, site, comes_from_pipeline)))
    return true;
  if (!site->closure && weight.allocates) return true;
  if (!site->closure && site->lambda->clauses[site->clause].params.rest && !weight.has_pipeline &&
      weight.nodes <= SHORT_VARIADIC)
    return true;
  return any_argument(s, site, is_procedure) && has_few_copies(site, weight);
}

// The SIMD emitter takes no calls.
static bool is_hot(Simplifier *s, const CallSite *site) {
  return s->stage == INLINE_STREAMS && s->loop_start >= 0 &&
         s->function_size - s->loop_start < FULL_LOOP && is_light(s, site, EAGER_HOT);
}

static bool is_self_application(const Expr *call) {
  for (int i = 1; i < call->arg_count; i++)
    if (call->args[i]->kind == EXPR_VAR && call->args[i]->var == call->args[0]->var) return true;
  return false;
}

static bool is_worth_copying(Simplifier *s, const CallSite *site) {
  Role role = site->lambda->role;
  if (s->stage == INLINE_STREAMS && (role == ROLE_STREAM || role == ROLE_SINK)) return true;
  if (s->fuel < 0 || site->frame->generation >= MAX_GENERATION) return false;
  if (site->closure && is_self_application(site->call)) return false;
  if (s->stage == KEEP_OPERATIONS && role != ROLE_PLAIN)
    return role == ROLE_OPERATION && is_light(s, site, EAGER_NORMAL) &&
           any_argument(s, site, is_evident_list);
  return is_light(s, site, EAGER_NORMAL) || is_favoured(s, site) || is_hot(s, site);
}

// A small recursive prelude function is unfolded over rest arguments, while they get fewer.
static bool unfolds(Simplifier *s, CallSite *site) {

  int length = -1;
  for (int i = 1; length < 0 && i < site->call->arg_count; i++)
    if (is_evident_list(s, site->call->args[i])) length = evident_length(site->call->args[i]);
  site->unfolds = length + 1;
  return !site->closure && site->lambda->role == ROLE_PLAIN && !site->call->regroups &&
         s->fuel > 0 && length >= 0 && length <= LONGEST_UNROLLED_LIST &&
         (!site->frame->unfolds || site->unfolds < site->frame->unfolds) &&
         site->frame->generation < MAX_GENERATION && is_light(s, site, EAGER_NORMAL);
}

static bool is_only_use(const Simplifier *s, const CallSite *site) {
  const Closure *closure = site->closure;
  if (!closure || closure->uses != 1 || closure->is_shared || closure->was_inlined) return false;
  bool is_piece = !closure->source->name || !closure->source->at || closure->frame->depth > 0;
  return is_piece || s->function_size < FULL_FUNCTION;
}

static Frame *callee_frame(Simplifier *s, const CallSite *site, const Expr *body, bool is_copy) {
  static Frame library_frame;
  Frame *frame = new_frame(s, site->closure ? site->closure->frame : &library_frame, is_copy);
  if (is_copy) frame->generation = site->frame->generation + 1;
  frame->unfolds = site->unfolds ? site->unfolds : site->frame->unfolds;
  if (!frame->at && !body->at) frame->at = site->call->at;
  return frame;
}

static Expr *inline_call(Simplifier *s, const CallSite *site, bool is_copy) {
  const Expr *call = site->call;
  const Lambda *source = site->closure ? site->closure->source
                                       : library_summary(s->cx, call->args[0]->var)->source->lambda;
  const Clause *clause = &source->clauses[site->clause];
  Frame *frame = callee_frame(s, site, clause->body, is_copy);
  if (site->closure) site->closure->was_inlined = true;
  s->function_size--;
  bind_values(s, frame, &clause->params, call->arg_count - 1, call->args + 1);
  return simplify_open(s, clause->body, frame);
}

// The promise of associativity survives only on a single primitive.
static Expr *inline_regrouping(Simplifier *s, const CallSite *site) {
  Expr *call = site->call;
  if (!is_light(s, site, EAGER_NORMAL)) return call;
  guint start = s->pending->len;
  bool changed = s->changed;
  Expr *e = inline_call(s, site, true);
  if (s->pending->len == start && e->kind == EXPR_PRIM && e->arg_count == 2 &&
      same_atom(e->args[0], call->args[1]) && same_atom(e->args[1], call->args[2])) {
    e->regroups = true;
    return e;
  }
  g_ptr_array_set_size(s->pending, (gint)start);
  s->changed = changed;
  return call;
}

static Expr *inline_sink(Simplifier *s, const CallSite *site) {
  LoopReport *outer = s->report;
  if (site->call->at && site->call->at->pipeline) s->report = site->call->at->pipeline;
  if (s->report && builds_list(site->call)) s->report->builds_list = true;
  Expr *result = inline_call(s, site, true);
  s->report = outer;
  return result;
}

Expr *simplify_call(Simplifier *s, const Expr *source, Expr *call, Frame *frame) {
  const Expr *callee = call->args[0];
  if (call->call.spreads) spread_evident_list(s, call);
  if (library_callee(call) && !library_callee(source) && callee->at) call->at = callee->at;
  CallSite site = {call, evident_lambda(callee), closure_of(callee), .frame = frame};
  if (call->call.spreads || !(site.closure || library_callee(call))) return call;
  const Clause *clause = ir_clause_for(site.lambda, call->arg_count - 1);
  if (!clause) return call;
  site.clause = (int)(clause - site.lambda->clauses);
  if (callee_is_recursive(s, callee, site.clause) && !unfolds(s, &site)) return call;
  if (call->regroups) return inline_regrouping(s, &site);
  bool is_only = is_only_use(s, &site);
  if (!is_only && !is_worth_copying(s, &site)) return call;
  s->changed = true;
  return site.lambda->role == ROLE_SINK ? inline_sink(s, &site) : inline_call(s, &site, !is_only);
}
