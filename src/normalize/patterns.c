// The patterns of `match`, other than lists and vectors.
#include "normalize/patterns.h"
#include "syntax/read.h"

#include <string.h>

void add_test(Matcher *m, Syntax test) {
  ARRAY_ADD(m->x->cx, &m->steps, (Step){.kind = STEP_TEST, .code = test});
}

static Syntax add_binding(Matcher *m, Syntax name, Syntax code) {
  Step step = {.kind = STEP_BIND, .code = code};
  syntax_add(m->x, &step.names, name);
  ARRAY_ADD(m->x->cx, &m->steps, step);
  return name;
}

Syntax add_value(Matcher *m, Syntax code) {
  return add_binding(m, syntax_fresh(m->x, code->span, "part"), code);
}

Step call_step(Matcher *m, Span span, SyntaxList names) {
  return (Step){STEP_CALL, NULL, syntax_fresh(m->x, span, "matched"), names};
}

Syntax matcher_code(const Matcher *m, Span span, Syntax success) {
  Expander *x = m->x;
  Syntax rest = success;
  for (int i = m->steps.count - 1; i >= 0; i--) {
    const Step *s = &m->steps.items[i];
    switch (s->kind) {
    case STEP_TEST: rest = syntax(x, span, "(if ~ ~ (~))", s->code, rest, m->fail); break;
    case STEP_BIND:
      rest = syntax(x, span, "(let-values ([(~@) ~]) ~)", s->names, s->code, rest);
      break;
    case STEP_CALL:
      rest = syntax(x, span, "(let ([~ (lambda (~@) ~)]) ~)", s->next, s->names, rest, s->code);
      break;
    }
  }
  return rest;
}

SyntaxList fresh_names(Expander *x, SyntaxList like) {
  SyntaxList names = {0};
  for (int i = 0; i < like.count; i++)
    syntax_add(x, &names, syntax_fresh(x, like.items[i]->span, like.items[i]->symbol.name));
  return names;
}

static bool has_variable(SyntaxList variables, Syntax name) {
  for (int i = 0; i < variables.count; i++)
    if (syntax_same_identifier(variables.items[i], name)) return true;
  return false;
}

static void match_variable(Matcher *m, Syntax name, Syntax value) {
  if (has_variable(m->variables, name))
    add_test(m, syntax(m->x, name->span, "(equal? ~ ~)", name, value));
  else
    syntax_add(m->x, &m->variables, add_binding(m, name, value));
}

void match_all(Matcher *m, SyntaxList variables, SyntaxList values) {
  g_assert(variables.count == values.count);
  for (int i = 0; i < values.count; i++) match_pattern(m, variables.items[i], values.items[i]);
}

static void match_each(Matcher *m, Syntax pattern, int from, Syntax value) {
  for (int i = from; i < pattern->list.count; i++) match_pattern(m, item(pattern, i), value);
}

static void match_and(Matcher *m, Syntax pattern, Syntax value) {
  match_each(m, pattern, 1, value);
}

// A matcher for a part that is tried on its own, and sees the variables bound so far.
static Matcher attempt(const Matcher *m, Syntax pattern, Syntax value) {
  Matcher inner = {m->x, syntax_fresh(m->x, pattern->span, "fail"), {0}, m->variables};
  inner.variables.capacity = 0;
  match_pattern(&inner, pattern, value);
  inner.variables.items += m->variables.count;
  inner.variables.count -= m->variables.count;
  return inner;
}

Syntax matcher_code_or(const Matcher *m, Span span, Syntax success, Syntax failure) {
  return syntax(m->x, span, "(let ([~ (lambda () ~)]) ~)", m->fail, failure,
                matcher_code(m, span, success));
}

static bool same_variables(SyntaxList a, SyntaxList b) {
  for (int i = 0; i < a.count; i++)
    if (!has_variable(b, a.items[i])) return false;
  return a.count == b.count;
}

static void match_or(Matcher *m, Syntax pattern, Syntax value) {
  Expander *x = m->x;
  Span span = pattern->span;
  Step step = call_step(m, span, (SyntaxList){0});
  step.code = syntax(x, span, "(~)", m->fail);
  for (int i = pattern->list.count - 1; i > 0; i--) {
    Matcher inner = attempt(m, item(pattern, i), value);
    if (i == pattern->list.count - 1) step.names = inner.variables;
    if (!same_variables(step.names, inner.variables)) {
      syntax_error(x, pattern, "match: the parts of an `or` pattern must bind the same variables");
      break;
    }
    step.code =
        matcher_code_or(&inner, span, syntax(x, span, "(~ ~@)", step.next, step.names), step.code);
  }
  ARRAY_ADD(x->cx, &m->steps, step);
  syntax_add_all(x, &m->variables, step.names);
}

