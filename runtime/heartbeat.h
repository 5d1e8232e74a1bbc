// Which forks are worth a record, and the heartbeat that keeps that answer fresh.
//
// Each thread has a floor: an address on its stack. Only a fork in a frame above the floor leaves a
// record, so any other costs one comparison. A fork that proves short raises the floor to its own
// frame, and a long one drops it, so it settles where work is coarse enough to repay a record. A
// beat drops every floor. Threads that look for work beat, and while all of them sleep, a timer.
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

extern _Thread_local _Atomic uintptr_t weft_fork_floor;

static inline bool weft_is_above_floor(const void *frame) {
  return (uintptr_t)frame > atomic_load_explicit(&weft_fork_floor, memory_order_relaxed);
}

// From now on, beats reach the calling thread.
void weft_heartbeat_attach(void);
// Moves the floor for work in this frame that has taken so long.
void weft_settle_floor(const void *frame, int64_t nanoseconds);
void weft_beat(void);
// Makes sure that a beat will come, and with it a thread for any task on offer.
void weft_request_beat(void);
// Beats grow rarer while they lead to nothing. This brings them back to WEFT_HEARTBEAT_US.
void weft_quicken_heartbeat(void);
