// The elements of a .npy file, as a feed of 64-bit integers, of floats or of booleans.
#include "feed.h"
#include "io/file.h"
#include "npy.h"

#include <inttypes.h>
#include <math.h>

enum { PIECE_LENGTH = 1 << 16 };

typedef struct {
  WeftPort *port;
  WeftNpyHeader header;
  int64_t fetched;
  WeftText stored; // all of an array that is not in C order
} Source;

static WeftLayout layout_of(const WeftNpyHeader *header) {
  return header->kind == 'b' ? WEFT_BOOL : header->kind == 'f' ? WEFT_F64 : WEFT_I64;
}

// ---- Fetching ----

static void read_items(Source *source, void *items, int64_t count) {
  size_t size = (size_t)count * source->header.item_size;
  if (weft_port_read(source->port, items, size) < size)
    weft_fail_reading(source->port->name, "the file is truncated");
}

static bool is_in_c_order(const WeftNpyHeader *header) {
  int long_axes = 0;
  for (int i = 0; i < header->axis_count; i++) long_axes += header->shape[i] > 1;
  return !header->is_fortran_order || long_axes < 2;
}

// By pieces, so that a pipe takes no more memory than it has data.
static void store_all(Source *source) {
  for (int64_t left = source->header.length, count; left > 0; left -= count) {
    count = left < PIECE_LENGTH ? left : PIECE_LENGTH;
    size_t size = (size_t)count * source->header.item_size;
    read_items(source, weft_text_room(&source->stored, size), count);
    source->stored.size += size;
  }
}

// In Fortran order the first index varies fastest, and in C order the last.
static void gather_items(Source *source, char *items, int64_t count) {
  const WeftNpyHeader *header = &source->header;
  if (!source->stored.size) store_all(source);
  int64_t index[WEFT_NPY_MOST_AXES], stride[WEFT_NPY_MOST_AXES], offset = 0;
  int64_t size = (int64_t)source->stored.size, position = source->fetched;
  for (int axis = header->axis_count; axis-- > 0; position /= header->shape[axis]) {
    stride[axis] = size /= header->shape[axis];
    index[axis] = position % header->shape[axis];
    offset += index[axis] * stride[axis];
  }
  for (int64_t i = 0; i < count; i++) {
    memcpy(items + i * header->item_size, source->stored.bytes + offset, header->item_size);
    for (int axis = header->axis_count; axis-- > 0; index[axis] = 0) {
      offset += stride[axis];
      if (++index[axis] < header->shape[axis]) break;
      offset -= index[axis] * stride[axis];
    }
  }
}

// Items as wide as the elements are converted where they lie.
static void *items_of(const WeftNpyHeader *header, WeftPiece *piece) {
  WeftArray *elements = piece->value.array;
  if ((size_t)header->item_size == weft_element_size(weft_layout(elements))) return elements->data;
  return weft_text_room(&piece->raw, (size_t)elements->length * header->item_size);
}

static bool fetch(void *data, WeftPiece *piece) {
  Source *source = data;
  const WeftNpyHeader *header = &source->header;
  int64_t left = header->length - source->fetched;
  int64_t count = left < PIECE_LENGTH ? left : PIECE_LENGTH;
  piece->value = weft_tagged(WEFT_VECTOR, weft_array_new(layout_of(header), count));
  if (is_in_c_order(header) || !count)
    read_items(source, items_of(header, piece), count);
  else
    gather_items(source, items_of(header, piece), count);
  source->fetched += count;
  return count < left;
}

// ---- Converting ----

static void swap_bytes(uint8_t *items, int size, int64_t count) {
  for (uint8_t *item = items; item < items + count * size; item += size)
    for (int low = 0, high = size - 1; low < high; low++, high--) {
      uint8_t byte = item[low];
      item[low] = item[high];
      item[high] = byte;
    }
}

#define WIDEN(from, to)                                                                            \
  for (int64_t i = 0; i < out->length; i++) ((to *)out->data)[i] = (to)((const from *)items)[i]

static void widen_signed(const void *items, int size, WeftArray *out) {
  if (size == 1) WIDEN(int8_t, int64_t);
  if (size == 2) WIDEN(int16_t, int64_t);
  if (size == 4) WIDEN(int32_t, int64_t);
}

static void widen_unsigned(const void *items, int size, WeftArray *out) {
  if (size == 1) WIDEN(uint8_t, int64_t);
  if (size == 2) WIDEN(uint16_t, int64_t);
  if (size == 4) WIDEN(uint32_t, int64_t);
}

static double half_to_double(uint16_t half) {
  enum { FRACTION_BITS = 10, TOP_EXPONENT = 31, BIAS = 15 };
  int exponent = half >> FRACTION_BITS & TOP_EXPONENT, fraction = half & ((1 << FRACTION_BITS) - 1);
  double size = exponent == TOP_EXPONENT ? (fraction ? NAN : INFINITY)
                : exponent == 0
                    ? ldexp(fraction, 1 - BIAS - FRACTION_BITS)
                    : ldexp(fraction + (1 << FRACTION_BITS), exponent - BIAS - FRACTION_BITS);
  return half >> 15 ? -size : size;
}

static void widen_floats(const void *items, int size, WeftArray *out) {
  for (int64_t i = 0; size == 2 && i < out->length; i++)
    ((double *)out->data)[i] = half_to_double(((const uint16_t *)items)[i]);
  if (size == 4) WIDEN(float, double);
  if (size == 16) WIDEN(long double, double);
}

static void check_fit(const Source *source, const uint64_t *items, int64_t count) {
  for (int64_t i = 0; i < count; i++)
    if (items[i] > INT64_MAX)
      weft_fail("cannot read %s: its element %" PRIu64 " does not fit in a signed 64-bit integer",
                source->port->name, items[i]);
}

static void convert(const void *data, WeftPiece *piece) {
  const Source *source = data;
  const WeftNpyHeader *header = &source->header;
  WeftArray *out = piece->value.array;
  uint8_t *items = items_of(header, piece);
  int size = header->item_size;
  if (header->is_big_endian) swap_bytes(items, size, out->length);
  if (header->kind == 'i') widen_signed(items, size, out);
  if (header->kind == 'u') widen_unsigned(items, size, out);
  if (header->kind == 'u' && size == sizeof(uint64_t)) check_fit(source, out->data, out->length);
  if (header->kind == 'f') widen_floats(items, size, out);
  for (int64_t i = 0; header->kind == 'b' && i < out->length; i++)
    items[i] = items[i] ? WEFT_TRUE : WEFT_FALSE;
}

static void close_source(void *data) {
  Source *source = data;
  weft_release(weft_tagged(WEFT_PORT, source->port));
  weft_text_free(&source->stored);
  free(source);
}

// ---- Primitives ----

WeftValue weft_npy_shape(WeftArray *path) {
  WeftPort *port = weft_open_input_file(path);
  WeftNpyHeader header = weft_npy_header(port);
  weft_release(weft_tagged(WEFT_PORT, port));
  return weft_builder_to_list(weft_array_copy(WEFT_I64, header.shape, header.axis_count));
}

WeftFeed *weft_open_npy(WeftArray *path) {
  static const WeftFormat format = {fetch, convert, close_source};
  WeftPort *port = weft_open_snapshot(path);
  WeftNpyHeader header = weft_npy_header(port);
  Source *source = weft_reallocate(NULL, sizeof *source);
  *source = (Source){.port = port, .header = header};
  return weft_feed_new(&format, source, port->name, header.length);
}

bool weft_npy_holds_floats(WeftFeed *feed) {
  return ((const Source *)weft_feed_source(feed))->header.kind == 'f';
}
