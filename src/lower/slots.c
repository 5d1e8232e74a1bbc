// Slots, and the folds into them.
//
// A slot is an accumulator of a loop if its value only ever travels, through branches and multiple
// values, to one operator and back into the slot. Each use of that operator then becomes an
// %accumulate!, which splits a fold such as (λ (x acc) (+ acc (* x x))) into a map and an operator.
// The order of operations is kept, so this needs no types.
#include "lower/passes.h"

// Follows one slot through one loop body. A version numbers each value of the accumulator.
typedef struct {
  Ctx *cx;
  Var *slot;
  GHashTable *versions; // of each variable that holds the accumulator
  GPtrArray *steps; // the nodes that read, combine or store it
  int last_version;
  bool failed;
} Tracker;

typedef struct {
  int version;
  bool in_slot; // the slot holds this version
  uint32_t results; // the positions among the expression's values that hold it
  bool leaves; // the expression never gives a value
} Flow;

static Flow track(Tracker *t, Expr *e, Flow flow);

static bool is_var(const Expr *atom, const Var *var) {
  return atom->kind == EXPR_VAR && atom->var == var;
}

static int version_of(const Tracker *t, const Expr *atom) {
  return atom->kind == EXPR_VAR ? GPOINTER_TO_INT(g_hash_table_lookup(t->versions, atom->var)) : 0;
}

// Whether the atom holds the accumulator. An older value of it cannot be followed.
static bool holds(Tracker *t, const Expr *atom, Flow flow) {
  int version = version_of(t, atom);
  t->failed |= version && version != flow.version;
  return version;
}

static bool is_operator(PrimId id) {
  return id == PRIM_ADD || id == PRIM_SUBTRACT || id == PRIM_MULTIPLY || id == PRIM_MIN ||
         id == PRIM_MAX || id == PRIM_BIT_AND || id == PRIM_BIT_OR || id == PRIM_BIT_XOR ||
         id == PRIM_WRAPPING_ADD || id == PRIM_WRAPPING_MULTIPLY;
}

static Flow track_operands(Tracker *t, Expr *e, Flow flow) {
  uint32_t held = 0;
  for (int i = 0; i < e->arg_count; i++) {
    if (holds(t, e->args[i], flow)) held |= UINT32_C(1) << MIN(i, 31);
    t->failed |= is_var(e->args[i], t->slot) && !ir_is_prim(e, PRIM_ACCUMULATE);
  }
  if (!held) return flow;
  if (ir_is_prim(e, PRIM_VALUES) && e->arg_count < 32) {
    flow.results = held;
  } else if (e->kind == EXPR_PRIM && is_operator(e->prim.id) &&
             (held == 1 || (held == 2 && e->prim.id != PRIM_SUBTRACT))) {
    g_ptr_array_add(t->steps, e);
    flow = (Flow){.version = ++t->last_version, .results = 1};
  } else {
    t->failed = true;
  }
  return flow;
}

static Flow track_prim(Tracker *t, Expr *e, Flow flow) {
  if (!e->arg_count || !is_var(e->args[0], t->slot) || e->prim.id == PRIM_ACCUMULATE) {
    flow = track_operands(t, e, flow);
    flow.leaves = g_str_equal(prim_row(e->prim.id)->result, "never");
    return flow;
  }
  g_ptr_array_add(t->steps, e);
  if (e->prim.id == PRIM_UNBOX) {
    t->failed |= !flow.in_slot;
    flow.results = 1;
  } else {
    t->failed |= !holds(t, e->args[1], flow);
    flow.in_slot = true;
  }
  return flow;
}

static Flow merge(Tracker *t, Flow a, Flow b) {
  if (a.leaves || b.leaves) return a.leaves ? b : a;
  t->failed |= a.results != b.results;
  int version = a.version == b.version ? a.version : ++t->last_version;
  return (Flow){version, a.in_slot && b.in_slot, a.results, false};
}

