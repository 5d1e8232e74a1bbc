// Lets several consumers of one source share one loop.
//
// A later sink, with the stages that lead to it, moves into a function that a %stream-tee feeds
// from the earlier sink's source. It leaves its result in a box, which inlining removes again.
#include "normalize/normalize.h"
#include "rewrite/describe.h"
#include "rewrite/engine.h"
#include "rewrite/pipelines.h"
#include "rewrite/trace.h"

enum { FARTHEST = 300, MOST_SHARERS = 8 }; // statements to look ahead, and sinks in one loop

typedef struct {
  Expr *sink; // its LET, or the sink itself in tail position
  Expr *input; // the operand through which the first stage takes the source
  const Expr *source;
  Fx fx;
} Consumer;

// The statements from the first consumer's source to the second consumer.
typedef struct {
  Engine *engine;
  GPtrArray *lets;
  GHashTable *needed; // variables that the second consumer depends on
} Stretch;

static Expr *value_of(Expr *e) { return e->kind == EXPR_LET ? e->let.value : e; }

// Each stage must run its one input once, to the end and in order.
static bool find_source(Consumer *consumer) {
  const Expr *stage = value_of(consumer->sink);
  for (Expr *input; (input = sole_stream_operand(stage)); stage = input->var->value) {
    if (library_callee(stage)->stops || is_buffering(stage)) return false;
    if (input->var->uses != 1 || input->var->value->kind != EXPR_CALL) return false;
    consumer->input = input;
  }
  consumer->source = stage;
  return consumer->input != NULL;
}

static bool as_consumer(Engine *engine, Expr *e, Consumer *consumer) {
  *consumer = (Consumer){.sink = e};
  if (call_role(value_of(e)) != ROLE_SINK || !find_source(consumer)) return false;
  add_effects(engine->analyser, &consumer->fx, value_of(e));
  return !fx_acts(&consumer->fx) && !(consumer->fx.bits & FX_INPUT) &&
         evident_count(value_of(e)) == 1;
}

// Two sinks that each build a container gain too little, unless that saves building their source.
static bool is_worth_sharing(const Consumer *first, const Consumer *second) {
  const Expr *a = first->source, *b = second->source;
  bool is_built = false;
  if (a->arg_count != b->arg_count) return false;
  for (int i = 0; i < a->arg_count; i++) {
    if (!same_atom(a->args[i], b->args[i])) return false;
    is_built |= call_role(evident_value(a->args[i])) == ROLE_SINK;
  }
  return is_built ||
         (!container_name(value_of(first->sink)) && !container_name(value_of(second->sink)));
}

static void note_needed(Expr *e, void *needed) {
  if (e->kind == EXPR_VAR) g_hash_table_add(needed, e->var);
}

static bool is_needed(const Stretch *stretch, const Expr *let) {
  const Params *params = let->let.params;
  for (int i = 0; params && i < params->count; i++)
    if (g_hash_table_contains(stretch->needed, params->vars[i])) return true;
  return params && params->rest && g_hash_table_contains(stretch->needed, params->rest);
}

// The second consumer moves up, and with it whatever it needs from `lets`, whose first is the first
// consumer's sink.
static bool can_hoist(Stretch *stretch, const Consumer *second) {
  Analyser *analyser = stretch->engine->analyser;
  Fx moved = second->fx;
  ir_walk(value_of(second->sink), note_needed, stretch->needed);
  for (guint i = stretch->lets->len; i-- > 0;) {
    Expr *let = stretch->lets->pdata[i];
    Fx other = {0};
    bool moves = is_needed(stretch, let);
    add_effects(analyser, moves ? &moved : &other, let->let.value);
    if (moves && (i == 0 || call_role(let->let.value) == ROLE_SINK)) return false;
    if (moves) ir_walk(let->let.value, note_needed, stretch->needed);
    if (fx_acts(&moved) || reordering_obstacle(&moved, &other).reason) return false;
  }
  return true;
}

static Expr *new_atom(Ctx *cx, Block *block, const char *name, Expr *value) {
  Var *var = ir_new_var(cx, name);
  block_bind(cx, block, var, value);
  var->uses = 1;
  var->scratch = NEW(cx, Binding);
  return ir_var(cx, value->at, var);
}

static Expr *copy_of(Ctx *cx, const Expr *e) { return arena_copy(cx, e, sizeof *e); }

// Binds copies of the stages that lead to `call` afresh, on top of `source`. Returns the new call.
static Expr *rebuild(Ctx *cx, Block *block, const Expr *call, const Expr *input, Expr *source) {
  Expr *copy = copy_of(cx, call);
  const Expr *stream = sole_stream_operand(call);
  copy->args = NEW_ARRAY(cx, Expr *, call->arg_count);
  for (int i = 0; i < call->arg_count; i++) copy->args[i] = copy_of(cx, call->args[i]);
  for (int i = 0; i < call->arg_count; i++) {
    if (call->args[i] != stream) continue;
    copy->args[i] =
        stream == input
            ? source
            : new_atom(cx, block, "t", rebuild(cx, block, stream->var->value, input, source));
  }
  return copy;
}

