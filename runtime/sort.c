// Sorting numbers by their digits. Equal ones cannot be told apart, so this gives what a stable
// comparison sort gives.
//
// The threads deal the items into buckets by their leading digit. A bucket then fits in a cache,
// where one thread finishes it.
#include "process.h"
#include "runtime.h"
#include "scheduler.h"

#include <string.h>

enum {
  FEW = 32, // for insertion
  DIGIT_BITS = 12,
  BUCKET_ITEMS = 1 << 13, // the aim; a bucket and its spare then take 128 KiB
  CACHED_ITEMS = 1 << 16,
  BUCKET_BITS = 10, // more buckets than this would thrash while they fill
  MAX_PIECES = 64,
  ITEM_TICKS = 4, // a rough cost of one pass over an item
};

// An item's key is its distance from the first in order. Complementing reverses the order.
typedef struct {
  int64_t flip, least, greatest;
} Range;

static uint64_t key_of(Range range, int64_t item) {
  return (uint64_t)(item ^ range.flip) - (uint64_t)range.least;
}

static int bits_in(uint64_t number) { return number ? 64 - __builtin_clzll(number) : 0; }
static int key_bits(Range range) {
  return bits_in((uint64_t)range.greatest - (uint64_t)range.least);
}
static int at_most(int a, int b) { return a < b ? a : b; }

static Range range_of(const int64_t *items, int64_t count, int64_t flip) {
  int64_t least = INT64_MAX, greatest = INT64_MIN;
  for (int64_t i = 0; i < count; i++) {
    int64_t item = items[i] ^ flip;
    least = item < least ? item : least;
    greatest = item > greatest ? item : greatest;
  }
  return (Range){flip, least, greatest};
}

// ---- One digit ----

typedef struct {
  Range range;
  int shift, bits;
} Digit;

static uint32_t digit_of(Digit digit, int64_t item) {
  return key_of(digit.range, item) >> digit.shift & ((1U << digit.bits) - 1);
}

static void count_digits(Digit digit, const int64_t *items, int64_t count, uint32_t *counts) {
  memset(counts, 0, sizeof *counts << digit.bits);
  for (int64_t i = 0; i < count; i++) counts[digit_of(digit, items[i])]++;
}

static void deal(Digit digit, const int64_t *items, int64_t count, uint32_t *places, int64_t *to) {
  for (int64_t i = 0; i < count; i++) to[places[digit_of(digit, items[i])]++] = items[i];
}

// Leaves in `ends` where each digit's items end.
static void order_by(Digit digit, const int64_t *items, int64_t count, uint32_t *ends,
                     int64_t *to) {
  count_digits(digit, items, count, ends);
  for (uint32_t value = 0, total = 0; value < 1U << digit.bits; value++) {
    total += ends[value];
    ends[value] = total - ends[value];
  }
  deal(digit, items, count, ends, to);
}

// ---- One thread ----

// The two may be the same array.
static void insert_all(const int64_t *from, int64_t count, int64_t flip, int64_t *to) {
  for (int64_t i = 0; i < count; i++) {
    int64_t item = from[i], place = i;
    for (; place && (to[place - 1] ^ flip) > (item ^ flip); place--) to[place] = to[place - 1];
    to[place] = item;
  }
}

static void sort_in_cache(int64_t *items, int64_t count, int64_t flip, int64_t *spare) {
  if (count <= FEW) return insert_all(items, count, flip, items);
  Range range = range_of(items, count, flip);
  int bits = key_bits(range), width = at_most(bits_in(count), DIGIT_BITS);
  if (!bits) return;
  uint32_t ends[1 << width];
  if (bits <= 2 * width) {
    order_by((Digit){range, 0, bits / 2}, items, count, ends, spare);
    order_by((Digit){range, bits / 2, bits - bits / 2}, spare, count, ends, items);
    return;
  }
  // The leading digit of wide keys leaves few ties, which insertion settles.
  order_by((Digit){range, bits - width, width}, items, count, ends, spare);
  for (uint32_t value = 0, start = 0; value < 1U << width; start = ends[value++])
    if (ends[value] - start > FEW) sort_in_cache(spare + start, ends[value] - start, flip, items);
  insert_all(spare, count, flip, items);
}

// ---- All threads ----

typedef struct {
  const int64_t *from;
  int64_t *to;
  int64_t count;
  int pieces;
  Digit digit;
  Range ranges[MAX_PIECES];
  uint32_t (*places)[1 << BUCKET_BITS]; // by piece and digit
} Sort;

static int64_t piece_start(const Sort *sort, int piece) {
  return sort->count * piece / sort->pieces;
}
static int64_t piece_length(const Sort *sort, int piece) {
  return piece_start(sort, piece + 1) - piece_start(sort, piece);
}

static void measure_piece(void *data, int piece) {
  Sort *sort = data;
  sort->ranges[piece] = range_of(sort->from + piece_start(sort, piece), piece_length(sort, piece),
                                 sort->digit.range.flip);
}

