// Hashing keys and comparing them.
#pragma once

#include "runtime.h"

// Folds a 128-bit product, so that every bit of the result depends on every bit of the word.
static inline uint64_t weft_mix(uint64_t state, uint64_t word) {
  unsigned __int128 product = (unsigned __int128)(state ^ word ^ UINT64_C(0x2d358dccaa6c78a5)) *
                              UINT64_C(0x9e3779b97f4a7c15);
  return (uint64_t)product ^ (uint64_t)(product >> 64);
}

typedef struct {
  uint32_t bits;
  bool used_address; // so it may differ from run to run
} WeftHash;

// The same for keys that the comparison finds the same, however they are laid out.
WeftHash weft_hash(WeftValue key, WeftComparison comparison);

static inline uint32_t weft_hash_word(int64_t word) {
  return (uint32_t)(weft_mix(0, (uint64_t)word) * UINT64_C(0xbf58476d1ce4e5b9) >> 32);
}

// Whether the key is the same as another exactly when their bits are.
static inline bool weft_is_plain_key(WeftValue key) {
  return key.tag < WEFT_FIRST_COUNTED &&
         (1U << key.tag & (1 << WEFT_INT | 1 << WEFT_CHAR | 1 << WEFT_SYMBOL | 1 << WEFT_KEYWORD));
}

static inline bool weft_same_key(WeftValue a, WeftValue b, WeftComparison comparison) {
  if (weft_eq(a, b)) return true;
  if (comparison == WEFT_BY_EQUAL) return weft_equal(a, b);
  return (comparison == WEFT_BY_EQV || a.tag == WEFT_PROCEDURE) && weft_eqv(a, b);
}
