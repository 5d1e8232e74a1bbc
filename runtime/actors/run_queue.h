// The actors that are ready to run: a queue for each thread that has run any.
#pragma once

#include "actors/actor.h"

typedef struct {
  _Alignas(128) WeftSpinLock lock;
  _Atomic uint64_t length, taken; // written under the lock; thieves glance at them without it
  uint64_t first, capacity;
  WeftActor **ring;
} WeftRunQueue;

void weft_queue_add(WeftRunQueue *queue, WeftActor *actor);
// These give NULL if it is empty.
WeftActor *weft_queue_take(WeftRunQueue *queue);
WeftActor *weft_queue_steal(WeftRunQueue *queue);

static inline uint64_t weft_queue_length(const WeftRunQueue *queue) {
  return atomic_load_explicit(&queue->length, memory_order_relaxed);
}
