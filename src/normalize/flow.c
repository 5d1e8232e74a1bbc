// Compiles one flow: a form from the table, a literal, a function, or a call with arguments
// missing.
#include "normalize/flow.h"

#include "syntax/read.h"

#include <string.h>

// ---- Calls ----

static bool is_among(const char *name, const char *const *names) {
  return name && g_strv_contains(names, name);
}

static bool has_keyword(SyntaxList arguments) {
  for (int i = 0; i < arguments.count; i++)
    if (arguments.items[i]->kind == DATUM_KEYWORD) return true;
  return false;
}

static Syntax credited_call(Flow *f, Syntax function, Syntax call, Values in) {
  const char *name = syntax_is_identifier(function) ? function->symbol.name : NULL;
  return syntax_credit(f->x, call, name, in.hint);
}

// The positional arguments of `after` are appended to the list of the inputs.
static Syntax spreading_call(Flow *f, Syntax function, SyntaxList before, Values in,
                             SyntaxList after) {
  SyntaxList options = {0}, positional = {0};
  for (int i = 0; i < after.count; i++) {
    bool is_option = after.items[i]->kind == DATUM_KEYWORD ||
                     (i > 0 && after.items[i - 1]->kind == DATUM_KEYWORD);
    syntax_add(f->x, is_option ? &options : &positional, after.items[i]);
  }
  Syntax list = values_list(f, values_known(positional));
  if (in.more)
    list = positional.count ? FLOW_SYNTAX(f, "(%append-values ~ ~)", in.more, list) : in.more;
  Syntax apply = FLOW_SYNTAX(f, options.count > 0 || has_keyword(before) ? "apply" : "%apply");
  return FLOW_SYNTAX(f, "(~ ~ ~@ ~@ ~@ ~)", apply, function, before, in.known, options, list);
}

Values flow_call(Flow *f, Syntax function, SyntaxList before, Values in, SyntaxList after) {
  // A direct call with keywords is checked as it is compiled, but this one may never be reached.
  Syntax call = in.more || has_keyword(before) || has_keyword(after)
                    ? spreading_call(f, function, before, in, after)
                    : FLOW_SYNTAX(f, "(~ ~@ ~@ ~@)", function, before, in.known, after);
  return values_pending(credited_call(f, function, call, in), UNKNOWN_COUNT);
}

// What to suggest when `function` fails with the inputs on the side that this arrow puts them.
static const char *arrow_hint(Flow *f, Syntax function) {
  static const char *const list_last[] = {
      "map",    "filter", "filter-not", "filter-map", "append-map", "foldl",         "foldr",
      "reduce", "scan",   "count",      "andmap",     "ormap",      "findf",         "for-each",
      "argmin", "argmax", "partition",  "histogram",  "windows",    "chunks",        "apply",
      "member", "assoc",  "remove",     "group-by",   "vector-map", "reduce-by-key", NULL};
  static const char *const list_first[] = {"take",     "drop",         "takef",       "dropf",
                                           "list-ref", "list-tail",    "sort",        "index-where",
                                           "index-of", "string-split", "string-join", NULL};
  const char *name = syntax_library_name(f->x, function);
  if (!f->inputs_last && is_among(name, list_last))
    return "here the inputs are passed first; make this a step of `~>>` to pass them last";
  if (f->inputs_last && is_among(name, list_first))
    return "`~>>` passes the inputs last; use `~>`, or put `_` where the input belongs";
  return NULL;
}

static int count_holes(Flow *f, Syntax call, const char *hole) {
  int count = 0;
  for (int i = 0; i < call->list.count; i++) count += syntax_means(f->x, call->list.items[i], hole);
  return count;
}

static Values fine_template(Flow *f, Syntax call, Values in) {
  f->name = "_";
  SyntaxList inputs = values_exactly(f, in, count_holes(f, call, "_")), filled = {0};
  for (int i = 0, next = 0; i < call->list.count; i++) {
    Syntax item = call->list.items[i];
    syntax_add(f->x, &filled, syntax_means(f->x, item, "_") ? inputs.items[next++] : item);
  }
  Syntax made = syntax_list(f->x, call->span, filled);
  return values_pending(credited_call(f, call->list.items[0], made, in), UNKNOWN_COUNT);
}

