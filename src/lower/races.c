// Marks the accesses that may race, inside `par` and `for/parallel`. Nothing runs beside the code
// outside those forms, so it stays as it is, and so does every place that they only read.
#include "lower/plan.h"

typedef struct {
  Ctx *cx;
  Program *program;
  GHashTable *places; // those that one task writes and another can reach
  GHashTable *locked; // those of them that may hold more than a word
} Guard;

static bool is_one_word(Kinds kinds) { return layout_for(kinds) != WEFT_BOXED; }

static Racing racing_of_access(const Guard *guard, const Expr *e) {
  switch (e->prim.id) {
  case PRIM_BYTES_REF:
  case PRIM_BYTES_SET: return RACING_WORD;
  case PRIM_VECTOR_REF:
  case PRIM_VECTOR_SET:
  case PRIM_UNBOX:
  case PRIM_SET_BOX:
    return is_one_word(type_content_kinds(e->args[0]->type, KIND_VECTOR | KIND_BOX))
               ? RACING_WORD
               : RACING_LOCKED;
  case PRIM_STRUCT_REF:
  case PRIM_STRUCT_SET: {
    const Site *site = program_struct(guard->cx, guard->program, e->prim.info);
    return is_one_word(site->cells[e->prim.index]->type->kinds) ? RACING_WORD : RACING_LOCKED;
  }
  default: return RACING_NONE;
  }
}

static bool shares_a_place(GHashTable *some, GHashTable *others) {
  GHashTableIter each;
  g_hash_table_iter_init(&each, some);
  for (void *place; g_hash_table_iter_next(&each, &place, NULL);)
    if (g_hash_table_contains(others, place)) return true;
  return false;
}

// Printing, hashing and `equal?` follow every reference. A table guards its own entries.
static bool looks_through_locked(const Guard *guard, const Expr *e) {
  const Prim *prim = prim_row(e->prim.id);
  if (!(prim->effects & FX_READ_ANY) && !(prim->function && prim->effects & FX_IO)) return false;
  g_autoptr(GHashTable) reached = g_hash_table_new(NULL, NULL);
  for (int i = 0; i < e->arg_count; i++) {
    const PrimParam *param = prim_param(prim, i);
    if (param->flow != FLOW_VALUE && param->kinds & ~(KIND_HASH | KIND_SET))
      add_reachable(guard->program, reached, e->args[i]->type);
  }
  return shares_a_place(guard->locked, reached);
}

static void guard_node(Expr *e, void *data) {
  const Guard *guard = data;
  if (e->kind != EXPR_PRIM || !e->arg_count) return;
  if (e->args[0]->kind == EXPR_VAR && e->args[0]->var->is_slot) return;
  Racing racing = racing_of_access(guard, e);
  if (racing) {
    Footprint footprint = footprint_new(guard->cx);
    footprint_add(&footprint, e);
    if (shares_a_place(footprint.reads, guard->places)) e->prim.racing = racing;
  } else if (looks_through_locked(guard, e)) {
    e->prim.racing = RACING_DEEP;
  }
}

static void guard_callee(void *function, G_GNUC_UNUSED void *value, void *guard) {
  ir_walk(((Function *)function)->body, guard_node, guard);
}

static bool needs_lock(const Site *site) {
  return !site || (site->kind & (KIND_VECTOR | KIND_BOX) &&
                   !is_one_word(site->cells[CELL_CONTENT]->type->kinds));
}

void guard_races(Ctx *cx, Program *program, GPtrArray *nodes, const Footprint *footprint,
                 GHashTable *outside) {
  Guard guard = {cx, program, arena_map(cx), arena_map(cx)};
  GHashTableIter each;
  g_hash_table_iter_init(&each, footprint->writes);
  for (void *place; g_hash_table_iter_next(&each, &place, NULL);) {
    if (!g_hash_table_contains(outside, place)) continue;
    g_hash_table_add(guard.places, place);
    if (needs_lock(place)) g_hash_table_add(guard.locked, place);
  }
  FOR_EACH (Expr *, e, nodes) guard_node(e, &guard);
  g_hash_table_foreach(footprint->callees, guard_callee, &guard);
}
