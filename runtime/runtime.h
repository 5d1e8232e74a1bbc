// What every part of the runtime shares. Unless a comment says otherwise, operands are borrowed
// and results are owned.
#pragma once

#include "access.h"
#include "failure.h"
#include "memory.h"
#include "support.h"
#include "table.h"

extern char **weft_arguments; // the program's own, without its name; ends with NULL

// ---- Building lists and arrays (array.c) ----

WeftValue weft_cons(WeftValue car, WeftValue cdr); // takes both
WeftArray *weft_array_copy(WeftLayout layout, const void *elements, int64_t length); // unboxed

// Appends to a builder, whose layout must be able to hold the value. Takes the value.
static inline void weft_push(WeftArray *builder, WeftValue value) {
  if (builder->length == builder->capacity) weft_array_reserve(builder, 1);
  weft_element_init(builder, builder->length++, value);
}

WeftArray *weft_builder_trim(WeftArray *builder); // takes it, and gives back most of its spare room

// Empties a builder that has grown long, as into a file.
typedef struct WeftDrain {
  void (*run)(struct WeftDrain *self, WeftArray *builder);
} WeftDrain;
void weft_builder_set_drain(WeftArray *builder, WeftDrain *drain);

// ---- Numbers as text (number_write.c, number_read.c) ----

enum { WEFT_NUMBER_TEXT_SIZE = 144 };
// Writes the number as Racket does, with no terminator, and returns the length. The radix is 2, 8,
// 10 or 16, and 10 for a float.
size_t weft_number_to_text(WeftValue number, int radix, char text[WEFT_NUMBER_TEXT_SIZE]);
// The number that the whole text stands for, or #f. Fails if an exact one does not fit.
WeftValue weft_number_from_text(const char *text, size_t length, int radix);

// ---- What the core needs from the text library. The strings are UTF-8, from malloc. ----

char *weft_describe(WeftValue value); // as `print` shows it, cut short if it is long
char *weft_display_text(WeftValue value); // as `display` shows it, whole
// Runs at exit and before a failure is reported. Gives false, having said why, if output was lost.
bool weft_flush_outputs(void);
