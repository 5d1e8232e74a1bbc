// Splits a loop whose end must run in order, such as a float fold or printing, from the pure work
// before it. That work fills buffers, in SIMD and on all cores, and the ordered part drains them.
#include "lower/plan.h"

// Less work than this does not repay a trip through memory.
enum { MIN_STAGED_COST = 2 };

typedef struct {
  Planner *planner;
  GHashTable *ordered; // the nodes that are, or hold, something that must run in order
  bool found;
} Marker;

static bool touches_outer_slot(const Planner *p, const Expr *e) {
  return e->arg_count && e->args[0]->kind == EXPR_VAR && e->args[0]->var->is_slot &&
         is_outer(p, e->args[0]);
}

static bool is_assigned(const Planner *p, const Var *slot) {
  FOR_EACH (const Expr *, e, p->nodes) {
    if (touches_outer_slot(p, e) && e->args[0]->var == slot && e->prim.id != PRIM_UNBOX)
      return true;
  }
  return false;
}

static bool must_keep_order(const Planner *p, const Expr *e, GHashTable *outer_places) {
  if (touches_outer_slot(p, e)) return is_assigned(p, e->args[0]->var);
  Footprint footprint = footprint_new(p->cx);
  footprint_add(&footprint, e);
  return footprint.effect || first_access(footprint.writes, outer_places);
}

static void mark_holders(Expr **place, void *data) {
  Marker *outer = data, inner = {outer->planner, outer->ordered, false};
  ir_children(*place, mark_holders, &inner);
  if (inner.found) g_hash_table_add(outer->ordered, *place);
  outer->found |= g_hash_table_contains(outer->ordered, *place);
}

// Nothing sees when an accumulator changes, so its step waits for the pure work that follows it.
// That work then stays out of the ordered part.
static void postpone_step(const Planner *p, Expr *let, GHashTable *ordered) {
  if (let->kind != EXPR_LET || !ir_is_prim(let->let.value, PRIM_ACCUMULATE) ||
      !touches_outer_slot(p, let->let.value) || (ir_let_var(let) && ir_let_var(let)->uses))
    return;
  for (Expr *next; (next = let->let.body)->kind == EXPR_LET; let = next) {
    if (g_hash_table_contains(ordered, next->let.value) || ir_may_jump(next->let.value)) return;
    Expr step = *let;
    let->let.params = next->let.params;
    let->let.value = next->let.value;
    next->let.params = step.let.params;
    next->let.value = step.let.value;
    g_hash_table_add(ordered, next);
  }
}

// The later steps move first, so that all keep their order.
static void postpone_steps(Expr **place, void *data) {
  const Marker *marker = data;
  ir_children(*place, postpone_steps, data);
  postpone_step(marker->planner, *place, marker->ordered);
}

typedef struct {
  GHashTable *ordered;
  Expr *child;
  int count;
} Holders;

static void count_holder(Expr **child, void *data) {
  Holders *holders = data;
  if (!g_hash_table_contains(holders->ordered, *child)) return;
  holders->child = *child;
  holders->count++;
}

static bool says_nothing(const Type *type) {
  if (!type_is_tuple(type)) return type->kinds == KIND_VOID || type->kinds == KIND_TRUE;
  for (int i = 0; i < type->value_count; i++)
    if (!says_nothing(type->values[i])) return false;
  return true;
}

// Adds NULL for a jump that leaves, for a walk of a list, which belongs to the loop itself, and for
// an inner loop, which has the work that is worth staging.
static void find_label(Expr *e, void *labels) {
  if (e->kind == EXPR_FOR) g_hash_table_add(labels, NULL);
  if (ir_is_prim(e, PRIM_LIST_ELEMENT) && type_forms(e->args[0]->type) & FORM_CELLS)
    g_hash_table_add(labels, NULL);
  if (e->kind == EXPR_JOIN) g_hash_table_add(labels, e->join.label);
  if (e->kind == EXPR_JUMP && !g_hash_table_contains(labels, e->jump.label))
    g_hash_table_add(labels, NULL);
}

