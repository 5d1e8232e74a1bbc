// The outlet of display-lines-to-file.
#include "draft.h"
#include "io/file.h"
#include "io/port.h"
#include "io/print.h"
#include "outlet.h"

#include <errno.h>
#include <fcntl.h>

typedef struct {
  WeftOutlet base;
  char *path;
  WeftDraft *draft; // NULL unless the file is being replaced
  WeftPort *port;
  WeftArray *separator;
} Outlet;

static void take(WeftOutlet *self, const WeftArray *elements, int64_t start) {
  Outlet *outlet = (Outlet *)self;
  WeftText *buffer = &outlet->port->buffer;
  for (int64_t i = start; i < elements->length; i++) {
    weft_print(buffer, weft_element(elements, i), WEFT_DISPLAY);
    weft_text_add(buffer, outlet->separator->data, outlet->separator->length);
    if (buffer->size >= WEFT_PORT_BLOCK) weft_flush_output(outlet->port);
  }
}

static void commit(WeftOutlet *self) {
  Outlet *outlet = (Outlet *)self;
  weft_close_port(outlet->port, false);
  if (outlet->draft) weft_draft_commit(outlet->draft);
}

static void destroy(WeftForeign *self) {
  Outlet *outlet = (Outlet *)self;
  weft_release(weft_tagged(WEFT_PORT, outlet->port));
  weft_release_array(outlet->separator);
  free(outlet->path);
}

static const WeftClass outlet_class = {.size = sizeof(Outlet), .destroy = destroy};

// A file that is replaced stays whole until the new one is, since it may be the loop's own input.
WeftOutlet *weft_lines_outlet(WeftArray *path, WeftArray *exists, bool replaces,
                              WeftArray *separator) {
  Outlet *outlet = weft_foreign_new(&outlet_class);
  outlet->base.take = take;
  outlet->base.commit = commit;
  outlet->separator = weft_retain_array(separator);
  outlet->path = weft_file_name(path);
  if (!replaces) {
    outlet->port = weft_open_output_file(path, exists, false);
    return &outlet->base;
  }
  outlet->draft = weft_draft_open(outlet->path);
  int file = fcntl(fileno(weft_draft_file(outlet->draft)), F_DUPFD_CLOEXEC, 0);
  if (file < 0) weft_fail_writing(outlet->path, strerror(errno));
  outlet->port = weft_port_new(outlet->path, file, false);
  return &outlet->base;
}