static Flow track_let(Tracker *t, Expr *e, Flow flow) {
  flow = track(t, e->let.value, flow);
  if (flow.leaves) return flow;
  const Params *params = e->let.params;
  t->failed |= flow.results && params && (params->rest || flow.results >> MIN(params->count, 31));
  for (int i = 0; params && i < MIN(params->count, 32); i++)
    if (flow.results >> i & 1)
      g_hash_table_insert(t->versions, params->vars[i], GINT_TO_POINTER(flow.version));
  return track(t, e->let.body, flow);
}

// Wherever control may come back to, the accumulator must be in its slot and nowhere else.
static Flow track_repeated(Tracker *t, Expr *body, Flow flow) {
  t->failed |= !flow.in_slot;
  flow = track(t, body, (Flow){.version = ++t->last_version, .in_slot = true});
  t->failed |= !flow.leaves && (!flow.in_slot || flow.results);
  return (Flow){.version = ++t->last_version, .in_slot = true};
}

static void find_mention(Expr *e, void *data) {
  Tracker *t = data;
  t->failed |= e->kind == EXPR_VAR && (e->var == t->slot || version_of(t, e));
}

static bool mentions_accumulator(const Tracker *t, Expr *e) {
  Tracker probe = *t;
  probe.failed = false;
  ir_walk(e, find_mention, &probe);
  return probe.failed;
}

static Flow track(Tracker *t, Expr *e, Flow flow) {
  flow.results = 0;
  if (t->failed) return flow;
  switch (e->kind) {
  case EXPR_VAR: flow.results = holds(t, e, flow); return flow;
  case EXPR_CONST: return flow;
  case EXPR_PRIM: return track_prim(t, e, flow);
  case EXPR_CALL: return track_operands(t, e, flow);
  case EXPR_JUMP: t->failed |= !flow.in_slot; return track_operands(t, e, flow);
  case EXPR_IF:
    flow = track_operands(t, e, flow);
    return merge(t, track(t, e->branch.then, flow), track(t, e->branch.otherwise, flow));
  case EXPR_LET: return track_let(t, e, flow);
  case EXPR_JOIN:
    if (!mentions_accumulator(t, e)) return flow;
    return track_repeated(t, e->join.label->body, track_repeated(t, e->join.scope, flow));
  case EXPR_FOR:
    if (!mentions_accumulator(t, e)) return flow;
    return track_repeated(t, e->loop.body, track_operands(t, e, flow));
  case EXPR_LAMBDA:
  case EXPR_LETREC: break;
  }
  g_assert_not_reached();
}

static Expr *accumulation(Ctx *cx, const Expr *step, Var *slot, bool slot_is_second) {
  Expr *e = ir_prim(cx, step->at, PRIM_ACCUMULATE,
                    ARGS(ir_var(cx, step->at, slot), step->args[!slot_is_second]));
  e->prim.index = (int)step->prim.id;
  e->prim.swapped = slot_is_second;
  e->regroups = step->regroups;
  return e;
}

static bool split_fold(Ctx *cx, Var *slot, Expr *body) {
  g_autoptr(GHashTable) versions = g_hash_table_new(NULL, NULL);
  g_autoptr(GPtrArray) steps = g_ptr_array_new();
  Tracker t = {cx, slot, versions, steps, 0, false};
  track_repeated(&t, body, (Flow){.in_slot = true});
  if (t.failed) return false;
  // The variables that held the accumulator now hold void, and nothing looks at them.
  FOR_EACH (Expr *, step, steps) {
    bool combines = is_operator(step->prim.id);
    *step = combines ? *accumulation(cx, step, slot, version_of(&t, step->args[1])) : *ir_void(cx);
  }
  return true;
}

static bool binds_prim(const Expr *e, PrimId id) {
  return e->kind == EXPR_LET && ir_is_prim(e->let.value, id);
}

