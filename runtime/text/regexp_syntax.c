// Every literal is written as a code and every class is spelt out, so nothing depends on where the
// two syntaxes disagree.
#include "text/regexp_syntax.h"

#include <ctype.h>

enum { END = -1, MAX_NESTING = 200 };

typedef struct {
  WeftText *out;
  const WeftArray *source;
  int64_t at;
  bool is_px, wide_classes;
  uint32_t largest;
  int depth;
  const char *problem;
} Translator;

static int32_t peek_at(const Translator *t, int64_t ahead) {
  bool has_more = !t->problem && t->at + ahead < t->source->length;
  return has_more ? (int32_t)weft_string_at(t->source, t->at + ahead) : END;
}
static int32_t peek(const Translator *t) { return peek_at(t, 0); }
static int32_t take(Translator *t) {
  int32_t c = peek(t);
  t->at++;
  return c;
}
static bool accept(Translator *t, const char *text) {
  int64_t size = 0;
  for (; text[size]; size++)
    if (peek_at(t, size) != text[size]) return false;
  t->at += size;
  return true;
}
static void refuse(Translator *t, const char *problem) {
  if (!t->problem) t->problem = problem;
}

static void emit(Translator *t, const char *text) { weft_text_add_ascii(t->out, text); }
static bool is_letter(int32_t c) { return c > 0 && c < 0x80 && isalpha(c); }
static bool is_digit(int32_t c) { return c >= '0' && c <= '9'; }
static void copy_digits(Translator *t) {
  while (is_digit(peek(t))) weft_text_add_byte(t->out, take(t));
}

// ---- Classes ----

// Each is the two ends of some ranges, in ascending order.
static const struct {
  const char *name, *ranges;
} classes[] = {
    {"\\d", "09"},           {"\\w", "09AZ__az"},
    {"\\s", "\t\n\f\r  "},   {"[:alpha:]", "AZaz"},
    {"[:upper:]", "AZ"},     {"[:lower:]", "az"},
    {"[:digit:]", "09"},     {"[:xdigit:]", "09AFaf"},
    {"[:alnum:]", "09AZaz"}, {"[:word:]", "09AZ__az"},
    {"[:blank:]", "\t\t  "}, {"[:space:]", "\t\n\f\r  "},
    {"[:graph:]", "!~"},     {"[:print:]", "\t\t ~"},
    {"[:cntrl:]", "\1\37"},  {"[:ascii:]", "\1\177"},
};

static void emit_range(Translator *t, uint32_t low, uint32_t high) {
  if (high > t->largest) high = t->largest;
  if (low <= high) weft_text_add_format(t->out, "\\x{%x}-\\x{%x}", low, high);
}

static void emit_ranges(Translator *t, const char *ranges, bool complement) {
  uint32_t next = 0;
  for (; *ranges; ranges += 2) {
    uint32_t low = ranges[0] == 1 ? 0 : ranges[0]; // a C string cannot start at 0
    complement ? emit_range(t, next, low - 1) : emit_range(t, low, ranges[1]);
    next = ranges[1] + 1;
  }
  if (complement) emit_range(t, next, t->largest);
}

static void property(Translator *t, bool complement) {
  complement ^= accept(t, "^");
  emit(t, complement ? "\\P{" : "\\p{");
  if (accept(t, "."))
    emit(t, "Any");
  else
    while (is_letter(peek(t)) || peek(t) == '&') weft_text_add_byte(t->out, take(t));
  if (!accept(t, "}")) refuse(t, "a \\p{ has no }");
  emit(t, "}");
}

// If a named class is next, writes its members as they stand between brackets.
static bool named_class(Translator *t, bool in_brackets) {
  if (!t->is_px) return false;
  if (accept(t, "\\p{") || accept(t, "\\P{")) {
    property(t, peek_at(t, -2) == 'P');
    return true;
  }
  for (size_t i = 0; i < sizeof classes / sizeof *classes; i++) {
    const char *name = classes[i].name;
    bool is_escape = *name == '\\';
    bool complement = is_escape && accept(t, (char[]){'\\', (char)toupper(name[1]), 0});
    if (!complement && !((is_escape || in_brackets) && accept(t, name))) continue;
    emit_ranges(t, classes[i].ranges, complement);
    return true;
  }
  return false;
}

static int32_t bracket_char(Translator *t) {
  if (t->is_px && accept(t, "\\") && is_letter(peek(t))) refuse(t, "it has an unknown escape");
  if (peek(t) == END) refuse(t, "a [ has no ]");
  return take(t);
}

static void brackets(Translator *t) {
  size_t start = t->out->size;
  bool complement = accept(t, "^");
  emit(t, complement ? "[^" : "[");
  size_t members = t->out->size;
  do {
    if (named_class(t, true)) continue;
    int32_t low = bracket_char(t), high = low;
    if (peek_at(t, 1) != ']' && accept(t, "-")) high = bracket_char(t);
    if (high < low) refuse(t, "a range in brackets runs backwards");
    emit_range(t, low, high);
  } while (!t->problem && !accept(t, "]"));
  if (t->out->size > members) return emit(t, "]");
  t->out->size = start; // no member can occur in the subject
  emit(t, complement ? "(?s:.)" : "(?:(?!))");
}

