// `weft run`: the program's arguments and streams, and the cache.
#include "cases.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define CACHE "cache/weft/run"

START_TEST(run_passes_arguments) {
  write_file("a.weft", "(displayln (current-command-line-arguments))");
  expect_prints(WEFT("run", "a.weft"), "#()\n");
  expect_prints(WEFT("run", "a.weft", "x", "-P", "--", ""), "#(x -P -- )\n");
  expect_prints(WEFT("run", "a.weft", "-5", "--other"), "#(-5 --other)\n");
  expect_prints(WEFT("run", "a.weft", "--", "-O1", "--help"), "#(-O1 --help)\n");
  expect_prints(WEFT("-P", "run", "--cpu", "x86-64", "a.weft", "-O1", "run"), "#(run)\n");
}
END_TEST

START_TEST(run_gives_the_program_its_streams_and_status) {
  write_file("a.weft", "(displayln (read-line)) (exit 7)");
  Outcome outcome = run_weft(WORDS("run", "a.weft"), "typed\n");
  expect_status("exit", outcome, 7);
  expect_text("stdout", outcome.out, "typed\n");
  expect_prints(run_weft(WORDS("run", "-", "x"), "(current-command-line-arguments)"),
                "'#(\"x\")\n");
  expect_refusal(run_weft(WORDS("run", "-"), "(nonesuch)"), 1, "<stdin>:1:2: error: ");
}
END_TEST

// Runs a.weft, and tells whether that took compiling.
static bool compiles(const char *option, const char *output) {
  g_setenv("WEFT_TIME_PASSES", "1", true);
  Outcome outcome = WEFT("run", option, "a.weft");
  expect_status("run", outcome, 0);
  expect_text("stdout", outcome.out, output);
  return strstr(outcome.err, "codegen") != NULL;
}

START_TEST(run_reuses_only_what_is_current) {
  write_file("a.weft", "(require \"b.weft\") y");
  write_file("b.weft", "(require \"c.weft\") (provide y) (define y (* x 10))");
  write_file("c.weft", "(provide x) (define x 1)");
  ck_assert(compiles("-O2", "10\n"));
  ck_assert(!compiles("-O2", "10\n"));
  for (const char **option =
           WORDS("-O1", "--sequential", "--reassociate", "--cpu=x86-64", "--explain-rewrites");
       *option; option++)
    ck_assert(compiles(*option, "10\n"));
  write_file("c.weft", "(provide x) (define x 2)");
  ck_assert(compiles("-O2", "20\n"));
  write_file("a.weft", "(require \"b.weft\") (- y)");
  ck_assert(compiles("-O2", "-20\n"));
  ck_assert(!compiles("-O2", "-20\n"));
  unlink("c.weft");
  expect_refusal(WEFT("run", "a.weft"), 1, "c.weft");
}
END_TEST

START_TEST(run_follows_a_changed_link) {
  write_file("a.weft", "(require \"link.weft\") x");
  write_file("one.weft", "(provide x) (define x 1)");
  write_file("two.weft", "(provide x) (define x 2)");
  ck_assert_int_eq(symlink("one.weft", "link.weft"), 0);
  expect_prints(WEFT("run", "a.weft"), "1\n");
  ck_assert(unlink("link.weft") == 0 && symlink("two.weft", "link.weft") == 0);
  expect_prints(WEFT("run", "a.weft"), "2\n");
}
END_TEST

START_TEST(run_repeats_warnings) {
  write_file("a.weft", "(when (positive? (black-box 0)) (car 5))");
  Outcome first = WEFT("run", "a.weft");
  expect_part("the first run", first.err, "warning: ");
  expect_text("the second run", WEFT("run", "a.weft").err, first.err);
}
END_TEST

START_TEST(run_does_without_a_sound_cache) {
  write_file("a.weft", "1");
  write_file("cache", "a file in the folder's place");
  expect_prints(WEFT("run", "a.weft"), "1\n");
  unlink("cache");
  expect_prints(WEFT("run", "a.weft"), "1\n");
  const char *entry = g_dir_read_name(g_dir_open(CACHE, 0, NULL));
  ck_assert_int_eq(truncate(g_build_filename(CACHE, entry, NULL), 1000), 0);
  expect_prints(WEFT("run", "a.weft"), "1\n");
}
END_TEST

START_TEST(run_bounds_the_cache) {
  write_file("a.weft", "1");
  ck_assert_int_eq(g_mkdir_with_parents(CACHE, S_IRWXU), 0);
  for (int i = 0; i < 300; i++) write_file(g_strdup_printf(CACHE "/%d", i), "old");
  ck_assert(compiles("-O2", "1\n"));
  ck_assert_int_eq(count_files(CACHE), 256);
  ck_assert(!compiles("-O2", "1\n"));
}
END_TEST

static void *run_the_answer(void *outcome) {
  *(Outcome *)outcome = WEFT("run", "a.weft");
  return NULL;
}

START_TEST(run_shares_the_cache_between_processes) {
  enum { RUNS = 6 };
  write_file("a.weft", "(* 6 7)");
  GThread *threads[RUNS];
  Outcome outcomes[RUNS];
  for (int i = 0; i < RUNS; i++) threads[i] = g_thread_new("run", run_the_answer, &outcomes[i]);
  for (int i = 0; i < RUNS; i++) g_thread_join(threads[i]);
  for (int i = 0; i < RUNS; i++) expect_prints(outcomes[i], "42\n");
  ck_assert_int_eq(count_files(CACHE), 1);
}
END_TEST

void add_run_cases(void) {
  ADD_TEST(run_passes_arguments);
  ADD_TEST(run_gives_the_program_its_streams_and_status);
  ADD_TEST(run_reuses_only_what_is_current);
  ADD_TEST(run_follows_a_changed_link);
  ADD_TEST(run_repeats_warnings);
  ADD_TEST(run_does_without_a_sound_cache);
  ADD_TEST(run_bounds_the_cache);
  ADD_TEST(run_shares_the_cache_between_processes);
}
