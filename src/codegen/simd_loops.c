// Labels and inner loops in vector code. A loop runs until all its lanes have left it.
#include "codegen/simd.h"

enum {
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

void simd_jump(Simd *s, const Expr *e, Wide mask) {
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
  if (is_reached) simd_into(s, label->body, live, result);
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

void simd_join(Simd *s, const Expr *e, Wide mask, Holder *result) {
  Gen *g = s->g;
  const Label *label = e->join.label;
  Target *target = target_of(s, label, mask);
  simd_into(s, e->join.scope, mask, result);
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

static Wide lanes_less(Simd *s, const Expr *e, Lanes a, Lanes b, Wide mask) {
  return mask_and(s, mask,
                  truth_of(s, simd_integers(s, e, PRIM_LESS, kept(s, a), kept(s, b), mask)));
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
  Lanes limit = uniform(val_of(s->g, KINDS_INT, integer(s->g->i64, LONG_INNER_LOOP - 1)));
  flag(s, lanes_less(s, e, limit, count, mask));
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
Lanes simd_for(Simd *s, const Expr *e, Wide mask) {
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
    live = lanes_less(s, e,
                      (Lanes){FORM_UNIFORM, index.scalar, .range = {0, MAX(count->range.high, 1)}},
                      *count, live);
  if (stops || !is_uniform) require(g, any_lane(s, live), done);
  spend_fuel(s);
  s->loop_depth++;
  if (stops) {
    Wide stopped = mask_and(s, live, mask_not(s, truth_of(s, simd_value(s, e->loop.body, live))));
    wide_store(s, mask_and(s, wide_load(s, s->masks, going), mask_not(s, stopped)), going);
    test_flags(s);
  } else {
    simd_into(s, e->loop.body, live, NULL);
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
  simd_into(s, e->join.scope, fresh, result);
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
void simd_refilled(Simd *s, const Expr *rest, Wide fresh) {
  const Expr *loop = rest->kind == EXPR_LET ? rest->let.value : rest;
  Var *var = rest->kind == EXPR_LET ? ir_let_var(rest) : NULL;
  Holder *result = var ? holder_new(s, loop, loop->type, fresh) : NULL;
  if (result) holder_keep(result, (Wide){{0}});
  const Choice *choice = s->choice;
  s->choice = NULL; // those tests were of the fresh lanes
  Wide finished = emit_rounds(s, loop, rest, fresh, result);
  Lanes v = result ? holder_read(s, result) : uniform(val_void(s->g));
  if (var) bind_lanes(s, var, v);
  if (rest != loop && v.form != FORM_NONE) simd_into(s, rest->let.body, finished, NULL);
  s->choice = choice;
}
