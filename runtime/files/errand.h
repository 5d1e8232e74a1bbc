// Errands: work that idle threads do ahead of a loop or behind it, such as decoding and encoding.
// Whoever waits for an errand does errands meanwhile, so they need no thread of their own.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// Errands that take turns. It starts zeroed.
typedef struct {
  bool is_busy;
  bool has_ended; // its remaining errands do nothing
} WeftSeries;

typedef struct WeftErrand WeftErrand;
struct WeftErrand {
  // An errand's two steps; either may be NULL. The first steps of a series run one at a time, in
  // the order of posting, until one gives false or fails.
  bool (*in_turn)(WeftErrand *self);
  void (*at_will)(WeftErrand *self);
  WeftSeries *series;
  uint32_t site; // where its failure is reported

  enum { WEFT_ERRAND_DONE, WEFT_ERRAND_WAITING, WEFT_ERRAND_RUNNING } state;
  char *failure;
  WeftErrand *next;
};

enum { WEFT_MOST_ERRANDS = 10 };
// How many errands of one series it takes to keep the threads busy.
int weft_errands_in_flight(void);

// Wakes no thread, so a file of one piece needs none. weft_errands_offer does that.
void weft_errand_post(WeftErrand *errand);
void weft_errands_offer(void);
// Returns once it is done, or raises its failure.
void weft_errand_await(WeftErrand *errand);
// Returns once it is not running and never will.
void weft_errand_cancel(WeftErrand *errand);
