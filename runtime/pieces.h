// Running one stretch of a kernel: alone, or as pieces whose partial states are merged in order.
#pragma once

#include "loops.h"

typedef struct {
  WeftLoop *loop;
  WeftValue *inputs;
  WeftValue *state;
  bool is_flat; // all its lists are, as vector code needs
  bool owns_lists; // they are copies
  bool is_shared; // other threads may use its inputs
  uint32_t site;
  float ticks; // for an index, as last measured
} WeftRun;

// Each gives false if the body stopped the loop.
bool weft_run_stretch(const WeftRun *run, WeftValue *state, int64_t start, int64_t end);

typedef struct {
  int64_t start, end;
  int64_t grain, lead; // the indices in each piece but the last, and how many more the first has
  enum { WEFT_ALONE, WEFT_HANDED_OFF, WEFT_OFFERED, WEFT_FORKED } sharing;
} WeftCut;
bool weft_run_wave(WeftRun *run, WeftCut cut); // updates `ticks`

void weft_share_inputs(WeftRun *run);
bool weft_has_sink(const WeftLoop *loop, WeftSinkKind kind);

enum { WEFT_MAX_PIECES = 256 };

// How many kernels are running on this thread, one inside another. Past WEFT_LOOP_DEPTHS there is
// enough work further out, and they run alone without being measured.
extern _Thread_local int weft_loop_depth;
enum { WEFT_REPLAY_DEPTH = 1 << 20 }; // the depth while pieces are run again, alone
