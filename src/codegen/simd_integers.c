// Integer arithmetic on lanes. Each value has a range, and an operation whose result fits needs no
// check; where it might not fit, its operands are guessed to be small enough that it does.
#include "codegen/simd.h"

enum {
  GUESSED_ADDEND_BITS = 50, // leaves room for many additions after one guess
  ADDEND_BITS = 61,
  FACTOR_BITS = 31, // what one instruction multiplies
  MAX_STRIDE = 1 << 20,
};

static __int128 magnitude(Range r) { return MAX(r.high, -r.low); }

static int bits_of(__int128 size) {
  int bits = 0;
  while (bits < 64 && size >> bits) bits++;
  return bits;
}

static Range arithmetic_range(PrimId id, Range a, Range b) {
  if (id == PRIM_ADD) return (Range){a.low + b.low, a.high + b.high};
  if (id == PRIM_SUBTRACT) return (Range){a.low - b.high, a.high - b.low};
  __int128 corners[] = {a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high};
  Range r = {corners[0], corners[0]};
  for (int i = 1; i < 4; i++) r = hull(r, (Range){corners[i], corners[i]});
  return r;
}

static bool fits(PrimId id, const Lanes *a, const Lanes *b) {
  return within(arithmetic_range(id, a->range, b->range), FULL_RANGE);
}

// Factors of 32 bits have a fast instruction of their own. LLVM loses sight of it once it has moved
// the code that shows their size out of a loop, so it is named here.
static Ref multiply(Simd *s, Ref x, Ref y, Range a, Range b) {
  Gen *g = s->g;
  bool is_unsigned = within(hull(a, b), (Range){0, UINT32_MAX});
  bool is_narrow = is_unsigned || within(hull(a, b), (Range){INT32_MIN, INT32_MAX});
  if (s->plan.width < 64 || !g->machine.has_avx2 || !is_narrow) return binary(g, LLVMMul, x, y);
  return assembly(g, is_unsigned ? "vpmuludq $2, $1, $0" : "vpmuldq $2, $1, $0", "=v,v,v",
                  REFS(x, y));
}

// A shift and perhaps an addition, for the factors that those can make; else NULL.
static Ref multiply_by_shifts(Gen *g, Ref x, Range factor) {
  if (factor.low != factor.high || factor.low < 1) return NULL;
  uint64_t n = (uint64_t)factor.low;
  if (!(n & (n - 1))) return with(g, LLVMShl, x, __builtin_ctzll(n));
  if ((n - 1) & (n - 2)) return NULL;
  return binary(g, LLVMAdd, opaque(g, with(g, LLVMShl, x, __builtin_ctzll(n - 1))), x);
}

static LLVMOpcode opcode(PrimId id) {
  return id == PRIM_ADD ? LLVMAdd : id == PRIM_SUBTRACT ? LLVMSub : LLVMMul;
}

static Lanes *affine_result(Simd *s, PrimId id, const Lanes *a, const Lanes *b, Range range) {
  if (a->form == FORM_VARYING || b->form == FORM_VARYING) return NULL;
  __int128 stride = id == PRIM_ADD ? a->stride + b->stride : a->stride - b->stride;
  if (id == PRIM_MULTIPLY && !is_constant(a) && !is_constant(b)) return NULL;
  if (id == PRIM_MULTIPLY) stride = a->stride * b->range.low + b->stride * a->range.low;
  if (stride > MAX_STRIDE || stride < -MAX_STRIDE) return NULL;
  Val base = val_of(s->g, KINDS_INT,
                    binary(s->g, opcode(id), as_int(s->g, a->scalar), as_int(s->g, b->scalar)));
  Lanes result = {stride ? FORM_AFFINE : FORM_UNIFORM, base, (int64_t)stride, .range = range};
  return kept(s, result);
}

