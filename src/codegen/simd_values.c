// Values in lanes, and conversions between their forms.
#include "codegen/simd.h"

enum { EXACT_IN_FLOAT_BITS = 53, CHAR_BITS = 21 };

void need_width(Simd *s, Range range) {
  for (int *width = &s->needed_width; *width < 64; *width *= 2) {
    __int128 size = (__int128)1 << *width;
    if (within(range, (Range){0, size - 1}) || within(range, (Range){-size / 2, size / 2 - 1}))
      return;
  }
}

Lanes uniform(Val v) {
  Lanes lanes = {FORM_UNIFORM, v, .range = FULL_RANGE};
  Kinds kinds = v.type->kinds & ~(Kinds)KIND_FALSE;
  if (kinds == KIND_BYTE) lanes.range = (Range){0, UINT8_MAX};
  if (kinds == KIND_CHAR) lanes.range = (Range){0, (1 << CHAR_BITS) - 1};
  if (v.bits && LLVMIsAConstantInt(v.bits) && !(kinds & KIND_FLOAT))
    lanes.range = (Range){LLVMConstIntGetSExtValue(v.bits), LLVMConstIntGetSExtValue(v.bits)};
  return type_is_never(v.type) ? (Lanes){0} : lanes;
}

Lanes varying(Simd *s, Kinds kind, Wide bits) {
  if (kind & ~(Kinds)(KINDS_NO_PAYLOAD | KINDS_INT | KIND_CHAR)) need_width(s, FULL_RANGE);
  return (Lanes){FORM_VARYING,          .kind = kind,         .bits = bits,
                 .truth = all_lanes(s), .exact = no_lanes(s), .range = FULL_RANGE};
}

Lanes varying_ints(Simd *s, Wide bits, Range range) {
  Lanes v = varying(s, KINDS_INT, bits);
  need_width(s, v.range = range);
  return v;
}

Lanes varying_bools(Wide truth) { return (Lanes){FORM_VARYING, .kind = KIND_TRUE, .truth = truth}; }

static Wide broadcast(Simd *s, Ref scalar) { return wide_all(s, splat(s->g, scalar, s->lanes)); }

// Whether lanes can stand for objects of this type with no tag, and no test of a shape.
static bool is_plain_object(const Type *type) {
  if (type->kinds == KIND_SYMBOL || type->kinds == KIND_STRING || type->kinds == KIND_BYTES)
    return true;
  if (type->wild) return false;
  if (type->kinds == KIND_STRUCT) return type->site_count == 1;
  return type->kinds == KIND_VECTOR || (type->kinds == KIND_IMPROPER && type->cdr) ||
         type_fixed_length(type) > 0;
}

// The kind that lanes take for a value of this type, other than #f. For a number that may be
// anything, it is a guess.
static Kinds likely_kind(Simd *s, const Expr *e, const Type *type) {
  Kinds kinds = type->kinds & ~(Kinds)(KIND_FALSE | KIND_UNSET | KIND_EOF);
  if (kinds & KINDS_INT && !(kinds & ~KINDS_NUMBER)) {
    return !(kinds & KIND_FLOAT) || (kinds & KIND_FRACTION && s->plan.guesses) ? KINDS_INT
                                                                               : KINDS_MIXED;
  }
  if (kinds == KIND_FLOAT || kinds == KIND_CHAR ||
      (!(kinds & ~KINDS_NO_PAYLOAD) && !(kinds & (kinds - 1))))
    return kinds;
  if (is_plain_object(type_restrict(s->g->cx, type, kinds))) return kinds;
  refuse(s, e,
         arena_printf(s->g->cx, "works on values that may be %s, which stay boxed",
                      kinds_describe(s->g->cx, kinds)),
         "keep the elements all integers, all floats, or all one struct");
}

static Lanes spread_integer(Simd *s, Lanes v) {
  Gen *g = s->g;
  if (s->plan.tries_narrow && v.range.high - v.range.low > UINT32_MAX)
    assume_small(s, &v, s->plan.guessed_bits, all_lanes(s));
  Wide bits = broadcast(s, resize(g, as_int(g, v.scalar), lane_type(s->ints), false));
  if (v.form == FORM_AFFINE)
    EACH_PART (p, s)
      bits.part[p] = binary(g, LLVMAdd, bits.part[p],
                            lane_numbers(s->ints, v.stride * p * s->lanes, v.stride));
  Lanes result = varying_ints(s, bits, v.range);
  result.real = all_lanes(s);
  return result;
}

