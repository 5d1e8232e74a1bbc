// Strings as the runtime makes them, and the UTF-8 that they become on their way out.
#pragma once

#include "runtime.h"

#include <stdlib.h>
#include <string.h>

// ---- Bytes that grow (utf8.c) ----

// Starts zeroed, or as WEFT_LOCAL_TEXT makes it.
typedef struct {
  char *bytes;
  size_t size, capacity;
  bool on_heap;
} WeftText;

// A text that takes no allocation while it is short. It lives until its block ends.
#define WEFT_LOCAL_TEXT                                                                            \
  ((WeftText){.bytes = (char[WEFT_LOCAL_SIZE]){0}, .capacity = WEFT_LOCAL_SIZE})
enum { WEFT_LOCAL_SIZE = 160 };

void weft_text_grow(WeftText *text, size_t extra);

// Where the next `extra` bytes may be written.
static inline char *weft_text_room(WeftText *text, size_t extra) {
  if (text->capacity - text->size <= extra) weft_text_grow(text, extra);
  return text->bytes + text->size;
}
static inline void weft_text_add(WeftText *text, const void *bytes, size_t size) {
  memcpy(weft_text_room(text, size), bytes, size);
  text->size += size;
}
static inline void weft_text_add_byte(WeftText *text, int byte) {
  *weft_text_room(text, 1) = (char)byte;
  text->size++;
}
static inline void weft_text_add_ascii(WeftText *text, const char *ascii) {
  weft_text_add(text, ascii, strlen(ascii));
}
static inline void weft_text_free(WeftText *text) {
  if (text->on_heap) free(text->bytes);
  *text = (WeftText){0};
}
void weft_text_add_char(WeftText *text, uint32_t c);
void weft_text_add_string(WeftText *text, const WeftArray *string);
// For a short result, such as an escape sequence.
void weft_text_add_format(WeftText *text, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

// Both end the text.
WeftArray *weft_text_to_string(WeftText *text);
char *weft_text_to_c(WeftText *text); // from malloc

// ---- Strings (utf8.c) ----

enum { WEFT_REPLACEMENT_CHAR = 0xfffd };
// Decodes the first of `size` bytes, at least one, and returns how many it took. As in Racket, each
// byte that starts no character stands for U+FFFD.
size_t weft_decode_char(const void *bytes, size_t size, uint32_t *c);
WeftArray *weft_string_from_utf8(const void *text, size_t size);
WeftArray *weft_string_from_chars(const uint32_t *chars, int64_t length); // as narrow as it can be
char *weft_string_to_c(const WeftArray *string); // UTF-8, from malloc

// A copy of these characters. All short ones take a block of one size, which halves the cost of
// lines and fields of mixed lengths. The copy may read past their end, but not into another page.
static inline WeftArray *weft_narrow_string(const char *bytes, int64_t length) {
  enum { SHORT = 2 * WEFT_SIZE_STEP, PAGE = 4096 };
  if (length > SHORT || !length || (uintptr_t)bytes % PAGE > PAGE - SHORT)
    return weft_array_copy(WEFT_U8, bytes, length);
  WeftArray *string = weft_small_array(WEFT_U8, length, SHORT);
  memcpy(string + 1, bytes, SHORT);
  return string;
}

// ---- The rest of the library ----

WeftArray *weft_substring(WeftArray *string, int64_t start, int64_t end); // trusts its range
int64_t weft_string_compare(WeftArray *a, WeftArray *b); // its sign is their order
bool weft_string_has_at(WeftArray *string, int64_t at, WeftArray *part);
int64_t weft_string_find(WeftArray *string, WeftArray *part, int64_t from);
void weft_check_range(WeftValue text, int64_t start, int64_t end);
WeftArray *weft_intern(WeftArray *name); // the payload of that symbol, and of that keyword
bool weft_char_is_graphic(int64_t c);

static inline bool weft_is_whitespace(uint32_t c) {
  if (c < 0x80) return c == ' ' || (c >= '\t' && c <= '\r');
  return c == 0x85 || c == 0xa0 || c == 0x1680 || (c >= 0x2000 && c <= 0x200a) || c == 0x2028 ||
         c == 0x2029 || c == 0x202f || c == 0x205f || c == 0x3000;
}

static inline bool weft_same_text(const WeftArray *a, const WeftArray *b) {
  return a->length == b->length && weft_layout(a) == weft_layout(b) &&
         memcmp(a->data, b->data, weft_array_bytes(a)) == 0;
}

// FNV-1a, for the tables of names and of patterns.
static inline uint64_t weft_text_hash(const WeftArray *string) {
  uint64_t hash = 0xcbf29ce484222325;
  for (int64_t i = 0; i < string->length; i++)
    hash = (hash ^ weft_string_at(string, i)) * 0x100000001b3;
  return hash ^ hash >> 32;
}

// A regular expression is only its source: each thread keeps the code for those that it has used.
typedef struct {
  WeftForeign foreign;
  WeftValue source; // a string or a byte string
  bool is_px;
  uint32_t group_count; // with the whole match
  uint64_t hash;
} WeftRegexp;
