// Rank 0's side of an order.
#include "ranks/order.h"

#include "scheduler.h"

#include <limits.h>
#include <stdio.h>
#include <unistd.h>

enum {
  SHARES_AHEAD = 4, // for each rank
  TICKS_PER_BYTE = 16, // the work that repays sending a byte of input to one rank
  MOST_LOSSES = 3,
  LEAST_PATIENCE = 60000000, // ticks
};

typedef struct {
  int64_t number; // of the share that was last asked for in this place
  WeftResult *result;
} Request;

// `requests` and `is_late` are under the transport's lock.
struct WeftOrder {
  LIST_ENTRY(WeftOrder) link;
  int64_t id, dealt;
  WeftTerms terms;
  WeftNotes known; // the objects of its inputs, which results refer to and do not copy
  uint64_t collected_at, own_share, longest_own_share; // ticks
  int losses; // results in a row that took over half as long to read as a share takes to run
  Request *requests; // a ring
  bool *is_late; // for each rank: it is given no more until it answers
};

static LIST_HEAD(, WeftOrder) orders;

static int64_t ring_size(void) { return (int64_t)SHARES_AHEAD * weft_rank_count; }
static int rank_of(int64_t number) { return (int)(number % weft_rank_count); }

// ---- Opening and closing ----

static void write_file(WeftWriter *packet, const WeftLinesFile *file) {
  char link[32], path[PATH_MAX];
  (void)snprintf(link, sizeof link, "/proc/self/fd/%d", file->descriptor);
  ssize_t length = readlink(link, path, sizeof path);
  weft_text_add(&packet->bytes, file, sizeof *file);
  weft_write_text(packet, path, length < 0 ? 0 : length);
}

static void write_run(WeftWriter *packet, const WeftRun *run, const WeftBatch *batch) {
  const WeftLoop *loop = run->loop;
  weft_write_word(packet, (intptr_t)loop);
  weft_write_word(packet, run->site);
  for (int i = 0; i < loop->input_count; i++) {
    WeftInputRole role = weft_role_of(run->inputs[i], batch);
    weft_write_word(packet, role);
    weft_write_value(packet, role == WEFT_INPUT_FIXED ? run->inputs[i] : weft_false());
  }
  for (int i = 0; i < loop->sink_count; i++) {
    weft_write_value(packet, run->state[loop->sink_count + i]);
    if (loop->sinks[i] == WEFT_SINK_VALUE || loop->sinks[i] == WEFT_SINK_STAGE) continue;
    weft_write_word(packet, weft_layout(run->state[i].array));
    weft_write_word(packet, loop->sinks[i] == WEFT_SINK_TALLY ? run->state[i].array->length : 0);
  }
  weft_write_word(packet, batch != NULL);
  if (batch) write_file(packet, &batch->file);
}

static void *zeroed(size_t size) { return memset(weft_reallocate(NULL, size), 0, size); }

WeftOrder *weft_order_open(const WeftRun *run, WeftTerms terms) {
  static _Atomic int64_t last_id;
  int64_t id = ++last_id;
  WeftWriter packet = weft_packet_of(WEFT_PACKET_ORDER);
  packet.notes_all = true;
  packet.most_bytes = (size_t)(terms.ticks / (float)(TICKS_PER_BYTE * weft_rank_count)) + 1;
  weft_write_word(&packet, id);
  write_run(&packet, run, terms.batch);
  WeftOrder *order = NULL;
  if (!packet.has_given_up) {
    order = weft_reallocate(NULL, sizeof *order);
    *order = (WeftOrder){.id = id,
                         .terms = terms,
                         .requests = zeroed(ring_size() * sizeof(Request)),
                         .is_late = zeroed(weft_rank_count)};
    for (size_t i = 0; i < packet.notes.count; i++)
      weft_notes_add(&order->known, packet.notes.values[i]);
    weft_transport_lock();
    LIST_INSERT_HEAD(&orders, order, link);
    weft_send_to_others(&packet);
    weft_transport_unlock();
  }
  weft_writer_end(&packet);
  return order;
}

void weft_order_close(WeftOrder *order) {
  WeftWriter packet = weft_packet_of(WEFT_PACKET_CLOSE);
  weft_write_word(&packet, order->id);
  weft_transport_lock();
  LIST_REMOVE(order, link);
  weft_send_to_others(&packet);
  weft_transport_unlock();
  weft_writer_end(&packet);
  for (int64_t i = 0; i < ring_size(); i++) free(order->requests[i].result);
  free(order->requests);
  free(order->is_late);
  free(order->known.values);
  free(order);
}

