// Hostile and unusual sources, compiled within 4 GB of address space.
#include "cases.h"

static Outcome run_limited(const char *path) {
  return run_program(WORDS("sh", "-c", "ulimit -v 4000000 && exec \"$0\" run \"$1\"",
                           project_path("build/weft"), path),
                     NULL);
}

static Outcome evaluate_limited(const char *program) {
  write_file("a.weft", program);
  return run_limited("a.weft");
}

static char *repeated(const char *piece, int count) {
  GString *text = g_string_new(NULL);
  for (int i = 0; i < count; i++) g_string_append(text, piece);
  return g_string_free(text, false);
}

START_TEST(limit_on_nesting) {
  for (const char *const *opener = WORDS("(", "'", "#(", "#&", "#;"); *opener; opener++)
    expect_refusal(evaluate_limited(repeated(*opener, 1000000)), 1, ": error: forms are nested");
  char *deepest = g_strconcat(repeated("(add1 ", 9999), "0", repeated(")", 9999), NULL);
  expect_prints(evaluate_limited(deepest), "9999\n");
}
END_TEST

START_TEST(limit_on_expansion) {
  const char *const *bodies = WORDS("(f x ...)", "(f (x x) ...)", "(f x ... x ...)",
                                    "(begin (f x ...) (f x ...))", "(+ (f x ...) (f x ...))");
  for (; *bodies; bodies++)
    expect_refusal(
        evaluate_limited(g_strdup_printf("(define-syntax-rule (f x ...) %s)\n(f 1)", *bodies)), 1,
        "a.weft:2:1: error: f: macro expansion does not end");
}
END_TEST

START_TEST(limit_on_size) {
  const char *refusal = "/dev/zero:1:1: error: the file is larger than 16 MiB";
  expect_refusal(run_limited("/dev/zero"), 1, refusal);
  expect_refusal(evaluate_limited("(require (file \"/dev/zero\"))"), 1, refusal);
}
END_TEST

START_TEST(limit_image_as_source) {
  expect_prints(evaluate_limited("(image-from-list \"a.jpg\" 16 16 (range 256))"), "");
  expect_refusal(run_limited("a.jpg"), 1, "a.jpg:1:1: error: the file is not UTF-8 text");
}
END_TEST

START_TEST(limit_leaves_room_for_deep_recursion) {
  expect_prints(evaluate_limited("(define (depth n) (if (= n 0) 0 (- 1 (depth (- n 1)))))"
                                 "(depth (black-box 10000001))"
                                 "(sum (map sqr (range (black-box 1000000))))"),
                "1\n333332833333500000\n");
}
END_TEST

START_TEST(limit_ends_a_greedy_program_cleanly) {
  expect_refusal(evaluate_limited("(black-box (make-vector (black-box 2000000000) 0.5))"), 1,
                 "out of memory");
}
END_TEST

void add_limit_cases(void) {
  ADD_TEST(limit_on_nesting);
  ADD_TEST(limit_on_expansion);
  ADD_TEST(limit_on_size);
  ADD_TEST(limit_image_as_source);
  ADD_TEST(limit_leaves_room_for_deep_recursion);
  ADD_TEST(limit_ends_a_greedy_program_cleanly);
}
