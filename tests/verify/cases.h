// The groups of the suite for `weft check` and `weft rules`.
#pragma once

#include "harness.h"
#include "syntax/datum.h"

#include <jansson.h>

void add_defect_cases(void);
void add_sharing_cases(void);
void add_rule_cases(void);

// The top-level forms of a file of the repository.
const Datum *read_forms(const char *relative);
// What `weft check --json` wrote, which must have ended with `status`.
json_t *report_of(Outcome outcome, int status);
