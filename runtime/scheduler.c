#include "scheduler.h"

#include "forks.h"
#include "heartbeat.h"
#include "runtime.h"
#include "settings.h"
#include "thread.h"
#include "timeline.h"

#include <limits.h>
#include <linux/futex.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
  MAX_THREADS = WEFT_MAX_THREADS,
  MAX_NESTING = 8, // of the jobs that one thread offers, and so of the work that it piles up
  MAX_SEGMENTS = 32,
  LINE = 128, // keeps what different threads write out of each other's cache lines
  SPINS_BEFORE_YIELD = 1 << 12,
  OFFER_TICKS = 1000, // the least work that repays handing some to a spinning worker
  WAKE_TICKS = 250000, // the work that must pass by before a worker is woken for it
  IDLE_TICKS = 500000, // how long a worker spins before it sleeps
  DOZE_NS = 200000, // its first sleep, after which it looks once more
};

// A job's pieces lie in segments, one for each thread to start in.
typedef struct {
  _Alignas(LINE) atomic_int next;
} Segment;

enum { JOB_OPEN = 1 << 30, JOB_AWAITED = 1 << 29 }; // by an owner that may be asleep
typedef struct {
  _Alignas(LINE) atomic_int visitors; // the helpers inside it, plus JOB_OPEN while more may come
  int count, segment_count;
  uint32_t site;
  void (*run)(void *data, int piece);
  void *data;
  Segment segments[MAX_SEGMENTS];
} Job;

// Jobs belong to their thread for good, so a helper may look at one at any time.
static Job jobs[MAX_THREADS][MAX_NESTING];
static _Thread_local int self, nesting;

static struct {
  _Alignas(LINE) atomic_int threads; // 0 until first asked for
  atomic_int started; // workers
  atomic_int forked; // stolen forks that are running
  int cpus;
  _Alignas(LINE) atomic_int spinning; // threads that are looking for work
  _Alignas(LINE) atomic_int sleeping;
  atomic_int alarm; // changes to wake the sleepers
  _Alignas(LINE) void (*_Atomic errands)(void); // on offer, or NULL
} pool;

// ---- How many threads ----

static int quota_of_control_group(void) {
  long quota = 0, period = 0;
  FILE *file = fopen("/sys/fs/cgroup/cpu.max", "re");
  if (!file) return INT_MAX;
  char text[64], *end;
  if (fgets(text, sizeof text, file)) {
    quota = strtol(text, &end, 10);
    period = strtol(end, NULL, 10);
  }
  (void)fclose(file);
  return quota > 0 && period > 0 ? (int)((quota + period - 1) / period) : INT_MAX;
}

static int usable_cpus(void) {
  cpu_set_t allowed;
  int cpus = sched_getaffinity(0, sizeof allowed, &allowed) ? 1 : CPU_COUNT(&allowed);
  int quota = quota_of_control_group();
  if (quota < cpus) cpus = quota;
  return cpus < MAX_THREADS ? cpus : MAX_THREADS;
}

int weft_thread_count(void) {
  int threads = atomic_load_explicit(&pool.threads, memory_order_relaxed);
  if (threads) return threads;
  // No worker exists yet, so nothing races with this.
  pool.cpus = usable_cpus();
  if (weft_program.is_sequential) return pool.threads = 1;
  return pool.threads = weft_settings.threads ? weft_settings.threads : pool.cpus;
}

int weft_worker_count(void) { return atomic_load_explicit(&pool.started, memory_order_relaxed); }

bool weft_has_dormant_workers(void) {
  return !weft_worker_count() || atomic_load_explicit(&pool.sleeping, memory_order_relaxed);
}

bool weft_has_idle_threads(void) {
  return weft_has_dormant_workers() || atomic_load_explicit(&pool.spinning, memory_order_relaxed);
}

// ---- Doing jobs ----

static int segment_start(const Job *job, int segment) {
  return job->count * segment / job->segment_count;
}

// Relaxed: entering and leaving the job order the pieces' own memory.
static bool run_unclaimed_pieces(Job *job, int first_segment, bool is_guest) {
  bool ran = false;
  int64_t began = weft_task_began();
  for (int i = 0; i < job->segment_count; i++) {
    int segment = (first_segment + i) % job->segment_count, end = segment_start(job, segment + 1);
    atomic_int *next = &job->segments[segment].next;
    while (atomic_load_explicit(next, memory_order_relaxed) < end) {
      int piece = atomic_fetch_add_explicit(next, 1, memory_order_relaxed);
      if (piece >= end) break;
      job->run(job->data, piece);
      ran = true;
    }
  }
  if (ran) weft_task_ended(began, job->site, is_guest);
  return ran;
}

