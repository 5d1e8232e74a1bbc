// The forms of Qi that choose, test and repeat.
#include "normalize/flow.h"

// Compiles the flow that a template gives.
#define COMPILE(f, in, ...) flow_compile(f, FLOW_SYNTAX(f, __VA_ARGS__), in)

static Syntax one_value(Flow *f, Syntax flow, Values in) {
  Values out = flow_compile(f, flow, in);
  return out.pending ? flow_name(f, out.pending) : values_exactly(f, out, 1).items[0];
}

// ---- Choices ----

Values flow_if(Flow *f, SyntaxList operands, Values in) {
  Syntax test = one_value(f, FLOW_SYNTAX(f, "(~> ~)", operands.items[0]), in);
  Flow scopes[2];
  Values outs[2];
  for (int i = 0; i < 2; i++) {
    scopes[i] = flow_inner(f, MADE_EACH_TIME);
    outs[i] = flow_compile(&scopes[i], operands.items[i + 1], in);
  }
  bool as_list = !outs[0].pending && !outs[1].pending && (outs[0].more || outs[1].more);
  Syntax arms[2];
  for (int i = 0; i < 2; i++)
    arms[i] = flow_close(&scopes[i], (as_list ? values_list : values_expression)(f, outs[i]));
  Syntax choice = FLOW_SYNTAX(f, "(if ~ ~ ~)", test, arms[0], arms[1]);
  if (as_list) return values_from_list(f, choice);
  int count = values_count(outs[0]);
  return values_pending(choice, count == values_count(outs[1]) ? count : UNKNOWN_COUNT);
}

static bool is_divert(Flow *f, Syntax s) {
  return (syntax_starts_with(f->x, s, "divert") || syntax_starts_with(f->x, s, "%")) &&
         s->list.count == 3;
}

// `to_test` and `to_body` are the flows that the inputs pass on their way there.
static Syntax switch_clause(Flow *f, Syntax clause, Syntax to_test, Syntax to_body, Syntax others) {
  Syntax test = clause->list.items[0], body = clause->list.items[1];
  if (syntax_means(f->x, test, "else")) return FLOW_SYNTAX(f, "(~> ~ ~)", to_body, body);
  if (!syntax_starts_with(f->x, body, "=>"))
    return FLOW_SYNTAX(f, "(if (~> ~ ~) (~> ~ ~) ~)", to_test, test, to_body, body, others);
  return FLOW_SYNTAX(
      f, "(~> (-< (~> ~ ~ (as found)) _) (if (gen found) (~> (-< (gen found) ~) ~@) ~))", to_test,
      test, to_body, syntax_items(body, 1), others);
}

Values flow_switch(Flow *f, SyntaxList operands, Values in) {
  SyntaxList clauses = syntax_splice_clauses(f->x, operands);
  bool diverts = clauses.count > 0 && is_divert(f, clauses.items[0]);
  Syntax to_test = diverts ? clauses.items[0]->list.items[1] : FLOW_SYNTAX(f, "_");
  Syntax to_body = diverts ? clauses.items[0]->list.items[2] : to_test;
  Syntax flow = to_body;
  for (int i = clauses.count - 1; i >= diverts; i--) {
    Syntax clause = clauses.items[i];
    if (!syntax_is_list(clause) || clause->list.count != 2 ||
        (i < clauses.count - 1 && syntax_starts_with(f->x, clause, "else")))
      return flow_misuse(f, clause, "(switch [test flow] ... [else flow])");
    flow = switch_clause(f, clause, to_test, to_body, flow);
  }
  return flow_compile(f, flow, in);
}

Values flow_rectify(Flow *f, SyntaxList expressions, Values in) {
  return in.known.count > 0 ? in : COMPILE(f, in, "(if live? _ (gen ~@))", expressions);
}

// ---- Tests ----

static Values connective(Flow *f, const char *template, SyntaxList flows, Values in) {
  SyntaxList tests = {0};
  for (int i = 0; i < flows.count; i++)
    syntax_add(f->x, &tests, flow_expression(f, MADE_ONCE, flows.items[i], in, NULL));
  return values_pending(FLOW_SYNTAX(f, template, tests), 1);
}

