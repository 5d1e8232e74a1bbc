// A kernel is a loop whose iterations touch the state outside it only through sinks, so that it can
// run in pieces: in the lanes of a vector, or on several threads.
#pragma once

#include "ir/program.h"

typedef enum {
  SINK_FOLD, // a slot that only %accumulate! touches, with one operator that may regroup
  SINK_SCAN, // a running integer sum that is also read
  SINK_REDUCE, // a slot combined by a call that the program vouches to be associative
  SINK_BEST, // the smallest or largest key so far
  SINK_WITNESS, // assigned together with that key
  SINK_LAST, // never read, and unset until it is assigned
  SINK_EXIT, // assigned only on the way out of the loop
  SINK_COLLECT, // a builder
  SINK_TALLY, // a vector of counts
  SINK_STORE, // a vector in which each iteration sets the element at its own index
  SINK_ORDERED, // a slot that only the kernel's ordered part touches
  SINK_STAGE, // a variable whose values wait in a buffer for the ordered part
} SinkKind;

typedef struct {
  SinkKind kind;
  Var *var;
  const Expr *step; // the %accumulate!, the combining call, or the comparison of keys
  const Expr *identity; // of a reduction: an atom
  bool is_dense; // a builder that every iteration pushes to once
  bool is_exact; // a fold that may regroup only as long as it meets no float
  bool seeks_largest;
  bool is_updated; // a vector whose elements are read before they are set
} Sink;

typedef struct Kernel {
  int sink_count;
  Sink *sinks;
  // The part of the body that must run in order, once all else has run for many indices; or NULL.
  const Expr *ordered;
  int cost; // a rough count of instructions in an iteration, if it is bounded
  bool is_bounded; // it has no inner loop and no call that may recur
  bool simd, parallel; // worth trying
  bool may_stop;
  bool races; // it has effects, and the program asked for threads all the same
  bool regroups_floats; // so its pieces must not depend on the schedule
  bool ignores_order; // a descending loop may as well ascend
  GHashTable *callees; // every function that it may call
  GHashTable *statics; // the indices of those that they read
} Kernel;

// A rough count of instructions, leaving out one part. Clears `is_bounded` at a loop or recursion.
int expr_cost(const Expr *e, const Expr *skipped, bool *is_bounded);
// The %list-elements by which a loop walks lists that may have cells.
GPtrArray *walked_lists(Ctx *cx, const Expr *loop);

// NOLINTBEGIN(bugprone-macro-parentheses)
#define EACH_SINK(sink, kernel)                                                                    \
  for (const Sink *sink = (kernel)->sinks; sink < (kernel)->sinks + (kernel)->sink_count; sink++)
// NOLINTEND(bugprone-macro-parentheses)

// The operator by which an %accumulate!'s partial results combine.
static inline PrimId fold_operator(const Expr *step) {
  return step->prim.index == PRIM_SUBTRACT ? PRIM_ADD : (PrimId)step->prim.index;
}

static inline const Sink *kernel_sink(const Kernel *kernel, const Expr *atom) {
  for (int i = 0; atom->kind == EXPR_VAR && i < kernel->sink_count; i++)
    if (kernel->sinks[i].var == atom->var) return &kernel->sinks[i];
  return NULL;
}

static inline bool kernel_has(const Kernel *kernel, SinkKind kind) {
  for (int i = 0; i < kernel->sink_count; i++)
    if (kernel->sinks[i].kind == kind) return true;
  return false;
}

static inline int kernel_scans(const Kernel *kernel) {
  int scans = 0;
  for (int i = 0; i < kernel->sink_count; i++) scans += kernel->sinks[i].kind == SINK_SCAN;
  return scans;
}

// Whether objects wait for the ordered part. Its buffers then hold a count of each.
static inline bool kernel_stages_objects(const Kernel *kernel) {
  for (int i = 0; i < kernel->sink_count; i++)
    if (kernel->sinks[i].kind == SINK_STAGE && type_is_counted(kernel->sinks[i].var->type))
      return true;
  return false;
}

static inline bool sink_is_slot(const Sink *sink) { return sink->var->is_slot; }