static bool help_with(Job *job, int owner, int thread_count) {
  int visitors = atomic_load_explicit(&job->visitors, memory_order_relaxed);
  // Acquire: the owner described the job before it opened it.
  if (!(visitors & JOB_OPEN) ||
      !atomic_compare_exchange_weak_explicit(&job->visitors, &visitors, visitors + 1,
                                             memory_order_acquire, memory_order_relaxed))
    return false;
  atomic_fetch_sub_explicit(&pool.spinning, 1, memory_order_relaxed);
  WeftPlaceInTasks place = weft_leave_task();
  bool ran = run_unclaimed_pieces(job, (self - owner + thread_count) % thread_count, true);
  weft_return_to_task(place);
  // Every piece is claimed, so whoever gets here closes the job. Release: the owner reads the
  // results.
  int closed;
  visitors = atomic_load_explicit(&job->visitors, memory_order_relaxed);
  do closed = (visitors - 1) & ~JOB_OPEN;
  while (!atomic_compare_exchange_weak_explicit(&job->visitors, &visitors, closed,
                                                memory_order_release, memory_order_relaxed));
  atomic_fetch_add_explicit(&pool.spinning, 1, memory_order_relaxed);
  if (closed == JOB_AWAITED) weft_rouse_workers();
  return ran;
}

static bool run_a_fork(void) {
  struct WeftFork *fork = weft_steal_fork();
  if (!fork) return false;
  pool.spinning--;
  pool.forked++;
  weft_run_stolen(fork);
  pool.forked--;
  pool.spinning++;
  return true;
}

// The outermost jobs come first, since they have the most work.
static bool help_someone(void) {
  int thread_count = atomic_load_explicit(&pool.started, memory_order_relaxed) + 1;
  for (int level = 0; level < MAX_NESTING; level++)
    for (int owner = 0; owner < thread_count; owner++)
      if (owner != self && help_with(&jobs[owner][level], owner, thread_count)) return true;
  return run_a_fork();
}

static bool is_any_job_open(void) {
  for (int level = 0; level < MAX_NESTING; level++)
    for (int owner = 0; owner <= weft_worker_count(); owner++)
      if (jobs[owner][level].visitors & JOB_OPEN) return true;
  return false;
}

static void relax(unsigned spins) {
  bool crowded = atomic_load_explicit(&pool.threads, memory_order_relaxed) > pool.cpus;
  if (crowded || spins % SPINS_BEFORE_YIELD == 0) sched_yield();
}

// ---- Brief jobs ----

enum { MAILBOX_EMPTY, MAILBOX_POSTED, MAILBOX_TAKEN };
typedef struct {
  _Alignas(LINE) atomic_int state;
  uint64_t opened_at;
  WeftHandOff job;
} Mailbox;

static Mailbox mailboxes[MAX_THREADS];
static float lag = OFFER_TICKS / 4.0F; // only the first thread uses it

static bool claim(Mailbox *mailbox, int state) {
  // Acquire: the job was described before it was posted.
  return atomic_compare_exchange_strong_explicit(&mailbox->state, &(int){MAILBOX_POSTED}, state,
                                                 memory_order_acquire, memory_order_relaxed);
}

static bool open_mailbox(void) {
  Mailbox *mailbox = &mailboxes[self];
  // Polling the second line too has it arrive with the first.
  __builtin_prefetch(&mailbox->job.hot[WEFT_HOT_LINES - 1]);
  if (atomic_load_explicit(&mailbox->state, memory_order_relaxed) != MAILBOX_POSTED) return false;
  // These are only hints, so it does not matter if the job is withdrawn meanwhile.
  for (int i = 0; i < WEFT_HOT_LINES; i++)
    __builtin_prefetch(__atomic_load_n(&mailbox->job.hot[i], __ATOMIC_RELAXED));
  if (!claim(mailbox, MAILBOX_TAKEN)) return false;
  uint64_t opened_at = weft_ticks();
  int64_t began = weft_task_began();
  mailbox->job.run(mailbox->job.data, self);
  weft_task_ended(began, mailbox->job.site, true);
  mailbox->opened_at = opened_at;
  // Release: the owner reads the results.
  atomic_store_explicit(&mailbox->state, MAILBOX_EMPTY, memory_order_release);
  return true;
}

