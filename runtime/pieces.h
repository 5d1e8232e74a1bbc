// Running one stretch of a kernel: alone, or as pieces whose partial states are merged in order.
#pragma once

#include "loops.h"

typedef struct WeftRun {
  WeftLoop *loop;
  WeftValue *inputs;
  WeftValue *state;
  bool is_flat; // all its lists are, as vector code needs
  bool owns_lists; // they are copies
  bool is_shared; // other threads may use its inputs
  bool stays; // on this rank
  struct WeftActor *actor; // that runs it, if any
  uint32_t site;
  float ticks; // for an index, as last measured
  // For pieces that run on another rank. There, each partial state is stored and not merged. On
  // rank 0 it is loaded and not computed, unless that gives false.
  void (*store)(const struct WeftRun *run, const WeftValue *partial);
  bool (*load)(const struct WeftRun *run, WeftValue *partial);
  void *far_data;
} WeftRun;

// Each gives false if the body stopped the loop.
bool weft_run_stretch(const WeftRun *run, WeftValue *state, int64_t start, int64_t end);

typedef struct {
  int64_t start, end;
  int64_t grain, lead; // the indices in each piece but the last, and how many more the first has
  enum { WEFT_ALONE, WEFT_HANDED_OFF, WEFT_OFFERED, WEFT_FORKED } sharing;
} WeftCut;
bool weft_run_wave(WeftRun *run, WeftCut cut); // updates `ticks`

// The size of `pieces` pieces that cover `count`, in whole vector iterations.
int64_t weft_grain_for(const WeftLoop *loop, int64_t count, int64_t pieces);
int64_t weft_fixed_grain(const WeftLoop *loop, int64_t count); // under WEFT_LOOP_FIXED
int64_t weft_bins_of(const WeftRun *run); // of all its tallies

void weft_share_inputs(WeftRun *run);
bool weft_has_sink(const WeftLoop *loop, WeftSinkKind kind);

enum { WEFT_MAX_PIECES = 256 };

// How many kernels are running on this thread, one inside another. Past WEFT_LOOP_DEPTHS there is
// enough work further out, and they run alone without being measured.
extern _Thread_local int weft_loop_depth;
enum { WEFT_REPLAY_DEPTH = 1 << 20 }; // the depth while pieces are run again, alone
