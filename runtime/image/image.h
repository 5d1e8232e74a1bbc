// Reading and writing JPEG and PNG files, a strip of rows at a time. A row is `width * channels`
// bytes, and a strip has no gaps. Any trouble is a failure that names the file. The caller keeps
// a writer's `path` until it commits.
#pragma once

#include "io/port.h"

enum { WEFT_GREY = 1, WEFT_RGB = 3 };

typedef struct {
  int64_t width, height;
  int channels; // WEFT_GREY or WEFT_RGB
} WeftImageShape;

static inline size_t weft_row_size(WeftImageShape shape) {
  return (size_t)shape.width * (size_t)shape.channels;
}

// Gives the picture as a viewer shows it: upright, and on white where it is transparent. Only a
// rotated, progressive or interlaced file is held in memory.
typedef struct WeftImageReader WeftImageReader;
WeftImageReader *weft_image_open(WeftPort *port, int channels); // takes it, and reads the header
WeftImageShape weft_image_shape(const WeftImageReader *reader);
// Reading the last row also checks that the file ends properly.
void weft_image_read(WeftImageReader *reader, uint8_t *strip, int64_t rows);
void weft_image_close(WeftImageReader *reader);

// The extension tells the format. `quality`, from 1 to 100, matters only to JPEG.
typedef struct WeftImageWriter WeftImageWriter;
void weft_image_check(const char *path, WeftImageShape shape); // fails if there can be no such file
WeftImageWriter *weft_image_create(const char *path, WeftImageShape shape, int quality);
void weft_image_write(WeftImageWriter *writer, const uint8_t *levels, size_t count);
// After the last row. Only now does the file appear, or replace the old one.
void weft_image_commit(WeftImageWriter *writer);
