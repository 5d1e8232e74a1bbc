// A rank's idle loop, and finding that no actor on any rank can proceed.
//
// Rank 0 probes in waves. Each rank answers once it is idle, with how many packets it has sent and
// handled. If two waves in a row give the same totals, and those balance, nothing happened between
// them and nothing is on its way (Mattern's four counters).
#include "ranks/order.h"

#include "scheduler.h"

#include <time.h>

enum { RESTS_AWAKE = 16, NAP_STEP_NS = 20000, LONGEST_NAP_NS = 1000000 };

typedef struct {
  int64_t sent, handled, top_levels_ended;
} Tally;

// All under the transport's lock.
static bool is_probed;
static struct {
  int answers_due;
  Tally total, previous;
} wave = {.total.sent = -1};
static struct {
  int due;
  uint32_t site;
  WeftText *texts; // for each rank
} descriptions;

// ---- Waves ----

static Tally own_tally(void) {
  return (Tally){weft_wakers_sent, weft_wakers_handled, weft_top_level_has_ended};
}

void weft_on_probe(int source, WeftReader *reader) {
  (void)source, (void)reader;
  is_probed = true;
}

static void answer_probe(void) {
  WeftWriter packet = weft_packet_of(WEFT_PACKET_TALLY);
  Tally tally = own_tally();
  weft_text_add(&packet.bytes, &tally, sizeof tally);
  weft_send_packet(0, &packet);
  is_probed = false;
}

void weft_on_tally(int source, WeftReader *reader) {
  (void)source;
  wave.total.sent += weft_read_word(reader);
  wave.total.handled += weft_read_word(reader);
  wave.total.top_levels_ended += weft_read_word(reader);
  wave.answers_due--;
}

// Says whether the job is over, and else starts the next wave.
static bool finish_wave(void) {
  if (wave.total.sent == wave.total.handled && wave.total.sent == wave.previous.sent &&
      wave.total.handled == wave.previous.handled)
    return true;
  wave.previous = wave.total;
  wave.total = own_tally();
  wave.answers_due = weft_rank_count - 1;
  weft_announce(WEFT_PACKET_PROBE);
  return false;
}

static bool is_job_over(void) {
  bool is_over = false;
  weft_transport_lock();
  int64_t handled = weft_wakers_handled;
  bool was_quiet = weft_actors_are_quiet();
  weft_transport_unlock();
  weft_flush_to_first_rank();
  weft_transport_lock();
  if (was_quiet && handled == weft_wakers_handled) {
    if (is_probed) answer_probe();
    if (!weft_rank && !wave.answers_due) is_over = finish_wave();
  }
  weft_transport_unlock();
  return is_over;
}

// ---- Deadlock ----

void weft_on_describe(int source, WeftReader *reader) {
  (void)reader;
  WeftWriter packet = weft_packet_of(WEFT_PACKET_DESCRIPTION);
  WeftText text = {0};
  weft_write_word(&packet, weft_describe_waits(&text));
  weft_write_text(&packet, text.bytes, text.size);
  weft_text_free(&text);
  weft_send_packet(source, &packet);
}

void weft_on_description(int source, WeftReader *reader) {
  descriptions.site += weft_read_word(reader); // only the top level's rank gives one
  size_t size;
  const char *text = weft_read_text(reader, &size);
  weft_text_add(&descriptions.texts[source], text, size);
  descriptions.due--;
}

static _Noreturn void report_deadlock(void) {
  size_t size = weft_rank_count * sizeof(WeftText);
  weft_transport_lock();
  WeftText *texts = descriptions.texts = memset(weft_reallocate(NULL, size), 0, size);
  descriptions.site = weft_describe_waits(texts);
  descriptions.due = weft_rank_count - 1;
  weft_announce(WEFT_PACKET_DESCRIBE);
  while (descriptions.due)
    if (!weft_handle_next()) sched_yield();
  weft_transport_unlock();
  for (int rank = 1; rank < weft_rank_count; rank++)
    weft_text_add(texts, texts[rank].bytes, texts[rank].size);
  weft_fail_deadlock(descriptions.site, texts);
}

// ---- The idle loop ----

// The pool's sleep would miss packets, so the wait ends instead.
static bool has_news(void *is_idle, bool would_sleep) {
  *(bool *)is_idle |= would_sleep;
  return *(bool *)is_idle || weft_has_ready_actors() || weft_has_chores() || weft_poll(1);
}

static void rest(int count) {
  long nap = (long)(count - RESTS_AWAKE) * NAP_STEP_NS;
  if (nap <= 0) return (void)sched_yield();
  nanosleep(&(struct timespec){.tv_nsec = nap < LONGEST_NAP_NS ? nap : LONGEST_NAP_NS}, NULL);
}

void weft_run_job(void) {
  for (int rests = 0;;) {
    bool is_idle = false;
    if (weft_has_ready_actors() || weft_has_chores()) rests = 0;
    if (weft_has_chores()) weft_do_chores();
    if (weft_has_ready_actors()) weft_run_ready_actors();
    weft_help_until(has_news, &is_idle);
    if (!is_idle) continue;
    if (is_job_over()) break;
    rest(rests += rests < LONGEST_NAP_NS);
  }
  if (!wave.total.top_levels_ended) report_deadlock();
  weft_clear_directory();
}
