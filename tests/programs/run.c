// Compares -O2 with -O0 on random programs, and with Racket if RACKET names it. PROGRAMS and SEED,
// from the environment, say how many and which.
#include "generate.h"
#include "harness.h"

#include <string.h>

enum { CASES = 10, DEFAULT_PROGRAMS = 4 };

static bool overflowed(Outcome outcome) {
  return outcome.status == 1 && strstr(outcome.err, "overflow");
}

static Outcome run_level(const char *level) {
  expect_status(level, WEFT("build", level, "random.weft", "-o", "random"), 0);
  Outcome outcome = run_program(WORDS("env", "WEFT_STATS=1", "./random"), NULL);
  if (overflowed(outcome)) return outcome;
  expect_status(level, outcome, 0);
  expect_part(level, outcome.err, "live objects: 0\n");
  return outcome;
}

static Outcome run_racket(const char *racket, const char *program) {
  write_file("random.rkt", g_strconcat("#lang racket/base\n"
                                       "(require racket/function racket/list racket/match"
                                       " racket/port racket/promise racket/string racket/vector)"
                                       " (define (black-box x) x)\n",
                                       program, NULL));
  Outcome outcome = run_program(WORDS(racket, "random.rkt"), NULL);
  expect_status("Racket", outcome, 0);
  return outcome;
}

// After an overflow at -O0, only what was printed before it counts.
static void expect_same(const char *what, Outcome other, Outcome reference) {
  char **expected = g_strsplit(reference.out, "\n", -1), **actual = g_strsplit(other.out, "\n", -1);
  for (; expected[0] && expected[1]; expected++, actual++)
    ck_assert_msg(!g_strcmp0(*actual, *expected), "\n  -O0: %.600s\n  %s: %.600s", *expected, what,
                  *actual);
}

START_TEST(all_agree) {
  char *program = random_program(seeded_random(_i), CASES);
  write_random_program(_i, program);
  Outcome reference = run_level("-O0");
  expect_same("-O2", run_level("-O2"), reference);
  const char *racket = g_getenv("RACKET");
  if (racket) expect_same("Racket", run_racket(racket, program), reference);
}
END_TEST

static void add_cases(void) {
  for (int i = 0; i < setting("PROGRAMS", DEFAULT_PROGRAMS); i++)
    add_case(g_strdup_printf("%d/", i), all_agree, i);
}

int main(G_GNUC_UNUSED int argc, char **argv) { return run_suite("programs", add_cases, argv + 1); }
