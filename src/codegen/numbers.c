// Scalar arithmetic. Integers and floats are handled in line, and all else by the runtime.
#include "codegen/emit.h"
#include "infer/infer.h"

static const char *const slow_paths[PRIM_COUNT] = {
    [PRIM_ADD] = "weft_add",
    [PRIM_SUBTRACT] = "weft_subtract",
    [PRIM_MULTIPLY] = "weft_multiply",
    [PRIM_DIVIDE] = "weft_divide",
    [PRIM_MIN] = "weft_min",
    [PRIM_MAX] = "weft_max",
    [PRIM_QUOTIENT] = "weft_quotient",
    [PRIM_REMAINDER] = "weft_remainder",
    [PRIM_MODULO] = "weft_modulo",
    [PRIM_LESS] = "weft_less",
    [PRIM_LESS_OR_EQUAL] = "weft_less_or_equal",
    [PRIM_NUMBER_EQUAL] = "weft_number_equal",
    [PRIM_NEGATE] = "weft_negate",
    [PRIM_ABS] = "weft_abs",
    [PRIM_FLOOR] = "weft_floor",
    [PRIM_CEILING] = "weft_ceiling",
    [PRIM_ROUND] = "weft_round",
    [PRIM_TRUNCATE] = "weft_truncate",
    [PRIM_TO_FLOAT] = "weft_to_float",
    [PRIM_IS_ODD] = "weft_is_odd",
};

bool is_generic_arithmetic(PrimId id) { return slow_paths[id]; }

typedef struct {
  Gen *g;
  const Origin *at;
  PrimId id;
  Val a, b; // the same, if there is one operand
  Merge result;
  BasicBlock slow; // made when something first needs it
} Operation;

static void need(Operation *op, Ref test) {
  if (test == like(test, true)) return;
  if (!op->slow) op->slow = new_block(op->g);
  require(op->g, test, op->slow);
}

static void check_overflow(Gen *g, const Origin *at, Ref fits, Ref a, Ref b) {
  BasicBlock passed = unless(g, fits);
  report_failure(g, at, "weft_fail_overflow", REFS(a, b));
  enter(g, passed);
}

static Ref checked(Operation *op, const char *name, Ref a, Ref b) {
  Gen *g = op->g;
  Ref result = intrinsic(g, name, REFS(a, b));
  check_overflow(g, op->at, invert(g, member(g, result, 1)), a, b);
  return member(g, result, 0);
}

static Ref divide(Operation *op, Ref a, Ref b) {
  Gen *g = op->g;
  // Only 0 and -1 can make a division fail.
  need(op, compare_with(g, LLVMIntUGT, with(g, LLVMAdd, b, 1), 1));
  int64_t divisor = LLVMIsAConstantInt(b) ? LLVMConstIntGetSExtValue(b) : 0;
  if (op->id == PRIM_MODULO && divisor > 0 && !(divisor & (divisor - 1)))
    return with(g, LLVMAnd, a, divisor - 1);
  if (op->id == PRIM_QUOTIENT) return binary(g, LLVMSDiv, a, b);
  Ref remainder = binary(g, LLVMSRem, a, b), is_exact = compare_with(g, LLVMIntEQ, remainder, 0);
  if (op->id == PRIM_REMAINDER) return remainder;
  if (op->id == PRIM_DIVIDE) {
    need(op, is_exact);
    return binary(g, LLVMSDiv, a, b);
  }
  Ref agrees =
      compare_with(g, LLVMIntSGE, divisor > 0 ? remainder : binary(g, LLVMXor, remainder, b), 0);
  return choose(g, divisor > 0 ? agrees : either(g, is_exact, agrees), remainder,
                binary(g, LLVMAdd, remainder, b));
}

static Ref int_case(Operation *op, Ref a, Ref b) {
  Gen *g = op->g;
  switch (op->id) {
  case PRIM_ADD: return checked(op, "llvm.sadd.with.overflow", a, b);
  case PRIM_SUBTRACT: return checked(op, "llvm.ssub.with.overflow", a, b);
  case PRIM_MULTIPLY: return checked(op, "llvm.smul.with.overflow", a, b);
  case PRIM_NEGATE: return checked(op, "llvm.ssub.with.overflow", like(a, 0), a);
  case PRIM_ABS:
    check_overflow(g, op->at, compare_with(g, LLVMIntNE, a, INT64_MIN), like(a, 0), a);
    return intrinsic(g, "llvm.abs", REFS(a, integer(g->i1, true)));
  case PRIM_DIVIDE:
  case PRIM_QUOTIENT:
  case PRIM_REMAINDER:
  case PRIM_MODULO: return divide(op, a, b);
  default: return total_int_operator(g, op->id, a, b, true);
  }
}

