// A stack of values, with which a walk over nested data needs no recursion. It starts in its
// owner's frame and moves to the heap if it must.
#pragma once

#include "value.h"

#include <stdlib.h>

enum { WEFT_WORKLIST_ROOM = 32 };

typedef struct {
  WeftValue *items;
  size_t count, capacity;
  WeftValue room[WEFT_WORKLIST_ROOM];
} WeftWorklist;

void weft_worklist_grow(WeftWorklist *list);

static inline void weft_worklist_start(WeftWorklist *list) {
  list->items = list->room;
  list->count = 0;
  list->capacity = WEFT_WORKLIST_ROOM;
}

static inline void weft_worklist_push(WeftWorklist *list, WeftValue value) {
  if (__builtin_expect(list->count == list->capacity, 0)) weft_worklist_grow(list);
  list->items[list->count++] = value;
}

static inline WeftValue weft_worklist_pop(WeftWorklist *list) { return list->items[--list->count]; }

static inline void weft_worklist_end(WeftWorklist *list) {
  if (list->items != list->room) free(list->items);
}
