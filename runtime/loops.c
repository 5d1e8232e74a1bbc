// When a kernel uses other threads, and in what pieces. Each loop starts alone and measures itself,
// so no program states a grain size.
#include "loops.h"

#include "cluster.h"
#include "forks.h"
#include "heartbeat.h"
#include "pieces.h"
#include "runtime.h"
#include "scheduler.h"
#include "timeline.h"

enum {
  PIECE_TICKS = 60000, // a piece of even work need be no shorter to balance the threads
  UNEVEN_PIECE_TICKS = 15000,
  PIECES_PER_THREAD = 32,
  BUFFERED_GRAIN = 1 << 15, // keeps a thread's buffers in its cache until they are merged
  SHARED_INDEX_TICKS = 150, // cheaper iterations lose more to atomic counts than they gain
  BRIEF_TICKS = 2 * PIECE_TICKS, // for each thread
  AHEAD_TICKS = 50000000, // how long output may wait for the work that runs ahead of it
  WAVE_TICKS = 1000000000, // for each thread; so long that waiting for the last piece costs little
  WAVE_INDICES = 4096, // for each thread, at least, so that slow indices still balance
  TINY_TICKS = 800,
  MEASURE_EVERY = 31, // a prime, so that loops which take turns are all measured
  FORKED_PIECES_PER_THREAD = 8,
  FEW_INDICES_PER_THREAD = 64, // among more, no one index is likely to be most of the work
  CHEAP_OBJECTS = 256,
  FIRST_STEP = 1 << 12,
  FEWEST_TABLES = 8,
  TABLE_GRAIN = 1 << 13,
  DRAINED_COUNT = 1 << 19,
};

static int64_t least(int64_t a, int64_t b) { return a < b ? a : b; }
static int64_t most(int64_t a, int64_t b) { return a > b ? a : b; }

int64_t weft_grain_for(const WeftLoop *loop, int64_t count, int64_t pieces) {
  int64_t unit = loop->lanes && count >= 2 * loop->lanes && loop->grain > 1 ? loop->lanes : 1;
  return ((count - 1) / pieces / unit + 1) * unit;
}

static bool is_buffered(const WeftLoop *loop) {
  return weft_has_sink(loop, WEFT_SINK_SPARSE) || loop->total || loop->flags & WEFT_LOOP_STAGED;
}

static bool lists_are_flat(const WeftLoop *loop, const WeftValue *inputs) {
  for (int i = 0; i < loop->list_count; i++)
    if (inputs[i].tag != WEFT_NULL && weft_is_cell(inputs[i])) return false;
  return true;
}

int64_t weft_bins_of(const WeftRun *run) {
  int64_t bins = 0;
  for (int i = 0; i < run->loop->sink_count; i++)
    if (run->loop->sinks[i] == WEFT_SINK_TALLY) bins += run->state[i].array->length;
  return bins;
}

static WeftSpreading try_other_ranks(WeftRun *run, int64_t start, int64_t count) {
  bool may_spread = run->loop->flags & WEFT_LOOP_SPREADS && weft_cluster && !run->stays;
  return may_spread ? weft_cluster->spread(run, start, count) : WEFT_STAYED;
}

static bool wants_help(const WeftRun *run, int64_t count) {
  const WeftLoop *loop = run->loop;
  if (!(loop->flags & WEFT_LOOP_PARALLEL) || count < 2 || weft_loop_depth > WEFT_LOOP_DEPTHS)
    return false;
  if (loop->flags & WEFT_LOOP_RECURS) return false;
  if (loop->flags & WEFT_LOOP_EAGER) return weft_thread_count() > 1;
  if ((loop->flags & WEFT_LOOP_COUNTS_OFTEN || !run->is_flat) && run->ticks < SHARED_INDEX_TICKS)
    return false;
  return count > 8 * weft_bins_of(run) && weft_worth_sharing(run->ticks * (float)count);
}

// A piece must find its first element at once, so cells are copied to an array.
static void flatten_lists(WeftRun *run) {
  if (run->is_flat) return;
  for (int i = 0; i < run->loop->list_count; i++)
    run->inputs[i] = weft_list_flatten(run->inputs[i], run->loop->layouts[i]);
  run->is_flat = run->owns_lists = true;
}

