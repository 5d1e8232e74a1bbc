// The primitives that move whole images between files and lists.
#include "image.h"
#include "io/file.h"
#include "runtime.h"

#include <inttypes.h>
#include <stdlib.h>

enum { BEST_QUALITY = 100 };

WeftValue weft_image_size(WeftArray *path) {
  FILE_NAME name = weft_file_name(path);
  WeftImageReader *reader = weft_image_open(name, WEFT_GREY);
  WeftImageShape shape = weft_image_shape(reader);
  weft_image_close(reader);
  const int64_t sides[] = {shape.width, shape.height};
  return weft_builder_to_list(weft_array_copy(WEFT_I64, sides, 2));
}

WeftValue weft_list_from_image(WeftArray *path, bool rgb) {
  FILE_NAME name = weft_file_name(path);
  WeftImageReader *reader = weft_image_open(name, rgb ? WEFT_RGB : WEFT_GREY);
  WeftImageShape shape = weft_image_shape(reader);
  int64_t count = (int64_t)weft_row_size(shape) * shape.height;
  if (count > WEFT_MAX_LIST_LENGTH)
    weft_fail("cannot read %s: its %" PRId64 " by %" PRId64 " pixels are more than a list can hold",
              name, shape.width, shape.height);
  WeftArray *pixels = weft_array_new(WEFT_U8, count);
  weft_image_read(reader, pixels->data, shape.height);
  weft_image_close(reader);
  return weft_builder_to_list(pixels);
}

static WeftImageShape shape_of(int64_t width, int64_t height, int64_t count) {
  if (width < 1 || height < 1)
    weft_fail("the width and height must be positive, not %" PRId64 " and %" PRId64, width, height);
  int64_t area = 0;
  if (__builtin_mul_overflow(width, height, &area) || area > count ||
      (count != area && count != area * WEFT_RGB))
    weft_fail("a %" PRId64 " by %" PRId64 " image needs 1 or 3 values for each pixel, but the "
              "list has %" PRId64 " values",
              width, height, count);
  return (WeftImageShape){width, height, count == area ? WEFT_GREY : WEFT_RGB};
}

static uint8_t level_of(WeftValue value, int64_t index) {
  if (value.tag != WEFT_INT || value.integer < 0 || value.integer > UINT8_MAX)
    weft_fail("a pixel value must be an integer from 0 to 255, but element %" PRId64 " is %s",
              index, weft_describe(value));
  return (uint8_t)value.integer;
}

static void write_checking_levels(WeftImageWriter *writer, WeftImageShape shape, WeftValue pixels) {
  size_t row_size = weft_row_size(shape);
  uint8_t *row = weft_reallocate(NULL, row_size);
  for (int64_t index = 0; weft_is_pair(pixels);) {
    for (size_t x = 0; x < row_size; x++, pixels = weft_cdr(pixels))
      row[x] = level_of(weft_car(pixels), index++);
    weft_image_write(writer, row, 1);
  }
  free(row);
}

void weft_image_from_list(WeftArray *path, int64_t width, int64_t height, WeftValue pixels,
                          int64_t quality) {
  WeftImageShape shape = shape_of(width, height, weft_length(pixels));
  if (quality < 1 || quality > BEST_QUALITY)
    weft_fail("the quality must be from 1 to 100, not %" PRId64, quality);
  FILE_NAME name = weft_file_name(path);
  WeftImageWriter *writer = weft_image_create(name, shape, (int)quality);
  if (!weft_is_cell(pixels) && weft_layout(pixels.array) == WEFT_U8)
    weft_image_write(writer, (const uint8_t *)pixels.array->data + weft_flat_start(pixels), height);
  else
    write_checking_levels(writer, shape, pixels);
  weft_image_commit(writer);
}
