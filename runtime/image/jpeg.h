// What reading and writing JPEG share. Both work on strips that are JPEG files of their own: what
// lies between two restart markers needs only a header to be decoded.
#pragma once

#include "codec.h"

#include <stdio.h> // jpeglib.h needs it

#include <jpeglib.h>

#include <jerror.h> // its codes depend on jpeglib.h

enum {
  WEFT_JPEG_MARK = 0xff, // the first byte of every marker
  WEFT_JPEG_RESTARTS = 8, // restart markers count round to this
};

static inline J_COLOR_SPACE weft_jpeg_color_space(int channels) {
  return channels == WEFT_GREY ? JCS_GRAYSCALE : JCS_RGB;
}

typedef struct {
  size_t height_offset; // of the two bytes that give the height; 0 if they were not found
  size_t size; // up to the first byte of coded data
} WeftJpegHeader;

static inline WeftJpegHeader weft_jpeg_header(const uint8_t *bytes, size_t size) {
  enum { BASELINE = 0xc0, EXTENDED = 0xc1, ARITHMETIC = 0xc9, SCAN = 0xda, HEIGHT_IN_FRAME = 5 };
  size_t height_offset = 0;
  for (size_t at = 2; at + 4 <= size && bytes[at] == WEFT_JPEG_MARK;) {
    int marker = bytes[at + 1];
    if (marker == BASELINE || marker == EXTENDED || marker == ARITHMETIC)
      height_offset = at + HEIGHT_IN_FRAME;
    at += 2 + (bytes[at + 2] << 8 | bytes[at + 3]);
    if (marker == SCAN) return (WeftJpegHeader){height_offset, at};
  }
  return (WeftJpegHeader){0};
}

static inline void weft_jpeg_set_height(uint8_t *bytes, WeftJpegHeader header, int64_t height) {
  bytes[header.height_offset] = (uint8_t)(height >> 8);
  bytes[header.height_offset + 1] = (uint8_t)height;
}

static inline void weft_jpeg_add_marker(WeftText *text, int marker) {
  weft_text_add_byte(text, WEFT_JPEG_MARK);
  weft_text_add_byte(text, marker);
}
