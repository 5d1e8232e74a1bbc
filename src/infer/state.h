// What the files of src/infer share.
#pragma once

#include "infer/infer.h"

// The copy of a function for one key. Its parameters join all the arguments that have that key.
typedef struct Instance {
  Function *function;
  const Function *original;
  struct Instance *creator;
  uint64_t closures; // a hash of the procedures among its arguments
  Cell **params;
  Cell *result;
  bool active, stale;
} Instance;

typedef struct {
  Var *var;
  const Type *before;
} Narrowing;

typedef struct {
  Ctx *cx;
  Program *program;
  const Type *never, *any;
  Instance *current;
  GQueue stale; // of Instance
  GArray *narrowings; // to undo at the end of a branch
  GHashTable *joins; // remembers results
  GHashTable *escaped; // types whose parts have escaped
  GHashTable *constants; // datum to type
  GHashTable *adaptors; // procedure to a map from calling pattern to function
  GHashTable *dispatchers; // calling pattern to function
  GPtrArray *escaped_procedures;
} Inference;

// ---- The lattice (join.c) ----

const Type *join(Inference *in, const Type *a, const Type *b);
// The value may now be reached through a type that says nothing of it.
void escape(Inference *in, const Type *type);
const Type *cell_read(Inference *in, Cell *cell);
void cell_write(Inference *in, Cell *cell, const Type *type);
const Type *site_type(Inference *in, Site *site);
const Type *closure_type(Inference *in, Procedure *procedure, const Type *const *captures);
const Type *values_type(Inference *in, int count, const Type *const *items);
// The list of the values that an expression of this type gives.
const Type *values_as_list(Inference *in, const Type *type);
// Forgets that an integer is small, where keeping that would only multiply layouts.
const Type *widen_byte(Inference *in, const Type *type);

// ---- Pairs (pairs.c) ----

const Type *cons_type(Inference *in, const Type *car, const Type *cdr);
const Type *list_type(Inference *in, const Type *element, Forms forms); // may be empty
const Type *element_type(Inference *in, const Type *list);
Forms all_forms(const Type *list);
// Fills in the pair part of `result` from those of two types.
void join_pairs(Inference *in, Type *result, const Type *a, const Type *b);

// ---- Primitives and constants (transfer.c) ----

const Type *constant_type(Inference *in, const Datum *datum);
const Type *prim_type(Inference *in, Expr *e); // its operands have their types
// The part of `type` that passes, or fails, the test that `e` makes of its operand.
const Type *tested_type(Inference *in, const Expr *e, const Type *type, bool passes);

// ---- Calls (instances.c, adaptors.c) ----

Instance *instance_of(const Function *function);
Instance *instance_new(Inference *in, const Function *original);
void mark_stale(Inference *in, Instance *instance);
void infer_instance(Inference *in, Instance *instance);
const Type *call_type(Inference *in, Expr *call); // its operands have their types
// The function that makes an indirect call of a procedure of this type.
Function *adaptor_for(Inference *in, const Type *callee, int count, bool spreads);
void procedure_escaped(Inference *in, Procedure *procedure);

// ---- Expressions (expressions.c, prune.c) ----

// What follows the binding and, if it is an operand of `par`, the later operands. Those run even if
// it never returns, and may be what lets it return.
Expr *after_operands(const Expr *let);
const Type *infer_body(Inference *in, Instance *instance);
void prune(Inference *in, Function *main);
