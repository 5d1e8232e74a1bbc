// Arrays, builders and lists.
//
// A small array is one block: the WeftArray and then its elements. When the elements are in a
// buffer instead, the word after the WeftArray holds the size of the block, and the next one a
// builder's drain.
#include "process.h"
#include "runtime.h"

#include <inttypes.h>
#include <string.h>

enum {
  LARGEST_IN_LINE = WEFT_LARGEST_SMALL - sizeof(WeftArray),
  BUILDER_ROOM = 96,
  DRAINED_LENGTH = 4096,
  LARGEST_GROWTH = 1 << 30, // a mapping grows without copying, so it need not double for ever
};
#define MAX_ARRAY_LENGTH (INT64_C(1) << 48)

static bool is_in_line(const WeftArray *array) { return array->data == array + 1; }

static size_t block_size(const WeftArray *array) {
  if (!is_in_line(array)) return *(const size_t *)(array + 1);
  return sizeof *array + (size_t)array->capacity * weft_element_size(weft_layout(array));
}

static size_t bytes_for(int64_t length, WeftLayout layout) {
  if (length > MAX_ARRAY_LENGTH) weft_fail_memory();
  return (size_t)length * weft_element_size(layout);
}

static void use_buffer(WeftArray *array, void *buffer) {
  *(size_t *)(array + 1) = block_size(array);
  array->data = buffer;
  array->capacity = weft_elements_in(weft_buffer_room(buffer), weft_layout(array));
}

static __attribute__((noinline)) WeftArray *new_with_buffer(WeftLayout layout, int64_t length) {
  if (length < 0) weft_fail_type("a length that is not negative", weft_int(length));
  void *buffer = weft_buffer_new(bytes_for(length, layout));
  WeftArray *array = weft_small_array(layout, length, 0);
  use_buffer(array, buffer);
  return array;
}

WeftArray *weft_array_new(WeftLayout layout, int64_t length) {
  size_t bytes = (size_t)length * weft_element_size(layout);
  if ((uint64_t)length > LARGEST_IN_LINE || bytes > LARGEST_IN_LINE)
    return new_with_buffer(layout, length);
  return weft_small_array(layout, length, bytes);
}

static __attribute__((noinline)) void free_with_buffer(WeftArray *array) {
  weft_buffer_free(array->data);
  weft_block_free(array, block_size(array));
}

void weft_array_free(WeftArray *array) {
  if (is_in_line(array)) return weft_block_free(array, block_size(array));
  free_with_buffer(array);
}

WeftArray *weft_array_copy(WeftLayout layout, const void *elements, int64_t length) {
  WeftArray *array = weft_array_new(layout, length);
  if (length) memcpy(array->data, elements, weft_array_bytes(array));
  return array;
}

// Sixteen bytes that are the value over and over.
typedef uint64_t Pattern __attribute__((vector_size(WEFT_SIZE_STEP)));

static Pattern pattern_of(WeftLayout layout, WeftValue value) {
  uint64_t word = layout == WEFT_BOOL ? value.tag : (uint64_t)value.integer;
  if (weft_element_size(layout) == 1) word *= UINT64_C(0x0101010101010101);
  if (layout == WEFT_U32) word |= word << 32;
  return (Pattern){word, layout == WEFT_BOXED ? value.tag : word};
}

WeftArray *weft_make_vector(WeftLayout layout, int64_t length, WeftValue fill) {
  WeftArray *vector = weft_array_new(layout, length);
  if (layout == WEFT_BOXED && weft_is_counted(fill)) {
    if (length > WEFT_MAX_LIST_LENGTH) weft_fail_memory(); // its count would overflow
    for (int64_t i = 0; i < length; i++) weft_retain(fill);
  }
  Pattern pattern = pattern_of(layout, fill), *out = vector->data;
  size_t steps = weft_size_class(weft_array_bytes(vector)); // every array has room for whole ones
  if (steps > WEFT_SIZE_CLASSES && (pattern[0] | pattern[1]) == 0)
    memset(out, 0, steps * sizeof pattern);
  else
    for (size_t i = 0; i < steps; i++) out[i] = pattern;
  return vector;
}

// ---- Builders ----

WeftArray *weft_builder_new(WeftLayout layout) { return weft_small_array(layout, 0, BUILDER_ROOM); }

