// The pool of threads. Workers start when a job first needs them, and sleep when there is none.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// WEFT_THREADS, or the CPUs that this process may use.
int weft_thread_count(void);
int weft_worker_count(void); // those started so far
bool weft_has_dormant_workers(void); // asleep, or not yet started
bool weft_has_idle_threads(void); // dormant, or looking for work
void weft_rouse_workers(void);

// Whether a wait is over. If it is not and `would_sleep` is set, whoever ends it must then call
// weft_rouse_workers.
typedef bool WeftWaitTest(void *data, bool would_sleep);
// Does other threads' work, or sleeps, until the test holds. With none, it never returns.
void weft_help_until(WeftWaitTest *is_over, void *data);

// A clock that is cheap to read and counts a few thousand to the microsecond.
static inline uint64_t weft_ticks(void) { return __builtin_ia32_rdtsc(); }

// Whether a job of this many ticks, offered now, would get help that repays the offer.
bool weft_worth_sharing(float ticks);

// Calls `run` once for each piece, on whichever threads are free, and returns when all are done.
// A thread tends to get the same pieces each time, so repeated loops find their data in its cache.
void weft_run_pieces(int count, void (*run)(void *data, int piece), void *data);
// The same, but on this thread alone unless a job of so many ticks is worth sharing.
void weft_run_pieces_if_worthwhile(int count, void (*run)(void *data, int piece), void *data,
                                   float ticks);

// Has some idle worker call `run` soon, and does not wait. It is for work that the caller would
// otherwise do itself later, such as decoding ahead: with one thread it is never called.
void weft_offer_errands(void (*run)(void));

// ---- Brief jobs. One that takes microseconds is dominated by cache misses between cores, so each
// worker is handed one piece directly, and told what memory to ask for all at once. ----

enum { WEFT_HOT_LINES = 11 };
typedef struct {
  void (*run)(void *data, int piece);
  void *data;
  uint32_t site; // names it in a trace
  const void *hot[WEFT_HOT_LINES]; // what a piece reads first; the unused ones are NULL
} WeftHandOff;

// Whether this thread may hand off now: it is the first, in no job, and every worker is awake.
bool weft_can_hand_off(void);
// The ticks that a worker's piece has lately lost on the way there and back.
float weft_hand_off_lag(void);
// As weft_run_pieces, with at most one piece for each thread. The pieces may offer no jobs.
void weft_hand_off(int count, const WeftHandOff *job);
