// The vector emitter. It runs a kernel's body for many indices at once, one in each lane.
//
// Vector code never fails. It makes guesses (that integers are small, that a list is flat, that an
// index is in range, that no lane exits) and notes each wrong one in a sticky flag, or gives up at
// once where one test serves all lanes. It commits nothing before it has tested the flags, and the
// runtime replays in scalar code whatever it gave up on.
//
// The emitter learns by trial: it emits the function, notes what it should have known at the start
// (the lane width, the shape of each merged value), and emits it again until nothing changes.
#pragma once

#include "codegen/kernel.h"

#include <setjmp.h>

enum { MAX_PARTS = 6 };

// Several registers in flight.
typedef struct {
  Ref part[MAX_PARTS];
} Wide;
#define EACH_PART(p, s)                                                                            \
  for (int p = 0; (p) < (s)->parts; (p)++) // NOLINT(bugprone-macro-parentheses)

typedef struct {
  __int128 low, high;
} Range;
#define FULL_RANGE ((Range){INT64_MIN, INT64_MAX})

typedef enum {
  FORM_NONE, // no lane gets a value
  FORM_UNIFORM, // the same in every lane, and held as a scalar
  FORM_AFFINE, // an integer that is a scalar plus a constant times the lane's number
  FORM_VARYING,
  FORM_RECORD, // multiple values, a pair or a struct that is never allocated
} Form;

// A value in every lane. A varying one is #f or else has one kind, or is a mix of integers and
// floats.
typedef struct Lanes {
  Form form;
  Val scalar;
  int64_t stride;
  Kinds kind; // 0 if it can only be #f
  const Type *type; // of a record, or of the objects that the lanes point to
  Wide bits; // integers in the kernel's lane width, doubles, or addresses, which may be null
  Wide truth; // where it is not #f
  Wide exact; // in a mix, where the double stands for an integer
  Range range;
  Wide real; // if set, the lanes that hold real data, be they active or not
  Ref data, length; // of an input's array, loaded before the loop
  Ref source; // if set, the objects' own boxed elements, all of them there to be read
  const Expr *product; // that it is the result of
  const struct Lanes *terms; // the two that it is the sum of, if one is uniform
  const struct Shape *counter; // if it is what this holder held, plus a little
  int drift; // that little
  int count;
  struct Lanes *items;
} Lanes;
enum { MAX_DRIFT = 1024 };
enum { KINDS_MIXED = KINDS_INT | KIND_FLOAT };

// Where values from several paths meet: a result, a parameter of a label, or a slot.
typedef struct Holder Holder;

typedef struct {
  int width; // of a lane, in bits
  int parts;
  bool guesses; // that unknown integers are small and not negative
  int guessed_bits; // in the index and, in narrow lanes, in other unknown integers
  bool tries_narrow;
  bool masks_tail; // so it needs no scalar code after it
  const Expr *refills; // an inner loop whose lanes take new indices as they leave it, or NULL
  bool totals; // it only adds to a scan's sum
} Plan;

// A conditional whose arm is being emitted.
typedef struct Choice {
  Wide condition;
  int time; // at which the conditional began
  const struct Choice *outer;
} Choice;

typedef struct Simd {
  Gen *g;
  const KernelCode *code;
  Plan plan;
  int parts, lanes; // lanes in one part
  LLVMTypeRef ints, floats, masks;
  // Kept from trial to trial.
  GHashTable *shapes, *abandoned, *divergent;
  GHashTable *summed; // a product that is only added up, to the bits that its factors may have
  // Of this trial.
  GHashTable *values; // variable to Lanes, slot to Holder, label to Target
  GArray *assumptions; // to forget at the end of a branch
  GArray *stickies;
  Ref flag;
  Ref fuel; // in a kernel that may stop, a place: the rounds that its inner loops have left
  const Choice *choice;
  int time; // counts conditionals and assignments
  struct SinkCode *sinks;
  int needed_width, loop_depth, call_depth, cost;
  bool learned; // so this trial's code is not to be used
  bool may_defer; // to the vector code of an inner loop, when that is long
  const Expr *optional_arm; // may be left to scalar code if it has no vector form
  const Origin *arm_origin; // if set, only for the sake of a node from there
  const Expr *refilled; // the JOIN whose lanes are refilled, or the LET of its value
  Wide waiting; // places: the lanes that are inside it
  Obstacle refusal;
  jmp_buf refused;
} Simd;

// Whether a scalar tail, or a stall on memory, would take too long to put up with.
static inline bool is_costly(const Kernel *kernel) {
  return !kernel->is_bounded || kernel->cost >= 24;
}

// ---- Masks and flags (simd_masks.c) ----

Wide wide_all(Simd *s, Ref same);
Wide all_lanes(Simd *s);
Wide no_lanes(Simd *s);
bool is_all(Simd *s, Wide mask);
bool is_none(Simd *s, Wide mask);
bool same_wide(const Simd *s, Wide a, Wide b);
Wide mask_and(Simd *s, Wide a, Wide b);
Wide mask_or(Simd *s, Wide a, Wide b);
Wide mask_not(Simd *s, Wide a);
Wide wide_choose(Simd *s, Wide mask, Wide a, Wide b);
Ref any_lane(Simd *s, Wide mask);
Ref count_lanes(Simd *s, Ref mask);
Wide lanes_below(Simd *s, Ref count); // those whose number is less
Ref lane_numbers(LLVMTypeRef type, int64_t first, int64_t step);
Ref shuffle(Simd *s, Ref a, Ref b, int count, int first, int step);
Ref prefix_sums(Simd *s, Ref x);
Wide wide_locals(Simd *s, Ref initial);
Wide wide_load(Simd *s, LLVMTypeRef type, Wide places);
void wide_store(Simd *s, Wide values, Wide places);

