// Inference within one function. A variable's scratch is its type at the point being visited,
// which tests and checks narrow.
#include "infer/state.h"

// Bounds the search through the `and`s and `or`s that a test was made of.
enum { MAX_TEST_DEPTH = 12 };

static const Type *infer_expr(Inference *in, Expr *e);

static void bind(Var *var, const Type *type) { var->scratch = (void *)(var->type = type); }

static void narrow(Inference *in, Expr *atom, const Type *type) {
  if (atom->kind != EXPR_VAR || atom->var->scratch == type) return;
  g_array_append_vals(in->narrowings, &(Narrowing){atom->var, atom->var->scratch}, 1);
  atom->var->scratch = (void *)type;
}

static const Type *known_type(const Expr *atom) {
  return atom->kind == EXPR_VAR ? atom->var->scratch : atom->type;
}

static void narrow_kinds(Inference *in, Expr *atom, Kinds kinds) {
  narrow(in, atom, type_restrict(in->cx, known_type(atom), kinds));
}

static void undo_narrowings(Inference *in, guint mark) {
  for (guint i = in->narrowings->len; i-- > mark;) {
    const Narrowing *narrowing = &g_array_index(in->narrowings, Narrowing, i);
    narrowing->var->scratch = (void *)narrowing->before;
  }
  g_array_set_size(in->narrowings, mark);
}

static Kinds kinds_with_truth(bool truth) { return truth ? ~(Kinds)KIND_FALSE : KIND_FALSE; }

static void assume_identity(Inference *in, Expr *a, const Expr *b, bool truth) {
  Kinds other = b->type->kinds;
  if (truth)
    narrow_kinds(in, a, other & KINDS_INT ? other | KINDS_INT : other);
  else if (other & KINDS_NO_PAYLOAD && !(other & (other - 1)))
    narrow_kinds(in, a, ~other);
}

// Narrows variables by what must hold if `e`, already visited, gave a value with this truth.
static void assume(Inference *in, Expr *e, bool truth, int depth) {
  if (depth > MAX_TEST_DEPTH || type_is_never(e->type)) return;
  while (e->kind == EXPR_LET) e = e->let.body;
  if (e->kind == EXPR_VAR) {
    narrow_kinds(in, e, kinds_with_truth(truth));
    if (e->var->value) assume(in, e->var->value, truth, depth + 1);
  } else if (e->kind == EXPR_IF) {
    bool by_then = e->branch.then->type->kinds & kinds_with_truth(truth);
    if (by_then == !!(e->branch.otherwise->type->kinds & kinds_with_truth(truth))) return;
    assume(in, e->args[0], by_then, depth + 1);
    assume(in, by_then ? e->branch.then : e->branch.otherwise, truth, depth + 1);
  } else if (ir_is_prim(e, PRIM_IS) || ir_is_prim(e, PRIM_STRUCT_IS) ||
             ir_is_prim(e, PRIM_CLOSURE_IS)) {
    narrow(in, e->args[0], tested_type(in, e, known_type(e->args[0]), truth));
  } else if (ir_is_prim(e, PRIM_EQ) || ir_is_prim(e, PRIM_EQV)) {
    assume_identity(in, e->args[0], e->args[1], truth);
    assume_identity(in, e->args[1], e->args[0], truth);
  }
}

// A primitive that has returned had operands of the right types.
static void assume_checked(Inference *in, Expr *e) {
  for (int i = 0; i < e->arg_count; i++)
    narrow_kinds(in, e->args[i], prim_param(prim_row(e->prim.id), i)->kinds);
  if (e->prim.id == PRIM_CHECK || e->prim.id == PRIM_STRUCT_REF || e->prim.id == PRIM_STRUCT_SET)
    narrow(in, e->args[0], tested_type(in, e, known_type(e->args[0]), true));
}

static const Type *infer_scope(Inference *in, Expr *e) {
  guint mark = in->narrowings->len;
  const Type *type = infer_expr(in, e);
  undo_narrowings(in, mark);
  return type;
}

static const Type *infer_branch(Inference *in, Expr *test, bool truth, Expr *branch) {
  if (!(test->type->kinds & kinds_with_truth(truth))) return branch->type = in->never;
  guint mark = in->narrowings->len;
  assume(in, test, truth, 0);
  const Type *type = infer_expr(in, branch);
  undo_narrowings(in, mark);
  return type;
}

// The type of one of `count` values, or never if there cannot be that many.
static const Type *value_type(Inference *in, const Type *type, int count, int position) {
  if (count == 1) return type_restrict(in->cx, type, KINDS_ANY);
  if (!(type->kinds & KIND_VALUES)) return in->never;
  if (type->value_count < 0) return element_type(in, type->values[0]);
  return type->value_count == count ? type->values[position] : in->never;
}

