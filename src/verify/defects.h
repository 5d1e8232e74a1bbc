// The bounded model checker: what can go wrong in one unit, and with which inputs.
#pragma once

#include "check/units.h"

// The verdict is an object. A place is the position of a Global in the unit's `reach` times
// MOST_PLACES, plus a position in its `places`.
//
//   "whole"    every path was followed to its end
//   "passed"   if not, the places that some path came to
//   "defects"  for each place and kind, {"place", "kind", "sure"}, and of these what applies:
//              "call", an expression; "input", text; "arguments", strings; "random", a number
json_t *find_defects(const Unit *unit, bool wants_overflow);

#define MOST_PLACES ((json_int_t)1 << 32)

// Names the solver, for the keys of verdicts.
const char *solver_version(void);
