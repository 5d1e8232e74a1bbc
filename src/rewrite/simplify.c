// The simplifier's walk over expressions. simplifier.h explains the method.
#include "rewrite/simplifier.h"

enum {
  MAX_PASSES = 8,
  BASE_FUEL = 100000,
  FUEL_PER_NODE = 10,

};

// A label of the input, in the frame of its JOIN.
typedef struct {
  Label *output; // made at the first jump that is not inlined
  bool was_copied;
  bool is_entered; // its own body is being simplified
} Target;

// A copy of the node with its operands simplified.
static Expr *copy_node(Simplifier *s, const Expr *e, Frame *frame) {
  Expr *copy = arena_copy(s->cx, e, sizeof *e);
  if (!copy->at) copy->at = frame->at;
  copy->args = NEW_ARRAY(s->cx, Expr *, e->arg_count);
  for (int i = 0; i < e->arg_count; i++) copy->args[i] = simplify_atom(s, e->args[i], frame);
  s->function_size++;
  s->fuel--;
  return copy;
}

static bool is_fixed_box(const Expr *atom) {
  return atom->kind == EXPR_VAR && !atom->var->library &&
         ((const Place *)atom->var->scratch)->is_fixed_box;
}

// The slot of a fixed box holds its content.
static Expr *simplify_prim(Simplifier *s, const Expr *e, Frame *frame) {
  if (e->prim.id == PRIM_UNBOX && is_fixed_box(e->args[0]))
    return simplify_atom(s, e->args[0], frame);
  if (e->prim.id == PRIM_SET_BOX && is_fixed_box(e->args[0])) {
    bind_atom(s, frame, e->args[0]->var, simplify_atom(s, e->args[1], frame));
    s->changed = true;
    return ir_void(s->cx);
  }

  Expr *copy = copy_node(s, e, frame), *folded = fold_prim(s, copy);
  if (folded != copy) s->function_size--;
  return folded;
}

// The kinds that an atom may have, given the tests that lead here.
static Kinds tested_kinds(const Simplifier *s, const Expr *atom) {
  Kinds known =
      atom->kind == EXPR_VAR ? GPOINTER_TO_UINT(g_hash_table_lookup(s->tested, atom->var)) : 0;
  return known ? known : evident_kinds(atom);
}

static Expr *simplify_arm(Simplifier *s, Expr *arm, Frame *frame, Var *tested, Kinds kinds) {
  g_hash_table_insert(s->tested, tested, GUINT_TO_POINTER(kinds));
  Expr *result = simplify_block(s, arm, frame);
  g_hash_table_remove(s->tested, tested);
  return result;
}

static Expr *simplify_if(Simplifier *s, const Expr *e, Frame *frame) {
  Expr *copy = copy_node(s, e, frame);
  Kinds test = tested_kinds(s, copy->args[0]);
  if (test == KIND_FALSE || !(test & KIND_FALSE)) {
    s->changed = true;
    s->function_size--;
    return simplify_open(s, test == KIND_FALSE ? e->branch.otherwise : e->branch.then, frame);
  }
  Var *tested = copy->args[0]->var;
  Expr *then = copy->branch.then =
      simplify_arm(s, e->branch.then, frame, tested, test & ~KIND_FALSE);
  Expr *otherwise = copy->branch.otherwise =
      simplify_arm(s, e->branch.otherwise, frame, tested, KIND_FALSE);
  if (!ir_is_atom(then) || !ir_is_atom(otherwise)) return copy;
  Kinds yes = evident_kinds(then), no = evident_kinds(otherwise);
  if (yes == no && (yes == KIND_TRUE || yes == KIND_FALSE || yes == KIND_VOID)) return then;
  return yes == KIND_TRUE && no == KIND_FALSE && test == KINDS_BOOL ? copy->args[0] : copy;
}

static Expr *simplify_value(Simplifier *s, Expr *value, Frame *frame, bool is_piped) {
  bool outer = s->is_piped;
  s->is_piped = is_piped;
  Expr *result = simplify_open(s, value, frame);
  s->is_piped = outer;
  return result;
}

