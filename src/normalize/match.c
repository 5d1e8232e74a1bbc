// The forms of the `match` family that the others, in prelude/match.weft, are written with.
#include "normalize/patterns.h"

static Matcher matcher_for(Expander *x, Span span, SyntaxList patterns, SyntaxList values) {
  Matcher m = {.x = x, .fail = syntax_fresh(x, span, "fail")};
  match_all(&m, patterns, values);
  return m;
}

// What follows the pattern: `#:when test` and `(=> fail)`, then the body.
static Syntax clause_body(Matcher *m, Syntax form, Syntax clause) {
  Expander *x = m->x;
  SyntaxList escapes = {0};
  int next = 1;
  while (next < clause->list.count) {
    Syntax part = item(clause, next);
    if (syntax_is_keyword(part, "when") && next + 1 < clause->list.count)
      add_test(m, item(clause, ++next));
    else if (has_length(part, 2, 2) && syntax_starts_with(x, part, "=>"))
      syntax_add(x, &escapes, syntax(x, part->span, "[~ ~]", item(part, 1), m->fail));
    else
      break;
    next++;
  }
  if (next == clause->list.count) return bad_syntax(x, form, clause, "a body after the pattern");
  return syntax(x, clause->span, "(let (~@) ~@)", escapes, syntax_items(clause, next));
}

static Syntax no_match(Expander *x, Span span, SyntaxList values) {
  return syntax(x, span, values.count == 1 ? "(%no-match ~@)" : "(%no-match (list ~@))", values);
}

static SyntaxList fresh_values(Expander *x, Span span, int count) {
  SyntaxList values = {0};
  while (values.count < count) syntax_add(x, &values, syntax_fresh(x, span, "value"));
  return values;
}

// Each clause starts with a list of patterns if `has_lists`, and with one pattern if not.
static Syntax try_clauses(Expander *x, Syntax form, SyntaxList values, bool has_lists) {
  SyntaxList clauses = syntax_splice_clauses(x, syntax_items(form, 2));
  Syntax rest = no_match(x, form->span, values);
  for (int i = clauses.count - 1; i >= 0; i--) {
    Syntax clause = clauses.items[i];
    if (!has_length(clause, 1, -1)) {
      bad_syntax(x, form, clause, "a clause: `[pattern body ...]`");
    } else if (has_lists && !has_length(item(clause, 0), values.count, values.count)) {
      bad_syntax(x, form, item(clause, 0), "a list with one pattern for each value");
    } else {
      SyntaxList patterns = syntax_items(has_lists ? item(clause, 0) : clause, 0);
      patterns.count = values.count;
      Matcher m = matcher_for(x, clause->span, patterns, values);
      Syntax body = clause_body(&m, form, clause);
      rest = matcher_code_or(&m, clause->span, body, rest);
    }
  }
  return rest;
}

static Syntax derive_match(Expander *x, Syntax form) {
  if (!has_length(form, 2, -1)) return bad_syntax(x, form, form, "an expression and clauses");
  SyntaxList values = fresh_values(x, form->span, 1);
  return syntax(x, form->span, "(let-values ([(~@) ~]) ~)", values, item(form, 1),
                try_clauses(x, form, values, false));
}

static Syntax derive_match_star(Expander *x, Syntax form) {
  if (!has_length(form, 2, -1) || !syntax_is_list(item(form, 1)))
    return bad_syntax(x, form, form, "a list of expressions, and clauses");
  SyntaxList values = fresh_values(x, form->span, item(form, 1)->list.count);
  return syntax(x, form->span, "(let-values ([(~@) (values . ~)]) ~)", values, item(form, 1),
                try_clauses(x, form, values, true));
}

static Syntax derive_match_values(Expander *x, Syntax form) {
  if (!has_length(form, 3, -1) || !has_length(item(form, 2), 1, -1) ||
      !syntax_is_list(item(item(form, 2), 0)))
    return bad_syntax(x, form, form, "an expression, and clauses `[(pattern ...) body ...]`");
  SyntaxList values = fresh_values(x, form->span, item(item(form, 2), 0)->list.count);
  return syntax(x, form->span, "(let-values ([(~@) ~]) ~)", values, item(form, 1),
                try_clauses(x, form, values, true));
}

static Syntax derive_match_define_values(Expander *x, Syntax form) {
  if (!has_length(form, 3, 3) || !syntax_is_list(item(form, 1)))
    return bad_syntax(x, form, form, "a list of patterns and an expression");
  Span span = form->span;
  SyntaxList values = fresh_values(x, span, item(form, 1)->list.count);
  Matcher m = matcher_for(x, span, syntax_items(item(form, 1), 0), values);
  Syntax code = matcher_code_or(&m, span, syntax(x, span, "(values ~@)", m.variables),
                                no_match(x, span, values));
  return syntax(x, span, "(define-values (~@) (let-values ([(~@) ~]) ~))", m.variables, values,
                item(form, 2), code);
}

static void add_parameter_names(Expander *x, SyntaxList *names, Syntax header) {
  if (header->kind != DATUM_LIST || header->list.count == 0) return;
  add_parameter_names(x, names, item(header, 0));
  for (int i = 1; i < header->list.count; i++) {
    Syntax formal = item(header, i);
    if (!is_keyword(formal))
      syntax_add(x, names, has_length(formal, 2, 2) ? item(formal, 0) : formal);
  }
  if (header->list.tail) syntax_add(x, names, header->list.tail);
}

static Syntax derive_define_match(Expander *x, Syntax form) {
  if (!has_length(form, 2, -1) || item(form, 1)->kind != DATUM_LIST)
    return bad_syntax(x, form, form, "`(name parameter ...)` and clauses");
  SyntaxList names = {0};
  add_parameter_names(x, &names, item(form, 1));
  return syntax(x, form->span, "(define ~ (match* (~@) ~@))", item(form, 1), names,
                syntax_items(form, 2));
}

// (match-lambda** [(pattern ...) body ...] ...) takes as many arguments as its first clause.
static Syntax derive_match_lambda_values(Expander *x, Syntax form) {
  if (!has_length(form, 2, -1) || !has_length(item(form, 1), 1, -1) ||
      !syntax_is_list(item(item(form, 1), 0)))
    return bad_syntax(x, form, form, "clauses `[(pattern ...) body ...]`");
  SyntaxList values = fresh_values(x, form->span, item(item(form, 1), 0)->list.count);
  return syntax(x, form->span, "(lambda (~@) (match* (~@) ~@))", values, values,
                syntax_items(form, 1));
}

const DerivedForm match_forms[] = {
    {"match", derive_match},
    {"match*", derive_match_star},
    {"match/values", derive_match_values},
    {"match-define-values", derive_match_define_values},
    {"define/match", derive_define_match},
    {"match-lambda**", derive_match_lambda_values},
    {NULL, NULL},
};
