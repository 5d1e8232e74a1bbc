// The forms by which Racket code enters a flow.
#include "normalize/flow.h"

static const char *form_name(Syntax form) { return form->list.items[0]->symbol.name; }

static Flow outermost(Expander *x, Syntax form) {
  return (Flow){.x = x, .span = form->span, .name = form_name(form)};
}

static Syntax misuse(Expander *x, Syntax form, const char *usage) {
  Flow f = outermost(x, form);
  return flow_misuse(&f, form, usage).pending;
}

static Syntax expand_flow(Expander *x, Syntax form) {
  if (form->list.count == 1) return syntax(x, form->span, "values");
  if (form->list.count > 2) return misuse(x, form, "(flow one-flow); join several flows with ~>");
  Flow f = outermost(x, form);
  return flow_close(&f, flow_procedure(&f, MADE_ONCE, form->list.items[1], 1));
}

// ---- Flows that are given their inputs ----

// (~> (range 10) ...) has two inputs. It is rarely meant, but only a failure shows that.
static const char *inputs_hint(Expander *x, Syntax inputs) {
  if (inputs->list.count < 2 || !syntax_is_identifier(inputs->list.items[0])) return NULL;
  const char *text = syntax_text(x, inputs);
  return arena_printf(expander_context(x), "%s is a list of %d inputs; if it is a call, write (%s)",
                      text, inputs->list.count, text);
}

static Syntax run_on_inputs(Expander *x, Syntax form, Syntax flow) {
  if (form->list.count < 2) return misuse(x, form, "with a list of inputs, as in (~> (x y) + sqr)");
  Syntax inputs = form->list.items[1];
  if (!syntax_is_list(inputs) ||
      (inputs->list.count > 0 && syntax_is_form(x, inputs->list.items[0]))) {
    Syntax error =
        syntax_error(x, inputs, "%s: the inputs must be in parentheses", form_name(form));
    syntax_hint(x, "write (%s (%s) ...)", form_name(form), syntax_text(x, inputs));
    return error;
  }
  Flow f = outermost(x, form);
  Values in = flow_gen(&f, syntax_items(inputs, 0), (Values){0});
  in.hint = inputs_hint(x, inputs);
  return flow_close(&f, values_expression(&f, flow_compile(&f, flow, in)));
}

static SyntaxList after_inputs(Syntax form) { return syntax_items(form, MIN(2, form->list.count)); }

static Syntax expand_on(Expander *x, Syntax form) {
  if (form->list.count > 3) return misuse(x, form, "(on (input ...) one-flow)");
  return run_on_inputs(x, form, syntax(x, form->span, "(~> ~@)", after_inputs(form)));
}

// `~>`, `~>>` and `switch` are the flows of the same names, with inputs.
static Syntax expand_with_inputs(Expander *x, Syntax form) {
  Syntax head = syntax_fresh(x, form->span, form_name(form));
  return run_on_inputs(x, form, syntax(x, form->span, "(~ ~@)", head, after_inputs(form)));
}

// ---- Functions ----

// The positional parameters, a rest parameter's list among them.
static SyntaxList positional_parameters(Expander *x, Syntax formals) {
  SyntaxList names = {0};
  for (int i = 0; formals->kind == DATUM_LIST && i < formals->list.count; i++) {
    Syntax item = formals->list.items[i];
    if (item->kind == DATUM_KEYWORD)
      i++;
    else
      syntax_add(x, &names, syntax_is_list(item) && item->list.count ? item->list.items[0] : item);
  }
  Syntax rest = formals->kind == DATUM_LIST ? formals->list.tail : formals;
  if (rest) syntax_add(x, &names, rest);
  return names;
}

static Syntax body_on(Expander *x, Span span, Syntax formals, Syntax flow) {
  return syntax(x, span, "(on () (~> (gen ~@) ~))", positional_parameters(x, formals), flow);
}

static Syntax lambda_of(Expander *x, Syntax form, Syntax flow) {
  Syntax formals = form->list.items[1];
  return syntax(x, form->span, "(λ ~ ~)", formals, body_on(x, form->span, formals, flow));
}

static Syntax definition_of(Expander *x, Syntax form, Syntax flow) {
  Syntax head = form->list.items[1];
  if (head->kind != DATUM_LIST || head->list.count == 0)
    return syntax(x, form->span, "(define ~ (flow ~))", head, flow);
  Datum formals = *head;
  formals.list.items++;
  formals.list.count--;
  return syntax(x, form->span, "(define ~ ~)", head, body_on(x, form->span, &formals, flow));
}

static Syntax switch_of(Expander *x, Syntax form) {
  return syntax(x, form->span, "(switch ~@)", after_inputs(form));
}

static Syntax expand_flow_lambda(Expander *x, Syntax form) {
  if (form->list.count != 3) return misuse(x, form, "(flow-lambda (parameter ...) one-flow)");
  return lambda_of(x, form, form->list.items[2]);
}

static Syntax expand_switch_lambda(Expander *x, Syntax form) {
  if (form->list.count < 2)
    return misuse(x, form, "(switch-lambda (parameter ...) [test flow] ...)");
  return lambda_of(x, form, switch_of(x, form));
}

static Syntax expand_define_flow(Expander *x, Syntax form) {
  if (form->list.count != 3)
    return misuse(x, form, "(define-flow name one-flow); join several flows with ~>");
  return definition_of(x, form, form->list.items[2]);
}

static Syntax expand_define_switch(Expander *x, Syntax form) {
  if (form->list.count < 2) return misuse(x, form, "(define-switch name [test flow] ...)");
  return definition_of(x, form, switch_of(x, form));
}

const DerivedForm flow_forms[] = {
    {"flow", expand_flow},
    {"☯", expand_flow},
    {"on", expand_on},
    {"~>", expand_with_inputs},
    {"~>>", expand_with_inputs},
    {"switch", expand_with_inputs},
    {"flow-lambda", expand_flow_lambda},
    {"flow-λ", expand_flow_lambda},
    {"π", expand_flow_lambda},
    {"switch-lambda", expand_switch_lambda},
    {"switch-λ", expand_switch_lambda},
    {"λ01", expand_switch_lambda},
    {"define-flow", expand_define_flow},
    {"define-switch", expand_define_switch},
    {NULL, NULL},
};
