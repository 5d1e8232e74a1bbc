// What the files that plan kernels share.
#pragma once

#include "ir/kernel.h"

// What running some code, with all that it calls, may touch. A place is a Site, or NULL for any
// container that inference lost track of.
typedef struct {
  const Expr *effect; // some node that does I/O, or NULL
  bool may_end; // the program, on purpose
  bool parses_numbers;
  bool reads_anything; // as `equal?` may
  GHashTable *reads, *writes; // place to some node that does so
  GHashTable *statics; // the indices of those that it reads
  GHashTable *callees;
  bool is_thorough; // it follows any number of callees
} Footprint;

Footprint footprint_new(Ctx *cx);
void footprint_add(Footprint *footprint, const Expr *node); // the node alone, and what it calls
// Adds to `places` every place that a value of this type reaches.
void add_reachable(const Program *program, GHashTable *places, const Type *type);
// Every place that these variables, or the statics in the footprint, reach.
GHashTable *places_outside(Ctx *cx, const Program *program, const GPtrArray *vars,
                           const Footprint *footprint);
// Adds each PRIM and CALL in `e`.
void list_nodes(Expr *e, GPtrArray *nodes);
// Marks the nodes, and those of the footprint's callees, that use what it writes to `outside`.
void guard_races(Ctx *cx, Program *program, GPtrArray *nodes, const Footprint *footprint,
                 GHashTable *outside);
// Some node that `accesses` has for one of `places`, or NULL.
const Expr *first_access(GHashTable *accesses, GHashTable *places);

typedef struct {
  Ctx *cx;
  Program *program;
  Expr *loop;
  GPtrArray *free; // the loop's variables from outside
  GPtrArray *nodes; // every PRIM and CALL in its body
  GArray *sinks;
  GHashTable *explained; // the nodes that a sink accounts for
  Obstacle obstacle; // the first reason found for running in order
  bool parses_numbers; // so a fold of them that may not regroup is better staged than guessed exact
} Planner;

// Adds a sink for each outer slot, builder and vector whose uses fit one.
void find_sinks(Planner *p);
// Finds the part of the body that must run in order, and makes the sinks that feed it.
bool plan_stages(Planner *p, Kernel *kernel, GHashTable *outer_places);

bool is_outer(const Planner *p, const Expr *atom);
void note_obstacle(Planner *p, const char *reason, const char *hint);
