// A search tries each candidate against all that it has chosen so far, and rejects most of them:
//
//   (for/sum ([column n] #:when (safe? column board)) (place (cons column board)))
//
// The recursion keeps such a loop out of vector code, and each rejection is a branch that the CPU
// mispredicts. A sieve runs the start of the body once for a block of indices, in lanes, and drops
// those for which the body would do nothing. The plain loop then runs on the rest.
//
// All lanes take one path, so only integers that follow from the index differ between them. At
// anything else, and at any doubt, the sieve ends and keeps the lanes that it still has.
#include "codegen/emit.h"

// Operands are checked to be small, so that lanes cannot overflow.
enum { LANES = 16, OPERAND_BITS = 20, LANE_BITS = 31 };

typedef struct {
  Ref lanes; // integers, or the truth of a test
  int bits; // of the largest magnitude; 0 for a test
} Varying;

typedef struct {
  Gen *g;
  GHashTable *varying; // variable to Varying
  GHashTable *targets; // label to Merge
  Ref kept; // the address of a bit for each lane
  BasicBlock done;
  int loop_depth;
  bool rejects_in_loop; // which is what makes it worthwhile
} Sieve;

static const Varying *varying(const Sieve *s, const Expr *atom) {
  return atom->kind == EXPR_VAR ? g_hash_table_lookup(s->varying, atom->var) : NULL;
}

static bool has_varying_operand(const Sieve *s, const Expr *e) {
  for (int i = 0; i < e->arg_count; i++)
    if (varying(s, e->args[i])) return true;
  return false;
}

static bool has_only_integers(const Expr *e) {
  for (int i = 0; i < e->arg_count; i++)
    if (!type_is(e->args[i]->type, KINDS_INT)) return false;
  return true;
}

// ---- Steps ----

static Varying small_integer(Sieve *s, Ref value) {
  Gen *g = s->g;
  const int64_t limit = 1 << OPERAND_BITS;
  require(g, compare_with(g, LLVMIntULT, with(g, LLVMAdd, value, limit), 2 * limit), s->done);
  return (Varying){splat(g, resize(g, value, g->i32, true), LANES), OPERAND_BITS + 1};
}

static Varying in_lanes(Sieve *s, const Expr *atom) {
  int64_t constant;
  if (varying(s, atom)) return *varying(s, atom);
  Varying v = small_integer(s, as_int(s->g, emit_atom(s->g, atom)));
  if (ir_is_int(atom, &constant) && constant >= 0)
    v.bits = MIN(v.bits, (int)g_bit_storage(constant));
  return v;
}

// Has no lanes if the primitive cannot run in them.
static Varying vary(Sieve *s, const Expr *e) {
  Gen *g = s->g;
  if (!has_only_integers(e)) return (Varying){0};
  Varying a = in_lanes(s, e->args[0]), b = e->arg_count == 2 ? in_lanes(s, e->args[1]) : a;
  int sum_bits = MAX(a.bits, b.bits) + 1;
  switch (e->prim.id) {
  case PRIM_ADD:
  case PRIM_WRAPPING_ADD: return (Varying){binary(g, LLVMAdd, a.lanes, b.lanes), sum_bits};
  case PRIM_SUBTRACT:
  case PRIM_WRAPPING_SUBTRACT: return (Varying){binary(g, LLVMSub, a.lanes, b.lanes), sum_bits};
  case PRIM_MULTIPLY:
  case PRIM_WRAPPING_MULTIPLY:
    return (Varying){binary(g, LLVMMul, a.lanes, b.lanes), a.bits + b.bits};
  case PRIM_ABS:
    return (Varying){intrinsic(g, "llvm.abs", REFS(a.lanes, integer(g->i1, false))), a.bits};
  case PRIM_EQ:
  case PRIM_EQV:
  case PRIM_EQUAL:
  case PRIM_NUMBER_EQUAL: return (Varying){compare(g, LLVMIntEQ, a.lanes, b.lanes), 0};
  case PRIM_LESS: return (Varying){compare(g, LLVMIntSLT, a.lanes, b.lanes), 0};
  case PRIM_LESS_OR_EQUAL: return (Varying){compare(g, LLVMIntSLE, a.lanes, b.lanes), 0};
  default: return (Varying){0};
  }
}