static Values flow_error(Syntax error) { return values_pending(error, UNKNOWN_COUNT); }

static Values application(Flow *f, Syntax call, Values in) {
  Expander *x = f->x;
  int fine = count_holes(f, call, "_"), blanket = count_holes(f, call, "__");
  Syntax function = call->list.items[0];
  if (blanket > 1 || (blanket && fine) || syntax_means(x, function, "__"))
    return flow_error(syntax_error(x, call,
                                   "`__` stands for all the inputs, so it may be used "
                                   "only once, as an argument, and not beside `_`"));
  if (fine) return fine_template(f, call, in);
  if (syntax_is_form(x, function) || call->list.count == 1) {
    Syntax error = syntax_error(x, call, "%s is not a flow", syntax_text(x, call));
    syntax_hint(x, call->list.count == 1
                       ? "a function with no further arguments needs no parentheses"
                       : "use (gen e) for the value of an expression, or (esc e) for a function");
    return flow_error(error);
  }

  SyntaxList before = {0}, after = {0};
  SyntaxList *side = blanket || f->inputs_last ? &before : &after;
  for (int i = 1; i < call->list.count; i++)
    if (syntax_means(x, call->list.items[i], "__"))
      side = &after;
    else
      syntax_add(x, side, call->list.items[i]);
  const char *hint = blanket ? NULL : arrow_hint(f, function);
  if (hint) in.hint = hint;
  return flow_call(f, function, before, in, after);
}

// ---- Racket inside a flow ----

static bool is_lambda(Flow *f, Syntax s) {
  return syntax_starts_with(f->x, s, "lambda") || syntax_starts_with(f->x, s, "λ");
}

// The function that `(esc expression)` stands for, evaluated where the flow is made.
static Syntax escaped(Flow *f, Syntax expression) {
  if (syntax_is_identifier(expression) || is_lambda(f, expression)) return expression;
  Flow *maker = f->maker ? f->maker : f;
  for (int i = 0; i < maker->escapes.count; i++)
    if (maker->escapes.items[i] == expression) return maker->escape_names.items[i];
  Syntax name = flow_name(maker, expression);
  syntax_add(f->x, &maker->escapes, expression);
  syntax_add(f->x, &maker->escape_names, name);
  return name;
}

static Values call_on(Flow *f, Syntax function, Values in) {
  return flow_call(f, function, (SyntaxList){0}, in, (SyntaxList){0});
}

static bool is_literal(Flow *f, Syntax s) {
  if (s->kind != DATUM_LIST) return s->kind != DATUM_SYMBOL && s->kind != DATUM_KEYWORD;
  return syntax_starts_with(f->x, s, "quote") || syntax_starts_with(f->x, s, "quasiquote") ||
         datum_is_literal(s);
}

// ---- The list forms of qi/list, whose first operand may be a flow ----

static const struct {
  const char *name;
  int operands;
  int arity; // of the flow that is the first operand, or 0 if that is an expression
} list_forms[] = {
    {"map", 1, 1},   {"filter", 1, 1}, {"filter-map", 1, 1}, {"foldl", 2, 2},
    {"foldr", 2, 2}, {"take", 1, 0},   {"list-ref", 1, 0},
};

static bool compile_list_form(Flow *f, Syntax form, Values in, Values *out) {
  if (!syntax_required(f->x, "qi/list") || count_holes(f, form, "_") || count_holes(f, form, "__"))
    return false;
  Syntax function = form->list.items[0];
  SyntaxList operands = syntax_items(form, 1);
  if (syntax_means(f->x, function, "range")) {
    values_exactly(f, in, 0);
    *out = values_pending(form, 1);
    return true;
  }
  for (size_t i = 0; i < G_N_ELEMENTS(list_forms); i++) {
    int arity = list_forms[i].arity;
    if (!syntax_means(f->x, function, list_forms[i].name) ||
        operands.count != list_forms[i].operands)
      continue;
    Syntax list = values_exactly(f, in, 1).items[0];
    Syntax call =
        arity == 0 ? FLOW_SYNTAX(f, "(~ ~ ~@)", function, list, operands)
                   : FLOW_SYNTAX(f, "(~ ~ ~@ ~)", function,
                                 flow_function(f, MADE_EACH_TIME, operands.items[0], arity, NULL),
                                 syntax_items(form, 2), list);
    *out = values_pending(flow_credit(f, call), 1);
    return true;
  }
  return false;
}

