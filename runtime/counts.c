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

// Each of these frees a dead object, and gives one that died with it: a value that is not counted
// if none did. Any others go on the worklist.

static inline WeftValue drop_field(WeftValue next, WeftValue field, WeftWorklist *later) {
  if (!drop(field)) return next;
  if (weft_is_counted(next)) weft_worklist_push(later, next);
  return field;
}

// The first field is freed first, so a list of records keeps the worklist short.
static inline WeftValue free_record(WeftRecord *record, uint32_t field_count, WeftWorklist *later) {
  WeftValue next = weft_null();
  if (field_count % 2) next = drop_field(next, weft_field(record, field_count - 1), later);
  for (uint32_t pair = field_count / 2; pair-- > 0;) {
    next = drop_field(next, weft_field(record, 2 * pair + 1), later);
    next = drop_field(next, weft_field(record, 2 * pair), later);
  }
  weft_block_free(record, weft_record_size(field_count));
  return next;
}

// Stops at an element that dies, leaving the shortened array on the worklist.
static inline WeftValue free_array(WeftArray *array, WeftWorklist *later) {
  if (weft_layout(array) == WEFT_BOXED) {
    const WeftValue *elements = array->data;
    for (int64_t i = array->length; i-- > 0;) {
      if (!drop(elements[i])) continue;
      array->length = i;
      weft_worklist_push(later, weft_tagged(WEFT_VECTOR, array));
      return elements[i];
    }
  }
  weft_array_free(array);
  return weft_null();
}

static WeftValue free_foreign(WeftForeign *foreign) {
  const WeftClass *class = foreign->class;
  if (class->destroy) class->destroy(foreign);
  if (class->size) weft_block_free(foreign, class->size);
  return weft_null();
}

static inline WeftValue free_one(WeftValue dead, WeftWorklist *later) {
  switch (form_of(dead)) {
  case FORM_CELL: return free_record(dead.record, 2, later);
  case FORM_RECORD: return free_record(dead.record, weft_shape(dead.record)->field_count, later);
  case FORM_ARRAY: return free_array(dead.array, later);
  case FORM_FOREIGN: break;
  }
  return free_foreign(dead.pointer);
}

static __attribute__((noinline)) void free_all(WeftValue dead) {
  WeftWorklist later;
  weft_worklist_start(&later);
  for (;;) {
    dead = free_one(dead, &later);
    if (weft_is_counted(dead)) continue;
    if (later.count == 0) break;
    dead = weft_worklist_pop(&later);
  }
  weft_worklist_end(&later);
}

// Gives up a reference if that is at most a plain decrement, and says whether it did.
static inline bool drop_plainly(WeftValue value) {
  if (!weft_is_counted(value)) return true;
  int32_t count = weft_count(value.object);
  if (count > 1) value.object->count = count - 1;
  return count > 1 || count == 0;
}

// Most calls free only cells whose cars live on. Those need no worklist and no frame, and the head
// of their free list stays in a register.
void weft_release_last(WeftValue value) {
  WeftFreeBlock **list = &weft_free_lists[weft_size_class(weft_record_size(2))], *head = *list;
  int64_t depth = weft_free_list_depth(weft_record_size(2));
  bool is_dead = drop(value);
  while (is_dead && form_of(value) == FORM_CELL && depth < WEFT_FREE_LIST_DEPTH &&
         drop_plainly(weft_field(value.record, 0))) {
    WeftFreeBlock *block = value.pointer;
    value = weft_field(value.record, 1);
    *block = (WeftFreeBlock){.next = head, .depth = ++depth};
    head = block;
    is_dead = drop(value);
  }
  *list = head;
  if (is_dead) free_all(value);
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
