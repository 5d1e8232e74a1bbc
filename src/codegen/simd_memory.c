// Loads in vector code. A lane that is inactive, or whose index is out of range, loads nothing.
#include "codegen/simd.h"

// The elements of one array, or of the part of one that a flat list is.
typedef struct {
  WeftLayout layout;
  Ref data, length; // scalars, or else
  Wide datas, lengths; // those of each lane's own array
} Elements;

enum { PREFETCH_BYTES = 2048 };

static void prefetch(Gen *g, Ref address) {
  intrinsic(g, "llvm.prefetch",
            REFS(address, integer(g->i32, 0), integer(g->i32, 3), integer(g->i32, 1)));
}

// A boxed element is loaded as two words.
static LLVMTypeRef word_type(Gen *g, WeftLayout layout) {
  return layout == WEFT_BOXED ? g->i64 : layout_type(g, layout);
}

static Ref gather(Simd *s, LLVMTypeRef lane, Ref addresses, Ref mask) {
  Gen *g = s->g;
  LLVMTypeRef type = LLVMVectorType(lane, s->lanes);
  return intrinsic_on(g, "llvm.masked.gather", 2, (LLVMTypeRef[]){type, LLVMTypeOf(addresses)},
                      REFS(addresses, integer(g->i32, 1), mask, LLVMConstNull(type)));
}

// There is no instruction to gather bytes. The aligned word around one is always safe to read.
static Ref gather_bytes(Simd *s, Ref addresses, Ref mask) {
  Gen *g = s->g;
  Ref numbers = cast(g, LLVMPtrToInt, addresses, LLVMVectorType(g->i64, s->lanes));
  Ref words = gather(
      s, g->i32, cast(g, LLVMIntToPtr, with(g, LLVMAnd, numbers, -4), LLVMTypeOf(addresses)), mask);
  Ref shifts =
      with(g, LLVMShl, with(g, LLVMAnd, resize(g, numbers, LLVMTypeOf(words), false), 3), 3);
  return resize(g, binary(g, LLVMLShr, words, shifts), LLVMVectorType(g->i8, s->lanes), false);
}

static Wide gather_from_objects(Simd *s, const Lanes *objects, size_t place, LLVMTypeRef lane,
                                Wide mask) {
  Gen *g = s->g;
  Wide values = {{0}};
  EACH_PART (p, s) {
    Ref numbers = objects->bits.part[p], is_object = compare_with(g, LLVMIntNE, numbers, 0);
    Ref addresses = cast(g, LLVMIntToPtr, with(g, LLVMAdd, numbers, (int64_t)place),
                         LLVMVectorType(g->pointer, s->lanes));
    values.part[p] = gather(s, lane, addresses, both(g, mask.part[p], is_object));
  }
  return values;
}

static bool has_tag(const Type *type) {
  return part_count(type) > !!(type->kinds & ~KINDS_NO_PAYLOAD);
}

// Loading an object's fields two at a time, and shuffling them apart, takes a fraction of the time
// of gathers. Fields of one pair share their loads.
static Wide load_from_objects(Simd *s, Ref source, int index) {
  Gen *g = s->g;
  LLVMTypeRef pair = LLVMVectorType(g->i64, 2);
  Wide values = {{0}};
  EACH_PART (p, s) {
    Ref *pieces = NEW_ARRAY(g->cx, Ref, s->lanes);
    for (int i = 0; i < s->lanes; i++) {
      Ref object = load(g, g->pointer, offset(g, source, (p * s->lanes + i) * sizeof(WeftValue)),
                        MEMORY_ELEMENT);
      LLVMSetAlignment(
          pieces[i] =
              load(g, pair, offset(g, object, field_payload_offset(index & ~1)), MEMORY_FIELD),
          8);
    }
    for (int size = 2; size < s->lanes; size *= 2)
      for (int i = 0; i < s->lanes / size; i++)
        pieces[i] = shuffle(s, pieces[2 * i], pieces[2 * i + 1], 2 * size, 0, 1);
    values.part[p] = shuffle(s, pieces[0], pieces[1], s->lanes, index & 1, 2);
  }
  return values;
}

