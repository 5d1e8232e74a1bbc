// Scopes, and what an identifier means in them.
//
// The local scopes that are open form one chain, and a macro's scope is always on it or is a
// module's. So one stack of bindings for each key serves them all, whatever their depth.
#include "normalize/expander.h"

const void *identifier_key(Syntax identifier) {
  const Alias *alias = identifier->symbol.alias;
  return alias ? (const void *)alias : identifier->symbol.name;
}

Module *module_new(Expander *x, const Source *source, Module *parent) {
  Module *module = NEW(x->cx, Module);
  *module = (Module){.scope = {.module = module},
                     .parent = parent,
                     .source = source,
                     .definitions = arena_map(x->cx),
                     .imports = arena_map(x->cx)};
  return module;
}

Scope *scope_open(Expander *x) {
  Scope *outer = x->scope;
  x->scope = NEW(x->cx, Scope);
  *x->scope = (Scope){.module = outer->module, .depth = outer->depth + 1};
  return outer;
}

void scope_close(Expander *x, Scope *outer) {
  for (int i = 0; i < x->scope->bindings.count; i++) {
    Binding *binding = x->scope->bindings.items[i];
    if (binding->shadowed)
      g_hash_table_insert(x->locals, (void *)binding->key, binding->shadowed);
    else
      g_hash_table_remove(x->locals, binding->key);
  }
  x->scope = outer;
}

Binding *bind(Expander *x, Syntax identifier, BindingKind kind) {
  Scope *scope = x->scope;
  GHashTable *table = scope->depth > 0 ? x->locals : scope->module->definitions;
  const void *key = identifier_key(identifier);
  Binding *binding = NEW(x->cx, Binding), *shadowed = g_hash_table_lookup(table, key);
  *binding = (Binding){kind, identifier->symbol.name, key, scope, .shadowed = shadowed};
  if (!shadowed || shadowed->scope != scope) {
    g_hash_table_insert(table, (void *)key, binding);
    ARRAY_ADD(x->cx, &scope->bindings, binding);
  } else if (scope == &x->library->scope) {
    diag_warning(x->cx, identifier->span, "the prelude defines `%s` twice", binding->name);
  } else {
    syntax_error(x, identifier, "`%s` is defined twice in the same scope", binding->name);
  }
  return binding;
}

Variable *new_variable(Expander *x, const char *name) {
  Variable *variable = NEW(x->cx, Variable);
  variable->var = (Var){.name = name, .id = ++x->cx->next_id};
  return variable;
}

Variable *bind_variable(Expander *x, Syntax identifier) {
  return bind(x, identifier, BINDING_VARIABLE)->variable = new_variable(x, identifier->symbol.name);
}

static Binding *find_key(Expander *x, const Scope *scope, const void *key) {
  Binding *found = scope->depth > 0 ? g_hash_table_lookup(x->locals, key) : NULL;
  while (found && found->scope->depth > scope->depth) found = found->shadowed;
  for (const Module *module = scope->module; module && !found; module = module->parent) {
    found = g_hash_table_lookup(module->definitions, key);
    if (!found) found = g_hash_table_lookup(module->imports, key);
  }
  return found;
}

Binding *resolve_in(Expander *x, Scope *scope, Syntax identifier) {
  for (;;) {
    Binding *found = find_key(x, scope, identifier_key(identifier));
    const Alias *alias = identifier->symbol.alias;
    if (found) return found;
    if (!alias) break;
    if (alias->binding) return alias->binding;
    scope = alias->scope;
    identifier = alias->original;
  }
  const char *name = identifier->symbol.name;
  return scope->module == x->library || !is_hidden(name) ? library_binding(x, name) : NULL;
}

Binding *meaning(Expander *x, Syntax s) {
  Binding *binding = syntax_is_identifier(s) ? resolve_in(x, x->scope, s) : NULL;
  while (binding && binding->kind == BINDING_LIBRARY && syntax_is_identifier(binding->definition)) {
    Binding *target = resolve_in(x, binding->scope, binding->definition);
    if (!target) break;
    binding = target;
  }
  return binding;
}

bool is_form(const Binding *binding) { return binding && binding->kind >= BINDING_EXPRESSION_FORM; }

bool syntax_is_form(Expander *x, Syntax s) { return is_form(meaning(x, s)); }

bool syntax_same_identifier(Syntax a, Syntax b) {
  return syntax_is_identifier(a) && syntax_is_identifier(b) &&
         identifier_key(a) == identifier_key(b);
}

const char *syntax_library_name(Expander *x, Syntax s) {
  if (!syntax_is_identifier(s)) return NULL;
  Binding *binding = resolve_in(x, x->scope, s);
  return !binding ? s->symbol.name : binding->scope == &x->library->scope ? binding->name : NULL;
}

bool syntax_means(Expander *x, Syntax s, const char *name) {
  return g_strcmp0(syntax_library_name(x, s), name) == 0;
}

bool syntax_starts_with(Expander *x, Syntax s, const char *name) {
  return has_length(s, 1, -1) && syntax_means(x, item(s, 0), name);
}

bool syntax_required(Expander *x, const char *library) {
  for (const Module *module = x->scope->module; module; module = module->parent)
    for (int i = 0; i < module->libraries.count; i++)
      if (g_str_equal(module->libraries.items[i], library)) return true;
  return false;
}