void guard(Simd *s, Ref holds); // gives up unless it does
void flag(Simd *s, Wide wrong);
// Guesses that the active lanes fit in `bits` bits, and a sign if `is_signed`. Narrows the range.
void assume_bits(Simd *s, Lanes *v, int bits, bool is_signed, Wide mask);
void assume_small(Simd *s, Lanes *v, int bits,
                  Wide mask); // with a sign if it is likely to have one
void narrow_range(Simd *s, Lanes *v, Range assumed); // until the end of the branch
guint assumption_mark(const Simd *s);
void forget_assumptions(Simd *s, guint mark);
void test_flags(Simd *s);
void clear_flags(Simd *s);
_Noreturn void refuse(Simd *s, const Expr *e, const char *reason, const char *hint);

// ---- Values (simd_values.c, simd_holders.c) ----

static inline bool within(Range a, Range b) { return a.low >= b.low && a.high <= b.high; }
static inline Range hull(Range a, Range b) {
  return (Range){MIN(a.low, b.low), MAX(a.high, b.high)};
}
void need_width(Simd *s, Range range);
static inline bool is_constant(const Lanes *v) {
  return v->form == FORM_UNIFORM && v->range.low == v->range.high;
}
// A copy that can be assumed things of.
static inline Lanes *kept(Simd *s, Lanes v) { return arena_copy(s->g->cx, &v, sizeof v); }
Lanes uniform(Val v);
Lanes varying(Simd *s, Kinds kind, Wide bits);
Lanes varying_ints(Simd *s, Wide bits, Range range);
Lanes varying_bools(Wide truth);
Lanes spread(Simd *s, const Expr *e, Lanes v);
Lanes as_mixed(Simd *s, const Expr *e, Lanes v, Wide mask);
Lanes unmix(Simd *s, Lanes v, Kinds kind, Wide mask); // guesses that a mix has only this kind
Wide as_floats(Simd *s, const Expr *e, Lanes v);
Wide truth_of(Simd *s, Lanes v);
// Lanes from the tags and payloads of values in memory. `tags` has no parts if the type has one
// tag.
Lanes decode(Simd *s, const Expr *e, Wide tags, Wide bits, Wide mask);
void bind_lanes(Simd *s, const Var *var, Lanes v);
// The atom's own entry, so that what is assumed of it is remembered.
Lanes *atom_lanes(Simd *s, const Expr *atom);
// The same, if it has one of these kinds in every active lane.
Lanes *operand(Simd *s, const Expr *e, int position, Kinds kinds, Wide mask);

Holder *holder_new(Simd *s, const void *key, const Type *type, Wide mask);
// From now on, assignments under this mask and at this depth replace the whole value.
void holder_restart(Simd *s, Holder *holder, Wide mask);
// From now on, assignments change only their own lanes, unless those are all of `whole`.
void holder_keep(Holder *holder, Wide whole);
void holder_assign(Simd *s, const Expr *e, Holder *holder, Lanes v, Wide mask);
Lanes holder_read(Simd *s, Holder *holder);

// ---- Control (simd_control.c, simd_loops.c) ----

Lanes atom_value(Simd *s, const Expr *atom, Wide mask);
Lanes simd_value(Simd *s, const Expr *e, Wide mask);
void simd_into(Simd *s, const Expr *e, Wide mask, Holder *result); // which may be NULL
void simd_jump(Simd *s, const Expr *e, Wide mask);
void simd_join(Simd *s, const Expr *e, Wide mask, Holder *result);
Lanes simd_for(Simd *s, const Expr *e, Wide mask);
void simd_refilled(Simd *s, const Expr *rest, Wide fresh);

// ---- Primitives (simd_prims.c, simd_numbers.c, simd_integers.c, simd_division.c) ----

Lanes simd_prim(Simd *s, const Expr *e, Wide mask);
Lanes simd_arithmetic(Simd *s, const Expr *e, PrimId id, Lanes *a, Lanes *b, Wide mask);
Lanes simd_integers(Simd *s, const Expr *e, PrimId id, Lanes *a, Lanes *b, Wide mask);
Lanes simd_division(Simd *s, const Expr *e, PrimId id, Lanes *a, Lanes *b, Wide mask);

// ---- Loads (simd_memory.c) ----

void load_input_arrays(Simd *s);
Lanes simd_element(Simd *s, const Expr *e, Wide mask);
Lanes simd_field(Simd *s, const Expr *e, Wide mask);
Lanes simd_array_length(Simd *s, const Expr *e, Wide mask);

// ---- Sinks (simd_sinks.c) ----

void open_sinks(Simd *s, Ref count, Ref total); // the indices in this block, and in the whole loop
Lanes simd_sink(Simd *s, const Expr *e, const Sink *sink, Wide mask);
void simd_stage(Simd *s, Wide mask);
void finish_iteration(Simd *s); // once its flags are tested
void commit_sinks(Simd *s);
bool sinks_can_resume(const Kernel *kernel);
int block_iterations(const Kernel *kernel);
