// An actor's life, and sending to it.
#include "actors/primitives.h"
#include "actors/serial.h"
#include "cluster.h"
#include "timeline.h"

#include <inttypes.h>

bool weft_top_level_has_ended;

// ---- The record ----

void weft_actor_empty(WeftActor *actor) {
  weft_letters_free(&actor->inbox);
  weft_mailbox_clear(&actor->mailbox);
  WeftGroup *group = actor->group;
  actor->group = NULL;
  if (group) weft_release_actor(&group->actor);
}

static void destroy(WeftForeign *self) { weft_actor_empty((WeftActor *)self); }

void *weft_actor_of_class(const WeftClass *class, int home) {
  WeftActor *actor = weft_foreign_new(class);
  actor->foreign.header.count = -1; // any thread may hold a handle
  actor->home = actor->location = home;
  actor->destination = WEFT_NOWHERE;
  TAILQ_INIT(&actor->inbox);
  weft_mailbox_init(&actor->mailbox);
  return actor;
}

WeftActor *weft_actor_new(int home) {
  static const WeftClass class = {.size = sizeof(WeftActor), .destroy = destroy, .name = "actor"};
  return weft_actor_of_class(&class, home);
}

// ---- Sending ----

static void deliver_and_unlock(WeftActor *actor, WeftLetter *letter) {
  bool has_ended = actor->has_ended, wakes = !has_ended && !actor->is_scheduled;
  if (!has_ended) TAILQ_INSERT_TAIL(&actor->inbox, letter, link);
  actor->is_scheduled |= wakes;
  weft_spin_unlock(&actor->lock);
  if (has_ended) weft_letter_free(letter);
  if (wakes) weft_schedule(actor);
}

static void trace_delivery(const WeftLetter *letter) {
  if (weft_is_tracing && letter->kind == WEFT_MESSAGE)
    weft_timeline_arrow(weft_tagged(WEFT_SYMBOL, letter->name), letter, WEFT_ARROW_TAIL);
}

void weft_deliver(WeftActor *actor, WeftLetter *letter) {
  trace_delivery(letter);
  weft_spin_lock(&actor->lock);
  deliver_and_unlock(actor, letter);
}

bool weft_deliver_if_here(WeftActor *actor, WeftLetter *letter) {
  weft_spin_lock(&actor->lock);
  bool is_here = actor->location == weft_rank;
  if (is_here) {
    trace_delivery(letter);
    deliver_and_unlock(actor, letter);
  } else {
    weft_spin_unlock(&actor->lock);
  }
  return is_here;
}

void weft_isolate_letter(WeftLetter *letter) {
  letter->tag = weft_isolate(letter->tag);
  letter->body = weft_isolate(letter->body);
}

void weft_post(WeftActor *actor, WeftLetter *letter) {
  if (actor->home == weft_rank) {
    weft_isolate_letter(letter);
    if (weft_deliver_if_here(actor, letter)) return;
  }
  weft_cluster->post(actor, letter);
}

void weft_send(WeftActor *to, WeftArray *name, WeftValue tag, WeftValue body) {
  WeftLetter *letter = weft_letter_new(WEFT_MESSAGE, name, tag, body);
  WeftGroup *group = weft_as_group(to);
  if (!group) return weft_post(to, letter);
  if (weft_cluster) weft_cluster->tell_members(group, letter);
  weft_tell_members(group, letter, weft_post);
  weft_letter_free(letter);
}

// ---- Starting and ending ----

void weft_actor_start(WeftActor *actor, WeftArray *name, WeftValue first_step) {
  actor->name = name;
  weft_census_add(actor);
  weft_deliver(actor, weft_letter_new(WEFT_FIRST_STEP, NULL, weft_false(), first_step));
}

WeftActor *weft_spawn(WeftArray *name, WeftValue first_step) {
  WeftActor *actor = weft_actor_new(weft_rank);
  weft_actor_start(actor, name, weft_isolate(first_step));
  return actor;
}

WeftActor *weft_self(void) { return weft_retain_actor(weft_running_actor); }

void weft_finish(void) {
  WeftActor *actor = weft_running_actor;
  weft_spin_lock(&actor->lock);
  actor->has_ended = true;
  weft_spin_unlock(&actor->lock);
  if (!actor->name) weft_top_level_has_ended = true;
  weft_actor_empty(actor);
  weft_census_remove(actor);
}

// ---- Waiting ----

static _Thread_local WeftWait *unfinished_wait;
static _Thread_local int32_t clauses_given;

void weft_begin_await(int64_t clause_count, WeftValue resume) {
  unfinished_wait = weft_wait_new((int32_t)clause_count, resume);
  clauses_given = 0;
}

void weft_expect(WeftArray *name, WeftValue tag) {
  WeftWait *wait = unfinished_wait;
  // A tag is a key of the mailbox, so the actor must not be able to change it.
  wait->clauses[clauses_given++] = (WeftClause){name, weft_isolate(tag), NULL};
  if (clauses_given == wait->count) weft_mailbox_wait(&weft_running_actor->mailbox, wait);
}

void weft_fail_message(WeftValue body, int64_t parameter_count) {
  const WeftShape *shape = weft_shape(body.record);
  weft_fail("the message `%s` has %u argument%s, but its clause takes %" PRId64, shape->name,
            shape->field_count, shape->field_count == 1 ? "" : "s", parameter_count);
}

// ---- Ranks ----

// The actor leaves when its running step ends.
void weft_migrate(int64_t rank, WeftValue resume) {
  if (rank < 0 || rank >= weft_rank_count)
    weft_fail("rank %" PRId64 " is out of range 0 to %d", rank, weft_rank_count - 1);
  WeftActor *actor = weft_running_actor;
  actor->destination = rank == weft_rank ? WEFT_NOWHERE : (int32_t)rank;
  weft_mailbox_resume(&actor->mailbox, weft_wait_new(0, resume));
}

int64_t weft_current_rank(void) { return weft_rank; }
int64_t weft_count_ranks(void) { return weft_rank_count; }
