// The reader's actions for symbols, characters and strings.
#include "syntax/reader.h"

#include <string.h>

enum { MAX_CHARACTER = 0x10FFFF };

// Where a character has two names, the first is the one that is written.
static const struct {
  const char *name;
  uint32_t character;
} character_names[] = {
    {"nul", 0},   {"null", 0},  {"backspace", 8}, {"tab", 9},    {"newline", 10}, {"linefeed", 10},
    {"vtab", 11}, {"page", 12}, {"return", 13},   {"space", 32}, {"rubout", 127}, {"delete", 127},
};

const char *character_name(uint32_t character) {
  for (size_t i = 0; i < G_N_ELEMENTS(character_names); i++)
    if (character_names[i].character == character) return character_names[i].name;
  return NULL;
}

// The token without its first `skip` bytes. It lasts until the next token.
static char *token(Reader *r, int skip) {
  Span span = reader_span(r);
  g_string_truncate(r->text, 0);
  g_string_append_len(r->text, r->source->text + span.start + skip, span.end - span.start - skip);
  return r->text->str;
}

static bool end_name(Reader *r, DatumKind kind, char *word) {
  char *out = word;
  bool in_bars = false;
  for (const char *p = word; *p; p++) {
    if (*p == '|' && !r->source->is_library)
      in_bars = !in_bars;
    else
      *out++ = *(*p == '\\' && !in_bars && p[1] ? ++p : p);
  }
  *out = '\0';
  return reader_finish(r, (Datum){.kind = kind, .symbol = {.name = g_intern_string(word)}});
}

bool end_keyword(Reader *r) { return end_name(r, DATUM_KEYWORD, token(r, strlen("#:"))); }

bool end_atom(Reader *r) {
  char *word = token(r, 0);
  Datum number;
  switch (parse_number(word, &number)) {
  case NUMBER_OK: return reader_finish(r, number);
  case NUMBER_TOO_BIG: return reader_reject(r, "this number overflows weft's 64-bit integers");
  case NUMBER_OVER_ZERO: return reader_reject(r, "this fraction divides by zero");
  case NUMBER_COMPLEX: return reader_reject(r, "weft does not support complex numbers");
  case NUMBER_NONE: break;
  }
  if (word[0] == '#' && word[1] != '%') return reader_reject(r, "cannot read `%s`", word);
  return end_name(r, DATUM_SYMBOL, word);
}

bool end_boolean(Reader *r, bool value) {
  return reader_finish(r, (Datum){.kind = DATUM_BOOLEAN, .boolean = value});
}

// Reads up to `limit` digits. The result is -1 if there is none.
static int64_t read_digits(const char **p, int radix, int limit) {
  int64_t value = -1;
  for (; limit > 0 && g_ascii_isxdigit(**p) && g_ascii_xdigit_value(**p) < radix; limit--, ++*p)
    value = MAX(value, 0) * radix + g_ascii_xdigit_value(**p);
  return value;
}

static bool is_character(int64_t code) {
  return code >= 0 && code <= MAX_CHARACTER && g_unichar_validate(code);
}

static int64_t character_code(const char *name) {
  if (g_utf8_strlen(name, -1) == 1) return g_utf8_get_char(name);
  for (size_t i = 0; i < G_N_ELEMENTS(character_names); i++)
    if (g_ascii_strcasecmp(character_names[i].name, name) == 0) return character_names[i].character;
  bool is_hexadecimal = g_ascii_tolower(*name) == 'u';
  name += is_hexadecimal;
  int64_t code = read_digits(&name, is_hexadecimal ? 16 : 8, 8);
  return *name ? -1 : code;
}

bool end_character(Reader *r) {
  const char *name = token(r, strlen("#\\"));
  int64_t code = character_code(name);
  if (!is_character(code)) return reader_reject(r, "`#\\%s` is not a character", name);
  return reader_finish(r, (Datum){.kind = DATUM_CHAR, .character = code});
}

// After \u, two escapes may be the halves of a surrogate pair.
static int64_t read_short_unicode(const char **p) {
  int64_t high = read_digits(p, 16, 4);
  if (high < 0xD800 || high > 0xDBFF || !g_str_has_prefix(*p, "\\u")) return high;
  *p += 2;
  int64_t low = read_digits(p, 16, 4);
  return low < 0xDC00 || low > 0xDFFF ? -1 : 0x10000 + ((high - 0xD800) << 10) + (low - 0xDC00);
}

// Reads what follows a backslash. The result is -1 if that is no escape.
static int64_t read_escape(const char **p) {
  static const char letters[] = "abtnvfre\"'\\", meanings[] = "\a\b\t\n\v\f\r\033\"'\\";
  if (g_ascii_isdigit(**p)) return read_digits(p, 8, **p <= '3' ? 3 : 2);
  char letter = **p;
  *p = g_utf8_next_char(*p);
  if (letter == 'x') return read_digits(p, 16, 2);
  if (letter == 'u') return read_short_unicode(p);
  if (letter == 'U') return read_digits(p, 16, 8);
  const char *known = strchr(letters, letter);
  return known ? meanings[known - letters] : -1;
}

static void reject_piece(Reader *r, const char *start, const char *end, const char *problem) {
  Span span = {r->source, start - r->source->text, end - r->source->text};
  Diagnostic *error = diag_error(r->cx, span, "`%.*s` %s", (int)(end - start), start, problem);
  if (*start == '\\') diag_hint(r->cx, error, "write `\\\\` for a backslash");
}

static bool end_text(Reader *r, DatumKind kind, const char *bytes, size_t size) {
  char *copy = memcpy(arena_alloc(r->cx, size + 1), bytes, size);
  return reader_finish(r, (Datum){.kind = kind, .text = {copy, size}});
}

static bool end_escaped_text(Reader *r, DatumKind kind, int skip) {
  const char *p = r->source->text + reader_span(r).start + skip;
  const char *end = r->stopped ? p : r->source->text + r->position - 1;
  g_string_truncate(r->text, 0);
  while (p < end) {
    const char *start = p;
    int64_t code = g_utf8_get_char(p);
    p = g_utf8_next_char(p);
    if (code == '\\' && *p == '\n') {
      p++;
      continue;
    }
    if (code == '\\') code = read_escape(&p);
    if (!is_character(code))
      reject_piece(r, start, p, "is not an escape that a string may hold");
    else if (kind == DATUM_STRING)
      g_string_append_unichar(r->text, code);
    else if (code <= UINT8_MAX)
      g_string_append_c(r->text, (char)code);
    else
      reject_piece(r, start, p, "is not a byte");
  }
  return end_text(r, kind, r->text->str, r->text->len);
}

bool end_string(Reader *r) { return end_escaped_text(r, DATUM_STRING, 1); }

bool end_bytes(Reader *r) { return end_escaped_text(r, DATUM_BYTES, 2); }

// The rest of the line after #<< is the line that ends the string.
bool end_here_string(Reader *r) {
  const char *tag = r->source->text + r->position;
  size_t size = strcspn(tag, "\n");
  for (const char *line = strchr(tag, '\n'); line; line = strchr(line + 1, '\n')) {
    if (strcspn(line + 1, "\n") != size || memcmp(line + 1, tag, size) != 0) continue;
    const char *body = MIN(tag + size + 1, line);
    r->position = r->here_string_end = line + 1 + size - r->source->text;
    return end_text(r, DATUM_STRING, body, line - body);
  }
  unclosed(r, "string", arena_printf(r->cx, "%.*s", (int)size, tag));
  return end_text(r, DATUM_STRING, "", 0);
}
