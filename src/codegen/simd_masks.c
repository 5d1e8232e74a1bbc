// Masks, and the flags that record wrong guesses.
#include "codegen/simd.h"

Wide wide_all(Simd *s, Ref same) {
  Wide wide = {{0}};
  EACH_PART (p, s) wide.part[p] = same;
  return wide;
}

Wide all_lanes(Simd *s) { return wide_all(s, integer(s->masks, -1)); }
Wide no_lanes(Simd *s) { return wide_all(s, integer(s->masks, 0)); }

bool same_wide(const Simd *s, Wide a, Wide b) {
  EACH_PART (p, s)
    if (a.part[p] != b.part[p]) return false;
  return true;
}

bool is_all(Simd *s, Wide mask) { return same_wide(s, mask, all_lanes(s)); }
bool is_none(Simd *s, Wide mask) { return same_wide(s, mask, no_lanes(s)); }

Wide mask_and(Simd *s, Wide a, Wide b) {
  EACH_PART (p, s) a.part[p] = both(s->g, a.part[p], b.part[p]);
  return a;
}

Wide mask_or(Simd *s, Wide a, Wide b) {
  EACH_PART (p, s) a.part[p] = either(s->g, a.part[p], b.part[p]);
  return a;
}

Wide mask_not(Simd *s, Wide a) {
  EACH_PART (p, s) a.part[p] = invert(s->g, a.part[p]);
  return a;
}

Wide wide_choose(Simd *s, Wide mask, Wide a, Wide b) {
  if (is_all(s, mask)) return a;
  EACH_PART (p, s) a.part[p] = choose(s->g, mask.part[p], a.part[p], b.part[p]);
  return a;
}

// A tree, as a chain of vector operations would be as slow as their latency.
static Ref or_parts(Simd *s, Wide wide) {
  for (int step = 1; step < s->parts; step *= 2)
    for (int p = 0; p + step < s->parts; p += 2 * step)
      wide.part[p] = either(s->g, wide.part[p], wide.part[p + step]);
  return wide.part[0];
}

static Ref mask_bits(Simd *s, Ref mask) {
  return cast(s->g, LLVMBitCast, mask, LLVMIntTypeInContext(s->g->context, s->lanes));
}

static Ref any_of(Simd *s, Ref mask) {
  return compare_with(s->g, LLVMIntNE, mask_bits(s, mask), 0);
}

Ref any_lane(Simd *s, Wide mask) {
  return is_all(s, mask) ? integer(s->g->i1, true) : any_of(s, or_parts(s, mask));
}

Ref count_lanes(Simd *s, Ref mask) {
  if (mask == like(mask, -1)) return integer(s->g->i64, s->lanes);
  return intrinsic(s->g, "llvm.ctpop", REFS(resize(s->g, mask_bits(s, mask), s->g->i64, false)));
}

Ref lane_numbers(LLVMTypeRef type, int64_t first, int64_t step) {
  unsigned count = LLVMGetVectorSize(type);
  Ref lanes[count];
  for (unsigned i = 0; i < count; i++)
    lanes[i] = integer(lane_type(type), (int64_t)((uint64_t)first + i * (uint64_t)step));
  return LLVMConstVector(lanes, count);
}

Ref shuffle(Simd *s, Ref a, Ref b, int count, int first, int step) {
  return LLVMBuildShuffleVector(s->g->builder, a, b,
                                lane_numbers(LLVMVectorType(s->g->i32, count), first, step), "");
}

Wide lanes_below(Simd *s, Ref count) {
  Gen *g = s->g;
  Wide mask = {{0}};
  // In the narrowest lanes only one part's numbers fit.
  bool is_shared = s->plan.width > 8;
  Ref limit = NULL;
  EACH_PART (p, s) {
    int first = is_shared ? 0 : p * s->lanes, most = is_shared ? s->parts * s->lanes : s->lanes;
    if (!limit || !is_shared) {
      Ref clamped = intrinsic(g, "llvm.smax", REFS(count, like(count, first)));
      clamped =
          intrinsic(g, "llvm.smin", REFS(with(g, LLVMSub, clamped, first), like(count, most)));
      limit = splat(g, resize(g, clamped, lane_type(s->ints), false), s->lanes);
    }
    mask.part[p] = compare(g, LLVMIntSLT, lane_numbers(s->ints, p * s->lanes - first, 1), limit);
  }
  return mask;
}

