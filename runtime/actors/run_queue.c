// A short queue is served oldest first. A long one is served newest first, so that a tree of actors
// unfolds depth first and stays small; the oldest still gets a turn now and then, so none starves.
#include "actors/run_queue.h"

#include "settings.h"

enum { SHORT_QUEUE = 256, TURNS_BETWEEN_OLDEST = 1024, FIRST_CAPACITY = 64 };

static WeftActor **place(const WeftRunQueue *queue, uint64_t position) {
  return &queue->ring[(queue->first + position) & (queue->capacity - 1)];
}

static void grow(WeftRunQueue *queue) {
  uint64_t capacity = queue->capacity ? 2 * queue->capacity : FIRST_CAPACITY;
  WeftActor **ring = weft_reallocate(NULL, capacity * sizeof(WeftActor *));
  for (uint64_t i = 0; i < queue->capacity; i++) ring[i] = *place(queue, i);
  free((void *)queue->ring);
  queue->ring = ring;
  queue->first = 0;
  queue->capacity = capacity;
}

void weft_queue_add(WeftRunQueue *queue, WeftActor *actor) {
  weft_spin_lock(&queue->lock);
  uint64_t length = weft_queue_length(queue);
  if (length == queue->capacity) grow(queue);
  *place(queue, length) = actor;
  atomic_store_explicit(&queue->length, length + 1, memory_order_relaxed);
  weft_spin_unlock(&queue->lock);
}

// The oldest fills the gap, unless the newest is taken.
static WeftActor *remove_at(WeftRunQueue *queue, uint64_t position) {
  uint64_t length = weft_queue_length(queue);
  WeftActor *actor = *place(queue, position);
  if (position + 1 < length) {
    *place(queue, position) = *place(queue, 0);
    queue->first++;
  }
  atomic_store_explicit(&queue->length, length - 1, memory_order_relaxed);
  return actor;
}

static uint64_t next_position(WeftRunQueue *queue) {
  uint64_t length = weft_queue_length(queue);
  uint64_t taken = atomic_load_explicit(&queue->taken, memory_order_relaxed) + 1;
  atomic_store_explicit(&queue->taken, taken, memory_order_relaxed);
  if (weft_settings.shuffle_seed) return weft_shuffled(taken) % length;
  return length <= SHORT_QUEUE || taken % TURNS_BETWEEN_OLDEST == 0 ? 0 : length - 1;
}

static WeftActor *take(WeftRunQueue *queue, bool is_own) {
  if (!weft_queue_length(queue)) return NULL;
  weft_spin_lock(&queue->lock);
  WeftActor *actor =
      weft_queue_length(queue) ? remove_at(queue, is_own ? next_position(queue) : 0) : NULL;
  weft_spin_unlock(&queue->lock);
  return actor;
}

WeftActor *weft_queue_take(WeftRunQueue *queue) { return take(queue, true); }
WeftActor *weft_queue_steal(WeftRunQueue *queue) { return take(queue, false); }
