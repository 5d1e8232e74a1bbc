// What each file format provides to reader.c and writer.c.
#pragma once

#include "image.h"

#include <stdbool.h>
#include <stdio.h>

// ---- Decoders give rows as they are stored ----

enum { WEFT_UPRIGHT = 1 }; // the first of EXIF's eight orientations

typedef struct WeftDecoder WeftDecoder;
struct WeftDecoder {
  const char *path;
  FILE *file;
  WeftImageShape shape;
  int orientation;
  void (*read_row)(WeftDecoder *self, uint8_t *row);
  void (*read_end)(WeftDecoder *self);
  void (*destroy)(WeftDecoder *self); // frees it too, but does not close the file
};

WeftDecoder *weft_jpeg_decoder(const char *path, FILE *file, int channels);
WeftDecoder *weft_png_decoder(const char *path, FILE *file, int channels);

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

typedef struct WeftEncoder WeftEncoder;
struct WeftEncoder {
  const char *path;
  void (*write_row)(WeftEncoder *self, const uint8_t *row);
  void (*finish)(WeftEncoder *self); // frees it too, but does not close the file
};

WeftEncoder *weft_jpeg_encoder(const char *path, FILE *file, WeftImageShape shape, int quality);
WeftEncoder *weft_png_encoder(const char *path, FILE *file, WeftImageShape shape);
