// Regular expressions, on PCRE2's JIT. A narrow string or a byte string is matched in place. A wide
// string is matched as its UTF-32, and by the library for that width.
#include "text/regexp_syntax.h"

#define PCRE2_CODE_UNIT_WIDTH 0
#include <pcre2.h>

// What a subject's elements are.
typedef enum {
  NARROW, // characters below 256, or bytes under a pattern of bytes
  WIDE,
  ENCODED, // bytes under a pattern of characters
} Subject;

typedef struct {
  WeftRegexp key; // for its flags and its hash
  WeftArray source; // a copy, whose elements follow this struct
  Subject subject;
  void *code, *match;
  uint32_t group_count; // with the whole match
} Compiled;

// Calls the PCRE2 function of the width that the subject needs.
#define BY_WIDTH(subject, name, ...)                                                               \
  ((subject) == WIDE ? pcre2_##name##_32(__VA_ARGS__) : pcre2_##name##_8(__VA_ARGS__))
// The same for a function that makes an object, whose type depends on the width.
#define NEW_BY_WIDTH(subject, name, ...)                                                           \
  ((subject) == WIDE ? (void *)pcre2_##name##_32(__VA_ARGS__) : pcre2_##name##_8(__VA_ARGS__))

static _Noreturn void fail_pattern(const WeftRegexp *regexp, const char *problem) {
  weft_fail("cannot use the pattern %s: %s", weft_describe(regexp->source), problem);
}

static _Noreturn void fail_with_code(const WeftRegexp *regexp, int error) {
  PCRE2_UCHAR8 message[256];
  pcre2_get_error_message_8(error, message, sizeof message);
  fail_pattern(regexp, (char *)message);
}

static bool has_unicode_cases(const WeftRegexp *regexp) {
  for (int64_t i = 0; i < regexp->source.array->length; i++)
    if (weft_string_at(regexp->source.array, i) >= 0x80) return regexp->source.tag == WEFT_STRING;
  return false;
}

static void *compile_code(const WeftRegexp *regexp, Subject subject) {
  bool unicode = has_unicode_cases(regexp);
  WeftText pattern = WEFT_LOCAL_TEXT;
  const char *problem =
      weft_translate_regexp(&pattern, regexp, subject == NARROW ? UINT8_MAX : 0x10ffff, unicode);
  if (problem) fail_pattern(regexp, problem);
  uint32_t *wide = weft_reallocate(NULL, (pattern.size + 1) * sizeof *wide);
  for (size_t i = 0; i < pattern.size; i++) wide[i] = (uint8_t)pattern.bytes[i];
  uint32_t options = PCRE2_DOTALL | PCRE2_ALT_CIRCUMFLEX | (unicode ? PCRE2_UCP : 0) |
                     (subject == ENCODED ? PCRE2_MATCH_INVALID_UTF : 0);
  int error;
  PCRE2_SIZE offset;
  const void *units = subject == WIDE ? (void *)wide : pattern.bytes;
  void *code = NEW_BY_WIDTH(subject, compile, units, pattern.size, options, &error, &offset, NULL);
  free(wide);
  weft_text_free(&pattern);
  if (!code) fail_with_code(regexp, error);
  return code;
}

static Compiled *compile(const WeftRegexp *regexp, Subject subject) {
  void *code = compile_code(regexp, subject);
  const WeftArray *source = regexp->source.array;
  Compiled *compiled = weft_reallocate(NULL, sizeof *compiled + weft_array_bytes(source));
  *compiled = (Compiled){.key = *regexp, .source = *source, .subject = subject, .code = code};
  compiled->source.data = memcpy(compiled + 1, source->data, weft_array_bytes(source));
  // Where the system forbids a JIT this fails, and PCRE2 interprets the pattern.
  BY_WIDTH(subject, jit_compile, code, PCRE2_JIT_COMPLETE);
  BY_WIDTH(subject, pattern_info, code, PCRE2_INFO_CAPTURECOUNT, &compiled->group_count);
  compiled->group_count++;
  compiled->match = NEW_BY_WIDTH(subject, match_data_create, compiled->group_count, NULL);
  if (!compiled->match) weft_fail_memory();
  return compiled;
}

static void discard(Compiled *compiled) {
  if (!compiled) return;
  BY_WIDTH(compiled->subject, code_free, compiled->code);
  BY_WIDTH(compiled->subject, match_data_free, compiled->match);
  free(compiled);
}

// ---- Each thread's compiled patterns: sets of a few, the latest used first ----

enum { CACHE_SETS = 64, CACHE_WAYS = 8 };

typedef struct {
  Compiled *sets[CACHE_SETS][CACHE_WAYS];
  void *contexts[2]; // for each width
} Cache;
static _Thread_local Cache *cache;

static bool is_for(const Compiled *compiled, const WeftRegexp *regexp, Subject subject) {
  return compiled && compiled->key.hash == regexp->hash && compiled->subject == subject &&
         compiled->key.is_px == regexp->is_px && compiled->key.source.tag == regexp->source.tag &&
         weft_same_text(&compiled->source, regexp->source.array);
}

static Compiled *compiled_for(const WeftRegexp *regexp, Subject subject) {
  if (!cache) cache = memset(weft_reallocate(NULL, sizeof *cache), 0, sizeof *cache);
  Compiled **set = cache->sets[regexp->hash % CACHE_SETS];
  int way = 0;
  while (way < CACHE_WAYS && !is_for(set[way], regexp, subject)) way++;
  Compiled *compiled = way < CACHE_WAYS ? set[way] : compile(regexp, subject);
  if (way == CACHE_WAYS) discard(set[--way]);
  for (; way > 0; way--) set[way] = set[way - 1];
  return set[0] = compiled;
}

// Racket limits neither the time nor the depth of backtracking.
static void *context_for(Subject subject) {
  enum { FIRST_STACK = 32 << 10, LARGEST_STACK = 1 << 30 };
  void **context = &cache->contexts[subject == WIDE];
  if (*context) return *context;
  *context = NEW_BY_WIDTH(subject, match_context_create, NULL);
  if (!*context) weft_fail_memory();
  void *stack = NEW_BY_WIDTH(subject, jit_stack_create, FIRST_STACK, LARGEST_STACK, NULL);
  BY_WIDTH(subject, jit_stack_assign, *context, NULL, stack);
  BY_WIDTH(subject, set_match_limit, *context, UINT32_MAX);
  return *context;
}

// ---- Regular expressions as values ----

static void destroy(WeftForeign *self) { weft_release(((WeftRegexp *)self)->source); }
static void each_value(WeftForeign *self, void (*visit)(WeftValue)) {
  visit(((WeftRegexp *)self)->source);
}
static const WeftClass regexp_class = {sizeof(WeftRegexp), destroy, each_value, NULL};

WeftRegexp *weft_regexp_new(WeftValue source, bool is_px) {
  WeftRegexp *regexp = weft_foreign_new(&regexp_class);
  regexp->source =
      source.tag == WEFT_STRING
          ? weft_retain(source)
          : weft_tagged(WEFT_BYTES, weft_substring(source.array, 0, source.array->length));
  regexp->is_px = is_px;
  regexp->hash = weft_text_hash(source.array);
  regexp->group_count = compiled_for(regexp, NARROW)->group_count; // a bad pattern fails here
  return regexp;
}

WeftValue weft_regexp_source(WeftRegexp *regexp) { return weft_retain(regexp->source); }
bool weft_regexp_is_px(WeftRegexp *regexp) { return regexp->is_px; }
bool weft_regexp_is_of_bytes(WeftRegexp *regexp) { return regexp->source.tag == WEFT_BYTES; }
int64_t weft_regexp_group_count(WeftRegexp *regexp) { return regexp->group_count; }

// ---- Matching ----

static Subject subject_of(const WeftRegexp *regexp, WeftValue input) {
  if (weft_layout(input.array) == WEFT_U32) return WIDE;
  return input.tag == WEFT_BYTES && regexp->source.tag == WEFT_STRING ? ENCODED : NARROW;
}

// Which matches to find. They differ after an empty match: regexp-match* tries for a longer one at
// the same place, and regexp-replace* moves on. The prelude has the same numbers.
typedef enum { FIRST, ALL_RETRYING, ALL_MOVING_ON } Extent;

// Tells whether there is a match between two indices, and adds the ends of the matches' groups to
// `ends` unless that is NULL. What lies outside the indices cannot be seen, as in Racket.
static bool search(WeftRegexp *regexp, WeftValue input, int64_t start, int64_t end, Extent extent,
                   WeftArray *ends) {
  weft_check_range(input, start, end);
  Subject subject = subject_of(regexp, input);
  Compiled *compiled = compiled_for(regexp, subject);
  const void *units = (char *)input.array->data + start * (subject == WIDE ? 4 : 1);
  void *context = context_for(subject);
  const PCRE2_SIZE *found = BY_WIDTH(subject, get_ovector_pointer, compiled->match);
  size_t from = 0, size = end - start;
  for (uint32_t options = 0; from <= size;) {
    int status = BY_WIDTH(subject, match, compiled->code, units, size, from, options,
                          compiled->match, context);
    if (status == PCRE2_ERROR_NOMATCH) break;
    if (status < 0) fail_with_code(regexp, status);
    if (!ends) return true;
    for (uint32_t i = 0; i < 2 * compiled->group_count; i++)
      weft_push(ends, weft_int(found[i] == PCRE2_UNSET ? -1 : start + (int64_t)found[i]));
    if (extent == FIRST) break;
    bool is_empty = found[0] == found[1];
    from = found[1] + (is_empty && extent == ALL_MOVING_ON);
    options = is_empty && extent == ALL_RETRYING ? PCRE2_NOTEMPTY_ATSTART : 0;
  }
  return ends && ends->length;
}

bool weft_regexp_test(WeftRegexp *regexp, WeftValue input, int64_t start, int64_t end) {
  return search(regexp, input, start, end, FIRST, NULL);
}

WeftValue weft_regexp_search(WeftRegexp *regexp, WeftValue input, int64_t start, int64_t end,
                             int64_t extent) {
  WeftArray *ends = weft_builder_new(WEFT_I64);
  search(regexp, input, start, end, extent, ends);
  return weft_builder_to_list(ends);
}
