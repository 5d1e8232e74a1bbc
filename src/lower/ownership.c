// Decides which variables are owned. Everything that can be starts borrowed, and is promoted when
// a use shows that it cannot be, until nothing changes.
#include "lower/ownership.h"

// How far ahead to look for the store that refills a slot.
enum { MAX_MOVE_DISTANCE = 64 };
typedef enum { OVERWRITES_HEAP = 1, OVERWRITES_SLOT = 2 } Overwrites;

typedef struct {
  Ctx *cx;
  const Program *program;
  Function *function;
  int bound;
  bool changed;
} Decider;

static Holding *holding(const Var *var) { return var->scratch; }

bool is_owned(const Expr *atom) { return atom->kind == EXPR_VAR && holding(atom->var)->owned; }

VarSet roots_of(const Expr *atom) {
  return atom->kind == EXPR_VAR ? holding(atom->var)->roots : (VarSet){0};
}

static bool is_counted(const Var *var) {
  return type_is_counted(held_type(var));
}

bool consumes(const Expr *e, int position) {
  if (e->kind == EXPR_CALL) return e->call.target->owns[position];
  if (e->kind == EXPR_JUMP) return holding(e->jump.label->params.vars[position])->owned;
  return e->kind == EXPR_PRIM && prim_param(prim_row(e->prim.id), position)->owned;
}

static bool can_lend(const Expr *value) {
  if (value->kind == EXPR_VAR) return !is_owned(value);
  bool moves = ir_is_prim(value, PRIM_UNBOX) && value->prim.index == SLOT_MOVES;
  return value->kind == EXPR_CONST || (ir_is_projection(value) && !moves);
}

bool binds_borrowed(const Expr *let) {
  return ir_let_var(let) && !holding(ir_let_var(let))->owned && can_lend(let->let.value);
}

static void promote(Decider *d, Var *var) {
  Holding *h = holding(var);
  if (h->owned || !is_counted(var)) return;
  h->owned = d->changed = true;
  h->is_volatile = false;
  h->roots = (VarSet){1, arena_copy(d->cx, &var, sizeof(Var *))};
  if (h->promise) *h->promise = true;
}

// ---- Reads of mutable places ----

static bool is_slot(const Expr *atom) { return atom->kind == EXPR_VAR && atom->var->is_slot; }

static Overwrites node_overwrites(const Expr *e) {
  if (e->kind == EXPR_CALL) return e->call.target->overwrites ? OVERWRITES_HEAP : 0;
  if (e->kind != EXPR_PRIM || !(prim_row(e->prim.id)->effects & FX_WRITE)) return 0;
  if (e->prim.id == PRIM_PUSH) return 0;
  if (e->prim.id == PRIM_STRUCT_SET)
    return type_is_counted(e->args[1]->type) || e->args[0]->type->wild ||
                   e->args[0]->type->site_count != 1 ||
                   type_is_counted(e->args[0]->type->sites[0]->cells[e->prim.index]->type)
               ? OVERWRITES_HEAP
               : 0;
  if (!(type_content_kinds(e->args[0]->type, KIND_VECTOR | KIND_BOX) & KINDS_COUNTED)) return 0;
  return is_slot(e->args[0]) ? OVERWRITES_SLOT : OVERWRITES_HEAP;
}

// What could free the result of this projection.
static Overwrites threat_to(const Expr *e) {
  if (ir_is_prim(e, PRIM_UNBOX)) return is_slot(e->args[0]) ? OVERWRITES_SLOT : OVERWRITES_HEAP;
  bool mutable_field = ir_is_prim(e, PRIM_STRUCT_REF) && e->prim.info->is_mutable[e->prim.index];
  return mutable_field || ir_is_prim(e, PRIM_VECTOR_REF) ? OVERWRITES_HEAP : 0;
}

static void find_heap_overwrites(Expr *e, void *data) {
  Decider *d = data;
  if (!d->function->overwrites && node_overwrites(e) & OVERWRITES_HEAP)
    d->function->overwrites = d->changed = true;
}

