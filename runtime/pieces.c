#include "pieces.h"

#include "runtime.h"
#include "scheduler.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

_Thread_local int weft_loop_depth;

static int64_t least(int64_t a, int64_t b) { return a < b ? a : b; }

// ---- One thread ----

static int64_t run_vectors(const WeftRun *run, WeftValue *state, int64_t start, int64_t end,
                           int *tier) {
  const WeftLoop *loop = run->loop;
  for (int i = *tier; i < WEFT_LOOP_TIERS && loop->vector[i]; i++) {
    int64_t reached = loop->vector[i](run->inputs, state, start, end);
    if (reached == start) continue;
    // A guess that is wrong at the very start is often right everywhere else.
    if (start) *tier = i;
    return reached;
  }
  return start;
}

bool weft_run_stretch(const WeftRun *run, WeftValue *state, int64_t start, int64_t end) {
  const WeftLoop *loop = run->loop;
  int64_t first_replay = loop->flags & WEFT_LOOP_RESUMES ? loop->lanes : loop->block,
          replay = first_replay;
  for (int tier = 0; loop->vector[0] && run->is_flat && start < end;) {
    int64_t reached =
        run_vectors(run, state, start, start + least(loop->block, end - start), &tier);
    if (reached > start) {
      start = reached;
      replay = first_replay;
      continue;
    }
    // While vector code keeps giving up, it is tried less and less often.
    reached = start + least(replay, end - start);
    if (!loop->scalar(run->inputs, state, start, reached)) return false;
    start = reached;
    replay = least(2 * replay, INT32_MAX);
  }
  return start == end || loop->scalar(run->inputs, state, start, end);
}

// ---- Partial states ----

typedef enum { PIECE_SKIPPED, PIECE_FINISHED, PIECE_STOPPED, PIECE_FAILED } Outcome;

typedef struct {
  Outcome outcome;
  float ticks;
  char *message; // of its failure
  WeftValue partial[]; // and after these, a view for each dense sink
} Piece;

typedef struct {
  WeftRun run;
  int64_t start, end, grain;
  int depth;
  size_t piece_size;
  char *pieces;
  atomic_int first_unfinished; // pieces after it are of no use
} Wave;

static Piece *piece_at(const Wave *wave, int index) {
  return (Piece *)(wave->pieces + index * wave->piece_size);
}
static int64_t piece_start(const Wave *wave, int index) {
  return wave->start + least(index * wave->grain, wave->end - wave->start);
}

static void *end_of(const WeftArray *array, int64_t extra) {
  return (char *)array->data + (array->length + extra) * weft_element_size(weft_layout(array));
}

// A builder whose elements are the piece's own part of the true one's.
static WeftArray *view_into(const WeftArray *whole, WeftArray *view, int64_t offset) {
  *view = (WeftArray){
      .header.shape = whole->header.shape, .data = end_of(whole, offset), .capacity = INT64_MAX};
  return view;
}

static WeftValue start_partial(const Wave *wave, int index, int sink) {
  const WeftLoop *loop = wave->run.loop;
  const WeftValue *state = wave->run.state, seed = state[loop->sink_count + sink];
  WeftArray *views = (WeftArray *)(piece_at(wave, index)->partial + loop->sink_count),
            *array = NULL;
  switch ((WeftSinkKind)loop->sinks[sink]) {
  case WEFT_SINK_VALUE: return weft_retain(seed);
  case WEFT_SINK_DENSE:
    array = view_into(state[sink].array, &views[sink], index * wave->grain);
    break;
  case WEFT_SINK_SPARSE: array = weft_builder_new(weft_layout(state[sink].array)); break;
  case WEFT_SINK_STAGE: array = weft_builder_new((WeftLayout)seed.integer); break;
  case WEFT_SINK_TALLY:
    array = weft_make_vector(WEFT_I64, state[sink].array->length, weft_int(0));
    break;
  }
  bool grows = loop->sinks[sink] == WEFT_SINK_SPARSE || loop->sinks[sink] == WEFT_SINK_STAGE;
  if (grows && loop->flags & WEFT_LOOP_BOUNDED)
    weft_array_reserve(array, wave->grain + loop->lanes);
  return weft_tagged(WEFT_VECTOR, array);
}

// Calls `action` so that a failure in it becomes an outcome.
static Outcome attempt(bool (*action)(const Wave *, int), const Wave *wave, int index) {
  WeftCatcher catcher, *outer = weft_catcher;
  int depth = weft_loop_depth;
  volatile Outcome outcome = PIECE_FAILED;
  weft_catcher = &catcher;
  weft_loop_depth = wave->depth;
  if (setjmp(catcher.jump))
    piece_at(wave, index)->message = catcher.message;
  else
    outcome = action(wave, index) ? PIECE_FINISHED : PIECE_STOPPED;
  weft_catcher = outer;
  weft_loop_depth = depth;
  return outcome;
}

static bool compute_piece(const Wave *wave, int index) {
  Piece *piece = piece_at(wave, index);
  for (int i = 0; i < wave->run.loop->sink_count; i++)
    piece->partial[i] = start_partial(wave, index, i);
  return weft_run_stretch(&wave->run, piece->partial, piece_start(wave, index),
                          piece_start(wave, index + 1));
}

static void run_piece(void *data, int index) {
  Wave *wave = data;
  Piece *piece = piece_at(wave, index);
  memset(piece, 0, sizeof *piece + wave->run.loop->sink_count * sizeof(WeftValue));
  int first = atomic_load_explicit(&wave->first_unfinished, memory_order_relaxed);
  if (index > first) return;
  uint64_t before = weft_ticks();
  piece->outcome = attempt(compute_piece, wave, index);
  piece->ticks = (float)(weft_ticks() - before);
  while (piece->outcome != PIECE_FINISHED && index < first &&
         !atomic_compare_exchange_weak(&wave->first_unfinished, &first, index)) {
  }
}

