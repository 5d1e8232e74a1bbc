// How a value of each type is held in registers, and how paths that give values meet.
#include "codegen/emit.h"

// The tag of each kind, by its bit. A list has this tag or a greater one.
static const uint8_t kind_tags[] = {
    WEFT_FALSE, WEFT_TRUE,   WEFT_VOID,   WEFT_EOF,    WEFT_UNSET,     WEFT_NULL,       WEFT_INT,
    WEFT_INT,   WEFT_FLOAT,  WEFT_CHAR,   WEFT_SYMBOL, WEFT_KEYWORD,   WEFT_FRACTION,   WEFT_STRING,
    WEFT_BYTES, WEFT_VECTOR, WEFT_BOX,    WEFT_STRUCT, WEFT_PROCEDURE, WEFT_HASH,       WEFT_SET,
    WEFT_PORT,  WEFT_REGEXP, WEFT_HANDLE, WEFT_VALUES, WEFT_IMPROPER,  WEFT_FIRST_LIST,
};

static uint64_t tags_of(Kinds kinds) {
  uint64_t tags = 0;
  for (; kinds; kinds &= kinds - 1) tags |= UINT64_C(1) << kind_tags[__builtin_ctz(kinds)];
  return tags;
}

// The one tag that values of this type have, or -1.
static int known_tag(const Type *type) {
  if (type->kinds & KIND_LIST) {
    int length = type_fixed_length(type);
    return length < 0 ? -1 : WEFT_LIST_BASE + 2 * length + 1;
  }
  uint64_t tags = tags_of(type->kinds);
  return !tags ? WEFT_VOID : tags & (tags - 1) ? -1 : __builtin_ctzll(tags);
}

static bool has_payload(const Type *type) { return type->kinds & ~(Kinds)KINDS_NO_PAYLOAD; }

static LLVMTypeRef payload_type(Gen *g, const Type *type) {
  Kinds kinds = type->kinds & ~(Kinds)KINDS_NO_PAYLOAD;
  if (kinds == KIND_FLOAT) return g->f64;
  return kinds & (KINDS_INT | KIND_FLOAT | KIND_CHAR) ? g->i64 : g->pointer;
}

static Ref reinterpret(Gen *g, Ref bits, LLVMTypeRef type) {
  if (!bits) return LLVMConstNull(type);
  LLVMTypeRef from = LLVMTypeOf(bits);
  if (from == type) return bits;
  if (from != g->i64) bits = cast(g, from == g->f64 ? LLVMBitCast : LLVMPtrToInt, bits, g->i64);
  return type == g->i64 ? bits : cast(g, type == g->f64 ? LLVMBitCast : LLVMIntToPtr, bits, type);
}

Ref as_int(Gen *g, Val v) { return reinterpret(g, v.bits, g->i64); }
Ref as_float(Gen *g, Val v) { return reinterpret(g, v.bits, g->f64); }
Ref as_pointer(Gen *g, Val v) { return reinterpret(g, v.bits, g->pointer); }

Val val_tagged(Gen *g, const Type *type, Ref tag, Ref bits) {
  int known = known_tag(type);
  return (Val){type, known < 0 ? tag : integer(g->i32, known), has_payload(type) ? bits : NULL,
               NULL};
}

Val val_of(Gen *g, Kinds kinds, Ref bits) {
  return val_tagged(g, type_of(g->cx, kinds), NULL, bits);
}

Val val_bool(Gen *g, Ref test) {
  return val_tagged(g, type_of(g->cx, KINDS_BOOL), resize(g, test, g->i32, false), NULL);
}

Val val_void(Gen *g) { return val_of(g, KIND_VOID, NULL); }

Val val_never(Gen *g) {
  LLVMBuildUnreachable(g->builder);
  enter(g, new_block(g));
  return val_of(g, 0, NULL);
}

