// Passes a small structure to a label as its parts, so that a loop that carries a point or a pair
// allocates none. The label's body puts it together again, which the simplifier then drops.
//
// This is done when every jump makes the structure for that purpose, and the label only takes it
// apart or ends by returning it. So no more are made than before, and none changes its identity.
#include "rewrite/evident.h"
#include "rewrite/shape.h"

enum { MOST_PARTS = 8 };

typedef struct {
  Ctx *cx;
  GHashTable *takings; // from a variable to how many of its uses take a part of it

  Expr *repeater; // the innermost function or loop around the present node
  bool changed;
} Unpacker;

static bool is_packing(const Expr *e) {
  return (ir_is_prim(e, PRIM_CONS) || ir_is_prim(e, PRIM_STRUCT_NEW)) &&
         !(prim_effects(e) & FX_NEW) && e->arg_count <= MOST_PARTS;
}

static bool is_taking(const Expr *e) {
  return ir_is_prim(e, PRIM_CAR) || ir_is_prim(e, PRIM_CDR) || ir_is_prim(e, PRIM_STRUCT_REF) ||
         ir_is_prim(e, PRIM_STRUCT_IS) || ir_is_prim(e, PRIM_IS);
}

static int takings(const Unpacker *u, const Var *var) {
  return GPOINTER_TO_INT(g_hash_table_lookup(u->takings, var));
}

// What the jumps to a label pass as one of its parameters, or NULL unless all pack it alike.
static const Expr *common_packing(const Unpacker *u, const GPtrArray *jumps, int position) {
  const Expr *first = NULL;
  FOR_EACH (const Expr *, jump, jumps) {
    const Expr *atom = jump->args[position];
    const Expr *value = atom->kind == EXPR_VAR ? atom->var->value : NULL;
    if (!is_packing(value) || atom->var->uses != takings(u, atom->var) + 1) return NULL;
    if (first && (first->prim.id != value->prim.id || first->prim.info != value->prim.info))
      return NULL;
    first = value;
  }
  return first;
}

typedef struct {
  const Var *var;
  GPtrArray *places;
} Returns;

static void find_return(Expr **tail, void *data) {
  Returns *returns = data;
  if ((*tail)->kind == EXPR_VAR && (*tail)->var == returns->var)
    g_ptr_array_add(returns->places, tail);
}

static Expr *packed(Ctx *cx, const Expr *model, const Params *parts) {
  Expr *e = arena_copy(cx, model, sizeof *model);
  e->args = param_atoms(cx, parts);
  return e;
}

// Replaces the item at `position` of an array of pointers with `count` others.
static void *spliced(Ctx *cx, void *array, int *length, int position, void *items, int count) {
  void **old = array, **new = NEW_ARRAY(cx, void *, *length + count);
  int size = 0;
  for (int i = 0; i < position; i++) new[size++] = old[i];
  for (int i = 0; i < count; i++) new[size++] = ((void **)items)[i];
  for (int i = position + 1; i < *length; i++) new[size++] = old[i];
  *length = size;
  return new;
}

static void pass_parts(Ctx *cx, Expr *jump, int position) {
  const Expr *value = jump->args[position]->var->value;
  Expr *parts[MOST_PARTS];
  for (int i = 0; i < value->arg_count; i++)
    parts[i] = arena_copy(cx, value->args[i], sizeof(Expr));
  jump->args = spliced(cx, jump->args, &jump->arg_count, position, parts, value->arg_count);
}

static bool unpack_parameter(const Unpacker *u, Label *label, int position) {
  Ctx *cx = u->cx;
  const GPtrArray *jumps = label->scratch;
  Var *var = label->params.vars[position];
  const Expr *model = takings(u, var) ? common_packing(u, jumps, position) : NULL;
  if (!model) return false;
  g_autoptr(GPtrArray) places = g_ptr_array_new();
  ir_tails(&label->body, find_return, &(Returns){var, places});
  if (var->uses != takings(u, var) + (int)places->len) return false;

  Params parts = new_temporaries(cx, model->arg_count);
  FOR_EACH (Expr **, place, places) *place = packed(cx, model, &parts);
  FOR_EACH (Expr *, jump, jumps) pass_parts(cx, jump, position);
  label->params.vars =
      spliced(cx, label->params.vars, &label->params.count, position, parts.vars, parts.count);
  Block block = {0};
  block_bind(cx, &block, var, packed(cx, model, &parts));
  label->body = block_end(&block, label->body);
  return true;
}

// A structure from outside the loop or function reaches the label again and again, which counts as
// another use. Its variable's scratch is the repeater that it was made in.
static void note_jump(const Unpacker *u, Expr *jump) {
  g_ptr_array_add(jump->jump.label->scratch, jump);
  for (int i = 0; i < jump->arg_count; i++) {
    Var *var = jump->args[i]->kind == EXPR_VAR ? jump->args[i]->var : NULL;
    if (var && is_packing(var->value) && var->scratch != u->repeater) var->uses++;
  }
}

static void visit(Expr **slot, void *data) {
  Unpacker *u = data;
  Expr *e = *slot;
  if (is_taking(e) && e->args[0]->kind == EXPR_VAR)
    g_hash_table_insert(u->takings, e->args[0]->var,
                        GINT_TO_POINTER(takings(u, e->args[0]->var) + 1));
  if (e->kind == EXPR_JUMP) note_jump(u, e);
  if (e->kind == EXPR_LET && ir_let_var(e)) ir_let_var(e)->scratch = u->repeater;
  g_autoptr(GPtrArray) jumps = e->kind == EXPR_JOIN ? g_ptr_array_new() : NULL;
  if (jumps) e->join.label->scratch = jumps;
  Expr *outer = u->repeater;
  if (e->kind == EXPR_LAMBDA || e->kind == EXPR_FOR) u->repeater = e;
  if (jumps) {
    visit(&e->join.scope, u);
    if (e->join.label->is_loop) u->repeater = e;
    visit(&e->join.label->body, u);
  } else {
    ir_children(e, visit, u);
  }
  u->repeater = outer;
  for (int i = jumps ? e->join.label->params.count : 0; i-- > 0;)
    u->changed |= unpack_parameter(u, e->join.label, i);
}

bool unpack_parameters(Ctx *cx, Expr **e) {
  g_autoptr(GHashTable) counts = g_hash_table_new(NULL, NULL);
  Unpacker u = {.cx = cx, .takings = counts};
  ir_count_uses(*e);
  visit(e, &u);
  return u.changed;
}
