// Output and the end of the job. Both go through rank 0, so output keeps the order of its causes,
// and of several failures just one is reported.
#include "ranks/job.h"

#include "io/port.h"
#include "process.h"

#include <signal.h>
#include <stdio.h>
#include <unistd.h>

static struct {
  atomic_bool is_told; // the fields below are set first
  int status;
  char *message;
  atomic_int signal; // that asked this process to end
} ending;

// ---- Output ----

// Waits until rank 0 has the bytes. Whatever this rank then causes is printed after them.
void weft_forward_output(int file, const char *bytes, size_t size) {
  WeftWriter packet = weft_packet_of(WEFT_PACKET_OUTPUT);
  weft_write_word(&packet, file);
  weft_write_text(&packet, bytes, size);
  weft_transport_lock();
  weft_transmit_for_confirmation(0, &packet.bytes);
  // This thread may be the only one that could notice the end of the job.
  while (!weft_transport_is_confirmed() && !ending.is_told && !ending.signal)
    if (!weft_handle_next()) sched_yield();
  weft_transport_unlock();
}

void weft_on_output(int source, WeftReader *reader) {
  (void)source;
  WeftPort *port = weft_standard_port(weft_read_word(reader));
  size_t size;
  const char *bytes = weft_read_text(reader, &size);
  if (!port->is_closed) weft_put_bytes(weft_tagged(WEFT_PORT, port), bytes, size);
}

// Taking the port's lock also waits for another thread that is forwarding what this one printed.
void weft_flush_to_first_rank(void) {
  WeftPort *output = weft_standard_port(WEFT_OUTPUT);
  if (weft_rank && !output->is_closed) weft_flush_output(output);
}

// ---- Ending ----

void weft_on_leaving(int source, WeftReader *reader) {
  (void)source;
  if (ending.is_told) return;
  ending.status = (int)weft_read_word(reader);
  size_t size;
  const char *message = weft_read_text(reader, &size);
  ending.message = size ? strndup(message, size) : NULL;
  ending.is_told = true;
}

void weft_on_end(int source, WeftReader *reader) {
  (void)source, (void)reader;
  ending.is_told = true;
}

void weft_end_if_told(void) {
  if (!ending.is_told && !ending.signal) return;
  weft_catcher = NULL;
  if (ending.message) weft_raise(ending.message);
  weft_terminate(ending.status);
}

static void note_signal(int number) { ending.signal = number; }

// When a rank dies, the launcher sends the others this signal. They then remove their drafts.
void weft_watch_for_kill(void) {
  sigaction(SIGTERM, &(struct sigaction){.sa_handler = note_signal, .sa_flags = SA_RESTART}, NULL);
}

static void ask_to_end(int status, const char *message) {
  WeftWriter packet = weft_packet_of(WEFT_PACKET_LEAVING);
  weft_write_word(&packet, status);
  weft_write_text(&packet, message, message ? strlen(message) : 0);
  weft_send_packet(0, &packet);
  for (WeftPacket next; !ending.signal; sched_yield())
    if (weft_receive(&next) && *next.bytes == WEFT_PACKET_END) return;
}

// The lock is kept, so that no other thread uses MPI again.
int weft_leave_job(int status, const char *message) {
  enum { KILLED = 128 };
  if (ending.signal) return KILLED + ending.signal;
  weft_transport_lock();
  if (!weft_rank)
    weft_announce(WEFT_PACKET_END);
  else if (!ending.is_told)
    ask_to_end(status, message);
  if (ending.signal) return KILLED + ending.signal;
  if (weft_keeps_stats) weft_print_traffic();
  weft_transport_close();
  return weft_rank && !ending.is_told ? 0 : status;
}
