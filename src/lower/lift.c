// Lambda lifting: from nested lambdas to first-order functions, closures and statics.
#include "lower/passes.h"

// What the lifter knows of a variable of the input.
typedef struct Binding {
  Procedure *procedure; // if it names a lambda
  GPtrArray *captures; // the variables that the procedure needs
  bool is_value; // a function that is also passed around, and so has one closure
  bool at_top; // bound once, by the top level itself
  int static_index; // from 1; 0 if no function uses it
  Var *local; // stands for it in the function being made
  Function *owner; // of `local`
} Binding;

typedef struct {
  Ctx *cx;
  Program *program;
  GHashTable *bindings;
  GPtrArray *pending; // of Binding: procedures whose clauses are not yet made
  GPtrArray *loaded; // of Binding: statics that have a local in the current scope
  Function *function;
  Var *site; // the input's name for the site of the library function being lifted
} Lifter;

static Expr *lift_expr(Lifter *l, Expr *e);

static Binding *binding_of(Lifter *l, Var *var) {
  Binding *binding = g_hash_table_lookup(l->bindings, var);
  if (!binding) g_hash_table_insert(l->bindings, var, binding = NEW(l->cx, Binding));
  return binding;
}

static void add_once(GPtrArray *vars, Var *var) {
  if (!g_ptr_array_find(vars, var, NULL)) g_ptr_array_add(vars, var);
}

// ---- Procedures and what they capture ----

static void declare(Lifter *l, Binding *binding, const Lambda *lambda, GPtrArray *captures) {
  Procedure *procedure = binding->procedure = NEW(l->cx, Procedure);
  *procedure = (Procedure){.lambda = lambda, .capture_count = (int)captures->len};
  procedure->clauses = NEW_ARRAY(l->cx, Function *, lambda->clause_count);
  for (int i = 0; i < lambda->clause_count; i++)
    procedure->clauses[i] =
        function_new(l->cx, lambda->name ? lambda->name : "lambda", (Params){0});
  binding->captures = captures;
  g_ptr_array_add(l->program->procedures, procedure);
  g_ptr_array_add(l->pending, binding);
}

// A library function's one capture is its site, and the lambdas inside it capture that in turn.
static Binding *function_binding(Lifter *l, Var *var) {
  Binding *binding = binding_of(l, var);
  if (var->library && !binding->procedure) {
    GPtrArray *captures = arena_list(l->cx);
    g_ptr_array_add(captures, ir_new_var(l->cx, "%site"));
    mark_operands(l->cx, &(Expr){.kind = EXPR_LAMBDA, .lambda = var->library});
    declare(l, binding, var->library, captures);
    binding->procedure->is_library = true;
  }
  return binding->procedure ? binding : NULL;
}

static void add_captures(Lifter *l, GPtrArray *captures, Expr *lambda, const Expr *group) {
  g_autoptr(GPtrArray) free = ir_free_vars(lambda);
  FOR_EACH (Var *, var, free) {
    Binding *binding = binding_of(l, var);
    bool in_group = false;
    for (int i = 0; group && i < group->letrec.count; i++) in_group |= group->letrec.vars[i] == var;
    if (in_group) continue;
    if (binding->procedure) {
      FOR_EACH (Var *, inner, binding->captures) add_once(captures, inner);
      if (binding->is_value && binding->captures->len) add_once(captures, var);
    } else if (!binding->at_top) {
      add_once(captures, var);
    }
  }
}

static GPtrArray *new_captures(Lifter *l) {
  GPtrArray *captures = arena_list(l->cx);
  if (l->site) g_ptr_array_add(captures, l->site);
  return captures;
}

// ---- Operands ----

static Var *bind_local(Lifter *l, Var *var) {
  Binding *binding = binding_of(l, var);
  binding->owner = l->function;
  return binding->local = ir_new_var(l->cx, var->name);
}

static Params bind_locals(Lifter *l, const Params *params) {
  Params locals = ir_params(l->cx, params->count, params->vars, NULL);
  for (int i = 0; i < locals.count; i++) locals.vars[i] = bind_local(l, params->vars[i]);
  if (params->rest) locals.rest = bind_local(l, params->rest);
  return locals;
}

