// What the rewriter shows to people: the text trace, the graph, and `assert-fused`.
#include "cases.h"

#include <jansson.h>
#include <string.h>

static const char two_loops[] = "(define xs (map sqr (range (black-box 9))))\n"
                                "(define top (apply max xs))\n"
                                "(sum (filter (λ (x) (< x top)) xs))\n";

START_TEST(trace_speaks_of_the_users_code) {
  write_file("p.weft", two_loops);
  const char *trace = WEFT("p.weft", "--explain-rewrites").err;
  expect_part("line", trace, "p.weft:1: (define xs (map sqr (range (black-box 9))))");
  expect_part("rule", trace, "fuse: range → [list] → map  ⇒  range → map");
  expect_part("loop", trace, "p.weft:3:1: filter → sum: one loop");
  expect_part("missed", trace, "`map` builds a list, because its result is used 2 times");
  ck_assert_ptr_null(strchr(trace, '%'));
}
END_TEST

START_TEST(json_trace_holds_the_warnings) {
  write_file("p.weft", "1\n(when (zero? (black-box 1)) (car (black-box 1)))");
  json_t *trace = json_loads(WEFT("p.weft", "--explain-rewrites=json").err, 0, NULL);
  int line = 0;
  const char *message = "";
  json_unpack(trace, "{s[{si ss}]}", "warnings", "line", &line, "message", &message);
  ck_assert_int_eq(line, 2);
  expect_part("message", message, "`car` needs a pair");
  json_decref(trace);
}
END_TEST

START_TEST(graph_boxes_each_loop) {
  write_file("a\"b\\.weft", two_loops);
  const char *graph = WEFT("a\"b\\.weft", "--emit=dot").out;
  expect_part("label", graph, "label=\"a\\\"b\\\\.weft:1\"");
  expect_part("third box", graph, "subgraph cluster_3");
  expect_part("edge", graph, "n1_1 -> n3_0 [label=\"list\"]");
  ck_assert_ptr_null(strstr(graph, "cluster_4"));
}
END_TEST

START_TEST(graph_forks_where_consumers_share_a_loop) {
  write_file("p.weft", "(let ([ys (map sqr (black-box '(1 2)))]) (/ (sum ys) (length ys)))");
  const char *graph = WEFT("p.weft", "--emit=dot").out;
  expect_part("one consumer", graph, "n1_0 -> n1_1;");
  expect_part("the other", graph, "n1_0 -> n1_2;");
  ck_assert_ptr_null(strstr(graph, "n1_1 ->"));
}
END_TEST

START_TEST(assert_fused_gives_the_reason) {
  write_file("p.weft", "(define (noisy x) (display x) x)\n"
                       "(assert-fused (map sqr (filter odd? (range 4))))\n"
                       "(assert-fused (sum (map noisy (range 3))))\n");
  expect_prints(WEFT("run", "-O0", "p.weft"), "'(1 9)\n0123\n");
  Outcome refused = WEFT("run", "-O1", "p.weft");
  expect_refusal(refused, 1, "p.weft:3:1: error: assert-fused: `map` builds a list");
  expect_part("reason", refused.err, "input or output");
  ck_assert_ptr_null(strstr(refused.err, "p.weft:2"));
}
END_TEST

START_TEST(assert_fused_sees_into_functions) {
  write_file("p.weft", "(define (ranked xs) (sort (map - xs) <))\n"
                       "(ranked '(1))\n"
                       "(assert-fused (first (ranked (black-box '(1 2)))))\n");
  expect_refusal(WEFT("p.weft"), 1, "p.weft:3:1: error: assert-fused: `map` builds a list");
}
END_TEST

START_TEST(only_a_rule_can_be_disabled) {
  write_file("p.weft", two_loops);
  expect_prints(WEFT("run", "--disable-rule", "fuse", "p.weft"), "140\n");
  expect_refusal(WEFT("p.weft", "--disable-rule", "fuze"), 1, "no rule named `fuze`");
}
END_TEST

void add_rewriting_cases(void) {
  ADD_TEST(trace_speaks_of_the_users_code);
  ADD_TEST(json_trace_holds_the_warnings);
  ADD_TEST(graph_boxes_each_loop);
  ADD_TEST(graph_forks_where_consumers_share_a_loop);
  ADD_TEST(assert_fused_gives_the_reason);
  ADD_TEST(assert_fused_sees_into_functions);
  ADD_TEST(only_a_rule_can_be_disabled);
}
