// Runs the examples in README.md and docs/. docs/testing.md says which.
#include "cases.h"

#include <unistd.h>

static GPtrArray *pages;

// The first group of each match.
static char **find_all(const char *pattern, const char *text) {
  GStrvBuilder *found = g_strv_builder_new();
  GMatchInfo *match = NULL;
  g_regex_match(g_regex_new(pattern, G_REGEX_MULTILINE, 0, NULL), text, 0, &match);
  for (; g_match_info_matches(match); g_match_info_next(match, NULL))
    g_strv_builder_add(found, g_match_info_fetch(match, 1));
  return g_strv_builder_end(found);
}

static void run_example_program(const char *program) {
  Outcome outcome = run_weft(WORDS("run", "-"), program);
  expect_status(program, outcome, 0);
  for (char **result = find_all("; => (.*)", program); *result; result++)
    expect_part(program, outcome.out, g_strconcat(*result, "\n", NULL));
}

static void run_example_commands(const char *script) {
  for (char **line = find_all("^(build/weft .*)", script); *line; line++)
    expect_status(*line, run_program(WORDS("sh", "-c", *line), NULL), 0);
}

START_TEST(examples_run) {
  ck_assert(symlink(project_path("build"), "build") == 0);
  ck_assert(symlink(project_path("examples"), "examples") == 0);
  run_example_program("(image-from-list \"photo.jpg\" 16 16 (range 256))");
  const char *page = read_file(pages->pdata[_i]);
  for (char **block = find_all("(?s)^```racket\n(.*?)^```", page); *block; block++)
    run_example_program(*block);
  for (char **block = find_all("(?s)^```sh\n(.*?)^```", page); *block; block++)
    run_example_commands(*block);
}
END_TEST

static void add_pages(const char *pattern) {
  for (char **path = project_files(pattern); *path; path++) {
    if (!*find_all("^(```racket|build/weft )", read_file(*path))) continue;
    add_case(g_strconcat("manual/", g_path_get_basename(*path), NULL), examples_run,
             (int)pages->len);
    g_ptr_array_add(pages, *path);
  }
}

void add_manual_cases(void) {
  pages = g_ptr_array_new();
  add_pages("README.md");
  add_pages("docs/*.md");
}
