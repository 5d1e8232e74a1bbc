// The replacement of a rule. It is normalised, as a function of the pattern's variables, when the
// rule first fires, and each firing takes a copy of that function's body.
#include "normalize/normalize.h"
#include "rewrite/rules.h"

typedef struct {
  Ctx *cx;
  const GArray *captures;
  int repeats;
} Expansion;

static const Datum *capture_symbol(Ctx *cx, Span span, const char *name, int repeat) {
  if (repeat >= 0) name = g_intern_string(arena_printf(cx, "%s.%d", name, repeat));
  return arena_copy(cx, &(Datum){DATUM_SYMBOL, span, .symbol.name = name}, sizeof(Datum));
}

static const Datum *list_of(Ctx *cx, Span span, const GPtrArray *items, const Datum *tail) {
  const Datum **copy = arena_copy(cx, items->pdata, items->len * sizeof(Datum *));
  Datum list = {DATUM_LIST, span, .list = {copy, (int)items->len, tail}};
  return arena_copy(cx, &list, sizeof list);
}

static bool was_repeated(const Expansion *x, const char *name) {
  for (guint i = 0; i < x->captures->len; i++) {
    const Capture *capture = &g_array_index(x->captures, Capture, i);
    if (capture->name == name) return capture->repeat >= 0;
  }
  return false;
}

// Writes out each `ITEM ...` once for every round that the pattern matched.
static const Datum *expand(const Expansion *x, const Datum *datum, int repeat) {
  if (is_pattern_variable(datum) && was_repeated(x, datum->symbol.name))
    return capture_symbol(x->cx, datum->span, datum->symbol.name, repeat);
  if (datum->kind != DATUM_LIST) return datum;
  g_autoptr(GPtrArray) items = g_ptr_array_new();
  for (int i = 0; i < datum->list.count; i++) {
    const Datum *item = datum->list.items[i];
    if (!is_repeated(datum, i)) {
      g_ptr_array_add(items, (void *)expand(x, item, repeat));
      continue;
    }
    for (int round = 0; round < x->repeats; round++)
      g_ptr_array_add(items, (void *)expand(x, item, round));
    i++;
  }
  return list_of(x->cx, datum->span, items, datum->list.tail);
}

const Datum *rule_expand(Ctx *cx, const GArray *captures, int repeats, const Datum *part) {
  return expand(&(Expansion){cx, captures, repeats}, part, -1);
}

Lambda *rule_function(Ctx *cx, const GArray *captures, int repeats, const Datum *part) {
  g_autoptr(GPtrArray) params = g_ptr_array_new();
  for (guint i = 0; i < captures->len; i++) {
    const Capture *capture = &g_array_index(captures, Capture, i);
    g_ptr_array_add(params, (void *)capture_symbol(cx, part->span, capture->name, capture->repeat));
  }
  return normalize_template(cx, list_of(cx, part->span, params, NULL),
                            rule_expand(cx, captures, repeats, part));
}

static void add_variables(GArray *captures, const Datum *pattern, int repeats, int repeat) {
  for (int i = 0; pattern->kind == DATUM_LIST && i < pattern->list.count; i++) {
    if (!is_repeated(pattern, i)) add_variables(captures, pattern->list.items[i], repeats, repeat);
    for (int round = 0; is_repeated(pattern, i) && round < repeats; round++)
      add_variables(captures, pattern->list.items[i], repeats, round);
  }
  if (!is_pattern_variable(pattern)) return;
  for (guint i = 0; i < captures->len; i++) {
    const Capture *earlier = &g_array_index(captures, Capture, i);
    if (earlier->name == pattern->symbol.name && earlier->repeat == repeat) return;
  }
  g_array_append_vals(captures, &(Capture){pattern->symbol.name, repeat, NULL}, 1);
}

GArray *rule_variables(const Rule *rule, int repeats) {
  GArray *captures = g_array_new(false, false, sizeof(Capture));
  add_variables(captures, rule->pattern, repeats, -1);
  return captures;
}

static bool has_repeats(const Datum *pattern) {
  for (int i = 0; pattern->kind == DATUM_LIST && i < pattern->list.count; i++)
    if (is_repeated(pattern, i) || has_repeats(pattern->list.items[i])) return true;
  return false;
}

int rule_instances(const Rule *rule) { return has_repeats(rule->pattern) ? MOST_REPEATS + 1 : 1; }

Expr *rule_instantiate(Ctx *cx, Rule *rule, const GArray *captures, int repeats, const Origin *at) {
  if (!rule->templates) rule->templates = arena_map(cx);
  Lambda *template = g_hash_table_lookup(rule->templates, GINT_TO_POINTER(repeats));
  if (!template) template = rule_function(cx, captures, repeats, rule->replacement);
  if (!template) return NULL;
  g_hash_table_insert(rule->templates, GINT_TO_POINTER(repeats), template);
  g_autoptr(GHashTable) renames = g_hash_table_new(NULL, NULL);
  for (guint i = 0; i < captures->len; i++)
    g_hash_table_insert(renames, template->clauses->params.vars[i],
                        g_array_index(captures, Capture, i).atom);
  return ir_clone(cx, template->clauses->body, renames, at);
}
