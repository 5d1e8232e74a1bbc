// The programs of examples/, and what a failing image pipeline leaves behind.
#include "cases.h"

#define EXAMPLE(name, ...) WEFT("run", project_path("examples/" name ".weft"), __VA_ARGS__)

static Outcome evaluate(const char *program) { return run_weft(WORDS("run", "-"), program); }

START_TEST(example_odd_squares) {
  expect_prints(EXAMPLE("odd-squares", "--"), "166666666666500000\n");
}
END_TEST

START_TEST(example_threshold) {
  expect_prints(evaluate("(image-from-list \"a.png\" 2 2 '(0 100 129 255))"), "");
  expect_prints(EXAMPLE("threshold", "a.png", "b.png"), "");
  expect_prints(EXAMPLE("threshold", "a.png", "a.png", "99"), "");
  expect_prints(evaluate("(list-from-image \"b.png\") (list-from-image \"a.png\")"),
                "'(0 0 255 255)\n'(0 255 255 255)\n");
  expect_refusal(EXAMPLE("threshold", "absent.jpg", "c.jpg"), 1, "cannot open absent.jpg");
  expect_refusal(EXAMPLE("threshold", "a.png", "c.jpg", "grey"), 2, "usage: ");
}
END_TEST

START_TEST(example_picture) {
  expect_prints(EXAMPLE("picture", "a.jpg"), "");
  expect_prints(
      evaluate("(image-size \"a.jpg\") (< 100 (average (list-from-image \"a.jpg\")) 200)"),
      "960\n600\n#t\n");
}
END_TEST

START_TEST(example_sepia) {
  expect_prints(evaluate("(image-from-list \"a.png\" 2 1 '(100 0 0 255 255 255))"), "");
  expect_prints(EXAMPLE("sepia", "a.png", "a.png"), "");
  expect_prints(evaluate("(list-from-image \"a.png\" 'rgb)"), "'(39 34 27 255 255 238)\n");
}
END_TEST

START_TEST(example_edges) {
  expect_prints(evaluate("(image-from-list \"a.png\" 4 3 '(0 0 0 9 0 0 0 9 0 0 0 9))"), "");
  expect_prints(EXAMPLE("edges", "a.png", "b.png"), "");
  expect_prints(evaluate("(list-from-image \"b.png\")"), "'(255 219)\n");
}
END_TEST

START_TEST(example_summary) {
  const char *text = "\xef\xbb\xbfOslo;-1.5\r\nLima;20\r\n\r\nOslo;3.5";
  expect_prints(run_weft(WORDS("run", project_path("examples/summary.weft"), "/dev/stdin"), text),
                "Lima;20.0;20.0;20.0\nOslo;-1.5;1.0;3.5\n");
}
END_TEST

START_TEST(example_deviation) {
  expect_prints(evaluate("(npy-from-list \"a.npy\" '(1 5 1 5) #:shape '(2 2))"), "");
  expect_prints(EXAMPLE("deviation", "a.npy"), "shape (2 2), mean 3.0, standard deviation 2.0\n");
}
END_TEST

START_TEST(example_bad_pixel_keeps_the_old_image) {
  write_file("a.png", "old");
  expect_refusal(evaluate("(image-from-list \"a.png\" 100 3 (range 300))"), 1, "256");
  ck_assert_str_eq(read_file("a.png"), "old");
  ck_assert_int_eq(count_files("."), 2); // that and the cache
}
END_TEST

START_TEST(example_limit_on_file_size_keeps_the_old_array) {
  write_file("a.npy", "old");
  write_file("p.weft", "(npy-from-list \"a.npy\" (range 100000))");
  expect_prints(WEFT("p.weft", "-o", "p"), "");
  int files = count_files(".");
  expect_refusal(run_program(WORDS("sh", "-c", "ulimit -f 8; ./p"), NULL), 1, "a.npy: File too");
  ck_assert_str_eq(read_file("a.npy"), "old");
  ck_assert_int_eq(count_files("."), files);
}
END_TEST

void add_example_cases(void) {
  ADD_TEST(example_odd_squares);
  ADD_TEST(example_threshold);
  ADD_TEST(example_picture);
  ADD_TEST(example_sepia);
  ADD_TEST(example_edges);
  ADD_TEST(example_summary);
  ADD_TEST(example_deviation);
  ADD_TEST(example_limit_on_file_size_keeps_the_old_array);
  ADD_TEST(example_bad_pixel_keeps_the_old_image);
}
