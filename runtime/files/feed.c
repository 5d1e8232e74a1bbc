// The ring of pieces that are being prepared, and the elements that the loop is looking at.
#include "feed.h"

#include <inttypes.h>

struct WeftFeed {
  WeftForeign foreign;
  const WeftFormat *format;
  void *source;
  WeftSupplier *supplier; // or NULL
  const char *name;
  uint32_t site;
  WeftSeries series;
  WeftPiece ring[WEFT_MOST_ERRANDS];
  int64_t posted, taken;
  bool has_ended;
  int64_t length;
  WeftArray *window; // the elements before `window_end`, or NULL
  int64_t window_end;
};

void weft_fail_reading(const char *path, const char *cause) {
  weft_fail("cannot read %s: %s", path, cause);
}

// ---- Pieces ----

static void destroy(WeftForeign *self) {
  WeftFeed *feed = (WeftFeed *)self;
  // The latest first, so that none starts while an earlier one is waited for.
  for (int64_t i = feed->posted; i-- > feed->taken;) {
    WeftPiece *piece = &feed->ring[i % weft_errands_in_flight()];
    weft_errand_cancel(&piece->errand);
    weft_release(piece->value);
  }
  for (int i = 0; i < WEFT_MOST_ERRANDS; i++) weft_text_free(&feed->ring[i].raw);
  if (feed->window) weft_release_array(feed->window);
  if (feed->supplier) feed->supplier->close(feed->supplier);
  feed->format->close(feed->source);
}

static const WeftClass feed_class = {.size = sizeof(WeftFeed), .destroy = destroy};

WeftFeed *weft_feed_new(const WeftFormat *format, void *source, const char *name, int64_t length) {
  WeftFeed *feed = weft_foreign_new(&feed_class);
  feed->format = format;
  feed->source = source;
  feed->name = name;
  feed->site = weft_site;
  feed->length = length;
  return feed;
}

void *weft_feed_source(const WeftFeed *feed) { return feed->source; }

static bool fetch(WeftErrand *errand) {
  WeftPiece *piece = (WeftPiece *)errand;
  piece->is_last = !piece->feed->format->fetch(piece->feed->source, piece);
  return !piece->is_last;
}

static void refine(WeftErrand *errand) {
  WeftPiece *piece = (WeftPiece *)errand;
  piece->feed->format->refine(piece->feed->source, piece);
}

static void post_piece(WeftFeed *feed) {
  WeftPiece *piece = &feed->ring[feed->posted++ % weft_errands_in_flight()];
  *piece = (WeftPiece){.errand = {.in_turn = fetch,
                                  .at_will = feed->format->refine ? refine : NULL,
                                  .series = &feed->series,
                                  .site = feed->site},
                       .feed = feed,
                       .raw = piece->raw};
  piece->raw.size = 0;
  weft_errand_post(&piece->errand);
}

void weft_feed_hand_over(WeftFeed *feed, WeftSupplier *supplier) { feed->supplier = supplier; }
bool weft_feed_is_handed_over(const WeftFeed *feed) { return feed->supplier; }

WeftValue weft_feed_next(WeftFeed *feed) {
  if (feed->supplier) return feed->supplier->next(feed->supplier);
  if (feed->has_ended) return weft_false();
  int depth = weft_errands_in_flight();
  if (feed->posted == feed->taken) post_piece(feed);
  WeftPiece *piece = &feed->ring[feed->taken % depth];
  weft_errand_await(&piece->errand);
  WeftValue value = piece->value;
  feed->taken++;
  feed->has_ended = piece->is_last;
  if (feed->has_ended) return value;
  while (feed->posted < feed->taken + depth) post_piece(feed);
  weft_errands_offer();
  return value;
}

// ---- Elements ----

int64_t weft_feed_length(WeftFeed *feed) { return feed->length; }

// Appends the last `count` elements of `from`.
static void append_tail(WeftArray *to, const WeftArray *from, int64_t count) {
  size_t size = weft_element_size(weft_layout(from));
  weft_array_reserve(to, count);
  memcpy((char *)to->data + to->length * size, (char *)from->data + (from->length - count) * size,
         count * size);
  to->length += count;
}

// Moves the window on by a piece, and keeps its last `kept` elements. Gives false at the end.
static bool advance(WeftFeed *feed, int64_t kept) {
  WeftValue piece = weft_feed_next(feed);
  if (!weft_is_true(piece)) return false;
  WeftArray *old = feed->window, *window = piece.array;
  feed->window_end += window->length;
  if (kept > 0) {
    bool grows = kept == old->length && weft_count(&old->header) == 1;
    window = grows ? weft_retain_array(old) : weft_builder_new(weft_layout(old));
    if (!grows) append_tail(window, old, kept);
    append_tail(window, piece.array, piece.array->length);
    weft_release(piece);
  }
  if (old) weft_release_array(old);
  feed->window = window;
  return true;
}

static WeftValue elements_from(WeftFeed *feed, int64_t position, int64_t least) {
  if (least > WEFT_MAX_LIST_LENGTH && feed->length > WEFT_MAX_LIST_LENGTH)
    weft_fail("cannot read %s: its %" PRId64 " values are more than a list can hold", feed->name,
              feed->length);
  while (feed->window_end - position < least && advance(feed, feed->window_end - position)) {
  }
  int64_t count = feed->window_end - position;
  if (count <= 0) return weft_null();
  return weft_retain(weft_tagged(weft_list_tag(count, false), feed->window));
}

// These differ only in the types that their rows in files.def give them.
WeftValue weft_bytes_from(WeftFeed *feed, int64_t position, int64_t least) {
  return elements_from(feed, position, least);
}
WeftValue weft_floats_from(WeftFeed *feed, int64_t position, int64_t least) {
  return elements_from(feed, position, least);
}
WeftValue weft_others_from(WeftFeed *feed, int64_t position, int64_t least) {
  return elements_from(feed, position, least);
}

WeftArray *weft_feed_to_bytes(WeftFeed *feed) {
  while (advance(feed, feed->window_end)) {
  }
  WeftArray *bytes = feed->window;
  feed->window = NULL;
  return weft_builder_trim(bytes);
}
