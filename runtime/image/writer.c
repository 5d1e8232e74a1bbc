// Picks the encoder by the file's extension, gathers strips for it, and writes what it makes of
// them to a draft. Other threads encode while the next strips are gathered.
#include "codec.h"
#include "draft.h"
#include "files/errand.h"

#include <errno.h>

enum { LONGEST_JPEG_SIDE = 65500, LONGEST_PNG_SIDE = 1000000 }; // as their libraries have it

typedef struct {
  WeftErrand errand;
  WeftEncoder *encoder;
  WeftStrip strip;
} Job;

struct WeftImageWriter {
  WeftDraft *draft;
  WeftEncoder *encoder;
  WeftSeries series;
  Job ring[WEFT_MOST_ERRANDS];
  int64_t posted, written; // strips
  size_t gathered; // bytes of the next one
};

static bool has_extension(const char *path, const char *extension) {
  const char *dot = strrchr(path, '.');
  return dot && strcasecmp(dot, extension) == 0;
}

void weft_image_check(const char *path, WeftImageShape shape) {
  bool is_png = has_extension(path, ".png");
  if (!is_png && !has_extension(path, ".jpg") && !has_extension(path, ".jpeg"))
    weft_fail_writing(path, "the extension must be .jpg, .jpeg or .png");
  int longest = is_png ? LONGEST_PNG_SIDE : LONGEST_JPEG_SIDE;
  if (shape.width > longest || shape.height > longest)
    weft_fail("cannot write %s: a side of a %s image may have at most %d pixels", path,
              is_png ? "PNG" : "JPEG", longest);
}

WeftImageWriter *weft_image_create(const char *path, WeftImageShape shape, int quality) {
  weft_image_check(path, shape);
  WeftEncoder *encoder = has_extension(path, ".png") ? weft_png_encoder(path, shape)
                                                     : weft_jpeg_encoder(path, shape, quality);
  WeftDraft *draft = weft_draft_open(path);
  WeftImageWriter *writer = weft_reallocate(NULL, sizeof *writer);
  *writer = (WeftImageWriter){.draft = draft, .encoder = encoder};
  return writer;
}

static Job *job_at(WeftImageWriter *writer, int64_t index) {
  return &writer->ring[index % weft_errands_in_flight()];
}

static void encode(WeftErrand *errand) {
  Job *job = (Job *)errand;
  job->encoder->encode(job->encoder, &job->strip);
}

static bool encode_in_turn(WeftErrand *errand) {
  encode(errand);
  return true;
}

static void write_oldest(WeftImageWriter *writer) {
  Job *job = job_at(writer, writer->written++);
  weft_errand_await(&job->errand);
  WeftText *coded = &job->strip.coded;
  if (coded->size && fwrite(coded->bytes, coded->size, 1, weft_draft_file(writer->draft)) != 1)
    weft_fail_writing(writer->encoder->path, strerror(errno));
  coded->size = 0;
}

static void start_strip(WeftImageWriter *writer) {
  if (writer->posted - writer->written == weft_errands_in_flight()) write_oldest(writer);
  const WeftEncoder *encoder = writer->encoder;
  WeftStrip *strip = &job_at(writer, writer->posted)->strip;
  strip->first_row = writer->posted * encoder->strip_rows;
  int64_t left = encoder->shape.height - strip->first_row;
  strip->rows = left < encoder->strip_rows ? left : encoder->strip_rows;
  if (!strip->pixels)
    strip->pixels = weft_reallocate(NULL, strip->rows * weft_row_size(encoder->shape));
}

static void post_strip(WeftImageWriter *writer) {
  Job *job = job_at(writer, writer->posted++);
  job->encoder = writer->encoder;
  job->errand = job->encoder->takes_turns ? (WeftErrand){.in_turn = encode_in_turn}
                                          : (WeftErrand){.at_will = encode};
  job->errand.series = &writer->series;
  job->errand.site = weft_site;
  weft_errand_post(&job->errand);
  if (job->strip.rows < job->encoder->shape.height) weft_errands_offer();
  writer->gathered = 0;
}

void weft_image_write(WeftImageWriter *writer, const uint8_t *levels, size_t count) {
  for (size_t taken; count > 0; levels += taken, count -= taken) {
    if (!writer->gathered) start_strip(writer);
    WeftStrip *strip = &job_at(writer, writer->posted)->strip;
    size_t room = strip->rows * weft_row_size(writer->encoder->shape) - writer->gathered;
    taken = count < room ? count : room;
    memcpy(strip->pixels + writer->gathered, levels, taken);
    writer->gathered += taken;
    if (taken == room) post_strip(writer);
  }
}

void weft_image_commit(WeftImageWriter *writer) {
  while (writer->written < writer->posted) write_oldest(writer);
  weft_draft_commit(writer->draft);
  for (Job *job = writer->ring; job < writer->ring + WEFT_MOST_ERRANDS; job++) {
    free(job->strip.pixels);
    weft_text_free(&job->strip.coded);
  }
  free(writer->encoder);
  free(writer);
}
