// Sinks in vector code: folds in registers, and arrays filled by whole or compressed stores.
#include "codegen/simd.h"

#include <math.h>

enum {
  BLOCK_ITERATIONS = 256,
  TALLY_ITERATIONS = 32, // its indices wait on the stack, and should stay in the cache
  SUMMED_BITS = 50, // a block of these adds up without overflow
  TOTAL_BITS = 57, // and so do the lanes of one of these
  INNER_SUMMED_BITS = 44, // the same with an inner loop, as long as the additions are counted
  SCANNED_BITS = 40,
  STREAMED_BYTES = 32 << 20, // more than this would only push everything else out of the caches
  TALLY_UNROLL = 16,
};

typedef struct SinkCode {
  Kinds kind; // of what a fold has been given
  Wide totals; // places
  Range range;
  Ref constants; // a place: the sum of the constants added
  Ref additions; // a place: how many each lane has had, in inner loops
  int64_t most_additions;
  Ref seen; // a place: whether any lane has added anything
  Ref data, length; // where an array is filled, and a place for how far
  Ref carry; // a place: a scan's sum so far, in every lane
  const Lanes *scanned;
  const Expr *scanned_under; // the arm that it is in
  Wide words[2], active; // a store that waits, with
  Ref first; // the index that it starts at
  Ref streams; // whether a dense sink's stores go past the caches
  bool was_used, was_mixed, has_constants;
} SinkCode;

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

static SinkCode *code_of(Simd *s, const Sink *sink) {
  return &s->sinks[sink - s->code->kernel->sinks];
}

static bool is_skipped(const Simd *s, const Sink *sink) {
  return s->plan.totals && sink->kind != SINK_SCAN;
}

static Val state_of(Simd *s, const Sink *sink) {
  return load_place(s->g, state_place(s->g, s->code, sink), state_type(s->g, sink));
}

static Ref counter(Gen *g, Ref initial) {
  Ref place = local(g, LLVMTypeOf(initial));
  store(g, initial, place, MEMORY_ANY);
  return place;
}

static void bump(Gen *g, Ref place, Ref amount) {
  store(g, binary(g, LLVMAdd, load(g, LLVMTypeOf(amount), place, MEMORY_ANY), amount), place,
        MEMORY_ANY);
}

static void open_array(Simd *s, const Sink *sink, Ref count, Ref total) {
  Gen *g = s->g;
  SinkCode *code = code_of(s, sink);
  Ref array = as_pointer(g, state_of(s, sink));
  // The runtime makes room for a dense sink. A compressed store writes a whole register.
  if (!sink->is_dense)
    call_c(g, "weft_array_reserve", g->none, REFS(array, with(g, LLVMAdd, count, s->lanes)));
  code->data = array_field(g, array, offsetof(WeftArray, data));
  Ref length = array_field(g, array, offsetof(WeftArray, length));
  code->length = counter(g, length);
  WeftLayout layout = sink_layout(sink);
  int size = (int)weft_element_size(layout);
  if (!sink->is_dense || s->plan.masks_tail || !s->plan.guesses || 8 * size != s->plan.width)
    return;
  Ref next =
      cast(g, LLVMPtrToInt, element_address(g, layout_type(g, layout), code->data, length), g->i64);
  code->streams = both(g, compare_with(g, LLVMIntSGT, total, STREAMED_BYTES / size),
                       compare_with(g, LLVMIntEQ, with(g, LLVMAnd, next, 63), 0));
}

void open_sinks(Simd *s, Ref count, Ref total) {
  Gen *g = s->g;
  const Kernel *kernel = s->code->kernel;
  s->sinks = NEW_ARRAY(g->cx, SinkCode, kernel->sink_count);
  for (const Sink *sink = kernel->sinks; sink < kernel->sinks + kernel->sink_count; sink++) {
    SinkCode *code = code_of(s, sink);
    if (is_skipped(s, sink)) continue;
    if (sink->kind == SINK_COLLECT || sink->kind == SINK_STAGE) open_array(s, sink, count, total);
    if (sink->kind == SINK_FOLD) {
      code->constants = counter(g, integer(g->i64, 0));
      code->additions = counter(g, integer(g->i64, 0));
      code->seen = counter(g, integer(g->i1, false));
    } else if (sink->kind == SINK_TALLY) {
      code->data = local(g, LLVMArrayType2(s->ints, (uint64_t)s->parts * TALLY_ITERATIONS + 1));
      code->length = counter(g, integer(g->i64, 0));
    } else if (sink->kind == SINK_SCAN) {
      Lanes total = uniform(check_kinds(g, NULL, state_of(s, sink), KINDS_INT));
      assume_bits(s, arena_copy(g->cx, &total, sizeof total), 61, true, all_lanes(s));
      code->carry = counter(g, splat(g, as_int(g, total.scalar), s->lanes));
    }
  }
}

