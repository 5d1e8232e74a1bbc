// The interpreter.
#include "normalize/normalize.h"
#include "verify/induction.h"

// The code that a call goes on with.
typedef struct {
  const Expr *body;
  const Env *env;
} Entry;

const Env *env_bind(Machine *m, const Env *env, const Var *var, Value *value) {
  return FRESH(m, Env, var, value, env);
}

Value *value_closure(Machine *m, const Lambda *lambda, const Env *env) {
  return FRESH(m, Value, KIND_PROCEDURE, .is_open = true, .lambda = lambda, .env = env);
}

static Value *library_closure(Machine *m, const Var *var) {
  return FRESH(m, Value, KIND_PROCEDURE, .is_open = true, .lambda = var->library, .library = var);
}

static Value *atom_value(Machine *m, const Expr *atom, const Env *env) {
  if (atom->kind == EXPR_CONST) return value_of_datum(m, atom->constant);
  if (atom->var->library) return library_closure(m, atom->var);
  for (; env; env = env->next)
    if (env->var == atom->var) return env->value;
  if (!m->hooks.global) path_cut(m);
  return m->hooks.global(m, atom->var);
}

static Value **operand_values(Machine *m, const Expr *e, const Env *env) {
  Value **args = FRESH_ARRAY(m, Value *, e->arg_count);
  for (int i = 0; i < e->arg_count; i++) args[i] = atom_value(m, e->args[i], env);
  return args;
}

// ---- Parameters ----

static bool accepts(Machine *m, const Params *params, const Items *items) {
  Term count = t_int(m->s, params->count), given = items_length(m, items);
  return decide(m, params->rest ? t_at_most(m->s, count, given) : t_equal(m->s, count, given));
}

static const Env *bind_items(Machine *m, const Env *env, const Params *params, const Items *items) {
  for (int i = 0; i < params->count; i++)
    env = env_bind(m, env, params->vars[i], items_ref(m, items, t_int(m->s, i)));
  if (!params->rest) return env;
  Value *rest = value_list(m, items_drop(m, items, t_int(m->s, params->count)));
  return env_bind(m, env, params->rest, rest);
}

const Env *env_bind_values(Machine *m, const Env *env, const Params *params, Value *values) {
  if (!params) return env;
  bool wants_one = params->count == 1 && !params->rest;
  if (wants_one && values->kinds != KIND_VALUES) return env_bind(m, env, params->vars[0], values);
  const Items *items = NULL;
  if (values->is_result && (m->goal == GOAL_PROOF || t_has_guess(m->s, values->term)))
    items = value_items(
        m, value_unknown(m, T_APPLY(m->s, "values", SORT_VALUE, values->term), KINDS_LIST));
  else
    items = values->kinds == KIND_VALUES ? values->items : items_cons(m, values, NULL);
  if (!accepts(m, params, items)) path_fail(m, FAULT_MISUSE);
  return bind_items(m, env, params, items);
}

// ---- Calls ----

static Entry enter_with_items(Machine *m, const Value *procedure, const Items *items) {
  const Lambda *lambda = procedure->lambda;
  for (const Clause *clause = lambda->clauses; clause < lambda->clauses + lambda->clause_count;
       clause++)
    if (accepts(m, &clause->params, items))
      return (Entry){clause->body, bind_items(m, procedure->env, &clause->params, items)};
  path_fail(m, FAULT_MISUSE);
}

// Gives the result, or NULL and the code that will.
static Value *begin_call(Machine *m, Value *procedure, int count, Value **args, Entry *entry) {
  value_demand(m, procedure, KIND_PROCEDURE);
  Value *result = call_abstractly(m, procedure, count, args);
  if (result) return result;
  if (m->hooks.called) m->hooks.called(m, procedure->lambda, count, args);
  const Clause *clause = ir_clause_for(procedure->lambda, count);
  if (!clause || clause->params.rest) {
    *entry = enter_with_items(m, procedure, items_of_array(m, count, args));
    return NULL;
  }
  *entry = (Entry){clause->body, procedure->env};
  for (int i = 0; i < count; i++)
    entry->env = env_bind(m, entry->env, clause->params.vars[i], args[i]);
  return NULL;
}

