#include "settings.h"

#include "cluster.h"
#include "failure.h"
#include "process.h"
#include "tables/hash.h"
#include "timeline.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { DEFAULT_HEARTBEAT_US = 100, DEFAULT_TOKENS = 4, LARGEST_SETTING = 1000000000 };

WeftSettings weft_settings = {.tokens = DEFAULT_TOKENS,
                              .heartbeat_ns = DEFAULT_HEARTBEAT_US * INT64_C(1000)};

static int setting(const char *name, int least, int most, int otherwise) {
  const char *text = getenv(name);
  if (!text || !*text) return otherwise;
  char *end;
  long value = strtol(text, &end, 10);
  if (!*end && value >= least && value <= most) return (int)value;
  (void)fprintf(stderr, "error: %s must be a whole number from %d to %d, not \"%s\"\n", name, least,
                most, text);
  weft_terminate(1);
}

void weft_read_settings(void) {
  weft_settings = (WeftSettings){
      .threads = setting("WEFT_THREADS", 1, WEFT_MAX_THREADS, 0),
      .tokens = setting("WEFT_HEARTBEAT_TOKENS", 1, LARGEST_SETTING, DEFAULT_TOKENS),
      .shuffle_seed = setting("WEFT_SHUFFLE", 0, LARGEST_SETTING, 0),
      .heartbeat_ns =
          setting("WEFT_HEARTBEAT_US", 1, LARGEST_SETTING, DEFAULT_HEARTBEAT_US) * INT64_C(1000)};
  weft_keeps_stats = setting("WEFT_STATS", 0, 1, 0);
  char *path = getenv("WEFT_TRACE");
  if (path && *path && weft_rank && asprintf(&path, "%s.%d", path, weft_rank) < 0)
    weft_fail_memory();
  if (path && *path && !weft_timeline_open(path)) {
    (void)fprintf(stderr, "error: WEFT_TRACE: cannot write \"%s\": %s\n", path, strerror(errno));
    weft_terminate(1);
  }
}

uint64_t weft_shuffled(uint64_t count) {
  return weft_hash_word((int64_t)weft_mix(count << 32, weft_settings.shuffle_seed));
}
