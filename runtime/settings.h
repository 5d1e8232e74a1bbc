// What a compiled program reads from its environment.
#pragma once

#include <stdint.h>

enum { WEFT_MAX_THREADS = 256 };

typedef struct {
  int threads; // WEFT_THREADS, or 0 to use the CPUs that there are
  int tokens; // WEFT_HEARTBEAT_TOKENS
  int shuffle_seed; // WEFT_SHUFFLE, or 0
  int64_t heartbeat_ns; // from WEFT_HEARTBEAT_US
} WeftSettings;
extern WeftSettings weft_settings;

// Also acts on WEFT_STATS and WEFT_TRACE. A bad value ends the program.
void weft_read_settings(void);

// A number that depends at random on the count and on WEFT_SHUFFLE.
uint64_t weft_shuffled(uint64_t count);
