// What Unicode says of characters: their classes, their cases and their normal forms. The prelude
// answers for ASCII itself.
#include "text/text.h"

#include <utf8proc.h>

static bool is_between(int64_t c, utf8proc_category_t first, utf8proc_category_t last) {
  utf8proc_category_t category = utf8proc_category((int32_t)c);
  return category >= first && category <= last;
}

static bool is_circled_letter(int64_t c) { return c >= 0x24b6 && c <= 0x24e9; }

// utf8proc lacks the Other_Alphabetic property, which is mostly the spacing marks.
bool weft_char_is_alphabetic(int64_t c) {
  return is_between(c, UTF8PROC_CATEGORY_LU, UTF8PROC_CATEGORY_LO) ||
         is_between(c, UTF8PROC_CATEGORY_NL, UTF8PROC_CATEGORY_NL) ||
         is_between(c, UTF8PROC_CATEGORY_MC, UTF8PROC_CATEGORY_MC) || is_circled_letter(c);
}
bool weft_char_is_numeric(int64_t c) {
  return is_between(c, UTF8PROC_CATEGORY_ND, UTF8PROC_CATEGORY_NO);
}
bool weft_char_is_punctuation(int64_t c) {
  return is_between(c, UTF8PROC_CATEGORY_PC, UTF8PROC_CATEGORY_PO);
}
bool weft_char_is_symbolic(int64_t c) {
  return is_between(c, UTF8PROC_CATEGORY_SM, UTF8PROC_CATEGORY_SO);
}
bool weft_char_is_graphic(int64_t c) {
  return is_between(c, UTF8PROC_CATEGORY_LU, UTF8PROC_CATEGORY_SO);
}
bool weft_char_is_upper(int64_t c) {
  return is_between(c, UTF8PROC_CATEGORY_LU, UTF8PROC_CATEGORY_LU) || utf8proc_isupper((int32_t)c);
}
bool weft_char_is_lower(int64_t c) {
  bool is_ordinal = c == 0xaa || c == 0xba;
  return is_between(c, UTF8PROC_CATEGORY_LL, UTF8PROC_CATEGORY_LL) || is_ordinal ||
         utf8proc_islower((int32_t)c);
}
bool weft_char_is_whitespace(int64_t c) { return weft_is_whitespace((uint32_t)c); }

WeftArray *weft_char_category(int64_t c) {
  return weft_string_from_utf8(utf8proc_category_string((int32_t)c), 2);
}

enum {
  SHARP_S = 0xdf,
  DOTTED_I = 0x130,
  DOT_ABOVE = 0x307,
  CAPITAL_SIGMA = 0x3a3,
  FINAL_SIGMA = 0x3c2,
  LONGEST_FOLDING = 3
};

// utf8proc pairs ß with ẞ, which Unicode's own simple mapping does not.
int64_t weft_char_upcase(int64_t c) { return c == SHARP_S ? c : utf8proc_toupper((int32_t)c); }
int64_t weft_char_titlecase(int64_t c) { return c == SHARP_S ? c : utf8proc_totitle((int32_t)c); }
int64_t weft_char_downcase(int64_t c) { return utf8proc_tolower((int32_t)c); }

static int fold(uint32_t c, int32_t folded[LONGEST_FOLDING]) {
  return (int)utf8proc_decompose_char((int32_t)c, folded, LONGEST_FOLDING, UTF8PROC_CASEFOLD, NULL);
}

// Where the full folding is several characters, the simple one is the lower case, except for İ.
int64_t weft_char_foldcase(int64_t c) {
  int32_t folded[LONGEST_FOLDING];
  return fold(c, folded) == 1 ? folded[0] : c == DOTTED_I ? c : weft_char_downcase(c);
}

static bool is_cased(int64_t c) { return weft_char_is_lower(c) || weft_char_is_upper(c); }

typedef void CaseMapping(WeftText *out, const WeftArray *string, int64_t index);

