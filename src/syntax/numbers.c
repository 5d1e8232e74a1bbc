// Number literals: integers, fractions and decimals, with their radix and exactness prefixes.
#include "syntax/reader.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef unsigned __int128 Magnitude;

// Digits past this are only approximated: the number cannot be exact.
#define MAGNITUDE_LIMIT ((Magnitude)1 << 120)

typedef struct {
  Magnitude exact;
  long double approximate;
} Natural;

// The value is numerator / denominator * radix ^ exponent.
typedef struct {
  int radix;
  bool is_negative, is_decimal;
  Natural numerator, denominator;
  long exponent;
} Numeral;

static void append_digit(Natural *n, int radix, int digit) {
  n->exact = MIN(n->exact * radix + digit, MAGNITUDE_LIMIT);
  n->approximate = n->approximate * radix + digit;
}

static int scan_digits(const char **p, int radix, Natural *n) {
  int count = 0;
  for (; g_ascii_isxdigit(**p) && g_ascii_xdigit_value(**p) < radix; ++*p, count++)
    append_digit(n, radix, g_ascii_xdigit_value(**p));
  return count;
}

static bool scan_sign(const char **p) {
  char sign = **p;
  *p += sign == '-' || sign == '+';
  return sign == '-';
}

static bool scan_exponent(const char **p, Numeral *n) {
  if (!**p || !strchr("eEdDfFsSlL", **p)) return true;
  ++*p;
  bool is_negative = scan_sign(p);
  Natural exponent = {0};
  if (!scan_digits(p, n->radix, &exponent)) return false;
  n->exponent += (is_negative ? -1 : 1) * (long)MIN(exponent.exact, INT32_MAX);
  n->is_decimal = true;
  return true;
}

static bool scan_numeral(const char **p, Numeral *n) {
  n->is_negative = scan_sign(p);
  int digits = scan_digits(p, n->radix, &n->numerator);
  if (**p == '/') {
    ++*p;
    return digits && scan_digits(p, n->radix, &n->denominator);
  }
  n->denominator = (Natural){1, 1};
  if (**p == '.') {
    ++*p;
    n->is_decimal = true;
    n->exponent = -scan_digits(p, n->radix, &n->numerator);
  }
  return (digits || n->exponent) && scan_exponent(p, n);
}

static bool is_imaginary(const char *text, int radix) {
  if (*text != '+' && *text != '-') return false;
  const char *unit = text + 1;
  return g_str_equal(unit, "i") ||
         (scan_numeral(&text, &(Numeral){.radix = radix}) && g_str_equal(text, "i"));
}

static NumberStatus make_exact(Numeral n, Datum *number) {
  Natural *scaled = n.exponent < 0 ? &n.denominator : &n.numerator;
  for (long i = MIN(labs(n.exponent), 128); i > 0; i--) append_digit(scaled, n.radix, 0);
  Magnitude top = n.numerator.exact, bottom = n.denominator.exact, divisor = top;
  if (top == MAGNITUDE_LIMIT || bottom == MAGNITUDE_LIMIT) return NUMBER_TOO_BIG;
  for (Magnitude rest = bottom; rest;) {
    Magnitude next = divisor % rest;
    divisor = rest;
    rest = next;
  }
  top /= divisor;
  bottom /= divisor;
  if (top > (Magnitude)INT64_MAX + n.is_negative || bottom > INT64_MAX) return NUMBER_TOO_BIG;
  int64_t numerator = (int64_t)(n.is_negative ? -top : top);
  *number = bottom == 1 ? (Datum){.kind = DATUM_INTEGER, .integer = numerator}
                        : (Datum){.kind = DATUM_FRACTION, .fraction = {numerator, (int64_t)bottom}};
  return NUMBER_OK;
}

static double to_float(const char *text, Numeral n) {
  if (n.radix == 10 && !strchr(text, '/')) {
    g_autofree char *plain = g_strdelimit(g_strdup(text), "dDfFsSlL", 'e');
    return g_ascii_strtod(plain, NULL);
  }
  long double value =
      n.numerator.approximate / n.denominator.approximate * powl(n.radix, n.exponent);
  return (double)(n.is_negative ? -value : value);
}

static bool parse_special_float(const char *text, double *value) {
  if (*text != '+' && *text != '-') return false;
  bool is_infinite = g_ascii_strcasecmp(text + 1, "inf.0") == 0;
  *value = !is_infinite ? NAN : *text == '-' ? -INFINITY : INFINITY;
  return is_infinite || g_ascii_strcasecmp(text + 1, "nan.0") == 0;
}

static const char *scan_prefixes(const char *text, int *radix, char *exactness) {
  for (; text[0] == '#'; text += 2) {
    char letter = g_ascii_tolower(text[1]);
    switch (letter) {
    case 'b': *radix = 2; break;
    case 'o': *radix = 8; break;
    case 'd': *radix = 10; break;
    case 'x': *radix = 16; break;
    case 'e':
    case 'i': *exactness = letter; break;
    default: return text;
    }
  }
  return text;
}

NumberStatus parse_number(const char *text, Datum *number) {
  Numeral n = {.radix = 10};
  char exactness = 0;
  const char *end = text = scan_prefixes(text, &n.radix, &exactness);
  *number = (Datum){.kind = DATUM_FLOAT};
  if (parse_special_float(text, &number->real)) return exactness == 'e' ? NUMBER_NONE : NUMBER_OK;
  if (is_imaginary(text, n.radix)) return NUMBER_COMPLEX;
  if (!scan_numeral(&end, &n)) return NUMBER_NONE;
  if (*end) return is_imaginary(end, n.radix) ? NUMBER_COMPLEX : NUMBER_NONE;
  if (n.denominator.exact == 0) return NUMBER_OVER_ZERO;
  if (exactness == 'e' || (!exactness && !n.is_decimal)) return make_exact(n, number);
  number->real = to_float(text, n);
  return NUMBER_OK;
}
