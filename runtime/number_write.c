// Numbers as Racket writes them.
#include "exact.h"
#include "float_digits.h"
#include "runtime.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

// A float is written with no exponent if that takes no more zeros than these allow.
enum { SMALLEST_PLAIN_EXPONENT = -4, LARGEST_PLAIN_EXPONENT = 13, MOST_PADDING_ZEROS = 3 };

static char *put(char *out, const char *text, size_t length) { return mempcpy(out, text, length); }
static char *put_zeros(char *out, int count) { return (char *)memset(out, '0', count) + count; }

static inline char *put_in_radix(char *out, int64_t n, unsigned radix) {
  char digits[64], *end = digits + sizeof digits, *first = end;
  uint64_t rest = weft_magnitude(n);
  do *--first = weft_digit_character(rest % radix);
  while (rest /= radix);
  if (n < 0) *out++ = '-';
  return put(out, first, end - first);
}

// A constant radix lets the C compiler divide by multiplying.
static char *put_integer(char *out, int64_t n, int radix) {
  return radix == 10 ? put_in_radix(out, n, 10) : put_in_radix(out, n, radix);
}

// `whole` of the digits stand before the point.
static char *put_plain(char *out, const char *digits, int count, int whole) {
  if (whole <= 0) return put(put_zeros(put(out, "0.", 2), -whole), digits, count);
  if (whole >= count) return put(put_zeros(put(out, digits, count), whole - count), ".0", 2);
  return put(put(put(out, digits, whole), ".", 1), digits + whole, count - whole);
}

static char *put_float(char *out, double x) {
  if (!isfinite(x)) return put(out, isnan(x) ? "+nan.0" : x > 0 ? "+inf.0" : "-inf.0", 6);
  if (signbit(x)) *out++ = '-';
  char text[32];
  *weft_shortest_digits(fabs(x), text, text + sizeof text - 1) = '\0';
  char *mark = strchr(text, 'e'), *digits = text + (text[1] == '.');
  int count = (int)(mark - digits), exponent = (int)strtol(mark + 1, NULL, 10);
  if (exponent < SMALLEST_PLAIN_EXPONENT ||
      (exponent > LARGEST_PLAIN_EXPONENT && exponent + 1 - count > MOST_PADDING_ZEROS))
    return put_integer(put(out, text, mark + 2 - text), abs(exponent), 10);
  *digits = text[0]; // over the point, so that the digits are all together
  return put_plain(out, digits, count, exponent + 1);
}

size_t weft_number_to_text(WeftValue number, int radix, char text[WEFT_NUMBER_TEXT_SIZE]) {
  if (number.tag == WEFT_FLOAT) return put_float(text, number.real) - text;
  char *end = put_integer(text, weft_numerator(number), radix);
  if (number.tag == WEFT_FRACTION)
    end = put_integer(put(end, "/", 1), weft_denominator(number), radix);
  return end - text;
}

WeftArray *weft_number_to_string(WeftValue number, int64_t radix) {
  if (radix != 2 && radix != 8 && radix != 10 && radix != 16)
    weft_fail_type("a radix of 2, 8, 10 or 16", weft_int(radix));
  if (number.tag == WEFT_FLOAT && radix != 10)
    weft_fail("inexact numbers can only be printed in base 10");
  char text[WEFT_NUMBER_TEXT_SIZE];
  return weft_array_copy(WEFT_U8, text, (int64_t)weft_number_to_text(number, (int)radix, text));
}
