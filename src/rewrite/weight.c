// How much code inlining would add. A weight includes whatever would be inlined in turn, so that
// nothing grows exponentially.
#include "rewrite/simplifier.h"

const int weight_limits[EAGER_LEVELS] = {
    [EAGER_NORMAL] = 12, [EAGER_FAVOURED] = 100, [EAGER_HOT] = 250};

enum {
  CALL_WEIGHT = 2,
  LOOP_WEIGHT = 12, // alone enough to keep a function from counting as small
  PIPELINE_WEIGHT = 13,
  TOO_HEAVY = 1000,
};

typedef struct {
  Simplifier *s;
  Frame *frame; // holds the free variables; NULL for a prelude function
  Eagerness eagerness;
  Weight weight;
} Scale;

// The output atom that a variable bound outside the weighed code stands for, or NULL.
static const Expr *free_value(const Scale *scale, const Expr *atom) {
  if (atom->kind != EXPR_VAR) return NULL;
  if (atom->var->library) return atom;
  const Place *place = atom->var->scratch;
  if (!scale->frame || place->region->depth > scale->frame->depth) return NULL;
  const Frame *home = frame_of(scale->frame, place, &(bool){false});
  return home->slots ? home->slots[place->slot] : NULL;
}

static int callee_nodes(Scale *scale, const Expr *callee, int argument_count) {
  const Lambda *lambda = evident_lambda(callee);
  const Clause *chosen = lambda ? ir_clause_for(lambda, argument_count) : NULL;
  if (!chosen || !(callee->var->library || closure_of(callee))) return CALL_WEIGHT;
  int clause = (int)(chosen - lambda->clauses);
  bool is_stage = lambda->role != ROLE_PLAIN;

  bool is_recursive = callee_is_recursive(scale->s, callee, clause);
  if (is_recursive && !is_stage)
    return scale->eagerness == EAGER_HOT && closure_of(callee) ? TOO_HEAVY : CALL_WEIGHT;
  Weight weight = callee_weight(scale->s, callee, clause, scale->eagerness);
  if (is_stage) {
    if (lambda->role == ROLE_OPERATION && !is_recursive && !weight.is_source_or_sink &&
        weight.nodes <= weight_limits[EAGER_NORMAL])
      return weight.nodes;
    scale->weight.has_pipeline = true;
    return PIPELINE_WEIGHT;
  }
  if (weight.nodes > weight_limits[scale->eagerness]) return CALL_WEIGHT;
  scale->weight.has_pipeline |= weight.has_pipeline;
  scale->weight.allocates |= weight.allocates;
  return weight.nodes;
}

static int call_nodes(Scale *scale, const Expr *e) {
  const Expr *callee = free_value(scale, e->args[0]);
  scale->weight.has_pipeline |= e->call.spreads;
  int nodes =
      callee && !e->call.spreads ? callee_nodes(scale, callee, e->arg_count - 1) : CALL_WEIGHT;
  for (int i = 1; i < e->arg_count; i++) {
    const Expr *argument = free_value(scale, e->args[i]);
    if (argument && closure_of(argument))
      nodes += callee_nodes(scale, argument, evident_lambda(argument)->clauses->params.count);
  }
  return nodes;
}

static bool is_local_state(PrimId id) { return id == PRIM_BOX || id == PRIM_BUILDER; }

// Output or a builder rules out SIMD, which is the only reason to be eager in a loop.
static int prim_nodes(Scale *scale, const Expr *e) {
  Effects effects = prim_row(e->prim.id)->effects;
  scale->weight.allocates |= effects & FX_NEW && !is_local_state(e->prim.id);
  scale->weight.is_source_or_sink |=
      effects & FX_IO || g_str_has_prefix(prim_row(e->prim.id)->result, "list<");
  bool is_scalar = e->prim.id == PRIM_BUILDER || (effects & FX_IO && e->prim.id != PRIM_BLACK_BOX);
  if (scale->eagerness == EAGER_HOT && is_scalar) return TOO_HEAVY;
  return e->prim.id == PRIM_IS ? 0 : 1; // inference settles most of these
}

static int own_nodes(Scale *scale, const Expr *e) {
  switch (e->kind) {
  case EXPR_VAR:
  case EXPR_CONST:
  case EXPR_LET:
  case EXPR_JUMP: return 0;
  case EXPR_LAMBDA:
  case EXPR_IF: return 1;
  case EXPR_PRIM: return prim_nodes(scale, e);
  case EXPR_CALL: return call_nodes(scale, e);
  case EXPR_JOIN: return e->join.label->is_loop ? LOOP_WEIGHT : 1;
  case EXPR_LETREC: return LOOP_WEIGHT;
  case EXPR_FOR: return 4 * LOOP_WEIGHT;
  }
  g_assert_not_reached();
}

static void weigh(Expr **slot, void *data) {
  Scale *scale = data;
  if (scale->weight.nodes > weight_limits[EAGER_HOT]) return;
  int nodes = own_nodes(scale, *slot);
  scale->weight.nodes += nodes;
  ir_children(*slot, weigh, scale);
}

Weight expr_weight(Simplifier *s, Expr *e, Frame *frame, Eagerness eagerness) {
  Scale scale = {s, frame, eagerness, {.known = true}};
  weigh(&e, &scale);
  return scale.weight;
}

Weight callee_weight(Simplifier *s, const Expr *callee, int clause, Eagerness eagerness) {
  Closure *closure = closure_of(callee);
  const Summary *summary = closure ? NULL : library_summary(s->cx, callee->var);
  const Lambda *source = closure ? closure->source : summary->source->lambda;
  if (closure && !closure->clauses)
    closure->clauses = NEW_ARRAY(s->cx, ClauseSummary, source->clause_count);
  Weight *weight = &(closure ? closure->clauses : summary->clauses)[clause].weights[eagerness];
  if (!weight->known) {
    *weight = (Weight){.known = true, .nodes = TOO_HEAVY}; // in case it reaches itself
    *weight =
        expr_weight(s, source->clauses[clause].body, closure ? closure->frame : NULL, eagerness);
  }
  return *weight;
}

bool callee_is_recursive(Simplifier *s, const Expr *callee, int clause) {
  const Closure *closure = closure_of(callee);
  return closure ? closure->is_recursive : library_is_recursive(s->cx, callee->var, clause);
}
