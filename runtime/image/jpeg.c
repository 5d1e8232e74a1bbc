// JPEG, on libjpeg-turbo.
#include "codec.h"
#include "draft.h"
#include "runtime.h"

#include <errno.h>
#include <jpeglib.h>
#include <stdlib.h>
#include <string.h>

#include <jerror.h> // its codes depend on jpeglib.h

enum { EXIF_MARKER = JPEG_APP0 + 1, LONGEST_MARKER = 0xffff, INKS = 4, FULL_CHROMA_QUALITY = 90 };

static J_COLOR_SPACE color_space(int channels) {
  return channels == WEFT_GREY ? JCS_GRAYSCALE : JCS_RGB;
}

// ---- Decoding ----

typedef struct {
  WeftDecoder base;
  struct jpeg_decompress_struct jpeg;
  struct jpeg_error_mgr errors;
  bool started;
  uint8_t *inks; // a row of a CMYK picture, which libjpeg does not convert; else NULL
} Decoder;

static void fail_decoding(j_common_ptr jpeg) {
  if (jpeg->err->msg_code == JWRN_JPEG_EOF) weft_fail_short_read(jpeg->client_data);
  if (jpeg->err->msg_code == JERR_OUT_OF_MEMORY) weft_fail_memory();
  char message[JMSG_LENGTH_MAX];
  jpeg->err->format_message(jpeg, message);
  weft_fail_decoding(jpeg->client_data, message);
}

// libjpeg only warns of lost data, and makes up the pixels. Oddities of the header lose nothing.
static void judge_warning(j_common_ptr jpeg, int level) {
  const Decoder *decoder = jpeg->client_data;
  int code = jpeg->err->msg_code;
  bool harmless = code == JWRN_ADOBE_XFORM || code == JWRN_JFIF_MAJOR ||
                  code == JWRN_NOT_SEQUENTIAL ||
                  (code == JWRN_EXTRANEOUS_DATA && !decoder->started);
  if (level < 0 && !harmless) fail_decoding(jpeg);
}

// Inks are stored inverted, as Adobe's programs write them.
static void convert_inks(const uint8_t *inks, uint8_t *row, WeftImageShape shape) {
  for (int64_t x = 0; x < shape.width; x++, inks += INKS) {
    uint8_t rgb[WEFT_RGB];
    for (int i = 0; i < WEFT_RGB; i++) rgb[i] = weft_scale_level(inks[i], inks[INKS - 1]);
    row = weft_put_pixel(row, shape.channels, rgb);
  }
}

static void read_row(WeftDecoder *self, uint8_t *row) {
  Decoder *decoder = (Decoder *)self;
  if (!decoder->started) {
    decoder->started = true;
    jpeg_start_decompress(&decoder->jpeg);
  }
  jpeg_read_scanlines(&decoder->jpeg, decoder->inks ? &decoder->inks : &row, 1);
  if (decoder->inks) convert_inks(decoder->inks, row, self->shape);
}

static void read_end(WeftDecoder *self) { jpeg_finish_decompress(&((Decoder *)self)->jpeg); }

static void destroy(WeftDecoder *self) {
  Decoder *decoder = (Decoder *)self;
  jpeg_destroy_decompress(&decoder->jpeg);
  free(decoder->inks);
  free(decoder);
}

static int orientation(jpeg_saved_marker_ptr marker) {
  static const char name[] = "Exif\0";
  for (; marker; marker = marker->next)
    if (marker->data_length >= sizeof name && memcmp(marker->data, name, sizeof name) == 0)
      return weft_exif_orientation(marker->data + sizeof name, marker->data_length - sizeof name);
  return WEFT_UPRIGHT;
}

WeftDecoder *weft_jpeg_decoder(const char *path, FILE *file, int channels) {
  Decoder *decoder = weft_reallocate(NULL, sizeof *decoder);
  *decoder = (Decoder){.base = {path, file, .read_row = read_row, read_end, destroy}};
  j_decompress_ptr jpeg = &decoder->jpeg;
  jpeg->client_data = decoder;
  jpeg->err = jpeg_std_error(&decoder->errors);
  jpeg->err->error_exit = fail_decoding;
  jpeg->err->emit_message = judge_warning;
  jpeg_create_decompress(jpeg);
  jpeg_stdio_src(jpeg, file);
  jpeg_save_markers(jpeg, EXIF_MARKER, LONGEST_MARKER);
  jpeg_read_header(jpeg, TRUE);

  if (jpeg->out_color_space == JCS_CMYK)
    decoder->inks = weft_reallocate(NULL, (size_t)jpeg->image_width * INKS);
  else
    jpeg->out_color_space = color_space(channels);
  decoder->base.shape = (WeftImageShape){jpeg->image_width, jpeg->image_height, channels};
  decoder->base.orientation = orientation(jpeg->marker_list);
  return &decoder->base;
}

// ---- Encoding ----

typedef struct {
  WeftEncoder base;
  struct jpeg_compress_struct jpeg;
  struct jpeg_error_mgr errors;
} Encoder;

static void fail_encoding(j_common_ptr jpeg) {
  const WeftEncoder *encoder = jpeg->client_data;
  if (jpeg->err->msg_code == JERR_FILE_WRITE) weft_fail_writing(encoder->path, strerror(errno));
  char message[JMSG_LENGTH_MAX];
  jpeg->err->format_message(jpeg, message);
  weft_fail_writing(encoder->path, message);
}

static void write_row(WeftEncoder *self, const uint8_t *row) {
  jpeg_write_scanlines(&((Encoder *)self)->jpeg, (JSAMPARRAY)&row, 1);
}

static void finish(WeftEncoder *self) {
  Encoder *encoder = (Encoder *)self;
  jpeg_finish_compress(&encoder->jpeg);
  jpeg_destroy_compress(&encoder->jpeg);
  free(encoder);
}

WeftEncoder *weft_jpeg_encoder(const char *path, FILE *file, WeftImageShape shape, int quality) {
  Encoder *encoder = weft_reallocate(NULL, sizeof *encoder);
  *encoder = (Encoder){.base = {path, write_row, finish}};
  j_compress_ptr jpeg = &encoder->jpeg;
  jpeg->client_data = encoder;
  jpeg->err = jpeg_std_error(&encoder->errors);
  jpeg->err->error_exit = fail_encoding;
  jpeg_create_compress(jpeg);
  jpeg_stdio_dest(jpeg, file);
  jpeg->image_width = shape.width;
  jpeg->image_height = shape.height;
  jpeg->input_components = shape.channels;
  jpeg->in_color_space = color_space(shape.channels);
  jpeg_set_defaults(jpeg);
  jpeg_set_quality(jpeg, quality, TRUE);
  // At a high quality, halving the chroma would lose more than the quantiser does.
  if (quality >= FULL_CHROMA_QUALITY)
    jpeg->comp_info[0].h_samp_factor = jpeg->comp_info[0].v_samp_factor = 1;
  jpeg_start_compress(jpeg, TRUE);
  return &encoder->base;
}
