// Reading bytes, characters and lines from ports.
#include "io/port.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

static size_t waiting(const WeftPort *port) { return port->buffer.size - port->position; }
static const uint8_t *next(const WeftPort *port) {
  return (const uint8_t *)port->buffer.bytes + port->position;
}

// Reads more of the file after what is waiting. Gives false at its end.
static bool refill(WeftPort *port) {
  if (port->file == WEFT_NO_FILE || port->is_exhausted) return false;
  if (port->file == STDIN_FILENO) weft_flush_outputs(); // whoever answers must see the question
  WeftText *buffer = &port->buffer;
  if (port->position) memmove(buffer->bytes, next(port), waiting(port));
  buffer->size = waiting(port);
  port->position = 0;
  char *room = weft_text_room(buffer, WEFT_PORT_BLOCK);
  ssize_t size = TEMP_FAILURE_RETRY(read(port->file, room, buffer->capacity - buffer->size));
  if (size < 0) weft_fail_transfer(port, errno);
  buffer->size += size;
  return size > 0;
}

// Whether that many bytes are waiting, after reading as much as it takes.
static inline bool has(WeftPort *port, size_t size) {
  while (waiting(port) < size)
    if (!refill(port)) return false;
  return true;
}

void weft_port_exhaust(WeftPort *port) {
  weft_port_lock(port);
  has(port, SIZE_MAX);
  port->is_exhausted = true;
  weft_port_unlock(port);
}

// Text that starts with a byte-order mark is read as if it did not. Bytes are read as they are.
static inline void begin_input(WeftPort *port, bool as_text) {
  weft_port_acquire(port, true);
  if (!port->may_have_mark) return;
  port->may_have_mark = false;
  if (as_text && has(port, 1) && *next(port) == 0xef && has(port, 3) &&
      memcmp(next(port), "\xef\xbb\xbf", 3) == 0)
    port->position += 3;
}

static WeftValue end_input(WeftPort *port, WeftValue result) {
  weft_port_unlock(port);
  return result;
}

void weft_port_skip_mark(WeftPort *port) {
  begin_input(port, true);
  weft_port_unlock(port);
}

// Much at once goes past the buffer.
static size_t read_some_into(WeftPort *port, char *bytes, size_t size) {
  if (!waiting(port) && size >= WEFT_PORT_BLOCK && port->file != WEFT_NO_FILE &&
      !port->is_exhausted) {
    // NOLINTNEXTLINE(clang-analyzer-unix.BlockInCriticalSection): the lock is the port's own
    ssize_t got = TEMP_FAILURE_RETRY(read(port->file, bytes, size));
    if (got < 0) weft_fail_transfer(port, errno);
    return got;
  }
  if (!has(port, 1)) return 0;
  if (size > waiting(port)) size = waiting(port);
  memcpy(bytes, next(port), size);
  port->position += size;
  return size;
}

size_t weft_port_read(WeftPort *port, void *bytes, size_t size) {
  begin_input(port, false);
  size_t done = 0;
  for (size_t got = 1; got && done < size; done += got)
    got = read_some_into(port, (char *)bytes + done, size - done);
  weft_port_unlock(port);
  return done;
}

WeftPort *weft_port_take_rest(WeftPort *port) {
  if (port->file == STDIN_FILENO) weft_flush_outputs();
  weft_port_acquire(port, true);
  bool has_file = port->file != WEFT_NO_FILE && !port->is_exhausted;
  int file = has_file ? fcntl(port->file, F_DUPFD_CLOEXEC, STDERR_FILENO + 1) : WEFT_NO_FILE;
  if (has_file && file < 0) weft_fail_transfer(port, errno);
  WeftPort *rest = weft_port_new(port->name, file, true);
  rest->buffer = port->buffer;
  rest->position = port->position;
  rest->may_have_mark = port->may_have_mark;
  port->buffer = (WeftText){0};
  port->position = 0;
  port->is_exhausted = true;
  weft_port_unlock(port);
  if (has_file) weft_make_snapshot(rest);
  return rest;
}

// Gives the size of the character that many bytes ahead, or 0 at the end.
static inline size_t decode(WeftPort *port, size_t offset, uint32_t *c) {
  if (!has(port, offset + 1)) return 0;
  *c = next(port)[offset];
  if (*c < 0x80) return 1;
  has(port, offset + (*c >= 0xf0 ? 4 : *c >= 0xe0 ? 3 : 2));
  return weft_decode_char(next(port) + offset, waiting(port) - offset, c);
}

static size_t check_count(int64_t count) {
  if (count < 0) weft_fail_type("a count that is not negative", weft_int(count));
  return count;
}

WeftValue weft_peek_char(WeftPort *port, int64_t skipped_bytes) {
  size_t offset = check_count(skipped_bytes);
  begin_input(port, true);
  uint32_t c;
  return end_input(port, decode(port, offset, &c) ? weft_char(c) : weft_constant(WEFT_EOF));
}

WeftValue weft_read_char(WeftPort *port) {
  begin_input(port, true);
  uint32_t c;
  size_t size = decode(port, 0, &c);
  port->position += size;
  return end_input(port, size ? weft_char(c) : weft_constant(WEFT_EOF));
}

