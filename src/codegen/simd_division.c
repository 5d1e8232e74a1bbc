// Integer division on lanes, for which there is no instruction. It is done by shifting, by
// multiplying with a reciprocal, or in doubles with one correction.
#include "codegen/simd.h"

typedef struct {
  Ref quotient, remainder;
} Division;

typedef struct {
  Simd *s;
  Range dividend;
  int64_t divisor; // if it is a positive constant, else 0
  bool floors; // rather than truncates
} Divider;

static bool is_power_of_two(int64_t n) { return n > 0 && !(n & (n - 1)); }

static Division with_remainder(Gen *g, Ref a, Ref b, Ref quotient) {
  return (Division){quotient, binary(g, LLVMSub, a, binary(g, LLVMMul, quotient, b))};
}

static Division moved_if(Gen *g, Division d, Ref test, Ref divisor, LLVMOpcode remainder_step) {
  Ref moved = with(g, remainder_step == LLVMAdd ? LLVMSub : LLVMAdd, d.quotient, 1);
  return (Division){choose(g, test, moved, d.quotient),
                    choose(g, test, binary(g, remainder_step, d.remainder, divisor), d.remainder)};
}

// The smallest shift at which a 32-bit reciprocal is exact for every dividend, or 0.
static int reciprocal_shift(const Divider *d, uint64_t *reciprocal) {
  for (int shift = 32; shift < 64 && d->dividend.low >= 0 && d->dividend.high <= UINT32_MAX;
       shift++) {
    __int128 scale = (__int128)1 << shift, m = (scale + d->divisor - 1) / d->divisor;
    *reciprocal = (uint64_t)m;
    if (m <= UINT32_MAX && (m * d->divisor - scale) * d->dividend.high < scale) return shift;
  }
  return 0;
}

// Gives no quotient if the constant has no cheap way.
static Division by_constant(const Divider *d, Ref a, Ref b) {
  Gen *g = d->s->g;
  bool is_signed = d->dividend.low < 0;
  if (is_power_of_two(d->divisor) && (d->floors || !is_signed))
    return (Division){with(g, is_signed ? LLVMAShr : LLVMLShr, a, __builtin_ctzll(d->divisor)),
                      with(g, LLVMAnd, a, d->divisor - 1)};
  if (!is_signed && d->dividend.high < 2 * (__int128)d->divisor) // it goes at most once
    return (Division){resize(g, compare(g, LLVMIntUGE, a, b), d->s->ints, false),
                      intrinsic(g, "llvm.umin", REFS(a, binary(g, LLVMSub, a, b)))};
  if (d->s->plan.width < 64 || is_power_of_two(d->divisor)) { // LLVM knows these
    Division result = {binary(g, is_signed ? LLVMSDiv : LLVMUDiv, a, b),
                       binary(g, is_signed ? LLVMSRem : LLVMURem, a, b)};
    return is_signed && d->floors
               ? moved_if(g, result, compare_with(g, LLVMIntSLT, result.remainder, 0), b, LLVMAdd)
               : result;
  }
  uint64_t reciprocal;
  int shift = d->divisor <= UINT32_MAX ? reciprocal_shift(d, &reciprocal) : 0;
  if (!shift) return (Division){0};
  Ref scaled = with(g, LLVMMul, with(g, LLVMAnd, a, UINT32_MAX), (int64_t)reciprocal);
  return with_remainder(g, a, b, with(g, LLVMLShr, scaled, shift));
}

// The estimate is off by at most one, as long as the quotient has fewer bits than a double.
static Division by_estimate(const Divider *d, Ref a, Ref b, Ref estimate, bool is_narrow,
                            bool is_exact) {
  Gen *g = d->s->g;
  LLVMTypeRef type = is_narrow ? shaped_like(g->i32, d->s->ints) : d->s->ints;
  Ref quotient = LLVMBuildFreeze(
      g->builder,
      cast(g, LLVMFPToSI,
           d->dividend.low < 0 ? float_operator(g, PRIM_FLOOR, estimate, NULL) : estimate, type),
      "");
  Division result = with_remainder(g, a, b, resize(g, quotient, d->s->ints, true));
  if (!is_exact) {
    result = moved_if(g, result, compare_with(g, LLVMIntSLT, result.remainder, 0), b, LLVMAdd);
    result = moved_if(g, result, compare(g, LLVMIntSGE, result.remainder, b), b, LLVMSub);
  }
  if (d->floors || d->dividend.low >= 0) return result;
  Ref overshoots =
      both(g, compare_with(g, LLVMIntSLT, a, 0), compare_with(g, LLVMIntNE, result.remainder, 0));
  return moved_if(g, result, overshoots, b, LLVMSub);
}

