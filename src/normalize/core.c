// The core forms: those that become nodes directly.
#include "normalize/expander.h"
#include "syntax/read.h"

static Expr *misuse(Expander *x, Syntax form, const char *usage) {
  return expand(x, bad_syntax(x, form, form, usage));
}

static Expr *nested_atom(Expander *x, Block *block, Expr *value) {
  Var *var = &new_variable(x, "t")->var;
  block_bind(x->cx, block, var, value);
  return ir_var(x->cx, value->at, var);
}

// A value that is no IR constant is made by a call, which in the program runs once, at its start.
static Expr *made_once(Expander *x, Syntax maker) {
  Expr *value = expand(x, maker);
  if (is_library_text(maker->span) || x->scope->module == x->library) return value;
  return nested_atom(x, &x->literals, value);
}

static Expr *expand_literal(Expander *x, Syntax form) { return expand_constant(x, form); }

Expr *expand_constant(Expander *x, Syntax datum) {
  Syntax maker = constant_maker(x, datum);
  if (maker) return made_once(x, maker);
  Expr *e = ir_const(x->cx, *datum);
  if (!is_library_text(datum->span))
    e->at = arena_copy(x->cx, &(Origin){.span = datum->span}, sizeof(Origin));
  return e;
}

static Expr *expand_quote(Expander *x, Syntax form) {
  if (!has_length(form, 2, 2)) return misuse(x, form, "one datum");
  return expand_constant(x, item(form, 1));
}

static bool is_boolean(const Expr *e, bool value) {
  return e->kind == EXPR_CONST && e->constant->kind == DATUM_BOOLEAN &&
         e->constant->boolean == value;
}

static Expr *expand_if(Expander *x, Syntax form) {
  if (!has_length(form, 4, 4)) {
    bad_syntax(x, form, form, "a test, a `then` expression and an `else` expression");
    if (has_length(form, 3, 3)) syntax_hint(x, "use `when` if there is no `else` expression");
    return ir_void(x->cx);
  }
  Expr *test = expand(x, item(form, 1));
  Expr *then = expand(x, item(form, 2));
  Expr *otherwise = expand(x, item(form, 3));
  bool is_negated = test->kind == EXPR_IF && is_boolean(test->branch.then, false) &&
                    is_boolean(test->branch.otherwise, true);
  return is_negated ? ir_if(x->cx, origin_of(x, form), test->args[0], otherwise, then)
                    : ir_if(x->cx, origin_of(x, form), test, then, otherwise);
}

static Expr *expand_begin(Expander *x, Syntax form) {
  if (!has_length(form, 2, -1)) return misuse(x, form, "at least one expression");
  Expr *first, **rest = &first;
  for (int i = 1; i < form->list.count - 1; i++) {
    *rest = nested_let(x, NULL, expand(x, item(form, i)), NULL);
    rest = &(*rest)->let.body;
  }
  *rest = expand(x, item(form, form->list.count - 1));
  return first;
}

static Var *bind_formal(Expander *x, Syntax formal) {
  if (syntax_is_identifier(formal)) return &bind_variable(x, formal)->var;
  syntax_error(x, formal, "expected a name to bind, but found `%s`", syntax_text(x, formal));
  return &new_variable(x, "_")->var;
}

Params bind_formals(Expander *x, Syntax formals) {
  if (formals->kind != DATUM_LIST) return (Params){.rest = bind_formal(x, formals)};
  Params params = {formals->list.count, NEW_ARRAY(x->cx, Var *, formals->list.count), NULL};
  for (int i = 0; i < params.count; i++) params.vars[i] = bind_formal(x, item(formals, i));
  if (formals->list.tail) params.rest = bind_formal(x, formals->list.tail);
  return params;
}

// A temporary of one of the library's forms would be a confusing name for the user's function.
static bool names_its_function(Syntax formals) {
  return has_length(formals, 1, 1) && syntax_is_identifier(item(formals, 0)) &&
         !item(formals, 0)->symbol.credit;
}

static Expr *expand_let_values(Expander *x, Syntax form) {
  if (!has_length(form, 3, -1) || !syntax_is_list(item(form, 1)))
    return misuse(x, form, "a list of bindings and a body");
  SyntaxList bindings = syntax_items(item(form, 1), 0);
  Expr **values = NEW_ARRAY(x->cx, Expr *, bindings.count);
  for (int i = 0; i < bindings.count; i++) {
    if (!has_length(bindings.items[i], 2, 2))
      return expand(x, bad_syntax(x, form, bindings.items[i], "`[(name ...) expression]`"));
    values[i] = expand(x, item(bindings.items[i], 1));
  }
  Scope *outer = scope_open(x);
  Expr *first, **rest = &first;
  for (int i = 0; i < bindings.count; i++) {
    Params params = bind_formals(x, item(bindings.items[i], 0));
    if (names_its_function(item(bindings.items[i], 0))) name_function(values[i], &params);
    *rest = nested_let(x, &params, values[i], NULL);
    rest = &(*rest)->let.body;
  }
  *rest = expand_body(x, form, 2);
  scope_close(x, outer);
  return first;
}

static Expr *expand_case_lambda(Expander *x, Syntax form) {
  Expr *e = ir_node(x->cx, EXPR_LAMBDA, origin_of(x, form), 0, NULL);
  Lambda *lambda = e->lambda = NEW(x->cx, Lambda);
  *lambda = (Lambda){.at = e->at, .clauses = NEW_ARRAY(x->cx, Clause, form->list.count)};
  x->lambda_depth++;
  for (int i = 1; i < form->list.count; i++) {
    if (!has_length(item(form, i), 2, -1)) {
      bad_syntax(x, form, item(form, i), "parameters and a body");
      continue;
    }
    Scope *outer = scope_open(x);
    Clause *clause = &lambda->clauses[lambda->clause_count++];
    clause->params = bind_formals(x, item(item(form, i), 0));
    clause->body = expand_body(x, item(form, i), 1);
    scope_close(x, outer);
  }
  x->lambda_depth--;
  return e;
}

