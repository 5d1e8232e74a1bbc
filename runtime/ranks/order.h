// Loops across ranks. Rank 0 sends an order, which is a kernel and its inputs, and deals out its
// shares in turn. A rank cuts a share into pieces for its threads, and returns their partial
// states.
//
// Rank 0 merges them in order, just as it does its own. Whatever does not come back, because it
// failed, stopped the loop or is late, rank 0 computes itself. So no result depends on the ranks.
#pragma once

#include "files/lines.h"
#include "pieces.h"
#include "ranks/job.h"

// What a share is of: for a range, indices; for a file, the one batch of the window `start`.
typedef struct {
  int64_t start, end, grain;
} WeftStretch;

// What a rank returned for a share.
typedef struct {
  WeftStretch stretch; // the indices that it ran, and how it cut them
  size_t size;
  char partials[];
} WeftResult;

typedef struct WeftOrder WeftOrder;

// What an input of a kernel is, as it runs on one batch of a file after another.
typedef enum { WEFT_INPUT_FIXED, WEFT_INPUT_BATCH, WEFT_INPUT_LENGTH } WeftInputRole;

static inline WeftInputRole weft_role_of(WeftValue input, const WeftBatch *batch) {
  if (batch && weft_as_batch(input) == batch) return WEFT_INPUT_BATCH;
  return batch && weft_eq(input, weft_int(batch->length)) ? WEFT_INPUT_LENGTH : WEFT_INPUT_FIXED;
}

// ---- order.c, on rank 0 ----

// The share of this number; false if there is none.
typedef bool WeftDealer(void *data, int64_t number, WeftStretch *stretch);

typedef struct {
  WeftDealer *deal;
  void *data;
  float ticks; // that the whole job would take here
  const WeftBatch *batch; // that the kernel is running on, if the shares are later ones; or NULL
} WeftTerms;

// NULL if its inputs cannot travel, or would take too long to.
WeftOrder *weft_order_open(const WeftRun *run, WeftTerms terms);
void weft_order_close(WeftOrder *order);
// Call this for each share in turn. Gives its result, from malloc, or NULL if it is to be run here.
WeftResult *weft_order_collect(WeftOrder *order, int64_t number);
// Merges the result into the run's state, and frees it. Gives false if the body stopped the loop.
bool weft_order_merge(WeftOrder *order, WeftRun *run, WeftResult *result);

// ---- spread.c, on rank 0 ----

WeftSpreading weft_spread(WeftRun *run, int64_t start, int64_t count);
float weft_ticks_here(const WeftRun *run, int64_t count); // on all of this rank's threads
bool weft_repays_spreading(const WeftRun *run, int64_t count);
int64_t weft_fewest_in_share(const WeftRun *run);

// ---- spread_lines.c, on rank 0 ----

WeftSpreading weft_spread_batch(WeftRun *run, const WeftBatch *batch, int64_t count);

// ---- shares.c ----

// Runs a stretch on this rank's threads.
bool weft_run_share(WeftRun *run, WeftStretch stretch);
// The size of the pieces of a share of this length, unless the loop's pieces are fixed.
int64_t weft_grain_of_share(const WeftLoop *loop, int64_t length);
bool weft_has_chores(void);
void weft_do_chores(void); // the shares that have been dealt to this rank
