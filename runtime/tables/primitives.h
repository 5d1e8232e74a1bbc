// The primitives on hash tables and sets. src/ir/prims/runtime.def says what each takes over.
#pragma once

#include "runtime.h"

WeftTable *weft_hash_new(int64_t comparison, bool is_mutable);
WeftTable *weft_set_new(int64_t comparison, bool is_mutable);
WeftTable *weft_table_copy(WeftTable *table); // a mutable one

int64_t weft_table_count(WeftTable *table);
int64_t weft_table_comparison(WeftTable *table);
bool weft_table_is_mutable(WeftTable *table);
WeftValue weft_table_ref(WeftTable *table, WeftValue key); // WEFT_UNSET if it is absent
bool weft_table_has(WeftTable *table, WeftValue key);
WeftValue weft_table_first_key(WeftTable *table); // WEFT_UNSET if it is empty
WeftValue weft_table_keys(WeftTable *table);
WeftValue weft_table_values(WeftTable *table);

// On a mutable table.
void weft_table_store(WeftTable *table, WeftValue key, WeftValue value);
void weft_table_delete(WeftTable *table, WeftValue key);
void weft_table_clear(WeftTable *table);

// On an immutable one.
WeftTable *weft_table_with(WeftTable *table, WeftValue key, WeftValue value);
WeftTable *weft_table_without(WeftTable *table, WeftValue key);
