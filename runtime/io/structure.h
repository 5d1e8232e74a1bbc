// The shape of a value as the printer sees it: what it holds, and whether it holds itself.
#pragma once

#include "io/print.h"

static inline bool weft_is_compound(WeftValue value) {
  if (value.tag == WEFT_STRUCT)
    return weft_shape(value.record)->flags & WEFT_TRANSPARENT && !weft_is_struct(value, "%path");
  return weft_is_pair(value) || value.tag == WEFT_VECTOR || value.tag == WEFT_BOX ||
         value.tag == WEFT_HASH || value.tag == WEFT_SET;
}

// Calls `visit` on each compound value directly inside this one, until that gives false. Gives
// true if it never did.
bool weft_each_part(WeftValue compound, bool (*visit)(WeftValue part, void *data), void *data);

// As weft_table_each, but in the order of the keys if all are numbers, or all are characters or one
// kind of text or name. Racket prints hash tables so.
void weft_each_entry_in_order(WeftTable *table, WeftEntryVisitor *visit, void *data);

// Racket labels what is shared, as in #0=#(#0#), but only in a value that has a cycle.
typedef struct {
  WeftValue value;
  int number; // -1 unless it is met more than once
  bool printed, being_visited;
} WeftLabel;

typedef struct {
  void *tree; // NULL unless there is a cycle
  int count;
} WeftLabels;

WeftLabels weft_labels_for(WeftValue compound);
WeftLabel *weft_label_of(const WeftLabels *labels, WeftValue value); // NULL if it needs none
void weft_labels_free(WeftLabels *labels);
