// Help, the version, and what counts as wrong usage.
#include "cases.h"

START_TEST(usage_help_and_version) {
  Outcome help = WEFT("--help");
  expect_status("--help", help, 0);
  expect_part("--help", help.out, "weft run FILE");
  expect_part("--help", help.out, "--explain-rewrites");
  expect_text("run --help", WEFT("run", "--help").out, help.out);
  ck_assert(g_regex_match_simple("^weft \\d+\\.\\d+\\.\\d+\n$", WEFT("--version").out, 0, 0));
}
END_TEST

START_TEST(usage_mistakes_give_status_two) {
  write_file("a.weft", "1");
  expect_refusal(run_weft((const char *[]){NULL}, NULL), 2, "no FILE");
  expect_refusal(WEFT("run"), 2, "no FILE");
  expect_refusal(WEFT("a.weft", "b.weft"), 2, "one FILE at a time");
  expect_refusal(WEFT("a.weft", "--fast"), 2, "--fast");
  expect_refusal(WEFT("run", "--fast", "a.weft"), 2, "--fast");
  expect_refusal(WEFT("a.weft", "-o"), 2, "-o");
  expect_refusal(WEFT("a.weft", "-O4"), 2, "-O4");
  expect_refusal(WEFT("a.weft", "--emit=c"), 2, "--emit takes");
  expect_refusal(WEFT("a.weft", "--explain-rewrites=xml"), 2, "`text` or `json`");
  expect_refusal(WEFT("a.weft", "--cpu", "abacus"), 2, "unknown CPU `abacus`");
  expect_refusal(WEFT("run", "a.weft", "-o", "a"), 2, "neither -o nor --emit");
  ck_assert_int_eq(count_files("."), 1);
}
END_TEST

START_TEST(usage_unreadable_source_is_an_error) {
  expect_refusal(WEFT("absent.weft"), 1, "cannot read absent.weft: No such file");
  expect_refusal(WEFT("run", "."), 1, "cannot read .: Is a directory");
}
END_TEST

void add_usage_cases(void) {
  ADD_TEST(usage_help_and_version);
  ADD_TEST(usage_mistakes_give_status_two);
  ADD_TEST(usage_unreadable_source_is_an_error);
}
