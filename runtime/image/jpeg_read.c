// Reading JPEG, on libjpeg-turbo.
#include "jpeg.h"

enum {
  EXIF_MARKER = JPEG_APP0 + 1,
  LONGEST_MARKER = 0xffff,
  INKS = 4,
  INPUT_SIZE = 1 << 16,
  LARGEST_CUT = 1 << 22, // in pixels; past this, cuts in flight would take too much memory
};

typedef struct {
  WeftDecoder base;
  struct jpeg_decompress_struct jpeg;
  struct jpeg_error_mgr errors;
  struct jpeg_source_mgr source;
  WeftText input; // the header, and then the bytes that were read last
  WeftJpegHeader header; // once it has been read
  bool started;
  uint8_t *inks; // a row of a CMYK picture, which libjpeg does not convert; else NULL
  int64_t rows_cut, restarts_passed;
} Decoder;

// ---- Input ----

static boolean refill(j_decompress_ptr jpeg) {
  Decoder *decoder = jpeg->client_data;
  if (decoder->header.size) decoder->input.size = decoder->header.size;
  uint8_t *room = (uint8_t *)weft_text_room(&decoder->input, INPUT_SIZE);
  size_t size = decoder->base.port ? weft_port_read(decoder->base.port, room, INPUT_SIZE) : 0;
  if (!size) weft_fail_short_read(&decoder->base);
  decoder->input.size += size;
  jpeg->src->next_input_byte = room;
  jpeg->src->bytes_in_buffer = size;
  return TRUE;
}

static void skip(j_decompress_ptr jpeg, long size) {
  for (; size > (long)jpeg->src->bytes_in_buffer; refill(jpeg))
    size -= (long)jpeg->src->bytes_in_buffer;
  if (size <= 0) return;
  jpeg->src->next_input_byte += size;
  jpeg->src->bytes_in_buffer -= size;
}

static void do_nothing(j_decompress_ptr jpeg) { (void)jpeg; }

// ---- Decoding ----

