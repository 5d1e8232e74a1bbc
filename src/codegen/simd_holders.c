// Holders: where the values of several paths meet, each path assigning its own lanes.
#include "codegen/simd.h"

// A range that has grown this often is given up on.
enum { MAX_GROWTHS = 2 };

// All that a holder is ever given, as far as the trials so far have shown.
typedef struct Shape {
  Form form; // never affine
  Kinds kind, scalar_kinds;
  const Type *type;
  bool may_be_false;
  Range range;
  int growths;
  bool counts_up, counts_down;
  int count;
  struct Shape *items;
} Shape;

struct Holder {
  Shape *shape;
  const Type *type;
  Wide mask;
  int loop_depth;
  bool is_empty, was_read;
  int filled_at; // the time of its first assignment, or 0 if it holds older values too
  Place scalar;
  Wide ints, floats, truth, exact; // places, each made on first use
  Holder *items;
};

static Holder blank(Simd *s, Shape *shape, const Type *type, Wide mask) {
  return (Holder){shape, type, mask, s->loop_depth, .is_empty = true};
}

Holder *holder_new(Simd *s, const void *key, const Type *type, Wide mask) {
  Shape *shape = g_hash_table_lookup(s->shapes, key);
  if (!shape) g_hash_table_insert(s->shapes, (void *)key, shape = NEW(s->g->cx, Shape));
  Holder holder = blank(s, shape, type, mask);
  return arena_copy(s->g->cx, &holder, sizeof holder);
}

void holder_restart(Simd *s, Holder *holder, Wide mask) {
  holder->mask = mask;
  holder->loop_depth = s->loop_depth;
  holder->is_empty = true;
  for (int i = 0; holder->items && i < holder->shape->count; i++)
    holder_restart(s, &holder->items[i], mask);
}

void holder_keep(Holder *holder, Wide whole) {
  holder->mask = whole;
  holder->is_empty = false;
  holder->filled_at = 0;
  for (int i = 0; holder->items && i < holder->shape->count; i++)
    holder_keep(&holder->items[i], whole);
}

static Wide *places(Simd *s, Wide *cached, LLVMTypeRef type) {
  if (!cached->part[0]) *cached = wide_locals(s, LLVMConstNull(type));
  return cached;
}

static void put(Simd *s, Wide *cached, Wide values, Wide mask) {
  LLVMTypeRef type = LLVMTypeOf(values.part[0]);
  places(s, cached, type);
  wide_store(s,
             is_all(s, mask) ? values : wide_choose(s, mask, values, wide_load(s, type, *cached)),
             *cached);
}

static Wide get(Simd *s, Wide *cached, LLVMTypeRef type) {
  return wide_load(s, type, *places(s, cached, type));
}

static Place scalar_place(Gen *g, Holder *holder) {
  if (!holder->scalar.tag) holder->scalar = (Place){local(g, g->i32), local(g, g->i64), MEMORY_ANY};
  return holder->scalar;
}

// Before the holder is read, its range may grow for free.
static void widen_range(Simd *s, const Holder *holder, Range range, bool is_first) {
  Shape *shape = holder->shape;
  if (!is_first && within(range, shape->range)) return;
  range = is_first ? range : hull(range, shape->range);
  if (holder->was_read && ++shape->growths > MAX_GROWTHS) {
    if (range.low < shape->range.low) range.low = range.low >= 0 ? 0 : INT64_MIN;
    if (range.high > shape->range.high) range.high = INT64_MAX;
  }
  shape->range = range;
  s->learned |= holder->was_read;
}

// A counter cannot drift by 2 to the 61 in any run that ends, so it needs no check.
static const Range countable = {-(INT64_C(1) << 60), INT64_C(1) << 60};

static void widen_counter(Simd *s, Shape *shape, int drift) {
  bool *counts = drift > 0 ? &shape->counts_up : &shape->counts_down;
  s->learned |= drift && !*counts;
  *counts |= drift != 0;
}

