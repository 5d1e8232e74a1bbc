// Floats. Known ones are computed. An unknown one is its bits, of which each operation is an
// uninterpreted function, and it is ordered by a real magnitude unless it is a NaN. A search also
// guesses that nothing is rounded.
#include "verify/values.h"

#include <float.h>
#include <math.h>

static Term as_real(Solver *s, Term integer) { return Z3_mk_int2real(s->z, integer); }

static Term is_nan(Machine *m, const Value *v) {
  double real = 0;
  if (v->kinds != KIND_FLOAT) return m->s->no;
  Term unknown = T_APPLY(m->s, "~nan", SORT_TRUTH, v->number);
  if (!value_known_float(m, v, &real)) return m->goal == GOAL_PROOF ? unknown : m->s->no;
  Term known = isnan(real) ? m->s->yes : m->s->no;
  assume(m, t_equal(m->s, unknown, known));
  return known;
}

static Term magnitude(Machine *m, const Value *v) {
  Solver *s = m->s;
  if (v->kinds != KIND_FLOAT) {
    Term numerator = as_real(s, v->number);
    if (v->denominator == s->one) return numerator;
    return Z3_mk_div(s->z, numerator, as_real(s, v->denominator));
  }
  double real = 0;
  Term unknown = T_APPLY(s, "~magnitude", SORT_REAL, v->number);
  if (!value_known_float(m, v, &real)) return unknown;
  Term known = t_real(s, isnan(real) ? 0 : isinf(real) ? copysign(DBL_MAX, real) : real);
  if (isinf(real)) known = Z3_mk_add(s->z, 2, (Term[]){known, known});
  assume(m, t_equal(s, unknown, known));
  return known;
}

bool float_compare(Machine *m, PrimId id, Value *a, Value *b) {
  Solver *s = m->s;
  double x = 0, y = 0;
  if (value_known_float(m, a, &x) && value_known_float(m, b, &y))
    return id == PRIM_LESS ? x < y : id == PRIM_NUMBER_EQUAL ? x == y : x <= y;
  Term left = magnitude(m, a), right = magnitude(m, b);
  Term (*relation)(Solver *, Term, Term) = id == PRIM_LESS           ? t_less
                                           : id == PRIM_NUMBER_EQUAL ? t_equal
                                                                     : t_at_most;
  Term is_ordered = t_not(s, is_nan(m, a));
  is_ordered = t_and(s, is_ordered, t_not(s, is_nan(m, b)));
  return decide(m, Z3_simplify(s->z, t_and(s, is_ordered, relation(s, left, right))));
}

Value *float_of(Machine *m, Value *number) {
  Solver *s = m->s;
  int64_t n = 0, d = 0;
  if (number->kinds == KIND_FLOAT) return number;
  if (t_known(s, number->number, &n) && t_known(s, number->denominator, &d) &&
      (d == 1 || ((int64_t)(double)n == n && (int64_t)(double)d == d)))
    return value_float(m, (double)n / (double)d);
  Value *result = value_atom(
      m, KIND_FLOAT, T_APPLY(s, "~float", SORT_INTEGER, number->number, number->denominator));
  if (m->goal == GOAL_SEARCH) assume(m, t_equal(s, magnitude(m, result), magnitude(m, number)));
  return result;
}

static bool compute(PrimId id, double x, double y, double *result) {
  switch (id) {
  case PRIM_ADD: *result = x + y; return true;
  case PRIM_SUBTRACT: *result = x - y; return true;
  case PRIM_MULTIPLY: *result = x * y; return true;
  case PRIM_DIVIDE: *result = x / y; return true;
  case PRIM_MIN: *result = x < y || isnan(x) ? x : y; return x != y;
  case PRIM_MAX: *result = x > y || isnan(x) ? x : y; return x != y;
  case PRIM_NEGATE: *result = -x; return true;
  case PRIM_ABS: *result = fabs(x); return true;
  case PRIM_FLOOR: *result = floor(x); return true;
  case PRIM_CEILING: *result = ceil(x); return true;
  case PRIM_ROUND: *result = rint(x); return true;
  case PRIM_TRUNCATE: *result = trunc(x); return true;
  case PRIM_SQRT: *result = sqrt(x); return true;
  default: return false;
  }
}

static Term rounded_down(Solver *s, Term real) { return as_real(s, Z3_mk_real2int(s->z, real)); }

