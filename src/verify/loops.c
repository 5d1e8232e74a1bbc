// Running a loop: iteration by iteration in a search, and segment by segment in a proof.
#include "verify/induction.h"

enum { FEW_ITERATIONS = 3, MOST_PEELED = 2, MOST_SEGMENTS = 8, SHORT_LOOP = 8, LONG_LOOP = 500 };

static bool run_body(Machine *m, const Body *body, Value *index) {
  const Env *env = env_bind(m, body->env, body->loop->loop.index, index);
  return value_is(m, evaluate(m, body->loop->loop.body, env, body->at), ~(Kinds)KIND_FALSE);
}

static bool run_pieces(Machine *m, const Body *body, Value *list, const Items *items, Term first);

bool run_iteration(Machine *m, const Stretch *stretch, Term number) {
  Solver *s = m->s;
  const Body *body = stretch->body;
  if (body->loop->loop.descending)
    number = t_subtract(s, t_subtract(s, stretch->count, s->one), number);
  if (stretch->follows_producer) {
    const Piece *piece = &stretch->piece->piece;
    const Items *pushed = pushed_at(m, piece->segment, piece->cell, number);
    return run_pieces(m, body, stretch->list, pushed, NULL);
  }
  if (stretch->first) return run_body(m, body, value_int(m, t_add(s, stretch->first, number)));
  Value *index = value_int(m, fresh_term(m, SORT_INTEGER, false));
  assume(m, t_indexes(s, index->number, items_length(m, value_items(m, stretch->list))));
  index->measured = stretch->list;
  index->element = items_ref(m, stretch->piece, number);
  return run_body(m, body, index);
}

// ---- Segments ----

// An iteration can be run again if it depends on no cell that lacks a closed form.
static bool can_repeat(Machine *m, const Plan *plan) {
  for (int i = 0; i < plan->count; i++)
    if (!has_closed_form(&plan->cells[i]) && !cell_at(m, i)->is_builder) return false;
  return true;
}

Piece pushed_by(Machine *m, const Segment *segment, int cell) {
  Term done = t_subtract(m->s, segment->to, segment->from);
  bool is_dense = segment->plan->cells[cell].changes == CHANGE_BY_ONE;
  if (!can_repeat(m, segment->plan)) segment = NULL;
  if (is_dense && segment) return (Piece){PIECE_PUSHED, done, .segment = segment, .cell = cell};
  Piece piece = value_items(m, value_fresh(m, KINDS_LIST, true))->piece;
  if (is_dense) assume(m, t_equal(m->s, piece.length, done));
  piece.kinds = m->input_kinds;
  piece.segment = segment;
  piece.cell = cell;
  return piece;
}

// Runs the segment, which ends at the first iteration that does not keep to its plan, and that one.
// Tells whether the loop goes on, from `*next`.
static bool run_segment(Machine *m, Segment *segment, Term *next) {
  Solver *s = m->s;
  const Plan *plan = segment->plan;
  Term count = segment->stretch->count;
  bool ends_early = plan->may_end && decide(m, fresh_term(m, SORT_TRUTH, false));
  *next = segment->to = ends_early ? some_position(m, segment->from, count) : count;
  if (!ends_early) path_note(m, &m->path.positions, (Fact){.subject = count});
  if (decide(m, t_less(s, segment->from, segment->to))) {
    enter_iteration(m, segment, t_subtract(s, segment->to, segment->from));
    for (int i = 0; i < plan->count; i++) {
      Value *cell = cell_at(m, i);
      if (!cell->is_builder || plan->cells[i].changes <= CHANGE_NONE) continue;
      const Items *items = items_prepend(m, pushed_by(m, segment, i), cell->content->items);
      value_set(m, cell, value_list(m, items));
    }
    segment->after = state_now(m);
    segment->next = m->path.segments;
    m->path.segments = segment;
  }
  if (!ends_early) return true;
  if (!run_iteration(m, segment->stretch, segment->to)) return false;
  if (still_waits(m, plan, segment->before)) path_impossible(m);
  *next = t_add(s, segment->to, s->one);
  return true;
}

// The segment that lasts while the cells with no closed form stay as they are.
static Segment *waiting(Machine *m, const Segment *segment) {
  int count = segment->plan->count;
  Plan *plan = FRESH(m, Plan, count, FRESH_ARRAY(m, CellPlan, count), .may_end = true);
  for (int i = 0; i < count; i++) {
    const CellPlan *cell = &segment->plan->cells[i];
    plan->cells[i] = has_closed_form(cell) ? *cell : (CellPlan){CHANGE_NONE, .waits = true};
  }
  return FRESH(m, Segment, segment->stretch, plan, segment->from, .before = segment->before);
}

static bool is_closed_after_waiting(Machine *m, void *data) {
  const Segment *segment = data;
  Segment *wait = waiting(m, segment);
  Term change = some_position(m, wait->from, wait->stretch->count);
  Term done = t_subtract(m->s, change, wait->from), next = t_add(m->s, change, m->s->one);
  enter_iteration(m, wait, done);
  return !goes_on(m, wait, done) || still_waits(m, wait->plan, wait->before) ||
         is_closed(plan_iterations(m, wait->stretch, next));
}

