// What the threads did: the trace of WEFT_TRACE, and the task counts of WEFT_STATS.
#pragma once

#include "value.h"

#include <time.h>

static inline int64_t weft_nanoseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

// Starts a trace in Chrome's format, which is finished however the program ends.
bool weft_timeline_open(const char *path);

// Work that other threads may take.
void weft_count_tasks(int count);
// Gives what weft_task_ended needs.
int64_t weft_task_began(void);
// The site is the fork or loop that made the task. A stolen task is one that another thread made.
void weft_task_ended(int64_t began, uint32_t site, bool was_stolen);

extern bool weft_is_tracing; // the functions below are only for then
// One step of an actor of this name, which is NULL for the top level.
void weft_timeline_step(int64_t began, WeftArray *name);
// A message is an arrow from where it was put in an inbox to the step that takes it.
typedef enum { WEFT_ARROW_TAIL, WEFT_ARROW_HEAD } WeftArrowEnd;
void weft_timeline_arrow(WeftValue name, const void *letter, WeftArrowEnd end);

void weft_print_task_stats(int workers);