static void prepare_to_share(WeftRun *run) {
  flatten_lists(run);
  weft_share_inputs(run);
}

static bool is_brief(const WeftRun *run, int64_t count) {
  return run->loop->flags & WEFT_LOOP_BOUNDED &&
         run->ticks * (float)count < (float)(BRIEF_TICKS * weft_thread_count()) &&
         weft_can_hand_off();
}

// ---- Pieces whose cost cannot be foreseen are forked, and wait for a heartbeat ----

static bool should_fork(const WeftRun *run, int64_t count) {
  uint32_t flags = run->loop->flags;
  if ((flags & (WEFT_LOOP_PARALLEL | WEFT_LOOP_BOUNDED)) != WEFT_LOOP_PARALLEL || count < 2 ||
      run->loop->total || weft_loop_depth >= WEFT_REPLAY_DEPTH || !weft_may_fork(run->inputs))
    return false;
  bool are_few = count <= (int64_t)FEW_INDICES_PER_THREAD * weft_thread_count();
  return (are_few || flags & WEFT_LOOP_RECURS) && count > 8 * weft_bins_of(run);
}

// Whether it is a few lists and strings at most. Anything else may be large, or in constant use.
static bool is_cheap_to_share(WeftValue value, int *budget) {
  for (; weft_is_counted(value) && !weft_is_shared(value.object); value = weft_cdr(value)) {
    if (!weft_is_pair(value)) return value.tag == WEFT_STRING;
    if (!weft_is_cell(value) && weft_layout(value.array) != WEFT_BOXED) return true;
    if (!weft_is_cell(value) && value.array->length > CHEAP_OBJECTS) return false;
    if (--*budget < 0 || !is_cheap_to_share(weft_car(value), budget)) return false;
  }
  return true;
}

static bool run_forked(WeftRun *run, int64_t start, int64_t end, int64_t grain) {
  flatten_lists(run);
  // Inputs that are shared now need no help from a thread that may be deep in a long index.
  bool is_cheap = true;
  for (int i = 0, budget = CHEAP_OBJECTS; is_cheap && i < run->loop->input_count; i++)
    is_cheap = is_cheap_to_share(run->inputs[i], &budget);
  if (is_cheap) weft_share_inputs(run);
  int64_t began = weft_nanoseconds();
  bool finished = weft_run_wave(run, (WeftCut){start, end, grain, 0, WEFT_FORKED});
  weft_settle_floor(run->inputs, weft_nanoseconds() - began);
  return finished;
}

static int64_t forked_grain(const WeftRun *run, int64_t count) {
  int64_t pieces = (int64_t)FORKED_PIECES_PER_THREAD * weft_thread_count();
  return weft_grain_for(run->loop, count, least(pieces, WEFT_MAX_PIECES));
}

// ---- Pieces that the count alone decides ----

int64_t weft_fixed_grain(const WeftLoop *loop, int64_t count) {
  int64_t pieces = 1, limit = WEFT_MAX_PIECES;
  if (loop->flags & WEFT_LOOP_TABLES)
    limit = least(limit, most(FEWEST_TABLES, count / TABLE_GRAIN));
  while (2 * pieces <= limit && count >= 2 * pieces * loop->grain) pieces *= 2;
  return weft_grain_for(loop, count, pieces);
}

static bool run_fixed(WeftRun *run, int64_t count) {
  int64_t grain = weft_fixed_grain(run->loop, count);
  if (count < 2 * (int64_t)run->loop->grain) return weft_run_stretch(run, run->state, 0, count);
  flatten_lists(run);
  for (int64_t start = 0, end; start < count; start = end) {
    WeftSpreading spreading = try_other_ranks(run, start, count);
    if (spreading) return spreading == WEFT_SPREAD_AND_FINISHED;
    bool shares = wants_help(run, count - start);
    if (!shares && !start && should_fork(run, count)) return run_forked(run, 0, count, grain);
    if (shares) prepare_to_share(run);
    end = shares ? count : start + least(grain, count - start);
    WeftCut cut = {start, end, grain, 0,
                   !shares                      ? WEFT_ALONE
                   : is_brief(run, end - start) ? WEFT_HANDED_OFF
                                                : WEFT_OFFERED};
    if (!weft_run_wave(run, cut)) return false;
  }
  return true;
}

