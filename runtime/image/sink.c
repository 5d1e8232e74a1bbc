// The outlet that writes an image. It is grey or RGB by the number of values. If that is not known
// beforehand, they wait in a scratch file until they are too many for grey, or end.
#include "draft.h"
#include "files/outlet.h"
#include "image.h"
#include "io/file.h"

#include <errno.h>
#include <inttypes.h>

enum { BEST_QUALITY = 100, BLOCK_SIZE = 1 << 16 };

typedef struct {
  WeftOutlet base;
  char *path;
  WeftImageShape shape;
  int quality;
  int64_t area, count;
  WeftDraft *scratch; // one of these two is NULL
  WeftImageWriter *writer;
} Outlet;

// The number of channels that so many values stand for.
static int channels_for(const Outlet *outlet, int64_t count) {
  if (count != outlet->area && (count % WEFT_RGB != 0 || count / WEFT_RGB != outlet->area))
    weft_fail("a %" PRId64 " by %" PRId64 " image needs 1 or 3 values for each pixel, but the "
              "list has %" PRId64 " values",
              outlet->shape.width, outlet->shape.height, count);
  return count == outlet->area ? WEFT_GREY : WEFT_RGB;
}

static void start_writing(Outlet *outlet, int channels) {
  outlet->shape.channels = channels;
  outlet->writer = weft_image_create(outlet->path, outlet->shape, outlet->quality);
  if (!outlet->scratch) return;
  FILE *file = weft_draft_file(outlet->scratch);
  uint8_t block[BLOCK_SIZE];
  if (fseek(file, 0, SEEK_SET) != 0) weft_fail_writing(outlet->path, strerror(errno));
  for (size_t size = sizeof block; size == sizeof block;) {
    size = fread(block, 1, sizeof block, file);
    if (ferror(file)) weft_fail_writing(outlet->path, strerror(errno));
    weft_image_write(outlet->writer, block, size);
  }
  weft_draft_discard(outlet->scratch);
  outlet->scratch = NULL;
}

static void take_levels(Outlet *outlet, const uint8_t *levels, int64_t count) {
  outlet->count += count;
  if (outlet->count - outlet->area - outlet->area > outlet->area) return; // `commit` refuses them
  if (!outlet->writer && outlet->count > outlet->area) start_writing(outlet, WEFT_RGB);
  if (outlet->writer)
    weft_image_write(outlet->writer, levels, count);
  else if (fwrite(levels, 1, count, weft_draft_file(outlet->scratch)) != (size_t)count)
    weft_fail_writing(outlet->path, strerror(errno));
}

static uint8_t level_of(WeftValue value) {
  if (value.tag != WEFT_INT || value.integer < 0 || value.integer > UINT8_MAX)
    weft_fail_type("a pixel value, which is an integer from 0 to 255", value);
  return (uint8_t)value.integer;
}

static void take(WeftOutlet *self, const WeftArray *elements, int64_t start) {
  Outlet *outlet = (Outlet *)self;
  if (weft_layout(elements) == WEFT_U8)
    return take_levels(outlet, (const uint8_t *)elements->data + start, elements->length - start);
  uint8_t block[BLOCK_SIZE];
  while (start < elements->length) {
    int64_t count = 0;
    while (count < BLOCK_SIZE && start < elements->length)
      block[count++] = level_of(weft_element(elements, start++));
    take_levels(outlet, block, count);
  }
}

static void commit(WeftOutlet *self) {
  Outlet *outlet = (Outlet *)self;
  int channels = channels_for(outlet, outlet->count);
  if (!outlet->writer) start_writing(outlet, channels);
  weft_image_commit(outlet->writer);
}

static void destroy(WeftForeign *self) { free(((Outlet *)self)->path); }

static const WeftClass outlet_class = {.size = sizeof(Outlet), .destroy = destroy};

// `count` is the number of values that will come, or #f.
WeftOutlet *weft_image_outlet(WeftArray *path, int64_t width, int64_t height, int64_t quality,
                              WeftValue count) {
  if (width < 1 || height < 1)
    weft_fail("the width and height must be positive, not %" PRId64 " and %" PRId64, width, height);
  if (quality < 1 || quality > BEST_QUALITY)
    weft_fail("the quality must be from 1 to 100, not %" PRId64, quality);
  Outlet *outlet = weft_foreign_new(&outlet_class);
  outlet->base.take = take;
  outlet->base.commit = commit;
  outlet->path = weft_file_name(path);
  outlet->shape = (WeftImageShape){width, height, WEFT_GREY};
  outlet->quality = (int)quality;
  weft_image_check(outlet->path, outlet->shape);
  outlet->area = width * height;
  if (weft_is_true(count))
    start_writing(outlet, channels_for(outlet, count.integer));
  else
    outlet->scratch = weft_draft_open(outlet->path);
  return &outlet->base;
}
