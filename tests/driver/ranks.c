// Programs under mpirun: pipelines across ranks, and how a job ends.
#include "cases.h"

#include <jansson.h>
#include <stdlib.h>
#include <string.h>

static const Launch two_ranks = {2, "vader", "1", NULL, false};

static void build_file(const char *path) {
  expect_prints(WEFT("build", "--mpi", path, "-o", "program"), "");
}

static void build(const char *text) {
  write_file("program.weft", text);
  build_file("program.weft");
}

static int count_of(const char *text, const char *part) {
  return (int)g_strv_length(g_strsplit(text, part, -1)) - 1;
}

static long packets_from(int rank, Outcome outcome) {
  const char *label = g_strdup_printf("rank %d sent: ", rank);
  expect_part("stderr", outcome.err, label);
  return strtol(strstr(outcome.err, label) + strlen(label), NULL, 10);
}

// Gives the outcome of the program when it runs alone.
static Outcome expect_spread_alike(const char *path) {
  static const Launch launches[] = {{2, "vader", "1", NULL, false}, {4, "tcp", "2", "1", false}};
  build_file(project_path(path));
  Outcome alone = run_program(WORDS("./program"), NULL);
  g_setenv("WEFT_STATS", "1", true);
  for (size_t i = 0; i < G_N_ELEMENTS(launches); i++) {
    Outcome spread = run_launched(launches[i], WORDS("./program"));
    expect_status("the job", spread, alone.status);
    expect_text("stdout", spread.out, alone.out);
    ck_assert_int_eq(count_of(spread.err, ": error: "), alone.status);
    expect_part("stderr", spread.err, alone.err);
    if (i == 0) ck_assert_int_gt(packets_from(1, spread), 0);
  }
  return alone;
}

START_TEST(ranks_share_ranges) {
  expect_part("stderr", expect_spread_alike("tests/driver/ranks/ranges.weft").err, "quotient");
}
END_TEST

START_TEST(ranks_share_lines) {
  expect_part("stdout", expect_spread_alike("tests/driver/ranks/lines.weft").out, "\n500001\n");
}
END_TEST

START_TEST(ranks_leave_a_short_loop_alone) {
  build("(sum (map sqr (range (black-box 1000))))");
  g_setenv("WEFT_STATS", "1", true);
  Outcome outcome = run_launched(two_ranks, WORDS("./program"));
  expect_text("stdout", outcome.out, "332833500\n");
  ck_assert_int_eq(packets_from(0, outcome), 1); // the end of the job
}
END_TEST

START_TEST(ranks_are_explained) {
  write_file("program.weft", "(sum (map sqr (range (black-box 1000))))");
  expect_part("with --mpi", WEFT("--mpi", "--explain-rewrites", "program.weft").err,
              "may be distributed");
  ck_assert(!strstr(WEFT("--explain-rewrites", "program.weft").err, "distributed"));
}
END_TEST

#define SPIN "(define (spin n) (spin (black-box n)))"

START_TEST(ranks_report_one_failure_while_others_compute) {
  build(SPIN "(define-actor (worker) (if (< (self-index) 2) (spin 0) (error \"it broke\")))"
             "(void (spawn-group worker 4)) (spin 0)");
  Outcome outcome = run_launched((Launch){4, "vader", "1", NULL, false}, WORDS("./program"));
  expect_refusal(outcome, 1, "it broke");
  ck_assert_int_eq(count_of(outcome.err, ": error: "), 1);
}
END_TEST

START_TEST(ranks_exit_from_any_rank) {
  build("(migrate 1) (displayln (current-rank)) (exit 3)");
  Outcome outcome = run_launched(two_ranks, WORDS("./program"));
  expect_status("the job", outcome, 3);
  expect_text("stdout", outcome.out, "1\n");
}
END_TEST

START_TEST(ranks_refuse_to_move_a_port) {
  build("(define out (open-output-string)) (migrate 1) (write 'x out)");
  expect_refusal(run_launched(two_ranks, WORDS("./program")), 1, "to another rank");
}
END_TEST

// Rank 1 is killed once rank 0 has begun an array that it will never finish.
START_TEST(ranks_end_when_one_is_killed) {
  build("(define (spin n) (if (< n 0) n (spin (modulo (+ n 1) 7))))"
        "(npy-from-list \"a.npy\" (for/list ([i (in-range 999)]) (if (= i 500) (spin i) i)))");
  write_file("a.npy", "old");
  const char *script = "[ $PMIX_RANK = 0 ] && exec ./program; ./program &"
                       "for i in $(seq 999); do [ -e .weft-* ] && break; sleep 0.01; done;"
                       "kill -KILL $! $$";
  Outcome outcome = run_launched((Launch){2, "vader", "1", NULL, true}, WORDS("sh", "-c", script));
  ck_assert_int_ne(outcome.status, 0);
  ck_assert_str_eq(read_file("a.npy"), "old");
  ck_assert_int_eq(count_files("."), 3);
}
END_TEST

START_TEST(ranks_give_the_sequential_stencil) {
  build_file(project_path("examples/jacobi.weft"));
  Outcome alone = run_program(WORDS("./program", "--size", "24"), NULL);
  expect_prints(alone, "439 steps, total heat 140.83932373971825\n");
  expect_prints(run_launched((Launch){4, "vader", "2", "5", false},
                             WORDS("./program", "--size", "24", "--strips", "7")),
                alone.out);
}
END_TEST

START_TEST(actors_show_in_a_trace) {
  g_setenv("WEFT_TRACE", "trace.json", true);
  expect_prints(WEFT("run", project_path("examples/fibonacci-actors.weft"), "4"), "3\n");
  ck_assert(json_load_file("trace.json", 0, NULL));
  const char *trace = read_file("trace.json");
  ck_assert_int_eq(count_of(trace, "\"fib-node\",\"cat\":\"actor\""), 9 + 4);
  ck_assert_int_eq(count_of(trace, "\"response\",\"cat\":\"message\""), 2 * 9);
}
END_TEST

void add_rank_cases(void) {
  ADD_TEST(actors_show_in_a_trace);
  if (!has_mpi()) return;
  ADD_TEST(ranks_share_ranges);
  ADD_TEST(ranks_share_lines);
  ADD_TEST(ranks_leave_a_short_loop_alone);
  ADD_TEST(ranks_are_explained);
  ADD_TEST(ranks_report_one_failure_while_others_compute);
  ADD_TEST(ranks_exit_from_any_rank);
  ADD_TEST(ranks_refuse_to_move_a_port);
  ADD_TEST(ranks_end_when_one_is_killed);
  ADD_TEST(ranks_give_the_sequential_stencil);
}
