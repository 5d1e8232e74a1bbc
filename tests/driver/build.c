// What `weft build` writes, and where.
#include "cases.h"

#include <jansson.h>
#include <string.h>
#include <unistd.h>

static const char hello[] = "(displayln \"hello\")\n";
static const char pipeline[] = "(foldr + 0 (map sqr (filter odd? (range (black-box 1000)))))\n";

START_TEST(build_names_its_output) {
  write_file("hello.weft", hello);
  write_file("bare", hello);
  expect_prints(WEFT("hello.weft"), "");
  expect_prints(WEFT("build", "bare"), "");
  expect_prints(WEFT("-o", "a $b; é", "hello.weft"), "");
  expect_prints(run_weft(WORDS("-"), hello), "");
  for (const char **name = WORDS("./hello", "./bare.out", "./a $b; é", "./a.out"); *name; name++)
    expect_prints(run_program(WORDS(*name), NULL), "hello\n");
  ck_assert_int_eq(count_files("."), 6);
}
END_TEST

START_TEST(build_never_overwrites_a_source) {
  write_file("part.weft", "(provide x) (define x 1)");
  write_file("main.weft", "(require \"part.weft\") x");
  ck_assert_int_eq(symlink("main.weft", "link"), 0);
  for (const char **name = WORDS("./main.weft", "link", "part.weft"); *name; name++) {
    const char *before = read_file(*name);
    expect_refusal(WEFT("main.weft", "-o", *name), 2, "is the source file");
    ck_assert_str_eq(read_file(*name), before);
  }
}
END_TEST

START_TEST(build_leaves_nothing_after_an_error) {
  write_file("bad.weft", "1\n  (nonesuch)\n");
  write_file("bad", "old");
  expect_refusal(WEFT("bad.weft"), 1, "bad.weft:2:4: error: ");
  ck_assert_str_eq(read_file("bad"), "old");
  write_file("good.weft", hello);
  expect_refusal(WEFT("good.weft", "-o", "absent/good"), 1, "cannot write absent/good");
  expect_refusal(WEFT("good.weft", "-o", "."), 1, "cannot write .: Is a directory");
  ck_assert_int_eq(count_files("."), 3);
}
END_TEST

START_TEST(build_emits_each_form) {
  write_file("p.weft", pipeline);
  Outcome normal = WEFT("p.weft", "--emit=normal");
  expect_part("normal", normal.out, "foldr");
  expect_text("rewritten at -O0", WEFT("p.weft", "--emit=rewritten", "-O0").out, normal.out);
  expect_part("rewritten", WEFT("p.weft", "--emit=rewritten").out, "stream");
  expect_part("dot", WEFT("p.weft", "--emit=dot").out, "digraph");
  expect_part("llvm", WEFT("p.weft", "--emit=llvm").out, "@weft_program");
  expect_part("asm", WEFT("p.weft", "--emit=asm", "--cpu=x86-64-v4").out, "zmm");
  expect_prints(WEFT("p.weft", "--emit", "obj", "-o", "p.o"), "");
  ck_assert(g_str_has_prefix(read_file("p.o"), "\177ELF"));
  ck_assert_int_eq(count_files("."), 2);
}
END_TEST

static bool is_parallel(const char *level, const char *threads) {
  Outcome built = WEFT("p.weft", "--explain-rewrites=json", level, threads);
  json_t *loops = json_object_get(json_loads(built.err, 0, NULL), "loops");
  ck_assert_msg(json_array_size(loops) == 1, "not one loop in %.800s", built.err);
  return json_is_true(json_object_get(json_array_get(loops, 0), "parallel"));
}

START_TEST(build_switches_threads_at_any_level) {
  write_file("p.weft", pipeline);
  ck_assert(is_parallel("-O1", "-P"));
  ck_assert(is_parallel("-O1", "--parallel"));
  ck_assert(!is_parallel("-O2", "--sequential"));
}
END_TEST

START_TEST(build_links_only_what_is_used) {
  write_file("hello.weft", hello);
  expect_prints(WEFT("hello.weft"), "");
  Outcome contents = run_program(WORDS("readelf", "--wide", "--dynamic", "--syms", "hello"), NULL);
  expect_part("readelf", contents.out, "libc.so");
  for (const char **unused = WORDS("sleef", "jpeg_", "png_", "pcre2", "stdc++"); *unused; unused++)
    ck_assert_msg(!strstr(contents.out, *unused), "hello world links %s", *unused);
}
END_TEST

START_TEST(build_needs_no_standard_streams) {
  write_file("hello.weft", hello);
  const char *script = "\"$0\" hello.weft <&- >&- && ./hello";
  expect_prints(run_program(WORDS("sh", "-c", script, project_path("build/weft")), NULL),
                "hello\n");
}
END_TEST

START_TEST(build_writes_line_tables_on_request) {
  write_file("p.weft", "(define (f n)\n  (if (< n 2) n (+ (f (- n 1)) (f (- n 2)))))\n"
                       "(sum (map (λ (x) (* x x)) (range (f (black-box 9)))))");
  expect_prints(WEFT("run", "-g", "p.weft"), "12529\n");
  const char *assembly = WEFT("-g", "--emit=asm", "p.weft").out;
  expect_part("function", assembly, "p.weft:2:");
  expect_part("kernel", assembly, "p.weft:3:");
  ck_assert_ptr_null(strstr(WEFT("--emit=asm", "p.weft").out, ".loc"));
}
END_TEST

void add_build_cases(void) {
  ADD_TEST(build_needs_no_standard_streams);
  ADD_TEST(build_names_its_output);
  ADD_TEST(build_never_overwrites_a_source);
  ADD_TEST(build_leaves_nothing_after_an_error);
  ADD_TEST(build_emits_each_form);
  ADD_TEST(build_switches_threads_at_any_level);
  ADD_TEST(build_writes_line_tables_on_request);
  ADD_TEST(build_links_only_what_is_used);
}
