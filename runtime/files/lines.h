// Batches of lines. A batch is a run of whole lines, with a table of their ends, so a loop over one
// may take its lines in any order and on any thread.
//
// A file is read a window at a time, and a batch has the lines whose breaks start in one window. So
// in a regular file any batch can be found without reading those before it, and on any rank.
#pragma once

#include "feed.h"

#include <time.h>

enum { WEFT_WINDOW_SIZE = 1 << 20 };

typedef struct {
  int descriptor; // negative unless it is a regular file and there are other ranks to read it
  int64_t ends; // what may end a line
  int64_t base, size; // where its first window starts, and how many bytes follow
  struct timespec modified;
} WeftLinesFile;

typedef struct {
  WeftForeign foreign;
  WeftArray *text;
  // One for each line, after a zero: where the next line starts, and in a few bits below that the
  // size of the break before it.
  WeftArray *marks;
  int64_t length;
  bool is_ascii;
  _Atomic bool is_hollow; // its text has not been read
  WeftLinesFile file;
  int64_t window;
  // Where it came from; one is NULL.
  WeftFeed *feed;
  WeftSupplier *supplier;
} WeftBatch;

// ---- lines.c ----

WeftBatch *weft_batch_new(const WeftLinesFile *file, int64_t window); // with no text yet
WeftBatch *weft_as_batch(WeftValue value); // NULL if it is none
// The end of the last break from `from` on, or 0. The last byte may be half of one.
int64_t weft_last_line_end(const WeftArray *text, int64_t from, int64_t ends);
void weft_mark_lines(WeftBatch *batch); // once it has its text

// ---- windows.c ----

WeftLinesFile weft_lines_file(const WeftPort *port, int64_t ends); // from where the port stands
bool weft_is_same_lines_file(const WeftLinesFile *file); // as when that described it
static inline int64_t weft_window_count(const WeftLinesFile *file) {
  return file->size / WEFT_WINDOW_SIZE + 1;
}
WeftBatch *weft_batch_in_window(const WeftLinesFile *file, int64_t window); // a hollow one
void weft_fill_batch(WeftBatch *batch);
