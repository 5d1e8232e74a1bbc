// What the iterations of a loop do to the cells, and running one of them again.
#include "verify/induction.h"

State state_now(Machine *m) {
  State state = {(int)m->cells->len, FRESH_ARRAY(m, Value *, m->cells->len)};
  for (int i = 0; i < state.count; i++) state.contents[i] = cell_at(m, i)->content;
  return state;
}

void state_restore(Machine *m, State state) {
  for (int i = 0; i < state.count; i++)
    if (!cell_at(m, i)->is_input && cell_at(m, i)->content != state.contents[i])
      value_set(m, cell_at(m, i), state.contents[i]);
}

bool is_closed(const Plan *plan) {
  if (!plan) return false;
  for (int i = 0; i < plan->count; i++)
    if (!has_closed_form(&plan->cells[i])) return false;
  return true;
}

const Items *pushes_between(Machine *m, const Value *before, const Value *after) {
  return items_turn(m, after->items, before->items);
}

Term some_position(Machine *m, Term from, Term to) {
  Term position = fresh_term(m, SORT_INTEGER, false);
  assume(m, t_and(m->s, t_at_most(m->s, from, position), t_less(m->s, position, to)));
  path_note(m, &m->path.positions, (Fact){.subject = position});
  return position;
}

static Value *content_after(Machine *m, const Value *cell, const CellPlan *plan, Value *first,
                            Term done) {
  Solver *s = m->s;
  if (cell->kinds != KIND_BOX) {
    Term source = fresh_term(m, SORT_VALUE, true);
    return value_list(m, items_unknown(m, source, items_length(m, first->items), KINDS_ANY));
  }
  if (plan->changes & CHANGE_ANY) return value_fresh(m, plan->kinds, true);
  Term gain = done;
  if (plan->changes == CHANGE_TALLY) {
    gain = fresh_term(m, SORT_INTEGER, true);
    assume(m, t_indexes(s, gain, t_add(s, done, s->one)));
  }
  return value_int(m, t_add(s, first->number, gain));
}

void enter_iteration(Machine *m, const Segment *segment, Term done) {
  state_restore(m, segment->before);
  for (int i = 0; i < segment->plan->count; i++) {
    const CellPlan *plan = &segment->plan->cells[i];
    Value *cell = cell_at(m, i);
    if (plan->changes > CHANGE_NONE && !cell->is_builder)
      value_set(m, cell, content_after(m, cell, plan, segment->before.contents[i], done));
  }
}

typedef struct {
  const Stretch *stretch;
  Term number;
  bool goes_on;
} Iteration;

static bool iterate(Machine *m, void *data) {
  Iteration *iteration = data;
  iteration->goes_on = run_iteration(m, iteration->stretch, iteration->number);
  return true;
}

bool goes_on(Machine *m, const Segment *segment, Term done) {
  Iteration iteration = {segment->stretch, t_add(m->s, segment->from, done), false};
  int floor = m->path.floor;
  m->path.floor = MAX(segment->before.count, 1);
  m->fault = attempt(m, iterate, &iteration);
  m->path.floor = floor;
  return iteration.goes_on;
}

// ---- Finding the plan ----

typedef struct {
  Segment segment; // with the plan that is assumed
  Plan *found;
  bool is_weaker;
} Planning;

static int change_of_box(Machine *m, Value *before, Value *after) {
  const Kinds constants = KINDS_BOOL | KIND_VOID | KIND_UNSET;
  if (before->kinds == after->kinds && __builtin_popcount(after->kinds & constants) == 1 &&
      !(after->kinds & ~constants))
    return CHANGE_NONE;
  // An unknown in its place would have no effects and no identity.
  if (before->lambda || after->lambda || before->is_builder || after->is_builder) path_cut(m);
  bool are_integers =
      before->is_open && after->is_open && (before->kinds | after->kinds) == KINDS_INT;
  Term is_next = are_integers ? t_equal(m->s, after->number, t_add(m->s, before->number, m->s->one))
                              : m->s->no;
  return surely(m, is_next) ? CHANGE_BY_ONE : CHANGE_ANY;
}

static int change_of(Machine *m, const Value *cell, Value *before) {
  if (cell->content == before || cell->is_input) return CHANGE_NONE;
  if (cell->kinds == KIND_BOX) return change_of_box(m, before, cell->content);
  if (cell->kinds & (KIND_HASH | KIND_SET)) path_cut(m);
  if (!cell->is_builder) return CHANGE_ANY;
  Term pushed = items_length(m, pushes_between(m, before, cell->content));
  return pushed == m->s->one ? CHANGE_BY_ONE : CHANGE_ANY;
}

