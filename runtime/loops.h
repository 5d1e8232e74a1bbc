// Kernels: loops that the compiler has shown can run in pieces.
//
// A kernel reads its inputs and updates its state, which has one value for each sink. A piece runs
// on a partial state of its own, and partial states are merged in order. A piece that stops, fails
// or cannot be merged is run again on the true state, which gives the exact result or error.
#pragma once

#include "value.h"

typedef enum {
  WEFT_SINK_VALUE, // a partial starts with the sink's seed, and `merge` deals with it
  WEFT_SINK_SCAN, // a running sum, which a piece starts from the totals of those before it
  WEFT_SINK_DENSE, // a builder that gains one element for each index
  WEFT_SINK_SPARSE, // any other builder
  WEFT_SINK_TALLY, // a vector of counts
  WEFT_SINK_STAGE, // a builder that only partials have, and `merge` drains; its seed is its layout
} WeftSinkKind;

enum {
  WEFT_LOOP_PARALLEL = 1 << 0,
  WEFT_LOOP_EAGER = 1 << 1, // the program asked for threads
  WEFT_LOOP_FIXED = 1 << 2, // its pieces depend on its count alone, so that floats regroup alike
  WEFT_LOOP_STOPS = 1 << 3,
  WEFT_LOOP_BOUNDED = 1 << 4, // all iterations cost about the same
  WEFT_LOOP_COUNTS = 1 << 5, // it retains or releases, so other threads need its inputs shared
  WEFT_LOOP_COUNTS_OFTEN = 1 << 9, // and not just the odd fraction
  WEFT_LOOP_STAGED = 1 << 6, // `merge` runs the part of the body that must keep its order
  WEFT_LOOP_STORES = 1 << 7, // it has effects, so no index may run twice
  WEFT_LOOP_RESUMES = 1 << 8, // vector code gives up at one iteration, not for its whole block
  WEFT_LOOP_SPREADS = 1 << 15, // its pieces may run on other ranks
  WEFT_LOOP_RECURS = 1 << 14, // its body leads back to it, so it is scheduled as a fork is
  WEFT_LOOP_TABLES = 1 << 16, // its partials are tables, which are slow to merge
};

enum { WEFT_LOOP_TIERS = 2, WEFT_LOOP_DEPTHS = 4 };

typedef struct {
  // Gives false if the body stopped the loop.
  bool (*scalar)(const WeftValue *inputs, WeftValue *state, int64_t start, int64_t end);
  // The first guesses more and is faster; either may be NULL. Each takes at most one block, and
  // gives the index up to which it has finished. It never fails.
  int64_t (*vector[WEFT_LOOP_TIERS])(const WeftValue *inputs, WeftValue *state, int64_t start,
                                     int64_t end);
  // Vector code that only adds to a scan's sum. NULL if there is no scan.
  int64_t (*total)(const WeftValue *inputs, WeftValue *state, int64_t start, int64_t end);
  // Gives false, having changed nothing, if the partial must be replayed. May be NULL.
  bool (*merge)(const WeftValue *inputs, WeftValue *state, const WeftValue *partial);
  const uint8_t *sinks; // of WeftSinkKind
  const uint8_t *layouts; // of WeftLayout, for a flat copy of each list
  int32_t sink_count, input_count;
  int32_t list_count; // the first inputs are the lists that it walks
  int32_t lanes, block; // the indices in one vector iteration, and in one block
  int32_t grain; // the fewest indices that make a worthwhile piece
  uint32_t flags;
  float ticks[WEFT_LOOP_DEPTHS]; // what an index cost when last measured, by nesting depth
} WeftLoop;

// `state` is followed by a seed for each sink. The lists among the inputs are overwritten.
// Gives false if the body stopped the loop.
bool weft_run_loop(WeftLoop *loop, WeftValue *inputs, WeftValue *state, int64_t count);
