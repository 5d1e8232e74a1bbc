// Picks the encoder by the file's extension, and points it at a draft.
#include "codec.h"
#include "draft.h"
#include "runtime.h"

#include <stdlib.h>
#include <string.h>

struct WeftImageWriter {
  WeftDraft *draft;
  WeftEncoder *encoder;
  size_t row_size;
};

static bool has_extension(const char *path, const char *extension) {
  const char *dot = strrchr(path, '.');
  return dot && strcasecmp(dot, extension) == 0;
}

WeftImageWriter *weft_image_create(const char *path, WeftImageShape shape, int quality) {
  bool is_png = has_extension(path, ".png");
  if (!is_png && !has_extension(path, ".jpg") && !has_extension(path, ".jpeg"))
    weft_fail_writing(path, "the extension must be .jpg, .jpeg or .png");
  WeftDraft *draft = weft_draft_open(path);
  FILE *file = weft_draft_file(draft);
  WeftEncoder *encoder =
      is_png ? weft_png_encoder(path, file, shape) : weft_jpeg_encoder(path, file, shape, quality);
  WeftImageWriter *writer = weft_reallocate(NULL, sizeof *writer);
  *writer = (WeftImageWriter){draft, encoder, weft_row_size(shape)};
  return writer;
}

void weft_image_write(WeftImageWriter *writer, const uint8_t *strip, int64_t rows) {
  for (int64_t y = 0; y < rows; y++)
    writer->encoder->write_row(writer->encoder, strip + y * writer->row_size);
}

void weft_image_commit(WeftImageWriter *writer) {
  writer->encoder->finish(writer->encoder);
  weft_draft_commit(writer->draft);
  free(writer);
}
