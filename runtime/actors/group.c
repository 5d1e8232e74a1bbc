// Groups: their members, broadcasts and reductions. Each rank is home to a run of members.
#include "actors/primitives.h"
#include "actors/serial.h"
#include "cluster.h"

#include <inttypes.h>

// One reduction. Its parts are combined only when all are here, so that no result depends on the
// order of their arrival.
typedef struct WeftRound {
  int64_t missing;
  WeftValue combine;
  WeftArray *parts;
} Round;

// ---- The record ----

static void free_round(Round *round) {
  weft_release(round->combine);
  weft_release_array(round->parts);
  free(round);
}

static void destroy(WeftForeign *self) {
  WeftGroup *group = (WeftGroup *)self;
  weft_actor_empty(&group->actor);
  for (int64_t i = 0; group->members && i < group->size; i++) weft_release_actor(group->members[i]);
  for (int64_t i = 0; i < group->round_capacity; i++)
    if (group->rounds[i]) free_round(group->rounds[i]);
  free((void *)group->members);
  free((void *)group->rounds);
}

static const WeftClass group_class = {
    .size = sizeof(WeftGroup), .destroy = destroy, .name = "group"};

WeftGroup *weft_group_new(int home, int64_t size) {
  WeftGroup *group = weft_actor_of_class(&group_class, home);
  group->size = size;
  return group;
}

WeftGroup *weft_as_group(WeftActor *actor) {
  return actor->foreign.class == &group_class ? (WeftGroup *)actor : NULL;
}

static WeftGroup *checked_group(WeftActor *actor) {
  WeftGroup *group = weft_as_group(actor);
  if (!group) weft_fail_type("a group", weft_handle(actor));
  return group;
}

// ---- Members ----

int weft_home_of_member(const WeftGroup *group, int64_t index) {
  return (int)(index * weft_rank_count / group->size);
}

int64_t weft_first_member_on(const WeftGroup *group, int rank) {
  return (rank * group->size + weft_rank_count - 1) / weft_rank_count;
}

// Borrowed. The members' ids follow the group's.
static WeftActor *member(const WeftGroup *group, int64_t index) {
  if (group->members) return group->members[index];
  return weft_cluster->actor_with_id(group->actor.id + 1 + index, weft_home_of_member(group, index),
                                     -1);
}

void weft_start_members(WeftGroup *group, WeftArray *name, WeftValue first_step) {
  int64_t end = weft_first_member_on(group, weft_rank + 1);
  for (int64_t i = weft_first_member_on(group, weft_rank); i < end; i++) {
    WeftActor *actor = member(group, i);
    actor->group = (WeftGroup *)weft_retain_actor(&group->actor);
    actor->index = i;
    weft_actor_start(actor, name, weft_isolate(weft_retain(first_step)));
  }
}

void weft_tell_members(WeftGroup *group, const WeftLetter *letter, WeftPost *post) {
  int64_t end = weft_first_member_on(group, weft_rank + 1);
  for (int64_t i = weft_first_member_on(group, weft_rank); i < end; i++)
    post(member(group, i), weft_letter_new(letter->kind, letter->name, weft_retain(letter->tag),
                                           weft_retain(letter->body)));
}

WeftActor *weft_spawn_group(WeftArray *name, int64_t size, WeftValue first_step) {
  if (size > WEFT_MAX_LIST_LENGTH)
    weft_fail("a group has at most %" PRId64 " members", WEFT_MAX_LIST_LENGTH);
  WeftGroup *group = weft_group_new(weft_rank, size);
  group->actor.name = name;
  if (weft_cluster) {
    weft_cluster->start_members(group, name, first_step);
  } else {
    group->members = weft_reallocate(NULL, size * sizeof(WeftActor *));
    for (int64_t i = 0; i < size; i++) group->members[i] = weft_actor_new(weft_rank);
  }
  weft_start_members(group, name, first_step);
  weft_release(first_step);
  return &group->actor;
}

int64_t weft_group_size(WeftActor *actor) { return checked_group(actor)->size; }

WeftActor *weft_group_ref(WeftActor *actor, int64_t index) {
  const WeftGroup *group = checked_group(actor);
  if (index < 0 || index >= group->size)
    weft_fail("index %" PRId64 " is out of range for a group of %" PRId64, index, group->size);
  return weft_retain_actor(member(group, index));
}

static WeftActor *running_member(void) {
  WeftActor *actor = weft_running_actor;
  if (!actor || !actor->group) weft_fail("the running actor is not a member of a group");
  return actor;
}

WeftActor *weft_self_group(void) { return weft_retain_actor(&running_member()->group->actor); }
int64_t weft_self_index(void) { return running_member()->index; }

// ---- Reductions ----

void weft_contribute(WeftValue contribution) {
  WeftActor *actor = running_member();
  // A member's parallel tasks may contribute at once.
  int64_t round = __atomic_fetch_add(&actor->contributions, 1, __ATOMIC_RELAXED);
  WeftValue place = weft_int(round * actor->group->size + actor->index);
  weft_post(&actor->group->actor, weft_letter_new(WEFT_CONTRIBUTION, NULL, place, contribution));
}

static Round **place_of_round(const WeftGroup *group, int64_t number) {
  return &group->rounds[number & (group->round_capacity - 1)];
}

static void grow_rounds(WeftGroup *group) {
  WeftGroup old = *group;
  group->round_capacity = old.round_capacity ? 2 * old.round_capacity : 1;
  size_t size = group->round_capacity * sizeof(Round *);
  group->rounds = memset(weft_reallocate(NULL, size), 0, size);
  for (int64_t number = old.first_round; number < old.first_round + old.round_capacity; number++)
    *place_of_round(group, number) = *place_of_round(&old, number);
  free((void *)old.rounds);
}

static Round *open_round(WeftGroup *group, int64_t number) {
  while (number - group->first_round >= group->round_capacity) grow_rounds(group);
  Round **place = place_of_round(group, number);
  if (*place) return *place;
  *place = weft_reallocate(NULL, sizeof(Round));
  **place =
      (Round){group->size, weft_false(), weft_make_vector(WEFT_BOXED, group->size, weft_false())};
  return *place;
}

static void combine(WeftGroup *group, Round *round) {
  WeftWait *wait = weft_wait_new(1, round->combine);
  wait->clauses[0].letter =
      weft_letter_new(WEFT_CONTRIBUTION, NULL, weft_false(), weft_builder_to_list(round->parts));
  weft_mailbox_resume(&group->actor.mailbox, wait);
  free(round);
}

void weft_gather(WeftGroup *group, WeftLetter *contribution) {
  int64_t index = contribution->tag.integer % group->size;
  Round *round = open_round(group, contribution->tag.integer / group->size), **first;
  if (index == 0) round->combine = weft_retain(weft_car(contribution->body));
  weft_element_init(round->parts, index, weft_retain(weft_cdr(contribution->body)));
  round->missing--;
  weft_letter_free(contribution);
  while (*(first = place_of_round(group, group->first_round)) && !(*first)->missing) {
    combine(group, *first);
    *first = NULL;
    group->first_round++;
  }
}