static void match_not(Matcher *m, Syntax pattern, Syntax value) {
  Span span = pattern->span;
  for (int i = 1; i < pattern->list.count; i++) {
    Matcher inner = attempt(m, item(pattern, i), value);
    add_test(m, matcher_code_or(&inner, span, syntax(m->x, span, "#f"), syntax(m->x, span, "#t")));
  }
}

static void match_predicate(Matcher *m, Syntax pattern, Syntax value) {
  add_test(m, syntax(m->x, pattern->span, "(~ ~)", item(pattern, 1), value));
  match_each(m, pattern, 2, value);
}

static void match_app(Matcher *m, Syntax pattern, Syntax value) {
  Step step = {STEP_BIND, syntax(m->x, pattern->span, "(~ ~)", item(pattern, 1), value), NULL, {0}};
  for (int i = 2; i < pattern->list.count; i++)
    syntax_add(m->x, &step.names, syntax_fresh(m->x, pattern->span, "result"));
  ARRAY_ADD(m->x->cx, &m->steps, step);
  match_all(m, syntax_items(pattern, 2), step.names);
}

static void match_equal(Matcher *m, Syntax pattern, Syntax value) {
  Syntax same = pattern->list.count > 2 ? item(pattern, 2) : syntax(m->x, pattern->span, "equal?");
  add_test(m, syntax(m->x, pattern->span, "(~ ~ ~)", same, item(pattern, 1), value));
}

static void match_quote(Matcher *m, Syntax pattern, Syntax value) {
  add_test(m, equality_test(m->x, value, item(pattern, 1)));
}

static void match_box(Matcher *m, Syntax pattern, Syntax value) {
  add_test(m, syntax(m->x, pattern->span, "(%is? box ~)", value));
  match_pattern(m, item(pattern, pattern->list.count - 1),
                add_value(m, syntax(m->x, pattern->span, "(unbox ~)", value)));
}

static void match_proper_list(Matcher *m, Syntax pattern, Syntax value) {
  match_list(m, pattern->span, syntax_items(pattern, 1), NULL, value);
}

static void match_dotted_list(Matcher *m, Syntax pattern, Syntax value) {
  SyntaxList items = syntax_items(pattern, 1);
  items.count--;
  match_list(m, pattern->span, items, items.items[items.count], value);
}

static void match_regexp(Matcher *m, Syntax pattern, Syntax value) {
  Expander *x = m->x;
  Span span = pattern->span;
  Syntax regexp = item(pattern, 1);
  if (g_str_equal(item(pattern, 0)->symbol.name, "pregexp"))
    regexp = syntax(x, span, "(let ([r ~]) (if (%is? string r) (pregexp r) r))", regexp);
  add_test(m, syntax(x, span, "(if (%is? string ~) #t (%is? bytes ~))", value, value));
  Syntax groups = add_value(m, syntax(x, span, "(regexp-match ~ ~)", regexp, value));
  add_test(m, groups);
  match_each(m, pattern, 2, groups);
}

static bool is_constant_pattern(Expander *x, Syntax s) {
  return s->kind == DATUM_LIST ? syntax_starts_with(x, s, "quote") : !syntax_is_identifier(s);
}

static void match_constant_keys(Matcher *m, SyntaxList entries, Syntax value) {
  Expander *x = m->x;
  for (int i = 0; i < entries.count; i++) {
    Syntax entry = entries.items[i], key = add_value(m, item(entry, 0));
    add_test(m, syntax(x, entry->span, "(hash-has-key? ~ ~)", value, key));
    match_pattern(m, item(entry, 1),
                  add_value(m, syntax(x, entry->span, "(hash-ref ~ ~)", value, key)));
  }
}