// ---- Pieces that suit the threads ----

static int64_t pieces_for(const WeftRun *run, int64_t count) {
  uint32_t flags = run->loop->flags;
  int threads = weft_thread_count();
  float each = run->ticks * (float)count /
               (float)(threads * (flags & WEFT_LOOP_BOUNDED ? PIECE_TICKS : UNEVEN_PIECE_TICKS));
  int64_t per_thread =
      flags & WEFT_LOOP_EAGER || each > PIECES_PER_THREAD ? PIECES_PER_THREAD : (int64_t)each + 1;
  int64_t bins = weft_bins_of(run);
  if (bins) per_thread = most(1, least(per_thread, count / (64 * bins * threads)));
  if (!(flags & WEFT_LOOP_BOUNDED))
    per_thread = most(1, least(per_thread, count / ((int64_t)run->loop->grain * threads)));
  return least(per_thread * threads, WEFT_MAX_PIECES);
}

static WeftCut cut_for_threads(const WeftRun *run, int64_t start, int64_t end) {
  const WeftLoop *loop = run->loop;
  int64_t count = end - start, unit = most(loop->lanes, 1);
  if (!is_brief(run, count))
    return (WeftCut){start, end, weft_grain_for(loop, count, pieces_for(run, count)), 0,
                     WEFT_OFFERED};
  // This thread works while the others hear of the job, so it takes more.
  int64_t lead = run->ticks > 0
                     ? least((int64_t)(weft_hand_off_lag() / run->ticks), count / 2) / unit * unit
                     : 0;
  return (WeftCut){start, end, weft_grain_for(loop, count - lead, weft_thread_count()), lead,
                   WEFT_HANDED_OFF};
}

// How far the next wave goes.
static int64_t wave_length(const WeftRun *run, int64_t done, int64_t left) {
  // Work past an exit is wasted, so a search never runs further ahead than it has come.
  if (run->loop->flags & WEFT_LOOP_STOPS) left = least(left, most(done, 4 * FIRST_STEP));
  if (!is_buffered(run->loop)) {
    // A failure is reported when its wave ends, and the range may be endless in practice.
    float worth = (float)WAVE_TICKS * (float)weft_thread_count();
    if (run->ticks * (float)left <= 2 * worth) return left;
    return least(left, most((int64_t)(worth / run->ticks), WAVE_INDICES * weft_thread_count()));
  }
  bool is_slow = run->loop->flags & WEFT_LOOP_STAGED && run->ticks * BUFFERED_GRAIN > AHEAD_TICKS;
  int64_t longest =
      (is_slow ? 1 + (int64_t)(AHEAD_TICKS / run->ticks) : BUFFERED_GRAIN) * weft_thread_count();
  // Later elements may cost far more than those measured.
  if (run->loop->flags & WEFT_LOOP_STAGED && !(run->loop->flags & WEFT_LOOP_BOUNDED))
    longest = least(longest, most(done, most(run->loop->lanes, weft_thread_count())));
  return left <= 2 * longest ? left : longest;
}

static bool run_alone(WeftRun *run, int64_t start, int64_t end) {
  if (run->loop->flags & WEFT_LOOP_STAGED)
    return weft_run_wave(run, (WeftCut){start, end, end - start, 0, WEFT_ALONE});
  uint64_t before = weft_ticks();
  bool finished = weft_run_stretch(run, run->state, start, end);
  if (finished) run->ticks = (float)(weft_ticks() - before) / (float)(end - start);
  return finished;
}

