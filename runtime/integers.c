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

int64_t weft_integer_length(int64_t n) { return 63 - __builtin_clrsbll(n); }
