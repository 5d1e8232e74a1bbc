// Each planted defect must be found, and its counterexample must fail there when it is run. Nothing
// may be said of its guarded twin.
#include "cases.h"

static const Datum *cases;

static void write_version(GString *out, const Datum *form, bool is_guarded) {
  if (form->kind != DATUM_LIST || !form->list.count || form->list.tail) {
    datum_write(out, form);
  } else if (form->list.items[0]->kind == DATUM_SYMBOL &&
             g_str_equal(form->list.items[0]->symbol.name, "either")) {
    write_version(out, form->list.items[1 + is_guarded], is_guarded);
  } else {
    for (int i = 0; i < form->list.count; i++)
      write_version(g_string_append_c(out, i ? ' ' : '('), form->list.items[i], is_guarded);
    g_string_append_c(out, ')');
  }
}

static json_t *defects_of(const Datum *test, bool is_guarded) {
  GString *program = g_string_new(NULL);
  for (int i = 3; i < test->list.count; i++) {
    write_version(program, test->list.items[i], is_guarded);
    g_string_append_c(program, '\n');
  }
  write_file("p.weft", program->str);
  bool wants_overflow = g_str_equal(test->list.items[2]->symbol.name, "overflow");
  Outcome outcome = WEFT("check", "--json", "--cache", "cache", "-j1", "p.weft",
                         wants_overflow ? "--overflow" : NULL);
  ck_assert_msg(outcome.status == !is_guarded, "status %d: %.900s%.500s", outcome.status,
                outcome.out, outcome.err);
  return json_object_get(report_of(outcome, !is_guarded), "defects");
}

static const char *field(const json_t *defect, const char *key) {
  return json_string_value(json_object_get(defect, key));
}

// The call goes after the program, which fails before it if the defect needs no call.
static void confirm(const json_t *defect) {
  const char *example = field(defect, "counterexample");
  write_file("q.weft", g_strconcat(read_file("p.weft"), example[0] == '(' ? example : "", NULL));
  const char *argument = json_string_value(json_array_get(json_object_get(defect, "arguments"), 0));
  Outcome outcome = run_weft(WORDS("run", "-O0", "q.weft", "--", argument), field(defect, "input"));
  expect_status(example, outcome, 1);
  expect_part(example, outcome.err,
              g_strdup_printf(
                  "q.weft:%d:%d: error: ", (int)json_integer_value(json_object_get(defect, "line")),
                  (int)json_integer_value(json_object_get(defect, "column"))));
}

START_TEST(planted_defect) {
  const Datum *test = cases->list.items[_i];
  const json_t *defects = defects_of(test, false);
  for (size_t i = 0; i < json_array_size(defects); i++) {
    const json_t *defect = json_array_get(defects, i);
    expect_text("the kind", field(defect, "kind"), test->list.items[2]->symbol.name);
    expect_text("the result", field(defect, "result"), "fails");
    confirm(defect);
  }
  expect_text("the twin's defects", json_dumps(defects_of(test, true), 0), "[]");
}
END_TEST

START_TEST(text_report) {
  write_file("p.weft", "(define (half n)\n  (quotient 2 n))\n");
  Outcome outcome = WEFT("check", "--cache", "cache", "p.weft");
  expect_status("check", outcome, 1);
  expect_part("stderr", outcome.err, "p.weft:2:3: error: quotient: division by zero");
  expect_part("stderr", outcome.err, "hint: it fails in the call (half 0)");
  expect_text("stdout", outcome.out, "1 defect, 0 unknown; 1 analysed, 0 reused\n");
}
END_TEST

START_TEST(guess_is_unknown) {
  write_file("p.weft", "(define (f path) (quotient 1 (file-size path)))\n");
  const json_t *report = report_of(WEFT("check", "--json", "--cache", "cache", "p.weft"), 0);
  expect_text("the result", field(json_array_get(json_object_get(report, "defects"), 0), "result"),
              "unknown");
}
END_TEST

START_TEST(wrong_usage) {
  expect_status("no file", WEFT("check"), 2);
  expect_status("no processes", WEFT("check", "-j", "0", "p.weft"), 2);
  expect_part("no such file", WEFT("check", "p.weft").err, "cannot read p.weft");
  write_file("p.weft", "(f)");
  expect_part("unbound", WEFT("check", "p.weft").err, "p.weft:1:2: error: ");
}
END_TEST

void add_defect_cases(void) {
  cases = read_forms("tests/verify/defects.test");
  for (int i = 0; i < cases->list.count; i++)
    add_case(g_strconcat("defects/", cases->list.items[i]->list.items[1]->symbol.name, NULL),
             planted_defect, i);
  ADD_TEST(text_report);
  ADD_TEST(guess_is_unknown);
  ADD_TEST(wrong_usage);
}
