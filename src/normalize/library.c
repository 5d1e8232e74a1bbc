// The library's scope: the built-in forms, the primitives and the prelude. The prelude is only
// scanned; a definition is normalised when something first reaches it.
#include "normalize/expander.h"
#include "normalize/normalize.h"
#include "support/embedded.h"
#include "syntax/read.h"

#include <stdlib.h>
#include <string.h>

enum { INITIAL_FUEL = 4 * 1000 * 1000 };

struct Prelude {
  Expander expander;
};

static Binding *bind_built_in(Expander *x, const char *name, BindingKind kind) {
  Scope *outer = x->scope;
  x->scope = &x->library->scope;
  Binding *binding = bind(x, syntax_symbol(x, (Span){0}, name), kind);
  x->scope = outer;
  return binding;
}

static void bind_forms(Expander *x) {
  const DefinitionForm *definitions[] = {definition_forms, module_forms, struct_definition_forms};
  const DerivedForm *derived[] = {
      binding_forms, conditional_forms, quotation_forms,    lambda_forms,        struct_forms,
      match_forms,   flow_forms,        command_line_forms, comprehension_forms, actor_forms};
  for (const ExpressionForm *form = core_forms; form->name; form++)
    bind_built_in(x, form->name, BINDING_EXPRESSION_FORM)->expand = form->expand;
  for (size_t i = 0; i < G_N_ELEMENTS(definitions); i++)
    for (const DefinitionForm *form = definitions[i]; form->name; form++)
      bind_built_in(x, form->name, BINDING_DEFINITION_FORM)->define = form->define;
  for (size_t i = 0; i < G_N_ELEMENTS(derived); i++)
    for (const DerivedForm *form = derived[i]; form->name; form++)
      bind_built_in(x, form->name, BINDING_DERIVED_FORM)->derive = form->expand;
  bind_built_in(x, "%void", BINDING_CONSTANT)->constant = DATUM_VOID;
  bind_built_in(x, "%eof", BINDING_CONSTANT)->constant = DATUM_EOF;
  bind_built_in(x, "%unset", BINDING_CONSTANT)->constant = DATUM_UNSET;
}

static bool defines_macro(Expander *x, Syntax form) {
  return syntax_starts_with(x, form, "define-syntax") ||
         syntax_starts_with(x, form, "define-syntax-rule");
}

// Macros are defined first, so that the order of the files does not matter.
static void scan_prelude(Expander *x) {
  SyntaxList forms = {0};
  Scan scan = {0};
  for (const EmbeddedFile *file = embedded_prelude; file->path; file++) {
    Syntax all = read_source(x->cx, source_new(x->cx, file->path, file->text, file->size, true));
    for (int i = 0; all && i < all->list.count; i++) {
      if (defines_macro(x, item(all, i)))
        scan_form(x, &scan, item(all, i));
      else
        syntax_add(x, &forms, item(all, i));
    }
  }
  for (int i = 0; i < forms.count; i++) scan_form(x, &scan, forms.items[i]);
  for (int i = 0; i < scan.items.count; i++)
    syntax_error(x, scan.items.items[i]->form, "the prelude may hold only definitions");
}

Expander *expander_of(Ctx *cx) {
  if (cx->prelude) return &cx->prelude->expander;
  cx->prelude = NEW(cx, struct Prelude);
  Expander *x = &cx->prelude->expander;
  *x = (Expander){.cx = cx,
                  .locals = arena_map(cx),
                  .templates = arena_map(cx),
                  .modules = arena_map(cx),
                  .reported = arena_map(cx),
                  .fuel = INITIAL_FUEL};
  x->library = module_new(x, NULL, NULL);
  x->scope = &x->library->scope;
  bind_forms(x);
  scan_prelude(x);
  return x;
}

Binding *library_binding(Expander *x, const char *interned_name) {
  Binding *binding = g_hash_table_lookup(x->library->definitions, interned_name);
  PrimId id;
  if (binding || !prim_named(interned_name, &id)) return binding;
  binding = bind_built_in(x, interned_name, BINDING_PRIMITIVE);
  binding->primitive.id = id;
  binding->primitive.arity = prim_row(id)->variadic ? -1 : prim_row(id)->param_count;
  return binding;
}

static Syntax primitive_as_function(Expander *x, Binding *primitive) {
  SyntaxList params = {0};
  for (int i = 0; i < primitive->primitive.arity; i++)
    syntax_add(x, &params, syntax_fresh(x, (Span){0}, "x"));
  return syntax(x, (Span){0}, "(lambda (~@) (~ ~@))", params, syntax_bound(x, (Span){0}, primitive),
                params);
}

// A definition is a function unless it is a literal, or an alias of something unbound.
static bool is_constant(Expander *x, Syntax definition) {
  Scope *outer = x->scope;
  x->scope = &x->library->scope;
  bool result = !has_length(definition, 1, -1) || syntax_starts_with(x, definition, "quote");
  x->scope = outer;
  return result;
}

