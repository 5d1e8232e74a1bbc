// Macros by example: `syntax-rules`.
#include "normalize/expander.h"

typedef struct {
  Syntax name;
  int depth; // how many ellipses follow it
} PatternVariable;

typedef struct {
  Syntax pattern, template; // the pattern is without the macro's name
  ARRAY_OF(PatternVariable) variables; // from left to right
} Rule;

struct Macro {
  Scope *scope;
  Syntax literals;
  ARRAY_OF(Rule) rules;
};

// What a pattern variable matched: a datum, or one Match for each repetition.
typedef struct Match {
  Syntax datum;
  struct Match *repeats;
  int count;
} Match;

typedef struct {
  Expander *x;
  const Macro *macro;
  const Rule *rule;
  Syntax use;
  Match *matches; // for each variable
  int matched; // how many variables lie to the left
  ARRAY_OF(int) positions; // under each ellipsis of the template that is being repeated
  Renamer *renamer;
} Expansion;

static bool is_named(Syntax s, const char *name) {
  return syntax_is_identifier(s) && g_str_equal(s->symbol.name, name);
}

static bool is_sequence(Syntax s) {
  return s->kind == DATUM_LIST || s->kind == DATUM_VECTOR || s->kind == DATUM_BOX;
}

static bool is_literal(const Macro *macro, Syntax s) {
  for (int i = 0; i < macro->literals->list.count; i++)
    if (syntax_same_identifier(item(macro->literals, i), s)) return true;
  return false;
}

static int ellipses_after(Syntax list, int position) {
  int next = position + 1;
  while (next < list->list.count && is_named(item(list, next), "...")) next++;
  return next - position - 1;
}

static int variable_number(const Rule *rule, Syntax s) {
  for (int i = 0; i < rule->variables.count; i++)
    if (syntax_same_identifier(rule->variables.items[i].name, s)) return i;
  return -1;
}

static void find_variables(Expander *x, const Macro *macro, Rule *rule, Syntax pattern, int depth) {
  if (is_named(pattern, "...")) {
    syntax_error(x, pattern, "this `...` follows no pattern");
  } else if (syntax_is_identifier(pattern) && !is_named(pattern, "_") &&
             !is_literal(macro, pattern)) {
    if (variable_number(rule, pattern) >= 0)
      syntax_error(x, pattern, "the pattern variable `%s` is used twice", pattern->symbol.name);
    ARRAY_ADD(x->cx, &rule->variables, (PatternVariable){pattern, depth});
  } else if (is_sequence(pattern)) {
    for (int i = 0, repeated = 0; i < pattern->list.count; i++) {
      int ellipses = MIN(ellipses_after(pattern, i), 1);
      if (ellipses && repeated++)
        syntax_error(x, item(pattern, i + 1), "a list in a pattern may have only one `...`");
      find_variables(x, macro, rule, item(pattern, i), depth + ellipses);
      i += ellipses;
    }
    if (pattern->list.tail) find_variables(x, macro, rule, pattern->list.tail, depth);
  }
}

Macro *macro_new(Expander *x, Syntax literals, SyntaxList rules) {
  Macro *macro = NEW(x->cx, Macro);
  *macro = (Macro){.scope = x->scope, .literals = literals};
  int errors = x->cx->errors;
  for (int i = 0; i < rules.count; i++) {
    Syntax text = rules.items[i];
    if (!has_length(text, 2, 2) || item(text, 0)->kind != DATUM_LIST ||
        !item(text, 0)->list.count) {
      syntax_error(x, text, "a macro's rule must be a pattern in parentheses and one template");
      continue;
    }
    Rule rule = {.pattern = syntax_drop(x, item(text, 0), 1), .template = item(text, 1)};
    find_variables(x, macro, &rule, rule.pattern, 0);
    ARRAY_ADD(x->cx, &macro->rules, rule);
  }
  return x->cx->errors > errors ? NULL : macro;
}

// ---- Matching ----

static bool match(Expansion *e, Syntax pattern, Syntax form);

