// Arithmetic on any numbers. Exact results are worked out in 128 bits and must fit in 64.
#include "exact.h"
#include "runtime.h"

#include <math.h>

typedef unsigned __int128 UnsignedWide;

enum { FLOAT_DIGITS = 53 };

// ---- Exact numbers ----

uint64_t weft_unsigned_gcd(uint64_t a, uint64_t b) {
  // One division does the work of many subtractions when the two differ in size.
  if (a > b && b)
    a %= b;
  else if (a)
    b %= a;
  if (a == 0 || b == 0) return a | b;
  int twos = __builtin_ctzll(a | b);
  a >>= __builtin_ctzll(a);
  do {
    b >>= __builtin_ctzll(b);
    uint64_t smaller = a < b ? a : b;
    b = a < b ? b - a : a - b;
    a = smaller;
  } while (b);
  return a << twos;
}

static UnsignedWide wide_gcd(UnsignedWide a, UnsignedWide b) {
  while (b && (a | b) >> 64) {
    UnsignedWide rest = a % b;
    a = b;
    b = rest;
  }
  return b ? weft_unsigned_gcd((uint64_t)a, (uint64_t)b) : a;
}

// Division in 128 bits is a call, and seldom needed.
static WeftWide divide_exactly(WeftWide n, WeftWide divisor) {
  if (divisor > 1 && weft_fits_int(n) && weft_fits_int(divisor))
    return (int64_t)n / (int64_t)divisor;
  return divisor > 1 || divisor < 0 ? n / divisor : n;
}

static _Noreturn void fail_zero(void) { weft_fail("division by zero"); }

WeftValue weft_ratio(WeftWide numerator, WeftWide denominator) {
  if (denominator == 0) fail_zero();
  if (denominator != 1) {
    WeftWide divisor = (WeftWide)wide_gcd(numerator < 0 ? -numerator : numerator,
                                          denominator < 0 ? -denominator : denominator);
    if (denominator < 0) divisor = -divisor;
    numerator = divide_exactly(numerator, divisor);
    denominator = divide_exactly(denominator, divisor);
  }
  if (!weft_fits_int(numerator) || !weft_fits_int(denominator))
    weft_fail("%s overflow: the exact result, about %.6Lg, does not fit in 64 bits",
              denominator == 1 ? "integer" : "fraction", (long double)numerator / denominator);
  if (denominator == 1) return weft_int((int64_t)numerator);
  WeftRecord *fraction = weft_record_new(WEFT_SHAPE_FRACTION, 2);
  weft_field_init(fraction, 0, weft_int((int64_t)numerator));
  weft_field_init(fraction, 1, weft_int((int64_t)denominator));
  return weft_tagged(WEFT_FRACTION, fraction);
}

static WeftWide top(WeftValue exact) { return weft_numerator(exact); }
static WeftWide bottom(WeftValue exact) { return weft_denominator(exact); }

// ---- Between exact numbers and floats ----

WeftBinary weft_binary(double x) {
  int exponent;
  double fraction = frexp(x, &exponent);
  return (WeftBinary){(int64_t)ldexp(fraction, FLOAT_DIGITS), exponent - FLOAT_DIGITS};
}

WeftValue weft_float_to_exact(double x) {
  if (!isfinite(x)) weft_fail("no exact representation for %s", weft_describe(weft_float(x)));
  if (x >= -0x1p63 && x < 0x1p63 && x == (double)(int64_t)x) return weft_int((int64_t)x);
  WeftBinary parts = weft_binary(x);
  int denominator_bits = -parts.exponent - __builtin_ctzll(parts.digits);
  if (parts.exponent >= 0 || denominator_bits > 62)
    weft_fail("overflow: %s as an exact number does not fit in 64 bits",
              weft_describe(weft_float(x)));
  return weft_ratio(parts.digits, (WeftWide)1 << -parts.exponent);
}