// A running sum that is also used: `old = (unbox slot); new = (+ old x); (set-box! slot new)`
// becomes `(%accumulate! slot x); new = (unbox slot)`. A counter's `old` follows from `new`.
static void split_scan(Ctx *cx, Var *slot, Expr *read) {
  Expr *sum = read->let.body, *store = sum->kind == EXPR_LET ? sum->let.body : sum;
  bool wraps = binds_prim(sum, PRIM_WRAPPING_ADD);
  if (!(wraps || binds_prim(sum, PRIM_ADD)) || !binds_prim(store, PRIM_SET_BOX)) return;
  Var *old = ir_let_var(read), *new = ir_let_var(sum);
  Expr *add = sum->let.value, *set = store->let.value;
  if (!old || !new || store->let.params || (old->uses != 1 && !wraps)) return;
  bool is_second = is_var(add->args[1], old);
  if (is_var(add->args[0], old) == is_second) return;
  if (!is_var(set->args[0], slot) || !is_var(set->args[1], new)) return;
  Expr *addend = arena_copy(cx, add->args[!is_second], sizeof(Expr));
  store->let.params = wraps ? read->let.params : NULL;
  store->let.value = wraps
                         ? ir_prim(cx, add->at, PRIM_WRAPPING_SUBTRACT, ARGS(set->args[1], addend))
                         : ir_void(cx);
  sum->let.value = read->let.value;
  read->let.value = accumulation(cx, add, slot, is_second);
  read->let.params = NULL;
}

typedef struct {
  Ctx *cx;
  Var *slot;
} ScanSearch;

static void find_scan(Expr *e, void *data) {
  const ScanSearch *search = data;
  if (binds_prim(e, PRIM_UNBOX) && is_var(e->let.value->args[0], search->slot))
    split_scan(search->cx, search->slot, e);
}

static void split_folds(Expr *e, void *cx) {
  if (e->kind != EXPR_FOR) return;
  g_autoptr(GPtrArray) free = ir_free_vars(e);
  FOR_EACH (Var *, var, free) {
    if (var->is_slot && !split_fold(cx, var, e->loop.body))
      ir_walk(e->loop.body, find_scan, &(ScanSearch){cx, var});
  }
}

static void assume_slot(Expr *e, G_GNUC_UNUSED void *data) {
  if (e->kind == EXPR_LET && ir_let_var(e) && ir_is_prim(e->let.value, PRIM_BOX))
    ir_let_var(e)->is_slot = true;
}

static void find_escapes(Expr **place, G_GNUC_UNUSED void *data) {
  Expr *e = *place;
  if (e->kind == EXPR_VAR)
    e->var->is_slot = false;
  else if (ir_is_prim(e, PRIM_SET_BOX))
    find_escapes(&e->args[1], NULL);
  else if (!ir_is_prim(e, PRIM_UNBOX))
    ir_children(e, find_escapes, NULL);
}

static void keep_accumulator(Expr *e, G_GNUC_UNUSED void *data) {
  if (ir_is_prim(e, PRIM_ACCUMULATE)) e->args[0]->var->is_slot = true;
}

static void box_if_assigned(Expr *e, void *outer) {
  if (ir_is_prim(e, PRIM_SET_BOX) && e->args[0]->kind == EXPR_VAR &&
      g_ptr_array_find(outer, e->args[0]->var, NULL))
    e->args[0]->var->is_slot = false;
}

// A variable that the iterations of for/parallel assign must be where all their threads can see it.
static void box_contended(Expr *e, G_GNUC_UNUSED void *data) {
  if (e->kind != EXPR_FOR || e->loop.threading != THREADS_ALWAYS) return;
  g_autoptr(GPtrArray) outer = ir_free_vars(e);
  ir_walk(e, box_if_assigned, outer);
}

void find_slots(Ctx *cx, Function *function) {
  ir_count_uses(function->body);
  ir_walk(function->body, assume_slot, NULL);
  find_escapes(&function->body, NULL);
  if (cx->options.level >= 2 || cx->options.parallel) ir_walk(function->body, split_folds, cx);
  if (!cx->options.parallel) return;
  ir_walk(function->body, box_contended, NULL);
  ir_walk(function->body, keep_accumulator, NULL);
}
