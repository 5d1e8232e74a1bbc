// The kinds of value that a program can tell apart, as bits of a set.
#pragma once

#include <glib.h>
#include <stdint.h>

typedef uint32_t Kinds;

enum {
  KIND_FALSE = 1 << 0,
  KIND_TRUE = 1 << 1,
  KIND_VOID = 1 << 2,
  KIND_EOF = 1 << 3,
  KIND_UNSET = 1 << 4,
  KIND_NULL = 1 << 5,
  KIND_BYTE = 1 << 6, // an integer known to lie in 0..255, so a list of them is narrow
  KIND_WIDE = 1 << 7, // an integer not known to; it never comes without KIND_BYTE
  KIND_FLOAT = 1 << 8,
  KIND_CHAR = 1 << 9,
  KIND_SYMBOL = 1 << 10,
  KIND_KEYWORD = 1 << 11,
  KIND_FRACTION = 1 << 12,
  KIND_STRING = 1 << 13,
  KIND_BYTES = 1 << 14,
  KIND_VECTOR = 1 << 15,
  KIND_BOX = 1 << 16,
  KIND_STRUCT = 1 << 17,
  KIND_PROCEDURE = 1 << 18,
  KIND_HASH = 1 << 19,
  KIND_SET = 1 << 20,
  KIND_PORT = 1 << 21,
  KIND_REGEXP = 1 << 22,
  KIND_HANDLE = 1 << 23, // an object of the runtime that only the prelude sees
  KIND_VALUES = 1 << 24, // any number of values but one
  KIND_IMPROPER = 1 << 25, // a pair that is not a list
  KIND_LIST = 1 << 26, // a list that is not empty

  KINDS_BOOL = KIND_FALSE | KIND_TRUE,
  KINDS_INT = KIND_BYTE | KIND_WIDE,
  KINDS_EXACT = KINDS_INT | KIND_FRACTION,
  KINDS_NUMBER = KINDS_EXACT | KIND_FLOAT,
  KINDS_PAIR = KIND_IMPROPER | KIND_LIST,
  KINDS_LIST = KIND_NULL | KIND_LIST,
  KINDS_ANY = ((1 << 27) - 1) & ~KIND_VALUES,
};

// The kinds that a word of a signature stands for, as in "int" or "string|false"; 0 if none.
Kinds kinds_named(const char *text);
// Appends words that stand for `kinds`.
void kinds_write(GString *out, Kinds kinds);
