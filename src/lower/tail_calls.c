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
  *tail = ir_jump(looper->cx, e->at, looper->label, e->arg_count, e->args);
}

void make_body_a_loop(Ctx *cx, Function *function, Label *label, Var *extra, Expr *initial) {
  int count = function->params.count;
  Var *inner[count + 1];
  Expr *args[count + 1];
  for (int i = 0; i < count; i++) {
    inner[i] = function->params.vars[i];
    Var *outer = function->params.vars[i] = ir_new_var(cx, inner[i]->name);
    outer->type = inner[i]->type;
    args[i] = ir_var(cx, NULL, outer);
  }
  inner[count] = extra;
  args[count] = initial;
  count += extra != NULL;
  *label = (Label){++cx->next_id, ir_params(cx, count, inner, NULL), function->body, true, NULL};
  Expr *join = function->body = ir_node(cx, EXPR_JOIN, NULL, 0, NULL);
  join->type = function->result;
  join->join.label = label;
  join->join.scope = ir_jump(cx, NULL, label, count, args);
}

static void loop_self_calls(Ctx *cx, Function *function) {
  Looper looper = {cx, function, NULL};
  ir_tails(&function->body, jump_to_start, &looper);
  if (looper.label) make_body_a_loop(cx, function, looper.label, NULL, NULL);
}

void find_tail_cycles(Ctx *cx, Program *program) {
  FOR_EACH (Function *, function, program->functions) loop_self_calls(cx, function);
  mark_tail_cycles(cx, program);
}