static Expr *site_atom(Lifter *l, const Origin *at) {
  if (!at && l->function->site) return ir_var(l->cx, NULL, l->function->site);
  return ir_int(l->cx, program_site(l->program, at));
}

static Expr *static_node(Lifter *l, PrimId id, const Binding *binding, int count, Expr **args) {
  Expr *e = ir_prim(l->cx, NULL, id, count, args);
  e->prim.index = binding->static_index - 1;
  return e;
}

static void load_static(Lifter *l, Block *block, Var *var) {
  Binding *binding = binding_of(l, var);
  if (!binding->static_index || binding->owner == l->function) return;
  block_bind(l->cx, block, bind_local(l, var), static_node(l, PRIM_STATIC_REF, binding, 0, NULL));
  g_ptr_array_add(l->loaded, binding);
}

static Expr *lift_atom(Lifter *l, Block *block, Expr *atom);

static void push_captures(Lifter *l, Block *block, GPtrArray *args, const Expr *name) {
  if (name->var->library) {
    g_ptr_array_add(args, site_atom(l, name->at));
    return;
  }
  FOR_EACH (Var *, var, binding_of(l, name->var)->captures)
    g_ptr_array_add(args, lift_atom(l, block, ir_var(l->cx, name->at, var)));
}

static Expr *make_closure(Lifter *l, Block *block, const Expr *name) {
  g_autoptr(GPtrArray) args = g_ptr_array_new();
  push_captures(l, block, args, name);
  Expr *closure = ir_prim(l->cx, name->at, PRIM_CLOSURE, (int)args->len, (Expr **)args->pdata);
  closure->prim.procedure = binding_of(l, name->var)->procedure;
  return closure;
}

static Expr *lift_atom(Lifter *l, Block *block, Expr *atom) {
  if (atom->kind == EXPR_CONST) return atom;
  Binding *binding = binding_of(l, atom->var);
  if (function_binding(l, atom->var) && binding->owner != l->function)
    return block_atom(l->cx, block, make_closure(l, block, atom));
  load_static(l, block, atom->var);
  g_assert(binding->owner == l->function);
  return ir_var(l->cx, atom->at, binding->local);
}

// ---- Expressions ----

// The clause that a call runs, if that is evident and it needs no list of arguments.
static Function *direct_target(Lifter *l, const Expr *call) {
  Expr *callee = call->args[0];
  const Binding *binding = callee->kind == EXPR_VAR ? function_binding(l, callee->var) : NULL;
  if (!binding || call->call.spreads) return NULL;
  const Lambda *lambda = binding->procedure->lambda;
  const Clause *clause = ir_clause_for(lambda, call->arg_count - 1);
  if (!clause || clause->params.rest) return NULL;
  return binding->procedure->clauses[clause - lambda->clauses];
}

static Expr *lift_call(Lifter *l, Block *block, Expr *e) {
  g_autoptr(GPtrArray) args = g_ptr_array_new();
  Function *target = direct_target(l, e);
  if (target) {
    Expr name = *e->args[0];
    if (e->at) name.at = e->at;
    push_captures(l, block, args, &name);
  } else {
    g_ptr_array_add(args, lift_atom(l, block, e->args[0]));
    g_ptr_array_add(args, site_atom(l, e->at));
  }
  for (int i = 1; i < e->arg_count; i++) g_ptr_array_add(args, lift_atom(l, block, e->args[i]));
  Expr *call = ir_direct_call(l->cx, e->at, target, (int)args->len, (Expr **)args->pdata);
  call->call.spreads = e->call.spreads;
  call->call.operand = e->call.operand;
  call->regroups = e->regroups;
  return call;
}

static void bind_functions(Lifter *l, Block *block, int count, Var **vars, Expr **lambdas,
                           const Expr *group) {
  GPtrArray *captures = new_captures(l);
  for (int i = 0; i < count; i++) add_captures(l, captures, lambdas[i], group);
  for (int i = 0; i < count; i++) declare(l, binding_of(l, vars[i]), lambdas[i]->lambda, captures);
  for (int i = 0; i < count; i++) {
    if (!binding_of(l, vars[i])->is_value || !captures->len) continue;
    Expr *closure = make_closure(l, block, ir_var(l->cx, lambdas[i]->at, vars[i]));
    block_bind(l->cx, block, bind_local(l, vars[i]), closure);
  }
}

