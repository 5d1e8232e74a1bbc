// Hash codes. A list, a vector or a string is hashed whole, but the walk enters only so many
// containers, which also ends it on a cycle.
#include "hash.h"

#include "text/text.h"

#include <math.h>
#include <string.h>

enum { MOST_CONTAINERS = 1024, TABLE_SHARE = 16 };

typedef struct {
  int containers_left;
  bool used_address;
} Hasher;

static uint64_t hash_equal(Hasher *hasher, WeftValue value);

static uint64_t load(const char *bytes, size_t size) {
  uint64_t word = 0;
  memcpy(&word, bytes, size);
  return word;
}

// The last load overlaps the one before it, and so never passes the end.
static inline uint64_t hash_text(const WeftArray *text) {
  const char *bytes = text->data;
  size_t size = weft_array_bytes(text);
  uint64_t state = size * UINT64_C(0xff51afd7ed558ccd);
  if (size == 0) return state;
  if (size < 4)
    return weft_mix(state, load(bytes, 1) | load(bytes + size / 2, 1) << 8 |
                               load(bytes + size - 1, 1) << 16);
  if (size < 8) return weft_mix(state, load(bytes, 4) | load(bytes + size - 4, 4) << 32);
  for (size_t i = 0; i + 8 < size; i += 8) state = weft_mix(state, load(bytes + i, 8));
  return weft_mix(state, load(bytes + size - 8, 8));
}

static uint64_t hash_eq(Hasher *hasher, WeftValue value) {
  if (!weft_has_payload(value)) return weft_mix(0, value.tag);
  if (value.tag == WEFT_SYMBOL || value.tag == WEFT_KEYWORD) return hash_text(value.array);
  if (value.tag == WEFT_FLOAT && isnan(value.real)) return 0;
  if (!weft_is_counted(value)) return (uint64_t)value.integer;
  hasher->used_address = true; // a shape is no steadier: it changes with the optimisation level
  if (weft_is_library_procedure(value)) return value.object->shape;
  return weft_mix((uint64_t)value.tag << 48, (uint64_t)value.integer);
}

static uint64_t hash_eqv(Hasher *hasher, WeftValue value) {
  if (value.tag != WEFT_FRACTION) return hash_eq(hasher, value);
  return weft_mix(weft_mix(0, weft_numerator(value)), weft_denominator(value));
}

static inline uint64_t mix_part(Hasher *hasher, uint64_t state, WeftValue part) {
  return weft_mix(state, part.tag == WEFT_INT ? (uint64_t)part.integer : hash_equal(hasher, part));
}

static uint64_t mix_elements(Hasher *hasher, uint64_t state, const WeftArray *array, int64_t from) {
  for (int64_t i = from; i < array->length; i++)
    state = mix_part(hasher, state, weft_element(array, i));
  return state;
}

static inline uint64_t hash_pairs(Hasher *hasher, WeftValue rest) {
  uint64_t state = 0;
  for (; weft_is_pair(rest); rest = weft_field(rest.record, 1)) {
    if (!weft_is_cell(rest)) return mix_elements(hasher, state, rest.array, weft_flat_start(rest));
    state = mix_part(hasher, state, weft_field(rest.record, 0));
  }
  return rest.tag == WEFT_NULL ? state : mix_part(hasher, state, rest);
}

static uint64_t hash_fields(Hasher *hasher, const WeftRecord *record) {
  uint64_t state = 0;
  for (uint32_t i = 0; i < weft_shape(record)->field_count; i++)
    state = mix_part(hasher, state, weft_field(record, i));
  return state;
}

typedef struct {
  Hasher *hasher;
  const WeftTable *table;
  uint64_t sum;
} TableSum;

// The order of entries must not matter, so each gets an allowance of its own.
static bool add_entry(WeftValue key, WeftValue value, void *data) {
  TableSum *total = data;
  Hasher own = {.containers_left = total->hasher->containers_left / TABLE_SHARE};
  uint64_t key_hash =
      total->table->comparison == WEFT_BY_EQUAL ? hash_equal(&own, key) : hash_eqv(&own, key);
  total->sum += mix_part(&own, weft_mix(0, key_hash), value);
  total->hasher->used_address |= own.used_address;
  return true;
}

static uint64_t hash_table(Hasher *hasher, WeftTable *table) {
  TableSum total = {hasher, table, 0};
  weft_table_each(table, add_entry, &total);
  return total.sum;
}

static bool is_container(WeftValue value) {
  if (value.tag == WEFT_STRUCT) return weft_shape(value.record)->flags & WEFT_TRANSPARENT;
  return weft_is_pair(value) || value.tag == WEFT_VECTOR || value.tag == WEFT_BOX ||
         value.tag == WEFT_HASH || value.tag == WEFT_SET;
}

static uint64_t hash_equal(Hasher *hasher, WeftValue value) {
  if (value.tag == WEFT_STRING || value.tag == WEFT_BYTES) return hash_text(value.array);
  if (value.tag == WEFT_REGEXP) return ((const WeftRegexp *)value.pointer)->hash;
  if (!is_container(value)) return hash_eqv(hasher, value);
  if (hasher->containers_left == 0) return 0;
  hasher->containers_left--;
  if (weft_is_pair(value)) return hash_pairs(hasher, value);
  if (value.tag == WEFT_VECTOR) return mix_elements(hasher, 0, value.array, 0);
  if (value.tag == WEFT_HASH || value.tag == WEFT_SET) return hash_table(hasher, value.pointer);
  return hash_fields(hasher, value.record);
}

static __attribute__((noinline)) WeftHash hash_any(WeftValue key, WeftComparison comparison) {
  Hasher hasher = {.containers_left = MOST_CONTAINERS};
  uint64_t word = comparison != WEFT_BY_EQUAL ? hash_eqv(&hasher, key)
                  : weft_is_pair(key)         ? hash_pairs(&hasher, key)
                                              : hash_equal(&hasher, key);
  return (WeftHash){weft_hash_word((int64_t)word), hasher.used_address};
}

WeftHash weft_hash(WeftValue key, WeftComparison comparison) {
  bool is_text = key.tag == WEFT_SYMBOL || (key.tag == WEFT_STRING && comparison == WEFT_BY_EQUAL);
  if (!is_text) return hash_any(key, comparison);
  return (WeftHash){weft_hash_word((int64_t)hash_text(key.array)), false};
}

int64_t weft_hash_code(WeftValue key, int64_t comparison) {
  return weft_hash(key, (WeftComparison)comparison).bits;
}