Values flow_and(Flow *f, SyntaxList flows, Values in) {
  return connective(f, "(and ~@)", flows, in);
}

Values flow_or(Flow *f, SyntaxList flows, Values in) { return connective(f, "(or ~@)", flows, in); }

Values flow_not(Flow *f, SyntaxList operands, Values in) {
  return values_one(f, FLOW_SYNTAX(f, "(not ~)", one_value(f, operands.items[0], in)));
}

// `of_list` tests a list with a function, and `of_tests` joins the tests of known values.
static Values quantifier(Flow *f, const char *of_list, const char *of_tests, Syntax flow,
                         Values in) {
  Syntax test = flow_name(f, flow_function(f, MADE_ONCE, flow, 1, NULL));
  if (in.more)
    return values_one(f, flow_credit(f, FLOW_SYNTAX(f, of_list, test, values_list(f, in))));
  SyntaxList tests = {0};
  for (int i = 0; i < in.known.count; i++)
    syntax_add(f->x, &tests, FLOW_SYNTAX(f, "(~ ~)", test, in.known.items[i]));
  return values_one(f, FLOW_SYNTAX(f, of_tests, tests));
}

Values flow_all(Flow *f, SyntaxList operands, Values in) {
  return quantifier(f, "(andmap ~ ~)", "(and ~@)", operands.items[0], in);
}

Values flow_any(Flow *f, SyntaxList operands, Values in) {
  return quantifier(f, "(ormap ~ ~)", "(or ~@)", operands.items[0], in);
}

// In and% and or%, `_` leaves a value out by giving `neutral`.
static SyntaxList positional_tests(Flow *f, SyntaxList flows, Syntax neutral) {
  SyntaxList tests = {0};
  for (int i = 0; i < flows.count; i++)
    syntax_add(f->x, &tests, syntax_means(f->x, flows.items[i], "_") ? neutral : flows.items[i]);
  return tests;
}

Values flow_and_each(Flow *f, SyntaxList flows, Values in) {
  return COMPILE(f, in, "(~> (== ~@) all?)", positional_tests(f, flows, FLOW_SYNTAX(f, "#t")));
}

Values flow_or_each(Flow *f, SyntaxList flows, Values in) {
  return COMPILE(f, in, "(~> (== ~@) any?)", positional_tests(f, flows, FLOW_SYNTAX(f, "#f")));
}

Values flow_one_of(Flow *f, SyntaxList expressions, Values in) {
  Syntax value = values_exactly(f, in, 1).items[0];
  SyntaxList candidates = flow_gen(f, expressions, in).known, tests = {0};
  for (int i = 0; i < candidates.count; i++)
    syntax_add(f->x, &tests, FLOW_SYNTAX(f, "(equal? ~ ~)", value, candidates.items[i]));
  return values_one(f, FLOW_SYNTAX(f, "(or ~@)", tests));
}

// ---- Folds ----

// A function that is given one accumulator is taken to give one back.
static bool keeps_one_accumulator(Flow *f, Syntax step) {
  Flow trial = flow_inner(f, MADE_EACH_TIME);
  Values out = flow_compile(&trial, step, values_known(flow_variables(f, 2)));
  return values_count(out) == 1 || (out.pending && out.pending_count == UNKNOWN_COUNT);
}

// With one accumulator this is the list fold `fold`. Several are kept in a list.
static Values fold_values(Flow *f, Syntax fold, SyntaxList operands, Values in) {
  Syntax step = operands.items[0], list = values_list(f, in);
  int count = 1;
  Syntax start = flow_expression(f, MADE_EACH_TIME, operands.items[operands.count - 1], (Values){0},
                                 operands.count == 2 ? &count : NULL);
  Values initial = values_settle(f, values_pending(start, count));
  bool single = count == 1 && keeps_one_accumulator(f, step);
  if (!single) step = FLOW_SYNTAX(f, "(~> (== _ △) ~ ▽)", step);
  Syntax call = FLOW_SYNTAX(f, "(~ ~ ~ ~)", fold, flow_function(f, MADE_EACH_TIME, step, 2, NULL),
                            single ? initial.known.items[0] : values_list(f, initial), list);
  return (single ? values_one : values_from_list)(f, flow_credit(f, call));
}