// ---- Folds ----

static PrimId lane_operator(PrimId id) {
  return id == PRIM_ADD ? PRIM_WRAPPING_ADD : id == PRIM_SUBTRACT ? PRIM_WRAPPING_SUBTRACT : id;
}

static Ref identity(Simd *s, PrimId id, Kinds kind) {
  int64_t largest = INT64_MAX >> (64 - s->plan.width);
  bool multiplies = id == PRIM_MULTIPLY || id == PRIM_WRAPPING_MULTIPLY;
  if (kind == KIND_FLOAT)
    return real(s->floats, id == PRIM_MIN   ? INFINITY
                           : id == PRIM_MAX ? -INFINITY
                           : multiplies     ? 1
                                            : -0.0);
  return integer(s->ints, id == PRIM_MIN       ? largest
                          : id == PRIM_MAX     ? ~largest
                          : id == PRIM_BIT_AND ? -1
                                               : multiplies);
}

static Ref combine(Gen *g, PrimId id, Ref total, Ref x) {
  if (lane_type(LLVMTypeOf(x)) != g->f64)
    return total_int_operator(g, lane_operator(id), total, x, true);
  // NaNs and negative zeros never get here, so the plain instruction will do.
  if (id == PRIM_MIN || id == PRIM_MAX)
    return choose(g, compare_floats(g, id == PRIM_MIN ? LLVMRealOLT : LLVMRealOGT, total, x), total,
                  x);
  return float_operator(g, id, total, x);
}

static void flag_unordered(Simd *s, Wide x, Wide mask) {
  Gen *g = s->g;
  enum { NAN_OR_NEGATIVE_ZERO = 0x23, THE_SAME_IN_AVX512 = 0x85 };
  EACH_PART(p, s) {
    x.part[p] = g->machine.has_masks
                    ? intrinsic_on(g, "llvm.x86.avx512.fpclass.pd.512", 0, NULL,
                                   REFS(x.part[p], integer(g->i32, THE_SAME_IN_AVX512)))
                    : intrinsic(g, "llvm.is.fpclass",
                                REFS(x.part[p], integer(g->i32, NAN_OR_NEGATIVE_ZERO)));
  }
  flag(s, mask_and(s, mask, x));
}

// Returns whether the running totals must be watched, as they may grow past any bound.
static bool prepare_sum(Simd *s, SinkCode *code, PrimId id, Lanes *x, Wide mask) {
  if (id == PRIM_WRAPPING_ADD || s->loop_depth || s->plan.refills) need_width(s, FULL_RANGE);
  if (id == PRIM_WRAPPING_ADD) return false;
  int bits = s->loop_depth ? INNER_SUMMED_BITS : SUMMED_BITS;
  const Range small = {-((__int128)1 << bits), (__int128)1 << bits};
  // A sum of many large products would overflow anyway, so their factors are guessed to be smaller.
  if (x->product)
    s->learned |= g_hash_table_insert(s->summed, (void *)x->product, GINT_TO_POINTER(bits / 2));
  if (x->range.low == INT64_MIN || x->range.high >> 62 || x->range.low < -((__int128)1 << 62))
    assume_small(s, x, s->plan.guesses ? bits : SUMMED_BITS, mask);
  Range added = id == PRIM_SUBTRACT ? (Range){-x->range.high, -x->range.low} : x->range;
  int iterations = block_iterations(s->code->kernel);
  code->range.low += MIN(added.low, 0) * iterations;
  code->range.high += MAX(added.high, 0) * iterations;
  need_width(s, code->range);
  if (!within(x->range, small) || code->kind || (s->loop_depth && !s->plan.guesses) ||
      s->plan.refills)
    return true;
  if (s->loop_depth) {
    bump(s->g, code->additions, integer(s->g->i64, 1));
    code->most_additions =
        (int64_t)(((__int128)1 << TOTAL_BITS) / (MAX(x->range.high, -x->range.low) + 1));
  }
  return false;
}

