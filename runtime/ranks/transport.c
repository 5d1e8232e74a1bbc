// One receive from any rank is always posted, so a poll is one MPI_Test. A packet that is too long
// for it is announced there by its size, and follows in parts.
#include "ranks/transport.h"

#include "cluster.h"

#include <inttypes.h>
#include <mpi.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/queue.h>

enum { TAG_WHOLE, TAG_SIZE }; // in MPI_COMM_WORLD; the parts have a communicator of their own
enum { LONGEST_WHOLE = 1 << 16, LONGEST_PART = 1 << 30 };

// A send that MPI has not finished. The last for a packet frees it.
typedef struct Sending {
  STAILQ_ENTRY(Sending) link;
  MPI_Request request;
  void *memory;
  bool needs_confirming;
} Sending;

static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static STAILQ_HEAD(, Sending) sendings = STAILQ_HEAD_INITIALIZER(sendings);
static int64_t unconfirmed, packets_sent, bytes_sent;
static MPI_Comm parts;

static struct {
  MPI_Request request;
  bool is_posted;
  char *long_packet; // the latest
  _Alignas(64) char bytes[LONGEST_WHOLE];
} incoming;

void weft_transport_lock(void) { pthread_mutex_lock(&lock); }
bool weft_transport_try_lock(void) { return pthread_mutex_trylock(&lock) == 0; }
void weft_transport_unlock(void) { pthread_mutex_unlock(&lock); }

void weft_transport_open(void) {
  int provided;
  MPI_Init_thread(NULL, NULL, MPI_THREAD_SERIALIZED, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &weft_rank);
  MPI_Comm_size(MPI_COMM_WORLD, &weft_rank_count);
  MPI_Comm_dup(MPI_COMM_WORLD, &parts);
  MPI_Recv_init(incoming.bytes, LONGEST_WHOLE, MPI_BYTE, MPI_ANY_SOURCE, MPI_ANY_TAG,
                MPI_COMM_WORLD, &incoming.request);
}

void weft_transport_close(void) {
  if (incoming.is_posted) {
    MPI_Cancel(&incoming.request);
    MPI_Wait(&incoming.request, MPI_STATUS_IGNORE);
  }
  MPI_Request_free(&incoming.request);
  MPI_Finalize();
}

// ---- Sending ----

static bool is_finished(Sending *sending) {
  int finished;
  MPI_Test(&sending->request, &finished, MPI_STATUS_IGNORE);
  if (finished) free(sending->memory);
  return finished;
}

static void retire_sendings(void) {
  for (Sending *first; (first = STAILQ_FIRST(&sendings)) && is_finished(first); free(first)) {
    STAILQ_REMOVE_HEAD(&sendings, link);
    unconfirmed -= first->needs_confirming;
  }
}

static void follow(Sending sending) {
  if (STAILQ_EMPTY(&sendings) && is_finished(&sending)) return;
  Sending *kept = weft_reallocate(NULL, sizeof *kept);
  *kept = sending;
  unconfirmed += sending.needs_confirming;
  STAILQ_INSERT_TAIL(&sendings, kept, link);
}

static void send_first(int rank, int tag, void *memory, size_t size, bool needs_confirming) {
  Sending sending = {.memory = memory, .needs_confirming = needs_confirming};
  (needs_confirming ? MPI_Issend : MPI_Isend)(memory, (int)size, MPI_BYTE, rank, tag,
                                              MPI_COMM_WORLD, &sending.request);
  follow(sending);
}

static int part_size(size_t size, size_t start) {
  return size - start < LONGEST_PART ? (int)(size - start) : LONGEST_PART;
}

static void transmit(int rank, WeftText *text, bool needs_confirming) {
  char *bytes = text->bytes;
  size_t size = text->size;
  *text = (WeftText){0};
  packets_sent++;
  bytes_sent += (int64_t)size;
  if (size <= LONGEST_WHOLE) return send_first(rank, TAG_WHOLE, bytes, size, needs_confirming);
  send_first(rank, TAG_SIZE, memcpy(weft_reallocate(NULL, sizeof size), &size, sizeof size),
             sizeof size, needs_confirming);
  for (size_t start = 0; start < size; start += LONGEST_PART) {
    Sending sending = {.memory = size - start <= LONGEST_PART ? bytes : NULL};
    MPI_Isend(bytes + start, part_size(size, start), MPI_BYTE, rank, 0, parts, &sending.request);
    follow(sending);
  }
}

void weft_transmit(int rank, WeftText *text) { transmit(rank, text, false); }
void weft_transmit_for_confirmation(int rank, WeftText *text) { transmit(rank, text, true); }

bool weft_transport_is_confirmed(void) {
  retire_sendings();
  return !unconfirmed;
}

// ---- Receiving ----

static void receive_parts(WeftPacket *packet) {
  memcpy(&packet->size, incoming.bytes, sizeof packet->size);
  packet->bytes = incoming.long_packet = weft_reallocate(NULL, packet->size);
  for (size_t start = 0; start < packet->size; start += LONGEST_PART)
    MPI_Recv(packet->bytes + start, part_size(packet->size, start), MPI_BYTE, packet->source, 0,
             parts, MPI_STATUS_IGNORE);
}

bool weft_receive(WeftPacket *packet) {
  if (!incoming.is_posted) {
    free(incoming.long_packet);
    incoming.long_packet = NULL;
    MPI_Start(&incoming.request);
  }
  retire_sendings();
  int has_come, size;
  MPI_Status status;
  MPI_Test(&incoming.request, &has_come, &status);
  incoming.is_posted = !has_come;
  if (!has_come) return false;
  MPI_Get_count(&status, MPI_BYTE, &size);
  *packet = (WeftPacket){status.MPI_SOURCE, incoming.bytes, size};
  if (status.MPI_TAG == TAG_SIZE) receive_parts(packet);
  return true;
}

void weft_print_traffic(void) {
  (void)fprintf(stderr, "rank %d sent: %" PRId64 " packets, %" PRId64 " bytes\n", weft_rank,
                packets_sent, bytes_sent);
}
