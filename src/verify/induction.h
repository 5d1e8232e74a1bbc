// Loops. A search runs all but long ones; a proof sums up any number of iterations as a segment.
//
// A plan says what one iteration that goes on to the next does to each mutable cell. It is found by
// induction: assume it of the iterations before an arbitrary one, run that one, and weaken the plan
// until it holds. Cells that stay, count or collect have a closed form. The others become unknowns,
// unless the loop is shown to keep in step with an earlier one, whose unknowns it then shares.
#pragma once

#include "verify/values.h"

typedef struct {
  const Expr *loop;
  const Env *env;
  const Origin *at;
} Body;

// The iterations of a loop over one piece of its list, or over all its indices.
typedef struct {
  const Body *body;
  Term count;
  Term first; // the lowest index; NULL if the place of the piece in the list is not known
  Value *list;
  const Items *piece;
  bool follows_producer; // an iteration takes all that one iteration of the piece's segment pushed
} Stretch;

// What an iteration may do to a cell, as bits of a set.
enum { CHANGE_NONE = 1, CHANGE_BY_ONE = 2, CHANGE_ANY = 4, CHANGE_TALLY = 3 };

typedef struct {
  int changes;
  Kinds kinds; // of what a box may hold
  bool waits; // the segment ends at the first change of this cell
} CellPlan;

typedef struct {
  int count;
  CellPlan *cells;
  bool may_end; // an iteration may stop the loop or fail
  bool may_stop;
} Plan;

// The contents of the first cells of the machine.
typedef struct {
  int count;
  Value **contents;
} State;

// The iterations from `from` up to `to`, all of which kept to the plan.
typedef struct Segment {
  const Stretch *stretch;
  const Plan *plan;
  Term from, to;
  State before, after;
  const struct Segment *next;
} Segment;

// ---- loops.c ----

// Tells whether the loop ran to its end.
bool run_loop(Machine *m, const Body *body, Value *count);
bool run_iteration(Machine *m, const Stretch *stretch, Term number);
// All that the segment pushes on a builder.
Piece pushed_by(Machine *m, const Segment *segment, int cell);

// ---- plans.c ----

static inline Value *cell_at(const Machine *m, int i) { return m->cells->pdata[i]; }
static inline bool has_closed_form(const CellPlan *cell) { return cell->changes < CHANGE_TALLY; }
bool is_closed(const Plan *plan);
State state_now(Machine *m);
void state_restore(Machine *m, State state);
// What a builder has gained, in order.
const Items *pushes_between(Machine *m, const Value *before, const Value *after);
// A new index in [from, to).
Term some_position(Machine *m, Term from, Term to);
// Gives each cell what the plan says it holds after `done` iterations. Builders are left behind.
void enter_iteration(Machine *m, const Segment *segment, Term done);
// Runs the iteration after `done` others, and tells whether it goes on to the next.
bool goes_on(Machine *m, const Segment *segment, Term done); // `m->fault` tells why not
// NULL if an iteration cannot be followed.
const Plan *plan_iterations(Machine *m, const Stretch *stretch, Term from);
// Did no cell that the plan waits for change?
bool still_waits(Machine *m, const Plan *plan, State before);
// What the iteration after `done` others pushed on a builder.
const Items *pushed_at(Machine *m, const Segment *segment, int cell, Term done);
// `holds`, unless what is known of the iterations of the path's segments shows it to be impossible.
bool unless_impossible(Machine *m, bool holds);

// ---- simulation.c ----

// If `segment`, which is yet to run, keeps in step with `earlier`, moves the cells past as many
// iterations as that had.
bool keep_in_step(Machine *m, const Segment *segment, const Segment *earlier);
