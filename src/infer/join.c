// The lattice of types. Wherever a join loses track of a container, the container escapes: it is
// then assumed to hold anything, and a procedure to be called by any unknown call.
#include "infer/state.h"

enum { MAX_SITES = 48, MAX_CLOSURE_DEPTH = 8 };

const Type *cell_read(Inference *in, Cell *cell) {
  if (!cell->readers) cell->readers = arena_map(in->cx);
  g_hash_table_add(cell->readers, in->current);
  return cell->type;
}

static int by_age(const void *a, const void *b) {
  return (int)(((const Instance *)a)->function->id - ((const Instance *)b)->function->id);
}

void cell_write(Inference *in, Cell *cell, const Type *type) {
  // A join may write this same cell, through an escape.
  for (const Type *joined; (joined = join(in, cell->type, type)) != cell->type;) {
    cell->type = join(in, joined, cell->type);
    if (!cell->readers) continue;
    // Sorted, so that the same program always compiles to the same code.
    g_autoptr(GList) readers = g_list_sort(g_hash_table_get_keys(cell->readers), by_age);
    for (GList *reader = readers; reader; reader = reader->next) mark_stale(in, reader->data);
    g_hash_table_remove_all(cell->readers);
  }
}

static void escape_site(Inference *in, Site *site) {
  if (site->kind == KIND_STRUCT || site->escaped) return;
  site->escaped = true;
  if (site->is_constant) return;
  cell_write(in, site->cells[CELL_CONTENT], in->any);
  cell_write(in, site->cells[CELL_KEY], in->any);
}

static void escape_closure(Inference *in, const Type *type) {
  Procedure *procedure = type->procedure;
  if (!procedure->escaped_captures) {
    procedure->escaped_captures = NEW_ARRAY(in->cx, Cell *, procedure->capture_count);
    for (int i = 0; i < procedure->capture_count; i++)
      procedure->escaped_captures[i] = cell_new(in->cx);
    procedure_escaped(in, procedure);
  }
  for (int i = 0; i < procedure->capture_count; i++)
    cell_write(in, procedure->escaped_captures[i], type->captures[i]);
}

void escape(Inference *in, const Type *type) {
  if (!(type->kinds & KINDS_CONTAINER & ~type->wild)) return;
  if (!g_hash_table_add(in->escaped, (void *)type)) return;
  if (type->car) escape(in, type->car);
  if (type->cdr) escape(in, type->cdr);
  for (int i = 0; i < type->site_count; i++) escape_site(in, type->sites[i]);
  if (type->procedure) escape_closure(in, type);
}

const Type *site_type(Inference *in, Site *site) {
  return type_intern(in->cx, (Type){.kinds = site->kind, .site_count = 1, .sites = &site});
}

static bool captures_procedure(const Type *type, const Procedure *procedure) {
  if (!type->procedure) return false;
  for (int i = 0; i < type->procedure->capture_count; i++)
    if (captures_procedure(type->captures[i], procedure)) return true;
  return type->procedure == procedure;
}

const Type *closure_type(Inference *in, Procedure *procedure, const Type *const *captures) {
  const Type *type = type_intern(
      in->cx, (Type){.kinds = KIND_PROCEDURE, .procedure = procedure, .captures = captures});
  bool unbounded = type->depth > MAX_CLOSURE_DEPTH;
  for (int i = 0; i < procedure->capture_count && !unbounded; i++)
    unbounded = captures_procedure(captures[i], procedure);
  if (!unbounded) return type;
  escape(in, type);
  return type_of(in->cx, KIND_PROCEDURE);
}

const Type *values_type(Inference *in, int count, const Type *const *items) {
  if (count == 1) return items[0];
  return type_intern(in->cx, (Type){.kinds = KIND_VALUES, .value_count = count, .values = items});
}

const Type *widen_byte(Inference *in, const Type *type) {
  if ((type->kinds & KINDS_INT) != KIND_BYTE) return type;
  return join(in, type, type_of(in->cx, KINDS_INT));
}

