// What --explain-rewrites and --emit=dot show. Both speak only of the user's code.
#pragma once

#include "ir/ir.h"

// Starts recording. Call it before rewrite_program; without it, nothing is kept.
void trace_start(Ctx *cx);

void trace_rewrite(Ctx *cx, const Origin *at, const char *rule, const char *before,
                   const char *after);
void trace_loop(Ctx *cx, const LoopReport *report);
// A chance that the compiler missed, and what the user can change. `hint` may be NULL.
void trace_missed(Ctx *cx, const Origin *at, const char *reason, const char *hint);

// Each appends the whole trace. Call it after codegen, which completes the loop reports.
void trace_write_text(Ctx *cx, GString *out);
void trace_write_json(Ctx *cx, GString *out);

// Appends the flow graph of a program as rewrite_program left it, in Graphviz's language.
void dot_write(Ctx *cx, GString *out, Expr *program);
