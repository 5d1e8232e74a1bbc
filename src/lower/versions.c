// A number that was read from text may be of any kind, and a recursion that starts from it would
// test that at every step. So a call into a recursion first asks whether its numbers are integers.
// Inference then makes a copy for them, and removes the question wherever it knows the answer.
#include "lower/passes.h"

enum { MAX_TESTED = 3 };

typedef struct {
  Ctx *cx;
  const Function *function;
  GHashTable *numbers; // the parameters that recursive functions compute with
  int calls; // of `function`, in its own body
} Versioner;

static void count_call(Expr *e, void *data) {
  Versioner *v = data;
  v->calls += e->kind == EXPR_CALL && e->call.named == v->function;
}

static void discount_tail_call(Expr **tail, void *data) {
  Versioner *v = data;
  v->calls -= (*tail)->kind == EXPR_CALL && (*tail)->call.named == v->function;
}

static void note_numbers(Expr *e, void *data) {
  const Versioner *v = data;
  for (int i = 0; e->kind == EXPR_PRIM && i < e->arg_count; i++)
    if (e->args[i]->kind == EXPR_VAR && prim_param(prim_row(e->prim.id), i)->kinds == KINDS_NUMBER)
      g_hash_table_add(v->numbers, e->args[i]->var);
}

static void find_numbers(Versioner *v, Function *function) {
  v->function = function;
  v->calls = 0;
  ir_walk(function->body, count_call, v);
  ir_tails(&function->body, discount_tail_call, v);
  if (v->calls) ir_walk(function->body, note_numbers, v);
}

static Expr *copy_of(Ctx *cx, const Expr *e) {
  g_autoptr(GHashTable) renames = g_hash_table_new(NULL, NULL);
  return ir_clone(cx, e, renames, NULL);
}

static Expr *versioned(const Versioner *v, Expr *call) {
  Expr *result = call;
  for (int i = 0, tested = 0; i < call->arg_count && tested < MAX_TESTED; i++) {
    if (call->args[i]->kind != EXPR_VAR ||
        !g_hash_table_contains(v->numbers, call->call.named->params.vars[i]))
      continue;
    Expr *test = ir_prim(v->cx, call->at, PRIM_IS, ARGS(copy_of(v->cx, call->args[i])));
    test->prim.index = KINDS_INT;
    Block block = {0};
    Expr *is_integer = block_atom(v->cx, &block, test);
    result = block_end(&block, ir_if(v->cx, call->at, is_integer, result, copy_of(v->cx, call)));
    tested++;
  }
  return result;
}

static void version_calls(Expr **place, void *data) {
  const Versioner *v = data;
  Expr *e = *place;
  ir_children(e, version_calls, data);
  if (e->kind == EXPR_CALL && e->call.named && e->call.named != v->function && !e->call.operand &&
      !e->regroups)
    *place = versioned(v, e);
  if (e->kind != EXPR_LET) return;
  Block block = {0};
  e->let.value = block_splice(&block, e->let.value);
  *place = block_end(&block, e);
}

void version_recursions(Ctx *cx, GPtrArray *functions) {
  if (cx->options.level < 2) return;
  Versioner v = {.cx = cx, .numbers = arena_map(cx)};
  FOR_EACH (Function *, function, functions) find_numbers(&v, function);
  FOR_EACH (Function *, function, functions) {
    v.function = function;
    version_calls(&function->body, &v);
  }
}
