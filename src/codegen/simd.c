// A kernel's vector functions: the loop around the body, and the trials that choose its lanes.
#include "codegen/simd.h"

enum {
  MAX_TRIALS = 40,
  NARROWEST_GUESS = 24, // narrow lanes are no use if they hold only fewer indices than this
  WIDE_GUESS = 30, // twice an index, or one that is offset, is still a cheap factor
  GENERAL_INDEX_BITS = 62,
  REFILLS_IN_A_PIECE = 64, // lanes stand idle at the end of each
  MASKED_PARTS = 3, // the masks of more would not stay in their seven registers
  FEW_REGISTERS_COST = 8,
  FUEL = 1 << 16,
  REGISTER_BUDGET = 240, // operations in flight
};

static Ref function_of(Gen *g) { return LLVMGetBasicBlockParent(current_block(g)); }

static Lanes index_lanes(Simd *s, Ref position, Ref count) {
  Gen *g = s->g;
  bool descends = s->code->loop->loop.descending && !s->code->kernel->ignores_order;
  Ref first = descends ? binary(g, LLVMSub, with(g, LLVMSub, count, 1), position) : position;
  return (Lanes){FORM_AFFINE, val_of(g, KINDS_INT, first), descends ? -1 : 1,
                 .range = {0, (INT64_C(1) << s->plan.guessed_bits) - 1}};
}

// Gives the idle lanes the next indices, runs the body, and returns the position after those.
static Ref emit_refilling_iteration(Simd *s, Ref position, Ref end) {
  Gen *g = s->g;
  Wide fresh = mask_not(s, wide_load(s, s->masks, s->waiting)), indices = {{0}};
  EACH_PART (p, s) {
    Ref ranks = prefix_sums(s, resize(g, fresh.part[p], s->ints, false));
    indices.part[p] = binary(g, LLVMAdd, splat(g, with(g, LLVMSub, position, 1), s->lanes), ranks);
    position = binary(g, LLVMAdd, position, count_lanes(s, fresh.part[p]));
    fresh.part[p] =
        both(g, fresh.part[p], compare(g, LLVMIntSLT, indices.part[p], splat(g, end, s->lanes)));
  }
  need_width(s, FULL_RANGE);
  bind_lanes(s, s->code->loop->loop.index,
             varying_ints(s, indices, (Range){0, (INT64_C(1) << s->plan.guessed_bits) - 1}));
  simd_into(s, s->code->loop->loop.body, fresh, NULL);
  return intrinsic(g, "llvm.smin", REFS(position, end));
}

static Ref emit_iteration(Simd *s, Ref position, Ref end, Ref count) {
  Gen *g = s->g;
  const Expr *loop = s->code->loop;
  if (s->plan.refills) return emit_refilling_iteration(s, position, end);
  Wide mask = s->plan.masks_tail ? lanes_below(s, binary(g, LLVMSub, end, position)) : all_lanes(s);
  // Otherwise LLVM works the mask out again at each use.
  if (s->plan.masks_tail && g->machine.has_masks)
    EACH_PART (p, s) mask.part[p] = opaque(g, mask.part[p]);
  if (s->code->kernel->may_stop)
    store(g, integer(g->i64, FUEL), s->fuel = local(g, g->i64), MEMORY_ANY);
  bind_lanes(s, loop->loop.index, index_lanes(s, position, count));
  Lanes result = simd_value(s, loop->loop.body, mask);
  if (s->code->kernel->may_stop && !s->plan.totals)
    flag(s, mask_and(s, mask, mask_not(s, truth_of(s, result))));
  return with(g, LLVMAdd, position, s->parts * s->lanes);
}

