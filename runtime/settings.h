// What a compiled program reads from its environment.
#pragma once

#include <stdint.h>

enum { WEFT_MAX_THREADS = 256 };

typedef struct {
  int threads; // WEFT_THREADS, or 0 to use the CPUs that there are
  int tokens; // WEFT_HEARTBEAT_TOKENS
  int64_t heartbeat_ns; // from WEFT_HEARTBEAT_US
} WeftSettings;
extern WeftSettings weft_settings;

// Also acts on WEFT_STATS and WEFT_TRACE. A bad value ends the program.
void weft_read_settings(void);
