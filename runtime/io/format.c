// Racket's format strings, and values printed into strings.
#include "io/print.h"

static _Noreturn void fail_form(const WeftArray *form, const char *problem) {
  weft_fail("the format string %s %s", weft_describe(weft_tagged(WEFT_STRING, (void *)form)),
            problem);
}

// The character at `index` in lower case if it is ASCII, and 0 past the end.
static uint32_t letter_at(const WeftArray *form, int64_t index) {
  uint32_t c = index < form->length ? weft_string_at(form, index) : 0;
  return c >= 'A' && c <= 'Z' ? c + ('a' - 'A') : c;
}

// ~ before white space drops it, up to a second line end. Gives the index of the last dropped.
static int64_t skip_space(const WeftArray *form, int64_t index) {
  for (bool after_line = false; weft_is_whitespace(letter_at(form, index)); index++) {
    if (letter_at(form, index) != '\n') continue;
    if (after_line) break;
    after_line = true;
  }
  return index - 1;
}

static void print_in_radix(WeftText *out, WeftValue number, int radix) {
  if (number.tag != WEFT_INT && number.tag != WEFT_FRACTION)
    weft_fail_type("an exact number for ~b, ~o or ~x", number);
  char *room = weft_text_room(out, WEFT_NUMBER_TEXT_SIZE);
  out->size += weft_number_to_text(number, radix, room);
}

// Gives false if the letter is no directive.
static bool print_argument(WeftText *out, uint32_t letter, bool briefly, WeftValue value) {
  void (*print)(WeftText *, WeftValue, WeftStyle) = briefly ? weft_print_briefly : weft_print;
  switch (letter) {
  case 'a': print(out, value, WEFT_DISPLAY); return true;
  case 's': print(out, value, WEFT_WRITE); return true;
  case 'v': print(out, value, WEFT_PRINT); return true;
  case 'e': weft_print_briefly(out, value, WEFT_PRINT); break;
  case 'b': print_in_radix(out, value, 2); break;
  case 'o': print_in_radix(out, value, 8); break;
  case 'x': print_in_radix(out, value, 16); break;
  case 'c':
    if (value.tag != WEFT_CHAR) weft_fail_type("a character for ~c", value);
    print(out, value, WEFT_DISPLAY);
    break;
  default: return false;
  }
  return !briefly;
}

void weft_print_form(WeftText *out, const WeftArray *form, WeftValue arguments) {
  for (int64_t i = 0; i < form->length; i++) {
    uint32_t c = weft_string_at(form, i);
    if (c != '~') {
      c < 0x80 ? weft_text_add_byte(out, (int)c) : weft_text_add_char(out, c);
      continue;
    }
    c = letter_at(form, ++i);
    if (c == '~' || c == 'n' || c == '%') {
      weft_text_add_byte(out, c == '~' ? '~' : '\n');
    } else if (weft_is_whitespace(c)) {
      i = skip_space(form, i);
    } else {
      bool briefly = c == '.', is_missing = !weft_is_pair(arguments);
      if (briefly) c = letter_at(form, ++i);
      if (is_missing && c && c < 0x80 && strchr("asvebocx", (int)c))
        fail_form(form, "needs more arguments than it was given");
      if (is_missing || !print_argument(out, c, briefly, weft_car(arguments)))
        fail_form(form, "has a ~ that starts no directive; write ~~ for a tilde");
      arguments = weft_cdr(arguments);
    }
  }
  if (weft_is_pair(arguments)) fail_form(form, "needs fewer arguments than it was given");
}

WeftArray *weft_format(WeftArray *form, WeftValue arguments) {
  WeftText text = WEFT_LOCAL_TEXT;
  weft_print_form(&text, form, arguments);
  return weft_text_to_string(&text);
}

WeftArray *weft_show(WeftValue value, int64_t style) {
  WeftText text = WEFT_LOCAL_TEXT;
  weft_print(&text, value, style);
  return weft_text_to_string(&text);
}

WeftArray *weft_show_all(WeftValue values, int64_t style, WeftArray *separator) {
  WeftText text = WEFT_LOCAL_TEXT;
  WEFT_EACH_PAIR(rest, values) {
    weft_print(&text, weft_car(rest), style);
    if (weft_length(rest) > 1) weft_text_add_string(&text, separator);
  }
  return weft_text_to_string(&text);
}
