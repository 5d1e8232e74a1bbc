// One arena for each compilation: nodes are made freely and released together.
#include "support/context.h"

#include <stdalign.h>
#include <string.h>

enum { BLOCK_SIZE = 256 * 1024 };

void *arena_alloc(Ctx *cx, size_t size) {
  size = (size + alignof(max_align_t) - 1) & -alignof(max_align_t);
  if (!cx->next || size > (size_t)(cx->limit - cx->next)) {
    size_t block = MAX(size, BLOCK_SIZE);
    if (!cx->blocks) cx->blocks = g_ptr_array_new_with_free_func(g_free);
    cx->next = g_malloc0(block);
    cx->limit = cx->next + block;
    g_ptr_array_add(cx->blocks, cx->next);
  }
  void *memory = cx->next;
  cx->next += size;
  return memory;
}

void *arena_copy(Ctx *cx, const void *bytes, size_t size) {
  void *copy = arena_alloc(cx, size);
  return size ? memcpy(copy, bytes, size) : copy;
}

void *arena_grow(Ctx *cx, void *items, int count, int *capacity, size_t item_size) {
  if (count < *capacity) return items;
  *capacity = MAX(4, 2 * count);
  void *larger = arena_alloc(cx, *capacity * item_size);
  return count ? memcpy(larger, items, count * item_size) : larger;
}

char *arena_printf(Ctx *cx, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  g_autofree char *text = g_strdup_vprintf(format, arguments);
  va_end(arguments);
  return arena_copy(cx, text, strlen(text) + 1);
}

typedef struct {
  void *object;
  GDestroyNotify destroy;
} Owned;

static void destroy_owned(void *owned) { ((Owned *)owned)->destroy(((Owned *)owned)->object); }

void arena_own(Ctx *cx, void *object, GDestroyNotify destroy) {
  if (!cx->owned) {
    cx->owned = g_array_new(false, false, sizeof(Owned));
    g_array_set_clear_func(cx->owned, destroy_owned);
  }
  g_array_append_vals(cx->owned, &(Owned){object, destroy}, 1);
}

GPtrArray *arena_list(Ctx *cx) {
  GPtrArray *list = g_ptr_array_new();
  arena_own(cx, list, (GDestroyNotify)g_ptr_array_unref);
  return list;
}

GHashTable *arena_map(Ctx *cx) {
  GHashTable *map = g_hash_table_new(NULL, NULL);
  arena_own(cx, map, (GDestroyNotify)g_hash_table_unref);
  return map;
}

void arena_release(Ctx *cx) {
  g_clear_pointer(&cx->owned, g_array_unref);
  g_clear_pointer(&cx->blocks, g_ptr_array_unref);
  cx->next = cx->limit = NULL;
}
