// `require`, `provide` and submodules.
#include "normalize/modules.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

// The names that a `require` form or a part of one stands for.
typedef struct {
  Exports names;
  bool is_library; // they are all the library's own, and so in scope already
} Imports;

static bool is_headed(Syntax s, const char *name, int least) {
  return has_length(s, least, -1) && syntax_is_identifier(item(s, 0)) &&
         g_str_equal(item(s, 0)->symbol.name, name);
}

static bool is_renaming(Syntax s) {
  return has_length(s, 2, 2) && syntax_is_identifier(item(s, 0)) &&
         syntax_is_identifier(item(s, 1));
}

static bool at_module_level(Expander *x, const Scan *scan, Syntax form) {
  if (scan->body && x->scope->depth == 0) return true;
  syntax_error(x, form, "%s: may stand only at the top level", item(form, 0)->symbol.name);
  return false;
}

const char *module_key(const char *path) {
  g_autofree char *resolved = realpath(path, NULL);
  return g_intern_string(resolved ? resolved : path);
}

static const Source *required_source(Ctx *cx, const char *path, const char *text, size_t size) {
  const Source *source = source_new(cx, path, text, size, false);
  RequiredFile file = {source->path, arena_copy(cx, text, size), size, cx->required_files};
  cx->required_files = arena_copy(cx, &file, sizeof file);
  return source;
}

static Module *load_file(Expander *x, Body *program, Syntax name) {
  g_autofree char *folder = g_path_get_dirname(x->scope->module->source->path);
  const char *written = name->text.bytes;
  g_autofree char *path = g_path_is_absolute(written) || g_str_equal(folder, ".")
                              ? g_strdup(written)
                              : g_build_filename(folder, written, NULL);
  Module *module = g_hash_table_lookup(x->modules, module_key(path));
  if (module && module->is_finished) return module;

  g_autoptr(GBytes) bytes = module ? NULL : read_whole(path);
  if (module)
    syntax_error(x, name, "require: a cycle: `%s` is itself waiting for this file", path);
  else if (!bytes)
    syntax_error(x, name, "require: cannot read %s: %s", path, g_strerror(errno));
  else
    return expand_file(
        x, program,
        required_source(x->cx, path, g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes)));
  x->has_given_up = true; // every name that the file provides would be reported too
  return NULL;
}

static Imports import_library(Expander *x, Syntax spec) {
  static const char *const others[] = {"racket", "qi", "qi/list", NULL};
  const char *name = spec->symbol.name;
  if (g_str_has_prefix(name, "racket/") || g_strv_contains(others, name))
    ARRAY_ADD(x->cx, &x->scope->module->libraries, name);
  else
    syntax_error(x, spec, "require: weft does not support the library `%s`", name);
  return (Imports){.is_library = true};
}

static Imports imports_of(Expander *x, Body *program, Syntax spec);

static Exports names_of(Expander *x, Body *program, Syntax spec) {
  Imports imports = imports_of(x, program, spec);
  if (!imports.is_library) return imports.names;
  Exports all = library_exports(x), visible = {0};
  for (int i = 0; i < all.count; i++)
    if (!is_hidden(all.items[i].name)) ARRAY_ADD(x->cx, &visible, all.items[i]);
  return visible;
}

static Export *find_export(Exports exports, const char *name) {
  for (int i = 0; i < exports.count; i++)
    if (exports.items[i].name == name) return &exports.items[i];
  return NULL;
}

static Exports with_prefix(Expander *x, Syntax prefix, Exports exports) {
  Exports prefixed = {0};
  for (Export *e = exports.items; e < exports.items + exports.count; e++) {
    const char *name = arena_printf(x->cx, "%s%s", syntax_text(x, prefix), e->name);
    ARRAY_ADD(x->cx, &prefixed, (Export){g_intern_string(name), e->binding});
  }
  return prefixed;
}

static void add_exports(Expander *x, Exports *exports, Exports more) {
  for (int i = 0; i < more.count; i++) ARRAY_ADD(x->cx, exports, more.items[i]);
}

// Splits the names of `(FORM spec name-or-renaming ...)` into those listed and the others.
static void select_imports(Expander *x, Body *program, Syntax spec, Exports *listed,
                           Exports *others) {
  add_exports(x, others, names_of(x, program, item(spec, 1)));
  for (int i = 2; i < spec->list.count; i++) {
    Syntax entry = item(spec, i);
    Syntax from = is_renaming(entry) ? item(entry, 0) : entry;
    Syntax to = is_renaming(entry) ? item(entry, 1) : entry;
    Export *found = syntax_is_identifier(from) ? find_export(*others, from->symbol.name) : NULL;
    if (found) {
      ARRAY_ADD(x->cx, listed, (Export){to->symbol.name, found->binding});
      *found = others->items[--others->count];
    } else if (!syntax_is_identifier(item(spec, 1)) && !x->has_given_up) {
      // A name that the library lacks is reported where it is used, if it is.
      syntax_error(x, from, "require: `%s` is not provided there", syntax_text(x, from));
    }
  }
}

static Imports imports_of(Expander *x, Body *program, Syntax spec) {
  Exports listed = {0}, others = {0};
  if (is_headed(spec, "file", 2) && item(spec, 1)->kind == DATUM_STRING) spec = item(spec, 1);
  if (syntax_is_identifier(spec)) return import_library(x, spec);
  if (spec->kind == DATUM_STRING) {
    Module *module = load_file(x, program, spec);
    if (module) listed = module->exports;
  } else if (is_headed(spec, "prefix-in", 3)) {
    listed = with_prefix(x, item(spec, 1), names_of(x, program, item(spec, 2)));
  } else if (is_headed(spec, "only-in", 2)) {
    select_imports(x, program, spec, &listed, &others);
  } else if (is_headed(spec, "except-in", 2)) {
    select_imports(x, program, spec, &others, &listed);
  } else if (is_headed(spec, "rename-in", 2)) {
    select_imports(x, program, spec, &listed, &others);
    add_exports(x, &listed, others);
  } else if (is_headed(spec, "combine-in", 1)) {
    for (int i = 1; i < spec->list.count; i++)
      add_exports(x, &listed, names_of(x, program, item(spec, i)));
  } else if (!is_headed(spec, "for-syntax", 1)) {
    syntax_error(x, spec, "require: weft does not support `%s`", syntax_text(x, spec));
  }
  return (Imports){.names = listed};
}

