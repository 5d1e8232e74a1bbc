// Finding the equal keys of a list, on all threads.
//
// The threads share one open-addressed index. A slot holds a hash and the earliest position seen so
// far of one key, so whatever the order of their visits, it ends up with the first.
#include "hash.h"
#include "process.h"
#include "scheduler.h"

#include <stdatomic.h>
#include <string.h>

enum { BATCH = 16, PIECE_KEYS = 1 << 12, MAX_PIECES = 256, KEY_TICKS = 40 };

typedef struct {
  const WeftArray *keys;
  int64_t start, count; // of the list in `keys`
  WeftComparison comparison;
  int pieces;
  _Atomic uint64_t *slots; // the hash above the position plus one; relaxed, as keys never change
  uint64_t slot_count;
  int64_t *firsts; // for each key, its slot and then what that holds
} Search;

static WeftValue key_at(const Search *search, int64_t position) {
  return weft_element(search->keys, search->start + position);
}

static uint32_t hash_of(const Search *search, WeftValue key) {
  return weft_is_plain_key(key) ? weft_hash_word(key.integer)
                                : weft_hash(key, search->comparison).bits;
}

static uint64_t home_of(const Search *search, uint32_t hash) {
  return hash * search->slot_count >> 32;
}

static uint64_t enter(const Search *search, int64_t position, uint32_t hash) {
  uint64_t mine = (uint64_t)hash << 32 | (position + 1);
  for (uint64_t i = home_of(search, hash);; i = i + 1 == search->slot_count ? 0 : i + 1) {
    _Atomic uint64_t *slot = &search->slots[i];
    uint64_t seen = atomic_load_explicit(slot, memory_order_relaxed);
    if (!seen && atomic_compare_exchange_strong(slot, &seen, mine)) return i;
    if (seen >> 32 != hash ||
        !weft_same_key(key_at(search, position), key_at(search, (uint32_t)seen - 1),
                       search->comparison))
      continue;
    while (mine < seen && !atomic_compare_exchange_weak(slot, &seen, mine)) continue;
    return i;
  }
}

static int64_t share_of(const Search *search, int64_t total, int piece) {
  return total * piece / search->pieces;
}

static void clear_piece(void *data, int piece) {
  const Search *search = data;
  int64_t start = share_of(search, (int64_t)search->slot_count, piece),
          end = share_of(search, (int64_t)search->slot_count, piece + 1);
  memset((void *)(search->slots + start), 0, (end - start) * sizeof(uint64_t));
}

// Hashing a batch first lets its cache misses overlap.
static void enter_piece(void *data, int piece) {
  const Search *search = data;
  int64_t end = share_of(search, search->count, piece + 1);
  for (int64_t start = share_of(search, search->count, piece); start < end; start += BATCH) {
    uint32_t hashes[BATCH];
    int64_t count = end - start < BATCH ? end - start : BATCH;
    for (int i = 0; i < count; i++) {
      hashes[i] = hash_of(search, key_at(search, start + i));
      __builtin_prefetch(&search->slots[home_of(search, hashes[i])]);
    }
    for (int i = 0; i < count; i++)
      search->firsts[start + i] = (int64_t)enter(search, start + i, hashes[i]);
  }
}

static void read_piece(void *data, int piece) {
  const Search *search = data;
  int64_t end = share_of(search, search->count, piece + 1);
  for (int64_t i = share_of(search, search->count, piece); i < end; i++)
    search->firsts[i] =
        (uint32_t)atomic_load_explicit(&search->slots[search->firsts[i]], memory_order_relaxed) - 1;
}

// For each key of a flat list, the position of the first that is the same.
WeftValue weft_first_positions(WeftValue keys, int64_t comparison) {
  int64_t count = weft_length(keys), pieces = count / PIECE_KEYS + 1;
  if (!count) return weft_null();
  WeftArray *firsts = weft_array_new(WEFT_I64, count);
  Search search = {keys.array,
                   weft_flat_start(keys),
                   count,
                   (WeftComparison)comparison,
                   pieces < MAX_PIECES ? (int)pieces : MAX_PIECES,
                   .slot_count = count * 3 / 2 + 1,
                   .firsts = firsts->data};
  search.slots = weft_buffer_new(search.slot_count * sizeof(uint64_t));
  float ticks = (float)(count * KEY_TICKS);
  weft_run_pieces_if_worthwhile(search.pieces, clear_piece, &search, ticks / 8);
  weft_run_pieces_if_worthwhile(search.pieces, enter_piece, &search, ticks);
  weft_run_pieces_if_worthwhile(search.pieces, read_piece, &search, ticks / 8);
  weft_buffer_free((void *)search.slots);
  return weft_builder_to_list(firsts);
}
