// The other ranks' side of an order. Handlers only queue the work, which the first thread does.
#include "ranks/order.h"

#include "scheduler.h"

#include <fcntl.h>
#include <unistd.h>

enum { PIECES_PER_THREAD = 4 };

typedef struct Job {
  LIST_ENTRY(Job) link;
  int64_t id;
  atomic_bool is_closed;
  WeftRun run;
  WeftWriter known; // has noted the objects of the inputs
  uint8_t *roles; // a WeftInputRole for each input
  size_t last_result_size;
  bool is_of_file;
  WeftLinesFile file; // its descriptor is negative if this rank does not see the same file
  WeftValue values[]; // the inputs, the state and the seeds
} Job;

typedef struct Chore {
  STAILQ_ENTRY(Chore) link;
  Job *job;
  int64_t number; // of a share; negative to free the job
  WeftStretch stretch;
} Chore;

// These two are under the transport's lock.
static LIST_HEAD(, Job) jobs;
static STAILQ_HEAD(, Chore) chores = STAILQ_HEAD_INITIALIZER(chores);
static atomic_bool has_chores;

// ---- On any rank ----

bool weft_run_share(WeftRun *run, WeftStretch stretch) {
  bool shares = weft_thread_count() > 1;
  if (shares) weft_share_inputs(run);
  return weft_run_wave(run, (WeftCut){stretch.start, stretch.end, stretch.grain, 0,
                                      shares ? WEFT_OFFERED : WEFT_ALONE});
}

int64_t weft_grain_of_share(const WeftLoop *loop, int64_t length) {
  int threads = weft_thread_count();
  return weft_grain_for(loop, length, threads > 1 ? PIECES_PER_THREAD * threads : 1);
}

// ---- Orders ----

static void read_file(WeftReader *reader, WeftLinesFile *file) {
  memcpy(file, weft_read_bytes(reader, sizeof *file), sizeof *file);
  size_t size;
  const char *text = weft_read_text(reader, &size);
  char *path = strndup(text, size);
  file->descriptor = path ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
  free(path);
}

static void read_sinks(WeftReader *reader, const WeftRun *run) {
  const WeftLoop *loop = run->loop;
  for (int i = 0; i < loop->sink_count; i++) {
    run->state[loop->sink_count + i] = weft_read_value(reader);
    run->state[i] = weft_false();
    if (loop->sinks[i] == WEFT_SINK_VALUE || loop->sinks[i] == WEFT_SINK_STAGE) continue;
    WeftLayout layout = weft_read_word(reader);
    run->state[i] = weft_tagged(WEFT_VECTOR, weft_array_new(layout, weft_read_word(reader)));
  }
}

static int value_count(const WeftLoop *loop) { return loop->input_count + 2 * loop->sink_count; }

void weft_on_order(int source, WeftReader *reader) {
  (void)source;
  int64_t id = weft_read_word(reader);
  WeftLoop *loop = (WeftLoop *)weft_read_word(reader);
  Job *job = weft_reallocate(NULL, sizeof *job + value_count(loop) * sizeof(WeftValue));
  *job = (Job){.id = id,
               .run = {loop, job->values, job->values + loop->input_count, .is_flat = true,
                       .is_shared = !(loop->flags & WEFT_LOOP_COUNTS)}};
  job->run.site = weft_read_word(reader);
  job->roles = weft_reallocate(NULL, loop->input_count);
  for (int i = 0; i < loop->input_count; i++) {
    job->roles[i] = weft_read_word(reader);
    job->values[i] = weft_read_value(reader);
  }
  read_sinks(reader, &job->run);
  job->is_of_file = weft_read_word(reader);
  if (job->is_of_file) read_file(reader, &job->file);
  for (size_t i = 0; i < reader->notes.count; i++)
    weft_writer_note(&job->known, reader->notes.values[i]);
  LIST_INSERT_HEAD(&jobs, job, link);
}

static void free_job(Job *job) {
  for (int i = 0; i < value_count(job->run.loop); i++) weft_release(job->values[i]);
  if (job->is_of_file && job->file.descriptor >= 0) close(job->file.descriptor);
  weft_writer_end(&job->known);
  free(job->roles);
  free(job);
}

static Chore *add_chore(WeftReader *reader) {
  int64_t id = weft_read_word(reader);
  Chore *chore = weft_reallocate(NULL, sizeof *chore);
  *chore = (Chore){.job = LIST_FIRST(&jobs), .number = -1};
  while (chore->job->id != id) chore->job = LIST_NEXT(chore->job, link);
  STAILQ_INSERT_TAIL(&chores, chore, link);
  has_chores = true;
  return chore;
}

