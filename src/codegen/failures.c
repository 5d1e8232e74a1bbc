// Checks, and the calls that report their failures.
#include "codegen/emit.h"

void set_site(Gen *g, const Origin *at) {
  const Var *site = g->frame->function->site;
  Ref index = !at && site ? resize(g, as_int(g, var_value(g, site)), g->i32, false)
                          : integer(g->i32, program_site(g->program, at));
  store(g, index, thread_local_address(g, "weft_site"), MEMORY_STATIC);
}

void report_failure(Gen *g, const Origin *at, const char *function, int count, Ref *args) {
  if (g->frame->bail) return jump(g, g->frame->bail);
  set_site(g, at);
  Ref callee = LLVMGetCalledValue(call_c(g, function, g->none, count, args));
  add_attribute(g, callee, "noreturn");
  add_attribute(g, callee, "cold");
  LLVMBuildUnreachable(g->builder);
}

void fail_type(Gen *g, const Origin *at, const char *expected, Val given) {
  report_failure(g, at, "weft_fail_type", REFS(c_string(g, expected), as_int(g, given), given.tag));
}

BasicBlock unless(Gen *g, Ref test) {
  BasicBlock passed = new_block(g), failed = new_block(g);
  branch(g, test, passed, failed, LIKELY);
  enter(g, failed);
  return passed;
}

void check_type(Gen *g, const Origin *at, Ref test, const char *expected, Val given) {
  if (test == like(test, true)) return;
  BasicBlock passed = unless(g, test);
  fail_type(g, at, expected, given);
  enter(g, passed);
}

Val check_kinds(Gen *g, const Origin *at, Val v, Kinds kinds) {
  if (type_is(v.type, kinds)) return v;
  check_type(g, at, has_kinds(g, v, kinds), kinds_describe(g->cx, kinds), v);
  return narrowed(g, v, kinds);
}
