// Primitives: the checks of their operands, calls into the runtime, and tests of equality.
#include "codegen/emit.h"

#include <string.h>

// How C holds a value of these kinds, as prims.def lays down; NULL for a WeftValue.
static LLVMTypeRef c_type(Gen *g, const char *word, Kinds kinds) {
  const Kinds pointers = KIND_STRING | KIND_SYMBOL | KIND_KEYWORD | KIND_BYTES | KIND_VECTOR |
                         KIND_HASH | KIND_SET | KIND_PORT | KIND_REGEXP | KIND_HANDLE;
  if (word && strchr(word, '|')) return NULL;
  if (kinds == KINDS_INT || kinds == KIND_BYTE || kinds == KIND_CHAR) return g->i64;
  if (kinds == KIND_FLOAT) return g->f64;
  if (kinds == KINDS_BOOL) return g->i8;
  bool is_table = kinds == (KIND_HASH | KIND_SET);
  return is_table || (kinds & pointers && !(kinds & (kinds - 1))) ? g->pointer : NULL;
}

static LLVMTypeRef c_result_type(Gen *g, const Prim *prim) {
  if (g_str_equal(prim->result, "never") || g_str_equal(prim->result, "void")) return g->none;
  bool is_same = g_str_equal(prim->result, "same");
  LLVMTypeRef type =
      c_type(g, prim->result, is_same ? prim->params[0].kinds : kinds_named(prim->result));
  return type ? type : runtime_value_type(g);
}

static Val call_runtime(Gen *g, const Expr *e, const Val *args) {
  const Prim *prim = prim_row(e->prim.id);
  Ref words[2 * e->arg_count + 1], *word = words;
  for (int i = 0; i < e->arg_count; i++) {
    LLVMTypeRef type = c_type(g, NULL, prim->params[i].kinds);
    if (type == g->i8)
      *word++ = args[i].tag;
    else
      *word++ = type == g->f64       ? as_float(g, args[i])
                : type == g->pointer ? as_pointer(g, args[i])
                                     : as_int(g, args[i]);
    if (!type) *word++ = args[i].tag;
  }
  if (prim->effects & (FX_FAIL | FX_RAISE | FX_IO)) set_site(g, e->at);
  LLVMTypeRef type = c_result_type(g, prim);
  Ref result = call_c(g, prim->function, type, (int)(word - words), words);
  if (g_str_equal(prim->result, "never")) add_attribute(g, LLVMGetCalledValue(result), "cold");
  if (type == g->none) return val_void(g);
  if (type == g->i8) return val_bool(g, resize(g, result, g->i1, false));
  if (type == runtime_value_type(g)) return from_runtime(g, e->type, result);
  return val_tagged(g, e->type, e->arg_count ? args[0].tag : NULL, result);
}

static Ref is_identical(Gen *g, Val a, Val b) {
  Ref same_tag = compare(g, LLVMIntEQ, a.tag, b.tag);
  Kinds common = a.type->kinds & b.type->kinds;
  if (!(common & ~(Kinds)KINDS_NO_PAYLOAD)) return same_tag;
  Ref same_bits =
      LLVMBuildFreeze(g->builder, compare(g, LLVMIntEQ, as_int(g, a), as_int(g, b)), "");
  return both(g, either(g, same_bits, has_kinds(g, narrowed(g, a, common), KINDS_NO_PAYLOAD)),
              same_tag);
}

// Values of the `deep` kinds may be equal without being identical, and go to the runtime.
static Val equality(Gen *g, Val a, Val b, Kinds deep, const char *function) {
  Ref identical = is_identical(g, a, b);
  deep &= a.type->kinds & b.type->kinds;
  if (!deep) return val_bool(g, identical);
  Merge merge = merge_of(g, type_of(g->cx, KINDS_BOOL));
  Ref both_deep = both(g, has_kinds(g, a, deep), has_kinds(g, b, deep));
  BasicBlock settled = when(g, both(g, invert(g, identical), both_deep), EVEN_ODDS);
  Ref equal = call_c(g, function, g->i8, REFS(as_int(g, a), a.tag, as_int(g, b), b.tag));
  merge_add(g, &merge, val_bool(g, resize(g, equal, g->i1, false)));
  enter(g, settled);
  merge_add(g, &merge, val_bool(g, identical));
  return merge_end(g, &merge);
}

