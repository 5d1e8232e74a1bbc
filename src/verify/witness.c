// Counterexamples: one run along a path, with its values written as weft expressions.
#include "verify/values.h"

#include <inttypes.h>

enum { LONGEST_LITERAL = 24, LONGEST_TEXT = 4096, DEEPEST = 12, LARGEST_TRIED = 32 };

// ---- Choosing the run ----

static Term is_small(Machine *m, const Value *v, int64_t bound) {
  Solver *s = m->s;
  Term length = T_APPLY(s, "length", SORT_INTEGER, v->term);
  Term small = t_within(s, length, 0, bound);
  if (v->kinds & KIND_LIST)
    small = t_and(s, small,
                  t_or(s, t_not(s, t_has_kind(s, v->term, KIND_LIST)), t_less(s, s->zero, length)));
  if (v->kinds & KINDS_INT)
    small = t_and(s, small, t_within(s, t_payload(s, KINDS_INT, v->term), -bound, bound));
  if (v->kinds & KIND_CHAR && bound < INT64_MAX)
    small = t_and(s, small, t_within(s, t_payload(s, KIND_CHAR, v->term), ' ', '~'));
  return small;
}

static Term is_plain(Machine *m, const Value *v, G_GNUC_UNUSED int64_t bound) {
  return !v->is_open && v->kinds & KINDS_INT ? t_has_kind(m->s, v->term, KINDS_INT) : m->s->yes;
}

// Adds to `*wishes` that every unknown has a quality, or else that as many as can be have it.
static void wish_for(Machine *m, Term *wishes, Term (*quality)(Machine *, const Value *, int64_t),
                     int64_t bound) {
  Solver *s = m->s;
  Term all = *wishes;
  for (const Fact *unknown = m->path.unknowns; unknown; unknown = unknown->next)
    all = t_and(s, all, quality(m, unknown->value, bound));
  if (solver_ask(s, all, NULL) == SATISFIABLE) {
    *wishes = all;
    return;
  }
  int tries = LONGEST_LITERAL;
  for (const Fact *unknown = m->path.unknowns; unknown && tries > 0; unknown = unknown->next) {
    Term more = t_and(s, *wishes, quality(m, unknown->value, bound));
    tries -= more != *wishes;
    if (more != *wishes && solver_ask(s, more, NULL) == SATISFIABLE) *wishes = more;
  }
}

// The solver is poor at products of unknowns, and has no trouble once the factors are known.
static Answer try_small_integers(Machine *m, Term *wishes) {
  Solver *s = m->s;
  for (int64_t bound = 2; bound <= LARGEST_TRIED; bound *= 4) {
    *wishes = s->yes;
    for (const Fact *unknown = m->path.unknowns; unknown; unknown = unknown->next) {
      const Value *v = unknown->value;
      if (!v->is_open || v->kinds != KINDS_INT) continue;
      Term any = s->no;
      for (int64_t n = -bound; n <= bound; n++)
        any = t_or(s, any, t_equal(s, v->number, t_int(s, n)));
      *wishes = t_and(s, *wishes, any);
    }
    if (solver_ask(s, *wishes, NULL) == SATISFIABLE) return SATISFIABLE;
  }
  return UNDECIDED;
}

Answer with_example(Machine *m, void (*write)(Machine *m, void *data), void *data) {
  static const int64_t bounds[] = {INT64_MAX, 1000000, 200, 12, 3, 1};
  Answer answer = solver_ask(m->s, m->s->yes, NULL);
  Term wishes = m->s->yes;
  if (answer == UNDECIDED) answer = try_small_integers(m, &wishes);
  if (answer != SATISFIABLE) return answer;
  if (m->path.unknowns) wish_for(m, &wishes, is_plain, 0);
  for (size_t i = 0; m->path.unknowns && i < G_N_ELEMENTS(bounds); i++)
    wish_for(m, &wishes, is_small, bounds[i]);
  if (solver_ask(m->s, wishes, &m->model) != SATISFIABLE) return UNDECIDED;
  write(m, data);
  Z3_model_dec_ref(m->s->z, m->model);
  m->model = NULL;
  return SATISFIABLE;
}

// ---- Writing ----

static int64_t integer_in_example(Machine *m, Term term) {
  int64_t n = 0;
  Z3_model_eval(m->s->z, m->model, term, true, &term);
  return t_known(m->s, term, &n) ? n : 0;
}

static void write_nested(Machine *m, GString *out, Value *v, int depth);

static void write_items(Machine *m, GString *out, const Items *items, int depth) {
  int64_t count = integer_in_example(m, items_length(m, items));
  for (int64_t i = 0; i < count; i++) {
    g_string_append_c(out, ' ');
    write_nested(m, out, items_ref(m, items, t_int(m->s, i)), depth + 1);
  }
}

