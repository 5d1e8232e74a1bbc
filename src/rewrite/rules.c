// Reads and checks the rule files.
#include "rewrite/rules.h"

#include "rewrite/engine.h"
#include "support/diagnostic.h"
#include "support/embedded.h"
#include "syntax/read.h"

const char share_rule_name[] = "share-loop";

const char *const phase_names[PHASE_COUNT] = {"user",  "algebra", "streams", "fusion",
                                              "share", "lists",   "index"};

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
  if (!is_form(form) || form->list.count < 4) return NULL;
  const Datum **item = form->list.items, **last = item + form->list.count - 1;
  bool is_lemma = is_symbol(item[0], "define-lemma") && phase != PHASE_USER;
  if (!(is_lemma || is_symbol(item[0], "define-rule")) || item[1]->kind != DATUM_SYMBOL ||
      !is_form(item[2]))
    return NULL;
  Rule *rule = NEW(cx, Rule);
  *rule = (Rule){item[1]->symbol.name, phase, item[2], .replacement = *last, .is_lemma = is_lemma};
  for (item += 3; item < last; item++) {
    if (is_keyword(*item, "trusted"))
      rule->is_trusted = true;
    else if (is_keyword(*item, "when") && !rule->guard)
      rule->guard = *++item;
    else if (is_keyword(*item, "given") && !rule->given && phase != PHASE_USER)
      rule->given = *++item;
    else
      return NULL;
  }
  return item == last && (*last)->kind != DATUM_KEYWORD ? rule : NULL;
}

static Phase parse_phase(const Datum *form) {
  if (!is_form(form) || form->list.count != 2 || !is_symbol(form->list.items[0], "phase"))
    return PHASE_COUNT;
  Phase phase = 0;
  while (phase < PHASE_COUNT && !is_symbol(form->list.items[1], phase_names[phase])) phase++;
  return phase;
}

void rules_parse(Ctx *cx, const Datum *const *forms, int count, GPtrArray *found) {
  Phase phase = PHASE_USER;
  for (const Datum *const *form = forms; form < forms + count; form++) {
    if (parse_phase(*form) != PHASE_COUNT) {
      phase = parse_phase(*form);
      continue;
    }
    Rule *rule = parse_rule(cx, *form, phase);
    if (!rule) {
      diag_error(cx, (*form)->span,
                 "expected (define-rule NAME PATTERN [#:when GUARD] [#:trusted] REPLACEMENT)");
      continue;
    }
    g_autoptr(GHashTable) variables = g_hash_table_new(NULL, NULL);
    check_pattern(cx, rule->pattern, variables);
    if (rule->guard) check_guard(cx, rule->guard, variables);
    g_ptr_array_add(found, rule);
  }
}

// ---- The rules in use ----

static bool is_disabled(const Ctx *cx, const char *name) {
  char **disabled = cx->options.disabled_rules;
  return disabled && g_strv_contains((const char *const *)disabled, name);
}

void rules_add(Ctx *cx, Rule *rule) {
  if (is_disabled(cx, rule->name) || rule->is_lemma) return;
  GHashTable *by_head = cx->rules->by_head[rule->phase];
  const char *head = rule->pattern->list.items[0]->symbol.name;
  Rule *last = g_hash_table_lookup(by_head, head);
  while (last && last->next) last = last->next;
  if (last)
    last->next = rule;
  else
    g_hash_table_insert(by_head, (void *)head, rule);
}

static GHashTable *table_of_names(Ctx *cx) {
  GHashTable *table = g_hash_table_new(g_str_hash, g_str_equal);
  arena_own(cx, table, (GDestroyNotify)g_hash_table_unref);
  return table;
}

RuleSet *rules_load(Ctx *cx) {
  if (cx->rules) return cx->rules;
  int errors = cx->errors;
  RuleSet *rules = cx->rules = NEW(cx, RuleSet);
  *rules = (RuleSet){.built_in = arena_list(cx),
                     .names = table_of_names(cx),
                     .shares_loops = !is_disabled(cx, share_rule_name)};
  for (Phase phase = 0; phase < PHASE_COUNT; phase++) rules->by_head[phase] = table_of_names(cx);
  g_hash_table_add(rules->names, (void *)share_rule_name);
  for (const EmbeddedFile *file = embedded_rules; file->path; file++) {
    const Datum *forms = read_source(cx, source_new(cx, file->path, file->text, file->size, true));
    if (forms) rules_parse(cx, forms->list.items, forms->list.count, rules->built_in);
  }
  FOR_EACH (Rule *, rule, rules->built_in) {
    if (!g_hash_table_add(rules->names, (void *)rule->name))
      diag_error(cx, rule->pattern->span, "there is already a rule named `%s`", rule->name);
    rules_add(cx, rule);
  }
  return cx->errors == errors ? rules : NULL;
}

void rules_check_disabled(Ctx *cx) {
  for (char **name = cx->options.disabled_rules; name && *name; name++)
    if (!g_hash_table_contains(cx->rules->names, *name))
      diag_error(cx, (Span){0}, "--disable-rule: there is no rule named `%s`", *name);
}
