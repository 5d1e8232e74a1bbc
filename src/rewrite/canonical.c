// Rules see a program after inlining, where (+ a b) is (%+ a b) and (sqr x) is (%* x x). So a
// user's pattern is simplified as a program would be, and read back from the result.
#include "rewrite/engine.h"
#include "rewrite/simplify.h"

typedef struct {
  Ctx *cx;
  Span span;
  GHashTable *unseen; // the pattern's variables that have not come up
} Reading;

static const Datum *symbol(const Reading *r, const char *name) {
  Datum datum = {DATUM_SYMBOL, r->span, .symbol.name = g_intern_string(name)};
  return arena_copy(r->cx, &datum, sizeof datum);
}

static const Datum *form(const Reading *r, const Datum **items, int count) {
  return arena_copy(r->cx, &(Datum){DATUM_LIST, r->span, .list = {items, count, NULL}},
                    sizeof(Datum));
}

static const Datum *pattern_of(Reading *r, const Expr *e) {
  while (e->kind == EXPR_LET && ir_let_var(e) && ir_let_var(e)->uses) e = e->let.body;
  const Datum **items = NEW_ARRAY(r->cx, const Datum *, e->arg_count + 2);
  int count = 0;
  if (e->kind == EXPR_VAR) {
    g_hash_table_remove(r->unseen, e->var);
    return e->var->value ? pattern_of(r, e->var->value) : symbol(r, e->var->name);
  }
  if (e->kind == EXPR_CONST) {
    items[0] = symbol(r, "quote");
    items[1] = e->constant;
    return form(r, items, 2);
  }
  if (e->kind == EXPR_PRIM && !e->prim.index && !e->prim.info)
    items[count++] = symbol(r, prim_row(e->prim.id)->name);
  else if (e->kind == EXPR_CALL && e->call.spreads)
    items[count++] = symbol(r, "apply");
  else if (e->kind != EXPR_CALL || !library_callee(e))
    return NULL;
  for (int i = 0; i < e->arg_count; i++)
    if (!(items[count++] = pattern_of(r, e->args[i]))) return NULL;
  return form(r, items, count);
}

const Datum *simplified_pattern(Ctx *cx, const Rule *rule) {
  if (rule_instances(rule) > 1) return rule->pattern;
  g_autoptr(GArray) variables = rule_variables(rule, 0);
  Expr *e = ir_node(cx, EXPR_LAMBDA, NULL, 0, NULL);
  e->lambda = rule_function(cx, variables, 0, rule->pattern);
  if (!e->lambda) return NULL;
  e = simplify(cx, e, KEEP_OPERATIONS);
  ir_count_uses(e);
  const Clause *clause = e->lambda->clauses;
  Reading reading = {cx, rule->pattern->span, arena_map(cx)};
  for (int i = 0; i < clause->params.count; i++)
    g_hash_table_add(reading.unseen, clause->params.vars[i]);
  const Datum *pattern = pattern_of(&reading, clause->body);
  bool is_call = pattern && pattern->kind == DATUM_LIST && !pattern_literal(pattern);
  return is_call && !g_hash_table_size(reading.unseen) ? pattern : NULL;
}