// The result modulo 2 to the 64.
static Lanes wrapping(Simd *s, const Expr *e, PrimId id, const Lanes *a, const Lanes *b) {
  Range range = arithmetic_range(id, a->range, b->range);
  const Lanes *affine = within(range, FULL_RANGE) ? affine_result(s, id, a, b, range) : NULL;
  if (affine) return *affine;
  Lanes x = spread(s, e, *a), y = a == b ? x : spread(s, e, *b);
  range = arithmetic_range(id, x.range, y.range);
  if (id == PRIM_MULTIPLY && a == b) range.low = MAX(range.low, 0);
  EACH_PART (p, s) {
    Ref left = x.bits.part[p], right = y.bits.part[p], result = NULL;
    if (id != PRIM_MULTIPLY) result = binary(s->g, opcode(id), left, right);
    if (!result && s->plan.width == 64) result = multiply_by_shifts(s->g, left, y.range);
    x.bits.part[p] = result ? result : multiply(s, left, right, x.range, y.range);
  }
  Lanes result = varying_ints(s, x.bits, within(range, FULL_RANGE) ? range : FULL_RANGE);
  __int128 drift = id == PRIM_ADD ? x.drift + y.range.low : x.drift - y.range.low;
  if (id != PRIM_MULTIPLY && is_constant(b) && drift <= MAX_DRIFT && drift >= -MAX_DRIFT) {
    result.counter = x.counter;
    result.drift = (int)drift;
  }
  return result;
}

// Any two integers: the product of their doubles is near enough to tell whether theirs fits.
static Lanes general_product(Simd *s, const Expr *e, const Lanes *a, const Lanes *b, Wide mask) {
  Gen *g = s->g;
  Wide x = as_floats(s, e, *a), y = as_floats(s, e, *b);
  EACH_PART (p, s) {
    Ref size = float_operator(g, PRIM_ABS, binary(g, LLVMFMul, x.part[p], y.part[p]), NULL);
    x.part[p] = compare_floats(g, LLVMRealOGE, size, real(s->floats, 0x1.fp62));
  }
  flag(s, mask_and(s, mask, x));
  Lanes product = wrapping(s, e, PRIM_MULTIPLY, a, b);
  product.range.low = a == b || (a->range.low >= 0 && b->range.low >= 0) ? 0 : INT64_MIN + 1;
  return product;
}

static bool is_offset(const Simd *s, const Lanes *a, const Lanes *b) {
  return s->plan.guesses && a->form != FORM_VARYING && b->form != FORM_VARYING;
}

static Lanes checked(Simd *s, const Expr *e, PrimId id, Lanes *a, Lanes *b, Wide mask) {
  if (magnitude(a->range) < magnitude(b->range) && id != PRIM_SUBTRACT)
    return checked(s, e, id, b, a, mask);
  const Expr *product = NULL;
  if (id != PRIM_MULTIPLY) {
    int bits = s->plan.guesses ? GUESSED_ADDEND_BITS : ADDEND_BITS;
    if (is_offset(s, a, b)) bits = s->plan.guessed_bits;
    if (!fits(id, a, b)) assume_small(s, a, a->range.low == INT64_MIN ? bits : ADDEND_BITS, mask);
    if (!fits(id, a, b)) assume_small(s, b, b->range.low == INT64_MIN ? bits : ADDEND_BITS, mask);
  } else if (!fits(id, a, b)) {
    int small = bits_of(magnitude(b->range));
    if (small > FACTOR_BITS + 1 && !is_constant(b) && !s->plan.guesses)
      return general_product(s, e, a, b, mask);
    int summed = GPOINTER_TO_INT(g_hash_table_lookup(s->summed, e));
    if (small > FACTOR_BITS + 1 && !is_constant(b)) {
      assume_small(s, b, small = summed ? summed : FACTOR_BITS, mask);
      assume_small(s, a, small, mask);
      product = e;
    }
    // Leaves a bit to spare, so that adding to the product needs no second guess.
    if (!fits(id, a, b)) assume_small(s, a, MAX(62 - small, 0), mask);
  }
  Lanes result = wrapping(s, e, id, a, b);
  if (result.form == FORM_VARYING && !fits(id, a, b)) flag(s, mask);
  result.product = product;
  if (id != PRIM_MULTIPLY && s->loop_depth &&
      (a->form == FORM_UNIFORM) != (b->form == FORM_UNIFORM))
    result.terms = arena_copy(s->g->cx, (Lanes[]){*a, *b}, 2 * sizeof *a);
  return result;
}