static void simplify_single(Simplifier *s, Var *var, Frame *frame) {
  const Place *place = var->scratch;
  Expr *value = place->is_fixed_box ? var->value->args[0] : var->value;
  bind_atom(s, frame, var,
            pend_atom(s, var->name, simplify_value(s, value, frame, place->is_piped)));
}

static void simplify_multiple(Simplifier *s, const Expr *let, Frame *frame) {
  const Params *params = let->let.params;
  Expr *value = simplify_value(s, let->let.value, frame, false);
  if (!params) {
    pend_let(s, NULL, value);
  } else if (!bind_evident_values(s, frame, params, value)) {
    Params fresh = bind_fresh(s, frame, params);
    pend_let(s, &fresh, value);
  }
}

static Expr *simplify_join(Simplifier *s, const Expr *e, Frame *frame) {
  const Label *label = e->join.label;
  Target *target = *frame_slot(s, frame, label->scratch) = NEW(s->cx, Target);
  guint start = s->pending->len;
  Expr *scope = simplify_open(s, e->join.scope, frame);
  if (!target->output) {
    s->changed = true;
    return scope;
  }
  Expr *join = new_join(s->cx, target->output, end_block(s, start, scope));
  Frame *inner = new_frame(s, frame, target->was_copied);
  target->is_entered = true;
  target->output->params = bind_fresh(s, inner, &label->params);
  target->output->body = simplify_block(s, label->body, inner);
  return join;
}

// A loop down a list of rest arguments becomes straight-line code.
static bool unrolls(Simplifier *s, const Expr *jump, Frame *home) {
  const Label *label = jump->jump.label;
  const Place *place = label->scratch;
  if (place->walked < 0 || s->fuel < 0) return false;
  const Expr *list = jump->args[place->walked];
  int length = evident_length(list);
  if (length < 0 || length > LONGEST_UNROLLED_LIST) return false;
  if (length > 0 && evident_value(list)->kind == EXPR_CONST) return false;
  return expr_weight(s, label->body, home, EAGER_NORMAL).nodes <= 2 * weight_limits[EAGER_NORMAL];
}

static Expr *simplify_jump(Simplifier *s, const Expr *e, Frame *frame) {
  Expr *jump = copy_node(s, e, frame);
  Label *label = e->jump.label;
  const Place *place = label->scratch;
  bool through_copy = false;
  Frame *home = frame_of(frame, place, &through_copy);
  bool is_only = place->jumps == 1 && !through_copy;
  bool is_trivial = ir_is_atom(label->body) || (label->body->kind == EXPR_JUMP && !label->is_loop);
  Target *target = home->slots[place->slot];
  if (is_only || is_trivial || unrolls(s, jump, home)) {
    target->was_copied = true;
    Frame *inner = new_frame(s, home, !is_only);
    bind_values(s, inner, &label->params, jump->arg_count, jump->args);
    return simplify_open(s, label->body, inner);
  }
  if (!target->output) target->output = new_label(s->cx, (Params){0}, NULL);
  target->output->is_loop |= target->is_entered;
  jump->jump.label = target->output;
  return jump;
}

// A loop over the elements of a tuple becomes straight-line code, so that the tuple may vanish.
static bool is_over_tuple(Simplifier *s, const Expr *e, Frame *frame, int64_t count) {
  const Expr *indexed = ((const Place *)e->loop.index->scratch)->indexed;
  if (!indexed || count > LONGEST_UNROLLED_LIST || s->fuel < 0) return false;
  const Expr *list = simplify_atom(s, indexed, frame);
  return ir_is_prim(evident_value(list), PRIM_CONS) && evident_length(list) >= count &&
         count * expr_weight(s, e->loop.body, frame, EAGER_NORMAL).nodes <=
             weight_limits[EAGER_FAVOURED];
}

