// Arithmetic. An integer is one of the solver's, with the 64-bit range checked or wrapped as the
// primitive does. A fraction is a pair of them, and is taken never to overflow.
#include "verify/values.h"

enum { WORD_BITS = 64 };

static Term fits(Solver *s, Term n) { return t_within(s, n, INT64_MIN, INT64_MAX); }
static Term negative(Solver *s, Term n) { return t_less(s, n, s->zero); }
static Term negated(Solver *s, Term n) { return t_subtract(s, s->zero, n); }

static Term power_of_two(Solver *s, int64_t exponent) {
  Term half = t_int(s, (int64_t)1 << (exponent / 2));
  return t_multiply(s, half, t_multiply(s, half, t_int(s, 1 + exponent % 2)));
}

static Value *checked(Machine *m, Term n) {
  if (!m->has_big_integers) fail_unless(m, fits(m->s, n), FAULT_OVERFLOW);
  return value_int(m, n);
}

static Value *wrapped(Machine *m, Term n) {
  Solver *s = m->s;
  if (decide(m, fits(s, n))) return value_int(m, n);
  Term least = t_int(s, INT64_MIN), modulus = power_of_two(s, WORD_BITS);
  if (Z3_is_numeral_ast(s->z, n))
    return value_int(m, t_add(s, t_modulo(s, t_subtract(s, n, least), modulus), least));
  Term low_bits = T_APPLY(s, "~wrapped", SORT_INTEGER, n);
  assume(m, fits(s, low_bits));
  return value_int(m, low_bits);
}

// A sum or difference is at most one turn out.
static Value *wrapped_once(Machine *m, Term n) {
  Solver *s = m->s;
  if (surely(m, fits(s, n))) return value_int(m, n);
  Term modulus = power_of_two(s, WORD_BITS);
  Term turned = t_if(s, negative(s, n), t_add(s, n, modulus), t_subtract(s, n, modulus));
  return value_int(m, t_if(s, fits(s, n), n, turned));
}

static int64_t common_divisor(int64_t a, int64_t b) { return b ? common_divisor(b, a % b) : a; }

static Value *ratio(Machine *m, Term numerator, Term denominator) {
  Solver *s = m->s;
  int64_t n = 0, d = 0;
  if (t_known(s, numerator, &n) && t_known(s, denominator, &d) && d > 1) {
    int64_t common = common_divisor(d, llabs(n % d));
    numerator = t_int(s, n / common);
    denominator = t_int(s, d / common);
  }
  if (denominator == s->one) return checked(m, numerator);
  fail_unless(m, t_or(s, t_less(s, s->one, denominator), fits(s, numerator)), FAULT_OVERFLOW);
  return FRESH(m, Value, KINDS_EXACT, .is_open = true, .number = numerator,
               .denominator = denominator);
}

// The numerator of `a`, over the product of the two denominators.
static Term scaled(Solver *s, const Value *a, const Value *b) {
  return t_multiply(s, a->number, b->denominator);
}

// Fails if the divisor is zero, and else makes it positive. Tells whether that changed the signs.
static bool orient(Machine *m, Term *dividend, Term *divisor) {
  Solver *s = m->s;
  fail_unless(m, t_not(s, t_equal(s, *divisor, s->zero)), FAULT_DIVIDE);
  if (decide(m, t_less(s, s->zero, *divisor))) return false;
  *dividend = negated(s, *dividend);
  *divisor = negated(s, *divisor);
  return true;
}

static Term truncated(Solver *s, Term n, Term d) {
  Term is_cut = t_and(s, negative(s, n), t_less(s, s->zero, t_modulo(s, n, d)));
  return t_add(s, t_divide(s, n, d), t_if(s, is_cut, s->one, s->zero));
}

static Value *divide_integers(Machine *m, PrimId id, Term n, Term d) {
  Solver *s = m->s;
  bool is_turned = orient(m, &n, &d);
  Term left = t_modulo(s, n, d);
  if (id == PRIM_QUOTIENT)
    return surely(m, t_not(s, negative(s, n))) && !is_turned ? value_int(m, t_divide(s, n, d))
                                                             : checked(m, truncated(s, n, d));
  if (id == PRIM_REMAINDER)
    left =
        t_if(s, t_and(s, negative(s, n), t_less(s, s->zero, left)), t_subtract(s, left, d), left);
  return value_int(m, is_turned ? negated(s, left) : left);
}