static Val black_box(Gen *g, Val v, const Type *type) {
  Ref parts[2], *cursor = parts, *end = to_parts(g, v, type, parts);
  for (Ref *part = parts; part < end; part++)
    *part =
        assembly(g, "", LLVMTypeOf(*part) == g->f64 ? "=x,0,~{memory}" : "=r,0,~{memory}", 1, part);
  return from_parts(g, type, &cursor);
}

static Val emit_control_prim(Gen *g, const Expr *e, Val *args) {
  const Kinds eqv_kinds = KIND_FLOAT | KIND_FRACTION | KIND_PROCEDURE;
  switch (e->prim.id) {
  case PRIM_IS: return val_bool(g, has_kinds(g, args[0], e->prim.index));
  case PRIM_CHECK: return check_kinds(g, e->at, args[0], e->prim.index);
  case PRIM_EQ: return equality(g, args[0], args[1], KIND_PROCEDURE, "weft_eqv");
  case PRIM_EQV: return equality(g, args[0], args[1], eqv_kinds, "weft_eqv");
  case PRIM_EQUAL: return equality(g, args[0], args[1], eqv_kinds | KINDS_COUNTED, "weft_equal");
  case PRIM_BLACK_BOX: return black_box(g, args[0], e->type);
  case PRIM_VALUES:
    if (e->arg_count == 1) return args[0];
    return (Val){e->type, .items = arena_copy(g->cx, args, e->arg_count * sizeof *args)};
  case PRIM_LIST_VALUES:
    return val_tagged(g, e->type, integer(g->i32, WEFT_VALUES),
                      new_record(g, WEFT_SHAPE_BOX, 1, args));
  case PRIM_BAD_CALL:
    set_site(g, e->at);
    call_c(g, "weft_fail_call", g->none, REFS(as_int(g, args[0]), args[0].tag, as_int(g, args[1])));
    return val_never(g);
  case PRIM_UNREACHABLE: return val_never(g);
  default: return (Val){0};
  }
}

Val apply_prim(Gen *g, const Expr *e, Val *args) {
  static Val (*const families[])(Gen *, const Expr *, Val *) = {emit_object_prim, emit_list_prim,
                                                                emit_array_prim,  emit_control_prim,
                                                                emit_task_prim,   emit_number_prim};
  const Prim *prim = prim_row(e->prim.id);
  if (is_generic_arithmetic(e->prim.id)) return emit_arithmetic(g, e->at, e->prim.id, args);
  bool counts = e->prim.id == PRIM_RETAIN || e->prim.id == PRIM_RELEASE;
  for (int i = 0; i < e->arg_count && !counts; i++) {
    args[i] = check_kinds(g, e->at, args[i], prim_param(prim, i)->kinds);
    if (type_is_never(args[i].type)) return val_never(g);
  }
  if (prim->function) return call_runtime(g, e, args);
  Val result = {0};
  for (size_t i = 0; !result.type; i++) {
    g_assert(i < G_N_ELEMENTS(families));
    result = families[i](g, e, args);
  }
  return result;
}

Val emit_prim(Gen *g, const Expr *e) {
  Val args[e->arg_count + 1];
  for (int i = 0; i < e->arg_count; i++) args[i] = emit_atom(g, e->args[i]);
  Val result = (e->prim.racing ? emit_racing_prim : apply_prim)(g, e, args);
  return type_is_never(e->type) || type_is_never(result.type) ? val_never(g)
                                                              : convert(g, result, e->type);
}
