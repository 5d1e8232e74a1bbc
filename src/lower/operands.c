// Turns the prelude's %par-operand into a mark on the call, which is then as direct as any other.
#include "lower/passes.h"

static void mark_call(Expr *e, G_GNUC_UNUSED void *data) {
  if (e->kind != EXPR_CALL || e->args[0]->kind != EXPR_VAR) return;
  Var *callee = e->args[0]->var;
  if (!ir_is_prim(callee->value, PRIM_OPERAND)) return;
  e->call.operand = ir_is_false(callee->value->args[1]) ? OPERAND_LATER : OPERAND_FIRST;
  *e->args[0] = *callee->value->args[0];
  callee->uses--;
}

static void remove_prim(Expr *e, void *cx) {
  if (e->kind == EXPR_LET && ir_is_prim(e->let.value, PRIM_OPERAND) &&
      !(ir_let_var(e) && ir_let_var(e)->uses))
    e->let.value = ir_void(cx);
  if (ir_is_prim(e, PRIM_OPERAND)) *e = *e->args[0];
}

void mark_operands(Ctx *cx, Expr *program) {
  ir_count_uses(program);
  ir_walk(program, mark_call, NULL);
  ir_walk(program, remove_prim, cx);
  ir_count_uses(program);
}
