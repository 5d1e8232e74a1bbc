// Control flow under masks. Where all lanes agree it branches; where they may not, each path runs
// with the lanes that take it.
#include "codegen/simd.h"

enum {
  MAX_INLINE_DEPTH = 8,
  MAX_VECTOR_COST = 600,
  SKIPPED_ARM_COST = 24, // a cheaper arm is run even when no lane takes it
};

Lanes atom_value(Simd *s, const Expr *atom, Wide mask) {
  Lanes *v = atom_lanes(s, atom);
  if (v->form == FORM_RECORD) return *v;
  return *operand(s, &(Expr){.at = atom->at, .args = (Expr *[]){(Expr *)atom}}, 0, KINDS_ANY, mask);
}

// Returns false if no lane gets past it.
static bool emit_binding(Simd *s, const Expr *let, Wide mask) {
  const Params *params = let->let.params;
  const Expr *value = let->let.value;
  Var *var = ir_let_var(let);
  if (var && var->is_slot) {
    Holder *slot = holder_new(s, var, slot_type(var), mask);
    holder_assign(s, value, slot, atom_value(s, value->args[0], mask), mask);
    holder_keep(slot, mask);
    g_hash_table_insert(s->values, var, slot);
    return true;
  }
  if (!params && value->kind != EXPR_PRIM) {
    simd_into(s, value, mask, NULL);
    return true;
  }
  Lanes v = simd_value(s, value, mask);
  if (!params || v.form == FORM_NONE) return v.form != FORM_NONE;
  bool is_tuple = v.form == FORM_RECORD && type_is_tuple(v.type);
  if (var && (!is_tuple || type_is_tuple(var->type))) {
    bind_lanes(s, var, v);
    return true;
  }
  if (!is_tuple || params->rest || params->count != v.count)
    refuse(s, value, "gives a number of values that varies", NULL);
  for (int i = 0; i < v.count; i++) bind_lanes(s, params->vars[i], v.items[i]);
  return true;
}

static bool is_staged(const Simd *s, const Expr *e) { return s->code->kernel->ordered == e; }

// Emits the bindings that `e` starts with, and returns what they end in, or NULL if no lane gets
// there.
static const Expr *emit_bindings(Simd *s, const Expr *e, Wide mask) {
  for (; e->kind == EXPR_LET && !is_staged(s, e) && e != s->refilled; e = e->let.body)
    if (!emit_binding(s, e, mask)) return NULL;
  return e;
}

// ---- Conditionals ----

// An arm that fails, or that assigns a slot outside the loop, is rare, and is left to scalar code.
static bool is_abandoned(const Simd *s, const Expr *arm) {
  if (g_hash_table_contains(s->abandoned, arm)) return true;
  if (type_is_never(ir_type(arm)) && !ir_may_jump((Expr *)arm)) return true;
  for (;; arm = arm->let.body) {
    const Expr *step = arm->kind == EXPR_LET ? arm->let.value : arm;
    const Sink *sink =
        ir_is_prim(step, PRIM_SET_BOX) ? kernel_sink(s->code->kernel, step->args[0]) : NULL;
    if (sink && sink->kind != SINK_ORDERED && sink->kind != SINK_LAST) return true;
    if (arm->kind != EXPR_LET) return false;
  }
}

static void bound_by(Simd *s, const Expr *atom, Range range) {
  Lanes *v = atom_lanes(s, atom);
  if (v->form == FORM_VARYING && v->kind == KINDS_INT) narrow_range(s, v, range);
}

static bool is_emitted_integer(Simd *s, const Expr *atom) {
  if (atom->kind == EXPR_VAR && !g_hash_table_contains(s->values, atom->var)) return false;
  return type_is(atom->type, KINDS_INT) && atom_lanes(s, atom)->form != FORM_NONE;
}

// Narrows ranges by what holds in the lanes where `e` has this truth.
static void learn_from(Simd *s, const Expr *e, bool truth) {
  e = ir_last(e);
  if (e->kind == EXPR_VAR && e->var->value) learn_from(s, e->var->value, truth);
  if (e->kind == EXPR_IF && truth && ir_is_false(e->branch.otherwise)) {
    learn_from(s, e->args[0], true);
    learn_from(s, e->branch.then, true);
  }
  if (!ir_is_prim(e, PRIM_LESS) && !ir_is_prim(e, PRIM_LESS_OR_EQUAL)) return;
  const Expr *lower = e->args[!truth], *upper = e->args[truth];
  if (!is_emitted_integer(s, lower) || !is_emitted_integer(s, upper)) return;
  int gap = ir_is_prim(e, PRIM_LESS) == truth;
  // A bound that says next to nothing would only hide that the value is unknown.
  Range below = atom_lanes(s, lower)->range, above = atom_lanes(s, upper)->range;
  if (above.high < INT64_MAX) bound_by(s, lower, (Range){INT64_MIN, above.high - gap});
  if (below.low > INT64_MIN) bound_by(s, upper, (Range){below.low + gap, INT64_MAX});
}

