// Each thread keeps its forks on a stack of records, which other threads look through.
#include "forks.h"

#include "cluster.h"
#include "heartbeat.h"
#include "pieces.h"
#include "runtime.h"
#include "scheduler.h"
#include "settings.h"
#include "timeline.h"

#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum {
  MAX_DEPTH = 1 << 16,
  MAX_UNTAKEN = 256, // more records than this would give no more threads work
  MAX_GENERATIONS = 64, // how far to look for an ancestor
  RIPE_FRACTION = 32, // of a heartbeat: the owner of a younger task will most likely want it back
};

// Only its owner touches a latent record. The owner offers it, and whoever changes that first has
// it.
typedef enum { LATENT, OFFERED, TAKEN, AWAITED, FINISHED, STATES = 8 } State;

typedef struct WeftFork {
  // The time of the fork times STATES, plus its state. The time tells a record's uses apart.
  _Alignas(64) _Atomic int64_t ticket;
  struct WeftFork *_Atomic parent; // the stolen task that forked it, or NULL
  const WeftTask *task;
  WeftValue *values;
  const void *frame;
  WeftCatcher *catcher;
  char *failure;
  int16_t room; // in `values`
  atomic_bool is_cancelled;
  int loop_depth;
  struct WeftActor *actor;
} Fork;

// Records are never unmapped, so a thief may look at a stale one.
typedef struct Stack {
  _Alignas(64) atomic_int depth;
  atomic_int oldest; // all before it are taken
  _Alignas(64) struct Stack *next;
  Fork forks[MAX_DEPTH];
} Stack;
static Stack *_Atomic stacks;
static atomic_int cancellations; // under way

static _Thread_local struct {
  Stack *stack;
  Fork *running, *awaited; // the stolen task that this thread is in; the one that it waits for
  int64_t last_promotion;
} own;

static State state_of(int64_t ticket) { return ticket % STATES; }
static int64_t time_of(int64_t ticket) { return ticket / STATES; }
static int64_t in_state(int64_t ticket, State state) { return time_of(ticket) * STATES + state; }

#define PEEK(atomic) atomic_load_explicit(&(atomic), memory_order_relaxed)
#define POKE(atomic, value) atomic_store_explicit(&(atomic), value, memory_order_relaxed)

// ---- Forking ----

