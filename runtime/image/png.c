// PNG, on libpng.
#include "codec.h"
#include "draft.h"

#include <png.h>

enum { BITS = 8, WHITE = 255 };

// Its warnings are about chunks that do not hold pixels.
static void ignore_warning(png_structp png, const char *message) {
  (void)png;
  (void)message;
}

// ---- Decoding ----

typedef struct {
  WeftDecoder base;
  png_structp png;
  png_infop info;
  uint8_t *samples; // one row; all of them if the file is interlaced
  int passes;
  int64_t next_row;
} Decoder;

static void fail_decoding(png_structp png, const char *message) {
  weft_fail_decoding(png_get_error_ptr(png), message);
}

static void read_bytes(png_structp png, uint8_t *bytes, size_t size) {
  const WeftDecoder *decoder = png_get_io_ptr(png);
  if (weft_port_read(decoder->port, bytes, size) != size) weft_fail_short_read(decoder);
}

// From here libpng gives bytes of grey or RGB, perhaps with alpha.
static void start(Decoder *decoder) {
  png_structp png = decoder->png;
  png_set_expand(png);
  png_set_scale_16(png);
  decoder->passes = png_set_interlace_handling(png);
  png_read_update_info(png, decoder->info);
  size_t row_size = png_get_rowbytes(png, decoder->info);
  int64_t rows = decoder->passes > 1 ? decoder->base.shape.height : 1;
  decoder->samples = weft_reallocate(NULL, row_size * rows);
  if (decoder->passes == 1) return;
  for (int pass = 0; pass < decoder->passes; pass++)
    for (int64_t y = 0; y < rows; y++) png_read_row(png, decoder->samples + y * row_size, NULL);
}

static void convert_samples(const uint8_t *in, int samples, uint8_t *row, WeftImageShape shape) {
  if (samples == shape.channels) {
    memcpy(row, in, weft_row_size(shape));
    return;
  }
  bool has_alpha = samples % 2 == 0;
  for (int64_t x = 0; x < shape.width; x++, in += samples) {
    uint8_t rgb[WEFT_RGB];
    for (int i = 0; i < WEFT_RGB; i++) {
      uint8_t level = in[samples >= WEFT_RGB ? i : 0];
      rgb[i] = has_alpha ? WHITE - weft_scale_level(WHITE - level, in[samples - 1]) : level;
    }
    row = weft_put_pixel(row, shape.channels, rgb);
  }
}

static void read_row(WeftDecoder *self, uint8_t *row) {
  Decoder *decoder = (Decoder *)self;
  if (!decoder->samples) start(decoder);
  uint8_t *samples = decoder->samples;
  if (decoder->passes > 1)
    samples += decoder->next_row++ * png_get_rowbytes(decoder->png, decoder->info);
  else
    png_read_row(decoder->png, samples, NULL);
  convert_samples(samples, png_get_channels(decoder->png, decoder->info), row, self->shape);
}

static void read_end(WeftDecoder *self) { png_read_end(((Decoder *)self)->png, NULL); }

static void destroy(WeftDecoder *self) {
  Decoder *decoder = (Decoder *)self;
  png_destroy_read_struct(&decoder->png, &decoder->info, NULL);
  free(decoder->samples);
  free(decoder);
}

WeftDecoder *weft_png_decoder(WeftPort *port, int channels) {
  Decoder *decoder = weft_reallocate(NULL, sizeof *decoder);
  *decoder = (Decoder){.base = {port->name, port, .read_row = read_row, read_end, destroy}};
  png_structp png = decoder->png =
      png_create_read_struct(PNG_LIBPNG_VER_STRING, decoder, fail_decoding, ignore_warning);
  png_infop info = decoder->info = png_create_info_struct(png);
  if (!info) weft_fail_memory();
  png_set_read_fn(png, decoder, read_bytes);
  png_read_info(png, info);

  decoder->base.shape =
      (WeftImageShape){png_get_image_width(png, info), png_get_image_height(png, info), channels};
  uint8_t *exif = NULL;
  png_uint_32 exif_size = 0;
  png_get_eXIf_1(png, info, &exif_size, &exif);
  decoder->base.orientation = weft_exif_orientation(exif, exif_size);
  return &decoder->base;
}

// ---- Encoding ----

typedef struct {
  WeftEncoder base;
  png_structp png;
  png_infop info;
} Encoder;

static void fail_encoding(png_structp png, const char *message) {
  weft_fail_writing(((const WeftEncoder *)png_get_error_ptr(png))->path, message);
}

static void write_bytes(png_structp png, uint8_t *bytes, size_t size) {
  weft_text_add(png_get_io_ptr(png), bytes, size);
}

static void flush_nothing(png_structp png) { (void)png; }

static void encode(WeftEncoder *self, WeftStrip *strip) {
  Encoder *encoder = (Encoder *)self;
  png_set_write_fn(encoder->png, &strip->coded, write_bytes, flush_nothing);
  if (strip->first_row == 0) png_write_info(encoder->png, encoder->info);
  for (int64_t y = 0; y < strip->rows; y++)
    png_write_row(encoder->png, strip->pixels + y * weft_row_size(self->shape));
  if (strip->first_row + strip->rows < self->shape.height) return;
  png_write_end(encoder->png, NULL);
  png_destroy_write_struct(&encoder->png, &encoder->info);
}

WeftEncoder *weft_png_encoder(const char *path, WeftImageShape shape) {
  Encoder *encoder = weft_reallocate(NULL, sizeof *encoder);
  *encoder = (Encoder){.base = {path, shape, weft_strip_rows(shape, 1), true, encode}};
  png_structp png = encoder->png =
      png_create_write_struct(PNG_LIBPNG_VER_STRING, encoder, fail_encoding, ignore_warning);
  png_infop info = encoder->info = png_create_info_struct(png);
  if (!info) weft_fail_memory();
  png_set_IHDR(png, info, shape.width, shape.height, BITS,
               shape.channels == WEFT_GREY ? PNG_COLOR_TYPE_GRAY : PNG_COLOR_TYPE_RGB,
               PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
  return &encoder->base;
}