static Val val_of_machine(Gen *g, Ref result) {
  if (LLVMTypeOf(result) == g->i1) return val_bool(g, result);
  return val_of(g, LLVMTypeOf(result) == g->f64 ? KIND_FLOAT : KINDS_INT, result);
}

static bool compares(PrimId id) {
  return id == PRIM_LESS || id == PRIM_LESS_OR_EQUAL || id == PRIM_NUMBER_EQUAL;
}

// `v` is an integer or a float. A comparison is exact, so it takes only an integer that converts
// so.
static Ref float_operand(Operation *op, Val v, Kinds kinds) {
  Gen *g = op->g;
  v = narrowed(g, v, kinds);
  if (v.type->kinds == KIND_FLOAT) return as_float(g, v);
  Ref n = as_int(g, v), is_float = has_kinds(g, v, KIND_FLOAT);
  const int64_t exact = INT64_C(1) << 53;
  if (compares(op->id))
    need(op,
         either(g, is_float, compare_with(g, LLVMIntULE, with(g, LLVMAdd, n, exact), 2 * exact)));
  return choose(g, is_float, as_float(g, v), cast(g, LLVMSIToFP, n, g->f64));
}

static bool has_float_case(PrimId id) {
  return id != PRIM_QUOTIENT && id != PRIM_REMAINDER && id != PRIM_MODULO && id != PRIM_IS_ODD;
}

static Ref operands_are(Operation *op, Kinds kinds) {
  return both(op->g, has_kinds(op->g, op->a, kinds), has_kinds(op->g, op->b, kinds));
}

static void emit_float_case(Operation *op, Kinds a, Kinds b) {
  Gen *g = op->g;
  Ref left = float_operand(op, op->a, a), right = float_operand(op, op->b, b);
  merge_add(g, &op->result, val_of_machine(g, float_operator(g, op->id, left, right)));
}

static void emit_fast_cases(Operation *op) {
  Gen *g = op->g;
  Kinds a = op->a.type->kinds, b = op->b.type->kinds, all = a | b;
  // Mixing is worth code in line only where the operands are known to be numbers.
  bool mixes = !(a & b & ~KINDS_NUMBER) || !(a & KIND_FLOAT) || !(b & KIND_FLOAT);
  Kinds floats = KIND_FLOAT | (mixes ? KINDS_INT : 0);
  bool by_float = all & KIND_FLOAT && a & floats && b & floats && has_float_case(op->id);
  if (a & KINDS_INT && b & KINDS_INT) {
    BasicBlock other = NULL;
    if (by_float)
      other = when(g, operands_are(op, KINDS_INT), EVEN_ODDS);
    else
      need(op, operands_are(op, KINDS_INT));
    merge_add(g, &op->result, val_of_machine(g, int_case(op, as_int(g, op->a), as_int(g, op->b))));
    if (other) enter(g, other);
  } else if (!by_float) {
    jump(g, op->slow = new_block(g));
  }
  if (!by_float) return;
  // Choosing between a float and a converted integer would lengthen every chain of operations.
  Kinds left = a & KIND_FLOAT ? KIND_FLOAT : KINDS_INT,
        right = b & KIND_FLOAT ? KIND_FLOAT : KINDS_INT;
  if (mixes && (a & floats & ~left || b & floats & ~right)) {
    BasicBlock mixed =
        when(g, both(g, has_kinds(g, op->a, left), has_kinds(g, op->b, right)), LIKELY);
    emit_float_case(op, left, right);
    enter(g, mixed);
  }
  need(op, operands_are(op, floats));
  emit_float_case(op, floats, floats);
}

static void emit_slow_case(Operation *op) {
  Gen *g = op->g;
  const Prim *prim = prim_row(op->id);
  enter(g, op->slow);
  if (g->frame->bail) return jump(g, g->frame->bail);
  check_kinds(g, op->at, op->a, prim->params[0].kinds);
  if (prim->param_count == 2) check_kinds(g, op->at, op->b, prim->params[1].kinds);
  set_site(g, op->at);
  Ref args[] = {as_int(g, op->a), op->a.tag, as_int(g, op->b), op->b.tag};
  Ref result = call_c(g, slow_paths[op->id], runtime_value_type(g), 2 * prim->param_count, args);
  merge_add(g, &op->result, from_runtime(g, op->result.types[0], result));
}

