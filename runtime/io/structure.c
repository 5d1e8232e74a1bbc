// Walks the inside of a value to order its entries and to find its cycles.
#include "io/structure.h"

#include <search.h>
#include <stdlib.h>

typedef struct {
  bool (*visit)(WeftValue part, void *data);
  void *data;
} Walk;

static bool step(const Walk *walk, WeftValue part) {
  return !weft_is_compound(part) || walk->visit(part, walk->data);
}

static bool step_entry(WeftValue key, WeftValue value, void *walk) {
  return step(walk, key) && step(walk, value);
}

static bool step_elements(const Walk *walk, const WeftArray *array, int64_t start) {
  if (weft_layout(array) != WEFT_BOXED) return true;
  for (int64_t i = start; i < array->length; i++)
    if (!step(walk, weft_element(array, i))) return false;
  return true;
}

bool weft_each_part(WeftValue value, bool (*visit)(WeftValue part, void *data), void *data) {
  Walk walk = {visit, data};
  if (value.tag == WEFT_VECTOR) return step_elements(&walk, value.array, 0);
  if (value.tag == WEFT_HASH || value.tag == WEFT_SET)
    return weft_table_each(value.pointer, step_entry, &walk);
  if (weft_is_pair(value)) {
    for (; weft_is_pair(value) && weft_is_cell(value); value = weft_cdr(value))
      if (!step(&walk, weft_car(value))) return false;
    return weft_is_pair(value) ? step_elements(&walk, value.array, weft_flat_start(value))
                               : step(&walk, value);
  }
  uint32_t count = value.tag == WEFT_BOX ? 1 : weft_shape(value.record)->field_count;
  for (uint32_t i = 0; i < count; i++)
    if (!step(&walk, weft_field(value.record, i))) return false;
  return true;
}

static bool collect_entry(WeftValue key, WeftValue value, void *entries) {
  weft_push(entries, weft_retain(key));
  weft_push(entries, weft_retain(value));
  return true;
}

static bool can_compare(WeftValue a, WeftValue b) {
  if (weft_is_number(a)) return weft_is_number(b);
  return a.tag == b.tag && a.tag >= WEFT_CHAR && a.tag <= WEFT_BYTES;
}

static int compare_keys(const void *left, const void *right) {
  WeftValue a = *(const WeftValue *)left, b = *(const WeftValue *)right;
  if (weft_is_number(a)) return weft_is_true(weft_less(b, a)) - weft_is_true(weft_less(a, b));
  int64_t order =
      a.tag == WEFT_CHAR ? a.integer - b.integer : weft_string_compare(a.array, b.array);
  return (order > 0) - (order < 0);
}

void weft_each_entry_in_order(WeftTable *table, WeftEntryVisitor *visit, void *data) {
  WeftArray *entries = weft_builder_new(WEFT_BOXED); // each key, and then its value
  weft_table_each(table, collect_entry, entries);
  WeftValue *items = entries->data;
  bool sortable = true;
  for (int64_t i = 0; i < entries->length; i += 2) sortable &= can_compare(items[0], items[i]);
  if (sortable) qsort(items, entries->length / 2, 2 * sizeof *items, compare_keys);
  for (int64_t i = 0; i < entries->length; i += 2)
    if (!visit(items[i], items[i + 1], data)) break;
  weft_release_array(entries);
}

// A walk into a cycle goes down a path that repeats. Brent's method notices that with no table: it
// compares each value with the one at the last depth that was a power of two.
typedef struct {
  WeftValue mark;
  uint64_t depth;
} Path;

static bool is_acyclic(WeftValue value, void *data) {
  const Path *above = data;
  if (weft_eq(value, above->mark)) return false;
  Path path = {.mark = above->depth & (above->depth + 1) ? above->mark : value,
               .depth = above->depth + 1};
  return weft_each_part(value, is_acyclic, &path);
}

static int compare_labels(const void *left, const void *right) {
  WeftValue a = ((const WeftLabel *)left)->value, b = ((const WeftLabel *)right)->value;
  if (a.integer != b.integer) return a.integer < b.integer ? -1 : 1;
  return (a.tag > b.tag) - (a.tag < b.tag);
}

static WeftLabel *find_label(const WeftLabels *labels, WeftValue value) {
  WeftLabel **found = tfind(&(WeftLabel){.value = value}, &labels->tree, compare_labels);
  return found ? *found : NULL;
}

static bool number_shared(WeftValue value, void *data) {
  WeftLabels *labels = data;
  WeftLabel *label = find_label(labels, value);
  if (label) {
    if (label->number < 0) label->number = labels->count++;
    return true;
  }
  label = weft_reallocate(NULL, sizeof *label);
  *label = (WeftLabel){.value = value, .number = -1};
  if (!tsearch(label, &labels->tree, compare_labels)) weft_fail_memory();
  return weft_each_part(value, number_shared, labels);
}

WeftLabels weft_labels_for(WeftValue compound) {
  WeftLabels labels = {0};
  if (!is_acyclic(compound, &(Path){0})) number_shared(compound, &labels);
  return labels;
}

WeftLabel *weft_label_of(const WeftLabels *labels, WeftValue value) {
  WeftLabel *label = labels->tree ? find_label(labels, value) : NULL;
  return label && label->number >= 0 ? label : NULL;
}

void weft_labels_free(WeftLabels *labels) { tdestroy(labels->tree, free); }