// Whether it makes no object, and gives the same for every index.
static bool can_run_once(const Expr *e) {
  if (e->prim.racing || type_is_never(e->type)) return false;
  switch (e->prim.id) {
  case PRIM_IS:
  case PRIM_CHECK:
  case PRIM_CAR:
  case PRIM_CDR:
  case PRIM_LENGTH:
  case PRIM_VECTOR_LENGTH:
  case PRIM_VECTOR_REF:
  case PRIM_STRUCT_REF:
  case PRIM_STATIC_REF:
  case PRIM_WRAPPING_ADD:
  case PRIM_WRAPPING_SUBTRACT:
  case PRIM_WRAPPING_MULTIPLY: return true;
  default:
    return is_generic_arithmetic(e->prim.id) && has_only_integers(e) && !type_is_counted(e->type);
  }
}

static bool bind_step(Sieve *s, const Expr *let) {
  const Expr *e = let->let.value;
  Var *var = ir_let_var(let);
  if (!var || e->kind != EXPR_PRIM) return false;
  if (!has_varying_operand(s, e)) {
    if (can_run_once(e)) bind_var(s->g, var, emit_prim(s->g, e));
    return can_run_once(e);
  }
  Varying v = vary(s, e);
  g_hash_table_insert(s->varying, var, arena_copy(s->g->cx, &v, sizeof v));
  return v.lanes && v.bits <= LANE_BITS;
}

// ---- Control ----

static void sift(Sieve *s, const Expr *e);

// Whether the iteration ends here, and the loop goes on.
static bool does_nothing(const Expr *e) {
  if (e->kind == EXPR_JUMP) return !e->jump.label->is_loop && does_nothing(e->jump.label->body);
  return e->kind == EXPR_CONST && !ir_is_false(e);
}

static void reject(Sieve *s, Ref lanes) {
  Gen *g = s->g;
  LLVMTypeRef bits = LLVMIntTypeInContext(g->context, LANES);
  Ref kept = binary(g, LLVMAnd, load(g, bits, s->kept, MEMORY_ANY),
                    invert(g, cast(g, LLVMBitCast, lanes, bits)));
  store(g, kept, s->kept, MEMORY_ANY);
  s->rejects_in_loop |= s->loop_depth > 0;
}

static void sift_branch(Sieve *s, const Expr *e) {
  Gen *g = s->g;
  const Varying *test = varying(s, e->args[0]);
  if (!test) {
    BasicBlock otherwise = when(g, is_true(g, emit_atom(g, e->args[0])), EVEN_ODDS);
    sift(s, e->branch.then);
    enter(g, otherwise);
    return sift(s, e->branch.otherwise);
  }
  bool by_then = does_nothing(e->branch.then);
  if (test->bits || !(by_then || does_nothing(e->branch.otherwise))) return jump(g, s->done);
  reject(s, by_then ? test->lanes : invert(g, test->lanes));
  sift(s, by_then ? e->branch.otherwise : e->branch.then);
}

static void sift_join(Sieve *s, const Expr *e) {
  Gen *g = s->g;
  const Label *label = e->join.label;
  Merge target = merge_for_label(g, label);
  g_hash_table_insert(s->targets, (void *)label, &target);
  sift(s, e->join.scope);
  if (!enter_label(g, label, &target)) return;
  // With no lane left, the loop is one that the program would never run.
  Ref kept = load(g, LLVMIntTypeInContext(g->context, LANES), s->kept, MEMORY_ANY);
  if (label->is_loop) require(g, compare_with(g, LLVMIntNE, kept, 0), s->done);
  s->loop_depth += label->is_loop;
  sift(s, label->body);
  s->loop_depth -= label->is_loop;
}

// Ends the current block on every path.
static void sift(Sieve *s, const Expr *e) {
  Gen *g = s->g;
  while (e->kind == EXPR_LET && bind_step(s, e)) e = e->let.body;
  if (e->kind == EXPR_IF) return sift_branch(s, e);
  if (e->kind == EXPR_JOIN) return sift_join(s, e);
  if (e->kind != EXPR_JUMP || has_varying_operand(s, e)) return jump(g, s->done);
  Val values[e->arg_count + 1];
  for (int i = 0; i < e->arg_count; i++) values[i] = emit_atom(g, e->args[i]);
  merge_add_all(g, g_hash_table_lookup(s->targets, e->jump.label), values);
}

