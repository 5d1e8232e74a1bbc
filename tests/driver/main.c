// The suite's entry, and the checks that its parts share.
#include "cases.h"

void expect_prints(Outcome outcome, const char *output) {
  expect_status("the command", outcome, 0);
  expect_text("stdout", outcome.out, output);
  expect_text("stderr", outcome.err, "");
}

void expect_refusal(Outcome outcome, int status, const char *words) {
  expect_status(words, outcome, status);
  expect_text("stdout", outcome.out, "");
  expect_part("stderr", outcome.err, words);
}

int count_files(const char *folder) {
  g_autoptr(GDir) entries = g_dir_open(folder, 0, NULL);
  int count = 0;
  while (entries && g_dir_read_name(entries)) count++;
  return count;
}

static void add_cases(void) {
  add_usage_cases();
  add_build_cases();
  add_run_cases();
  add_rewriting_cases();
  add_task_cases();
  add_example_cases();
  add_limit_cases();
  add_install_cases();
  add_manual_cases();
  add_rank_cases();
}

int main(int argc G_GNUC_UNUSED, char **argv) { return run_suite("driver", add_cases, argv + 1); }
