// Mutable tables. The entries lie together in the order of insertion, which is also the order of
// iteration. An index, at most half full and probed linearly, leads from a hash to its entry.
#include "hash.h"
#include "kinds.h"
#include "lock.h"
#include "process.h"

#include <string.h>

enum { SMALLEST_CAPACITY = 4, SLOTS_AN_ENTRY = 2, LARGEST_CAPACITY = 1 << 30 };

typedef struct {
  uint32_t hash;
  uint32_t entry; // counted from 1; 0 in a free slot
} Slot;

typedef struct {
  WeftTable base;
  Slot *slots; // the entries follow them in one allocation
  WeftEntry *entries; // a removed one has WEFT_UNSET for its key and its value
  uint32_t mask; // the number of slots, less one
  uint32_t capacity, first, used; // the entries outside first..used are all removed
} Table;

// Stands for the index of every table that has none, so that lookups need no special case.
static Slot no_slots[1];

static bool is_removed(const WeftEntry *entry) { return entry->tags[0] == WEFT_UNSET; }

// ---- Storage ----

static size_t storage_size(uint32_t capacity) {
  return capacity * (SLOTS_AN_ENTRY * sizeof(Slot) + sizeof(WeftEntry));
}

// The index is cleared, and the entries are not.
static void use_new_storage(Table *table, uint32_t capacity) {
  size_t size = storage_size(capacity), slot_count = (size_t)capacity * SLOTS_AN_ENTRY;
  table->slots = size <= WEFT_LARGEST_SMALL ? weft_block_new(size) : weft_buffer_new(size);
  table->entries = (WeftEntry *)(table->slots + slot_count);
  table->mask = (uint32_t)slot_count - 1;
  table->capacity = capacity;
  memset(table->slots, 0, slot_count * sizeof(Slot));
}

static void free_storage(const Table *table) {
  size_t size = storage_size(table->capacity);
  if (size > WEFT_LARGEST_SMALL)
    weft_buffer_free(table->slots);
  else if (size)
    weft_block_free(table->slots, size);
}

static void index_entry(Table *table, Slot slot) {
  uint32_t i = slot.hash & table->mask;
  while (table->slots[i].entry) i = (i + 1) & table->mask;
  table->slots[i] = slot;
}

// Moves to storage with room to spare, closing the gaps that removals left.
static __attribute__((noinline)) void make_room(Table *table) {
  Table old = *table;
  if (old.base.count >= LARGEST_CAPACITY)
    weft_fail("a table holds at most %d keys", LARGEST_CAPACITY);
  uint32_t capacity = SMALLEST_CAPACITY;
  while (capacity < LARGEST_CAPACITY && capacity <= old.base.count * 3 / 2) capacity *= 2;
  use_new_storage(table, capacity);
  table->first = table->used = 0;
  bool has_gaps = old.used != old.base.count;
  for (uint32_t i = old.first; i < old.used; i++) {
    if (is_removed(&old.entries[i])) continue;
    table->entries[table->used++] = old.entries[i];
    if (has_gaps) old.entries[i].payloads[0] = table->used; // where it went
  }
  for (uint32_t i = 0; i <= old.mask; i++) {
    Slot slot = old.slots[i];
    if (!slot.entry) continue;
    if (has_gaps) slot.entry = (uint32_t)old.entries[slot.entry - 1].payloads[0];
    index_entry(table, slot);
  }
  free_storage(&old);
}

// ---- Finding ----

typedef struct {
  Slot *slot; // the key's, or the free one where it belongs
  uint32_t hash;
} Place;

static inline __attribute__((always_inline)) Place probe(const Table *table, WeftValue key,
                                                         uint32_t hash, bool is_plain) {
  for (uint32_t i = hash;; i++) {
    Slot *slot = &table->slots[i & table->mask];
    if (!slot->entry) return (Place){slot, hash};
    if (slot->hash != hash) continue;
    WeftValue other = weft_entry_key(&table->entries[slot->entry - 1]);
    if (is_plain ? other.integer == key.integer && other.tag == key.tag
                 : weft_same_key(key, other, table->base.comparison))
      return (Place){slot, hash};
  }
}

static __attribute__((noinline)) Place locate_any(const Table *table, WeftValue key) {
  return probe(table, key, weft_hash(key, table->base.comparison).bits, false);
}

// Order does not depend on hashes here, so a symbol's address will do for its hash.
static inline __attribute__((always_inline)) Place locate(const Table *table, WeftValue key) {
  if (!weft_is_plain_key(key)) return locate_any(table, key);
  return probe(table, key, weft_hash_word(key.integer), true);
}