static Expr *expand_keyword_lambda(Expander *x, Syntax form) {
  Expr *e = expand_case_lambda(x, form);
  e->lambda->takes_keywords = true;
  return e;
}

static Expr *expand_assignment(Expander *x, Syntax form) {
  if (!has_length(form, 3, 3) || !syntax_is_identifier(item(form, 1)))
    return misuse(x, form, "a name and an expression");
  Syntax name = item(form, 1);
  Binding *binding = meaning(x, name);
  Expr *value = expand(x, item(form, 2));
  if (!binding) {
    report_unbound(x, name);
  } else if (binding->kind != BINDING_VARIABLE) {
    syntax_error(x, name, "set!: `%s` is not a variable of the program", name->symbol.name);
  } else if (binding->signature) {
    syntax_error(x, name, "set!: weft cannot assign to `%s`, which takes keywords", binding->name);
  } else if (binding->scope->module != x->scope->module) {
    syntax_error(x, name, "set!: `%s` belongs to another module", binding->name);
  } else {
    return nested_assignment(x, origin_of(x, form), variable_reference(x, name, binding->variable),
                             value);
  }
  return ir_void(x->cx);
}

static Expr *expand_apply(Expander *x, Syntax form) {
  if (!has_length(form, 3, -1)) return misuse(x, form, "a procedure and a list");
  Expr *call = expand_node(x, EXPR_CALL, form, syntax_items(form, 1));
  call->call.spreads = true;
  return call;
}

static Clause *only_clause(const Expr *e) {
  return e->kind == EXPR_LAMBDA && e->lambda->clause_count == 1 ? e->lambda->clauses : NULL;
}

static Expr *expand_call_with_values(Expander *x, Syntax form) {
  Ctx *cx = x->cx;
  const Origin *at = origin_of(x, form);
  Expr *producer = expand(x, item(form, 1)), *consumer = expand(x, item(form, 2));
  Clause *produce = only_clause(producer), *consume = only_clause(consumer);
  Block block = {0};
  Expr *values = produce && produce == ir_clause_for(producer->lambda, 0) && !produce->params.rest
                     ? produce->body
                     : ir_call(cx, at, ARGS(nested_atom(x, &block, producer)));
  if (consume) return block_end(&block, nested_let(x, &consume->params, values, consume->body));

  Var *all = &new_variable(x, "values")->var;
  Expr *call = ir_call(cx, at, ARGS(nested_atom(x, &block, consumer), ir_var(cx, at, all)));
  call->call.spreads = true;
  return block_end(&block, nested_let(x, &(Params){.rest = all}, values, call));
}

static Expr *expand_kind_primitive(Expander *x, Syntax form, PrimId id) {
  Kinds kinds = has_length(form, 3, 3) && syntax_is_identifier(item(form, 1))
                    ? kinds_named(item(form, 1)->symbol.name)
                    : 0;
  if (!kinds) return misuse(x, form, "the name of a kind, and an expression");
  Expr *e = expand_node(x, EXPR_PRIM, form, syntax_items(form, 2));
  e->prim.id = id;
  e->prim.index = (int)kinds;
  return e;
}

static Expr *expand_is(Expander *x, Syntax form) { return expand_kind_primitive(x, form, PRIM_IS); }

static Expr *expand_check(Expander *x, Syntax form) {
  return expand_kind_primitive(x, form, PRIM_CHECK);
}

static Expr *expand_for(Expander *x, Syntax form) {
  if (!has_length(form, 3, -1) || !has_length(item(form, 1), 2, -1))
    return misuse(x, form, "`(index count option ...)` and a body");
  Syntax header = item(form, 1);
  Expr *e = ir_node(x->cx, EXPR_FOR, origin_of(x, form), ARGS(expand(x, item(header, 1))));
  for (int i = 2; i < header->list.count; i++) {
    Syntax option = item(header, i);
    if (syntax_is_keyword(option, "descending"))
      e->loop.descending = true;
    else if (syntax_is_keyword(option, "sequential"))
      e->loop.threading = THREADS_NEVER;
    else if (syntax_is_keyword(option, "parallel"))
      e->loop.threading = THREADS_ALWAYS;
    else
      bad_syntax(x, form, option, "#:descending, #:sequential or #:parallel");
  }
  Scope *outer = scope_open(x);
  e->loop.index = bind_formal(x, item(header, 0));
  e->loop.body = expand_body(x, form, 2);
  scope_close(x, outer);
  return e;
}

static Expr *expand_regrouped(Expander *x, Syntax form) {
  if (!has_length(form, 4, 4)) return misuse(x, form, "a procedure and two operands");
  Expr *e = expand(x, syntax_drop(x, form, 1));
  e->regroups = (e->kind == EXPR_PRIM && e->arg_count == 2) || e->kind == EXPR_CALL;
  return e;
}

const ExpressionForm core_forms[] = {
    {"quote", expand_quote},
    {LITERAL_MARK, expand_literal},
    {"if", expand_if},
    {"begin", expand_begin},
    {"let-values", expand_let_values},
    {"case-lambda", expand_case_lambda},
    {"%keyword-lambda", expand_keyword_lambda},
    {"set!", expand_assignment},
    {"%apply", expand_apply},
    {"%call-with-values", expand_call_with_values},
    {"%is?", expand_is},
    {"%check", expand_check},
    {"%for", expand_for},
    {"%regrouped", expand_regrouped},
    {NULL, NULL},
};