// One comparison, if the tags of `yes` form a range with none of `no` in it.
static Ref in_tag_range(Gen *g, Ref tag, uint64_t yes, uint64_t no) {
  int low = __builtin_ctzll(yes), high = 63 - __builtin_clzll(yes);
  if (no >> low & ((UINT64_C(2) << (high - low)) - 1)) return NULL;
  if (high == WEFT_FIRST_LIST) return compare_with(g, LLVMIntUGE, tag, low);
  if (low == high) return compare_with(g, LLVMIntEQ, tag, low);
  return compare_with(g, LLVMIntULE, with(g, LLVMSub, tag, low), high - low);
}

Ref has_kinds(Gen *g, Val v, Kinds kinds) {
  uint64_t yes = tags_of(v.type->kinds & kinds), no = tags_of(v.type->kinds & ~kinds) & ~yes;
  if (!yes || !no) return integer(v.tag ? shaped_like(g->i1, LLVMTypeOf(v.tag)) : g->i1, !no);
  Ref test = in_tag_range(g, v.tag, yes, no);
  if (test) return test;
  if ((test = in_tag_range(g, v.tag, no, yes))) return invert(g, test);
  Ref bit = intrinsic(g, "llvm.umin", REFS(v.tag, like(v.tag, WEFT_FIRST_LIST)));
  LLVMTypeRef wide = shaped_like(g->i64, LLVMTypeOf(bit));
  Ref shifted = binary(g, LLVMLShr, integer(wide, (int64_t)yes), resize(g, bit, wide, false));
  return resize(g, shifted, shaped_like(g->i1, wide), false);
}

Ref is_true(Gen *g, Val v) { return invert(g, has_kinds(g, v, KIND_FALSE)); }

bool val_is_constant(Val v) {
  return !v.items && LLVMIsConstant(v.tag) && (!v.bits || LLVMIsConstant(v.bits));
}

static Val box_values(Gen *g, Val tuple, const Type *type) {
  const Type *any_list = type_of(g->cx, KINDS_LIST);
  Val list = val_of(g, KIND_NULL, NULL);
  for (int i = tuple.type->value_count; i--;) list = emit_cons(g, tuple.items[i], list, any_list);
  return val_tagged(g, type, integer(g->i32, WEFT_VALUES), new_record(g, WEFT_SHAPE_BOX, 1, &list));
}

static Val unbox_values(Gen *g, Val boxed, const Type *type) {
  const Type *any_list = type_of(g->cx, KINDS_LIST);
  Val tuple = {type, .items = NEW_ARRAY(g->cx, Val, type->value_count)};
  Val list = load_place(g, field_place(g, as_pointer(g, boxed), 0), any_list);
  for (int i = 0; i < type->value_count; i++) {
    retain(g, tuple.items[i] = emit_car(g, list, type->values[i]));
    list = emit_cdr(g, list, any_list);
  }
  release(g, boxed);
  return tuple;
}

Val convert(Gen *g, Val v, const Type *type) {
  if (v.type == type) return v;
  if (type_is_tuple(v.type) && type_is_tuple(type)) {
    Val tuple = {type, .items = NEW_ARRAY(g->cx, Val, type->value_count)};
    for (int i = 0; i < type->value_count; i++)
      tuple.items[i] = convert(g, v.items[i], type->values[i]);
    return tuple;
  }
  if (type_is_tuple(type)) return unbox_values(g, v, type);
  return type_is_tuple(v.type) ? box_values(g, v, type) : val_tagged(g, type, v.tag, v.bits);
}

Val narrowed(Gen *g, Val v, Kinds kinds) {
  return convert(g, v, type_restrict(g->cx, v.type, kinds));
}

int part_count(const Type *type) {
  if (!type_is_tuple(type)) return (known_tag(type) < 0) + has_payload(type);
  int count = 0;
  for (int i = 0; i < type->value_count; i++) count += part_count(type->values[i]);
  return count;
}

LLVMTypeRef *part_types(Gen *g, const Type *type, LLVMTypeRef *out) {
  if (type_is_tuple(type)) {
    for (int i = 0; i < type->value_count; i++) out = part_types(g, type->values[i], out);
    return out;
  }
  if (has_payload(type)) *out++ = payload_type(g, type);
  if (known_tag(type) < 0) *out++ = g->i32;
  return out;
}

