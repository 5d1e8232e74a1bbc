// Copies of IR with fresh variables and labels.
#include "ir/ir.h"

typedef struct {
  Ctx *cx;
  GHashTable *renames; // variable to atom, and label to label
  const Origin *at;
} Cloner;

static Var *fresh_var(Cloner *c, Var *var) {
  Var *copy = ir_new_var(c->cx, var->name);
  copy->type = var->type;
  copy->uses = var->uses;
  copy->is_slot = var->is_slot;
  g_hash_table_insert(c->renames, var, ir_var(c->cx, NULL, copy));
  return copy;
}

static Params fresh_params(Cloner *c, const Params *params) {
  Params copy = ir_params(c->cx, params->count, params->vars, NULL);
  for (int i = 0; i < copy.count; i++) copy.vars[i] = fresh_var(c, copy.vars[i]);
  if (params->rest) copy.rest = fresh_var(c, params->rest);
  return copy;
}

#define COPY(c, pointer, count) arena_copy((c)->cx, pointer, (count) * sizeof(typeof(*(pointer))))

static void own_lambda(Cloner *c, Expr *e) {
  Lambda *lambda = e->lambda = COPY(c, e->lambda, 1);
  lambda->clauses = COPY(c, lambda->clauses, lambda->clause_count);
  lambda->summary = NULL;
  if (!lambda->at) lambda->at = c->at;
  for (int i = 0; i < lambda->clause_count; i++)
    lambda->clauses[i].params = fresh_params(c, &lambda->clauses[i].params);
}

static void own_label(Cloner *c, Expr *e) {
  Label *label = COPY(c, e->join.label, 1);
  label->id = ++c->cx->next_id;
  label->params = fresh_params(c, &label->params);
  g_hash_table_insert(c->renames, e->join.label, label);
  e->join.label = label;
}

static void rename_use(Cloner *c, Expr *e) {
  const Expr *atom = g_hash_table_lookup(c->renames, e->var);
  if (!atom) return;
  const Expr use = *e;
  *e = *atom;
  if (!e->at) e->at = use.at;
  if (use.type) e->type = use.type;
}

// Gives a shallow copy its own binders and its own places for children.
static void own_parts(Cloner *c, Expr *e) {
  switch (e->kind) {
  case EXPR_CONST:
  case EXPR_PRIM:
  case EXPR_CALL:
  case EXPR_IF: break;
  case EXPR_VAR: rename_use(c, e); break;
  case EXPR_LAMBDA: own_lambda(c, e); break;
  case EXPR_LET:
    if (e->let.params) {
      Params params = fresh_params(c, e->let.params);
      e->let.params = COPY(c, &params, 1);
    }
    break;
  case EXPR_LETREC:
    e->letrec.vars = fresh_params(c, &(Params){e->letrec.count, e->letrec.vars, NULL}).vars;
    e->letrec.lambdas = COPY(c, e->letrec.lambdas, e->letrec.count);
    break;
  case EXPR_JOIN: own_label(c, e); break;
  case EXPR_JUMP: {
    Label *label = g_hash_table_lookup(c->renames, e->jump.label);
    if (label) e->jump.label = label;
    break;
  }
  case EXPR_FOR: e->loop.index = fresh_var(c, e->loop.index); break;
  }
}

static void clone_child(Expr **child, void *data) {
  Cloner *c = data;
  Expr *e = *child = COPY(c, *child, 1);
  e->args = COPY(c, e->args, e->arg_count);
  if (!e->at) e->at = c->at;
  bool passes_callee = e->kind == EXPR_CALL && e->arg_count && e->args[0]->kind == EXPR_VAR &&
                       g_hash_table_contains(c->renames, e->args[0]->var);
  own_parts(c, e);
  ir_children(e, clone_child, c);
  // A library function that is passed as a value fails under its own name.
  if (passes_callee && e->args[0]->kind == EXPR_VAR && e->args[0]->var->library)
    e->at = e->args[0]->at;
  if (e->kind == EXPR_LET && ir_let_var(e)) ir_let_var(e)->value = e->let.value;
}

Expr *ir_clone(Ctx *cx, const Expr *e, GHashTable *renames, const Origin *at) {
  Expr *copy = (Expr *)e;
  clone_child(&copy, &(Cloner){cx, renames, at});
  return copy;
}
