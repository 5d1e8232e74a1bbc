// Constructors of labels, jumps and their parameters.
#include "rewrite/shape.h"

Label *new_label(Ctx *cx, Params params, Expr *body) {
  Label *label = NEW(cx, Label);
  *label = (Label){.id = ++cx->next_id, .params = params, .body = body};
  return label;
}

Expr *new_join(Ctx *cx, Label *label, Expr *scope) {
  Expr *e = ir_node(cx, EXPR_JOIN, scope->at, 0, NULL);
  e->join.label = label;
  e->join.scope = scope;
  return e;
}

Expr *new_jump(Ctx *cx, const Origin *at, Label *label, int count, Expr *const *args) {
  Expr *e = ir_node(cx, EXPR_JUMP, at, count, args);
  e->jump.label = label;
  return e;
}

Params fresh_params(Ctx *cx, const Params *params) {
  Params copy = ir_params(cx, params->count, params->vars, NULL);
  for (int i = 0; i < copy.count; i++) copy.vars[i] = ir_new_var(cx, copy.vars[i]->name);
  if (params->rest) copy.rest = ir_new_var(cx, params->rest->name);
  return copy;
}

Expr **param_atoms(Ctx *cx, const Params *params) {
  Expr **atoms = NEW_ARRAY(cx, Expr *, params->count);
  for (int i = 0; i < params->count; i++) atoms[i] = ir_var(cx, NULL, params->vars[i]);
  return atoms;
}

Params new_temporaries(Ctx *cx, int count) {
  Params params = {count, NEW_ARRAY(cx, Var *, count), NULL};
  for (int i = 0; i < count; i++) params.vars[i] = ir_new_var(cx, "t");
  return params;
}
