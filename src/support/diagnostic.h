// Errors and warnings about the user's program, shown as FILE:LINE:COLUMN with the source line.
#pragma once

#include "support/source.h"

typedef struct Diagnostic Diagnostic;

Diagnostic *diag_error(Ctx *cx, Span span, const char *format, ...) G_GNUC_PRINTF(3, 4);
Diagnostic *diag_warning(Ctx *cx, Span span, const char *format, ...) G_GNUC_PRINTF(3, 4);
void diag_hint(Ctx *cx, Diagnostic *diagnostic, const char *format, ...) G_GNUC_PRINTF(3, 4);

// Writes what has been reported to stderr, in source order and without repeats, and forgets it.
// Returns the text that it wrote.
const char *diag_flush(Ctx *cx);
