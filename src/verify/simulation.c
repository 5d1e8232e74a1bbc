// Shows by induction that a loop keeps in step with an earlier one. Each of its cells that has no
// closed form needs a partner among the other's; candidates are dropped until a step keeps them
// all.
#include "verify/induction.h"

typedef enum {
  LINK_CONTENT, // two boxes or vectors hold the same, or two builders gain the same
  LINK_GROWTH, // tallies or builders grow by as much
  LINK_KINDS
} Link;

typedef struct {
  const Segment *segment, *earlier;
  int *choices; // for each cell, its partner times LINK_KINDS plus the Link
  bool is_changed;
} Pairing;

static bool needs_partner(const Machine *m, const Segment *segment, int i) {
  const CellPlan *plan = &segment->plan->cells[i];
  return cell_at(m, i)->is_builder ? plan->changes > CHANGE_NONE : !has_closed_form(plan);
}

static bool grows(const Machine *m, const Segment *segment, int i) {
  return cell_at(m, i)->is_builder || segment->plan->cells[i].changes == CHANGE_TALLY;
}

static Term growth(Machine *m, int cell, const Value *before, const Value *after) {
  if (cell_at(m, cell)->is_builder) return items_length(m, pushes_between(m, before, after));
  return t_subtract(m->s, after->number, before->number);
}

static bool starts_alike(Machine *m, void *data) {
  Value **starts = data;
  return surely_same(m, starts[0], starts[1]);
}

static bool could_link(Machine *m, const Pairing *pairing, int cell, int choice) {
  const Segment *segment = pairing->segment, *earlier = pairing->earlier;
  int partner = choice / LINK_KINDS;
  if (earlier->plan->cells[partner].changes <= CHANGE_NONE) return false;
  if (choice % LINK_KINDS == LINK_GROWTH)
    return grows(m, segment, cell) && grows(m, earlier, partner);
  const Value *ours = cell_at(m, cell), *theirs = cell_at(m, partner);
  if (ours->kinds != theirs->kinds || ours->is_builder != theirs->is_builder) return false;
  Value *starts[] = {segment->before.contents[cell], earlier->before.contents[partner]};
  return ours->is_builder || on_all_paths(m, starts_alike, starts);
}

// Gives a cell that is no builder what follows from its partner's content.
static void follow_partner(Machine *m, const Pairing *pairing, int cell, int choice, State theirs) {
  int partner = choice / LINK_KINDS;
  Value *content = theirs.contents[partner];
  if (choice % LINK_KINDS == LINK_GROWTH) {
    Term gain = growth(m, partner, pairing->earlier->before.contents[partner], content);
    content = value_int(m, t_add(m->s, pairing->segment->before.contents[cell]->number, gain));
  }
  value_set(m, cell_at(m, cell), content);
}

static bool link_holds(Machine *m, int cell, int choice, const State states[3]) {
  int partner = choice / LINK_KINDS;
  Value *their_old = states[0].contents[partner], *their_new = states[1].contents[partner];
  Value *old = states[2].contents[cell], *now = cell_at(m, cell)->content;
  if (choice % LINK_KINDS == LINK_GROWTH)
    return decide(
        m, t_equal(m->s, growth(m, cell, old, now), growth(m, partner, their_old, their_new)));
  if (!cell_at(m, cell)->is_builder) return values_match(m, now, their_new, COMPARE_SAME);
  const Items *pushed = pushes_between(m, old, now);
  return items_match(m, pushed, pushes_between(m, their_old, their_new), COMPARE_SAME);
}

typedef struct {
  int cell, choice;
  const State *states;
} Claim;

static bool claim_holds(Machine *m, void *data) {
  const Claim *claim = data;
  return unless_impossible(m, link_holds(m, claim->cell, claim->choice, claim->states));
}

