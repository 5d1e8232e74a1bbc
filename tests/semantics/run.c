// Runs each GROUP/NAME.weft at every level. docs/testing.md describes the files of a case.
#include "harness.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
  const char *path;
  const char *input, *output, *error; // the texts of NAME.in, NAME.out and NAME.err, or NULL
  bool is_fusion;
} Case;

static char **paths;

static char *without_extension(const char *path) {
  return g_strndup(path, strrchr(path, '.') - path);
}

static const char *read_beside(const char *path, const char *extension) {
  return read_file(g_strconcat(without_extension(path), extension, NULL));
}

// The word must be in the message or a hint, and not merely in the source line that is shown.
static bool has_error(const char *report, const char *place, const char *word) {
  bool in_error = false;
  bool in_excerpt = false;
  char **lines = g_strsplit(report, "\n", -1);
  for (char **line = lines; *line; line++) {
    const char *text = *line;
    if (g_regex_match_simple("^.+:\\d+:\\d+: (error|warning): ", text, 0, 0)) {
      in_error = g_str_has_prefix(text, place) && (text = strstr(text, ": error: "));
      in_excerpt = false;
    } else {
      in_excerpt = line[1] && g_regex_match_simple("^[\\s|]*\\^", line[1], 0, 0);
    }
    if (in_error && !in_excerpt && strstr(text, word)) return true;
  }
  return false;
}

static void expect_error(const Case *c, const char *what, Outcome outcome) {
  char *word = NULL;
  long line = strtol(c->error, &word, 10);
  g_strstrip(word = g_strdup(word));
  ck_assert_msg(has_error(outcome.err, g_strdup_printf("%s:%ld:", c->path, line), word),
                "%s: no error on line %ld that says `%s` in:\n%.800s", what, line, word,
                outcome.err);
}

static void expect_outcome(const Case *c, const char *what, Outcome outcome) {
  expect_status(what, outcome, c->error ? 1 : 0);
  expect_text(what, outcome.out, c->output ? c->output : "");
  if (c->error)
    expect_error(c, what, outcome);
  else if (!strstr(read_file(c->path), "\n; Leaves objects live: "))
    expect_part(what, outcome.err, "live objects: 0\n");
}

static void build_and_run(const Case *c, const char *option, const char *const *thread_counts) {
  Outcome built = WEFT("build", option, c->path, "-o", "program");
  if (built.status != 0) {
    expect_outcome(c, g_strconcat("compiling with ", option, NULL), built);
    return;
  }
  for (const char *const *threads = thread_counts; *threads; threads++) {
    g_setenv("WEFT_THREADS", *threads, true);
    const char *what = g_strdup_printf("%s, WEFT_THREADS=%s", option, *threads);
    expect_outcome(c, what, run_program(WORDS("./program"), c->input));
  }
}

START_TEST(prints_what_racket_prints) {
  const char *path = paths[_i];
  Case c = {path, read_beside(path, ".in"), read_beside(path, ".out"), read_beside(path, ".err"),
            strstr(path, "/fusion/") || strstr(path, "/kernels/")};
  g_setenv("WEFT_STATS", "1", true);
  build_and_run(&c, "-O0", WORDS("2"));
  build_and_run(&c, "-O1", WORDS("2"));
  build_and_run(&c, "-O2", c.is_fusion ? WORDS("1", "2", "7") : WORDS("2"));
  build_and_run(&c, "-O3", WORDS("2"));
  if (c.is_fusion && __builtin_cpu_supports("avx2"))
    build_and_run(&c, "--cpu=x86-64-v3", WORDS("1", "2", "7"));
}
END_TEST

static void add_cases(void) {
  size_t folder_length = strlen(project_path("tests/semantics/"));
  paths = project_files("tests/semantics/*/*.weft");
  for (int i = 0; paths[i]; i++)
    add_case(without_extension(paths[i] + folder_length), prints_what_racket_prints, i);
}

int main(int argc G_GNUC_UNUSED, char **argv) {
  return run_suite("semantics", add_cases, argv + 1);
}
