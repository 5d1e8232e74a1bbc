#include "lower/lower.h"

#include "infer/infer.h"
#include "lower/passes.h"

Program *lower_program(Ctx *cx, Expr *source) {
  Program *program = lift(cx, source);
  GPtrArray *functions = arena_list(cx);
  g_ptr_array_add(functions, program->main);
  FOR_EACH (Procedure *, procedure, program->procedures) {
    for (int i = 0; i < procedure->lambda->clause_count; i++)
      g_ptr_array_add(functions, procedure->clauses[i]);
  }
  FOR_EACH (Function *, function, functions) find_slots(cx, function);
  version_recursions(cx, functions);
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
