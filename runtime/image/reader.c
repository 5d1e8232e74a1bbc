// Picks the decoder by the file's content, and turns what it gives upright.
#include "codec.h"

enum { JPEG_FIRST_BYTE = 0xff, PNG_FIRST_BYTE = 0x89, TILE_WIDTH = 64 };

// How to reach the upright picture from the stored one: mirror it, then swap its axes.
typedef struct {
  bool mirror_columns, mirror_rows, transpose;
} Turn;

static const Turn turns[] = {
    [1] = {false, false, false}, [2] = {true, false, false}, [3] = {true, true, false},
    [4] = {false, true, false},  [5] = {false, false, true}, [6] = {false, true, true},
    [7] = {true, true, true},    [8] = {true, false, true},
};

struct WeftImageReader {
  WeftDecoder *decoder;
  int64_t rows_decoded, rows_given;
  uint8_t *stored; // the whole picture, if it is not upright
};

void weft_fail_decoding(const WeftDecoder *decoder, const char *cause) {
  weft_fail("cannot read %s: the image is damaged or of an unsupported kind (%s)", decoder->path,
            cause);
}

void weft_fail_short_read(const WeftDecoder *decoder) {
  weft_fail_reading(decoder->path, "the file is truncated");
}

// The decoder checks the rest of the signature.
static WeftDecoder *open_decoder(WeftPort *port, int channels) {
  WeftValue first = weft_peek_byte(port, 0);
  if (first.tag == WEFT_EOF) weft_fail_reading(port->name, "the file is empty");
  if (first.integer == JPEG_FIRST_BYTE) return weft_jpeg_decoder(port, channels);
  if (first.integer == PNG_FIRST_BYTE) return weft_png_decoder(port, channels);
  weft_fail_reading(port->name, "it is not a JPEG or PNG image");
}

WeftImageReader *weft_image_open(WeftPort *port, int channels) {
  WeftDecoder *decoder = open_decoder(port, channels);
  WeftImageReader *reader = weft_reallocate(NULL, sizeof *reader);
  *reader = (WeftImageReader){.decoder = decoder};
  return reader;
}

WeftDecoder *weft_image_decoder(const WeftImageReader *reader) { return reader->decoder; }

WeftImageShape weft_image_shape(const WeftImageReader *reader) {
  WeftImageShape stored = reader->decoder->shape;
  if (!turns[reader->decoder->orientation].transpose) return stored;
  return (WeftImageShape){stored.height, stored.width, stored.channels};
}

static void decode(WeftImageReader *reader, uint8_t *strip, int64_t rows) {
  WeftDecoder *decoder = reader->decoder;
  for (int64_t y = 0; y < rows; y++) {
    decoder->read_row(decoder, strip + y * weft_row_size(decoder->shape));
    if (++reader->rows_decoded == decoder->shape.height) decoder->read_end(decoder);
  }
}

// Goes by tiles, since an upright row may be a stored column.
static void copy_upright(const WeftImageReader *reader, uint8_t *strip, int64_t rows) {
  WeftImageShape stored = reader->decoder->shape;
  WeftImageShape upright = weft_image_shape(reader);
  Turn turn = turns[reader->decoder->orientation];
  int64_t column_step = turn.mirror_columns ? -1 : 1;
  int64_t row_step = turn.mirror_rows ? -stored.width : stored.width;
  int64_t origin = (turn.mirror_columns ? stored.width - 1 : 0) +
                   (turn.mirror_rows ? (stored.height - 1) * stored.width : 0);
  int64_t x_step = turn.transpose ? row_step : column_step;
  int64_t y_step = turn.transpose ? column_step : row_step;
  int channels = upright.channels;
  for (int64_t left = 0; left < upright.width; left += TILE_WIDTH)
    for (int64_t y = 0; y < rows; y++)
      for (int64_t x = left; x < left + TILE_WIDTH && x < upright.width; x++) {
        int64_t from = origin + x * x_step + (reader->rows_given + y) * y_step;
        for (int i = 0; i < channels; i++)
          strip[(y * upright.width + x) * channels + i] = reader->stored[from * channels + i];
      }
}

void weft_image_read(WeftImageReader *reader, uint8_t *strip, int64_t rows) {
  WeftImageShape stored = reader->decoder->shape;
  if (reader->decoder->orientation == WEFT_UPRIGHT) {
    decode(reader, strip, rows);
  } else {
    if (!reader->stored) {
      reader->stored = weft_reallocate(NULL, weft_row_size(stored) * stored.height);
      decode(reader, reader->stored, stored.height);
    }
    copy_upright(reader, strip, rows);
  }
  reader->rows_given += rows;
}

void weft_image_close(WeftImageReader *reader) {
  WeftPort *port = reader->decoder->port;
  reader->decoder->destroy(reader->decoder);
  weft_release(weft_tagged(WEFT_PORT, port));
  free(reader->stored);
  free(reader);
}