Lanes simd_field(Simd *s, const Expr *e, Wide mask) {
  const Lanes *objects = atom_lanes(s, e->args[0]);
  int index = e->prim.id == PRIM_CAR ? 0 : e->prim.id == PRIM_CDR ? 1 : e->prim.index;
  if (e->type->kinds == KIND_NULL) return uniform(val_of(s->g, KIND_NULL, NULL));
  int field_count = e->prim.id == PRIM_STRUCT_REF ? objects->type->sites[0]->info->field_count : 2;
  if (objects->source && !has_tag(e->type) && (index | 1) < field_count)
    return decode(s, e, (Wide){{0}}, load_from_objects(s, objects->source, index), mask);
  Wide tags = has_tag(e->type)
                  ? gather_from_objects(s, objects, field_tag_offset(index), s->g->i32, mask)
                  : (Wide){{0}};
  return decode(s, e, tags,
                gather_from_objects(s, objects, field_payload_offset(index), s->g->i64, mask),
                mask);
}

Lanes simd_array_length(Simd *s, const Expr *e, Wide mask) {
  Wide lengths = gather_from_objects(s, atom_lanes(s, e->args[0]), offsetof(WeftArray, length),
                                     s->g->i64, mask);
  return varying_ints(s, lengths, (Range){0, INT64_C(1) << 48});
}

// Of several possible layouts, the first tier takes the narrowest and the second the widest.
static WeftLayout guess_layout(Simd *s, const Expr *e, Forms layouts) {
  static const Kinds holds[] = {KIND_BYTE, KINDS_INT, KIND_FLOAT, KIND_CHAR, KINDS_BOOL};
  for (int i = 0; i < WEFT_BOXED && e->prim.id != PRIM_STRING_REF; i++)
    if (!(e->type->kinds & holds[i])) layouts &= ~(1 << i);
  if (!layouts)
    refuse(s, e, "reads a chain of `cons` cells",
           "build the list with a pipeline, which makes it flat");
  return s->plan.guesses ? __builtin_ctz(layouts) : 31 - __builtin_clz(layouts);
}

static Forms layouts_of(const Type *type) {
  if (type->kinds & KIND_LIST) return type_forms(type) & FORMS_FLAT;
  if (type->kinds & KIND_VECTOR) return type_vector_layouts(type);
  return 1 << WEFT_U8 | (type->kinds & KIND_STRING ? 1 << WEFT_U32 : 0);
}

// LLVM would not move these loads out of the loop, past the guards that come before them.
void load_input_arrays(Simd *s) {
  Gen *g = s->g;
  FOR_EACH (const Var *, var, s->code->vars) {
    Kinds kinds = var->type->kinds;
    bool is_array = kinds == KIND_VECTOR || kinds == KIND_BYTES || kinds == KIND_STRING;
    bool is_list = type_is(var->type, KINDS_LIST) && kinds & KIND_LIST &&
                   !(type_forms(var->type) & FORM_CELLS);
    if (!is_array && !is_list) continue;
    Lanes v = uniform(var_value(g, var));
    // The empty list has no array, and any readable memory will do for it.
    Ref array =
        choose(g, has_kinds(g, v.scalar, KIND_NULL), parameter(g, 0), as_pointer(g, v.scalar));
    v.data = array_field(g, array, offsetof(WeftArray, data));
    v.length = array_field(g, array, offsetof(WeftArray, length));
    bind_lanes(s, var, v);
  }
}

static Elements shared_elements(Simd *s, const Expr *e, const Lanes *input, Val array) {
  Gen *g = s->g;
  Forms layouts = layouts_of(array.type);
  Elements elements = {.layout = guess_layout(s, e, layouts)};
  bool is_list = e->prim.id == PRIM_LIST_ELEMENT;
  if (is_list) guard(s, is_flat(g, array = check_kinds(g, NULL, array, KIND_LIST)));
  Ref object = as_pointer(g, array);
  if (layouts & (layouts - 1))
    guard(s, compare_with(g, LLVMIntEQ, array_layout(g, object), elements.layout));
  elements.data = input->data ? input->data : array_field(g, object, offsetof(WeftArray, data));
  Ref whole = input->data ? input->length : array_field(g, object, offsetof(WeftArray, length));
  elements.length = is_list ? list_length(g, array) : whole;
  elements.data = element_address(g, layout_type(g, elements.layout), elements.data,
                                  binary(g, LLVMSub, whole, elements.length));
  return elements;
}