static void fail_decoding(j_common_ptr jpeg) {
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
  weft_text_free(&decoder->input);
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

// The file starts with `bytes`, and goes on in the port, if there is one.
static Decoder *start(const char *path, const WeftText *bytes, WeftPort *port, int channels) {
  Decoder *decoder = weft_reallocate(NULL, sizeof *decoder);
  *decoder = (Decoder){.base = {path, port, .read_row = read_row, read_end, destroy},
                       .source = {(const uint8_t *)bytes->bytes, bytes->size, do_nothing, refill,
                                  skip, jpeg_resync_to_restart, do_nothing}};
  j_decompress_ptr jpeg = &decoder->jpeg;
  jpeg->client_data = decoder;
  jpeg->err = jpeg_std_error(&decoder->errors);
  jpeg->err->error_exit = fail_decoding;
  jpeg->err->emit_message = judge_warning;
  jpeg_create_decompress(jpeg);
  jpeg->src = &decoder->source;
  jpeg_save_markers(jpeg, EXIF_MARKER, LONGEST_MARKER);
  jpeg_read_header(jpeg, TRUE);

  if (jpeg->out_color_space == JCS_CMYK)
    decoder->inks = weft_reallocate(NULL, (size_t)jpeg->image_width * INKS);
  else
    jpeg->out_color_space = weft_jpeg_color_space(channels);
  decoder->base.shape = (WeftImageShape){jpeg->image_width, jpeg->image_height, channels};
  decoder->base.orientation = orientation(jpeg->marker_list);
  return decoder;
}

// ---- Cutting at restart markers ----

static int64_t unit_height(const struct jpeg_decompress_struct *jpeg) {
  return jpeg->num_components > 1 ? DCTSIZE * jpeg->max_v_samp_factor : DCTSIZE;
}

static int64_t units_in_row(const struct jpeg_decompress_struct *jpeg) {
  int64_t width = jpeg->num_components > 1 ? DCTSIZE * jpeg->max_h_samp_factor : DCTSIZE;
  return (jpeg->image_width + width - 1) / width;
}

// Chroma at half height is blended with the rows above and below, which a cut would lack.
static bool rows_are_independent(const struct jpeg_decompress_struct *jpeg) {
  bool only_luma = jpeg->jpeg_color_space == JCS_YCbCr && jpeg->out_color_space == JCS_GRAYSCALE;
  for (int i = 0; i < (only_luma ? 1 : jpeg->num_components); i++)
    if (jpeg->comp_info[i].v_samp_factor != jpeg->max_v_samp_factor) return false;
  return jpeg->restart_interval && !jpeg->progressive_mode &&
         jpeg->comps_in_scan == jpeg->num_components;
}

// The fewest rows that end at a restart marker, or 0 if they are too many.
static int64_t rows_to_restart(const struct jpeg_decompress_struct *jpeg) {
  int64_t height = unit_height(jpeg);
  for (int64_t units = 1; units * height * jpeg->image_width <= LARGEST_CUT; units++)
    if (units * units_in_row(jpeg) % jpeg->restart_interval == 0) return units * height;
  return 0;
}

WeftDecoder *weft_jpeg_decoder(WeftPort *port, int channels) {
  Decoder *decoder = start(port->name, &(WeftText){0}, port, channels);
  const uint8_t *input = (const uint8_t *)decoder->input.bytes;
  size_t size = decoder->source.next_input_byte - input;
  WeftJpegHeader header = weft_jpeg_header(input, size);
  decoder->header = (WeftJpegHeader){header.height_offset, size};
  if (header.height_offset && header.size == size && size < LARGEST_CUT &&
      rows_are_independent(&decoder->jpeg))
    decoder->base.cut_rows = rows_to_restart(&decoder->jpeg);
  return &decoder->base;
}

static int next_byte(Decoder *decoder) {
  if (!decoder->source.bytes_in_buffer) refill(&decoder->jpeg);
  decoder->source.bytes_in_buffer--;
  return *decoder->source.next_input_byte++;
}

// Copies coded data up to the next marker, and gives that.
static int copy_to_marker(Decoder *decoder, WeftText *cut) {
  struct jpeg_source_mgr *source = &decoder->source;
  for (;;) {
    if (!source->bytes_in_buffer) refill(&decoder->jpeg);
    const uint8_t *mark = memchr(source->next_input_byte, WEFT_JPEG_MARK, source->bytes_in_buffer);
    size_t size = mark ? (size_t)(mark - source->next_input_byte) : source->bytes_in_buffer;
    weft_text_add(cut, source->next_input_byte, size);
    skip(&decoder->jpeg, (long)size);
    if (!mark) continue;
    int marker = WEFT_JPEG_MARK;
    while (marker == WEFT_JPEG_MARK) marker = next_byte(decoder);
    if (marker) return marker;
    weft_jpeg_add_marker(cut, 0); // stands for a data byte
  }
}

void weft_jpeg_cut(WeftDecoder *self, int64_t rows, WeftText *cut) {
  Decoder *decoder = (Decoder *)self;
  const struct jpeg_decompress_struct *jpeg = &decoder->jpeg;
  weft_text_add(cut, decoder->input.bytes, decoder->header.size);
  weft_jpeg_set_height((uint8_t *)cut->bytes, decoder->header, rows);
  decoder->rows_cut += rows;
  int64_t units = (rows + unit_height(jpeg) - 1) / unit_height(jpeg) * units_in_row(jpeg);
  int64_t intervals = (units + jpeg->restart_interval - 1) / jpeg->restart_interval;
  for (int64_t i = 1; i <= intervals; i++) {
    int marker = copy_to_marker(decoder, cut);
    bool ends_file = i == intervals && decoder->rows_cut == self->shape.height;
    if (!ends_file && marker != JPEG_RST0 + decoder->restarts_passed++ % WEFT_JPEG_RESTARTS)
      weft_fail_decoding(self, "a restart marker is missing");
    weft_jpeg_add_marker(cut, i < intervals ? JPEG_RST0 + (int)((i - 1) % WEFT_JPEG_RESTARTS)
                                            : JPEG_EOI);
  }
}

void weft_jpeg_decode_cut(const char *path, const WeftText *cut, int channels, uint8_t *strip) {
  WeftDecoder *decoder = &start(path, cut, NULL, channels)->base;
  for (int64_t y = 0; y < decoder->shape.height; y++)
    read_row(decoder, strip + y * weft_row_size(decoder->shape));
  read_end(decoder);
  destroy(decoder);
}
