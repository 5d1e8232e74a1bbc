// Reading one batch from the middle of a file, with the same lines as reading from the start gives.
#include "cluster.h"
#include "lines.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

enum { SEARCH_SIZE = 1 << 12 };

WeftLinesFile weft_lines_file(const WeftPort *port, int64_t ends) {
  struct stat status;
  if (!weft_cluster || port->file == WEFT_NO_FILE || port->is_exhausted ||
      fstat(port->file, &status) != 0 || !S_ISREG(status.st_mode))
    return (WeftLinesFile){.descriptor = -1, .ends = ends};
  int64_t base = lseek(port->file, 0, SEEK_CUR) - (int64_t)(port->buffer.size - port->position);
  return (WeftLinesFile){port->file, ends, base, status.st_size - base, status.st_mtim};
}

bool weft_is_same_lines_file(const WeftLinesFile *file) {
  struct stat status;
  return file->descriptor >= 0 && fstat(file->descriptor, &status) == 0 &&
         status.st_size == file->base + file->size &&
         status.st_mtim.tv_sec == file->modified.tv_sec &&
         status.st_mtim.tv_nsec == file->modified.tv_nsec;
}

static void read_text(const WeftLinesFile *file, WeftArray *text, int64_t start, int64_t end) {
  text->length = 0;
  weft_array_reserve(text, end - start);
  while (start + text->length < end) {
    ssize_t got =
        TEMP_FAILURE_RETRY(pread(file->descriptor, (char *)text->data + text->length,
                                 end - start - text->length, file->base + start + text->length));
    if (got <= 0)
      weft_fail_reading("a file of lines", got ? strerror(errno) : "it has become shorter");
    text->length += got;
  }
}

// The end of the last break that starts from `floor` on, and before the byte before `limit`; or 0.
static int64_t line_end_before(WeftBatch *batch, int64_t floor, int64_t limit) {
  for (int64_t start; limit - 1 > floor; limit = start + 1) {
    start = limit - floor > SEARCH_SIZE ? limit - SEARCH_SIZE : floor;
    read_text(&batch->file, batch->text, start, limit);
    int64_t end = weft_last_line_end(batch->text, 0, batch->file.ends);
    if (end) return start + end;
  }
  return 0;
}

WeftBatch *weft_batch_in_window(const WeftLinesFile *file, int64_t window) {
  WeftBatch *batch = weft_batch_new(file, window);
  batch->is_hollow = true;
  return batch;
}

static void read_window(WeftBatch *batch) {
  int64_t edge = batch->window * WEFT_WINDOW_SIZE;
  bool is_last = batch->window + 1 == weft_window_count(&batch->file);
  int64_t end =
      is_last ? batch->file.size : line_end_before(batch, edge - 1, edge + WEFT_WINDOW_SIZE);
  read_text(&batch->file, batch->text, end ? line_end_before(batch, 0, edge) : 0, end);
  weft_mark_lines(batch);
}

// Several threads of a loop may find it hollow at once.
void weft_fill_batch(WeftBatch *batch) {
  static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
  pthread_mutex_lock(&lock);
  WeftCatcher *catcher = weft_catcher;
  weft_catcher = NULL; // a failure must not leave the lock held
  int64_t promised = batch->length;
  if (batch->is_hollow) read_window(batch);
  if (promised && promised != batch->length)
    weft_fail_reading("a file of lines", "the ranks see different contents");
  batch->is_hollow = false;
  weft_catcher = catcher;
  pthread_mutex_unlock(&lock);
}
