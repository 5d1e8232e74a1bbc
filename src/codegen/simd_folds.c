// Folds and scans in vector code. Each lane keeps its own total until the block ends.
#include "codegen/simd_sinks.h"

#include <math.h>

enum {
  SUMMED_BITS = 48, // a block of these adds up without overflow
  INNER_SUMMED_BITS = 44, // the same with an inner loop, as long as the additions are counted
  TOTAL_BITS = 57, // the lanes' totals add up without overflow
  SCANNED_BITS = 40,
  CARRY_BITS = 61,
};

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
  EACH_PART (p, s) {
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
    add_to(s->g, code->additions, integer(s->g->i64, 1));
    code->most_additions =
        (int64_t)(((__int128)1 << TOTAL_BITS) / (MAX(x->range.high, -x->range.low) + 1));
  }
  return false;
}

static bool adds(PrimId id) {
  return id == PRIM_ADD || id == PRIM_SUBTRACT || id == PRIM_WRAPPING_ADD;
}

// Counting needs only the mask, so it asks nothing of the width of the lanes.
static bool count_constant(Simd *s, SinkCode *code, PrimId id, const Lanes *x, Wide mask) {
  if (!adds(id) || !is_constant(x) || !within(x->range, (Range){-MAX_DRIFT, MAX_DRIFT}))
    return false;
  int64_t each = (int64_t)(id == PRIM_SUBTRACT ? -x->range.low : x->range.low);
  EACH_PART (p, s)
    add_to(s->g, code->constants, with(s->g, LLVMMul, count_lanes(s, mask.part[p]), each));
  return code->has_constants = true;
}

// Returns whether the running totals must be watched.
static bool prepare_fold(Simd *s, const Expr *e, SinkCode *code, Lanes *x, Wide mask) {
  PrimId id = e->prim.index;
  if (code->kind && (code->kind == KINDS_INT) != (x->kind == KINDS_INT))
    refuse(s, e, "folds both integers and floats", NULL);
  if (x->kind != KINDS_INT) {
    if (id == PRIM_MIN || id == PRIM_MAX) flag_unordered(s, x->bits, mask);
    return false;
  }
  if (id == PRIM_MULTIPLY) refuse(s, e, "multiplies integers, which soon overflow", NULL);
  if (adds(id)) return prepare_sum(s, code, id, x, mask);
  code->range = (Range){-1, 0}; // the identities need a sign
  need_width(s, id == PRIM_WRAPPING_MULTIPLY ? FULL_RANGE : hull(x->range, code->range));
  return false;
}

void open_fold(Simd *s, const Sink *sink) {
  Gen *g = s->g;
  SinkCode *code = sink_code(s, sink);
  code->constants = new_counter(g, integer(g->i64, 0));
  code->additions = new_counter(g, integer(g->i64, 0));
  code->seen = new_counter(g, integer(g->i1, false));
}

void fold_lanes(Simd *s, const Expr *e, const Sink *sink, Wide mask) {
  Gen *g = s->g;
  SinkCode *code = sink_code(s, sink);
  PrimId id = e->prim.index;
  Lanes *x = operand(s, e, 1, sink->is_exact ? KINDS_INT : prim_row(id)->params[0].kinds, mask);
  if (count_constant(s, code, id, x, mask)) return;
  if (x->form != FORM_VARYING) x = kept(s, spread(s, e, *x));
  bool watches = prepare_fold(s, e, code, x, mask);
  if (!code->kind) {
    code->kind = x->kind == KINDS_INT ? KINDS_INT : KIND_FLOAT;
    code->totals = wide_locals(s, identity(s, id, code->kind));
  }
  Wide old = wide_load(s, LLVMTypeOf(x->bits.part[0]), code->totals), new = old;
  EACH_PART (p, s) new.part[p] = combine(g, id, old.part[p], x->bits.part[p]);
  wide_store(s, new = wide_choose(s, mask, new, old), code->totals);
  Range unbounded = {code->range.low < 0 ? INT64_MIN + 1 : 0, INT64_MAX};
  if (watches) assume_small(s, kept(s, varying_ints(s, new, unbounded)), TOTAL_BITS, all_lanes(s));
  code->was_mixed |= x->kind == KINDS_MIXED;
  Ref counts =
      any_lane(s, x->kind == KINDS_MIXED ? mask_and(s, mask, mask_not(s, x->exact)) : mask);
  store(g, either(g, load(g, g->i1, code->seen, MEMORY_ANY), counts), code->seen, MEMORY_ANY);
}

static Ref across_lanes(Simd *s, const SinkCode *code, PrimId id) {
  Gen *g = s->g;
  Wide totals = wide_load(s, code->kind == KIND_FLOAT ? s->floats : s->ints, code->totals);
  Ref total = NULL;
  EACH_PART (p, s) {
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
Val folded_state(Simd *s, const Sink *sink) {
  Gen *g = s->g;
  const SinkCode *code = sink_code(s, sink);
  PrimId id = fold_operator(sink->step);
  Merge result = merge_of(g, state_type(g, sink));
  Val state = sink_state(s, sink);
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

void open_scan(Simd *s, const Sink *sink) {
  Gen *g = s->g;
  Val total = check_kinds(g, NULL, sink_state(s, sink), KINDS_INT);
  assume_bits(s, kept(s, uniform(total)), CARRY_BITS, true, all_lanes(s));
  sink_code(s, sink)->carry = new_counter(g, splat(g, as_int(g, total), s->lanes));
}

void scan_lanes(Simd *s, const Expr *e, const Sink *sink, Wide mask) {
  Gen *g = s->g;
  SinkCode *code = sink_code(s, sink);
  Lanes *x = operand(s, e, 1, KINDS_INT, mask);
  need_width(s, FULL_RANGE);
  assume_small(s, x, SCANNED_BITS, mask);
  Ref zero = integer(s->ints, 0), carry = load(g, s->ints, code->carry, MEMORY_ANY);
  Wide sums = wide_choose(s, mask, spread(s, e, *x).bits, wide_all(s, zero));
  if (s->plan.totals) {
    code->kind = KINDS_INT;
    code->totals = wide_locals(s, zero);
    EACH_PART (p, s) add_to(g, code->totals.part[p], sums.part[p]);
    return;
  }
  EACH_PART (p, s) {
    Ref sum = prefix_sums(s, sums.part[p]);
    sums.part[p] = binary(g, LLVMAdd, sum, carry);
    carry = binary(g, LLVMAdd, carry, shuffle(s, sum, sum, s->lanes, s->lanes - 1, 0));
  }
  store(g, carry, code->carry, MEMORY_ANY);
  Lanes result = varying_ints(s, sums, (Range){-(INT64_C(1) << 62), INT64_C(1) << 62});
  code->scanned = kept(s, result);
  code->scanned_under = s->optional_arm;
}

Ref scanned_total(Simd *s, const SinkCode *code) {
  Gen *g = s->g;
  Ref sum = LLVMBuildExtractElement(g->builder, load(g, s->ints, code->carry, MEMORY_ANY),
                                    integer(g->i32, 0), "");
  return code->kind ? binary(g, LLVMAdd, sum, across_lanes(s, code, PRIM_ADD)) : sum;
}