// As in Racket, the table may have other entries only if every key is a constant.
static void match_hash_table(Matcher *m, Syntax pattern, Syntax value) {
  Expander *x = m->x;
  SyntaxList entries = syntax_items(pattern, 1);
  bool are_constant = true;
  for (int i = 0; i < entries.count; i++)
    are_constant &=
        has_length(entries.items[i], 2, 2) && is_constant_pattern(x, item(entries.items[i], 0));
  add_test(m, syntax(x, pattern->span, "(%is? hash ~)", value));
  if (are_constant) {
    match_constant_keys(m, entries, value);
    return;
  }
  SyntaxList lists = {0};
  for (Syntax *entry = entries.items; entry < entries.items + entries.count; entry++)
    syntax_add(x, &lists,
               syntax_is_list(*entry) ? syntax(x, (*entry)->span, "(list . ~)", *entry) : *entry);
  match_unordered(m, syntax(x, pattern->span, "(list-no-order ~@)", lists),
                  add_value(m, syntax(x, pattern->span, "(hash-map ~ list)", value)));
}

static void match_field(Matcher *m, const StructType *type, int field, Syntax pattern,
                        Syntax value) {
  Syntax accessor = syntax_bound(m->x, pattern->span, type->accessors[field]);
  match_pattern(m, pattern, add_value(m, syntax(m->x, pattern->span, "(~ ~)", accessor, value)));
}

static const StructType *test_struct(Matcher *m, Syntax name, Syntax value) {
  const StructType *type = struct_named(m->x, name);
  if (type)
    add_test(m, syntax(m->x, name->span, "(~ ~)", syntax_bound(m->x, name->span, type->predicate),
                       value));
  return type;
}

// Takes (NAME field-pattern ...).
static void match_fields(Matcher *m, Syntax pattern, Syntax value) {
  const StructType *type = test_struct(m, item(pattern, 0), value);
  int count = pattern->list.count - 1;
  if (type && count == type->info.field_count) {
    for (int i = 0; i < count; i++) match_field(m, type, i, item(pattern, i + 1), value);
    return;
  }
  if (type)
    syntax_error(m->x, pattern, "match: the struct `%s` has %d fields, and the pattern has %d",
                 type->info.name, type->info.field_count, count);
  match_each(m, pattern, 1, value);
}

static void match_struct(Matcher *m, Syntax pattern, Syntax value) {
  Syntax name = item(pattern, 1), fields = item(pattern, 2);
  if (syntax_is_list(fields))
    match_fields(m, syntax(m->x, pattern->span, "(~ . ~)", name, fields), value);
  else
    test_struct(m, name, value);
}

static void match_named_fields(Matcher *m, Syntax pattern, Syntax value) {
  const StructType *type = test_struct(m, item(pattern, 1), value);
  Syntax entries = item(pattern, 2);
  for (int i = 0; type && syntax_is_list(entries) && i < entries->list.count; i++) {
    Syntax entry = item(entries, i);
    if (!has_length(entry, 2, 2)) {
      bad_syntax(m->x, pattern, entry, "`[field pattern]`");
      continue;
    }
    int field = struct_field_named(m->x, type, item(entry, 0));
    if (field >= 0) match_field(m, type, field, item(entry, 1), value);
  }
}

// Adds the items that a `,@` pattern stands for. Any other pattern is returned, to be the tail.
static Syntax add_spliced(Expander *x, SyntaxList *items, Syntax spliced, bool is_last) {
  if (syntax_starts_with(x, spliced, "list"))
    syntax_add_all(x, items, syntax_items(spliced, 1));
  else if (syntax_is_identifier(spliced))
    syntax_add_all(x, items, syntax_items(syntax(x, spliced->span, "(~ ...)", spliced), 0));
  else if (is_last)
    return spliced;
  else
    syntax_error(x, spliced, "match: before the end, `,@` takes a name or a `list` pattern");
  return NULL;
}

static Syntax unquoted_pattern(Expander *x, Syntax s) {
  if (ellipsis_minimum(s) >= 0) return s;
  if (has_length(s, 2, 2) && syntax_starts_with(x, s, "unquote")) return item(s, 1);
  if ((s->kind != DATUM_LIST && s->kind != DATUM_VECTOR) || s->list.count == 0)
    return syntax(x, s->span, "(quote ~)", s);
  SyntaxList items = {0};
  Syntax tail = s->list.tail ? unquoted_pattern(x, s->list.tail) : NULL;
  for (int i = 0; i < s->list.count; i++) {
    Syntax part = item(s, i);
    if (i == s->list.count - 2 && s->kind == DATUM_LIST && syntax_means(x, part, "unquote")) {
      tail = item(s, i + 1);
      break;
    }
    if (!has_length(part, 2, 2) || !syntax_starts_with(x, part, "unquote-splicing"))
      syntax_add(x, &items, unquoted_pattern(x, part));
    else if (i == s->list.count - 1 && !tail)
      tail = add_spliced(x, &items, item(part, 1), s->kind == DATUM_LIST);
    else
      add_spliced(x, &items, item(part, 1), false);
  }
  if (tail) return syntax(x, s->span, "(list* ~@ ~)", items, tail);
  return syntax(x, s->span, s->kind == DATUM_LIST ? "(list ~@)" : "(vector ~@)", items);
}

