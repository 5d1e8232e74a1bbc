// Sinks in vector code: which kind does what, and when in a block it may change the state.
#include "codegen/simd_sinks.h"

enum { BLOCK_ITERATIONS = 256 };

int block_iterations(const Kernel *kernel) {
  for (int i = 0; i < kernel->sink_count && !sinks_can_resume(kernel); i++)
    if (kernel->sinks[i].kind == SINK_TALLY) return TALLY_ITERATIONS;
  return BLOCK_ITERATIONS;
}

bool sinks_can_resume(const Kernel *kernel) {
  bool is_rare = kernel->may_stop;
  for (int i = 0; i < kernel->sink_count; i++) {
    SinkKind kind = kernel->sinks[i].kind;
    if (kind != SINK_BEST && kind != SINK_WITNESS && kind != SINK_EXIT && kind != SINK_STORE &&
        kind != SINK_TALLY)
      return false;
    is_rare = true;
  }
  return is_rare;
}

SinkCode *sink_code(Simd *s, const Sink *sink) { return &s->sinks[sink - s->code->kernel->sinks]; }

static bool is_skipped(const Simd *s, const Sink *sink) {
  return s->plan.totals && sink->kind != SINK_SCAN;
}

Val sink_state(Simd *s, const Sink *sink) {
  return load_place(s->g, state_place(s->g, s->code, sink), state_type(s->g, sink));
}

Ref new_counter(Gen *g, Ref initial) {
  Ref place = local(g, LLVMTypeOf(initial));
  store(g, initial, place, MEMORY_ANY);
  return place;
}

void add_to(Gen *g, Ref place, Ref amount) {
  store(g, binary(g, LLVMAdd, load(g, LLVMTypeOf(amount), place, MEMORY_ANY), amount), place,
        MEMORY_ANY);
}

void use_once(Simd *s, const Expr *e, SinkCode *code) {
  if (code->was_used || s->loop_depth)
    refuse(s, e, "gives several elements for one index, and they must stay in order",
           "make the longest sequence the innermost one");
  code->was_used = true;
}

static bool fills_array(const Sink *sink) {
  return sink->kind == SINK_COLLECT || sink->kind == SINK_STAGE;
}

void open_sinks(Simd *s, Ref count, Ref total) {
  s->sinks = NEW_ARRAY(s->g->cx, SinkCode, s->code->kernel->sink_count);
  EACH_SINK (sink, s->code->kernel) {
    if (is_skipped(s, sink)) continue;
    if (fills_array(sink)) open_array(s, sink, count, total);
    if (sink->kind == SINK_FOLD) open_fold(s, sink);
    if (sink->kind == SINK_SCAN) open_scan(s, sink);
    if (sink->kind == SINK_TALLY) open_tally(s, sink);
  }
}

Lanes simd_sink(Simd *s, const Expr *e, const Sink *sink, Wide mask) {
  SinkCode *code = sink_code(s, sink);
  if (sink->kind == SINK_SCAN && e->prim.id == PRIM_UNBOX) {
    if (!code->scanned || code->scanned_under != s->optional_arm || s->loop_depth)
      refuse(s, e, "reads a running sum away from where it grows", NULL);
    return *code->scanned;
  }
  if (e->prim.id == PRIM_UNBOX && sink->kind != SINK_REDUCE) return uniform(sink_state(s, sink));
  if (e->prim.id == PRIM_VECTOR_REF && !code->first) return simd_element(s, e, mask);
  if (is_skipped(s, sink)) return uniform(val_void(s->g));
  if (sink->kind == SINK_SCAN) use_once(s, e, code);
  if (sink->kind == SINK_FOLD)
    fold_lanes(s, e, sink, mask);
  else if (sink->kind == SINK_SCAN)
    scan_lanes(s, e, sink, mask);
  else if (sink->kind == SINK_COLLECT)
    append_lanes(s, e, sink, *operand(s, e, 1, KINDS_ANY, mask), mask);
  else if (sink->kind == SINK_TALLY)
    tally_lanes(s, e, sink, mask);
  else if (e->prim.id == PRIM_VECTOR_SET)
    defer_store(s, e, sink, mask);
  else if (sink->kind == SINK_LAST)
    refuse(s, e, "keeps the latest of the elements, which lanes do not tell apart",
           "search the reversed list with `findf`");
  else
    refuse(s, e, "combines values with a function that may not commute, so they cannot go in lanes",
           "reduce with + * min max or a bit operation");
  return s->plan.totals ? (Lanes){0} : uniform(val_void(s->g)); // nothing after a scan bears on it
}

void finish_iteration(Simd *s) {
  EACH_SINK (sink, s->code->kernel) {
    if (sink->kind == SINK_TALLY) drain_tally(s, sink);
    if (sink->kind == SINK_STORE) finish_store(s, sink);
  }
}

// Everything that may give up comes before anything that changes the state.
void commit_sinks(Simd *s) {
  Gen *g = s->g;
  const Kernel *kernel = s->code->kernel;
  Val *totals = NEW_ARRAY(g->cx, Val, kernel->sink_count);
  EACH_SINK (sink, kernel) {
    Val *total = &totals[sink - kernel->sinks];
    if (sink->kind == SINK_FOLD && !is_skipped(s, sink)) *total = folded_state(s, sink);
    if (sink->kind == SINK_SCAN)
      *total = val_of(g, KINDS_INT, scanned_total(s, sink_code(s, sink)));
  }
  EACH_SINK (sink, kernel) {
    if (is_skipped(s, sink)) continue;
    if (totals[sink - kernel->sinks].type)
      store_place(g, state_place(g, s->code, sink), totals[sink - kernel->sinks]);
    if (sink->kind == SINK_TALLY && !sinks_can_resume(kernel)) drain_tally(s, sink);
    if (fills_array(sink)) close_array(s, sink);
  }
}