Values flow_fold_left(Flow *f, SyntaxList operands, Values in) {
  return fold_values(f, FLOW_SYNTAX(f, "foldl"), operands, in);
}

Values flow_fold_right(Flow *f, SyntaxList operands, Values in) {
  return fold_values(f, FLOW_SYNTAX(f, "foldr"), operands, in);
}

// ---- Loops ----

// The most likely number of values in `v`.
static int usual_count(Values v) { return v.known.count + (v.more != NULL); }

// Runs `body`, a flow in which `again` names the same flow.
static Values recur(Flow *f, Syntax again, Syntax body, Values in) {
  Syntax procedure = flow_procedure(f, MADE_ONCE, body, usual_count(in));
  Syntax call = flow_call(f, again, (SyntaxList){0}, in, (SyntaxList){0}).pending;
  return values_pending(FLOW_SYNTAX(f, "(letrec ([~ ~]) ~)", again, procedure, call),
                        UNKNOWN_COUNT);
}

static Syntax clause_flow(Flow *f, Syntax s, const char *name) {
  return syntax_starts_with(f->x, s, name) && s->list.count == 2 ? s->list.items[1] : NULL;
}

Values flow_feedback(Flow *f, SyntaxList operands, Values in) {
  Syntax first = operands.items[0], test = clause_flow(f, first, "while");
  if (operands.count == 1 && !test) return COMPILE(f, in, "(group 1 (as n) (feedback n ~))", first);
  Syntax then = operands.count > 1 ? clause_flow(f, operands.items[1], "then") : NULL;
  int steps = operands.count - (then ? 2 : 1);
  if (steps == 0) return COMPILE(f, in, "(group 1 (as step) (feedback ~@ step))", operands);
  if (steps > 1) return flow_misuse(f, operands.items[1], flow_usage("feedback"));

  Syntax step = operands.items[operands.count - 1];
  Syntax again = syntax_fresh(f->x, f->span, "feedback");
  if (!then) then = FLOW_SYNTAX(f, "_");
  if (test)
    return recur(f, again, FLOW_SYNTAX(f, "(if ~ (~> ~ (esc ~)) ~)", test, step, again, then), in);
  Syntax body = FLOW_SYNTAX(
      f, "(group 1 (as left) (if (gen (= left 0)) ~ (~> ~ (-< (gen (- left 1)) _) (esc ~))))", then,
      step, again);
  return recur(f, again, body, values_append(f, values_one(f, first), in));
}

Values flow_loop(Flow *f, SyntaxList operands, Values in) {
  Syntax again = syntax_fresh(f->x, f->span, "loop"), *part = operands.items;
  return recur(f, again,
               FLOW_SYNTAX(f, "(if ~ (~> (group 1 ~ (esc ~)) ~) ~)", part[0], part[1], again,
                           part[2], part[3]),
               in);
}

Values flow_loop2(Flow *f, SyntaxList operands, Values in) {
  Syntax again = syntax_fresh(f->x, f->span, "loop2"), *part = operands.items;
  return recur(f, again,
               FLOW_SYNTAX(f, "(if ~ (~> (== (-< cdr (~> car ~)) _) (group 1 _ ~) (esc ~)) 2>)",
                           part[0], part[1], part[2], again),
               in);
}

// ---- Flows as values ----

Values flow_apply(Flow *f, G_GNUC_UNUSED SyntaxList operands, Values in) {
  in = values_reveal(f, in, 1);
  return flow_call(f, in.known.items[0], (SyntaxList){0}, values_after(in, 1), (SyntaxList){0});
}

Values flow_clos(Flow *f, SyntaxList operands, Values in) {
  if (operands.count == 0) in = values_reveal(f, in, 1);
  Syntax flow = operands.count > 0 ? operands.items[0] : in.known.items[0];
  Syntax kept = flow_giving(f, values_after(in, operands.count == 0));
  flow = FLOW_SYNTAX(f, f->inputs_last ? "(~> (-< _ ~) ~)" : "(~> (-< ~ _) ~)", kept, flow);
  return values_one(f, flow_procedure(f, MADE_EACH_TIME, flow, 1));
}
