// Recursion under `cons`, as in (cons (f (car xs)) (walk (cdr xs))), becomes a loop.
//
// The loop makes the cells that the recursion would have made on its way back, in reverse, and at
// the end turns them round in place. Making a cell has no effect, so no order changes. It cannot
// link them forwards at once, because a list's tag holds its length.
#include "lower/passes.h"

typedef struct {
  Ctx *cx;
  Function *function;
  const Type *type; // of the cells that wait
  Var *waiting;
  Label *label;
} Looper;

static bool is_self_call(const Function *function, const Expr *e) {
  return e->kind == EXPR_CALL && e->call.target == function;
}

// Whether `e` only conses onto `list`, which nothing else uses.
static bool conses_onto(const Expr *e, const Var *list) {
  const Expr *step = e->kind == EXPR_LET ? e->let.value : e;
  if (!list || list->uses != 1 || !ir_is_prim(step, PRIM_CONS)) return false;
  if (step->args[1]->kind != EXPR_VAR || step->args[1]->var != list) return false;
  return step == e || conses_onto(e->let.body, ir_let_var(e));
}

static bool recurs_under_cons(const Function *function, const Expr *e) {
  return e->kind == EXPR_LET && is_self_call(function, e->let.value) &&
         conses_onto(e->let.body, ir_let_var(e));
}

// As ir_tails, but it also stops at a recursion under `cons`.
static void each_end(Looper *l, Expr **place, void (*visit)(Looper *l, Expr **end)) {
  while ((*place)->kind == EXPR_LET && !recurs_under_cons(l->function, *place))
    place = &(*place)->let.body;
  Expr *e = *place;
  if (e->kind != EXPR_IF && e->kind != EXPR_JOIN) return visit(l, place);
  each_end(l, e->kind == EXPR_IF ? &e->branch.then : &e->join.scope, visit);
  each_end(l, e->kind == EXPR_IF ? &e->branch.otherwise : &e->join.label->body, visit);
}

static Expr *typed(Expr *e, const Type *type) {
  e->type = type;
  return e;
}

// The outermost cell comes first.
static Expr *add_cells(Looper *l, Block *block, const Expr *e, Expr *waiting) {
  const Expr *step = e->kind == EXPR_LET ? e->let.value : e;
  if (step != e) waiting = add_cells(l, block, e->let.body, waiting);
  Expr *cons = ir_prim(l->cx, step->at, PRIM_CONS, ARGS(step->args[0], waiting));
  return block_atom(l->cx, block, typed(cons, type_restrict(l->cx, l->type, KIND_LIST)));
}

static Expr *jump_with(Looper *l, const Expr *call, Expr *waiting) {
  Expr *args[call->arg_count + 1];
  for (int i = 0; i < call->arg_count; i++) args[i] = call->args[i];
  args[call->arg_count] = waiting;
  return ir_jump(l->cx, call->at, l->label, call->arg_count + 1, args);
}

static void rewrite_end(Looper *l, Expr **end) {
  Ctx *cx = l->cx;
  Block block = {0};
  Expr *e = *end, *waiting = ir_var(cx, NULL, l->waiting);
  if (e->kind == EXPR_LET) {
    Expr *check =
        ir_prim(cx, e->let.value->at, PRIM_CHECK_DEPTH, ARGS(ir_var(cx, NULL, l->waiting)));
    block_let(cx, &block, NULL, typed(check, type_of(cx, KIND_VOID)));
    e = jump_with(l, e->let.value, add_cells(l, &block, e->let.body, waiting));
  } else if (!type_is_never(e->type)) {
    e = ir_prim(cx, NULL, PRIM_REVERSE_ONTO, ARGS(waiting, block_atom(cx, &block, e)));
    e->type = l->function->result;
  }
  *end = block_end(&block, e);
}

static void note_recursion(Looper *l, Expr **end) {
  if ((*end)->kind == EXPR_LET && !l->label) l->label = NEW(l->cx, Label);
}

static void make_loop(Ctx *cx, Function *function) {
  if (function->tail_cycle || function->result->kinds & KIND_VALUES) return;
  Looper l = {cx, function, NULL, NULL, NULL};
  ir_count_uses(function->body);
  each_end(&l, &function->body, note_recursion);
  if (!l.label) return;
  l.type = type_intern(
      cx, (Type){.kinds = KINDS_LIST, .car = type_of(cx, KINDS_ANY), .forms = FORM_CELLS});
  l.waiting = ir_new_var(cx, "waiting");
  l.waiting->type = l.type;
  each_end(&l, &function->body, rewrite_end);
  make_body_a_loop(cx, function, l.label, l.waiting, typed(ir_null(cx), type_of(cx, KIND_NULL)));
}

void loop_under_cons(Ctx *cx, Program *program) {
  FOR_EACH (Function *, function, program->functions) make_loop(cx, function);
}
