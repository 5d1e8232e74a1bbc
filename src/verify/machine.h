// The symbolic machine: an interpreter of the IR whose values may be unknown.
//
// It follows one path at a time. Where a test could go either way it takes one side and notes the
// other, which is reached later by running again from the start with the same earlier decisions.
// So the code that gives the language its meaning is written as if all values were known.
// It leaves a path by longjmp: such code holds nothing that needs freeing, and allocates by FRESH.
#pragma once

#include "ir/ir.h"
#include "verify/terms.h"

#include <setjmp.h>

typedef struct Machine Machine;
typedef struct Value Value; // verify/values.h

typedef enum {
  FAULT_NONE,
  FAULT_INDEX,
  FAULT_DIVIDE,
  FAULT_EMPTY,
  FAULT_ASSERT,
  FAULT_OVERFLOW,
  FAULT_MISUSE, // an operand of the wrong kind, or the wrong number of them
  FAULT_OTHER,
} Fault;

enum { EXCUSE_MISUSE = 1 << FAULT_MISUSE, EXCUSE_OVERFLOW = 1 << FAULT_OVERFLOW };

typedef enum {
  GOAL_PROOF, // covers every run, by induction over loops; it may take in impossible runs too
  GOAL_SEARCH, // covers only possible runs, up to bounds, unless it says that it is guessing
} Goal;

// What the user of a machine adds to it. Each may be NULL.
typedef struct {
  Value *(*global)(Machine *m, Var *var); // the value of a variable that nothing has bound
  void (*called)(Machine *m, const Lambda *lambda, int count, Value **args);
  void (*passed)(Machine *m); // a primitive at `m->at` is about to run
} Hooks;

// A record in a list that grows along a path.
typedef struct Fact {
  Term subject, index;
  Value *value;
  const void *detail;
  const struct Fact *next;
} Fact;

// All that is restored when a path is left.
typedef struct {
  int names; // how many unknowns have been made
  int steps, facts;
  bool is_guessing; // a decision rested on a guess
  unsigned excused; // a bit for each Fault whose paths are left out
  int floor; // builders made before this cell belong to a loop that is being summarised
  const Fact *unknowns; // each unknown value
  const Fact *accesses; // the elements of unknown lists that were looked at
  const Fact *calls; // of unknown procedures; the detail is the list of arguments
  const Fact *inputs; // from outside; the detail is the Prim, or NULL for the command line
  const Fact *lists; // of unknown length, that have been given a term
  const Fact *positions; // the subject is an index that a proof has named
  const struct Segment *segments;
} PathState;

struct Machine {
  Ctx *cx;
  Solver *s;
  Goal goal;
  Hooks hooks;
  void *user;

  Kinds input_kinds; // what an unknown value may be
  int longest_input; // how long an unknown list may be; 0 for no limit
  int most_forks; // at one place on one path
  int most_steps; // on one path
  int64_t fuel; // for all paths
  bool has_big_integers; // nothing overflows
  bool samples_floats; // an unknown float or fraction is one of a few awkward ones
  bool knows_streams; // an unknown procedure that is given just a known one is a stream
  bool fuses; // a proof follows a loop over a list into the loops that made the list
  bool peels_last; // a proof runs the last iteration of a loop on its own
  bool hides_sources; // a stream that is given no procedure is just a function of its operands
  bool hides_helpers; // so is a pure prelude function
  bool functions_fail; // an unknown procedure may fail, as if it were misused
  GHashTable *called; // the term of each unknown procedure that any path has called
  GHashTable *lemmas; // from a prelude function's Lambda to its Lemma
  const Lambda *unfolds; // the next call of this runs its own definition, whatever stands for it
  GHashTable *traits; // from a prelude function to its Traits
  GPtrArray *symbols;

  PathState path;
  const Origin *at;
  const Expr *place; // the node being run
  const void *frame; // for the hooks: it is put back when the call that set it returns
  Fault fault; // of the last failure
  Z3_model model; // while set, it makes every decision
  GPtrArray *cells; // the mutable values

  struct Search *search;
  jmp_buf *handler;
  GPtrArray *memory;
  GArray *undo;
  GHashTable *slots[3];
};

// Takes the place of a function, on arguments for which `given`, if there is one, holds.
typedef struct {
  const Lambda *given, *replacement;
} Lemma;

typedef struct {
  unsigned effort; // for each query
  int64_t fuel; // a step costs 1, and a query about as much as the steps that it takes the time of
} Budget;

Machine *machine_new(Ctx *cx, Goal goal, Budget budget);
void machine_free(Machine *m);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Machine, machine_free)

// ---- Memory that lasts until the path is left ----

void *path_alloc(Machine *m, size_t size);
#define FRESH(m, type, ...)                                                                        \
  ((type *)memcpy(path_alloc(m, sizeof(type)), &(type){__VA_ARGS__}, sizeof(type)))
#define FRESH_ARRAY(m, type, count) ((type *)path_alloc(m, sizeof(type) * (size_t)(count)))
// Call this before changing something, so that it is put back.
void path_save(Machine *m, void *place, size_t size);
void path_note(Machine *m, const Fact **list, Fact fact);

typedef enum { SLOT_DECISION, SLOT_FORKS, SLOT_VALUE } SlotTable;
// What this path has stored under `key`, or NULL.
void *path_get(Machine *m, SlotTable table, const void *key);
void path_set(Machine *m, SlotTable table, const void *key, void *value);

// ---- Following a path ----

Term fresh_term(Machine *m, Sort sort, bool is_guess);
bool decide(Machine *m, Term test);
// Leaves out the runs in which `fact` is false.
void assume(Machine *m, Term fact);
Answer ask(Machine *m, Term extra, Z3_model *model);
// Does `fact` follow from what the path has decided?
bool surely(Machine *m, Term fact);
// The result of `compute`, which is run only the first time that the path comes this far. It must
// change nothing, and its result must not point into the path's memory.
void *once(Machine *m, void *(*compute)(Machine *m, void *data), void *data);

void spend(Machine *m, int steps);
_Noreturn void path_fail(Machine *m, Fault fault);
// Fails unless `test` holds.
void fail_unless(Machine *m, Term test, Fault fault);
_Noreturn void path_impossible(Machine *m);
// The path is possible, but goes past a bound or does something that has no translation.
_Noreturn void path_cut(Machine *m);

typedef bool PathFunction(Machine *m, void *data);
// Runs `run`, and tells how the program failed in it, if it did.
Fault attempt(Machine *m, PathFunction *run, void *data);

// ---- Following all paths. These nest, and put everything back as it was. ----

// Does `holds` give true on every path? A path that is cut, or fails, counts as false.
bool on_all_paths(Machine *m, PathFunction *holds, void *data);
// Runs `visit` on paths until it gives false, trying first those that take new branches. Tells
// whether it saw them all to their ends.
bool search_paths(Machine *m, PathFunction *visit, void *data);
