// Source texts, and places in them.
#pragma once

#include "support/context.h"

typedef struct Source {
  const char *path;
  const char *text; // valid UTF-8, with a NUL after it
  size_t size;
  bool is_library; // part of the prelude or of the built-in rules
  bool is_damaged; // it was too large or not UTF-8, and that has been reported
  const uint32_t *line_starts;
  int line_count;
} Source;

typedef struct {
  const Source *source;
  uint32_t start, end; // byte offsets
} Span;

typedef struct {
  int line, column; // from 1; columns count characters
} Position;

// All of a file, or with NULL of standard input, or else enough of it for source_new to refuse it
// as too large. Sets errno and returns NULL on failure.
GBytes *read_whole(const char *path);

// Copies the text, without any byte-order mark and with CRLF as LF.
const Source *source_new(Ctx *cx, const char *path, const char *text, size_t size, bool is_library);
Position span_position(Span span);

// The line on which `span` starts and, under it, a caret that marks it. Long lines are cut short.
const char *span_excerpt(Ctx *cx, Span span);
