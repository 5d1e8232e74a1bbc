// What a program's output cannot show of the reader and the normaliser: places, and the shape of
// the normal form.
#include "harness.h"
#include "normalize/normalize.h"
#include "syntax/read.h"

static Ctx cx;

static const Source *source_of(const char *text) {
  return source_new(&cx, "test.weft", text, strlen(text), false);
}

static const char *written(const Datum *datum) {
  GString *text = g_string_new(NULL);
  datum_write(text, datum);
  return text->str;
}

static Expr *normalized(const char *text) {
  Expr *e = normalize_program(&cx, source_of(text));
  ck_assert_ptr_nonnull(e);
  ir_check(e, "normalize");
  return e;
}

// The normal form on one line, without the numbers of its variables.
static const char *shape_of(const char *program) {
  GString *text = g_string_new(NULL);
  ir_print(text, normalized(program));
  char *plain = g_regex_replace(g_regex_new("\\.\\d+", 0, 0, NULL), text->str, -1, 0, "", 0, NULL);
  return g_regex_replace(g_regex_new("\\s+", 0, 0, NULL), plain, -1, 0, " ", 0, NULL);
}

static char *repeated(const char *text, int count) {
  GString *all = g_string_new(NULL);
  while (count-- > 0) g_string_append(all, text);
  return all->str;
}

START_TEST(a_written_datum_reads_back_the_same) {
  const char *text = "(1/2 0.1 1e+100 -inf.0 |a b| |1| a\\|b #:k #\\nul #\\λ \"\\n\\u0000\" "
                     "#\"\\377\" #(#&#t) (a . b))";
  ck_assert_str_eq(written(read_source(&cx, source_of(text))->list.items[0]), text);
}

START_TEST(a_byte_order_mark_and_crlf_change_nothing) {
  const Datum *forms = read_source(&cx, source_of("\xEF\xBB\xBFλ \"a\r\nb\"\r\n\tλλ x\r\n"));
  ck_assert_str_eq(written(forms), "(λ \"a\\nb\" λλ x)");
  ck_assert_int_eq(span_position(forms->list.items[0]->span).column, 1);
  Span last = forms->list.items[3]->span;
  ck_assert_int_eq(span_position(last).line, 3);
  ck_assert_int_eq(span_position(last).column, 5);
  ck_assert_str_eq(span_excerpt(&cx, last), "\tλλ x\n\t   ^");
}

START_TEST(an_excerpt_of_a_long_line_is_cut_around_the_place) {
  const Source *source =
      source_of(g_strconcat(repeated("a ", 500), "here ", repeated("b ", 500), NULL));
  char **lines = g_strsplit(span_excerpt(&cx, (Span){source, 1000, 1004}), "\n", -1);
  ck_assert_int_lt(strlen(lines[0]), 200);
  ck_assert_int_eq(strstr(lines[0], "here") - lines[0], strstr(lines[1], "^~~~") - lines[1]);
}

START_TEST(text_that_is_not_utf8_is_one_error) {
  ck_assert_ptr_null(normalize_program(&cx, source_of("(display \"caf\xE9\")")));
  ck_assert_int_eq(cx.errors, 1);
}

START_TEST(nesting_is_refused_just_past_its_limit) {
  char *deepest = g_strconcat(repeated("(", MAX_NESTING), "x", repeated(")", MAX_NESTING), NULL);
  ck_assert_ptr_nonnull(read_source(&cx, source_of(deepest)));
  ck_assert_ptr_null(read_source(&cx, source_of(g_strconcat("(", deepest, ")", NULL))));
  ck_assert_int_eq(cx.errors, 1);
}

START_TEST(one_compile_reports_every_unsupported_name_once) {
  normalize_program(&cx, source_of("(let/ec leave (call/cc leave)) (eval 1) (eval 2) (lenght 3)"));
  ck_assert_int_eq(cx.errors, 4);
}

START_TEST(a_function_sinks_below_the_variable_that_it_mentions) {
  ck_assert_str_eq(shape_of("(define (f) late) (define late (black-box 1))"),
                   "(let late (black-box 1)) (let f (lambda () late)) #<void>");
}

START_TEST(only_a_cycle_is_a_letrec) {
  ck_assert_str_eq(
      shape_of("(define (a) (b)) (define (b) (c) (a)) (define (c) 1)"),
      "(let c (lambda () 1)) "
      "(letrec [a (lambda () (call b))] [b (lambda () (do (call c)) (call a))]) #<void>");
}

START_TEST(only_an_assigned_variable_is_a_box) {
  ck_assert_str_eq(shape_of("(define (f n k) (set! n k) n)"),
                   "(let f (lambda (n k) (let n (box n)) (do (set-box! n k)) (unbox n))) #<void>");
}

START_TEST(variadic_calls_become_primitives) {
  ck_assert_str_eq(shape_of("(define (f a b) (list (> a b) (- a b 1)))"),
                   "(let f (lambda (a b) (let t (%< b a)) (let t (%- a b)) (let t (%- t 1)) "
                   "(let t (cons t '())) (cons t t))) #<void>");
}

START_TEST(keywords_of_a_named_function_are_resolved) {
  expect_part("the call", shape_of("(define (f [a (list 1)] #:k [k 2]) k) (define x (f #:k 5))"),
              "(let x (call f #<unset> 5))");
}

START_TEST(a_function_with_optional_arguments_calls_its_own_core) {
  expect_part("the call", shape_of("(define (f n [sum 0]) (f sum))"), "(call f sum 0)");
}

static void list_origin(Expr *e, void *text) {
  if (e->kind == EXPR_PRIM)
    g_string_append_printf(text, "%s@%d ", e->at->name, span_position(e->at->span).column);
}

START_TEST(an_origin_has_the_name_and_place_that_the_user_wrote) {
  GString *origins = g_string_new(NULL);
  ir_walk(normalized("(define (f a) (case (>= a 1) [(#t) (car a)]))"), list_origin, origins);
  ck_assert_str_eq(origins->str, ">=@21 case@32 car@36 ");
}

static void add_cases(void) {
  ADD_TEST(a_written_datum_reads_back_the_same);
  ADD_TEST(a_byte_order_mark_and_crlf_change_nothing);
  ADD_TEST(an_excerpt_of_a_long_line_is_cut_around_the_place);
  ADD_TEST(text_that_is_not_utf8_is_one_error);
  ADD_TEST(nesting_is_refused_just_past_its_limit);
  ADD_TEST(one_compile_reports_every_unsupported_name_once);
  ADD_TEST(a_function_sinks_below_the_variable_that_it_mentions);
  ADD_TEST(only_a_cycle_is_a_letrec);
  ADD_TEST(only_an_assigned_variable_is_a_box);
  ADD_TEST(variadic_calls_become_primitives);
  ADD_TEST(keywords_of_a_named_function_are_resolved);
  ADD_TEST(a_function_with_optional_arguments_calls_its_own_core);
  ADD_TEST(an_origin_has_the_name_and_place_that_the_user_wrote);
}

int main(int count G_GNUC_UNUSED, char **arguments) {
  return run_suite("front-end", add_cases, arguments + 1);
}
