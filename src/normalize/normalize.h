// From source text to normal form. The result has no JOIN and no JUMP.
#pragma once

#include "ir/ir.h"

// The whole program, with the files that it requires, as one expression that is run for its
// effects. Returns NULL after reporting at least one error.
Expr *normalize_program(Ctx *cx, const Source *source);

// The variable that names a prelude function, or NULL. Its `library` lambda and all that this
// refers to are normalised on first use, so a program pays only for what it reaches.
Var *prelude_function(Ctx *cx, const char *name);

// `(lambda (PARAMS ...) BODY)` in the scope of the prelude, for the replacement of a rule.
// Returns NULL after reporting at least one error.
Lambda *normalize_template(Ctx *cx, const Datum *params, const Datum *body);

typedef struct {
  const char *name;
  bool is_form, is_hidden;
} LibraryName;

// A LibraryName for each form, primitive and definition of the prelude, in order of name.
GPtrArray *library_names(Ctx *cx);
