// One receive from any rank is always posted, so a poll is one MPI_Test. A packet that is too long
// for it is announced there by its size, and follows in parts.
//
// MPI slows down as unfinished sends pile up, so it is given only a few at a time. The packets that
// wait meanwhile are bundled, which also makes a flood of small ones cheap.
#include "ranks/transport.h"

#include "cluster.h"

#include <inttypes.h>
#include <mpi.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/queue.h>

enum { TAG_WHOLE, TAG_BUNDLE, TAG_SIZE }; // the parts have a communicator of their own
enum { LONGEST_WHOLE = 1 << 16, LONGEST_PART = 1 << 30, MOST_STARTED = 32 };
typedef uint32_t BundledSize; // stands before each packet of a bundle

// A message that waits to be given to MPI, or that MPI has not finished sending.
typedef struct Message {
  STAILQ_ENTRY(Message) link;
  int rank, tag;
  bool needs_confirming;
  WeftText text; // empty if the bytes belong to a later message
  MPI_Request request;
} Message;
typedef STAILQ_HEAD(, Message) Messages;

static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static MPI_Comm parts;

static struct {
  Messages waiting, started;
  Message **bundles; // for each rank, the last message that waits for it if that is a bundle
  int64_t started_count, unconfirmed, packets, bytes;
} outgoing = {.waiting = STAILQ_HEAD_INITIALIZER(outgoing.waiting),
              .started = STAILQ_HEAD_INITIALIZER(outgoing.started)};

static struct {
  MPI_Request request;
  bool is_posted;
  char *long_packet; // the latest
  WeftPacket bundle; // what is left of the latest
  _Alignas(64) char bytes[LONGEST_WHOLE];
} incoming;

void weft_transport_lock(void) { pthread_mutex_lock(&lock); }
bool weft_transport_try_lock(void) { return pthread_mutex_trylock(&lock) == 0; }
void weft_transport_unlock(void) { pthread_mutex_unlock(&lock); }

// Packets hold addresses in the executable, so a different one would corrupt memory.
static void check_same_executable(void) {
  extern char etext[], end[];
  int64_t layout = (intptr_t)etext << 32 | (intptr_t)end, extremes[] = {layout, -layout};
  MPI_Allreduce(MPI_IN_PLACE, extremes, 2, MPI_INT64_T, MPI_MAX, MPI_COMM_WORLD);
  if (extremes[0] == -extremes[1]) return;
  if (!weft_rank) (void)fputs("error: every rank must run the same executable\n", stderr);
  MPI_Finalize();
  weft_terminate(1);
}

void weft_transport_open(void) {
  int provided;
  MPI_Init_thread(NULL, NULL, MPI_THREAD_SERIALIZED, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &weft_rank);
  MPI_Comm_size(MPI_COMM_WORLD, &weft_rank_count);
  check_same_executable();
  size_t size = weft_rank_count * sizeof(Message *);
  outgoing.bundles = memset(weft_reallocate(NULL, size), 0, size);
  MPI_Comm_dup(MPI_COMM_WORLD, &parts);
  MPI_Recv_init(incoming.bytes, LONGEST_WHOLE, MPI_BYTE, MPI_ANY_SOURCE, MPI_ANY_TAG,
                MPI_COMM_WORLD, &incoming.request);
}

// ---- Sending ----

static Message *enqueue(Messages *queue, Message message) {
  Message *kept = weft_reallocate(NULL, sizeof *kept);
  *kept = message;
  STAILQ_INSERT_TAIL(queue, kept, link);
  return kept;
}

static bool is_finished(Message *message) {
  int finished;
  MPI_Test(&message->request, &finished, MPI_STATUS_IGNORE);
  if (!finished) return false;
  weft_text_free(&message->text);
  outgoing.unconfirmed -= message->needs_confirming;
  return true;
}

static void follow(Message message) {
  if (!outgoing.started_count && is_finished(&message)) return;
  enqueue(&outgoing.started, message);
  outgoing.started_count++;
}

static void start_whole(Message message) {
  (message.needs_confirming ? MPI_Issend : MPI_Isend)(message.text.bytes, (int)message.text.size,
                                                      MPI_BYTE, message.rank, message.tag,
                                                      MPI_COMM_WORLD, &message.request);
  follow(message);
}

static int part_size(size_t size, size_t start) {
  return size - start < LONGEST_PART ? (int)(size - start) : LONGEST_PART;
}

static void start(Message message) {
  WeftText text = message.text;
  if (text.size <= LONGEST_WHOLE) return start_whole(message);
  message.tag = TAG_SIZE;
  message.text = (WeftText){0};
  weft_text_add(&message.text, &text.size, sizeof text.size);
  start_whole(message);
  for (size_t done = 0; done < text.size; done += LONGEST_PART) {
    Message part = {.text = text.size - done <= LONGEST_PART ? text : (WeftText){0}};
    MPI_Isend(text.bytes + done, part_size(text.size, done), MPI_BYTE, message.rank, 0, parts,
              &part.request);
    follow(part);
  }
}

