// The sequences in the clauses of a `for`, as streams.
#pragma once

#include "normalize/derived.h"

// Clauses that are walked in step. With several variables, an element is pairs nested to the left.
typedef struct {
  Syntax stream;
  SyntaxList variables;
} ClauseGroup;

// Is it `[ID SEQUENCE]` or `[(ID ...) SEQUENCE]`?
bool is_binding_clause(Syntax clause);

// No clauses give a stream of one element. With `any_order`, the stream is made fit to be indexed
// by several threads.
ClauseGroup clause_group(Expander *x, Span span, SyntaxList clauses, bool any_order);

// The `let*` bindings of the group's variables to the parts of `element`.
SyntaxList clause_bindings(Expander *x, const ClauseGroup *group, Syntax element);

// Clauses that are walked in step, each sequence as a count and a function from a position to its
// element, which may be %unset at the end.
typedef struct {
  SyntaxList bindings; // for let*-values
  SyntaxList variables, counts, elements;
} IndexedClauses;

IndexedClauses indexed_clauses(Expander *x, SyntaxList clauses);
