// Datums: what the reader makes of source text, and the constants of the IR.
#pragma once

#include "support/source.h"

typedef enum {
  DATUM_INTEGER,
  DATUM_FRACTION,
  DATUM_FLOAT,
  DATUM_BOOLEAN,
  DATUM_CHAR,
  DATUM_STRING,
  DATUM_BYTES,
  DATUM_SYMBOL,
  DATUM_KEYWORD,
  DATUM_LIST,
  DATUM_VECTOR,
  DATUM_BOX, // one item
  DATUM_VOID, // this and the next two have no written form
  DATUM_EOF,
  DATUM_UNSET, // an absent argument, or a variable before its definition
} DatumKind;

typedef struct Datum Datum;
struct Datum {
  DatumKind kind;
  Span span;
  union {
    int64_t integer;
    struct {
      int64_t numerator, denominator; // in lowest terms; the denominator is above 1
    } fraction;
    double real;
    bool boolean;
    uint32_t character;
    struct {
      const char *bytes; // UTF-8 in a string, which may hold NULs
      size_t size;
    } text;
    struct {
      const char *name; // from g_intern_string; a keyword's has no "#:"
      const struct Alias *alias; // set on a symbol that a macro introduced
      const struct Credit *credit; // set if a call of it is reported under another name
    } symbol;
    struct {
      const Datum **items;
      int count;
      const Datum *tail; // of a dotted list, and never itself a list; else NULL
    } list;
  };
};

// Appends the datum as Racket's `write` shows it.
void datum_write(GString *out, const Datum *datum);
