// equal?, eqv?, and the sameness of two results.
#include "verify/values.h"

// The kinds whose terms are equal just when the values are.
static const Kinds atoms = KINDS_INT | KIND_FLOAT | KIND_CHAR | KIND_SYMBOL | KIND_KEYWORD |
                           KINDS_BOOL | KIND_NULL | KIND_VOID | KIND_EOF | KIND_UNSET;

static bool guess(Machine *m) { return decide(m, fresh_term(m, SORT_TRUTH, true)); }

// A proof looks at one arbitrary position. Sequences that differ have a path on which it shows.
bool items_match(Machine *m, const Items *a, const Items *b, Comparison how) {
  Solver *s = m->s;
  Term length = items_length(m, a);
  if (a == b) return true;
  if (!decide(m, t_equal(s, length, items_length(m, b)))) return false;
  if (m->goal == GOAL_PROOF && !t_known(s, length, &(int64_t){0})) {
    if (!decide(m, t_less(s, s->zero, length))) return true;
    Term i = fresh_term(m, SORT_INTEGER, false);
    assume(m, t_indexes(s, i, length));
    path_note(m, &m->path.positions, (Fact){.subject = i});
    Value *left = items_ref(m, a, i);
    return values_match(m, left, items_ref(m, b, i), how);
  }
  for (Term i = s->zero; decide(m, t_less(s, i, length)); i = t_add(s, i, s->one)) {
    Value *left = items_ref(m, a, i);
    if (!values_match(m, left, items_ref(m, b, i), how)) return false;
  }
  return true;
}

static bool numbers_match(Machine *m, const Value *a, const Value *b) {
  Solver *s = m->s;
  Term x = t_multiply(s, a->number, b->denominator), y = t_multiply(s, b->number, a->denominator);
  bool is_identity =
      m->goal == GOAL_PROOF && !s->hides_products && t_expand(s, t_subtract(s, x, y)) == s->zero;
  return is_identity || decide(m, t_equal(s, x, y));
}

static bool pairs_match(Machine *m, Value *a, Value *b, Comparison how) {
  if (value_is(m, a, KINDS_LIST) != value_is(m, b, KINDS_LIST)) return false;
  if (value_is(m, a, KINDS_LIST)) {
    const Items *left = value_items(m, a);
    return items_match(m, left, value_items(m, b), how);
  }
  if (a->content == b->content) return items_match(m, a->items, b->items, how);
  Value *first = value_car(m, a);
  if (!values_match(m, first, value_car(m, b), how)) return false;
  Value *rest = value_cdr(m, a);
  return values_match(m, rest, value_cdr(m, b), how);
}

static bool objects_match(Machine *m, Value *a, Value *b, Comparison how) {
  if (how == COMPARE_SAME && a->cell && (a->is_input || b->is_input)) return false;
  if (a->kinds == KIND_PROCEDURE && a->lambda && b->lambda)
    return a->lambda == b->lambda && (a->library || a->env == b->env);
  if (!a->content || !b->content) return how != COMPARE_SAME && guess(m);
  if (a->info != b->info || (a->info && !a->info->transparent && how != COMPARE_SAME)) return false;
  if (a->kinds & (KIND_HASH | KIND_SET)) {
    bool is_alike = a->comparison == b->comparison && !a->cell == !b->cell;
    return (is_alike && values_match(m, a->content, b->content, how)) ||
           (how != COMPARE_SAME && guess(m));
  }
  if (a->kinds == KIND_BOX) return values_match(m, a->content, b->content, how);
  const Items *left = value_items(m, a);
  return items_match(m, left, value_items(m, b), how);
}

// Whether two pairs or strings are one object is not followed.
static bool are_identical(Machine *m, Value *a, Value *b) {
  if (value_is(m, a, KIND_NULL) || value_is(m, b, KIND_NULL))
    return value_is(m, a, KIND_NULL) && value_is(m, b, KIND_NULL);
  return !a->cell && !a->info && guess(m);
}

// `a` is not open. Narrows it to the kinds that could match `b`.
static bool could_match(Machine *m, Value *a, const Value *b) {
  Kinds kinds = b->kinds & KINDS_PAIR ? b->kinds | KINDS_PAIR : b->kinds;
  if (!value_is(m, a, kinds)) return false;
  if (b->info) value_is_struct(m, a, b->info);
  return true;
}

bool values_match(Machine *m, Value *a, Value *b, Comparison how) {
  spend(m, 1);
  if (a == b) return true;
  if (a->is_input && b->is_input && (m->goal == GOAL_PROOF || !(a->cell || b->cell))) {
    if (decide(m, t_equal(m->s, a->term, b->term))) return true;
    if (!a->is_open && !b->is_open) {
      if (value_is(m, a, atoms) || value_is(m, b, atoms)) return false;
      if (m->goal == GOAL_PROOF)
        return how != COMPARE_SAME && decide(m, T_APPLY(m->s, how == COMPARE_EQV ? "eqv" : "equal",
                                                        SORT_TRUTH, a->term, b->term));
    }
  }
  if (!a->is_open && !could_match(m, a, b)) return false;
  value_open(m, a);
  if (!b->is_open && !could_match(m, b, a)) return false;
  if (!(a->kinds & value_open(m, b)->kinds)) return false;
  if (a->number) return numbers_match(m, a, b);
  if (!(a->kinds & ~atoms)) return true;
  if (a->kinds == KIND_VALUES) return items_match(m, a->items, b->items, how);
  if (how == COMPARE_EQV) return are_identical(m, a, b);
  return a->kinds & KIND_LIST ? pairs_match(m, a, b, how) : objects_match(m, a, b, how);
}

static bool are_same(Machine *m, void *data) {
  Value **values = data;
  return values_match(m, values[0], values[1], COMPARE_SAME);
}

static void *are_always_same(Machine *m, void *values) {
  return GINT_TO_POINTER(on_all_paths(m, are_same, values));
}

bool surely_same(Machine *m, Value *a, Value *b) {
  return a == b || once(m, are_always_same, (Value *[]){a, b});
}
