// Sorting integers by their digits. Equal integers cannot be told apart, so this gives what a
// comparison sort gives.
#include "runtime.h"

enum { DIGIT_BITS = 11, DIGITS = 1 << DIGIT_BITS };

// Orders by one digit of each element's distance from `origin`, keeping the order of ties.
static void distribute(WeftArray *sorted, const WeftArray *items, uint64_t origin, uint64_t flip,
                       int shift) {
  const uint64_t *from = items->data;
  uint64_t *to = sorted->data;
  const int64_t length = items->length;
  uint32_t places[DIGITS] = {0};
  for (int64_t i = 0; i < length; i++)
    places[((from[i] ^ flip) - origin) >> shift & (DIGITS - 1)]++;
  for (uint32_t digit = 0, total = 0; digit < DIGITS; digit++) {
    uint32_t count = places[digit];
    places[digit] = total;
    total += count;
  }
  for (int64_t i = 0; i < length; i++)
    to[places[((from[i] ^ flip) - origin) >> shift & (DIGITS - 1)]++] = from[i];
}

// Only the digits in which the elements differ take a pass. Complementing reverses the order.
WeftValue weft_sort_integers(WeftValue list, bool descending) {
  WeftArray *items = weft_array_new(WEFT_I64, weft_length(list));
  int64_t flip = descending ? -1 : 0, least = INT64_MAX, greatest = INT64_MIN;
  int64_t *next = items->data;
  WEFT_EACH_PAIR(rest, list) {
    int64_t key = (*next++ = weft_car(rest).integer) ^ flip;
    least = key < least ? key : least;
    greatest = key > greatest ? key : greatest;
  }
  WeftArray *spare = weft_array_new(WEFT_I64, items->length);
  uint64_t span = (uint64_t)greatest - (uint64_t)least;
  for (int shift = 0; shift < 64 && span >> shift; shift += DIGIT_BITS) {
    distribute(spare, items, least, flip, shift);
    WeftArray *sorted = spare;
    spare = items;
    items = sorted;
  }
  weft_release_array(spare);
  return weft_builder_to_list(items);
}