// The place is set once, at the start of the function.
static Ref initialised_local(Gen *g, Ref initial) {
  BasicBlock here = current_block(g);
  Ref place = local(g, LLVMTypeOf(initial));
  LLVMPositionBuilderBefore(g->builder, LLVMGetNextInstruction(place));
  store(g, initial, place, MEMORY_ANY);
  enter(g, here);
  return place;
}

// Without mask registers, a mask that outlives its block is kept as wide as the lanes. Otherwise
// LLVM would pack and unpack it on every round.
static LLVMTypeRef kept_type(const Simd *s, LLVMTypeRef type) {
  return type == s->masks && !s->g->machine.has_masks ? s->ints : type;
}

static Ref lane_local(Simd *s, Ref initial) {
  LLVMTypeRef type = LLVMTypeOf(initial);
  return initialised_local(s->g, kept_type(s, type) == type ? initial
                                                            : resize(s->g, initial, s->ints, true));
}

static Ref lane_load(Simd *s, LLVMTypeRef type, Ref place) {
  Ref value = load(s->g, kept_type(s, type), place, MEMORY_ANY);
  return kept_type(s, type) == type ? value : compare_with(s->g, LLVMIntSLT, value, 0);
}

static void lane_store(Simd *s, Ref value, Ref place) {
  if (kept_type(s, LLVMTypeOf(value)) != LLVMTypeOf(value)) {
    value = resize(s->g, value, s->ints, true);
    if (!LLVMIsConstant(value)) value = opaque(s->g, value);
  }
  store(s->g, value, place, MEMORY_ANY);
}

static void stick(Simd *s, Ref place, Ref value) {
  lane_store(s, either(s->g, lane_load(s, LLVMTypeOf(value), place), value), place);
}

Wide wide_locals(Simd *s, Ref initial) {
  Wide places = {{0}};
  EACH_PART (p, s) places.part[p] = lane_local(s, initial);
  return places;
}

Wide wide_load(Simd *s, LLVMTypeRef type, Wide places) {
  EACH_PART (p, s) places.part[p] = lane_load(s, type, places.part[p]);
  return places;
}

void wide_store(Simd *s, Wide values, Wide places) {
  EACH_PART (p, s) lane_store(s, values.part[p], places.part[p]);
}

Ref prefix_sums(Simd *s, Ref x) {
  for (int step = 1; step < s->lanes; step *= 2)
    x = binary(s->g, LLVMAdd, x, shuffle(s, like(x, 0), x, s->lanes, s->lanes - step, 1));
  return x;
}

// ---- Guesses ----

// The OR of values that should all be below 2 to the `bits`.
typedef struct {
  int bits;
  Ref place;
} Sticky;

typedef struct {
  Lanes *value;
  Range before;
} Assumption;

void guard(Simd *s, Ref holds) { require(s->g, holds, s->g->frame->bail); }

void flag(Simd *s, Wide wrong) {
  if (is_none(s, wrong)) return;
  if (!s->flag) s->flag = lane_local(s, integer(s->masks, 0));
  stick(s, s->flag, or_parts(s, wrong));
}

static Ref sticky_for(Simd *s, int bits) {
  if (!s->stickies) {
    s->stickies = g_array_new(false, false, sizeof(Sticky));
    arena_own(s->g->cx, s->stickies, (GDestroyNotify)g_array_unref);
  }
  for (guint i = 0; i < s->stickies->len; i++)
    if (g_array_index(s->stickies, Sticky, i).bits == bits)
      return g_array_index(s->stickies, Sticky, i).place;
  Sticky sticky = {bits, initialised_local(s->g, integer(s->ints, 0))};
  g_array_append_val(s->stickies, sticky);
  return sticky.place;
}

