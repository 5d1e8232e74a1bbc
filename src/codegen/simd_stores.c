// Filling arrays in vector code, by whole stores or, after a filter, by compressed ones.
#include "codegen/simd_sinks.h"

// More than this would only push everything else out of the caches.
enum { STREAMED_BYTES = 32 << 20 };

// AVX2 has no compress, so a table gives the permutation for each mask.
static Ref compress_by_table(Simd *s, Ref x, Ref mask) {
  Gen *g = s->g;
  enum { WORDS = 8 };
  g_assert(s->lanes > 0 && s->lanes <= WORDS);
  int words_in_lane = WORDS / s->lanes;
  char table[WORDS << WORDS] = {0};
  for (int bits = 0; bits < 1 << s->lanes; bits++)
    for (int word = 0, filled = 0; word < WORDS; word++)
      if (bits >> word / words_in_lane & 1) table[bits * WORDS + filled++] = (char)word;
  Ref row = resize(g, cast(g, LLVMBitCast, mask, LLVMIntTypeInContext(g->context, s->lanes)),
                   g->i64, false);
  LLVMTypeRef bytes = LLVMVectorType(g->i8, WORDS), words = LLVMVectorType(g->i32, WORDS);
  Ref order =
      load(g, bytes, element_address(g, bytes, constant_bytes(g, table, WORDS << s->lanes), row),
           MEMORY_ELEMENT);
  Ref moved = intrinsic_on(g, "llvm.x86.avx2.permd", 0, NULL,
                           REFS(cast(g, LLVMBitCast, x, words), resize(g, order, words, false)));
  return cast(g, LLVMBitCast, moved, LLVMTypeOf(x));
}

Ref compress(Simd *s, Ref x, Ref mask) {
  Gen *g = s->g;
  if (mask == like(mask, -1)) return x;
  if (g->machine.has_masks && (s->plan.width >= 32 || g->machine.has_byte_compress))
    return intrinsic(g, "llvm.x86.avx512.mask.compress", REFS(x, x, mask));
  if (g->machine.vector_bits == 256 && s->plan.width >= 32) return compress_by_table(s, x, mask);
  // Every lane is written, and only an active one moves the place on.
  Ref buffer = local(g, LLVMTypeOf(x)), filled = integer(g->i64, 0);
  for (int i = 0; i < s->lanes; i++) {
    Ref lane = LLVMBuildExtractElement(g->builder, x, integer(g->i32, i), "");
    store(g, lane, element_address(g, LLVMTypeOf(lane), buffer, filled), MEMORY_ANY);
    filled = binary(g, LLVMAdd, filled,
                    resize(g, LLVMBuildExtractElement(g->builder, mask, integer(g->i32, i), ""),
                           g->i64, false));
  }
  return load(g, LLVMTypeOf(x), buffer, MEMORY_ANY);
}

// The words that stand for the lanes in an array of this layout: the payloads, and any tags.
static void encode(Simd *s, const Expr *e, Lanes v, WeftLayout layout, Wide words[2]) {
  Gen *g = s->g;
  v = spread(s, e, v);
  if (v.kind & ~(Kinds)(KINDS_MIXED | KIND_CHAR | KIND_TRUE))
    refuse(s, e, "collects values that are not numbers, characters or booleans",
           "collect their fields, or indices, instead");
  if (layout != WEFT_U8 && layout != WEFT_BOOL)
    need_width(s, layout == WEFT_U32 ? (Range){0, UINT32_MAX} : FULL_RANGE);
  int tag = v.kind & KIND_FLOAT   ? WEFT_FLOAT
            : v.kind == KINDS_INT ? WEFT_INT
            : v.kind == KIND_CHAR ? WEFT_CHAR
                                  : WEFT_TRUE;
  EACH_PART (p, s) {
    Ref bits = v.bits.part[p], tags = integer(s->ints, tag);
    if (layout == WEFT_BOXED && v.kind & KIND_FLOAT) {
      Ref whole = LLVMBuildFreeze(g->builder, cast(g, LLVMFPToSI, bits, s->ints), "");
      bits = choose(g, v.exact.part[p], whole, cast(g, LLVMBitCast, bits, s->ints));
      tags = choose(g, v.exact.part[p], like(tags, WEFT_INT), tags);
    }
    tags = choose(g, v.truth.part[p], tags, like(tags, WEFT_FALSE));
    words[0].part[p] = layout == WEFT_BOOL || !bits ? tags : bits;
    words[1].part[p] = layout == WEFT_BOXED ? tags : NULL;
  }
}

// Stores one part at an element of an array: all its lanes, or those of `only`.
static void store_part(Simd *s, WeftLayout layout, Ref data, Ref index, Ref bits, Ref tags,
                       Ref only) {
  Gen *g = s->g;
  if (tags) {
    Ref order[2 * s->lanes];
    for (int i = 0; i < 2 * s->lanes; i++) order[i] = integer(g->i32, i / 2 + i % 2 * s->lanes);
    Ref interleaving = LLVMConstVector(order, 2 * s->lanes);
    bits = LLVMBuildShuffleVector(g->builder, bits, tags, interleaving, "");
    if (only) only = LLVMBuildShuffleVector(g->builder, only, only, interleaving, "");
  } else if (layout != WEFT_F64) {
    bits = resize(g, bits, shaped_like(layout_type(g, layout), s->ints), false);
  }
  Ref address = element_address(g, layout_type(g, layout), data, index);
  if (!only) return store(g, bits, address, MEMORY_ELEMENT);
  intrinsic_on(g, "llvm.masked.store", 2, (LLVMTypeRef[]){LLVMTypeOf(bits), g->pointer},
               REFS(bits, address, integer(g->i32, 1), only));
}

