// Records: boxes, structs and closures.
#include "codegen/emit.h"

static size_t pair_offset(int index) {
  return sizeof(WeftRecord) + index / 2 * sizeof(WeftFieldPair);
}

size_t field_tag_offset(int index) {
  return pair_offset(index) + offsetof(WeftFieldPair, tags) + index % 2 * sizeof(uint32_t);
}

size_t field_payload_offset(int index) {
  return pair_offset(index) + offsetof(WeftFieldPair, payloads) + index % 2 * sizeof(int64_t);
}

Place field_place(Gen *g, Ref record, int index) {
  return (Place){offset(g, record, field_tag_offset(index)),
                 offset(g, record, field_payload_offset(index)), MEMORY_FIELD};
}

Ref shape_of(Gen *g, Ref object) {
  return load(g, g->i32, offset(g, object, offsetof(WeftObject, shape)), MEMORY_COUNT);
}

void overwrite(Gen *g, Ref object, Place place, const Type *held, Val v) {
  if (object && g->cx->options.parallel && type_is_counted(v.type)) {
    Ref is_shared = compare_with(g, LLVMIntSLT, load(g, g->i32, object, MEMORY_COUNT), 0);
    BasicBlock done = when(g, is_shared, UNLIKELY);
    call_seldom(g, "weft_share", g->none, REFS(as_int(g, v), v.tag));
    continue_in(g, done);
  }
  Val old = type_is_counted(held) ? load_place(g, place, held) : val_void(g);
  update_place(g, place, v, held);
  release(g, old);
}

// ---- Slots and boxes ----

Place slot_place(Gen *g, const Var *slot) {
  Val addresses = var_value(g, slot);
  return (Place){addresses.tag, addresses.bits, MEMORY_ANY};
}

Val held_value(Gen *g, const Var *var) {
  return var->is_slot ? load_place(g, slot_place(g, var), slot_type(var)) : var_value(g, var);
}

void bind_slot(Gen *g, const Var *slot, Val initial) {
  LLVMTypeRef parts[] = {g->i64, g->i32};
  part_types(g, slot_type(slot), parts);
  bind_var(g, slot, (Val){slot->type, local(g, g->i32), local(g, parts[0]), NULL});
  update_place(g, slot_place(g, slot), initial, slot_type(slot));
}

// A step that codegen makes up has values for its operands, and no expressions.
static const Expr *first_operand(const Expr *e, ExprKind kind) {
  return e->args && e->arg_count && e->args[0]->kind == kind ? e->args[0] : NULL;
}

static const Var *slot_operand(const Expr *e) {
  const Expr *operand = first_operand(e, EXPR_VAR);
  return operand && operand->var->is_slot ? operand->var : NULL;
}

static const Type *box_content(Gen *g, Val box) {
  return type_of(g->cx, type_content_kinds(box.type, KIND_BOX));
}

static Val set_box(Gen *g, const Expr *e, Val *args) {
  const Var *slot = slot_operand(e);
  if (slot && e->prim.index == SLOT_MOVES) {
    update_place(g, slot_place(g, slot), args[1], slot_type(slot));
  } else if (slot) {
    overwrite(g, NULL, slot_place(g, slot), slot_type(slot), args[1]);
  } else {
    Ref box = as_pointer(g, args[0]);
    bool may_be_constant = args[0].type->wild;
    for (int i = 0; i < args[0].type->site_count; i++)
      may_be_constant |= args[0].type->sites[i]->is_constant;
    if (may_be_constant)
      check_type(g, e->at, compare_with(g, LLVMIntNE, load(g, g->i32, box, MEMORY_COUNT), 0),
                 "a mutable box", args[0]);
    overwrite(g, box, field_place(g, box, 0), box_content(g, args[0]), args[1]);
  }
  return val_void(g);
}

static Val accumulate(Gen *g, const Expr *e, Val operand) {
  const Var *slot = slot_operand(e);
  Val operands[2];
  operands[e->prim.swapped] = load_place(g, slot_place(g, slot), slot_type(slot));
  operands[!e->prim.swapped] = operand;
  const Expr step = {EXPR_PRIM, .arg_count = 2, .at = e->at, .type = slot_type(slot),
                     .prim.id = e->prim.index};
  overwrite(g, NULL, slot_place(g, slot), slot_type(slot), apply_prim(g, &step, operands));
  return val_void(g);
}

// ---- Structs and closures ----

// Whether `v` is a record of this kind, with a shape that `matches` accepts.
static Ref has_shape(Gen *g, Val v, Kinds kind, int count, const uint32_t *shapes) {
  Ref is_record = has_kinds(g, v, kind);
  BasicBlock before = current_block(g), done = when(g, is_record, EVEN_ODDS),
             inside = current_block(g);
  Ref shape = shape_of(g, as_pointer(g, v)), matches = integer(g->i1, false);
  for (int i = 0; i < count; i++)
    matches = either(g, matches, compare_with(g, LLVMIntEQ, shape, shapes[i]));
  continue_in(g, done);
  Ref result = phi(g, integer(g->i1, false), before);
  LLVMAddIncoming(result, &matches, &inside, 1);
  return result;
}