// Rounds once: the quotient has over 54 bits, and its last says whether anything was left over.
static double fraction_to_float(int64_t numerator, int64_t denominator) {
  uint64_t size = weft_magnitude(numerator);
  if ((size | denominator) >> FLOAT_DIGITS == 0) return (double)numerator / (double)denominator;
  int shift = 64 + __builtin_clzll(size);
  UnsignedWide scaled = (UnsignedWide)size << shift;
  UnsignedWide quotient = scaled / denominator | (scaled % denominator != 0);
  return copysign(ldexp((double)quotient, -shift), (double)numerator);
}

static double real(WeftValue a) {
  if (a.tag == WEFT_FLOAT) return a.real;
  if (a.tag == WEFT_INT) return (double)a.integer;
  return fraction_to_float(weft_numerator(a), weft_denominator(a));
}

WeftValue weft_to_float(WeftValue a) { return weft_float(real(a)); }

// ---- The four operations ----

static bool has_float(WeftValue a, WeftValue b) {
  return a.tag == WEFT_FLOAT || b.tag == WEFT_FLOAT;
}

static WeftValue exact_result(WeftWide numerator, WeftWide denominator, WeftValue a, WeftValue b) {
  if (a.tag == WEFT_INT && b.tag == WEFT_INT && !weft_fits_int(numerator))
    weft_fail_overflow(a.integer, b.integer);
  return weft_ratio(numerator, denominator);
}

WeftValue weft_add(WeftValue a, WeftValue b) {
  if (has_float(a, b)) return weft_float(real(a) + real(b));
  return exact_result(top(a) * bottom(b) + top(b) * bottom(a), bottom(a) * bottom(b), a, b);
}

WeftValue weft_subtract(WeftValue a, WeftValue b) {
  if (has_float(a, b)) return weft_float(real(a) - real(b));
  return exact_result(top(a) * bottom(b) - top(b) * bottom(a), bottom(a) * bottom(b), a, b);
}

WeftValue weft_multiply(WeftValue a, WeftValue b) {
  if (has_float(a, b)) return weft_float(real(a) * real(b));
  return exact_result(top(a) * top(b), bottom(a) * bottom(b), a, b);
}

WeftValue weft_divide(WeftValue a, WeftValue b) {
  if (has_float(a, b)) return weft_float(real(a) / real(b));
  return weft_ratio(top(a) * bottom(b), bottom(a) * top(b));
}

WeftValue weft_negate(WeftValue a) {
  return a.tag == WEFT_FLOAT ? weft_float(-a.real) : weft_ratio(-top(a), bottom(a));
}

WeftValue weft_abs(WeftValue a) {
  if (a.tag == WEFT_FLOAT) return weft_float(fabs(a.real));
  return top(a) < 0 ? weft_negate(a) : weft_retain(a);
}

// ---- Comparing ----

typedef enum { LESS = -1, SAME, GREATER, UNORDERED } Order;

static Order order_of(WeftWide a, WeftWide b) { return (a > b) - (a < b); }

static Order compare_exact_to_float(WeftValue a, double x) {
  if (isnan(x)) return UNORDERED;
  if (fabs(x) > 0x1p63) return x > 0 ? LESS : GREATER;
  WeftBinary parts = weft_binary(x);
  WeftWide product = parts.digits * bottom(a);
  if (parts.exponent >= 0) return order_of(top(a), product * ((WeftWide)1 << parts.exponent));
  int shift = parts.exponent < -126 ? 126 : -parts.exponent;
  WeftWide whole = product >> shift;
  if (top(a) != whole) return order_of(top(a), whole);
  return product & (((WeftWide)1 << shift) - 1) ? LESS : SAME;
}

static Order compare_floats(double x, double y) {
  return isunordered(x, y) ? UNORDERED : (Order)((x > y) - (x < y));
}

static bool is_exactly_a_float(WeftValue a) {
  return a.tag == WEFT_FLOAT ||
         (a.tag == WEFT_INT && weft_magnitude(a.integer) >> FLOAT_DIGITS == 0);
}

