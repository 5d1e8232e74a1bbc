// Changes of shape that are made in place, to give the simplifier more to work with.
#pragma once

#include "ir/ir.h"

// Splits each LETREC into its strongly connected parts. A function in no cycle is bound by a LET.
void split_letrecs(Ctx *cx, Expr **e);

// Makes a loop of a function whose calls of itself are all tail calls, and a label of a local
// function that is only tail-called. `self` names `*e` if that is a prelude function, else is
// NULL. Tells whether anything changed.
bool contify(Ctx *cx, Expr **e, Var *self);

// Where a conditional's value is tested at once, as in (if (and a b) x y), sends each of its arms
// straight to the branch that it selects; where it is spread at once, spreads it in each arm. Tells
// whether anything changed.
bool thread_tests(Ctx *cx, Expr **e);

// Gives a label the parts of a pair or struct that is made only to be passed to it. Tells whether
// anything changed.
bool unpack_parameters(Ctx *cx, Expr **e);

// ---- Constructors (labels.c) ----

Label *new_label(Ctx *cx, Params params, Expr *body);
Expr *new_join(Ctx *cx, Label *label, Expr *scope);
Expr *new_jump(Ctx *cx, const Origin *at, Label *label, int count, Expr *const *args);
Params new_temporaries(Ctx *cx, int count);
// New variables with the same names.
Params fresh_params(Ctx *cx, const Params *params);
// The variables of `params`, the rest apart, as operands.
Expr **param_atoms(Ctx *cx, const Params *params);
