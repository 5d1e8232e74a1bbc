// The traversals that every pass shares.
#include "ir/ir.h"

bool ir_is_int(const Expr *e, int64_t *value) {
  if (e->kind != EXPR_CONST || e->constant->kind != DATUM_INTEGER) return false;
  *value = e->constant->integer;
  return true;
}

bool ir_is_false(const Expr *e) {
  return e->kind == EXPR_CONST && e->constant->kind == DATUM_BOOLEAN && !e->constant->boolean;
}

Var *ir_let_var(const Expr *let) {
  const Params *params = let->let.params;
  return params && params->count == 1 && !params->rest ? params->vars[0] : NULL;
}

Clause *ir_clause_for(const Lambda *lambda, int count) {
  for (Clause *c = lambda->clauses; c < lambda->clauses + lambda->clause_count; c++)
    if (count == c->params.count || (count > c->params.count && c->params.rest)) return c;
  return NULL;
}

bool ir_answers_arity(const Expr *test, const Lambda *lambda, bool *answer) {
  int64_t count = 0;
  if (!lambda || !ir_is_int(test->args[1], &count)) return false;
  *answer = false;
  for (int i = 0; i < lambda->clause_count; i++) {
    const Params *params = &lambda->clauses[i].params;
    *answer |= params->count > count ? test->prim.id == PRIM_weft_accepts_at_least
                                     : params->count == count || params->rest;
  }
  return true;
}

void ir_children(Expr *e, void (*visit)(Expr **child, void *data), void *data) {
  for (int i = 0; i < e->arg_count; i++) visit(&e->args[i], data);
  switch (e->kind) {
  case EXPR_VAR:
  case EXPR_CONST:
  case EXPR_PRIM:
  case EXPR_CALL:
  case EXPR_JUMP: break;
  case EXPR_LAMBDA:
    for (int i = 0; i < e->lambda->clause_count; i++) visit(&e->lambda->clauses[i].body, data);
    break;
  case EXPR_IF:
    visit(&e->branch.then, data);
    visit(&e->branch.otherwise, data);
    break;
  case EXPR_LET:
    visit(&e->let.value, data);
    visit(&e->let.body, data);
    break;
  case EXPR_LETREC:
    for (int i = 0; i < e->letrec.count; i++) visit(&e->letrec.lambdas[i], data);
    visit(&e->letrec.body, data);
    break;
  case EXPR_JOIN:
    visit(&e->join.scope, data);
    visit(&e->join.label->body, data);
    break;
  case EXPR_FOR: visit(&e->loop.body, data); break;
  }
}

static void each_param(const Params *params, void (*visit)(Var *var, void *data), void *data) {
  for (int i = 0; i < params->count; i++) visit(params->vars[i], data);
  if (params->rest) visit(params->rest, data);
}

void ir_binders(Expr *e, void (*visit)(Var *var, void *data), void *data) {
  switch (e->kind) {
  case EXPR_VAR:
  case EXPR_CONST:
  case EXPR_PRIM:
  case EXPR_CALL:
  case EXPR_JUMP:
  case EXPR_IF: break;
  case EXPR_LAMBDA:
    for (int i = 0; i < e->lambda->clause_count; i++)
      each_param(&e->lambda->clauses[i].params, visit, data);
    break;
  case EXPR_LET:
    if (e->let.params) each_param(e->let.params, visit, data);
    break;
  case EXPR_LETREC:
    for (int i = 0; i < e->letrec.count; i++) visit(e->letrec.vars[i], data);
    break;
  case EXPR_JOIN: each_param(&e->join.label->params, visit, data); break;
  case EXPR_FOR: visit(e->loop.index, data); break;
  }
}

typedef struct {
  void (*visit)(Expr *e, void *data);
  void *data;
} Walk;

static void walk_child(Expr **child, void *data) {
  Walk *walk = data;
  walk->visit(*child, walk->data);
  ir_children(*child, walk_child, walk);
}

void ir_walk(Expr *e, void (*visit)(Expr *e, void *data), void *data) {
  walk_child(&e, &(Walk){visit, data});
}

void ir_tails(Expr **e, void (*visit)(Expr **tail, void *data), void *data) {
  Expr *node = *e;
  if (node->kind == EXPR_LET) {
    ir_tails(&node->let.body, visit, data);
  } else if (node->kind == EXPR_LETREC) {
    ir_tails(&node->letrec.body, visit, data);
  } else if (node->kind == EXPR_IF) {
    ir_tails(&node->branch.then, visit, data);
    ir_tails(&node->branch.otherwise, visit, data);
  } else if (node->kind == EXPR_JOIN) {
    ir_tails(&node->join.scope, visit, data);
    ir_tails(&node->join.label->body, visit, data);
  } else {
    visit(e, data);
  }
}

static void count_node(G_GNUC_UNUSED Expr *e, void *count) { ++*(int *)count; }

int ir_size(Expr *e) {
  int count = 0;
  ir_walk(e, count_node, &count);
  return count;
}

static void forget_uses(Var *var, G_GNUC_UNUSED void *data) {
  var->uses = 0;
  var->value = NULL;
}

static void count_uses(Expr *e, G_GNUC_UNUSED void *data) {
  ir_binders(e, forget_uses, NULL);
  if (e->kind == EXPR_VAR) e->var->uses++;
  if (e->kind == EXPR_LET && ir_let_var(e)) ir_let_var(e)->value = e->let.value;
  if (e->kind == EXPR_LETREC)
    for (int i = 0; i < e->letrec.count; i++) e->letrec.vars[i]->value = e->letrec.lambdas[i];
}

void ir_count_uses(Expr *e) { ir_walk(e, count_uses, NULL); }

typedef struct {
  GHashTable *seen;
  GPtrArray *free;
} FreeVars;

static void mark_seen(Var *var, void *seen) { g_hash_table_add(seen, var); }

static void find_free(Expr *e, void *data) {
  FreeVars *found = data;
  ir_binders(e, mark_seen, found->seen);
  if (e->kind == EXPR_VAR && !e->var->library && g_hash_table_add(found->seen, e->var))
    g_ptr_array_add(found->free, e->var);
}

GPtrArray *ir_free_vars(Expr *e) {
  g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
  FreeVars found = {seen, g_ptr_array_new()};
  ir_walk(e, find_free, &found);
  return found.free;
}
