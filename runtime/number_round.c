// The exact digits of a number at a given precision, from which the prelude formats it.
#include "exact.h"
#include "runtime.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_PLACES = 100000, LARGEST_FLOAT_BITS = 1100, BITS_A_STEP = 60 };

// A natural number of any size.
typedef struct {
  uint8_t *digits; // the least significant first
  int64_t count;
  unsigned base;
  bool inexact; // some division left a remainder
} Natural;

static void multiply_add(Natural *n, uint64_t factor, uint64_t addend) {
  unsigned __int128 carry = addend;
  for (int64_t i = 0; i < n->count || carry; i++) {
    if (i == n->count) n->digits[n->count++] = 0;
    carry += (unsigned __int128)n->digits[i] * factor;
    n->digits[i] = carry % n->base;
    carry /= n->base;
  }
}

// Gives the remainder.
static uint64_t divide(Natural *n, uint64_t divisor) {
  unsigned __int128 rest = 0;
  for (int64_t i = n->count; i-- > 0;) {
    rest = rest * n->base + n->digits[i];
    n->digits[i] = (uint8_t)(rest / divisor);
    rest %= divisor;
  }
  while (n->count && n->digits[n->count - 1] == 0) n->count--;
  return (uint64_t)rest;
}

static uint64_t next_power_of_two(int *exponent) {
  int step = *exponent < BITS_A_STEP ? *exponent : BITS_A_STEP;
  *exponent -= step;
  return UINT64_C(1) << step;
}

// Twice the number's magnitude times base^places, rounded down. The last bit is then the half.
static void load_doubled(Natural *n, WeftValue number, int64_t places) {
  bool is_float = number.tag == WEFT_FLOAT;
  WeftBinary parts = is_float ? weft_binary(number.real) : (WeftBinary){weft_numerator(number), 0};
  if (parts.digits == 0) return;
  while (n->count < places) n->digits[n->count++] = 0;
  Natural above = {n->digits + n->count, 0, n->base, false};
  multiply_add(&above, 1, weft_magnitude(parts.digits));
  for (int up = parts.exponent > 0 ? parts.exponent + 1 : 1; up;)
    multiply_add(&above, next_power_of_two(&up), 0);
  n->count += above.count;

  for (int down = -parts.exponent; down > 0;) n->inexact |= divide(n, next_power_of_two(&down));
  if (!is_float) n->inexact |= divide(n, weft_denominator(number));
  for (; places < 0; places++) n->inexact |= divide(n, n->base);
}

// The digits of the whole number nearest to |number| * base^places.
WeftArray *weft_scaled_digits(WeftValue number, int64_t places, int64_t base, bool ties_to_even) {
  if (number.tag == WEFT_FLOAT && !isfinite(number.real)) weft_fail_type("a finite number", number);
  if (base < 2 || base > 36) weft_fail_type("a base from 2 to 36", weft_int(base));
  if (weft_magnitude(places) > MOST_PLACES) weft_fail("at most %d digits are shown", MOST_PLACES);
  Natural n = {.digits = weft_reallocate(NULL, weft_magnitude(places) + LARGEST_FLOAT_BITS),
               .base = (unsigned)base};
  load_doubled(&n, number, places);
  bool reaches_half = divide(&n, 2), is_odd = n.count && n.digits[0] % 2;
  if (reaches_half && (n.inexact || !ties_to_even || is_odd)) multiply_add(&n, 1, 1);
  if (n.count == 0) n.digits[n.count++] = 0;

  WeftArray *string = weft_array_new(WEFT_U8, n.count);
  for (int64_t i = 0; i < n.count; i++)
    ((char *)string->data)[i] = weft_digit_character(n.digits[n.count - 1 - i]);
  free(n.digits);
  return string;
}
