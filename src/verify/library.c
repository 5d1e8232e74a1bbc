// The primitives of the runtime: failures, input, strings and tables, and those with no
// translation.
#include "verify/values.h"

enum { LONGEST_MESSAGE = 80 };

static Term size_of(Machine *m, Value *v) { return items_length(m, value_items(m, v)); }

// The start of a string, as far as it is known and ASCII.
static const char *known_text(Machine *m, Value *string) {
  char *text = FRESH_ARRAY(m, char, LONGEST_MESSAGE + 1);
  int64_t size = 0, code = 0;
  if (!t_known(m->s, size_of(m, string), &size)) return text;
  for (int i = 0; i < MIN(size, LONGEST_MESSAGE); i++) {
    const Value *c = items_ref(m, value_items(m, string), t_int(m->s, i));
    if (!c->is_open || !t_known(m->s, c->number, &code) || code > INT8_MAX) break;
    text[i] = (char)code;
  }
  return text;
}

// The prelude's failures differ only in their words.
static Fault fault_in_message(const Origin *at, const char *message) {
  static const char *const indexers[] = {"list-ref", "list-set", "list-update",
                                         "take",     "drop",     NULL};
  static const struct {
    const char *words;
    Fault fault;
  } faults[] = {{"index", FAULT_INDEX},
                {"division by zero", FAULT_DIVIDE},
                {"non-empty list", FAULT_EMPTY},
                {"of an empty list", FAULT_EMPTY},
                {"expected ~a, given", FAULT_MISUSE},
                {"expected a sequence", FAULT_MISUSE}};
  for (size_t i = 0; i < G_N_ELEMENTS(faults); i++)
    if (strstr(message, faults[i].words)) return faults[i].fault;
  bool is_index = at && at->name && g_strv_contains(indexers, at->name);
  return is_index && strstr(message, "expected a count") ? FAULT_INDEX : FAULT_OTHER;
}

// ---- Input ----

static Value *input(Machine *m, PrimId id, Kinds kinds) {
  Value *v = value_fresh(m, kinds, false);
  path_note(m, &m->path.inputs, (Fact){.value = v, .detail = prim_row(id)});
  return v;
}

static Value *random_below(Machine *m, Value *limit) {
  Solver *s = m->s;
  fail_unless(m, t_less(s, s->zero, value_open(m, limit)->number), FAULT_OTHER);
  Value *v = value_open(m, input(m, PRIM_weft_random_below, KINDS_INT));
  assume(m, t_indexes(s, v->number, limit->number));
  return v;
}

// Text from outside may spell any integer.
static Value *parse_number(Machine *m, Value *text) {
  int64_t n = 0;
  if (text->is_input)
    return value_unknown(m, T_APPLY(m->s, "spelled", SORT_VALUE, text->term),
                         KINDS_INT | KIND_FALSE);
  const char *digits = known_text(m, text);
  if (size_of(m, text) != t_int(m->s, (int64_t)strlen(digits))) return NULL;
  if (!g_ascii_string_to_signed(digits, 10, INT64_MIN, INT64_MAX, &n, NULL)) return NULL;
  return value_int(m, t_int(m->s, n));
}

static Value *run_input(Machine *m, PrimId id, Value **args) {
  const Kinds readable =
      KINDS_INT | KINDS_LIST | KINDS_BOOL | KIND_VECTOR | KIND_STRING | KIND_SYMBOL | KIND_CHAR;
  bool is_standard = prim_row(id)->param_count && args[0]->is_open && args[0]->kinds == KIND_PORT &&
                     !args[0]->is_input;
  switch (id) {
  case PRIM_weft_current_port: return value_of_kind(m, KIND_PORT);
  case PRIM_weft_read: return is_standard ? input(m, id, readable) : NULL;
  case PRIM_weft_read_line: return is_standard ? input(m, id, KIND_STRING | KIND_EOF) : NULL;
  case PRIM_weft_random_below: return random_below(m, args[0]);
  case PRIM_weft_string_to_number:
    return value_open(m, args[1])->number == t_int(m->s, 10) ? parse_number(m, args[0]) : NULL;
  default: return NULL;
  }
}

