// A feed is a file that a loop reads piece by piece, while other threads prepare the next pieces.
// The pieces depend on the file alone, so a float sum over them does not depend on the threads.
#pragma once

#include "errand.h"
#include "io/port.h"

typedef struct WeftFeed WeftFeed;

typedef struct {
  WeftErrand errand;
  WeftFeed *feed;
  WeftText raw; // for the format to keep things in between its two steps
  WeftValue value; // what the loop gets; #f if there is nothing
  bool is_last;
} WeftPiece;

typedef struct {
  // Reads the next piece, and gives false if it was the last. Calls come one at a time.
  bool (*fetch)(void *source, WeftPiece *piece);
  // Does the rest of the work on a piece, alongside other calls of both functions.
  void (*refine)(const void *source, WeftPiece *piece);
  void (*close)(void *source);
} WeftFormat;

// `name` is the file's, and lasts as long as the source. `length` is the number of elements, if
// each piece is an array of them under the tag WEFT_VECTOR.
WeftFeed *weft_feed_new(const WeftFormat *format, void *source, const char *name, int64_t length);
void *weft_feed_source(const WeftFeed *feed);
// The value of the next piece, or #f after the last.
WeftValue weft_feed_next(WeftFeed *feed);

// What gives a feed's later pieces in place of its format, when other ranks share the work.
typedef struct WeftSupplier {
  WeftValue (*next)(struct WeftSupplier *self);
  void (*close)(struct WeftSupplier *self);
} WeftSupplier;
void weft_feed_hand_over(WeftFeed *feed, WeftSupplier *supplier);
bool weft_feed_is_handed_over(const WeftFeed *feed);

_Noreturn void weft_fail_reading(const char *path, const char *cause);
