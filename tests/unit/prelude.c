// The prelude as a whole. A program normalises only the part that it reaches.
#include "harness.h"
#include "normalize/normalize.h"
#include "support/diagnostic.h"

enum { LINE_WIDTH = 100 };

START_TEST(every_function_normalises_to_a_closed_lambda) {
  Ctx cx = {0};
  int functions = 0;
  FOR_EACH (LibraryName *, name, library_names(&cx)) {
    PrimId id;
    Var *function = prim_named(name->name, &id) ? NULL : prelude_function(&cx, name->name);
    if (!function) continue;
    ir_check(&(Expr){.kind = EXPR_LAMBDA, .lambda = function->library}, name->name);
    functions++;
  }
  bool is_silent = !cx.diagnostics;
  diag_flush(&cx);
  ck_assert(is_silent);
  ck_assert_int_gt(functions, 0);
}

static void append_names(GString *page, GPtrArray *names, const char *title, bool are_forms) {
  g_string_append_printf(page, "\n## %s\n\n```text\n", title);
  size_t line = page->len;
  FOR_EACH (LibraryName *, name, names) {
    if (name->is_hidden || name->is_form != are_forms) continue;
    if (page->len - line + strlen(name->name) >= LINE_WIDTH)
      line = g_string_append_c(page, '\n')->len;
    g_string_append_printf(page, "%s%s", page->len > line ? " " : "", name->name);
  }
  g_string_append(page, "\n```\n");
}

static const char *names_page(void) {
  GPtrArray *names = library_names(g_new0(Ctx, 1));
  GString *page = g_string_new("# Names\n\n"
                               "Everything that is in scope in a program. `make names` writes this "
                               "page from the compiler's own\ntables.\n");
  append_names(page, names, "Forms", true);
  append_names(page, names, "Procedures and constants", false);
  return page->str;
}

START_TEST(the_list_of_names_is_current) {
  ck_assert_msg(g_strcmp0(read_file(project_path("docs/names.md")), names_page()) == 0,
                "docs/names.md is out of date; run `make names`");
}

static void add_cases(void) {
  ADD_TEST(every_function_normalises_to_a_closed_lambda);
  ADD_TEST(the_list_of_names_is_current);
}

int main(int count, char **arguments) {
  if (count == 2 && g_str_equal(arguments[1], "--write-names"))
    return !g_file_set_contents("docs/names.md", names_page(), -1, NULL);
  return run_suite("prelude", add_cases, arguments + 1);
}
