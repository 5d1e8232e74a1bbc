// Sequences of values, as chains of pieces whose lengths may be unknown.
#include "verify/induction.h"

enum { FEW_CHOICES = 3 };

Term items_length(Machine *m, const Items *items) { return items ? items->length : m->s->zero; }

const Items *items_prepend(Machine *m, Piece piece, const Items *rest) {
  if (piece.length == m->s->zero) return rest;
  if (!piece.start) piece.start = m->s->zero;
  spend(m, 1);
  return FRESH(m, Items, piece, rest, t_add(m->s, piece.length, items_length(m, rest)));
}

const Items *items_cons(Machine *m, Value *first, const Items *rest) {
  return items_prepend(m, (Piece){PIECE_FILL, m->s->one, .value = first}, rest);
}

const Items *items_of_array(Machine *m, int count, Value *const *values) {
  const Items *items = NULL;
  while (count-- > 0) items = items_cons(m, values[count], items);
  return items;
}

const Items *items_unknown(Machine *m, Term source, Term length, Kinds kinds) {
  return items_prepend(m, (Piece){PIECE_UNKNOWN, length, .source = source, .kinds = kinds}, NULL);
}

const Items *items_turn(Machine *m, const Items *items, const Items *end) {
  const Items *turned = NULL;
  for (; items != end; items = items->next) turned = items_prepend(m, items->piece, turned);
  return turned;
}

const Items *items_append(Machine *m, const Items *front, const Items *back) {
  if (!back) return front;
  for (const Items *last = items_turn(m, front, NULL); last; last = last->next)
    back = items_prepend(m, last->piece, back);
  return back;
}

// In an example, an element that the program never looked at may as well be the plainest value.
static Value *element_of_example(Machine *m, const Piece *piece, Term index) {
  Solver *s = m->s;
  Value *found = NULL;
  for (const Fact *seen = m->path.accesses; seen && !(found && found->is_open); seen = seen->next)
    if (decide(m,
               t_and(s, t_equal(s, seen->subject, piece->source), t_equal(s, seen->index, index))))
      found = seen->value;
  if (found) return found;
  return piece->kinds == KIND_CHAR ? value_atom(m, KIND_CHAR, t_int(s, 'a'))
                                   : value_int(m, s->zero);
}

static Value *unknown_element(Machine *m, const Piece *piece, Term index) {
  if (m->model) return element_of_example(m, piece, index);
  Term term = T_APPLY(m->s, "element", SORT_VALUE, piece->source, index);
  bool is_new = !path_get(m, SLOT_VALUE, term);
  Value *element = value_unknown(m, term, piece->kinds == KIND_BYTE ? KINDS_INT : piece->kinds);
  if (piece->kinds == KIND_BYTE)
    assume(m, t_within(m->s, value_open(m, element)->number, 0, UINT8_MAX));
  if (is_new) path_note(m, &m->path.accesses, (Fact){piece->source, index, .value = element});
  return element;
}

// A table of integers at an unknown index is one term, not a path for each entry.
static Value *choice_of_integers(Machine *m, const Items *items, Term index) {
  Solver *s = m->s;
  int count = 0;
  for (const Items *rest = items; rest; rest = rest->next, count++) {
    const Value *v = rest->piece.value;
    if (rest->piece.kind != PIECE_FILL || !v->is_open || v->kinds != KINDS_INT) return NULL;
  }
  if (count <= FEW_CHOICES) return NULL;
  Term chosen = items->piece.value->number, start = s->zero;
  for (; items; start = t_add(s, start, items->piece.length), items = items->next)
    chosen = t_if(s, t_less(s, index, start), chosen, items->piece.value->number);
  spend(m, count);
  return value_int(m, chosen);
}

// Moves past the pieces that lie wholly before `*index`.
static const Items *seek(Machine *m, const Items *items, Term *index) {
  Solver *s = m->s;
  int64_t known = 0, skipped = 0;
  if (t_known(s, *index, &known)) {
    for (; skipped < known && items->next && items->piece.length == s->one; skipped++)
      items = items->next;
    *index = t_int(s, known - skipped);
    spend(m, (int)(skipped / 64));
  }
  for (; items->next && !decide(m, t_less(s, *index, items->piece.length)); items = items->next)
    *index = t_subtract(s, *index, items->piece.length);
  return items;
}

Value *items_ref(Machine *m, const Items *items, Term index) {
  for (int hops = 1;; hops++) {
    if (!items) path_impossible(m);
    Value *chosen =
        t_known(m->s, index, &(int64_t){0}) ? NULL : choice_of_integers(m, items, index);
    if (chosen) return chosen;
    const Piece *piece = &seek(m, items, &index)->piece;
    index = t_add(m->s, piece->start, index);
    switch (piece->kind) {
    case PIECE_FILL: return piece->value;
    case PIECE_UNKNOWN: return unknown_element(m, piece, index);
    case PIECE_PUSHED:
      return items_ref(m, pushed_at(m, piece->segment, piece->cell, index), m->s->zero);
    case PIECE_VIEW:
      if (piece->index && decide(m, t_equal(m->s, index, piece->index))) return piece->value;
      items = piece->base;
      spend(m, hops % 8 == 0);
    }
  }
}

const Items *items_drop(Machine *m, const Items *items, Term count) {
  if (!items || count == m->s->zero) return items;
  items = seek(m, items, &count);
  if (count == m->s->zero) return items;
  Piece piece = items->piece;
  piece.start = t_add(m->s, piece.start, count);
  piece.length = t_subtract(m->s, piece.length, count);
  if (piece.kind == PIECE_UNKNOWN) piece.segment = NULL;
  return items_prepend(m, piece, items->next);
}

const Items *items_slice(Machine *m, const Items *items, Term start, Term end) {
  Piece view = {PIECE_VIEW, t_subtract(m->s, end, start), start, .base = items};
  return items_prepend(m, view, NULL);
}

const Items *items_store(Machine *m, const Items *items, Term index, Value *value) {
  Piece view = {PIECE_VIEW, items_length(m, items), .value = value, .index = index, .base = items};
  return items_prepend(m, view, NULL);
}