// ---- Operations that cannot overflow ----

static Range bitwise_range(PrimId id, Range a, Range b) {
  if (id == PRIM_BIT_AND && (a.low >= 0 || b.low >= 0))
    return (Range){0, a.low < 0 ? b.high : b.low < 0 ? a.high : MIN(a.high, b.high)};
  Range all = hull(a, b);
  __int128 size = (__int128)1 << bits_of(MAX(all.high, -all.low - 1));
  return (Range){all.low < 0 ? -size : 0, size - 1};
}

static Range total_range(PrimId id, Range a, Range b) {
  if (id == PRIM_MIN) return (Range){MIN(a.low, b.low), MIN(a.high, b.high)};
  if (id == PRIM_MAX) return (Range){MAX(a.low, b.low), MAX(a.high, b.high)};
  return id == PRIM_BIT_AND || id == PRIM_BIT_OR || id == PRIM_BIT_XOR ? bitwise_range(id, a, b)
                                                                       : a;
}

// An index compared with a scalar gives the same answer in all lanes, but for one iteration.
static Lanes compare_index(Simd *s, PrimId id, const Lanes *a, const Lanes *b) {
  Gen *g = s->g;
  bool index_first = a->form == FORM_AFFINE;
  Ref index = as_int(g, (index_first ? a : b)->scalar),
      limit = as_int(g, (index_first ? b : a)->scalar);
  Ref gap = intrinsic(g, "llvm.ssub.sat", REFS(limit, index));
  Ref is_far = compare_with(g, LLVMIntUGE, binary(g, LLVMSub, limit, index), s->parts * s->lanes);
  Ref below = compare(g, LLVMIntSLT, index, limit);
  Ref shared = id == PRIM_NUMBER_EQUAL ? integer(g->i1, false)
               : index_first           ? below
                                       : invert(g, below);
  Ref agreed = splat(g, shared, s->lanes);
  BasicBlock before = current_block(g), done = when(g, invert(g, is_far), UNLIKELY);
  Wide less = lanes_below(s, gap), at_most = lanes_below(s, with(g, LLVMAdd, gap, 1));
  Wide mask = id == PRIM_NUMBER_EQUAL            ? mask_and(s, at_most, mask_not(s, less))
              : (id == PRIM_LESS) == index_first ? less
                                                 : at_most;
  if (!index_first && id != PRIM_NUMBER_EQUAL) mask = mask_not(s, mask);
  BasicBlock near = current_block(g);
  continue_in(g, done);
  EACH_PART (p, s) {
    Ref merged = phi(g, agreed, before);
    LLVMAddIncoming(merged, &mask.part[p], &near, 1);
    mask.part[p] = merged;
  }
  return varying_bools(mask);
}

// In narrow lanes, an unknown scalar is guessed to fit beside what it is compared with.
static void fit_beside(Simd *s, Lanes *scalar, const Lanes *other, Wide mask) {
  if (!s->plan.tries_narrow || scalar->form != FORM_UNIFORM || is_constant(scalar) ||
      other->range.low < 0)
    return;
  int bits = bits_of(other->range.high);
  if (bits <= 16) assume_small(s, scalar, bits <= 8 ? 8 : 16, mask);
}

