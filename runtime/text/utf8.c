// Between strings and UTF-8.
#include "text/text.h"

#include <stdarg.h>
#include <stdio.h>
#include <utf8proc.h>

void weft_text_grow(WeftText *text, size_t extra) {
  size_t capacity = text->capacity * 2 + extra + WEFT_LOCAL_SIZE;
  char *bytes = weft_reallocate(text->on_heap ? text->bytes : NULL, capacity);
  if (!text->on_heap && text->size) memcpy(bytes, text->bytes, text->size);
  *text = (WeftText){.bytes = bytes, .size = text->size, .capacity = capacity, .on_heap = true};
}

static bool is_ascii(const uint8_t *bytes, size_t size) {
  uint64_t seen = 0, word;
  size_t i = 0;
  for (; i + sizeof word <= size; i += sizeof word) {
    memcpy(&word, bytes + i, sizeof word);
    seen |= word;
  }
  for (; i < size; i++) seen |= bytes[i];
  return !(seen & 0x8080808080808080);
}

void weft_text_add_char(WeftText *text, uint32_t c) {
  if (c < 0x80) return weft_text_add_byte(text, (int)c);
  uint8_t *room = (uint8_t *)weft_text_room(text, 4);
  text->size += utf8proc_encode_char((int32_t)c, room);
}

void weft_text_add_string(WeftText *text, const WeftArray *string) {
  if (weft_layout(string) == WEFT_U8 && is_ascii(string->data, string->length))
    return weft_text_add(text, string->data, string->length);
  for (int64_t i = 0; i < string->length; i++) weft_text_add_char(text, weft_string_at(string, i));
}

void weft_text_add_format(WeftText *text, const char *format, ...) {
  enum { ROOM = 48 };
  va_list arguments;
  va_start(arguments, format);
  int size = vsnprintf(weft_text_room(text, ROOM), ROOM, format, arguments);
  va_end(arguments);
  text->size += size < ROOM ? size : ROOM - 1;
}

WeftArray *weft_text_to_string(WeftText *text) {
  WeftArray *string = weft_string_from_utf8(text->size ? text->bytes : "", text->size);
  weft_text_free(text);
  return string;
}

char *weft_text_to_c(WeftText *text) {
  weft_text_add_byte(text, 0);
  if (!text->on_heap) weft_text_grow(text, 0);
  return text->bytes;
}

size_t weft_decode_char(const void *bytes, size_t size, uint32_t *c) {
  int32_t decoded;
  utf8proc_ssize_t taken = utf8proc_iterate(bytes, (utf8proc_ssize_t)size, &decoded);
  *c = taken > 0 ? (uint32_t)decoded : WEFT_REPLACEMENT_CHAR;
  return taken > 0 ? taken : 1;
}

WeftArray *weft_string_from_utf8(const void *text, size_t size) {
  const uint8_t *bytes = text;
  if (is_ascii(bytes, size)) return weft_narrow_string(text, (int64_t)size);
  uint32_t few[WEFT_LOCAL_SIZE];
  uint32_t *chars = size <= WEFT_LOCAL_SIZE ? few : weft_reallocate(NULL, size * sizeof *chars);
  int64_t length = 0;
  size_t i = 0;
  do {
    chars[length] = bytes[i];
    i += bytes[i] < 0x80 ? 1 : weft_decode_char(bytes + i, size - i, &chars[length]);
    length++;
  } while (i < size);
  WeftArray *string = weft_string_from_chars(chars, length);
  if (chars != few) free(chars);
  return string;
}

WeftArray *weft_string_from_chars(const uint32_t *chars, int64_t length) {
  for (int64_t i = 0; i < length; i++)
    if (chars[i] > UINT8_MAX) return weft_array_copy(WEFT_U32, chars, length);
  WeftArray *string = weft_array_new(WEFT_U8, length);
  uint8_t *narrow = string->data;
  for (int64_t i = 0; i < length; i++) narrow[i] = (uint8_t)chars[i];
  return string;
}

char *weft_string_to_c(const WeftArray *string) {
  WeftText text = {0};
  weft_text_add_string(&text, string);
  return weft_text_to_c(&text);
}
