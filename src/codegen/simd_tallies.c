// Histograms in vector code. Indices are checked in lanes, and counted one by one once the flags
// have been tested.
#include "codegen/simd_sinks.h"

enum { TALLY_UNROLL = 16 };

void open_tally(Simd *s, const Sink *sink) {
  SinkCode *code = sink_code(s, sink);
  code->data = local(s->g, LLVMArrayType2(s->ints, (uint64_t)s->parts * TALLY_ITERATIONS + 1));
  code->length = new_counter(s->g, integer(s->g->i64, 0));
}

void tally_lanes(Simd *s, const Expr *e, const Sink *sink, Wide mask) {
  Gen *g = s->g;
  SinkCode *code = sink_code(s, sink);
  use_once(s, e, code);
  Lanes index = spread(s, e, *operand(s, e, 1, KINDS_INT, mask));
  Ref bins = array_field(g, as_pointer(g, sink_state(s, sink)), offsetof(WeftArray, length));
  need_width(s, code->range = index.range);
  guard(s, compare_with(g, LLVMIntSGT, bins, 0));
  Ref last = intrinsic(
      g, "llvm.smin",
      REFS(with(g, LLVMSub, bins, 1), integer(g->i64, (int64_t)MAX(index.range.high, 0))));
  Ref limit = splat(g, resize(g, last, lane_type(s->ints), false), s->lanes);
  Wide outside = {{0}};
  EACH_PART (p, s) {
    outside.part[p] = compare(g, LLVMIntUGT, index.bits.part[p], limit);
    Ref place = element_address(g, lane_type(s->ints), code->data,
                                load(g, g->i64, code->length, MEMORY_ANY));
    store(g, compress(s, index.bits.part[p], mask.part[p]), place, MEMORY_ELEMENT);
    add_to(g, code->length, count_lanes(s, mask.part[p]));
  }
  flag(s, mask_and(s, mask, outside));
}

// Counts the waiting indices from `start`, `step` at a time, and gives where it stopped.
static Ref count_indices(Simd *s, const SinkCode *code, Ref counts, Ref start, int step) {
  Gen *g = s->g;
  Ref end = load(g, g->i64, code->length, MEMORY_ANY);
  BasicBlock before = current_block(g), head = new_block(g);
  continue_in(g, head);
  Ref position = phi(g, start, before), next = with(g, LLVMAdd, position, step);
  BasicBlock done = when(g, compare(g, LLVMIntSLE, next, end), LIKELY);
  for (int i = 0; i < step; i++) {
    Ref index =
        load(g, lane_type(s->ints),
             element_address(g, lane_type(s->ints), code->data, with(g, LLVMAdd, position, i)),
             MEMORY_ELEMENT);
    add_to(g, element_address(g, g->i64, counts, resize(g, index, g->i64, false)),
           integer(g->i64, 1));
  }
  phi_add(g, position, next);
  jump(g, head);
  enter(g, done);
  return position;
}

void drain_tally(Simd *s, const Sink *sink) {
  Gen *g = s->g;
  const SinkCode *code = sink_code(s, sink);
  Ref counts = array_field(g, as_pointer(g, sink_state(s, sink)), offsetof(WeftArray, data));
  count_indices(s, code, counts, count_indices(s, code, counts, integer(g->i64, 0), TALLY_UNROLL),
                1);
  store(g, integer(g->i64, 0), code->length, MEMORY_ANY);
}
