// Inlines a small function that calls itself twice or more into itself. In a tree of such calls,
// most of the time goes on the calls, and this leaves only a few of them.
#include "lower/passes.h"

enum { MAX_UNROLLED_SIZE = 400 }; // in nodes

typedef struct {
  Ctx *cx;
  Function *function;
  Expr *original; // its first form, as a lambda
  int self_calls;
  bool does_more; // a call or loop, beside which the saving would be nothing
} Unroller;

static bool is_self_call(const Unroller *u, const Expr *e) {
  return e->kind == EXPR_CALL && e->call.target == u->function && !e->call.operand;
}

static void survey(Expr *e, void *data) {
  Unroller *u = data;
  if (is_self_call(u, e))
    u->self_calls++;
  else
    u->does_more |= e->kind == EXPR_FOR || (e->kind == EXPR_CALL && !type_is_never(e->type));
}

static void inline_calls(Expr **place, void *data) {
  Unroller *u = data;
  Expr *let = *place;
  ir_children(let, inline_calls, u);
  if (let->kind != EXPR_LET || !is_self_call(u, let->let.value)) return;
  g_autoptr(GHashTable) renames = g_hash_table_new(NULL, NULL);
  const Clause *copy = ir_clone(u->cx, u->original, renames, NULL)->lambda->clauses;
  Block block = {0};
  for (int i = 0; i < copy->params.count; i++)
    block_bind(u->cx, &block, copy->params.vars[i], let->let.value->args[i]);
  let->let.value = block_splice(&block, copy->body);
  *place = block_end(&block, let);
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
  const Clause *clause = u->original->lambda->clauses;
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

static void unroll(Ctx *cx, Function *function) {
  Unroller u = {.cx = cx, .function = function};
  ir_walk(function->body, survey, &u);
  if (u.self_calls < 2 || u.does_more || function->site || type_is_never(function->result)) return;
  g_autoptr(GHashTable) renames = g_hash_table_new(NULL, NULL);
  u.original =
      ir_clone(cx, ir_lambda(cx, NULL, NULL, function->params, function->body), renames, NULL);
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
