// Checks the invariants at the top of ir.h. A failure is a fault of the pass that ran last.
#include "ir/ir.h"

#include <stdio.h>
#include <stdlib.h>

enum { MAX_SHOWN = 2000 };

// The labels that a jump from here may go to.
typedef struct Labels {
  const Label *label;
  const struct Labels *outer;
} Labels;

typedef struct {
  const char *pass;
  GHashTable *seen; // nodes, binders and labels
  GHashTable *in_scope;
  Expr *node;
} Checker;

static void demand(const Checker *c, bool holds, const char *problem) {
  if (holds) return;
  g_autoptr(GString) text = g_string_new(NULL);
  ir_print(text, c->node);
  fprintf(stderr, "weft: internal error after the pass `%s`: %s, in\n%.*s\n", c->pass, problem,
          MAX_SHOWN, text->str);
  abort();
}

static void enter_var(Var *var, void *data) {
  Checker *c = data;
  demand(c, !var->library, "a library name is bound");
  demand(c, g_hash_table_add(c->seen, var), "a variable is bound twice");
  g_hash_table_add(c->in_scope, var);
}

static void leave_var(Var *var, void *data) {
  g_hash_table_remove(((Checker *)data)->in_scope, var);
}

static void each_param(Checker *c, const Params *params, void (*visit)(Var *, void *)) {
  for (int i = 0; params && i < params->count; i++) visit(params->vars[i], c);
  if (params && params->rest) visit(params->rest, c);
}

static void check(Checker *c, Expr *e, const Labels *labels);

static void check_under(Checker *c, Expr *binder, const Params *params, Expr *body,
                        const Labels *labels) {
  c->node = binder;
  each_param(c, params, enter_var);
  check(c, body, labels);
  each_param(c, params, leave_var);
}

static void check_operands(Checker *c, Expr *e) {
  for (int i = 0; i < e->arg_count; i++) {
    Expr *operand = e->args[i];
    demand(c, ir_is_atom(operand), "an operand is not an atom");
    demand(c, g_hash_table_add(c->seen, operand), "an operand is shared");
    demand(c,
           operand->kind == EXPR_CONST || operand->var->library ||
               g_hash_table_contains(c->in_scope, operand->var),
           "an operand is not in scope");
  }
}

static void check_primitive(const Checker *c, const Expr *e) {
  const Prim *row = prim_row(e->prim.id);
  demand(c, row->variadic ? e->arg_count >= row->param_count - 1 : e->arg_count == row->param_count,
         "a primitive has the wrong number of operands");
}

static void check_letrec(Checker *c, Expr *e, const Labels *labels) {
  ir_binders(e, enter_var, c);
  for (int i = 0; i < e->letrec.count; i++) {
    demand(c, e->letrec.lambdas[i]->kind == EXPR_LAMBDA, "a letrec binds what is not a lambda");
    check(c, e->letrec.lambdas[i], NULL);
  }
  check(c, e->letrec.body, labels);
  ir_binders(e, leave_var, c);
}

static void check_join(Checker *c, Expr *e, const Labels *labels) {
  Label *label = e->join.label;
  Labels inner = {label, labels};
  demand(c, g_hash_table_add(c->seen, label), "a label is bound twice");
  check(c, e->join.scope, &inner);
  check_under(c, e, &label->params, label->body, label->is_loop ? &inner : labels);
}

static void check_jump(const Checker *c, const Expr *e, const Labels *labels) {
  while (labels && labels->label != e->jump.label) labels = labels->outer;
  demand(c, labels, "a jump is not in tail position of its join, or its label is not a loop's");
  demand(c, e->arg_count == e->jump.label->params.count, "a jump has the wrong number of operands");
}

static void check(Checker *c, Expr *e, const Labels *labels) {
  c->node = e;
  demand(c, g_hash_table_add(c->seen, e), "a node is shared");
  check_operands(c, e);
  switch (e->kind) {
  case EXPR_VAR:
    demand(c, e->var->library || g_hash_table_contains(c->in_scope, e->var),
           "a variable is not in scope");
    break;
  case EXPR_CONST: break;
  case EXPR_LAMBDA:
    for (int i = 0; i < e->lambda->clause_count; i++)
      check_under(c, e, &e->lambda->clauses[i].params, e->lambda->clauses[i].body, NULL);
    break;
  case EXPR_PRIM: check_primitive(c, e); break;
  case EXPR_CALL:
    demand(c, e->call.target || e->arg_count > e->call.spreads, "a call has too few operands");
    break;
  case EXPR_IF:
    check(c, e->branch.then, labels);
    check(c, e->branch.otherwise, labels);
    break;
  case EXPR_LET:
    demand(c, e->let.value->kind != EXPR_LET && e->let.value->kind != EXPR_LETREC,
           "the value of a let is itself a binding");
    check(c, e->let.value, NULL);
    check_under(c, e, e->let.params, e->let.body, labels);
    break;
  case EXPR_LETREC: check_letrec(c, e, labels); break;
  case EXPR_JOIN: check_join(c, e, labels); break;
  case EXPR_JUMP: check_jump(c, e, labels); break;
  case EXPR_FOR: check_under(c, e, &(Params){1, &e->loop.index, NULL}, e->loop.body, NULL); break;
  }
}

void ir_check(Expr *e, const char *pass) {
  g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
  g_autoptr(GHashTable) in_scope = g_hash_table_new(NULL, NULL);
  check(&(Checker){pass, seen, in_scope, e}, e, NULL);
}
