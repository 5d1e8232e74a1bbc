// Every pass before code generation, on programs that need not make sense.
#include "fuzz.h"
#include "lower/lower.h"
#include "normalize/normalize.h"
#include "rewrite/optimize.h"

void fuzz(Ctx *cx, const Source *source) {
  Expr *program = normalize_program(cx, source);
  if (program) program = rewrite_program(cx, program);
  if (program) program = inline_streams(cx, program);
  if (!program) return;
  ir_check(program, "inline-streams");
  lower_program(cx, program);
}
