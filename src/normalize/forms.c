// The derived binding forms and conditionals. They are in C, not in the prelude, so that a long
// one costs linear time and a malformed one gets an error that points at the faulty part.
#include "normalize/expander.h"

// Splits `([target expression] ...)`. The targets are names, or lists of them if `are_lists`.
static bool split_bindings(Expander *x, Syntax form, int position, bool are_lists,
                           SyntaxList *targets, SyntaxList *values) {
  if (!has_length(form, position + 2, -1) || !syntax_is_list(item(form, position))) {
    bad_syntax(x, form, form, "a list of bindings and a body");
    return false;
  }
  Syntax bindings = item(form, position);
  for (int i = 0; i < bindings->list.count; i++) {
    Syntax binding = item(bindings, i);
    if (!has_length(binding, 2, 2) || (!are_lists && !syntax_is_identifier(item(binding, 0)))) {
      bad_syntax(x, form, binding, are_lists ? "`[(name ...) expression]`" : "`[name expression]`");
      if (binding->kind != DATUM_LIST)
        syntax_hint(x, "each binding has brackets of its own, as in `(let ([x 1]) x)`");
      return false;
    }
    syntax_add(x, targets, item(binding, 0));
    syntax_add(x, values, item(binding, 1));
  }
  return true;
}

static Syntax derive_named_let(Expander *x, Syntax form) {
  SyntaxList names = {0}, values = {0};
  if (!split_bindings(x, form, 2, false, &names, &values)) return syntax(x, form->span, "%void");
  return syntax(x, form->span, "((let-values () (define ~ (case-lambda [(~@) ~@])) ~) ~@)",
                item(form, 1), names, syntax_items(form, 3), item(form, 1), values);
}

static Syntax derive_let(Expander *x, Syntax form) {
  if (has_length(form, 2, -1) && syntax_is_identifier(item(form, 1)))
    return derive_named_let(x, form);
  SyntaxList names = {0}, values = {0}, bindings = {0};
  if (!split_bindings(x, form, 1, false, &names, &values)) return syntax(x, form->span, "%void");
  for (int i = 0; i < names.count; i++)
    syntax_add(x, &bindings, syntax(x, form->span, "[(~) ~]", names.items[i], values.items[i]));
  return syntax(x, form->span, "(let-values (~@) ~@)", bindings, syntax_items(form, 2));
}

static Syntax sequential_bindings(Expander *x, Syntax form, bool are_lists) {
  SyntaxList targets = {0}, values = {0};
  if (!split_bindings(x, form, 1, are_lists, &targets, &values))
    return syntax(x, form->span, "%void");
  Syntax body = syntax(x, form->span, "(let-values () ~@)", syntax_items(form, 2));
  for (int i = targets.count - 1; i >= 0; i--)
    body = syntax(x, form->span, are_lists ? "(let-values ([~ ~]) ~)" : "(let-values ([(~) ~]) ~)",
                  targets.items[i], values.items[i], body);
  return body;
}

static Syntax recursive_bindings(Expander *x, Syntax form, bool are_lists) {
  SyntaxList targets = {0}, values = {0}, definitions = {0};
  if (!split_bindings(x, form, 1, are_lists, &targets, &values))
    return syntax(x, form->span, "%void");
  for (int i = 0; i < targets.count; i++)
    syntax_add(x, &definitions,
               syntax(x, form->span, are_lists ? "(define-values ~ ~)" : "(define ~ ~)",
                      targets.items[i], values.items[i]));
  return syntax(x, form->span, "(let-values () ~@ (let-values () ~@))", definitions,
                syntax_items(form, 2));
}

static Syntax derive_let_star(Expander *x, Syntax form) {
  return sequential_bindings(x, form, false);
}

static Syntax derive_let_star_values(Expander *x, Syntax form) {
  return sequential_bindings(x, form, true);
}

static Syntax derive_letrec(Expander *x, Syntax form) { return recursive_bindings(x, form, false); }

static Syntax derive_letrec_values(Expander *x, Syntax form) {
  return recursive_bindings(x, form, true);
}

// (%chain-left f a b c) is (f (f a b) c).
static Syntax derive_chain_left(Expander *x, Syntax form) {
  Syntax chain = item(form, 2);
  for (int i = 3; i < form->list.count; i++)
    chain = syntax(x, form->span, "(~ ~ ~)", item(form, 1), chain, item(form, i));
  return chain;
}

// (%chain-right f a b c) is (f a (f b c)).
static Syntax derive_chain_right(Expander *x, Syntax form) {
  Syntax chain = item(form, form->list.count - 1);
  for (int i = form->list.count - 2; i >= 2; i--)
    chain = syntax(x, form->span, "(~ ~ ~)", item(form, 1), item(form, i), chain);
  return chain;
}

const DerivedForm binding_forms[] = {
    {"let", derive_let},
    {"let*", derive_let_star},
    {"let*-values", derive_let_star_values},
    {"letrec", derive_letrec},
    {"letrec-values", derive_letrec_values},
    {"%chain-left", derive_chain_left},
    {"%chain-right", derive_chain_right},
    {NULL, NULL},
};

