#include "lower/passes.h"
void plan_kernels(Ctx *cx, Program *program) {
  (void)cx;
  (void)program;
}
