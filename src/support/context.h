// The state of one compilation: its options, its memory and its count of errors.
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
  int level; // -O0 to -O3
  bool parallel;
  bool reassociate;
  bool debug_info;
  bool mpi;
  const char *cpu; // NULL for this machine's
  char **disabled_rules, **rule_files; // each ends with NULL, and may be NULL
} Options;

// A file that the program required, as it was read. `weft run` compiles again if one changes.
typedef struct RequiredFile {
  const char *path, *bytes;
  size_t size;
  const struct RequiredFile *next;
} RequiredFile;

typedef struct Ctx {
  Options options;
  GPtrArray *blocks; // the arena
  GArray *owned;
  char *next, *limit;
  int errors;
  uint32_t next_id; // numbers variables, labels and functions
  struct Diagnostics *diagnostics;
  struct Prelude *prelude;
  struct Trace *trace;
  struct RuleSet *rules;
  GPtrArray *rule_forms; // each `define-rule` of the program, as a Datum; NULL if there is none
  const RequiredFile *required_files;
  GHashTable *types;
} Ctx;

// Zeroed memory that lives until arena_release. Aborts rather than return NULL.
void *arena_alloc(Ctx *cx, size_t size);
void *arena_copy(Ctx *cx, const void *bytes, size_t size);
char *arena_printf(Ctx *cx, const char *format, ...) G_GNUC_PRINTF(2, 3);
// These are freed with the arena too. The map compares its keys as pointers.
GPtrArray *arena_list(Ctx *cx);
GHashTable *arena_map(Ctx *cx);
void arena_own(Ctx *cx, void *object, GDestroyNotify destroy);
void arena_release(Ctx *cx);

// Returns `items`, or a larger copy if it has no room for one more.
void *arena_grow(Ctx *cx, void *items, int count, int *capacity, size_t item_size);

// A growing array in the arena. It starts zeroed.
#define ARRAY_OF(type)                                                                             \
  struct {                                                                                         \
    type *items;                                                                                   \
    int count, capacity;                                                                           \
  }
#define ARRAY_ADD(cx, array, ...)                                                                  \
  do {                                                                                             \
    typeof(array) array_ = (array);                                                                \
    typeof(*array_->items) item_ = __VA_ARGS__;                                                    \
    array_->items =                                                                                \
        arena_grow(cx, array_->items, array_->count, &array_->capacity, sizeof(typeof(item_)));    \
    array_->items[array_->count++] = item_;                                                        \
  } while (0)

#define NEW(cx, type) ((type *)arena_alloc(cx, sizeof(type)))
#define NEW_ARRAY(cx, type, count) ((type *)arena_alloc(cx, sizeof(type) * (size_t)(count)))

// Visits the elements of a GPtrArray, those added on the way too. The body must not use `break`.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define FOR_EACH(type, name, array)                                                                \
  for (guint name##_index = 0, name##_once = 1; name##_index < (array)->len;                       \
       name##_index++, name##_once = 1)                                                            \
    for (type name = (array)->pdata[name##_index]; name##_once; name##_once = 0)
// NOLINTEND(bugprone-macro-parentheses)