// ---- Forms ----

Values flow_misuse(Flow *f, Syntax at, const char *usage) {
  Syntax error = syntax_error(f->x, at, "%s: bad syntax in %s", f->name, syntax_text(f->x, at));
  syntax_hint(f->x, "it is written %s", usage);
  return flow_error(error);
}

static Values compile_row(Flow *f, const FlowRow *row, SyntaxList operands, Values in) {
  // Of the forms only `clos` takes sides, and no form hands its side down.
  if (row->compile != flow_clos) f->inputs_last = false;
  if (row->compile) return row->compile(f, operands, in);
  Syntax holes[4] = {0};
  for (int i = 0; row->holes && row->holes[i]; i++) holes[i] = operands.items[row->holes[i] - '0'];
  return flow_compile(f, FLOW_SYNTAX(f, row->meaning, holes[0], holes[1], holes[2], holes[3]), in);
}

static Values compile_form(Flow *f, Syntax flow, Values in) {
  Expander *x = f->x;
  if (is_literal(f, flow)) return values_pending(flow, 1);
  if (is_lambda(f, flow)) return call_on(f, flow, in);
  bool bare = syntax_is_identifier(flow);
  if (!bare && (!syntax_is_list(flow) || flow->list.count == 0))
    return flow_error(syntax_error(x, flow, "%s is not a flow", syntax_text(x, flow)));

  const char *name = syntax_library_name(x, bare ? flow : flow->list.items[0]);
  if (name && name[0] != '%') f->name = name;
  SyntaxList operands = bare ? (SyntaxList){0} : syntax_items(flow, 1);
  if (!g_strcmp0(name, "esc") && operands.count == 1)
    return call_on(f, escaped(f, operands.items[0]), in);
  if (!g_strcmp0(name, "try") && !bare)
    return flow_error(syntax_error(x, flow, "`try` is not supported: an error ends the program"));

  const FlowRow *row = name ? flow_row(name, bare ? BARE : operands.count) : NULL;
  if (row) return compile_row(f, row, operands, in);
  const char *usage = name ? flow_usage(name) : NULL;
  if (usage && !(bare && !strcmp(name, "not"))) return flow_misuse(f, flow, usage);
  if (bare) return call_on(f, flow, in);
  Values out;
  return compile_list_form(f, flow, in, &out) ? out : application(f, flow, in);
}

Values flow_compile(Flow *f, Syntax flow, Values in) {
  in = values_settle(f, in);
  Span span = f->span;
  const char *name = f->name;
  f->span = flow->span;
  Values out = compile_form(f, flow, in);
  f->span = span;
  f->name = name;
  f->inputs_last = false;
  return out;
}

// ---- Flows in scopes of their own ----

Syntax flow_expression(Flow *f, Making making, Syntax flow, Values in, int *count) {
  Flow inner = flow_inner(f, making);
  Values out = flow_compile(&inner, flow, in);
  if (count) *count = values_count(out);
  return flow_close(&inner, values_expression(&inner, out));
}

Syntax flow_function(Flow *f, Making making, Syntax flow, int arity, int *count) {
  SyntaxList parameters = flow_variables(f, arity);
  return FLOW_SYNTAX(f, "(λ (~@) ~)", parameters,
                     flow_expression(f, making, flow, values_known(parameters), count));
}

Syntax flow_procedure(Flow *f, Making making, Syntax flow, int usual) {
  SyntaxList parameters = flow_variables(f, usual);
  Values any = {.more = syntax_fresh(f->x, f->span, "values")};
  return FLOW_SYNTAX(f, "(case-lambda [(~@) ~] [~ ~])", parameters,
                     flow_expression(f, making, flow, values_known(parameters), NULL), any.more,
                     flow_expression(f, making, flow, any, NULL));
}

Syntax flow_giving(Flow *f, Values v) {
  return v.more ? FLOW_SYNTAX(f, "(-< (gen ~@) (~> (gen ~) △))", v.known, v.more)
                : FLOW_SYNTAX(f, "(gen ~@)", v.known);
}
