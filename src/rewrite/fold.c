// Primitives whose results are evident. One that would fail is left to fail when it runs.
#include "ir/type.h"
#include "rewrite/simplifier.h"

static bool divide(PrimId id, int64_t a, int64_t b, int64_t *result) {
  if (b == 0 || b == -1) return false;
  int64_t remainder = a % b;
  if (id == PRIM_MODULO && remainder && (remainder < 0) != (b < 0)) remainder += b;
  *result = id == PRIM_REMAINDER || id == PRIM_MODULO ? remainder : a / b;
  return id != PRIM_DIVIDE || remainder == 0;
}

static bool integer_result(PrimId id, int64_t a, int64_t b, int64_t *result) {
  switch (id) {
  case PRIM_ADD: return !__builtin_add_overflow(a, b, result);
  case PRIM_SUBTRACT: return !__builtin_sub_overflow(a, b, result);
  case PRIM_MULTIPLY: return !__builtin_mul_overflow(a, b, result);
  case PRIM_DIVIDE:
  case PRIM_QUOTIENT:
  case PRIM_REMAINDER:
  case PRIM_MODULO: return divide(id, a, b, result);
  case PRIM_MIN: *result = MIN(a, b); return true;
  case PRIM_MAX: *result = MAX(a, b); return true;
  case PRIM_BIT_AND: *result = a & b; return true;
  case PRIM_BIT_OR: *result = a | b; return true;
  case PRIM_BIT_XOR: *result = a ^ b; return true;
  case PRIM_ARITHMETIC_SHIFT:
    return b >= 0 && b < 63 && !__builtin_mul_overflow(a, (int64_t)1 << b, result);
  default: return false;
  }
}

static Expr *fold_integers(Ctx *cx, PrimId id, int64_t a, int64_t b) {
  if (id == PRIM_LESS) return ir_bool(cx, a < b);
  if (id == PRIM_LESS_OR_EQUAL) return ir_bool(cx, a <= b);
  if (id == PRIM_NUMBER_EQUAL) return ir_bool(cx, a == b);
  int64_t result = 0;
  return integer_result(id, a, b, &result) ? ir_int(cx, result) : NULL;
}

static Expr *fold_integer(Ctx *cx, PrimId id, int64_t a) {
  if (id == PRIM_IS_ODD) return ir_bool(cx, a & 1);
  if (id == PRIM_TO_FLOAT) return ir_const(cx, (Datum){.kind = DATUM_FLOAT, .real = (double)a});
  if (id == PRIM_NEGATE || (id == PRIM_ABS && a < 0)) return fold_integers(cx, PRIM_SUBTRACT, 0, a);
  bool keeps_it = id == PRIM_ABS || id == PRIM_FLOOR || id == PRIM_CEILING || id == PRIM_ROUND ||
                  id == PRIM_TRUNCATE;
  return keeps_it ? ir_int(cx, a) : NULL;
}

// Floats are left to LLVM, which folds them once their types are known.
static Expr *fold_arithmetic(Ctx *cx, const Expr *e) {
  int64_t a = 0, b = 0;
  if (e->arg_count == 0 || e->arg_count > 2 || !ir_is_int(e->args[0], &a)) return NULL;
  if (e->arg_count == 1) return fold_integer(cx, e->prim.id, a);
  return ir_is_int(e->args[1], &b) ? fold_integers(cx, e->prim.id, a, b) : NULL;
}

static Expr *fold_kind_test(Ctx *cx, const Expr *atom, Kinds wanted) {
  Kinds kinds = evident_kinds(atom);
  return !(kinds & wanted) ? ir_bool(cx, false) : !(kinds & ~wanted) ? ir_bool(cx, true) : NULL;
}