static int count_variables(const Rule *rule, Syntax pattern) {
  if (!is_sequence(pattern)) return variable_number(rule, pattern) >= 0;
  int count = pattern->list.tail ? count_variables(rule, pattern->list.tail) : 0;
  for (int i = 0; i < pattern->list.count; i++) count += count_variables(rule, item(pattern, i));
  return count;
}

static bool match_repeats(Expansion *e, Syntax pattern, const Syntax *forms, int count) {
  int first = e->matched, variables = count_variables(e->rule, pattern);
  Match *repeats = NEW_ARRAY(e->x->cx, Match, variables * (size_t)count);
  e->x->fuel -= count;
  for (int i = 0; i < count; i++) {
    e->matched = first;
    if (!match(e, pattern, forms[i])) return false;
    for (int v = 0; v < variables; v++) repeats[v * count + i] = e->matches[first + v];
  }
  for (int v = 0; v < variables; v++, repeats += count)
    e->matches[first + v] = (Match){.repeats = repeats, .count = count};
  e->matched = first + variables;
  return true;
}

static bool match_sequence(Expansion *e, Syntax pattern, Syntax form) {
  int next = 0;
  for (int i = 0; i < pattern->list.count; i++) {
    if (ellipses_after(pattern, i)) {
      int count = form->list.count - next - (pattern->list.count - i - 2);
      if (count < 0 || !match_repeats(e, item(pattern, i++), form->list.items + next, count))
        return false;
      next += count;
    } else {
      if (next == form->list.count || !match(e, item(pattern, i), item(form, next))) return false;
      next++;
    }
  }
  if (pattern->list.tail) return match(e, pattern->list.tail, syntax_drop(e->x, form, next));
  return next == form->list.count && !form->list.tail;
}

static bool match_literal(Expansion *e, Syntax literal, Syntax form) {
  if (!syntax_is_identifier(form)) return false;
  Binding *wanted = resolve_in(e->x, e->macro->scope, literal);
  return wanted == resolve_in(e->x, e->x->scope, form) &&
         (wanted || literal->symbol.name == form->symbol.name);
}

static bool same_atom(Syntax a, Syntax b) {
  g_autoptr(GString) left = g_string_new(NULL), right = g_string_new(NULL);
  datum_write(left, a);
  datum_write(right, b);
  return g_string_equal(left, right);
}

static bool match(Expansion *e, Syntax pattern, Syntax form) {
  if (!syntax_is_identifier(pattern))
    return pattern->kind == form->kind &&
           (is_sequence(pattern) ? match_sequence(e, pattern, form) : same_atom(pattern, form));
  if (is_literal(e->macro, pattern)) return match_literal(e, pattern, form);
  if (!is_named(pattern, "_")) e->matches[e->matched++] = (Match){.datum = form};
  return true;
}

// ---- Filling in the template ----

// A variable is repeated by the innermost ellipses around it. This follows `levels` of them.
static const Match *current_match(const Expansion *e, int variable, int levels) {
  const Match *m = &e->matches[variable];
  g_assert(levels == 0 || e->positions.items);
  for (; levels > 0; levels--) m = &m->repeats[e->positions.items[e->positions.count - levels]];
  return m;
}

// Finds how often the next ellipsis repeats `template`, which lies under `inner` further ones.
static void count_repeats(Expansion *e, Syntax template, int inner, int *count) {
  int variable = variable_number(e->rule, template);
  int levels = variable < 0 ? -1 : e->rule->variables.items[variable].depth - inner - 1;
  if (levels >= 0 && levels <= e->positions.count) {
    int own = current_match(e, variable, levels)->count;
    if (*count >= 0 && own != *count)
      syntax_error(e->x, e->use, "%s: the parts that are repeated together differ in number",
                   item(e->use, 0)->symbol.name);
    *count = *count < 0 ? own : MIN(own, *count);
  } else if (is_sequence(template)) {
    for (int i = 0; i < template->list.count; i++)
      count_repeats(e, item(template, i), inner + ellipses_after(template, i), count);
    if (template->list.tail) count_repeats(e, template->list.tail, inner, count);
  }
}

static Syntax transcribe(Expansion *e, Syntax template, bool is_escaped);