WeftValue weft_mutable_find(WeftTable *base, WeftValue key) {
  Table *table = (Table *)base;
  uint32_t entry = locate(table, key).slot->entry;
  return entry ? weft_entry_value(&table->entries[entry - 1]) : weft_constant(WEFT_UNSET);
}

// ---- Changing ----

void weft_mutable_set(WeftTable *base, WeftValue key, WeftValue value) {
  Table *table = (Table *)base;
  Place place = locate(table, key);
  if (place.slot->entry)
    return weft_release(weft_entry_swap(&table->entries[place.slot->entry - 1], value));
  if (table->used == table->capacity) make_room(table);
  table->entries[table->used++] = weft_entry(weft_retain(key), value);
  index_entry(table, (Slot){place.hash, table->used});
  base->count++;
}

// Pulls back the slots that had probed past this one, so that no marker need stay behind.
static void free_slot(Table *table, uint32_t hole) {
  uint32_t mask = table->mask;
  for (uint32_t i = (hole + 1) & mask; table->slots[i].entry; i = (i + 1) & mask) {
    if (((i - table->slots[i].hash) & mask) < ((i - hole) & mask)) continue;
    table->slots[hole] = table->slots[i];
    hole = i;
  }
  table->slots[hole].entry = 0;
}

void weft_mutable_remove(WeftTable *base, WeftValue key) {
  Table *table = (Table *)base;
  Slot *slot = locate(table, key).slot;
  if (!slot->entry) return;
  WeftEntry *entry = &table->entries[slot->entry - 1], removed = *entry;
  *entry = weft_entry(weft_constant(WEFT_UNSET), weft_constant(WEFT_UNSET));
  free_slot(table, (uint32_t)(slot - table->slots));
  base->count--;
  while (table->first < table->used && is_removed(&table->entries[table->first])) table->first++;
  while (table->first < table->used && is_removed(&table->entries[table->used - 1])) table->used--;
  weft_entry_visit(&removed, weft_release);
}

// ---- The class ----

static inline void each_value(WeftForeign *self, void (*visit)(WeftValue)) {
  const Table *table = (Table *)self;
  for (uint32_t i = table->first; i < table->used; i++) weft_entry_visit(&table->entries[i], visit);
}

static void destroy(WeftForeign *self) {
  each_value(self, weft_release);
  free_storage((Table *)self);
}

static bool each_entry(WeftTable *base, WeftEntryVisitor *visit, void *data) {
  const Table *table = (Table *)base;
  bool is_shared = weft_is_shared(&base->foreign.header), goes_on = true;
  if (is_shared) weft_tables_lock_to_read();
  for (uint32_t i = table->first; goes_on && i < table->used; i++) {
    const WeftEntry *entry = &table->entries[i];
    goes_on = is_removed(entry) || visit(weft_entry_key(entry), weft_entry_value(entry), data);
  }
  if (is_shared) weft_tables_unlock();
  return goes_on;
}

static WeftValue find_under_lock(WeftTable *table, WeftValue key) {
  if (!weft_is_shared(&table->foreign.header)) return weft_mutable_find(table, key);
  weft_tables_lock_to_read();
  WeftValue value = weft_mutable_find(table, key);
  weft_tables_unlock();
  return value;
}

static const WeftTableClass class = {
    {sizeof(Table), destroy, each_value, NULL}, each_entry, find_under_lock};

WeftTable *weft_mutable_new(WeftComparison comparison) {
  Table *table = weft_foreign_new(&class.base);
  table->base.comparison = comparison;
  table->base.is_mutable = true;
  table->slots = no_slots;
  return &table->base;
}

void weft_mutable_clear(WeftTable *base) {
  Table *table = (Table *)base, old = *table;
  table->slots = no_slots;
  base->count = table->mask = table->capacity = table->first = table->used = 0;
  destroy(&old.base.foreign);
}

WeftTable *weft_mutable_copy(WeftTable *base) {
  const Table *table = (Table *)base;
  Table *copy = (Table *)weft_mutable_new(base->comparison);
  if (base->count == 0) return &copy->base;
  use_new_storage(copy, table->capacity);
  memcpy(copy->slots, table->slots, (char *)(table->entries + table->used) - (char *)table->slots);
  copy->base.count = base->count;
  copy->first = table->first;
  copy->used = table->used;
  for (uint32_t i = copy->first; i < copy->used; i++) weft_entry_retain(&copy->entries[i]);
  return &copy->base;
}
