// The written forms of the values that hold no others.
#include "io/port.h"
#include "io/print.h"

#include <ctype.h>

const WeftCharName weft_char_names[] = {
    {"nul", 0},       {"backspace", '\b'}, {"tab", '\t'},  {"newline", '\n'}, {"vtab", '\v'},
    {"page", '\f'},   {"return", '\r'},    {"space", ' '}, {"rubout", 0x7f},  {"null", 0},
    {"delete", 0x7f}, {"linefeed", '\n'},  {NULL, 0},
};

static bool is_graphic(uint32_t c) {
  return c < 0x80 ? c > ' ' && c < 0x7f : weft_char_is_graphic(c);
}

static bool is_blank(uint32_t c) {
  return c == ' ' || (c > 0x85 && c != 0x2028 && c != 0x2029 && weft_is_whitespace(c));
}

static void add_code(WeftText *out, uint32_t c) {
  weft_text_add_format(out, c > 0xffff ? "\\U%08X" : "\\u%04X", c);
}

static void write_char(WeftText *out, uint32_t c) {
  weft_text_add_byte(out, '#');
  for (const WeftCharName *named = weft_char_names; named->name; named++)
    if (named->code == c) return weft_text_add_format(out, "\\%s", named->name);
  if (!is_graphic(c)) return add_code(out, c);
  weft_text_add_byte(out, '\\');
  weft_text_add_char(out, c);
}

static void write_text(WeftText *out, WeftValue text) {
  static const char escapable[] = WEFT_ESCAPED_CHARS;
  bool is_bytes = text.tag == WEFT_BYTES;
  weft_text_add_ascii(out, is_bytes ? "#\"" : "\"");
  for (int64_t i = 0; i < text.array->length; i++) {
    uint32_t c = weft_string_at(text.array, i);
    const char *escaped = c && c < 0x80 ? strchr(escapable, (int)c) : NULL;
    if (escaped) {
      weft_text_add_byte(out, '\\');
      weft_text_add_byte(out, WEFT_ESCAPE_LETTERS[escaped - escapable]);
    } else if ((!is_bytes || c < 0x80) && (is_graphic(c) || is_blank(c))) {
      weft_text_add_char(out, c);
    } else if (is_bytes) {
      uint32_t next = i + 1 < text.array->length ? weft_string_at(text.array, i + 1) : 0;
      weft_text_add_format(out, next >= '0' && next <= '7' ? "\\%03o" : "\\%o", c);
    } else {
      add_code(out, c);
    }
  }
  weft_text_add_byte(out, '"');
}

// Whether the reader would take the name for a number, or for the dot of a pair.
static bool looks_numeric(const WeftArray *name) {
  if (weft_layout(name) != WEFT_U8 || name->length == 0) return false;
  const char *text = name->data;
  if (!isdigit((uint8_t)*text) && *text != '+' && *text != '-' && *text != '.') return false;
  if (name->length == 1 && *text == '.') return true;
  // Digits alone are tested here, since too many of them make the parser fail.
  int64_t start = *text == '+' || *text == '-', end = start;
  while (end < name->length && isdigit((uint8_t)text[end])) end++;
  if (end == name->length) return end > start;
  bool is_imaginary = start && end + 1 == name->length && text[end] == 'i';
  return is_imaginary || weft_is_true(weft_number_from_text(text, name->length, 10));
}

static bool needs_escape(WeftValue symbol, int64_t index) {
  const WeftArray *name = symbol.array;
  uint32_t c = weft_string_at(name, index);
  if (c == '#' && index == 0 && symbol.tag == WEFT_SYMBOL)
    return name->length == 1 || weft_string_at(name, 1) != '%';
  return c == '|' || c == '\\' || weft_is_delimiter(c);
}

static void write_name(WeftText *out, WeftValue symbol) {
  const WeftArray *name = symbol.array;
  bool quoted = symbol.tag == WEFT_SYMBOL && (name->length == 0 || looks_numeric(name));
  bool has_bar = false;
  for (int64_t i = 0; i < name->length; i++) {
    quoted |= needs_escape(symbol, i);
    has_bar |= weft_string_at(name, i) == '|';
  }
  if (quoted && !has_bar) weft_text_add_byte(out, '|');
  for (int64_t i = 0; i < name->length; i++) {
    if (has_bar && needs_escape(symbol, i)) weft_text_add_byte(out, '\\');
    weft_text_add_char(out, weft_string_at(name, i));
  }
  if (quoted && !has_bar) weft_text_add_byte(out, '|');
}

static void add_opaque(WeftText *out, const char *kind, const char *name) {
  weft_text_add_ascii(out, "#<");
  weft_text_add_ascii(out, kind);
  if (name) weft_text_add_byte(out, ':');
  if (name) weft_text_add_ascii(out, name);
  weft_text_add_byte(out, '>');
}

// The prelude's own structs have names that start with %.
static void add_opaque_struct(WeftText *out, WeftValue value, WeftStyle style) {
  const WeftRecord *record = value.record;
  const char *name = weft_shape(record)->name;
  if (!weft_is_struct(value, "%path")) return add_opaque(out, name + strspn(name, "%"), NULL);
  if (style != WEFT_DISPLAY) weft_text_add_ascii(out, "#<path:");
  weft_text_add_string(out, weft_field(record, 0).array);
  if (style != WEFT_DISPLAY) weft_text_add_byte(out, '>');
}

static void add_number(WeftText *out, WeftValue number) {
  char *room = weft_text_room(out, WEFT_NUMBER_TEXT_SIZE);
  out->size += weft_number_to_text(number, 10, room);
}

void weft_print_atom(WeftText *out, WeftValue value, WeftStyle style) {
  bool plain = style == WEFT_DISPLAY;
  switch (value.tag) {
  case WEFT_FALSE: return weft_text_add_ascii(out, "#f");
  case WEFT_TRUE: return weft_text_add_ascii(out, "#t");
  case WEFT_VOID: return add_opaque(out, "void", NULL);
  case WEFT_EOF: return add_opaque(out, "eof", NULL);
  case WEFT_UNSET: return add_opaque(out, "undefined", NULL);
  case WEFT_NULL: return weft_text_add_ascii(out, "()");
  case WEFT_INT:
  case WEFT_FLOAT:
  case WEFT_FRACTION: return add_number(out, value);
  case WEFT_CHAR: return (plain ? weft_text_add_char : write_char)(out, (uint32_t)value.integer);
  case WEFT_KEYWORD: weft_text_add_ascii(out, "#:"); __attribute__((fallthrough));
  case WEFT_SYMBOL: return plain ? weft_text_add_string(out, value.array) : write_name(out, value);
  case WEFT_STRING: return plain ? weft_text_add_string(out, value.array) : write_text(out, value);
  case WEFT_BYTES:
    return plain ? weft_text_add(out, value.array->data, value.array->length)
                 : write_text(out, value);
  case WEFT_STRUCT: return add_opaque_struct(out, value, style);
  case WEFT_PROCEDURE: return add_opaque(out, "procedure", weft_shape(value.record)->name);
  case WEFT_PORT: {
    const WeftPort *port = value.pointer;
    return add_opaque(out, port->is_input ? "input-port" : "output-port", port->name);
  }
  case WEFT_REGEXP: {
    const WeftRegexp *regexp = value.pointer;
    weft_text_add_ascii(out, regexp->is_px ? "#px" : "#rx");
    return write_text(out, regexp->source);
  }
  default: {
    const char *name = ((WeftForeign *)value.pointer)->class->name;
    return add_opaque(out, name ? name : "handle", NULL);
  }
  }
}
