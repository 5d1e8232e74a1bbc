// Datums as text that reads back as the same datum.
#include "syntax/reader.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

static void write_float(GString *out, double value) {
  if (!isfinite(value)) {
    g_string_append(out, isnan(value) ? "+nan.0" : value < 0 ? "-inf.0" : "+inf.0");
    return;
  }
  static const char *const formats[] = {"%.15g", "%.16g", "%.17g"};
  char text[G_ASCII_DTOSTR_BUF_SIZE];
  for (size_t i = 0; i < G_N_ELEMENTS(formats); i++)
    if (g_ascii_strtod(g_ascii_formatd(text, sizeof text, formats[i], value), NULL) == value) break;
  g_string_append_printf(out, "%s%s", text, strpbrk(text, ".e") ? "" : ".0");
}

static void write_character(GString *out, uint32_t character) {
  g_string_append(out, "#\\");
  if (character_name(character))
    g_string_append(out, character_name(character));
  else if (g_unichar_isgraph(character))
    g_string_append_unichar(out, character);
  else
    g_string_append_printf(out, character > 0xFFFF ? "U%08X" : "u%04X", character);
}

static void write_text(GString *out, const Datum *text) {
  static const char escaped[] = "\a\b\t\n\v\f\r\033\"\\", letters[] = "abtnvfre\"\\";
  bool is_bytes = text->kind == DATUM_BYTES;
  g_string_append(out, is_bytes ? "#\"" : "\"");
  for (size_t i = 0; i < text->text.size; i++) {
    unsigned char byte = text->text.bytes[i];
    const char *known = byte ? strchr(escaped, byte) : NULL;
    if (known)
      g_string_append_printf(out, "\\%c", letters[known - escaped]);
    else if (g_ascii_iscntrl(byte) || (is_bytes && byte >= 0x80))
      g_string_append_printf(out, is_bytes ? "\\%03o" : "\\u%04X", byte);
    else
      g_string_append_c(out, (char)byte);
  }
  g_string_append_c(out, '"');
}

static void write_name(GString *out, const char *name) {
  static const char special[] = "()[]{}\",'`;|\\ \t\n\r\f\v";
  Datum number;
  bool is_plain = *name && !strpbrk(name, special) && !g_str_equal(name, ".") &&
                  (name[0] != '#' || name[1] == '%') && parse_number(name, &number) == NUMBER_NONE;
  if (is_plain || !strchr(name, '|')) {
    g_string_append_printf(out, is_plain ? "%s" : "|%s|", name);
    return;
  }
  for (const char *p = name; *p; p++)
    g_string_append_printf(out, strchr(special, *p) || *p == '#' ? "\\%c" : "%c", *p);
}

static void write_items(GString *out, const char *opener, const Datum *list) {
  g_string_append(out, opener);
  for (int i = 0; i < list->list.count; i++) {
    if (i > 0) g_string_append_c(out, ' ');
    datum_write(out, list->list.items[i]);
  }
  if (list->list.tail) datum_write(g_string_append(out, " . "), list->list.tail);
  g_string_append_c(out, ')');
}

void datum_write(GString *out, const Datum *datum) {
  switch (datum->kind) {
  case DATUM_INTEGER: g_string_append_printf(out, "%" PRId64, datum->integer); break;
  case DATUM_FRACTION:
    g_string_append_printf(out, "%" PRId64 "/%" PRId64, datum->fraction.numerator,
                           datum->fraction.denominator);
    break;
  case DATUM_FLOAT: write_float(out, datum->real); break;
  case DATUM_BOOLEAN: g_string_append(out, datum->boolean ? "#t" : "#f"); break;
  case DATUM_CHAR: write_character(out, datum->character); break;
  case DATUM_STRING:
  case DATUM_BYTES: write_text(out, datum); break;
  case DATUM_SYMBOL: write_name(out, datum->symbol.name); break;
  case DATUM_KEYWORD: write_name(g_string_append(out, "#:"), datum->symbol.name); break;
  case DATUM_LIST: write_items(out, "(", datum); break;
  case DATUM_VECTOR: write_items(out, "#(", datum); break;
  case DATUM_BOX: datum_write(g_string_append(out, "#&"), datum->list.items[0]); break;
  case DATUM_VOID: g_string_append(out, "#<void>"); break;
  case DATUM_EOF: g_string_append(out, "#<eof>"); break;
  case DATUM_UNSET: g_string_append(out, "#<unset>"); break;
  }
}
