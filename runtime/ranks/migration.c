// Moving an actor to another rank, with every letter to and from it kept in order.
//
// 1. Its rank sends a fence to its home, which holds its letters from then on, and to each rank
//    that letters from here may not have reached yet.
// 2. Once all have answered, nothing is on its way to the actor, and nothing that it sent can be
//    overtaken by what it will send. It leaves, with its waits and letters.
// 3. Its new rank tells its home, which passes on what it has held.
//
// Everything here runs under the transport's lock.
#include "ranks/job.h"

typedef struct {
  WeftActor *actor;
  int fences_due;
} Departure;

// For each rank, the letters that have been sent to it, and how many of those a fence has followed.
static struct {
  int64_t sent, fenced;
} *letters_to;
static WeftWordMap held; // from the id of an actor whose home this is to its WeftLetters

static void open_counts(void) {
  size_t size = weft_rank_count * sizeof *letters_to;
  if (!letters_to) letters_to = memset(weft_reallocate(NULL, size), 0, size);
}

void weft_note_letter_to(int rank) {
  open_counts();
  letters_to[rank].sent++;
}

// ---- At its home ----

static WeftLetters *letters_held_for(const WeftActor *actor) {
  WeftLetters *letters = (WeftLetters *)weft_word_map_find(&held, actor->id);
  if (letters) return letters;
  letters = weft_reallocate(NULL, sizeof *letters);
  TAILQ_INIT(letters);
  weft_word_map_set(&held, actor->id, (uintptr_t)letters);
  return letters;
}

void weft_hold(WeftActor *actor, WeftLetter *letter) {
  WeftLetters *letters = letters_held_for(actor);
  TAILQ_INSERT_TAIL(letters, letter, link);
}

static void set_location(WeftActor *actor, int location) {
  weft_spin_lock(&actor->lock);
  actor->location = location;
  weft_spin_unlock(&actor->lock);
}

void weft_on_fence(int source, WeftReader *reader) {
  WeftActor *actor = weft_read_actor(reader);
  if (actor->home == weft_rank) set_location(actor, WEFT_NOWHERE);
  WeftWriter packet = weft_packet_of(WEFT_PACKET_FENCED);
  weft_write_word(&packet, weft_read_word(reader));
  weft_write_word(&packet, weft_read_word(reader));
  weft_send_packet(source, &packet);
}

// Senders on this rank skip the transport's lock once they see the actor here, so the letters that
// were held must be in its inbox by then.
void weft_on_settled(int source, WeftReader *reader) {
  WeftActor *actor = weft_read_actor(reader);
  WeftLetters *letters = letters_held_for(actor);
  bool is_back = source == weft_rank;
  if (!is_back) set_location(actor, source);
  for (WeftLetter *letter; (letter = TAILQ_FIRST(letters));) {
    TAILQ_REMOVE(letters, letter, link);
    (is_back ? weft_deliver : weft_route)(actor, letter);
  }
  if (is_back) set_location(actor, source);
}

// ---- Leaving ----

void weft_depart(WeftActor *actor) {
  Departure *departure = weft_reallocate(NULL, sizeof *departure);
  *departure = (Departure){.actor = actor};
  weft_flush_to_first_rank();
  weft_transport_lock();
  open_counts();
  for (int rank = 0; rank < weft_rank_count; rank++) {
    if (rank != actor->home && letters_to[rank].fenced == letters_to[rank].sent) continue;
    WeftWriter packet = weft_packet_of(WEFT_PACKET_FENCE);
    weft_write_actor(&packet, actor);
    weft_write_word(&packet, letters_to[rank].sent);
    weft_write_word(&packet, (intptr_t)departure);
    weft_send_packet(rank, &packet);
    departure->fences_due++;
  }
  weft_transport_unlock();
}

