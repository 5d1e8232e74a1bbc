// Reports on the pipelines that rewriting leaves. All of this follows Var.value.
#pragma once

#include "ir/ir.h"

// What the call of a sink or operation builds: "list", "vector" and so on; NULL if nothing.
const char *container_name(const Expr *call);
bool builds_list(const Expr *call);
// Does this call of a stream or sink store its whole input before it goes on?
bool is_buffering(const Expr *call);
// The operand of a stream or sink that is its only stream, or NULL.
Expr *sole_stream_operand(const Expr *call);
// The name of the parameter through which a sink takes its elements from another's loop.
extern const char shared_stream_name[];
// Does the sink's stream start from such a parameter?
bool is_fed_by_parameter(const Expr *sink);

// Gives each sink in `e` a LoopReport of its stages, through its origin.
void report_pipelines(Ctx *cx, Expr *e);
// Traces the containers that fusion left, and checks each `assert-fused`. `obstacles` maps the
// origin_key of a sink to the Obstacle that kept its result from fusing.
void report_unfused(Ctx *cx, Expr *e, GHashTable *obstacles);
