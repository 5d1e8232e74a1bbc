// Macros, flows, patterns and every other form: the result is an error or a well-formed program.
#include "fuzz.h"
#include "normalize/normalize.h"

void fuzz(Ctx *cx, const Source *source) {
  Expr *program = normalize_program(cx, source);
  g_assert(program || cx->errors);
  if (program) ir_check(program, "normalize");
}
