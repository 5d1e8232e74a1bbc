// Pipelines in the user's terms. All of this follows Var.value, so that must be current.
#pragma once

#include "rewrite/rules.h"

typedef struct {
  int from, to; // positions among the stages
} Link;

// What the `pipeline` of an Origin points to.
typedef struct {
  LoopReport report;
  int link_count;
  Link *links; // which stage gives its elements to which
} Pipeline;

// The stages that end in `sink`, from the source on.
Pipeline *describe_pipeline(Ctx *cx, const Expr *sink);
// The same pointer for all origins that start at one place in the source; NULL for none.
void *origin_key(const Origin *at);
// The name that the user wrote at `at`.
const char *stage_name(const Origin *at);

// Traces a rule that is about to replace `before` with `after`.
void describe_rewrite(Ctx *cx, const Rule *rule, const Expr *before, const Expr *after);
