// Mistakes with actors that the text shows: calling one, and assigning in one to a top-level
// variable, of which it has only a copy.
#include "normalize/actors.h"

typedef struct {
  Expander *x;
  const Body *program;
  GHashTable *visited; // the functions that some actor reaches
  const char *actor;
  bool has_actors;
} Check;

static const Item *top_level_definition(const Check *check, const Expr *e) {
  if (e->kind != EXPR_VAR || e->var->library) return NULL;
  const Item *definition = variable_of(e->var)->item;
  return definition && definition->body == check->program ? definition : NULL;
}

static void check_reached(Expr *e, void *data) {
  Check *check = data;
  const Item *definition = top_level_definition(check, e);
  if (definition && definition->value->kind == EXPR_LAMBDA &&
      g_hash_table_add(check->visited, definition->value))
    ir_walk(definition->value, check_reached, check);
  if (!ir_is_prim(e, PRIM_SET_BOX) || e->prim.index != ASSIGNS_VARIABLE ||
      !top_level_definition(check, e->args[0]))
    return;
  Ctx *cx = check->x->cx;
  Diagnostic *error =
      diag_error(cx, e->at->span, "the actor `%s` assigns to the top-level variable `%s`",
                 check->actor, e->args[0]->var->name);
  diag_hint(cx, error,
            "actors share nothing: make it a variable of the actor, or send the new value");
}

// The actor whose %life this makes, or NULL.
static const char *actor_name(const Expr *e) {
  if (!ir_is_prim(e, PRIM_STRUCT_NEW) || !g_str_equal(e->prim.info->name, "%life")) return NULL;
  return e->args[0]->constant->symbol.name;
}

static void check_call(const Check *check, const Expr *call) {
  const Item *callee = top_level_definition(check, call->args[0]);
  if (!callee || callee->value->kind != EXPR_LAMBDA || !callee->value->lambda->clause_count) return;
  const char *name = actor_name(callee->value->lambda->clauses[0].body);
  if (!name || !call->at || g_strcmp0(call->at->name, name)) return;
  Ctx *cx = check->x->cx;
  diag_hint(cx, diag_error(cx, call->at->span, "`%s` is an actor, not a function", name),
            "start it with `(spawn %s ...)`", name);
}

static void find_actors(Expr *e, void *data) {
  Check *check = data;
  if (e->kind == EXPR_CALL) check_call(check, e);
  check->has_actors |=
      ir_is_prim(e, PRIM_SUSPEND) || ir_is_prim(e, PRIM_DELIMIT) || is_library_function(e, "self");
  if ((check->actor = actor_name(e))) ir_walk(e, check_reached, check);
}

bool check_actors(Expander *x, const Body *program) {
  g_autoptr(GHashTable) visited = g_hash_table_new(NULL, NULL);
  Check check = {.x = x, .program = program, .visited = visited};
  for (int i = 0; i < program->items.count; i++)
    ir_walk(program->items.items[i]->value, find_actors, &check);
  return check.has_actors;
}
