// Ports: a buffer, and behind it a file or nothing.
#pragma once

#include "text/text.h"

#include <pthread.h>

typedef enum { WEFT_BUFFER_BLOCKS, WEFT_BUFFER_LINES, WEFT_BUFFER_NOTHING } WeftBuffering;
enum { WEFT_NO_FILE = -1, WEFT_PORT_BLOCK = 1 << 16 };

typedef struct WeftPort {
  WeftForeign foreign;
  pthread_mutex_t lock;
  WeftText buffer;
  size_t position; // of an input port's next byte in the buffer
  int file;
  char *name;
  bool is_input, is_closed;
  bool is_exhausted; // all of its file is in the buffer
  bool may_have_mark; // an input file, of which nothing has been read: it may start with U+FEFF
  WeftBuffering buffering;
  struct WeftPort *next, **link; // in the list of open output files, or of snapshots
} WeftPort;

// The prelude has the same numbers.
typedef enum { WEFT_INPUT, WEFT_OUTPUT, WEFT_ERROR } WeftStream;

// ---- Making and closing (port.c) ----

WeftPort *weft_port_new(const char *name, int file, bool is_input);
WeftPort *weft_standard_port(WeftStream stream); // never freed
WeftPort *weft_borrow_current_port(WeftStream stream);
// Writes out what a locked port holds. Gives 0, or the system's error number.
int weft_port_drain(WeftPort *port);
void weft_flush_output(WeftPort *port);
void weft_close_port(WeftPort *port, bool as_input);
void weft_make_snapshot(WeftPort *port); // of an input file: it will not see the program's writes
void weft_settle_snapshots(const char *name); // before that file is opened for writing
_Noreturn void weft_fail_port(WeftPort *port, bool as_input); // it is closed, or of the other kind
_Noreturn void weft_fail_transfer(WeftPort *port, int error); // unlocks it

static inline void weft_port_lock(WeftPort *port) {
  if (weft_is_shared(&port->foreign.header)) pthread_mutex_lock(&port->lock);
}
static inline void weft_port_unlock(WeftPort *port) {
  if (weft_is_shared(&port->foreign.header)) pthread_mutex_unlock(&port->lock);
}

// Locks a port that must be open and of that kind.
static inline void weft_port_acquire(WeftPort *port, bool as_input) {
  if (port->is_input != as_input || port->is_closed) weft_fail_port(port, as_input);
  weft_port_lock(port);
}

// ---- Writing (output.c) ----

void weft_put_bytes(WeftValue destination, const void *bytes, size_t size);

// ---- Reading (input.c) ----

// What may end a line. The prelude has the same numbers.
enum { WEFT_AT_LINEFEED = 1, WEFT_AT_RETURN = 2, WEFT_AT_BOTH = 4 };

void weft_port_exhaust(WeftPort *port);
void weft_port_skip_mark(WeftPort *port); // as reading text would
// Gives fewer bytes only at the end.
size_t weft_port_read(WeftPort *port, void *bytes, size_t size);
// A snapshot that has all the remaining input of this port, which is left at its end.
WeftPort *weft_port_take_rest(WeftPort *port);
WeftValue weft_peek_byte(WeftPort *port, int64_t skipped_bytes);
// These give a character or WEFT_EOF.
WeftValue weft_read_char(WeftPort *port);
WeftValue weft_peek_char(WeftPort *port, int64_t skipped_bytes);
