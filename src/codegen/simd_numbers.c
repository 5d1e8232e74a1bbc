// Arithmetic on lanes of floats, and on lanes that mix floats with integers.
#include "codegen/simd.h"

static Kinds number_kinds(const Lanes *v) {
  return v->form == FORM_UNIFORM  ? v->scalar.type->kinds
         : v->form == FORM_AFFINE ? KINDS_INT
                                  : v->kind;
}

static Wide apply(Simd *s, PrimId id, Wide a, Wide b) {
  EACH_PART (p, s) a.part[p] = float_operator(s->g, id, a.part[p], b.part[p]);
  return a;
}

static Wide at_least(Simd *s, Wide x, double size) {
  EACH_PART (p, s)
    x.part[p] = compare_floats(s->g, LLVMRealUGE, float_operator(s->g, PRIM_ABS, x.part[p], NULL),
                               real(s->floats, size));
  return x;
}

static bool compares(PrimId id) {
  return id == PRIM_LESS || id == PRIM_LESS_OR_EQUAL || id == PRIM_NUMBER_EQUAL;
}

static Lanes float_case(Simd *s, const Expr *e, PrimId id, Lanes a, Lanes b, Wide mask) {
  if (compares(id)) {
    // A comparison is exact, so its integers must convert exactly.
    if (number_kinds(&a) != KIND_FLOAT) a = as_mixed(s, e, a, mask);
    if (number_kinds(&b) != KIND_FLOAT) b = as_mixed(s, e, b, mask);
  }
  Wide left = as_floats(s, e, a),
       result = apply(s, id, left, prim_row(id)->param_count == 1 ? left : as_floats(s, e, b));
  return compares(id) ? varying_bools(result) : varying(s, KIND_FLOAT, result);
}

// A double holds a small integer exactly, so one operation serves both, if the result stays small.
static Lanes mixed_case(Simd *s, const Expr *e, PrimId id, Lanes a, Lanes b, Wide mask) {
  a = as_mixed(s, e, a, mask);
  b = as_mixed(s, e, b, mask);
  Lanes result = float_case(s, e, id, a, b, mask);
  if (compares(id) || id == PRIM_TO_FLOAT) return result;
  Wide exact = mask_and(s, a.exact, b.exact), active = mask_and(s, mask, exact);
  if (id == PRIM_DIVIDE) {
    flag(s, active);
    return result;
  }
  flag(s, mask_and(s, active, at_least(s, result.bits, 0x1p53)));
  // Integers have no negative zero.
  if (id == PRIM_MULTIPLY || id == PRIM_NEGATE)
    result.bits = wide_choose(
        s, exact, apply(s, PRIM_ADD, result.bits, wide_all(s, real(s->floats, 0))), result.bits);
  result.kind = KINDS_MIXED;
  result.exact = exact;
  return result;
}

static Lanes float_to_int(Simd *s, const Expr *e, const Lanes *v, Wide mask) {
  Gen *g = s->g;
  Wide x = as_floats(s, e, *v), whole = apply(s, PRIM_FLOOR, x, x);
  int bits = s->plan.guesses ? 31 : 62;
  flag(s, mask_and(s, mask,
                   mask_or(s, mask_not(s, apply(s, PRIM_NUMBER_EQUAL, x, whole)),
                           at_least(s, x, (double)(INT64_C(1) << bits)))));
  EACH_PART (p, s) {
    Ref ints = cast(g, LLVMFPToSI, x.part[p],
                    bits < 32 && !g->machine.has_masks ? shaped_like(g->i32, s->ints) : s->ints);
    x.part[p] = resize(g, LLVMBuildFreeze(g->builder, ints, ""), s->ints, true);
  }
  return varying_ints(s, x, (Range){-(INT64_C(1) << bits), INT64_C(1) << bits});
}

// Checks that an integer is a byte or a character. Only the characters below the surrogates are
// tried.
static Lanes within_bits(Simd *s, const Expr *e, Lanes *v, int bits, Kinds kind, Wide mask) {
  assume_bits(s, v, bits, false, mask);
  Lanes result = spread(s, e, *v);
  result.kind = kind;
  return result;
}

static Lanes *as_integer(Simd *s, const Expr *e, Lanes *v, Wide mask) {
  if (!(number_kinds(v) & KINDS_INT))
    refuse(s, e, "is given floats, for which it has no vector form", "use exact integers");
  if (!(number_kinds(v) & ~KINDS_INT)) return v;
  v = kept(s, *v);
  if (v->form == FORM_UNIFORM) {
    v->scalar = check_kinds(s->g, NULL, v->scalar, KINDS_INT);
  } else {
    *v = unmix(s, *v, KINDS_INT, mask);
  }
  return v;
}

static bool takes_floats(PrimId id) {
  return id != PRIM_QUOTIENT && id != PRIM_REMAINDER && id != PRIM_MODULO && id != PRIM_IS_ODD &&
         prim_row(id)->params[0].kinds & KIND_FLOAT;
}

Lanes simd_arithmetic(Simd *s, const Expr *e, PrimId id, Lanes *a, Lanes *b, Wide mask) {
  if (id == PRIM_FLOAT_TO_INT) return float_to_int(s, e, a, mask);
  if (id == PRIM_CHAR_TO_INT) {
    Lanes code = *a;
    code.kind = KINDS_INT;
    return code;
  }
  if (takes_floats(id)) {
    if (number_kinds(a) == KIND_FLOAT || number_kinds(b) == KIND_FLOAT || id == PRIM_TO_FLOAT)
      return float_case(s, e, id, *a, *b, mask);
    if ((number_kinds(a) | number_kinds(b)) & KIND_FLOAT) return mixed_case(s, e, id, *a, *b, mask);
  }
  bool is_same = a == b;
  a = as_integer(s, e, a, mask);
  b = is_same ? a : as_integer(s, e, b, mask);
  if (id == PRIM_CHECK_BYTE) return within_bits(s, e, a, 8, KINDS_INT, mask);
  if (id == PRIM_INT_TO_CHAR) return within_bits(s, e, a, 15, KIND_CHAR, mask);
  return simd_integers(s, e, id, a, b, mask);
}