// A long unknown sequence is zeros, but for the elements that were looked at.
static void write_long(Machine *m, GString *out, const char *maker, const Items *items, int depth) {
  int64_t count = integer_in_example(m, items_length(m, items));
  g_string_append_printf(out, "(build-%s %" PRId64 " (λ (i) (case i", maker, count);
  g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
  for (const Fact *access = m->path.accesses; access; access = access->next) {
    int64_t i = integer_in_example(m, t_subtract(m->s, access->index, items->piece.start));
    if (items->piece.kind != PIECE_UNKNOWN || i < 0 || i >= count ||
        !decide(m, t_equal(m->s, access->subject, items->piece.source)) ||
        !g_hash_table_add(seen, (void *)i))
      continue;
    g_string_append_printf(out, " [(%" PRId64 ") ", i);
    write_nested(m, out, items_ref(m, items, t_int(m->s, i)), depth + 1);
    g_string_append_c(out, ']');
  }
  g_string_append(out, " [else ");
  if (items->piece.kind == PIECE_FILL)
    write_nested(m, out, items->piece.value, depth + 1);
  else
    g_string_append_c(out, '0');
  g_string_append(out, "])))");
}

static void write_sequence(Machine *m, GString *out, const char *maker, const Items *items,
                           int depth) {
  int64_t count = integer_in_example(m, items_length(m, items));
  bool is_one_piece = items && !items->next && items->piece.kind != PIECE_VIEW;
  if (count > (is_one_piece ? LONGEST_LITERAL : LONGEST_TEXT)) {
    write_long(m, out, maker, items, depth);
    return;
  }
  g_string_append_printf(out, "(%s", maker);
  write_items(m, out, items, depth);
  g_string_append_c(out, ')');
}

void write_input_text(Machine *m, GString *out, Value *string) {
  Term spelled = string->is_input ? T_APPLY(m->s, "spelled", SORT_VALUE, string->term) : NULL;
  Value *number = spelled ? path_get(m, SLOT_VALUE, spelled) : NULL;
  if (number && value_is(m, number, KINDS_INT)) {
    write_value(m, out, number);
    return;
  }
  const Items *items = value_items(m, string);
  int64_t count = integer_in_example(m, items_length(m, items));
  for (int64_t i = 0; i < MIN(count, LONGEST_TEXT); i++) {
    const Value *c = value_open(m, items_ref(m, items, t_int(m->s, i)));
    gunichar code = (gunichar)integer_in_example(m, c->number);
    g_string_append_unichar(out, g_unichar_validate(code) ? code : 'a');
  }
}

// An unknown procedure is a table of the calls that were made.
static void write_procedure(Machine *m, GString *out, const Value *v, int depth) {
  if (v->lambda) {
    g_string_append(out, v->lambda->name ? v->lambda->name : "void");
    return;
  }
  Value *elements = path_get(m, SLOT_VALUE, T_APPLY(m->s, "elements", SORT_VALUE, v->term));
  if (elements) {
    write_nested(m, g_string_append(out, "(%stream "), elements, depth);
    g_string_append_c(out, ')');
    return;
  }
  gsize start = out->len;
  g_string_append(out, "(λ xs (cond");
  for (const Fact *call = m->path.calls; call; call = call->next) {
    if (!decide(m, t_equal(m->s, call->subject, v->term))) continue;
    g_autoptr(GString) clause = g_string_new(" [(equal? xs (list");
    write_items(m, clause, call->detail, depth);
    g_string_append(clause, ")) ");
    write_nested(m, clause, call->value, depth + 1);
    g_string_append_c(clause, ']');
    if (!strstr(out->str + start, clause->str)) g_string_append(out, clause->str);
  }
  g_string_append(out, " [else 0]))");
}

static void write_atom(Machine *m, GString *out, Value *v) {
  int64_t n = integer_in_example(m, v->number);
  Datum datum = {DATUM_INTEGER, .integer = n};
  if (v->kinds & (KIND_SYMBOL | KIND_KEYWORD)) {
    g_autofree char *other = g_strdup_printf("other%" PRId64, n);
    bool is_named = 0 <= n && n < m->symbols->len;
    datum = (Datum){v->kinds == KIND_SYMBOL ? DATUM_SYMBOL : DATUM_KEYWORD,
                    .symbol.name = is_named ? m->symbols->pdata[n] : g_intern_string(other)};
    g_string_append_c(out, '\'');
  } else if (v->kinds == KIND_CHAR) {
    datum = (Datum){DATUM_CHAR, .character = g_unichar_validate(n) ? (uint32_t)n : 'a'};
  } else if (v->kinds == KIND_FLOAT) {
    datum.kind = DATUM_FLOAT;
    value_known_float(m, value_atom(m, KIND_FLOAT, t_int(m->s, n)), &datum.real);
  }
  datum_write(out, &datum);
  int64_t denominator = integer_in_example(m, v->denominator);
  if (denominator > 1) g_string_append_printf(out, "/%" PRId64, denominator);
}

