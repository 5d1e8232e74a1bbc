// Packets between ranks. Those from one rank to another arrive in order. Only transport.c uses MPI.
#pragma once

#include "text/text.h"

typedef struct {
  int source;
  char *bytes;
  size_t size;
} WeftPacket;

// Sets weft_rank and weft_rank_count.
void weft_transport_open(void);
void weft_transport_close(void); // every rank must call it

// All that follows needs this lock, which a thread may take again.
void weft_transport_lock(void);
bool weft_transport_try_lock(void);
void weft_transport_unlock(void);

// Takes the text and does not wait.
void weft_transmit(int rank, WeftText *text);
// The same, and from then on weft_transport_is_confirmed waits for that rank to receive it.
void weft_transmit_for_confirmation(int rank, WeftText *text);
bool weft_transport_is_confirmed(void);
// Whether there is a packet. Its bytes last until the next call.
bool weft_receive(WeftPacket *packet);

void weft_print_traffic(void); // for WEFT_STATS
