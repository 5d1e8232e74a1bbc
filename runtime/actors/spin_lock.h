// A lock of one byte, for what is held only for a few instructions.
#pragma once

#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>

typedef atomic_bool WeftSpinLock;

static inline void weft_spin_lock(WeftSpinLock *lock) {
  enum { SPINS_BEFORE_YIELD = 128 }; // by then the holder has probably lost its CPU
  while (atomic_exchange_explicit(lock, true, memory_order_acquire))
    for (unsigned spins = 1; atomic_load_explicit(lock, memory_order_relaxed); spins++)
      spins % SPINS_BEFORE_YIELD ? __builtin_ia32_pause() : (void)sched_yield();
}

static inline void weft_spin_unlock(WeftSpinLock *lock) {
  atomic_store_explicit(lock, false, memory_order_release);
}