static Elements own_elements(Simd *s, const Expr *e, const Lanes *arrays, Wide mask) {
  Forms layouts = layouts_of(arrays->type);
  if (arrays->form == FORM_RECORD || e->prim.id == PRIM_LIST_ELEMENT || layouts & (layouts - 1))
    refuse(s, e, "reads from a different list or string in each iteration",
           "keep the data in one flat vector");
  return (Elements){
      guess_layout(s, e, layouts),
      .datas = gather_from_objects(s, arrays, offsetof(WeftArray, data), s->g->pointer, mask),
      .lengths = gather_from_objects(s, arrays, offsetof(WeftArray, length), s->g->i64, mask)};
}

// `words` has the tags of boxed elements in its second half.
static void gather_elements(Simd *s, const Expr *e, const Elements *elements, Lanes index,
                            Wide mask, Wide words[2]) {
  Gen *g = s->g;
  need_width(s, FULL_RANGE);
  index = spread(s, e, index);
  Wide outside = {{0}};
  EACH_PART (p, s) {
    Ref at = index.bits.part[p],
        length = elements->data ? splat(g, elements->length, s->lanes) : elements->lengths.part[p];
    Ref inside = compare(g, LLVMIntULT, at, length), active = both(g, mask.part[p], inside);
    Ref addresses = element_address(g, layout_type(g, elements->layout),
                                    elements->data ? elements->data : elements->datas.part[p], at);
    outside.part[p] = invert(g, inside);
    LLVMTypeRef word = word_type(g, elements->layout);
    words[0].part[p] =
        word == g->i8 ? gather_bytes(s, addresses, active) : gather(s, word, addresses, active);
    if (elements->layout == WEFT_BOXED && has_tag(e->type))
      words[1].part[p] = gather(s, g->i32, offset(g, addresses, offsetof(WeftValue, tag)), active);
  }
  flag(s, mask_and(s, mask, outside));
}

static Ref reversed(Simd *s, Ref vector) {
  return shuffle(s, vector, vector, s->lanes, s->lanes - 1, -1);
}

static Wide in_reverse(Simd *s, Wide wide) {
  Wide result = {{0}};
  EACH_PART (p, s) result.part[p] = wide.part[0] ? reversed(s, wide.part[s->parts - 1 - p]) : NULL;
  return result;
}

static Ref doubled(Simd *s, Ref mask) {
  Ref numbers =
      with(s->g, LLVMLShr, lane_numbers(LLVMVectorType(s->g->i32, 2 * s->lanes), 0, 1), 1);
  return LLVMBuildShuffleVector(s->g->builder, mask, mask, numbers, "");
}

// Loads the parts from `first` on: whole if `inside` is NULL, and otherwise only those lanes.
static Wide load_run(Simd *s, const Elements *elements, Ref first, const Wide *inside) {
  Gen *g = s->g;
  bool is_boxed = elements->layout == WEFT_BOXED;
  LLVMTypeRef type = LLVMVectorType(word_type(g, elements->layout), s->lanes << is_boxed);
  Ref start = element_address(g, layout_type(g, elements->layout), elements->data, first);
  Wide run = {{0}};
  EACH_PART (p, s) {
    Ref address = element_address(g, type, start, integer(g->i64, p));
    // A long body keeps too few loads in flight for the processor to see the pattern in time.
    if (is_costly(s->code->kernel) && !inside && !s->loop_depth)
      prefetch(g, offset(g, address, PREFETCH_BYTES));
    run.part[p] = !inside
                      ? load(g, type, address, MEMORY_ELEMENT)
                      : intrinsic_on(g, "llvm.masked.load", 2, (LLVMTypeRef[]){type, g->pointer},
                                     REFS(address, integer(g->i32, 1),
                                          is_boxed ? doubled(s, inside->part[p]) : inside->part[p],
                                          LLVMConstNull(type)));
  }
  return run;
}

