// What a compiled program does with threads: its settings, its trace, and work that must overlap.
#include "cases.h"

#include <jansson.h>
#include <string.h>

#define FIB "(define (fib n) (if (< n 2) n (+ (fib (- n 1)) (fib (- n 2)))))\n"

static Outcome build_and_run(const char *path, const char *text) {
  write_file(path, text);
  expect_prints(WEFT(path, "-o", "program"), "");
  return run_program(WORDS("./program"), NULL);
}

START_TEST(a_bad_setting_is_named) {
  expect_prints(build_and_run("p.weft", "1"), "1\n");
  const char *settings[][2] = {{"WEFT_THREADS", "0"},        {"WEFT_THREADS", "two"},
                               {"WEFT_HEARTBEAT_US", "1.5"}, {"WEFT_HEARTBEAT_TOKENS", "-1"},
                               {"WEFT_STATS", "yes"},        {"WEFT_TRACE", "absent/trace.json"}};
  for (size_t i = 0; i < G_N_ELEMENTS(settings); i++) {
    g_setenv(settings[i][0], settings[i][1], true);
    Outcome outcome = run_program(WORDS("./program"), NULL);
    expect_refusal(outcome, 1, settings[i][0]);
    expect_part("the value", outcome.err, settings[i][1]);
    g_unsetenv(settings[i][0]);
  }
}
END_TEST

START_TEST(a_small_program_starts_no_worker) {
  g_setenv("WEFT_THREADS", "4", true);
  g_setenv("WEFT_STATS", "1", true);
  g_setenv("WEFT_HEARTBEAT_US", "100000000", true); // so that a busy machine cannot make it long
  Outcome outcome = build_and_run("p.weft", FIB "(par (fib (black-box 12)) (fib (black-box 9)))");
  expect_text("stdout", outcome.out, "144\n34\n");
  expect_part("stats", outcome.err, "steals: 0\nworkers started: 0\n");
}
END_TEST

// Each of these ends only if its parts run at the same time.
START_TEST(explicit_tasks_run_side_by_side) {
  g_setenv("WEFT_THREADS", "2", true);
  expect_prints(
      build_and_run("p.weft",
                    "(define mail (box #f))\n"
                    "(define turn 0)\n"
                    "(par (let wait () (or (unbox mail) (wait)))\n"
                    "     (set-box! mail (list (black-box 1))))\n"
                    "(for/parallel ([i 2])\n"
                    "  (let wait () (if (= turn (- 1 i)) (set! turn (+ turn 1)) (wait))))\n"
                    "(define (forever) (forever))\n"
                    "turn (par (forever) (exit))"),
      "'(1)\n2\n");
}
END_TEST

START_TEST(the_trace_names_tasks_by_line) {
  g_setenv("WEFT_THREADS", "2", true);
  g_setenv("WEFT_TRACE", "trace.json", true);
  Outcome outcome = build_and_run("a\"b.weft", "(define done (box #f))\n"
                                               "(par (let wait () (or (unbox done) (wait)))\n"
                                               "     (set-box! done #t))\n"
                                               "(error \"the trace is finished all the same\")");
  expect_status("the program", outcome, 1);
  json_t *events = json_object_get(json_load_file("trace.json", 0, NULL), "traceEvents");
  const char *name, *phase;
  double start, duration;
  ck_assert_int_eq(json_unpack(json_array_get(events, 0), "{ss ss sF sF}", "name", &name, "ph",
                               &phase, "ts", &start, "dur", &duration),
                   0);
  expect_text("name", name, "a\"b.weft:2");
  expect_text("phase", phase, "X");
}
END_TEST

START_TEST(forks_are_explained) {
  write_file(
      "p.weft",
      FIB "(fib (black-box 9))\n"
          "(define (show n) (if (< n 2) (begin (display n) n) (+ (show (- n 1)) (show (- n 2)))))\n"
          "(show (black-box 3))");
  const char *trace = WEFT("p.weft", "--explain-rewrites").err;
  expect_part("fork", trace, "fork-independent-calls: (fib …)");
  expect_part("no fork", trace, "not forked: `display` has effects");
  ck_assert_ptr_null(strstr(WEFT("p.weft", "--sequential", "--explain-rewrites").err, "fork"));
}
END_TEST

void add_task_cases(void) {
  ADD_TEST(a_bad_setting_is_named);
  ADD_TEST(a_small_program_starts_no_worker);
  ADD_TEST(explicit_tasks_run_side_by_side);
  ADD_TEST(the_trace_names_tasks_by_line);
  ADD_TEST(forks_are_explained);
}