typedef struct {
  Decider *decider;
  Overwrites found;
} OverwriteSearch;

// Promotes each variable that is read from a place which its scope may overwrite.
static void protect_reads(Expr **place, void *data) {
  OverwriteSearch *outer = data, inner = {outer->decider, 0};
  Expr *e = *place;
  if (e->kind == EXPR_LET) {
    protect_reads(&e->let.body, &inner);
    if (ir_let_var(e) && inner.found & threat_to(e->let.value))
      promote(inner.decider, ir_let_var(e));
    protect_reads(&e->let.value, &inner);
  } else {
    ir_children(e, protect_reads, &inner);
  }
  outer->found |= inner.found | node_overwrites(e);
}

static void find_use(Expr *e, void *data) {
  Var **sought = data;
  if (e->kind == EXPR_VAR && e->var == *sought) *sought = NULL;
}

// A value that leaves its slot until the next store stays unique, and can be updated in place.
static void move_out_of_slot(Expr *let) {
  Expr *read = let->let.value;
  if (!ir_is_prim(read, PRIM_UNBOX) || !is_slot(read->args[0])) return;
  Var *slot = read->args[0]->var;
  Expr *next = let->let.body;
  for (int i = 0; i < MAX_MOVE_DISTANCE; i++, next = next->let.body) {
    Expr *step = next->kind == EXPR_LET ? next->let.value : next;
    if (ir_is_prim(step, PRIM_SET_BOX) && is_slot(step->args[0]) && step->args[0]->var == slot) {
      read->prim.index = step->prim.index = SLOT_MOVES;
      return;
    }
    Var *sought = slot;
    if (next->kind == EXPR_LET) ir_walk(step, find_use, &sought);
    if (!sought || next->kind != EXPR_LET) return;
  }
}

// ---- Uses ----

static void start_holding(Var *var, void *data) {
  Decider *d = data;
  var->scratch = arena_copy(d->cx, &(Holding){.order = ++d->bound}, sizeof(Holding));
}

static void start_holdings(Expr *e, void *data) {
  ir_binders(e, start_holding, data);
  if (e->kind == EXPR_LET) move_out_of_slot(e);
  for (int i = 0; e->kind == EXPR_JOIN && i < e->join.label->params.count; i++) {
    Holding *param = holding(e->join.label->params.vars[i]);
    param->is_param = true;
    param->is_looped = e->join.label->is_loop;
  }
}

static void borrow(Decider *d, Var *var, const Expr *lender) {
  if (!is_counted(var) || lender->kind != EXPR_VAR) return;
  Holding *h = holding(var);
  VarSet roots = set_union(d->cx, h->roots, roots_of(lender));
  bool is_volatile = h->is_volatile || holding(lender->var)->is_volatile;
  d->changed |= roots.count != h->roots.count || is_volatile != h->is_volatile;
  h->roots = roots;
  h->is_volatile = is_volatile;
}

static void promote_var(Var *var, void *d) { promote(d, var); }

static void decide_binding(Decider *d, Expr *let) {
  Expr *value = let->let.value;
  if (!binds_borrowed(let)) {
    ir_binders(let, promote_var, d);
    return;
  }
  if (threat_to(value) && is_counted(ir_let_var(let))) holding(ir_let_var(let))->is_volatile = true;
  borrow(d, ir_let_var(let), value->arg_count ? value->args[0] : value);
}

// A parameter that is given away is cheaper owned: the caller may be done with it.
static void note_consumed(Decider *d, const Expr *atom) {
  if (atom->kind != EXPR_VAR || !type_is_counted(atom->type)) return;
  const Holding *h = holding(atom->var);
  if (h->promise || (h->is_param && !h->is_looped && h->roots.count)) promote(d, atom->var);
}

