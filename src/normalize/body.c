// Bodies and the definitions in them. A body is scanned for its definitions first, so that each
// is in scope in all of it, and only then are its expressions expanded.
#include "normalize/expander.h"

static Item *add_item(Expander *x, Scan *scan, Syntax form) {
  Item *item = NEW(x->cx, Item);
  *item = (Item){.body = scan->body, .form = form, .macro_depth = x->macro_depth};
  ARRAY_ADD(x->cx, &scan->items, item);
  return item;
}

static void add_definition(Expander *x, Scan *scan, Params params, Syntax value) {
  Item *item = add_item(x, scan, value);
  item->params = arena_copy(x->cx, &params, sizeof params);
  for (int i = 0; i < params.count; i++) variable_of(params.vars[i])->item = item;
}

Binding *define_value(Expander *x, Scan *scan, Syntax name, Syntax value, Role role) {
  Binding *binding = bind(x, name, scan->body ? BINDING_VARIABLE : BINDING_LIBRARY);
  binding->role = role;
  if (scan->body) {
    binding->variable = new_variable(x, binding->name);
    add_definition(x, scan, ir_params(x->cx, 1, &(Var *){&binding->variable->var}, NULL), value);
  } else {
    binding->definition = value;
  }
  return binding;
}

// A macro may make a function of the prelude, whose keywords must be known before it is expanded.
static Syntax without_leading_macros(Expander *x, Syntax form) {
  const Binding *head = has_length(form, 1, -1) ? meaning(x, item(form, 0)) : NULL;
  if (!head || head->kind != BINDING_MACRO) return form;
  return without_leading_macros(x, expand_once(x, head, form));
}

static void define_in_role(Expander *x, Scan *scan, Syntax form, Role role) {
  Syntax name = has_length(form, 2, -1) ? item(form, 1) : form;
  bool stops =
      role != ROLE_PLAIN && has_length(form, 3, -1) && syntax_is_keyword(item(form, 2), "stops");
  SyntaxList body = syntax_items(form, 2 + stops);
  for (; name != form && name->kind == DATUM_LIST && name->list.count > 0; name = item(name, 0)) {
    if (body.count == 0) syntax_add(x, &body, bad_syntax(x, form, form, "a body"));
    Syntax lambda = syntax(x, form->span, "(lambda ~ ~@)", syntax_drop(x, name, 1), body);
    body = (SyntaxList){0};
    syntax_add(x, &body, lambda);
  }
  if (!syntax_is_identifier(name)) {
    bad_syntax(x, form, name, "a name, or `(name parameter ...)`");
    return;
  }
  Syntax value =
      body.count == 1 ? body.items[0] : bad_syntax(x, form, form, "one expression after the name");
  if (!scan->body) value = without_leading_macros(x, value);
  bool is_lambda = syntax_starts_with(x, value, "lambda") || syntax_starts_with(x, value, "λ");
  Signature *signature = is_lambda ? signature_of(x, value) : NULL;
  if (signature)
    define_with_signature(x, scan, name, signature, role);
  else
    define_value(x, scan, name, value, role)->stops = stops;
}

static void define_plain(Expander *x, Scan *scan, Syntax form) {
  define_in_role(x, scan, form, ROLE_PLAIN);
}

static void define_operation(Expander *x, Scan *scan, Syntax form) {
  define_in_role(x, scan, form, ROLE_OPERATION);
}

static void define_stream(Expander *x, Scan *scan, Syntax form) {
  define_in_role(x, scan, form, ROLE_STREAM);
}

static void define_sink(Expander *x, Scan *scan, Syntax form) {
  define_in_role(x, scan, form, ROLE_SINK);
}

static void define_values(Expander *x, Scan *scan, Syntax form) {
  if (!scan->body || !has_length(form, 3, 3) || !syntax_is_list(item(form, 1)))
    bad_syntax(x, form, form, "a list of names and an expression");
  else
    add_definition(x, scan, bind_formals(x, item(form, 1)), item(form, 2));
}

static Macro *refuse_procedural_macro(Expander *x, Syntax form) {
  syntax_error(x, form, "weft does not support procedural macros");
  syntax_hint(x, "use `define-syntax-rule`, or `define-syntax` with `syntax-rules`");
  return NULL;
}

static Macro *read_macro(Expander *x, Syntax form) {
  if (!syntax_is_identifier(item(form, 1)) || !has_length(form, 3, 3) ||
      !syntax_starts_with(x, item(form, 2), "syntax-rules"))
    return refuse_procedural_macro(x, form);
  Syntax rules = item(form, 2);
  if (has_length(rules, 2, -1) && syntax_is_list(item(rules, 1)))
    return macro_new(x, item(rules, 1), syntax_items(rules, 2));
  bad_syntax(x, rules, rules, "a list of literals, then `[pattern template]` rules");
  return NULL;
}

