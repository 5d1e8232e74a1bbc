// The lines of a file or port, in batches. A batch is a run of whole lines, with a table of their
// ends, so a loop over one may take its lines in any order and on any thread.
#include "feed.h"
#include "io/file.h"

#include <emmintrin.h>

enum { BATCH_SIZE = 1 << 20, FIRST_READ_SIZE = 1 << 12, STEP = sizeof(__m128i), BREAK_BITS = 2 };

typedef struct {
  WeftPort *port;
  int64_t ends; // what may end a line
  WeftText rest; // the start of a line that the last batch could not finish
} Source;

typedef struct {
  WeftForeign foreign;
  WeftArray *text;
  // One for each line, after a zero: where the next line starts, and in BREAK_BITS below that the
  // size of the break before it.
  WeftArray *marks;
  bool is_ascii;
} Batch;

static void destroy_batch(WeftForeign *self) {
  Batch *batch = (Batch *)self;
  weft_release_array(batch->text);
  weft_release_array(batch->marks);
}

static const WeftClass batch_class = {.size = sizeof(Batch), .destroy = destroy_batch};

// ---- Cutting the input into batches ----

// The size of the line break that starts at `at`, or 0.
static inline int64_t break_size(const WeftArray *text, int64_t at, int64_t ends) {
  const char *bytes = text->data;
  if (bytes[at] == '\n') return ends & WEFT_AT_LINEFEED ? 1 : 0;
  if (bytes[at] != '\r') return 0;
  if (ends & WEFT_AT_BOTH && at + 1 < text->length && bytes[at + 1] == '\n') return 2;
  return ends & WEFT_AT_RETURN ? 1 : 0;
}

// The end of the last break from `from` on, or 0. The last byte may be half of one.
static int64_t last_line_end(const WeftArray *text, int64_t from, int64_t ends) {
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
  Batch *batch = weft_foreign_new(&batch_class);
  WeftArray *text = batch->text = weft_builder_new(WEFT_U8);
  batch->marks = weft_builder_new(WEFT_I64);
  piece->value = weft_tagged(WEFT_HANDLE, batch);
  if (source->rest.bytes) {
    weft_array_reserve(text, (int64_t)source->rest.size + BATCH_SIZE + STEP);
    memcpy(text->data, source->rest.bytes, source->rest.size);
    text->length = (int64_t)source->rest.size;
  }
  int64_t end = 0;
  for (int64_t from = 0; !end; from = text->length - 1) {
    if (!read_more(source->port, text, BATCH_SIZE)) return false;
    end = last_line_end(text, from, source->ends);
  }
  source->rest.size = 0;
  weft_text_add(&source->rest, (char *)text->data + end, text->length - end);
  text->length = end;
  return true;
}

static inline void add_mark(WeftArray *marks, int64_t next, int64_t size_of_break) {
  ((int64_t *)marks->data)[marks->length++] = next << BREAK_BITS | size_of_break;
}

static void mark_lines(const void *data, WeftPiece *piece) {
  Batch *batch = piece->value.pointer;
  const WeftArray text = *batch->text;
  int64_t ends = ((const Source *)data)->ends, next = 0;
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
  *source = (Source){.port = port, .ends = ends};
  weft_port_skip_mark(port);
  return weft_feed_new(&format, source, port->name, 0);
}

// ---- Primitives ----

WeftFeed *weft_file_lines(WeftArray *path, int64_t ends) {
  return lines_of(weft_open_snapshot(path), ends);
}

WeftFeed *weft_port_lines(WeftPort *port, int64_t ends) {
  return lines_of(weft_port_take_rest(port), ends);
}

int64_t weft_batch_length(const Batch *batch) { return batch->marks->length - 1; }

WeftArray *weft_batch_line(const Batch *batch, int64_t index) {
  const int64_t *marks = (const int64_t *)batch->marks->data + index;
  int64_t start = marks[0] >> BREAK_BITS;
  int64_t size = (marks[1] >> BREAK_BITS) - (marks[1] & ((1 << BREAK_BITS) - 1)) - start;
  const char *bytes = (const char *)batch->text->data + start;
  return batch->is_ascii ? weft_narrow_string(bytes, size) : weft_string_from_utf8(bytes, size);
}
