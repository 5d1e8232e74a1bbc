// Bindings of several values. A rest variable costs no list when their number is evident.
#include "rewrite/simplifier.h"

enum { MAX_COUNTS = 4 }; // the most copies that are made of one continuation

static bool fits(const Params *params, int count) {
  return count == params->count || (count > params->count && params->rest);
}

bool bind_evident_values(Simplifier *s, Frame *frame, const Params *params, Expr *value) {
  if (ir_is_prim(value, PRIM_VALUES)) {
    if (!fits(params, value->arg_count)) return false;
    bind_values(s, frame, params, value->arg_count, value->args);
    return true;
  }
  if (!fits(params, 1) || evident_kinds(value) & KIND_VALUES) return false;
  bind_values(s, frame, params, 1, (Expr *[]){pend_atom(s, "t", value)});
  return true;
}

// The arms of a conditional that gives different numbers of values, with a label for each number.
typedef struct {
  Ctx *cx;
  const Params *params;
  Label *labels[MAX_COUNTS];
  int label_count;
  bool failed;
} Arms;

static Label *label_for(Arms *arms, int count) {
  for (int i = 0; i < arms->label_count; i++)
    if (arms->labels[i]->params.count == count) return arms->labels[i];
  arms->failed |= !fits(arms->params, count) || arms->label_count == MAX_COUNTS;
  if (arms->failed) return NULL;
  return arms->labels[arms->label_count++] =
             new_label(arms->cx, new_temporaries(arms->cx, count), NULL);
}

static void plan_arm(Expr **tail, void *arms) {
  int count = evident_count(*tail);
  if (count != COUNT_NONE) label_for(arms, count);
}

static void redirect_arm(Expr **tail, void *data) {
  Arms *arms = data;
  Expr *value = *tail;
  int count = evident_count(value);
  if (count == COUNT_NONE) return;
  Block block = {0};
  Expr **args = ir_is_atom(value) ? &value : value->args;
  if (!ir_is_atom(value) && !ir_is_prim(value, PRIM_VALUES)) {
    Params results = new_temporaries(arms->cx, count);
    block_let(arms->cx, &block, &results, value);
    args = param_atoms(arms->cx, &results);
  }
  *tail = block_end(&block, new_jump(arms->cx, value->at, label_for(arms, count), count, args));
}

// Gives each number of values its own copy of the LET's body, or returns NULL.
static Expr *distribute(Simplifier *s, Expr *let, Expr *value, Frame *frame) {
  if (s->fuel < 0 || (value->kind != EXPR_IF && value->kind != EXPR_JOIN)) return NULL;
  Arms arms = {.cx = s->cx, .params = let->let.params};
  ir_tails(&value, plan_arm, &arms);
  if (arms.failed || !arms.label_count) return NULL;
  if (expr_weight(s, let->let.body, frame, EAGER_NORMAL).nodes > weight_limits[EAGER_FAVOURED])
    return NULL;
  ir_tails(&value, redirect_arm, &arms);
  for (int i = 0; i < arms.label_count; i++) {
    Label *label = arms.labels[i];
    Frame *inner = new_frame(s, frame, true);
    guint start = s->pending->len;
    bind_values(s, inner, arms.params, label->params.count, param_atoms(s->cx, &label->params));
    label->body = end_block(s, start, simplify_open(s, let->let.body, inner));
    value = new_join(s->cx, label, end_block(s, start, value));
  }
  s->changed = true;
  return value;
}

Expr *simplify_rest_let(Simplifier *s, Expr *let, Expr *value, Frame *frame) {
  const Params *params = let->let.params;
  Frame *inner = new_frame(s, frame, false);
  if (bind_evident_values(s, inner, params, value)) return simplify_open(s, let->let.body, inner);
  int count = evident_count(value);
  if (fits(params, count)) {
    Params results = new_temporaries(s->cx, count);
    pend_let(s, &results, value);
    bind_values(s, inner, params, count, param_atoms(s->cx, &results));
  } else {
    Expr *distributed = distribute(s, let, value, frame);
    if (distributed) return distributed;
    Params fresh = bind_fresh(s, inner, params);
    pend_let(s, &fresh, value);
  }
  return simplify_open(s, let->let.body, inner);
}
