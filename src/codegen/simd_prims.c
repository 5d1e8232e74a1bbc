// Primitives in vector code: tests, records, slots, and the choice between scalar and vector forms.
#include "codegen/simd.h"

static bool is_elementary(PrimId id) { return id >= PRIM_SQRT && id <= PRIM_POW; }
static bool is_numeric(PrimId id) { return id <= PRIM_POW; }

// Whether scalar code can do it without allocating, writing, or trusting what no lane may vouch
// for.
static bool runs_as_scalar(const Expr *e, Lanes **args) {
  switch (e->prim.id) {
  case PRIM_CLOSURE_REF: return args[0]->scalar.type->procedure;
  case PRIM_EQUAL:
    return !(args[0]->scalar.type->kinds & args[1]->scalar.type->kinds & KINDS_CONTAINER);
  case PRIM_IS:
  case PRIM_CHECK:
  case PRIM_EQ:
  case PRIM_EQV:
  case PRIM_CAR:
  case PRIM_CDR:
  case PRIM_LENGTH:
  case PRIM_LIST_ELEMENT:
  case PRIM_VECTOR_LENGTH:
  case PRIM_VECTOR_REF:
  case PRIM_STRING_LENGTH:
  case PRIM_STRING_REF:
  case PRIM_BYTES_LENGTH:
  case PRIM_BYTES_REF:
  case PRIM_UNBOX:
  case PRIM_STRUCT_IS:
  case PRIM_STRUCT_REF:
  case PRIM_CLOSURE_IS:
  case PRIM_STATIC_REF: return true;
  default: return is_numeric(e->prim.id);
  }
}

static Lanes scalar_prim(Simd *s, const Expr *e, Lanes **args) {
  Gen *g = s->g;
  Val *values = NEW_ARRAY(g->cx, Val, e->arg_count + 1);
  for (int i = 0; i < e->arg_count; i++) values[i] = args[i]->scalar;
  if (e->prim.id == PRIM_LIST_ELEMENT)
    guard(s, compare(g, LLVMIntULT, as_int(g, values[1]), list_length(g, values[0])));
  Val result = apply_prim(g, e, values);
  // Fractions come only from slow paths, at which vector code gives up.
  Kinds kinds =
      result.type->kinds & ~(is_generic_arithmetic(e->prim.id) ? (Kinds)KIND_FRACTION : 0);
  Lanes v = uniform(convert(
      g, result, type_restrict(g->cx, e->type, kinds & KINDS_INT ? kinds | KINDS_INT : kinds)));
  bool is_length = e->prim.id == PRIM_LENGTH || e->prim.id == PRIM_VECTOR_LENGTH ||
                   e->prim.id == PRIM_STRING_LENGTH || e->prim.id == PRIM_BYTES_LENGTH;
  if (is_length) v.range.low = 0;
  return v;
}

// ---- Tests ----

static Lanes truth_value(Simd *s, Wide truth) {
  if (is_all(s, truth) || is_none(s, truth))
    return uniform(val_bool(s->g, integer(s->g->i1, is_all(s, truth))));
  return varying_bools(truth);
}

static Lanes kind_test(Simd *s, Lanes v, Kinds kinds) {
  if (v.form != FORM_VARYING)
    return truth_value(s, (v.form == FORM_AFFINE ? KINDS_INT : v.type->kinds) & kinds
                              ? all_lanes(s)
                              : no_lanes(s));
  Wide passes = v.kind & kinds ? all_lanes(s) : no_lanes(s);
  if (v.kind == KINDS_MIXED && v.kind & ~kinds && v.kind & kinds)
    passes = kinds & KIND_FLOAT ? mask_not(s, v.exact) : v.exact;
  return truth_value(s, kinds & KIND_FALSE ? mask_or(s, passes, mask_not(s, v.truth))
                                           : mask_and(s, passes, v.truth));
}

static Lanes struct_test(Simd *s, const Expr *e, Lanes v) {
  bool is_struct = (v.form == FORM_RECORD ? v.type->kinds : v.kind) == KIND_STRUCT;
  return truth_value(s, is_struct && struct_descends(v.type->sites[0]->info, e->prim.info)
                            ? truth_of(s, v)
                            : no_lanes(s));
}