static void emit_vector_loop(Simd *s, Ref count) {
  Gen *g = s->g;
  const Kernel *kernel = s->code->kernel;
  Ref start = parameter(g, 2), end = parameter(g, 3), reached = local(g, g->i64);
  store(g, start, reached, MEMORY_ANY);
  BasicBlock entry = current_block(g);
  enter(g, g->frame->bail = new_block(g));
  LLVMBuildRet(g->builder, load(g, g->i64, reached, MEMORY_ANY));
  enter(g, entry);
  bool descends = s->code->loop->loop.descending && !kernel->ignores_order;
  Ref most = with(g, LLVMAdd, start, s->parts * s->lanes * block_iterations(kernel));
  end = intrinsic(g, "llvm.smin", REFS(end, most));
  if (!s->plan.masks_tail)
    end = binary(g, LLVMAdd, start,
                 with(g, LLVMAnd, binary(g, LLVMSub, end, start), -s->parts * s->lanes));
  guard(s, compare(g, LLVMIntSLT, start, end));
  guard(s, compare_with(g, LLVMIntSLE, descends ? count : end, INT64_C(1) << s->plan.guessed_bits));
  load_input_arrays(s);
  open_sinks(s, binary(g, LLVMSub, end, start), count);
  if (s->plan.refills) s->waiting = wide_locals(s, integer(s->masks, 0));
  BasicBlock before = current_block(g), head = new_block(g), done = new_block(g);
  continue_in(g, head);
  Ref position = phi(g, start, before), next = emit_iteration(s, position, end, count);
  bool commits = sinks_can_resume(kernel) || kernel_has(kernel, SINK_STORE);
  if (commits || kernel->may_stop) {
    test_flags(s);
    clear_flags(s);
  }
  if (commits) finish_iteration(s);
  if (sinks_can_resume(kernel)) store(g, next, reached, MEMORY_ANY);
  Ref goes_on = compare(g, LLVMIntSLT, next, end);
  if (s->plan.refills)
    goes_on = either(g, goes_on, any_lane(s, wide_load(s, s->masks, s->waiting)));
  phi_add(g, position, next);
  branch(g, goes_on, head, done, LIKELY);
  enter(g, done);
  test_flags(s);
  commit_sinks(s);
  LLVMBuildRet(g->builder, end);
}

// Emits the function once. Returns NULL, having removed it, unless that taught nothing new.
static Ref run_trial(Simd *s) {
  Gen *g = s->g;
  Simd last = *s;
  int lanes = g->machine.vector_bits / s->plan.width;
  *s = (Simd){g,
              last.code,
              last.plan,
              last.plan.parts,
              lanes,
              LLVMVectorType(LLVMIntTypeInContext(g->context, last.plan.width), lanes),
              LLVMVectorType(g->f64, lanes),
              LLVMVectorType(g->i1, lanes),
              last.shapes,
              last.abandoned,
              last.divergent,
              last.summed,
              .values = arena_map(g->cx),
              .needed_width = 8,
              .refilled = last.plan.refills};
  LLVMTypeRef type =
      LLVMFunctionType(g->i64, (LLVMTypeRef[]){g->pointer, g->pointer, g->i64, g->i64}, 4, false);
  Ref count = open_kernel_function(g, s->code, s->plan.guesses ? "simd" : "simd-general", type),
      function = function_of(g);
  if (!setjmp(s->refused)) emit_vector_loop(s, count);
  close_function(g);
  if (!s->learned && !s->refusal.reason) return function;
  LLVMDeleteFunction(function);
  return NULL;
}

// Returns NULL if the body has no vector form.
static Ref settle(Simd *s, Plan plan) {
  Ctx *cx = s->g->cx;
  s->plan = plan;
  s->shapes = arena_map(cx);
  s->abandoned = arena_map(cx);
  s->divergent = arena_map(cx);
  s->summed = arena_map(cx);
  for (int trial = 0; trial < MAX_TRIALS; trial++) {
    Ref function = run_trial(s);
    if (function || s->refusal.reason) return function;
  }
  s->refusal = (Obstacle){"its inner loops carry too many changing values", NULL};
  return NULL;
}

// The lane width that a plan needs, or 0 if it has no vector form.
static int width_needed(Simd *s, Plan plan) {
  plan.parts = 1;
  Ref function = settle(s, plan);
  if (function) LLVMDeleteFunction(function);
  return function ? s->needed_width : 0;
}

// The narrowest lanes, with the largest guess at the index that they allow.
static Plan narrowest(Simd *s, Plan wide) {
  Plan plan = wide;
  plan.tries_narrow = true;
  plan.guessed_bits = NARROWEST_GUESS;
  int width = width_needed(s, plan);
  if (!width || width == 64) return wide;
  for (plan.guessed_bits = 32; width_needed(s, plan) != width;) plan.guessed_bits--;
  plan.width = width;
  return plan;
}

typedef struct {
  const Simd *s;
  const Label *label;
  bool found;
} BoundSearch;

static bool is_uniform(const Simd *s, const Var *var) {
  const Lanes *v = var ? g_hash_table_lookup(s->values, var) : NULL;
  return v && v->form == FORM_UNIFORM;
}

