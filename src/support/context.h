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
  const char *cpu; // NULL for this machine's
  char **disabled_rules; // ends with NULL; may be NULL
} Options;

typedef struct Ctx {
  Options options;
  GPtrArray *blocks; // the arena
  char *next, *limit;
  int errors;
  uint32_t next_id; // numbers variables, labels and functions
  struct Diagnostics *diagnostics;
  struct Prelude *prelude;
  struct Trace *trace;
} Ctx;

// Zeroed memory that lives until arena_release. Aborts rather than return NULL.
void *arena_alloc(Ctx *cx, size_t size);
void *arena_copy(Ctx *cx, const void *bytes, size_t size);
char *arena_printf(Ctx *cx, const char *format, ...) G_GNUC_PRINTF(2, 3);
void arena_release(Ctx *cx);

#define NEW(cx, type) ((type *)arena_alloc(cx, sizeof(type)))
#define NEW_ARRAY(cx, type, count) ((type *)arena_alloc(cx, sizeof(type) * (size_t)(count)))