static void fold(Simd *s, const Expr *e, const Sink *sink, Wide mask) {
  Gen *g = s->g;
  SinkCode *code = code_of(s, sink);
  PrimId id = e->prim.index;
  bool adds = id == PRIM_ADD || id == PRIM_SUBTRACT || id == PRIM_WRAPPING_ADD, watches = false;
  Lanes *x = operand(s, e, 1, sink->is_exact ? KINDS_INT : prim_row(id)->params[0].kinds, mask);
  if (adds && x->form == FORM_UNIFORM && x->range.low == x->range.high &&
      within(x->range, (Range){-1024, 1024})) {
    EACH_PART(p, s)
    bump(g, code->constants,
         with(g, LLVMMul, count_lanes(s, mask.part[p]),
              (int64_t)(id == PRIM_SUBTRACT ? -x->range.low : x->range.low)));
    code->has_constants = true;
    return;
  }
  Lanes v = spread(s, e, *x);
  if (x->form != FORM_VARYING) x = arena_copy(g->cx, &v, sizeof v);
  Kinds kind = v.kind == KINDS_INT ? KINDS_INT : KIND_FLOAT;
  if ((code->kind && code->kind != kind) || (kind == KINDS_INT && id == PRIM_MULTIPLY))
    refuse(s, e,
           kind == KINDS_INT && id == PRIM_MULTIPLY ? "multiplies integers, which soon overflow"
                                                    : "folds both integers and floats",
           NULL);
  if (kind == KINDS_INT && adds)
    watches = prepare_sum(s, code, id, x, mask);
  else if (kind == KINDS_INT)
    need_width(s, id == PRIM_WRAPPING_MULTIPLY ? FULL_RANGE
                                               : hull(v.range, code->range = (Range){-1, 0}));
  else if (id == PRIM_MIN || id == PRIM_MAX)
    flag_unordered(s, v.bits, mask);
  if (!code->kind) code->totals = wide_locals(s, identity(s, id, code->kind = kind));
  Wide old = wide_load(s, LLVMTypeOf(v.bits.part[0]), code->totals), new = old;
  EACH_PART(p, s) new.part[p] = combine(g, id, old.part[p], v.bits.part[p]);
  wide_store(s, new = wide_choose(s, mask, new, old), code->totals);
  if (watches) {
    Lanes totals =
        varying_ints(s, new, (Range){code->range.low < 0 ? INT64_MIN + 1 : 0, INT64_MAX});
    assume_small(s, arena_copy(g->cx, &totals, sizeof totals), TOTAL_BITS, all_lanes(s));
  }
  Wide counted = v.kind == KINDS_MIXED ? mask_and(s, mask, mask_not(s, v.exact)) : mask;
  if (v.kind == KINDS_MIXED) code->was_mixed = true;
  store(g, either(g, load(g, g->i1, code->seen, MEMORY_ANY), any_lane(s, counted)), code->seen,
        MEMORY_ANY);
}

static Ref across_lanes(Simd *s, const SinkCode *code, PrimId id) {
  Gen *g = s->g;
  Wide totals = wide_load(s, code->kind == KIND_FLOAT ? s->floats : s->ints, code->totals);
  Ref total = NULL;
  EACH_PART(p, s) {
    Ref part =
        code->kind == KIND_FLOAT
            ? totals.part[p]
            : resize(g, totals.part[p], LLVMVectorType(g->i64, s->lanes), code->range.low < 0);
    total = p ? combine(g, id, total, part) : part;
  }
  for (int half = s->lanes / 2; half; half /= 2)
    total = combine(g, id, shuffle(s, total, total, half, 0, 1),
                    shuffle(s, total, total, half, half, 1));
  return LLVMBuildExtractElement(g->builder, total, integer(g->i32, 0), "");
}

