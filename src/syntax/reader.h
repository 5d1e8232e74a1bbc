// The actions of grammar.leg. Each `end_` action ends what begin_datum began, and all but
// begin_datum return true.
#pragma once

#include "support/diagnostic.h"
#include "syntax/read.h"

typedef struct {
  uint32_t start;
  int height; // of the stack of datums, when this one began
} OpenDatum;

typedef struct {
  Ctx *cx;
  const Source *source;
  uint32_t filled, position;
  ARRAY_OF(OpenDatum) open;
  ARRAY_OF(const Datum *) stack; // the finished parts of all that is open; NULL is a dot
  GString *text; // of the token being decoded
  int comment_depth;
  uint32_t here_string_end;
  bool stopped; // by an error after which the rest would be misread
} Reader;

void reader_parse(Reader *r); // grammar.leg

// ---- Structure (read.c) ----

int reader_fill(Reader *r, char *buffer, int room);
// The text from the start of the innermost open datum to the position.
Span reader_span(const Reader *r);
// Ends the innermost open datum, whose parts are dropped, as `datum`.
bool reader_finish(Reader *r, Datum datum);
// Reports an error at that datum, and ends it.
bool reader_reject(Reader *r, const char *format, ...) G_GNUC_PRINTF(2, 3);

bool begin_datum(Reader *r);
bool unclosed(Reader *r, const char *what, const char *closer);
bool close_items(Reader *r, bool has_closer);
bool nest_comment(Reader *r, int change);
bool end_language(Reader *r);
bool end_stray_closer(Reader *r);
bool end_block_comment(Reader *r);
bool end_datum_comment(Reader *r);
bool end_dot(Reader *r);
bool end_list(Reader *r);
bool end_vector(Reader *r);
bool end_box(Reader *r);
bool end_quoted(Reader *r, const char *name);
bool end_regexp(Reader *r, const char *string_maker, const char *bytes_maker);
bool end_hash(Reader *r, const char *maker);

// ---- Tokens (tokens.c) ----

bool end_atom(Reader *r);
bool end_keyword(Reader *r);
bool end_boolean(Reader *r, bool value);
bool end_character(Reader *r);
bool end_string(Reader *r);
bool end_bytes(Reader *r);
bool end_here_string(Reader *r);

// The name that follows #\ for this character, or NULL.
const char *character_name(uint32_t character);

// ---- Numbers (numbers.c) ----

typedef enum {
  NUMBER_OK,
  NUMBER_NONE, // the text is not a number
  NUMBER_TOO_BIG,
  NUMBER_OVER_ZERO,
  NUMBER_COMPLEX,
} NumberStatus;

NumberStatus parse_number(const char *text, Datum *number);
