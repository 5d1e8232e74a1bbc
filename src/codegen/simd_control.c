// Control flow under masks. Where all lanes agree it branches; where they may not, each path runs
// with the lanes that take it.
#include "codegen/simd.h"

enum {
  MAX_INLINE_DEPTH = 8,
  MAX_VECTOR_COST = 600,
  SKIPPED_ARM_COST = 24, // a cheaper arm is run even when no lane takes it
  LONG_INNER_LOOP = 64, // from here on, the inner loop's own vector code is the better one
  ROUNDS_BETWEEN_REFILLS = 12,
};

// A label, with the lanes that have jumped to it.
typedef struct {
  Holder **params;
  Wide pending; // places; unused if all lanes always go together
  Ref is_pending; // a place, for if they do
  Wide mask; // all that may jump to it
  bool diverges;
} Target;

static void emit_into(Simd *s, const Expr *e, Wide mask, Holder *result);

static Lanes atom_value(Simd *s, const Expr *atom, Wide mask) {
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
    emit_into(s, value, mask, NULL);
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
    if (sink && sink->kind != SINK_ORDERED) return true;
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
  emit_into(s, arm, mask, result);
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

// ---- Labels and loops ----

static Target *target_of(Simd *s, const Label *label, Wide mask) {
  Gen *g = s->g;
  Target *target = NEW(g->cx, Target);
  *target = (Target){NEW_ARRAY(g->cx, Holder *, label->params.count),
                     wide_locals(s, integer(s->masks, 0)), local(g, g->i1), mask,
                     g_hash_table_contains(s->divergent, label)};
  for (int i = 0; i < label->params.count; i++)
    target->params[i] = holder_new(s, label->params.vars[i], label->params.vars[i]->type, mask);
  store(g, integer(g->i1, false), target->is_pending, MEMORY_ANY);
  g_hash_table_insert(s->values, (void *)label, target);
  return target;
}

static void emit_jump(Simd *s, const Expr *e, Wide mask) {
  Target *target = g_hash_table_lookup(s->values, e->jump.label);
  if (!same_wide(s, mask, target->mask))
    s->learned |= g_hash_table_add(s->divergent, e->jump.label);
  for (int i = 0; i < e->arg_count; i++)
    holder_assign(s, e, target->params[i], atom_value(s, e->args[i], mask), mask);
  if (target->diverges)
    wide_store(s, mask_or(s, wide_load(s, s->masks, target->pending), mask), target->pending);
  else
    store(s->g, integer(s->g->i1, true), target->is_pending, MEMORY_ANY);
}

// Runs the label's body once for the lanes that wait at it, or leaves for `done` if there are none.
static void emit_label(Simd *s, const Label *label, Target *target, BasicBlock done,
                       Holder *result) {
  Gen *g = s->g;
  Wide live = target->diverges ? wide_load(s, s->masks, target->pending) : target->mask;
  if (done && (label->is_loop || !target->diverges))
    require(g,
            target->diverges ? any_lane(s, live) : load(g, g->i1, target->is_pending, MEMORY_ANY),
            done);
  wide_store(s, no_lanes(s), target->pending);
  store(g, integer(g->i1, false), target->is_pending, MEMORY_ANY);
  bool is_reached = true;
  for (int i = 0; i < label->params.count; i++) {
    Lanes v = holder_read(s, target->params[i]);
    is_reached &= v.form != FORM_NONE;
    v.real = live;
    bind_lanes(s, label->params.vars[i], v);
    holder_restart(s, target->params[i], live);
  }
  guint mark = assumption_mark(s);
  Choice arrival = {live, INT_MAX, s->choice};
  s->choice = &arrival;
  if (is_reached) emit_into(s, label->body, live, result);
  s->choice = arrival.outer;
  forget_assumptions(s, mark);
}

// Lanes past an exit run too, and must not keep the loop from ending.
static void spend_fuel(Simd *s) {
  if (!s->fuel) return;
  Ref left = with(s->g, LLVMSub, load(s->g, s->g->i64, s->fuel, MEMORY_ANY), 1);
  store(s->g, left, s->fuel, MEMORY_ANY);
  guard(s, compare_with(s->g, LLVMIntSGT, left, 0));
}

static void emit_join(Simd *s, const Expr *e, Wide mask, Holder *result) {
  Gen *g = s->g;
  const Label *label = e->join.label;
  Target *target = target_of(s, label, mask);
  emit_into(s, e->join.scope, mask, result);
  BasicBlock head = new_block(g), done = new_block(g);
  if (label->is_loop) require(g, any_lane(s, mask), done);
  continue_in(g, head);
  if (label->is_loop) spend_fuel(s);
  s->loop_depth += label->is_loop;
  emit_label(s, label, target, done, result);
  s->loop_depth -= label->is_loop;
  // Lanes that hold garbage after a wrong guess might never leave.
  if (label->is_loop) test_flags(s);
  jump(g, label->is_loop ? head : done);
  enter(g, done);
}

static void prefer_inner_loop(Simd *s, const Expr *e, Lanes count, Wide mask) {
  const KernelCode *inner =
      e->loop.kernel ? g_hash_table_lookup(s->g->globals, e->loop.kernel) : NULL;
  if (!inner || !inner->has_simd || inner->kernel->ordered) return;
  s->may_defer = true;
  if (count.form == FORM_UNIFORM) {
    guard(s, compare_with(s->g, LLVMIntSLT, as_int(s->g, count.scalar), LONG_INNER_LOOP));
    return;
  }
  Lanes limit = uniform(val_of(s->g, KINDS_INT, integer(s->g->i64, LONG_INNER_LOOP)));
  Lanes *copies = arena_copy(s->g->cx, (Lanes[]){limit, count}, 2 * sizeof limit);
  flag(s, mask_and(
              s, mask,
              truth_of(s, simd_integers(s, e, PRIM_LESS_OR_EQUAL, &copies[0], &copies[1], mask))));
  test_flags(s);
}

static GPtrArray *open_inner_cursors(Simd *s, const Expr *e) {
  GPtrArray *walks = walked_lists(s->g->cx, e);
  FOR_EACH (const Expr *, walk, walks) {
    if (e->loop.descending || atom_lanes(s, walk->args[0])->form != FORM_UNIFORM)
      refuse(s, e, "walks a different chain of cells in each iteration",
             "keep the inner data in vectors");
  }
  return open_cursors(s->g, e, integer(s->g->i64, 0));
}

// The inner index is the same in every lane. A lane drops out when it passes its count or stops.
static Lanes emit_for(Simd *s, const Expr *e, Wide mask) {
  Gen *g = s->g;
  Lanes *count = operand(s, e, 0, KINDS_INT, mask);
  bool stops = e->type->kinds & KIND_FALSE, is_uniform = count->form == FORM_UNIFORM;
  if (e->loop.descending && !is_uniform)
    refuse(s, e, "runs backwards over a length that varies", NULL);
  prefer_inner_loop(s, e, *count, mask);
  if (!is_uniform) test_flags(s);
  GPtrArray *cursors = open_inner_cursors(s, e);
  Wide going = wide_locals(s, integer(s->masks, 0));
  wide_store(s, mask, going);
  BasicBlock head = new_block(g), done = new_block(g);
  require(g, any_lane(s, mask), done);
  BasicBlock before = current_block(g);
  continue_in(g, head);
  guint mark = assumption_mark(s);
  Ref position = phi(g, integer(g->i64, 0), before), next = with(g, LLVMAdd, position, 1);
  Lanes index = uniform(
      val_of(g, KINDS_INT,
             e->loop.descending ? binary(g, LLVMSub, as_int(g, count->scalar), next) : position));
  index.range = (Range){0, MAX(count->range.high - 1, 0)};
  bind_lanes(s, e->loop.index, index);
  Wide live = stops ? wide_load(s, s->masks, going) : mask;
  if (is_uniform)
    require(g, compare(g, LLVMIntSLT, position, as_int(g, count->scalar)), done);
  else
    live = mask_and(
        s, live,
        truth_of(s, simd_integers(s, e, PRIM_LESS,
                                  arena_copy(g->cx,
                                             &(Lanes){FORM_UNIFORM, index.scalar,
                                                      .range = {0, MAX(count->range.high, 0)}},
                                             sizeof index),
                                  count, live)));
  if (stops || !is_uniform) require(g, any_lane(s, live), done);
  spend_fuel(s);
  s->loop_depth++;
  if (stops) {
    Wide stopped = mask_and(s, live, mask_not(s, truth_of(s, simd_value(s, e->loop.body, live))));
    wide_store(s, mask_and(s, wide_load(s, s->masks, going), mask_not(s, stopped)), going);
    test_flags(s);
  } else {
    emit_into(s, e->loop.body, live, NULL);
  }
  s->loop_depth--;
  forget_assumptions(s, mark);
  advance_cursors(g, cursors);
  phi_add(g, position, next);
  jump(g, head);
  enter(g, done);
  close_cursors(g, cursors);
  return stops ? varying_bools(wide_load(s, s->masks, going)) : uniform(val_of(g, KIND_TRUE, NULL));
}

// ---- Refilling ----

// The lanes in the loop outlast one iteration of the kernel, and so do the values that they use.
static void keep_across_iterations(Simd *s, const Expr *rest, Wide fresh) {
  g_autoptr(GPtrArray) free = ir_free_vars((Expr *)rest);
  FOR_EACH (Var *, var, free) {
    const Lanes *v = g_hash_table_lookup(s->values, var);
    if (v && var->is_slot) refuse(s, rest, "changes a variable from before it", NULL);
    if (!v || v->form == FORM_UNIFORM) continue;
    Holder *holder = holder_new(s, &var->value, var->type, fresh);
    holder_keep(holder, (Wide){{0}});
    holder_assign(s, rest, holder, *v, fresh);
    bind_lanes(s, var, holder_read(s, holder));
  }
}

// Starts the fresh lanes, runs a few rounds, and returns the lanes that have left the loop.
static Wide emit_rounds(Simd *s, const Expr *e, const Expr *rest, Wide fresh, Holder *result) {
  Gen *g = s->g;
  const Label *label = e->join.label;
  g_hash_table_add(s->divergent, (void *)label);
  Target *target = target_of(s, label, fresh);
  target->pending = s->waiting;
  Wide busy = mask_or(s, wide_load(s, s->masks, target->pending), fresh);
  for (int i = 0; i < label->params.count; i++) holder_keep(target->params[i], (Wide){{0}});
  emit_into(s, e->join.scope, fresh, result);
  keep_across_iterations(s, rest, fresh);
  BasicBlock before = current_block(g), head = new_block(g), done = new_block(g);
  continue_in(g, head);
  Ref round = phi(g, integer(g->i32, 1), before);
  s->loop_depth++;
  emit_label(s, label, target, NULL, result);
  s->loop_depth--;
  phi_add(g, round, with(g, LLVMAdd, round, 1));
  branch(g, compare_with(g, LLVMIntSLT, round, ROUNDS_BETWEEN_REFILLS), head, done, LIKELY);
  enter(g, done);
  test_flags(s);
  return mask_and(s, busy, mask_not(s, wide_load(s, s->masks, target->pending)));
}

// `rest` is the loop, or binds its value. What follows it runs for the lanes that have left it.
static void emit_refilled(Simd *s, const Expr *rest, Wide fresh) {
  const Expr *loop = rest->kind == EXPR_LET ? rest->let.value : rest;
  Var *var = rest->kind == EXPR_LET ? ir_let_var(rest) : NULL;
  Holder *result = var ? holder_new(s, loop, loop->type, fresh) : NULL;
  if (result) holder_keep(result, (Wide){{0}});
  const Choice *choice = s->choice;
  s->choice = NULL; // those tests were of the fresh lanes
  Wide finished = emit_rounds(s, loop, rest, fresh, result);
  Lanes v = result ? holder_read(s, result) : uniform(val_void(s->g));
  if (var) bind_lanes(s, var, v);
  if (rest != loop && v.form != FORM_NONE) emit_into(s, rest->let.body, finished, NULL);
  s->choice = choice;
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

static void emit_into(Simd *s, const Expr *e, Wide mask, Holder *result) {
  e = emit_bindings(s, e, mask);
  if (!e) return;
  if (e == s->refilled) {
    emit_refilled(s, e, mask);
  } else if (e->kind == EXPR_IF && !is_staged(s, e)) {
    emit_if(s, e, mask, result);
  } else if (e->kind == EXPR_JOIN && !is_staged(s, e)) {
    emit_join(s, e, mask, result);
  } else if (e->kind == EXPR_JUMP) {
    emit_jump(s, e, mask);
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
  if (e->kind == EXPR_FOR) return emit_for(s, e, mask);
  if (e->kind == EXPR_PRIM || e->kind == EXPR_CALL) {
    if (!type_is_never(e->type))
      return e->kind == EXPR_PRIM ? simd_prim(s, e, mask) : emit_inlined(s, e, mask);
    flag(s, mask);
    return (Lanes){0};
  }
  Holder *result = holder_new(s, e, e->type, mask);
  emit_into(s, e, mask, result);
  return holder_read(s, result);
}

void emit_into_lanes(Simd *s, const Expr *e, Wide mask) { emit_into(s, e, mask, NULL); }
