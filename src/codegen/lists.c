// Pairs and lists. runtime/value.h explains their tags.
#include "codegen/emit.h"

enum { ONE_CELL = WEFT_LIST_BASE + 3, ONE_FLAT = WEFT_LIST_BASE + 2 };

static Ref pair_tag(Gen *g, Val cdr) {
  Ref longer = with(g, LLVMAdd, with(g, LLVMOr, cdr.tag, 1), 2);
  Ref shortest = choose(g, has_kinds(g, narrowed(g, cdr, ~(Kinds)KIND_LIST), KIND_NULL),
                        integer(g->i32, ONE_CELL), integer(g->i32, WEFT_IMPROPER));
  return choose(g, has_kinds(g, cdr, KIND_LIST), longer, shortest);
}

Val emit_cons(Gen *g, Val car, Val cdr, const Type *type) {
  // A pair that is made only once cannot be told from a constant.
  bool is_fixed = g->frame->runs_once && val_is_constant(car) && val_is_constant(cdr);
  Ref cell = (is_fixed ? constant_record : new_record)(g, WEFT_SHAPE_CELL, 2, (Val[]){car, cdr});
  return val_tagged(g, type, pair_tag(g, cdr), cell);
}

static Ref tag_length(Gen *g, Ref tag) {
  return resize(g, with(g, LLVMLShr, with(g, LLVMSub, tag, WEFT_LIST_BASE), 1), g->i64, false);
}

Ref list_length(Gen *g, Val list) {
  return choose(g, has_kinds(g, list, KIND_NULL), integer(g->i64, 0), tag_length(g, list.tag));
}

Ref is_flat(Gen *g, Val list) {
  Forms forms = type_forms(list.type);
  if (!(forms & FORM_CELLS) || !(forms & FORMS_FLAT)) return integer(g->i1, !(forms & FORM_CELLS));
  return compare_with(g, LLVMIntEQ, with(g, LLVMAnd, list.tag, 1), 0);
}

Ref flat_start(Gen *g, Val list) {
  Ref length = array_field(g, as_pointer(g, list), offsetof(WeftArray, length));
  return binary(g, LLVMSub, length, tag_length(g, list.tag));
}

static Val flat_element(Gen *g, Val list, Ref index, const Type *type) {
  index = binary(g, LLVMAdd, flat_start(g, list), index);
  return load_element(g, as_pointer(g, list), index, type_forms(list.type) & FORMS_FLAT, type);
}

static Val flat_car(Gen *g, Val list, const Type *type) {
  return flat_element(g, list, integer(g->i64, 0), type);
}

static Val flat_cdr(Gen *g, Val list, const Type *type) {
  Ref is_last = compare_with(g, LLVMIntEQ, list.tag, ONE_FLAT);
  Ref tag = choose(g, is_last, like(list.tag, WEFT_NULL), with(g, LLVMSub, list.tag, 2));
  return val_tagged(g, type, tag, list.bits);
}

static Val pair_half(Gen *g, Val pair, int field, Val (*of_flat)(Gen *, Val, const Type *),
                     const Type *type) {
  Ref flat = is_flat(g, pair);
  if (flat == like(flat, true)) return of_flat(g, pair, type);
  Place place = field_place(g, as_pointer(g, pair), field);
  if (flat == like(flat, false)) return load_place(g, place, type);
  Merge merge = merge_of(g, type);
  BasicBlock cell = when(g, flat, EVEN_ODDS);
  merge_add(g, &merge, of_flat(g, pair, type));
  enter(g, cell);
  merge_add(g, &merge, load_place(g, place, type));
  return merge_end(g, &merge);
}

Val emit_car(Gen *g, Val pair, const Type *type) { return pair_half(g, pair, 0, flat_car, type); }
Val emit_cdr(Gen *g, Val pair, const Type *type) { return pair_half(g, pair, 1, flat_cdr, type); }

// The type of every tail of a list.
static const Type *tail_type(Gen *g, const Type *list, const Type *element) {
  Forms forms = 0;
  for (; list; list = list->cdr) forms |= type_forms(list);
  return type_intern(g->cx, (Type){.kinds = KINDS_LIST, .car = element, .forms = forms});
}

static Val list_tail(Gen *g, Val list, Ref count, const Type *type) {
  if (LLVMIsNull(count)) return convert(g, list, type);
  Ref tail =
      call_c(g, "weft_list_tail", runtime_value_type(g), REFS(as_int(g, list), list.tag, count));
  return from_runtime(g, type, tail);
}

static Val flatten(Gen *g, Val list, const Type *element) {
  WeftLayout layout = layout_for(element->kinds);
  Ref flat = call_c(g, "weft_list_flatten", runtime_value_type(g),
                    REFS(as_int(g, list), list.tag, integer(g->i32, layout)));
  return from_runtime(
      g, type_intern(g->cx, (Type){.kinds = KINDS_LIST, .car = element, .forms = 1 << layout}),
      flat);
}

// ---- Cursors ----

typedef struct {
  const Expr *use;
  Val flat; // a copy that a descending loop indexes; or else
  Place rest; // what an ascending loop has not reached
  const Type *type;
} Cursor;

static const Type *walked_type(Gen *g, const Expr *walk) {
  return tail_type(g, walk->args[0]->type, walk->type);
}

const Type *flattened_type(Gen *g, const Expr *walk) {
  Type type = *walked_type(g, walk);
  type.forms |= 1 << layout_for(walk->type->kinds);
  return type_intern(g->cx, type);
}

