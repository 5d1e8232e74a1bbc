// The actors that are alive on this rank, and what they wait for.
#include "actors/actor.h"
#include "cluster.h"

#include <inttypes.h>

enum { LIST_COUNT = 64, MOST_LINES = 20, MOST_LETTERS_SHOWN = 4 };

// Each thread adds to a list of its own, so that spawning seldom contends.
static struct CensusList {
  _Alignas(128) WeftSpinLock lock;
  LIST_HEAD(, WeftActor) actors;
} lists[LIST_COUNT];

void weft_census_add(WeftActor *actor) {
  static atomic_uint threads;
  static _Thread_local unsigned own;
  if (!own) own = ++threads;
  actor->census_list = own % LIST_COUNT;
  struct CensusList *list = &lists[actor->census_list];
  weft_retain_actor(actor);
  weft_spin_lock(&list->lock);
  LIST_INSERT_HEAD(&list->actors, actor, census_link);
  weft_spin_unlock(&list->lock);
}

void weft_census_remove(WeftActor *actor) {
  struct CensusList *list = &lists[actor->census_list];
  weft_spin_lock(&list->lock);
  LIST_REMOVE(actor, census_link);
  weft_spin_unlock(&list->lock);
  weft_release_actor(actor);
}

void weft_census_clear(void) {
  for (int i = 0; i < LIST_COUNT; i++) {
    for (WeftActor *actor; (actor = LIST_FIRST(&lists[i].actors)); weft_census_remove(actor))
      weft_actor_empty(actor);
  }
}

// ---- Deadlock ----

static void add_message(WeftText *text, WeftArray *name, WeftValue tag) {
  weft_text_add_byte(text, '`');
  weft_text_add_string(text, name);
  if (tag.tag != WEFT_UNSET) {
    char *shown = weft_describe(tag);
    weft_text_add_ascii(text, " #:tag ");
    weft_text_add_ascii(text, shown);
    free(shown);
  }
  weft_text_add_byte(text, '`');
}

static void add_actor(WeftText *text, const WeftActor *actor) {
  if (actor->name)
    weft_text_add_string(text, actor->name);
  else
    weft_text_add_ascii(text, "the top level");
  if (actor->group) weft_text_add_format(text, " %" PRId64, actor->index);
  if (weft_cluster) weft_text_add_format(text, " on rank %d", weft_rank);
}

static void add_wait(WeftText *text, const WeftActor *actor, const WeftWait *wait) {
  weft_text_add_ascii(text, "\n  ");
  add_actor(text, actor);
  for (int i = 0; i < wait->count; i++) {
    weft_text_add_ascii(text, i ? " and " : " waits for ");
    add_message(text, wait->clauses[i].name, wait->clauses[i].tag);
  }
  weft_text_add_ascii(text, " at ");
  weft_text_add_ascii(text, weft_program.sites[wait->site].place);
}

static void add_kept_letters(WeftText *text, const WeftLetters *letters) {
  int shown = 0;
  const WeftLetter *letter = TAILQ_FIRST(letters);
  for (; letter && shown < MOST_LETTERS_SHOWN; letter = TAILQ_NEXT(letter, link)) {
    weft_text_add_ascii(text, shown++ ? ", " : "\n    it has ");
    add_message(text, letter->name, letter->tag);
  }
  if (letter) weft_text_add_ascii(text, " and more");
}

// Gives the site of one of its waits, and adds how many there are to `*count`.
static uint32_t describe_actor(WeftText *text, WeftActor *actor, int64_t *count) {
  WeftLetters letters;
  WeftWaits waits;
  weft_mailbox_unpack(&actor->mailbox, &letters, &waits);
  bool is_shown = *count < MOST_LINES;
  const WeftWait *wait;
  TAILQ_FOREACH(wait, &waits, link) {
    if (++*count <= MOST_LINES) add_wait(text, actor, wait);
  }
  if (is_shown) add_kept_letters(text, &letters);
  return TAILQ_EMPTY(&waits) ? 0 : TAILQ_FIRST(&waits)->site;
}

uint32_t weft_describe_waits(WeftText *text) {
  uint32_t site = 0;
  int64_t count = 0;
  for (int top_level = 1; top_level >= 0; top_level--) {
    for (int i = 0; i < LIST_COUNT; i++) {
      WeftActor *actor;
      LIST_FOREACH(actor, &lists[i].actors, census_link) {
        if (top_level && !actor->name) site = describe_actor(text, actor, &count);
        if (!top_level && actor->name) describe_actor(text, actor, &count);
      }
    }
  }
  if (count > MOST_LINES)
    weft_text_add_format(text, "\n  and %" PRId64 " more", count - MOST_LINES);
  return site;
}

void weft_fail_deadlock(uint32_t site, WeftText *waits) {
  weft_site = site;
  weft_fail("deadlock: no actor can proceed%s", weft_text_to_c(waits));
}
