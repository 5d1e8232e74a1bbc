// Making values, asking their kinds, and opening unknown ones.
#include "verify/values.h"

#include <math.h>

// No list or array is longer than the address space.
#define LONGEST ((int64_t)1 << 47)
enum { LAST_CHARACTER = 0x10FFFF, DEEPEST_FORGOTTEN = 4 };

Value *value_of_kind(Machine *m, Kinds kinds) { return FRESH(m, Value, kinds, .is_open = true); }

Value *value_bool(Machine *m, bool truth) {
  return value_of_kind(m, truth ? KIND_TRUE : KIND_FALSE);
}

Value *value_atom(Machine *m, Kinds kind, Term number) {
  return FRESH(m, Value, kind, .is_open = true, .number = number, .denominator = m->s->one);
}

Value *value_int(Machine *m, Term number) { return value_atom(m, KINDS_INT, number); }

static Term bits_of(Machine *m, double real) {
  int64_t bits = 0;
  memcpy(&bits, isnan(real) ? &(double){NAN} : &real, sizeof bits);
  return t_int(m->s, bits);
}

Value *value_float(Machine *m, double real) { return value_atom(m, KIND_FLOAT, bits_of(m, real)); }

bool value_known_float(Machine *m, const Value *v, double *real) {
  int64_t bits = 0;
  if (v->kinds != KIND_FLOAT || !t_known(m->s, v->number, &bits)) return false;
  memcpy(real, &bits, sizeof bits);
  return true;
}

Value *value_list(Machine *m, const Items *items) {
  return FRESH(m, Value, KINDS_LIST, .is_open = true, .items = items);
}

Value *value_prepend(Machine *m, const Items *items, Value *tail) {
  if (tail->is_open && tail->kinds == KINDS_LIST)
    return value_list(m, items_append(m, items, tail->items));
  if (decide(m, t_equal(m->s, items_length(m, items), m->s->zero))) return tail;
  if (tail->is_open && tail->kinds == KINDS_PAIR)
    return value_prepend(m, items_append(m, items, tail->items), tail->content);
  return FRESH(m, Value, KINDS_PAIR, .is_open = true, .items = items, .content = tail);
}

static void make_mutable(Machine *m, Value *v) {
  g_ptr_array_add(m->cells, v);
  v->cell = (int)m->cells->len;
}

Value *value_holding(Machine *m, Kinds kind, Value *content, bool is_mutable) {
  Value *v = FRESH(m, Value, kind, .is_open = true, .content = content);
  if (is_mutable) make_mutable(m, v);
  return v;
}

Value *value_array(Machine *m, Kinds kind, const Items *items) {
  return value_holding(m, kind, value_list(m, items), kind != KIND_STRING);
}

// ---- Constants ----

static Value *text_of_datum(Machine *m, const Datum *datum) {
  bool is_string = datum->kind == DATUM_STRING;
  const Items *items = NULL;
  const char *end = datum->text.bytes + datum->text.size;
  for (const char *p = datum->text.bytes; p < end; p = is_string ? g_utf8_next_char(p) : p + 1) {
    Term code = t_int(m->s, is_string ? g_utf8_get_char(p) : (uint8_t)*p);
    items = items_cons(m, value_atom(m, is_string ? KIND_CHAR : KINDS_INT, code), items);
  }
  return value_array(m, is_string ? KIND_STRING : KIND_BYTES, items_turn(m, items, NULL));
}

static const Items *items_of_datum(Machine *m, const Datum *datum) {
  const Items *items = NULL;
  for (int i = datum->list.count; i-- > 0;)
    items = items_cons(m, value_of_datum(m, datum->list.items[i]), items);
  return items;
}

static Value *symbol_named(Machine *m, Kinds kind, const char *interned) {
  guint number = m->symbols->len;
  if (!g_ptr_array_find(m->symbols, interned, &number))
    g_ptr_array_add(m->symbols, (void *)interned);
  return value_atom(m, kind, t_int(m->s, number));
}

