// The patterns of `match`, compiled to tests and bindings.
#pragma once

#include "normalize/expander.h"

// Matching is a sequence of steps, each of which has all later ones in its scope.
typedef struct {
  enum {
    STEP_TEST, // goes on if `code` is true
    STEP_BIND, // binds `names` to the values of `code`
    STEP_CALL, // `code` goes on by calling `next`, a function of `names`
  } kind;
  Syntax code, next;
  SyntaxList names;
} Step;

typedef struct {
  Expander *x;
  Syntax fail; // names the function to call when the value does not match
  ARRAY_OF(Step) steps;
  SyntaxList variables; // those of the pattern that the steps bind
} Matcher;

// `value` is an identifier.
void match_pattern(Matcher *m, Syntax pattern, Syntax value);
// The steps as one expression, which ends in `success` or in a call of `fail`.
Syntax matcher_code(const Matcher *m, Span span, Syntax success);
// The same, with `fail` bound to go on with `failure`.
Syntax matcher_code_or(const Matcher *m, Span span, Syntax success, Syntax failure);

// ---- What patterns.c and sequence_patterns.c need of each other ----

void add_test(Matcher *m, Syntax test);
// Binds a fresh name to the value of `code`.
Syntax add_value(Matcher *m, Syntax code);
// A STEP_CALL, for the caller to give its code and add.
Step call_step(Matcher *m, Span span, SyntaxList names);
// Matches each of `variables` against its value, as a pattern.
void match_all(Matcher *m, SyntaxList variables, SyntaxList values);
SyntaxList fresh_names(Expander *x, SyntaxList like);

// The least number of repeats that an ellipsis asks for, or -1 if `s` is not one.
int ellipsis_minimum(Syntax s);
// Matches a list that starts with `items` and goes on as `tail`, or ends if that is NULL.
void match_list(Matcher *m, Span span, SyntaxList items, Syntax tail, Syntax value);
void match_vector(Matcher *m, Syntax pattern, Syntax value);
void match_unordered(Matcher *m, Syntax pattern, Syntax value);
