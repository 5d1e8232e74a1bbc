// The slow paths of allocation, on mimalloc, and the figures of WEFT_STATS.
//
// The fast paths count nothing. The live objects are the blocks that mimalloc has handed out, less
// those that wait on some thread's free lists.
#include "process.h"
#include "runtime.h"

#include <inttypes.h>
#include <mimalloc.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

enum { BYTES_BETWEEN_CHECKS = 16 << 20 };

static WeftFreeBlock list_end;
_Thread_local WeftFreeBlock *weft_free_lists[] = {[0 ... WEFT_SIZE_CLASSES - 1] = &list_end};
bool weft_keeps_stats;

// Relaxed throughout: the totals are read only when the other threads are idle.
static _Atomic int64_t blocks_out, bytes_allocated;

typedef struct ThreadLists {
  WeftFreeBlock **lists;
  struct ThreadLists *next;
} ThreadLists;
static ThreadLists *_Atomic all_threads;

static void count_blocks(int change) {
  if (weft_keeps_stats) atomic_fetch_add_explicit(&blocks_out, change, memory_order_relaxed);
}

static __attribute__((noinline)) void review_heap(size_t bytes) {
  // A heap that has grown this far gains from huge pages, which would slow a small program down.
  mi_option_enable(mi_option_large_os_pages);
  if (weft_memory_has_room(bytes)) return;
  weft_buffers_drop_spares();
  if (!weft_memory_has_room(bytes)) weft_fail_memory();
}

void weft_note_allocation(size_t bytes) {
  static _Thread_local size_t unchecked;
  if (weft_keeps_stats)
    atomic_fetch_add_explicit(&bytes_allocated, (int64_t)bytes, memory_order_relaxed);
  unchecked += bytes;
  if (unchecked < BYTES_BETWEEN_CHECKS) return;
  unchecked = 0;
  review_heap(bytes);
}

void *weft_allocate(size_t size) {
  size = weft_size_class(size) * WEFT_SIZE_STEP; // a block may come back for any size of its class
  weft_note_allocation(size);
  void *block = mi_malloc(size);
  if (!block) weft_fail_memory();
  count_blocks(1);
  return block;
}

void *weft_block_take(size_t size) { return weft_block_new(size); }

void weft_block_return(void *block) {
  count_blocks(-1);
  mi_free(block);
}

void weft_free_lists_trim(void) {
  enum { KEPT = 1024 };
  for (WeftFreeBlock **list = weft_free_lists; list < weft_free_lists + WEFT_SIZE_CLASSES; list++)
    for (WeftFreeBlock *block; (block = *list) && block->depth > KEPT; weft_block_return(block))
      *list = block->next;
}

void *weft_foreign_new(const WeftClass *class) {
  WeftForeign *foreign = memset(weft_block_new(class->size), 0, class->size);
  *foreign = (WeftForeign){.header.count = 1, .class = class};
  return foreign;
}

void *weft_reallocate(void *memory, size_t size) {
  weft_note_allocation(size);
  void *moved = realloc(memory, size ? size : 1);
  if (!moved) weft_fail_memory();
  return moved;
}

void weft_make_immortal(WeftObject *object) {
  object->count = 0;
  count_blocks(-1);
}

void weft_memory_attach_thread(void) {
  static _Thread_local ThreadLists own;
  own = (ThreadLists){weft_free_lists, all_threads};
  while (!atomic_compare_exchange_weak(&all_threads, &own.next, &own)) continue;
}

int64_t weft_live_objects(void) {
  int64_t live = blocks_out;
  for (const ThreadLists *thread = all_threads; thread; thread = thread->next)
    for (int i = 0; i < WEFT_SIZE_CLASSES; i++) live -= thread->lists[i]->depth;
  return live;
}

void weft_print_memory_stats(void) {
  struct rusage usage;
  getrusage(RUSAGE_SELF, &usage);
  fprintf(stderr, "bytes allocated: %" PRId64 "\npeak memory: %ld\nlive objects: %" PRId64 "\n",
          (int64_t)bytes_allocated, usage.ru_maxrss * 1024, weft_live_objects());
}
