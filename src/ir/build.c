// Constructors of IR nodes.
#include "ir/ir.h"

Var *ir_new_var(Ctx *cx, const char *name) {
  Var *var = NEW(cx, Var);
  *var = (Var){.name = name, .id = ++cx->next_id};
  return var;
}

Params ir_params(Ctx *cx, int count, Var *const *vars, Var *rest) {
  return (Params){count, arena_copy(cx, vars, count * sizeof(Var *)), rest};
}

Expr *ir_node(Ctx *cx, ExprKind kind, const Origin *at, int count, Expr *const *args) {
  Expr *e = NEW(cx, Expr);
  e->kind = kind;
  e->at = at;
  e->arg_count = count;
  e->args = arena_copy(cx, args, count * sizeof(Expr *));
  return e;
}

Expr *ir_var(Ctx *cx, const Origin *at, Var *var) {
  Expr *e = ir_node(cx, EXPR_VAR, at, 0, NULL);
  e->var = var;
  e->type = var->type;
  return e;
}

Expr *ir_const(Ctx *cx, Datum datum) {
  Expr *e = ir_node(cx, EXPR_CONST, NULL, 0, NULL);
  e->constant = arena_copy(cx, &datum, sizeof datum);
  return e;
}

Expr *ir_int(Ctx *cx, int64_t value) {
  return ir_const(cx, (Datum){.kind = DATUM_INTEGER, .integer = value});
}

Expr *ir_bool(Ctx *cx, bool value) {
  return ir_const(cx, (Datum){.kind = DATUM_BOOLEAN, .boolean = value});
}

Expr *ir_void(Ctx *cx) { return ir_const(cx, (Datum){.kind = DATUM_VOID}); }

Expr *ir_null(Ctx *cx) { return ir_const(cx, (Datum){.kind = DATUM_LIST, .list = {0}}); }

Expr *ir_prim(Ctx *cx, const Origin *at, PrimId id, int count, Expr *const *args) {
  Expr *e = ir_node(cx, EXPR_PRIM, at, count, args);
  e->prim.id = id;
  return e;
}

Expr *ir_call(Ctx *cx, const Origin *at, int count, Expr *const *procedure_and_args) {
  return ir_node(cx, EXPR_CALL, at, count, procedure_and_args);
}

Expr *ir_if(Ctx *cx, const Origin *at, Expr *test, Expr *then, Expr *otherwise) {
  Expr *e = ir_node(cx, EXPR_IF, at, 1, &test);
  e->branch.then = then;
  e->branch.otherwise = otherwise;
  return e;
}

Expr *ir_lambda(Ctx *cx, const Origin *at, const char *name, Params params, Expr *body) {
  Expr *e = ir_node(cx, EXPR_LAMBDA, at, 0, NULL);
  Clause *clause = arena_copy(cx, &(Clause){params, body}, sizeof(Clause));
  e->lambda = NEW(cx, Lambda);
  *e->lambda = (Lambda){.name = name, .at = at, .clause_count = 1, .clauses = clause};
  return e;
}

Expr **ir_body_of(Expr *binding) {
  return binding->kind == EXPR_LET ? &binding->let.body : &binding->letrec.body;
}

static void append(Block *block, Expr *e) {
  *(block->last ? ir_body_of(block->last) : &block->first) = e;
  block->last = e;
}

Expr *block_splice(Block *block, Expr *e) {
  for (; e->kind == EXPR_LET || e->kind == EXPR_LETREC; e = *ir_body_of(e)) append(block, e);
  return e;
}

Expr *block_let(Ctx *cx, Block *block, const Params *params, Expr *value) {
  value = block_splice(block, value);
  Expr *let = ir_node(cx, EXPR_LET, value->at, 0, NULL);
  let->let.params = params ? arena_copy(cx, params, sizeof *params) : NULL;
  let->let.value = value;
  append(block, let);
  return let;
}

void block_bind(Ctx *cx, Block *block, Var *var, Expr *value) {
  Params params = ir_params(cx, 1, &var, NULL);
  var->value = block_let(cx, block, &params, value)->let.value;
}

Expr *block_atom(Ctx *cx, Block *block, Expr *value) {
  value = block_splice(block, value);
  if (ir_is_atom(value)) return value;
  Var *var = ir_new_var(cx, "t");
  var->type = value->type;
  block_bind(cx, block, var, value);
  return ir_var(cx, value->at, var);
}

Expr *block_end(Block *block, Expr *result) {
  append(block, result);
  return block->first;
}
