// Hash tables and sets as the rest of the runtime sees them. Everything goes through the class, so
// a program that makes no table links none.
#pragma once

#include "value.h"

typedef enum { WEFT_BY_EQUAL, WEFT_BY_EQV, WEFT_BY_EQ } WeftComparison;

// The payload of a WEFT_HASH or a WEFT_SET. A set's values are all #t.
typedef struct {
  WeftForeign foreign;
  int64_t count;
  WeftComparison comparison;
  bool is_mutable;
} WeftTable;

// The key and the value are borrowed. Giving false stops the walk.
typedef bool WeftEntryVisitor(WeftValue key, WeftValue value, void *data);

typedef struct {
  WeftClass base;
  bool (*each_entry)(WeftTable *table, WeftEntryVisitor *visit, void *data);
  WeftValue (*find)(WeftTable *table, WeftValue key); // WEFT_UNSET if it is absent
} WeftTableClass;

static inline const WeftTableClass *weft_table_class(const WeftTable *table) {
  return (const WeftTableClass *)table->foreign.class;
}

// Whether the walk reached the end.
static inline bool weft_table_each(WeftTable *table, WeftEntryVisitor *visit, void *data) {
  return weft_table_class(table)->each_entry(table, visit, data);
}
