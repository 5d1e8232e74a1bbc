// A table from words to words, neither of which may be 0. It starts zeroed.
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef struct {
  struct WeftWordEntry {
    uint64_t key, value;
  } *entries; // open addressing, at most half full; `free` releases them
  size_t count, capacity;
} WeftWordMap;

uint64_t weft_word_map_find(const WeftWordMap *map, uint64_t key); // 0 if it is absent
void weft_word_map_set(WeftWordMap *map, uint64_t key, uint64_t value);
