// See float_digits.h.
#include "float_digits.h"

#include <charconv>

char *weft_shortest_digits(double x, char *text, char *limit) {
  return std::to_chars(text, limit, x, std::chars_format::scientific).ptr;
}

double weft_read_decimal(const char *text, const char *end) {
  double x = -1;
  std::from_chars(text, end, x);
  return x;
}