static Lanes spread_mixed(Simd *s, Val number) {
  Gen *g = s->g;
  // A comparison gives up unless an integer converts exactly.
  emit_arithmetic(g, NULL, PRIM_LESS, (Val[]){number, val_of(g, KIND_FLOAT, real(g->f64, 0))});
  Lanes v = varying(s, KINDS_MIXED,
                    broadcast(s, as_float(g, emit_arithmetic(g, NULL, PRIM_TO_FLOAT, &number))));
  v.exact = broadcast(s, has_kinds(g, number, KINDS_INT));
  return v;
}

Lanes spread(Simd *s, const Expr *e, Lanes v) {
  Gen *g = s->g;
  if (v.form == FORM_AFFINE) return spread_integer(s, v);
  if (v.form == FORM_RECORD)
    refuse(s, e, "needs a pair or struct that was made in the loop",
           "use its fields, and not the whole");
  if (v.form != FORM_UNIFORM) return v;
  Kinds kind = likely_kind(s, e, v.scalar.type);
  Ref truth = is_true(g, check_kinds(g, NULL, v.scalar, kind | KIND_FALSE));
  Lanes result = varying(s, kind, (Wide){{0}});
  if (kind == KINDS_MIXED)
    result = spread_mixed(s, v.scalar);
  else if (kind == KIND_FLOAT)
    result.bits = broadcast(s, as_float(g, v.scalar));
  else if (kind & (KINDS_INT | KIND_CHAR))
    result = spread_integer(s, v);
  else if (kind & ~KINDS_NO_PAYLOAD)
    result.bits = broadcast(s, choose(g, truth, as_int(g, v.scalar), integer(g->i64, 0)));
  result.kind = kind;
  result.type = type_restrict(g->cx, v.scalar.type, kind);
  result.truth = broadcast(s, truth);
  return result;
}

Wide as_floats(Simd *s, const Expr *e, Lanes v) {
  Gen *g = s->g;
  need_width(s, FULL_RANGE);
  if (v.form == FORM_UNIFORM)
    return broadcast(s, as_float(g, emit_arithmetic(g, NULL, PRIM_TO_FLOAT, &v.scalar)));
  v = spread(s, e, v);
  if (v.kind & KIND_FLOAT) return v.bits;
  // Without AVX-512 only 32-bit integers convert in one step.
  bool is_narrow = !g->machine.has_masks && within(v.range, (Range){INT32_MIN, INT32_MAX});
  EACH_PART (p, s) {
    Ref ints =
        is_narrow ? resize(g, v.bits.part[p], shaped_like(g->i32, s->ints), true) : v.bits.part[p];
    v.bits.part[p] = cast(g, LLVMSIToFP, ints, s->floats);
  }
  return v.bits;
}

Lanes as_mixed(Simd *s, const Expr *e, Lanes v, Wide mask) {
  v = spread(s, e, v);
  if (v.kind == KINDS_INT) {
    assume_bits(s, kept(s, v), EXACT_IN_FLOAT_BITS, true, mask_and(s, mask, v.truth));
    v.bits = as_floats(s, e, v);
    v.exact = all_lanes(s);
  }
  v.kind = KINDS_MIXED;
  return v;
}

Wide truth_of(Simd *s, Lanes v) {
  if (v.form == FORM_UNIFORM) return broadcast(s, is_true(s->g, v.scalar));
  return v.form == FORM_VARYING ? v.truth : all_lanes(s);
}

static Wide tags_are(Simd *s, Wide tags, Kinds kinds, const Type *type) {
  EACH_PART (p, s) tags.part[p] = has_kinds(s->g, (Val){.type = type, .tag = tags.part[p]}, kinds);
  return tags;
}

static Wide recast(Simd *s, Wide bits, LLVMOpcode op, LLVMTypeRef type) {
  EACH_PART (p, s)
    bits.part[p] = LLVMBuildFreeze(s->g->builder, cast(s->g, op, bits.part[p], type), "");
  return bits;
}

