#include "rewrite/versions.h"

enum {
  MOST_COPIED_NODES = 8000
}; // in the whole program; past that, elements are tested one by one

typedef struct {
  Ctx *cx;
  int budget;
} Versioner;

static void count_node(G_GNUC_UNUSED Expr *e, void *count) { ++*(int *)count; }

static Expr *version(Ctx *cx, const Expr *let, bool answer) {
  g_autoptr(GHashTable) renames = g_hash_table_new(NULL, NULL);
  g_hash_table_insert(renames, ir_let_var(let), ir_bool(cx, answer));
  return ir_clone(cx, let->let.body, renames, NULL);
}

static void visit(Expr *e, void *data) {
  Versioner *v = data;
  if (e->kind != EXPR_LET || !ir_let_var(e) ||
      !ir_is_prim(e->let.value, PRIM_weft_npy_holds_floats))
    return;
  int nodes = 0;
  ir_walk(e->let.body, count_node, &nodes);
  if (nodes > v->budget) return;
  v->budget -= nodes;
  Expr *test = ir_var(v->cx, e->at, ir_let_var(e));
  e->let.body = ir_if(v->cx, e->at, test, version(v->cx, e, true), version(v->cx, e, false));
}

Expr *version_by_element_type(Ctx *cx, Expr *program) {
  ir_walk(program, visit, &(Versioner){cx, MOST_COPIED_NODES});
  return program;
}
