// Cuts a program into units, and gives each a key and a cost.
#include "check/units.h"

#include <string.h>

enum { DEEPEST_CALL = 16, MEMORY_WEIGHT = 8 };

typedef struct {
  Ctx *cx;
  Global *global;
  GHashTable *seen;
  GString *text;
  uint32_t locals;
} Reading;

// ---- The bindings ----

static void add_global(Ctx *cx, GPtrArray *globals, Expr *value, const Params *params) {
  Global *global = NEW(cx, Global);
  *global =
      (Global){value, params, arena_list(cx), arena_list(cx), arena_list(cx), .group = global};
  for (int i = 0; params && i < params->count; i++) params->vars[i]->scratch = global;
  if (params && params->rest) params->rest->scratch = global;
  g_ptr_array_add(globals, global);
}

static void clear_scratch(Var *var, G_GNUC_UNUSED void *data) { var->scratch = NULL; }
static void clear_binders(Expr *e, void *data) { ir_binders(e, clear_scratch, data); }

static GPtrArray *list_globals(Ctx *cx, Expr *e) {
  GPtrArray *globals = arena_list(cx);
  ir_count_uses(e);
  ir_walk(e, clear_binders, NULL);
  for (; e->kind == EXPR_LET || e->kind == EXPR_LETREC; e = *ir_body_of(e)) {
    if (e->kind == EXPR_LET) add_global(cx, globals, e->let.value, e->let.params);
    for (int i = 0; e->kind == EXPR_LETREC && i < e->letrec.count; i++) {
      Params one = ir_params(cx, 1, &e->letrec.vars[i], NULL);
      add_global(cx, globals, e->letrec.lambdas[i], arena_copy(cx, &one, sizeof one));
    }
  }
  if (!ir_is_atom(e)) add_global(cx, globals, e, NULL);
  return globals;
}

static Global *global_of(const Expr *atom) {
  return atom->kind == EXPR_VAR && !atom->var->library ? atom->var->scratch : NULL;
}

// Variables are numbered afresh, so that the text of one binding does not depend on the others.
static void number_local(Var *var, void *reading) { var->id = ((Reading *)reading)->locals++; }

static void read_write(Reading *reading, const Expr *e) {
  const Expr *target = e->args[0];
  bool is_variable = e->prim.id == PRIM_SET_BOX && target->kind == EXPR_VAR &&
                     ir_is_prim(target->var->value, PRIM_BOX);
  if (!is_variable)
    reading->global->writes = true;
  else if (global_of(target))
    global_of(target)->is_changed = true;
}

static void read_primitive(Reading *reading, const Expr *e) {
  Effects effects = prim_row(e->prim.id)->effects;
  if (effects & (FX_READ | FX_WRITE | FX_NEW)) reading->global->weight += MEMORY_WEIGHT;
  if (effects & FX_WRITE) read_write(reading, e);
  if (e->prim.id < PRIM_STRUCT_NEW || e->prim.id > PRIM_STRUCT_SET) return;
  for (const StructInfo *info = e->prim.info; info; info = info->parent) {
    g_string_append_printf(reading->text, "(%s %d ", info->name, info->transparent);
    for (int i = 0; i < info->field_count; i++)
      g_string_append_c(reading->text, info->is_mutable[i] ? 'm' : 'i');
  }
}

static void read_node(Expr *e, void *data) {
  Reading *reading = data;
  Global *global = reading->global, *needed = global_of(e);
  global->weight++;
  ir_binders(e, number_local, reading);
  if (e->at && g_hash_table_add(reading->seen, (void *)e->at))
    g_ptr_array_add(global->places, (void *)e->at);
  g_string_append_printf(reading->text, "%u ", global->places->len);
  if (e->kind == EXPR_PRIM) read_primitive(reading, e);
  if (e->kind == EXPR_VAR && e->var->library) global->writes |= strchr(e->var->name, '!') != NULL;
  if (!needed) return;
  if (g_hash_table_add(reading->seen, e->var)) number_local(e->var, reading);
  for (int i = 0; i < needed->params->count; i++)
    if (needed->params->vars[i] == e->var) g_string_append_printf(reading->text, "#%d ", i);
  if (!g_hash_table_add(reading->seen, needed)) return;
  g_ptr_array_add(global->needs, needed);
  if (needed != global) g_ptr_array_add(needed->users, global);
}

static const char *digest_of(Ctx *cx, const GString *text) {
  g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, text->str, text->len);
  return arena_printf(cx, "%s", digest);
}

static void read_global(Ctx *cx, Global *global) {
  g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
  g_autoptr(GString) text = g_string_new(is_function(global) ? global->params->vars[0]->name : "");
  if (global->params)
    g_string_append_printf(text, " %d %d ", global->params->count, global->params->rest != NULL);
  ir_walk(global->value, read_node, &(Reading){cx, global, seen, text, 0});
  ir_print(text, global->value);
  global->digest = digest_of(cx, text);
}

