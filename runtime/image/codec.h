// What each file format provides to reader.c and writer.c.
#pragma once

#include "files/feed.h"
#include "image.h"

// The height of a strip that is a multiple of `unit` rows, and stays in the cache if it can.
static inline int64_t weft_strip_rows(WeftImageShape shape, int64_t unit) {
  enum { STRIP_SIZE = 1 << 19 };
  int64_t units = STRIP_SIZE / (int64_t)weft_row_size(shape) / unit;
  return units ? units * unit : unit;
}

// ---- Decoders give rows as they are stored ----

enum { WEFT_UPRIGHT = 1 }; // the first of EXIF's eight orientations

typedef struct WeftDecoder WeftDecoder;
struct WeftDecoder {
  const char *path;
  WeftPort *port;
  WeftImageShape shape;
  int orientation;
  void (*read_row)(WeftDecoder *self, uint8_t *row);
  void (*read_end)(WeftDecoder *self);
  void (*destroy)(WeftDecoder *self); // frees it too, but leaves the port
  int64_t cut_rows; // weft_jpeg_cut takes multiples of this; 0 if it cannot be used
};

WeftDecoder *weft_jpeg_decoder(WeftPort *port, int channels);
WeftDecoder *weft_png_decoder(WeftPort *port, int channels);
WeftDecoder *weft_image_decoder(const WeftImageReader *reader);

// Instead of reading rows: makes the next ones a JPEG file of their own, for any thread to decode.
void weft_jpeg_cut(WeftDecoder *self, int64_t rows, WeftText *cut);
void weft_jpeg_decode_cut(const char *path, const WeftText *cut, int channels, uint8_t *strip);

_Noreturn void weft_fail_decoding(const WeftDecoder *decoder, const char *cause);
_Noreturn void weft_fail_short_read(const WeftDecoder *decoder);

// From EXIF data, which starts with a TIFF header. WEFT_UPRIGHT if it does not say.
int weft_exif_orientation(const uint8_t *tiff, size_t size);

// Grey is the luma of JPEG (ITU-R BT.601), so that a picture has the same levels in both formats.
static inline uint8_t *weft_put_pixel(uint8_t *out, int channels, const uint8_t rgb[3]) {
  if (channels == WEFT_GREY) {
    *out = (uint8_t)((19595 * rgb[0] + 38470 * rgb[1] + 7471 * rgb[2] + 32768) >> 16);
    return out + 1;
  }
  for (int i = 0; i < WEFT_RGB; i++) *out++ = rgb[i];
  return out;
}

// The product of two fractions of 255.
static inline uint8_t weft_scale_level(int a, int b) { return (uint8_t)((a * b + 127) / 255); }

// ---- Encoders ----

typedef struct {
  uint8_t *pixels;
  int64_t first_row, rows;
  WeftText coded; // its part of the file
} WeftStrip;

// From malloc, and holds nothing more once it has encoded the last strip.
typedef struct WeftEncoder WeftEncoder;
struct WeftEncoder {
  const char *path;
  WeftImageShape shape;
  int64_t strip_rows; // of all but the last
  bool takes_turns; // its strips must come one at a time, in order
  void (*encode)(WeftEncoder *self, WeftStrip *strip);
};

WeftEncoder *weft_jpeg_encoder(const char *path, WeftImageShape shape, int quality);
WeftEncoder *weft_png_encoder(const char *path, WeftImageShape shape);
