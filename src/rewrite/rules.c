// Reads and checks the rule files.
#include "rewrite/rules.h"

#include "rewrite/engine.h"
#include "support/diagnostic.h"
#include "support/embedded.h"
#include "syntax/read.h"

const char share_rule_name[] = "share-loop";

static const char *const phase_names[PHASE_COUNT] = {"algebra", "streams", "fusion",
                                                     "share",   "lists",   "index"};

typedef struct {
  Ctx *cx;
  RuleSet *rules;
  GHashTable *names;
} Loader;

static bool is_form(const Datum *datum) {
  return datum->kind == DATUM_LIST && !datum->list.tail && datum->list.count > 0 &&
         datum->list.items[0]->kind == DATUM_SYMBOL;
}

static bool is_keyword(const Datum *datum, const char *name) {
  return datum->kind == DATUM_KEYWORD && g_str_equal(datum->symbol.name, name);
}

static bool is_quoted(const Datum *datum) {
  return is_form(datum) && datum->list.count == 2 && is_symbol(datum->list.items[0], "quote");
}

const Datum *pattern_literal(const Datum *pattern) {
  if (is_quoted(pattern)) return pattern->list.items[1];
  return pattern->kind == DATUM_LIST || pattern->kind == DATUM_SYMBOL ? NULL : pattern;
}

static void check_pattern(Ctx *cx, const Datum *pattern, GHashTable *variables) {
  if (is_pattern_variable(pattern)) g_hash_table_add(variables, (void *)pattern->symbol.name);
  if (pattern->kind != DATUM_LIST || is_quoted(pattern)) return;
  if (!is_form(pattern) || is_pattern_variable(pattern->list.items[0])) {
    diag_error(cx, pattern->span, "a pattern must start with the name of a library function");
    return;
  }
  for (int i = 1; i < pattern->list.count; i++) {
    const Datum *item = pattern->list.items[i];
    if (is_symbol(item, "...") && (i == 1 || i + 1 < pattern->list.count))
      diag_error(cx, item->span, "`...` may only follow the last operand of a pattern");
    check_pattern(cx, item, variables);
  }
}

static void check_guard(Ctx *cx, const Datum *guard, GHashTable *variables) {
  const Datum *head = is_form(guard) ? guard->list.items[0] : NULL;
  bool is_unary = head && guard->list.count == 2;
  if (head &&
      (is_symbol(head, "and") || is_symbol(head, "or") || (is_unary && is_symbol(head, "not")))) {
    for (int i = 1; i < guard->list.count; i++) check_guard(cx, guard->list.items[i], variables);
  } else if (!is_unary || !guard_named(head->symbol.name)) {
    diag_error(cx, guard->span, "this is not a guard");
  } else if (!is_pattern_variable(guard->list.items[1]) ||
             !g_hash_table_contains(variables, guard->list.items[1]->symbol.name)) {
    diag_error(cx, guard->list.items[1]->span, "a guard asks about a variable of the pattern");
  }
}

static Rule *parse_rule(Ctx *cx, const Datum *form, Phase phase) {
  const Datum **item = form->list.items, **last = item + form->list.count - 1;
  if (!is_form(form) || !is_symbol(item[0], "define-rule") || form->list.count < 4 ||
      item[1]->kind != DATUM_SYMBOL || !is_form(item[2]))
    return NULL;
  Rule *rule = NEW(cx, Rule);
  *rule = (Rule){item[1]->symbol.name, phase, .pattern = item[2], .replacement = *last};
  item += 3;
  if (item + 1 < last && is_keyword(*item, "when")) {
    rule->guard = item[1];
    item += 2;
  }
  if (item < last && is_keyword(*item, "trusted")) item++;
  return item == last ? rule : NULL;
}

static bool is_disabled(const Ctx *cx, const char *name) {
  char **disabled = cx->options.disabled_rules;
  return disabled && g_strv_contains((const char *const *)disabled, name);
}

static void add_rule(Loader *loader, Rule *rule) {
  GHashTable *by_head = loader->rules->by_head[rule->phase];
  const char *head = rule->pattern->list.items[0]->symbol.name;
  Rule *last = g_hash_table_lookup(by_head, head);
  while (last && last->next) last = last->next;
  if (last)
    last->next = rule;
  else
    g_hash_table_insert(by_head, (void *)head, rule);
}

static void load_rule(Loader *loader, const Datum *form, Phase phase) {
  Ctx *cx = loader->cx;
  Rule *rule = form->kind == DATUM_LIST ? parse_rule(cx, form, phase) : NULL;
  if (!rule) {
    diag_error(cx, form->span,
               "expected (define-rule NAME PATTERN [#:when GUARD] [#:trusted] REPLACEMENT)");
    return;
  }
  if (!g_hash_table_add(loader->names, (void *)rule->name))
    diag_error(cx, form->list.items[1]->span, "there is already a rule named `%s`", rule->name);
  g_autoptr(GHashTable) variables = g_hash_table_new(NULL, NULL);
  check_pattern(cx, rule->pattern, variables);
  if (rule->guard) check_guard(cx, rule->guard, variables);
  if (!is_disabled(cx, rule->name)) add_rule(loader, rule);
}

static Phase parse_phase(const Datum *form) {
  if (!is_form(form) || form->list.count != 2 || !is_symbol(form->list.items[0], "phase"))
    return PHASE_COUNT;
  Phase phase = 0;
  while (phase < PHASE_COUNT && !is_symbol(form->list.items[1], phase_names[phase])) phase++;
  return phase;
}

static void load_file(Loader *loader, const EmbeddedFile *file) {
  Ctx *cx = loader->cx;
  const Datum *forms = read_source(cx, source_new(cx, file->path, file->text, file->size, true));
  Phase phase = PHASE_COUNT;
  for (int i = 0; forms && i < forms->list.count; i++) {
    const Datum *form = forms->list.items[i];
    if (parse_phase(form) != PHASE_COUNT)
      phase = parse_phase(form);
    else if (phase != PHASE_COUNT)
      load_rule(loader, form, phase);
    else
      diag_error(cx, form->span, "a rule file begins with (phase NAME)");
  }
}

const RuleSet *rules_load(Ctx *cx) {
  if (cx->rules) return cx->rules;
  int errors = cx->errors;
  g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
  Loader loader = {cx, NEW(cx, RuleSet), names};
  for (Phase phase = 0; phase < PHASE_COUNT; phase++) {
    loader.rules->by_head[phase] = g_hash_table_new(g_str_hash, g_str_equal);
    arena_own(cx, loader.rules->by_head[phase], (GDestroyNotify)g_hash_table_unref);
  }
  g_hash_table_add(names, (void *)share_rule_name);
  loader.rules->shares_loops = !is_disabled(cx, share_rule_name);
  for (const EmbeddedFile *file = embedded_rules; file->path; file++) load_file(&loader, file);
  for (char **name = cx->options.disabled_rules; name && *name; name++)
    if (!g_hash_table_contains(names, *name))
      diag_error(cx, (Span){0}, "--disable-rule: there is no rule named `%s`", *name);
  return cx->rules = cx->errors == errors ? loader.rules : NULL;
}
