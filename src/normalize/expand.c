// Expressions: identifiers, calls, and the dispatch to forms and macros.
#include "normalize/expander.h"

enum { MAX_MACRO_DEPTH = 5000 };

const Origin *origin_of(Expander *x, Syntax form) {
  if (is_library_text(form->span)) return NULL;
  Origin *at = NEW(x->cx, Origin);
  at->span = form->span;
  Syntax head = has_length(form, 1, -1) ? item(form, 0) : form;
  if (syntax_is_identifier(head)) {
    const Credit *credit = head->symbol.credit;
    at->name = credit ? credit->name : head->symbol.name;
    at->hint = credit ? credit->hint : NULL;
  }
  return at;
}

Expr *nested_let(Expander *x, const Params *params, Expr *value, Expr *body) {
  Expr *let = ir_node(x->cx, EXPR_LET, value->at, 0, NULL);
  let->let.params = params ? arena_copy(x->cx, params, sizeof *params) : NULL;
  let->let.value = value;
  let->let.body = body;
  return let;
}

Expr *nested_assignment(Expander *x, const Origin *at, Expr *variable, Expr *value) {
  variable_of(variable->var)->is_assigned = true;
  Expr *assignment = ir_prim(x->cx, at, PRIM_SET_BOX, ARGS(variable, value));
  assignment->prim.index = ASSIGNS_VARIABLE;
  return assignment;
}

void name_function(Expr *value, const Params *params) {
  if (value->kind == EXPR_LAMBDA && !value->lambda->name && params->count == 1)
    value->lambda->name = params->vars[0]->name;
}

Expr *variable_reference(Expander *x, Syntax identifier, Variable *variable) {
  Item *definition = variable->item;
  if (definition) {
    Body *body = definition->body;
    ARRAY_ADD(x->cx, &body->current->needs, definition);
    if (!definition->value && x->lambda_depth == body->lambda_depth)
      definition->is_read_early = true;
  }
  return ir_var(x->cx, origin_of(x, identifier), &variable->var);
}

static Expr *expand_identifier(Expander *x, Syntax identifier) {
  Binding *binding = meaning(x, identifier);
  if (!binding) {
    report_unbound(x, identifier);
    return ir_void(x->cx);
  }
  switch (binding->kind) {
  case BINDING_VARIABLE: return variable_reference(x, identifier, binding->variable);
  case BINDING_CONSTANT: return ir_const(x->cx, (Datum){.kind = binding->constant});
  case BINDING_LIBRARY:
  case BINDING_PRIMITIVE: return library_value(x, origin_of(x, identifier), binding);
  case BINDING_CLAUSES:
    syntax_error(x, identifier, "`%s` is a set of clauses, which only `splice` can use",
                 binding->name);
    break;
  case BINDING_EXPRESSION_FORM:
  case BINDING_DEFINITION_FORM:
  case BINDING_DERIVED_FORM:
  case BINDING_MACRO:
    syntax_error(x, identifier, "`%s` is a form, not a value", identifier->symbol.name);
    syntax_hint(x, "it must come first inside parentheses; to pass it, wrap it in a `lambda`");
    break;
  }
  return ir_void(x->cx);
}

Expr *expand_node(Expander *x, ExprKind kind, Syntax form, SyntaxList operands) {
  Expr *e = ir_node(x->cx, kind, origin_of(x, form), 0, NULL);
  e->arg_count = operands.count;
  e->args = NEW_ARRAY(x->cx, Expr *, operands.count);
  for (int i = 0; i < operands.count; i++) e->args[i] = expand(x, operands.items[i]);
  return e;
}

static bool takes_operands(const Binding *callee, int count) {
  return callee && callee->kind == BINDING_PRIMITIVE &&
         (callee->primitive.arity < 0 || callee->primitive.arity == count);
}

static Expr *expand_call(Expander *x, Binding *callee, Syntax form) {
  Syntax rewritten = resolve_keywords(x, callee, form);
  if (!rewritten && callee && callee->call_syntax)
    rewritten = macro_try(x, callee->call_syntax, form);
  if (rewritten) return expand(x, rewritten);
  if (!takes_operands(callee, form->list.count - 1))
    return expand_node(x, EXPR_CALL, form, syntax_items(form, 0));

  Expr *e = expand_node(x, EXPR_PRIM, form, syntax_items(form, 1));
  e->prim.id = callee->primitive.id;
  e->prim.index = callee->primitive.field;
  e->prim.info = callee->primitive.info;
  return e;
}

// Once a limit is passed nothing more is expanded, so that the error comes quickly and alone.
bool is_past_limits(Expander *x, Syntax form) {
  if (!x->has_given_up && (x->fuel -= form->list.count) > 0 && x->macro_depth <= MAX_MACRO_DEPTH)
    return false;
  if (!x->has_given_up) {
    Syntax use = x->outermost_use ? x->outermost_use : form;
    syntax_error(x, use, "%s: macro expansion does not end", syntax_text(x, item(use, 0)));
    if (x->fuel > 0)
      syntax_hint(x, "uses of macros may be nested at most %d deep", MAX_MACRO_DEPTH);
    else
      syntax_hint(x, "the expansion has grown far larger than the program");
  }
  return x->has_given_up = true;
}

Syntax expand_once(Expander *x, const Binding *binding, Syntax form) {
  if (binding->scope != &x->library->scope && x->macro_depth++ == 0) x->outermost_use = form;
  if (binding->kind == BINDING_MACRO) return macro_apply(x, binding->macro, form);
  const Credit *outer = x->credit;
  x->credit = credit_of(x, item(form, 0));
  Syntax expansion = binding->derive(x, form);
  x->credit = outer;
  return expansion;
}

static Expr *expand_list(Expander *x, Syntax form) {
  if (form->list.count == 0) {
    syntax_error(x, form, "`()` is a call with no procedure");
    syntax_hint(x, "write `'()` for the empty list");
    return ir_void(x->cx);
  }
  if (is_past_limits(x, form)) return ir_void(x->cx);
  Binding *head = meaning(x, item(form, 0));
  if (form->list.tail && !(head && head->kind == BINDING_MACRO))
    return expand(x, syntax_error(x, form, "a form may not end in a dotted pair"));
  if (!head && syntax_is_identifier(item(form, 0)) && !report_unbound_head(x, form))
    return ir_void(x->cx);
  if (!head || !is_form(head) || head->kind == BINDING_CLAUSES) return expand_call(x, head, form);
  if (head->kind == BINDING_EXPRESSION_FORM) return head->expand(x, form);
  if (head->kind == BINDING_DEFINITION_FORM) {
    syntax_error(x, form, "%s: a definition may not stand where an expression is expected",
                 credit_of(x, item(form, 0))->name);
    syntax_hint(x, "`(let () ...)` makes room for definitions");
    return ir_void(x->cx);
  }
  int depth = x->macro_depth;
  Expr *e = expand(x, expand_once(x, head, form));
  x->macro_depth = depth;
  return e;
}

Expr *expand(Expander *x, Syntax form) {
  if (syntax_is_identifier(form)) return expand_identifier(x, form);
  if (form->kind == DATUM_LIST) return expand_list(x, form);
  if (is_keyword(form))
    return expand(x, syntax_error(x, form, "the keyword `#:%s` may not stand as an expression",
                                  form->symbol.name));
  return expand_constant(x, form);
}
