// From one expression with lambdas to first-order functions that count their references.
#pragma once

#include "ir/ir.h"

typedef struct Program Program; // ir/program.h

// Lifts, infers, plans kernels and counts references. Returns NULL after reporting an error.
Program *lower_program(Ctx *cx, Expr *source);
