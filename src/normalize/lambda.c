// Optional and keyword arguments.
//
// Such a function is a core, which takes every argument by position and %unset for an absent one,
// and a `case-lambda` around it. A call that names the function goes straight to the core. Any
// other call with keywords passes one %keyword-call, as prelude/keywords.weft describes.
#include "normalize/expander.h"

typedef struct {
  Syntax keyword; // NULL if it is given by position
  Syntax name;
  Syntax fallback; // NULL if it is required
  Syntax absent; // the constant that a call passes if it has no argument for it
} Formal;

struct Signature {
  Syntax lambda;
  ARRAY_OF(Formal) formals;
  Syntax rest;
  int required, positional; // these count no keywords
  bool has_keywords;
  Binding *core;
};

// The operands of a call. `keywords` and `values` correspond.
typedef struct {
  SyntaxList positional, keywords, values;
} Arguments;

static int keyword_position(SyntaxList keywords, Syntax keyword) {
  for (int i = 0; i < keywords.count; i++)
    if (keywords.items[i]->symbol.name == keyword->symbol.name) return i;
  return -1;
}

static Syntax value_for(Arguments given, Syntax keyword) {
  int position = keyword_position(given.keywords, keyword);
  return position >= 0 && position < given.values.count ? given.values.items[position] : NULL;
}

static SyntaxList keywords_of(Expander *x, const Signature *s, bool only_required) {
  SyntaxList keywords = {0};
  for (Formal *f = s->formals.items; f < s->formals.items + s->formals.count; f++)
    if (f->keyword && !(only_required && f->fallback)) syntax_add(x, &keywords, f->keyword);
  return keywords;
}

// A default that is a small constant is passed as it is, so the parameter keeps a narrow type.
static Syntax absent_value(Expander *x, Syntax fallback) {
  bool is_quoted = has_length(fallback, 2, 2) && syntax_starts_with(x, fallback, "quote");
  Syntax datum = is_quoted ? item(fallback, 1) : fallback;
  DatumKind kind = datum->kind;
  if (kind == DATUM_INTEGER || kind == DATUM_FLOAT || kind == DATUM_BOOLEAN || kind == DATUM_CHAR ||
      (is_quoted && (kind == DATUM_SYMBOL || has_length(datum, 0, 0))))
    return datum;
  return syntax_copy(x, &(Datum){.kind = DATUM_UNSET}, fallback->span);
}

static void add_formal(Expander *x, Signature *s, Syntax keyword, Syntax text) {
  bool is_optional = has_length(text, 2, 2);
  Formal formal = {.keyword = keyword, .name = is_optional ? item(text, 0) : text};
  if (is_optional) formal.fallback = item(text, 1);
  if (!syntax_is_identifier(formal.name)) {
    syntax_error(x, text, "expected a parameter: `name`, `[name default]` or `#:keyword name`");
    return;
  }
  for (int i = 0; i < s->formals.count; i++)
    if (syntax_same_identifier(s->formals.items[i].name, formal.name))
      syntax_error(x, formal.name, "the parameter `%s` is named twice", formal.name->symbol.name);
  if (keyword && keyword_position(keywords_of(x, s, false), keyword) >= 0)
    syntax_error(x, keyword, "the keyword `#:%s` is declared twice", keyword->symbol.name);
  if (!keyword && !is_optional && s->required < s->positional)
    formal.fallback = syntax_error(x, text, "a required parameter may not follow an optional one");
  if (formal.fallback) formal.absent = absent_value(x, formal.fallback);
  s->required += !keyword && !formal.fallback;
  s->positional += !keyword;
  s->has_keywords |= keyword != NULL;
  ARRAY_ADD(x->cx, &s->formals, formal);
}