// A letter with no capital of its own, such as ß or ﬁ, becomes those of its folding.
static void add_upper(WeftText *out, const WeftArray *string, int64_t index) {
  uint32_t c = weft_string_at(string, index);
  if (weft_char_upcase(c) != c || !weft_char_is_lower(c))
    return weft_text_add_char(out, weft_char_upcase(c));
  int32_t folded[LONGEST_FOLDING];
  int count = fold(c, folded);
  for (int i = 0; i < count; i++) weft_text_add_char(out, weft_char_upcase(folded[i]));
}

static void add_lower(WeftText *out, const WeftArray *string, int64_t index) {
  uint32_t c = weft_string_at(string, index);
  bool is_final = c == CAPITAL_SIGMA && index > 0 && is_cased(weft_string_at(string, index - 1)) &&
                  (index + 1 == string->length || !is_cased(weft_string_at(string, index + 1)));
  weft_text_add_char(out, is_final ? FINAL_SIGMA : weft_char_downcase(c));
  if (c == DOTTED_I) weft_text_add_char(out, DOT_ABOVE);
}

static void add_folded(WeftText *out, const WeftArray *string, int64_t index) {
  int32_t folded[LONGEST_FOLDING];
  int count = fold(weft_string_at(string, index), folded);
  for (int i = 0; i < count; i++) weft_text_add_char(out, folded[i]);
}

static bool is_inside_words(uint32_t c) {
  return c == '\'' || c == '.' || c == ':' || c == 0x2019 || weft_char_is_numeric(c) ||
         is_between(c, UTF8PROC_CATEGORY_MN, UTF8PROC_CATEGORY_MN);
}

static void add_title(WeftText *out, const WeftArray *string, int64_t index) {
  uint32_t c = weft_string_at(string, index);
  if (!is_cased(c)) return weft_text_add_char(out, c);
  int64_t before = index - 1;
  while (before >= 0 && is_inside_words(weft_string_at(string, before))) before--;
  if (before >= 0 && is_cased(weft_string_at(string, before))) return add_lower(out, string, index);
  if (c == SHARP_S) return weft_text_add_ascii(out, "Ss");
  weft_text_add_char(out, weft_char_titlecase(c));
}

static WeftArray *map_case(const WeftArray *string, CaseMapping *add) {
  WeftText out = WEFT_LOCAL_TEXT;
  for (int64_t i = 0; i < string->length; i++) add(&out, string, i);
  return weft_text_to_string(&out);
}

// An ASCII string has the case of its letters from `first` on flipped; any other goes to `add`.
static WeftArray *change_case(const WeftArray *string, uint8_t first, CaseMapping *add) {
  if (weft_layout(string) != WEFT_U8) return map_case(string, add);
  WeftArray *result = weft_array_new(WEFT_U8, string->length);
  const uint8_t *from = string->data;
  uint8_t *to = result->data, seen = 0;
  for (int64_t i = 0, length = string->length; i < length; i++) {
    seen |= from[i];
    to[i] = from[i] ^ ((uint8_t)(from[i] - first) < 26 ? 'a' ^ 'A' : 0);
  }
  if (seen < 0x80) return result;
  weft_release_array(result);
  return map_case(string, add);
}

WeftArray *weft_string_upcase(WeftArray *string) { return change_case(string, 'a', add_upper); }
WeftArray *weft_string_downcase(WeftArray *string) { return change_case(string, 'A', add_lower); }
WeftArray *weft_string_foldcase(WeftArray *string) { return change_case(string, 'A', add_folded); }
WeftArray *weft_string_titlecase(WeftArray *string) { return map_case(string, add_title); }

WeftArray *weft_string_normalize(WeftArray *string, bool composes, bool by_compatibility) {
  WeftText text = WEFT_LOCAL_TEXT;
  weft_text_add_string(&text, string);
  utf8proc_option_t options = UTF8PROC_STABLE | (by_compatibility ? UTF8PROC_COMPAT : 0) |
                              (composes ? UTF8PROC_COMPOSE : UTF8PROC_DECOMPOSE);
  uint8_t *normal;
  utf8proc_ssize_t size =
      utf8proc_map((uint8_t *)text.bytes, (utf8proc_ssize_t)text.size, &normal, options);
  weft_text_free(&text);
  if (size < 0) weft_fail_memory();
  WeftArray *result = weft_string_from_utf8(normal, size);
  free(normal);
  return result;
}
