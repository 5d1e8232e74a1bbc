// Vectors, builders, strings and byte strings.
#include "codegen/emit.h"

enum { LONGEST_STORED_VECTOR = 16 };

static const Kinds layout_kinds[] = {
    [WEFT_U8] = KIND_BYTE,  [WEFT_I64] = KINDS_INT,   [WEFT_F64] = KIND_FLOAT,
    [WEFT_U32] = KIND_CHAR, [WEFT_BOOL] = KINDS_BOOL, [WEFT_BOXED] = KINDS_ANY,
};

LLVMTypeRef layout_type(Gen *g, WeftLayout layout) {
  if (layout == WEFT_BOXED) return runtime_value_type(g);
  return layout == WEFT_F64 ? g->f64
                            : LLVMIntTypeInContext(g->context, 8 * weft_element_size(layout));
}

Ref array_field(Gen *g, Ref array, size_t field) {
  return load(g, field == offsetof(WeftArray, data) ? g->pointer : g->i64, offset(g, array, field),
              MEMORY_ARRAY);
}

static Ref array_flags(Gen *g, Ref array) {
  return load(g, g->i32, offset(g, array, offsetof(WeftObject, shape)), MEMORY_ARRAY);
}

Ref array_layout(Gen *g, Ref array) {
  return with(g, LLVMAnd, array_flags(g, array), WEFT_LAYOUT_MASK);
}

static Ref array_length(Gen *g, Val v) {
  return array_field(g, as_pointer(g, v), offsetof(WeftArray, length));
}

static Ref element_at(Gen *g, Ref array, Ref index, WeftLayout layout) {
  return element_address(g, layout_type(g, layout),
                         array_field(g, array, offsetof(WeftArray, data)), index);
}

static Place boxed_place(Gen *g, Ref address) {
  return (Place){offset(g, address, offsetof(WeftValue, tag)), address, MEMORY_ELEMENT};
}

// An operation on one element, whose code depends on the array's layout.
typedef struct Access {
  Ref array, index;
  const Type *type; // of the elements
  Val value; // to store
  bool is_new; // the element holds nothing yet
  Val (*emit)(Gen *g, const struct Access *access, WeftLayout layout, Ref address);
} Access;

static Val for_each_layout(Gen *g, const Access *access, Forms layouts, const Type *result) {
  for (int layout = 0; layout < WEFT_BOXED; layout++)
    if (!(access->type->kinds & layout_kinds[layout])) layouts &= ~(1 << layout);
  if (!layouts) return val_never(g);
  Merge merge = merge_of(g, result);
  for (bool is_only = !(layouts & (layouts - 1)); layouts;) {
    WeftLayout layout = 31 - __builtin_clz(layouts);
    layouts &= ~(1 << layout);
    BasicBlock next = NULL;
    if (layouts)
      next = when(g, compare_with(g, LLVMIntEQ, array_layout(g, access->array), layout), EVEN_ODDS);
    Val v = access->emit(g, access, layout, element_at(g, access->array, access->index, layout));
    if (is_only) return convert(g, v, result);
    merge_add(g, &merge, v);
    if (next) enter(g, next);
  }
  return merge_end(g, &merge);
}

static Val read_element(Gen *g, const Access *access, WeftLayout layout, Ref address) {
  if (layout == WEFT_BOXED) return load_place(g, boxed_place(g, address), access->type);
  Ref raw = load(g, layout_type(g, layout), address, MEMORY_ELEMENT);
  if (layout == WEFT_BOOL) return val_bool(g, resize(g, raw, g->i1, false));
  return val_of(g, layout_kinds[layout], layout == WEFT_F64 ? raw : resize(g, raw, g->i64, false));
}

static Val write_element(Gen *g, const Access *access, WeftLayout layout, Ref address) {
  Val v = access->value;
  if (layout == WEFT_BOXED && access->is_new)
    store_place(g, boxed_place(g, address), v);
  else if (layout == WEFT_BOXED)
    overwrite(g, access->array, boxed_place(g, address), access->type, v);
  else if (layout == WEFT_F64)
    store(g, as_float(g, v), address, MEMORY_ELEMENT);
  else
    store(g, resize(g, layout == WEFT_BOOL ? v.tag : as_int(g, v), layout_type(g, layout), false),
          address, MEMORY_ELEMENT);
  return val_void(g);
}

Val load_element(Gen *g, Ref array, Ref index, Forms layouts, const Type *type) {
  return for_each_layout(g, &(Access){array, index, type, .emit = read_element}, layouts, type);
}

