// Allocating objects and counting references to them.
#pragma once

#include "access.h"
#include "support.h"

// weft_allocate, with its fast path in line. Every block counts as a live object until it is freed.
static inline void *weft_block_new(size_t size) {
  WeftFreeBlock *block = size <= WEFT_LARGEST_SMALL ? weft_free_lists[weft_size_class(size)] : NULL;
  if (!block || !block->next) return weft_allocate(size);
  weft_free_lists[weft_size_class(size)] = block->next;
  return block;
}

// For a thread that frees what others allocate, and would otherwise hoard it.
void weft_free_lists_trim(void);

static inline int64_t weft_free_list_depth(size_t size) {
  return weft_free_lists[weft_size_class(size)]->depth;
}

// Whether a free list has room for a block of this size.
static inline bool weft_block_can_wait(size_t size) {
  return size <= WEFT_LARGEST_SMALL && weft_free_list_depth(size) < WEFT_FREE_LIST_DEPTH;
}

// `size` is as it was given when the block was made.
static inline void weft_block_free(void *pointer, size_t size) {
  if (!weft_block_can_wait(size)) return weft_block_return(pointer);
  WeftFreeBlock **list = &weft_free_lists[weft_size_class(size)], *block = pointer;
  *block = (WeftFreeBlock){.next = *list, .depth = weft_free_list_depth(size) + 1};
  *list = block;
}

// The fields are uninitialised.
static inline WeftRecord *weft_record_new(uint32_t shape, uint32_t field_count) {
  WeftRecord *record = weft_block_new(weft_record_size(field_count));
  record->header = (WeftObject){.count = 1, .shape = shape};
  return record;
}

// Element sizes are powers of two, and a shift is far cheaper than a division.
static inline int64_t weft_elements_in(size_t bytes, WeftLayout layout) {
  return (int64_t)(bytes >> __builtin_ctzl(weft_element_size(layout)));
}

// An array that is one small block, with room for at least that many bytes of elements.
static inline WeftArray *weft_small_array(WeftLayout layout, int64_t length, size_t bytes) {
  size_t room = weft_size_class(bytes ? bytes : 1) * WEFT_SIZE_STEP;
  WeftArray *array = weft_block_new(sizeof *array + room);
  *array = (WeftArray){.header = {.count = 1, .shape = layout},
                       .length = length,
                       .data = array + 1,
                       .capacity = weft_elements_in(room, layout)};
  return array;
}

// Zeroed, apart from the WeftForeign that it starts with.
void *weft_foreign_new(const WeftClass *class);

// realloc that fails clearly, for memory that is no object. `free` releases it.
void *weft_reallocate(void *memory, size_t size);

// From now on this new object is never freed, and is not reported as live.
void weft_make_immortal(WeftObject *object);

static inline int32_t weft_count(const WeftObject *object) {
  return __atomic_load_n(&object->count, __ATOMIC_RELAXED);
}
// Whether other threads may reach it. Whatever is stored in it must first go to weft_share.
static inline bool weft_is_shared(const WeftObject *object) { return weft_count(object) <= 0; }

static inline WeftValue weft_retain(WeftValue value) {
  if (!weft_is_counted(value)) return value;
  int32_t count = weft_count(value.object);
  if (count > 0)
    value.object->count = count + 1;
  else if (count < 0)
    weft_retain_shared(value.object);
  return value;
}

static inline void weft_release(WeftValue value) {
  if (!weft_is_counted(value)) return;
  int32_t count = weft_count(value.object);
  if (count > 1)
    value.object->count = count - 1;
  else if (count != 0)
    weft_release_last(value);
}

// For a string, a byte string, a vector or a builder.
static inline WeftArray *weft_retain_array(WeftArray *array) {
  return weft_retain(weft_tagged(WEFT_VECTOR, array)).array;
}
static inline void weft_release_array(WeftArray *array) {
  weft_release(weft_tagged(WEFT_VECTOR, array));
}