void open_array(Simd *s, const Sink *sink, Ref count, Ref total) {
  Gen *g = s->g;
  SinkCode *code = sink_code(s, sink);
  Ref array = as_pointer(g, sink_state(s, sink));
  // The runtime makes room for a dense sink. A compressed store writes a whole register.
  if (!sink->is_dense)
    call_c(g, "weft_array_reserve", g->none, REFS(array, with(g, LLVMAdd, count, s->lanes)));
  code->data = array_field(g, array, offsetof(WeftArray, data));
  Ref length = array_field(g, array, offsetof(WeftArray, length));
  code->length = new_counter(g, length);
  WeftLayout layout = sink_layout(sink);
  int size = (int)weft_element_size(layout);
  if (!sink->is_dense || s->plan.masks_tail || !s->plan.guesses || 8 * size != s->plan.width)
    return;
  Ref next =
      cast(g, LLVMPtrToInt, element_address(g, layout_type(g, layout), code->data, length), g->i64);
  code->streams = both(g, compare_with(g, LLVMIntSGT, total, STREAMED_BYTES / size),
                       compare_with(g, LLVMIntEQ, with(g, LLVMAnd, next, 63), 0));
}

void append_lanes(Simd *s, const Expr *e, const Sink *sink, Lanes v, Wide mask) {
  Gen *g = s->g;
  SinkCode *code = sink_code(s, sink);
  WeftLayout layout = sink_layout(sink);
  use_once(s, e, code);
  Wide words[2];
  encode(s, e, v, layout, words);
  BasicBlock done = new_block(g);
  if (code->streams) {
    BasicBlock cached = when(g, code->streams, EVEN_ODDS);
    EACH_PART (p, s) {
      store_past_caches(g, words[0].part[p],
                        element_address(g, layout_type(g, layout), code->data,
                                        load(g, g->i64, code->length, MEMORY_ANY)));
      add_to(g, code->length, integer(g->i64, s->lanes));
    }
    jump(g, done);
    enter(g, cached);
  }
  EACH_PART (p, s) {
    // A dense sink's next elements may be another thread's, and its mask has no gaps.
    Ref active = sink->is_dense ? like(mask.part[p], -1) : mask.part[p], tags = words[1].part[p];
    store_part(s, layout, code->data, load(g, g->i64, code->length, MEMORY_ANY),
               compress(s, words[0].part[p], active), tags ? compress(s, tags, active) : NULL,
               sink->is_dense && !is_all(s, mask) ? mask.part[p] : NULL);
    add_to(g, code->length, count_lanes(s, mask.part[p]));
  }
  continue_in(g, done);
}

void simd_stage(Simd *s, Wide mask) {
  const Kernel *kernel = s->code->kernel;
  EACH_SINK (sink, kernel)
    if (sink->kind == SINK_STAGE)
      append_lanes(s, s->code->loop, sink, *atom_lanes(s, &(Expr){EXPR_VAR, .var = sink->var}),
                   mask);
}

void close_array(Simd *s, const Sink *sink) {
  Gen *g = s->g;
  const SinkCode *code = sink_code(s, sink);
  if (code->streams) intrinsic_on(g, "llvm.x86.sse.sfence", 0, NULL, 0, NULL);
  Ref place = offset(g, as_pointer(g, sink_state(s, sink)), offsetof(WeftArray, length));
  store(g, load(g, g->i64, code->length, MEMORY_ANY), place, MEMORY_ARRAY);
}

// ---- Stores. They wait for the end of the iteration, when its flags are tested. ----

void defer_store(Simd *s, const Expr *e, const Sink *sink, Wide mask) {
  Gen *g = s->g;
  SinkCode *code = sink_code(s, sink);
  const Lanes *index = operand(s, e, 1, KINDS_INT, mask);
  Forms layouts = type_vector_layouts(sink->var->type);
  if (index->stride != 1 || layouts != 1 << sink_layout(sink))
    refuse(s, e, "does not set neighbouring elements", NULL);
  Ref vector = as_pointer(g, var_value(g, sink->var)), first = as_int(g, index->scalar);
  Wide inside =
      lanes_below(s, intrinsic(g, "llvm.ssub.sat",
                               REFS(array_field(g, vector, offsetof(WeftArray, length)), first)));
  guard(s, compare_with(g, LLVMIntSGE, first, 0));
  if (is_all(s, mask))
    guard(s, compare(g, LLVMIntSLE, first,
                     with(g, LLVMSub, array_field(g, vector, offsetof(WeftArray, length)),
                          s->parts * s->lanes)));
  else
    flag(s, mask_and(s, mask, mask_not(s, inside)));
  encode(s, e, *operand(s, e, 2, KINDS_ANY, mask), sink_layout(sink), code->words);
  code->data = array_field(g, vector, offsetof(WeftArray, data));
  code->first = first;
  code->active = mask;
}

void finish_store(Simd *s, const Sink *sink) {
  const SinkCode *code = sink_code(s, sink);
  for (int p = 0; p < s->parts && code->first; p++)
    store_part(s, sink_layout(sink), code->data, with(s->g, LLVMAdd, code->first, p * s->lanes),
               code->words[0].part[p], code->words[1].part[p],
               is_all(s, code->active) ? NULL : code->active.part[p]);
}
