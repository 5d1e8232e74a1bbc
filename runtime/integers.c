// The primitives on exact numbers that the prelude cannot write as fast.
#include "exact.h"
#include "runtime.h"

int64_t weft_exact_numerator(WeftValue exact) { return weft_numerator(exact); }
int64_t weft_exact_denominator(WeftValue exact) { return weft_denominator(exact); }

int64_t weft_gcd(int64_t a, int64_t b) {
  uint64_t x = weft_magnitude(a), y = weft_magnitude(b);
  // One division evens out the sizes, which the binary method would do a bit at a time.
  if (x && y) x > y ? (x %= y) : (y %= x);
  uint64_t divisor = weft_unsigned_gcd(x, y);
  if (divisor > INT64_MAX) weft_fail_overflow(a, b);
  return (int64_t)divisor;
}

// The exponent is not negative.
int64_t weft_integer_power(int64_t base, int64_t exponent) {
  int64_t result = 1, square = base;
  for (int64_t rest = exponent;;) {
    if (rest & 1 && __builtin_mul_overflow(result, square, &result)) break;
    rest >>= 1;
    if (rest <= 0) return result;
    if (__builtin_mul_overflow(square, square, &square)) break;
  }
  weft_fail_overflow(base, exponent);
}

int64_t weft_integer_length(int64_t n) { return 63 - __builtin_clrsbll(n); }