// ---- The loop ----

// Lane N has the index `first` + N * `step`. Gives the block to start at, or NULL if that is of no
// use.
static BasicBlock emit_sieve(Sieve *s, const Expr *loop, Ref first, int step) {
  Gen *g = s->g;
  BasicBlock before = current_block(g), start = new_block(g), bail = g->frame->bail;
  enter(g, start);
  Ref offsets[LANES];
  for (int lane = 0; lane < LANES; lane++) offsets[lane] = integer(g->i32, lane * step);
  Varying index = small_integer(s, load(g, g->i64, first, MEMORY_ANY));
  index.lanes = binary(g, LLVMAdd, index.lanes, LLVMConstVector(offsets, LANES));
  g_hash_table_insert(s->varying, loop->loop.index, &index);
  g->frame->bail = s->done;
  sift(s, loop->loop.body);
  g->frame->bail = bail;
  if (!s->rejects_in_loop) {
    enter(g, s->done);
    LLVMBuildUnreachable(g->builder);
  }
  enter(g, before);
  return s->rejects_in_loop ? start : NULL;
}

static void find_inner_loop(Expr *e, void *found) {
  *(bool *)found |= e->kind == EXPR_JOIN && e->join.label->is_loop;
}

// A kernel's iterations do not change what the others read, so theirs may be read early.
static bool may_sift(const Gen *g, const Expr *loop) {
  const Kernel *kernel = loop->loop.kernel;
  if (!kernel || !kernel->simd || kernel->ordered || kernel->may_stop) return false;
  for (int i = 0; i < kernel->sink_count; i++)
    if (kernel->sinks[i].kind == SINK_STORE) return false;
  bool has_loop = false;
  ir_walk(loop->loop.body, find_inner_loop, &has_loop);
  return has_loop && !walked_lists(g->cx, loop)->len;
}

bool emit_sifted_loop(Gen *g, const Expr *loop, Ref start, Ref end) {
  if (!may_sift(g, loop)) return false;
  LLVMTypeRef bits = LLVMIntTypeInContext(g->context, LANES);
  Sieve s = {g, arena_map(g->cx), arena_map(g->cx), local(g, bits), new_block(g), 0, false};
  int step = loop->loop.descending ? -1 : 1;
  Ref first = local(g, g->i64);
  BasicBlock sieve = emit_sieve(&s, loop, first, step), before = current_block(g);
  if (!sieve) return false;

  BasicBlock next_block = new_block(g), next_index = new_block(g);
  Ref count = binary(g, LLVMSub, end, start);
  continue_in(g, next_block);
  Ref passed = phi(g, like(count, 0), before), left = binary(g, LLVMSub, count, passed);
  BasicBlock finished = when(g, compare(g, LLVMIntSLT, passed, count), EVEN_ODDS);
  Ref lane_count = intrinsic(g, "llvm.smin", REFS(left, like(left, LANES)));
  Ref all = with(g, LLVMSub, binary(g, LLVMShl, like(left, 1), lane_count), 1);
  store(g, resize(g, all, bits, false), s.kept, MEMORY_ANY);
  Ref base = step > 0 ? binary(g, LLVMAdd, start, passed)
                      : with(g, LLVMSub, binary(g, LLVMSub, end, passed), 1);
  store(g, base, first, MEMORY_ANY);
  jump(g, sieve);

  enter(g, s.done);
  Ref sifted = resize(g, load(g, bits, s.kept, MEMORY_ANY), g->i64, false);
  continue_in(g, next_index);
  Ref kept = phi(g, sifted, s.done);
  BasicBlock block_done = when(g, compare_with(g, LLVMIntNE, kept, 0), EVEN_ODDS);
  Ref lane = intrinsic(g, "llvm.cttz", REFS(kept, integer(g->i1, true)));
  emit_scalar_iteration(g, loop, binary(g, step > 0 ? LLVMAdd : LLVMSub, base, lane));
  phi_add(g, kept, binary(g, LLVMAnd, kept, with(g, LLVMSub, kept, 1)));
  jump(g, next_index);
  enter(g, block_done);
  phi_add(g, passed, with(g, LLVMAdd, passed, LANES));
  jump(g, next_block);
  enter(g, finished);
  return true;
}