static void define_syntax(Expander *x, G_GNUC_UNUSED Scan *scan, Syntax form) {
  Syntax name = has_length(form, 3, -1) ? item(form, 1) : form;
  if (name != form && has_length(name, 1, -1)) name = item(name, 0);
  if (syntax_is_identifier(name))
    bind(x, name, BINDING_MACRO)->macro = read_macro(x, form);
  else
    bad_syntax(x, form, name, "a name and a `syntax-rules` form");
}

static void define_syntax_rule(Expander *x, G_GNUC_UNUSED Scan *scan, Syntax form) {
  Syntax pattern = has_length(form, 2, -1) ? item(form, 1) : NULL;
  if (!pattern || pattern->kind != DATUM_LIST || pattern->list.count == 0 ||
      !syntax_is_identifier(item(pattern, 0))) {
    bad_syntax(x, form, form, "`(name pattern ...)` and a template");
    return;
  }
  SyntaxList rules = {0};
  syntax_add(x, &rules, syntax_drop(x, form, 1));
  bind(x, item(pattern, 0), BINDING_MACRO)->macro =
      macro_new(x, syntax(x, form->span, "()"), rules);
}

// (define-call-syntax NAME [PATTERN TEMPLATE] ...), after the definition of the function NAME.
static void define_call_syntax(Expander *x, G_GNUC_UNUSED Scan *scan, Syntax form) {
  Binding *function = has_length(form, 3, -1) ? meaning(x, item(form, 1)) : NULL;
  if (function)
    function->call_syntax = macro_new(x, syntax(x, form->span, "()"), syntax_items(form, 2));
  else
    bad_syntax(x, form, form, "a function that is already defined, and rules");
}

static void define_clauses(Expander *x, G_GNUC_UNUSED Scan *scan, Syntax form) {
  if (has_length(form, 2, -1) && syntax_is_identifier(item(form, 1)))
    bind(x, item(form, 1), BINDING_CLAUSES)->clauses = syntax_items(form, 2);
  else
    bad_syntax(x, form, form, "a name and clauses");
}

// The rewriter takes it as it is written.
static void define_rule(Expander *x, G_GNUC_UNUSED Scan *scan, Syntax form) {
  if (!x->cx->rule_forms) x->cx->rule_forms = arena_list(x->cx);
  g_ptr_array_add(x->cx->rule_forms, (void *)form);
}

const DefinitionForm definition_forms[] = {
    {"define", define_plain},
    {"define-values", define_values},
    {"define-syntax", define_syntax},
    {"define-syntax-rule", define_syntax_rule},
    {"define-clauses", define_clauses},
    {"define-rule", define_rule},
    {"define-operation", define_operation},
    {"define-stream", define_stream},
    {"define-sink", define_sink},
    {"define-call-syntax", define_call_syntax},
    {NULL, NULL},
};

void scan_form(Expander *x, Scan *scan, Syntax form) {
  bool is_compound = form->kind == DATUM_LIST && form->list.count > 0;
  Binding *head = is_compound && !is_past_limits(x, form) ? meaning(x, item(form, 0)) : NULL;
  BindingKind kind = head ? head->kind : BINDING_VARIABLE;
  if (kind == BINDING_MACRO || (kind == BINDING_DERIVED_FORM && !form->list.tail)) {
    int depth = x->macro_depth;
    scan_form(x, scan, expand_once(x, head, form));
    x->macro_depth = depth;
  } else if (kind == BINDING_DEFINITION_FORM && !form->list.tail) {
    head->define(x, scan, form);
    scan->ends_in_expression = false;
  } else if (kind == BINDING_EXPRESSION_FORM && syntax_starts_with(x, form, "begin")) {
    for (int i = 1; i < form->list.count; i++) scan_form(x, scan, item(form, i));
  } else {
    add_item(x, scan, form);
    scan->ends_in_expression = true;
  }
}

void expand_item(Expander *x, Item *item) {
  int depth = x->macro_depth;
  x->macro_depth = item->macro_depth;
  item->body->current = item;
  item->value = expand(x, item->form);
  if (item->params) name_function(item->value, item->params);
  ARRAY_ADD(x->cx, &item->body->items, item);
  x->macro_depth = depth;
}

Expr *expand_body(Expander *x, Syntax form, int from) {
  Body *body = NEW(x->cx, Body);
  body->lambda_depth = x->lambda_depth;
  Scan scan = {.body = body};
  Scope *outer = scope_open(x);
  for (int i = from; i < form->list.count; i++) scan_form(x, &scan, item(form, i));
  if (!scan.ends_in_expression)
    add_item(x, &scan,
             syntax_error(x, item(form, form->list.count - 1), "a body must end in an expression"));
  for (int i = 0; i < scan.items.count; i++) expand_item(x, scan.items.items[i]);
  scope_close(x, outer);
  return order_body(x, body);
}
