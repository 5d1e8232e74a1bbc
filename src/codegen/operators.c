// The operators on machine integers and floats. Each serves one lane or many.
#include "codegen/emit.h"

// SLEEF's finz family gives the same bits at every width. Without FMA, only cinz can run.
static Ref elementary(Gen *g, const char *name, int count, Ref *args) {
  LLVMTypeRef type = LLVMTypeOf(args[0]);
  unsigned lanes = type == g->f64 ? 1 : LLVMGetVectorSize(type);
  bool fma = g->machine.has_fma && g->machine.has_avx2;
  const char *isa = lanes == 8   ? "avx512f"
                    : lanes == 4 ? "avx2"
                    : lanes == 1 ? (fma ? "purecfma" : "purec")
                    : fma        ? "avx2128"
                                 : "sse2";
  g_autofree char *symbol =
      g_strdup_printf("Sleef_%cinz_%sd%u_u10%s", fma ? 'f' : 'c', name, lanes, isa);
  Ref call = call_c(g, symbol, type, count, args);
  add_attribute(g, LLVMGetCalledValue(call), "memory"); // with no value: it touches none
  add_attribute(g, LLVMGetCalledValue(call), "willreturn");
  return call;
}

// As in Racket, a NaN wins, and of two equal operands the second does.
static Ref float_extreme(Gen *g, LLVMRealPredicate better, Ref a, Ref b) {
  Ref keeps = either(g, compare_floats(g, better, a, b), compare_floats(g, LLVMRealUNO, a, a));
  return choose(g, keeps, a, b);
}

Ref float_operator(Gen *g, PrimId id, Ref a, Ref b) {
  static const char *const intrinsics[PRIM_COUNT] = {
      [PRIM_ABS] = "llvm.fabs",   [PRIM_FLOOR] = "llvm.floor",    [PRIM_CEILING] = "llvm.ceil",
      [PRIM_ROUND] = "llvm.rint", [PRIM_TRUNCATE] = "llvm.trunc", [PRIM_SQRT] = "llvm.sqrt",
  };
  static const char *const elementaries[PRIM_COUNT] = {
      [PRIM_EXP] = "exp",   [PRIM_LOG] = "log",   [PRIM_SIN] = "sin",   [PRIM_COS] = "cos",
      [PRIM_TAN] = "tan",   [PRIM_ASIN] = "asin", [PRIM_ACOS] = "acos", [PRIM_ATAN] = "atan",
      [PRIM_SINH] = "sinh", [PRIM_COSH] = "cosh", [PRIM_TANH] = "tanh", [PRIM_ATAN2] = "atan2",
      [PRIM_POW] = "pow",
  };
  if (intrinsics[id]) return intrinsic(g, intrinsics[id], 1, &a);
  if (elementaries[id])
    return elementary(g, elementaries[id], prim_row(id)->param_count, (Ref[]){a, b});
  switch (id) {
  case PRIM_ADD: return binary(g, LLVMFAdd, a, b);
  case PRIM_SUBTRACT: return binary(g, LLVMFSub, a, b);
  case PRIM_MULTIPLY: return binary(g, LLVMFMul, a, b);
  case PRIM_DIVIDE: return binary(g, LLVMFDiv, a, b);
  case PRIM_MIN: return float_extreme(g, LLVMRealOLT, a, b);
  case PRIM_MAX: return float_extreme(g, LLVMRealOGT, a, b);
  case PRIM_LESS: return compare_floats(g, LLVMRealOLT, a, b);
  case PRIM_LESS_OR_EQUAL: return compare_floats(g, LLVMRealOLE, a, b);
  case PRIM_NUMBER_EQUAL: return compare_floats(g, LLVMRealOEQ, a, b);
  case PRIM_NEGATE: return LLVMBuildFNeg(g->builder, a, "");
  case PRIM_TO_FLOAT: return a;
  default: return NULL;
  }
}

Ref total_int_operator(Gen *g, PrimId id, Ref a, Ref b, bool is_signed) {
  switch (id) {
  case PRIM_WRAPPING_ADD: return binary(g, LLVMAdd, a, b);
  case PRIM_WRAPPING_SUBTRACT: return binary(g, LLVMSub, a, b);
  case PRIM_WRAPPING_MULTIPLY: return binary(g, LLVMMul, a, b);
  case PRIM_BIT_AND: return binary(g, LLVMAnd, a, b);
  case PRIM_BIT_OR: return binary(g, LLVMOr, a, b);
  case PRIM_BIT_XOR: return binary(g, LLVMXor, a, b);
  case PRIM_MIN: return intrinsic(g, is_signed ? "llvm.smin" : "llvm.umin", REFS(a, b));
  case PRIM_MAX: return intrinsic(g, is_signed ? "llvm.smax" : "llvm.umax", REFS(a, b));
  case PRIM_LESS: return compare(g, is_signed ? LLVMIntSLT : LLVMIntULT, a, b);
  case PRIM_LESS_OR_EQUAL: return compare(g, is_signed ? LLVMIntSLE : LLVMIntULE, a, b);
  case PRIM_NUMBER_EQUAL: return compare(g, LLVMIntEQ, a, b);
  case PRIM_IS_ODD: return compare_with(g, LLVMIntNE, with(g, LLVMAnd, a, 1), 0);
  case PRIM_TO_FLOAT:
    return cast(g, is_signed ? LLVMSIToFP : LLVMUIToFP, a, shaped_like(g->f64, LLVMTypeOf(a)));
  case PRIM_LOGICAL_SHIFT: return logical_shift(g, a, b);
  case PRIM_FLOOR:
  case PRIM_CEILING:
  case PRIM_ROUND:
  case PRIM_TRUNCATE: return a;
  default: return NULL;
  }
}

static Ref shift_or_clear(Gen *g, LLVMOpcode op, Ref a, Ref count) {
  Ref shifted = binary(g, op, a, with(g, LLVMAnd, count, 63));
  return choose(g, compare_with(g, LLVMIntULT, count, 64), shifted, like(a, 0));
}

Ref logical_shift(Gen *g, Ref a, Ref count) {
  return choose(g, compare_with(g, LLVMIntSGE, count, 0), shift_or_clear(g, LLVMShl, a, count),
                shift_or_clear(g, LLVMLShr, a, LLVMBuildNeg(g->builder, count, "")));
}
