// Removes %suspend and %delimit, so that an actor that waits is a closure and holds no stack.
//
// Only the code on the way from a %delimit to a %suspend passes continuations. That may go through
// the loops that forms such as named `let` make, which gain their continuation as a first
// parameter, but through no function that the program wrote.
#include "normalize/actors.h"

typedef struct {
  Ctx *cx;
  GHashTable *roots; // the Lambdas that %delimit calls
  GHashTable *suspending; // from any other Lambda to a %suspend that it reaches
  GHashTable *names; // from a Lambda to the variable that it is bound to
  bool has_grown;
} Converter;

// ---- Which functions suspend ----

static Lambda *bound_lambda(const Expr *atom) {
  const Expr *value = atom->kind == EXPR_VAR && !atom->var->library ? atom->var->value : NULL;
  return value && value->kind == EXPR_LAMBDA ? value->lambda : NULL;
}

static Expr *reached_by_call(const Converter *c, const Expr *e) {
  return e->kind == EXPR_CALL ? g_hash_table_lookup(c->suspending, bound_lambda(e->args[0])) : NULL;
}

// A %suspend that evaluating `e` may reach, or NULL.
static Expr *suspension_in(const Converter *c, Expr *e) {
  for (Expr *found;;) {
    if (e->kind == EXPR_LETREC) {
      e = e->letrec.body;
    } else if (e->kind == EXPR_LET) {
      if ((found = suspension_in(c, e->let.value))) return found;
      e = e->let.body;
    } else if (e->kind == EXPR_IF) {
      if ((found = suspension_in(c, e->branch.then))) return found;
      e = e->branch.otherwise;
    } else {
      return ir_is_prim(e, PRIM_SUSPEND) ? e : reached_by_call(c, e);
    }
  }
}

static void note_name(Var *var, void *data) {
  Converter *c = data;
  if (var->value && var->value->kind == EXPR_LAMBDA)
    g_hash_table_insert(c->names, var->value->lambda, var);
}

// Leaves in `uses` only those that are no plain call.
static void survey(Expr *e, void *data) {
  Converter *c = data;
  ir_binders(e, note_name, c);
  if (ir_is_prim(e, PRIM_DELIMIT)) g_hash_table_add(c->roots, bound_lambda(e->args[0]));
  if (e->kind == EXPR_CALL && !e->call.spreads && bound_lambda(e->args[0])) e->args[0]->var->uses--;
}

static bool is_written_by_program(const Lambda *lambda) {
  static const char *const function_forms[] = {"lambda", "λ", "case-lambda", "define", NULL};
  return lambda->at && lambda->at->name && g_strv_contains(function_forms, lambda->at->name);
}

static bool may_suspend(const Converter *c, const Lambda *lambda) {
  const Var *name = g_hash_table_lookup(c->names, lambda);
  return name && name->uses == 0 && !is_written_by_program(lambda);
}

static void report_misplaced(const Converter *c, const Expr *suspension) {
  Diagnostic *error = diag_error(c->cx, suspension->at->span,
                                 "`%s` may not stand inside a function", suspension->at->name);
  diag_hint(c->cx, error,
            "it belongs in the body of an actor or at the top level, where `let`, `cond`, `when`, "
            "named `let`, `do` and `for` may surround it");
}

static void mark_suspending(Expr *e, void *data) {
  Converter *c = data;
  if (e->kind != EXPR_LAMBDA || g_hash_table_contains(c->roots, e->lambda) ||
      g_hash_table_contains(c->suspending, e->lambda))
    return;
  for (int i = 0; i < e->lambda->clause_count; i++) {
    Expr *suspension = suspension_in(c, e->lambda->clauses[i].body);
    if (!suspension) continue;
    g_hash_table_insert(c->suspending, e->lambda, suspension);
    if (!may_suspend(c, e->lambda)) report_misplaced(c, suspension);
    c->has_grown = true;
    return;
  }
}

// ---- Passing continuations. A NULL one ends the %delimit. ----

static Expr *convert(const Converter *c, Expr *e, Var *k);

static Expr *continue_with(Ctx *cx, Var *k, Expr *e) {
  if (!k) return e;
  if (ir_is_atom(e)) return ir_call(cx, e->at, ARGS(ir_var(cx, NULL, k), e));
  Block block = {0};
  Var *values = ir_new_var(cx, "values");
  block_let(cx, &block, &(Params){.rest = values}, e);
  Expr *call = ir_call(cx, e->at, ARGS(ir_var(cx, NULL, k), ir_var(cx, NULL, values)));
  call->call.spreads = true;
  return block_end(&block, call);
}