static Syntax either(Expander *x, Span span, Syntax first, Syntax second) {
  return syntax(x, span, "(let-values ([(t) ~]) (if t t ~))", first, second);
}

// It is wrapped so that, alone, it is not taken for a definition or a `begin` of the body around.
static Syntax last_operand(Expander *x, Syntax form) {
  Syntax last = item(form, form->list.count - 1);
  return form->list.count > 2 ? last : syntax(x, form->span, "(let-values () ~)", last);
}

static Syntax derive_and(Expander *x, Syntax form) {
  if (form->list.count == 1) return syntax(x, form->span, "#t");
  Syntax rest = last_operand(x, form);
  for (int i = form->list.count - 2; i > 0; i--)
    rest = syntax(x, form->span, "(if ~ ~ #f)", item(form, i), rest);
  return rest;
}

static Syntax derive_or(Expander *x, Syntax form) {
  if (form->list.count == 1) return syntax(x, form->span, "#f");
  Syntax rest = last_operand(x, form);
  for (int i = form->list.count - 2; i > 0; i--) rest = either(x, form->span, item(form, i), rest);
  return rest;
}

static Syntax clause_body(Expander *x, Syntax form, Syntax clause) {
  if (clause->list.count < 2) return bad_syntax(x, form, clause, "a body in this clause");
  return syntax(x, clause->span, "(let-values () ~@)", syntax_items(clause, 1));
}

static Syntax cond_clause(Expander *x, Syntax form, Syntax clause, Syntax rest) {
  Syntax test = item(clause, 0);
  if (clause->list.count == 1) return either(x, clause->span, test, rest);
  if (!syntax_means(x, item(clause, 1), "=>"))
    return syntax(x, clause->span, "(if ~ ~ ~)", test, clause_body(x, form, clause), rest);
  if (clause->list.count != 3) return bad_syntax(x, form, clause, "one procedure after `=>`");
  return syntax(x, clause->span, "(let-values ([(t) ~]) (if t (~ t) ~))", test, item(clause, 2),
                rest);
}

// Chains the clauses from the last to the first. `add` makes one that is not an `else`.
static Syntax chain_clauses(Expander *x, Syntax form, int from, Syntax subject,
                            Syntax (*add)(Expander *, Syntax subject, Syntax clause, Syntax rest)) {
  SyntaxList clauses = syntax_splice_clauses(x, syntax_items(form, from));
  Syntax rest = syntax(x, form->span, "%void");
  for (int i = clauses.count - 1; i >= 0; i--) {
    Syntax clause = clauses.items[i];
    if (!has_length(clause, 1, -1))
      bad_syntax(x, form, clause, "a clause: `[test body ...]`");
    else if (!syntax_means(x, item(clause, 0), "else"))
      rest = add(x, subject, clause, rest);
    else if (i < clauses.count - 1)
      syntax_error(x, clause, "%s: the `else` clause must be the last", x->credit->name);
    else
      rest = clause_body(x, form, clause);
  }
  return rest;
}

static Syntax derive_cond(Expander *x, Syntax form) {
  return chain_clauses(x, form, 1, form, cond_clause);
}

Syntax equality_test(Expander *x, Syntax subject, Syntax datum) {
  DatumKind kind = datum->kind;
  if (has_length(datum, 0, 0)) return syntax(x, datum->span, "(%is? null ~)", subject);
  bool is_word = kind == DATUM_SYMBOL || kind == DATUM_KEYWORD || kind == DATUM_BOOLEAN ||
                 kind == DATUM_CHAR || kind == DATUM_INTEGER;
  return syntax(x, datum->span, is_word ? "(eq? ~ '~)" : "(equal? ~ '~)", subject, datum);
}

// `named` is (case NAME), where NAME holds the value.
static Syntax case_clause(Expander *x, Syntax named, Syntax clause, Syntax rest) {
  Syntax data = item(clause, 0), test = NULL;
  if (!syntax_is_list(data)) {
    bad_syntax(x, named, data, "a list of datums, or `else`");
    return rest;
  }
  for (int i = data->list.count - 1; i >= 0; i--) {
    Syntax equal = equality_test(x, item(named, 1), item(data, i));
    test = test ? syntax(x, data->span, "(if ~ #t ~)", equal, test) : equal;
  }
  return syntax(x, clause->span, "(if ~ ~ ~)", test ? test : syntax(x, data->span, "#f"),
                clause_body(x, named, clause), rest);
}

static Syntax derive_case(Expander *x, Syntax form) {
  if (!has_length(form, 2, -1)) return bad_syntax(x, form, form, "an expression and clauses");
  Syntax key = syntax_fresh(x, form->span, "key");
  Syntax named = syntax(x, form->span, "(~ ~)", item(form, 0), key);
  return syntax(x, form->span, "(let-values ([(~) ~]) ~)", key, item(form, 1),
                chain_clauses(x, form, 2, named, case_clause));
}

const DerivedForm conditional_forms[] = {
    {"and", derive_and},   {"or", derive_or}, {"cond", derive_cond},
    {"case", derive_case}, {NULL, NULL},
};
