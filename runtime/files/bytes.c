// The bytes of a file, as a feed.
#include "feed.h"
#include "io/file.h"

enum { FIRST_PIECE_SIZE = 1 << 14, PIECE_SIZE = 1 << 19 };

typedef struct {
  WeftPort *port;
  int64_t piece_size; // starts small, since most files are
} Source;

static bool fetch(void *data, WeftPiece *piece) {
  Source *source = data;
  int64_t wanted = source->piece_size;
  source->piece_size = PIECE_SIZE;
  WeftArray *bytes = weft_array_new(WEFT_U8, wanted);
  piece->value = weft_tagged(WEFT_VECTOR, bytes);
  bytes->length = (int64_t)weft_port_read(source->port, bytes->data, wanted);
  return bytes->length == wanted;
}

static void close_source(void *data) {
  weft_release(weft_tagged(WEFT_PORT, ((Source *)data)->port));
  free(data);
}

WeftFeed *weft_file_bytes(WeftArray *path) {
  static const WeftFormat format = {fetch, NULL, close_source};
  WeftPort *port = weft_open_snapshot(path);
  Source *source = weft_reallocate(NULL, sizeof *source);
  *source = (Source){port, FIRST_PIECE_SIZE};
  return weft_feed_new(&format, source, port->name, 0);
}