// ---- Atoms and sequences ----

static void literal(Translator *t, int32_t c) {
  if (is_letter(c)) return weft_text_add_byte(t->out, c);
  weft_text_add_format(t->out, (uint32_t)c > t->largest ? "(?:(?!))" : "\\x{%x}", c);
}

#define WORD "(?-i:[0-9A-Z_a-z])"
#define WORD_EDGE "(?<=" WORD ")(?!" WORD ")|(?<!" WORD ")(?=" WORD ")"

static void escape(Translator *t) {
  size_t start = t->out->size;
  emit(t, "[");
  if (named_class(t, false)) return emit(t, "]");
  t->out->size = start;
  take(t);
  if (!t->is_px) return literal(t, peek(t) == END ? 0 : take(t));
  if (accept(t, "b")) return emit(t, t->wide_classes ? "(?=" WORD_EDGE ")" : "\\b");
  if (accept(t, "B")) return emit(t, t->wide_classes ? "(?!" WORD_EDGE ")" : "\\B");
  if (peek(t) == END || is_letter(peek(t))) return refuse(t, "it has an unknown escape");
  if (!is_digit(peek(t))) return literal(t, take(t));
  emit(t, "\\g{");
  copy_digits(t);
  emit(t, "}");
}

static void sequence(Translator *t, bool by_lines);

// Reads the modes of (?i-m: and the like. Multi mode is kept here and not passed on, since in
// Racket it governs . as well as ^ and $.
static void modes(Translator *t, bool *by_lines) {
  const char *opener = "(?:";
  while (!t->problem && !accept(t, ":")) {
    bool on = !accept(t, "-");
    int32_t mode = take(t);
    if (mode == 'i')
      opener = on ? "(?i:" : "(?-i:";
    else if (mode == 'm' || mode == 's')
      *by_lines = on == (mode == 'm');
    else
      refuse(t, "a (? is followed by no known form");
  }
  emit(t, opener);
}

static void group_opener(Translator *t, bool *by_lines) {
  static const char *const shared[] = {"(?>", "(?=", "(?!", "(?<=", "(?<!"};
  for (size_t i = 0; i < sizeof shared / sizeof *shared; i++)
    if (accept(t, shared[i] + 1)) return emit(t, shared[i]);
  if (!accept(t, "?")) return emit(t, "(");
  if (peek(t) != '(') return modes(t, by_lines);
  emit(t, "(?"); // a condition: a look-around, or else the number of a group
  if (!is_digit(peek_at(t, 1))) return;
  weft_text_add_byte(t->out, take(t));
  copy_digits(t);
  if (!accept(t, ")")) refuse(t, "a condition has no )");
  emit(t, ")");
}

static void group(Translator *t, bool by_lines) {
  if (++t->depth > MAX_NESTING) return refuse(t, "its groups are nested more than 200 deep");
  group_opener(t, &by_lines);
  sequence(t, by_lines);
  if (!accept(t, ")")) refuse(t, "a ( has no )");
  emit(t, ")");
  t->depth--;
}

static void atom(Translator *t, bool by_lines) {
  if (peek(t) == '\\') return escape(t);
  int32_t c = take(t);
  switch (c) {
  case '(': return group(t, by_lines);
  case '[': return brackets(t);
  case '.': return emit(t, by_lines ? "[^\\n]" : ".");
  case '^': return emit(t, by_lines ? "(?m:^)" : "(?:\\A)");
  case '$': return emit(t, by_lines ? "(?m:$)" : "(?:\\z)");
  case '*':
  case '+':
  case '?': return refuse(t, "a *, + or ? has nothing to repeat");
  default:
    if (t->is_px && (c == '{' || c == '}' || c == ']')) refuse(t, "a {, } or ] needs a backslash");
    return literal(t, c);
  }
}

static void repetition(Translator *t) {
  if (peek(t) == '*' || peek(t) == '+' || peek(t) == '?') {
    weft_text_add_byte(t->out, take(t));
  } else if (t->is_px && accept(t, "{")) {
    emit(t, peek(t) == '}' ? "{0," : "{0"); // PCRE2 needs the lower bound
    copy_digits(t);
    if (accept(t, ",")) emit(t, ",");
    copy_digits(t);
    if (!accept(t, "}")) refuse(t, "a { has no }");
    emit(t, "}");
  } else {
    return;
  }
  if (accept(t, "?")) emit(t, "?");
}

static void sequence(Translator *t, bool by_lines) {
  while (peek(t) != END && peek(t) != ')') {
    if (accept(t, "|")) {
      emit(t, "|");
      continue;
    }
    atom(t, by_lines);
    repetition(t);
  }
}

const char *weft_translate_regexp(WeftText *out, const WeftRegexp *regexp, uint32_t largest,
                                  bool wide_classes) {
  Translator t = {.out = out,
                  .source = regexp->source.array,
                  .is_px = regexp->is_px,
                  .wide_classes = wide_classes,
                  .largest = largest};
  sequence(&t, false);
  if (peek(&t) != END) refuse(&t, "a ) has no (");
  return t.problem;
}
