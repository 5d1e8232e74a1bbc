// Inlining, simplification and rewriting, to a fixed point.
#pragma once

#include "ir/ir.h"

// Each returns NULL after reporting at least one error. Both may also change the lambdas of the
// prelude functions that the program reaches.

// Applies the rules. Pipelines come out as calls of stream functions.
Expr *rewrite_program(Ctx *cx, Expr *program);
// Inlines the stream functions, so that each pipeline is a FOR, and makes loops of tail calls.
Expr *inline_streams(Ctx *cx, Expr *program);
