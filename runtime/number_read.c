// Numbers as Racket reads them: [#prefix...] [sign] digits [.digits | /digits] [exponent].
#include "exact.h"
#include "float_digits.h"
#include "runtime.h"

#include <ctype.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { LARGEST_EXPONENT = 1000000, WIDE_BITS = 120 };

typedef struct {
  const char *start, *end;
} Digits;

typedef struct {
  const char *next, *end;
  int radix;
  int exactness; // 'e', 'i', or 0 if no prefix says
  bool negative, has_point, has_slash, has_exponent;
  Digits whole, fraction, denominator;
  int64_t exponent;
} Numeral;

// ---- Scanning ----

static int digit_value(char c) {
  if (c >= '0' && c <= '9') return c - '0';
  return (c | ' ') >= 'a' && (c | ' ') <= 'f' ? (c | ' ') - 'a' + 10 : INT8_MAX;
}

static int64_t count(Digits digits) { return digits.end - digits.start; }

// Steps over the next character if it is one of these, and gives it in lower case; else 0.
static int accept(Numeral *n, const char *choices) {
  if (n->next == n->end) return 0;
  for (int c = tolower((unsigned char)*n->next); *choices; choices++)
    if (*choices == c) return n->next++, c;
  return 0;
}

static Digits scan_digits(Numeral *n) {
  const char *start = n->next;
  while (n->next < n->end && digit_value(*n->next) < n->radix) n->next++;
  return (Digits){start, n->next};
}

static bool scan_prefixes(Numeral *n) {
  bool has_radix = false;
  while (accept(n, "#")) {
    int letter = accept(n, "eibodx");
    bool is_exactness = letter == 'e' || letter == 'i';
    if (!letter || (is_exactness ? n->exactness : has_radix)) return false;
    if (is_exactness) {
      n->exactness = letter;
    } else {
      has_radix = true;
      n->radix = letter == 'b' ? 2 : letter == 'o' ? 8 : letter == 'd' ? 10 : 16;
    }
  }
  return true;
}

static bool scan_exponent(Numeral *n) {
  bool negative = accept(n, "+-") == '-';
  Digits digits = scan_digits(n);
  for (const char *c = digits.start; c < digits.end && n->exponent < LARGEST_EXPONENT; c++)
    n->exponent = n->exponent * n->radix + digit_value(*c);
  if (negative) n->exponent = -n->exponent;
  return count(digits) > 0;
}

// All that follows the sign.
static bool scan_magnitude(Numeral *n) {
  n->whole = scan_digits(n);
  if (n->next == n->end) return count(n->whole) > 0;
  n->has_point = accept(n, ".");
  n->has_slash = !n->has_point && accept(n, "/");
  if (n->has_point) n->fraction = scan_digits(n);
  if (n->has_slash) n->denominator = scan_digits(n);
  if (count(n->whole) + count(n->fraction) == 0) return false;
  if (n->has_slash && count(n->denominator) == 0) return false;
  n->has_exponent = accept(n, "edfsl");
  return (!n->has_exponent || scan_exponent(n)) && n->next == n->end;
}

static bool rest_is(const Numeral *n, const char *name) {
  return n->end - n->next == 5 && strncasecmp(n->next, name, 4) == 0 &&
         (n->next[4] == '0' || tolower((unsigned char)n->next[4]) == 'f');
}

// ---- Exact values ----

static WeftWide append_digit(WeftWide value, int digit, int radix) {
  if (value >> WIDE_BITS) weft_fail("overflow: the number does not fit in 64 bits");
  return value * radix + digit;
}

static WeftWide append_digits(WeftWide value, Digits digits, int radix) {
  for (const char *c = digits.start; c < digits.end; c++)
    value = append_digit(value, digit_value(*c), radix);
  return value;
}

static WeftValue exact_value(const Numeral *n) {
  WeftWide top = append_digits(append_digits(0, n->whole, n->radix), n->fraction, n->radix);
  WeftWide bottom = n->has_slash ? append_digits(0, n->denominator, n->radix) : 1;
  if (bottom == 0) return weft_false();
  int64_t scale = top ? n->exponent - count(n->fraction) : 0;
  for (; scale > 0; scale--) top = append_digit(top, 0, n->radix);
  for (; scale < 0; scale++) bottom = append_digit(bottom, 0, n->radix);
  return weft_ratio(n->negative ? -top : top, bottom);
}

// ---- Floats ----

static long double approximate(long double value, Digits digits, int radix) {
  for (const char *c = digits.start; c < digits.end; c++) value = value * radix + digit_value(*c);
  return value;
}