// ---- State ----

static void spread_state(Global *global) {
  global->holds_state = true;
  FOR_EACH (Global *, user, global->users)
    if (!user->holds_state) spread_state(user);
}

static void spread_writes(Global *global) {
  global->writes = true;
  FOR_EACH (Global *, user, global->users)
    if (!user->writes) spread_writes(user);
}

static Global *leader(Global *global) {
  while (global->group != global) global = global->group = global->group->group;
  return global;
}

static void find_groups(const GPtrArray *globals) {
  FOR_EACH (Global *, global, globals) {
    if (!is_function(global)) spread_state(global);
    if (global->writes) spread_writes(global);
  }
  FOR_EACH (Global *, global, globals) {
    FOR_EACH (Global *, needed, global->needs) {
      if (needed->holds_state) leader(needed)->group = leader(global);
      needed->is_changed |= global->writes && !is_function(needed);
    }
  }
}

// ---- Units ----

static Unit *add_unit(Ctx *cx, GPtrArray *units) {
  Unit *unit = NEW(cx, Unit);
  *unit = (Unit){cx, arena_list(cx), .reach = arena_list(cx)};
  g_ptr_array_add(units, unit);
  return unit;
}

static void find_reach(Unit *unit, const char *salt) {
  g_autoptr(GHashTable) numbers = g_hash_table_new(NULL, NULL);
  g_autoptr(GString) text = g_string_new(salt);
  GPtrArray *reach = unit->reach;
  FOR_EACH (Global *, global, unit->own) {
    g_ptr_array_add(reach, global);
    g_hash_table_insert(numbers, global, GUINT_TO_POINTER(reach->len));
  }
  g_string_append_printf(text, " %u", reach->len);
  for (guint i = 0, depth = 0, end = reach->len; i < reach->len; i++) {
    if (i == end) {
      depth++;
      end = reach->len;
    }
    const Global *global = reach->pdata[i];
    unit->cost += global->weight;
    g_string_append_printf(text, "\n%s %d", global->digest, global->is_changed);
    FOR_EACH (Global *, needed, global->needs) {
      if (depth < DEEPEST_CALL && !g_hash_table_contains(numbers, needed)) {
        g_ptr_array_add(reach, needed);
        g_hash_table_insert(numbers, needed, GUINT_TO_POINTER(reach->len));
      }
      g_string_append_printf(text, " %u", GPOINTER_TO_UINT(g_hash_table_lookup(numbers, needed)));
    }
  }
  unit->key = digest_of(unit->cx, text);
}

static void mark_used(GHashTable *used, Global *global) {
  if (!g_hash_table_add(used, global)) return;
  FOR_EACH (Global *, needed, global->needs) mark_used(used, needed);
}

// A function with optional arguments is a wrapper and a core of one name, and calls go to either.
static bool wraps_one_in_use(GHashTable *used, const Global *global) {
  FOR_EACH (Global *, needed, global->needs) {
    if (needed != global && is_function(needed) && g_hash_table_contains(used, needed) &&
        !g_strcmp0(needed->params->vars[0]->name, global->params->vars[0]->name))
      return true;
  }
  return false;
}

// Users come after what they need, so a function that nothing uses is met before those it does.
static void find_roots(const GPtrArray *globals) {
  g_autoptr(GHashTable) used = g_hash_table_new(NULL, NULL);
  FOR_EACH (Global *, global, globals)
    if (!is_function(global)) mark_used(used, global);
  for (int in_cycles = 0; in_cycles <= 1; in_cycles++)
    for (guint i = globals->len; i-- > 0;) {
      Global *global = globals->pdata[i];
      if (g_hash_table_contains(used, global) || (!in_cycles && global->users->len)) continue;
      if (global->unit) global->unit->is_root = !wraps_one_in_use(used, global);
      mark_used(used, global);
    }
}

void find_units(Ctx *cx, Expr *program, const char *salt, GPtrArray *units) {
  GPtrArray *globals = list_globals(cx, program);
  GHashTable *groups = arena_map(cx);
  guint first = units->len;
  FOR_EACH (Global *, global, globals) read_global(cx, global);
  find_groups(globals);
  FOR_EACH (Global *, global, globals) {
    if (is_function(global) && !global->value->lambda->name) continue;
    if (!is_function(global)) global->unit = g_hash_table_lookup(groups, leader(global));
    if (!global->unit) global->unit = add_unit(cx, units);
    g_ptr_array_add(global->unit->own, global);
    if (is_function(global)) continue;
    global->unit->is_root = true;
    g_hash_table_insert(groups, leader(global), global->unit);
  }
  find_roots(globals);
  for (guint i = first; i < units->len; i++) find_reach(units->pdata[i], salt);
}
