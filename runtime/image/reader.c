// Picks the decoder by the file's content, and turns what it gives upright.
#include "codec.h"
#include "runtime.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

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

static _Noreturn void fail_reading(const char *path, const char *cause) {
  weft_fail("cannot read %s: %s", path, cause);
}

void weft_fail_decoding(const WeftDecoder *decoder, const char *cause) {
  weft_fail("cannot read %s: the image is damaged or of an unsupported kind (%s)", decoder->path,
            cause);
}

void weft_fail_short_read(const WeftDecoder *decoder) {
  fail_reading(decoder->path, ferror(decoder->file) ? strerror(errno) : "the file is truncated");
}

// One byte is all that can be put back into a pipe. The decoder checks the rest of the signature.
static WeftDecoder *open_decoder(const char *path, int channels) {
  FILE *file = fopen(path, "rbe");
  int first = file ? getc(file) : EOF;
  if (!file || ferror(file)) fail_reading(path, strerror(errno));
  if (first == EOF) fail_reading(path, "the file is empty");
  ungetc(first, file);
  if (first == JPEG_FIRST_BYTE) return weft_jpeg_decoder(path, file, channels);
  if (first == PNG_FIRST_BYTE) return weft_png_decoder(path, file, channels);
  fail_reading(path, "it is not a JPEG or PNG image");
}

WeftImageReader *weft_image_open(const char *path, int channels) {
  WeftDecoder *decoder = open_decoder(path, channels);
  WeftImageReader *reader = weft_reallocate(NULL, sizeof *reader);
  *reader = (WeftImageReader){.decoder = decoder};
  return reader;
}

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
  FILE *file = reader->decoder->file;
  reader->decoder->destroy(reader->decoder);
  fclose(file);
  free(reader->stored);
  free(reader);
}