static Ref is_struct(Gen *g, Val v, const StructInfo *info) {
  bool is_wild = v.type->wild & KIND_STRUCT, needs_shape = is_wild;
  int candidates = is_wild ? (int)g->program->structs->len : v.type->site_count, count = 0;
  uint32_t shapes[candidates + 1];
  for (int i = 0; i < candidates; i++) {
    const Site *site = is_wild ? g->program->structs->pdata[i] : v.type->sites[i];
    if (struct_descends(site->info, info))
      shapes[count++] = site->shape;
    else
      needs_shape |= site->kind == KIND_STRUCT;
  }
  if (!count) return integer(g->i1, false);
  return needs_shape ? has_shape(g, v, KIND_STRUCT, count, shapes) : has_kinds(g, v, KIND_STRUCT);
}

static Val struct_field(Gen *g, const Expr *e, Val *args) {
  const StructInfo *info = e->prim.info;
  check_type(g, e->at, is_struct(g, args[0], info), arena_printf(g->cx, "a %s", info->name),
             args[0]);
  if (type_is_never(e->type)) return val_never(g);
  Ref record = as_pointer(g, args[0]);
  Place place = field_place(g, record, e->prim.index);
  if (e->prim.id == PRIM_STRUCT_REF) return load_place(g, place, e->type);
  overwrite(g, record, place, program_struct(g->cx, g->program, info)->cells[e->prim.index]->type,
            args[1]);
  return val_void(g);
}

static Val closure(Gen *g, const Expr *e, Val *args) {
  const Procedure *procedure = e->prim.procedure;
  bool is_fixed =
      !procedure->capture_count || (procedure->is_library && first_operand(e, EXPR_CONST));
  Ref record = procedure->capture_count ? NULL : g_hash_table_lookup(g->globals, procedure);
  if (!record)
    record = (is_fixed ? constant_record : new_record)(g, procedure->shape, e->arg_count, args);
  if (!procedure->capture_count) g_hash_table_insert(g->globals, (void *)procedure, record);
  return val_tagged(g, e->type, NULL, record);
}

static Ref is_closure(Gen *g, Val v, const Procedure *procedure) {
  if (v.type->procedure)
    return has_kinds(g, v, v.type->procedure == procedure ? KIND_PROCEDURE : 0);
  return has_shape(g, v, KIND_PROCEDURE, 1, &procedure->shape);
}

static Ref takes_keywords(Gen *g, Val v) {
  Ref test = integer(g->i1, false);
  FOR_EACH (const Procedure *, procedure, g->program->procedures) {
    if (procedure->lambda->takes_keywords) test = either(g, test, is_closure(g, v, procedure));
  }
  return test;
}

Place static_place(Gen *g, int index) {
  const Cell *cell = g->program->statics->pdata[index];
  Ref value = g_hash_table_lookup(g->globals, cell);
  if (!value)
    g_hash_table_insert(g->globals, (void *)cell,
                        value = global(g, LLVMConstNull(runtime_value_type(g)), false));
  return (Place){offset(g, value, offsetof(WeftValue, tag)), value, MEMORY_STATIC};
}

Val emit_object_prim(Gen *g, const Expr *e, Val *args) {
  const Var *slot = slot_operand(e);
  switch (e->prim.id) {
  case PRIM_RETAIN: retain(g, args[0]); return val_void(g);
  case PRIM_RELEASE:
    release(g, slot ? load_place(g, slot_place(g, slot), slot_type(slot)) : args[0]);
    return val_void(g);
  case PRIM_OPEN: return emit_open(g, e, args[0]);
  case PRIM_BOX: return val_tagged(g, e->type, NULL, new_record(g, WEFT_SHAPE_BOX, 1, args));
  case PRIM_UNBOX:
    if (slot) return convert(g, load_place(g, slot_place(g, slot), slot_type(slot)), e->type);
    return load_place(g, field_place(g, as_pointer(g, args[0]), 0), e->type);
  case PRIM_SET_BOX: return set_box(g, e, args);
  case PRIM_ACCUMULATE: return accumulate(g, e, args[1]);
  case PRIM_STRUCT_NEW: {
    uint32_t shape = program_struct(g->cx, g->program, e->prim.info)->shape;
    return val_tagged(g, e->type, NULL, new_record(g, shape, e->arg_count, args));
  }
  case PRIM_STRUCT_IS: return val_bool(g, is_struct(g, args[0], e->prim.info));
  case PRIM_STRUCT_REF:
  case PRIM_STRUCT_SET: return struct_field(g, e, args);
  case PRIM_CLOSURE: return closure(g, e, args);
  case PRIM_CLOSURE_IS: return val_bool(g, is_closure(g, args[0], e->prim.procedure));
  case PRIM_TAKES_KEYWORDS: return val_bool(g, takes_keywords(g, args[0]));
  case PRIM_CLOSURE_REF:
    return load_place(g, field_place(g, as_pointer(g, args[0]), e->prim.index), e->type);
  case PRIM_STATIC_REF: return load_place(g, static_place(g, e->prim.index), e->type);
  case PRIM_STATIC_SET: store_place(g, static_place(g, e->prim.index), args[0]); return val_void(g);
  default: return (Val){0};
  }
}
