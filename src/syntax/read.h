// The reader: from source text to datums, by way of grammar.leg.
#pragma once

#include "syntax/datum.h"

// A list of the top-level forms, or NULL after reporting at least one error.
const Datum *read_source(Ctx *cx, const Source *source);