static bool can_be_cut(const Planner *p, Expr *e) {
  g_autoptr(GHashTable) labels = g_hash_table_new(NULL, NULL);
  ir_walk(e, find_label, labels);
  if (!says_nothing(ir_type(e)) || g_hash_table_contains(labels, NULL)) return false;
  g_autoptr(GPtrArray) free = ir_free_vars(e);
  FOR_EACH (Var *, var, free) {
    if (var->is_slot && !g_ptr_array_find(p->free, var, NULL)) return false;
  }
  return true;
}

// The smallest expression that holds all that is ordered, and whose value nobody needs.
static Expr *find_cut(const Planner *p, Expr *e, GHashTable *ordered) {
  Holders holders = {ordered, NULL, 0};
  ir_children(e, count_holder, &holders);
  bool goes_in = holders.count == 1 && e->kind != EXPR_FOR && e->kind != EXPR_JOIN;
  Expr *cut = goes_in ? find_cut(p, holders.child, ordered) : NULL;
  return cut ? cut : can_be_cut(p, e) ? e : NULL;
}

static void add_node(Expr *e, void *nodes) { g_hash_table_add(nodes, e); }

static bool changes_what_waits(const Planner *p, Expr *cut, const Footprint *early) {
  GHashTable *places = arena_map(p->cx);
  g_autoptr(GPtrArray) free = ir_free_vars(cut);
  FOR_EACH (const Var *, var, free) {
    if (!g_ptr_array_find(p->free, var, NULL)) add_reachable(p->program, places, var->type);
  }
  return first_access(early->writes, places);
}

// The early part runs ahead, so it must not read what the ordered part writes, nor risk running for
// ever on an index that the program would not have lived to reach.
static bool are_independent(const Planner *p, Expr *cut, bool is_bounded) {
  GHashTable *inside = arena_map(p->cx);
  ir_walk(cut, add_node, inside);
  Footprint early = footprint_new(p->cx), late = footprint_new(p->cx);
  FOR_EACH (const Expr *, e, p->nodes) {
    if (!touches_outer_slot(p, e))
      footprint_add(g_hash_table_contains(inside, e) ? &late : &early, e);
  }
  if (late.may_end && !is_bounded) return false;
  if (early.reads_anything && g_hash_table_size(late.writes)) return false;
  return !first_access(early.reads, late.writes) && !changes_what_waits(p, cut, &early);
}

static void add_sinks(Planner *p, Expr *cut) {
  g_array_set_size(p->sinks, 0);
  g_autoptr(GPtrArray) free = ir_free_vars(cut);
  FOR_EACH (Var *, var, free) {
    Sink sink = {.kind = g_ptr_array_find(p->free, var, NULL) ? SINK_ORDERED : SINK_STAGE,
                 .var = var};
    if (sink.kind == SINK_STAGE || (var->is_slot && is_assigned(p, var)))
      g_array_append_val(p->sinks, sink);
  }
}

bool plan_stages(Planner *p, Kernel *kernel, GHashTable *outer_places) {
  if (kernel->may_stop) return false;
  Marker marker = {p, arena_map(p->cx), false};
  FOR_EACH (Expr *, e, p->nodes) {
    if (ir_is_prim(e, PRIM_FORK)) return false; // a cut might part it from its join
    if (must_keep_order(p, e, outer_places)) g_hash_table_add(marker.ordered, e);
  }
  mark_holders(&p->loop->loop.body, &marker);
  postpone_steps(&p->loop->loop.body, &marker);
  Expr *cut = find_cut(p, p->loop->loop.body, marker.ordered);
  if (!cut) return false;
  bool is_bounded = true;
  int late = expr_cost(cut, NULL, &is_bounded);
  kernel->is_bounded = true;
  kernel->cost = expr_cost(p->loop->loop.body, cut, &kernel->is_bounded);
  bool repays =
      !kernel->is_bounded || (is_bounded && kernel->cost >= MAX(MIN_STAGED_COST, late / 2));
  if (!repays || !are_independent(p, cut, kernel->is_bounded)) return false;
  add_sinks(p, cut);
  kernel->ordered = cut;
  for (guint i = 0; i < p->sinks->len; i++)
    if (g_array_index(p->sinks, Sink, i).kind == SINK_STAGE) return true;
  return false;
}
