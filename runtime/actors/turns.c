// Which actor runs next, and on which thread.
//
// An actor that is woken joins the queue of the thread that woke it, so two that converse stay in
// one cache. An idle thread watches the queues, and steals from one that is long or stands still.
#include "actors/primitives.h"
#include "actors/run_queue.h"
#include "cluster.h"
#include "scheduler.h"
#include "settings.h"
#include "timeline.h"

enum {
  STEPS_IN_A_TURN = 64,
  STEPS_BETWEEN_POLLS = 32,
  LONG_QUEUE = 8,
  GLANCE_TICKS = 8000, // between looks at a queue, each of which costs its owner a cache miss
  WATCH_TICKS = 60000, // how long a thread watches empty queues
};

// The first is the first thread's, and also takes what threads with no queue wake.
static WeftRunQueue queues[WEFT_MAX_THREADS];

static struct {
  _Alignas(128) atomic_int queue_count;
  atomic_bool has_begun, uses_threads;
  _Alignas(128) atomic_int watching, working; // threads
} actors = {.queue_count = 1};

static _Thread_local struct {
  WeftRunQueue *queue; // while this thread is working
  WeftWait *resumed; // by the running step
  unsigned steps_left, steps;
  int64_t began; // for the trace
} turn;

// ---- Steps ----

// Takes the letters that have come. If there are none and it has nothing ready, gives false: the
// actor is then no longer scheduled, and so no longer this thread's.
static bool sort_inbox(WeftActor *actor) {
  WeftLetters letters = TAILQ_HEAD_INITIALIZER(letters);
  weft_spin_lock(&actor->lock);
  TAILQ_CONCAT(&letters, &actor->inbox, link);
  bool has_work = actor->is_scheduled =
      !TAILQ_EMPTY(&letters) || !TAILQ_EMPTY(&actor->mailbox.ready);
  weft_spin_unlock(&actor->lock);
  for (WeftLetter *letter = TAILQ_FIRST(&letters), *next; letter; letter = next) {
    next = TAILQ_NEXT(letter, link);
    switch (letter->kind) {
    case WEFT_MESSAGE: weft_mailbox_keep(&actor->mailbox, letter); break;
    case WEFT_CONTRIBUTION: weft_gather(weft_as_group(actor), letter); break;
    case WEFT_FIRST_STEP:
      weft_mailbox_resume(&actor->mailbox, weft_wait_new(0, weft_retain(letter->body)));
      weft_letter_free(letter);
      break;
    }
  }
  return has_work;
}

// The wait that the actor resumes next, or NULL if its turn is over and it has been given up.
static WeftWait *continue_turn(WeftActor *actor) {
  WeftWaits *ready = &actor->mailbox.ready;
  if (actor->destination != WEFT_NOWHERE) {
    weft_cluster->depart(actor);
    return NULL;
  }
  while (TAILQ_EMPTY(ready)) {
    if (!actor->has_ended && sort_inbox(actor)) continue;
    weft_release_actor(actor);
    return NULL;
  }
  if (!turn.steps_left--) {
    sort_inbox(actor); // so that a busy strand does not starve one that waits
    weft_queue_add(turn.queue, actor);
    return NULL;
  }
  WeftWait *wait = TAILQ_FIRST(ready);
  TAILQ_REMOVE(ready, wait, link);
  return wait;
}

static void begin_trace(const WeftWait *wait) {
  turn.began = weft_nanoseconds();
  for (const WeftClause *clause = wait->clauses; clause < wait->clauses + wait->count; clause++)
    if (clause->name)
      weft_timeline_arrow(weft_tagged(WEFT_SYMBOL, clause->name), clause->letter, WEFT_ARROW_HEAD);
}

static void end_step(void) {
  if (weft_is_tracing) weft_timeline_step(turn.began, weft_running_actor->name);
  weft_wait_free(turn.resumed);
  turn.resumed = NULL;
  if (weft_cluster && ++turn.steps % STEPS_BETWEEN_POLLS == 0) weft_cluster->poll();
}

WeftValue weft_next_step(void) {
  if (turn.resumed) end_step();
  while (!weft_running_actor || !(turn.resumed = continue_turn(weft_running_actor))) {
    if (!(weft_running_actor = weft_queue_take(turn.queue))) return weft_false();
    turn.steps_left = STEPS_IN_A_TURN;
  }
  if (weft_is_tracing) begin_trace(turn.resumed);
  WeftValue step = turn.resumed->resume;
  turn.resumed->resume = weft_false();
  return step;
}

WeftValue weft_received(int64_t clause) {
  WeftLetter *letter = turn.resumed->clauses[clause].letter;
  WeftValue body = letter->body;
  letter->body = weft_false();
  return body;
}