// What the state will hold. A block that added nothing leaves it alone, so an exact zero stays
// exact.
static Val folded(Simd *s, const Sink *sink) {
  Gen *g = s->g;
  const SinkCode *code = code_of(s, sink);
  PrimId id = sink->step->prim.index == PRIM_SUBTRACT ? PRIM_ADD : (PrimId)sink->step->prim.index;
  Merge result = merge_of(g, state_type(g, sink));
  Val state = state_of(s, sink);
  Ref constants = load(g, g->i64, code->constants, MEMORY_ANY);
  if (code->has_constants) state = fold_into(g, sink, state, val_of(g, KINDS_INT, constants));
  if (!code->kind) return state;
  guard(s, compare_with(g, LLVMIntSLE, load(g, g->i64, code->additions, MEMORY_ANY),
                        code->most_additions));
  Ref is_seen = load(g, g->i1, code->seen, MEMORY_ANY);
  if (code->was_mixed) guard(s, is_seen);
  bool may_skip =
      code->kind == KIND_FLOAT ? state.type->kinds != KIND_FLOAT : id == PRIM_MIN || id == PRIM_MAX;
  BasicBlock unseen = when(g, may_skip ? is_seen : integer(g->i1, true), LIKELY);
  merge_add(g, &result,
            fold_into(g, sink, state, val_of(g, code->kind, across_lanes(s, code, id))));
  enter(g, unseen);
  merge_add(g, &result, state);
  return merge_end(g, &result);
}

// ---- Scans ----

static void scan(Simd *s, const Expr *e, const Sink *sink, Wide mask) {
  Gen *g = s->g;
  SinkCode *code = code_of(s, sink);
  Lanes *x = operand(s, e, 1, KINDS_INT, mask);
  need_width(s, FULL_RANGE);
  assume_small(s, x, SCANNED_BITS, mask);
  Ref zero = integer(s->ints, 0), carry = load(g, s->ints, code->carry, MEMORY_ANY);
  Wide sums = wide_choose(s, mask, spread(s, e, *x).bits, wide_all(s, zero));
  if (s->plan.totals) {
    code->kind = KINDS_INT;
    code->totals = wide_locals(s, zero);
    EACH_PART(p, s) bump(g, code->totals.part[p], sums.part[p]);
    return;
  }
  EACH_PART(p, s) {
    Ref sum = prefix_sums(s, sums.part[p]);
    sums.part[p] = binary(g, LLVMAdd, sum, carry);
    carry = binary(g, LLVMAdd, carry, shuffle(s, sum, sum, s->lanes, s->lanes - 1, 0));
  }
  store(g, carry, code->carry, MEMORY_ANY);
  Lanes result = varying_ints(s, sums, (Range){-(INT64_C(1) << 62), INT64_C(1) << 62});
  code->scanned = arena_copy(g->cx, &result, sizeof result);
  code->scanned_under = s->optional_arm;
}

static Ref scanned_total(Simd *s, const SinkCode *code) {
  Gen *g = s->g;
  Ref sum = LLVMBuildExtractElement(g->builder, load(g, s->ints, code->carry, MEMORY_ANY),
                                    integer(g->i32, 0), "");
  return code->kind ? binary(g, LLVMAdd, sum, across_lanes(s, code, PRIM_ADD)) : sum;
}

// ---- Arrays ----

