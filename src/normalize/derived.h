// Derived forms written in C: hygienic expanders from a datum to a datum.
//
// An expansion may use every form and function of the prelude, hidden ones too. It is expanded
// again in the scope of the form that it replaces.
#pragma once

#include "support/diagnostic.h"
#include "syntax/datum.h"

typedef struct Expander Expander;
typedef const Datum *Syntax;

// A sequence of datums. It starts zeroed, and lives in the arena.
typedef struct {
  Syntax *items;
  int count, capacity;
} SyntaxList;

typedef struct {
  const char *name;
  // Gets the whole form, a proper list that starts with the name. The result may be a definition
  // or a `begin` of definitions.
  Syntax (*expand)(Expander *x, Syntax form);
} DerivedForm;

// Each table ends with a NULL name. library.c registers them.
extern const DerivedForm flow_forms[];
extern const DerivedForm comprehension_forms[];

Ctx *expander_context(Expander *x);

// ---- Making syntax ----

// Fills in a template, which must be a string literal: syntax(x, span, "(let ([~ ~]) ~@)", ...).
//
//   ~   a Syntax, which keeps its own span      ~d  an int
//   ~@  a SyntaxList, spliced into a list       ~s  a C string, as a string literal
//
// A hole is delimited like any symbol, and `(a . ~)` is allowed. Every other symbol means what it
// means in the prelude, unless this same template binds it; to share a variable between templates,
// use syntax_fresh. The new nodes take `span`, and a failure in one of the new calls is reported
// under the name of the form being expanded.
Syntax syntax(Expander *x, Span span, const char *template, ...);
// An identifier that differs from every other. Unless bound, it means the prelude's `name`.
Syntax syntax_fresh(Expander *x, Span span, const char *name);
Syntax syntax_list(Expander *x, Span span, SyntaxList items);
// `call` again, but reported under `name` (NULL keeps its own) and with `hint` (may be NULL).
// `call` may also be an identifier, which is then reported so wherever it is called or passed.
Syntax syntax_credit(Expander *x, Syntax call, const char *name, const char *hint);

void syntax_add(Expander *x, SyntaxList *list, Syntax item);
void syntax_add_all(Expander *x, SyntaxList *list, SyntaxList items);
// The items of a list from position `from` on. Adding to the result leaves `list` as it is.
SyntaxList syntax_items(Syntax list, int from);

// ---- Looking at syntax. Meanings are those at the form being expanded. ----

static inline bool syntax_is_identifier(Syntax s) { return s->kind == DATUM_SYMBOL; }
static inline bool syntax_is_list(Syntax s) { return s->kind == DATUM_LIST && !s->list.tail; }
// Is it the keyword #:NAME?
bool syntax_is_keyword(Syntax s, const char *name);
// Would binding one bind the other?
bool syntax_same_identifier(Syntax a, Syntax b);
// The name of an identifier that the program has not bound, whether or not the library defines it
// (`else`, `_`, `in-range`, `map`). NULL for any other datum.
const char *syntax_library_name(Expander *x, Syntax s);
// Is syntax_library_name `name`?
bool syntax_means(Expander *x, Syntax s, const char *name);
// Is it a proper list whose first item means `name`?
bool syntax_starts_with(Expander *x, Syntax s, const char *name);
// Is it an identifier that names a form or macro, and so has no value?
bool syntax_is_form(Expander *x, Syntax s);
// Does the file being expanded require this library, as in "qi/list"?
bool syntax_required(Expander *x, const char *library);

// `clauses`, with each `(splice name)` replaced by the clauses that it stands for.
SyntaxList syntax_splice_clauses(Expander *x, SyntaxList clauses);

// ---- Errors ----

// Reports an error at `at`, and returns an expression to stand in its place, so that expansion
// goes on and finds further errors.
Syntax syntax_error(Expander *x, Syntax at, const char *format, ...) G_GNUC_PRINTF(3, 4);
// Gives the last error a hint.
void syntax_hint(Expander *x, const char *format, ...) G_GNUC_PRINTF(2, 3);
// The datum as text for a message, cut short if it is long.
const char *syntax_text(Expander *x, Syntax s);
