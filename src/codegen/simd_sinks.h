// What the vector code of the different sinks shares.
#pragma once

#include "codegen/simd.h"

typedef struct SinkCode {
  bool was_used;

  // Folds and scans
  Kinds kind; // of what it has been given
  Wide totals; // places
  Range range;
  Ref constants; // a place: the sum of the constants added
  Ref additions; // a place: how many each lane has had, in inner loops
  int64_t most_additions;
  Ref seen; // a place: whether any lane has added anything
  bool was_mixed, has_constants;
  Ref carry; // a place: a scan's sum so far, in every lane
  const Lanes *scanned;
  const Expr *scanned_under; // the arm that it is in

  // Arrays, tallies and stores
  Ref data, length; // what is filled, and a place for how far
  Ref streams; // whether a dense sink's stores go past the caches
  Wide words[2], active; // a store that waits, with
  Ref first; // the index that it starts at
} SinkCode;

// simd_sinks.c
SinkCode *sink_code(Simd *s, const Sink *sink);
Val sink_state(Simd *s, const Sink *sink);
Ref new_counter(Gen *g, Ref initial);
void add_to(Gen *g, Ref place, Ref amount);
// Refuses a second element for one index, which would arrive out of order.
void use_once(Simd *s, const Expr *e, SinkCode *code);

// simd_folds.c
void open_fold(Simd *s, const Sink *sink);
void fold_lanes(Simd *s, const Expr *e, const Sink *sink, Wide mask);
Val folded_state(Simd *s, const Sink *sink);
void open_scan(Simd *s, const Sink *sink);
void scan_lanes(Simd *s, const Expr *e, const Sink *sink, Wide mask);
Ref scanned_total(Simd *s, const SinkCode *code);

// simd_stores.c
Ref compress(Simd *s, Ref x, Ref mask); // the active lanes first
void open_array(Simd *s, const Sink *sink, Ref count, Ref total);
void append_lanes(Simd *s, const Expr *e, const Sink *sink, Lanes v, Wide mask);
void close_array(Simd *s, const Sink *sink);
void defer_store(Simd *s, const Expr *e, const Sink *sink, Wide mask);
void finish_store(Simd *s, const Sink *sink);

// simd_tallies.c
enum { TALLY_ITERATIONS = 32 }; // the indices wait on the stack, and should stay in the cache
void open_tally(Simd *s, const Sink *sink);
void tally_lanes(Simd *s, const Expr *e, const Sink *sink, Wide mask);
void drain_tally(Simd *s, const Sink *sink);
