// From the nested tree to the normal form: operands become atoms, in the order of evaluation, and
// assigned variables become boxes.
#include "normalize/expander.h"

static Expr *flatten_into(Expander *x, Block *block, Expr *e);

static bool is_boxed(Var *var) { return !var->library && variable_of(var)->is_assigned; }

static Expr *atom(Expander *x, Block *block, Expr *e) {
  return block_atom(x->cx, block, flatten_into(x, block, e));
}

static Expr *read_variable(Expander *x, Block *block, Expr *e) {
  if (e->var->library) return e;
  const Variable *variable = variable_of(e->var);
  const Origin *at = e->at;
  if (variable->same_as) {
    *e = *variable->same_as;
    if (e->kind == EXPR_CONST || !e->var->library) e->at = at;
    return e;
  }
  if (!variable->is_assigned) return e;
  Expr *value = ir_prim(x->cx, at, PRIM_UNBOX, ARGS(e));
  if (!variable->may_be_unset) return value;
  return library_call(x, at, "%defined", ARGS(block_atom(x->cx, block, value)));
}

// Puts a new variable in the place of an assigned one, which is bound to a box of it.
static void box_binder(Expander *x, Block *block, Var **place) {
  Var *var = *place;
  if (!var || !is_boxed(var)) return;
  *place = ir_new_var(x->cx, var->name);
  block_bind(x->cx, block, var, ir_prim(x->cx, NULL, PRIM_BOX, ARGS(ir_var(x->cx, NULL, *place))));
}

static void box_params(Expander *x, Block *block, Params *params) {
  for (int i = 0; i < params->count; i++) box_binder(x, block, &params->vars[i]);
  box_binder(x, block, &params->rest);
}

// Each copy of a constant that is an object would be another object.
static bool may_be_copied(const Expr *e) {
  if (e->kind != EXPR_CONST) return e->kind == EXPR_VAR;
  DatumKind kind = e->constant->kind;
  return kind == DATUM_LIST ? e->constant->list.count == 0
                            : kind != DATUM_STRING && kind != DATUM_BYTES && kind != DATUM_VECTOR &&
                                  kind != DATUM_BOX;
}

static void flatten_let(Expander *x, Block *block, Expr *let) {
  Expr *value = flatten_into(x, block, let->let.value);
  Var *var = ir_let_var(let);
  if (!let->let.params) {
    if (!ir_is_atom(value)) block_let(x->cx, block, NULL, value);
  } else if (var && is_boxed(var)) {
    Expr *initial = block_atom(x->cx, block, value);
    block_bind(x->cx, block, var, ir_prim(x->cx, value->at, PRIM_BOX, ARGS(initial)));
  } else if (var && may_be_copied(value)) {
    variable_of(var)->same_as = value;
  } else {
    box_params(x, block, block_let(x->cx, block, let->let.params, value)->let.params);
  }
}

static void flatten_lambda(Expander *x, Lambda *lambda) {
  for (Clause *c = lambda->clauses; c < lambda->clauses + lambda->clause_count; c++) {
    Block block = {0};
    box_params(x, &block, &c->params);
    c->body = block_end(&block, flatten_into(x, &block, c->body));
  }
}

// Returns the body, which the caller goes on with.
static Expr *flatten_letrec(Expander *x, Block *block, Expr *letrec) {
  for (int i = 0; i < letrec->letrec.count; i++)
    flatten_lambda(x, letrec->letrec.lambdas[i]->lambda);
  Expr *body = letrec->letrec.body;
  letrec->letrec.body = ir_void(x->cx);
  block_splice(block, letrec);
  return body;
}

static void flatten_operands(Expander *x, Block *block, Expr *e) {
  bool assigns = ir_is_prim(e, PRIM_SET_BOX) && e->prim.index == ASSIGNS_VARIABLE;
  if (assigns) e->prim.index = 0;
  for (int i = assigns; i < e->arg_count; i++) e->args[i] = atom(x, block, e->args[i]);
}

// Adds the bindings of `e` to the block, and returns the expression that is left.
static Expr *flatten_into(Expander *x, Block *block, Expr *e) {
  for (;;) {
    if (e->kind == EXPR_CALL) call_core_directly(x, e);
    flatten_operands(x, block, e);
    switch (e->kind) {
    case EXPR_LET:
      flatten_let(x, block, e);
      e = e->let.body;
      break;
    case EXPR_LETREC: e = flatten_letrec(x, block, e); break;
    case EXPR_VAR: return read_variable(x, block, e);
    case EXPR_LAMBDA: flatten_lambda(x, e->lambda); return e;
    case EXPR_IF:
      e->branch.then = flatten(x, e->branch.then);
      e->branch.otherwise = flatten(x, e->branch.otherwise);
      return e;
    case EXPR_FOR: e->loop.body = flatten(x, e->loop.body); return e;
    case EXPR_CONST:
    case EXPR_PRIM:
    case EXPR_CALL: return e;
    case EXPR_JOIN:
    case EXPR_JUMP: g_assert_not_reached();
    }
  }
}

Expr *flatten(Expander *x, Expr *nested) {
  Block block = {0};
  return block_end(&block, flatten_into(x, &block, nested));
}