static bool run_adaptive(WeftRun *run, int64_t from, int64_t count) {
  const WeftLoop *loop = run->loop;
  int64_t step =
      loop->flags & WEFT_LOOP_BOUNDED ? FIRST_STEP : most(least(loop->lanes, loop->grain), 1);
  if (run->ticks > 0) step = most(step, (int64_t)(UNEVEN_PIECE_TICKS / run->ticks) / step * step);
  for (int64_t start = from, end; start < count; start = end) {
    WeftSpreading spreading = try_other_ranks(run, start, count);
    if (spreading) return spreading == WEFT_SPREAD_AND_FINISHED;
    int64_t length = wave_length(run, start, count - start);
    if (wants_help(run, length)) {
      prepare_to_share(run);
      end = start + length;
      if (!weft_run_wave(run, cut_for_threads(run, start, end))) return false;
    } else if ((!start || loop->flags & WEFT_LOOP_RECURS) && should_fork(run, length)) {
      end = start + length;
      if (!run_forked(run, start, end, forked_grain(run, length))) return false;
    } else {
      end = start + least(step, loop->flags & WEFT_LOOP_STAGED ? length : count - start);
      if (!run_alone(run, start, end)) return false;
      step = least(2 * step, INT64_MAX / 2);
    }
  }
  return true;
}

// A loop that was brief when last measured is measured again only now and then.
static bool needs_no_pieces(const WeftRun *run, int64_t count) {
  static _Thread_local unsigned unmeasured;
  uint32_t flags = run->loop->flags;
  if (flags & (WEFT_LOOP_FIXED | WEFT_LOOP_STAGED | WEFT_LOOP_RECURS)) return false;
  if (!(flags & WEFT_LOOP_PARALLEL) || weft_loop_depth >= WEFT_LOOP_DEPTHS) return true;
  bool is_tiny = run->ticks > 0 && run->ticks * (float)count < TINY_TICKS;
  return is_tiny && !(flags & WEFT_LOOP_EAGER) && ++unmeasured % MEASURE_EVERY;
}

// Gives how many of the indices the builders now have room for: all, unless one drains to a file.
static int64_t make_room(const WeftRun *run, int64_t count) {
  const WeftLoop *loop = run->loop;
  for (int i = 0; i < loop->sink_count; i++) {
    if (loop->sinks[i] != WEFT_SINK_DENSE && loop->sinks[i] != WEFT_SINK_SPARSE) continue;
    WeftArray *builder = run->state[i].array;
    if (builder->header.shape & WEFT_DRAINS && !(loop->flags & WEFT_LOOP_FIXED))
      count = least(count, DRAINED_COUNT);
    weft_builder_make_room(builder, loop->sinks[i] == WEFT_SINK_DENSE ? count : 0);
  }
  return count;
}

bool weft_run_loop(WeftLoop *loop, WeftValue *inputs, WeftValue *state, int64_t count) {
  WeftRun run = {loop,
                 inputs,
                 state,
                 .is_flat = lists_are_flat(loop, inputs),
                 .is_shared = !(loop->flags & WEFT_LOOP_COUNTS),
                 .actor = weft_running_actor,
                 .site = weft_site};
  int depth = weft_loop_depth;
  // Threads may race to record a cost. Any of theirs will do, and a small change is not worth a
  // write.
  float *recorded = &loop->ticks[depth < WEFT_LOOP_DEPTHS ? depth : WEFT_LOOP_DEPTHS - 1], before;
  __atomic_load(recorded, &before, __ATOMIC_RELAXED);
  run.ticks = before;
  int64_t end = make_room(&run, count);
  if (end == count && needs_no_pieces(&run, count)) return weft_run_stretch(&run, state, 0, count);
  if (!(loop->flags & WEFT_LOOP_RECURS)) weft_loop_depth++;
  bool finished =
      loop->flags & WEFT_LOOP_FIXED ? run_fixed(&run, count) : run_adaptive(&run, 0, end);
  for (int64_t start = end; finished && start < count; start = end) {
    end = start + make_room(&run, count - start);
    finished = run_adaptive(&run, start, end);
  }
  weft_loop_depth = depth;
  if (!(loop->flags & WEFT_LOOP_RECURS) &&
      (run.ticks > 1.25F * before || run.ticks < 0.75F * before))
    __atomic_store(recorded, &run.ticks, __ATOMIC_RELAXED);
  for (int i = 0; run.owns_lists && i < loop->list_count; i++) weft_release(inputs[i]);
  return finished;
}
