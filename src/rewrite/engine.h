// The rule engine: what its parts share. It knows no rule, and no list operation, by name.
#pragma once

#include "rewrite/effects.h"
#include "rewrite/evident.h"
#include "rewrite/rules.h"

// A LET that is run on every path to the place being rewritten.
typedef struct {
  Expr *let;
  Fx *fx; // made when first needed
} Statement;

// In the scratch of each variable.
typedef struct {
  int position; // of its LET in the path
  int region; // differs for each function, loop and label
  int branch; // differs for each arm of a conditional too
  int accesses; // how many of its uses only read or set its box
} Binding;

// The lambda that is being rewritten inside.
typedef struct Enclosing {
  Expr *let; // that binds it, or NULL
  const struct Enclosing *outer; // the one that this LET is in tail position of, or NULL
} Enclosing;

typedef struct {
  Ctx *cx;
  const RuleSet *rules;
  Analyser *analyser;
  Phase phase;
  GArray *path; // of Statement
  int region, branch, next_id;
  const Enclosing *returns_from; // if the present block is in tail position of a lambda
  GHashTable *obstacles; // from the origin_key of a sink to what keeps its result from fusing
  int fuel;
  bool fired, needs_simplifying, failed;
} Engine;

typedef struct {
  Rule *rule;
  Expr *root;
  Expr *let; // that binds the root, or NULL if it is in tail position
  GArray *captures;
  int repeats;
  GPtrArray *absorbed; // the variables of the inner calls
  Obstacle obstacle;
} Match;

// Applies the rules of `engine->phase` until none matches (match.c).
void apply_rules(Engine *engine, Expr **e);
// Merges the sinks that walk one source. Tells whether it merged any (share.c).
bool share_loops(Engine *engine, Expr **e);

// Sets `uses`, `value` and a Binding for the variables of `e`, and counts its uses of others.
void index_bindings(Ctx *cx, Expr *e);
// Does `e` have `var` as an operand?
bool takes_operand(const Expr *e, const Var *var);

// ---- Guards and the order of effects (guards.c) ----

typedef bool Guard(Engine *engine, Match *match, Expr *atom);
Guard *guard_named(const char *name);
bool guard_holds(Engine *engine, Match *match, const Datum *guard);

// What would show if code with the effects `moved` changed places with code that has `other`.
Obstacle reordering_obstacle(const Fx *moved, const Fx *other);
// What stands in the way of evaluating the value of `var` here, instead of at its LET.
Obstacle moving_obstacle(Engine *engine, const Var *var);
