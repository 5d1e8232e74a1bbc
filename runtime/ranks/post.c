// Letters between ranks. Every letter goes to its actor's home, which passes it on if the actor has
// migrated. So the letters of one sender take one route, and keep their order.
#include "ranks/job.h"

// ---- The directory: every actor that some other rank knows, by its id ----

enum { RANK_SHIFT = 44 }; // an id is the rank that gave it, and a count

static WeftSpinLock lock;
static WeftWordMap directory;
static uint64_t ids_given;

static void enter(WeftActor *actor, uint64_t id) {
  weft_word_map_set(&directory, id, (uintptr_t)actor);
  __atomic_store_n(&actor->id, id, __ATOMIC_RELEASE);
}

uint64_t weft_id_of(WeftActor *actor) {
  if (__atomic_load_n(&actor->id, __ATOMIC_ACQUIRE)) return actor->id;
  weft_spin_lock(&lock);
  if (!actor->id) {
    const WeftGroup *group = weft_as_group(actor);
    enter(weft_retain_actor(actor), (uint64_t)weft_rank << RANK_SHIFT | ++ids_given);
    if (group) ids_given += group->size;
  }
  weft_spin_unlock(&lock);
  return actor->id;
}

// A letter may come before its actor is started here, and then waits in the new record.
WeftActor *weft_actor_with_id(uint64_t id, int home, int64_t size) {
  weft_spin_lock(&lock);
  WeftActor *actor = (WeftActor *)weft_word_map_find(&directory, id);
  if (!actor)
    enter(actor = size < 0 ? weft_actor_new(home) : &weft_group_new(home, size)->actor, id);
  weft_spin_unlock(&lock);
  return actor;
}

void weft_clear_directory(void) {
  for (size_t i = 0; i < directory.capacity; i++)
    if (directory.entries[i].key) weft_release_actor((WeftActor *)directory.entries[i].value);
  free(directory.entries);
  directory = (WeftWordMap){0};
}

// ---- Letters ----

void weft_write_letter(WeftWriter *writer, const WeftLetter *letter) {
  weft_text_add_byte(&writer->bytes, letter->kind);
  weft_write_name(writer, letter->name);
  weft_write_value(writer, letter->tag);
  weft_write_value(writer, letter->body);
}

WeftLetter *weft_read_letter(WeftReader *reader) {
  WeftLetterKind kind = weft_read_byte(reader);
  WeftArray *name = weft_read_name(reader);
  WeftValue tag = weft_read_value(reader);
  return weft_letter_new(kind, name, tag, weft_read_value(reader));
}

static WeftWriter packet_with(WeftPacketKind kind, WeftActor *actor, const WeftLetter *letter) {
  WeftWriter packet = weft_packet_of(kind);
  weft_write_actor(&packet, actor);
  weft_write_letter(&packet, letter);
  return packet;
}

void weft_route(WeftActor *actor, WeftLetter *letter) {
  // The location changes only under the transport's lock.
  if (actor->location == weft_rank) return weft_deliver(actor, letter);
  if (actor->location == WEFT_NOWHERE) return weft_hold(actor, letter);
  WeftWriter packet = packet_with(WEFT_PACKET_FORWARDED, actor, letter);
  weft_send_packet(actor->location, &packet);
  weft_letter_free(letter);
}

void weft_post_far(WeftActor *actor, WeftLetter *letter) {
  // It may have to be passed on later, so what cannot travel must fail now, at its `send`.
  WeftWriter packet = packet_with(WEFT_PACKET_LETTER, actor, letter);
  weft_flush_to_first_rank();
  weft_transport_lock();
  if (actor->home == weft_rank) {
    weft_writer_end(&packet);
    weft_route(actor, letter);
  } else {
    weft_note_letter_to(actor->home);
    weft_send_packet(actor->home, &packet);
    weft_letter_free(letter);
  }
  weft_transport_unlock();
}

void weft_on_letter(int source, WeftReader *reader) {
  (void)source;
  WeftActor *actor = weft_read_actor(reader);
  weft_route(actor, weft_read_letter(reader));
}

void weft_on_forwarded(int source, WeftReader *reader) {
  (void)source;
  WeftActor *actor = weft_read_actor(reader);
  weft_deliver(actor, weft_read_letter(reader));
}

// ---- Groups ----

static bool has_far_members(const WeftGroup *group) {
  return weft_first_member_on(group, weft_rank) > 0 ||
         weft_first_member_on(group, weft_rank + 1) < group->size;
}

static void send_to_homes(WeftPacketKind kind, WeftGroup *group, const WeftLetter *letter) {
  if (!has_far_members(group)) return;
  WeftWriter packet = packet_with(kind, &group->actor, letter);
  weft_flush_to_first_rank();
  weft_transport_lock();
  for (int64_t first = 0; first < group->size;) {
    int home = weft_home_of_member(group, first);
    first = weft_first_member_on(group, home + 1);
    if (home == weft_rank) continue;
    weft_note_letter_to(home);
    weft_send_copy(home, &packet);
  }
  weft_transport_unlock();
  weft_writer_end(&packet);
}

void weft_start_far_members(WeftGroup *group, WeftArray *name, WeftValue first_step) {
  weft_id_of(&group->actor);
  send_to_homes(WEFT_PACKET_GROUP, group,
                &(WeftLetter){.kind = WEFT_FIRST_STEP, .name = name, .body = first_step});
}

void weft_tell_far_members(WeftGroup *group, const WeftLetter *letter) {
  send_to_homes(WEFT_PACKET_BROADCAST, group, letter);
}

void weft_on_group(int source, WeftReader *reader) {
  (void)source;
  WeftGroup *group = weft_as_group(weft_read_actor(reader));
  WeftLetter *letter = weft_read_letter(reader);
  weft_start_members(group, letter->name, letter->body);
  weft_letter_free(letter);
}

static void route_copy(WeftActor *actor, WeftLetter *letter) {
  weft_isolate_letter(letter);
  weft_route(actor, letter);
}

void weft_on_broadcast(int source, WeftReader *reader) {
  (void)source;
  WeftGroup *group = weft_as_group(weft_read_actor(reader));
  WeftLetter *letter = weft_read_letter(reader);
  weft_tell_members(group, letter, route_copy);
  weft_letter_free(letter);
}