static void advance_sends(void) {
  Message *first;
  for (; (first = STAILQ_FIRST(&outgoing.started)) && is_finished(first); free(first)) {
    STAILQ_REMOVE_HEAD(&outgoing.started, link);
    outgoing.started_count--;
  }
  for (; outgoing.started_count < MOST_STARTED && (first = STAILQ_FIRST(&outgoing.waiting));
       free(first)) {
    STAILQ_REMOVE_HEAD(&outgoing.waiting, link);
    if (outgoing.bundles[first->rank] == first) outgoing.bundles[first->rank] = NULL;
    start(*first);
  }
}

static void postpone(Message message) {
  Message **bundle = &outgoing.bundles[message.rank];
  size_t room = sizeof(BundledSize) + message.text.size;
  if (message.needs_confirming || room > LONGEST_WHOLE) {
    enqueue(&outgoing.waiting, message);
    *bundle = NULL;
    return;
  }
  bool is_new = !*bundle || (*bundle)->text.size + room > LONGEST_WHOLE;
  if (is_new)
    *bundle = enqueue(&outgoing.waiting, (Message){.rank = message.rank, .tag = TAG_BUNDLE});
  weft_text_add(&(*bundle)->text, &(BundledSize){message.text.size}, sizeof(BundledSize));
  weft_text_add(&(*bundle)->text, message.text.bytes, message.text.size);
  weft_text_free(&message.text);
  if (is_new) advance_sends();
}

static void transmit(int rank, WeftText *text, bool needs_confirming) {
  Message message = {.rank = rank, .needs_confirming = needs_confirming, .text = *text};
  *text = (WeftText){0};
  outgoing.packets++;
  outgoing.bytes += (int64_t)message.text.size;
  outgoing.unconfirmed += needs_confirming;
  bool has_room = outgoing.started_count < MOST_STARTED && STAILQ_EMPTY(&outgoing.waiting);
  has_room ? start(message) : postpone(message);
}

void weft_transmit(int rank, WeftText *text) { transmit(rank, text, false); }
void weft_transmit_for_confirmation(int rank, WeftText *text) { transmit(rank, text, true); }

bool weft_transport_is_confirmed(void) {
  advance_sends();
  return !outgoing.unconfirmed;
}

// ---- Receiving ----

static void receive_parts(WeftPacket *packet) {
  memcpy(&packet->size, incoming.bytes, sizeof packet->size);
  packet->bytes = incoming.long_packet = weft_reallocate(NULL, packet->size);
  for (size_t start = 0; start < packet->size; start += LONGEST_PART)
    MPI_Recv(packet->bytes + start, part_size(packet->size, start), MPI_BYTE, packet->source, 0,
             parts, MPI_STATUS_IGNORE);
}

static bool unbundle(WeftPacket *packet) {
  WeftPacket *bundle = &incoming.bundle;
  if (!bundle->size) return false;
  BundledSize size;
  memcpy(&size, bundle->bytes, sizeof size);
  *packet = (WeftPacket){bundle->source, bundle->bytes + sizeof size, size};
  bundle->bytes += sizeof size + size;
  bundle->size -= sizeof size + size;
  return true;
}

bool weft_receive(WeftPacket *packet) {
  if (unbundle(packet)) return true;
  if (!incoming.is_posted) {
    free(incoming.long_packet);
    incoming.long_packet = NULL;
    MPI_Start(&incoming.request);
  }
  advance_sends();
  int has_come, size;
  MPI_Status status;
  MPI_Test(&incoming.request, &has_come, &status);
  incoming.is_posted = !has_come;
  if (!has_come) return false;
  MPI_Get_count(&status, MPI_BYTE, &size);
  *packet = (WeftPacket){status.MPI_SOURCE, incoming.bytes, size};
  if (status.MPI_TAG == TAG_SIZE) receive_parts(packet);
  if (status.MPI_TAG != TAG_BUNDLE) return true;
  incoming.bundle = *packet;
  return unbundle(packet);
}

// ---- Closing ----

void weft_transport_close(void) {
  // Rank 0's last packets tell the others to close. Nothing waits for those of any other rank.
  while (!weft_rank && !STAILQ_EMPTY(&outgoing.waiting)) advance_sends();
  if (incoming.is_posted) {
    MPI_Cancel(&incoming.request);
    MPI_Wait(&incoming.request, MPI_STATUS_IGNORE);
  }
  MPI_Request_free(&incoming.request);
  MPI_Finalize();
}

void weft_print_traffic(void) {
  (void)fprintf(stderr, "rank %d sent: %" PRId64 " packets, %" PRId64 " bytes\n", weft_rank,
                outgoing.packets, outgoing.bytes);
}
