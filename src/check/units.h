// A program as `weft check` sees it: its top-level bindings, and the units that are analysed.
#pragma once

#include "ir/ir.h"

#include <jansson.h>

// A function, a definition or an expression at the top level. Each of its variables has it in
// `scratch`.
typedef struct Global {
  Expr *value;
  const Params *params; // NULL if it binds nothing
  GPtrArray *needs, *users; // of Global; the first in order of first use
  GPtrArray *places; // its origins, in the order of the code, so that a number names each
  const char *digest; // of its code alone, whatever its lines are
  int weight;
  bool holds_state; // it is no function, or it needs one that is not
  bool writes; // it may change an object that it did not make
  bool is_changed; // something may change what it holds
  struct Global *group; // leads to the one that stands for all that share state with it
  struct Unit *unit; // that analyses it, or NULL if only those of its users do
} Global;

// A function, with any arguments; or top-level forms that share state, in order.
typedef struct Unit {
  Ctx *cx;
  GPtrArray *own; // of Global
  GPtrArray *reach; // those, then all that its analysis may look at
  bool is_root; // nothing calls it, so whatever can go wrong in it is a defect
  const char *key; // differs if anything that the verdict depends on does
  int cost;
  json_t *verdict; // see verify/defects.h
} Unit;

static inline bool is_function(const Global *global) {
  return global->value->kind == EXPR_LAMBDA && global->params && global->params->count == 1;
}

// Appends the units of a program in normal form, which is spoilt for compiling. `salt` goes into
// each key.
void find_units(Ctx *cx, Expr *program, const char *salt, GPtrArray *units);
