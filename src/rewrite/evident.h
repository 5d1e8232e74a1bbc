// What can be seen of a value without inference, by following Var.value.
#pragma once

#include "ir/ir.h"

// What `e` stands for: its variable's value if that is known, else itself.
const Expr *evident_value(const Expr *e);
// The kinds that the value of `e` may have, with KIND_VALUES unless it is surely one value.
Kinds evident_kinds(const Expr *e);
Lambda *evident_lambda(const Expr *e);
// The prelude function that `e` calls, or NULL.
Lambda *library_callee(const Expr *e);
// The role of the prelude function that `e` calls; ROLE_PLAIN for anything else.
Role call_role(const Expr *e);
// The length of a list made of conses and constants, or -1 if it is not evident or is long.
int evident_length(const Expr *atom);
// The element of such a list at `index`, as an atom.
Expr *evident_element(Ctx *cx, const Expr *atom, int index);
Expr *constant_atom(Ctx *cx, const Datum *datum);
bool same_atom(const Expr *a, const Expr *b);

static inline bool is_temporary(const Var *var) { return g_str_equal(var->name, "t"); }
// Is the variable bound to a new mutable object, perhaps one that a call returns?
bool is_fresh(const Var *var);
// Is it a primitive that only fails or exits?
bool never_returns(const Expr *e);
// The effects of a PRIM node, given what is evident of its operands.
Effects prim_effects(const Expr *e);

enum { COUNT_UNKNOWN = -1, COUNT_NONE = -2 };
// How many values `e` gives, looking into the functions that it calls; COUNT_NONE if it never
// returns.
int evident_count(Expr *e);
