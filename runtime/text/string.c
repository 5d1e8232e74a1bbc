// Joining, cutting, comparing and searching strings. A byte string looks like a narrow string, so
// most of these serve for both.
#include "text/text.h"

static bool is_narrow(const WeftArray *string) { return weft_layout(string) == WEFT_U8; }

static WeftValue string_value(WeftArray *string) { return weft_tagged(WEFT_STRING, string); }

// Copies `from` into `to`, which is at least as wide, and returns the index after it.
static inline int64_t copy_into(WeftArray *to, int64_t at, const WeftArray *from) {
  if (is_narrow(to))
    memcpy((uint8_t *)to->data + at, from->data, from->length);
  else if (!is_narrow(from))
    memcpy((uint32_t *)to->data + at, from->data, weft_array_bytes(from));
  else
    for (int64_t i = 0; i < from->length; i++)
      ((uint32_t *)to->data)[at + i] = ((const uint8_t *)from->data)[i];
  return at + from->length;
}

static inline WeftArray *concatenate(WeftArray *const *parts, int count) {
  int64_t length = 0;
  bool narrow = true;
  for (int i = 0; i < count; i++) {
    length += parts[i]->length;
    narrow &= is_narrow(parts[i]);
  }
  WeftArray *result = weft_array_new(narrow ? WEFT_U8 : WEFT_U32, length);
  int64_t at = 0;
  for (int i = 0; i < count; i++) at = copy_into(result, at, parts[i]);
  return result;
}

WeftArray *weft_string_append(WeftArray *a, WeftArray *b) {
  return concatenate((WeftArray *[]){a, b}, 2);
}

WeftArray *weft_string_append3(WeftArray *a, WeftArray *b, WeftArray *c) {
  return concatenate((WeftArray *[]){a, b, c}, 3);
}

static WeftArray *join(WeftValue parts, const WeftArray *separator, uint32_t tag) {
  int64_t gaps = weft_length(parts) > 1 ? weft_length(parts) - 1 : 0;
  int64_t length = gaps * separator->length;
  bool narrow = gaps == 0 || is_narrow(separator);
  WEFT_EACH_PAIR(rest, parts) {
    WeftValue part = weft_car(rest);
    if (part.tag != tag) weft_fail_type(tag == WEFT_STRING ? "a string" : "a byte string", part);
    length += part.array->length;
    narrow &= is_narrow(part.array);
  }
  WeftArray *result = weft_array_new(narrow ? WEFT_U8 : WEFT_U32, length);
  int64_t at = 0;
  WEFT_EACH_PAIR(rest, parts) {
    at = copy_into(result, at, weft_car(rest).array);
    if (separator->length && weft_length(rest) > 1) at = copy_into(result, at, separator);
  }
  return result;
}

WeftArray *weft_string_join(WeftValue parts, WeftArray *separator) {
  return join(parts, separator, WEFT_STRING);
}

WeftArray *weft_bytes_join(WeftValue parts, WeftArray *separator) {
  return join(parts, separator, WEFT_BYTES);
}

WeftArray *weft_make_string(int64_t length, int64_t c) {
  if (length < 0) weft_fail_type("a length that is not negative", weft_int(length));
  WeftArray *string = weft_array_new(c > UINT8_MAX && length ? WEFT_U32 : WEFT_U8, length);
  if (is_narrow(string))
    memset(string->data, (int)c, length);
  else
    for (int64_t i = 0; i < length; i++) ((uint32_t *)string->data)[i] = (uint32_t)c;
  return string;
}

WeftArray *weft_make_bytes(int64_t length, int64_t byte) { return weft_make_string(length, byte); }

WeftArray *weft_substring(WeftArray *string, int64_t start, int64_t end) {
  if (is_narrow(string)) return weft_narrow_string((char *)string->data + start, end - start);
  return weft_string_from_chars((uint32_t *)string->data + start, end - start);
}

void weft_check_range(WeftValue text, int64_t start, int64_t end) {
  if (start < 0 || start > text.array->length) weft_fail_index(text, start);
  if (end > text.array->length) weft_fail_index(text, end);
  if (end < start) weft_fail("the ending index %ld is before the starting index %ld", end, start);
}

WeftArray *weft_checked_substring(WeftArray *string, int64_t start, int64_t end) {
  weft_check_range(string_value(string), start, end);
  if (end - start == string->length) return weft_retain_array(string);
  return weft_substring(string, start, end);
}

WeftArray *weft_subbytes(WeftArray *bytes, int64_t start, int64_t end) {
  weft_check_range(weft_tagged(WEFT_BYTES, bytes), start, end);
  return weft_substring(bytes, start, end);
}

// Negative, zero or positive, by code points.
int64_t weft_string_compare(WeftArray *a, WeftArray *b) {
  int64_t shared = a->length < b->length ? a->length : b->length;
  if (is_narrow(a) && is_narrow(b)) {
    int order = memcmp(a->data, b->data, shared);
    return order ? order : a->length - b->length;
  }
  for (int64_t i = 0; i < shared; i++)
    if (weft_string_at(a, i) != weft_string_at(b, i))
      return (int64_t)weft_string_at(a, i) - weft_string_at(b, i);
  return a->length - b->length;
}

int64_t weft_bytes_compare(WeftArray *a, WeftArray *b) { return weft_string_compare(a, b); }

bool weft_string_equal(WeftArray *a, WeftArray *b) { return weft_same_text(a, b); }

bool weft_string_has_at(WeftArray *string, int64_t at, WeftArray *part) {
  if (at < 0 || part->length > string->length - at) return false;
  for (int64_t i = 0; i < part->length; i++)
    if (weft_string_at(string, at + i) != weft_string_at(part, i)) return false;
  return true;
}

// memmem on wide characters may match between two of them, and is then asked again.
static int64_t find_wide(const WeftArray *string, const WeftArray *part, int64_t from) {
  const char *start = string->data, *end = start + weft_array_bytes(string);
  for (const char *at = start + from * 4;
       (at = memmem(at, end - at, part->data, weft_array_bytes(part))); at++)
    if ((at - start) % 4 == 0) return (at - start) / 4;
  return -1;
}

// The first index of `part` from `from` on, or -1.
int64_t weft_string_find(WeftArray *string, WeftArray *part, int64_t from) {
  if (from > string->length) return -1;
  if (is_narrow(string)) {
    if (!is_narrow(part)) return -1;
    const char *start = string->data;
    const char *at = memmem(start + from, string->length - from, part->data, part->length);
    return at ? at - start : -1;
  }
  WeftArray *wide = weft_array_new(WEFT_U32, part->length);
  copy_into(wide, 0, part);
  int64_t at = find_wide(string, wide, from);
  weft_release_array(wide);
  return at;
}
