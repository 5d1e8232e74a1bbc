// The prover: the built-in rules, laws that hold, laws that do not, and rules in programs.
#include "cases.h"

#include <string.h>

static GPtrArray *built_in;
static const Datum *right, *wrong;

static const char *name_of(const Datum *rule) { return rule->list.items[1]->symbol.name; }

// The page lists each axiom, and each rule that is not proved, under a heading of its own.
static bool is_listed(const char *heading, const char *name) {
  const char *start = strstr(read_file(project_path("docs/verification.md")), heading);
  return strstr(g_strndup(start, strstr(start, "\n#") - start), g_strdup_printf("`%s`", name));
}

START_TEST(built_in_rule) {
  const char *name = built_in->pdata[_i];
  Outcome outcome = WEFT("rules", "--prove", "--only", name);
  const char *verdict = is_listed("## Axioms", name) ? "axiom" : "proved";
  expect_part(name, outcome.out, g_strdup_printf("%s: %s\n", name, verdict));
  expect_status(name, outcome, 0);
}
END_TEST

START_TEST(phases_end) {
  Outcome outcome = WEFT("rules", "--prove", "--only", "fuse");
  expect_status("the proof", outcome, 0);
  expect_part("the phases", outcome.out, "phase index ends");
  ck_assert_int_le(g_strv_length(g_strsplit(WEFT("rules").out, "(trusted)", -1)) - 1, 5);
}
END_TEST

START_TEST(right_rule) {
  const char *name = name_of(right->list.items[_i]);
  Outcome outcome =
      WEFT("rules", "--prove", "--only", name, project_path("tests/verify/right.rules"));
  expect_part(name, outcome.out, g_strdup_printf("%s: proved\n", name));
  expect_status(name, outcome, 0);
}
END_TEST

static const char *result_of(const char *side) {
  const char *gives = g_strrstr(side, " gives ");
  write_file("p.weft", g_strndup(side, (gives ? gives : strrchr(side, ' ')) - side));
  Outcome outcome = WEFT("run", "-O0", "p.weft");
  expect_status(side, outcome, !gives);
  return outcome.out;
}

// The two sides of the counterexample are compiled and run.
START_TEST(wrong_rule) {
  static const char *const beyond_search[] = {"short-maps", "late-count", "late-fold",
                                              "copy-is-idle", NULL};
  const char *name = name_of(wrong->list.items[_i]);
  Outcome outcome =
      WEFT("rules", "--prove", "--only", name, project_path("tests/verify/wrong.rules"));
  expect_status(name, outcome, 1);
  expect_part(name, outcome.out, "\n0 proved");
  if (g_strv_contains(beyond_search, name)) return;
  expect_part(name, outcome.out, ": refuted: ");
  const char *example =
      strstr(g_strsplit(outcome.out, "\n", 2)[0], ": refuted: ") + strlen(": refuted: ");
  char **sides = g_strsplit(example, ", but ", 2);
  ck_assert_str_ne(result_of(sides[0]), result_of(sides[1]));
}
END_TEST

START_TEST(rule_of_a_program) {
  write_file("p.weft", "(define-rule joined (length (append ?a ?b)) (+ (length ?a) (length ?b)))\n"
                       "(length (append (black-box '(1 2)) (black-box '(3))))\n");
  Outcome outcome = WEFT("run", "--explain-rewrites", "p.weft");
  expect_text("the output", outcome.out, "3\n");
  expect_part("the trace", outcome.err, "joined: ");
}
END_TEST

START_TEST(rule_keeps_effects) {
  write_file("p.weft", "(define-rule skip (length (map ?f ?xs)) (length ?xs))\n"
                       "(length (map (λ (x) (display x)) (black-box '(1 2))))\n");
  expect_text("the output", WEFT("run", "p.weft").out, "122\n");
}
END_TEST

START_TEST(file_of_rules) {
  write_file("p.weft", "(sqr (black-box 5))\n");
  write_file("r.rules", "(define-rule doubles (sqr ?x) #:trusted (+ ?x ?x))");
  expect_text("trusted", WEFT("run", "--rules", "r.rules", "p.weft").out, "10\n");
  expect_text("disabled",
              WEFT("run", "--rules", "r.rules", "--disable-rule", "doubles", "p.weft").out, "25\n");
  write_file("r.rules", "(define-rule doubles (sqr ?x) (+ ?x ?x))");
  Outcome outcome = WEFT("run", "--rules", "r.rules", "p.weft");
  expect_status("refuted", outcome, 1);
  expect_part("refuted", outcome.err, "r.rules:1:22: error: the rule `doubles` is refuted: (sqr ");
}
END_TEST

START_TEST(unproved_rule_is_not_applied) {
  write_file("p.weft",
             "(define-rule idle (list->vector (vector->list ?v)) ?v)\n"
             "(define v (black-box (vector 1)))\n(eq? v (list->vector (vector->list v)))\n");
  Outcome outcome = WEFT("run", "p.weft");
  expect_text("the output", outcome.out, "#f\n");
  expect_part("the warning", outcome.err, "`idle` is not proved");
}
END_TEST

START_TEST(looping_rule_is_named) {
  write_file("p.weft", "(define-rule turn (* ?a ?b) (* ?b ?a))\n(* (black-box 2) (black-box 3))\n");
  Outcome outcome = WEFT("run", "p.weft");
  expect_status("the build", outcome, 1);
  expect_part("the error", outcome.err, "the rule `turn` keeps firing");
}
END_TEST

START_TEST(refuted_reduce_warns) {
  write_file("p.weft", "(scan - 0 (black-box '(1 2 3)))\n");
  Outcome outcome = WEFT("run", "-O3", "p.weft");
  expect_text("the output", outcome.out, "'(-1 -3 -6)\n");
  expect_part("the warning", outcome.err, "p.weft:1:1: warning: `-` is not associative");
}
END_TEST

void add_rule_cases(void) {
  built_in = g_ptr_array_new();
  for (char **path = project_files("rules/*.rules"); *path; path++) {
    const Datum *forms = read_forms(g_strconcat("rules/", g_path_get_basename(*path), NULL));
    for (int i = 0; i < forms->list.count; i++)
      if (forms->list.items[i]->list.count > 2)
        g_ptr_array_add(built_in, (void *)name_of(forms->list.items[i]));
  }
  FOR_EACH (const char *, name, built_in)
    if (!is_listed("## Not proved", name))
      add_case(g_strconcat("built-in/", name, NULL), built_in_rule, (int)name_index);
  right = read_forms("tests/verify/right.rules");
  wrong = read_forms("tests/verify/wrong.rules");
  for (int i = 0; i < right->list.count; i++)
    add_case(g_strconcat("right/", name_of(right->list.items[i]), NULL), right_rule, i);
  for (int i = 0; i < wrong->list.count; i++)
    add_case(g_strconcat("wrong/", name_of(wrong->list.items[i]), NULL), wrong_rule, i);
  ADD_TEST(phases_end);
  ADD_TEST(rule_of_a_program);
  ADD_TEST(rule_keeps_effects);
  ADD_TEST(file_of_rules);
  ADD_TEST(unproved_rule_is_not_applied);
  ADD_TEST(looping_rule_is_named);
  ADD_TEST(refuted_reduce_warns);
}
