// Tells --explain-rewrites where values stay boxed, and why. Only code that may repeat is worth a
// note, and a note goes to the cause and not to each step that suffers from it.
#include "lower/passes.h"
#include "rewrite/trace.h"

enum { MOST_KINDS_NAMED = 3 };

typedef struct {
  Ctx *cx;
  bool repeats;
  GHashTable *noted; // of variables and cells
} Explainer;

static bool is_arithmetic(const Expr *e) {
  return e && e->kind == EXPR_PRIM && e->prim.id >= PRIM_ADD && e->prim.id <= PRIM_IS_ODD;
}

// A fold that has no value yet is unset, which the user never sees.
static Kinds visible(const Type *type) { return type->kinds & ~(Kinds)KIND_UNSET; }

static bool is_boxed_number(const Type *type) {
  return type->kinds & KINDS_NUMBER && layout_for(visible(type)) == WEFT_BOXED;
}

static const Expr *boxed_operand(const Expr *e) {
  for (int i = 0; i < e->arg_count; i++)
    if (e->args[i]->kind == EXPR_VAR && is_boxed_number(e->args[i]->type)) return e->args[i];
  return NULL;
}

static const char *remedy(Kinds kinds) {
  if (kinds == (KINDS_INT | KIND_FLOAT))
    return "start from floats, as in 0.0, or convert with `exact->inexact`";
  if (kinds == KINDS_EXACT)
    return "where `/` leaves no remainder, use `quotient`; else make an operand a float";
  if (!(kinds & ~KINDS_NUMBER)) return "convert it with `exact->inexact` or `exact-round`";
  return "keep numbers apart from other values, or test it with `flonum?` or `exact-integer?` "
         "first";
}

static const char *describe(Ctx *cx, Kinds kinds) {
  if (kinds == (KINDS_INT | KIND_FLOAT)) return "an exact integer or a float";
  if (__builtin_popcount(kinds & ~KINDS_NUMBER) > MOST_KINDS_NAMED) return "values of many kinds";
  return kinds == KINDS_NUMBER ? "any kind of number" : kinds_describe(cx, kinds);
}

static void note(Explainer *x, const Origin *at, const char *subject, Kinds kinds) {
  trace_missed(x->cx, at, arena_printf(x->cx, "boxed: %s %s", subject, describe(x->cx, kinds)),
               remedy(kinds));
}

// The one cell that the value was read from, if that is known.
static const Cell *cell_behind(const Expr *source) {
  if (!ir_is_prim(source, PRIM_VECTOR_REF) && !ir_is_prim(source, PRIM_STRUCT_REF)) return NULL;
  const Type *container = source->args[0]->type;
  if (container->site_count != 1 || container->wild) return NULL;
  const Site *site = container->sites[0];
  if (source->prim.id == PRIM_VECTOR_REF) return site->cells[CELL_CONTENT];
  return struct_descends(site->info, source->prim.info) ? site->cells[source->prim.index] : NULL;
}

static void explain_operand(Explainer *x, const Expr *user, const Expr *operand) {
  const Var *var = operand->var;
  const Expr *source = var->value;
  const void *cause = cell_behind(source) ? (const void *)cell_behind(source) : var;
  if (!g_hash_table_add(x->noted, (void *)cause)) return;
  Kinds kinds = visible(operand->type);
  // A sum that starts from an exact 0 costs one test, and is what `for/sum` means.
  if (ir_is_prim(source, PRIM_UNBOX) && kinds == (KINDS_INT | KIND_FLOAT)) return;
  if (is_arithmetic(source) && boxed_operand(source))
    explain_operand(x, source, boxed_operand(source));
  else if (ir_is_prim(source, PRIM_DIVIDE))
    note(x, source->at, "`/` may give", kinds);
  else if (source && source->kind != EXPR_IF && source->at && source->at->name)
    note(x, source->at, arena_printf(x->cx, "`%s` may give", source->at->name), kinds);
  else if (user->at && user->at->name)
    note(x, user->at, arena_printf(x->cx, "`%s` may get", user->at->name), kinds);
}

static void explain_call(Explainer *x, const Expr *call) {
  if (call->call.named || !(call->args[0]->type->wild & KIND_PROCEDURE)) return;
  trace_missed(x->cx, call->at,
               "not specialised: this call may reach several procedures, so they share their "
               "argument types with every such call",
               "pass the procedure as an argument, or choose between direct calls with `cond`");
}

static void explain_in(Expr **place, void *data) {
  Explainer *x = data;
  Expr *e = *place;
  if (x->repeats && is_arithmetic(e) && boxed_operand(e) && !type_is_never(e->type))
    explain_operand(x, e, boxed_operand(e));
  if (x->repeats && e->kind == EXPR_CALL) explain_call(x, e);
  bool repeats = x->repeats;
  x->repeats |= e->kind == EXPR_FOR || (e->kind == EXPR_JOIN && e->join.label->is_loop);
  ir_children(e, explain_in, x);
  x->repeats = repeats;
}

void explain_boxing(Ctx *cx, const Program *program) {
  if (!cx->trace || !cx->options.level) return;
  Explainer x = {cx, false, arena_map(cx)};
  FOR_EACH (Function *, function, program->functions) {
    ir_count_uses(function->body);
    x.repeats = function != program->main;
    explain_in(&function->body, &x);
  }
}