void weft_on_share(int source, WeftReader *reader) {
  (void)source;
  Chore *chore = add_chore(reader);
  chore->number = weft_read_word(reader);
  memcpy(&chore->stretch, reader->next, sizeof chore->stretch);
}

void weft_on_close(int source, WeftReader *reader) {
  (void)source;
  Job *job = add_chore(reader)->job;
  LIST_REMOVE(job, link);
  job->is_closed = true;
}

// ---- Shares ----

// A partial that cannot travel is left out, with all after it.
static void store_partial(const WeftRun *run, const WeftValue *partial) {
  WeftWriter *packet = run->far_data;
  size_t size = packet->bytes.size;
  for (int i = 0; i < run->loop->sink_count; i++) weft_write_value(packet, partial[i]);
  if (packet->has_given_up) packet->bytes.size = size;
}

static void write_partials(WeftWriter *packet, WeftRun *run, WeftStretch stretch) {
  for (int i = 0; i < run->loop->sink_count; i++)
    if (run->loop->sinks[i] == WEFT_SINK_DENSE)
      weft_array_reserve(run->state[i].array, stretch.end - stretch.start);
  run->store = store_partial;
  run->far_data = packet;
  weft_loop_depth++;
  weft_run_share(run, stretch);
  weft_loop_depth--;
}

// Gives the indices that it ran, which end before they start if it could not read the file.
static WeftStretch run_window(WeftWriter *packet, Job *job, int64_t window) {
  if (!weft_is_same_lines_file(&job->file)) return (WeftStretch){.end = -1};
  WeftRun *run = &job->run;
  const WeftLoop *loop = run->loop;
  WeftBatch *batch = weft_batch_in_window(&job->file, window);
  weft_fill_batch(batch);
  WeftStretch stretch = {.end = batch->length};
  WeftValue handle = weft_tagged(WEFT_HANDLE, batch);
  weft_share(handle);
  for (int i = 0; i < loop->input_count; i++) {
    if (job->roles[i] == WEFT_INPUT_FIXED) continue;
    weft_release(run->inputs[i]);
    run->inputs[i] =
        job->roles[i] == WEFT_INPUT_BATCH ? weft_retain(handle) : weft_int(stretch.end);
  }
  weft_release(handle);
  if (!stretch.end) return stretch;
  stretch.grain = loop->flags & WEFT_LOOP_FIXED ? weft_fixed_grain(loop, stretch.end)
                                                : weft_grain_of_share(loop, stretch.end);
  write_partials(packet, run, stretch);
  return stretch;
}

static void do_share(const Chore *chore) {
  Job *job = chore->job;
  WeftWriter packet = weft_packet_of(WEFT_PACKET_RESULT);
  weft_text_room(&packet.bytes, job->last_result_size + job->last_result_size / 8);
  packet.known = &job->known;
  packet.most_bytes = SIZE_MAX;
  weft_write_word(&packet, job->id);
  weft_write_word(&packet, chore->number);
  WeftResult head = {.stretch = chore->stretch};
  size_t head_start = packet.bytes.size;
  weft_text_add(&packet.bytes, &head, sizeof head);
  weft_site = job->run.site;
  if (!job->is_of_file)
    write_partials(&packet, &job->run, chore->stretch);
  else
    head.stretch = run_window(&packet, job, chore->stretch.start);
  head.size = packet.bytes.size - head_start - sizeof head;
  memcpy(packet.bytes.bytes + head_start, &head, sizeof head);
  job->last_result_size = packet.bytes.size;
  weft_send_packet(0, &packet);
}

bool weft_has_chores(void) { return atomic_load_explicit(&has_chores, memory_order_relaxed); }

static Chore *take_chore(void) {
  weft_transport_lock();
  while (weft_handle_next()) continue; // the order may have been closed
  Chore *chore = STAILQ_FIRST(&chores);
  if (chore) STAILQ_REMOVE_HEAD(&chores, link);
  has_chores = chore;
  weft_transport_unlock();
  return chore;
}

void weft_do_chores(void) {
  for (Chore *chore; (chore = take_chore()); free(chore)) {
    if (chore->number < 0)
      free_job(chore->job);
    else if (!chore->job->is_closed)
      do_share(chore);
  }
}