// The earlier loop's step, which is known to have gone on. Leaves its states before and after.
static void step_earlier(Machine *m, const Segment *earlier, Term done, State states[2]) {
  unsigned excused = m->path.excused;
  m->path.excused = ~0U;
  enter_iteration(m, earlier, done);
  states[0] = state_now(m);
  if (!goes_on(m, earlier, done)) path_impossible(m);
  states[1] = state_now(m);
  m->path.excused = excused;
}

static bool step_both(Machine *m, void *data) {
  Pairing *pairing = data;
  const Segment *segment = pairing->segment, *earlier = pairing->earlier;
  Term done = some_position(m, m->s->zero, t_subtract(m->s, earlier->to, earlier->from));
  State states[3];
  step_earlier(m, earlier, done, states);
  enter_iteration(m, segment, done);
  for (int i = 0; i < segment->plan->count; i++) {
    int choice = pairing->choices[i];
    if (needs_partner(m, segment, i) && !cell_at(m, i)->is_builder &&
        !cell_at(m, choice / LINK_KINDS)->is_builder)
      follow_partner(m, pairing, i, choice, states[0]);
  }
  states[2] = state_now(m);
  if (!unless_impossible(m, goes_on(m, segment, done))) return false;
  for (int i = 0; i < segment->plan->count; i++) {
    if (!needs_partner(m, segment, i)) continue;
    if (on_all_paths(m, claim_holds, &(Claim){i, pairing->choices[i], states})) continue;
    pairing->choices[i]++;
    pairing->is_changed = true;
    return false;
  }
  return true;
}

static void *find_partners(Machine *m, void *data) {
  Pairing *pairing = data;
  int count = pairing->segment->plan->count, choices = pairing->earlier->plan->count * LINK_KINDS;
  pairing->choices = NEW_ARRAY(m->cx, int, count);
  do {
    for (int i = 0; i < count; i++) {
      if (!needs_partner(m, pairing->segment, i)) continue;
      while (pairing->choices[i] < choices && !could_link(m, pairing, i, pairing->choices[i]))
        pairing->choices[i]++;
      if (pairing->choices[i] == choices) return NULL;
    }
    pairing->is_changed = false;
    if (on_all_paths(m, step_both, pairing)) return pairing->choices;
  } while (pairing->is_changed);
  return NULL;
}

// What a builder gains: its partner's pushes, or as many of its own.
static const Items *gain_of_builder(Machine *m, const Pairing *pairing, int cell, int choice) {
  const Segment *earlier = pairing->earlier;
  int partner = choice / LINK_KINDS;
  const Value *old = earlier->before.contents[partner], *now = earlier->after.contents[partner];
  if (choice % LINK_KINDS == LINK_CONTENT) return pushes_between(m, old, now);
  Segment *own = memcpy(FRESH_ARRAY(m, Segment, 1), pairing->segment, sizeof *own);
  own->to = t_add(m->s, own->from, t_subtract(m->s, earlier->to, earlier->from));
  Piece piece = pushed_by(m, own, cell);
  assume(m, t_equal(m->s, piece.length, growth(m, partner, old, now)));
  return items_prepend(m, piece, NULL);
}

bool keep_in_step(Machine *m, const Segment *segment, const Segment *earlier) {
  Solver *s = m->s;
  Term done = t_subtract(s, earlier->to, earlier->from);
  if (!surely(m, t_at_most(s, t_add(s, segment->from, done), segment->stretch->count)))
    return false;
  Pairing pairing = {segment, .earlier = earlier};
  const int *choices = once(m, find_partners, &pairing);
  if (!choices) return false;
  enter_iteration(m, segment, done);
  for (int i = 0; i < segment->plan->count; i++) {
    Value *cell = cell_at(m, i);
    if (!needs_partner(m, segment, i)) continue;
    if (cell->is_builder) {
      const Items *gain = gain_of_builder(m, &pairing, i, choices[i]);
      value_set(m, cell, value_list(m, items_append(m, gain, cell->content->items)));
    } else {
      follow_partner(m, &pairing, i, choices[i], earlier->after);
    }
  }
  return true;
}