// ---- Shares ----

static void deal_before(WeftOrder *order, int64_t limit) {
  WeftStretch stretch;
  for (; order->dealt < limit && order->terms.deal(order->terms.data, order->dealt, &stretch);
       order->dealt++) {
    int rank = rank_of(order->dealt);
    if (!rank || order->is_late[rank] || order->losses >= MOST_LOSSES) continue;
    order->requests[order->dealt % ring_size()].number = order->dealt;
    WeftWriter packet = weft_packet_of(WEFT_PACKET_SHARE);
    weft_write_word(&packet, order->id);
    weft_write_word(&packet, order->dealt);
    weft_text_add(&packet.bytes, &stretch, sizeof stretch);
    weft_send_packet(rank, &packet);
  }
}

void weft_on_result(int source, WeftReader *reader) {
  int64_t id = weft_read_word(reader), number = weft_read_word(reader);
  WeftOrder *order = LIST_FIRST(&orders);
  while (order && order->id != id) order = LIST_NEXT(order, link);
  if (!order) return;
  order->is_late[source] = false;
  Request *request = &order->requests[number % ring_size()];
  if (request->number != number) return;
  WeftResult head;
  memcpy(&head, reader->next, sizeof head);
  size_t size = sizeof head + head.size;
  request->result = memcpy(weft_reallocate(NULL, size), reader->next, size);
}

// A rank that is busy with actors, or stalled, must not hold the loop up for long.
static void wait_for(WeftOrder *order, const Request *request) {
  bool *is_late = &order->is_late[rank_of(request->number)];
  uint64_t deadline = weft_ticks() + LEAST_PATIENCE + SHARES_AHEAD * order->longest_own_share;
  while (!request->result && !*is_late) {
    if (weft_handle_next()) continue;
    *is_late = weft_ticks() > deadline;
    weft_transport_unlock();
    weft_end_if_told();
    sched_yield();
    weft_transport_lock();
  }
}

WeftResult *weft_order_collect(WeftOrder *order, int64_t number) {
  if (rank_of(number) == 1) order->own_share = weft_ticks() - order->collected_at;
  if (order->own_share > order->longest_own_share) order->longest_own_share = order->own_share;
  Request *request = &order->requests[number % ring_size()];
  weft_transport_lock();
  deal_before(order, number + ring_size());
  if (number && request->number == number) wait_for(order, request);
  WeftResult *result = request->result;
  *request = (Request){0};
  weft_transport_unlock();
  order->collected_at = weft_ticks();
  return result;
}

// ---- Merging ----

// The view is the piece's part of the true builder.
static void move_into_view(WeftArray *view, WeftArray *elements) {
  memcpy(view->data, elements->data, weft_array_bytes(elements));
  view->length = elements->length;
  elements->length = 0;
  weft_release_array(elements);
}

typedef struct {
  WeftReader reader;
  const char *end;
  uint64_t ticks; // spent in reading them
} Partials;

static bool load_partial(const WeftRun *run, WeftValue *partial) {
  Partials *partials = run->far_data;
  if (partials->reader.next == partials->end) return false;
  uint64_t start = weft_ticks();
  for (int i = 0; i < run->loop->sink_count; i++) {
    WeftValue value = weft_read_value(&partials->reader);
    if (run->loop->sinks[i] == WEFT_SINK_DENSE) {
      move_into_view(partial[i].array, value.array);
    } else {
      weft_release(partial[i]);
      partial[i] = value;
    }
  }
  partials->ticks += weft_ticks() - start;
  return true;
}

bool weft_order_merge(WeftOrder *order, WeftRun *run, WeftResult *result) {
  Partials partials = {
      {.next = result->partials, .known = &order->known}, result->partials + result->size, 0};
  WeftRun loading = *run;
  loading.load = load_partial;
  loading.far_data = &partials;
  WeftStretch stretch = result->stretch;
  bool finished =
      weft_run_wave(&loading, (WeftCut){stretch.start, stretch.end, stretch.grain, 0, WEFT_ALONE});
  if (order->losses < MOST_LOSSES)
    order->losses = partials.ticks > order->own_share / 2 ? order->losses + 1 : 0;
  weft_reader_end(&partials.reader);
  free(result);
  return finished;
}
