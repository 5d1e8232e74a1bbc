// A form of the `for` family, once its clauses have been read.
#pragma once

#include "normalize/clauses.h"

typedef enum { STEP_BIND, STEP_WHEN, STEP_UNLESS, STEP_BREAK, STEP_FINAL, STEP_DO } StepKind;

// A clause, or what a keyword among the clauses or in the body stands before.
typedef struct {
  StepKind kind;
  Syntax syntax;
} Step;

typedef struct {
  Expander *x;
  Syntax form;
  const char *name;
  bool nests; // for*: no two clauses are walked in step
  Step *steps;
  int step_count;
  Syntax body;
  SyntaxList accumulators; // bindings that give each step the current values
  bool folds; // it has accumulators, whose initial values are evaluated after `source`
  SyntaxList source; // then binds the stream of the first clauses
  Syntax final; // the variable that #:final sets, if there is one
  bool breaks;
  bool discards; // the body's values are of no use
  const char *decides; // a template that tests whether a value of the body settles the result
} Comprehension;

// The binding clauses from `*position` on that are walked in step. Moves past them.
SyntaxList clauses_in_step(const Comprehension *c, int *position);

// ---- waiting_loops.c ----

// Whether an actor might have to wait inside the form.
bool may_wait(Expander *x, Syntax form);
// The stream of the body's values, which loops that may wait have computed beforehand.
Syntax waiting_stream(const Comprehension *c);
