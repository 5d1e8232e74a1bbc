// Making, testing and taking apart values. Nothing here allocates or changes a count: what a
// function gives is borrowed, and what it stores is taken.
#pragma once

#include "value.h"

// ---- Atoms ----

static inline WeftValue weft_tagged(uint32_t tag, void *pointer) {
  return (WeftValue){.pointer = pointer, .tag = tag};
}
static inline WeftValue weft_constant(uint32_t tag) { return (WeftValue){.tag = tag}; }
static inline WeftValue weft_false(void) { return weft_constant(WEFT_FALSE); }
static inline WeftValue weft_null(void) { return weft_constant(WEFT_NULL); }
static inline WeftValue weft_bool(bool b) { return weft_constant(b ? WEFT_TRUE : WEFT_FALSE); }
static inline WeftValue weft_int(int64_t n) { return (WeftValue){.integer = n, .tag = WEFT_INT}; }
static inline WeftValue weft_float(double x) { return (WeftValue){.real = x, .tag = WEFT_FLOAT}; }
static inline WeftValue weft_char(uint32_t c) {
  return (WeftValue){.integer = c, .tag = WEFT_CHAR};
}

static inline bool weft_is_true(WeftValue v) { return v.tag != WEFT_FALSE; }
static inline bool weft_has_payload(WeftValue v) { return v.tag > WEFT_NULL; }
static inline bool weft_is_counted(WeftValue v) { return v.tag >= WEFT_FIRST_COUNTED; }
static inline bool weft_is_number(WeftValue v) {
  return v.tag == WEFT_INT || v.tag == WEFT_FLOAT || v.tag == WEFT_FRACTION;
}
static inline bool weft_eq(WeftValue a, WeftValue b) {
  return a.tag == b.tag && (a.integer == b.integer || !weft_has_payload(a));
}

// ---- Records ----

static inline WeftValue weft_pair_field(const WeftFieldPair *pair, uint32_t side) {
  return (WeftValue){.integer = pair->payloads[side], .tag = pair->tags[side]};
}
static inline WeftValue weft_field(const WeftRecord *record, uint32_t index) {
  return weft_pair_field(&record->pairs[index / 2], index % 2);
}
static inline void weft_field_init(WeftRecord *record, uint32_t index, WeftValue value) {
  WeftFieldPair *pair = &record->pairs[index / 2];
  pair->tags[index % 2] = value.tag;
  pair->payloads[index % 2] = value.integer;
}
static inline const WeftShape *weft_shape(const WeftRecord *record) {
  return &weft_program.shapes[record->header.shape];
}

static inline bool weft_is_library_procedure(WeftValue v) {
  return v.tag == WEFT_PROCEDURE && weft_shape(v.record)->flags & WEFT_LIBRARY;
}

// Of an integer or a fraction. The denominator is positive.
static inline int64_t weft_numerator(WeftValue exact) {
  return exact.tag == WEFT_INT ? exact.integer : weft_field(exact.record, 0).integer;
}
static inline int64_t weft_denominator(WeftValue exact) {
  return exact.tag == WEFT_INT ? 1 : weft_field(exact.record, 1).integer;
}

// ---- Arrays ----

static inline WeftLayout weft_layout(const WeftArray *array) {
  return array->header.shape & WEFT_LAYOUT_MASK;
}
static inline size_t weft_array_bytes(const WeftArray *array) {
  return (size_t)array->length * weft_element_size(weft_layout(array));
}

// Of a vector or a flat list; for a string see weft_string_at.
static inline WeftValue weft_element(const WeftArray *array, int64_t index) {
  switch (weft_layout(array)) {
  case WEFT_U8: return weft_int(((const uint8_t *)array->data)[index]);
  case WEFT_I64: return weft_int(((const int64_t *)array->data)[index]);
  case WEFT_F64: return weft_float(((const double *)array->data)[index]);
  case WEFT_U32: return weft_char(((const uint32_t *)array->data)[index]);
  case WEFT_BOOL: return weft_constant(((const uint8_t *)array->data)[index]);
  case WEFT_BOXED: break;
  }
  return ((const WeftValue *)array->data)[index];
}

// The layout must be able to hold the value. What was there is not released.
static inline void weft_element_init(WeftArray *array, int64_t index, WeftValue value) {
  switch (weft_layout(array)) {
  case WEFT_U8: ((uint8_t *)array->data)[index] = (uint8_t)value.integer; break;
  case WEFT_I64: ((int64_t *)array->data)[index] = value.integer; break;
  case WEFT_F64: ((double *)array->data)[index] = value.real; break;
  case WEFT_U32: ((uint32_t *)array->data)[index] = (uint32_t)value.integer; break;
  case WEFT_BOOL: ((uint8_t *)array->data)[index] = (uint8_t)value.tag; break;
  case WEFT_BOXED: ((WeftValue *)array->data)[index] = value; break;
  }
}

static inline uint32_t weft_string_at(const WeftArray *string, int64_t index) {
  return weft_layout(string) == WEFT_U8 ? ((const uint8_t *)string->data)[index]
                                        : ((const uint32_t *)string->data)[index];
}

// ---- Pairs and lists ----

static inline bool weft_is_pair(WeftValue v) { return v.tag >= WEFT_IMPROPER; }
static inline bool weft_is_list(WeftValue v) {
  return v.tag >= WEFT_FIRST_LIST || v.tag == WEFT_NULL;
}
static inline bool weft_is_cell(WeftValue pair) { return pair.tag & 1; }
static inline uint32_t weft_list_tag(int64_t length, bool is_cell) {
  return (uint32_t)(WEFT_LIST_BASE + 2 * length + is_cell);
}
static inline int64_t weft_length(WeftValue list) {
  return list.tag == WEFT_NULL ? 0 : (list.tag - WEFT_LIST_BASE) / 2;
}
// Where a flat list that is not empty starts in its array.
static inline int64_t weft_flat_start(WeftValue flat) {
  return flat.array->length - weft_length(flat);
}

static inline WeftValue weft_car(WeftValue pair) {
  if (weft_is_cell(pair)) return weft_field(pair.record, 0);
  return weft_element(pair.array, weft_flat_start(pair));
}
static inline WeftValue weft_cdr(WeftValue pair) {
  if (weft_is_cell(pair)) return weft_field(pair.record, 1);
  return pair.tag == WEFT_FIRST_LIST ? weft_null() : weft_tagged(pair.tag - 2, pair.array);
}

// Runs the statement that follows with `rest` as each pair of the list in turn.
#define WEFT_EACH_PAIR(rest, list)                                                                 \
  for (WeftValue rest = (list); weft_is_pair(rest); (rest) = weft_cdr(rest))

// ---- How a counted object is laid out ----

typedef enum { WEFT_FORM_CELL, WEFT_FORM_RECORD, WEFT_FORM_ARRAY, WEFT_FORM_FOREIGN } WeftForm;

static inline WeftForm weft_form_of(WeftValue counted) {
  uint32_t tag = counted.tag;
  if (tag >= WEFT_IMPROPER) return weft_is_cell(counted) ? WEFT_FORM_CELL : WEFT_FORM_ARRAY;
  if (tag >= WEFT_STRING && tag <= WEFT_VECTOR) return WEFT_FORM_ARRAY;
  return tag >= WEFT_HASH && tag <= WEFT_HANDLE ? WEFT_FORM_FOREIGN : WEFT_FORM_RECORD;
}
