// The life of a port, the standard ports, and each thread's current ones.
#include "io/port.h"

#include "cluster.h"

#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

// Recursive, since a read that fails under it goes on to flush the outputs.
static pthread_mutex_t files_lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static WeftPort *outputs; // the open output files
static WeftPort *snapshots; // the open input files that must not see later writes
static bool lost_output; // by a port that had no caller left to tell

static void remember(WeftPort **list, WeftPort *port) {
  pthread_mutex_lock(&files_lock);
  port->next = *list;
  port->link = list;
  if (*list) (*list)->link = &port->next;
  *list = port;
  pthread_mutex_unlock(&files_lock);
}

static void forget(WeftPort *port) {
  pthread_mutex_lock(&files_lock);
  *port->link = port->next;
  if (port->next) port->next->link = port->link;
  pthread_mutex_unlock(&files_lock);
}

int weft_port_drain(WeftPort *port) {
  size_t size = port->buffer.size;
  port->buffer.size = 0;
  if (size && weft_rank && port->file <= STDERR_FILENO) {
    weft_cluster->forward_output(port->file, port->buffer.bytes, size);
    return 0;
  }
  for (size_t done = 0; done < size;) {
    ssize_t written = TEMP_FAILURE_RETRY(write(port->file, port->buffer.bytes + done, size - done));
    if (written < 0) return errno;
    done += written;
  }
  return 0;
}

// Gives 0, or the error that kept its last bytes from the file.
static int shut(WeftPort *port) {
  bool has_open_file = port->file != WEFT_NO_FILE && !port->is_closed;
  port->is_closed = true;
  if (!has_open_file) return 0;
  if (port->link) forget(port);
  int error = port->is_input ? 0 : weft_port_drain(port);
  // The standard files keep their numbers, so that no later file takes their place.
  if (port->file > STDERR_FILENO && close(port->file) != 0 && !error) error = errno;
  return error;
}

static void report_loss(const WeftPort *port, int error) {
  if (!error) return;
  fprintf(stderr, "error: cannot write to %s: %s\n", port->name, strerror(error));
  lost_output = true;
}

static void destroy(WeftForeign *self) {
  WeftPort *port = (WeftPort *)self;
  report_loss(port, shut(port));
  weft_text_free(&port->buffer);
  free(port->name);
}

static const WeftClass port_class = {.size = sizeof(WeftPort), .destroy = destroy};

static void initialize(WeftPort *port, const char *name, int file, bool is_input) {
  pthread_mutex_init(&port->lock, NULL);
  size_t size = strlen(name) + 1;
  port->name = memcpy(weft_reallocate(NULL, size), name, size);
  port->file = file;
  port->is_input = is_input;
  if (file == WEFT_NO_FILE) return;
  port->may_have_mark = is_input;
  port->buffering = isatty(file) ? WEFT_BUFFER_LINES : WEFT_BUFFER_BLOCKS;
  if (!is_input) remember(&outputs, port);
}

WeftPort *weft_port_new(const char *name, int file, bool is_input) {
  WeftPort *port = weft_foreign_new(&port_class);
  initialize(port, name, file, is_input);
  return port;
}

void weft_fail_port(WeftPort *port, bool as_input) {
  if (port->is_input != as_input)
    weft_fail_type(as_input ? "an input port" : "an output port", weft_tagged(WEFT_PORT, port));
  weft_fail("the port is closed: %s", port->name);
}

void weft_fail_transfer(WeftPort *port, int error) {
  weft_port_unlock(port);
  weft_fail("cannot %s %s: %s", port->is_input ? "read" : "write to", port->name, strerror(error));
}

static void unlock_after(WeftPort *port, int error) {
  if (error) weft_fail_transfer(port, error);
  weft_port_unlock(port);
}

void weft_close_port(WeftPort *port, bool as_input) {
  if (port->is_input != as_input) weft_fail_port(port, as_input);
  weft_port_lock(port);
  unlock_after(port, shut(port));
}