// Only the first or last iteration can reach past an end, so the careful path is seldom taken.
static Wide load_run_near_ends(Simd *s, const Elements *elements, Ref first, Wide mask) {
  Gen *g = s->g;
  Ref room = with(g, LLVMSub, elements->length, s->parts * s->lanes - 1);
  room = intrinsic(g, "llvm.smax", REFS(room, like(room, 0)));
  BasicBlock careful = when(g, compare(g, LLVMIntULT, first, room), LIKELY),
             whole = current_block(g), done = new_block(g);
  Wide run = load_run(s, elements, first, NULL);
  jump(g, done);
  enter(g, careful);
  Ref to_start = intrinsic(g, "llvm.ssub.sat", REFS(like(first, 0), first));
  Wide inside =
      mask_and(s, lanes_below(s, intrinsic(g, "llvm.ssub.sat", REFS(elements->length, first))),
               mask_not(s, lanes_below(s, to_start)));
  guard(s, invert(g, any_lane(s, mask_and(s, mask, mask_not(s, inside)))));
  Wide edge = load_run(s, elements, first, &inside);
  careful = current_block(g);
  continue_in(g, done);
  EACH_PART (p, s)
    LLVMAddIncoming(run.part[p] = phi(g, run.part[p], whole), &edge.part[p], &careful, 1);
  return run;
}

static void load_neighbours(Simd *s, const Expr *e, const Elements *elements, const Lanes *index,
                            Wide mask, Wide words[2]) {
  Gen *g = s->g;
  int span = s->parts * s->lanes;
  bool descends = index->stride < 0;
  Ref first = with(g, LLVMSub, as_int(g, index->scalar), descends ? span - 1 : 0);
  if (is_all(s, mask) && e->prim.id != PRIM_LIST_ELEMENT) {
    Ref room = with(g, LLVMSub, elements->length, span - 1);
    guard(s, compare(g, LLVMIntULT, first, intrinsic(g, "llvm.smax", REFS(room, like(room, 0)))));
  }
  words[0] = is_all(s, mask)
                 ? load_run(s, elements, first, NULL)
                 : load_run_near_ends(s, elements, first, descends ? in_reverse(s, mask) : mask);
  for (int p = 0; p < s->parts && elements->layout == WEFT_BOXED; p++) {
    Ref both_words = words[0].part[p];
    words[0].part[p] = shuffle(s, both_words, both_words, s->lanes, 0, 2);
    if (has_tag(e->type))
      words[1].part[p] = resize(g, shuffle(s, both_words, both_words, s->lanes, 1, 2),
                                shaped_like(g->i32, s->ints), false);
  }
  for (int i = 0; i < 2 && descends; i++) words[i] = in_reverse(s, words[i]);
}

static Lanes unpack(Simd *s, const Expr *e, WeftLayout layout, Wide words[2], Wide mask) {
  if (layout == WEFT_BOXED) return decode(s, e, words[1], words[0], mask);
  if (layout == WEFT_F64) return varying(s, KIND_FLOAT, words[0]);
  EACH_PART (p, s)
    words[0].part[p] = layout == WEFT_BOOL ? compare_with(s->g, LLVMIntNE, words[0].part[p], 0)
                                           : resize(s->g, words[0].part[p], s->ints, false);
  if (layout == WEFT_BOOL) return varying_bools(words[0]);
  Lanes v = varying_ints(s, words[0],
                         layout == WEFT_U8    ? (Range){0, UINT8_MAX}
                         : layout == WEFT_U32 ? (Range){0, 0x10ffff}
                                              : FULL_RANGE);
  if (layout == WEFT_U32 || e->prim.id == PRIM_STRING_REF) v.kind = KIND_CHAR;
  return v;
}

Lanes simd_element(Simd *s, const Expr *e, Wide mask) {
  const Lanes *array = operand(s, e, 0, prim_row(e->prim.id)->params[0].kinds, mask),
              *index = operand(s, e, 1, KINDS_INT, mask);
  const Val *walked = g_hash_table_lookup(s->g->frame->values, e);
  Elements elements = array->form == FORM_UNIFORM
                          ? shared_elements(s, e, array, walked ? *walked : array->scalar)
                          : own_elements(s, e, array, mask);
  bool are_neighbours =
      elements.data && index->form == FORM_AFFINE && (index->stride == 1 || index->stride == -1);
  Wide words[2] = {{{0}}};
  if (are_neighbours)
    load_neighbours(s, e, &elements, index, mask, words);
  else
    gather_elements(s, e, &elements, *index, mask, words);
  Lanes v = unpack(s, e, elements.layout, words, mask);
  if (elements.layout != WEFT_BOXED)
    v.real = all_lanes(s);
  else if (are_neighbours && index->stride == 1 && is_all(s, mask) && !has_tag(e->type))
    v.source =
        element_address(s->g, runtime_value_type(s->g), elements.data, as_int(s->g, index->scalar));
  return v;
}