// What the operation would give on real numbers, or NULL.
static Term ideal(Machine *m, PrimId id, const Value *a, const Value *b) {
  Solver *s = m->s;
  Term both[] = {magnitude(m, a), magnitude(m, b)}, x = both[0], y = both[1];
  Term minus = Z3_mk_unary_minus(s->z, x), is_negative = t_less(s, x, minus);
  Term down = rounded_down(s, x), up = Z3_mk_unary_minus(s->z, rounded_down(s, minus));
  bool is_linear = value_known_float(m, b, &(double){0});
  switch (id) {
  case PRIM_ADD: return Z3_mk_add(s->z, 2, both);
  case PRIM_SUBTRACT: return Z3_mk_sub(s->z, 2, both);
  case PRIM_MULTIPLY:
    return is_linear || value_known_float(m, a, &(double){0}) ? Z3_mk_mul(s->z, 2, both) : NULL;
  case PRIM_DIVIDE: return is_linear ? Z3_mk_div(s->z, x, y) : NULL;
  case PRIM_MIN: return t_if(s, t_less(s, x, y), x, y);
  case PRIM_MAX: return t_if(s, t_less(s, x, y), y, x);
  case PRIM_NEGATE: return minus;
  case PRIM_ABS: return t_if(s, is_negative, minus, x);
  case PRIM_FLOOR: return down;
  case PRIM_CEILING: return up;
  case PRIM_TRUNCATE: return t_if(s, is_negative, up, down);
  case PRIM_ROUND: return rounded_down(s, Z3_mk_add(s->z, 2, (Term[]){x, t_real(s, 0.5)}));
  default: return NULL;
  }
}

static Term applied(Machine *m, PrimId id, const Value *a, const Value *b) {
  return T_APPLY(m->s, "~operation", SORT_INTEGER, t_int(m->s, id), a->number, b->number);
}

Value *float_operation(Machine *m, PrimId id, Value *a, Value *b) {
  Solver *s = m->s;
  bool divides_wholes = id == PRIM_QUOTIENT || id == PRIM_REMAINDER || id == PRIM_MODULO;
  if (divides_wholes && float_compare(m, PRIM_NUMBER_EQUAL, b, value_int(m, s->zero)))
    path_fail(m, FAULT_DIVIDE);
  a = float_of(m, a);
  b = float_of(m, b);
  if (divides_wholes)
    fail_unless(m, T_APPLY(s, "~are whole", SORT_TRUTH, a->number, b->number), FAULT_MISUSE);
  double x = 0, y = 0, real = 0;
  bool knows_a = value_known_float(m, a, &x), knows_b = value_known_float(m, b, &y);
  if (knows_a && knows_b && compute(id, x, y, &real)) return value_float(m, real);
  if (id == PRIM_MULTIPLY && (x == 1 || y == 1)) return x == 1 ? b : a;
  Value *result = value_atom(m, KIND_FLOAT, applied(m, id, a, b));
  if (id == PRIM_ADD || id == PRIM_MULTIPLY)
    assume(m, t_equal(s, result->number, applied(m, id, b, a)));
  if (id >= PRIM_FLOOR && id <= PRIM_TRUNCATE)
    assume(m, T_APPLY(s, "~is rounded", SORT_TRUTH, result->number));
  Term exact = m->goal == GOAL_SEARCH ? ideal(m, id, a, b) : NULL;
  if (exact) assume(m, t_equal(s, magnitude(m, result), exact));
  return result;
}

bool float_is_whole(Machine *m, Value *a) {
  double real = 0;
  if (value_known_float(m, a, &real)) return real == floor(real);
  return surely(m, T_APPLY(m->s, "~is rounded", SORT_TRUTH, a->number));
}

Value *float_to_int(Machine *m, Value *a) {
  Solver *s = m->s;
  double real = 0;
  if (value_known_float(m, a, &real)) {
    if (real != floor(real) || fabs(real) >= 0x1p63) path_fail(m, FAULT_OTHER);
    return value_int(m, t_int(s, (int64_t)real));
  }
  Term whole = Z3_mk_real2int(s->z, magnitude(m, a));
  Term is_whole = T_APPLY(s, "~is rounded", SORT_TRUTH, a->number);
  Term fits = t_and(s, t_not(s, is_nan(m, a)), t_within(s, whole, INT64_MIN, INT64_MAX));
  if (m->goal == GOAL_SEARCH) assume(m, t_and(s, is_whole, fits));
  fail_unless(m, t_and(s, is_whole, fits), FAULT_OTHER);
  return value_int(m, whole);
}