static Lanes total(Simd *s, const Expr *e, PrimId id, Lanes *a, Lanes *b, Wide mask) {
  bool compares = id == PRIM_LESS || id == PRIM_LESS_OR_EQUAL || id == PRIM_NUMBER_EQUAL;
  bool has_index =
      (a->stride == 1 && b->form == FORM_UNIFORM) || (b->stride == 1 && a->form == FORM_UNIFORM);
  if (compares && has_index && s->plan.tries_narrow) return compare_index(s, id, a, b);
  fit_beside(s, a, b, mask);
  fit_beside(s, b, a, mask);
  Lanes x = spread(s, e, *a), y = a == b ? x : spread(s, e, *b);
  Range all = hull(x.range, y.range);
  need_width(s, id == PRIM_LOGICAL_SHIFT ? FULL_RANGE : all);
  // Only AVX-512 compares without sign as cheaply as with it.
  bool is_signed =
      all.low < 0 || (!s->g->machine.has_masks && all.high >> (s->plan.width - 1) == 0);
  EACH_PART (p, s)
    x.bits.part[p] = total_int_operator(s->g, id, x.bits.part[p], y.bits.part[p], is_signed);
  if (compares) return varying_bools(x.bits);
  return varying_ints(s, x.bits,
                      id == PRIM_LOGICAL_SHIFT ? FULL_RANGE : total_range(id, x.range, y.range));
}

// In an inner loop, the parity of each term is often known before the loop or as a scalar.
static Lanes parities_differ(Simd *s, const Expr *e, const Lanes *terms) {
  Wide x = spread(s, e, terms[0]).bits, y = spread(s, e, terms[1]).bits;
  EACH_PART (p, s)
    x.part[p] = compare(s->g, LLVMIntNE, opaque(s->g, with(s->g, LLVMAnd, x.part[p], 1)),
                        opaque(s->g, with(s->g, LLVMAnd, y.part[p], 1)));
  return varying_bools(x);
}

// With a 1 that it cannot see, LLVM tests the bit in one instruction rather than two.
static Lanes is_odd(Simd *s, const Expr *e, const Lanes *a) {
  Wide x = spread(s, e, *a).bits;
  Ref one = s->g->machine.has_masks ? opaque(s->g, integer(s->ints, 1)) : integer(s->ints, 1);
  EACH_PART (p, s)
    x.part[p] = compare_with(s->g, LLVMIntNE, binary(s->g, LLVMAnd, x.part[p], one), 0);
  return varying_bools(x);
}

// ---- Shifts ----

static Lanes *constant(Simd *s, int64_t value) {
  Lanes v = uniform(val_of(s->g, KINDS_INT, integer(s->g->i64, value)));
  return kept(s, v);
}

static Lanes shift_right(Simd *s, const Expr *e, const Lanes *a, int count, bool is_logical) {
  Lanes x = spread(s, e, *a);
  if (is_logical && x.range.low < 0) {
    need_width(s, FULL_RANGE);
    x.range = (Range){0, UINT64_MAX};
  }
  bool clears = count >= s->plan.width && x.range.low >= 0;
  EACH_PART (p, s)
    x.bits.part[p] = clears ? integer(s->ints, 0)
                            : with(s->g, x.range.low < 0 ? LLVMAShr : LLVMLShr, x.bits.part[p],
                                   MIN(count, s->plan.width - 1));
  return varying_ints(s, x.bits, (Range){x.range.low >> count, x.range.high >> count});
}