Ref *to_parts(Gen *g, Val v, const Type *type, Ref *out) {
  v = convert(g, v, type);
  if (type_is_tuple(type)) {
    for (int i = 0; i < type->value_count; i++) out = to_parts(g, v.items[i], type->values[i], out);
    return out;
  }
  if (has_payload(type)) *out++ = reinterpret(g, v.bits, payload_type(g, type));
  if (known_tag(type) < 0) *out++ = v.tag;
  return out;
}

Val from_parts(Gen *g, const Type *type, Ref **parts) {
  if (type_is_tuple(type)) {
    Val tuple = {type, .items = NEW_ARRAY(g->cx, Val, type->value_count)};
    for (int i = 0; i < type->value_count; i++)
      tuple.items[i] = from_parts(g, type->values[i], parts);
    return tuple;
  }
  Ref bits = has_payload(type) ? *(*parts)++ : NULL;
  return val_tagged(g, type, known_tag(type) < 0 ? *(*parts)++ : NULL, bits);
}

LLVMTypeRef runtime_value_type(Gen *g) {
  return LLVMStructTypeInContext(g->context, (LLVMTypeRef[]){g->i64, g->i32}, 2, false);
}

Val from_runtime(Gen *g, const Type *type, Ref value) {
  return val_tagged(g, type, member(g, value, 1), member(g, value, 0));
}

Val load_place(Gen *g, Place place, const Type *type) {
  Ref tag = known_tag(type) < 0 ? load(g, g->i32, place.tag, place.memory) : NULL;
  Ref bits = has_payload(type) ? load(g, payload_type(g, type), place.bits, place.memory) : NULL;
  return val_tagged(g, type, tag, bits);
}

void store_place(Gen *g, Place place, Val v) {
  store(g, v.tag, place.tag, place.memory);
  if (v.bits) store(g, v.bits, place.bits, place.memory);
}

void update_place(Gen *g, Place place, Val v, const Type *type) {
  if (known_tag(type) < 0) store(g, v.tag, place.tag, place.memory);
  if (v.bits) store(g, reinterpret(g, v.bits, payload_type(g, type)), place.bits, place.memory);
}

Merge merge_of(Gen *g, const Type *type) {
  return (Merge){.count = 1, .types = arena_copy(g->cx, &type, sizeof(Type *))};
}

void merge_add_all(Gen *g, Merge *merge, const Val *values) {
  int count = 0;
  for (int i = 0; i < merge->count; i++) count += part_count(merge->types[i]);
  Ref parts[count + 1], *end = parts;
  for (int i = 0; i < merge->count; i++) end = to_parts(g, values[i], merge->types[i], end);
  BasicBlock from = current_block(g);
  if (merge->block) {
    for (int i = 0; i < count; i++) phi_add(g, merge->phis[i], parts[i]);
  } else {
    enter(g, merge->block = new_block(g));
    merge->phis = NEW_ARRAY(g->cx, Ref, count);
    for (int i = 0; i < count; i++) merge->phis[i] = phi(g, parts[i], from);
    enter(g, from);
  }
  jump(g, merge->block);
}

void merge_add(Gen *g, Merge *merge, Val v) {
  if (type_is_never(v.type) || type_is_never(merge->types[0]))
    LLVMBuildUnreachable(g->builder);
  else
    merge_add_all(g, merge, &v);
}

void merge_enter(Gen *g, Merge *merge, Val *values) {
  enter(g, merge->block);
  Ref *parts = merge->phis;
  for (int i = 0; i < merge->count; i++) values[i] = from_parts(g, merge->types[i], &parts);
}

Val merge_end(Gen *g, Merge *merge) {
  Val v = val_of(g, 0, NULL);
  if (merge->block)
    merge_enter(g, merge, &v);
  else
    enter(g, new_block(g));
  return v;
}
