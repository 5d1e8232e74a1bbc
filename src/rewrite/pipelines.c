// Loop reports, the list of what did not fuse, and `assert-fused`.
#include "rewrite/pipelines.h"

#include "rewrite/describe.h"
#include "rewrite/evident.h"
#include "rewrite/trace.h"
#include "support/diagnostic.h"

static const char *kind_name(Kinds kinds) {
  return kinds == KINDS_LIST    ? "list"
         : kinds == KIND_VECTOR ? "vector"
         : kinds == KIND_STRING ? "string"
         : kinds == KIND_BYTES  ? "byte string"
                                : NULL;
}

typedef struct {
  const char *name;
  int depth;
} ContainerSearch;

static void find_container(Expr **tail, void *data) {
  ContainerSearch *search = data;
  const Expr *e = *tail;
  const Lambda *callee = library_callee(e);
  const Clause *clause = callee ? ir_clause_for(callee, e->arg_count - 1) : NULL;
  if (ir_is_prim(e, PRIM_VALUES) && e->arg_count) e = evident_value(e->args[0]);
  if (e->kind == EXPR_PRIM && !search->name) search->name = kind_name(evident_kinds(e));
  if (!clause || search->depth == 0) return;
  search->depth--;
  ir_tails((Expr **)&clause->body, find_container, search);
  search->depth++;
}

const char *container_name(const Expr *call) {
  ContainerSearch search = {.depth = 3};
  find_container((Expr **)&call, &search);
  return search.name;
}

bool builds_list(const Expr *call) { return g_strcmp0(container_name(call), "list") == 0; }

typedef struct {
  GHashTable *entered;
  bool found;
} BufferSearch;

static void search_stage(BufferSearch *search, const Expr *call);

static void find_buffer(Expr *e, void *data) {
  BufferSearch *search = data;
  if (call_role(e) == ROLE_SINK) search->found |= container_name(e) != NULL;
  if (call_role(e) == ROLE_STREAM) search_stage(search, e);
}

static void search_stage(BufferSearch *search, const Expr *call) {
  Clause *clause = ir_clause_for(library_callee(call), call->arg_count - 1);
  if (clause && g_hash_table_add(search->entered, clause))
    ir_walk(clause->body, find_buffer, search);
}

bool is_buffering(const Expr *call) {
  if (call_role(call) != ROLE_STREAM && call_role(call) != ROLE_SINK) return false;
  g_autoptr(GHashTable) entered = g_hash_table_new(NULL, NULL);
  BufferSearch search = {entered, false};
  search_stage(&search, call);
  return search.found;
}

Expr *sole_stream_operand(const Expr *call) {
  int sole = 0;
  for (int i = 1; i < call->arg_count; i++) {
    if (call_role(evident_value(call->args[i])) != ROLE_STREAM) continue;
    if (sole) return NULL;
    sole = i;
  }
  return sole ? call->args[sole] : NULL;
}

const char shared_stream_name[] = "shared stream";

bool is_fed_by_parameter(const Expr *sink) {
  for (int i = 1; i < sink->arg_count; i++)
    if (sink->args[i]->kind == EXPR_VAR && sink->args[i]->var->name == shared_stream_name)
      return true;
  const Expr *source = sole_stream_operand(sink);
  return source && is_fed_by_parameter(evident_value(source));
}

static void report_sink(Expr *e, void *data) {
  Ctx *cx = data;
  if (call_role(e) != ROLE_SINK || !e->at || is_fed_by_parameter(e)) return;
  Origin *at = arena_copy(cx, e->at, sizeof *at);
  at->pipeline = &describe_pipeline(cx, e)->report;
  e->at = at;
  trace_loop(cx, at->pipeline);
}

void report_pipelines(Ctx *cx, Expr *e) {
  ir_count_uses(e);
  ir_walk(e, report_sink, cx);
}

// ---- What did not fuse ----

typedef struct {
  Ctx *cx;
  GHashTable *obstacles;
  const Expr *assertion; // the `assert-fused` that is being checked
  GHashTable *entered; // the functions that it has reached
  bool has_failed;
} Reporter;

static const Obstacle *recorded_obstacle(const Reporter *r, const Expr *call) {
  if (call_role(call) != ROLE_SINK) return NULL;
  return g_hash_table_lookup(r->obstacles, origin_key(call->at));
}

static Obstacle buffer_obstacle(Ctx *cx, const Expr *call) {
  return (Obstacle){
      arena_printf(cx,
                   "`%s` builds a list of its input, which it cannot take one element at a time",
                   stage_name(call->at)),
      "give it a list, vector or range, or a `map` of one with no effects"};
}

static Obstacle container_obstacle(const Reporter *r, const Expr *call) {
  const Obstacle *why = recorded_obstacle(r, call);
  const char *container = container_name(call);
  return (Obstacle){arena_printf(r->cx, "`%s` builds a %s, because %s", stage_name(call->at),
                                 container ? container : "list",
                                 why ? why->reason : "no rule fuses it with what uses it"),
                    why ? why->hint : NULL};
}

// Does the LET bind a container that is only a step on the way to the result?
static bool is_intermediate(const Reporter *r, const Expr *let) {
  const Expr *value = let->let.value, *body = let->let.body;
  return call_role(value) != ROLE_PLAIN && (builds_list(value) || recorded_obstacle(r, value)) &&
         !(ir_is_atom(body) && evident_value(body) == value);
}

static void check_assertion(Expr *e, void *data) {
  Reporter *r = data;
  Obstacle obstacle = {0};
  if (e->kind == EXPR_LET && is_intermediate(r, e)) obstacle = container_obstacle(r, e->let.value);
  if (is_buffering(e)) obstacle = buffer_obstacle(r->cx, e);
  if (obstacle.reason && !r->has_failed) {
    Diagnostic *error =
        diag_error(r->cx, r->assertion->at->span, "assert-fused: %s", obstacle.reason);
    if (obstacle.hint) diag_hint(r->cx, error, "%s", obstacle.hint);
    r->has_failed = true;
  }
  Expr *function = e->kind == EXPR_VAR ? e->var->value : NULL;
  if (function && function->kind == EXPR_LAMBDA && g_hash_table_add(r->entered, function))
    ir_walk(function, check_assertion, r);
}

static void report_call(Expr *e, void *data) {
  Reporter *r = data;
  if (!library_callee(e) || !origin_key(e->at)) return;
  if (g_str_equal(e->args[0]->var->name, "%assert-fused")) {
    g_autoptr(GHashTable) entered = g_hash_table_new(NULL, NULL);
    check_assertion(e->args[1], &(Reporter){r->cx, r->obstacles, e, entered, false});
  }
  if (!r->cx->trace) return;
  Obstacle missed = recorded_obstacle(r, e) ? container_obstacle(r, e)
                    : is_buffering(e)       ? buffer_obstacle(r->cx, e)
                                            : (Obstacle){0};
  if (missed.reason)
    trace_missed(r->cx, e->at, arena_printf(r->cx, "not fused: %s", missed.reason), missed.hint);
}

void report_unfused(Ctx *cx, Expr *e, GHashTable *obstacles) {
  ir_count_uses(e);
  ir_walk(e, report_call, &(Reporter){.cx = cx, .obstacles = obstacles});
}