static void transcribe_repeats(Expansion *e, Syntax template, int ellipses, SyntaxList *out) {
  int count = -1;
  count_repeats(e, template, ellipses - 1, &count);
  if (count < 0) syntax_error(e->x, template, "no pattern variable here is repeated by the `...`");
  ARRAY_ADD(e->x->cx, &e->positions, 0);
  for (int i = 0; i < count && e->x->fuel > 0; i++) {
    e->positions.items[e->positions.count - 1] = i;
    if (ellipses > 1)
      transcribe_repeats(e, template, ellipses - 1, out);
    else
      syntax_add(e->x, out, transcribe(e, template, false));
  }
  e->positions.count--;
}

static Syntax transcribe_symbol(Expansion *e, Syntax symbol) {
  int variable = variable_number(e->rule, symbol);
  if (variable < 0) return rename_symbol(e->x, e->renamer, symbol);
  int depth = e->rule->variables.items[variable].depth;
  if (depth <= e->positions.count) return current_match(e, variable, depth)->datum;
  return syntax_error(e->x, symbol, "the pattern variable `%s` needs a `...` after it",
                      symbol->symbol.name);
}

// Inside (... TEMPLATE), an ellipsis is escaped and stands for itself.
static Syntax transcribe(Expansion *e, Syntax template, bool is_escaped) {
  Expander *x = e->x;
  Span span = e->renamer->keeps_spans ? template->span : e->renamer->span;
  x->fuel--;
  if (syntax_is_identifier(template)) return transcribe_symbol(e, template);
  if (!is_sequence(template)) return syntax_copy(x, template, span);
  if (!is_escaped && has_length(template, 2, 2) && is_named(item(template, 0), "..."))
    return transcribe(e, item(template, 1), true);

  SyntaxList items = {0};
  for (int i = 0; i < template->list.count; i++) {
    int ellipses = is_escaped ? 0 : ellipses_after(template, i);
    if (ellipses)
      transcribe_repeats(e, item(template, i), ellipses, &items);
    else
      syntax_add(x, &items, transcribe(e, item(template, i), is_escaped));
    i += ellipses;
  }
  if (template->kind != DATUM_LIST)
    return syntax_copy(
        x, &(Datum){.kind = template->kind, .list = {items.items, items.count, NULL}}, span);
  Syntax tail = template->list.tail ? transcribe(e, template->list.tail, is_escaped) : NULL;
  if (tail && tail->kind == DATUM_LIST) x->fuel -= tail->list.count;
  return syntax_dotted(x, span, items, tail);
}

Syntax macro_try(Expander *x, Macro *macro, Syntax form) {
  Syntax operands = syntax_drop(x, form, 1);
  for (Rule *rule = macro->rules.items; rule < macro->rules.items + macro->rules.count; rule++) {
    Expansion e = {x,           macro, rule, form, NEW_ARRAY(x->cx, Match, rule->variables.count),
                   .matched = 0};
    if (!match(&e, rule->pattern, operands)) continue;
    e.renamer = is_library_text(rule->template->span)
                    ? renamer_new(x, macro->scope, &form->span, credit_of(x, item(form, 0)))
                    : renamer_new(x, macro->scope, NULL, NULL);
    return transcribe(&e, rule->template, false);
  }
  return NULL;
}

Syntax macro_apply(Expander *x, Macro *macro, Syntax form) {
  if (!macro) {
    report_unsupported_within(x, form);
    return syntax(x, form->span, "%void");
  }
  Syntax expansion = macro_try(x, macro, form), head = item(form, 0);
  if (expansion) return expansion;
  expansion = syntax_error(x, form, "%s: this use matches no pattern of the form",
                           credit_of(x, head)->name);
  if (macro->rules.count == 1 && !head->symbol.credit)
    syntax_hint(
        x, "write %s",
        syntax_text(x, syntax(x, form->span, "(~ . ~)", head, macro->rules.items->pattern)));
  return expansion;
}

SyntaxList macro_templates(Expander *x, const Macro *macro) {
  SyntaxList templates = {0};
  for (int i = 0; macro && i < macro->rules.count; i++)
    syntax_add(x, &templates, macro->rules.items[i].template);
  return templates;
}