static Lanes identity_test(Simd *s, const Expr *e, Lanes a, Lanes b, Wide mask) {
  a = spread(s, e, a);
  b = spread(s, e, b);
  Kinds common = a.kind & b.kind;
  bool is_plain = !(common & ~(Kinds)(KINDS_NO_PAYLOAD | KINDS_INT | KIND_CHAR | KIND_SYMBOL)) &&
                  (!common || a.kind == b.kind);
  if (!is_plain && (e->prim.id != PRIM_EQ || (a.kind | b.kind) & KIND_FLOAT))
    refuse(s, e, "compares values that are not integers, characters or symbols",
           "use `=` for numbers");
  Wide same = common ? all_lanes(s) : no_lanes(s);
  if (common & ~KINDS_NO_PAYLOAD)
    same = truth_of(s, simd_integers(s, e, PRIM_NUMBER_EQUAL, kept(s, a), kept(s, b), mask));
  Wide both_false = mask_not(s, mask_or(s, a.truth, b.truth));
  return truth_value(s, mask_or(s, mask_and(s, same, mask_and(s, a.truth, b.truth)), both_false));
}

// ---- Records ----

static Lanes make_record(Simd *s, const Expr *e, Lanes **args) {
  for (int i = 0; e->prim.id == PRIM_STRUCT_NEW && i < e->arg_count; i++)
    if (e->prim.info->is_mutable[i])
      refuse(s, e, "makes a mutable struct", "make the struct immutable");
  if (e->prim.id == PRIM_VALUES && e->arg_count == 1) return *args[0];
  if (e->prim.id == PRIM_CONS && (!e->type->cdr || e->type->kinds == KINDS_PAIR))
    refuse(s, e, "builds a list in each iteration", "fold the values instead of collecting them");
  Lanes record = {FORM_RECORD, .type = e->type, .count = e->arg_count,
                  .items = NEW_ARRAY(s->g->cx, Lanes, e->arg_count)};
  for (int i = 0; i < e->arg_count; i++) record.items[i] = *args[i];
  return record;
}

static Lanes record_field(Simd *s, const Expr *e, const Lanes *record, Wide mask) {
  if (e->prim.id == PRIM_STRUCT_REF && !is_all(s, truth_of(s, struct_test(s, e, *record))))
    refuse(s, e, "may be given another struct", NULL);
  if (record->form != FORM_RECORD) return simd_field(s, e, mask);
  return record->items[e->prim.id == PRIM_CAR ? 0 : e->prim.id == PRIM_CDR ? 1 : e->prim.index];
}

static Lanes fixed_length(Simd *s, const Expr *e, const Lanes *list) {
  int length = type_fixed_length(list->type);
  if (length < 0) refuse(s, e, "is given lists whose lengths vary", NULL);
  return uniform(val_of(s->g, KINDS_INT, integer(s->g->i64, length)));
}

// ---- Slots ----

static Lanes slot_prim(Simd *s, const Expr *e, Wide mask) {
  Gen *g = s->g;
  Holder *slot = g_hash_table_lookup(s->values, e->args[0]->var);
  if (!slot) return uniform(emit_prim(g, e)); // the loop only reads it
  if (e->prim.id == PRIM_UNBOX) return holder_read(s, slot);
  Lanes v = *operand(s, e, 1, e->prim.id == PRIM_SET_BOX ? KINDS_ANY : KINDS_NUMBER, mask);
  if (e->prim.id == PRIM_ACCUMULATE) {
    Lanes *pair = arena_copy(g->cx, (Lanes[]){holder_read(s, slot), v}, 2 * sizeof v);
    if (pair[0].form == FORM_UNIFORM && pair[0].scalar.type->kinds & KIND_UNSET)
      refuse(s, e, "starts an inner fold from its first element",
             "give the inner fold a starting value");
    if (pair[0].form == FORM_UNIFORM && v.form == FORM_UNIFORM) pair[1] = spread(s, e, v);
    v = simd_arithmetic(s, e, e->prim.index, &pair[e->prim.swapped], &pair[!e->prim.swapped], mask);
  }
  holder_assign(s, e, slot, v, mask);
  return uniform(val_void(g));
}