static Value *round_exact(Machine *m, PrimId id, const Value *a) {
  Solver *s = m->s;
  Term n = a->number, d = a->denominator, below = t_divide(s, n, d), past = t_modulo(s, n, d);
  if (id == PRIM_FLOOR || d == s->one) return value_int(m, below);
  if (id == PRIM_TRUNCATE) return value_int(m, truncated(s, n, d));
  Term twice = t_add(s, past, past), is_odd = t_equal(s, t_modulo(s, below, t_int(s, 2)), s->one);
  Term goes_up = id == PRIM_CEILING
                     ? t_less(s, s->zero, past)
                     : t_or(s, t_less(s, d, twice), t_and(s, t_equal(s, d, twice), is_odd));
  return value_int(m, t_add(s, below, t_if(s, goes_up, s->one, s->zero)));
}

static Value *exact_operation(Machine *m, PrimId id, Value *a, Value *b) {
  Solver *s = m->s;
  Term x = scaled(s, a, b), y = scaled(s, b, a), d = t_multiply(s, a->denominator, b->denominator);
  switch (id) {
  case PRIM_ADD: return ratio(m, t_add(s, x, y), d);
  case PRIM_SUBTRACT: return ratio(m, t_subtract(s, x, y), d);
  case PRIM_MULTIPLY: return ratio(m, t_multiply(s, a->number, b->number), d);
  case PRIM_DIVIDE: orient(m, &x, &y); return ratio(m, x, y);
  case PRIM_MIN:
  case PRIM_MAX:
    if (d == s->one)
      return value_int(m, t_if(s, id == PRIM_MIN ? t_less(s, x, y) : t_less(s, y, x), x, y));
    return decide(m, t_less(s, x, y)) == (id == PRIM_MIN) ? a : b;
  case PRIM_QUOTIENT:
  case PRIM_REMAINDER:
  case PRIM_MODULO: return divide_integers(m, id, x, y);
  case PRIM_NEGATE: return ratio(m, negated(s, a->number), a->denominator);
  case PRIM_ABS:
    return ratio(m, t_if(s, negative(s, a->number), negated(s, a->number), a->number),
                 a->denominator);
  default: return round_exact(m, id, a);
  }
}

static bool compare(Machine *m, PrimId id, Value *a, Value *b) {
  if ((a->kinds | b->kinds) & KIND_FLOAT) return float_compare(m, id, a, b);
  Term (*relation)(Solver *, Term, Term) = id == PRIM_LESS           ? t_less
                                           : id == PRIM_NUMBER_EQUAL ? t_equal
                                                                     : t_at_most;
  return decide(m, relation(m->s, scaled(m->s, a, b), scaled(m->s, b, a)));
}

// ---- Bits ----

static Value *combine_bits(Machine *m, PrimId id, Term a, Term b) {
  Solver *s = m->s;
  int64_t x = 0, y = 0;
  bool knows_a = t_known(s, a, &x), knows_b = t_known(s, b, &y);
  if (knows_a && knows_b)
    return value_int(m, t_int(s, id == PRIM_BIT_AND ? x & y : id == PRIM_BIT_OR ? x | y : x ^ y));
  if (knows_a) return combine_bits(m, id, b, a);
  if (knows_b && y == (id == PRIM_BIT_AND ? -1 : 0)) return value_int(m, a);
  if (knows_b && id == PRIM_BIT_AND && 0 <= y && y < INT64_MAX && !(y & (y + 1)))
    return value_int(m, t_modulo(s, a, t_int(s, y + 1)));
  const char *name = id == PRIM_BIT_AND ? "~and" : id == PRIM_BIT_OR ? "~or" : "~xor";
  Term result = T_APPLY(s, name, SORT_INTEGER, a, b);
  assume(m, t_and(s, fits(s, result), t_equal(s, result, T_APPLY(s, name, SORT_INTEGER, b, a))));
  Term bound = id == PRIM_BIT_AND ? b : t_add(s, a, b);
  Term is_signed = id == PRIM_BIT_AND ? negative(s, b) : t_or(s, negative(s, a), negative(s, b));
  assume(m, t_or(s, is_signed, t_indexes(s, result, t_add(s, bound, s->one))));
  return value_int(m, result);
}

