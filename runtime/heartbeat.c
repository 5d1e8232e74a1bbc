// All of this is advice about where to split work, so relaxed accesses will do.
#include "heartbeat.h"

#include "forks.h"
#include "scheduler.h"
#include "settings.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

enum { SLOWEST_PACE = 16 }; // in heartbeats

_Thread_local _Atomic uintptr_t weft_fork_floor;

typedef struct Floor {
  _Atomic uintptr_t *address;
  struct Floor *next;
} Floor;
static Floor *_Atomic floors;

static timer_t timer;
static atomic_bool timer_is_set;
static atomic_int pace = 1;

// The linker's bounds for the section in which the compiler puts the program.
extern const char code_start[] __asm__("__start_weft_code") __attribute__((weak));
extern const char code_end[] __asm__("__stop_weft_code") __attribute__((weak));

void weft_beat(void) {
  for (const Floor *floor = floors; floor; floor = floor->next)
    if (atomic_load_explicit(floor->address, memory_order_relaxed))
      atomic_store_explicit(floor->address, 0, memory_order_relaxed);
}

// The program's own code holds no lock of the C library, so there the handler may start threads.
static bool interrupts_program(const ucontext_t *context) {
  const char *next = (const char *)context->uc_mcontext.gregs[REG_RIP];
  return next >= code_start && next < code_end;
}

static void on_timer(int number, siginfo_t *info, void *context) {
  (void)number, (void)info;
  int saved = errno, slower = 2 * atomic_load_explicit(&pace, memory_order_relaxed);
  if (slower <= SLOWEST_PACE) atomic_store_explicit(&pace, slower, memory_order_relaxed);
  timer_is_set = false;
  weft_beat();
  int64_t waited = weft_longest_offer();
  if (waited >= weft_settings.heartbeat_ns && (weft_worker_count() || interrupts_program(context)))
    weft_rouse_workers();
  if (waited >= 0) weft_request_beat();
  errno = saved;
}

// SIGURG is ignored by default, and debuggers let it pass. Only the first thread gets it.
static void make_timer(void) {
  struct sigaction action = {.sa_sigaction = on_timer, .sa_flags = SA_SIGINFO | SA_RESTART};
  sigaction(SIGURG, &action, NULL);
  struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGURG};
  event._sigev_un._tid = getpid();
  timer_create(CLOCK_MONOTONIC, &event, &timer);
}

void weft_heartbeat_attach(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  static _Thread_local Floor own;
  pthread_once(&once, make_timer);
  own = (Floor){&weft_fork_floor, floors};
  while (!atomic_compare_exchange_weak(&floors, &own.next, &own)) continue;
}

void weft_request_beat(void) {
  if (atomic_load_explicit(&timer_is_set, memory_order_relaxed) || !weft_has_dormant_workers() ||
      atomic_exchange(&timer_is_set, true))
    return;
  // A signal costs microseconds, so signals that came more often would leave no time to work.
  const int64_t second = 1000000000, shortest = 20000;
  int64_t wait = weft_settings.heartbeat_ns > shortest ? weft_settings.heartbeat_ns : shortest;
  wait *= atomic_load_explicit(&pace, memory_order_relaxed);
  timer_settime(timer, 0, &(struct itimerspec){.it_value = {wait / second, wait % second}}, NULL);
}

void weft_quicken_heartbeat(void) {
  if (atomic_load_explicit(&pace, memory_order_relaxed) > 1)
    atomic_store_explicit(&pace, 1, memory_order_relaxed);
}

void weft_settle_floor(const void *frame, int64_t nanoseconds) {
  if (2 * nanoseconds >= weft_settings.heartbeat_ns) {
    atomic_store_explicit(&weft_fork_floor, 0, memory_order_relaxed);
  } else if (weft_is_above_floor(frame)) {
    atomic_store_explicit(&weft_fork_floor, (uintptr_t)frame, memory_order_relaxed);
    weft_request_beat();
  }
}
