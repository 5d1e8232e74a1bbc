// What the simplifier needs to know of its input before it starts.
#pragma once

#include "ir/ir.h"

// A part of the input that the simplifier may go through more than once, each time in a frame of
// its own: a clause, the body of a label or a FOR, or the body of a LET that has a rest variable.
typedef struct {
  int depth;
  int slot_count;
} Region;

// In the scratch of each variable and label.
typedef struct {
  Region *region;
  int slot;
  bool is_piped; // a variable that a list operation takes
  bool is_fixed_box; // a box that does not escape, and holds one value whenever it is read
  Expr *indexed; // of the index of a FOR: a list from outside it whose elements it takes
  int jumps; // to a label
  int walked; // the parameter of a loop that each turn replaces with its cdr, or -1
} Place;

// Sets the places, and `uses` and `value`, of all that `e` binds. Returns its number of nodes.
int survey(Ctx *cx, Expr *e);

typedef enum { EAGER_NORMAL, EAGER_FAVOURED, EAGER_HOT, EAGER_LEVELS } Eagerness;

// What inlining a clause would add to a function.
typedef struct {
  bool known;
  bool has_pipeline, allocates;
  bool is_source_or_sink; // it has the runtime make a list, or does I/O
  int nodes;
} Weight;

typedef struct {
  enum { UNSEEN, ENTERED, LEFT } visit;
  bool is_recursive;
  Weight weights[EAGER_LEVELS];
} ClauseSummary;

typedef struct Summary {
  Expr *source; // the function as a surveyed LAMBDA, which nothing changes
  ClauseSummary *clauses;
  bool mentions_operation;
} Summary;

// The summary of a prelude function, made on first use.
Summary *library_summary(Ctx *cx, Var *function);
// Does this clause of its source break a cycle of calls? Such a clause is never inlined.
bool library_is_recursive(Ctx *cx, Var *function, int clause);
