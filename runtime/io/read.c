// Racket's `read`, for data at run time: lists, vectors, boxes and every kind of atom.
#include "io/port.h"
#include "io/print.h"

#include <ctype.h>

enum { END = -1, BYTE_ORDER_MARK = 0xfeff, MAX_NESTING = 1000000 };

typedef struct {
  WeftPort *port;
  int depth;
} Reader;

static _Noreturn void refuse(const Reader *r, const char *problem) {
  weft_fail("%s, in the input from %s", problem, r->port->name);
}

static int32_t code_of(WeftValue c) { return c.tag == WEFT_EOF ? END : (int32_t)c.integer; }
static int32_t peek(Reader *r) { return code_of(weft_peek_char(r->port, 0)); }
static int32_t peek_second(Reader *r) { return code_of(weft_peek_char(r->port, 1)); } // after ASCII
static int32_t take(Reader *r) { return code_of(weft_read_char(r->port)); }

static bool accept(Reader *r, const char *text) {
  int size = 0;
  for (; text[size]; size++)
    if (code_of(weft_peek_char(r->port, size)) != text[size]) return false;
  while (size--) take(r);
  return true;
}

static int32_t take_before_end(Reader *r, const char *problem) {
  int32_t c = take(r);
  if (c == END) refuse(r, problem);
  return c;
}

static bool ends_token(int32_t c) { return c == END || weft_is_delimiter(c); }
static bool is_in(int32_t c, const char *set) { return c > 0 && c < 0x80 && strchr(set, c); }

static WeftValue read_datum(Reader *r);

static WeftValue read_required(Reader *r) {
  WeftValue datum = read_datum(r);
  if (datum.tag == WEFT_EOF) refuse(r, "the input ends where a datum should follow");
  return datum;
}

static void skip_block_comment(Reader *r) {
  for (int64_t open = 1; open > 0;) {
    if (accept(r, "|#"))
      open--;
    else if (accept(r, "#|"))
      open++;
    else
      take_before_end(r, "a #| comment is not closed");
  }
}

// Skips white space and comments, and gives the character that follows them.
static int32_t skip_atmosphere(Reader *r) {
  for (;;) {
    int32_t c = peek(r);
    if (c == ';')
      while (c != '\n' && c != END) c = take(r);
    else if (c == BYTE_ORDER_MARK || (c != END && weft_is_whitespace(c)))
      take(r);
    else if (c == '#' && accept(r, "#|"))
      skip_block_comment(r);
    else if (c == '#' && accept(r, "#;"))
      weft_release(read_required(r));
    else
      return c;
  }
}

// ---- Atoms ----

// Adds the characters up to a delimiter. Gives whether any was quoted by \ or bars.
static bool read_token(Reader *r, WeftText *token) {
  bool quoted = false, in_bars = false;
  while (in_bars || !ends_token(peek(r))) {
    int32_t c = take_before_end(r, "a | is not closed");
    quoted |= c == '|' || c == '\\';
    if (c == '|')
      in_bars = !in_bars;
    else
      weft_text_add_char(token, c == '\\' && !in_bars ? take_before_end(r, "a \\ ends it") : c);
  }
  return quoted;
}

static WeftValue intern(WeftText *token, uint32_t tag) {
  WeftArray *name = weft_text_to_string(token);
  WeftValue symbol = weft_tagged(tag, weft_intern(name));
  weft_release_array(name);
  return symbol;
}

static bool is_token(const WeftText *token, const char *text) {
  return token->size == strlen(text) && memcmp(token->bytes, text, token->size) == 0;
}

static WeftValue read_word(Reader *r) {
  WeftText token = WEFT_LOCAL_TEXT;
  bool is_marked = peek(r) == '#' && peek_second(r) != '%';
  if (read_token(r, &token) && !is_marked) return intern(&token, WEFT_SYMBOL);
  if (is_token(&token, ".")) refuse(r, "a . is out of place");
  if (is_token(&token, "#t") || is_token(&token, "#T") || is_token(&token, "#true"))
    return weft_bool(true);
  if (is_token(&token, "#f") || is_token(&token, "#F") || is_token(&token, "#false"))
    return weft_bool(false);
  WeftValue number = weft_number_from_text(token.bytes, token.size, 10);
  if (!weft_is_true(number) && !is_marked) return intern(&token, WEFT_SYMBOL);
  if (!weft_is_true(number))
    weft_fail("cannot read %s, in the input from %s", weft_text_to_c(&token), r->port->name);
  weft_text_free(&token);
  return number;
}

// Up to `most` digits, of which there must be one.
static uint32_t read_code(Reader *r, int radix, int most) {
  const char *digits = radix == 8 ? "01234567" : "0123456789abcdefABCDEF";
  if (!is_in(peek(r), digits)) refuse(r, "an escape lacks its digits");
  uint32_t code = 0;
  for (; most > 0 && is_in(peek(r), digits); most--) {
    int digit = tolower(take(r));
    code = code * radix + (digit <= '9' ? digit - '0' : digit - 'a' + 10);
  }
  return code;
}

static uint32_t checked_char(Reader *r, uint32_t code) {
  if (code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff))
    refuse(r, "an escape stands for no character");
  return code;
}

