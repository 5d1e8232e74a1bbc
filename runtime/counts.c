// Freeing what is no longer used, and sharing objects between threads.
#include "process.h"
#include "runtime.h"
#include "worklist.h"

#include <string.h>

void weft_worklist_grow(WeftWorklist *list) {
  bool in_frame = list->items == list->room;
  list->capacity *= 2;
  list->items = weft_reallocate(in_frame ? NULL : list->items, list->capacity * sizeof(WeftValue));
  if (in_frame) memcpy(list->items, list->room, sizeof list->room);
}

typedef enum { FORM_CELL, FORM_RECORD, FORM_ARRAY, FORM_FOREIGN } Form;

static inline Form form_of(WeftValue counted) {
  uint32_t tag = counted.tag;
  if (tag >= WEFT_IMPROPER) return weft_is_cell(counted) ? FORM_CELL : FORM_ARRAY;
  if (tag >= WEFT_STRING && tag <= WEFT_VECTOR) return FORM_ARRAY;
  return tag >= WEFT_HASH && tag <= WEFT_HANDLE ? FORM_FOREIGN : FORM_RECORD;
}

// Relaxed: the caller already holds a reference, so this publishes nothing.
void weft_retain_shared(WeftObject *object) {
  __atomic_fetch_sub(&object->count, 1, __ATOMIC_RELAXED);
}

// Gives up one reference, and says whether it was the last.
static inline bool drop(WeftValue value) {
  if (!weft_is_counted(value)) return false;
  int32_t count = weft_count(value.object);
  if (count == 1) return true;
  if (__builtin_expect(count < 0, 0)) // every thread's use comes before the one that frees
    return __atomic_add_fetch(&value.object->count, 1, __ATOMIC_ACQ_REL) == 0;
  if (count) value.object->count = count - 1;
  return false;
}

// What a dead object leaves behind: one to free next, if its tag is counted, and more on the list.
typedef struct {
  WeftValue next;
  WeftWorklist *later;
} Orphans;

static inline void drop_child(Orphans *orphans, WeftValue child) {
  if (!drop(child)) return;
  if (weft_is_counted(orphans->next)) weft_worklist_push(orphans->later, orphans->next);
  orphans->next = child;
}

// The first field is freed first, so a list of records keeps the worklist short.
static inline void free_record(WeftRecord *record, uint32_t field_count, Orphans *orphans) {
  for (uint32_t i = field_count; i-- > 0;) drop_child(orphans, weft_field(record, i));
  weft_block_free(record, weft_record_size(field_count));
}

// Stops at an element that dies, leaving the shortened array on the worklist.
static inline void free_array(WeftArray *array, Orphans *orphans) {
  if (weft_layout(array) == WEFT_BOXED) {
    const WeftValue *elements = array->data;
    for (int64_t i = array->length; i-- > 0;) {
      if (!drop(elements[i])) continue;
      array->length = i;
      weft_worklist_push(orphans->later, weft_tagged(WEFT_VECTOR, array));
      orphans->next = elements[i];
      return;
    }
  }
  weft_array_free(array);
}

static void free_foreign(WeftForeign *foreign) {
  if (foreign->class->destroy) foreign->class->destroy(foreign);
  weft_block_free(foreign, foreign->class->size);
}

static __attribute__((noinline)) void free_all(WeftValue dead) {
  WeftWorklist later;
  weft_worklist_start(&later);
  for (;;) {
    Orphans orphans = {.later = &later};
    switch (form_of(dead)) {
    case FORM_CELL: free_record(dead.record, 2, &orphans); break;
    case FORM_RECORD:
      free_record(dead.record, weft_shape(dead.record)->field_count, &orphans);
      break;
    case FORM_ARRAY: free_array(dead.array, &orphans); break;
    case FORM_FOREIGN: free_foreign(dead.pointer); break;
    }
    if (weft_is_counted(orphans.next))
      dead = orphans.next;
    else if (later.count)
      dead = weft_worklist_pop(&later);
    else
      break;
  }
  weft_worklist_end(&later);
}

// Whether dropping it is at most a plain decrement.
static inline bool survives_plainly(WeftValue value) {
  return !weft_is_counted(value) || weft_count(value.object) > 1 || weft_count(value.object) == 0;
}

// Most calls free cells whose cars live on. Those need no worklist and no frame.
void weft_release_last(WeftValue value) {
  while (drop(value)) {
    if (form_of(value) != FORM_CELL) return free_all(value);
    WeftRecord *cell = value.record;
    WeftValue car = weft_field(cell, 0);
    if (!survives_plainly(car) || !weft_block_can_wait(weft_record_size(2))) return free_all(value);
    drop(car);
    value = weft_field(cell, 1);
    weft_block_free(cell, weft_record_size(2));
  }
}

// What a shared object reaches is shared already, so the walk stops there.
static inline void mark_shared(WeftWorklist *list, WeftValue value) {
  if (!weft_is_counted(value) || weft_is_shared(value.object)) return;
  value.object->count = -value.object->count;
  weft_worklist_push(list, value);
}

static void share_children(WeftWorklist *list, WeftValue value) {
  switch (form_of(value)) {
  case FORM_CELL:
  case FORM_RECORD:
    for (uint32_t i = weft_shape(value.record)->field_count; i-- > 0;)
      mark_shared(list, weft_field(value.record, i));
    break;
  case FORM_ARRAY:
    if (weft_layout(value.array) != WEFT_BOXED) break;
    for (int64_t i = 0; i < value.array->length; i++)
      mark_shared(list, weft_element(value.array, i));
    break;
  case FORM_FOREIGN: {
    WeftForeign *foreign = value.pointer;
    if (foreign->class->each_value) foreign->class->each_value(foreign, weft_share);
    break;
  }
  }
}

void weft_share(WeftValue value) {
  WeftWorklist list;
  weft_worklist_start(&list);
  mark_shared(&list, value);
  while (list.count) share_children(&list, weft_worklist_pop(&list));
  weft_worklist_end(&list);
}