// Returns false if the body cannot be reached.
static bool infer_binding(Inference *in, Expr *let) {
  Expr *value = let->let.value;
  const Type *type = value->kind == EXPR_PRIM ? infer_expr(in, value) : infer_scope(in, value);
  const Params *params = let->let.params;
  bool reached = !type_is_never(type);
  if (!params) return reached;
  if (params->rest) bind(params->rest, values_as_list(in, type));
  for (int i = 0; i < params->count; i++) {
    bind(params->vars[i], value_type(in, type, params->count, i));
    params->vars[i]->value = params->count == 1 ? value : NULL;
    reached &= !type_is_never(params->vars[i]->type);
  }
  return reached;
}

Expr *after_operands(const Expr *let) {
  Expr *end = let->let.body;
  if (let->let.value->kind != EXPR_CALL || !let->let.value->call.operand) return end;
  for (const Expr *e = end; e->kind == EXPR_LET; e = e->let.body) {
    const Expr *value = e->let.value;
    if (value->kind == EXPR_CALL && value->call.operand == OPERAND_LATER)
      end = e->let.body;
    else if (!ir_is_atom(value) && value->kind != EXPR_PRIM)
      break;
  }
  return end;
}

static const Type *infer_let(Inference *in, Expr *e) {
  if (infer_binding(in, e)) return infer_expr(in, e->let.body);
  for (Expr *let = e->let.body, *end = after_operands(e); let != end; let = let->let.body)
    infer_binding(in, let);
  e->let.body->type = NULL;
  return in->never;
}

typedef struct {
  bool reached, grew;
} LabelState;

static const Type *infer_jump(Inference *in, Expr *e) {
  Label *label = e->jump.label;
  LabelState *state = label->scratch;
  state->grew |= !state->reached;
  state->reached = true;
  for (int i = 0; i < e->arg_count; i++) {
    Var *param = label->params.vars[i];
    const Type *type = join(in, param->type ? param->type : in->never, e->args[i]->type);
    state->grew |= type != param->type;
    param->type = type;
  }
  return in->never;
}

static const Type *infer_join(Inference *in, Expr *e) {
  Label *label = e->join.label;
  LabelState state = {0};
  label->scratch = &state;
  const Type *scope = infer_scope(in, e->join.scope), *body = in->never;
  label->body->type = NULL;
  while (state.grew) {
    state.grew = false;
    for (int i = 0; i < label->params.count; i++) {
      bind(label->params.vars[i], label->params.vars[i]->type);
      label->params.vars[i]->value = NULL;
    }
    body = infer_scope(in, label->body);
  }
  return join(in, scope, body);
}

static const Type *infer_for(Inference *in, Expr *e) {
  bind(e->loop.index, type_of(in->cx, KINDS_INT));
  bool may_stop = infer_scope(in, e->loop.body)->kinds & KIND_FALSE;
  return type_of(in->cx, may_stop ? KINDS_BOOL : KIND_TRUE);
}

static const Type *infer_prim(Inference *in, Expr *e) {
  const Type *type = prim_type(in, e);
  if (!type_is_never(type)) assume_checked(in, e);
  return type;
}

static const Type *infer_node(Inference *in, Expr *e) {
  switch (e->kind) {
  case EXPR_VAR: return e->var->scratch;
  case EXPR_CONST: return constant_type(in, e->constant);
  case EXPR_PRIM: return infer_prim(in, e);
  case EXPR_CALL: return call_type(in, e);
  case EXPR_IF: {
    const Type *then = infer_branch(in, e->args[0], true, e->branch.then);
    return join(in, then, infer_branch(in, e->args[0], false, e->branch.otherwise));
  }
  case EXPR_LET: return infer_let(in, e);
  case EXPR_JOIN: return infer_join(in, e);
  case EXPR_JUMP: return infer_jump(in, e);
  case EXPR_FOR: return infer_for(in, e);
  case EXPR_LAMBDA:
  case EXPR_LETREC: break;
  }
  g_assert_not_reached();
}

static const Type *infer_expr(Inference *in, Expr *e) {
  bool reached = true;
  for (int i = 0; i < e->arg_count; i++) reached &= !type_is_never(infer_expr(in, e->args[i]));
  return e->type = reached ? infer_node(in, e) : in->never;
}

const Type *infer_body(Inference *in, Instance *instance) {
  const Params *params = &instance->function->params;
  for (int i = 0; i < params->count; i++) bind(params->vars[i], cell_read(in, instance->params[i]));
  return infer_scope(in, instance->function->body);
}
