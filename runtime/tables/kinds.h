// The two kinds of table. Keys are borrowed; values are taken when stored and borrowed when found.
// Neither kind's order of entries ever depends on an address.
#pragma once

#include "runtime.h"

// A key and its value, packed as two fields of a record are.
typedef WeftFieldPair WeftEntry;

static inline WeftEntry weft_entry(WeftValue key, WeftValue value) {
  return (WeftEntry){{key.tag, value.tag}, {key.integer, value.integer}};
}
static inline WeftValue weft_entry_key(const WeftEntry *entry) { return weft_pair_field(entry, 0); }
static inline WeftValue weft_entry_value(const WeftEntry *entry) {
  return weft_pair_field(entry, 1);
}
// Takes the new value, and gives the old one.
static inline WeftValue weft_entry_swap(WeftEntry *entry, WeftValue value) {
  WeftValue old = weft_entry_value(entry);
  entry->tags[1] = value.tag;
  entry->payloads[1] = value.integer;
  return old;
}
static inline void weft_entry_visit(const WeftEntry *entry, void (*visit)(WeftValue)) {
  visit(weft_entry_key(entry));
  visit(weft_entry_value(entry));
}
static inline void weft_entry_retain(const WeftEntry *entry) {
  weft_retain(weft_entry_key(entry));
  weft_retain(weft_entry_value(entry));
}

// ---- mutable.c. The caller holds the lock of a shared table. ----

WeftTable *weft_mutable_new(WeftComparison comparison);
WeftTable *weft_mutable_copy(WeftTable *base);
WeftValue weft_mutable_find(WeftTable *base, WeftValue key);
void weft_mutable_set(WeftTable *base, WeftValue key, WeftValue value);
void weft_mutable_remove(WeftTable *base, WeftValue key);
void weft_mutable_clear(WeftTable *base);

// ---- trie.c. An update takes the table, and changes it in place if nothing else holds it. ----

WeftTable *weft_trie_new(WeftComparison comparison);
WeftValue weft_trie_find(WeftTable *table, WeftValue key);
WeftTable *weft_trie_set(WeftTable *table, WeftValue key, WeftValue value);
WeftTable *weft_trie_remove(WeftTable *table, WeftValue key);
