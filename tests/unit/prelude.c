// The prelude as a whole. A program normalises only the part that it reaches.
#include "harness.h"
#include "normalize/normalize.h"
#include "support/diagnostic.h"

START_TEST(every_function_normalises_to_a_closed_lambda) {
  Ctx cx = {0};
  int functions = 0;
  FOR_EACH(LibraryName *, name, library_names(&cx)) {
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

static void add_cases(void) { ADD_TEST(every_function_normalises_to_a_closed_lambda); }

int main(int count G_GNUC_UNUSED, char **arguments) {
  return run_suite("prelude", add_cases, arguments + 1);
}