Signature *signature_of(Expander *x, Syntax lambda) {
  if (!has_length(lambda, 3, -1) || item(lambda, 1)->kind != DATUM_LIST) return NULL;
  Syntax formals = item(lambda, 1);
  int count = formals->list.count, plain = 0;
  while (plain < count && syntax_is_identifier(item(formals, plain))) plain++;
  if (plain == count) return NULL;

  Signature *s = NEW(x->cx, Signature);
  *s = (Signature){.lambda = lambda, .rest = formals->list.tail};
  for (int i = 0; i < count; i++) {
    Syntax keyword = is_keyword(item(formals, i)) && i + 1 < count ? item(formals, i++) : NULL;
    add_formal(x, s, keyword, item(formals, i));
  }
  return s;
}

// A default sees only the parameters before it, so the names are bound one after another.
static Syntax core_function(Expander *x, const Signature *s) {
  Span span = s->lambda->span;
  SyntaxList params = {0}, bindings = {0};
  for (Formal *f = s->formals.items; f < s->formals.items + s->formals.count; f++) {
    Syntax given = syntax_fresh(x, span, f->name->symbol.name), value = given;
    if (f->fallback) value = syntax(x, span, "(if (%is? unset ~) ~ ~)", given, f->fallback, given);
    syntax_add(x, &params, given);
    syntax_add(x, &bindings, syntax(x, span, "[~ ~]", f->name, value));
  }
  if (s->rest) {
    Syntax given = syntax_fresh(x, span, "rest");
    syntax_add(x, &params, given);
    syntax_add(x, &bindings, syntax(x, span, "[~ ~]", s->rest, given));
  }
  return syntax(x, span, "(case-lambda [(~@) (let* (~@) ~@)])", params, bindings,
                syntax_items(s->lambda, 2));
}

// `rest` is the list that follows the positional arguments.
static Syntax core_call(Expander *x, Span span, const Signature *s, Syntax core, Arguments given,
                        Syntax rest) {
  SyntaxList operands = {0}, extra = given.positional;
  for (Formal *f = s->formals.items; f < s->formals.items + s->formals.count; f++) {
    Syntax value = f->keyword ? value_for(given, f->keyword) : NULL;
    if (value) {
      syntax_add(x, &operands, value);
    } else if (!f->keyword && extra.count > 0) {
      syntax_add(x, &operands, *extra.items++);
      extra.count--;
    } else if (f->fallback) {
      syntax_add(x, &operands, syntax(x, span, "(quote ~)", f->absent));
    } else {
      return syntax(x, span, "(%missing-keyword (quote ~))", f->keyword);
    }
  }
  if (s->rest) syntax_add(x, &operands, syntax(x, span, "(list* ~@ ~)", extra, rest));
  return syntax(x, span, "(~ ~@)", core, operands);
}

// The clauses of a `case-lambda` that takes the positional arguments, and adds those of `given`.
static SyntaxList positional_clauses(Expander *x, const Signature *s, Syntax core,
                                     Arguments given) {
  Span span = s->lambda->span;
  SyntaxList clauses = {0};
  for (int count = 0; count <= s->positional; count++) {
    if (count > 0) syntax_add(x, &given.positional, syntax_fresh(x, span, "argument"));
    if (count < s->required) continue;
    Syntax rest = s->rest && count == s->positional ? syntax_fresh(x, span, "rest") : NULL;
    Syntax call = core_call(x, span, s, core, given, rest ? rest : syntax(x, span, "'()"));
    syntax_add(x, &clauses,
               syntax(x, span, "[~ ~]", syntax_dotted(x, span, given.positional, rest), call));
  }
  return clauses;
}

static bool accepts(const Signature *s, int count) {
  return count >= s->required && (count <= s->positional || s->rest);
}