static uint32_t read_escape(Reader *r) {
  static const char letters[] = WEFT_ESCAPE_LETTERS;
  if (is_in(peek(r), "01234567")) return read_code(r, 8, 3);
  int32_t c = take(r);
  if (is_in(c, letters)) return WEFT_ESCAPED_CHARS[strchr(letters, c) - letters];
  if (c == '\'') return c;
  if (!is_in(c, "xuU")) refuse(r, "a string has an unknown escape");
  uint32_t code = read_code(r, 16, c == 'x' ? 2 : c == 'u' ? 4 : 8);
  if (code >= 0xd800 && code < 0xdc00 && accept(r, "\\u")) // a surrogate pair
    code = 0x10000 + ((code - 0xd800) << 10) + (read_code(r, 16, 4) - 0xdc00);
  return checked_char(r, code);
}

static WeftValue read_text(Reader *r, uint32_t tag) {
  WeftText text = WEFT_LOCAL_TEXT;
  for (uint32_t c; (c = take_before_end(r, "a string is not closed")) != '"';) {
    if (c == '\\' && (accept(r, "\r\n") || accept(r, "\n"))) continue;
    weft_text_add_char(&text, c == '\\' ? read_escape(r) : c);
  }
  WeftArray *string = weft_text_to_string(&text);
  if (tag == WEFT_BYTES && weft_layout(string) != WEFT_U8)
    refuse(r, "a byte string has a character above 255");
  return weft_tagged(tag, string);
}

static bool is_letter(int32_t c) { return c > 0 && c < 0x80 && isalpha(c); }

static WeftValue read_character(Reader *r) {
  if (is_in(peek(r), "0123") && is_in(peek_second(r), "01234567"))
    return weft_char(read_code(r, 8, 3));
  int32_t c = take_before_end(r, "a #\\ ends it");
  if (is_in(c, "uU") && is_in(peek(r), "0123456789abcdefABCDEF"))
    return weft_char(checked_char(r, read_code(r, 16, c == 'u' ? 4 : 8)));
  if (!is_letter(c) || !is_letter(peek(r))) return weft_char(c);
  char name[16] = {(char)c};
  for (size_t i = 1; i + 1 < sizeof name && is_letter(peek(r)); i++) name[i] = (char)take(r);
  for (const WeftCharName *named = weft_char_names; named->name; named++)
    if (strcasecmp(named->name, name) == 0) return weft_char(named->code);
  refuse(r, "a character has an unknown name");
}

// ---- Compound data ----

// Reads from an opener to its closer. `tail` is NULL where a dot is not allowed.
static WeftArray *read_items(Reader *r, WeftValue *tail) {
  int32_t opener = take(r), closer = opener == '(' ? ')' : opener == '[' ? ']' : '}';
  WeftArray *items = weft_builder_new(WEFT_BOXED);
  for (int32_t c; (c = skip_atmosphere(r)) != closer;) {
    if (c == END) refuse(r, "a list is not closed");
    if (c == '.' && tail && items->length && ends_token(peek_second(r))) {
      take(r);
      *tail = read_required(r);
      if (skip_atmosphere(r) != closer) refuse(r, "a . is out of place");
    } else {
      weft_push(items, read_datum(r));
    }
  }
  take(r);
  return items;
}

static WeftValue read_list(Reader *r) {
  WeftValue list = weft_null();
  WeftArray *items = read_items(r, &list);
  if (list.tag == WEFT_NULL) return weft_builder_to_list(items);
  while (items->length) list = weft_cons(weft_element(items, --items->length), list);
  weft_release_array(items);
  return list;
}

static WeftValue read_box(Reader *r) {
  WeftValue content = read_required(r);
  WeftRecord *box = weft_record_new(WEFT_SHAPE_BOX, 1);
  weft_field_init(box, 0, content);
  return weft_tagged(WEFT_BOX, box);
}

static WeftValue read_marked(Reader *r) {
  if (accept(r, "#\\")) return read_character(r);
  if (accept(r, "#\"")) return read_text(r, WEFT_BYTES);
  if (accept(r, "#&")) return read_box(r);
  if (accept(r, "#:")) {
    WeftText token = WEFT_LOCAL_TEXT;
    read_token(r, &token);
    return intern(&token, WEFT_KEYWORD);
  }
  if (!is_in(peek_second(r), "([{")) return read_word(r);
  take(r);
  return weft_tagged(WEFT_VECTOR, read_items(r, NULL));
}

static WeftValue read_starting_with(Reader *r, int32_t c) {
  if (c == END) return weft_constant(WEFT_EOF);
  if (is_in(c, "([{")) return read_list(r);
  if (is_in(c, ")]}")) refuse(r, "a closing bracket matches no opening one");
  if (c == '"') return take(r), read_text(r, WEFT_STRING);
  for (const WeftAbbreviation *form = weft_abbreviations; form->name; form++) {
    if (c != *form->mark || !accept(r, form->mark)) continue;
    WeftText name = WEFT_LOCAL_TEXT;
    weft_text_add_ascii(&name, form->name);
    return weft_cons(intern(&name, WEFT_SYMBOL), weft_cons(read_required(r), weft_null()));
  }
  return c == '#' ? read_marked(r) : read_word(r);
}

static WeftValue read_datum(Reader *r) {
  if (++r->depth > MAX_NESTING) refuse(r, "data are nested more than a million deep");
  WeftValue datum = read_starting_with(r, skip_atmosphere(r));
  r->depth--;
  return datum;
}

WeftValue weft_read(WeftPort *port) { return read_datum(&(Reader){.port = port}); }
