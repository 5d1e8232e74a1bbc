// What planning and emitting a kernel both need to know of a loop.
#include "ir/kernel.h"

typedef struct {
  const Expr *skipped;
  int cost, depth;
  bool is_bounded;
} Costing;

enum { MAX_CALL_DEPTH = 4, MAX_COST = 2000, RUNTIME_CALL_COST = 25 };

static int prim_cost(PrimId id) {
  if (prim_row(id)->function) return RUNTIME_CALL_COST;
  if (id >= PRIM_EXP && id <= PRIM_POW) return 30;
  if (id == PRIM_SQRT || (id >= PRIM_QUOTIENT && id <= PRIM_MODULO) || id == PRIM_DIVIDE) return 5;
  return id == PRIM_LIST_ELEMENT || id == PRIM_CHECK || id == PRIM_VALUES || id == PRIM_RETAIN ||
                 id == PRIM_RELEASE
             ? 0
             : 1;
}

static void add_cost(Expr **place, void *data) {
  Costing *costing = data;
  Expr *e = *place;
  if (e == costing->skipped) return;
  if (e->kind == EXPR_FOR || ir_is_prim(e, PRIM_FORK) ||
      (e->kind == EXPR_JOIN && e->join.label->is_loop))
    costing->is_bounded = false;
  if (e->kind == EXPR_PRIM) costing->cost += prim_cost(e->prim.id);
  if (e->kind == EXPR_CALL && (costing->depth == MAX_CALL_DEPTH || costing->cost > MAX_COST)) {
    costing->is_bounded = false;
  } else if (e->kind == EXPR_CALL && !type_is_never(e->type)) {
    costing->depth++;
    add_cost(&e->call.target->body, costing);
    costing->depth--;
  }
  ir_children(e, add_cost, costing);
}

int expr_cost(const Expr *e, const Expr *skipped, bool *is_bounded) {
  Costing costing = {.skipped = skipped, .is_bounded = true};
  add_cost(&(Expr *){(Expr *)e}, &costing);
  *is_bounded &= costing.is_bounded;
  return costing.cost;
}

typedef struct {
  const Var *index;
  GPtrArray *free, *found;
} WalkSearch;

static void find_walk(Expr *e, void *data) {
  const WalkSearch *search = data;
  if (!ir_is_prim(e, PRIM_LIST_ELEMENT) || type_is_never(e->type)) return;
  const Expr *list = e->args[0], *index = e->args[1];
  if (index->kind != EXPR_VAR || index->var != search->index ||
      !(type_forms(list->type) & FORM_CELLS))
    return;
  if (list->kind == EXPR_CONST || g_ptr_array_find(search->free, list->var, NULL))
    g_ptr_array_add(search->found, e);
}

GPtrArray *walked_lists(Ctx *cx, const Expr *loop) {
  g_autoptr(GPtrArray) free = ir_free_vars(loop->loop.body);
  WalkSearch search = {loop->loop.index, free, arena_list(cx)};
  ir_walk(loop->loop.body, find_walk, &search);
  return search.found;
}
