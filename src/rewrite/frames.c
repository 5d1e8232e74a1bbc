// The simplifier's environments, and the blocks of output that it builds.
#include "rewrite/simplifier.h"

Frame *new_frame(Simplifier *s, Frame *parent, bool is_copy) {
  Frame *frame = NEW(s->cx, Frame);
  *frame = (Frame){parent, parent->depth + 1, is_copy, parent->generation, parent->at,
                   NULL,   parent->unfolds};
  return frame;
}

void **frame_slot(Simplifier *s, Frame *frame, const Place *place) {
  if (!frame->slots) frame->slots = NEW_ARRAY(s->cx, void *, place->region->slot_count);
  return &frame->slots[place->slot];
}

Frame *frame_of(Frame *frame, const Place *place, bool *through_copy) {
  for (; frame->depth > place->region->depth; frame = frame->parent)
    *through_copy |= frame->is_copy;
  return frame;
}

Closure *closure_of(const Expr *atom) {
  return atom->kind == EXPR_VAR && !atom->var->library ? atom->var->scratch : NULL;
}

Expr *shared_atom(Expr *atom) {
  if (closure_of(atom)) closure_of(atom)->is_shared = true;
  return atom;
}

void bind_atom(Simplifier *s, Frame *frame, Var *var, Expr *atom) {
  Closure *closure = closure_of(atom);
  if (closure) closure->uses += var->uses - 1;
  if (!frame->at && atom->kind == EXPR_VAR && is_temporary(atom->var)) atom->var->name = var->name;
  *frame_slot(s, frame, var->scratch) = atom;
}

void bind_values(Simplifier *s, Frame *frame, const Params *params, int count, Expr **values) {
  for (int i = 0; i < params->count; i++) bind_atom(s, frame, params->vars[i], values[i]);
  if (!params->rest) return;
  Expr *list = ir_null(s->cx);
  for (int i = count - 1; i >= params->count; i--)
    list = pend_atom(s, "t", ir_prim(s->cx, frame->at, PRIM_CONS, ARGS(values[i], list)));
  bind_atom(s, frame, params->rest, list);
}

Params bind_fresh(Simplifier *s, Frame *frame, const Params *params) {
  Params fresh = fresh_params(s->cx, params);
  for (int i = 0; i < fresh.count; i++)
    bind_atom(s, frame, params->vars[i], ir_var(s->cx, NULL, fresh.vars[i]));
  if (params->rest) bind_atom(s, frame, params->rest, ir_var(s->cx, NULL, fresh.rest));
  return fresh;
}

// A prelude function keeps the origin of the reference that first named it.
Expr *simplify_atom(Simplifier *s, const Expr *e, Frame *frame) {
  const Expr *bound = e;
  bool through_copy = false;
  if (e->kind == EXPR_VAR && !e->var->library) {
    const Place *place = e->var->scratch;
    bound = frame_of(frame, place, &through_copy)->slots[place->slot];
  }
  Expr *atom = arena_copy(s->cx, bound, sizeof *bound);
  bool names_library = atom->kind == EXPR_VAR && atom->var->library;
  if (e->at && !(names_library && atom->at)) atom->at = e->at;
  if (!atom->at) atom->at = frame->at;
  return through_copy ? shared_atom(atom) : atom;
}

// ---- Blocks ----

void pend_let(Simplifier *s, const Params *params, Expr *value) {
  g_ptr_array_add(s->pending, block_let(s->cx, &(Block){0}, params, value));
}

Expr *pend_atom(Simplifier *s, const char *name, Expr *value) {
  if (ir_is_atom(value)) return value;
  Var *var = ir_new_var(s->cx, name);
  var->value = value;
  Params params = ir_params(s->cx, 1, &var, NULL);
  pend_let(s, &params, value);
  return ir_var(s->cx, NULL, var);
}

static Closure *new_closure(Simplifier *s, Lambda *source, Frame *frame) {
  Closure *closure = NEW(s->cx, Closure);
  *closure = (Closure){.source = source, .frame = frame, .uses = 1, .report = s->report};
  return closure;
}

// Until its block ends, the variable's value is the input's node.
Expr *pend_lambda(Simplifier *s, Expr *lambda, Frame *frame) {
  Expr *atom = pend_atom(s, lambda->lambda->name ? lambda->lambda->name : "t", lambda);
  atom->var->scratch = new_closure(s, lambda->lambda, frame);
  return atom;
}

