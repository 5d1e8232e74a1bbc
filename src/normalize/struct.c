// Structs. Their procedures are primitives that carry the StructInfo, so a definition runs no code.
#include "normalize/expander.h"

#include <string.h>

typedef struct {
  Expander *x;
  Syntax form, name, fields;
  StructType *type;
  Syntax constructor_name, extra_constructor_name; // NULL unless given
  bool is_mutable;
} Definition;

static Syntax derived_name(const Definition *d, const char *prefix, const char *suffix) {
  const char *name = arena_printf(d->x->cx, "%s%s%s", prefix, d->name->symbol.name, suffix);
  return rename_like(d->x, d->name, name);
}

static Binding *bind_procedure(Definition *d, Syntax name, PrimId id, int arity, int field) {
  Binding *binding = bind(d->x, name, BINDING_PRIMITIVE);
  binding->primitive.id = id;
  binding->primitive.arity = arity;
  binding->primitive.field = field;
  binding->primitive.info = &d->type->info;
  ARRAY_ADD(d->x->cx, &d->type->bindings, binding);
  return binding;
}

static Binding *bind_constructor(Definition *d, Syntax name) {
  return bind_procedure(d, name, PRIM_STRUCT_NEW, d->type->info.field_count, 0);
}

// Returns how many items the option takes up.
static int read_option(Definition *d, Syntax option, Syntax next) {
  bool has_name = next && syntax_is_identifier(next);
  if (syntax_is_keyword(option, "transparent")) {
    d->type->info.transparent = true;
  } else if (syntax_is_keyword(option, "mutable")) {
    d->is_mutable = true;
  } else if (syntax_is_keyword(option, "constructor-name") && has_name) {
    d->constructor_name = next;
    return 2;
  } else if (syntax_is_keyword(option, "extra-constructor-name") && has_name) {
    d->extra_constructor_name = next;
    return 2;
  } else if (syntax_is_keyword(option, "inspector") && next && next->kind == DATUM_BOOLEAN) {
    d->type->info.transparent = true;
    return 2;
  } else if (!syntax_is_keyword(option, "authentic") && !syntax_is_keyword(option, "sealed")) {
    syntax_error(d->x, option, "struct: weft does not support the option `%s`",
                 syntax_text(d->x, option));
    return d->form->list.count;
  }
  return 1;
}

static void define_field(Definition *d, Syntax field, int position, bool *is_mutable) {
  Expander *x = d->x;
  bool has_options = has_length(field, 1, -1);
  Syntax name = has_options ? item(field, 0) : field;
  *is_mutable = d->is_mutable || (has_options && field->list.count > 1);
  if (!syntax_is_identifier(name) ||
      (has_options && field->list.count > 1 &&
       !(has_length(field, 2, 2) && syntax_is_keyword(item(field, 1), "mutable"))))
    bad_syntax(x, d->form, field, "a field: `name` or `[name #:mutable]`");
  const char *text = d->type->field_names[position] = syntax_text(x, name);
  Syntax accessor = derived_name(d, "", arena_printf(x->cx, "-%s", text));
  d->type->accessors[position] = bind_procedure(d, accessor, PRIM_STRUCT_REF, 1, position);
  if (*is_mutable)
    bind_procedure(d, derived_name(d, "set-", arena_printf(x->cx, "-%s!", text)), PRIM_STRUCT_SET,
                   2, position);
}

static void define_fields(Definition *d, const StructType *parent) {
  StructType *type = d->type;
  int inherited = parent ? parent->info.field_count : 0, count = inherited + d->fields->list.count;
  bool *is_mutable = NEW_ARRAY(d->x->cx, bool, count);
  type->info.parent = parent ? &parent->info : NULL;
  type->info.field_count = count;
  type->info.is_mutable = is_mutable;
  type->accessors = NEW_ARRAY(d->x->cx, Binding *, count);
  type->field_names = NEW_ARRAY(d->x->cx, const char *, count);
  for (int i = 0; i < inherited; i++) {
    is_mutable[i] = parent->info.is_mutable[i];
    type->accessors[i] = parent->accessors[i];
    type->field_names[i] = parent->field_names[i];
  }
  for (int i = inherited; i < count; i++)
    define_field(d, item(d->fields, i - inherited), i, &is_mutable[i]);
}

const StructType *struct_named(Expander *x, Syntax name) {
  const Binding *binding = meaning(x, name);
  if (binding && binding->structure) return binding->structure;
  if (!binding && syntax_is_identifier(name))
    report_unbound(x, name);
  else
    syntax_error(x, name, "`%s` is not the name of a struct", syntax_text(x, name));
  return NULL;
}

