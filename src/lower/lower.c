#include "lower/lower.h"

#include "infer/infer.h"
#include "lower/passes.h"

Program *lower_program(Ctx *cx, Expr *source) {
  Program *program = lift(cx, source);
  find_slots(cx, program->main);
  FOR_EACH (Procedure *, procedure, program->procedures) {
    for (int i = 0; i < procedure->lambda->clause_count; i++) find_slots(cx, procedure->clauses[i]);
  }
  infer(cx, program);
  tidy_program(cx, program);
  find_tail_cycles(cx, program);
  explain_boxing(cx, program);
  unroll_recursion(cx, program);
  find_cycles(cx, program);
  plan_forks(cx, program);
  loop_under_cons(cx, program);
  plan_kernels(cx, program);
  count_references(cx, program);
  return program;
}