// A record that keeps a field of another is a changed copy, and may take the place of the original.
static void own_copied_record(Expr *e, void *data) {
  Decider *d = data;
  if (!ir_is_prim(e, PRIM_CONS) && !ir_is_prim(e, PRIM_STRUCT_NEW)) return;
  for (int i = 0; i < e->arg_count; i++) {
    const Expr *read = e->args[i]->kind == EXPR_VAR ? e->args[i]->var->value : NULL;
    if (!reads_fixed_field(d->program, read) ||
        record_read(read) != (e->prim.id == PRIM_CONS ? NULL : e->prim.info))
      continue;
    while (reads_fixed_field(d->program, read->args[0]->var->value)) read = read->args[0]->var->value;
    if (holding(read->args[0]->var)->is_param) promote(d, read->args[0]->var);
  }
}

// Whether the atom stays alive when control leaves every variable bound after `order`.
static bool outlives(const Expr *atom, int order) {
  if (atom->kind != EXPR_VAR || !type_is_counted(atom->type)) return true;
  VarSet roots = roots_of(atom);
  for (int i = 0; i < roots.count; i++)
    if (holding(roots.vars[i])->order >= order) return false;
  return !holding(atom->var)->is_volatile;
}

static void decide_jump(Decider *d, const Expr *jump) {
  Var **params = jump->jump.label->params.vars;
  for (int i = 0; i < jump->arg_count; i++) {
    if (!outlives(jump->args[i], holding(params[0])->order)) promote(d, params[i]);
    if (!holding(params[i])->owned && type_is_counted(jump->args[i]->type))
      borrow(d, params[i], jump->args[i]);
  }
}

static void decide_node(Expr *e, void *data) {
  Decider *d = data;
  if (e->kind == EXPR_LET) decide_binding(d, e);
  if (e->kind == EXPR_JUMP) decide_jump(d, e);
  for (int i = 0; i < e->arg_count; i++)
    if (consumes(e, i)) note_consumed(d, e->args[i]);
}

// Nothing can be released after a tail call on a cycle, so the callee must own what would be.
static void decide_tail(Expr **tail, void *data) {
  Decider *d = data;
  const Expr *e = *tail;
  if (e->kind == EXPR_VAR) note_consumed(d, e);
  if (e->kind != EXPR_CALL || !d->function->tail_cycle) return;
  if (e->call.target->tail_cycle != d->function->tail_cycle) return;
  for (int i = 0; i < e->arg_count; i++)
    if (!outlives(e->args[i], 0)) promote(d, e->call.target->params.vars[i]);
}

static void start_function(Decider *d, Function *function) {
  function->owns = NEW_ARRAY(d->cx, bool, function->params.count);
  for (int i = 0; i < function->params.count; i++) {
    start_holding(function->params.vars[i], d);
    holding(function->params.vars[i])->promise = &function->owns[i];
    holding(function->params.vars[i])->is_param = true;
    function->params.vars[i]->value = NULL;
  }
  ir_count_uses(function->body);
  ir_walk(function->body, start_holdings, d);
}

static void until_settled(Decider *d, const Program *program, void (*visit)(Expr *, void *),
                          void (*visit_tail)(Expr **, void *)) {
  do {
    d->changed = false;
    FOR_EACH (Function *, function, program->functions) {
      d->function = function;
      ir_walk(function->body, visit, d);
      if (visit_tail) ir_tails(&function->body, visit_tail, d);
    }
  } while (d->changed);
}

void decide_ownership(Ctx *cx, Program *program, bool seeks_reuse) {
  Decider d = {.cx = cx, .program = program};
  until_settled(&d, program, find_heap_overwrites, NULL);
  FOR_EACH (Function *, function, program->functions) {
    start_function(&d, function);
    protect_reads(&function->body, &(OverwriteSearch){&d, 0});
    if (seeks_reuse) ir_walk(function->body, own_copied_record, &d);
  }
  until_settled(&d, program, decide_node, decide_tail);
}
