// Kinds, lists and numbers of values that are plain from the text of the IR.
#include "rewrite/evident.h"

#include "ir/type.h"

#include <string.h>

enum { LONGEST_EVIDENT_LIST = 64, COUNTING_EFFORT = 400, FRESHNESS_DEPTH = 3 };

const Expr *evident_value(const Expr *e) {
  while (e->kind == EXPR_VAR && e->var->value) e = e->var->value;
  return e;
}

Lambda *evident_lambda(const Expr *e) {
  e = evident_value(e);
  return e->kind == EXPR_LAMBDA ? e->lambda : e->kind == EXPR_VAR ? e->var->library : NULL;
}

Lambda *library_callee(const Expr *e) {
  return e->kind == EXPR_CALL && e->args[0]->kind == EXPR_VAR ? e->args[0]->var->library : NULL;
}

Role call_role(const Expr *e) {
  const Lambda *callee = library_callee(e);
  return callee ? callee->role : ROLE_PLAIN;
}

static Kinds signature_result(PrimId id) {
  static Kinds results[PRIM_COUNT] = {
      [PRIM_CONS] = KINDS_PAIR,         [PRIM_BOX] = KIND_BOX,
      [PRIM_STRUCT_NEW] = KIND_STRUCT,  [PRIM_MAKE_VECTOR] = KIND_VECTOR,
      [PRIM_VECTOR] = KIND_VECTOR,      [PRIM_BUILT_VECTOR] = KIND_VECTOR,
      [PRIM_BUILDER] = KIND_VECTOR,     [PRIM_BUILT_LIST] = KINDS_LIST,
      [PRIM_FLATTEN] = KINDS_LIST,      [PRIM_ADD] = KINDS_NUMBER,
      [PRIM_SUBTRACT] = KINDS_NUMBER,   [PRIM_MULTIPLY] = KINDS_NUMBER,
      [PRIM_DIVIDE] = KINDS_NUMBER,     [PRIM_VALUES] = KINDS_ANY | KIND_VALUES,
      [PRIM_LIST_VALUES] = KIND_VALUES,
  };
  if (!results[id]) {
    Kinds named = kinds_named(prim_row(id)->result);
    results[id] = named ? named : KINDS_ANY;
  }
  return results[id];
}

static Kinds prim_kinds(const Expr *e) {
  if (e->prim.id == PRIM_CHECK) return (Kinds)e->prim.index;
  if (e->prim.id == PRIM_CONS && evident_length(e) > 0) return KIND_LIST;
  return signature_result(e->prim.id);
}

Kinds evident_kinds(const Expr *e) {
  const Expr *value = evident_value(e);
  if (value->kind == EXPR_CONST) return datum_kinds(value->constant);
  if (evident_lambda(value)) return KIND_PROCEDURE;
  if (value->kind == EXPR_FOR)
    return e->kind == EXPR_VAR && e->var == value->loop.index ? KINDS_INT : KINDS_BOOL;
  Kinds kinds = value->kind == EXPR_PRIM ? prim_kinds(value) : KINDS_ANY | KIND_VALUES;
  return ir_is_atom(e) ? kinds & KINDS_ANY : kinds;
}

int evident_length(const Expr *atom) {
  int conses = 0;
  const Expr *list = evident_value(atom);
  for (; ir_is_prim(list, PRIM_CONS) && conses < LONGEST_EVIDENT_LIST; conses++)
    list = evident_value(list->args[1]);
  if (list->kind != EXPR_CONST || !(datum_kinds(list->constant) & KINDS_LIST)) return -1;
  int length = conses + list->constant->list.count;
  return length <= LONGEST_EVIDENT_LIST ? length : -1;
}

Expr *constant_atom(Ctx *cx, const Datum *datum) {
  Expr *e = ir_node(cx, EXPR_CONST, NULL, 0, NULL);
  e->constant = datum;
  return e;
}

Expr *evident_element(Ctx *cx, const Expr *atom, int index) {
  const Expr *list = evident_value(atom);
  for (; list->kind == EXPR_PRIM; list = evident_value(list->args[1]))
    if (index-- == 0) return arena_copy(cx, list->args[0], sizeof(Expr));
  return constant_atom(cx, list->constant->list.items[index]);
}

