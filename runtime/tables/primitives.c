// Sends each table primitive to the right kind of table, under the lock if other threads reach it.
#include "primitives.h"

#include "kinds.h"
#include "lock.h"

WeftTable *weft_hash_new(int64_t comparison, bool is_mutable) {
  return (is_mutable ? weft_mutable_new : weft_trie_new)((WeftComparison)comparison);
}

WeftTable *weft_set_new(int64_t comparison, bool is_mutable) {
  return weft_hash_new(comparison, is_mutable);
}

int64_t weft_table_count(WeftTable *table) { return table->count; }
int64_t weft_table_comparison(WeftTable *table) { return table->comparison; }
bool weft_table_is_mutable(WeftTable *table) { return table->is_mutable; }

// ---- Locking. Each `begin` says whether it took the lock. ----

static inline bool begin_read(WeftTable *table) {
  bool locks = table->is_mutable && weft_is_shared(&table->foreign.header);
  if (__builtin_expect(locks, 0)) weft_tables_lock_to_read();
  return locks;
}

static inline bool begin_write(WeftTable *table) {
  if (!table->is_mutable) weft_fail("expected a mutable table, given an immutable one");
  bool locks = weft_is_shared(&table->foreign.header);
  if (__builtin_expect(locks, 0)) weft_tables_lock_to_write();
  return locks;
}

static inline void end(bool locked) {
  if (__builtin_expect(locked, 0)) weft_tables_unlock();
}

// ---- Reading ----

static inline WeftValue find(WeftTable *table, WeftValue key) {
  return table->is_mutable ? weft_mutable_find(table, key) : weft_trie_find(table, key);
}

WeftValue weft_table_ref(WeftTable *table, WeftValue key) {
  bool locked = begin_read(table);
  WeftValue value = weft_retain(find(table, key));
  end(locked);
  return value;
}

bool weft_table_has(WeftTable *table, WeftValue key) {
  bool locked = begin_read(table);
  bool found = find(table, key).tag != WEFT_UNSET;
  end(locked);
  return found;
}

static bool keep_key(WeftValue key, WeftValue value, void *first) {
  (void)value;
  *(WeftValue *)first = weft_retain(key);
  return false;
}

WeftValue weft_table_first_key(WeftTable *table) {
  WeftValue first = weft_constant(WEFT_UNSET);
  weft_table_each(table, keep_key, &first);
  return first;
}

static bool push_key(WeftValue key, WeftValue value, void *builder) {
  (void)value;
  weft_push(builder, weft_retain(key));
  return true;
}

static bool push_value(WeftValue key, WeftValue value, void *builder) {
  return push_key(value, key, builder);
}

static WeftValue list_by(WeftTable *table, WeftEntryVisitor *push) {
  WeftArray *builder = weft_array_new(WEFT_BOXED, table->count);
  builder->length = 0;
  weft_table_each(table, push, builder);
  return weft_builder_to_list(builder);
}

WeftValue weft_table_keys(WeftTable *table) { return list_by(table, push_key); }
WeftValue weft_table_values(WeftTable *table) { return list_by(table, push_value); }

static bool copy_entry(WeftValue key, WeftValue value, void *copy) {
  weft_mutable_set(copy, key, weft_retain(value));
  return true;
}

WeftTable *weft_table_copy(WeftTable *table) {
  bool locked = begin_read(table);
  WeftTable *copy =
      table->is_mutable ? weft_mutable_copy(table) : weft_mutable_new(table->comparison);
  if (!table->is_mutable) weft_table_each(table, copy_entry, copy);
  end(locked);
  return copy;
}

// ---- Changing ----

void weft_table_store(WeftTable *table, WeftValue key, WeftValue value) {
  bool locked = begin_write(table);
  if (locked) {
    weft_share(key);
    weft_share(value);
  }
  weft_mutable_set(table, key, value);
  end(locked);
}

void weft_table_delete(WeftTable *table, WeftValue key) {
  bool locked = begin_write(table);
  weft_mutable_remove(table, key);
  end(locked);
}

void weft_table_clear(WeftTable *table) {
  bool locked = begin_write(table);
  weft_mutable_clear(table);
  end(locked);
}

static WeftTable *immutable(WeftTable *table) {
  if (table->is_mutable) weft_fail("expected an immutable table, given a mutable one");
  return table;
}

WeftTable *weft_table_with(WeftTable *table, WeftValue key, WeftValue value) {
  return weft_trie_set(immutable(table), key, value);
}

WeftTable *weft_table_without(WeftTable *table, WeftValue key) {
  return weft_trie_remove(immutable(table), key);
}
