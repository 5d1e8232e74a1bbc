// The table of the names of symbols and keywords. Those in the program's text enter it on first
// use.
#include "text/text.h"

#include <pthread.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static WeftArray **slots; // open addressing, at most half full
static size_t slot_count, name_count;

static WeftArray **slot_for(const WeftArray *name) {
  size_t i = weft_text_hash(name) & (slot_count - 1);
  while (slots[i] && !weft_same_text(slots[i], name)) i = (i + 1) & (slot_count - 1);
  return &slots[i];
}

static void resize(size_t count) {
  WeftArray **old = slots;
  size_t old_count = slot_count;
  slots = memset(weft_reallocate(NULL, count * sizeof(void *)), 0, count * sizeof(void *));
  slot_count = count;
  for (size_t i = 0; old && i < old_count; i++)
    if (old[i]) *slot_for(old[i]) = old[i];
  free(old);
}

static WeftArray *add(WeftArray *name) {
  if (++name_count * 2 > slot_count) resize(slot_count * 2);
  return *slot_for(name) = name;
}

WeftArray *weft_uninterned_symbol(WeftArray *name) {
  WeftArray *copy = weft_array_copy(weft_layout(name), name->data, name->length);
  weft_make_immortal(&copy->header);
  return copy;
}

WeftArray *weft_intern(WeftArray *name) {
  pthread_mutex_lock(&lock);
  if (!slots) {
    resize(256);
    for (WeftArray *const *known = weft_program.symbols; *known; known++) add(*known);
  }
  WeftArray *symbol = *slot_for(name);
  if (!symbol) symbol = add(weft_uninterned_symbol(name));
  pthread_mutex_unlock(&lock);
  return symbol;
}

WeftArray *weft_string_to_keyword(WeftArray *name) { return weft_intern(name); }
WeftArray *weft_symbol_name(WeftArray *symbol) { return symbol; }
WeftArray *weft_keyword_name(WeftArray *keyword) { return keyword; }

int64_t weft_gensym_number(void) {
  static int64_t last;
  return __atomic_add_fetch(&last, 1, __ATOMIC_RELAXED);
}