int struct_field_named(Expander *x, const StructType *type, Syntax name) {
  for (int i = type->info.field_count - 1; i >= 0; i--)
    if (g_str_equal(type->field_names[i], syntax_text(x, name))) return i;
  syntax_error(x, name, "the struct `%s` has no field `%s`", type->info.name, syntax_text(x, name));
  return -1;
}

// The fields are at `position` in the form, and the options follow them.
static void define_type(Definition *d, Syntax parent, int position, bool has_make_prefix) {
  Expander *x = d->x;
  if (!has_length(d->form, position + 1, -1) || !syntax_is_identifier(d->name) ||
      !syntax_is_list(item(d->form, position))) {
    bad_syntax(x, d->form, d->form, "a name and a list of fields");
    return;
  }
  d->fields = item(d->form, position);
  d->type = NEW(x->cx, StructType);
  d->type->info.name = d->name->symbol.name;
  if (has_make_prefix) d->extra_constructor_name = derived_name(d, "make-", "");
  for (int i = position + 1, count = d->form->list.count; i < count;)
    i += read_option(d, item(d->form, i), i + 1 < count ? item(d->form, i + 1) : NULL);

  define_fields(d, parent ? struct_named(x, parent) : NULL);
  d->type->predicate = bind_procedure(d, derived_name(d, "", "?"), PRIM_STRUCT_IS, 1, 0);
  d->type->constructor = bind_constructor(d, d->name);
  d->type->constructor->structure = d->type;
  if (d->constructor_name && !syntax_same_identifier(d->constructor_name, d->name))
    bind_constructor(d, d->constructor_name);
  if (d->extra_constructor_name) bind_constructor(d, d->extra_constructor_name);
}

static void define_struct(Expander *x, G_GNUC_UNUSED Scan *scan, Syntax form) {
  bool has_parent = has_length(form, 3, -1) && syntax_is_identifier(item(form, 2));
  Definition d = {.x = x, .form = form, .name = item(form, MIN(1, form->list.count - 1))};
  define_type(&d, has_parent ? item(form, 2) : NULL, 2 + has_parent, false);
}

static void define_old_struct(Expander *x, G_GNUC_UNUSED Scan *scan, Syntax form) {
  Syntax names = item(form, MIN(1, form->list.count - 1));
  bool has_parent = has_length(names, 2, 2);
  Definition d = {.x = x, .form = form, .name = has_parent ? item(names, 0) : names};
  define_type(&d, has_parent ? item(names, 1) : NULL, 2, true);
}

const DefinitionForm struct_definition_forms[] = {
    {"struct", define_struct},
    {"define-struct", define_old_struct},
    {NULL, NULL},
};

// Takes `[field expression]` or `[field #:parent name expression]`. Negative after an error.
static int updated_field(Expander *x, Syntax form, const StructType *type, Syntax update) {
  if (has_length(update, 4, 4) && syntax_is_keyword(item(update, 1), "parent")) {
    type = struct_named(x, item(update, 2));
  } else if (!has_length(update, 2, 2)) {
    bad_syntax(x, form, update, "`[field expression]`");
    return -1;
  }
  return type ? struct_field_named(x, type, item(update, 0)) : -1;
}

static Syntax derive_struct_copy(Expander *x, Syntax form) {
  if (!has_length(form, 3, -1))
    return bad_syntax(x, form, form, "a struct's name, an expression and new fields");
  Span span = form->span;
  const StructType *type = struct_named(x, item(form, 1));
  if (!type) return syntax(x, span, "%void");
  Syntax old = syntax_fresh(x, span, "old");
  SyntaxList fields = {0}, bindings = {0};
  for (int i = 0; i < type->info.field_count; i++)
    syntax_add(x, &fields,
               syntax(x, span, "(~ ~)", syntax_bound(x, span, type->accessors[i]), old));
  for (int i = 3; i < form->list.count; i++) {
    Syntax update = item(form, i);
    int field = updated_field(x, form, type, update);
    if (field < 0 || field >= fields.count) continue;
    if (syntax_is_identifier(fields.items[field]))
      syntax_error(x, update, "struct-copy: the field `%s` is given twice",
                   type->field_names[field]);
    fields.items[field] = syntax_fresh(x, span, type->field_names[field]);
    syntax_add(x, &bindings,
               syntax(x, span, "[~ ~]", fields.items[field], item(update, update->list.count - 1)));
  }
  return syntax(x, span, "(let ([~ ~]) (if (~ ~) (let (~@) (~ ~@)) (%not-the-struct ~s ~)))", old,
                item(form, 2), syntax_bound(x, span, type->predicate), old, bindings,
                syntax_bound(x, span, type->constructor), fields, type->info.name, old);
}

const DerivedForm struct_forms[] = {{"struct-copy", derive_struct_copy}, {NULL, NULL}};
