// The order of the rewriting passes.
#include "rewrite/optimize.h"

#include "rewrite/engine.h"
#include "rewrite/pipelines.h"
#include "rewrite/shape.h"
#include "rewrite/simplify.h"
#include "rewrite/survey.h"
#include "rewrite/versions.h"

enum { MAX_ROUNDS = 6, BASE_FIRINGS = 10000, FIRINGS_PER_NODE = 50 };

// Until lists have become streams, simplifying a replacement may show more to match.
static void run_phase(Engine *engine, Expr **e, Phase phase) {
  if (!g_hash_table_size(engine->rules->by_head[phase])) return;
  engine->phase = phase;
  for (int round = 0; round < MAX_ROUNDS && !engine->failed; round++) {
    engine->needs_simplifying = false;
    forget_streams(engine->analyser);
    apply_rules(engine, e);
    if (phase > PHASE_STREAMS || !engine->needs_simplifying) return;
    *e = simplify(engine->cx, *e, KEEP_OPERATIONS);
  }
}

// A list whose consumers all share a loop has only one consumer, and may now fuse with it.
static void run_sharing(Engine *engine, Expr **e) {
  if (!engine->rules->shares_loops) return;
  run_phase(engine, e, PHASE_SHARE);
  for (int round = 0; round < MAX_ROUNDS && share_loops(engine, e); round++) {
    *e = simplify(engine->cx, *e, KEEP_OPERATIONS);
    run_phase(engine, e, PHASE_FUSION);
  }
}

static Expr *rewrite(Ctx *cx, Expr *program, bool has_active_sequences) {
  int errors = cx->errors;
  g_autoptr(GArray) path = g_array_new(false, false, sizeof(Statement));
  g_autoptr(GHashTable) obstacles = g_hash_table_new(NULL, NULL);
  Engine engine = {cx, rules_load(cx), analyser_new(cx, has_active_sequences), .path = path,
                   .obstacles = obstacles};
  if (!engine.rules) return NULL;
  program = simplify(cx, program, KEEP_OPERATIONS);

  engine.fuel = BASE_FIRINGS + FIRINGS_PER_NODE * ir_size(program);
  for (Phase phase = 0; phase < PHASE_COUNT; phase++) {
    if (phase != PHASE_SHARE) {
      run_phase(&engine, &program, phase);
      continue;
    }
    run_sharing(&engine, &program);
    report_pipelines(cx, program); // before later phases merge the stages
  }
  if (engine.fired) program = simplify(cx, program, KEEP_OPERATIONS);
  report_unfused(cx, program, obstacles);
  return cx->errors == errors ? program : NULL;
}

Expr *rewrite_program(Ctx *cx, Expr *program) {
  return rewrite(cx, program, makes_active_sequences(program));
}

// ---- The prelude functions that stay as calls ----

typedef struct {
  GHashTable *seen;
  GPtrArray *functions;
} Reached;

static void note_function(Expr *e, void *data) {
  Reached *reached = data;
  if (e->kind == EXPR_VAR && e->var->library && g_hash_table_add(reached->seen, e->var))
    g_ptr_array_add(reached->functions, e->var);
}

// Rules are stated in terms of operations, streams and sinks, so they do not apply inside those.
static Expr *optimize_function(Ctx *cx, Var *function) {
  const Summary *summary = library_summary(cx, function);
  g_autoptr(GHashTable) renames = g_hash_table_new(NULL, NULL);
  Expr *e = ir_clone(cx, summary->source, renames, NULL);
  if (function->library->role == ROLE_PLAIN && summary->mentions_operation)
    e = rewrite(cx, e, true);
  return e ? simplify(cx, e, INLINE_STREAMS) : NULL;
}

Expr *inline_streams(Ctx *cx, Expr *program) {
  program = version_by_element_type(cx, simplify(cx, program, INLINE_STREAMS));
  Reached reached = {arena_map(cx), arena_list(cx)};
  ir_walk(program, note_function, &reached);
  FOR_EACH (Var *, function, reached.functions) {
    Expr *optimized = optimize_function(cx, function);
    if (!optimized) return NULL;
    function->library->clauses = optimized->lambda->clauses;
    ir_walk(optimized, note_function, &reached);
  }
  return program;
}
