// Tidies what inference leaves behind. Once its type tests are gone, a library function is often a
// single step, or nothing at all, and the call would hide that from ownership and from kernels.
#include "lower/passes.h"

enum { MAX_INLINED_NODES = 8 };

typedef struct {
  Ctx *cx;
  Program *program;
  const Function *function;
  GHashTable *aliases; // variable to the variable that it only copies
} Tidier;

static void weigh(Expr *e, void *weight) {
  bool is_control = e->kind == EXPR_CALL || e->kind == EXPR_FOR || e->kind == EXPR_JOIN;
  *(int *)weight += is_control ? MAX_INLINED_NODES + 1 : e->kind == EXPR_PRIM || e->kind == EXPR_IF;
}

// Whether the callee's failures can still be placed once it is inlined. Sets where that is.
static bool find_origin(const Tidier *t, const Expr *call, const Origin **at) {
  const Function *callee = call->call.target;
  for (int i = 0; i < call->arg_count; i++) {
    if (callee->params.vars[i] != callee->site) continue;
    int64_t index;
    if (!ir_is_int(call->args[i], &index)) return call->args[i]->var == t->function->site;
    *at = t->program->origins->pdata[index];
  }
  return true;
}

static Expr *inlined(Tidier *t, Expr *call) {
  const Function *callee = call->call.target;
  const Origin *at = NULL;
  int weight = 0;
  if (callee->scratch != t || call->regroups || call->call.operand || type_is_never(call->type))
    return call;
  ir_walk(callee->body, weigh, &weight);
  if (weight > MAX_INLINED_NODES || !find_origin(t, call, &at)) return call;
  g_autoptr(GHashTable) renames = g_hash_table_new(NULL, NULL);
  Expr *lambda = ir_lambda(t->cx, NULL, NULL, callee->params, callee->body);
  const Clause *copy = ir_clone(t->cx, lambda, renames, at)->lambda->clauses;
  Block block = {0};
  for (int i = 0; i < call->arg_count; i++)
    block_bind(t->cx, &block, copy->params.vars[i], call->args[i]);
  return block_end(&block, copy->body);
}

static bool has_fitting_operands(const Expr *e) {
  for (int i = 0; i < e->arg_count; i++)
    if (!type_is(e->args[i]->type, prim_param(prim_row(e->prim.id), i)->kinds)) return false;
  return true;
}

static bool does_nothing(const Expr *e) {
  if (e->kind != EXPR_PRIM) return ir_is_atom(e);
  return !prim_row(e->prim.id)->effects && !type_is_never(e->type) && has_fitting_operands(e);
}

static void tidy(Expr **place, void *data);

static void tidy_binding(Tidier *t, Block *block, Expr *let) {
  tidy(&let->let.value, t);
  Expr *value = block_splice(block, let->let.value);
  Var *var = ir_let_var(let);
  const Params *params = let->let.params;
  if (ir_is_prim(value, PRIM_VALUES) && params && !params->rest &&
      params->count == value->arg_count) {
    for (int i = 0; i < params->count; i++)
      if (value->args[i]->kind == EXPR_VAR)
        g_hash_table_insert(t->aliases, params->vars[i], value->args[i]->var);
      else
        block_bind(t->cx, block, params->vars[i], value->args[i]);
  } else if (var && value->kind == EXPR_VAR)
    g_hash_table_insert(t->aliases, var, value->var);
  else
    block_let(t->cx, block, let->let.params, value);
}

static void tidy(Expr **place, void *data) {
  Tidier *t = data;
  Block block = {0};
  Expr *e = *place;
  for (; e->kind == EXPR_LET; e = e->let.body) tidy_binding(t, &block, e);
  Var *original = e->kind == EXPR_VAR ? g_hash_table_lookup(t->aliases, e->var) : NULL;
  if (original) e->var = original;
  ir_children(e, tidy, t);
  if (ir_is_prim(e, PRIM_CHECK) && type_is(e->args[0]->type, (Kinds)e->prim.index)) e = e->args[0];
  Expr *body = e->kind == EXPR_CALL ? inlined(t, e) : e;
  if (body != e) tidy(&body, t);
  *place = block_end(&block, body);
}

static void forget_use(Expr *e, G_GNUC_UNUSED void *data) {
  if (e->kind == EXPR_VAR) e->var->uses--;
}

static void drop_unused(Expr **place, void *data) {
  Expr *e = *place;
  if (e->kind != EXPR_LET) return ir_children(e, drop_unused, data);
  drop_unused(&e->let.body, data);
  drop_unused(&e->let.value, data);
  const Var *var = ir_let_var(e);
  bool is_unused =
      !e->let.params || (var && !var->uses && !(e->let.value->type->kinds & KIND_VALUES));
  if (!is_unused || !does_nothing(e->let.value)) return;
  ir_walk(e->let.value, forget_use, NULL);
  *place = e->let.body;
}

static void mark_callee(Expr *e, void *called) {
  if (e->kind == EXPR_CALL && g_hash_table_add(called, e->call.target))
    ir_walk(e->call.target->body, mark_callee, called);
}

static void drop_uncalled(Ctx *cx, Program *program) {
  GHashTable *called = arena_map(cx);
  ir_walk(program->main->body, mark_callee, called);
  GPtrArray *kept = arena_list(cx);
  FOR_EACH (Function *, function, program->functions) {
    if (function == program->main || g_hash_table_contains(called, function))
      g_ptr_array_add(kept, function);
  }
  program->functions = kept;
}

// Callees come first, and a function's scratch says that it is done.
void tidy_program(Ctx *cx, Program *program) {
  Tidier t = {cx, program, NULL, arena_map(cx)};
  FOR_EACH (Function *, function, program->functions) {
    t.function = function;
    tidy(&function->body, &t);
    ir_count_uses(function->body);
    drop_unused(&function->body, NULL);
    function->scratch = &t;
  }
  drop_uncalled(cx, program);
}
