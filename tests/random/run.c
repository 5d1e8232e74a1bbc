// Compares -O1 and -O2 with -O0 on random pipelines. PIPELINES and SEED, from the environment, say
// how many and which. docs/testing.md says what may differ.
#include "generate.h"
#include "harness.h"

#include <stdlib.h>
#include <string.h>

enum { PER_PROGRAM = 20, DEFAULT_PIPELINES = 80 };

// What one pipeline did.
typedef struct {
  const char *output;
  const char *error; // NULL if it succeeded
} Result;

// A failure ends the program, which is then started again from the next pipeline.
static void run_all(const char *level, Result *results) {
  expect_status(level, WEFT("build", level, "random.weft", "-o", "random"), 0);
  for (int next = 0; next < PER_PROGRAM;) {
    Outcome run = run_program(WORDS("./random", g_strdup_printf("%d", next)), NULL);
    char **parts = g_strsplit(run.out, "\n#", -1);
    ck_assert_msg(parts[0] && parts[1], "%s: pipeline %d did not start: %s", level, next, run.err);
    for (char **part = parts + 1; *part; part++) results[next++] = (Result){*part, NULL};
    if (run.status == 1) results[next - 1].error = run.err;
    if (run.status > 1) results[next - 1].error = g_strdup_printf("crashed: %d", run.status);
  }
}

static bool is_allowed(const Pipeline *pipeline, Result reference, Result optimised) {
  if (!reference.error) return !optimised.error && !strcmp(reference.output, optimised.output);
  if (!g_str_has_prefix(optimised.output, reference.output)) return false;
  if (optimised.error) return strstr(optimised.error, ": error: ") != NULL;
  const char *message = g_strndup(reference.error, strcspn(reference.error, "\n"));
  if (strstr(message, pipeline_error)) return false;
  return pipeline->may_skip || strstr(message, "overflow");
}

static void describe(GString *report, const char *level, Result result) {
  size_t size = strlen(result.output), shown = MIN(size, 150);
  const char *error = result.error ? result.error : "";
  g_string_append_printf(report, "  %s: %s %.*s\n", level,
                         g_strescape(result.output + size - shown, NULL), (int)strcspn(error, "\n"),
                         error);
}

START_TEST(levels_agree) {
  GRand *random = seeded_random(_i);
  Pipeline pipelines[PER_PROGRAM];
  GString *program = g_string_new(pipeline_preamble);
  for (int i = 0; i < PER_PROGRAM; i++) {
    pipelines[i] = random_pipeline(random);
    g_string_append_printf(program, "(run %d %s)\n", i, pipelines[i].text);
  }
  write_random_program(_i, program->str);

  Result reference[PER_PROGRAM], optimised[PER_PROGRAM];
  run_all("-O0", reference);
  for (const char *const *level = WORDS("-O1", "-O2"); *level; level++) {
    run_all(*level, optimised);
    for (int i = 0; i < PER_PROGRAM; i++) {
      if (is_allowed(&pipelines[i], reference[i], optimised[i])) continue;
      GString *report = g_string_new(NULL);
      describe(report, "-O0", reference[i]);
      describe(report, *level, optimised[i]);
      ck_abort_msg("(run %d %.1500s)\n%s", i, pipelines[i].text, report->str);
    }
  }
}
END_TEST

static void add_cases(void) {
  for (int i = 0; i * PER_PROGRAM < setting("PIPELINES", DEFAULT_PIPELINES); i++)
    add_case(g_strdup_printf("%d/", i), levels_agree, i);
}

int main(G_GNUC_UNUSED int argc, char **argv) { return run_suite("random", add_cases, argv + 1); }