static void store_static(Var *var, void *data) {
  void **pair = data;
  Lifter *l = pair[0];
  Binding *binding = binding_of(l, var);
  if (!binding->static_index) return;
  Expr *value = ir_var(l->cx, NULL, binding->local);
  block_let(l->cx, pair[1], NULL, static_node(l, PRIM_STATIC_SET, binding, 1, &value));
}

// Later passes know a rest variable only on its own, so others are taken from its list.
static void bind_values(Lifter *l, Block *block, const Params *params, Expr *value) {
  if (!params || !params->rest || !params->count) {
    block_let(l->cx, block, params, value);
    return;
  }
  Ctx *cx = l->cx;
  Var *list = ir_new_var(cx, "values");
  block_let(cx, block, &(Params){.rest = list}, value);
  for (int i = 0; i < params->count; i++) {
    Var *rest = i + 1 == params->count ? params->rest : ir_new_var(cx, "values");
    const Origin *at = value->at;
    block_bind(cx, block, params->vars[i], ir_prim(cx, at, PRIM_CAR, ARGS(ir_var(cx, at, list))));
    block_bind(cx, block, rest, ir_prim(cx, at, PRIM_CDR, ARGS(ir_var(cx, at, list))));
    list = rest;
  }
}

static Expr *lift_step(Lifter *l, Block *block, Expr *e);

static void lift_let(Lifter *l, Block *block, Expr *e) {
  Var *var = ir_let_var(e);
  if (var && e->let.value->kind == EXPR_LAMBDA) {
    bind_functions(l, block, 1, &var, &e->let.value, NULL);
    return;
  }
  Expr *value = lift_step(l, block, e->let.value);
  Params params = e->let.params ? bind_locals(l, e->let.params) : (Params){0};
  bind_values(l, block, e->let.params ? &params : NULL, value);
  ir_binders(e, store_static, (void *[]){l, block});
}

// Statics are loaded before a loop, where they are as invariant as any other variable.
static void load_statics_of(Lifter *l, Block *block, Expr *loop) {
  if (l->function == l->program->main) return;
  g_autoptr(GPtrArray) free = ir_free_vars(loop);
  FOR_EACH (Var *, var, free) load_static(l, block, var);
}

static Expr *lift_anonymous(Lifter *l, Block *block, Expr *lambda) {
  Var *name = ir_new_var(l->cx, "lambda");
  bind_functions(l, block, 1, &name, &lambda, NULL);
  return make_closure(l, block, ir_var(l->cx, lambda->at, name));
}

static Expr *lift_step(Lifter *l, Block *block, Expr *e) {
  if (ir_is_atom(e)) return lift_atom(l, block, e);
  if (e->kind == EXPR_LAMBDA) return lift_anonymous(l, block, e);
  if (e->kind == EXPR_CALL) return lift_call(l, block, e);
  if (e->kind == EXPR_FOR || (e->kind == EXPR_JOIN && e->join.label->is_loop))
    load_statics_of(l, block, e);
  for (int i = 0; i < e->arg_count; i++) e->args[i] = lift_atom(l, block, e->args[i]);
  if (ir_is_prim(e, PRIM_STRUCT_NEW)) program_struct(l->cx, l->program, e->prim.info);
  if (e->kind == EXPR_IF) {
    e->branch.then = lift_expr(l, e->branch.then);
    e->branch.otherwise = lift_expr(l, e->branch.otherwise);
  } else if (e->kind == EXPR_JOIN) {
    Label *label = e->join.label;
    e->join.scope = lift_expr(l, e->join.scope);
    label->params = bind_locals(l, &label->params);
    label->body = lift_expr(l, label->body);
  } else if (e->kind == EXPR_FOR) {
    e->loop.index = bind_local(l, e->loop.index);
    e->loop.body = lift_expr(l, e->loop.body);
  }
  return e;
}