void pend_letrec(Simplifier *s, const Expr *letrec, Frame *frame) {
  int count = letrec->letrec.count;
  Expr *e = ir_node(s->cx, EXPR_LETREC, letrec->at ? letrec->at : frame->at, 0, NULL);
  e->letrec.count = count;
  e->letrec.vars = bind_fresh(s, frame, &(Params){count, letrec->letrec.vars, NULL}).vars;
  e->letrec.lambdas = NEW_ARRAY(s->cx, Expr *, count);
  for (int i = 0; i < count; i++) {
    Closure *closure = new_closure(s, letrec->letrec.lambdas[i]->lambda, frame);
    closure->is_recursive = true;
    e->letrec.vars[i]->scratch = closure;
    e->letrec.vars[i]->value = letrec->letrec.lambdas[i];
  }
  g_ptr_array_add(s->pending, e);
}

// Simplifies a closure for itself.
static Expr *finish_closure(Simplifier *s, Var *var) {
  const Closure *closure = var->scratch;
  const Simplifier outer = *s;
  Lambda *lambda = arena_copy(s->cx, closure->source, sizeof *lambda);
  lambda->clauses = NEW_ARRAY(s->cx, Clause, lambda->clause_count);
  if (!lambda->at) lambda->at = closure->frame->at;
  s->function_size = 0;
  s->loop_start = -1;
  s->report = closure->report;
  s->is_piped = false;
  for (int i = 0; i < lambda->clause_count; i++) {
    const Clause *clause = &closure->source->clauses[i];
    Frame *frame = new_frame(s, closure->frame, closure->was_inlined);
    lambda->clauses[i].params = bind_fresh(s, frame, &clause->params);
    lambda->clauses[i].body = simplify_block(s, clause->body, frame);
  }
  s->function_size = outer.function_size;
  s->loop_start = outer.loop_start;
  s->report = outer.report;
  s->is_piped = outer.is_piped;
  Expr *e = ir_node(s->cx, EXPR_LAMBDA, lambda->at, 0, NULL);
  e->lambda = lambda;
  return e;
}

// The blocks inside `e` have counted their own operands.
static void count_operands(const Expr *e) {
  if (e->kind == EXPR_VAR) e->var->uses++;
  for (int i = 0; i < e->arg_count; i++) count_operands(e->args[i]);
}

static bool is_droppable(const Expr *e) {
  switch (e->kind) {
  case EXPR_VAR:
  case EXPR_CONST:
  case EXPR_LAMBDA: return true;
  case EXPR_PRIM: return !(prim_effects(e) & (FX_FAIL | FX_RAISE | FX_WRITE | FX_IO));
  case EXPR_IF: return is_droppable(e->branch.then) && is_droppable(e->branch.otherwise);
  case EXPR_LET: return is_droppable(e->let.value) && is_droppable(e->let.body);
  case EXPR_CALL: return call_role(e) == ROLE_STREAM;
  case EXPR_LETREC:
  case EXPR_JOIN:
  case EXPR_JUMP:
  case EXPR_FOR: return false;
  }
  g_assert_not_reached();
}

static void add_uses(Var *var, void *total) { *(int *)total += var->uses; }

// Binding the wrong number of values is a failure, which has to stay.
static bool count_fits(const Expr *let) {
  const Params *params = let->let.params;
  if (!params || (params->rest && !params->count)) return true;
  if (ir_let_var(let) && !(evident_kinds(let->let.value) & KIND_VALUES)) return true;
  return evident_count(let->let.value) == params->count;
}

static bool is_dead(Expr *binding) {
  int uses = 0;
  ir_binders(binding, add_uses, &uses);
  if (uses) return false;
  return binding->kind == EXPR_LETREC || (is_droppable(binding->let.value) && count_fits(binding));
}

static Expr *attach_let(Simplifier *s, Expr *let, Expr *body) {
  Var *var = ir_let_var(let);
  if (var && var->scratch) let->let.value = finish_closure(s, var);
  count_operands(let->let.value);
  let->at = let->let.value->at;
  let->let.body = body;
  bool only_returns_it = var && body->kind == EXPR_VAR && body->var == var;
  return only_returns_it && !(evident_kinds(let->let.value) & KIND_VALUES) ? let->let.value : let;
}

static Expr *attach_letrec(Simplifier *s, Expr *letrec, Expr *body) {
  for (int i = 0; i < letrec->letrec.count; i++)
    letrec->letrec.lambdas[i] = finish_closure(s, letrec->letrec.vars[i]);
  letrec->letrec.body = body;
  return letrec;
}

Expr *end_block(Simplifier *s, guint start, Expr *result) {
  count_operands(result);
  while (s->pending->len > start) {
    Expr *binding = g_ptr_array_steal_index(s->pending, s->pending->len - 1);
    if (is_dead(binding)) continue;
    result = (binding->kind == EXPR_LET ? attach_let : attach_letrec)(s, binding, result);
  }
  return result;
}
