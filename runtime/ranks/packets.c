// Sending packets, and handling those that come.
#include "ranks/job.h"

#include "settings.h"
#include "thread.h"

#include <time.h>

enum { COURIER_PERIOD_NS = 1000000, COURIER_BATCH = 1024 };

int64_t weft_wakers_sent, weft_wakers_handled;
static atomic_bool was_polled;

static bool can_wake(const char *packet) { return *packet >= WEFT_PACKET_LETTER; }

void weft_send_packet(int rank, WeftWriter *packet) {
  weft_transport_lock();
  weft_wakers_sent += can_wake(packet->bytes.bytes);
  weft_transmit(rank, &packet->bytes);
  weft_transport_unlock();
  weft_writer_end(packet);
}

void weft_send_copy(int rank, const WeftWriter *packet) {
  WeftWriter copy = {0};
  weft_text_add(&copy.bytes, packet->bytes.bytes, packet->bytes.size);
  weft_send_packet(rank, &copy);
}

void weft_send_to_others(const WeftWriter *packet) {
  for (int rank = 1; rank < weft_rank_count; rank++) weft_send_copy(rank, packet);
}

void weft_announce(WeftPacketKind kind) {
  WeftWriter packet = weft_packet_of(kind);
  weft_send_to_others(&packet);
  weft_writer_end(&packet);
}

void weft_write_text(WeftWriter *writer, const char *bytes, size_t size) {
  weft_write_word(writer, (int64_t)size);
  if (size) weft_text_add(&writer->bytes, bytes, size);
}

const char *weft_read_text(WeftReader *reader, size_t *size) {
  return weft_read_bytes(reader, *size = weft_read_word(reader));
}

static void handle(WeftPacket packet) {
#define HANDLER(kind, handler) handler,
  static void (*const handlers[])(int, WeftReader *) = {WEFT_PACKET_KINDS(HANDLER)};
#undef HANDLER
  WeftReader reader = {.next = packet.bytes + 1};
  weft_wakers_handled += can_wake(packet.bytes);
  handlers[(int)*packet.bytes](packet.source, &reader);
  weft_reader_end(&reader);
}

// ---- WEFT_SHUFFLE: packets are held back at random, but those of one rank keep their order ----

typedef struct Delayed {
  TAILQ_ENTRY(Delayed) link;
  WeftPacket packet;
  char bytes[];
} Delayed;
static TAILQ_HEAD(, Delayed) * delayed; // for each rank
static int64_t delayed_count;

static void delay(WeftPacket packet) {
  if (!delayed) {
    delayed = weft_reallocate(NULL, weft_rank_count * sizeof *delayed);
    for (int rank = 0; rank < weft_rank_count; rank++) TAILQ_INIT(&delayed[rank]);
  }
  Delayed *held = weft_reallocate(NULL, sizeof *held + packet.size);
  held->packet = packet;
  held->packet.bytes = memcpy(held->bytes, packet.bytes, packet.size);
  TAILQ_INSERT_TAIL(&delayed[packet.source], held, link);
  delayed_count++;
}

// A poll that finds nothing may give up the CPU, so the more packets wait, the more are let go.
static bool handle_some_delayed(void) {
  enum { CHANCES = 4, PACKETS_PER_DRAW = 2 };
  static uint64_t draws;
  if (!delayed_count) return false;
  for (int64_t left = 1 + delayed_count / PACKETS_PER_DRAW; left > 0; left--) {
    uint64_t source = weft_shuffled(++draws) % (CHANCES * (uint64_t)weft_rank_count);
    Delayed *held = source < (uint64_t)weft_rank_count ? TAILQ_FIRST(&delayed[source]) : NULL;
    if (!held) continue;
    TAILQ_REMOVE(&delayed[source], held, link);
    delayed_count--;
    handle(held->packet);
    free(held);
  }
  return true;
}

// ---- Polling ----

bool weft_handle_next(void) {
  WeftPacket packet;
  if (!weft_receive(&packet)) return handle_some_delayed();
  if (weft_settings.shuffle_seed && *packet.bytes > WEFT_PACKET_END)
    delay(packet);
  else
    handle(packet);
  return true;
}

static bool poll_unless_busy(int most) {
  if (!weft_transport_try_lock()) return false;
  int count = 0;
  while (count < most && weft_handle_next()) count++;
  weft_transport_unlock();
  if (count) weft_end_if_told();
  return count;
}

bool weft_poll(int most) {
  atomic_store_explicit(&was_polled, true, memory_order_relaxed);
  return poll_unless_busy(most);
}

// A rank whose threads are all deep in some computation must still pass letters on, print, and end.
static void run_courier(void *unused) {
  (void)unused;
  for (;;) {
    nanosleep(&(struct timespec){.tv_nsec = COURIER_PERIOD_NS}, NULL);
    weft_end_if_told();
    if (!atomic_exchange_explicit(&was_polled, false, memory_order_relaxed))
      poll_unless_busy(COURIER_BATCH);
  }
}

void weft_start_courier(void) {
  if (!weft_thread_start(run_courier, NULL)) weft_fail_memory();
}