static Expr *fold_equality(Ctx *cx, const Expr *a, const Expr *b) {
  const Kinds singletons = KINDS_BOOL | KIND_VOID | KIND_EOF | KIND_UNSET | KIND_NULL;
  Kinds shared = evident_kinds(a) & evident_kinds(b);
  if (!shared) return ir_bool(cx, false);
  if (a->kind != EXPR_CONST || b->kind != EXPR_CONST) return NULL;
  const Datum *x = a->constant, *y = b->constant;
  if (shared & KINDS_INT) return ir_bool(cx, x->integer == y->integer);
  if (shared == KIND_CHAR) return ir_bool(cx, x->character == y->character);
  if (shared & (KIND_SYMBOL | KIND_KEYWORD)) return ir_bool(cx, x->symbol.name == y->symbol.name);
  return shared & singletons ? ir_bool(cx, true) : NULL;
}

static Expr *part(Ctx *cx, const Expr *structure, int index) {
  return shared_atom(arena_copy(cx, structure->args[index], sizeof(Expr)));
}

static Expr *fold_list(Ctx *cx, const Expr *e) {
  const Expr *list = e->args[0], *value = evident_value(list);
  PrimId id = e->prim.id;
  if ((id == PRIM_CAR || id == PRIM_CDR) && ir_is_prim(value, PRIM_CONS))
    return part(cx, value, id == PRIM_CDR);
  int length = evident_length(list);
  int64_t index = 0;
  if (length < 0) return NULL;
  if (id == PRIM_LENGTH) return ir_int(cx, length);
  if (id == PRIM_CDR) return length == 1 ? ir_null(cx) : NULL;
  if (id == PRIM_LIST_ELEMENT && !ir_is_int(e->args[1], &index)) return NULL;
  return index >= 0 && index < length ? shared_atom(evident_element(cx, list, (int)index)) : NULL;
}

static Expr *fold_struct(Ctx *cx, const Expr *e) {
  const Expr *value = evident_value(e->args[0]);
  bool is_test = e->prim.id == PRIM_STRUCT_IS;
  if (!ir_is_prim(value, PRIM_STRUCT_NEW))
    return is_test && !(evident_kinds(e->args[0]) & KIND_STRUCT) ? ir_bool(cx, false) : NULL;
  bool fits = struct_descends(value->prim.info, e->prim.info);
  if (is_test) return ir_bool(cx, fits);
  return fits && !e->prim.info->is_mutable[e->prim.index] ? part(cx, value, e->prim.index) : NULL;
}

static Expr *folded(Ctx *cx, const Expr *e) {
  switch (e->prim.id) {
  case PRIM_IS: return fold_kind_test(cx, e->args[0], (Kinds)e->prim.index);
  case PRIM_CHECK: return evident_kinds(e->args[0]) & ~(Kinds)e->prim.index ? NULL : e->args[0];
  case PRIM_EQ:
  case PRIM_EQV:
  case PRIM_EQUAL: return fold_equality(cx, e->args[0], e->args[1]);
  case PRIM_TAKES_KEYWORDS: {
    const Lambda *lambda = evident_lambda(e->args[0]);
    return lambda ? ir_bool(cx, lambda->takes_keywords) : NULL;
  }
  case PRIM_weft_accepts:
  case PRIM_weft_accepts_at_least: {
    bool answer = false;
    return ir_answers_arity(e, evident_lambda(e->args[0]), &answer) ? ir_bool(cx, answer) : NULL;
  }
  case PRIM_CAR:
  case PRIM_CDR:
  case PRIM_LENGTH:
  case PRIM_LIST_ELEMENT: return fold_list(cx, e);
  case PRIM_STRUCT_IS:
  case PRIM_STRUCT_REF: return fold_struct(cx, e);
  case PRIM_VALUES: return e->arg_count == 1 ? e->args[0] : NULL;
  case PRIM_CHAR_TO_INT:
    return e->args[0]->kind == EXPR_CONST && e->args[0]->constant->kind == DATUM_CHAR
               ? ir_int(cx, e->args[0]->constant->character)
               : NULL;
  default: return fold_arithmetic(cx, e);
  }
}

Expr *fold_prim(Simplifier *s, Expr *e) {
  Expr *value = folded(s->cx, e);
  s->changed |= value != NULL;
  return value ? value : e;
}
