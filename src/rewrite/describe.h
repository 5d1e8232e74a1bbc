// Pipelines in the user's terms. All of this follows Var.value, so that must be current.
#pragma once

#include "rewrite/rules.h"

// The origins of the stages that end in `call`, from the source on. The caller frees the array.
GPtrArray *pipeline_stages(const Expr *call);
// The same pointer for all origins that start at one place in the source; NULL for none.
void *origin_key(const Origin *at);
// The name that the user wrote at `at`.
const char *stage_name(const Origin *at);

// Traces a rule that is about to replace `before` with `after`.
void describe_rewrite(Ctx *cx, const Rule *rule, const Expr *before, const Expr *after);
