// Actors. A handle is the actor's own record, or on another rank the one record that stands for it.
//
// All that an actor holds is its own or is marked as shared, and one thread at a time runs it. So
// its counts stay plain, although each turn may be on another thread.
#pragma once

#include "actors/mailbox.h"
#include "actors/spin_lock.h"
#include "text/text.h"

enum { WEFT_NOWHERE = -1 };

typedef struct WeftActor {
  WeftForeign foreign;
  WeftSpinLock lock; // guards the fields down to the inbox
  bool is_scheduled; // it is in a run queue, running, or about to leave this rank
  bool has_ended;
  uint8_t census_list;
  int32_t location; // as its home knows it; WEFT_NOWHERE while it moves
  WeftLetters inbox;
  WeftMailbox mailbox;
  int32_t home; // the rank that its letters go to first
  int32_t destination; // of a migration that it has asked for; else WEFT_NOWHERE
  uint64_t id; // 0 until another rank hears of it
  WeftArray *name; // of its `define-actor`; NULL for the top level
  struct WeftGroup *group; // of a member; or NULL
  int64_t index, contributions; // a member's
  LIST_ENTRY(WeftActor) census_link;
} WeftActor;

// A group is an actor too: it receives its members' contributions, and its steps combine them.
typedef struct WeftGroup {
  WeftActor actor;
  int64_t size;
  WeftActor **members; // NULL if they are spread over ranks, and so are found by their ids
  struct WeftRound **rounds; // the reductions under way, as a ring
  int64_t first_round, round_capacity;
} WeftGroup;

static inline WeftValue weft_handle(WeftActor *actor) { return weft_tagged(WEFT_HANDLE, actor); }
static inline WeftActor *weft_retain_actor(WeftActor *actor) {
  return weft_retain(weft_handle(actor)).pointer;
}
static inline void weft_release_actor(WeftActor *actor) { weft_release(weft_handle(actor)); }

// ---- actor.c ----

extern bool weft_top_level_has_ended; // on this rank

// The record has no life yet, but keeps the letters that it gets.
WeftActor *weft_actor_new(int home);
void *weft_actor_of_class(const WeftClass *class, int home);
void weft_actor_empty(WeftActor *actor); // of its letters and waits, and its place in a group
// Takes a step that no other actor can reach.
void weft_actor_start(WeftActor *actor, WeftArray *name, WeftValue first_step);
// These take a letter. The first puts one that no other actor can reach in the inbox here; the
// second does so only if the actor's home knows it to be here; the third sends any letter anywhere.
void weft_deliver(WeftActor *actor, WeftLetter *letter);
bool weft_deliver_if_here(WeftActor *actor, WeftLetter *letter);
void weft_post(WeftActor *actor, WeftLetter *letter);
typedef void WeftPost(WeftActor *actor, WeftLetter *letter);
void weft_isolate_letter(WeftLetter *letter);

// ---- group.c ----

WeftGroup *weft_group_new(int home, int64_t size);
WeftGroup *weft_as_group(WeftActor *actor); // NULL if it is none
int weft_home_of_member(const WeftGroup *group, int64_t index);
int64_t weft_first_member_on(const WeftGroup *group, int rank); // or on a later one
// These act on the members whose home is this rank, and borrow their operands.
void weft_start_members(WeftGroup *group, WeftArray *name, WeftValue first_step);
void weft_tell_members(WeftGroup *group, const WeftLetter *letter, WeftPost *post);
void weft_gather(WeftGroup *group, WeftLetter *contribution);

// ---- turns.c ----

// For an actor whose `is_scheduled` the caller has just set.
void weft_schedule(WeftActor *actor);
// The first thread's work: runs actors for as long as it finds any that are ready.
void weft_run_ready_actors(void);
bool weft_has_ready_actors(void);
bool weft_actors_are_quiet(void); // none is ready or running on this rank

// ---- census.c: the actors that are alive on this rank. It holds a reference to each. ----

void weft_census_add(WeftActor *actor);
void weft_census_remove(WeftActor *actor);
// These two are for when no actor can proceed. The first adds a line for each wait, and gives the
// site of one of the top level's, or 0. Neither leaves the mailboxes fit for use.
uint32_t weft_describe_waits(WeftText *text);
void weft_census_clear(void);
_Noreturn void weft_fail_deadlock(uint32_t site, WeftText *waits);
