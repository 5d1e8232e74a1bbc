// Which objects code may read and write, by the sites that inference found for them. A write to a
// site that nothing outside a loop reaches is a write to the iteration's own scratch space.
#include "lower/plan.h"

// Past this, code is assumed to have effects, which keeps planning linear in the program's size.
enum { MAX_CALLEES = 400 };

Footprint footprint_new(Ctx *cx) {
  return (Footprint){.reads = arena_map(cx),
                     .writes = arena_map(cx),
                     .statics = arena_map(cx),
                     .callees = arena_map(cx)};
}

static bool has_untracked(const Type *type) { return type->wild || type->kinds & KIND_BYTES; }

// Any struct may be reached through a type that says nothing of it.
static bool is_untracked(const Site *site) { return site->escaped || site->info; }

static void add_accesses(GHashTable *accesses, const Expr *node, const Type *container) {
  if (has_untracked(container)) g_hash_table_insert(accesses, NULL, (void *)node);
  for (int i = 0; i < container->site_count; i++) {
    Site *site = container->sites[i];
    g_hash_table_insert(accesses, is_untracked(site) ? NULL : site, (void *)node);
  }
}

static void add_prim(Footprint *footprint, const Expr *e) {
  Effects effects = prim_row(e->prim.id)->effects;
  footprint->may_end |= effects & FX_RAISE;
  if (effects & FX_IO && !footprint->effect) footprint->effect = e;
  footprint->parses_numbers |= e->prim.id == PRIM_weft_string_to_number;
  if (e->prim.id == PRIM_STATIC_REF)
    g_hash_table_add(footprint->statics, GINT_TO_POINTER(e->prim.index));
  if (e->prim.id == PRIM_STRUCT_REF && !e->prim.info->is_mutable[e->prim.index]) return;
  if (effects & (FX_READ | FX_WRITE)) add_accesses(footprint->reads, e, e->args[0]->type);
  if (effects & FX_WRITE) add_accesses(footprint->writes, e, e->args[0]->type);
  for (int i = 0; effects & FX_READ_ANY && i < e->arg_count; i++)
    if (e->args[i]->type->kinds & (KINDS_CONTAINER | KIND_BYTES)) footprint->reads_anything = true;
}

static void add_callee_node(Expr *e, void *footprint) {
  bool touches_slot = e->arg_count && e->args[0]->kind == EXPR_VAR && e->args[0]->var->is_slot;
  if (!touches_slot) footprint_add(footprint, e);
}

void footprint_add(Footprint *footprint, const Expr *node) {
  if (node->kind == EXPR_PRIM) add_prim(footprint, node);
  if (node->kind != EXPR_CALL || !g_hash_table_add(footprint->callees, node->call.target)) return;
  if (footprint->is_thorough || g_hash_table_size(footprint->callees) <= MAX_CALLEES) {
    ir_walk(node->call.target->body, add_callee_node, footprint);
    return;
  }
  footprint->effect = node;
  g_hash_table_insert(footprint->writes, NULL, (void *)node);
}

static void add_site(const Program *program, GHashTable *places, Site *site) {
  if (!g_hash_table_add(places, site)) return;
  int count = site->info ? site->info->field_count : 2;
  for (int i = 0; i < count; i++)
    if (site->escaped || (site->info && site->info->is_mutable[i])) g_hash_table_add(places, NULL);
  for (int i = 0; i < count; i++) add_reachable(program, places, site->cells[i]->type);
}

// The set also remembers the types that it has seen.
void add_reachable(const Program *program, GHashTable *places, const Type *type) {
  if (!(type->kinds & (KINDS_CONTAINER | KIND_BYTES)) || !g_hash_table_add(places, (void *)type))
    return;
  if (has_untracked(type)) g_hash_table_add(places, NULL);
  if (type->wild) {
    FOR_EACH (Site *, site, program->structs) add_site(program, places, site);
    FOR_EACH (const Procedure *, procedure, program->procedures) {
      for (int i = 0; procedure->escaped_captures && i < procedure->capture_count; i++)
        add_reachable(program, places, procedure->escaped_captures[i]->type);
    }
  }
  if (type->car) add_reachable(program, places, type->car);
  if (type->cdr) add_reachable(program, places, type->cdr);
  for (int i = 0; i < type->site_count; i++) add_site(program, places, type->sites[i]);
  for (int i = 0; type->procedure && i < type->procedure->capture_count; i++)
    add_reachable(program, places, type->captures[i]);
}

GHashTable *places_outside(Ctx *cx, const Program *program, const GPtrArray *vars,
                           const Footprint *footprint) {
  GHashTable *places = arena_map(cx);
  FOR_EACH (const Var *, var, vars) add_reachable(program, places, var->type);
  for (guint i = 0; i < program->statics->len; i++)
    if (g_hash_table_contains(footprint->statics, GUINT_TO_POINTER(i)))
      add_reachable(program, places, ((Cell *)program->statics->pdata[i])->type);
  return places;
}

static void list_node(Expr *e, void *nodes) {
  if (e->kind == EXPR_PRIM || e->kind == EXPR_CALL) g_ptr_array_add(nodes, e);
}

void list_nodes(Expr *e, GPtrArray *nodes) { ir_walk(e, list_node, nodes); }

const Expr *first_access(GHashTable *accesses, GHashTable *places) {
  const Expr *first = NULL;
  GHashTableIter each;
  g_hash_table_iter_init(&each, accesses);
  for (void *place, *value; g_hash_table_iter_next(&each, &place, &value);) {
    const Expr *node = value;
    if (!g_hash_table_contains(places, place)) continue;
    // The earliest in the user's text, so that the reason given is always the same.
    if (!first || (node->at && (!first->at || node->at->span.start < first->at->span.start)))
      first = node;
  }
  return first;
}
