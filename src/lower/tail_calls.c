// Tail calls. Only those on a cycle can repeat without bound, so only those must use no stack.
#include "lower/passes.h"

typedef struct {
  Ctx *cx;
  Function *function;
  Label *label;
} Looper;

static void jump_to_start(Expr **tail, void *data) {
  Looper *looper = data;
  Expr *e = *tail;
  if (e->kind != EXPR_CALL || e->call.target != looper->function) return;
  if (!looper->label) looper->label = NEW(looper->cx, Label);
  *tail = ir_node(looper->cx, EXPR_JUMP, e->at, e->arg_count, e->args);
  (*tail)->jump.label = looper->label;
  (*tail)->type = type_of(looper->cx, 0);
}

static void loop_self_calls(Ctx *cx, Function *function) {
  Looper looper = {cx, function, NULL};
  ir_tails(&function->body, jump_to_start, &looper);
  if (!looper.label) return;
  Params inner = function->params;
  *looper.label =
      (Label){.id = ++cx->next_id, .params = inner, .body = function->body, .is_loop = true};
  function->params = ir_params(cx, inner.count, inner.vars, NULL);
  Expr *args[inner.count + 1];
  for (int i = 0; i < inner.count; i++) {
    Var *outer = function->params.vars[i] = ir_new_var(cx, inner.vars[i]->name);
    outer->type = inner.vars[i]->type;
    args[i] = ir_var(cx, NULL, outer);
  }
  Expr *join = function->body = ir_node(cx, EXPR_JOIN, NULL, 0, NULL);
  join->type = function->result;
  join->join.label = looper.label;
  join->join.scope = ir_node(cx, EXPR_JUMP, NULL, inner.count, args);
  join->join.scope->jump.label = looper.label;
  join->join.scope->type = type_of(cx, 0);
}

void find_tail_cycles(Ctx *cx, Program *program) {
  FOR_EACH (Function *, function, program->functions) loop_self_calls(cx, function);
  mark_tail_cycles(cx, program);
}
