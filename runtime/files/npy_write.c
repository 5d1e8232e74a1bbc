// The outlet that writes a .npy file. Its elements choose its type: booleans, 64-bit integers, or
// else floats. So the header is written last, into the room that was left for it.
#include "draft.h"
#include "io/file.h"
#include "npy.h"
#include "outlet.h"

#include <errno.h>
#include <inttypes.h>

enum { BLOCK_LENGTH = 4096, ALIGNMENT = 64, PREAMBLE_SIZE = WEFT_NPY_MAGIC_SIZE + 4 };

typedef struct {
  WeftOutlet base;
  char *path;
  WeftDraft *draft;
  FILE *file;
  WeftValue shape; // a list, or #f for one axis
  long header_size;
  WeftLayout layout; // of the elements so far, if there are any
  int64_t count;
} Outlet;

static void check(const Outlet *outlet, bool succeeded) {
  if (!succeeded) weft_fail_writing(outlet->path, strerror(errno));
}

static void put(const Outlet *outlet, const void *bytes, size_t size) {
  check(outlet, fwrite(bytes, 1, size, outlet->file) == size);
}

static void seek(const Outlet *outlet, long offset) {
  check(outlet, fseek(outlet->file, offset, SEEK_SET) == 0);
}

// ---- The header ----

static WeftText dictionary(const Outlet *outlet, int64_t count) {
  WeftLayout layout = outlet->count ? outlet->layout : WEFT_F64;
  WeftText text = {0};
  weft_text_add_ascii(&text, "{'descr': '");
  weft_text_add_ascii(&text, layout == WEFT_BOOL ? "|b1" : layout == WEFT_I64 ? "<i8" : "<f8");
  weft_text_add_ascii(&text, "', 'fortran_order': False, 'shape': (");
  if (!weft_is_true(outlet->shape)) weft_text_add_format(&text, "%" PRId64 ", ", count);
  WEFT_EACH_PAIR(rest, outlet->shape)
  weft_text_add_format(&text, "%" PRId64 ", ", weft_car(rest).integer);
  weft_text_add_ascii(&text, "), }");
  return text;
}

static void put_header(Outlet *outlet, int64_t count) {
  WeftText text = dictionary(outlet, count);
  if (!outlet->header_size)
    outlet->header_size = (long)(PREAMBLE_SIZE + text.size + ALIGNMENT) / ALIGNMENT * ALIGNMENT;
  uint16_t size = (uint16_t)(outlet->header_size - PREAMBLE_SIZE);
  while (text.size < size) weft_text_add_byte(&text, text.size + 1 < size ? ' ' : '\n');
  seek(outlet, 0);
  put(outlet, WEFT_NPY_MAGIC "\1\0", WEFT_NPY_MAGIC_SIZE + 2);
  put(outlet, &size, sizeof size);
  put(outlet, text.bytes, text.size);
  weft_text_free(&text);
}

// ---- The elements ----

typedef union {
  int64_t integer;
  double real;
} Item;

static void turn_integers_to_floats(const Outlet *outlet) {
  Item block[BLOCK_LENGTH];
  for (int64_t done = 0; done < outlet->count; done += BLOCK_LENGTH) {
    size_t count = outlet->count - done < BLOCK_LENGTH ? outlet->count - done : BLOCK_LENGTH;
    long offset = outlet->header_size + done * (long)sizeof(Item);
    seek(outlet, offset);
    check(outlet, fread(block, sizeof(Item), count, outlet->file) == count);
    for (size_t i = 0; i < count; i++) block[i].real = (double)block[i].integer;
    seek(outlet, offset);
    put(outlet, block, count * sizeof(Item));
  }
}

static void make_room_for(Outlet *outlet, WeftValue element) {
  bool is_boolean = element.tag <= WEFT_TRUE;
  if (!is_boolean && !weft_is_number(element)) weft_fail_type("a number or a boolean", element);
  WeftLayout layout = is_boolean ? WEFT_BOOL : element.tag == WEFT_INT ? WEFT_I64 : WEFT_F64;
  if (!outlet->count) outlet->layout = layout;
  if (is_boolean != (outlet->layout == WEFT_BOOL))
    weft_fail("an array cannot hold both numbers and booleans; element %" PRId64 " is %s",
              outlet->count, weft_describe(element));
  if (layout != WEFT_F64 || outlet->layout == WEFT_F64) return;
  turn_integers_to_floats(outlet);
  outlet->layout = WEFT_F64;
}

static void take_one(Outlet *outlet, WeftValue element) {
  make_room_for(outlet, element);
  Item item = {outlet->layout == WEFT_BOOL  ? element.tag == WEFT_TRUE
               : outlet->layout == WEFT_I64 ? element.integer
                                            : weft_to_float(element).integer};
  size_t size = weft_element_size(outlet->layout);
  check(outlet, fwrite_unlocked(&item, size, 1, outlet->file) == 1);
  outlet->count++;
}

static void take(WeftOutlet *self, const WeftArray *elements, int64_t start) {
  Outlet *outlet = (Outlet *)self;
  while (start < elements->length) {
    take_one(outlet, weft_element(elements, start++));
    if (weft_layout(elements) == outlet->layout) break;
  }
  size_t size = weft_element_size(outlet->layout);
  put(outlet, (const char *)elements->data + start * size, (elements->length - start) * size);
  outlet->count += elements->length - start;
}

static bool fills_shape(WeftValue shape, int64_t count) {
  WEFT_EACH_PAIR(rest, shape) {
    int64_t side = weft_car(rest).integer;
    if (side == 0) return count == 0;
    if (count % side != 0) return false;
    count /= side;
  }
  return count == 1;
}

static void commit(WeftOutlet *self) {
  Outlet *outlet = (Outlet *)self;
  if (weft_is_true(outlet->shape) && !fills_shape(outlet->shape, outlet->count))
    weft_fail("the shape %s does not fit a list of %" PRId64 " elements",
              weft_describe(outlet->shape), outlet->count);
  put_header(outlet, outlet->count);
  weft_draft_commit(outlet->draft);
}

static void destroy(WeftForeign *self) {
  Outlet *outlet = (Outlet *)self;
  weft_release(outlet->shape);
  free(outlet->path);
}

static const WeftClass outlet_class = {.size = sizeof(Outlet), .destroy = destroy};

static void check_shape(WeftValue shape) {
  bool is_valid = weft_length(shape) <= WEFT_NPY_MOST_AXES;
  WEFT_EACH_PAIR(rest, shape)
  is_valid &= weft_car(rest).tag == WEFT_INT && weft_car(rest).integer >= 0;
  if (!is_valid) weft_fail_type("a shape, which is a list of at most 64 sizes", shape);
}

WeftOutlet *weft_npy_outlet(WeftArray *path, WeftValue shape) {
  if (weft_is_true(shape)) check_shape(shape);
  Outlet *outlet = weft_foreign_new(&outlet_class);
  outlet->base.take = take;
  outlet->base.commit = commit;
  outlet->shape = weft_retain(shape);
  outlet->path = weft_file_name(path);
  outlet->draft = weft_draft_open(outlet->path);
  outlet->file = weft_draft_file(outlet->draft);
  put_header(outlet, INT64_MAX);
  return &outlet->base;
}