Value *value_of_datum(Machine *m, const Datum *datum) {
  switch (datum->kind) {
  case DATUM_INTEGER: return value_int(m, t_int(m->s, datum->integer));
  case DATUM_FRACTION:
    return FRESH(m, Value, KIND_FRACTION, .is_open = true,
                 .number = t_int(m->s, datum->fraction.numerator),
                 .denominator = t_int(m->s, datum->fraction.denominator));
  case DATUM_FLOAT: return value_float(m, datum->real);
  case DATUM_BOOLEAN: return value_bool(m, datum->boolean);
  case DATUM_CHAR: return value_atom(m, KIND_CHAR, t_int(m->s, datum->character));
  case DATUM_STRING:
  case DATUM_BYTES: return text_of_datum(m, datum);
  case DATUM_SYMBOL: return symbol_named(m, KIND_SYMBOL, datum->symbol.name);
  case DATUM_KEYWORD: return symbol_named(m, KIND_KEYWORD, datum->symbol.name);
  case DATUM_LIST:
    if (!datum->list.tail) return value_list(m, items_of_datum(m, datum));
    return value_prepend(m, items_of_datum(m, datum), value_of_datum(m, datum->list.tail));
  case DATUM_VECTOR: return value_array(m, KIND_VECTOR, items_of_datum(m, datum));
  case DATUM_BOX: return value_holding(m, KIND_BOX, value_of_datum(m, datum->list.items[0]), true);
  case DATUM_VOID: return value_of_kind(m, KIND_VOID);
  case DATUM_EOF: return value_of_kind(m, KIND_EOF);
  case DATUM_UNSET: return value_of_kind(m, KIND_UNSET);
  }
  g_assert_not_reached();
}

// ---- Unknowns ----

Value *value_unknown(Machine *m, Term term, Kinds kinds) {
  Value *v = path_get(m, SLOT_VALUE, term);
  if (v) return v;
  v = FRESH(m, Value, kinds, .is_input = true, .term = term);
  assume(m, t_has_kind(m->s, term, kinds));
  path_set(m, SLOT_VALUE, term, v);
  path_note(m, &m->path.unknowns, (Fact){term, .value = v});
  return v;
}

Value *value_fresh(Machine *m, Kinds kinds, bool is_guess) {
  return value_unknown(m, fresh_term(m, SORT_VALUE, is_guess), kinds);
}

static void narrow(Machine *m, Value *v, Kinds kinds) {
  path_save(m, v, sizeof *v);
  v->kinds &= kinds;
}

static bool is_whole(Machine *m, Value *v) {
  Solver *s = m->s;
  bool whole = decide(m, t_equal(s, t_modulo(s, v->number, v->denominator), s->zero));
  narrow(m, v, whole ? KINDS_INT : KIND_FRACTION);
  if (whole) {
    v->number = t_divide(s, v->number, v->denominator);
    v->denominator = s->one;
  }
  return whole;
}

bool value_is(Machine *m, Value *v, Kinds kinds) {
  if (!(v->kinds & kinds) || !(v->kinds & ~kinds)) return v->kinds & kinds;
  if (!v->is_open) {
    bool is = decide(m, t_has_kind(m->s, v->term, v->kinds & kinds));
    narrow(m, v, is ? kinds : ~kinds);
    return is;
  }
  if (v->kinds == KINDS_EXACT) return kinds & (is_whole(m, v) ? KINDS_INT : KIND_FRACTION);
  if (v->kinds == KINDS_PAIR)
    return kinds & (value_is(m, v->content, KINDS_LIST) ? KIND_LIST : KIND_IMPROPER);
  if (v->kinds != KINDS_LIST) return true;
  bool has_items = decide(m, t_less(m->s, m->s->zero, items_length(m, v->items)));
  return kinds & (has_items ? KIND_LIST : KIND_NULL);
}

void value_demand(Machine *m, Value *v, Kinds kinds) {
  if (!v->is_open && v->kinds & kinds && v->kinds & ~kinds && m->path.excused & EXCUSE_MISUSE) {
    assume(m, t_has_kind(m->s, v->term, v->kinds & kinds));
    narrow(m, v, kinds);
  }
  if (!value_is(m, v, kinds)) path_fail(m, FAULT_MISUSE);
}

static const Items *unknown_items(Machine *m, const Value *v, Kinds elements) {
  Solver *s = m->s;
  Term length = T_APPLY(s, "length", SORT_INTEGER, v->term);
  assume(m, t_within(s, length, 0, m->longest_input ? m->longest_input : LONGEST));
  if (v->kinds & KINDS_LIST)
    assume(m, t_equal(s, t_equal(s, length, s->zero), t_has_kind(s, v->term, KIND_NULL)));
  return items_unknown(m, v->term, length, elements);
}