WeftValue weft_peek_byte(WeftPort *port, int64_t skipped_bytes) {
  size_t offset = check_count(skipped_bytes);
  begin_input(port, false);
  return end_input(port,
                   has(port, offset + 1) ? weft_int(next(port)[offset]) : weft_constant(WEFT_EOF));
}

WeftValue weft_read_byte(WeftPort *port) {
  begin_input(port, false);
  if (!has(port, 1)) return end_input(port, weft_constant(WEFT_EOF));
  return end_input(port, weft_int((uint8_t)port->buffer.bytes[port->position++]));
}

// The next `size` bytes, which are waiting, as a string or a byte string.
static WeftValue slice(const WeftPort *port, size_t size, uint32_t tag) {
  const void *bytes = size ? next(port) : (const void *)"";
  return weft_tagged(tag, tag == WEFT_STRING ? weft_string_from_utf8(bytes, size)
                                             : weft_array_copy(WEFT_U8, bytes, (int64_t)size));
}

static WeftValue take(WeftPort *port, size_t size, uint32_t tag) {
  WeftValue result = slice(port, size, tag);
  port->position += size;
  return result;
}

// Up to `count` characters or bytes.
static WeftValue read_some(WeftPort *port, int64_t count, bool consumes, uint32_t tag) {
  size_t wanted = check_count(count), size = 0;
  begin_input(port, tag == WEFT_STRING);
  if (tag == WEFT_BYTES) {
    size = has(port, wanted) ? wanted : waiting(port);
  } else {
    uint32_t c;
    for (size_t i = 0, step; i < wanted && (step = decode(port, size, &c)); i++) size += step;
  }
  if (wanted && !size) return end_input(port, weft_constant(WEFT_EOF));
  return end_input(port, consumes ? take(port, size, tag) : slice(port, size, tag));
}

WeftValue weft_read_string(WeftPort *port, int64_t count, bool consumes) {
  return read_some(port, count, consumes, WEFT_STRING);
}
WeftValue weft_read_bytes(WeftPort *port, int64_t count, bool consumes) {
  return read_some(port, count, consumes, WEFT_BYTES);
}

static WeftArray *read_rest(WeftPort *port, uint32_t tag) {
  begin_input(port, tag == WEFT_STRING);
  has(port, SIZE_MAX);
  return end_input(port, take(port, waiting(port), tag)).array;
}

WeftArray *weft_rest_as_string(WeftPort *port) { return read_rest(port, WEFT_STRING); }
WeftArray *weft_rest_as_bytes(WeftPort *port) { return read_rest(port, WEFT_BYTES); }

// The offset of the first byte from `offset` on that may start a line end, or of the input's end.
static size_t find_break(WeftPort *port, size_t offset, int64_t ends) {
  for (; has(port, offset + 1); offset = waiting(port)) {
    const uint8_t *start = next(port) + offset;
    size_t size = waiting(port) - offset;
    // Short stretches keep the search for one byte from running far past the other.
    for (size_t stretch; size; start += stretch, size -= stretch) {
      stretch = size < 256 ? size : 256;
      const uint8_t *feed = ends & WEFT_AT_LINEFEED ? memchr(start, '\n', stretch) : NULL;
      size_t before = feed ? (size_t)(feed - start) : stretch;
      const uint8_t *ret =
          ends & (WEFT_AT_RETURN | WEFT_AT_BOTH) ? memchr(start, '\r', before) : NULL;
      if (ret || feed) return (ret ? ret : feed) - next(port);
    }
  }
  return offset;
}

// The size of the line end at `offset`, or 0 if a lone return there is none.
static size_t break_size(WeftPort *port, size_t offset, int64_t ends) {
  if (next(port)[offset] == '\n') return 1;
  if (ends & WEFT_AT_BOTH && has(port, offset + 2) && next(port)[offset + 1] == '\n') return 2;
  return ends & WEFT_AT_RETURN ? 1 : 0;
}

static WeftValue read_line(WeftPort *port, int64_t ends, uint32_t tag) {
  begin_input(port, tag == WEFT_STRING);
  size_t size = 0, ending = 0;
  for (;; size++) {
    size = find_break(port, size, ends);
    if (size == waiting(port) || (ending = break_size(port, size, ends))) break;
  }
  if (size + ending == 0) return end_input(port, weft_constant(WEFT_EOF));
  WeftValue line = take(port, size, tag);
  port->position += ending;
  return end_input(port, line);
}

WeftValue weft_read_line(WeftPort *port, int64_t ends) {
  return read_line(port, ends, WEFT_STRING);
}
WeftValue weft_read_bytes_line(WeftPort *port, int64_t ends) {
  return read_line(port, ends, WEFT_BYTES);
}

bool weft_input_is_ready(WeftPort *port) {
  weft_port_acquire(port, true);
  bool ready = waiting(port) || port->file == WEFT_NO_FILE ||
               poll(&(struct pollfd){.fd = port->file, .events = POLLIN}, 1, 0) > 0;
  weft_port_unlock(port);
  return ready;
}

WeftPort *weft_open_input_text(WeftValue text) {
  WeftPort *port = weft_port_new("string", WEFT_NO_FILE, true);
  if (text.tag == WEFT_STRING)
    weft_text_add_string(&port->buffer, text.array);
  else
    weft_text_add(&port->buffer, text.array->data, text.array->length);
  return port;
}
