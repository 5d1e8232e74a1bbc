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

// ---- Freeing ----
//
// Most of what dies is small and shallow, and for that plain recursion is quickest. `depth` is how
// much further it may go: what lies deeper waits on a worklist. A list's cells are a loop.

enum { MOST_DEPTH = 64 };

static inline void free_dead(WeftValue dead, int depth);

static inline void release(WeftValue value, int depth) {
  if (drop(value)) free_dead(value, depth);
}

static __attribute__((noinline)) void free_later(WeftValue dead) {
  static _Thread_local WeftWorklist waiting;
  bool is_first = !waiting.items;
  if (is_first) weft_worklist_start(&waiting);
  weft_worklist_push(&waiting, dead);
  if (!is_first) return;
  while (waiting.count) free_dead(weft_worklist_pop(&waiting), MOST_DEPTH);
  weft_worklist_end(&waiting);
  waiting.items = NULL;
}

static __attribute__((noinline)) void free_cells(WeftValue dead, int depth) {
  do {
    WeftRecord *cell = dead.record;
    WeftValue car = weft_field(cell, 0);
    dead = weft_field(cell, 1);
    weft_block_free(cell, weft_record_size(2));
    release(car, depth);
    if (!drop(dead)) return;
  } while (weft_form_of(dead) == WEFT_FORM_CELL);
  free_dead(dead, depth);
}

// Gives up a reference if that is at most a plain decrement, and says whether it did.
static inline bool drop_plainly(WeftValue value) {
  if (!weft_is_counted(value)) return true;
  int32_t count = weft_count(value.object);
  if (count > 1) value.object->count = count - 1;
  return count > 1 || count == 0;
}

// Cells whose cars live on need no frame, and the head of their free list stays in a register.
static __attribute__((noinline)) void free_plain_cells(WeftValue dead, int depth) {
  WeftFreeBlock **list = &weft_free_lists[weft_size_class(weft_record_size(2))], *head = *list;
  int64_t waiting = weft_free_list_depth(weft_record_size(2));
  while (waiting < WEFT_FREE_LIST_DEPTH && drop_plainly(weft_field(dead.record, 0))) {
    WeftFreeBlock *block = dead.pointer;
    dead = weft_field(dead.record, 1);
    *block = (WeftFreeBlock){.next = head, .depth = ++waiting};
    *list = head = block;
    if (!drop(dead)) return;
    if (weft_form_of(dead) != WEFT_FORM_CELL) return free_dead(dead, depth);
  }
  free_cells(dead, depth);
}

// Gives up the fields from `index` on, and then the record.
static __attribute__((noinline)) void free_fields(WeftRecord *record, uint32_t index, int depth) {
  uint32_t count = weft_shape(record)->field_count;
  for (; index + 1 < count; index++) release(weft_field(record, index), depth);
  WeftValue last = weft_field(record, index);
  weft_block_free(record, weft_record_size(count));
  release(last, depth);
}

// Needs no frame until some field dies.
static __attribute__((noinline)) void free_record(WeftRecord *record, int depth) {
  uint32_t count = weft_shape(record)->field_count, index = 0;
  for (const WeftFieldPair *pair = record->pairs; index < count; pair++) {
    if (!drop_plainly(weft_pair_field(pair, 0))) return free_fields(record, index, depth);
    if (++index == count) break;
    if (!drop_plainly(weft_pair_field(pair, 1))) return free_fields(record, index, depth);
    index++;
  }
  weft_block_free(record, weft_record_size(count));
}

static __attribute__((noinline)) void free_boxed_array(WeftArray *array, int depth) {
  const WeftValue *elements = array->data;
  for (int64_t i = array->length; i-- > 0;) release(elements[i], depth);
  weft_array_free(array);
}

static __attribute__((noinline)) void free_foreign(WeftForeign *foreign) {
  const WeftClass *class = foreign->class;
  if (class->destroy) class->destroy(foreign);
  if (class->size) weft_block_free(foreign, class->size);
}

static inline void free_dead(WeftValue dead, int depth) {
  if (__builtin_expect(--depth == 0, 0)) return free_later(dead);
  switch (weft_form_of(dead)) {
  case WEFT_FORM_CELL: return free_plain_cells(dead, depth);
  case WEFT_FORM_RECORD: return free_record(dead.record, depth);
  case WEFT_FORM_FOREIGN: return free_foreign(dead.pointer);
  case WEFT_FORM_ARRAY:
    if (weft_layout(dead.array) == WEFT_BOXED) return free_boxed_array(dead.array, depth);
    return weft_array_free(dead.array);
  }
}

void weft_release_last(WeftValue value) {
  if (drop(value)) free_dead(value, MOST_DEPTH);
}

void weft_retain_value(WeftValue value) { weft_retain(value); }
void weft_release_value(WeftValue value) { weft_release(value); }

// ---- Sharing ----

// What a shared object reaches is shared already, so the walk stops there.
static inline void mark_shared(WeftWorklist *list, WeftValue value) {
  if (!weft_is_counted(value) || weft_is_shared(value.object)) return;
  value.object->count = -value.object->count;
  weft_worklist_push(list, value);
}

static void share_children(WeftWorklist *list, WeftValue value) {
  switch (weft_form_of(value)) {
  case WEFT_FORM_CELL:
  case WEFT_FORM_RECORD:
    for (uint32_t i = weft_shape(value.record)->field_count; i-- > 0;)
      mark_shared(list, weft_field(value.record, i));
    break;
  case WEFT_FORM_ARRAY:
    if (weft_layout(value.array) != WEFT_BOXED) break;
    for (int64_t i = 0; i < value.array->length; i++)
      mark_shared(list, weft_element(value.array, i));
    break;
  case WEFT_FORM_FOREIGN: {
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
