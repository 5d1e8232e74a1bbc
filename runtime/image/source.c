// The pixels of an image, as a feed of strips.
#include "codec.h"
#include "io/file.h"

typedef struct {
  WeftImageReader *reader;
  const char *path;
  WeftImageShape shape;
  int64_t strip_rows, rows_left;
  bool is_cut; // strips are fetched coded, and so can be decoded alongside each other
} Source;

static bool fetch(void *data, WeftPiece *piece) {
  Source *source = data;
  int64_t rows = source->rows_left < source->strip_rows ? source->rows_left : source->strip_rows;
  WeftArray *pixels = weft_array_new(WEFT_U8, rows * (int64_t)weft_row_size(source->shape));
  piece->value = weft_tagged(WEFT_VECTOR, pixels);
  if (source->is_cut)
    weft_jpeg_cut(weft_image_decoder(source->reader), rows, &piece->raw);
  else
    weft_image_read(source->reader, pixels->data, rows);
  source->rows_left -= rows;
  return source->rows_left > 0;
}

static void decode_cut(const void *data, WeftPiece *piece) {
  const Source *source = data;
  if (source->is_cut)
    weft_jpeg_decode_cut(source->path, &piece->raw, source->shape.channels,
                         piece->value.array->data);
}

static void close_source(void *data) {
  weft_image_close(((Source *)data)->reader);
  free(data);
}

WeftFeed *weft_open_image(WeftArray *path, bool rgb) {
  static const WeftFormat format = {fetch, decode_cut, close_source};
  WeftImageReader *reader = weft_image_open(weft_open_snapshot(path), rgb ? WEFT_RGB : WEFT_GREY);
  const WeftDecoder *decoder = weft_image_decoder(reader);
  WeftImageShape shape = weft_image_shape(reader);
  int64_t unit = decoder->orientation == WEFT_UPRIGHT ? decoder->cut_rows : 0;
  int64_t rows = weft_strip_rows(shape, unit ? unit : 1);
  Source *source = weft_reallocate(NULL, sizeof *source);
  *source = (Source){reader, decoder->path, shape, rows, shape.height, unit && rows < shape.height};
  return weft_feed_new(&format, source, decoder->path,
                       (int64_t)weft_row_size(shape) * shape.height);
}

WeftValue weft_image_size(WeftArray *path) {
  WeftImageReader *reader = weft_image_open(weft_open_input_file(path), WEFT_GREY);
  WeftImageShape shape = weft_image_shape(reader);
  weft_image_close(reader);
  const int64_t sides[] = {shape.width, shape.height};
  return weft_builder_to_list(weft_array_copy(WEFT_I64, sides, 2));
}