// Outside any job or stolen fork every worker is free, and asking them would cost a cache miss.
static bool is_only_one_busy(void) {
  return !self && !nesting && !atomic_load_explicit(&pool.forked, memory_order_relaxed);
}

bool weft_can_hand_off(void) {
  return is_only_one_busy() && pool.threads <= pool.cpus && pool.started + 1 == pool.threads &&
         pool.started && !atomic_load_explicit(&pool.sleeping, memory_order_relaxed);
}

// It fades when it is asked for, so that one slow moment does not end hand-offs for good.
float weft_hand_off_lag(void) { return lag *= 0.998F; }

static void post(Mailbox *mailbox, const WeftHandOff *job) {
  mailbox->job.run = job->run;
  mailbox->job.data = job->data;
  mailbox->job.site = job->site;
  for (int i = 0; i < WEFT_HOT_LINES; i++)
    __atomic_store_n(&mailbox->job.hot[i], job->hot[i], __ATOMIC_RELAXED);
  atomic_store_explicit(&mailbox->state, MAILBOX_POSTED, memory_order_release);
}

// Waits for a worker's piece, or runs it here if the worker has not come. Gives whether it came.
static bool collect(int piece, const WeftHandOff *job) {
  Mailbox *mailbox = &mailboxes[piece];
  int state = atomic_load_explicit(&mailbox->state, memory_order_acquire);
  if (state == MAILBOX_POSTED && claim(mailbox, MAILBOX_EMPTY)) {
    job->run(job->data, piece);
    return false;
  }
  for (unsigned spins = 1; atomic_load_explicit(&mailbox->state, memory_order_acquire); spins++)
    if (spins % (64 * SPINS_BEFORE_YIELD) == 0) sched_yield();
  return true;
}

void weft_hand_off(int count, const WeftHandOff *job) {
  for (int piece = 1; piece < count; piece++) post(&mailboxes[piece], job);
  uint64_t posted_at = weft_ticks();
  int64_t began = weft_task_began();
  job->run(job->data, 0);
  weft_task_ended(began, job->site, false);
  weft_count_tasks(count);
  for (int piece = 1; piece < count; piece++) {
    // The way back is about half as long as the way there.
    float seen = collect(piece, job)
                     ? 1.5F * (float)(int64_t)(mailboxes[piece].opened_at - posted_at)
                     : 2 * lag;
    lag += ((seen < 0 ? 0 : seen < 2 * lag + 100 ? seen : 2 * lag + 100) - lag) / 8;
  }
}

// ---- Workers ----

static bool run_errands(void) {
  if (!atomic_load_explicit(&pool.errands, memory_order_relaxed)) return false;
  void (*run)(void) = atomic_exchange(&pool.errands, NULL);
  if (!run) return false;
  pool.spinning--;
  run();
  pool.spinning++;
  return true;
}

// Whoever makes work does not fence before it looks for sleepers, so a thread may doze off just as
// some appears. It looks again after a moment, by when each has seen the other.
static void sleep_until_needed(WeftWaitTest *is_over, void *data) {
  int alarm = pool.alarm;
  pool.spinning--;
  pool.sleeping++;
  bool stays_up = is_over ? is_over(data, true) : pool.errands != NULL;
  struct timespec doze = {.tv_nsec = DOZE_NS};
  if (!stays_up) syscall(SYS_futex, &pool.alarm, FUTEX_WAIT_PRIVATE, alarm, &doze, NULL, 0);
  if (!stays_up && alarm == pool.alarm && !is_any_job_open()) {
    weft_beat();
    if (weft_longest_offer() >= 0) weft_request_beat();
    while (alarm == pool.alarm)
      syscall(SYS_futex, &pool.alarm, FUTEX_WAIT_PRIVATE, alarm, NULL, NULL, 0);
  }
  pool.sleeping--;
  pool.spinning++;
}

// Only a thread with nothing to wait for takes hand-offs and errands.
static bool find_work(bool is_free, unsigned spins) {
  return (is_free && open_mailbox()) ||
         (spins % 8 == 0 && ((is_free && run_errands()) || help_someone()));
}

