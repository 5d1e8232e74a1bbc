// Reads the header of a .npy file, such as {'descr': '<f8', 'fortran_order': False, 'shape': (3,)}.
#include "feed.h"
#include "npy.h"

#include <ctype.h>
#include <inttypes.h>
#include <sys/stat.h>

enum { LONGEST_HEADER = 1 << 16, LATEST_VERSION = 3 };

typedef struct {
  const char *path;
  char *next;
} Scanner;

static _Noreturn void fail_damaged(const Scanner *s) {
  weft_fail_reading(s->path, "its .npy header is damaged");
}

static bool accept(Scanner *s, const char *word) {
  while (isspace((unsigned char)*s->next)) s->next++;
  bool is_there = strncmp(s->next, word, strlen(word)) == 0;
  if (is_there) s->next += strlen(word);
  return is_there;
}

static void expect(Scanner *s, const char *word) {
  if (!accept(s, word)) fail_damaged(s);
}

static const char *scan_string(Scanner *s) {
  if (!accept(s, "'")) expect(s, "\"");
  char *start = s->next, *end = strchr(start, start[-1]);
  if (!end) fail_damaged(s);
  *end = 0;
  s->next = end + 1;
  return start;
}

static void scan_type(Scanner *s, WeftNpyHeader *header) {
  static const char *const types[] = {"b1", "i1", "i2", "i4", "i8", "u1", "u2",
                                      "u4", "u8", "f2", "f4", "f8", "f16"};
  if (accept(s, "[")) weft_fail_reading(s->path, "it holds records, not numbers or booleans");
  const char *name = scan_string(s), *type = name + (*name && strchr("<>|=", *name));
  for (size_t i = 0; i < sizeof types / sizeof *types; i++) {
    if (strcmp(type, types[i]) != 0) continue;
    header->kind = *type;
    header->item_size = (int)strtol(type + 1, NULL, 10);
    header->is_big_endian = *name == '>';
    return;
  }
  weft_fail("cannot read %s: its elements, of type %.16s, are not integers, floats or booleans",
            s->path, name);
}

static void scan_shape(Scanner *s, WeftNpyHeader *header) {
  expect(s, "(");
  for (header->axis_count = 0; !accept(s, ")"); accept(s, ",")) {
    if (!isdigit((unsigned char)*s->next) || header->axis_count == WEFT_NPY_MOST_AXES)
      fail_damaged(s);
    header->shape[header->axis_count++] = strtoll(s->next, &s->next, 10);
    accept(s, "L"); // as Python 2 wrote them
  }
}

static WeftNpyHeader scan_dictionary(Scanner *s) {
  WeftNpyHeader header = {.axis_count = -1};
  bool has_order = false;
  expect(s, "{");
  for (; !accept(s, "}"); accept(s, ",")) {
    const char *key = scan_string(s);
    expect(s, ":");
    if (strcmp(key, "descr") == 0) {
      scan_type(s, &header);
    } else if (strcmp(key, "shape") == 0) {
      scan_shape(s, &header);
    } else {
      header.is_fortran_order = accept(s, "True");
      has_order = strcmp(key, "fortran_order") == 0;
      if (!has_order || !(header.is_fortran_order || accept(s, "False"))) fail_damaged(s);
    }
  }
  if (!header.kind || header.axis_count < 0 || !has_order) fail_damaged(s);
  return header;
}

static void read_exactly(WeftPort *port, void *bytes, size_t size) {
  if (weft_port_read(port, bytes, size) < size)
    weft_fail_reading(port->name, "the file is truncated");
}

// Gives the size of the dictionary, and of all that has been read.
static uint32_t read_preamble(WeftPort *port, int64_t *size) {
  uint8_t magic[WEFT_NPY_MAGIC_SIZE], version[2];
  if (weft_port_read(port, magic, sizeof magic) < sizeof magic ||
      memcmp(magic, WEFT_NPY_MAGIC, sizeof magic) != 0)
    weft_fail_reading(port->name, "it is not a .npy file");
  read_exactly(port, version, sizeof version);
  if (version[0] < 1 || version[0] > LATEST_VERSION)
    weft_fail_reading(port->name, "it is in an unknown version of the .npy format");
  uint32_t text_size = 0, width = version[0] == 1 ? 2 : 4;
  read_exactly(port, &text_size, width);
  *size = (int64_t)(sizeof magic + sizeof version + width);
  return text_size;
}

// The number of elements, or -1 if there is no such file size.
static int64_t length_of(const WeftNpyHeader *header) {
  int64_t bytes = header->item_size;
  for (int i = 0; i < header->axis_count; i++)
    if (__builtin_mul_overflow(bytes, header->shape[i], &bytes)) return -1;
  return bytes / header->item_size;
}

WeftNpyHeader weft_npy_header(WeftPort *port) {
  int64_t preamble_size;
  uint32_t text_size = read_preamble(port, &preamble_size);
  char text[LONGEST_HEADER + 1];
  Scanner s = {port->name, text};
  if (text_size > LONGEST_HEADER) fail_damaged(&s);
  read_exactly(port, text, text_size);
  text[text_size] = 0;
  WeftNpyHeader header = scan_dictionary(&s);
  header.length = length_of(&header);
  if (header.length < 0)
    weft_fail_reading(port->name, "its header claims more data than any file can hold");
  struct stat file;
  if (fstat(port->file, &file) != 0 || !S_ISREG(file.st_mode)) return header;
  int64_t present = (file.st_size - preamble_size - text_size) / header.item_size;
  if (present < header.length)
    weft_fail("cannot read %s: the file is truncated: its header claims %" PRId64
              " elements, and it has %" PRId64,
              port->name, header.length, present);
  return header;
}