static Expr *unroll_for(Simplifier *s, const Expr *e, Frame *frame, int64_t turn, int64_t count) {
  if (turn >= count) return ir_bool(s->cx, true);
  Frame *inner = new_frame(s, frame, true);
  bind_atom(s, inner, e->loop.index, ir_int(s->cx, e->loop.descending ? count - 1 - turn : turn));
  Expr *goes_on = pend_atom(s, "t", simplify_value(s, e->loop.body, inner, false));
  if (!(evident_kinds(goes_on) & KIND_FALSE)) return unroll_for(s, e, frame, turn + 1, count);
  guint start = s->pending->len;
  Expr *rest = end_block(s, start, unroll_for(s, e, frame, turn + 1, count));
  return ir_if(s->cx, e->at ? e->at : frame->at, goes_on, rest, ir_bool(s->cx, false));
}

static Expr *simplify_for(Simplifier *s, const Expr *e, Frame *frame) {
  Expr *loop = copy_node(s, e, frame);
  int64_t count = 0;
  if (ir_is_int(loop->args[0], &count) && is_over_tuple(s, e, frame, count)) {
    s->changed = true;
    return unroll_for(s, e, frame, 0, count);
  }
  if (!loop->loop.report) loop->loop.report = s->report;
  Frame *inner = new_frame(s, frame, false);
  loop->loop.index = bind_fresh(s, inner, &(Params){1, (Var *[]){e->loop.index}, NULL}).vars[0];
  loop->loop.index->value = loop; // which shows that it is an integer
  int outer = s->loop_start;
  s->loop_start = s->function_size;
  guint start = s->pending->len;
  loop->loop.body = end_block(s, start, simplify_value(s, e->loop.body, inner, false));
  s->loop_start = outer;
  return loop;
}

Expr *simplify_open(Simplifier *s, Expr *e, Frame *frame) {
  switch (e->kind) {
  case EXPR_VAR:
  case EXPR_CONST: return simplify_atom(s, e, frame);
  case EXPR_LAMBDA: return pend_lambda(s, e, frame);
  case EXPR_PRIM: return simplify_prim(s, e, frame);
  case EXPR_CALL: return simplify_call(s, e, copy_node(s, e, frame), frame);
  case EXPR_IF: return simplify_if(s, e, frame);
  case EXPR_LET:
    if (e->let.params && e->let.params->rest)
      return simplify_rest_let(s, e, simplify_value(s, e->let.value, frame, false), frame);
    if (ir_let_var(e))
      simplify_single(s, ir_let_var(e), frame);
    else
      simplify_multiple(s, e, frame);
    return simplify_open(s, e->let.body, frame);
  case EXPR_LETREC: pend_letrec(s, e, frame); return simplify_open(s, e->letrec.body, frame);
  case EXPR_JOIN: return simplify_join(s, e, frame);
  case EXPR_JUMP: return simplify_jump(s, e, frame);
  case EXPR_FOR: return simplify_for(s, e, frame);
  }
  g_assert_not_reached();
}

Expr *simplify_block(Simplifier *s, Expr *e, Frame *frame) {
  guint start = s->pending->len;
  return end_block(s, start, simplify_open(s, e, frame));
}

Expr *simplify(Ctx *cx, Expr *e, Stage stage) {
  g_autoptr(GPtrArray) pending = g_ptr_array_new();
  g_autoptr(GHashTable) tested = g_hash_table_new(NULL, NULL);
  bool changed = true;
  for (int pass = 0; pass < MAX_PASSES; pass++) {
    split_letrecs(cx, &e);
    changed |= contify(cx, &e, NULL);
    changed |= thread_tests(cx, &e);
    changed |= stage == INLINE_STREAMS && unpack_parameters(cx, &e);
    if (!changed) break;
    int fuel = BASE_FUEL + FUEL_PER_NODE * survey(cx, e);
    Simplifier s = {cx, stage, pending, tested, .fuel = fuel, .loop_start = -1};
    e = simplify_block(&s, e, &(Frame){0});
    changed = s.changed;
  }
  return e;
}
