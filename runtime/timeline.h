// What the threads did: the trace of WEFT_TRACE, and the task counts of WEFT_STATS.
#pragma once

#include <stdbool.h>
#include <stdint.h>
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

void weft_print_task_stats(int workers);