static Range range_held(const Shape *shape) {
  Range range = shape->range;
  if (shape->counts_up) range.high = MIN(range.high + 2 * countable.high, INT64_MAX);
  if (shape->counts_down) range.low = MAX(range.low + 2 * countable.low, INT64_MIN);
  return range;
}

static void widen_kind(Simd *s, const Expr *e, const Holder *holder, const Lanes *v) {
  Shape *shape = holder->shape;
  Kinds kind = shape->kind | v->kind;
  bool objects_differ = shape->kind && v->kind & KINDS_CONTAINER && shape->type != v->type;
  if ((kind != shape->kind && kind != v->kind && kind != KINDS_MIXED) || objects_differ)
    refuse(s, e, "gives values of different types in different iterations",
           "make its branches give the same type");
  if (v->counter == shape)
    widen_counter(s, shape, v->drift);
  else if (v->kind == KINDS_INT || v->kind == KIND_CHAR)
    widen_range(s, holder, v->range, !shape->kind);
  if (v->kind & KINDS_CONTAINER || !shape->type) shape->type = v->type;
  bool may_be_false = shape->may_be_false || !is_all(s, v->truth);
  s->learned |= kind != shape->kind || may_be_false != shape->may_be_false;
  shape->kind = kind;
  shape->may_be_false = may_be_false;
}

static void assign_varying(Simd *s, const Expr *e, Holder *holder, Lanes v, Wide active,
                           Wide mask) {
  const Shape *shape = holder->shape;
  widen_kind(s, e, holder, &v);
  if (shape->kind == KINDS_MIXED && v.kind) {
    v = as_mixed(s, e, v, active);
    put(s, &holder->exact, v.exact, mask);
  }
  if (shape->may_be_false) put(s, &holder->truth, v.truth, mask);
  if (v.kind & ~KINDS_NO_PAYLOAD)
    put(s, v.kind & KIND_FLOAT ? &holder->floats : &holder->ints, v.bits, mask);
}

static const Type *item_type(const Type *record, int index) {
  if (type_is_tuple(record)) return record->values[index];
  if (record->kinds == KIND_STRUCT) return record->sites[0]->cells[index]->type;
  return index ? record->cdr : record->car;
}

static Holder *items_of(Simd *s, Holder *holder) {
  if (holder->items) return holder->items;
  holder->items = NEW_ARRAY(s->g->cx, Holder, holder->shape->count);
  for (int i = 0; i < holder->shape->count; i++) {
    holder->items[i] = blank(s, &holder->shape->items[i], item_type(holder->type, i), holder->mask);
    holder->items[i].loop_depth = holder->loop_depth;
    holder->items[i].is_empty = holder->is_empty;
  }
  return holder->items;
}

static bool is_one_record(const Type *type) {
  if (type->wild) return false;
  if (type->kinds == KIND_STRUCT) return type->site_count == 1;
  return type_is_tuple(type) || (type_is(type, KINDS_PAIR) && type->cdr);
}

// A record from outside the loop, such as a starting value, is taken apart like one made in it.
static Lanes take_apart(Simd *s, const Holder *holder, Lanes v) {
  if (v.form != FORM_UNIFORM) return v;
  Gen *g = s->g;
  int count = holder->type->kinds == KIND_STRUCT ? holder->type->sites[0]->info->field_count : 2;
  Lanes record = {FORM_RECORD, .type = holder->type, .count = count,
                  .items = NEW_ARRAY(g->cx, Lanes, count)};
  for (int i = 0; i < count; i++)
    record.items[i] = uniform(
        load_place(g, field_place(g, as_pointer(g, v.scalar), i), item_type(holder->type, i)));
  return record;
}

static void become(Simd *s, Shape *shape, Form form) {
  s->learned |= shape->form != form;
  shape->form = form;
}

static void assign_record(Simd *s, const Expr *e, Holder *holder, Lanes v, Wide mask) {
  Shape *shape = holder->shape;
  if (!is_one_record(holder->type) || v.form == FORM_VARYING || shape->kind)
    refuse(s, e, "builds a list or struct whose shape varies",
           "give every branch the same shape, or return plain numbers");
  v = take_apart(s, holder, v);
  if (!shape->items) shape->items = NEW_ARRAY(s->g->cx, Shape, shape->count = v.count);
  become(s, shape, FORM_RECORD);
  for (int i = 0; i < v.count; i++) holder_assign(s, e, &items_of(s, holder)[i], v.items[i], mask);
}

