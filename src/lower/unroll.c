// Inlines a small function that calls itself twice or more into itself. In a tree of such calls,
// most of the time goes on the calls, and this leaves only a few of them.
#include "lower/passes.h"

enum { MAX_UNROLLED_SIZE = 400 }; // in nodes

typedef struct {
  Ctx *cx;
  Function *function;
  Clause *original; // its first form
  int self_calls;
  bool does_more; // a call or loop, beside which the saving would be nothing
} Unroller;

static Clause *copy_clause(Ctx *cx, const Params *params, Expr *body) {
  g_autoptr(GHashTable) renames = g_hash_table_new(NULL, NULL);
  return ir_clone(cx, ir_lambda(cx, NULL, NULL, *params, body), renames, NULL)->lambda->clauses;
}

static bool is_self_call(const Unroller *u, const Expr *e) {
  return e->kind == EXPR_CALL && e->call.target == u->function;
}

static void survey(Expr *e, void *data) {
  Unroller *u = data;
  for (int i = 0; i < e->arg_count; i++) // generic arithmetic is far longer than it looks
    u->does_more |= (e->args[i]->type->kinds & KINDS_NUMBER) == KINDS_NUMBER &&
                    e->kind == EXPR_PRIM &&
                    prim_param(prim_row(e->prim.id), i)->kinds == KINDS_NUMBER;
  if (is_self_call(u, e))
    u->self_calls++;
  else
    u->does_more |= e->kind == EXPR_FOR || (e->kind == EXPR_CALL && !type_is_never(e->type));
}

// Puts a copy of `body` in the place of the call that the binding at `place` makes.
static void inline_call(Ctx *cx, Expr **place, const Params *params, Expr *body) {
  Expr *let = *place;
  const Clause *copy = copy_clause(cx, params, body);
  Block block = {0};
  for (int i = 0; i < copy->params.count; i++)
    block_bind(cx, &block, copy->params.vars[i], let->let.value->args[i]);
  let->let.value = block_splice(&block, copy->body);
  *place = block_end(&block, let);
}

static void inline_calls(Expr **place, void *data) {
  Unroller *u = data;
  ir_children(*place, inline_calls, u);
  if ((*place)->kind == EXPR_LET && is_self_call(u, (*place)->let.value))
    inline_call(u->cx, place, &u->original->params, u->original->body);
}

static void find_self_call(Expr *e, void *data) {
  Unroller *u = data;
  u->self_calls += is_self_call(u, e);
  u->does_more |= e->kind == EXPR_PRIM && prim_row(e->prim.id)->effects & ~FX_FAIL;
}

static Unroller surveyed(const Unroller *u, Expr *e) {
  Unroller found = {.function = u->function};
  ir_walk(e, find_self_call, &found);
  return found;
}

// Leaves of `original` only its test for a base case, and a call for any other case. Half the calls
// in a tree are leaves, and with this inlined they are never made.
static bool keep_base_case(Unroller *u) {
  const Clause *clause = u->original;
  Expr *e = clause->body;
  if (e->kind == EXPR_JOIN) return false;
  for (; e->kind == EXPR_LET; e = e->let.body) {
    Unroller step = surveyed(u, e->let.value);
    if (step.self_calls || step.does_more) return false;
  }
  if (e->kind != EXPR_IF) return false;
  Expr **general = surveyed(u, e->branch.then).self_calls ? &e->branch.then : &e->branch.otherwise;
  if (general == &e->branch.then && surveyed(u, e->branch.otherwise).self_calls) return false;
  Expr *args[clause->params.count + 1];
  for (int i = 0; i < clause->params.count; i++)
    args[i] = ir_var(u->cx, NULL, clause->params.vars[i]);
  *general = ir_direct_call(u->cx, e->at, u->function, clause->params.count, args);
  (*general)->type = u->function->result;
  return true;
}

// An operand of `par` that only computes arguments for a call of the function becomes that call.
static void open_operands(Expr **place, void *data) {
  Unroller *u = data;
  Expr *let = *place;
  ir_children(let, open_operands, u);
  if (let->kind != EXPR_LET || let->let.value->kind != EXPR_CALL || !let->let.value->call.operand)
    return;
  const Function *thunk = let->let.value->call.target;
  if (thunk == u->function || type_is_never(let->let.value->type) ||
      !is_self_call(u, ir_last(thunk->body)))
    return;
  for (const Expr *e = thunk->body; e->kind == EXPR_LET; e = e->let.body)
    if (e->let.value->kind != EXPR_PRIM || prim_row(e->let.value->prim.id)->effects & ~FX_FAIL)
      return;
  Operand operand = let->let.value->call.operand;
  inline_call(u->cx, place, &thunk->params, thunk->body);
  let->let.value->call.operand = operand;
}

static void unroll(Ctx *cx, Function *function) {
  Unroller u = {.cx = cx, .function = function};
  if (!function->site) open_operands(&function->body, &u);
  ir_walk(function->body, survey, &u);
  if (u.self_calls < 2 || u.does_more || function->site || function->tail_cycle ||
      type_is_never(function->result))
    return;
  u.original = copy_clause(cx, &function->params, function->body);
  function->before_unrolling = copy_clause(cx, &function->params, function->body);
  int size = ir_size(function->body);
  for (int copies = 1, added = u.self_calls; (copies += added) * size <= MAX_UNROLLED_SIZE;
       added *= u.self_calls)
    inline_calls(&function->body, &u);
  if (keep_base_case(&u)) inline_calls(&function->body, &u);
}

void unroll_recursion(Ctx *cx, Program *program) {
  if (cx->options.level < 2) return;
  FOR_EACH (Function *, function, program->functions) unroll(cx, function);
}
