// The simplifier: one pass that copies the IR, inlining and folding as it goes.
#pragma once

#include "ir/ir.h"

typedef enum {
  KEEP_OPERATIONS, // operations, streams and sinks stay as calls, for the rules to match
  INLINE_STREAMS,
} Stage;

// Simplifies until little is left to gain. The result shares no node with `e`, which is used up.
Expr *simplify(Ctx *cx, Expr *e, Stage stage);