// NULL params accept any values.
static Var *bind_continuation(Ctx *cx, Block *block, const Origin *at, const Params *params,
                              Expr *body) {
  Var *k = ir_new_var(cx, "continue");
  Params accepted = params ? *params : (Params){.rest = ir_new_var(cx, "ignored")};
  block_bind(cx, block, k, ir_lambda(cx, at, NULL, accepted, body));
  return k;
}

static Expr *convert_suspension(Ctx *cx, const Expr *e, Expr *rest) {
  Block block = {0};
  Var *resume = bind_continuation(cx, &block, e->at, &(Params){0}, rest);
  return block_end(&block, ir_call(cx, e->at, ARGS(e->args[0], ir_var(cx, NULL, resume))));
}

static Expr *convert_call(Ctx *cx, const Expr *call, Var *k) {
  Block block = {0};
  if (!k) k = bind_continuation(cx, &block, call->at, NULL, ir_void(cx));
  Expr *args[call->arg_count + 1];
  args[0] = call->args[0];
  args[1] = ir_var(cx, NULL, k);
  for (int i = 1; i < call->arg_count; i++) args[i + 1] = call->args[i];
  return block_end(&block, ir_call(cx, call->at, call->arg_count + 1, args));
}

static Expr *convert_waiting_let(const Converter *c, const Expr *let, Var *k) {
  Expr *value = let->let.value, *rest = convert(c, let->let.body, k);
  if (ir_is_prim(value, PRIM_SUSPEND) && !let->let.params)
    return convert_suspension(c->cx, value, rest);
  Block block = {0};
  Var *next = bind_continuation(c->cx, &block, value->at, let->let.params, rest);
  return block_end(&block, convert(c, value, next));
}

static Expr *convert_tail(const Converter *c, Expr *e, Var *k) {
  if (e->kind == EXPR_LET) return convert_waiting_let(c, e, k);
  if (!suspension_in(c, e)) return continue_with(c->cx, k, e);
  if (e->kind == EXPR_CALL) return convert_call(c->cx, e, k);
  if (e->kind != EXPR_IF)
    return convert_suspension(c->cx, e, continue_with(c->cx, k, ir_void(c->cx)));
  e->branch.then = convert(c, e->branch.then, k);
  e->branch.otherwise = convert(c, e->branch.otherwise, k);
  return e;
}

static Expr *convert(const Converter *c, Expr *e, Var *k) {
  Expr **rest = &e;
  while ((*rest)->kind == EXPR_LETREC ||
         ((*rest)->kind == EXPR_LET && !suspension_in(c, (*rest)->let.value)))
    rest = (*rest)->kind == EXPR_LET ? &(*rest)->let.body : &(*rest)->letrec.body;
  *rest = convert_tail(c, *rest, k);
  return e;
}

static void convert_clause(const Converter *c, Clause *clause) {
  Params *params = &clause->params;
  Var *vars[params->count + 1];
  vars[0] = ir_new_var(c->cx, "continue");
  for (int i = 0; i < params->count; i++) vars[i + 1] = params->vars[i];
  *params = ir_params(c->cx, params->count + 1, vars, params->rest);
  clause->body = convert(c, clause->body, vars[0]);
}

// ir_walk goes on into what this has made.
static void convert_node(Expr *e, void *data) {
  const Converter *c = data;
  if (ir_is_prim(e, PRIM_DELIMIT)) *e = *ir_call(c->cx, e->at, 1, e->args);
  if (e->kind != EXPR_LAMBDA) return;
  Lambda *lambda = e->lambda;
  if (g_hash_table_contains(c->roots, lambda))
    lambda->clauses->body = convert(c, lambda->clauses->body, NULL);
  else if (g_hash_table_contains(c->suspending, lambda))
    for (int i = 0; i < lambda->clause_count; i++) convert_clause(c, &lambda->clauses[i]);
}

Expr *actor_program(Expander *x, Expr *top_level) {
  Ctx *cx = x->cx;
  Block steps = {0}, block = {0};
  block_splice(&steps, top_level); // it ends in a constant
  Expr *life = ir_lambda(cx, NULL, NULL, (Params){0},
                         block_end(&steps, ir_prim(cx, NULL, PRIM_weft_finish, 0, NULL)));
  Converter c = {cx, arena_map(cx), arena_map(cx), arena_map(cx), true};
  g_hash_table_add(c.roots, life->lambda);
  ir_count_uses(life);
  ir_walk(life, survey, &c);
  int errors = cx->errors;
  while (c.has_grown && cx->errors == errors) {
    c.has_grown = false;
    ir_walk(life, mark_suspending, &c);
  }
  ir_walk(life, convert_node, &c);
  life = block_atom(cx, &block, life);
  return block_end(&block, library_call(x, NULL, "%actor-program",
                                        ARGS(life, ir_bool(cx, cx->options.parallel))));
}
