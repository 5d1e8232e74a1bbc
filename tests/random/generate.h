// Random pipelines, as source text.
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct {
  char *text; // one expression, in the scope of `pipeline_preamble`
  bool may_skip; // some element may be undemanded, so that its failure need not happen
} Pipeline;

// Defines `(run NUMBER EXPRESSION)`, which prints "#NUMBER" on a line, then what the expression
// prints, then a digest of its values and of what it assigned. The program's argument is the first
// number to run.
extern const char pipeline_preamble[];
// The message of the only `error` that a pipeline raises.
extern const char pipeline_error[];

Pipeline random_pipeline(GRand *random);