static void write_string(Machine *m, GString *out, Value *v) {
  g_autoptr(GString) text = g_string_new(NULL);
  write_input_text(m, text, v);
  datum_write(out, &(Datum){DATUM_STRING, .text = {text->str, text->len}});
}

static void write_table(Machine *m, GString *out, const Value *v, int depth) {
  const char *maker = v->kinds == KIND_SET ? (v->cell ? "mutable-set" : "set")
                                           : (v->cell ? "make-hash (list" : "hash");
  g_string_append_printf(out, "(%s", maker);
  for (const Items *entry = v->content ? v->content->items : NULL; entry; entry = entry->next) {
    Value *pair = entry->piece.value, *parts[] = {value_car(m, pair), value_cdr(m, pair)};
    if (v->kinds == KIND_HASH && v->cell) parts[0] = pair;
    write_items(m, out, items_of_array(m, 1 + (v->kinds == KIND_HASH && !v->cell), parts), depth);
  }
  g_string_append(out, v->kinds == KIND_HASH && v->cell ? "))" : ")");
}

static void write_form(Machine *m, GString *out, const char *head, const Items *items, int depth) {
  g_string_append_printf(out, "(%s", head);
  write_items(m, out, items, depth);
  g_string_append_c(out, ')');
}

// An input is written as it came, whatever the program has stored in it since.
static const Items *first_items(Machine *m, Value *v) {
  const Items *items = value_items(m, v);
  while (v->is_input && items && items->piece.kind == PIECE_VIEW) items = items->piece.base;
  return items;
}

static void write_nested(Machine *m, GString *out, Value *v, int depth) {
  if (depth > DEEPEST) v = value_int(m, m->s->zero);
  value_is(m, value_open(m, v), KINDS_INT);
  if (v->number)
    write_atom(m, out, v);
  else if (value_is(m, v, KIND_NULL))
    g_string_append(out, "'()");
  else if (value_is(m, v, KIND_LIST))
    write_sequence(m, out, "list", value_items(m, v), depth);
  else if (v->kinds == KINDS_PAIR)
    write_form(m, out, "list*", items_append(m, v->items, items_cons(m, v->content, NULL)), depth);
  else if (v->kinds == KIND_VECTOR)
    write_sequence(m, out, "vector", first_items(m, v), depth);
  else if (v->kinds == KIND_STRING)
    write_string(m, out, v);
  else if (v->kinds == KIND_BYTES || v->kinds == KIND_VALUES || v->info)
    write_form(m, out,
               v->info                  ? v->info->name
               : v->kinds == KIND_BYTES ? "bytes"
                                        : "values",
               first_items(m, v), depth);
  else if (v->kinds == KIND_BOX)
    write_form(m, out, "box", items_cons(m, v->content, NULL), depth);
  else if (v->kinds == KIND_PROCEDURE)
    write_procedure(m, out, v, depth);
  else if (v->kinds & (KIND_HASH | KIND_SET))
    write_table(m, out, v, depth);
  else
    g_string_append(out, v->kinds == KIND_TRUE    ? "#t"
                         : v->kinds == KIND_FALSE ? "#f"
                         : v->kinds == KIND_EOF   ? "eof"
                         : v->kinds == KIND_PORT  ? "(current-input-port)"
                                                  : "(void)");
}

void write_value(Machine *m, GString *out, Value *v) { write_nested(m, out, v, 0); }

void write_datum(Machine *m, GString *out, Value *v) {
  if (!value_is(m, v, KINDS_LIST | KIND_VECTOR)) {
    gsize start = out->len;
    write_value(m, out, v);
    if (out->str[start] == '\'') g_string_erase(out, (gssize)start, 1);
    return;
  }
  const Items *items = first_items(m, v);
  int64_t count = integer_in_example(m, items_length(m, items));
  g_string_append(out, v->kinds == KIND_VECTOR ? "#(" : "(");
  for (int64_t i = 0; i < MIN(count, LONGEST_TEXT); i++)
    write_datum(m, g_string_append(out, i ? " " : ""), items_ref(m, items, t_int(m->s, i)));
  g_string_append_c(out, ')');
}