// (λ (stream) (set-box! result (SINK (STAGES stream))))
static Expr *sharer(Ctx *cx, const Consumer *consumer, const Expr *result) {
  const Origin *at = value_of(consumer->sink)->at;
  Var *stream = ir_new_var(cx, shared_stream_name);
  stream->scratch = NEW(cx, Binding);
  Block body = {0};
  Expr *sink =
      rebuild(cx, &body, value_of(consumer->sink), consumer->input, ir_var(cx, at, stream));
  Expr *store =
      ir_prim(cx, at, PRIM_SET_BOX, ARGS(copy_of(cx, result), new_atom(cx, &body, "t", sink)));
  return ir_lambda(cx, at, NULL, ir_params(cx, 1, &stream, NULL), block_end(&body, store));
}

static void trace_sharing(Ctx *cx, const Expr *first, const Expr *second) {
  const char *a = stage_name(first->at), *b = stage_name(second->at);
  trace_rewrite(cx, second->at, share_rule_name,
                arena_printf(cx, "a loop each for %s and %s", a, b),
                arena_printf(cx, "one loop for %s and %s", a, b));
}

// Rebuilds the stretch that starts at `*slot`, and returns the new place of the first sink. The
// old stages of both consumers are left unused.
static Expr **merge(const Stretch *stretch, Expr **slot, Consumer *first, const Consumer *second) {
  Ctx *cx = stretch->engine->cx;
  Expr *sink = value_of(first->sink);
  trace_sharing(cx, sink, value_of(second->sink));
  Block block = {0};
  FOR_EACH (Expr *, let, stretch->lets) {
    if (is_needed(stretch, let)) block_let(cx, &block, let->let.params, let->let.value);
  }
  Expr *unset = ir_const(cx, (Datum){.kind = DATUM_UNSET});
  Expr *result = new_atom(cx, &block, "shared", ir_prim(cx, sink->at, PRIM_BOX, ARGS(unset)));
  ((Binding *)result->var->scratch)->accesses = 1;
  Expr *consume = new_atom(cx, &block, "t", sharer(cx, second, result));
  Expr *tee = ir_var(cx, NULL, prelude_function(cx, "%stream-tee"));
  Expr *source =
      new_atom(cx, &block, "t",
               ir_call(cx, first->source->at, ARGS(tee, copy_of(cx, first->input), consume)));
  first->sink->let.value = rebuild(cx, &block, sink, first->input, source);
  if (ir_let_var(first->sink)) ir_let_var(first->sink)->value = first->sink->let.value;
  Expr **place = &block.last->let.body;
  FOR_EACH (Expr *, let, stretch->lets) {
    if (!is_needed(stretch, let)) block_let(cx, &block, let->let.params, let->let.value);
  }
  *value_of(second->sink) = *ir_prim(cx, sink->at, PRIM_UNBOX, ARGS(copy_of(cx, result)));
  *slot = block_end(&block, second->sink);
  return place;
}

// Merges the next consumer that can join the one at `*slot`. Returns the new place of that one, or
// NULL.
static Expr **merge_next(Engine *engine, Expr **slot) {
  Consumer first = {.sink = *slot}, second;
  if (!find_source(&first)) return NULL;
  g_autoptr(GPtrArray) lets = g_ptr_array_new();
  for (Expr *e = *slot; e->kind == EXPR_LET && lets->len < FARTHEST; e = e->let.body) {
    g_ptr_array_add(lets, e);
    if (!as_consumer(engine, e->let.body, &second) || !is_worth_sharing(&first, &second)) continue;
    g_autoptr(GHashTable) needed = g_hash_table_new(NULL, NULL);
    Stretch stretch = {engine, lets, needed};
    if (can_hoist(&stretch, &second)) return merge(&stretch, slot, &first, &second);
  }
  return NULL;
}

static void visit(Expr **slot, void *data) {
  Engine *engine = data;
  Consumer first;
  if ((*slot)->kind == EXPR_LET && as_consumer(engine, *slot, &first)) {
    Expr **moved = NULL;
    for (int n = 1; n < MOST_SHARERS && (moved = merge_next(engine, slot)); n++) {
      slot = moved;
      engine->fuel--;
    }
  }
  ir_children(*slot, visit, engine);
}

bool share_loops(Engine *engine, Expr **e) {
  index_bindings(engine->cx, *e);
  int before = engine->fuel;
  visit(e, engine);
  return engine->fuel < before;
}