void weft_help_until(WeftWaitTest *is_over, void *data) {
  uint64_t idle_since = weft_ticks(), patience = (uint64_t)weft_settings.heartbeat_ns / 2,
           next_beat = patience;
  pool.spinning++;
  for (unsigned spins = 1; !is_over || !is_over(data, false); spins++) {
    if (!find_work(!is_over, spins)) {
      relax(spins);
      uint64_t idle = spins % 64 ? 0 : weft_ticks() - idle_since;
      if (idle > next_beat) weft_beat(), next_beat = 4 * idle;
      if (idle < IDLE_TICKS) continue;
      sleep_until_needed(is_over, data);
    }
    idle_since = weft_ticks();
    next_beat = patience;
    spins = 0;
  }
  pool.spinning--;
}

static void work(void *index) {
  self = (int)(intptr_t)index;
  weft_help_until(NULL, NULL);
}

void weft_rouse_workers(void) {
  // Only the first thread exists before the workers do.
  if (!self && !pool.started) {
    while (pool.started + 1 < pool.threads &&
           weft_thread_start(work, (void *)(intptr_t)(pool.started + 1)))
      pool.started++;
    if (!pool.started) pool.threads = 1;
  } else if (atomic_load_explicit(&pool.sleeping, memory_order_relaxed)) {
    pool.alarm++;
    syscall(SYS_futex, &pool.alarm, FUTEX_WAKE_PRIVATE, INT_MAX, NULL, NULL, 0);
  }
}

// ---- Offering jobs ----

void weft_offer_errands(void (*run)(void)) {
  if (weft_thread_count() == 1) return;
  pool.errands = run;
  weft_rouse_workers();
}

static _Thread_local float missed_ticks;

bool weft_worth_sharing(float ticks) {
  if (ticks < OFFER_TICKS || nesting == MAX_NESTING) return false;
  bool all_free = is_only_one_busy() && weft_worker_count();
  bool any_asleep = atomic_load_explicit(&pool.sleeping, memory_order_relaxed);
  if (all_free && !any_asleep) return ticks > 2 * weft_hand_off_lag();
  if (ticks < 4 * OFFER_TICKS && !is_only_one_busy()) return false;
  if (atomic_load_explicit(&pool.spinning, memory_order_relaxed)) return true;
  if (atomic_load_explicit(&pool.started, memory_order_relaxed) && !any_asleep) return false;
  // Many small jobs repay a wake-up as well as one large one does.
  missed_ticks += ticks;
  if (missed_ticks < WAKE_TICKS) return false;
  missed_ticks = 0;
  return weft_thread_count() > 1;
}

static bool has_no_visitors(void *data, bool would_sleep) {
  Job *job = data;
  if (would_sleep) job->visitors |= JOB_AWAITED;
  return !(job->visitors & ~JOB_AWAITED);
}

static void await_visitors(Job *job) {
  // Acquire: the visitors wrote their results before they left.
  if (!(atomic_fetch_and_explicit(&job->visitors, ~JOB_OPEN, memory_order_acquire) & ~JOB_OPEN))
    return;
  // Most waits are over before it is worth telling anyone.
  for (unsigned spins = 1; spins < SPINS_BEFORE_YIELD; spins++)
    if (!atomic_load_explicit(&job->visitors, memory_order_acquire)) return;
  weft_help_until(has_no_visitors, job);
}

void weft_run_pieces(int count, void (*run)(void *data, int piece), void *data) {
  int threads = weft_thread_count();
  if (threads == 1 || count == 1 || nesting == MAX_NESTING) {
    for (int piece = 0; piece < count; piece++) run(data, piece);
    return;
  }
  Job *job = &jobs[self][nesting++];
  int segments = threads < count ? threads : count;
  job->count = count;
  job->segment_count = segments < MAX_SEGMENTS ? segments : MAX_SEGMENTS;
  job->run = run;
  job->data = data;
  job->site = weft_site;
  weft_count_tasks(count);
  for (int i = 0; i < job->segment_count; i++)
    atomic_store_explicit(&job->segments[i].next, segment_start(job, i), memory_order_relaxed);
  atomic_store_explicit(&job->visitors, JOB_OPEN, memory_order_release);
  weft_rouse_workers();
  run_unclaimed_pieces(job, 0, false);
  await_visitors(job);
  nesting--;
}

void weft_run_pieces_if_worthwhile(int count, void (*run)(void *data, int piece), void *data,
                                   float ticks) {
  if (count > 1 && weft_worth_sharing(ticks)) return weft_run_pieces(count, run, data);
  for (int piece = 0; piece < count; piece++) run(data, piece);
}