// ---- Merging ----

static bool merge_values(const Wave *wave, int index) {
  const WeftRun *run = &wave->run;
  return !run->loop->merge ||
         run->loop->merge(run->inputs, run->state, piece_at(wave, index)->partial);
}

static void add_counts(WeftArray *total, const WeftArray *part) {
  int64_t *restrict counts = total->data;
  const int64_t *restrict more = part->data;
  for (int64_t i = 0; i < total->length; i++) counts[i] += more[i];
}

// Makes room for a sparse partial's elements, and notes where in its view. They are copied later.
static void merge_arrays(const Wave *wave, Piece *piece) {
  const WeftLoop *loop = wave->run.loop;
  WeftArray *views = (WeftArray *)(piece->partial + loop->sink_count);
  for (int i = 0; i < loop->sink_count; i++) {
    WeftArray *whole = wave->run.state[i].array, *part = piece->partial[i].array;
    if (loop->sinks[i] == WEFT_SINK_TALLY) add_counts(whole, part);
    if (loop->sinks[i] == WEFT_SINK_SPARSE) {
      weft_array_reserve(whole, part->length);
      views[i].length = whole->length;
    }
    if (loop->sinks[i] == WEFT_SINK_SPARSE || loop->sinks[i] == WEFT_SINK_DENSE)
      whole->length += part->length;
  }
}

static void copy_sparse(void *data, int index) {
  const Wave *wave = data;
  const WeftLoop *loop = wave->run.loop;
  Piece *piece = piece_at(wave, index);
  const WeftArray *views = (WeftArray *)(piece->partial + loop->sink_count);
  for (int i = 0; i < loop->sink_count; i++) {
    if (loop->sinks[i] != WEFT_SINK_SPARSE) continue;
    WeftArray *whole = wave->run.state[i].array, *part = piece->partial[i].array;
    memcpy(end_of(whole, views[i].length - whole->length), part->data, weft_array_bytes(part));
    part->length = 0;
    // The thread that made the buffer frees it, and so finds it warm next time.
    weft_release_array(part);
    piece->partial[i] = (WeftValue){.tag = WEFT_VOID};
  }
}

static bool has_sink(const WeftLoop *loop, WeftSinkKind kind) {
  return memchr(loop->sinks, kind, loop->sink_count);
}

static bool merge_piece(const Wave *wave, int index) {
  Piece *piece = piece_at(wave, index);
  uint32_t flags = wave->run.loop->flags;
  if (flags & WEFT_LOOP_STAGED) merge_values(wave, index); // as far as it got, if it failed
  if (piece->outcome == PIECE_FAILED && flags & (WEFT_LOOP_STAGED | WEFT_LOOP_STORES))
    weft_raise(piece->message);
  if (piece->outcome != PIECE_FINISHED) return false;
  if (!(flags & WEFT_LOOP_STAGED) && wave->run.loop->merge &&
      attempt(merge_values, wave, index) != PIECE_FINISHED)
    return false;
  merge_arrays(wave, piece);
  return true;
}

static void discard_piece(const Wave *wave, int index, bool was_merged) {
  const WeftLoop *loop = wave->run.loop;
  Piece *piece = piece_at(wave, index);
  if (piece->message) free(piece->message);
  for (int i = 0; i < loop->sink_count && piece->outcome != PIECE_SKIPPED; i++) {
    WeftValue value = piece->partial[i];
    if (loop->sinks[i] != WEFT_SINK_DENSE)
      weft_release(value);
    else if (!was_merged && weft_is_counted(value))
      for (int64_t j = 0; j < value.array->length; j++) weft_release(weft_element(value.array, j));
  }
}

// Inner loops stay on this thread, so that a failure deep inside is replayed once for each level.
static bool replay(const WeftRun *run, int64_t start, int64_t end) {
  int depth = weft_loop_depth;
  weft_loop_depth = WEFT_LOOP_DEPTHS;
  bool finished = weft_run_stretch(run, run->state, start, end);
  weft_loop_depth = depth;
  return finished;
}

static void run_all(int count, void (*run)(void *, int), Wave *wave, bool shares) {
  if (shares) return weft_run_pieces(count, run, wave);
  for (int i = 0; i < count; i++) run(wave, i);
}

bool weft_run_wave(WeftRun *run, int64_t start, int64_t end, int64_t grain, bool shares) {
  const WeftLoop *loop = run->loop;
  int count = (int)((end - start - 1) / grain + 1), merged = 0;
  size_t piece_size =
      (sizeof(Piece) + loop->sink_count * (sizeof(WeftValue) + sizeof(WeftArray)) + 63) & -64;
  _Alignas(64) char pieces[count * piece_size];
  Wave wave = {*run, start, end, grain, weft_loop_depth, piece_size, pieces, count};
  run_all(count, run_piece, &wave, shares);
  float ticks = 0;
  for (; merged < count && merge_piece(&wave, merged); merged++)
    ticks += piece_at(&wave, merged)->ticks;
  if (merged && has_sink(loop, WEFT_SINK_SPARSE)) run_all(merged, copy_sparse, &wave, shares);
  for (int i = 0; i < count; i++) discard_piece(&wave, i, i < merged);
  int64_t reached = piece_start(&wave, merged);
  if (merged) run->ticks = ticks / (float)(reached - start);
  return reached == end || replay(run, reached, end);
}