static Syntax keyword_clause(Expander *x, const Signature *s, Syntax core) {
  Span span = s->lambda->span;
  Syntax only = syntax_fresh(x, span, "argument");
  Arguments unpacked = {.keywords = keywords_of(x, s, false)}, plain = {0};
  for (int i = 0; i < unpacked.keywords.count; i++)
    syntax_add(x, &unpacked.values,
               syntax(x, span, "(%keyword-value ~ (quote ~))", only, unpacked.keywords.items[i]));
  syntax_add(x, &plain.positional, only);
  return syntax(x, span,
                "[(~) (if (%keyword-call? ~)"
                "         (%apply (case-lambda ~@) (%positional-arguments ~ '(~@) '(~@)))"
                "         ~)]",
                only, only, positional_clauses(x, s, core, unpacked), only, unpacked.keywords,
                keywords_of(x, s, true),
                accepts(s, 1) ? core_call(x, span, s, core, plain, syntax(x, span, "'()"))
                              : syntax(x, span, "(%refuse-one-argument)"));
}

static Syntax outer_function(Expander *x, const Signature *s, Syntax core) {
  SyntaxList clauses = positional_clauses(x, s, core, (Arguments){0});
  if (!s->has_keywords) return syntax(x, s->lambda->span, "(case-lambda ~@)", clauses);
  return syntax(x, s->lambda->span, "(%keyword-lambda ~ ~@)", keyword_clause(x, s, core), clauses);
}

void define_with_signature(Expander *x, Scan *scan, Syntax name, Signature *signature, Role role) {
  const Credit *outer = x->credit;
  x->credit = credit_of(x, name);
  Syntax core = syntax_fresh(x, name->span, name->symbol.name);
  signature->core = define_value(x, scan, core, core_function(x, signature), ROLE_PLAIN);
  Binding *binding = define_value(x, scan, name, outer_function(x, signature, core), role);
  if (signature->has_keywords)
    binding->signature = signature;
  else if (binding->kind == BINDING_VARIABLE)
    binding->variable->signature = signature;
  x->credit = outer;
}

void call_core_directly(Expander *x, Expr *call) {
  Expr *callee = call->args[0];
  if (call->call.spreads || callee->kind != EXPR_VAR || callee->var->library) return;
  const Variable *variable = variable_of(callee->var);
  const Signature *s = variable->signature;
  if (!s || s->rest || variable->is_assigned || !accepts(s, call->arg_count - 1)) return;

  Expr **args = NEW_ARRAY(x->cx, Expr *, 1 + s->positional);
  args[0] = callee;
  for (int i = 1; i <= s->positional; i++)
    args[i] =
        i < call->arg_count ? call->args[i] : ir_const(x->cx, *s->formals.items[i - 1].absent);
  callee->var = &s->core->variable->var;
  call->args = args;
  call->arg_count = 1 + s->positional;
}

static Syntax derive_lambda(Expander *x, Syntax form) {
  if (!has_length(form, 3, -1)) return bad_syntax(x, form, form, "parameters and a body");
  Signature *s = signature_of(x, form);
  if (!s) return syntax(x, form->span, "(case-lambda ~)", syntax_drop(x, form, 1));
  Syntax core = syntax_fresh(x, form->span, "lambda");
  return syntax(x, form->span, "(let ([~ ~]) ~)", core, core_function(x, s),
                outer_function(x, s, core));
}

const DerivedForm lambda_forms[] = {{"lambda", derive_lambda}, {"λ", derive_lambda}, {NULL, NULL}};

// Sorts the operands. Each is bound to a name first, so that they are evaluated as written.
static Arguments name_arguments(Expander *x, SyntaxList operands, SyntaxList *bindings) {
  Arguments given = {0};
  for (int i = 0; i < operands.count; i++) {
    Syntax keyword = is_keyword(operands.items[i]) ? operands.items[i++] : NULL;
    if (keyword && (i == operands.count || is_keyword(operands.items[i]))) {
      syntax_error(x, keyword, "the keyword `#:%s` has no argument after it", keyword->symbol.name);
      break;
    }
    if (keyword && keyword_position(given.keywords, keyword) >= 0)
      syntax_error(x, keyword, "the keyword `#:%s` is given twice", keyword->symbol.name);
    Syntax operand = operands.items[i], name = syntax_fresh(x, operand->span, "argument");
    syntax_add(x, bindings, syntax(x, operand->span, "[~ ~]", name, operand));
    if (keyword) syntax_add(x, &given.keywords, keyword);
    syntax_add(x, keyword ? &given.values : &given.positional, name);
  }
  return given;
}

