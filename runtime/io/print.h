// Values as text, exactly as Racket 8.7 shows them.
#pragma once

#include "text/text.h"

// The prelude has the same numbers for the first three.
typedef enum {
  WEFT_DISPLAY,
  WEFT_WRITE,
  WEFT_PRINT, // as an expression that would make the value
  WEFT_QUOTED, // as `print` does inside a quotation
} WeftStyle;

void weft_print(WeftText *out, WeftValue value, WeftStyle style);
// At most the first few hundred bytes, and then "...".
void weft_print_briefly(WeftText *out, WeftValue value, WeftStyle style);
// A value that holds no other (print_atom.c).
void weft_print_atom(WeftText *out, WeftValue value, WeftStyle style);
// Racket's `format` (format.c). Fails if the arguments do not suit the form.
void weft_print_form(WeftText *out, const WeftArray *form, WeftValue arguments);

// The characters that are written by name. It ends with a NULL name.
typedef struct {
  const char *name;
  uint32_t code;
} WeftCharName;
extern const WeftCharName weft_char_names[];

// The letters of a string's escapes, and the character that each stands for.
#define WEFT_ESCAPE_LETTERS "abtnvfre\"\\"
#define WEFT_ESCAPED_CHARS "\a\b\t\n\v\f\r\033\"\\"

// The abbreviations of forms such as (quote x), longer marks first. It ends with a NULL name.
typedef struct {
  const char *name, *mark;
} WeftAbbreviation;
extern const WeftAbbreviation weft_abbreviations[];

// Whether it is an instance of the prelude's struct of that name.
static inline bool weft_is_struct(WeftValue value, const char *name) {
  return value.tag == WEFT_STRUCT && strcmp(weft_shape(value.record)->name, name) == 0;
}

static inline bool weft_is_delimiter(uint32_t c) {
  return weft_is_whitespace(c) || (c && c < 0x80 && strchr("()[]{}\",'`;", (int)c));
}