static Value *unknown_part(Machine *m, const Value *v, int place, Kinds kinds) {
  const Items *parts = items_unknown(m, v->term, t_int(m->s, place + 1), kinds & m->input_kinds);
  return items_ref(m, parts, t_int(m->s, place));
}

static void open_float(Machine *m, Value *v) {
  static const double samples[] = {1.5, 0.1, 1e16, -1e16, -0.0, 0.0, INFINITY, NAN};
  for (size_t i = 0; m->samples_floats && i < G_N_ELEMENTS(samples); i++)
    if (decide(m, t_equal(m->s, v->number, bits_of(m, samples[i])))) {
      v->number = bits_of(m, samples[i]);
      return;
    }
  if (m->samples_floats && !m->model) path_impossible(m);
}

static void open_fraction(Machine *m, Value *v) {
  Solver *s = m->s;
  if (m->samples_floats) {
    v->number = t_int(s, decide(m, t_less(s, v->number, s->zero)) ? -3 : 1);
    v->denominator = t_int(s, 2);
    return;
  }
  v->number = T_APPLY(s, "numerator", SORT_INTEGER, v->term);
  v->denominator = T_APPLY(s, "denominator", SORT_INTEGER, v->term);
  assume(m, t_less(s, s->one, v->denominator));
}

static void open_object(Machine *m, Value *v) {
  if (v->kinds == KIND_IMPROPER) {
    v->items = items_cons(m, unknown_part(m, v, 0, KINDS_ANY), NULL);
    v->content = unknown_part(m, v, 1, ~KINDS_LIST);
    v->kinds = KINDS_PAIR;
  } else if (v->kinds == KIND_BOX) {
    v->content = unknown_part(m, v, 0, KINDS_ANY);
  } else if (v->kinds & (KIND_VECTOR | KIND_STRING | KIND_BYTES)) {
    Kinds elements = v->kinds == KIND_VECTOR   ? m->input_kinds
                     : v->kinds == KIND_STRING ? KIND_CHAR
                                               : KIND_BYTE;
    v->content = value_list(m, unknown_items(m, v, elements));
  }
  if (v->kinds & (KIND_BOX | KIND_VECTOR | KIND_BYTES | KIND_STRUCT)) make_mutable(m, v);
}

Value *value_open(Machine *m, Value *v) {
  if (v->is_open) return v;
  if (!value_is(m, v, KINDS_INT) && !value_is(m, v, KINDS_LIST))
    for (int i = 0; i < FORM_COUNT && !value_is(m, v, value_forms[i]);) i++;
  path_save(m, v, sizeof *v);
  v->is_open = true;
  v->denominator = m->s->one;
  if (v->kinds & (KINDS_NUMBER | KIND_CHAR | KIND_SYMBOL | KIND_KEYWORD))
    v->number = t_payload(m->s, v->kinds, v->term);
  if (v->kinds & KINDS_LIST) {
    v->items = unknown_items(m, v, m->input_kinds);
    v->kinds = KINDS_LIST;
  } else if (v->kinds == KINDS_INT) {
    assume(m, t_within(m->s, v->number, INT64_MIN, INT64_MAX));
  } else if (v->kinds == KIND_CHAR) {
    assume(m, t_within(m->s, v->number, 0, LAST_CHARACTER));
  } else if (v->kinds == KIND_FLOAT) {
    open_float(m, v);
  } else if (v->kinds == KIND_FRACTION) {
    open_fraction(m, v);
  } else {
    open_object(m, v);
  }
  return v;
}

static Term has_shape(Machine *m, const Value *v, const StructInfo *info) {
  char *name = g_strconcat("is ", info->name, NULL);
  g_ptr_array_add(m->memory, name);
  return T_APPLY(m->s, name, SORT_TRUTH, v->term);
}

bool value_is_struct(Machine *m, Value *v, const StructInfo *info) {
  if (!value_is(m, v, KIND_STRUCT)) return false;
  if (!value_open(m, v)->info && decide(m, has_shape(m, v, info))) {
    for (const StructInfo *parent = info->parent; parent; parent = parent->parent)
      assume(m, has_shape(m, v, parent));
    path_save(m, v, sizeof *v);
    v->info = info;
    Term count = t_int(m->s, info->field_count);
    v->content = value_list(m, items_unknown(m, v->term, count, m->input_kinds));
  }
  for (const StructInfo *shape = v->info; shape; shape = shape->parent)
    if (shape == info) return true;
  return false;
}

