// An errand takes a millisecond or so, and so one queue under one lock serves them all.
#include "errand.h"

#include "runtime.h"
#include "scheduler.h"

#include <pthread.h>
#include <stdlib.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t progress = PTHREAD_COND_INITIALIZER;
static WeftErrand *waiting; // the oldest first

int weft_errands_in_flight(void) {
  int threads = weft_thread_count();
  return threads == 1 ? 1 : threads + 2 < WEFT_MOST_ERRANDS ? threads + 2 : WEFT_MOST_ERRANDS;
}

// The link in the queue that leads to this errand, or to NULL.
static WeftErrand **link_to(const WeftErrand *errand) {
  WeftErrand **link = &waiting;
  while (*link != errand) link = &(*link)->next;
  return link;
}

// Steps that must take turns come first, since nothing can make up for a gap between them.
static WeftErrand *choose(const WeftErrand *awaited) {
  WeftErrand *chosen = NULL;
  for (WeftErrand *errand = waiting; errand; errand = errand->next) {
    if (errand->series->is_busy) continue;
    if (awaited && errand->series == awaited->series && awaited->state == WEFT_ERRAND_WAITING)
      return errand;
    if (!chosen || (errand->in_turn && !chosen->in_turn)) chosen = errand;
  }
  return chosen;
}

static bool second_step(WeftErrand *errand) {
  errand->at_will(errand);
  return true;
}

// Runs a step outside the lock, and parks its failure.
static bool attempt(WeftErrand *errand, bool (*step)(WeftErrand *)) {
  WeftCatcher catcher, *outer = weft_catcher;
  uint32_t site = weft_site;
  volatile bool goes_on = false;
  pthread_mutex_unlock(&lock);
  weft_catcher = &catcher;
  weft_site = errand->site;
  if (setjmp(catcher.jump))
    errand->failure = catcher.message;
  else
    goes_on = step(errand);
  weft_catcher = outer;
  weft_site = site;
  pthread_mutex_lock(&lock);
  return goes_on;
}

static void take_turn(WeftErrand *errand) {
  errand->series->is_busy = true;
  bool goes_on = attempt(errand, errand->in_turn);
  *errand->series = (WeftSeries){.has_ended = !goes_on};
  if (!errand->at_will || !goes_on || !waiting) return;
  pthread_cond_broadcast(&progress);
  weft_errands_offer();
}

static void run(WeftErrand *errand) {
  *link_to(errand) = errand->next;
  errand->state = WEFT_ERRAND_RUNNING;
  if (!errand->series->has_ended) {
    if (errand->in_turn) take_turn(errand);
    if (errand->at_will && !errand->failure) attempt(errand, second_step);
  }
  errand->state = WEFT_ERRAND_DONE;
  pthread_cond_broadcast(&progress);
}

static void run_while_any(void) {
  pthread_mutex_lock(&lock);
  for (WeftErrand *errand; (errand = choose(NULL));) run(errand);
  pthread_mutex_unlock(&lock);
}

void weft_errands_offer(void) { weft_offer_errands(run_while_any); }

void weft_errand_post(WeftErrand *errand) {
  pthread_mutex_lock(&lock);
  errand->state = WEFT_ERRAND_WAITING;
  errand->next = NULL;
  *link_to(NULL) = errand;
  pthread_mutex_unlock(&lock);
}

void weft_errand_await(WeftErrand *errand) {
  pthread_mutex_lock(&lock);
  while (errand->state != WEFT_ERRAND_DONE) {
    WeftErrand *chosen = choose(errand);
    if (chosen)
      run(chosen);
    else
      pthread_cond_wait(&progress, &lock);
  }
  bool any_left = choose(NULL);
  pthread_mutex_unlock(&lock);
  if (any_left) weft_errands_offer();
  char *failure = errand->failure;
  errand->failure = NULL;
  if (failure) weft_raise(failure);
}

void weft_errand_cancel(WeftErrand *errand) {
  pthread_mutex_lock(&lock);
  while (errand->state == WEFT_ERRAND_RUNNING) pthread_cond_wait(&progress, &lock);
  if (errand->state == WEFT_ERRAND_WAITING) *link_to(errand) = errand->next;
  errand->state = WEFT_ERRAND_DONE;
  pthread_mutex_unlock(&lock);
  free(errand->failure);
  errand->failure = NULL;
}
