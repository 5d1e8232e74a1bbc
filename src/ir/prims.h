// The primitives. Each is one row of prims.def, which also explains the columns.
#pragma once

#include "ir/kinds.h"

#include <stdbool.h>

typedef enum {
  FX_NONE = 0,
  FX_FAIL = 1 << 0, // may fail although its operands have the types of its signature
  FX_RAISE = 1 << 1, // fails on purpose
  FX_READ = 1 << 2, // reads the mutable object that is its first operand
  FX_WRITE = 1 << 3, // writes that object
  FX_READ_ANY = 1 << 4, // reads mutable objects that it reaches from any operand
  FX_IO = 1 << 5, // keeps its place among all other effects
  FX_NEW = 1 << 6, // its result is a new mutable object
  FX_OPENS = 1 << 7, // with FX_IO: all that it does is open a file to read, or look at one
} Effects;

typedef enum {
#define PRIM(id, name, signature, effects) PRIM_##id,
#define RUNTIME(function, name, signature, effects) PRIM_##function,
#include "ir/prims.def"
  PRIM_COUNT
} PrimId;

enum { MAX_PRIM_PARAMS = 8 };

typedef struct {
  Kinds kinds;
  bool owned; // the primitive takes over the reference
  enum { FLOW_NONE, FLOW_KEY, FLOW_VALUE, FLOW_KEPT } flow;
} PrimParam;

typedef struct {
  const char *name;
  const char *function; // in the runtime; NULL if src/codegen emits it
  const char *signature;
  Effects effects;
  int param_count;
  bool variadic; // the last parameter stands for any number of operands, or none
  PrimParam params[MAX_PRIM_PARAMS];
  const char *result; // the text after the parameters
} Prim;

const Prim *prim_row(PrimId id);
bool prim_named(const char *name, PrimId *id);
const PrimParam *prim_param(const Prim *prim, int position);
// The row's effects, with FX_FAIL too if some operand might have the wrong type.
Effects prim_untyped_effects(PrimId id);
