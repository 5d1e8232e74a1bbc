// Pseudo-random numbers: a counter, scrambled. Threads may share it.
#include "runtime.h"

#include <stdatomic.h>
#include <time.h>
#include <unistd.h>

#define GOLDEN_STEP UINT64_C(0x9e3779b97f4a7c15)

static _Atomic uint64_t counter; // relaxed: it orders nothing

static uint64_t scramble(uint64_t x) {
  x = (x ^ x >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
  x = (x ^ x >> 27) * UINT64_C(0x94d049bb133111eb);
  return x ^ x >> 31;
}

// Without `random-seed` each run differs, as in Racket.
static __attribute__((constructor)) void seed_by_chance(void) {
  struct timespec now;
  clock_gettime(CLOCK_REALTIME, &now);
  counter = scramble((uint64_t)now.tv_sec << 32 | (uint64_t)now.tv_nsec) + (uint64_t)getpid();
}

void weft_random_seed(int64_t seed) {
  if (seed < 0 || seed > INT32_MAX)
    weft_fail_type("an integer from 0 to 2147483647", weft_int(seed));
  counter = scramble((uint64_t)seed + 1);
}

static uint64_t next_bits(void) {
  return scramble(atomic_fetch_add_explicit(&counter, GOLDEN_STEP, memory_order_relaxed));
}

// Never 0 or 1.
double weft_random_float(void) { return ((double)(next_bits() >> 12) + 0.5) * 0x1p-52; }

// The high word of bits * limit, redrawn in the few cases that would favour some results.
int64_t weft_random_below(int64_t limit) {
  if (limit <= 0) weft_fail_type("a positive integer", weft_int(limit));
  uint64_t size = (uint64_t)limit;
  for (;;) {
    unsigned __int128 product = (unsigned __int128)next_bits() * size;
    uint64_t low = (uint64_t)product;
    if (low >= size || low >= -size % size) return (int64_t)(product >> 64);
  }
}