static void find_shared_bound(Expr *e, void *data) {
  BoundSearch *search = data;
  const Expr *test = e->kind == EXPR_LET ? e->let.value : NULL;
  if (!test || test->kind != EXPR_PRIM || !type_is(test->type, KINDS_BOOL) ||
      !is_uniform(search->s, ir_let_var(e)))
    return;
  for (int i = 0; i < test->arg_count; i++)
    for (int j = 0; j < search->label->params.count; j++)
      search->found |=
          test->args[i]->kind == EXPR_VAR && test->args[i]->var == search->label->params.vars[j];
}

// Whether the loop tests a counter that all its lanes share, as the last trial found them.
static bool has_shared_bound(const Simd *s, const Label *label) {
  BoundSearch search = {s, label, false};
  ir_walk(label->body, find_shared_bound, &search);
  return search.found;
}

static bool is_bounded(const Expr *e) {
  bool bounded = true;
  expr_cost(e, NULL, &bounded);
  return bounded;
}

// A loop is worth refilling if its lanes leave at very different times, as they do when no shared
// counter bounds it. It must be the body's only one, and the body must end with what follows it.
static const Expr *find_refillable(const Simd *s, const Expr *e) {
  while (e->kind == EXPR_LET && is_bounded(e->let.value)) e = e->let.body;
  if (e->kind == EXPR_IF && is_bounded(e->branch.then))
    return find_refillable(s, e->branch.otherwise);
  if (e->kind == EXPR_IF && is_bounded(e->branch.otherwise))
    return find_refillable(s, e->branch.then);
  if (e->kind == EXPR_LET && (!is_bounded(e->let.body) || (e->let.params && !ir_let_var(e))))
    return NULL;
  const Expr *loop = e->kind == EXPR_LET ? e->let.value : e;
  if (loop->kind != EXPR_JOIN || !loop->join.label->is_loop || !is_bounded(loop->join.scope))
    return NULL;
  return g_hash_table_contains(s->divergent, loop->join.label) &&
                 !has_shared_bound(s, loop->join.label)
             ? e
             : NULL;
}

// Refilled lanes finish out of order, which only folds of integers do not mind.
static const Expr *loop_to_refill(const Simd *s) {
  const Kernel *kernel = s->code->kernel;
  for (int i = 0; i < kernel->sink_count; i++)
    if (kernel->sinks[i].kind != SINK_FOLD || slot_type(kernel->sinks[i].var)->kinds & KIND_FLOAT)
      return NULL;
  return kernel->may_stop ? NULL : find_refillable(s, s->code->loop->loop.body);
}

static int parts_for(const Simd *s) {
  // Without AVX-512 there are half the registers, and masks take some of them.
  int parts =
      s->g->machine.has_masks || s->cost * MAX(s->code->kernel->sink_count, 1) <= FEW_REGISTERS_COST
          ? 4
          : 2;
  while (parts > 1 && parts * s->cost > REGISTER_BUDGET) parts /= 2;
  return parts;
}

VectorCode emit_vector_code(Gen *g, const KernelCode *code) {
  const Kernel *kernel = code->kernel;
  Simd s = {.g = g, .code = code};
  Plan plan = {64, 1, true, WIDE_GUESS, .masks_tail = is_costly(kernel)};
  LoopReport *report = code->loop->loop.report;
  if (!width_needed(&s, plan)) {
    if (report) report->not_simd = s.refusal;
    return (VectorCode){0};
  }
  if (report) report->simd = true;
  plan.parts = parts_for(&s);
  plan.refills = loop_to_refill(&s);
  if (plan.refills && !width_needed(&s, plan)) plan.refills = NULL;
  if (plan.refills) plan.parts = MIN(plan.parts, MASKED_PARTS);
  // Unless its lanes drop out anyway, the first tier leaves the tail to the second.
  Plan first = plan;
  first.masks_tail &= g_hash_table_size(s.divergent) > 0;
  if (!plan.refills) first = narrowest(&s, first);
  VectorCode vector = {{settle(&s, first)}, .resumes = sinks_can_resume(kernel)};
  vector.lanes = s.parts * s.lanes;
  vector.block = vector.lanes * block_iterations(kernel);
  vector.grain = s.may_defer ? 1 : vector.lanes * (plan.refills ? REFILLS_IN_A_PIECE : 1);
  first.totals = kernel->parallel && !kernel->regroups_floats && kernel_scans(kernel) == 1;
  if (first.totals) vector.total = settle(&s, first);
  plan = (Plan){64,    MIN(plan.parts, 2), false,        GENERAL_INDEX_BITS,
                false, plan.masks_tail,    plan.refills, false};
  vector.functions[1] = settle(&s, plan);
  return vector;
}