bool never_returns(const Expr *e) {
  return e->kind == EXPR_PRIM && !strcmp(prim_row(e->prim.id)->result, "never");
}

static bool has_mutable_field(const StructInfo *info) {
  for (int i = 0; i < info->field_count; i++)
    if (info->is_mutable[i]) return true;
  return false;
}

Effects prim_effects(const Expr *e) {
  const Prim *row = prim_row(e->prim.id);
  Effects effects = row->effects;
  for (int i = 0; i < e->arg_count; i++) {
    Kinds wanted = prim_param(row, i)->kinds;
    if (wanted != KINDS_ANY && evident_kinds(e->args[i]) & ~wanted) effects |= FX_FAIL;
  }
  if (e->prim.id == PRIM_STRUCT_REF && !e->prim.info->is_mutable[e->prim.index])
    effects &= ~FX_READ;
  if (e->prim.id == PRIM_STRUCT_NEW && !has_mutable_field(e->prim.info)) effects &= ~FX_NEW;
  return effects;
}

typedef struct {
  bool holds;
  bool is_library; // so every variable that has a value is the function's own
  int depth;
} Freshness;

static bool makes_fresh(const Expr *e, int depth);

static void check_fresh(Expr **tail, void *data) {
  Freshness *f = data;
  const Expr *e = f->is_library ? evident_value(*tail) : *tail;
  f->holds = f->holds && (e->kind == EXPR_JUMP || never_returns(e) || makes_fresh(e, f->depth));
}

static bool makes_fresh(const Expr *e, int depth) {
  if (e->kind == EXPR_PRIM) return prim_effects(e) & FX_NEW;
  if (e->kind != EXPR_CALL || e->call.spreads || depth == 0) return false;
  const Lambda *callee = evident_lambda(e->args[0]);
  Clause *clause = callee ? ir_clause_for(callee, e->arg_count - 1) : NULL;
  Freshness f = {clause != NULL, library_callee(e) != NULL, depth - 1};
  if (clause) ir_tails(&clause->body, check_fresh, &f);
  return f.holds;
}

bool is_fresh(const Var *var) { return var->value && makes_fresh(var->value, FRESHNESS_DEPTH); }

typedef struct {
  int count, effort;
  GHashTable *entered; // clauses; a recursive call adds nothing to what their other tails give
} Counter;

static void count_tail(Expr **tail, void *data);

static void meet(Counter *counter, int count) {
  counter->count = counter->count == COUNT_NONE || counter->count == count ? count : COUNT_UNKNOWN;
}

static void count_call(Counter *counter, const Expr *call) {
  const Lambda *callee = evident_lambda(call->args[0]);
  if (!callee) {
    meet(counter, COUNT_UNKNOWN);
    return;
  }
  const Clause *chosen = ir_clause_for(callee, call->arg_count - 1);
  for (Clause *clause = callee->clauses; clause < callee->clauses + callee->clause_count; clause++)
    if ((call->call.spreads || clause == chosen) && g_hash_table_add(counter->entered, clause))
      ir_tails(&clause->body, count_tail, counter);
}

static void count_tail(Expr **tail, void *data) {
  Counter *counter = data;
  const Expr *e = *tail;
  if (--counter->effort < 0 || ir_is_prim(e, PRIM_LIST_VALUES)) counter->count = COUNT_UNKNOWN;
  if (counter->count == COUNT_UNKNOWN || e->kind == EXPR_JUMP || never_returns(e)) return;
  if (e->kind == EXPR_CALL)
    count_call(counter, e);
  else
    meet(counter, ir_is_prim(e, PRIM_VALUES) ? e->arg_count : 1);
}

int evident_count(Expr *e) {
  g_autoptr(GHashTable) entered = g_hash_table_new(NULL, NULL);
  Counter counter = {COUNT_NONE, COUNTING_EFFORT, entered};
  ir_tails(&e, count_tail, &counter);
  return counter.count;
}

bool same_atom(const Expr *a, const Expr *b) {
  return a->kind == b->kind &&
         (a->kind == EXPR_VAR ? a->var == b->var : a->constant == b->constant);
}
