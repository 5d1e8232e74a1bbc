// string-split, at white space or at a string. prelude/string-parts.weft has the same as streams.
#include "text/text.h"

#include <emmintrin.h>

enum { STEP = WEFT_SIZE_STEP, WINDOW = 2 * STEP, FIRST_FIELDS = 4, BLANKS = -1 };

static inline WeftArray *new_fields(void) {
  return weft_small_array(WEFT_BOXED, 0, FIRST_FIELDS * sizeof(WeftValue));
}

static inline WeftValue as_list(WeftArray *fields) {
  if (fields->length && fields->length <= FIRST_FIELDS)
    return weft_tagged(weft_list_tag(fields->length, false), fields);
  return weft_builder_to_list(fields);
}

static inline WeftValue field(WeftArray *string, int64_t start, int64_t end) {
  return weft_tagged(WEFT_STRING,
                     weft_layout(string) == WEFT_U8
                         ? weft_narrow_string((char *)string->data + start, end - start)
                         : weft_substring(string, start, end));
}

static inline void add_field(WeftArray *fields, WeftArray *string, int64_t start, int64_t end) {
  if (fields->length == fields->capacity) weft_array_reserve(fields, 1);
  ((WeftValue *)fields->data)[fields->length++] = field(string, start, end);
}

// ---- Finding one character, or BLANKS ----

static inline uint32_t matches(__m128i bytes, int mark) {
  if (mark != BLANKS) return _mm_movemask_epi8(_mm_cmpeq_epi8(bytes, _mm_set1_epi8((char)mark)));
  __m128i controls = _mm_cmpgt_epi8(bytes, _mm_set1_epi8('\t' - 1)) &
                     _mm_cmplt_epi8(bytes, _mm_set1_epi8('\r' + 1)) &
                     ~_mm_cmpeq_epi8(bytes, _mm_set1_epi8('\v'));
  return _mm_movemask_epi8(controls | _mm_cmpeq_epi8(bytes, _mm_set1_epi8(' ')));
}

static __attribute__((noinline)) uint32_t wide_marks(const uint32_t *chars, int64_t count,
                                                     int mark) {
  uint32_t found = 0;
  for (int i = 0; i < count; i++)
    if (chars[i] <= UINT8_MAX) found |= (matches(_mm_cvtsi32_si128((int)chars[i]), mark) & 1) << i;
  return found;
}

// A bit for each mark in the window from `at` on. An array has room for whole steps, and the second
// load repeats the first rather than branch on the length.
static inline uint32_t marks_in(const WeftArray *string, int64_t at, int mark) {
  int64_t count = string->length - at < WINDOW ? string->length - at : WINDOW;
  if (weft_layout(string) != WEFT_U8) return wide_marks((uint32_t *)string->data + at, count, mark);
  const __m128i *bytes = (const __m128i *)((const char *)string->data + at);
  uint32_t low = matches(_mm_loadu_si128(bytes), mark);
  uint32_t high = matches(_mm_loadu_si128(bytes + (count > STEP)), mark);
  return (low | high << STEP) & (uint32_t)((UINT64_C(1) << count) - 1);
}

// Runs the statement that follows with `end` as the index of each mark in turn.
#define EACH_MARK(end, string, mark)                                                               \
  for (int64_t at = 0; at < (string)->length; at += WINDOW)                                        \
    for (int64_t found = marks_in(string, at, mark), end;                                          \
         found && ((end) = at + __builtin_ctzll(found), true); found &= found - 1)

WeftValue weft_split_words(WeftArray *string) {
  WeftArray *words = new_fields();
  int64_t start = 0;
  EACH_MARK(end, string, BLANKS) {
    if (start < end) add_field(words, string, start, end);
    start = end + 1;
  }
  if (start < string->length) add_field(words, string, start, string->length);
  return as_list(words);
}

// ---- Any separator. An empty one occurs at every index, once. ----

static __attribute__((noinline)) WeftValue split_anyhow(WeftArray *whole, WeftArray *separator,
                                                        bool trims) {
  int64_t step = separator->length;
  int64_t first = trims && weft_string_has_at(whole, 0, separator) ? step : 0, last = whole->length;
  if (trims && weft_string_has_at(whole, last - step, separator)) last -= step;
  WeftArray *string = weft_substring(whole, first, last > first ? last : first);
  WeftArray *fields = new_fields();
  for (int64_t start = string->length || !step ? 0 : -1, end; start >= 0;) {
    end = weft_string_find(string, separator, step ? start : fields->length);
    add_field(fields, string, start, end < 0 ? string->length : end);
    start = end < 0 ? -1 : end + step;
  }
  weft_release_array(string);
  return as_list(fields);
}

// The separator's one character, if there is nothing to trim; else -1.
static inline int plain_mark(const WeftArray *string, const WeftArray *separator, bool trims) {
  if (weft_layout(separator) != WEFT_U8 || separator->length != 1 || !string->length) return -1;
  uint32_t mark = *(const uint8_t *)separator->data;
  bool is_at_edge =
      weft_string_at(string, 0) == mark || weft_string_at(string, string->length - 1) == mark;
  return trims && is_at_edge ? -1 : (int)mark;
}

WeftValue weft_split_fields(WeftArray *string, WeftArray *separator, bool trims) {
  int mark = plain_mark(string, separator, trims);
  if (mark < 0) return split_anyhow(string, separator, trims);
  WeftArray *fields = new_fields();
  int64_t start = 0;
  EACH_MARK(end, string, mark) {
    add_field(fields, string, start, end);
    start = end + 1;
  }
  add_field(fields, string, start, string->length);
  return as_list(fields);
}

// One of those, or else how many there are.
WeftValue weft_split_field(WeftArray *string, WeftArray *separator, bool trims, int64_t index) {
  int mark = plain_mark(string, separator, trims);
  if (mark < 0) {
    WeftValue fields = split_anyhow(string, separator, trims);
    WeftValue result = index < weft_length(fields) ? weft_retain(weft_element(fields.array, index))
                                                   : weft_int(weft_length(fields));
    weft_release(fields);
    return result;
  }
  int64_t start = 0, passed = 0;
  EACH_MARK(end, string, mark) {
    if (passed++ == index) return field(string, start, end);
    start = end + 1;
  }
  return passed == index ? field(string, start, string->length) : weft_int(passed + 1);
}
