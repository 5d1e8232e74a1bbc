// The values of the symbolic machine, and what the language does with them.
#pragma once

#include "verify/machine.h"

// ---- Sequences (items.c). NULL is the empty one. ----

typedef enum {
  PIECE_FILL, // `value` at every position
  PIECE_UNKNOWN, // the elements of the unknown `source`, which are of `kinds`
  PIECE_VIEW, // those of `base`, but with `value` at `index` if that is set
  PIECE_PUSHED, // what each iteration of `segment` pushed on the builder that is cell `cell`
} PieceKind;

typedef struct {
  PieceKind kind;
  Term length;
  Term start; // how many are skipped
  Value *value;
  Term source, index;
  Kinds kinds;
  const struct Items *base;
  const struct Segment *segment; // on an unknown piece too, if all of it came from such pushes
  int cell;
} Piece;

typedef struct Items {
  Piece piece;
  const struct Items *next;
  Term length; // of all the pieces from here on
} Items;

Term items_length(Machine *m, const Items *items);
const Items *items_prepend(Machine *m, Piece piece, const Items *rest);
const Items *items_cons(Machine *m, Value *first, const Items *rest);
const Items *items_of_array(Machine *m, int count, Value *const *values);
const Items *items_unknown(Machine *m, Term source, Term length, Kinds kinds);
const Items *items_append(Machine *m, const Items *front, const Items *back);
// The pieces that come before `end`, last first.
const Items *items_turn(Machine *m, const Items *items, const Items *end);
// These trust their indices.
Value *items_ref(Machine *m, const Items *items, Term index);
const Items *items_drop(Machine *m, const Items *items, Term count);
const Items *items_slice(Machine *m, const Items *items, Term start, Term end);
const Items *items_store(Machine *m, const Items *items, Term index, Value *value);

// ---- Values (values.c) ----

typedef struct Env {
  const Var *var;
  Value *value;
  const struct Env *next;
} Env;

// An unknown value is only a term until the program looks inside it, which opens it.
struct Value {
  Kinds kinds; // what it may be. Once open: one form, or all of KINDS_LIST, _PAIR or _EXACT
  bool is_open;
  bool is_input; // it began as an unknown
  bool is_result; // of an unknown procedure, and so perhaps several values
  Term term; // of SORT_VALUE; NULL until it is needed
  int cell; // its place in `cells` plus 1, if it is mutable

  Term number; // a numerator, a character, the number of a symbol, or the bits of a float
  Term denominator; // positive, and not in lowest terms
  const Items *items; // of a list or of values; those of a pair that come before `content`
  Value *content; // of a box; the list that an array, struct or table holds; the tail of a pair
  bool is_builder; // its pieces are last first
  Value *measured; // the list whose length this integer is
  Value *element; // of `measured` at this index, which is then not its length
  const StructInfo *info;
  int comparison; // of a table
  const Lambda *lambda;
  const Var *library; // that names the lambda
  const Env *env;
};

Value *value_of_kind(Machine *m, Kinds kinds);
Value *value_bool(Machine *m, bool truth);
Value *value_atom(Machine *m, Kinds kind, Term number);
Value *value_int(Machine *m, Term number);
Value *value_float(Machine *m, double real);
Value *value_list(Machine *m, const Items *items);
// `items` in front of `tail`, which may be anything.
Value *value_prepend(Machine *m, const Items *items, Value *tail);
Value *value_holding(Machine *m, Kinds kind, Value *content, bool is_mutable);
Value *value_array(Machine *m, Kinds kind, const Items *items);
Value *value_of_datum(Machine *m, const Datum *datum);
Value *value_unknown(Machine *m, Term term, Kinds kinds);
Value *value_fresh(Machine *m, Kinds kinds, bool is_guess);

bool value_is(Machine *m, Value *v, Kinds kinds);
bool value_is_struct(Machine *m, Value *v, const StructInfo *info);
// Fails unless `v` is of `kinds`.
void value_demand(Machine *m, Value *v, Kinds kinds);
Value *value_open(Machine *m, Value *v);
Term value_term(Machine *m, Value *v);
bool value_known_float(Machine *m, const Value *v, double *real);

// The elements of a list, or of what an array or struct holds.
const Items *value_items(Machine *m, Value *v);
Value *value_car(Machine *m, Value *pair);
Value *value_cdr(Machine *m, Value *pair);
void value_set(Machine *m, Value *cell, Value *content);
// Makes a guess of all that can be changed through `v`.
void value_forget(Machine *m, Value *v);

// ---- Equality (equality.c) ----

typedef enum {
  COMPARE_EQUAL, // these two are in the order of WeftComparison
  COMPARE_EQV,
  COMPARE_SAME, // as equal?, and a mutable input is only itself; false may also mean "not evident"
} Comparison;

bool values_match(Machine *m, Value *a, Value *b, Comparison how);
// Are they the same on every path from here? It decides nothing.
bool surely_same(Machine *m, Value *a, Value *b);
bool items_match(Machine *m, const Items *a, const Items *b, Comparison how);

// ---- Running code (evaluate.c) ----

const Env *env_bind(Machine *m, const Env *env, const Var *var, Value *value);
const Env *env_bind_values(Machine *m, const Env *env, const Params *params, Value *values);
Value *value_closure(Machine *m, const Lambda *lambda, const Env *env);
Value *evaluate(Machine *m, const Expr *e, const Env *env, const Origin *at);
Value *call_value(Machine *m, Value *procedure, int count, Value **args);
Value *call_lambda(Machine *m, const Lambda *closed, int count, Value **args);
Value *call_library(Machine *m, const char *name, int count, Value **args);

// The result of a call that does not run a body, or NULL if this is not one (calls.c).
Value *call_abstractly(Machine *m, Value *procedure, int count, Value **args);

// ---- Primitives. Each but the first gives NULL for one that is not its own. ----

Value *run_primitive(Machine *m, const Expr *e, Value **args); // primitives.c
Value *run_arithmetic(Machine *m, PrimId id, Value **args); // numbers.c
Value *run_library_primitive(Machine *m, PrimId id, Value **args); // library.c
// A function of the operands about which nothing more is known (library.c).
Value *uninterpreted(Machine *m, const char *name, Kinds result, bool may_fail, int count,
                     Value **args);
// What the signature of a primitive with no translation says of its result (library.c).
Value *run_untranslated(Machine *m, PrimId id, int count, Value **args);

// Floats (floats.c). Each takes numbers of any kind, of which at least one is a float.
Value *float_of(Machine *m, Value *number);
Value *float_operation(Machine *m, PrimId id, Value *a, Value *b);
bool float_compare(Machine *m, PrimId id, Value *a, Value *b);
bool float_is_whole(Machine *m, Value *a); // false if that is not evident
Value *float_to_int(Machine *m, Value *a);

// ---- Counterexamples (witness.c) ----

// Calls `write` with `m->model` set to one run along this path, with inputs as small as it can
// find.
Answer with_example(Machine *m, void (*write)(Machine *m, void *data), void *data);
// Appends an expression for `v` in that run.
void write_value(Machine *m, GString *out, Value *v);
// Appends what `read` would take it from.
void write_datum(Machine *m, GString *out, Value *v);
// Appends the characters of a string that came from outside.
void write_input_text(Machine *m, GString *out, Value *string);