// A mutable vector that has escaped may be given anything, so it is boxed.
static Forms mutable_layouts(const Type *vector) {
  return vector->wild ? 1 << WEFT_BOXED : type_vector_layouts(vector);
}

static Val store_element(Gen *g, Val vector, Ref index, Val v, bool is_new) {
  const Type *held = type_of(g->cx, type_content_kinds(vector.type, KIND_VECTOR) | v.type->kinds);
  Access access = {as_pointer(g, vector), index, held, v, is_new, write_element};
  return for_each_layout(g, &access, mutable_layouts(vector.type), type_of(g->cx, KIND_VOID));
}

static Ref checked_index(Gen *g, const Expr *e, Val *args) {
  Ref index = as_int(g, args[1]);
  BasicBlock passed = unless(g, compare(g, LLVMIntULT, index, array_length(g, args[0])));
  report_failure(g, e->at, "weft_fail_index", REFS(as_int(g, args[0]), args[0].tag, index));
  enter(g, passed);
  return index;
}

static void check_mutable(Gen *g, const Expr *e, Val array, const char *expected) {
  bool may_be_constant = array.type->kinds == KIND_BYTES || array.type->wild;
  for (int i = 0; i < array.type->site_count; i++)
    may_be_constant |= array.type->sites[i]->is_constant || array.type->sites[i]->may_be_frozen;
  if (!may_be_constant) return;
  Ref flag = with(g, LLVMAnd, array_flags(g, as_pointer(g, array)), WEFT_IMMUTABLE);
  check_type(g, e->at, compare_with(g, LLVMIntEQ, flag, 0), expected, array);
}

static WeftLayout site_layout(const Expr *e) {
  return layout_for(e->prim.site->cells[CELL_CONTENT]->type->kinds);
}

static Ref layout_of_site(Gen *g, const Expr *e) { return integer(g->i32, site_layout(e)); }

// Fills a long vector from a constant copy, in which a blank stands for what is not yet known.
static void copy_constants(Gen *g, const Expr *e, Ref array, const Val *args) {
  WeftLayout layout = site_layout(e);
  Val blank = layout == WEFT_BOXED  ? val_void(g)
              : layout == WEFT_BOOL ? val_of(g, KIND_FALSE, NULL)
                                    : val_of(g, layout_kinds[layout],
                                             LLVMConstNull(layout == WEFT_F64 ? g->f64 : g->i64));
  g_autofree Val *values = g_new(Val, e->arg_count);
  for (int i = 0; i < e->arg_count; i++) values[i] = val_is_constant(args[i]) ? args[i] : blank;
  LLVMBuildMemCpy(g->builder, array_field(g, array, offsetof(WeftArray, data)), 1,
                  constant_elements(g, layout, e->arg_count, values), 1,
                  integer(g->i64, (int64_t)(e->arg_count * weft_element_size(layout))));
}

static Val new_vector(Gen *g, const Expr *e, Val *args) {
  Ref array = call_c(g, "weft_array_new", g->pointer,
                     REFS(layout_of_site(g, e), integer(g->i64, e->arg_count)));
  Val vector = val_tagged(g, e->type, NULL, array);
  bool is_long = e->arg_count > LONGEST_STORED_VECTOR;
  if (is_long) copy_constants(g, e, array, args);
  for (int i = 0; i < e->arg_count; i++)
    if (!is_long || !val_is_constant(args[i]))
      store_element(g, vector, integer(g->i64, i), args[i], true);
  return vector;
}

static Val make_vector(Gen *g, const Expr *e, Val *args) {
  set_site(g, e->at);
  Ref array =
      call_c(g, "weft_make_vector", g->pointer,
             REFS(layout_of_site(g, e), as_int(g, args[0]), as_int(g, args[1]), args[1].tag));
  return val_tagged(g, e->type, NULL, array);
}

Val emit_push(Gen *g, const Origin *at, Val builder, Val v, Forms layouts) {
  Ref array = as_pointer(g, builder), length = array_length(g, builder);
  Ref is_full = compare(g, LLVMIntEQ, length, array_field(g, array, offsetof(WeftArray, capacity)));
  BasicBlock ready = when(g, is_full, UNLIKELY);
  set_site(g, at);
  call_c(g, "weft_builder_make_room", g->none, REFS(array, integer(g->i64, 1)));
  continue_in(g, ready);
  length = array_length(g, builder); // it may have drained
  store(g, with(g, LLVMAdd, length, 1), offset(g, array, offsetof(WeftArray, length)),
        MEMORY_ARRAY);
  return for_each_layout(g, &(Access){array, length, v.type, v, true, write_element}, layouts,
                         type_of(g->cx, KIND_VOID));
}

