// Writing JPEG, on libjpeg-turbo. Each strip is one restart interval, so all can be encoded at
// once.
#include "draft.h"
#include "jpeg.h"

// At this quality and above, halving the chroma would lose more than the quantiser does.
enum { FULL_CHROMA_QUALITY = 90 };

typedef struct {
  WeftEncoder base;
  int quality;
} Encoder;

static void fail_encoding(j_common_ptr jpeg) {
  char message[JMSG_LENGTH_MAX];
  jpeg->err->format_message(jpeg, message);
  weft_fail_writing(((const WeftEncoder *)jpeg->client_data)->path, message);
}

// The side of the unit that is coded.
static int unit_side(WeftImageShape shape, int quality) {
  return shape.channels == WEFT_RGB && quality < FULL_CHROMA_QUALITY ? 2 * DCTSIZE : DCTSIZE;
}

// libjpeg would copy grey levels a byte at a time, but takes rows of whole blocks as they are.
static void write_grey(j_compress_ptr jpeg, const WeftStrip *strip) {
  size_t width = jpeg->image_width, padded = (size_t)jpeg->comp_info[0].width_in_blocks * DCTSIZE;
  JSAMPARRAY rows = jpeg->mem->alloc_sarray((j_common_ptr)jpeg, JPOOL_IMAGE, padded, DCTSIZE);
  for (int64_t top = 0; top < strip->rows; top += DCTSIZE) {
    for (int i = 0; i < DCTSIZE; i++) {
      int64_t y = top + i < strip->rows ? top + i : strip->rows - 1;
      memcpy(rows[i], strip->pixels + y * width, width);
      memset(rows[i] + width, rows[i][width - 1], padded - width);
    }
    jpeg_write_raw_data(jpeg, &rows, DCTSIZE);
  }
}

// Gives a whole file, from malloc.
static uint8_t *compress(Encoder *encoder, const WeftStrip *strip, unsigned long *size) {
  WeftImageShape shape = encoder->base.shape;
  int side = unit_side(shape, encoder->quality);
  struct jpeg_error_mgr errors;
  struct jpeg_compress_struct jpeg = {.err = jpeg_std_error(&errors), .client_data = encoder};
  errors.error_exit = fail_encoding;
  jpeg_create_compress(&jpeg);
  uint8_t *bytes = NULL;
  jpeg_mem_dest(&jpeg, &bytes, size);
  jpeg.image_width = shape.width;
  jpeg.image_height = strip->rows;
  jpeg.input_components = shape.channels;
  jpeg.in_color_space = weft_jpeg_color_space(shape.channels);
  jpeg_set_defaults(&jpeg);
  jpeg_set_quality(&jpeg, encoder->quality, TRUE);
  jpeg.comp_info[0].h_samp_factor = jpeg.comp_info[0].v_samp_factor = side / DCTSIZE;
  if (strip->rows < shape.height) jpeg.restart_in_rows = (int)(encoder->base.strip_rows / side);
  jpeg.raw_data_in = shape.channels == WEFT_GREY;
  jpeg_start_compress(&jpeg, TRUE);
  if (jpeg.raw_data_in) write_grey(&jpeg, strip);
  for (int64_t y = jpeg.next_scanline; y < strip->rows; y++)
    jpeg_write_scanlines(&jpeg, &(uint8_t *){strip->pixels + y * weft_row_size(shape)}, 1);
  jpeg_finish_compress(&jpeg);
  jpeg_destroy_compress(&jpeg);
  return bytes;
}

// The first strip keeps its header, and the last its end marker.
static void encode(WeftEncoder *self, WeftStrip *strip) {
  unsigned long size = 0;
  uint8_t *bytes = compress((Encoder *)self, strip, &size);
  WeftJpegHeader header = weft_jpeg_header(bytes, size);
  weft_jpeg_set_height(bytes, header, self->shape.height);
  if (strip->first_row + strip->rows < self->shape.height)
    bytes[size - 1] = JPEG_RST0 + strip->first_row / self->strip_rows % WEFT_JPEG_RESTARTS;
  size_t skipped = strip->first_row ? header.size : 0;
  weft_text_add(&strip->coded, bytes + skipped, size - skipped);
  free(bytes);
}

WeftEncoder *weft_jpeg_encoder(const char *path, WeftImageShape shape, int quality) {
  // A strip's units are counted in 16 bits, so its size is reckoned in whole ones.
  int side = unit_side(shape, quality);
  WeftImageShape padded = {(shape.width + side - 1) / side * side, shape.height, shape.channels};
  Encoder *encoder = weft_reallocate(NULL, sizeof *encoder);
  *encoder = (Encoder){{path, shape, weft_strip_rows(padded, side), false, encode}, quality};
  return &encoder->base;
}
