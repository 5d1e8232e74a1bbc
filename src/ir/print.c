// IR as S-expressions, one binding to a line. docs/normal-form.md has the grammar.
#include "ir/program.h"

enum { MAX_INDENT = 100 }; // so that the text stays linear in the size of the IR

static void print_expr(GString *out, const Expr *e, int indent);

static void new_line(GString *out, int indent) {
  g_string_append_printf(out, "\n%*s", MIN(indent, MAX_INDENT), "");
}

static void print_line(GString *out, const Expr *e, int indent) {
  new_line(out, indent);
  print_expr(out, e, indent);
}

static void print_var(GString *out, const Var *var) {
  g_string_append(out, var->name ? var->name : "t");
  if (!var->library) g_string_append_printf(out, ".%u", var->id);
}

static void print_params(GString *out, const Params *params) {
  g_string_append_c(out, '(');
  for (int i = 0; i < params->count; i++)
    print_var(g_string_append(out, i ? " " : ""), params->vars[i]);
  if (params->rest) print_var(g_string_append(out, params->count ? " . " : ". "), params->rest);
  g_string_append_c(out, ')');
}

static void print_constant(GString *out, const Datum *datum) {
  if (datum->kind == DATUM_SYMBOL || datum->kind == DATUM_KEYWORD || datum->kind == DATUM_LIST)
    g_string_append_c(out, '\'');
  datum_write(out, datum);
}

static void print_operands(GString *out, const Expr *e) {
  for (int i = 0; i < e->arg_count; i++) print_expr(g_string_append_c(out, ' '), e->args[i], 0);
  if (e->regroups) g_string_append(out, " #:regroups");
}

static void print_primitive(GString *out, const Expr *e) {
  PrimId id = e->prim.id;
  g_string_append_printf(out, "(%s", prim_row(id)->name);
  if (id == PRIM_STRUCT_NEW || id == PRIM_STRUCT_IS || id == PRIM_STRUCT_REF ||
      id == PRIM_STRUCT_SET)
    g_string_append_printf(out, " %s", e->prim.info->name);
  if (id == PRIM_IS || id == PRIM_CHECK)
    kinds_write(g_string_append_c(out, ' '), e->prim.index);
  else if (id == PRIM_STRUCT_REF || id == PRIM_STRUCT_SET || e->prim.index)
    g_string_append_printf(out, " #%d", e->prim.index);
  print_operands(out, e);
}

static void print_lambda(GString *out, const Lambda *lambda, int indent) {
  if (lambda->clause_count == 1) {
    print_params(g_string_append(out, "(lambda "), &lambda->clauses[0].params);
    print_line(out, lambda->clauses[0].body, indent + 2);
    return;
  }
  g_string_append(out, "(case-lambda");
  for (int i = 0; i < lambda->clause_count; i++) {
    new_line(out, indent + 2);
    print_params(g_string_append_c(out, '['), &lambda->clauses[i].params);
    print_line(out, lambda->clauses[i].body, indent + 3);
    g_string_append_c(out, ']');
  }
}

static void print_let(GString *out, const Expr *e, int indent) {
  g_string_append(out, e->let.params ? "(let " : "(do");
  if (ir_let_var(e))
    print_var(out, ir_let_var(e));
  else if (e->let.params)
    print_params(out, e->let.params);
  print_expr(g_string_append_c(out, ' '), e->let.value, indent);
}

static void print_letrec(GString *out, const Expr *e, int indent) {
  g_string_append(out, "(letrec");
  for (int i = 0; i < e->letrec.count; i++) {
    new_line(out, indent + 2);
    print_var(g_string_append_c(out, '['), e->letrec.vars[i]);
    print_expr(g_string_append_c(out, ' '), e->letrec.lambdas[i], indent + 2);
    g_string_append_c(out, ']');
  }
}

static const Expr *after_binding(const Expr *e) {
  return e->kind == EXPR_LET ? e->let.body : e->kind == EXPR_LETREC ? e->letrec.body : NULL;
}

// A chain of bindings is a run of lines, so it needs brackets where it is one of several parts.
static void print_part(GString *out, const Expr *e, int indent) {
  new_line(out, indent);
  if (!after_binding(e)) {
    print_expr(out, e, indent);
    return;
  }
  print_expr(g_string_append_c(out, '['), e, indent + 1);
  g_string_append_c(out, ']');
}

static void print_join(GString *out, const Expr *e, int indent) {
  const Label *label = e->join.label;
  g_string_append_printf(out, "(%s label.%u ", label->is_loop ? "loop" : "join", label->id);
  print_params(out, &label->params);
  print_part(out, label->body, indent + 4);
  print_part(out, e->join.scope, indent + 2);
}

static void print_for(GString *out, const Expr *e, int indent) {
  print_var(g_string_append(out, "(for ("), e->loop.index);
  print_operands(out, e);
  if (e->loop.descending) g_string_append(out, " #:descending");
  if (e->loop.threading == THREADS_NEVER) g_string_append(out, " #:sequential");
  if (e->loop.threading == THREADS_ALWAYS) g_string_append(out, " #:parallel");
  print_line(g_string_append_c(out, ')'), e->loop.body, indent + 2);
}

static void print_node(GString *out, const Expr *e, int indent) {
  switch (e->kind) {
  case EXPR_VAR: print_var(out, e->var); return;
  case EXPR_CONST: print_constant(out, e->constant); return;
  case EXPR_LAMBDA: print_lambda(out, e->lambda, indent); break;
  case EXPR_PRIM: print_primitive(out, e); break;
  case EXPR_CALL:
    g_string_append(out, e->call.spreads ? "(apply" : "(call");
    if (e->call.target)
      g_string_append_printf(out, " %s.%u", e->call.target->name, e->call.target->id);
    print_operands(out, e);
    break;
  case EXPR_IF:
    print_operands(g_string_append(out, "(if"), e);
    print_part(out, e->branch.then, indent + 2);
    print_part(out, e->branch.otherwise, indent + 2);
    break;
  case EXPR_LET: print_let(out, e, indent); break;
  case EXPR_LETREC: print_letrec(out, e, indent); break;
  case EXPR_JOIN: print_join(out, e, indent); break;
  case EXPR_JUMP:
    g_string_append_printf(out, "(jump label.%u", e->jump.label->id);
    print_operands(out, e);
    break;
  case EXPR_FOR: print_for(out, e, indent); break;
  }
  g_string_append_c(out, ')');
}

static void print_expr(GString *out, const Expr *e, int indent) {
  for (print_node(out, e, indent); (e = after_binding(e)); print_node(out, e, indent))
    new_line(out, indent);
}

void ir_print(GString *out, const Expr *e) { print_expr(out, e, 0); }