static Val tally(Gen *g, const Expr *e, Val *args) {
  Ref index = checked_index(g, e, args);
  Val count = load_element(g, as_pointer(g, args[0]), index, type_vector_layouts(args[0].type),
                           type_of(g->cx, KINDS_INT));
  return store_element(g, args[0], index,
                       val_of(g, KINDS_INT, with(g, LLVMAdd, as_int(g, count), 1)), false);
}

static Val string_ref(Gen *g, const Expr *e, Val *args) {
  Ref index = checked_index(g, e, args);
  Val code = load_element(g, as_pointer(g, args[0]), index, 1 << WEFT_U8 | 1 << WEFT_U32,
                          type_of(g->cx, KINDS_INT | KIND_CHAR));
  return val_of(g, KIND_CHAR, code.bits);
}

static Val bytes_set(Gen *g, const Expr *e, Val *args) {
  check_mutable(g, e, args[0], "a mutable byte string");
  Ref index = checked_index(g, e, args), byte = as_int(g, args[2]);
  check_type(g, e->at, compare_with(g, LLVMIntULE, byte, UINT8_MAX), "a byte", args[2]);
  store(g, resize(g, byte, g->i8, false), element_at(g, as_pointer(g, args[0]), index, WEFT_U8),
        MEMORY_ELEMENT);
  return val_void(g);
}

static Val finish_builder(Gen *g, const Expr *e, Val builder) {
  Ref array = as_pointer(g, builder);
  set_site(g, e->at);
  if (e->prim.id == PRIM_BUILT_LIST)
    return from_runtime(g, e->type,
                        call_c(g, "weft_builder_to_list", runtime_value_type(g), REFS(array)));
  bool is_string = e->prim.id == PRIM_BUILT_STRING;
  g_assert(!(type_content_kinds(builder.type, KIND_VECTOR) & ~(is_string ? KIND_CHAR : KIND_BYTE)));
  if (is_string)
    return val_of(g, KIND_STRING, call_c(g, "weft_builder_to_string", g->pointer, REFS(array)));
  if (type_content_kinds(builder.type, KIND_VECTOR)) return val_of(g, KIND_BYTES, array);
  release(g, builder);
  return val_of(
      g, KIND_BYTES,
      call_c(g, "weft_array_new", g->pointer, REFS(integer(g->i32, WEFT_U8), integer(g->i64, 0))));
}

Val emit_array_prim(Gen *g, const Expr *e, Val *args) {
  switch (e->prim.id) {
  case PRIM_MAKE_VECTOR: return make_vector(g, e, args);
  case PRIM_VECTOR: return new_vector(g, e, args);
  case PRIM_VECTOR_LENGTH:
  case PRIM_STRING_LENGTH:
  case PRIM_BYTES_LENGTH: return val_of(g, KINDS_INT, array_length(g, args[0]));
  case PRIM_VECTOR_REF:
    return load_element(g, as_pointer(g, args[0]), checked_index(g, e, args),
                        type_vector_layouts(args[0].type), e->type);
  case PRIM_VECTOR_SET:
    check_mutable(g, e, args[0], "a mutable vector");
    return store_element(g, args[0], checked_index(g, e, args), args[2], false);
  case PRIM_STRING_REF: return string_ref(g, e, args);
  case PRIM_BYTES_REF:
    return load_element(g, as_pointer(g, args[0]), checked_index(g, e, args), 1 << WEFT_U8,
                        e->type);
  case PRIM_BYTES_SET: return bytes_set(g, e, args);
  case PRIM_BUILDER:
    return val_tagged(g, e->type, NULL,
                      call_c(g, "weft_builder_new", g->pointer, REFS(layout_of_site(g, e))));
  case PRIM_PUSH: return emit_push(g, e->at, args[0], args[1], mutable_layouts(args[0].type));
  case PRIM_TALLY: return tally(g, e, args);
  case PRIM_BUILT_VECTOR: return args[0];
  case PRIM_BUILT_LIST:
  case PRIM_BUILT_BYTES:
  case PRIM_BUILT_STRING: return finish_builder(g, e, args[0]);
  default: return (Val){0};
  }
}