static void count_piece(void *data, int piece) {
  const Sort *sort = data;
  count_digits(sort->digit, sort->from + piece_start(sort, piece), piece_length(sort, piece),
               sort->places[piece]);
}

static void deal_piece(void *data, int piece) {
  const Sort *sort = data;
  deal(sort->digit, sort->from + piece_start(sort, piece), piece_length(sort, piece),
       sort->places[piece], sort->to);
}

static void sort_into(const int64_t *from, int64_t count, int64_t flip, int64_t *to);

static void sort_bucket(void *data, int bucket) {
  const Sort *sort = data;
  const uint32_t *ends = sort->places[sort->pieces - 1], start = bucket ? ends[bucket - 1] : 0;
  int64_t *items = sort->to + start, count = ends[bucket] - start, flip = sort->digit.range.flip;
  if (count < 2) return;
  int64_t *spare = weft_buffer_new(count * sizeof *items);
  if (count <= CACHED_ITEMS)
    sort_in_cache(items, count, flip, spare);
  else
    sort_into(memcpy(spare, items, count * sizeof *items), count, flip, items);
  weft_buffer_free(spare);
}

static Digit leading_digit(const Sort *sort) {
  Range range = sort->ranges[0];
  for (const Range *other = sort->ranges; other < sort->ranges + sort->pieces; other++) {
    if (other->least < range.least) range.least = other->least;
    if (other->greatest > range.greatest) range.greatest = other->greatest;
  }
  int bits =
      at_most(key_bits(range), at_most(bits_in(sort->count / BUCKET_ITEMS) + 1, BUCKET_BITS));
  return (Digit){range, key_bits(range) - bits, bits};
}

static void sort_into(const int64_t *from, int64_t count, int64_t flip, int64_t *to) {
  Sort sort = {from, to, count, 1, .digit.range.flip = flip};
  float ticks = (float)(count * ITEM_TICKS);
  if (count > BUCKET_ITEMS) sort.pieces = at_most(2 * weft_thread_count(), MAX_PIECES);
  uint32_t places[sort.pieces][1 << BUCKET_BITS];
  sort.places = places;
  weft_run_pieces_if_worthwhile(sort.pieces, measure_piece, &sort, ticks);
  sort.digit = leading_digit(&sort);
  weft_run_pieces_if_worthwhile(sort.pieces, count_piece, &sort, ticks);
  for (uint32_t value = 0, total = 0; value < 1U << sort.digit.bits; value++) {
    for (int piece = 0; piece < sort.pieces; piece++) {
      total += places[piece][value];
      places[piece][value] = total - places[piece][value];
    }
  }
  weft_run_pieces_if_worthwhile(sort.pieces, deal_piece, &sort, ticks);
  if (sort.digit.shift)
    weft_run_pieces_if_worthwhile(1 << sort.digit.bits, sort_bucket, &sort, 4 * ticks);
}

// ---- Lists ----

static const int64_t *words_of(WeftValue flat) {
  return (const int64_t *)flat.array->data + weft_flat_start(flat);
}

WeftValue weft_sort_integers(WeftValue list, bool descending) {
  WeftValue flat = weft_list_flatten(list, WEFT_I64);
  WeftArray *sorted = weft_array_new(WEFT_I64, weft_length(list));
  sort_into(words_of(flat), sorted->length, descending ? -1 : 0, sorted->data);
  weft_release(flat);
  return weft_builder_to_list(sorted);
}

// Between a float's bits and an integer in the same order, either way.
static void reorder_bits(const int64_t *from, int64_t count, int64_t *to) {
  for (int64_t i = 0; i < count; i++) to[i] = from[i] < 0 ? from[i] ^ INT64_MAX : from[i];
}

// None is a NaN or -0.0.
WeftValue weft_sort_floats(WeftValue list, bool descending) {
  WeftValue flat = weft_list_flatten(list, WEFT_F64);
  int64_t count = weft_length(list), *keys = weft_buffer_new(count * sizeof *keys);
  reorder_bits(words_of(flat), count, keys);
  weft_release(flat);
  WeftArray *sorted = weft_array_new(WEFT_F64, count);
  sort_into(keys, count, descending ? -1 : 0, sorted->data);
  weft_buffer_free(keys);
  reorder_bits(sorted->data, count, sorted->data);
  return weft_builder_to_list(sorted);
}

// For a merge of positions in a flat list: it will soon compare the element at `near`, and later
// that at `far`.
void weft_prefetch_elements(WeftValue list, int64_t near, int64_t far) {
  if (weft_layout(list.array) != WEFT_BOXED) return;
  const WeftValue *elements = (const WeftValue *)list.array->data + weft_flat_start(list);
  __builtin_prefetch(&elements[far]);
  __builtin_prefetch(elements[near].pointer);
  __builtin_prefetch((char *)elements[near].pointer + sizeof(WeftArray));
}
