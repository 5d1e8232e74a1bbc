// The cache of `weft check`, and its processes and ranks, on a generated program.
#include "cases.h"

#include <glob.h>

static void generate(const char *count) {
  write_file("p.weft", run_program(WORDS(project_path("scripts/many-functions"), count), NULL).out);
}

static void edit(const char *old, const char *new) {
  GString *text = g_string_new(read_file("p.weft"));
  ck_assert_int_eq(g_string_replace(text, old, new, 1), 1);
  write_file("p.weft", text->str);
}

static json_t *check(void) {
  return report_of(WEFT("check", "--json", "--cache", "c", "p.weft"), 1);
}

static int count(const json_t *report, const char *key) {
  const json_t *value = json_object_get(report, key);
  return (int)(json_is_array(value) ? (json_int_t)json_array_size(value)
                                    : json_integer_value(value));
}

static const char *defects(const json_t *report) {
  return json_dumps(json_object_get(report, "defects"), 0);
}

START_TEST(only_changes_are_analysed) {
  generate("500");
  const json_t *first = check(), *second = check();
  ck_assert_int_eq(count(first, "analysed"), 500);
  ck_assert_int_eq(count(first, "defects"), 10);
  ck_assert_int_eq(count(second, "analysed"), 0);
  ck_assert_int_eq(count(second, "reused"), 500);
  expect_text("the second report", defects(second), defects(first));

  edit("(define (f1 ", "; Moves every line.\n(define (f1 ");
  const json_t *moved = check();
  ck_assert_int_eq(count(moved, "analysed"), 0);
  expect_part("the moved report", defects(moved), "\"line\": 2,");

  edit("(if (= i 103) 0", "(if (= i 102) 0"); // f104 and f105 depend on f103
  const json_t *edited = check();
  ck_assert_int_eq(count(edited, "analysed"), 3);
  ck_assert_int_eq(count(edited, "defects"), 11);
}
END_TEST

START_TEST(damaged_cache) {
  generate("10");
  const char *expected = defects(check());
  glob_t entries;
  ck_assert_int_eq(glob("c/*/*", 0, NULL, &entries), 0);
  char **paths = entries.gl_pathv;
  write_file(paths[0], "");
  write_file(paths[1], read_file(paths[2]));
  write_file(paths[3], g_strdelimit(read_file(paths[3]), "w", 'v'));
  const json_t *report = check();
  ck_assert_int_eq(count(report, "analysed"), 3);
  expect_text("the report", defects(report), expected);
  ck_assert_int_eq(count(check(), "analysed"), 0);
}
END_TEST

START_TEST(two_runs_at_once) {
  generate("20");
  const char *script = "for out in a b; do \"$0\" check --json --cache c p.weft >$out & done; wait";
  run_program(WORDS("sh", "-c", script, project_path("build/weft")), NULL);
  const json_t *after = check();
  ck_assert_int_eq(count(after, "analysed"), 0);
  ck_assert_int_eq(count(after, "defects"), 1);
  expect_text("one run", defects(json_load_file("a", 0, NULL)), defects(after));
  expect_text("the other", defects(json_load_file("b", 0, NULL)), defects(after));
}
END_TEST

static Outcome check_in_ranks(const char *ranks) {
  Launch launch = {.ranks = ranks[0] - '0', .threads = "1", .transport = "vader"};
  return run_launched(
      launch, WORDS(project_path("build/weft"), "check", "--json", "--cache", ranks, "p.weft"));
}

START_TEST(same_report_however_shared) {
  generate("60");
  const char *expected = WEFT("check", "--json", "--cache", "j1", "-j", "1", "p.weft").out;
  expect_part("one process", expected, "\"analysed\": 60");
  expect_text("-j 3", WEFT("check", "--json", "--cache", "j3", "-j", "3", "p.weft").out, expected);
  if (!has_mpi()) return;
  for (const char *const *ranks = WORDS("1", "2", "4"); *ranks; ranks++)
    expect_text(*ranks, check_in_ranks(*ranks).out, expected);
  ck_assert_int_eq(count(report_of(check_in_ranks("2"), 1), "reused"), 60);
}
END_TEST

void add_sharing_cases(void) {
  add_case("sharing/only-changes-are-analysed", only_changes_are_analysed, 0);
  add_case("sharing/damaged-cache", damaged_cache, 0);
  add_case("sharing/two-runs-at-once", two_runs_at_once, 0);
  add_case("sharing/same-report-however-shared", same_report_however_shared, 0);
}
