// Programs with actors. One becomes a single call, so that no variable of it is static: an actor's
// first step then captures the top-level values that it uses, and `spawn` copies them with it.
#pragma once

#include "normalize/expander.h"

// Reports misused actors, and says whether the program has any (actor_checks.c).
bool check_actors(Expander *x, const Body *program);

// The normal form that runs `top_level` as the first actor, with no %suspend or %delimit left
// (suspend.c).
Expr *actor_program(Expander *x, Expr *top_level);

static inline bool is_library_function(const Expr *e, const char *name) {
  return e->kind == EXPR_VAR && e->var->library && g_str_equal(e->var->name, name);
}