// ---- Strings ----

static Value *part_of(Machine *m, Value *text, Value *from, Value *to) {
  Solver *s = m->s;
  Term start = value_open(m, from)->number, end = value_open(m, to)->number;
  Term is_ordered = t_and(s, t_at_most(s, s->zero, start), t_at_most(s, start, end));
  fail_unless(m, t_and(s, is_ordered, t_at_most(s, end, size_of(m, text))), FAULT_INDEX);
  return value_array(m, text->kinds, items_slice(m, value_items(m, text), start, end));
}

static Value *joined(Machine *m, int count, Value **strings) {
  const Items *items = NULL;
  while (count-- > 0) items = items_append(m, value_items(m, strings[count]), items);
  return value_array(m, KIND_STRING, items);
}

// ---- Tables that the program made: lists of pairs of a key and a value ----

static Value *new_table(Machine *m, Kinds kind, Value **args) {
  int64_t comparison = 0;
  if (!t_known(m->s, value_open(m, args[0])->number, &comparison)) return NULL;
  Value *table = value_holding(m, kind, value_list(m, NULL), value_is(m, args[1], KIND_TRUE));
  table->comparison = (int)comparison;
  return table;
}

static Value *table_like(Machine *m, const Value *table, const Items *entries, bool is_mutable) {
  Value *copy = value_holding(m, table->kinds, value_list(m, entries), is_mutable);
  copy->comparison = table->comparison;
  return copy;
}

static const Items *find_entry(Machine *m, const Value *table, Value *key) {
  Comparison how = table->comparison ? COMPARE_EQV : COMPARE_EQUAL;
  const Items *entry = table->content->items;
  while (entry && !values_match(m, value_car(m, entry->piece.value), key, how)) entry = entry->next;
  return entry;
}

// Without `value`, the key is removed.
static Value *change_table(Machine *m, Value *table, Value *key, Value *value, bool in_place) {
  if (in_place != (table->cell != 0)) path_fail(m, FAULT_MISUSE);
  const Items *entries = table->content->items, *old = find_entry(m, table, key);
  if (old) entries = items_append(m, items_turn(m, items_turn(m, entries, old), NULL), old->next);
  if (value) entries = items_cons(m, value_prepend(m, items_cons(m, key, NULL), value), entries);
  if (!in_place) return table_like(m, table, entries, false);
  value_set(m, table, value_list(m, entries));
  return value_of_kind(m, KIND_VOID);
}

// The real order is another, so whatever depends on it is a guess.
static Value *table_column(Machine *m, const Value *table, Value *(*part)(Machine *, Value *)) {
  const Items *column = NULL;
  for (const Items *entry = table->content->items; entry; entry = entry->next)
    column = items_cons(m, part(m, entry->piece.value), column);
  if (column && column->next && m->goal == GOAL_PROOF) path_cut(m);
  m->path.is_guessing |= column && column->next;
  return value_list(m, column);
}

static Value *run_on_table(Machine *m, PrimId id, Value *table, Value **rest) {
  const Items *entry = NULL;
  switch (id) {
  case PRIM_weft_table_copy: return table_like(m, table, table->content->items, true);
  case PRIM_weft_table_comparison: return value_int(m, t_int(m->s, table->comparison));
  case PRIM_weft_table_is_mutable: return value_bool(m, table->cell);
  case PRIM_weft_table_count: return value_int(m, size_of(m, table));
  case PRIM_weft_table_has: return value_bool(m, find_entry(m, table, rest[0]));
  case PRIM_weft_table_ref:
    entry = find_entry(m, table, rest[0]);
    return entry ? value_cdr(m, entry->piece.value) : value_of_kind(m, KIND_UNSET);
  case PRIM_weft_table_keys: return table_column(m, table, value_car);
  case PRIM_weft_table_values: return table_column(m, table, value_cdr);
  case PRIM_weft_table_store: return change_table(m, table, rest[0], rest[1], true);
  case PRIM_weft_table_delete: return change_table(m, table, rest[0], NULL, true);
  case PRIM_weft_table_with: return change_table(m, table, rest[0], rest[1], false);
  case PRIM_weft_table_without: return change_table(m, table, rest[0], NULL, false);
  default: return NULL;
  }
}