static Value *begin_spread(Machine *m, Value *procedure, int count, Value **args, Entry *entry) {
  value_demand(m, procedure, KIND_PROCEDURE);
  value_demand(m, args[count - 1], KINDS_LIST);
  const Items *rest = value_items(m, args[count - 1]);
  if (procedure->library && count == 1 && !ir_clause_for(procedure->lambda, 0))
    fail_unless(m, t_less(m->s, m->s->zero, items_length(m, rest)), FAULT_EMPTY);
  const Items *items = items_append(m, items_of_array(m, count - 1, args), rest);
  if (procedure->lambda && !t_known(m->s, items_length(m, items), &(int64_t){0})) {
    *entry = enter_with_items(m, procedure, items);
    return NULL;
  }
  for (count = 0; decide(m, t_less(m->s, t_int(m->s, count), items_length(m, items)));) count++;
  args = FRESH_ARRAY(m, Value *, count);
  for (int i = 0; i < count; i++) args[i] = items_ref(m, items, t_int(m->s, i));
  return begin_call(m, procedure, count, args, entry);
}

Value *call_value(Machine *m, Value *procedure, int count, Value **args) {
  Entry entry = {0};
  Value *result = begin_call(m, procedure, count, args, &entry);
  return result ? result : evaluate(m, entry.body, entry.env, m->at);
}

Value *call_lambda(Machine *m, const Lambda *closed, int count, Value **args) {
  return call_value(m, value_closure(m, closed, NULL), count, args);
}

Value *call_library(Machine *m, const char *name, int count, Value **args) {
  return call_value(m, library_closure(m, prelude_function(m->cx, name)), count, args);
}

// ---- Expressions ----

static const Env *bind_group(Machine *m, const Expr *letrec, const Env *env) {
  const Env *outer = env;
  for (int i = 0; i < letrec->letrec.count; i++)
    env = env_bind(m, env, letrec->letrec.vars[i],
                   value_closure(m, letrec->letrec.lambdas[i]->lambda, NULL));
  for (const Env *bound = env; bound != outer; bound = bound->next) bound->value->env = env;
  return env;
}

static Value *run_for(Machine *m, const Expr *e, const Env *env) {
  Value *count = atom_value(m, e->args[0], env);
  value_demand(m, count, KINDS_INT);
  return value_bool(m, run_loop(m, FRESH(m, Body, e, env, m->at), value_open(m, count)));
}

// Runs `entry` up to its value, or up to the code in its tail position.
static Value *advance(Machine *m, Entry *entry) {
  const Expr *e = entry->body;
  const Env *env = entry->env;
  Value **args = NULL;
  switch (e->kind) {
  case EXPR_VAR:
  case EXPR_CONST: return atom_value(m, e, env);
  case EXPR_LAMBDA: return value_closure(m, e->lambda, env);
  case EXPR_PRIM: return run_primitive(m, e, operand_values(m, e, env));
  case EXPR_FOR: return run_for(m, e, env);
  case EXPR_CALL:
    args = operand_values(m, e, env);
    return (e->call.spreads ? begin_spread : begin_call)(m, args[0], e->arg_count - 1, args + 1,
                                                         entry);
  case EXPR_IF:
    entry->body = value_is(m, atom_value(m, e->args[0], env), ~(Kinds)KIND_FALSE)
                      ? e->branch.then
                      : e->branch.otherwise;
    break;
  case EXPR_LET:
    entry->env = env_bind_values(m, env, e->let.params, evaluate(m, e->let.value, env, m->at));
    entry->body = e->let.body;
    break;
  case EXPR_LETREC: *entry = (Entry){e->letrec.body, bind_group(m, e, env)}; break;
  case EXPR_JOIN: entry->body = e->join.scope; break;
  case EXPR_JUMP:
    entry->body = e->jump.label->body;
    entry->env = bind_items(m, env, &e->jump.label->params,
                            items_of_array(m, e->arg_count, operand_values(m, e, env)));
  }
  return NULL;
}

Value *evaluate(Machine *m, const Expr *e, const Env *env, const Origin *at) {
  const Origin *const outer = m->at;
  const Expr *const outer_place = m->place;
  const void *const outer_frame = m->frame;
  Entry entry = {e, env};
  Value *result = NULL;
  for (m->at = at; !result; result = advance(m, &entry)) {
    spend(m, 1);
    m->place = entry.body;
    if (entry.body->at) m->at = entry.body->at;
  }
  m->at = outer;
  m->place = outer_place;
  m->frame = outer_frame;
  return result;
}