// Each list is written as a 1 before each item, and then a 0.
static void write_letters(WeftWriter *writer, const WeftLetters *letters) {
  const WeftLetter *letter;
  TAILQ_FOREACH(letter, letters, link) {
    weft_write_word(writer, true);
    weft_write_letter(writer, letter);
  }
  weft_write_word(writer, false);
}

static void write_waits(WeftWriter *writer, const WeftWaits *waits, bool are_ready) {
  const WeftWait *wait;
  TAILQ_FOREACH(wait, waits, link) {
    weft_write_word(writer, true);
    weft_write_word(writer, wait->count);
    weft_write_value(writer, wait->resume);
    weft_write_word(writer, wait->site);
    for (const WeftClause *clause = wait->clauses; clause < wait->clauses + wait->count; clause++) {
      weft_write_name(writer, clause->name);
      weft_write_value(writer, clause->tag);
      if (are_ready) weft_write_letter(writer, clause->letter);
    }
  }
  weft_write_word(writer, false);
}

static void leave(WeftActor *actor) {
  WeftWriter packet = weft_packet_of(WEFT_PACKET_MIGRANT);
  WeftLetters letters;
  WeftWaits waits, *ready = &actor->mailbox.ready;
  weft_site = TAILQ_LAST(ready, WeftWaits)->site; // its `migrate`, in case it holds a port
  weft_mailbox_unpack(&actor->mailbox, &letters, &waits);
  TAILQ_CONCAT(&letters, &actor->inbox, link);
  weft_write_actor(&packet, actor);
  weft_write_name(&packet, actor->name);
  weft_write_value(&packet, actor->group ? weft_handle(&actor->group->actor) : weft_false());
  weft_write_word(&packet, actor->index);
  weft_write_word(&packet, actor->contributions);
  write_waits(&packet, ready, true);
  write_waits(&packet, &waits, false);
  write_letters(&packet, &letters);
  weft_send_packet(actor->destination, &packet);

  weft_letters_free(&letters);
  TAILQ_CONCAT(ready, &waits, link);
  weft_actor_empty(actor);
  actor->destination = WEFT_NOWHERE;
  weft_census_remove(actor);
  weft_release_actor(actor); // for its last turn
}

void weft_on_fenced(int source, WeftReader *reader) {
  letters_to[source].fenced = weft_read_word(reader);
  Departure *departure = (Departure *)weft_read_word(reader);
  if (--departure->fences_due) return;
  leave(departure->actor);
  free(departure);
}

// ---- Arriving ----

static void read_waits(WeftReader *reader, WeftMailbox *mailbox, bool are_ready) {
  while (weft_read_word(reader)) {
    int32_t count = (int32_t)weft_read_word(reader);
    WeftWait *wait = weft_wait_new(count, weft_read_value(reader));
    wait->site = weft_read_word(reader);
    for (WeftClause *clause = wait->clauses; clause < wait->clauses + count; clause++) {
      clause->name = weft_read_name(reader);
      clause->tag = weft_read_value(reader);
      if (are_ready) clause->letter = weft_read_letter(reader);
    }
    (are_ready ? weft_mailbox_resume : weft_mailbox_wait)(mailbox, wait);
  }
}

void weft_on_migrant(int source, WeftReader *reader) {
  (void)source;
  WeftActor *actor = weft_read_actor(reader);
  actor->name = weft_read_name(reader);
  WeftValue group = weft_read_value(reader);
  actor->group = weft_is_true(group) ? group.pointer : NULL;
  actor->index = weft_read_word(reader);
  actor->contributions = weft_read_word(reader);
  read_waits(reader, &actor->mailbox, true);
  read_waits(reader, &actor->mailbox, false);
  while (weft_read_word(reader)) weft_mailbox_keep(&actor->mailbox, weft_read_letter(reader));

  WeftWriter packet = weft_packet_of(WEFT_PACKET_SETTLED);
  weft_write_actor(&packet, actor);
  weft_send_packet(actor->home, &packet);
  weft_census_add(actor);
  actor->is_scheduled = true;
  weft_schedule(actor);
}
