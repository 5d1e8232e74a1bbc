// The lines of a file or port, in batches.
#include "lines.h"

#include "io/file.h"

#include <emmintrin.h>

enum { FIRST_READ_SIZE = 1 << 12, STEP = sizeof(__m128i), BREAK_BITS = 2 };

typedef struct {
  WeftPort *port;
  WeftLinesFile file;
  int64_t windows_read;
  WeftText rest; // the start of a line that the last batch could not finish
} Source;

static void destroy_batch(WeftForeign *self) {
  WeftBatch *batch = (WeftBatch *)self;
  weft_release_array(batch->text);
  weft_release_array(batch->marks);
}

static const WeftClass batch_class = {.size = sizeof(WeftBatch), .destroy = destroy_batch};

WeftBatch *weft_batch_new(const WeftLinesFile *file, int64_t window) {
  WeftBatch *batch = weft_foreign_new(&batch_class);
  batch->text = weft_builder_new(WEFT_U8);
  batch->marks = weft_builder_new(WEFT_I64);
  batch->file = *file;
  batch->window = window;
  return batch;
}

WeftBatch *weft_as_batch(WeftValue value) {
  bool is_batch = value.tag == WEFT_HANDLE && ((WeftForeign *)value.pointer)->class == &batch_class;
  return is_batch ? value.pointer : NULL;
}

// ---- Cutting the input into batches ----

// The size of the line break that starts at `at`, or 0.
static inline int64_t break_size(const WeftArray *text, int64_t at, int64_t ends) {
  const char *bytes = text->data;
  if (bytes[at] == '\n') return ends & WEFT_AT_LINEFEED ? 1 : 0;
  if (bytes[at] != '\r') return 0;
  if (ends & WEFT_AT_BOTH && at + 1 < text->length && bytes[at + 1] == '\n') return 2;
  return ends & WEFT_AT_RETURN ? 1 : 0;
}

int64_t weft_last_line_end(const WeftArray *text, int64_t from, int64_t ends) {
  for (int64_t at = text->length - 2; at >= from; at--)
    if (break_size(text, at, ends)) return at + break_size(text, at, ends);
  return 0;
}

// Gives false at the end of the input. The reads start small, since most files are.
static bool read_more(WeftPort *port, WeftArray *text, int64_t size) {
  for (int64_t step = text->length ? size : FIRST_READ_SIZE; size > 0; step *= 4) {
    if (step > size) step = size;
    weft_array_reserve(text, step + STEP);
    int64_t got = (int64_t)weft_port_read(port, (char *)text->data + text->length, step);
    text->length += got;
    size -= got;
    if (got < step) return false;
  }
  return true;
}

static bool fetch(void *data, WeftPiece *piece) {
  Source *source = data;
  WeftBatch *batch = weft_batch_new(&source->file, 0);
  WeftArray *text = batch->text;
  batch->feed = piece->feed;
  piece->value = weft_tagged(WEFT_HANDLE, batch);
  if (source->rest.bytes) {
    weft_array_reserve(text, (int64_t)source->rest.size + WEFT_WINDOW_SIZE + STEP);
    memcpy(text->data, source->rest.bytes, source->rest.size);
    text->length = (int64_t)source->rest.size;
  }
  int64_t end = 0;
  for (int64_t from = 0; !end; from = text->length - 1) {
    batch->window = source->windows_read++;
    if (!read_more(source->port, text, WEFT_WINDOW_SIZE)) return false;
    end = weft_last_line_end(text, from, source->file.ends);
  }
  source->rest.size = 0;
  weft_text_add(&source->rest, (char *)text->data + end, text->length - end);
  text->length = end;
  return true;
}

static inline void add_mark(WeftArray *marks, int64_t next, int64_t size_of_break) {
  ((int64_t *)marks->data)[marks->length++] = next << BREAK_BITS | size_of_break;
}

void weft_mark_lines(WeftBatch *batch) {
  weft_array_reserve(batch->text, STEP);
  const WeftArray text = *batch->text;
  int64_t ends = batch->file.ends, next = 0;
  memset((char *)text.data + text.length, 0, STEP);
  WeftArray *marks = batch->marks;
  weft_array_reserve(marks, text.length / 8 + 1);
  add_mark(marks, 0, 0);
  __m128i seen = _mm_setzero_si128();
  for (int64_t block = 0; block < text.length; block += STEP) {
    if (marks->capacity - marks->length < STEP) weft_array_reserve(marks, STEP);
    __m128i bytes = _mm_loadu_si128((const __m128i *)((const char *)text.data + block));
    seen |= bytes;
    unsigned found = _mm_movemask_epi8(_mm_cmpeq_epi8(bytes, _mm_set1_epi8('\n')) |
                                       _mm_cmpeq_epi8(bytes, _mm_set1_epi8('\r')));
    for (; found; found &= found - 1) {
      int64_t at = block + __builtin_ctz(found), size = break_size(&text, at, ends);
      if (size && at >= next) add_mark(marks, next = at + size, size);
    }
  }
  weft_array_reserve(marks, 1);
  if (next < text.length) add_mark(marks, text.length, 0);
  batch->is_ascii = !_mm_movemask_epi8(seen);
  batch->length = marks->length - 1;
}

static void mark_lines(const void *source, WeftPiece *piece) {
  (void)source;
  weft_mark_lines(piece->value.pointer);
}

static void close_source(void *data) {
  Source *source = data;
  weft_release(weft_tagged(WEFT_PORT, source->port));
  weft_text_free(&source->rest);
  free(source);
}

static WeftFeed *lines_of(WeftPort *port, int64_t ends) {
  static const WeftFormat format = {fetch, mark_lines, close_source};
  Source *source = weft_reallocate(NULL, sizeof *source);
  weft_port_skip_mark(port);
  *source = (Source){.port = port, .file = weft_lines_file(port, ends)};
  return weft_feed_new(&format, source, port->name, 0);
}

// ---- Primitives ----

WeftFeed *weft_file_lines(WeftArray *path, int64_t ends) {
  return lines_of(weft_open_snapshot(path), ends);
}

WeftFeed *weft_port_lines(WeftPort *port, int64_t ends) {
  return lines_of(weft_port_take_rest(port), ends);
}

int64_t weft_batch_length(const WeftBatch *batch) { return batch->length; }

WeftArray *weft_batch_line(WeftBatch *batch, int64_t index) {
  if (__builtin_expect(batch->is_hollow, 0)) weft_fill_batch(batch);
  const int64_t *marks = (const int64_t *)batch->marks->data + index;
  int64_t start = marks[0] >> BREAK_BITS;
  int64_t size = (marks[1] >> BREAK_BITS) - (marks[1] & ((1 << BREAK_BITS) - 1)) - start;
  const char *bytes = (const char *)batch->text->data + start;
  return batch->is_ascii ? weft_narrow_string(bytes, size) : weft_string_from_utf8(bytes, size);
}
