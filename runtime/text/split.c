// string-split in its usual cases: a narrow string, cut at white space or at one character.
// Anything else gives #f, and is left to prelude/string-parts.weft.
#include "text/text.h"

#include <emmintrin.h>

enum { STEP = WEFT_SIZE_STEP, WINDOW = 2 * STEP, FIRST_FIELDS = 4 };

static inline WeftValue field(const char *bytes, int64_t size) {
  return weft_tagged(WEFT_STRING, weft_narrow_string(bytes, size));
}

static inline void add_field(WeftArray *fields, const char *bytes, int64_t size) {
  if (fields->length == fields->capacity) weft_array_reserve(fields, 1);
  ((WeftValue *)fields->data)[fields->length++] = field(bytes, size);
}

static inline WeftValue as_list(WeftArray *fields) {
  if (fields->length && fields->length <= FIRST_FIELDS)
    return weft_tagged(weft_list_tag(fields->length, false), fields);
  return weft_builder_to_list(fields);
}

static inline unsigned matches(__m128i bytes, int separator) {
  if (separator >= 0)
    return _mm_movemask_epi8(_mm_cmpeq_epi8(bytes, _mm_set1_epi8((char)separator)));
  __m128i controls = _mm_cmpgt_epi8(bytes, _mm_set1_epi8('\t' - 1)) &
                     _mm_cmplt_epi8(bytes, _mm_set1_epi8('\r' + 1)) &
                     ~_mm_cmpeq_epi8(bytes, _mm_set1_epi8('\v'));
  return _mm_movemask_epi8(controls | _mm_cmpeq_epi8(bytes, _mm_set1_epi8(' ')));
}

// A bit for each separator in the window from `at` on. An array has room for whole steps, and the
// second load repeats the first rather than branch on the length.
static inline uint32_t separators_in(const WeftArray *string, int64_t at, int separator) {
  const char *bytes = (const char *)string->data + at;
  int64_t left = string->length - at;
  uint32_t low = matches(_mm_loadu_si128((const __m128i *)bytes), separator);
  uint32_t high = matches(_mm_loadu_si128((const __m128i *)bytes + (left > STEP)), separator);
  return (low | high << STEP) & (uint32_t)((UINT64_C(1) << (left < WINDOW ? left : WINDOW)) - 1);
}

WeftValue weft_split_words(WeftArray *string) {
  if (weft_layout(string) != WEFT_U8) return weft_false();
  const char *bytes = string->data;
  WeftArray *words = weft_small_array(WEFT_BOXED, 0, FIRST_FIELDS * sizeof(WeftValue));
  int64_t start = 0;
  for (int64_t at = 0; at < string->length; at += WINDOW)
    for (uint32_t found = separators_in(string, at, -1); found; found &= found - 1) {
      int64_t end = at + __builtin_ctz(found);
      if (start < end) add_field(words, bytes + start, end - start);
      start = end + 1;
    }
  if (start < string->length) add_field(words, bytes + start, string->length - start);
  return as_list(words);
}

static inline bool is_usual(const WeftArray *string, const WeftArray *separator, bool trims) {
  if (weft_layout(string) != WEFT_U8 || weft_layout(separator) != WEFT_U8 ||
      separator->length != 1 || string->length == 0)
    return false;
  const char *bytes = string->data, mark = *(const char *)separator->data;
  return !trims || (bytes[0] != mark && bytes[string->length - 1] != mark);
}

WeftValue weft_split_fields(WeftArray *string, WeftArray *separator, bool trims) {
  if (!is_usual(string, separator, trims)) return weft_false();
  const char *bytes = string->data;
  int mark = *(const uint8_t *)separator->data;
  WeftArray *fields = weft_small_array(WEFT_BOXED, 0, FIRST_FIELDS * sizeof(WeftValue));
  int64_t start = 0;
  for (int64_t at = 0; at < string->length; at += WINDOW)
    for (uint32_t found = separators_in(string, at, mark); found; found &= found - 1) {
      int64_t end = at + __builtin_ctz(found);
      add_field(fields, bytes + start, end - start);
      start = end + 1;
    }
  add_field(fields, bytes + start, string->length - start);
  return as_list(fields);
}

// One field of those, or #f if there are too few.
WeftValue weft_split_field(WeftArray *string, WeftArray *separator, bool trims, int64_t index) {
  if (!is_usual(string, separator, trims)) return weft_false();
  const char *bytes = string->data;
  int64_t start = 0;
  for (int64_t at = 0; at < string->length; at += WINDOW)
    for (uint32_t found = separators_in(string, at, *(const uint8_t *)separator->data); found;
         found &= found - 1) {
      int64_t end = at + __builtin_ctz(found);
      if (index-- == 0) return field(bytes + start, end - start);
      start = end + 1;
    }
  return index ? weft_false() : field(bytes + start, string->length - start);
}
