// The parts of numbers, for the files that compute with them.
#pragma once

#include "value.h"

typedef __int128 WeftWide;

// The integer or the fraction in lowest terms. Fails if the denominator is 0 or a part does not
// fit.
WeftValue weft_ratio(WeftWide numerator, WeftWide denominator);
uint64_t weft_unsigned_gcd(uint64_t a, uint64_t b);

// A finite float is `digits` times two to the `exponent`.
typedef struct {
  int64_t digits;
  int exponent;
} WeftBinary;
WeftBinary weft_binary(double x);

static inline char weft_digit_character(unsigned digit) {
  return (char)(digit < 10 ? '0' + digit : 'a' + digit - 10);
}
static inline uint64_t weft_magnitude(int64_t n) { return n < 0 ? -(uint64_t)n : (uint64_t)n; }
static inline bool weft_fits_int(WeftWide n) { return n == (int64_t)n; }