Val walked_list(Gen *g, const Expr *walk) {
  const Val *given = g_hash_table_lookup(g->frame->values, walk);
  if (given) return *given;
  // The list is taken as it is before the loop, where a test inside has not yet narrowed it.
  const Expr *source = walk->args[0];
  Val list = source->kind == EXPR_VAR ? var_value(g, source->var) : emit_atom(g, source);
  Ref tag = choose(g, has_kinds(g, list, KIND_LIST), list.tag, like(list.tag, WEFT_NULL));
  return val_tagged(g, walked_type(g, walk), tag, list.bits);
}

static Cursor *open_cursor(Gen *g, const Expr *walk, bool descending, Ref start) {
  Val list = walked_list(g, walk);
  Cursor *cursor = arena_copy(g->cx, &(Cursor){.use = walk, .type = list.type}, sizeof(Cursor));
  if (descending) {
    cursor->flat = flatten(g, list, walk->type);
  } else {
    cursor->rest = (Place){local(g, g->i32), local(g, g->pointer), MEMORY_ANY};
    if (!LLVMIsNull(start)) start = intrinsic(g, "llvm.smin", REFS(start, list_length(g, list)));
    update_place(g, cursor->rest, list_tail(g, list, start, list.type), list.type);
  }
  g_hash_table_insert(g->frame->targets, (void *)walk, cursor);
  return cursor;
}

GPtrArray *open_cursors(Gen *g, const Expr *loop, Ref start) {
  GPtrArray *cursors = walked_lists(g->cx, loop);
  for (guint i = 0; i < cursors->len; i++)
    cursors->pdata[i] = open_cursor(g, cursors->pdata[i], loop->loop.descending, start);
  return cursors;
}

void advance_cursors(Gen *g, GPtrArray *cursors) {
  FOR_EACH (const Cursor *, cursor, cursors) {
    if (cursor->flat.type) continue;
    Val rest = load_place(g, cursor->rest, cursor->type);
    BasicBlock done = when(g, has_kinds(g, rest, KIND_LIST), LIKELY);
    update_place(g, cursor->rest, emit_cdr(g, rest, cursor->type), cursor->type);
    continue_in(g, done);
  }
}

void close_cursors(Gen *g, GPtrArray *cursors) {
  FOR_EACH (const Cursor *, cursor, cursors) {
    if (cursor->flat.type) release(g, cursor->flat);
    g_hash_table_remove(g->frame->targets, cursor->use);
  }
}

static Val list_element(Gen *g, const Expr *e, Val list, Ref index) {
  const Cursor *cursor = g_hash_table_lookup(g->frame->targets, e);
  if (cursor && cursor->flat.type) return flat_element(g, cursor->flat, index, e->type);
  if (cursor) return emit_car(g, load_place(g, cursor->rest, cursor->type), e->type);
  if (!(type_forms(list.type) & FORM_CELLS)) return flat_element(g, list, index, e->type);
  return emit_car(g, list_tail(g, list, index, tail_type(g, list.type, e->type)), e->type);
}

static Val flat_list(Gen *g, Val list, const Type *type) {
  if (list.type != type && type->car) return convert(g, flatten(g, list, type->car), type);
  retain(g, list);
  return list;
}

static Val check_depth(Gen *g, const Origin *at, Val cells) {
  const int64_t most_bytes = INT64_C(8) << 30; // as for the largest stack
  int64_t last_tag = WEFT_LIST_BASE + 2 * (most_bytes / (int64_t)weft_record_size(2));
  BasicBlock passed = unless(g, compare_with(g, LLVMIntULE, cells.tag, last_tag));
  report_failure(g, at, "weft_fail_stack", REFS(integer(g->i64, most_bytes)));
  enter(g, passed);
  return val_void(g);
}

static Val reverse_onto(Gen *g, Val cells, Val tail, const Type *type) {
  Merge step = {2, (const Type *[]){cells.type, type_of(g->cx, KINDS_ANY)}, NULL, NULL};
  Val state[2] = {cells, tail};
  merge_add_all(g, &step, state);
  merge_enter(g, &step, state);
  BasicBlock done = when(g, has_kinds(g, state[0], KIND_LIST), EVEN_ODDS);
  Place cdr = field_place(g, as_pointer(g, state[0]), 1);
  Val rest = load_place(g, cdr, cells.type);
  store_place(g, cdr, state[1]);
  Val longer = val_tagged(g, state[1].type, pair_tag(g, state[1]), state[0].bits);
  merge_add_all(g, &step, (Val[]){rest, longer});
  enter(g, done);
  return convert(g, state[1], type);
}

Val emit_list_prim(Gen *g, const Expr *e, Val *args) {
  switch (e->prim.id) {
  case PRIM_CONS: return emit_cons(g, args[0], args[1], e->type);
  case PRIM_CHECK_DEPTH: return check_depth(g, e->at, args[0]);
  case PRIM_REVERSE_ONTO: return reverse_onto(g, args[0], args[1], e->type);
  case PRIM_CAR: return emit_car(g, args[0], e->type);
  case PRIM_CDR: return emit_cdr(g, args[0], e->type);
  case PRIM_LENGTH: return val_of(g, KINDS_INT, list_length(g, args[0]));
  case PRIM_FLATTEN: return flat_list(g, args[0], e->type);
  case PRIM_LIST_TAIL: return list_tail(g, args[0], as_int(g, args[1]), e->type);
  case PRIM_LIST_ELEMENT:
    return type_is_never(e->type) ? val_never(g) : list_element(g, e, args[0], as_int(g, args[1]));
  default: return (Val){0};
  }
}
