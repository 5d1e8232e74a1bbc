#include "pieces.h"

#include "cluster.h"
#include "forks.h"
#include "runtime.h"
#include "scheduler.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

enum { LINE = 64 };

_Thread_local int weft_loop_depth;

static int64_t least(int64_t a, int64_t b) { return a < b ? a : b; }

static int sink_index(const WeftLoop *loop, WeftSinkKind kind) {
  int i = 0;
  while (i < loop->sink_count && loop->sinks[i] != kind) i++;
  return i;
}

bool weft_has_sink(const WeftLoop *loop, WeftSinkKind kind) {
  return sink_index(loop, kind) < loop->sink_count;
}

void weft_share_inputs(WeftRun *run) {
  if (run->is_shared) return;
  const WeftLoop *loop = run->loop;
  for (int i = 0; i < loop->input_count; i++) weft_share(run->inputs[i]);
  for (int i = 0; i < loop->sink_count; i++) weft_share(run->state[loop->sink_count + i]);
  run->is_shared = true;
}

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
  int64_t carry; // a scan's total over the piece, and then over all before it
  WeftValue partial[]; // and after these, a view for each dense sink
} Piece;

typedef struct Wave {
  WeftRun run;
  WeftCut cut;
  int count, depth;
  void (*phase)(struct Wave *wave, int piece);
  size_t piece_size;
  char *pieces;
  atomic_int first_unfinished; // pieces after it are of no use
} Wave;

static Piece *piece_at(const Wave *wave, int index) {
  return (Piece *)(wave->pieces + index * wave->piece_size);
}
static int64_t piece_start(const Wave *wave, int index) {
  const WeftCut *cut = &wave->cut;
  return cut->start + least(index ? cut->lead + index * cut->grain : 0, cut->end - cut->start);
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
  case WEFT_SINK_SCAN: return weft_int(piece_at(wave, index)->carry);
  case WEFT_SINK_DENSE:
    array = view_into(state[sink].array, &views[sink], piece_start(wave, index) - wave->cut.start);
    break;
  case WEFT_SINK_SPARSE: array = weft_builder_new(weft_layout(state[sink].array)); break;
  case WEFT_SINK_STAGE: array = weft_builder_new((WeftLayout)seed.integer); break;
  case WEFT_SINK_TALLY:
    array = weft_make_vector(WEFT_I64, state[sink].array->length, weft_int(0));
    break;
  }
  bool grows = loop->sinks[sink] == WEFT_SINK_SPARSE || loop->sinks[sink] == WEFT_SINK_STAGE;
  if (grows && loop->flags & WEFT_LOOP_BOUNDED)
    weft_array_reserve(array,
                       piece_start(wave, index + 1) - piece_start(wave, index) + loop->lanes);
  return weft_tagged(WEFT_VECTOR, array);
}

// Calls `action` so that a failure in it becomes an outcome.
static Outcome attempt(bool (*action)(const Wave *, int), const Wave *wave, int index) {
  WeftCatcher catcher, *outer = weft_catcher;
  int depth = weft_loop_depth;
  volatile Outcome outcome = PIECE_FAILED;
  weft_catcher = &catcher;
  weft_loop_depth = wave->depth;
  struct WeftActor *actor = weft_running_actor;
  weft_running_actor = wave->run.actor;
  if (setjmp(catcher.jump))
    piece_at(wave, index)->message = catcher.message;
  else
    outcome = action(wave, index) ? PIECE_FINISHED : PIECE_STOPPED;
  weft_catcher = outer;
  weft_running_actor = actor;
  weft_loop_depth = depth;
  return outcome;
}

static bool compute_piece(const Wave *wave, int index) {
  Piece *piece = piece_at(wave, index);
  for (int i = 0; i < wave->run.loop->sink_count; i++)
    piece->partial[i] = start_partial(wave, index, i);
  if (wave->run.load && wave->run.load(&wave->run, piece->partial)) return true;
  return weft_run_stretch(&wave->run, piece->partial, piece_start(wave, index),
                          piece_start(wave, index + 1));
}