Value *run_library_primitive(Machine *m, PrimId id, Value **args) {
  switch (id) {
  case PRIM_weft_fail_format: path_fail(m, fault_in_message(m->at, known_text(m, args[0])));
  case PRIM_weft_raise_text:
    path_fail(m, g_str_has_prefix(known_text(m, args[0]), "assert: the condition") ? FAULT_ASSERT
                                                                                   : FAULT_OTHER);
  case PRIM_weft_checked_substring:
  case PRIM_weft_subbytes: return part_of(m, args[0], args[1], args[2]);
  case PRIM_weft_string_append: return joined(m, 2, args);
  case PRIM_weft_string_append3: return joined(m, 3, args);
  case PRIM_weft_hash_new: return new_table(m, KIND_HASH, args);
  case PRIM_weft_set_new: return new_table(m, KIND_SET, args);
  case PRIM_weft_float_to_exact:
    return float_is_whole(m, value_open(m, args[0])) ? float_to_int(m, args[0]) : NULL;
  default: break;
  }
  if (prim_row(id)->param_count && args[0]->kinds & (KIND_HASH | KIND_SET) && args[0]->content)
    return run_on_table(m, id, args[0], args + 1);
  return m->goal == GOAL_SEARCH ? run_input(m, id, args) : NULL;
}

// ---- The rest ----

Value *uninterpreted(Machine *m, const char *name, Kinds result, bool may_fail, int count,
                     Value **args) {
  Term *operands = FRESH_ARRAY(m, Term, count);
  for (int i = 0; i < count; i++) operands[i] = value_term(m, args[i]);
  char *guess = g_strconcat("~", name, NULL);
  g_ptr_array_add(m->memory, guess);
  if (may_fail && m->goal == GOAL_PROOF)
    fail_unless(m, t_apply(m->s, guess, SORT_TRUTH, count, operands), FAULT_OTHER);
  return value_unknown(m, t_apply(m->s, guess, SORT_VALUE, count, operands), result);
}

static Kinds result_kinds(const Machine *m, const Prim *prim) {
  if (g_str_has_prefix(prim->result, "list")) return KINDS_LIST;
  if (g_str_equal(prim->result, "same")) return KIND_HASH | KIND_SET;
  Kinds kinds = kinds_named(prim->result);
  if (kinds && kinds != KINDS_ANY) return kinds & KIND_BYTE ? kinds | KINDS_INT : kinds;
  return m->input_kinds | (strstr(prim->result, "unset") ? KIND_UNSET : 0);
}

Value *run_untranslated(Machine *m, PrimId id, int count, Value **args) {
  const Prim *prim = prim_row(id);
  if (prim->effects & (FX_IO | FX_WRITE) && m->goal == GOAL_PROOF) path_cut(m);
  if (g_str_equal(prim->result, "never")) path_fail(m, FAULT_OTHER);
  if (prim->effects & FX_WRITE && id != PRIM_weft_freeze && id != PRIM_weft_mark_numeric)
    value_forget(m, args[0]);
  if (g_str_equal(prim->result, "void")) return value_of_kind(m, KIND_VOID);
  if (prim->effects & (FX_IO | FX_NEW) || (prim->effects & FX_READ && m->goal == GOAL_SEARCH))
    return value_fresh(m, result_kinds(m, prim), true);
  return uninterpreted(m, prim->name, result_kinds(m, prim), prim->effects & FX_FAIL, count, args);
}