static bool observe_iteration(Machine *m, void *data) {
  Planning *planning = data;
  const Segment *segment = &planning->segment;
  Term done = t_subtract(m->s, some_position(m, segment->from, segment->to), segment->from);
  enter_iteration(m, segment, done);
  State before = state_now(m);
  bool continues = goes_on(m, segment, done);
  bool stops = !continues && !m->fault;
  if (ask(m, m->s->yes, NULL) == UNSATISFIABLE) return true;
  planning->found->may_end |= !continues;
  planning->found->may_stop |= stops;
  for (int i = 0; continues && i < planning->found->count; i++) {
    CellPlan *plan = &planning->found->cells[i], old = *plan;
    plan->changes |= change_of(m, cell_at(m, i), before.contents[i]);
    if (cell_at(m, i)->kinds == KIND_BOX) plan->kinds |= cell_at(m, i)->content->kinds;
    planning->is_weaker |=
        plan->changes > CHANGE_NONE && (plan->changes != old.changes || plan->kinds != old.kinds);
  }
  return true;
}

static Plan *copy_plan(Ctx *cx, const Plan *plan) {
  Plan *copy = arena_copy(cx, plan, sizeof *plan);
  copy->cells = NEW_ARRAY(cx, CellPlan, plan->count + 1);
  if (plan->cells) memcpy(copy->cells, plan->cells, plan->count * sizeof *plan->cells);
  return copy;
}

static void *find_plan(Machine *m, void *data) {
  Planning *planning = data;
  State before = planning->segment.before;
  Plan *plan = planning->found = copy_plan(m->cx, &(Plan){.count = before.count});
  for (int i = 0; i < plan->count; i++)
    if (cell_at(m, i)->kinds == KIND_BOX) plan->cells[i].kinds = before.contents[i]->kinds;
  do {
    planning->segment.plan = copy_plan(m->cx, plan);
    planning->is_weaker = false;
    if (!on_all_paths(m, observe_iteration, planning)) return NULL;
  } while (planning->is_weaker);
  return plan;
}

const Plan *plan_iterations(Machine *m, const Stretch *stretch, Term from) {
  Planning planning = {.segment = {stretch, NULL, from, stretch->count, .before = state_now(m)}};
  return once(m, find_plan, &planning);
}

// ---- Iterations that are known to have happened ----

bool still_waits(Machine *m, const Plan *plan, State before) {
  for (int i = 0; i < plan->count; i++)
    if (plan->cells[i].waits && cell_at(m, i)->content != before.contents[i]) return false;
  return true;
}

const Items *pushed_at(Machine *m, const Segment *segment, int cell, Term done) {
  State now = state_now(m);
  unsigned excused = m->path.excused;
  m->path.excused = ~0U;
  enter_iteration(m, segment, done);
  if (!goes_on(m, segment, done) || !still_waits(m, segment->plan, segment->before))
    path_impossible(m);
  const Items *pushed =
      cell < 0 ? NULL
               : pushes_between(m, segment->before.contents[cell], cell_at(m, cell)->content);
  m->path.excused = excused;
  state_restore(m, now);
  return pushed;
}

typedef struct {
  const Segment *segment;
  Term number;
} Probe;

static Term is_inside(Machine *m, const Probe *probe) {
  return t_and(m->s, t_at_most(m->s, probe->segment->from, probe->number),
               t_less(m->s, probe->number, probe->segment->to));
}

static bool run_probe(Machine *m, void *data) {
  const Probe *probe = data;
  assume(m, is_inside(m, probe));
  pushed_at(m, probe->segment, -1, t_subtract(m->s, probe->number, probe->segment->from));
  return false;
}

// An iteration that could not have gone on lies outside the segment.
static void learn_from(Machine *m, const Segment *segment, Term position) {
  Solver *s = m->s;
  Term mirrored = t_subtract(s, t_subtract(s, segment->stretch->count, s->one), position);
  Term numbers[] = {position, t_subtract(s, position, s->one), t_add(s, position, s->one),
                    mirrored};
  for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++) {
    Probe probe = {segment, numbers[i]};
    if (ask(m, is_inside(m, &probe), NULL) == UNSATISFIABLE) continue;
    if (!on_all_paths(m, run_probe, &probe)) continue;
    assume(m, t_not(s, is_inside(m, &probe)));
    if (ask(m, s->yes, NULL) == UNSATISFIABLE) path_impossible(m);
  }
}

static bool learn_from_all(Machine *m, G_GNUC_UNUSED void *data) {
  if (ask(m, m->s->yes, NULL) == UNSATISFIABLE) return true;
  const Fact first = {.subject = m->s->zero, .next = m->path.positions};
  for (const Segment *segment = m->path.segments; segment; segment = segment->next)
    for (const Fact *position = &first; position; position = position->next)
      learn_from(m, segment, position->subject);
  return false;
}

static void *is_impossible(Machine *m, void *data) {
  return GINT_TO_POINTER(on_all_paths(m, learn_from_all, data));
}

bool unless_impossible(Machine *m, bool holds) {
  if (!holds && once(m, is_impossible, NULL)) path_impossible(m);
  return holds;
}