static const Type *several_as_list(Inference *in, const Type *type) {
  if (type->value_count < 0) return type->values[0];
  const Type *list = type_of(in->cx, KIND_NULL);
  for (int i = type->value_count; i--;) list = cons_type(in, type->values[i], list);
  return list;
}

const Type *values_as_list(Inference *in, const Type *type) {
  const Type *single = type_restrict(in->cx, type, KINDS_ANY);
  const Type *list = cons_type(in, single, type_of(in->cx, KIND_NULL));
  return type->kinds & KIND_VALUES ? join(in, list, several_as_list(in, type)) : list;
}

static const Type **join_each(Inference *in, int count, const Type *const *a,
                              const Type *const *b) {
  const Type **items = NEW_ARRAY(in->cx, const Type *, count);
  for (int i = 0; i < count; i++) items[i] = join(in, a[i], b[i]);
  return items;
}

static void join_values(Inference *in, Type *result, const Type *a, const Type *b) {
  if (!(a->kinds & b->kinds & KIND_VALUES)) {
    const Type *only = a->kinds & KIND_VALUES ? a : b;
    result->value_count = only->value_count;
    result->values = only->values;
  } else if (a->value_count == b->value_count && a->value_count >= 0) {
    result->value_count = a->value_count;
    result->values = join_each(in, a->value_count, a->values, b->values);
  } else {
    const Type *left = several_as_list(in, a), *right = several_as_list(in, b);
    result->value_count = -1;
    result->values = join_each(in, 1, &left, &right);
  }
}

static void join_procedures(Inference *in, Type *result, const Type *a, const Type *b) {
  if (a->procedure && b->procedure && a->procedure != b->procedure) result->wild |= KIND_PROCEDURE;
  if (result->wild & KIND_PROCEDURE) return;
  const Type *known = a->procedure ? a : b;
  result->procedure = known->procedure;
  result->captures = known->captures;
  if (a->procedure && b->procedure)
    result->captures = join_each(in, a->procedure->capture_count, a->captures, b->captures);
}

static void join_sites(Inference *in, Type *result, const Type *a, const Type *b) {
  if (a->site_count + b->site_count > 2 * MAX_SITES) result->wild |= result->kinds & KINDS_SITED;
  Site **sites = NEW_ARRAY(in->cx, Site *, a->site_count + b->site_count);
  result->sites = sites;
  for (int i = 0, j = 0; i < a->site_count || j < b->site_count;) {
    bool from_a = j == b->site_count || (i < a->site_count && a->sites[i]->id <= b->sites[j]->id);
    Site *site = from_a ? a->sites[i++] : b->sites[j++];
    bool repeated = result->site_count && sites[result->site_count - 1] == site;
    if (!repeated && !(site->kind & result->wild)) sites[result->site_count++] = site;
  }
}

static const Type *compute_join(Inference *in, const Type *a, const Type *b) {
  Type result = {.kinds = a->kinds | b->kinds, .wild = a->wild | b->wild};
  join_pairs(in, &result, a, b);
  join_sites(in, &result, a, b);
  join_procedures(in, &result, a, b);
  join_values(in, &result, a, b);
  return type_intern(in->cx, result);
}

const Type *join(Inference *in, const Type *a, const Type *b) {
  if (a == b || type_is_never(b)) return a;
  if (type_is_never(a)) return b;
  GHashTable *with_a = g_hash_table_lookup(in->joins, a);
  if (!with_a) g_hash_table_insert(in->joins, (void *)a, with_a = arena_map(in->cx));
  const Type *result = g_hash_table_lookup(with_a, b);
  if (result) return result;
  result = compute_join(in, a, b);
  g_hash_table_insert(with_a, (void *)b, (void *)result);
  escape(in, type_restrict(in->cx, a, result->wild));
  escape(in, type_restrict(in->cx, b, result->wild));
  return result;
}