static Lanes vector_prim(Simd *s, const Expr *e, Lanes **args, Wide mask) {
  switch (e->prim.id) {
  case PRIM_IS: return kind_test(s, *args[0], e->prim.index);
  case PRIM_CHECK: return *operand(s, e, 0, e->prim.index, mask);
  case PRIM_STRUCT_IS: return struct_test(s, e, *args[0]);
  case PRIM_EQ:
  case PRIM_EQV:
  case PRIM_EQUAL: return identity_test(s, e, *args[0], *args[1], mask);
  case PRIM_VALUES:
  case PRIM_CONS:
  case PRIM_CLOSURE:
  case PRIM_STRUCT_NEW: return make_record(s, e, args);
  case PRIM_CLOSURE_IS:
    return truth_value(s, args[0]->type && args[0]->type->procedure == e->prim.procedure
                              ? all_lanes(s)
                              : no_lanes(s));
  case PRIM_CAR:
  case PRIM_CDR:
  case PRIM_CLOSURE_REF:
  case PRIM_STRUCT_REF: return record_field(s, e, args[0], mask);
  case PRIM_LENGTH: return fixed_length(s, e, args[0]);
  case PRIM_VECTOR_LENGTH:
  case PRIM_STRING_LENGTH:
  case PRIM_BYTES_LENGTH: return simd_array_length(s, e, mask);
  case PRIM_LIST_ELEMENT:
  case PRIM_VECTOR_REF:
  case PRIM_STRING_REF:
  case PRIM_BYTES_REF: return simd_element(s, e, mask);
  default: break;
  }
  if (is_elementary(e->prim.id)) s->cost += 8;
  if (is_numeric(e->prim.id))
    return simd_arithmetic(s, e, e->prim.id, args[0], args[e->arg_count - 1], mask);
  refuse(s, e,
         prim_row(e->prim.id)->effects & FX_NEW ? "allocates in each iteration"
                                                : "has no vector form",
         "keep the loop's body to arithmetic, tests and look-ups");
}

// A scalar that may be any number, and that meets no float here, is first guessed to be an integer.
static void guess_integers(Simd *s, const Expr *e, Lanes **args) {
  if (!s->plan.guesses || !(is_generic_arithmetic(e->prim.id) || e->prim.id == PRIM_IS) ||
      e->prim.id == PRIM_TO_FLOAT)
    return;
  for (int i = 0; i < e->arg_count; i++)
    if (e->args[i]->type->kinds == KIND_FLOAT) return;
  for (int i = 0; i < e->arg_count; i++) {
    if (args[i]->form != FORM_UNIFORM) continue;
    const Type *type = args[i]->scalar.type;
    if (!(type->kinds & KINDS_INT) || type_is(type, KINDS_INT) || !type_is(type, KINDS_NUMBER))
      continue;
    args[i] = kept(s, *args[i]);
    args[i]->scalar = check_kinds(s->g, NULL, args[i]->scalar, KINDS_INT);
  }
}

Lanes simd_prim(Simd *s, const Expr *e, Wide mask) {
  set_line(s->g, e->at);
  // Vector code borrows every object that it sees, and makes none.
  if (e->prim.id == PRIM_RETAIN || e->prim.id == PRIM_RELEASE) return uniform(val_void(s->g));
  if (e->prim.racing > RACING_WORD) refuse(s, e, "uses a place that other tasks change", NULL);
  const Sink *sink = e->arg_count ? kernel_sink(s->code->kernel, e->args[0]) : NULL;
  if (sink && prim_row(e->prim.id)->effects & (FX_READ | FX_WRITE))
    return simd_sink(s, e, sink, mask);
  if (e->arg_count && e->args[0]->kind == EXPR_VAR && e->args[0]->var->is_slot)
    return slot_prim(s, e, mask);
  Lanes **args = NEW_ARRAY(s->g->cx, Lanes *, e->arg_count);
  bool is_uniform = true;
  for (int i = 0; i < e->arg_count; i++) {
    args[i] = operand(s, e, i, prim_param(prim_row(e->prim.id), i)->kinds, mask);
    if (args[i]->form == FORM_UNIFORM && type_is_never(args[i]->scalar.type)) return (Lanes){0};
    is_uniform &= args[i]->form == FORM_UNIFORM;
  }
  guess_integers(s, e, args);
  if (is_uniform && runs_as_scalar(e, args)) return scalar_prim(s, e, args);
  if (is_uniform && e->prim.id == PRIM_CLOSURE_REF)
    refuse(s, e, "is a procedure that inference could not identify", NULL);
  return vector_prim(s, e, args, mask);
}