// AVX2 has no compress, so a table gives the permutation for each mask.
static Ref compress_by_table(Simd *s, Ref x, Ref mask) {
  Gen *g = s->g;
  enum { WORDS = 8 };
  int words_in_lane = WORDS / s->lanes;
  char table[WORDS << WORDS] = {0};
  for (int bits = 0; bits < 1 << s->lanes; bits++)
    for (int word = 0, kept = 0; word < WORDS; word++)
      if (bits >> word / words_in_lane & 1) table[bits * WORDS + kept++] = (char)word;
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

static Ref compress(Simd *s, Ref x, Ref mask) {
  Gen *g = s->g;
  if (mask == like(mask, -1)) return x;
  if (g->machine.has_masks && (s->plan.width >= 32 || g->machine.has_byte_compress))
    return intrinsic(g, "llvm.x86.avx512.mask.compress", REFS(x, x, mask));
  if (g->machine.vector_bits == 256 && s->plan.width >= 32) return compress_by_table(s, x, mask);
  // Every lane is written, and only an active one moves the place on.
  Ref buffer = local(g, LLVMTypeOf(x)), kept = integer(g->i64, 0);
  for (int i = 0; i < s->lanes; i++) {
    Ref lane = LLVMBuildExtractElement(g->builder, x, integer(g->i32, i), "");
    store(g, lane, element_address(g, LLVMTypeOf(lane), buffer, kept), MEMORY_ANY);
    kept = binary(g, LLVMAdd, kept,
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
  EACH_PART(p, s) {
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

static void use_once(Simd *s, const Expr *e, SinkCode *code) {
  if (code->was_used || s->loop_depth)
    refuse(s, e, "gives several elements for one index, and they must stay in order",
           "make the longest sequence the innermost one");
  code->was_used = true;
}

static void append(Simd *s, const Expr *e, const Sink *sink, Lanes v, Wide mask) {
  Gen *g = s->g;
  SinkCode *code = code_of(s, sink);
  WeftLayout layout = sink_layout(sink);
  use_once(s, e, code);
  Wide words[2];
  encode(s, e, v, layout, words);
  BasicBlock done = new_block(g);
  if (code->streams) {
    BasicBlock cached = when(g, code->streams, EVEN_ODDS);
    EACH_PART(p, s) {
      store_past_caches(g, words[0].part[p],
                        element_address(g, layout_type(g, layout), code->data,
                                        load(g, g->i64, code->length, MEMORY_ANY)));
      bump(g, code->length, integer(g->i64, s->lanes));
    }
    jump(g, done);
    enter(g, cached);
  }
  EACH_PART(p, s) {
    // A dense sink's next elements may be another thread's, and its mask has no gaps.
    Ref active = sink->is_dense ? like(mask.part[p], -1) : mask.part[p], tags = words[1].part[p];
    store_part(s, layout, code->data, load(g, g->i64, code->length, MEMORY_ANY),
               compress(s, words[0].part[p], active), tags ? compress(s, tags, active) : NULL,
               sink->is_dense && !is_all(s, mask) ? mask.part[p] : NULL);
    bump(g, code->length, count_lanes(s, mask.part[p]));
  }
  continue_in(g, done);
}

void simd_stage(Simd *s, Wide mask) {
  const Kernel *kernel = s->code->kernel;
  for (const Sink *sink = kernel->sinks; sink < kernel->sinks + kernel->sink_count; sink++)
    if (sink->kind == SINK_STAGE)
      append(s, s->code->loop, sink, *atom_lanes(s, &(Expr){EXPR_VAR, .var = sink->var}), mask);
}

// ---- Tallies. The counts change only once the block's flags are tested. ----

static void tally(Simd *s, const Expr *e, const Sink *sink, Wide mask) {
  Gen *g = s->g;
  SinkCode *code = code_of(s, sink);
  use_once(s, e, code);
  Lanes index = spread(s, e, *operand(s, e, 1, KINDS_INT, mask));
  Ref bins = array_field(g, as_pointer(g, state_of(s, sink)), offsetof(WeftArray, length));
  need_width(s, code->range = index.range);
  guard(s, compare_with(g, LLVMIntSGT, bins, 0));
  Ref last = intrinsic(
      g, "llvm.smin",
      REFS(with(g, LLVMSub, bins, 1), integer(g->i64, (int64_t)MAX(index.range.high, 0))));
  Ref limit = splat(g, resize(g, last, lane_type(s->ints), false), s->lanes);
  Wide outside = {{0}};
  EACH_PART(p, s) {
    outside.part[p] = compare(g, LLVMIntUGT, index.bits.part[p], limit);
    Ref place = element_address(g, lane_type(s->ints), code->data,
                                load(g, g->i64, code->length, MEMORY_ANY));
    store(g, compress(s, index.bits.part[p], mask.part[p]), place, MEMORY_ELEMENT);
    bump(g, code->length, count_lanes(s, mask.part[p]));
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
    bump(g, element_address(g, g->i64, counts, resize(g, index, g->i64, false)),
         integer(g->i64, 1));
  }
  phi_add(g, position, next);
  jump(g, head);
  enter(g, done);
  return position;
}

static void drain_tally(Simd *s, const Sink *sink) {
  Gen *g = s->g;
  const SinkCode *code = code_of(s, sink);
  Ref counts = array_field(g, as_pointer(g, state_of(s, sink)), offsetof(WeftArray, data));
  count_indices(s, code, counts, count_indices(s, code, counts, integer(g->i64, 0), TALLY_UNROLL),
                1);
  store(g, integer(g->i64, 0), code->length, MEMORY_ANY);
}

// ---- Stores. They wait for the end of the iteration, when its flags are tested. ----

static void defer_store(Simd *s, const Expr *e, const Sink *sink, Wide mask) {
  Gen *g = s->g;
  SinkCode *code = code_of(s, sink);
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

void finish_iteration(Simd *s) {
  const Kernel *kernel = s->code->kernel;
  for (const Sink *sink = kernel->sinks; sink < kernel->sinks + kernel->sink_count; sink++) {
    const SinkCode *code = code_of(s, sink);
    if (sink->kind == SINK_TALLY) drain_tally(s, sink);
    for (int p = 0; p < s->parts && code->first; p++)
      store_part(s, sink_layout(sink), code->data, with(s->g, LLVMAdd, code->first, p * s->lanes),
                 code->words[0].part[p], code->words[1].part[p],
                 is_all(s, code->active) ? NULL : code->active.part[p]);
  }
}

Lanes simd_sink(Simd *s, const Expr *e, const Sink *sink, Wide mask) {
  SinkCode *code = code_of(s, sink);
  if (sink->kind == SINK_SCAN && e->prim.id == PRIM_UNBOX) {
    if (!code->scanned || code->scanned_under != s->optional_arm || s->loop_depth)
      refuse(s, e, "reads a running sum away from where it grows", NULL);
    return *code->scanned;
  }
  if (e->prim.id == PRIM_UNBOX && sink->kind != SINK_REDUCE) return uniform(state_of(s, sink));
  if (e->prim.id == PRIM_VECTOR_REF && !code->first) return simd_element(s, e, mask);
  if (is_skipped(s, sink)) return uniform(val_void(s->g));
  if (sink->kind == SINK_SCAN) use_once(s, e, code);
  if (sink->kind == SINK_FOLD)
    fold(s, e, sink, mask);
  else if (sink->kind == SINK_SCAN)
    scan(s, e, sink, mask);
  else if (sink->kind == SINK_COLLECT)
    append(s, e, sink, *operand(s, e, 1, KINDS_ANY, mask), mask);
  else if (sink->kind == SINK_TALLY)
    tally(s, e, sink, mask);
  else if (e->prim.id == PRIM_VECTOR_SET)
    defer_store(s, e, sink, mask);
  else
    refuse(s, e, "combines values with a function that may not commute, so they cannot go in lanes",
           "reduce with + * min max or a bit operation");
  return s->plan.totals ? (Lanes){0} : uniform(val_void(s->g)); // nothing after a scan bears on it
}

// Everything that may give up comes before anything that changes the state.
void commit_sinks(Simd *s) {
  Gen *g = s->g;
  const Kernel *kernel = s->code->kernel;
  Val totals[kernel->sink_count + 1];
  for (int i = 0; i < kernel->sink_count; i++)
    if (kernel->sinks[i].kind == SINK_FOLD && !s->plan.totals)
      totals[i] = folded(s, &kernel->sinks[i]);
  for (int i = 0; i < kernel->sink_count; i++) {
    const Sink *sink = &kernel->sinks[i];
    const SinkCode *code = &s->sinks[i];
    if (is_skipped(s, sink)) continue;
    if (sink->kind == SINK_SCAN) totals[i] = val_of(g, KINDS_INT, scanned_total(s, code));
    if (code->streams) intrinsic_on(g, "llvm.x86.sse.sfence", 0, NULL, 0, NULL);
    if (sink->kind == SINK_FOLD || sink->kind == SINK_SCAN) {
      store_place(g, state_place(g, s->code, sink), totals[i]);
    } else if (sink->kind == SINK_TALLY) {
      if (!sinks_can_resume(kernel)) drain_tally(s, sink);
    } else if (code->length) {
      store(g, load(g, g->i64, code->length, MEMORY_ANY),
            offset(g, as_pointer(g, state_of(s, sink)), offsetof(WeftArray, length)), MEMORY_ARRAY);
    }
  }
}