// ---- Values as terms. Equal terms are equal values, but not the other way round. ----

// A list of unknown length shares the term of an earlier one that is surely the same.
static Term term_of_long_list(Machine *m, Value *v) {
  for (const Fact *known = m->path.lists; known; known = known->next)
    if (surely_same(m, v, known->value)) return known->subject;
  Term term = fresh_term(m, SORT_VALUE, true);
  if (m->goal == GOAL_PROOF) path_note(m, &m->path.lists, (Fact){term, .value = v});
  return term;
}

static Term term_of_items(Machine *m, Value *v) {
  int64_t count = 0;
  if (!t_known(m->s, items_length(m, v->items), &count)) return term_of_long_list(m, v);
  Term term = v->content ? value_term(m, v->content) : t_make(m->s, KIND_NULL, NULL);
  while (count-- > 0)
    term = T_APPLY(m->s, "cons", SORT_VALUE,
                   value_term(m, items_ref(m, v->items, t_int(m->s, count))), term);
  return term;
}

Term value_term(Machine *m, Value *v) {
  Solver *s = m->s;
  if (v->term && (!v->cell || m->goal == GOAL_PROOF)) return v->term; // proofs change no input
  if (value_is(m, v, KIND_FRACTION))
    return T_APPLY(s, "fraction", SORT_VALUE, v->number, v->denominator);
  if (v->number || v->kinds & (KINDS_BOOL | KIND_VOID | KIND_EOF | KIND_UNSET))
    return t_make(s, v->kinds, v->number);
  if (v->cell) return fresh_term(m, SORT_VALUE, true);
  Term term = NULL;
  if (v->kinds & KIND_LIST)
    term = term_of_items(m, v);
  else if (v->kinds == KIND_STRING)
    term = T_APPLY(s, "string", SORT_VALUE, value_term(m, v->content));
  else
    term = fresh_term(m, SORT_VALUE, false);
  path_save(m, v, sizeof *v);
  return v->term = term;
}

// ---- Parts ----

const Items *value_items(Machine *m, Value *v) {
  if (value_open(m, v)->is_builder) {
    if (v->cell <= m->path.floor) path_cut(m);
    return items_turn(m, v->content->items, NULL);
  }
  if (v->kinds == KINDS_PAIR) return items_append(m, v->items, value_items(m, v->content));
  return v->content ? value_items(m, v->content) : v->items;
}

Value *value_car(Machine *m, Value *pair) {
  return items_ref(m, value_open(m, pair)->items, m->s->zero);
}

Value *value_cdr(Machine *m, Value *pair) {
  const Items *rest = items_drop(m, value_open(m, pair)->items, m->s->one);
  if (!pair->content) return value_list(m, rest);
  return rest ? value_prepend(m, rest, pair->content) : pair->content;
}

void value_set(Machine *m, Value *cell, Value *content) {
  if (cell->is_input && (m->goal == GOAL_PROOF || m->path.floor)) path_cut(m);
  path_save(m, &cell->content, sizeof cell->content);
  cell->content = content;
}

static void forget_within(Machine *m, Value *v, int depth) {
  if (!v->is_open || depth > DEEPEST_FORGOTTEN) return;
  for (const Env *env = v->env; env; env = env->next)
    if (env->value->kinds == KIND_BOX) forget_within(m, env->value, depth + 1);
  for (const Items *rest = v->items; rest; rest = rest->next)
    if (rest->piece.value) forget_within(m, rest->piece.value, depth);
  if (!v->content) return;
  if (!v->cell) {
    forget_within(m, v->content, depth + 1);
  } else if (v->kinds & (KIND_BOX | KIND_HASH | KIND_SET)) {
    value_set(m, v, v->kinds == KIND_BOX ? value_fresh(m, m->input_kinds, true) : NULL);
  } else {
    Term length = items_length(m, v->content->items), source = fresh_term(m, SORT_VALUE, true);
    Kinds kinds = v->kinds == KIND_BYTES ? KIND_BYTE : m->input_kinds;
    value_set(m, v, value_list(m, items_unknown(m, source, length, kinds)));
  }
}

void value_forget(Machine *m, Value *v) { forget_within(m, v, 0); }