static void import(Expander *x, Syntax spec, Export name) {
  GHashTable *imports = x->scope->module->imports;
  Binding *earlier = g_hash_table_lookup(imports, name.name);
  if (name.binding == library_binding(x, name.name)) return;
  if (earlier && earlier != name.binding)
    syntax_error(x, spec, "require: `%s` is imported twice, with two meanings", name.name);
  g_hash_table_insert(imports, (void *)name.name, name.binding);
}

static void define_require(Expander *x, Scan *scan, Syntax form) {
  if (!at_module_level(x, scan, form)) return;
  for (int i = 1; i < form->list.count; i++) {
    Exports names = imports_of(x, scan->body, item(form, i)).names;
    for (int n = 0; n < names.count; n++) import(x, item(form, i), names.items[n]);
  }
}

static void export_identifier(Expander *x, Exports *exports, Syntax own, Syntax outside) {
  Binding *binding = resolve_in(x, x->scope, own);
  if (binding)
    ARRAY_ADD(x->cx, exports, (Export){outside->symbol.name, binding});
  else
    report_unbound(x, own);
}

// What a macro introduced has no name that another file could use.
static void export_bindings(Expander *x, Exports *exports, Binding **bindings, int count) {
  for (int i = 0; i < count; i++)
    if (bindings[i]->key == bindings[i]->name)
      ARRAY_ADD(x->cx, exports, (Export){bindings[i]->name, bindings[i]});
}

static Exports exports_of(Expander *x, Body *program, Syntax spec);

static Exports exports_from(Expander *x, Body *program, Syntax form, int from) {
  Exports exports = {0};
  for (int i = from; i < form->list.count; i++)
    add_exports(x, &exports, exports_of(x, program, item(form, i)));
  return exports;
}

static Exports exports_of(Expander *x, Body *program, Syntax spec) {
  Exports exports = {0};
  if (syntax_is_identifier(spec)) {
    export_identifier(x, &exports, spec, spec);
  } else if (is_headed(spec, "all-defined-out", 1)) {
    export_bindings(x, &exports, x->scope->bindings.items, x->scope->bindings.count);
  } else if (is_headed(spec, "struct-out", 2)) {
    const StructType *type = struct_named(x, item(spec, 1));
    if (type) export_bindings(x, &exports, type->bindings.items, type->bindings.count);
  } else if (is_headed(spec, "rename-out", 1)) {
    for (int i = 1; i < spec->list.count; i++) {
      if (is_renaming(item(spec, i)))
        export_identifier(x, &exports, item(item(spec, i), 0), item(item(spec, i), 1));
      else
        bad_syntax(x, spec, item(spec, i), "`[own-name outside-name]`");
    }
  } else if (is_headed(spec, "all-from-out", 1)) {
    for (int i = 1; i < spec->list.count; i++)
      add_exports(x, &exports, imports_of(x, program, item(spec, i)).names);
  } else if (is_headed(spec, "except-out", 2)) {
    Exports all = exports_of(x, program, item(spec, 1)), left = exports_from(x, program, spec, 2);
    for (int i = 0; i < all.count; i++)
      if (!find_export(left, all.items[i].name)) ARRAY_ADD(x->cx, &exports, all.items[i]);
  } else if (is_headed(spec, "prefix-out", 3)) {
    exports = with_prefix(x, item(spec, 1), exports_of(x, program, item(spec, 2)));
  } else if (is_headed(spec, "combine-out", 1)) {
    exports = exports_from(x, program, spec, 1);
  } else {
    Syntax head = has_length(spec, 1, -1) ? item(spec, 0) : spec;
    syntax_error(x, spec, "provide: weft does not support `%s`", syntax_text(x, head));
  }
  return exports;
}

void export_provided(Expander *x, Body *program, Module *module) {
  for (int i = 0; i < module->provides.count && !x->has_given_up; i++)
    add_exports(x, &module->exports, exports_from(x, program, module->provides.items[i], 1));
}

static void define_provide(Expander *x, Scan *scan, Syntax form) {
  if (at_module_level(x, scan, form)) syntax_add(x, &x->scope->module->provides, form);
}

// Nothing can require a submodule, so only `main` ever runs.
static void add_submodule(Expander *x, Scan *scan, Syntax form, int body) {
  if (!at_module_level(x, scan, form)) return;
  if (!has_length(form, body, -1) || !syntax_is_identifier(item(form, 1)))
    bad_syntax(x, form, form, "a name and a body");
  else if (g_str_equal(item(form, 1)->symbol.name, "main"))
    syntax_add_all(x, &x->scope->module->main, syntax_items(form, body));
}

static void define_open_submodule(Expander *x, Scan *scan, Syntax form) {
  add_submodule(x, scan, form, 2);
}

static void define_submodule(Expander *x, Scan *scan, Syntax form) {
  add_submodule(x, scan, form, 3);
}

const DefinitionForm module_forms[] = {
    {"require", define_require},   {"provide", define_provide},  {"module+", define_open_submodule},
    {"module*", define_submodule}, {"module", define_submodule}, {NULL, NULL},
};