// By a count that varies, and is guessed to be short.
static Lanes shift_by_lanes(Simd *s, const Expr *e, Lanes *a, Lanes *count, Wide mask) {
  Gen *g = s->g;
  assume_bits(s, count, 6, true, mask);
  need_width(s, FULL_RANGE);
  Lanes x = spread(s, e, *a), n = spread(s, e, *count);
  Wide lost = no_lanes(s);
  EACH_PART (p, s) {
    Ref value = x.bits.part[p], places = n.bits.part[p],
        is_left = compare_with(g, LLVMIntSGE, places, 0);
    Ref up = with(g, LLVMAnd, places, 63), left = binary(g, LLVMShl, value, up);
    Ref down =
        intrinsic(g, "llvm.umin", REFS(LLVMBuildNeg(g->builder, places, ""), like(places, 63)));
    if (n.range.high > 0)
      lost.part[p] = both(g, is_left, compare(g, LLVMIntNE, binary(g, LLVMAShr, left, up), value));
    x.bits.part[p] = choose(g, is_left, left, binary(g, LLVMAShr, value, down));
  }
  flag(s, mask_and(s, mask, lost));
  return varying_ints(s, x.bits,
                      n.range.high <= 0 ? hull(x.range, (Range){0, 0})
                                        : (Range){x.range.low < 0 ? INT64_MIN : 0, INT64_MAX});
}

static Lanes shift(Simd *s, const Expr *e, PrimId id, Lanes *a, Lanes *b, Wide mask) {
  bool is_logical = id == PRIM_LOGICAL_SHIFT;
  int64_t count = is_constant(b) ? (int64_t)b->range.low : INT64_MAX;
  if (count < 0 && count > -64) return shift_right(s, e, a, (int)-count, is_logical);
  if (count < 0 || count > 62)
    return is_logical ? total(s, e, id, a, b, mask) : shift_by_lanes(s, e, a, b, mask);
  Lanes *factor = constant(s, INT64_C(1) << count);
  return is_logical ? wrapping(s, e, PRIM_MULTIPLY, a, factor)
                    : checked(s, e, PRIM_MULTIPLY, a, factor, mask);
}

static Lanes absolute(Simd *s, const Expr *e, Lanes *a, Wide mask) {
  if (a->range.low == INT64_MIN) assume_bits(s, a, ADDEND_BITS, true, mask);
  if (a->range.low >= 0) return *a;
  Lanes x = spread(s, e, *a);
  EACH_PART (p, s)
    x.bits.part[p] = intrinsic(s->g, "llvm.abs", REFS(x.bits.part[p], integer(s->g->i1, false)));
  return varying_ints(s, x.bits, (Range){0, magnitude(x.range)});
}

Lanes simd_integers(Simd *s, const Expr *e, PrimId id, Lanes *a, Lanes *b, Wide mask) {
  switch (id) {
  case PRIM_ADD:
  case PRIM_SUBTRACT:
  case PRIM_MULTIPLY: return checked(s, e, id, a, b, mask);
  // An index that is offset, as in a range, stays a plain one as long as it does not wrap.
  case PRIM_WRAPPING_ADD:
    return is_offset(s, a, b) ? checked(s, e, PRIM_ADD, a, b, mask)
                              : wrapping(s, e, PRIM_ADD, a, b);
  case PRIM_WRAPPING_SUBTRACT:
    return is_offset(s, a, b) ? checked(s, e, PRIM_SUBTRACT, a, b, mask)
                              : wrapping(s, e, PRIM_SUBTRACT, a, b);
  case PRIM_WRAPPING_MULTIPLY: return wrapping(s, e, PRIM_MULTIPLY, a, b);
  case PRIM_NEGATE: return checked(s, e, PRIM_SUBTRACT, constant(s, 0), a, mask);
  case PRIM_IS_ODD:
    return a->terms && !is_constant(&a->terms[1]) ? parities_differ(s, e, a->terms)
                                                  : is_odd(s, e, a);
  case PRIM_ABS: return absolute(s, e, a, mask);
  case PRIM_ARITHMETIC_SHIFT:
  case PRIM_LOGICAL_SHIFT: return shift(s, e, id, a, b, mask);
  case PRIM_DIVIDE:
  case PRIM_QUOTIENT:
  case PRIM_REMAINDER:
  case PRIM_MODULO: return simd_division(s, e, id, a, b, mask);
  default: return total(s, e, id, a, b, mask);
  }
}