// Emits the arm, behind a branch if `is_taken` is given.
static void emit_arm(Simd *s, const Expr *test, const Expr *arm, Ref is_taken, Wide mask,
                     Holder *result) {
  Gen *g = s->g;
  if (is_none(s, mask) || (is_taken && LLVMIsNull(is_taken))) return;
  const Expr *optional_arm = s->optional_arm;
  const Origin *arm_origin = s->arm_origin;
  guint mark = assumption_mark(s);
  bool is_uniform = is_taken, is_bounded = true;
  if (is_abandoned(s, arm)) {
    flag(s, is_uniform ? mask_and(s, mask, wide_all(s, splat(g, is_taken, s->lanes))) : mask);
    return;
  }
  // Library code has slow paths of its own, for cases such as characters past ASCII.
  if (!(is_uniform ? LLVMIsConstant(is_taken) : is_all(s, mask))) {
    s->optional_arm = arm;
    s->arm_origin = test->at;
  }
  int cost = expr_cost(arm, NULL, &is_bounded);
  // A refilled loop has lanes of its own, whether or not fresh ones come this way.
  if (!is_uniform && (is_bounded ? cost >= SKIPPED_ARM_COST : !s->refilled || s->loop_depth))
    is_taken = any_lane(s, mask);
  BasicBlock done = is_taken && !LLVMIsConstant(is_taken) ? when(g, is_taken, EVEN_ODDS) : NULL;
  if (!is_uniform) learn_from(s, test->args[0], arm == test->branch.then);
  simd_into(s, arm, mask, result);
  if (done) continue_in(g, done);
  forget_assumptions(s, mark);
  s->optional_arm = optional_arm;
  s->arm_origin = arm_origin;
}

static void emit_if(Simd *s, const Expr *e, Wide mask, Holder *result) {
  Lanes test = *atom_lanes(s, e->args[0]);
  if (test.form == FORM_UNIFORM) {
    Ref holds = is_true(s->g, test.scalar);
    emit_arm(s, e, e->branch.then, holds, mask, result);
    emit_arm(s, e, e->branch.otherwise, invert(s->g, holds), mask, result);
    return;
  }
  Wide truth = truth_of(s, test);
  Choice choice = {truth, ++s->time, s->choice};
  s->choice = &choice;
  emit_arm(s, e, e->branch.then, NULL, mask_and(s, mask, truth), result);
  choice.condition = mask_not(s, truth);
  emit_arm(s, e, e->branch.otherwise, NULL, mask_and(s, mask, choice.condition), result);
  s->choice = choice.outer;
}

// ---- Expressions ----

static Lanes emit_inlined(Simd *s, const Expr *e, Wide mask) {
  const Function *callee = e->call.target;
  if (s->call_depth == MAX_INLINE_DEPTH || g_hash_table_contains(s->values, callee))
    refuse(s, e, "is recursive", "write it as a loop, with its recursive calls in tail position");
  g_hash_table_add(s->values, (void *)callee);
  for (int i = 0; i < e->arg_count; i++)
    bind_lanes(s, callee->params.vars[i], atom_value(s, e->args[i], mask));
  s->call_depth++;
  Lanes result = simd_value(s, callee->body, mask);
  s->call_depth--;
  g_hash_table_remove(s->values, callee);
  return result;
}

void simd_into(Simd *s, const Expr *e, Wide mask, Holder *result) {
  e = emit_bindings(s, e, mask);
  if (!e) return;
  if (e == s->refilled) {
    simd_refilled(s, e, mask);
  } else if (e->kind == EXPR_IF && !is_staged(s, e)) {
    emit_if(s, e, mask, result);
  } else if (e->kind == EXPR_JOIN && !is_staged(s, e)) {
    simd_join(s, e, mask, result);
  } else if (e->kind == EXPR_JUMP) {
    simd_jump(s, e, mask);
  } else {
    Lanes v = simd_value(s, e, mask);
    if (result) holder_assign(s, e, result, v, mask);
  }
}

static Lanes nothing_new(Simd *s, Val v) {
  if (!type_is_tuple(v.type)) return uniform(v);
  Lanes tuple = {FORM_RECORD, .type = v.type, .count = v.type->value_count};
  tuple.items = NEW_ARRAY(s->g->cx, Lanes, tuple.count);
  for (int i = 0; i < tuple.count; i++) tuple.items[i] = uniform(v.items[i]);
  return tuple;
}

Lanes simd_value(Simd *s, const Expr *e, Wide mask) {
  e = emit_bindings(s, e, mask);
  if (!e) return (Lanes){0};
  if (is_staged(s, e)) {
    simd_stage(s, mask);
    return nothing_new(s, only_value(s->g, ir_type(e)));
  }
  if (!ir_is_atom(e) && ++s->cost > MAX_VECTOR_COST) {
    s->optional_arm = NULL;
    refuse(s, s->code->loop, "has too long a body for vector registers", NULL);
  }
  if (ir_is_atom(e)) return atom_value(s, e, mask);
  if (e->kind == EXPR_FOR) return simd_for(s, e, mask);
  if (e->kind == EXPR_PRIM || e->kind == EXPR_CALL) {
    if (!type_is_never(e->type))
      return e->kind == EXPR_PRIM ? simd_prim(s, e, mask) : emit_inlined(s, e, mask);
    flag(s, mask);
    return (Lanes){0};
  }
  Holder *result = holder_new(s, e, e->type, mask);
  simd_into(s, e, mask, result);
  return holder_read(s, result);
}
