// The passes that lower_program runs, in order. Each changes the program in place.
#pragma once

#include "ir/program.h"

// Marks the calls that are operands of `par`, and counts uses. Lifting starts with it.
void mark_operands(Ctx *cx, Expr *program);

// Lambda lifting. A function called by name takes its free variables as arguments; a lambda used as
// a value is a record of them, so a letrec group makes no cycle. Top-level variables are statics.
Program *lift(Ctx *cx, Expr *source);

// Marks the boxes that never leave their function, and turns folds into them into %accumulate!.
void find_slots(Ctx *cx, Function *function);

// Has each call into a recursion test whether its numbers are integers.
void version_recursions(Ctx *cx, GPtrArray *functions);

// Inference runs here.

// Inlines the functions that inference has left tiny, and removes copies and unused steps.
void tidy_program(Ctx *cx, Program *program);

// Adds to the trace, if there is one, where values stay boxed.
void explain_boxing(Ctx *cx, const Program *program);

// Turns a function's tail calls of itself into a loop, and marks the cycles of other tail calls.
void find_tail_cycles(Ctx *cx, Program *program);
void mark_tail_cycles(Ctx *cx, Program *program); // the second half of that

// Inlines small functions that branch into calls of themselves.
void unroll_recursion(Ctx *cx, Program *program);

// Sets each function's `cycle` and `recurs`.
void find_cycles(Ctx *cx, Program *program);

// Forks the operands of `par`, and independent calls of pure recursive functions.
void plan_forks(Ctx *cx, Program *program);

// Turns recursion under `cons` into a loop, where it has not been forked.
void loop_under_cons(Ctx *cx, Program *program);
// The label takes the function's parameters, and then `extra` unless that is NULL.
void make_body_a_loop(Ctx *cx, Function *function, Label *label, Var *extra, Expr *initial);

// Gives a Kernel to each FOR that may use SIMD or threads, and tells its report why not otherwise.
void plan_kernels(Ctx *cx, Program *program);

// Inserts %retain and %release, so that each object is freed after its last use.
void count_references(Ctx *cx, Program *program);
