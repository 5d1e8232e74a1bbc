// Reads of mutable places. What is read may stay borrowed unless the place can be overwritten while
// it is still in use.
#include "lower/ownership.h"

// A set of places has one bit for each site, by a hash. Slots have bits of their own, because no
// call can reach them.
enum { HEAP_BITS = 48, SLOT_BITS = 16, SEARCH_FUEL = 1000 };
#define WHOLE_HEAP ((UINT64_C(1) << HEAP_BITS) - 1)

static Places heap_place(uint32_t number) { return UINT64_C(1) << number % HEAP_BITS; }

static Places container_places(const Expr *container) {
  if (container->kind == EXPR_VAR && container->var->is_slot)
    return UINT64_C(1) << (HEAP_BITS + container->var->id % SLOT_BITS);
  Places places = container->type->wild & (KIND_VECTOR | KIND_BOX) ? WHOLE_HEAP : 0;
  for (int i = 0; i < container->type->site_count; i++)
    places |= heap_place(container->type->sites[i]->id);
  return places;
}

static Places field_places(const Expr *access) {
  const StructInfo *base = access->prim.info;
  while (base->parent) base = base->parent;
  return heap_place(g_str_hash(base->name) + access->prim.index);
}

static bool field_is_counted(const Expr *store) {
  const Type *record = store->args[0]->type;
  for (int i = 0; i < record->site_count; i++)
    if (struct_descends(record->sites[i]->info, store->prim.info))
      return type_is_counted(record->sites[i]->cells[store->prim.index]->type);
  return true;
}

// The places from which this node itself may take an object.
static Places emptied_by(const Expr *e) {
  if (e->kind == EXPR_CALL) return e->call.target->overwrites;
  if (e->kind != EXPR_PRIM || e->prim.id == PRIM_PUSH) return 0;
  if (!(prim_row(e->prim.id)->effects & FX_WRITE) && !moves_out(e)) return 0;
  if (e->prim.id == PRIM_STRUCT_SET) return field_is_counted(e) ? field_places(e) : 0;
  Kinds held = type_content_kinds(e->args[0]->type, KIND_VECTOR | KIND_BOX);
  return held & KINDS_COUNTED ? container_places(e->args[0]) : 0;
}

Places mutable_places_read(const Expr *e) {
  if (ir_is_prim(e, PRIM_UNBOX) || ir_is_prim(e, PRIM_VECTOR_REF))
    return container_places(e->args[0]);
  bool is_mutable = ir_is_prim(e, PRIM_STRUCT_REF) && e->prim.info->is_mutable[e->prim.index];
  return is_mutable ? field_places(e) : 0;
}

static void add_overwrites(Expr *e, void *places) {
  *(Places *)places |= emptied_by(e) & WHOLE_HEAP;
}

void find_overwrites(const Program *program) {
  for (bool changed = true; changed;) {
    changed = false;
    FOR_EACH (Function *, function, program->functions) {
      Places before = function->overwrites;
      ir_walk(function->body, add_overwrites, &function->overwrites);
      changed |= function->overwrites != before;
    }
  }
}

// ---- Following one read forwards ----

typedef struct {
  Places place;
  GPtrArray *borrowers; // the variable, and those that borrow from it
  GPtrArray *stale_labels; // reached after the place may have been overwritten
  int fuel; // negative once a borrower is found to be used too late
} Watch;

static bool borrows(const Watch *w, const Expr *atom) {
  return atom->kind == EXPR_VAR && type_is_counted(atom->type) &&
         g_ptr_array_find(w->borrowers, atom->var, NULL);
}

static void add_once(GPtrArray *set, void *item) {
  if (!g_ptr_array_find(set, item, NULL)) g_ptr_array_add(set, item);
}

static guint progress(const Watch *w) { return w->borrowers->len + w->stale_labels->len; }

// Each takes whether the place may have been overwritten before `e`, and says so for after it.
static bool follow(Watch *w, const Expr *e, bool stale);

static bool follow_operation(Watch *w, const Expr *e, bool stale) {
  bool empties = emptied_by(e) & w->place;
  for (int i = 0; i < e->arg_count; i++) {
    if (!borrows(w, e->args[i])) continue;
    if (stale || (empties && (e->kind == EXPR_CALL || !consumes(e, i)))) w->fuel = -1;
    if (e->kind == EXPR_JUMP) add_once(w->borrowers, e->jump.label->params.vars[i]);
  }
  if (e->kind != EXPR_JUMP) return stale || empties;
  if (stale) add_once(w->stale_labels, e->jump.label);
  return false;
}

static bool follow_join(Watch *w, const Expr *e, bool stale) {
  Label *label = e->join.label;
  stale = follow(w, e->join.scope, stale);
  guint before;
  do {
    before = progress(w);
    stale |= follow(w, label->body, g_ptr_array_find(w->stale_labels, label, NULL));
  } while (label->is_loop && progress(w) != before);
  return stale;
}

static bool follow(Watch *w, const Expr *e, bool stale) {
  for (; e->kind == EXPR_LET && w->fuel >= 0; e = e->let.body) {
    const Expr *value = e->let.value;
    stale = follow(w, value, stale);
    const Expr *lender = ir_is_projection(value) && value->arg_count ? value->args[0] : value;
    if (ir_let_var(e) && borrows(w, lender)) add_once(w->borrowers, ir_let_var(e));
  }
  if (--w->fuel < 0) return true;
  if (stale && borrows(w, e)) w->fuel = -1;
  if (e->kind == EXPR_IF) {
    bool by_then = follow(w, e->branch.then, stale);
    return follow(w, e->branch.otherwise, stale) || by_then;
  }
  if (e->kind == EXPR_JOIN) return follow_join(w, e, stale);
  if (e->kind != EXPR_FOR) return follow_operation(w, e, stale);
  if (!stale && !follow(w, e->loop.body, false)) return false;
  follow(w, e->loop.body, true);
  return true;
}

static bool is_used_too_late(const Expr *let) {
  g_autoptr(GPtrArray) borrowers = g_ptr_array_new(), stale_labels = g_ptr_array_new();
  Watch w = {mutable_places_read(let->let.value), borrowers, stale_labels, SEARCH_FUEL};
  g_ptr_array_add(borrowers, ir_let_var(let));
  follow(&w, let->let.body, false);
  return w.fuel < 0;
}

typedef struct {
  void (*protect)(Var *var, void *data);
  void *data;
  Places emptied;
} Scope;

static void protect_in(Expr **place, void *data) {
  Scope *outer = data, inner = {outer->protect, outer->data, 0};
  Expr *e = *place;
  if (e->kind == EXPR_LET) {
    protect_in(&e->let.body, &inner);
    Var *var = ir_let_var(e);
    if (var && type_is_counted(var->type) && inner.emptied & mutable_places_read(e->let.value) &&
        is_used_too_late(e))
      inner.protect(var, inner.data);
    protect_in(&e->let.value, &inner);
  } else {
    ir_children(e, protect_in, &inner);
  }
  outer->emptied |= inner.emptied | emptied_by(e);
}

void protect_reads(Function *function, void (*protect)(Var *var, void *data), void *data) {
  protect_in(&function->body, &(Scope){protect, data, 0});
}