static bool open_stack(void) {
  if (weft_thread_count() == 1) return false;
  Stack *stack = mmap(NULL, sizeof *stack, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (stack == MAP_FAILED) return false;
  weft_heartbeat_attach();
  stack->next = stacks;
  while (!atomic_compare_exchange_weak(&stacks, &stack->next, stack)) continue;
  own.stack = stack;
  return true;
}

static int count_untaken(Stack *stack, int depth) {
  int oldest = PEEK(stack->oldest);
  while (oldest < depth && state_of(PEEK(stack->forks[oldest].ticket)) >= TAKEN) oldest++;
  POKE(stack->oldest, oldest);
  return depth - oldest;
}

// Release: a thief reads the record and the inputs.
static void offer(Fork *fork, int64_t ticket) {
  if (fork->task->share) fork->task->share(fork->values);
  atomic_store_explicit(&fork->ticket, in_state(ticket, OFFERED), memory_order_release);
  weft_count_tasks(1);
}

// Spends a heartbeat's tokens on the oldest latent records, if some thread could take them.
static void promote(int64_t now) {
  int64_t heartbeat = weft_settings.heartbeat_ns;
  if (now - own.last_promotion < heartbeat) return;
  int tokens = weft_settings.tokens, depth = PEEK(own.stack->depth);
  for (int i = PEEK(own.stack->oldest); i < depth && tokens; i++) {
    Fork *fork = &own.stack->forks[i];
    int64_t ticket = PEEK(fork->ticket);
    if (now - time_of(ticket) < heartbeat) break;
    if (state_of(ticket) >= TAKEN) continue;
    own.last_promotion = now;
    if (!weft_has_idle_threads()) return;
    if (state_of(ticket) == LATENT) offer(fork, ticket);
    tokens--;
  }
  if (own.last_promotion == now) weft_rouse_workers();
}

static bool has_stack(void) {
  if (!own.stack && !open_stack()) weft_fork_floor = UINTPTR_MAX;
  return own.stack;
}

bool weft_may_fork(const void *frame) { return weft_is_above_floor(frame) && has_stack(); }

static bool is_cancelled(const Fork *task) {
  while (task && !PEEK(task->is_cancelled)) task = PEEK(task->parent);
  return task;
}

WeftValue *weft_fork_room(int64_t count, const void *frame) {
  if (!has_stack()) return NULL;
  // The message is never shown: an earlier failure is.
  if (PEEK(cancellations) && is_cancelled(own.running)) weft_raise(strdup("cancelled\n"));
  int depth = PEEK(own.stack->depth);
  if (depth == MAX_DEPTH || count_untaken(own.stack, depth) >= MAX_UNTAKEN || count > INT16_MAX) {
    promote(weft_nanoseconds());
    weft_settle_floor(frame, 0);
    return NULL;
  }
  Fork *fork = &own.stack->forks[depth];
  if (fork->room < count || !fork->values) {
    fork->values = weft_reallocate(fork->values, count * sizeof(WeftValue));
    fork->room = (int16_t)count;
  }
  fork->frame = frame;
  return fork->values;
}

void weft_fork(const WeftTask *task) {
  int depth = PEEK(own.stack->depth);
  int64_t now = weft_nanoseconds();
  Fork *fork = &own.stack->forks[depth];
  fork->task = task;
  fork->catcher = weft_catcher;
  fork->failure = NULL;
  fork->loop_depth = weft_loop_depth;
  fork->actor = weft_running_actor;
  POKE(fork->parent, own.running);
  POKE(fork->is_cancelled, false);
  POKE(fork->ticket, now * STATES + LATENT);
  POKE(own.stack->depth, depth + 1);
  if (!task->share || task->flags & WEFT_TASK_EXPLICIT) offer(fork, now * STATES);
  if (task->flags & WEFT_TASK_BLOCKS) weft_rouse_workers();
  weft_request_beat();
  promote(now);
}

// ---- Joining ----

static Fork *newest(void) { return &own.stack->forks[PEEK(own.stack->depth) - 1]; }

static void pop(void) {
  int depth = PEEK(own.stack->depth) - 1;
  POKE(own.stack->depth, depth);
  if (PEEK(own.stack->oldest) > depth) POKE(own.stack->oldest, depth);
}

// Whether no other thread has the task, nor ever will.
static bool withdraw(Fork *fork) {
  int64_t ticket = PEEK(fork->ticket);
  return state_of(ticket) == LATENT ||
         (state_of(ticket) == OFFERED &&
          atomic_compare_exchange_strong(&fork->ticket, &ticket, in_state(ticket, LATENT)));
}

// Acquire: the thief wrote the results before it finished.
static bool is_finished(const Fork *fork) {
  return state_of(atomic_load_explicit(&fork->ticket, memory_order_acquire)) == FINISHED;
}

static bool stops_waiting(void *data, bool would_sleep) {
  Fork *fork = data;
  int64_t taken = in_state(PEEK(fork->ticket), TAKEN);
  if (would_sleep) atomic_compare_exchange_strong(&fork->ticket, &taken, in_state(taken, AWAITED));
  return is_finished(fork);
}

bool weft_join(void) {
  Fork *fork = newest(), *outer = own.awaited;
  bool was_stolen = !withdraw(fork);
  if (was_stolen) {
    own.awaited = fork;
    weft_help_until(stops_waiting, fork);
    own.awaited = outer;
  }
  if (fork->frame) weft_settle_floor(fork->frame, weft_nanoseconds() - time_of(PEEK(fork->ticket)));
  pop();
  if (fork->failure) weft_raise(fork->failure);
  return was_stolen;
}

// The thief learns of it at its next fork.
void weft_cancel_fork(void) {
  Fork *fork = newest();
  if (!withdraw(fork)) {
    POKE(fork->is_cancelled, true);
    for (cancellations++; !is_finished(fork); sched_yield()) weft_beat();
    cancellations--;
    free(fork->failure);
  }
  pop();
}

void weft_unwind_forks(void) {
  while (own.stack && PEEK(own.stack->depth) && newest()->catcher == weft_catcher)
    weft_cancel_fork();
}

// ---- Stealing ----

// A thread that waits for a task helps only with parts of it. So its stack grows no deeper than one
// thread's would, and it is never busy with later work when that task fails.
static bool may_run(const Fork *fork) {
  for (int i = 0; own.awaited && fork && i < MAX_GENERATIONS; i++)
    if ((fork = PEEK(fork->parent)) == own.awaited) return true;
  return !own.awaited;
}

// Acquire: the owner described the task before it offered it.
static Fork *oldest_offer(Stack *stack, int64_t *ticket, bool (*accepts)(const Fork *)) {
  for (int i = PEEK(stack->oldest), depth = PEEK(stack->depth); i < depth; i++) {
    Fork *fork = &stack->forks[i];
    *ticket = atomic_load_explicit(&fork->ticket, memory_order_acquire);
    if (state_of(*ticket) == OFFERED && (!accepts || accepts(fork))) return fork;
  }
  return NULL;
}

int64_t weft_longest_offer(void) {
  int64_t longest = -1, ticket;
  for (Stack *stack = stacks; stack; stack = stack->next) {
    int64_t age = oldest_offer(stack, &ticket, NULL) ? weft_nanoseconds() - time_of(ticket) : -1;
    if (age > longest) longest = age;
  }
  return longest;
}

Fork *weft_steal_fork(void) {
  int64_t ticket;
  for (Stack *stack = stacks; stack; stack = stack->next) {
    Fork *fork = stack == own.stack ? NULL : oldest_offer(stack, &ticket, may_run);
    if (fork &&
        weft_nanoseconds() - time_of(ticket) >= weft_settings.heartbeat_ns / RIPE_FRACTION &&
        atomic_compare_exchange_strong(&fork->ticket, &ticket, in_state(ticket, TAKEN)))
      return fork;
  }
  return NULL;
}

WeftPlaceInTasks weft_leave_task(void) {
  WeftPlaceInTasks place = {own.running, own.awaited};
  own.running = own.awaited = NULL;
  return place;
}

void weft_return_to_task(WeftPlaceInTasks place) {
  own.running = place.running;
  own.awaited = place.awaited;
}

static void attempt(Fork *fork) {
  WeftCatcher catcher, *outer = weft_catcher;
  int depth = weft_loop_depth;
  weft_catcher = &catcher;
  weft_loop_depth = fork->loop_depth;
  struct WeftActor *actor = weft_running_actor;
  weft_running_actor = fork->actor;
  if (setjmp(catcher.jump))
    fork->failure = catcher.message;
  else
    fork->task->run(fork->values);
  weft_catcher = outer;
  weft_running_actor = actor;
  weft_loop_depth = depth;
}

void weft_run_stolen(Fork *fork) {
  int64_t began = weft_task_began();
  weft_quicken_heartbeat();
  POKE(weft_fork_floor, 0);
  WeftPlaceInTasks place = weft_leave_task();
  own.running = fork;
  attempt(fork);
  weft_return_to_task(place);
  weft_task_ended(began, fork->task->site, true);
  int64_t finished = in_state(PEEK(fork->ticket), FINISHED);
  if (state_of(atomic_exchange(&fork->ticket, finished)) == AWAITED) weft_rouse_workers();
}