static Expr *lift_expr(Lifter *l, Expr *e) {
  Block block = {0};
  guint loaded = l->loaded->len;
  while (e->kind == EXPR_LET || e->kind == EXPR_LETREC) {
    if (e->kind == EXPR_LET)
      lift_let(l, &block, e);
    else
      bind_functions(l, &block, e->letrec.count, e->letrec.vars, e->letrec.lambdas, e);
    e = e->kind == EXPR_LET ? e->let.body : e->letrec.body;
  }
  Expr *result = block_end(&block, lift_step(l, &block, e));
  while (l->loaded->len > loaded)
    ((Binding *)g_ptr_array_steal_index(l->loaded, l->loaded->len - 1))->owner = NULL;
  return result;
}

// ---- Functions ----

// Notes the variables that are used other than by a direct call.
static void find_values(Expr *e, void *data) {
  Lifter *l = data;
  if (e->kind == EXPR_VAR && e->var->uses > 0) binding_of(l, e->var)->is_value = true;
}

static void discount_calls(Expr *e, G_GNUC_UNUSED void *data) {
  if (e->kind != EXPR_CALL || e->call.spreads || e->args[0]->kind != EXPR_VAR) return;
  Var *callee = e->args[0]->var;
  if (callee->value && callee->value->kind == EXPR_LAMBDA) callee->uses--;
}

static void find_function_values(Lifter *l, Expr *e) {
  ir_walk(e, discount_calls, NULL);
  ir_walk(e, find_values, l);
}

static bool is_site(const Var *var) { return g_str_equal(var->name, "%site"); }

static void lift_clause(Lifter *l, const Binding *binding, const Clause *clause,
                        Function *function) {
  g_autoptr(GPtrArray) params = g_ptr_array_copy(binding->captures, NULL, NULL);
  for (int i = 0; i < clause->params.count; i++) g_ptr_array_add(params, clause->params.vars[i]);
  if (clause->params.rest) g_ptr_array_add(params, clause->params.rest);
  l->function = function;
  function->params = bind_locals(l, &(Params){(int)params->len, (Var **)params->pdata, NULL});
  l->site = params->len && is_site(params->pdata[0]) ? params->pdata[0] : NULL;
  if (l->site) {
    function->site = function->params.vars[0];
    find_function_values(l, clause->body);
  }
  function->body = lift_expr(l, clause->body);
}

static void mark_top(Var *var, void *l) { binding_of(l, var)->at_top = true; }

static void mark_statics(Lifter *l, Expr *lambda) {
  g_autoptr(GPtrArray) free = ir_free_vars(lambda);
  FOR_EACH (Var *, var, free) {
    Binding *binding = binding_of(l, var);
    if (!binding->at_top || binding->static_index) continue;
    g_ptr_array_add(l->program->statics, cell_new(l->cx));
    binding->static_index = (int)l->program->statics->len;
  }
}

static void find_statics(Expr **child, void *l) {
  if ((*child)->kind == EXPR_LAMBDA)
    mark_statics(l, *child);
  else
    ir_children(*child, find_statics, l);
}

Program *lift(Ctx *cx, Expr *source) {
  Program *program = program_new(cx);
  program_site(program, NULL);
  program->main = function_new(cx, "top-level", (Params){0});
  Lifter l = {cx, program, arena_map(cx), arena_list(cx), arena_list(cx), program->main, NULL};
  mark_operands(cx, source);
  find_function_values(&l, source);
  // The top level runs on one rank only, so under --mpi a loop must capture all that it uses.
  for (Expr *e = source; !cx->options.mpi && (e->kind == EXPR_LET || e->kind == EXPR_LETREC);) {
    if (e->kind == EXPR_LET && e->let.value->kind != EXPR_LAMBDA) ir_binders(e, mark_top, &l);
    e = e->kind == EXPR_LET ? e->let.body : e->letrec.body;
  }
  find_statics(&source, &l);
  program->main->body = lift_expr(&l, source);
  FOR_EACH (Binding *, binding, l.pending) {
    const Lambda *lambda = binding->procedure->lambda;
    for (int i = 0; i < lambda->clause_count; i++)
      lift_clause(&l, binding, &lambda->clauses[i], binding->procedure->clauses[i]);
  }
  return program;
}
