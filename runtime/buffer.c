// The buffers of large arrays.
//
// Touching a fresh page costs ten times as much as rewriting a used one, and mimalloc gives huge
// blocks straight back to the system. So those are mapped here, and kept as spares once freed.
#include "process.h"
#include "runtime.h"

#include <mimalloc.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>

enum {
  ALIGNMENT = 64,
  PAGE = 4096,
  HUGE_PAGE = 2 << 20,
  SMALLEST_MAPPED = 256 << 10,
  SMALLEST_HUGE = 2 * HUGE_PAGE,
  MAX_SPARES = 64,
  MAX_WASTE = 4, // a buffer may be this many times larger than what it holds
};

typedef struct {
  size_t size; // of the whole block, this header and the slack included
  pthread_t last_user; // of a spare, in whose cache it may still be
  _Alignas(ALIGNMENT) char data[];
} Buffer;

static Buffer *buffer_of(const void *data) { return (Buffer *)data - 1; }
static bool is_mapped(size_t size) { return size >= SMALLEST_MAPPED; }

static size_t size_for(size_t bytes) {
  size_t size = sizeof(Buffer) + bytes + WEFT_BUFFER_SLACK;
  size_t unit = size >= SMALLEST_HUGE ? HUGE_PAGE : is_mapped(size) ? PAGE : ALIGNMENT;
  return (size + unit - 1) & -unit;
}

size_t weft_buffer_room(const void *buffer) {
  return buffer_of(buffer)->size - sizeof(Buffer) - WEFT_BUFFER_SLACK;
}

// ---- Spares ----

static struct {
  pthread_mutex_t lock;
  Buffer *items[MAX_SPARES]; // the oldest first
  int count;
  size_t bytes;
} spares = {.lock = PTHREAD_MUTEX_INITIALIZER};

static Buffer *remove_spare(int index) {
  Buffer *buffer = spares.items[index];
  spares.count--;
  spares.bytes -= buffer->size;
  for (int i = index; i < spares.count; i++) spares.items[i] = spares.items[i + 1];
  return buffer;
}

static void unmap(Buffer *buffer) { munmap(buffer, buffer->size); }

// For a buffer that fits a core's cache, this thread's own beats another's. Then large enough
// beats too small, and the nearer the better.
static bool fits_better(const Buffer *a, const Buffer *b, size_t wanted) {
  bool is_own = pthread_equal(a->last_user, pthread_self());
  if (wanted < SMALLEST_HUGE && is_own != !!pthread_equal(b->last_user, pthread_self()))
    return is_own;
  return a->size >= wanted && b->size >= wanted ? a->size <= b->size : a->size >= b->size;
}

// The spare of at most `largest` bytes that is nearest to `wanted`, or NULL. It may be too small.
static Buffer *take_spare(size_t wanted, size_t largest) {
  pthread_mutex_lock(&spares.lock);
  int best = -1;
  for (int i = 0; i < spares.count; i++) {
    size_t size = spares.items[i]->size;
    if (size <= largest && (best < 0 || fits_better(spares.items[i], spares.items[best], wanted)))
      best = i;
  }
  Buffer *buffer = best < 0 ? NULL : remove_spare(best);
  pthread_mutex_unlock(&spares.lock);
  return buffer;
}

static void keep_spare(Buffer *buffer) {
  size_t budget = weft_memory_limit() / 4;
  if (buffer->size > budget) return unmap(buffer);
  pthread_mutex_lock(&spares.lock);
  while (spares.count == MAX_SPARES || spares.bytes + buffer->size > budget) unmap(remove_spare(0));
  buffer->last_user = pthread_self();
  spares.items[spares.count++] = buffer;
  spares.bytes += buffer->size;
  pthread_mutex_unlock(&spares.lock);
}

void weft_buffers_drop_spares(void) {
  for (Buffer *spare; (spare = take_spare(0, SIZE_MAX));) unmap(spare);
}

// ---- Mapping ----

static Buffer *try_mapping(Buffer *old, size_t size) {
  if (old) return mremap(old, old->size, size, MREMAP_MAYMOVE);
  return mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

// Makes `old`, which may be NULL, at least this large. Its pages move with it and are not copied.
static Buffer *extend_mapping(Buffer *old, size_t size) {
  if (old && old->size >= size) return old;
  weft_note_allocation(size - (old ? old->size : 0));
  Buffer *buffer = try_mapping(old, size);
  if (buffer == MAP_FAILED) {
    weft_buffers_drop_spares();
    buffer = try_mapping(old, size);
  }
  if (buffer == MAP_FAILED) weft_fail_memory();
  if (size >= SMALLEST_HUGE) madvise(buffer, size, MADV_HUGEPAGE);
  buffer->size = size;
  return buffer;
}

// ---- Buffers ----

void *weft_buffer_new(size_t bytes) {
  size_t size = size_for(bytes);
  if (is_mapped(size)) return extend_mapping(take_spare(size, size * MAX_WASTE), size)->data;
  weft_note_allocation(size);
  Buffer *buffer = mi_malloc_aligned(size, ALIGNMENT);
  if (!buffer) weft_fail_memory();
  buffer->size = size;
  return buffer->data;
}

void weft_buffer_free(void *buffer) {
  if (is_mapped(buffer_of(buffer)->size))
    keep_spare(buffer_of(buffer));
  else
    mi_free(buffer_of(buffer));
}

static void *move_to(void *to, void *from, size_t used) {
  memcpy(to, from, used);
  weft_buffer_free(from);
  return to;
}

void *weft_buffer_grow(void *buffer, size_t used, size_t bytes) {
  size_t size = size_for(bytes);
  if (is_mapped(buffer_of(buffer)->size)) return extend_mapping(buffer_of(buffer), size)->data;
  if (!is_mapped(size)) return move_to(weft_buffer_new(bytes), buffer, used);
  // Nobody knows how far it will grow. The largest spare is often its twin from the last round.
  return move_to(extend_mapping(take_spare(SIZE_MAX, SIZE_MAX), size)->data, buffer, used);
}

void *weft_buffer_trim(void *buffer, size_t used) {
  if (buffer_of(buffer)->size <= size_for(used) * MAX_WASTE) return buffer;
  return move_to(weft_buffer_new(used), buffer, used);
}