Expr *library_value(Expander *x, const Origin *at, Binding *binding) {
  if (!binding->function && binding->kind == BINDING_LIBRARY &&
      is_constant(x, binding->definition)) {
    Scope *outer = x->scope;
    x->scope = &x->library->scope;
    Expr *constant = expand(x, binding->definition);
    x->scope = outer;
    constant->at = at;
    return constant;
  }
  if (!binding->function) {
    binding->function = ir_new_var(x->cx, binding->name);
    binding->function->library = NEW(x->cx, Lambda);
    ARRAY_ADD(x->cx, &x->unexpanded, binding);
  }
  return ir_var(x->cx, at, binding->function);
}

static Lambda *normalize_lambda(Expander *x, Syntax form) {
  Expr *e = flatten(x, expand(x, form));
  if (e->kind == EXPR_LAMBDA) return e->lambda;
  syntax_error(x, form, "a definition in the prelude must be a function, a literal or an alias");
  return ir_lambda(x->cx, NULL, NULL, (Params){0}, ir_void(x->cx))->lambda;
}

void finish_library(Expander *x) {
  x->scope = &x->library->scope;
  while (x->unexpanded.count > 0 && !x->has_given_up) {
    Binding *binding = x->unexpanded.items[--x->unexpanded.count];
    Lambda *lambda = binding->function->library;
    *lambda =
        *normalize_lambda(x, binding->kind == BINDING_LIBRARY ? binding->definition
                                                              : primitive_as_function(x, binding));
    lambda->name = binding->name;
    lambda->role = binding->role;
    lambda->stops = binding->stops;
  }
}

static Expr *library_reference(Expander *x, const Origin *at, const char *name) {
  Expr *e = expand(x, syntax_fresh(x, (Span){0}, name));
  e->at = at;
  return e;
}

Expr *library_call(Expander *x, const Origin *at, const char *name, int count, Expr *const *args) {
  Expr **all = NEW_ARRAY(x->cx, Expr *, count + 1);
  all[0] = library_reference(x, at, name);
  memcpy((void *)(all + 1), (const void *)args, count * sizeof(Expr *));
  return ir_call(x->cx, at, count + 1, all);
}

Var *prelude_function(Ctx *cx, const char *name) {
  Expander *x = expander_of(cx);
  Binding *binding = meaning(x, syntax_fresh(x, (Span){0}, name));
  if (!binding || (binding->kind != BINDING_LIBRARY && binding->kind != BINDING_PRIMITIVE))
    return NULL;
  library_value(x, NULL, binding);
  finish_library(x);
  return binding->function;
}

static void forget_origin(Expr *e, G_GNUC_UNUSED void *data) {
  e->at = NULL;
  if (e->kind == EXPR_LAMBDA) e->lambda->at = NULL;
}

Lambda *normalize_template(Ctx *cx, const Datum *params, const Datum *body) {
  int errors = cx->errors;
  Expander *x = expander_of(cx);
  Lambda *lambda = normalize_lambda(x, syntax(x, body->span, "(case-lambda [~ ~])", params, body));
  finish_library(x);
  if (cx->errors > errors) return NULL;
  lambda->at = NULL;
  ir_walk(lambda->clauses[0].body, forget_origin, NULL);
  return lambda;
}

// A % starts a hidden name, and also stands inside the names of a hidden struct's setters.
bool is_hidden(const char *name) {
  static const char *const prelude_forms[] = {"define-operation", "define-stream", "define-sink",
                                              "define-call-syntax", NULL};
  return name[0] == '%' || strstr(name, "-%") || g_strv_contains(prelude_forms, name);
}

static int compare_exports(const void *a, const void *b) {
  return strcmp(((const Export *)a)->name, ((const Export *)b)->name);
}

Exports library_exports(Expander *x) {
  for (PrimId id = 0; id < PRIM_COUNT; id++)
    library_binding(x, g_intern_string(prim_row(id)->name));
  Exports exports = {0};
  for (int i = 0; i < x->library->scope.bindings.count; i++) {
    Binding *binding = x->library->scope.bindings.items[i];
    if (binding->key == binding->name && !g_str_equal(binding->name, LITERAL_MARK))
      ARRAY_ADD(x->cx, &exports, (Export){binding->name, binding});
  }
  qsort(exports.items, exports.count, sizeof(Export), compare_exports);
  return exports;
}

GPtrArray *library_names(Ctx *cx) {
  Expander *x = expander_of(cx);
  Exports exports = library_exports(x);
  GPtrArray *names = arena_list(cx);
  for (Export *e = exports.items; e < exports.items + exports.count; e++) {
    LibraryName name = {e->name, syntax_is_form(x, syntax_fresh(x, (Span){0}, e->name)),
                        is_hidden(e->name)};
    g_ptr_array_add(names, arena_copy(cx, &name, sizeof name));
  }
  return names;
}