static Value *shift(Machine *m, PrimId id, Term n, Term by) {
  Solver *s = m->s;
  int64_t count = 0;
  if (!t_known(s, by, &count)) {
    if (m->goal == GOAL_PROOF) return NULL;
    count = decide(m, t_at_most(s, s->zero, by)) ? 0 : -WORD_BITS;
    while (count < WORD_BITS && !decide(m, t_at_most(s, by, t_int(s, count)))) count++;
  }
  count = CLAMP(count, -WORD_BITS, WORD_BITS);
  Term factor = power_of_two(s, llabs(count));
  if (count >= 0)
    return (id == PRIM_LOGICAL_SHIFT ? wrapped : checked)(m, t_multiply(s, n, factor));
  if (id == PRIM_LOGICAL_SHIFT)
    n = t_if(s, negative(s, n), t_add(s, n, power_of_two(s, WORD_BITS)), n);
  return value_int(m, t_divide(s, n, factor));
}

static Value *integer_operation(Machine *m, PrimId id, Value *a, Value *b) {
  Solver *s = m->s;
  switch (id) {
  case PRIM_WRAPPING_ADD: return wrapped_once(m, t_add(s, a->number, b->number));
  case PRIM_WRAPPING_SUBTRACT: return wrapped_once(m, t_subtract(s, a->number, b->number));
  case PRIM_WRAPPING_MULTIPLY: return wrapped(m, t_multiply(s, a->number, b->number));
  case PRIM_ARITHMETIC_SHIFT:
  case PRIM_LOGICAL_SHIFT: return shift(m, id, a->number, b->number);
  case PRIM_CHECK_BYTE:
    fail_unless(m, t_within(s, a->number, 0, UINT8_MAX), FAULT_MISUSE);
    return a;
  case PRIM_CHAR_TO_INT: return value_int(m, a->number);
  case PRIM_INT_TO_CHAR:
    fail_unless(
        m, t_or(s, t_within(s, a->number, 0, 0xD7FF), t_within(s, a->number, 0xE000, 0x10FFFF)),
        FAULT_OTHER);
    return value_atom(m, KIND_CHAR, a->number);
  default: return combine_bits(m, id, a->number, b->number);
  }
}

// ---- Choosing among them ----

static bool is_odd(Machine *m, Value *a) {
  if (a->kinds == KIND_FLOAT) a = float_to_int(m, a);
  return decide(m, t_equal(m->s, t_modulo(m->s, a->number, t_int(m->s, 2)), m->s->one));
}

// The rows of core.def from ADD to POW are arithmetic, and the floats' own come last.
Value *run_arithmetic(Machine *m, PrimId id, Value **args) {
  if (id > PRIM_POW) return NULL;
  Value *a = args[0], *b = args[prim_row(id)->param_count - 1];
  if ((id == PRIM_MIN || id == PRIM_MAX) && value_is(m, a, KIND_UNSET)) return b;
  if ((id == PRIM_MIN || id == PRIM_MAX) && value_is(m, b, KIND_UNSET)) return a;
  value_open(m, a);
  value_open(m, b);
  if (id == PRIM_LESS || id == PRIM_LESS_OR_EQUAL || id == PRIM_NUMBER_EQUAL)
    return value_bool(m, compare(m, id, a, b));
  if (id == PRIM_TO_FLOAT) return float_of(m, a);
  if (id == PRIM_IS_ODD) return value_bool(m, is_odd(m, a));
  if (id == PRIM_FLOAT_TO_INT) return float_to_int(m, a);
  if ((a->kinds | b->kinds) & KIND_FLOAT) return float_operation(m, id, a, b);
  return (id < PRIM_FLOAT_TO_INT ? exact_operation : integer_operation)(m, id, a, b);
}