static void match_quasiquote(Matcher *m, Syntax pattern, Syntax value) {
  match_pattern(m, unquoted_pattern(m->x, item(pattern, 1)), value);
}

// As in Racket, these are known by name, even where the program binds that name.
static const struct {
  const char *name;
  int least, most; // operands; a negative `most` sets no limit
  void (*match)(Matcher *m, Syntax pattern, Syntax value);
} pattern_forms[] = {
    {"quote", 1, 1, match_quote},
    {"quasiquote", 1, 1, match_quasiquote},
    {"list", 0, -1, match_proper_list},
    {"list*", 1, -1, match_dotted_list},
    {"list-rest", 1, -1, match_dotted_list},
    {"list-no-order", 0, -1, match_unordered},
    {"cons", 2, 2, match_dotted_list},
    {"vector", 0, -1, match_vector},
    {"box", 1, 1, match_box},
    {"struct", 2, 2, match_struct},
    {"struct*", 2, 2, match_named_fields},
    {"hash-table", 0, -1, match_hash_table},
    {"regexp", 1, 2, match_regexp},
    {"pregexp", 1, 2, match_regexp},
    {"and", 0, -1, match_and},
    {"or", 0, -1, match_or},
    {"not", 0, -1, match_not},
    {"?", 1, -1, match_predicate},
    {"app", 1, -1, match_app},
    {"==", 1, 2, match_equal},
    {"var", 1, 1, match_and},
};

static void match_form(Matcher *m, Syntax pattern, Syntax value) {
  Expander *x = m->x;
  Syntax head = item(pattern, 0);
  const Binding *binding = meaning(x, head);
  if (binding && binding->structure) {
    match_fields(m, pattern, value);
    return;
  }
  for (size_t i = 0; syntax_is_identifier(head) && i < G_N_ELEMENTS(pattern_forms); i++) {
    if (!g_str_equal(pattern_forms[i].name, head->symbol.name)) continue;
    if (has_length(syntax_drop(x, pattern, 1), pattern_forms[i].least, pattern_forms[i].most))
      pattern_forms[i].match(m, pattern, value);
    else
      syntax_error(x, pattern, "match: this `%s` pattern has the wrong number of parts",
                   head->symbol.name);
    return;
  }
  syntax_error(x, head, "match: `%s` is neither a struct nor a pattern that weft supports",
               syntax_text(x, head));
  syntax_hint(x, "a list is matched by `(list pattern ...)`");
  match_each(m, pattern, 1, value);
}

void match_pattern(Matcher *m, Syntax pattern, Syntax value) {
  Expander *x = m->x;
  if (ellipsis_minimum(pattern) >= 0) {
    syntax_error(x, pattern, "match: an ellipsis must follow a pattern in a list or vector");
  } else if (syntax_is_identifier(pattern)) {
    if (!g_str_equal(pattern->symbol.name, "_")) match_variable(m, pattern, value);
  } else if (pattern->kind == DATUM_VECTOR) {
    match_vector(m, syntax(x, pattern->span, "(vector ~@)", syntax_items(pattern, 0)), value);
  } else if (datum_is_literal(pattern) && strstr(syntax_text(x, item(pattern, 1)), "regexp")) {
    match_regexp(m, syntax(x, pattern->span, "(regexp ~)", pattern), value);
  } else if (pattern->kind != DATUM_LIST || datum_is_literal(pattern)) {
    add_test(m, equality_test(x, value, pattern));
  } else if (!has_length(pattern, 1, -1)) {
    syntax_error(x, pattern, "match: `%s` is not a pattern", syntax_text(x, pattern));
    syntax_hint(x, "write `'()` for the empty list, and `(cons first rest)` for a pair");
  } else if (!is_past_limits(x, pattern)) {
    match_form(m, pattern, value);
  }
}
