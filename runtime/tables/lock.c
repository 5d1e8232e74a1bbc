// See lock.h. A reader announces itself and then looks for a writer, and a writer does the reverse.
// With sequentially consistent operations, at least one of the two sees the other.
#include "lock.h"

#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

enum { STRIPES = 64, CACHE_LINE = 64 };

static struct {
  _Alignas(CACHE_LINE) atomic_int count;
} readers[STRIPES];
static atomic_uint threads_seen;
static _Alignas(CACHE_LINE) atomic_bool has_writer;

static _Thread_local atomic_int *own_count;
static _Thread_local int depth;
static _Thread_local bool is_writer;

void weft_tables_lock_to_read(void) {
  if (depth++) return;
  if (!own_count) own_count = &readers[threads_seen++ % STRIPES].count;
  for (++*own_count; has_writer; ++*own_count) {
    --*own_count;
    while (has_writer) sched_yield();
  }
}

void weft_tables_lock_to_write(void) {
  while (atomic_exchange(&has_writer, true)) sched_yield();
  for (unsigned i = 0; i < threads_seen && i < STRIPES; i++)
    while (readers[i].count) sched_yield();
  depth++;
  is_writer = true;
}

// Release: what was done under the lock is seen by whoever takes it next.
void weft_tables_unlock(void) {
  if (--depth) return;
  if (is_writer)
    atomic_store_explicit(&has_writer, false, memory_order_release);
  else
    atomic_fetch_sub_explicit(own_count, 1, memory_order_release);
  is_writer = false;
}