static Order compare(WeftValue a, WeftValue b) {
  if (!has_float(a, b)) return order_of(top(a) * bottom(b), top(b) * bottom(a));
  if (is_exactly_a_float(a) && is_exactly_a_float(b)) return compare_floats(real(a), real(b));
  if (b.tag == WEFT_FLOAT) return compare_exact_to_float(a, b.real);
  Order reversed = compare_exact_to_float(b, a.real);
  return reversed == UNORDERED ? UNORDERED : -reversed;
}

WeftValue weft_less(WeftValue a, WeftValue b) { return weft_bool(compare(a, b) == LESS); }
WeftValue weft_less_or_equal(WeftValue a, WeftValue b) { return weft_bool(compare(a, b) <= SAME); }
WeftValue weft_number_equal(WeftValue a, WeftValue b) { return weft_bool(compare(a, b) == SAME); }

// WEFT_UNSET stands for an accumulator that has no value yet.
static WeftValue extreme(WeftValue a, WeftValue b, Order wanted) {
  if (a.tag == WEFT_UNSET) return weft_retain(b);
  if (b.tag == WEFT_UNSET) return weft_retain(a);
  Order order = compare(a, b);
  if (order == UNORDERED) return weft_float(NAN);
  WeftValue winner = order == wanted ? a : b;
  return has_float(a, b) ? weft_to_float(winner) : weft_retain(winner);
}

WeftValue weft_min(WeftValue a, WeftValue b) { return extreme(a, b, LESS); }
WeftValue weft_max(WeftValue a, WeftValue b) { return extreme(a, b, GREATER); }

// ---- Integer division, which also takes whole floats ----

static double whole_real(WeftValue a) {
  double x = real(a);
  if (a.tag == WEFT_FRACTION || !isfinite(x) || x != trunc(x)) weft_fail_type("an integer", a);
  return x;
}

static bool are_ints(WeftValue a, WeftValue b) { return a.tag == WEFT_INT && b.tag == WEFT_INT; }

WeftValue weft_remainder(WeftValue a, WeftValue b) {
  double x = whole_real(a), y = whole_real(b);
  if (y == 0) fail_zero();
  if (!are_ints(a, b)) return weft_float(fmod(x, y) + 0.0); // never a negative zero
  return weft_int(b.integer == -1 ? 0 : a.integer % b.integer);
}

WeftValue weft_modulo(WeftValue a, WeftValue b) {
  WeftValue rest = weft_remainder(a, b);
  return real(rest) != 0 && (real(rest) < 0) != (real(b) < 0) ? weft_add(rest, b) : rest;
}

WeftValue weft_quotient(WeftValue a, WeftValue b) {
  double x = whole_real(a), y = whole_real(b);
  if (y == 0) fail_zero();
  if (!are_ints(a, b)) return weft_float(trunc(x / y));
  return exact_result(top(a) / top(b), 1, a, b);
}

WeftValue weft_is_odd(WeftValue a) {
  return weft_bool(a.tag == WEFT_INT ? a.integer & 1 : fmod(whole_real(a), 2) != 0);
}

// ---- Rounding ----

WeftValue weft_truncate(WeftValue a) {
  if (a.tag == WEFT_FLOAT) return weft_float(trunc(a.real));
  return weft_int(weft_numerator(a) / weft_denominator(a));
}

WeftValue weft_floor(WeftValue a) {
  if (a.tag == WEFT_FLOAT) return weft_float(floor(a.real));
  return weft_int(weft_truncate(a).integer - (a.tag == WEFT_FRACTION && top(a) < 0));
}

WeftValue weft_ceiling(WeftValue a) {
  if (a.tag == WEFT_FLOAT) return weft_float(ceil(a.real));
  return weft_int(weft_floor(a).integer + (a.tag == WEFT_FRACTION));
}

// A tie goes to the even neighbour.
WeftValue weft_round(WeftValue a) {
  if (a.tag == WEFT_FLOAT) return weft_float(rint(a.real));
  int64_t below = weft_floor(a).integer;
  Order past_half = order_of(2 * (top(a) - below * bottom(a)), bottom(a));
  return weft_int(below + (past_half == SAME ? below & 1 : past_half == GREATER));
}
