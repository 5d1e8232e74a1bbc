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

static void expect_printed(const Case *c, const char *what, Outcome outcome) {
  expect_status(what, outcome, c->error ? 1 : 0);
  expect_text(what, outcome.out, c->output ? c->output : "");
  if (c->error) expect_error(c, what, outcome);
}

static void expect_outcome(const Case *c, const char *what, Outcome outcome) {
  expect_printed(c, what, outcome);
  if (!c->error && !strstr(read_file(c->path), "\n; Leaves objects live: "))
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

// Every level's build has run in one process by now.
static void run_on_ranks(const Case *c) {
  static const Launch launches[] = {
      {1, "vader", "1", NULL, false}, {2, "vader", "1", NULL, false}, {2, "tcp", "2", "1", false},
      {4, "vader", "2", "2", false},  {4, "tcp", "1", NULL, false},
  };
  g_unsetenv("WEFT_STATS");
  expect_status("compiling with --mpi", WEFT("build", "--mpi", c->path, "-o", "program"), 0);
  for (const Launch *launch = launches; launch < launches + G_N_ELEMENTS(launches); launch++) {
    const char *what = g_strdup_printf("%d ranks over %s", launch->ranks, launch->transport);
    expect_printed(c, what, run_launched(*launch, WORDS("./program")));
  }
}

static void run_actors(const Case *c) {
  build_and_run(c, "-O2", WORDS("1", "2", "8"));
  for (const char *const *seed = WORDS("1", "2", "3"); *seed; seed++) {
    g_setenv("WEFT_SHUFFLE", *seed, true);
    g_setenv("WEFT_THREADS", *seed, true);
    expect_outcome(c, g_strconcat("WEFT_SHUFFLE=", *seed, NULL),
                   run_program(WORDS("./program"), c->input));
  }
  if (has_mpi()) run_on_ranks(c);
}

START_TEST(prints_what_racket_prints) {
  const char *path = paths[_i];
  Case c = {path, read_beside(path, ".in"), read_beside(path, ".out"), read_beside(path, ".err"),
            strstr(path, "/fusion/") || strstr(path, "/kernels/") || strstr(path, "/tasks/")};
  g_setenv("WEFT_STATS", "1", true);
  build_and_run(&c, "-O0", WORDS("2"));
  build_and_run(&c, "-O1", WORDS("2"));
  build_and_run(&c, "-O2", c.is_fusion ? WORDS("1", "2", "7") : WORDS("2"));
  build_and_run(&c, "-O3", WORDS("2"));
  if (c.is_fusion && __builtin_cpu_supports("avx2"))
    build_and_run(&c, "--cpu=x86-64-v3", WORDS("1", "2", "7"));
  if (g_str_has_suffix(g_path_get_dirname(path), "/actors")) run_actors(&c);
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
