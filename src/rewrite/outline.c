// Cuts a long top level into functions, since LLVM's time grows faster than a function does.
//
// The bindings are taken from the last to the first and gathered into runs. Only the last binding
// of a run is seen outside it, as its result. A function that later code needs moves out in front.
#include "rewrite/shape.h"

enum { LONG_TOP_LEVEL = 4000, LONGEST_RUN = 1500, SHORTEST_RUN = 100 }; // nodes

typedef struct {
  Ctx *cx;
  GHashTable *outside; // variables that are used outside the present run
  GPtrArray *run, *hoisted; // bindings, last first
  int run_size;
  Expr *result; // all that comes after them
} Outliner;

static bool binds_functions(const Expr *binding) {
  return binding->kind == EXPR_LETREC || binding->let.value->kind == EXPR_LAMBDA;
}

static void count_node(Expr **slot, void *count) {
  ++*(int *)count;
  if ((*slot)->kind != EXPR_LAMBDA) ir_children(*slot, count_node, count);
}

static int size_of(Expr *e) {
  int count = 0;
  count_node(&e, &count);
  return count;
}

static void note_use(Expr *e, void *outside) {
  if (e->kind == EXPR_VAR) g_hash_table_add(outside, e->var);
}

typedef struct {
  GHashTable *outside;
  bool found;
} Search;

static void find_outside(Var *var, void *data) {
  Search *search = data;
  search->found |= g_hash_table_contains(search->outside, var);
}

static bool is_used_outside(const Outliner *o, Expr *binding) {
  Search search = {o->outside, false};
  ir_binders(binding, find_outside, &search);
  return search.found;
}

static Expr *chain(const GPtrArray *bindings, guint from, Expr *body) {
  for (guint i = from; i < bindings->len; i++) {
    *ir_body_of(bindings->pdata[i]) = body;
    body = bindings->pdata[i];
  }
  return body;
}

static Expr *call_of_run(const Outliner *o) {
  Expr *last = o->run->pdata[0];
  Expr *body = chain(o->run, 1, last->let.value);
  Block block = {0};
  Expr *function = block_atom(o->cx, &block, ir_lambda(o->cx, last->at, NULL, (Params){0}, body));
  block_let(o->cx, &block, last->let.params, ir_call(o->cx, last->at, ARGS(function)));
  return block_end(&block, o->result);
}

static void close_run(Outliner *o) {
  FOR_EACH (Expr *, binding, o->run) ir_walk(binding, note_use, o->outside);
  bool is_worth_it = o->run_size >= SHORTEST_RUN && !binds_functions(o->run->pdata[0]);
  o->result = chain(o->hoisted, 0, is_worth_it ? call_of_run(o) : chain(o->run, 0, o->result));
  g_ptr_array_set_size(o->run, 0);
  g_ptr_array_set_size(o->hoisted, 0);
  o->run_size = 0;
}

static void take(Outliner *o, Expr *binding) {
  if (o->run_size >= LONGEST_RUN) close_run(o);
  if (is_used_outside(o, binding) && binds_functions(binding)) {
    ir_walk(binding, note_use, o->outside);
    g_ptr_array_add(o->hoisted, binding);
    return;
  }
  if (is_used_outside(o, binding)) close_run(o);
  o->run_size += size_of(binding);
  g_ptr_array_add(o->run, binding);
}

Expr *outline_top_level(Ctx *cx, Expr *program) {
  if (size_of(program) < LONG_TOP_LEVEL) return program;
  GPtrArray *bindings = arena_list(cx);
  Expr *e = program;
  while (e->kind == EXPR_LET || e->kind == EXPR_LETREC) {
    g_ptr_array_add(bindings, e);
    Expr **body = ir_body_of(e);
    e = *body;
    *body = ir_void(cx);
  }
  Outliner o = {cx, arena_map(cx), arena_list(cx), arena_list(cx), .result = e};
  ir_walk(e, note_use, o.outside);
  for (guint i = bindings->len; i-- > 0;) take(&o, bindings->pdata[i]);
  close_run(&o);
  return o.result;
}