static bool has_one_value(const Type *type) {
  return !(type->kinds & ~KINDS_NO_PAYLOAD) && !(type->kinds & (type->kinds - 1));
}

// The holder's other lanes were all set within one conditional, so only the tests from there on
// are needed to tell them apart. That saves the registers and latency of the whole mask.
static Wide distinguishing(Simd *s, const Holder *holder, Wide mask) {
  if (!holder->filled_at || s->loop_depth != holder->loop_depth) return mask;
  Wide tests = all_lanes(s);
  for (const Choice *choice = s->choice; choice; choice = choice->outer) {
    tests = mask_and(s, tests, choice->condition);
    if (choice->time < holder->filled_at) return tests;
  }
  return mask;
}

void holder_assign(Simd *s, const Expr *e, Holder *holder, Lanes v, Wide mask) {
  Shape *shape = holder->shape;
  if (v.form == FORM_NONE || has_one_value(holder->type)) return;
  bool replaces =
      same_wide(s, mask, holder->mask) || (holder->is_empty && s->loop_depth == holder->loop_depth);
  if (v.form == FORM_RECORD || shape->form == FORM_RECORD) {
    assign_record(s, e, holder, v, mask);
  } else if (v.form == FORM_UNIFORM && replaces && shape->form != FORM_VARYING) {
    become(s, shape, FORM_UNIFORM);
    s->learned |= holder->was_read && v.scalar.type->kinds & ~shape->scalar_kinds;
    shape->scalar_kinds |= v.scalar.type->kinds;
    store_place(s->g, scalar_place(s->g, holder),
                (Val){.tag = v.scalar.tag, .bits = as_int(s->g, v.scalar)});
  } else {
    become(s, shape, FORM_VARYING);
    assign_varying(s, e, holder, spread(s, e, v), mask,
                   replaces ? all_lanes(s) : distinguishing(s, holder, mask));
  }
  if (holder->is_empty) holder->filled_at = s->loop_depth == holder->loop_depth ? ++s->time : 0;
  holder->is_empty = false;
}

static Lanes read_varying(Simd *s, Holder *holder) {
  const Shape *shape = holder->shape;
  Lanes v = varying(s, shape->kind, (Wide){{0}});
  if (shape->kind & KIND_FLOAT)
    v.bits = get(s, &holder->floats, s->floats);
  else if (shape->kind & ~KINDS_NO_PAYLOAD)
    v.bits = get(s, &holder->ints, s->ints);
  if (shape->kind == KINDS_INT || shape->kind == KIND_CHAR)
    need_width(s, v.range = range_held(shape));
  if (shape->kind == KINDS_INT && within(shape->range, countable)) v.counter = shape;
  if (shape->kind == KINDS_MIXED) v.exact = get(s, &holder->exact, s->masks);
  if (shape->may_be_false) v.truth = get(s, &holder->truth, s->masks);
  v.type = shape->type;
  return v;
}

Lanes holder_read(Simd *s, Holder *holder) {
  const Shape *shape = holder->shape;
  holder->was_read = true;
  if (has_one_value(holder->type)) return uniform(val_tagged(s->g, holder->type, NULL, NULL));
  if (shape->form == FORM_UNIFORM)
    return uniform(load_place(
        s->g, scalar_place(s->g, holder),
        type_restrict(s->g->cx, holder->type,
                      shape->scalar_kinds | (shape->scalar_kinds & KIND_BYTE ? KIND_WIDE : 0))));
  if (shape->form == FORM_VARYING) return read_varying(s, holder);
  Lanes v = {shape->form, .type = holder->type, .count = shape->count,
             .items = NEW_ARRAY(s->g->cx, Lanes, shape->count)};
  for (int i = 0; i < shape->count; i++) v.items[i] = holder_read(s, &items_of(s, holder)[i]);
  return v;
}