// For the spellings and the sizes that the library's reader does not take.
static double approximate_magnitude(const Numeral *n) {
  long double value = approximate(approximate(0, n->whole, n->radix), n->fraction, n->radix);
  if (n->has_slash) value /= approximate(0, n->denominator, n->radix);
  int64_t scale = n->exponent - count(n->fraction);
  return value == 0 ? 0 : (double)(value * powl(n->radix, scale));
}

static double float_magnitude(const Numeral *n) {
  const char *mark = n->has_point ? n->fraction.end : n->whole.end;
  bool is_decimal = n->radix == 10 && !n->has_slash && (!n->has_exponent || (*mark | ' ') == 'e');
  double x = is_decimal ? weft_read_decimal(n->whole.start, n->end) : -1;
  return x >= 0 ? x : approximate_magnitude(n);
}

__attribute__((noinline)) WeftValue weft_number_from_text(const char *text, size_t length,
                                                          int radix) {
  Numeral n = {.next = text, .end = text + length, .radix = radix};
  if (!scan_prefixes(&n)) return weft_false();
  int sign = accept(&n, "+-");
  n.negative = sign == '-';
  if (sign && n.exactness != 'e') {
    if (rest_is(&n, "inf.")) return weft_float(n.negative ? -INFINITY : INFINITY);
    if (rest_is(&n, "nan.")) return weft_float(NAN);
  }
  if (!scan_magnitude(&n)) return weft_false();
  if (n.exactness ? n.exactness == 'e' : !n.has_point && !n.has_exponent) return exact_value(&n);
  if (n.has_slash && approximate(0, n.denominator, n.radix) == 0) return weft_false();
  return weft_float(n.negative ? -float_magnitude(&n) : float_magnitude(&n));
}

// ---- Short decimals, which is what files hold. Their lengths are not branched on. ----

#define EACH_BYTE(value) (UINT64_C(0x0101010101010101) * (value))

// Takes the characters as the top bytes of a word that is otherwise zero, with digits as their
// values. Gives how many follow the point, and closes the gap; or gives -1 if there is no point.
static inline int remove_point(uint64_t *word) {
  enum { POINT = '.' ^ '0', NOT_A_DIGIT = 0x10 };
  uint64_t others = *word & EACH_BYTE(NOT_A_DIGIT);
  if (!others) return -1;
  int shift = __builtin_ctzll(others) & -CHAR_BIT;
  if ((uint8_t)(*word >> shift) != POINT) return -1;
  uint64_t before = *word & ((UINT64_C(1) << shift) - 1);
  *word = (*word ^ before ^ (uint64_t)POINT << shift) | before << CHAR_BIT;
  return (int)sizeof *word - 1 - shift / CHAR_BIT;
}

// Adds up pairs of digits, then pairs of those, and then the halves.
static inline int64_t eight_digits(uint64_t word) {
  word = (word * 10 + (word >> 8)) & 0x00ff00ff00ff00ff;
  word = (word * 100 + (word >> 16)) & 0x0000ffff0000ffff;
  return (int64_t)((word * 10000 + (word >> 32)) & UINT32_MAX);
}

// For a minus sign or none, and up to eight digits and point; else #f. Both sides of the division
// are exact, so it rounds correctly. Any array has room for the bytes that are read.
static inline WeftValue short_decimal(const WeftArray *string) {
  static const double scales[2][8] = {{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7},
                                      {-1, -1e1, -1e2, -1e3, -1e4, -1e5, -1e6, -1e7}};
  const char *text = string->data;
  int64_t negative = *text == '-', count = string->length - negative;
  uint64_t word;
  if (count < 1 || count > (int64_t)sizeof word) return weft_false();
  memcpy(&word, text + negative, sizeof word);
  word = (word ^ EACH_BYTE('0')) << CHAR_BIT * (sizeof word - count);
  int places = remove_point(&word);
  if (((word + EACH_BYTE(0x80 - 10)) | word) & EACH_BYTE(0x80)) return weft_false();
  if (places < 0) return weft_int((eight_digits(word) ^ -negative) + negative);
  if (count == 1) return weft_false();
  return weft_float((double)eight_digits(word) / scales[negative][places]);
}

WeftValue weft_string_to_number(WeftArray *string, int64_t radix) {
  if (radix < 2 || radix > 16) weft_fail_type("a radix from 2 to 16", weft_int(radix));
  if (weft_layout(string) != WEFT_U8) return weft_false();
  WeftValue number = radix == 10 ? short_decimal(string) : weft_false();
  if (weft_is_true(number)) return number;
  return weft_number_from_text(string->data, (size_t)string->length, (int)radix);
}
