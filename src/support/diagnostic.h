// Errors and warnings about the user's program, shown as FILE:LINE:COLUMN with the source line.
#pragma once

#include "support/source.h"

typedef struct Diagnostic {
  Span span;
  int number; // in order of reporting
  const char *severity, *message, *hint;
} Diagnostic;

Diagnostic *diag_error(Ctx *cx, Span span, const char *format, ...) G_GNUC_PRINTF(3, 4);
Diagnostic *diag_warning(Ctx *cx, Span span, const char *format, ...) G_GNUC_PRINTF(3, 4);
void diag_hint(Ctx *cx, Diagnostic *diagnostic, const char *format, ...) G_GNUC_PRINTF(3, 4);

// Gives what has been reported, in source order and without repeats, and forgets it.
GPtrArray *diag_take(Ctx *cx);

// Writes that to stderr instead, and returns the text that it wrote.
const char *diag_flush(Ctx *cx);
