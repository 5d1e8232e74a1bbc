// The list and vector patterns of `match`, with their ellipses.
#include "normalize/patterns.h"

int ellipsis_minimum(Syntax s) {
  if (!syntax_is_identifier(s)) return -1;
  const char *name = s->symbol.name;
  if (g_str_equal(name, "...") || g_str_equal(name, "___")) return 0;
  guint64 minimum;
  bool is_counted = (g_str_has_prefix(name, "..") || g_str_has_prefix(name, "__")) &&
                    g_ascii_string_to_unsigned(name + 2, 10, 0, INT32_MAX, &minimum, NULL);
  return is_counted ? (int)minimum : -1;
}

static bool has_ellipsis(SyntaxList items) {
  for (int i = 0; i < items.count; i++)
    if (ellipsis_minimum(items.items[i]) >= 0) return true;
  return false;
}

static SyntaxList after(SyntaxList items, int count) {
  return (SyntaxList){items.items + count, items.count - count, 0};
}

// Matches every element of a list. Each variable of the pattern collects a list of its values.
static void match_elements(Matcher *m, Syntax pattern, Syntax list) {
  if (syntax_is_identifier(pattern)) {
    match_pattern(m, pattern, list);
    return;
  }
  Expander *x = m->x;
  Span span = pattern->span;
  Syntax rest = syntax_fresh(x, span, "rest"), loop = syntax_fresh(x, span, "loop");
  Matcher inner = {.x = x, .fail = m->fail};
  match_pattern(&inner, pattern, add_value(&inner, syntax(x, span, "(car ~)", rest)));

  SyntaxList seen = fresh_names(x, inner.variables), starts = {0}, nexts = {0}, results = {0};
  for (int i = 0; i < seen.count; i++) {
    syntax_add(x, &starts, syntax(x, span, "[~ '()]", seen.items[i]));
    syntax_add(x, &nexts, syntax(x, span, "(cons ~ ~)", inner.variables.items[i], seen.items[i]));
    syntax_add(x, &results, syntax(x, span, "(reverse ~)", seen.items[i]));
  }
  Step step = call_step(m, span, fresh_names(x, seen));
  step.code =
      syntax(x, span, "(let ~ ([~ ~] ~@) (if (%is? pair ~) ~ (~ ~@)))", loop, rest, list, starts,
             rest, matcher_code(&inner, span, syntax(x, span, "(~ (cdr ~) ~@)", loop, rest, nexts)),
             step.next, results);
  ARRAY_ADD(x->cx, &m->steps, step);
  match_all(m, inner.variables, step.names);
}

// Goes on with the longest run first, and with one shorter each time that what follows fails.
static Syntax add_choice_of_length(Matcher *m, Span span, Syntax value, int minimum) {
  Expander *x = m->x;
  Syntax count = syntax_fresh(x, span, "count");
  Step step = call_step(m, span, syntax_items(syntax(x, span, "(~ ~)", m->fail, count), 0));
  step.code = syntax(x, span,
                     "(let try ([n (%count-pairs ~)])"
                     "  (if (< n ~d) (~) (~ (lambda () (try (- n 1))) n)))",
                     value, minimum, m->fail, step.next);
  ARRAY_ADD(x->cx, &m->steps, step);
  return count;
}

// Matches the run of elements that `pattern` repeats for, and returns the list after it.
static Syntax match_run(Matcher *m, Syntax pattern, int minimum, SyntaxList later, Syntax tail,
                        Syntax value) {
  Expander *x = m->x;
  Span span = pattern->span;
  Syntax count;
  if (tail || has_ellipsis(later)) {
    count = add_choice_of_length(m, span, value, minimum);
  } else {
    add_test(m, syntax(x, span, "(%is? list ~)", value));
    if (minimum + later.count > 0)
      add_test(m, syntax(x, span, "(>= (%length ~) ~d)", value, minimum + later.count));
    if (later.count == 0) {
      match_elements(m, pattern, value);
      return NULL;
    }
    count = add_value(m, syntax(x, span, "(- (%length ~) ~d)", value, later.count));
  }
  match_elements(m, pattern, add_value(m, syntax(x, span, "(%first-cars ~ ~)", value, count)));
  return add_value(m, syntax(x, span, "(list-tail ~ ~)", value, count));
}

void match_list(Matcher *m, Span span, SyntaxList items, Syntax tail, Syntax value) {
  Expander *x = m->x;
  for (int i = 0; i < items.count; i++) {
    int minimum = i + 1 < items.count ? ellipsis_minimum(items.items[i + 1]) : -1;
    if (minimum >= 0) {
      value = match_run(m, items.items[i], minimum, after(items, i + 2), tail, value);
      i++;
      continue;
    }
    add_test(m, syntax(x, span, "(%is? pair ~)", value));
    match_pattern(m, items.items[i], add_value(m, syntax(x, span, "(car ~)", value)));
    value = add_value(m, syntax(x, span, "(cdr ~)", value));
  }
  if (tail)
    match_pattern(m, tail, value);
  else if (value)
    add_test(m, syntax(x, span, "(%is? null ~)", value));
}

void match_vector(Matcher *m, Syntax pattern, Syntax value) {
  Expander *x = m->x;
  Span span = pattern->span;
  SyntaxList items = syntax_items(pattern, 1);
  add_test(m, syntax(x, span, "(vector? ~)", value));
  if (has_ellipsis(items)) {
    match_list(m, span, items, NULL, add_value(m, syntax(x, span, "(vector->list ~)", value)));
    return;
  }
  add_test(m, syntax(x, span, "(= (vector-length ~) ~d)", value, items.count));
  for (int i = 0; i < items.count; i++)
    match_pattern(m, items.items[i], add_value(m, syntax(x, span, "(vector-ref ~ ~d)", value, i)));
}

// Goes on with each element in turn until what follows succeeds. Returns the list of the others.
static Syntax match_any_element(Matcher *m, Syntax pattern, Syntax list) {
  Expander *x = m->x;
  Span span = pattern->span;
  Syntax chosen = syntax_fresh(x, span, "chosen"), others = syntax_fresh(x, span, "others");
  Syntax names = syntax(x, span, "(~ ~ ~)", m->fail, chosen, others);
  Step step = call_step(m, span, syntax_items(names, 0));
  step.code = syntax(x, span,
                     "(let try ([passed '()] [rest ~])"
                     "  (if (%is? pair rest)"
                     "      (~ (lambda () (try (cons (car rest) passed) (cdr rest)))"
                     "         (car rest)"
                     "         (foldl cons (cdr rest) passed))"
                     "      (~)))",
                     list, step.next, m->fail);
  ARRAY_ADD(x->cx, &m->steps, step);
  match_pattern(m, pattern, chosen);
  return others;
}

void match_unordered(Matcher *m, Syntax pattern, Syntax value) {
  SyntaxList items = syntax_items(pattern, 1);
  int repeated = items.count > 1 && ellipsis_minimum(items.items[items.count - 1]) >= 0 ? 2 : 0;
  add_test(m, syntax(m->x, pattern->span, "(%is? list ~)", value));
  for (; items.count > repeated; items = after(items, 1))
    value = match_any_element(m, items.items[0], value);
  match_list(m, pattern->span, items, NULL, value);
}
