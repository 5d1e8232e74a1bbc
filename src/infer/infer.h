// Whole-program type inference. Each function is copied for the types that it is called with.
//
// Afterwards program->functions holds only the copies that may run, every node and variable has a
// type, every call has a target, and code that cannot be reached is gone.
#pragma once

#include "ir/program.h"

void infer(Ctx *cx, Program *program);

// The result of an arithmetic primitive on operands of these kinds.
Kinds arithmetic_result(PrimId id, Kinds left, Kinds right);
