// Finds the orientation among the tags of the first directory of EXIF data.
#include "codec.h"

#include <string.h>

enum { HEADER_SIZE = 8, ENTRY_SIZE = 12, VALUE_OFFSET = 8, ORIENTATION_TAG = 0x112, LAST = 8 };

static uint32_t number_at(const uint8_t *bytes, int size, bool big_endian) {
  uint32_t number = 0;
  for (int i = 0; i < size; i++) number = number << 8 | bytes[big_endian ? i : size - 1 - i];
  return number;
}

int weft_exif_orientation(const uint8_t *tiff, size_t size) {
  if (size < HEADER_SIZE) return WEFT_UPRIGHT;
  bool big_endian = memcmp(tiff, "MM", 2) == 0;
  size_t at = number_at(tiff + 4, 4, big_endian);
  if (at + 2 > size) return WEFT_UPRIGHT;
  uint32_t entries = number_at(tiff + at, 2, big_endian);
  for (at += 2; entries > 0 && at + ENTRY_SIZE <= size; entries--, at += ENTRY_SIZE) {
    if (number_at(tiff + at, 2, big_endian) != ORIENTATION_TAG) continue;
    int orientation = (int)number_at(tiff + at + VALUE_OFFSET, 2, big_endian);
    if (orientation >= WEFT_UPRIGHT && orientation <= LAST) return orientation;
  }
  return WEFT_UPRIGHT;
}
