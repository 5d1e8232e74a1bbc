// Writing to ports. Each call is one piece of output, whatever other threads write.
#include "io/port.h"
#include "io/print.h"

// The prelude passes %unset for the current output port, which then costs no counting.
static WeftPort *begin_output(WeftValue given) {
  WeftPort *port = given.tag == WEFT_PORT ? given.pointer : weft_borrow_current_port(WEFT_OUTPUT);
  if (port->buffering == WEFT_BUFFER_NOTHING) { // standard error keeps its order with the output
    WeftPort *output = weft_standard_port(WEFT_OUTPUT);
    if (!output->is_closed) weft_flush_output(output);
  }
  weft_port_acquire(port, false);
  return port;
}

static bool is_due(const WeftPort *port, size_t start) {
  const WeftText *buffer = &port->buffer;
  if (port->file == WEFT_NO_FILE || buffer->size == start) return false;
  if (buffer->size >= WEFT_PORT_BLOCK || port->buffering == WEFT_BUFFER_NOTHING) return true;
  return port->buffering == WEFT_BUFFER_LINES &&
         memchr(buffer->bytes + start, '\n', buffer->size - start);
}

// `start` is where this call's bytes begin in the buffer.
static void end_output(WeftPort *port, size_t start) {
  int error = is_due(port, start) ? weft_port_drain(port) : 0;
  if (error) weft_fail_transfer(port, error);
  weft_port_unlock(port);
}

void weft_put(WeftValue destination, WeftValue value, int64_t style, bool ends_line) {
  WeftPort *port = begin_output(destination);
  size_t start = port->buffer.size;
  weft_print(&port->buffer, value, style);
  if (ends_line) weft_text_add_byte(&port->buffer, '\n');
  end_output(port, start);
}

void weft_put_bytes(WeftValue destination, const void *bytes, size_t size) {
  WeftPort *port = begin_output(destination);
  size_t start = port->buffer.size;
  weft_text_add(&port->buffer, bytes, size);
  end_output(port, start);
}

void weft_put_byte(WeftValue destination, int64_t byte) {
  weft_put_bytes(destination, &(uint8_t){(uint8_t)byte}, 1);
}

// The text is made apart, so that a form that fails writes nothing.
void weft_put_form(WeftValue destination, WeftArray *form, WeftValue arguments) {
  WeftText text = WEFT_LOCAL_TEXT;
  weft_print_form(&text, form, arguments);
  weft_put_bytes(destination, text.bytes, text.size);
  weft_text_free(&text);
}

WeftPort *weft_open_output_string(void) { return weft_port_new("string", WEFT_NO_FILE, false); }

static WeftArray *written(WeftPort *port, bool as_string) {
  if (port->is_input || port->file != WEFT_NO_FILE)
    weft_fail_type("a string output port", weft_tagged(WEFT_PORT, port));
  weft_port_lock(port);
  const char *bytes = port->buffer.size ? port->buffer.bytes : "";
  WeftArray *result = as_string ? weft_string_from_utf8(bytes, port->buffer.size)
                                : weft_array_copy(WEFT_U8, bytes, (int64_t)port->buffer.size);
  weft_port_unlock(port);
  return result;
}

WeftArray *weft_output_string(WeftPort *port) { return written(port, true); }
WeftArray *weft_output_bytes(WeftPort *port) { return written(port, false); }
