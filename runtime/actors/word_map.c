#include "actors/word_map.h"

#include "tables/hash.h"

#include <stdlib.h>
#include <string.h>

enum { FIRST_CAPACITY = 8 };

static struct WeftWordEntry *entry_for(const WeftWordMap *map, uint64_t key) {
  size_t mask = map->capacity - 1, i = weft_mix(0, key) & mask;
  while (map->entries[i].key && map->entries[i].key != key) i = (i + 1) & mask;
  return &map->entries[i];
}

static void grow(WeftWordMap *map) {
  WeftWordMap old = *map;
  map->capacity = old.capacity ? 2 * old.capacity : FIRST_CAPACITY;
  size_t size = map->capacity * sizeof *map->entries;
  map->entries = memset(weft_reallocate(NULL, size), 0, size);
  for (size_t i = 0; i < old.capacity; i++)
    if (old.entries[i].key) *entry_for(map, old.entries[i].key) = old.entries[i];
  free(old.entries);
}

uint64_t weft_word_map_find(const WeftWordMap *map, uint64_t key) {
  return map->count ? entry_for(map, key)->value : 0;
}

void weft_word_map_set(WeftWordMap *map, uint64_t key, uint64_t value) {
  if (2 * map->count >= map->capacity) grow(map);
  struct WeftWordEntry *entry = entry_for(map, key);
  map->count += !entry->key;
  *entry = (struct WeftWordEntry){key, value};
}