static void run_piece(Wave *wave, int index) {
  Piece *piece = piece_at(wave, index);
  piece->outcome = PIECE_SKIPPED;
  piece->message = NULL;
  for (int i = 0; i < wave->run.loop->sink_count; i++)
    piece->partial[i] = (WeftValue){.tag = WEFT_VOID};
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

// Notes in its view where a sparse partial's elements belong. They are copied later.
static void merge_arrays(const Wave *wave, Piece *piece) {
  const WeftLoop *loop = wave->run.loop;
  WeftArray *views = (WeftArray *)(piece->partial + loop->sink_count);
  for (int i = 0; i < loop->sink_count; i++) {
    WeftArray *whole = wave->run.state[i].array, *part = piece->partial[i].array;
    if (loop->sinks[i] == WEFT_SINK_TALLY) add_counts(whole, part);
    if (loop->sinks[i] == WEFT_SINK_SCAN) wave->run.state[i] = piece->partial[i];
    if (loop->sinks[i] == WEFT_SINK_SPARSE) views[i].length = whole->length;
    if (loop->sinks[i] == WEFT_SINK_SPARSE || loop->sinks[i] == WEFT_SINK_DENSE)
      whole->length += part->length;
  }
}

static void copy_sparse(Wave *wave, int index) {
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

// One allocation for all the pieces, so that nothing is moved.
static void reserve_sparse(const Wave *wave) {
  const WeftLoop *loop = wave->run.loop;
  for (int i = 0; i < loop->sink_count; i++) {
    if (loop->sinks[i] != WEFT_SINK_SPARSE) continue;
    int64_t total = 0;
    for (int j = 0; j < wave->first_unfinished; j++)
      // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): the threads have filled these pieces
      total += piece_at(wave, j)->partial[i].array->length;
    weft_array_reserve(wave->run.state[i].array, total);
  }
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
    // Code that failed had taken over its starting value, and never wrote another back.
    if (loop->sinks[i] == WEFT_SINK_VALUE && piece->outcome == PIECE_FAILED) continue;
    if (loop->sinks[i] != WEFT_SINK_DENSE)
      weft_release(value);
    else if (!was_merged && weft_is_counted(value))
      for (int64_t j = 0; j < value.array->length; j++) weft_release(weft_element(value.array, j));
  }
}

// Inner loops stay on this thread, so that a failure deep inside is replayed once for each level.
static bool replay(const WeftRun *run, int64_t start, int64_t end) {
  int depth = weft_loop_depth;
  weft_loop_depth = WEFT_REPLAY_DEPTH;
  bool finished = weft_run_stretch(run, run->state, start, end);
  weft_loop_depth = depth;
  return finished;
}

// ---- Waves ----

static void run_one(void *data, int index) { ((Wave *)data)->phase(data, index); }

static void run_share(void *data, int thread) {
  Wave *wave = data;
  int threads = (int)least(weft_thread_count(), wave->count);
  for (int i = wave->count * thread / threads; i < wave->count * (thread + 1) / threads; i++)
    wave->phase(wave, i);
}

static void hand_off(Wave *wave) {
  const WeftRun *run = &wave->run;
  WeftHandOff job = {
      run_share,
      wave,
      run->site,
      {wave, (char *)(wave + 1) - 1, run->state, run->state + 2 * run->loop->sink_count}};
  int hot = 4;
  for (int i = 0; i < run->loop->sink_count && hot < WEFT_HOT_LINES; i++)
    if (weft_is_counted(run->state[i])) job.hot[hot++] = run->state[i].object;
  for (int i = 0; i < run->loop->input_count && hot + 2 <= WEFT_HOT_LINES; i++) {
    if (!i || (uintptr_t)&run->inputs[i] % LINE < sizeof(WeftValue))
      job.hot[hot++] = &run->inputs[i];
    if (weft_is_counted(run->inputs[i])) job.hot[hot++] = run->inputs[i].object;
  }
  weft_hand_off((int)least(weft_thread_count(), wave->count), &job);
}

static void run_halves(WeftValue *range);
static void share_wave(WeftValue *range) { weft_share_inputs(&((Wave *)range[0].pointer)->run); }

// Forks the later half of the pieces, so that even the first may be slow and leave no thread idle.
static void fork_pieces(Wave *wave, int first, int end) {
  if (end - first == 1) return wave->phase(wave, first);
  int middle = (first + end) / 2;
  WeftTask task = {run_halves, wave->run.is_shared ? NULL : share_wave, wave->run.site, 0};
  WeftValue *range = weft_fork_room(3, NULL);
  if (range) {
    memcpy(range, (WeftValue[]){{.pointer = wave}, weft_int(middle), weft_int(end)},
           3 * sizeof *range);
    weft_fork(&task);
  }
  fork_pieces(wave, first, middle);
  bool is_wanted = wave->first_unfinished >= middle;
  if (range && !is_wanted) weft_cancel_fork();
  if (is_wanted && !(range && weft_join())) fork_pieces(wave, middle, end);
}

static void run_halves(WeftValue *range) {
  fork_pieces(range[0].pointer, (int)range[1].integer, (int)range[2].integer);
}

static void run_phase(Wave *wave, void (*phase)(Wave *, int)) {
  wave->phase = phase;
  weft_site = wave->run.site;
  switch (wave->cut.sharing) {
  case WEFT_FORKED: fork_pieces(wave, 0, wave->count); break;
  case WEFT_HANDED_OFF: hand_off(wave); break;
  case WEFT_OFFERED: weft_run_pieces(wave->count, run_one, wave); break;
  case WEFT_ALONE:
    for (int i = 0; i < wave->count; i++) phase(wave, i);
    break;
  }
}

// The last piece needs no total, but taking it brings the piece into its thread's cache.
static void total_piece(Wave *wave, int index) {
  const WeftLoop *loop = wave->run.loop;
  Piece *piece = piece_at(wave, index);
  WeftValue *total = &piece->partial[sink_index(loop, WEFT_SINK_SCAN)];
  *total = weft_int(0);
  int64_t start = piece_start(wave, index), end = piece_start(wave, index + 1);
  for (int64_t before = -1; before < start && start < end;)
    start = loop->total(wave->run.inputs, piece->partial, before = start, end);
  piece->carry = total->integer;
  piece->outcome = start == end ? PIECE_FINISHED : PIECE_STOPPED;
}

// Gives each piece of a scan its starting sum, and drops those for which that is not known.
static void find_carries(Wave *wave) {
  WeftValue sum = wave->run.state[sink_index(wave->run.loop, WEFT_SINK_SCAN)];
  run_phase(wave, total_piece);
  int known = 0;
  for (bool is_known = sum.tag == WEFT_INT; is_known && known < wave->count; known++) {
    Piece *piece = piece_at(wave, known);
    int64_t total = piece->carry;
    piece->carry = sum.integer;
    is_known = piece->outcome == PIECE_FINISHED &&
               !__builtin_add_overflow(sum.integer, total, &sum.integer);
  }
  wave->first_unfinished = wave->count = known;
}

// Fixed pieces must group alike however many ran at once, so only the one at fault is replayed.
static bool finish_alone(WeftRun *run, WeftCut cut, int64_t start) {
  int64_t step = run->loop->flags & WEFT_LOOP_FIXED ? cut.grain : cut.end - start;
  int64_t end = start + least(step, cut.end - start);
  bool finished = replay(run, start, end);
  for (start = end; finished && start < cut.end; start = end) {
    end = start + least(step, cut.end - start);
    finished = weft_run_wave(run, (WeftCut){start, end, step, 0, WEFT_ALONE});
  }
  return finished;
}

static bool store_pieces(const Wave *wave) {
  for (int i = 0; i < wave->first_unfinished; i++)
    wave->run.store(&wave->run, piece_at(wave, i)->partial);
  for (int i = 0; i < wave->count; i++) discard_piece(wave, i, false);
  return true;
}

bool weft_run_wave(WeftRun *run, WeftCut cut) {
  const WeftLoop *loop = run->loop;
  int count = (int)((cut.end - cut.start - cut.lead - 1) / cut.grain + 1), merged = 0;
  size_t piece_size =
      (sizeof(Piece) + loop->sink_count * (sizeof(WeftValue) + sizeof(WeftArray)) + LINE - 1) &
      -LINE;
  _Alignas(LINE) char pieces[count * piece_size];
  _Alignas(LINE) Wave wave = {*run, cut, count, weft_loop_depth, NULL, piece_size, pieces, count};
  if (loop->total) find_carries(&wave);
  count = wave.count;
  if (cut.sharing == WEFT_FORKED) memset(pieces, 0, sizeof pieces); // some may never start
  if (count) run_phase(&wave, run_piece);
  if (run->store) return store_pieces(&wave);
  if (cut.sharing == WEFT_FORKED) wave.cut.sharing = WEFT_ALONE;
  reserve_sparse(&wave);
  float ticks = 0;
  for (; merged < count && merge_piece(&wave, merged); merged++)
    ticks += piece_at(&wave, merged)->ticks;
  if (merged && weft_has_sink(loop, WEFT_SINK_SPARSE)) {
    wave.count = merged;
    run_phase(&wave, copy_sparse);
  }
  for (int i = 0; i < count; i++) discard_piece(&wave, i, i < merged);
  if (loop->flags & WEFT_LOOP_TABLES && cut.sharing != WEFT_ALONE) weft_free_lists_trim();
  int64_t reached = piece_start(&wave, merged);
  if (merged) run->ticks = ticks / (float)(reached - cut.start);
  return reached == cut.end || finish_alone(run, cut, reached);
}