static void divide_in_doubles(const Divider *d, const Expr *e, const Lanes *a, const Lanes *b,
                              Wide mask, Division *results) {
  Simd *s = d->s;
  Gen *g = s->g;
  Lanes x = spread(s, e, *a), y = spread(s, e, *b);
  Wide top = as_floats(s, e, x), bottom = as_floats(s, e, *b), wrong = no_lanes(s);
  __int128 size = MAX(x.range.high, -x.range.low), largest = size / MAX(y.range.low, 1);
  // A true division rounds too little to cross a whole number, if the dividend is exact with bits
  // to spare.
  bool is_exact = b->form != FORM_UNIFORM && !(size >> 51);
  EACH_PART (p, s) {
    Ref estimate = b->form == FORM_UNIFORM
                       ? binary(g, LLVMFMul, top.part[p],
                                binary(g, LLVMFDiv, real(s->floats, 1), bottom.part[p]))
                       : binary(g, LLVMFDiv, top.part[p], bottom.part[p]);
    if (largest >> 50)
      wrong.part[p] = compare_floats(g, LLVMRealUGE, float_operator(g, PRIM_ABS, estimate, NULL),
                                     real(s->floats, 0x1p50));
    if (y.range.low < 1)
      wrong.part[p] = either(g, wrong.part[p], compare_with(g, LLVMIntSLT, y.bits.part[p], 1));
    results[p] = by_estimate(d, x.bits.part[p], y.bits.part[p], estimate,
                             largest < INT32_MAX && !g->machine.has_masks, is_exact);
  }
  flag(s, mask_and(s, mask, wrong));
}

static Range result_range(PrimId id, Range a, Range b) {
  __int128 least = MAX(b.low, 1), most = MAX(b.high, 1);
  if (id == PRIM_QUOTIENT || id == PRIM_DIVIDE)
    return (Range){MIN(a.low / least, 0), MAX(a.high / least, 0)};
  if (a.low >= 0) return (Range){0, MIN(a.high, most - 1)};
  return (Range){id == PRIM_MODULO ? 0 : 1 - most, most - 1};
}

Lanes simd_division(Simd *s, const Expr *e, PrimId id, Lanes *a, Lanes *b, Wide mask) {
  bool is_known = is_constant(b) && b->range.low > 0;
  int64_t divisor = is_known ? (int64_t)b->range.low : 0;
  if (s->plan.guesses && a->range.low == INT64_MIN && is_known &&
      !(is_power_of_two(divisor) && id == PRIM_MODULO))
    assume_small(s, a, is_power_of_two(divisor) ? 50 : 31, mask);
  if (s->plan.guesses && !is_known && b->form != FORM_UNIFORM) assume_small(s, a, 50, mask);
  if (b->range.high > INT64_MAX / 4) assume_bits(s, b, 61, b->form == FORM_VARYING, mask);
  Lanes x = spread(s, e, *a);
  Divider d = {s, x.range, divisor, id == PRIM_MODULO};
  Division results[MAX_PARTS] = {{0}};
  if (is_known) {
    Lanes y = spread(s, e, *b);
    need_width(s, hull(x.range, y.range));
    EACH_PART (p, s) results[p] = by_constant(&d, x.bits.part[p], y.bits.part[p]);
  }
  // A trial in wide lanes must not rule out the narrow ones, in which LLVM can divide by any
  // constant.
  int needed_width = s->needed_width;
  if (!results[0].quotient) divide_in_doubles(&d, e, &x, b, mask, results);
  if (is_known) s->needed_width = needed_width;
  Wide bits = {{0}}, inexact = no_lanes(s);
  EACH_PART (p, s) {
    bits.part[p] =
        id == PRIM_QUOTIENT || id == PRIM_DIVIDE ? results[p].quotient : results[p].remainder;
    if (id == PRIM_DIVIDE) inexact.part[p] = compare_with(s->g, LLVMIntNE, results[p].remainder, 0);
  }
  flag(s, mask_and(s, mask, inexact));
  return varying_ints(s, bits, result_range(id, x.range, b->range));
}
