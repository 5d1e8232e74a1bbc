// Proofs of rules, and of the end of rewriting.
#pragma once

#include "rewrite/rules.h"

typedef enum { RULE_PROVED, RULE_AXIOM, RULE_REFUTED, RULE_UNKNOWN, RULE_MALFORMED } RuleResult;

typedef struct {
  RuleResult result;
  const char *counterexample; // each side as a weft expression, with what it gives
  GPtrArray
      *functions; // the names of the variables that may be, or hold, a procedure that is called
} RuleVerdict;

// The rule holds if, for operands of the kinds that its pattern needs and pure procedures, both
// sides give the same value or both fail. A malformed rule has been reported.
RuleVerdict prove_rule(Ctx *cx, const Rule *rule);
// Does the replacement call procedures only where the pattern does, so that no failure is new?
bool makes_no_new_calls(Ctx *cx, const Rule *rule);

// Appends the measure that each rule of the phase lowers, or else the names of those that lower
// none. Tells which (measure.c).
bool find_measure(Ctx *cx, const GPtrArray *rules, Phase phase, GString *out);