Lanes unmix(Simd *s, Lanes v, Kinds kind, Wide mask) {
  flag(s, mask_and(s, mask_and(s, mask, v.truth),
                   kind == KIND_FLOAT ? v.exact : mask_not(s, v.exact)));
  v.exact = no_lanes(s);
  v.kind = kind;
  if (kind == KIND_FLOAT) return v;
  v.bits = recast(s, v.bits, LLVMFPToSI, s->ints);
  v.range = (Range){-(INT64_C(1) << EXACT_IN_FLOAT_BITS), INT64_C(1) << EXACT_IN_FLOAT_BITS};
  return v;
}

Lanes decode(Simd *s, const Expr *e, Wide tags, Wide bits, Wide mask) {
  const Type *type = e->type;
  Kinds kind = likely_kind(s, e, type);
  need_width(s, FULL_RANGE);
  Lanes v = varying(s, kind, kind & KIND_FLOAT ? recast(s, bits, LLVMBitCast, s->floats) : bits);
  v.type = type_restrict(s->g->cx, type, kind);
  if (kind == KIND_CHAR) v.range = (Range){0, (1 << CHAR_BITS) - 1};
  if (!tags.part[0]) return v;
  v.truth = tags_are(s, tags, ~(Kinds)KIND_FALSE, type);
  flag(s, mask_and(s, mask, tags_are(s, tags, ~(kind | KIND_FALSE), type)));
  if (kind == KINDS_MIXED) {
    v.exact = tags_are(s, tags, KINDS_INT, type);
    v.bits = wide_choose(
        s, v.exact,
        as_mixed(s, e, varying_ints(s, bits, FULL_RANGE), mask_and(s, mask, v.exact)).bits, v.bits);
  } else if (kind & ~(Kinds)(KINDS_INT | KIND_FLOAT | KIND_CHAR)) {
    v.bits = wide_choose(s, tags_are(s, tags, kind, type), bits, wide_all(s, integer(s->ints, 0)));
  }
  return v;
}

// ---- Variables ----

void bind_lanes(Simd *s, const Var *var, Lanes v) {
  g_hash_table_insert(s->values, (void *)var, kept(s, v));
  if (v.form == FORM_UNIFORM)
    bind_var(s->g, var, v.scalar);
  else
    g_hash_table_remove(s->g->frame->values, var);
}

Lanes *atom_lanes(Simd *s, const Expr *atom) {
  Gen *g = s->g;
  if (atom->kind == EXPR_VAR && !g_hash_table_contains(s->values, atom->var))
    bind_lanes(s, atom->var, uniform(var_value(g, atom->var)));
  if (atom->kind == EXPR_VAR) return g_hash_table_lookup(s->values, atom->var);
  Lanes constant = uniform(emit_atom(g, atom));
  return kept(s, constant);
}

Lanes *operand(Simd *s, const Expr *e, int position, Kinds kinds, Wide mask) {
  Gen *g = s->g;
  const Expr *atom = e->args[position];
  Lanes *v = atom_lanes(s, atom);
  kinds &= atom->type->kinds & KINDS_INT ? atom->type->kinds | KINDS_INT : atom->type->kinds;
  if (v->form == FORM_UNIFORM && !type_is(v->scalar.type, kinds)) {
    // What inference knows here may hold only if some lane is active, so it is checked again.
    v = kept(s, *v);
    v->scalar = check_kinds(g, NULL, v->scalar, kinds);
  }
  if (v->form != FORM_VARYING) return v;
  bool drops_false = !(kinds & KIND_FALSE) && !is_all(s, v->truth);
  if (!drops_false && !(v->kind & ~kinds)) return v;
  v = kept(s, *v);
  if (drops_false && atom->type->kinds & KIND_FALSE)
    flag(s, mask_and(s, mask, mask_not(s, v->truth)));
  if (drops_false) v->truth = all_lanes(s);
  if (!(v->kind & kinds) && kinds == KIND_FALSE)
    *v = uniform(val_of(g, KIND_FALSE, NULL));
  else if (!(v->kind & kinds))
    refuse(s, e, "is given a value of another type than it needs", NULL);
  if (v->kind == KINDS_MIXED && v->kind & ~kinds) *v = unmix(s, *v, v->kind & kinds, mask);
  return v;
}