void weft_array_reserve(WeftArray *array, int64_t extra) {
  if (extra <= array->capacity - array->length) return;
  size_t used = weft_array_bytes(array), more = bytes_for(extra, weft_layout(array));
  size_t growth = used < LARGEST_GROWTH ? used + WEFT_BUFFER_SLACK : LARGEST_GROWTH;
  size_t bytes = used + (more > growth ? more : growth);
  use_buffer(array, is_in_line(array) ? memcpy(weft_buffer_new(bytes), array->data, used)
                                      : weft_buffer_grow(array->data, used, bytes));
}

static WeftDrain **drain_of(WeftArray *builder) { return (WeftDrain **)(builder + 1) + 1; }

void weft_builder_set_drain(WeftArray *builder, WeftDrain *drain) {
  weft_array_reserve(builder, DRAINED_LENGTH);
  builder->header.shape |= WEFT_DRAINS;
  *drain_of(builder) = drain;
}

void weft_builder_make_room(WeftArray *builder, int64_t extra) {
  if (builder->header.shape & WEFT_DRAINS && builder->length + extra > DRAINED_LENGTH)
    (*drain_of(builder))->run(*drain_of(builder), builder);
  weft_array_reserve(builder, extra);
}

static _Noreturn void fail_too_long(void) {
  weft_fail("a list holds at most %" PRId64 " elements", WEFT_MAX_LIST_LENGTH);
}

WeftArray *weft_builder_trim(WeftArray *builder) {
  if (!is_in_line(builder))
    use_buffer(builder, weft_buffer_trim(builder->data, weft_array_bytes(builder)));
  return builder;
}

WeftValue weft_builder_to_list(WeftArray *builder) {
  if (builder->length > WEFT_MAX_LIST_LENGTH) fail_too_long();
  if (builder->length == 0) {
    weft_release_array(builder);
    return weft_null();
  }
  return weft_tagged(weft_list_tag(builder->length, false), weft_builder_trim(builder));
}

WeftArray *weft_builder_to_string(WeftArray *builder) {
  const uint32_t *characters = builder->data;
  int64_t length = builder->length;
  uint32_t all_bits = 0;
  for (int64_t i = 0; i < length; i++) all_bits |= characters[i];
  if (all_bits > UINT8_MAX) return builder;
  WeftArray *string = weft_array_new(WEFT_U8, length);
  uint8_t *restrict narrow = string->data;
  for (int64_t i = 0; i < length; i++) narrow[i] = (uint8_t)characters[i];
  weft_release_array(builder);
  return string;
}

// ---- Lists ----

WeftValue weft_cons(WeftValue car, WeftValue cdr) {
  if (weft_is_list(cdr) && weft_length(cdr) == WEFT_MAX_LIST_LENGTH) fail_too_long();
  WeftRecord *cell = weft_record_new(WEFT_SHAPE_CELL, 2);
  weft_field_init(cell, 0, car);
  weft_field_init(cell, 1, cdr);
  return weft_tagged(weft_is_list(cdr) ? weft_list_tag(weft_length(cdr) + 1, true) : WEFT_IMPROPER,
                     cell);
}

static bool is_flat_in(WeftValue pair, WeftLayout layout) {
  return !weft_is_cell(pair) && weft_layout(pair.array) == layout;
}

WeftValue weft_list_flatten(WeftValue list, WeftLayout layout) {
  if (list.tag == WEFT_NULL || is_flat_in(list, layout)) return weft_retain(list);
  WeftArray *array = weft_array_new(layout, weft_length(list));
  size_t size = weft_element_size(layout);
  int64_t done = 0;
  WEFT_EACH_PAIR(rest, list) {
    if (layout != WEFT_BOXED && is_flat_in(rest, layout)) {
      memcpy((char *)array->data + done * size,
             (char *)rest.array->data + weft_flat_start(rest) * size, weft_length(rest) * size);
      break;
    }
    weft_element_init(array, done++, weft_retain(weft_car(rest)));
  }
  return weft_tagged(weft_list_tag(array->length, false), array);
}

WeftValue weft_list_tail(WeftValue list, int64_t count) {
  for (; count > 0 && weft_is_cell(list); count--) list = weft_field(list.record, 1);
  if (count == 0) return list;
  int64_t length = weft_length(list) - count;
  return length ? weft_tagged(weft_list_tag(length, false), list.array) : weft_null();
}
