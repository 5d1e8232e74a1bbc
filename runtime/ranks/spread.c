// Which loops leave rank 0, and what their shares are. A loop is judged by what it has measured of
// itself, so a short one never pays for a packet.
#include "ranks/order.h"

#include "scheduler.h"

enum {
  LONG_LOOP_TICKS = 15000000, // on all of this rank's threads
  SHORTEST_SHARE_TICKS = 1000000,
  SHARES_PER_RANK = 64,
  LONGEST_BUFFERED_SHARE = 1 << 17, // indices, for each thread
  TICKS_PER_NUMBER = 12, // the work that repays bringing back one element of a list
  TICKS_PER_OBJECT = 60,
  INDICES_PER_BIN = 16,
};

static int64_t least(int64_t a, int64_t b) { return a < b ? a : b; }
static int64_t most(int64_t a, int64_t b) { return a > b ? a : b; }

// What each index may add to the results.
static float ticks_to_return(const WeftRun *run) {
  const WeftLoop *loop = run->loop;
  float ticks = 0;
  for (int i = 0; i < loop->sink_count; i++) {
    if (loop->sinks[i] == WEFT_SINK_VALUE || loop->sinks[i] == WEFT_SINK_TALLY) continue;
    WeftLayout layout = loop->sinks[i] == WEFT_SINK_STAGE
                            ? (WeftLayout)run->state[loop->sink_count + i].integer
                            : weft_layout(run->state[i].array);
    ticks += layout == WEFT_BOXED ? TICKS_PER_OBJECT : TICKS_PER_NUMBER;
  }
  return ticks;
}

float weft_ticks_here(const WeftRun *run, int64_t count) {
  return run->ticks * (float)count / (float)weft_thread_count();
}

bool weft_repays_spreading(const WeftRun *run, int64_t count) {
  return weft_ticks_here(run, count) >= LONG_LOOP_TICKS &&
         weft_ticks_here(run, 1) >= ticks_to_return(run);
}

// A tally comes back whole from every piece.
int64_t weft_fewest_in_share(const WeftRun *run) {
  return weft_bins_of(run) * INDICES_PER_BIN * weft_thread_count();
}

// ---- Ranges ----

typedef struct {
  int64_t start, end;
  int64_t length, grain; // of a share, and of its pieces
} Range;

static bool deal_range(void *data, int64_t number, WeftStretch *stretch) {
  const Range *range = data;
  if (number > (range->end - range->start - 1) / range->length) return false;
  int64_t start = range->start + number * range->length;
  *stretch = (WeftStretch){start, start + least(range->length, range->end - start), range->grain};
  return true;
}

static Range cut_range(const WeftRun *run, int64_t start, int64_t count) {
  const WeftLoop *loop = run->loop;
  int64_t left = count - start, threads = weft_thread_count();
  int64_t length = left / ((int64_t)SHARES_PER_RANK * weft_rank_count);
  // Work past an exit is wasted, so a search has short shares however far it may go.
  if (loop->flags & WEFT_LOOP_STOPS) length = 0;
  length = most(length, (int64_t)(SHORTEST_SHARE_TICKS / weft_ticks_here(run, 1)));
  if (ticks_to_return(run) > 0) length = least(length, LONGEST_BUFFERED_SHARE * threads);
  length = most(length, most(threads, weft_fewest_in_share(run)));
  int64_t grain = loop->flags & WEFT_LOOP_FIXED ? weft_fixed_grain(loop, count)
                                                : weft_grain_of_share(loop, length);
  return (Range){start, count, most(threads, length / grain) * grain, grain};
}

static WeftSpreading spread_range(WeftRun *run, int64_t start, int64_t count) {
  Range range = cut_range(run, start, count);
  // The ordered part may end the program, and elements far past that might never finish.
  if ((run->loop->flags & (WEFT_LOOP_STAGED | WEFT_LOOP_BOUNDED)) == WEFT_LOOP_STAGED &&
      start < range.length)
    return WEFT_STAYED;
  WeftOrder *order =
      range.length < count - start
          ? weft_order_open(
                run, (WeftTerms){deal_range, &range, weft_ticks_here(run, count - start), NULL})
          : NULL;
  run->stays = !order;
  if (!order) return WEFT_STAYED;
  bool finished = true;
  WeftStretch stretch;
  for (int64_t number = 0; finished && deal_range(&range, number, &stretch); number++) {
    WeftResult *result = weft_order_collect(order, number);
    finished = result ? weft_order_merge(order, run, result) : weft_run_share(run, stretch);
  }
  weft_order_close(order);
  return finished ? WEFT_SPREAD_AND_FINISHED : WEFT_SPREAD_AND_STOPPED;
}

// ---- The choice ----

// The other ranks are there for the top level. A spawned actor has its own rank.
static bool is_outermost(void) {
  const WeftActor *actor = weft_running_actor;
  return weft_loop_depth == 1 && (!actor || !actor->name);
}

WeftSpreading weft_spread(WeftRun *run, int64_t start, int64_t count) {
  if (weft_rank || !run->is_flat || !is_outermost()) return WEFT_STAYED;
  for (int i = 0; i < run->loop->input_count; i++) {
    const WeftBatch *batch = weft_as_batch(run->inputs[i]);
    if (batch) return weft_spread_batch(run, batch, count);
  }
  return weft_repays_spreading(run, count - start) ? spread_range(run, start, count) : WEFT_STAYED;
}