static void check_varying(Simd *s, const Lanes *v, int bits, int64_t bias, Wide mask) {
  Wide biased = v->bits;
  if (bias)
    EACH_PART (p, s) biased.part[p] = with(s->g, LLVMAdd, biased.part[p], bias);
  // A first guess may as well cover lanes that a test has turned off, which saves masking them.
  biased = wide_choose(s, s->plan.guesses && v->real.part[0] ? v->real : mask, biased,
                       wide_all(s, integer(s->ints, 0)));
  stick(s, sticky_for(s, MIN(bits, s->plan.width - 1)), or_parts(s, biased));
}

static void check_scalar(Simd *s, const Lanes *v, int bits, int64_t bias) {
  Gen *g = s->g;
  Ref first = with(g, LLVMAdd, as_int(g, v->scalar), bias), all = first;
  if (v->form == FORM_AFFINE)
    all = binary(g, LLVMOr, first, with(g, LLVMAdd, first, v->stride * (s->parts * s->lanes - 1)));
  guard(s, compare_with(g, LLVMIntEQ, with(g, LLVMLShr, all, bits), 0));
}

void assume_bits(Simd *s, Lanes *v, int bits, bool is_signed, Wide mask) {
  int64_t bias = is_signed ? INT64_C(1) << bits : 0;
  Range assumed = {-bias, ((__int128)1 << bits) - 1};
  if (within(v->range, assumed)) return;
  if (v->form == FORM_VARYING)
    check_varying(s, v, bits + is_signed, bias, mask);
  else
    check_scalar(s, v, bits + is_signed, bias);
  narrow_range(s, v, assumed);
}

void narrow_range(Simd *s, Lanes *v, Range assumed) {
  if (!s->assumptions) {
    s->assumptions = g_array_new(false, false, sizeof(Assumption));
    arena_own(s->g->cx, s->assumptions, (GDestroyNotify)g_array_unref);
  }
  g_array_append_vals(s->assumptions, &(Assumption){v, v->range}, 1);
  v->range = (Range){CLAMP(v->range.low, assumed.low, assumed.high),
                     CLAMP(v->range.high, assumed.low, assumed.high)};
}

void assume_small(Simd *s, Lanes *v, int bits, Wide mask) {
  bool is_unknown = v->range.low == INT64_MIN;
  assume_bits(s, v, bits, v->range.low < 0 && !(is_unknown && s->plan.guesses), mask);
}

guint assumption_mark(const Simd *s) { return s->assumptions ? s->assumptions->len : 0; }

void forget_assumptions(Simd *s, guint mark) {
  for (guint i = assumption_mark(s); i-- > mark;) {
    const Assumption *assumption = &g_array_index(s->assumptions, Assumption, i);
    assumption->value->range = assumption->before;
    g_array_set_size(s->assumptions, i);
  }
}

void test_flags(Simd *s) {
  Gen *g = s->g;
  Ref wrong = s->flag ? lane_load(s, s->masks, s->flag) : integer(s->masks, 0),
      high = integer(s->ints, 0);
  for (guint i = 0; s->stickies && i < s->stickies->len; i++) {
    const Sticky *sticky = &g_array_index(s->stickies, Sticky, i);
    high = either(g, high,
                  with(g, LLVMAnd, load(g, s->ints, sticky->place, MEMORY_ANY),
                       (int64_t)(UINT64_MAX << sticky->bits)));
  }
  guard(s, invert(g, any_of(s, either(g, wrong, compare_with(g, LLVMIntNE, high, 0)))));
}

// Flags that have passed a test need not be carried, which frees their registers.
void clear_flags(Simd *s) {
  if (s->flag) lane_store(s, integer(s->masks, 0), s->flag);
  for (guint i = 0; s->stickies && i < s->stickies->len; i++)
    store(s->g, integer(s->ints, 0), g_array_index(s->stickies, Sticky, i).place, MEMORY_ANY);
}

void refuse(Simd *s, const Expr *e, const char *reason, const char *hint) {
  const char *name = e->at && e->at->name ? e->at->name : "an expression";
  if (s->optional_arm && (!s->arm_origin || s->arm_origin == e->at)) {
    g_hash_table_add(s->abandoned, (void *)s->optional_arm);
    s->learned = true;
  } else {
    s->learned = false;
    s->refusal = (Obstacle){arena_printf(s->g->cx, "`%s` %s", name, reason), hint};
  }
  longjmp(s->refused, 1);
}