static void *is_worth_waiting(Machine *m, void *segment) {
  return GINT_TO_POINTER(on_all_paths(m, is_closed_after_waiting, segment));
}

// How many more iterations `segment` has before it than `earlier` had, if that is a few; else 0.
static int lead_over(Machine *m, const Segment *segment, const Segment *earlier) {
  Solver *s = m->s;
  Term lead = t_subtract(s, t_subtract(s, segment->stretch->count, segment->from),
                         t_subtract(s, earlier->stretch->count, earlier->from));
  if (!surely(m, t_within(s, lead, 1, MOST_PEELED))) return 0;
  return surely(m, t_equal(s, lead, s->one)) ? 1 : MOST_PEELED;
}

// Goes some way from `*next`. Tells whether the loop goes on.
static bool make_progress(Machine *m, const Stretch *stretch, Term *next) {
  Solver *s = m->s;
  Segment *segment =
      FRESH(m, Segment, stretch, plan_iterations(m, stretch, *next), *next, .before = state_now(m));
  if (!segment->plan) path_cut(m);
  if (is_closed(segment->plan)) return run_segment(m, segment, next);
  if (once(m, is_worth_waiting, segment)) return run_segment(m, waiting(m, segment), next);
  for (const Segment *earlier = m->path.segments; earlier; earlier = earlier->next) {
    if (is_closed(earlier->plan)) continue;
    if (!lead_over(m, segment, earlier)) {
      if (!keep_in_step(m, segment, earlier)) continue;
      *next = t_add(s, *next, t_subtract(s, earlier->to, earlier->from));
      if (!decide(m, t_less(s, *next, stretch->count))) return true;
    }
    Term number = *next;
    *next = t_add(s, number, s->one);
    return run_iteration(m, stretch, number);
  }
  return run_segment(m, segment, next);
}

// A search may sum up the rest of a long loop. If nothing stops it, it gets to any iteration that
// fails, or fails before that.
static Segment *long_segment(Machine *m, const Stretch *stretch) {
  int64_t count = 0;
  if (m->goal == GOAL_PROOF || !t_known(m->s, stretch->count, &count) || count <= LONG_LOOP)
    return NULL;
  const Plan *plan = plan_iterations(m, stretch, m->s->one);
  if (!plan || plan->may_stop) return NULL;
  return FRESH(m, Segment, stretch, plan, m->s->one, .before = state_now(m));
}

static bool run_stretch(Machine *m, const Stretch *stretch) {
  Solver *s = m->s;
  Term next = s->zero;
  bool is_short = t_within(s, stretch->count, 0, SHORT_LOOP) == s->yes;
  for (int segments = 0; decide(m, t_less(s, next, stretch->count));) {
    Term is_nearly_done = t_at_most(s, stretch->count, t_add(s, next, t_int(s, FEW_ITERATIONS)));
    if (m->goal == GOAL_PROOF && !is_short && !surely(m, is_nearly_done)) {
      if (++segments > MOST_SEGMENTS) path_cut(m);
      if (!make_progress(m, stretch, &next)) return false;
    } else {
      if (!run_iteration(m, stretch, next)) return false;
      next = t_add(s, next, s->one);
      Segment *rest = next == s->one ? long_segment(m, stretch) : NULL;
      if (rest) return run_segment(m, rest, &next);
    }
  }
  return true;
}

// ---- Whole loops ----

static bool run_pieces(Machine *m, const Body *body, Value *list, const Items *items, Term first) {
  if (!items) return true;
  const Piece *piece = &items->piece;
  Stretch *stretch =
      FRESH(m, Stretch, body, piece->length, first, list, items_prepend(m, *piece, NULL), false);
  if (piece->kind == PIECE_UNKNOWN && piece->segment) {
    stretch->count = t_subtract(m->s, piece->segment->to, piece->segment->from);
    stretch->follows_producer = true;
  }
  Term rest = first ? t_add(m->s, first, piece->length) : NULL;
  if (body->loop->loop.descending)
    return run_pieces(m, body, list, items->next, rest) && run_stretch(m, stretch);
  return run_stretch(m, stretch) && run_pieces(m, body, list, items->next, rest);
}

bool run_loop(Machine *m, const Body *body, Value *count) {
  Solver *s = m->s;
  if (m->fuses && count->measured && !count->element)
    return run_pieces(m, body, count->measured, value_items(m, count->measured), s->zero);
  if (!m->peels_last || body->loop->loop.descending)
    return run_stretch(m, FRESH(m, Stretch, body, count->number, .first = s->zero));
  if (!decide(m, t_less(s, s->zero, count->number))) return true;
  Term last = t_subtract(s, count->number, s->one);
  return run_stretch(m, FRESH(m, Stretch, body, last, .first = s->zero)) &&
         run_body(m, body, value_int(m, last));
}