static void check_arguments(Expander *x, const Signature *s, Syntax call, Arguments given) {
  const char *name = x->credit->name;
  SyntaxList known = keywords_of(x, s, false), required = keywords_of(x, s, true);
  for (int i = 0; i < given.keywords.count; i++) {
    Syntax keyword = given.keywords.items[i];
    if (keyword_position(known, keyword) >= 0) continue;
    syntax_error(x, keyword, "%s: takes no keyword `#:%s`", name, keyword->symbol.name);
    syntax_hint(x, "its keywords are %s", syntax_text(x, syntax_list(x, call->span, known)));
  }
  for (int i = 0; i < required.count; i++)
    if (keyword_position(given.keywords, required.items[i]) < 0)
      syntax_error(x, call, "%s: the keyword `#:%s` is required", name,
                   required.items[i]->symbol.name);
  if (!accepts(s, given.positional.count))
    syntax_error(x, call, "%s: arity mismatch: %d arguments given besides keywords", name,
                 given.positional.count);
}

static Syntax known_call(Expander *x, const Signature *s, Syntax call) {
  Span span = call->span;
  SyntaxList bindings = {0};
  Arguments given = name_arguments(x, syntax_items(call, 1), &bindings);
  check_arguments(x, s, call, given);
  Syntax core = syntax_bound(x, span, s->core);
  return syntax(x, span, "(let (~@) ~)", bindings,
                accepts(s, given.positional.count)
                    ? core_call(x, span, s, core, given, syntax(x, span, "'()"))
                    : core);
}

static Syntax unknown_call(Expander *x, Syntax call) {
  bool spreads = syntax_means(x, item(call, 0), "apply") && call->list.count > 2;
  SyntaxList bindings = {0};
  Arguments given = name_arguments(x, syntax_items(call, spreads), &bindings);
  if (given.positional.count < 1 + spreads)
    return syntax_error(x, call, "expected a procedure before the keywords");
  Syntax positional = syntax_list(x, call->span, given.positional);
  return syntax(x, call->span, "(let (~@) (%call-with-keywords ~ '(~@) (list ~@) (~ ~@)))",
                bindings, item(positional, 0), given.keywords, given.values,
                syntax_fresh(x, call->span, spreads ? "list*" : "list"),
                syntax_items(positional, 1));
}

static bool takes_no_keywords(Expander *x, const Binding *callee) {
  if (!callee || callee->signature || callee == library_binding(x, g_intern_static_string("apply")))
    return false;
  return callee->kind == BINDING_LIBRARY || callee->kind == BINDING_PRIMITIVE;
}

Syntax resolve_keywords(Expander *x, const Binding *callee, Syntax call) {
  Syntax keyword = NULL, head = item(call, 0);
  for (int i = call->list.count - 1; i > 0; i--)
    if (is_keyword(item(call, i))) keyword = item(call, i);
  const Signature *s = callee ? callee->signature : NULL;
  // An operation keeps its own name where it can, for rules to match.
  if (!keyword && !(s && callee->role == ROLE_PLAIN && accepts(s, call->list.count - 1)))
    return NULL;
  if (takes_no_keywords(x, callee))
    return syntax_error(x, keyword, "%s: takes no keyword `#:%s` in weft", credit_of(x, head)->name,
                        keyword->symbol.name);

  static const Credit anonymous = {"application", NULL};
  const Credit *outer = x->credit;
  x->credit = syntax_is_identifier(head) ? credit_of(x, head) : &anonymous;
  Syntax resolved = s ? known_call(x, s, call) : unknown_call(x, call);
  x->credit = outer;
  return resolved;
}