void weft_flush_output(WeftPort *port) {
  weft_port_acquire(port, false);
  unlock_after(port, port->file == WEFT_NO_FILE ? 0 : weft_port_drain(port));
}

// A thread that ran out of stack or memory while it printed still holds its port, so the wait for
// a lock is bounded.
bool weft_flush_outputs(void) {
  struct timespec deadline = {.tv_sec = time(NULL) + 2};
  pthread_mutex_lock(&files_lock);
  for (WeftPort *port = outputs; port; port = port->next) {
    if (pthread_mutex_timedlock(&port->lock, &deadline) != 0) continue;
    report_loss(port, weft_port_drain(port));
    pthread_mutex_unlock(&port->lock);
  }
  pthread_mutex_unlock(&files_lock);
  return !lost_output;
}

bool weft_port_is_input(WeftPort *port) { return port->is_input; }
bool weft_port_is_closed(WeftPort *port) { return port->is_closed; }
bool weft_port_is_file(WeftPort *port) { return port->file != WEFT_NO_FILE; }
bool weft_port_is_terminal(WeftPort *port) { return !port->is_closed && isatty(port->file); }

// ---- Snapshots ----
//
// A fused pipeline reads its file while its later stages run, and must still see the file as it
// was. So what remains of it is read at once if the program has it open for writing, or opens it
// so.

static bool is_same_file(const WeftPort *port, const struct stat *file) {
  struct stat own;
  return fstat(port->file, &own) == 0 && S_ISREG(own.st_mode) && own.st_dev == file->st_dev &&
         own.st_ino == file->st_ino;
}

void weft_make_snapshot(WeftPort *port) {
  weft_share(weft_tagged(WEFT_PORT, port)); // any thread may come to settle it
  remember(&snapshots, port);
  struct stat file;
  if (fstat(port->file, &file) != 0) return;
  pthread_mutex_lock(&files_lock);
  for (WeftPort *output = outputs; output; output = output->next)
    if (is_same_file(output, &file)) weft_port_exhaust(port);
  pthread_mutex_unlock(&files_lock);
}

void weft_settle_snapshots(const char *name) {
  struct stat file;
  if (stat(name, &file) != 0) return;
  pthread_mutex_lock(&files_lock);
  for (WeftPort *port = snapshots; port; port = port->next)
    if (is_same_file(port, &file)) weft_port_exhaust(port);
  pthread_mutex_unlock(&files_lock);
}

// ---- Standard and current ports ----

static WeftPort standard[3];
static _Thread_local WeftPort *current[3]; // NULL stands for the standard one

static void open_standard_ports(void) {
  static const char *const names[] = {"stdin", "stdout", "stderr"};
  for (int i = WEFT_INPUT; i <= WEFT_ERROR; i++) {
    standard[i].foreign.class = &port_class;
    initialize(&standard[i], names[i], i, i == WEFT_INPUT);
  }
  standard[WEFT_ERROR].buffering = WEFT_BUFFER_NOTHING;
}

WeftPort *weft_standard_port(WeftStream stream) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, open_standard_ports);
  return &standard[stream];
}

WeftPort *weft_borrow_current_port(WeftStream stream) {
  if (!current[stream]) current[stream] = weft_standard_port(stream);
  return current[stream];
}

WeftPort *weft_current_port(int64_t stream) {
  return weft_retain(weft_tagged(WEFT_PORT, weft_borrow_current_port(stream))).pointer;
}

void weft_set_current_port(int64_t stream, WeftPort *port) {
  if (port->is_input != (stream == WEFT_INPUT)) weft_fail_port(port, stream == WEFT_INPUT);
  WeftPort *old = weft_borrow_current_port(stream);
  current[stream] = weft_retain(weft_tagged(WEFT_PORT, port)).pointer;
  weft_release(weft_tagged(WEFT_PORT, old));
}