static void take_other_if_unset(Operation *op, Val *operand, const Val *other) {
  Gen *g = op->g;
  if (!(operand->type->kinds & prim_row(op->id)->params[0].kinds & KIND_UNSET)) return;
  BasicBlock is_set = when(g, has_kinds(g, *operand, KIND_UNSET), UNLIKELY);
  Val result = check_kinds(g, op->at, *other, KINDS_NUMBER | KIND_UNSET);
  retain(g, result);
  merge_add(g, &op->result, result);
  enter(g, is_set);
  *operand = narrowed(g, *operand, ~(Kinds)KIND_UNSET);
}

Val emit_arithmetic(Gen *g, const Origin *at, PrimId id, Val *args) {
  const Prim *prim = prim_row(id);
  Operation op = {g, at, id, args[0], args[prim->param_count - 1], {0}, NULL};
  Kinds allowed = prim->params[0].kinds, kinds = kinds_named(prim->result);
  if (!kinds) kinds = arithmetic_result(id, op.a.type->kinds & allowed, op.b.type->kinds & allowed);
  op.result = merge_of(g, type_of(g->cx, kinds & KINDS_INT ? kinds | KINDS_INT : kinds));
  take_other_if_unset(&op, &op.a, &op.b);
  take_other_if_unset(&op, &op.b, &op.a);
  emit_fast_cases(&op);
  if (op.slow) emit_slow_case(&op);
  return merge_end(g, &op.result);
}

static Ref arithmetic_shift(Gen *g, const Origin *at, Ref a, Ref count) {
  Ref is_left = compare_with(g, LLVMIntSGE, count, 0);
  Ref size = choose(g, is_left, count, LLVMBuildNeg(g->builder, count, ""));
  Ref places = choose(g, compare_with(g, LLVMIntULT, size, 63), size, like(size, 63));
  Ref right = binary(g, LLVMAShr, a, places);
  if (is_left == like(is_left, false)) return right;
  Ref left = logical_shift(g, a, count);
  Ref fits =
      either(g, invert(g, is_left), compare(g, LLVMIntEQ, binary(g, LLVMAShr, left, places), a));
  check_overflow(g, at, fits, a, count);
  return choose(g, is_left, left, right);
}

static Val float_to_int(Gen *g, const Origin *at, Val v) {
  Ref x = as_float(g, v);
  Ref in_range = both(g, compare_floats(g, LLVMRealOGE, x, real(g->f64, -0x1p63)),
                      compare_floats(g, LLVMRealOLT, x, real(g->f64, 0x1p63)));
  Ref is_whole = compare_floats(g, LLVMRealOEQ, float_operator(g, PRIM_FLOOR, x, NULL), x);
  check_type(g, at, both(g, in_range, is_whole), "a whole number that does not overflow 64 bits",
             v);
  return val_of(g, KINDS_INT, cast(g, LLVMFPToSI, x, g->i64));
}

static Val int_to_char(Gen *g, const Origin *at, Val v) {
  Ref code = as_int(g, v);
  Ref is_surrogate = compare_with(g, LLVMIntULT, with(g, LLVMSub, code, 0xd800), 0x800);
  check_type(g, at, both(g, compare_with(g, LLVMIntULE, code, 0x10ffff), invert(g, is_surrogate)),
             "a Unicode scalar value", v);
  return val_of(g, KIND_CHAR, code);
}

Val emit_number_prim(Gen *g, const Expr *e, Val *args) {
  if (!e->arg_count) return (Val){0};
  Val a = args[0], b = args[e->arg_count - 1];
  switch (e->prim.id) {
  case PRIM_FLOAT_TO_INT: return float_to_int(g, e->at, a);
  case PRIM_INT_TO_CHAR: return int_to_char(g, e->at, a);
  case PRIM_CHAR_TO_INT: return val_of(g, KINDS_INT, a.bits);
  case PRIM_ARITHMETIC_SHIFT:
    return val_of(g, KINDS_INT, arithmetic_shift(g, e->at, as_int(g, a), as_int(g, b)));
  case PRIM_CHECK_BYTE:
    if (a.type->kinds != KIND_BYTE)
      check_type(g, e->at, compare_with(g, LLVMIntULE, as_int(g, a), UINT8_MAX),
                 "a byte, from 0 to 255", a);
    return val_of(g, KIND_BYTE, a.bits);
  default: break;
  }
  Kinds kinds = prim_row(e->prim.id)->params[0].kinds;
  Ref result = NULL;
  if (kinds == KIND_FLOAT) result = float_operator(g, e->prim.id, as_float(g, a), as_float(g, b));
  if (kinds == KINDS_INT)
    result = total_int_operator(g, e->prim.id, as_int(g, a), as_int(g, b), true);
  return result ? val_of_machine(g, result) : (Val){0};
}
