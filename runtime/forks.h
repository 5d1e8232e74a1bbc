// Forks: work that its thread will do later, unless another thread takes it first.
//
//   values = weft_fork_room(count, frame);    if NULL, there is no fork
//   store the inputs in values;  weft_fork(task);
//   do the work that comes before it;
//   if (weft_join()) the results are in values; else do the task's work too
//
// Forks nest. A task's failure is raised at its join, so failures keep the order of one thread.
#pragma once

#include "value.h"

enum {
  WEFT_TASK_EXPLICIT = 1 << 0, // the program asked for it, so its inputs are shared at once
  WEFT_TASK_BLOCKS = 1 << 1, // it may wait for input or output, so it gets a thread at once
};

typedef struct {
  void (*run)(WeftValue *values); // borrows the inputs, and leaves owned results in their place
  // Makes the inputs fit for another thread. The forking thread calls it, on a heartbeat. May be
  // NULL.
  void (*share)(WeftValue *values);
  uint32_t site, flags;
} WeftTask;

// Whether this frame is above the floor, in a program with more than one thread.
bool weft_may_fork(const void *frame);
// `frame` is the caller's if it found that above weft_fork_floor, and NULL if it always forks.
WeftValue *weft_fork_room(int64_t count, const void *frame);
void weft_fork(const WeftTask *task);
bool weft_join(void);
// Instead of weft_join, if the task's work is not wanted. It may have been done in part.
void weft_cancel_fork(void);

// ---- For the scheduler, the heartbeat and failures ----

// Takes the oldest task on offer that this thread may run; NULL if there is none.
struct WeftFork *weft_steal_fork(void);
void weft_run_stolen(struct WeftFork *fork);
typedef struct {
  struct WeftFork *running, *awaited; // the stolen task that a thread is in; the one it waits for
} WeftPlaceInTasks;
// These two surround work that is no part of the thread's current task.
WeftPlaceInTasks weft_leave_task(void);
void weft_return_to_task(WeftPlaceInTasks place);
// The nanoseconds since the oldest task on offer was forked, or -1 if there is none.
int64_t weft_longest_offer(void);
// Cancels the forks that a jump to weft_catcher would leave behind.
void weft_unwind_forks(void);
