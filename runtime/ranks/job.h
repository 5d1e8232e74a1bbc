// What the parts of runtime/ranks share. A packet starts with its kind, and its handler runs under
// the transport's lock on whichever thread polled. No handler runs weft code or waits.
#pragma once

#include "actors/actor.h"
#include "actors/serial.h"
#include "cluster.h"
#include "ranks/transport.h"

// X(KIND, handler). The first three are handled as they come, even if deliveries are shuffled.
// Those from LETTER on can wake an actor, so the job is not over while one is on its way.
#define WEFT_PACKET_KINDS(X)                                                                       \
  X(OUTPUT, weft_on_output)                                                                        \
  X(LEAVING, weft_on_leaving)                                                                      \
  X(END, weft_on_end)                                                                              \
  X(PROBE, weft_on_probe)                                                                          \
  X(TALLY, weft_on_tally)                                                                          \
  X(DESCRIBE, weft_on_describe)                                                                    \
  X(DESCRIPTION, weft_on_description)                                                              \
  X(ORDER, weft_on_order)                                                                          \
  X(SHARE, weft_on_share)                                                                          \
  X(RESULT, weft_on_result)                                                                        \
  X(CLOSE, weft_on_close)                                                                          \
  X(LETTER, weft_on_letter)                                                                        \
  X(FORWARDED, weft_on_forwarded)                                                                  \
  X(GROUP, weft_on_group)                                                                          \
  X(BROADCAST, weft_on_broadcast)                                                                  \
  X(FENCE, weft_on_fence)                                                                          \
  X(FENCED, weft_on_fenced)                                                                        \
  X(MIGRANT, weft_on_migrant)                                                                      \
  X(SETTLED, weft_on_settled)

#define KIND(kind, handler) WEFT_PACKET_##kind,
typedef enum { WEFT_PACKET_KINDS(KIND) } WeftPacketKind;
#undef KIND
#define HANDLER(kind, handler) void handler(int source, WeftReader *reader);
WEFT_PACKET_KINDS(HANDLER)
#undef HANDLER

// ---- packets.c ----

extern int64_t weft_wakers_sent, weft_wakers_handled; // under the lock

static inline WeftWriter weft_packet_of(WeftPacketKind kind) {
  WeftWriter writer = {0};
  weft_text_add_byte(&writer.bytes, kind);
  return writer;
}
void weft_send_packet(int rank, WeftWriter *packet); // ends the writer
void weft_send_copy(int rank, const WeftWriter *packet);
// These two are for rank 0.
void weft_send_to_others(const WeftWriter *packet);
void weft_announce(WeftPacketKind kind); // a packet with nothing else in it
bool weft_handle_next(void); // under the lock; says whether there was a packet
// Handles up to `most` packets, unless another thread is polling, and says whether there were any.
bool weft_poll(int most);
// Starts the thread that polls while no other does.
void weft_start_courier(void);

// Any text, with its size.
void weft_write_text(WeftWriter *writer, const char *bytes, size_t size);
const char *weft_read_text(WeftReader *reader, size_t *size);

// ---- ending.c ----

void weft_forward_output(int file, const char *bytes, size_t size);
// For before a packet that may wake an actor, so that what was printed before it appears first.
void weft_flush_to_first_rank(void);
int weft_leave_job(int status, const char *message);
void weft_watch_for_kill(void);
void weft_end_if_told(void); // called without the lock

// ---- quiet.c ----

// The first thread's work. It returns on rank 0, once no actor on any rank can proceed.
void weft_run_job(void);

// ---- post.c ----

uint64_t weft_id_of(WeftActor *actor);
WeftActor *weft_actor_with_id(uint64_t id, int home, int64_t size);
void weft_clear_directory(void);

void weft_write_letter(WeftWriter *writer, const WeftLetter *letter);
WeftLetter *weft_read_letter(WeftReader *reader);
void weft_post_far(WeftActor *actor, WeftLetter *letter);
// At the actor's home, under the lock: sends it a letter that no other actor can reach.
void weft_route(WeftActor *actor, WeftLetter *letter);
void weft_start_far_members(WeftGroup *group, WeftArray *name, WeftValue first_step);
void weft_tell_far_members(WeftGroup *group, const WeftLetter *letter);

static inline void weft_write_actor(WeftWriter *writer, WeftActor *actor) {
  weft_write_value(writer, weft_handle(actor));
}
// Borrowed: the directory holds every actor that has an id.
static inline WeftActor *weft_read_actor(WeftReader *reader) {
  WeftValue handle = weft_read_value(reader);
  weft_release(handle);
  return handle.pointer;
}
// An actor's name or a message's; or NULL. It is in the executable.
static inline void weft_write_name(WeftWriter *writer, const WeftArray *name) {
  weft_write_word(writer, (intptr_t)name);
}
static inline WeftArray *weft_read_name(WeftReader *reader) {
  return (WeftArray *)weft_read_word(reader);
}

// ---- migration.c ----

void weft_depart(WeftActor *actor);
void weft_note_letter_to(int rank); // under the lock
void weft_hold(WeftActor *actor, WeftLetter *letter); // at its home, until it has settled