// ---- Threads ----

bool weft_has_ready_actors(void) {
  for (int i = 0; i < actors.queue_count; i++)
    if (weft_queue_length(&queues[i])) return true;
  return false;
}

// Any other queue is empty unless its thread is working, and a thief is working before it steals.
bool weft_actors_are_quiet(void) {
  if (actors.working) return false;
  weft_spin_lock(&queues->lock);
  bool is_quiet = !weft_queue_length(queues) && !actors.working;
  weft_spin_unlock(&queues->lock);
  return is_quiet;
}

static void help(void);

static void ask_for_help(void) {
  static _Thread_local uint64_t last_asked;
  if (actors.watching || actors.working >= weft_thread_count()) return;
  // Whoever answered the last request is still to come, or is still watching.
  uint64_t now = weft_ticks();
  if (now - last_asked < WATCH_TICKS / 2) return;
  last_asked = now;
  weft_offer_errands(help);
}

void weft_schedule(WeftActor *actor) {
  weft_queue_add(turn.queue ? turn.queue : queues, weft_retain_actor(actor));
  if (actors.uses_threads) ask_for_help();
}

// Runs an actor of the victim's, if there is a victim, and then all that joins the queue.
static void work(WeftRunQueue *queue, WeftRunQueue *victim) {
  actors.working++;
  turn.queue = queue;
  turn.steps_left = STEPS_IN_A_TURN;
  weft_running_actor = victim ? weft_queue_steal(victim) : NULL;
  if (victim && weft_has_ready_actors() && !actors.watching) weft_offer_errands(help);
  weft_program.run();
  turn.queue = NULL;
  // The first thread may be asleep, waiting for the program to end.
  if (--actors.working == 0 && queue != queues) weft_rouse_workers();
}

// `taken` has what each queue's count was, plus one, when it was last seen to hold an actor.
static WeftRunQueue *glance(const WeftRunQueue *own, uint64_t taken[]) {
  for (int i = 0; i < actors.queue_count; i++) {
    uint64_t length = weft_queue_length(&queues[i]), before = taken[i];
    taken[i] = length ? atomic_load_explicit(&queues[i].taken, memory_order_relaxed) + 1 : 0;
    if (length && (&queues[i] == own || length >= LONG_QUEUE || taken[i] == before))
      return &queues[i];
  }
  return NULL;
}

// The queue to steal from, or NULL if none turns up for a while.
static WeftRunQueue *watch(const WeftRunQueue *own) {
  uint64_t taken[WEFT_MAX_THREADS] = {0}, start = weft_ticks();
  WeftRunQueue *victim;
  actors.watching++;
  while (!(victim = glance(own, taken)) && weft_ticks() - start < WATCH_TICKS)
    for (uint64_t since = weft_ticks(); weft_ticks() - since < GLANCE_TICKS;) sched_yield();
  actors.watching--;
  return victim;
}

static void help(void) {
  static _Thread_local WeftRunQueue *own;
  if (!own) own = &queues[actors.queue_count++];
  for (WeftRunQueue *victim; (victim = watch(own));) work(own, victim);
  // One that was woken while this thread was watching asked for no help.
  if (weft_has_ready_actors()) weft_offer_errands(help);
}

void weft_run_ready_actors(void) {
  actors.has_begun = true;
  if (weft_queue_length(queues)) return work(queues, NULL);
  WeftRunQueue *victim = weft_has_ready_actors() ? watch(queues) : NULL;
  if (victim) work(queues, victim);
}

// ---- The program ----

bool weft_actors_are_running(bool parallel) {
  if (!actors.uses_threads && parallel && weft_thread_count() > 1) actors.uses_threads = true;
  return actors.has_begun;
}

static bool has_news(void *unused, bool would_sleep) {
  (void)unused, (void)would_sleep;
  return weft_has_ready_actors() || weft_actors_are_quiet();
}

static void run_until_quiet(void) {
  while (!weft_actors_are_quiet()) {
    weft_run_ready_actors();
    weft_help_until(has_news, NULL);
  }
  if (weft_top_level_has_ended) return;
  WeftText waits = {0};
  uint32_t site = weft_describe_waits(&waits);
  weft_fail_deadlock(site, &waits);
}

void weft_run_actors(WeftValue first_step) {
  // The top level wakes no other thread, so a program that spawns nothing starts none.
  bool uses_threads = atomic_exchange(&actors.uses_threads, false);
  weft_release_actor(weft_spawn(NULL, first_step));
  actors.uses_threads = uses_threads;
  weft_cluster ? weft_cluster->run_until_quiet() : run_until_quiet();
  weft_census_clear();
}
