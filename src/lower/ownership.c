// Decides which variables are owned. Everything that can be starts borrowed, and is promoted when
// a use shows that it cannot be, until nothing changes.
#include "lower/ownership.h"

// How far ahead to look for the store that refills a slot.
enum { MAX_MOVE_DISTANCE = 64 };

typedef struct {
  Ctx *cx;
  const Program *program;
  Function *function;
  int bound, promotions;
  bool changed; // some variable has gained a lender
  bool is_failing; // the code being visited can only end in a failure
} Decider;

static Holding *holding(const Var *var) { return var->scratch; }

bool is_owned(const Expr *atom) { return atom->kind == EXPR_VAR && holding(atom->var)->owned; }

VarSet roots_of(const Expr *atom) {
  return atom->kind == EXPR_VAR ? holding(atom->var)->roots : (VarSet){0};
}

static bool is_counted(const Var *var) { return type_is_counted(held_type(var)); }

bool consumes(const Expr *e, int position) {
  if (e->kind == EXPR_CALL) return e->call.target->owns[position];
  if (e->kind == EXPR_JUMP) return holding(e->jump.label->params.vars[position])->owned;
  return e->kind == EXPR_PRIM && prim_param(prim_row(e->prim.id), position)->owned;
}

static bool can_lend(const Expr *value) {
  if (value->kind == EXPR_VAR) return !is_owned(value);
  return value->kind == EXPR_CONST || (ir_is_projection(value) && !moves_out(value));
}

bool binds_borrowed(const Expr *let) {
  return ir_let_var(let) && !holding(ir_let_var(let))->owned && can_lend(let->let.value);
}

static void promote(Decider *d, Var *var) {
  Holding *h = holding(var);
  if (h->owned || !is_counted(var)) return;
  h->owned = true;
  h->read_order = 0;
  d->promotions++;
  h->roots = (VarSet){1, arena_copy(d->cx, &var, sizeof(Var *))};
  if (h->promise) *h->promise = true;
}

// ---- Slots ----

static bool is_slot(const Expr *atom) { return atom->kind == EXPR_VAR && atom->var->is_slot; }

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
  int read_order = MAX(h->read_order, holding(lender->var)->read_order);
  d->changed |= h->is_param && (roots.count != h->roots.count || read_order != h->read_order);
  h->roots = roots;
  h->read_order = read_order;
}

static void promote_var(Var *var, void *d) { promote(d, var); }

static void decide_binding(Decider *d, Expr *let) {
  Expr *value = let->let.value;
  if (!binds_borrowed(let)) {
    ir_binders(let, promote_var, d);
    return;
  }
  Holding *h = holding(ir_let_var(let));
  if (mutable_places_read(value) && is_counted(ir_let_var(let))) h->read_order = h->order;
  borrow(d, ir_let_var(let), value->arg_count ? value->args[0] : value);
}

// A parameter that is given away is cheaper owned: the caller may be done with it.
static void note_consumed(Decider *d, const Expr *atom) {
  if (atom->kind != EXPR_VAR || d->is_failing) return;
  if (!type_is_counted(atom->type) || type_is(atom->type, KINDS_NUMBER)) return;
  const Holding *h = holding(atom->var);
  if (h->promise || (h->is_param && !h->is_looped && h->roots.count)) promote(d, atom->var);
}

// A record that keeps a field of another is a changed copy, and may take the place of the original.
static void own_copied_record(Expr *e, void *data) {
  Decider *d = data;
  if (!ir_is_prim(e, PRIM_CONS) && !ir_is_prim(e, PRIM_STRUCT_NEW)) return;
  for (int i = 0; i < e->arg_count; i++) {
    const Expr *read = e->args[i]->kind == EXPR_VAR ? e->args[i]->var->value : NULL;
    if (!read || !reads_fixed_field(d->program, read) ||
        record_read(read) != (e->prim.id == PRIM_CONS ? NULL : e->prim.info))
      continue;
    while (reads_fixed_field(d->program, read->args[0]->var->value))
      read = read->args[0]->var->value;
    Holding *original = holding(read->args[0]->var);
    original->is_copied = true;
    if (original->is_param) promote(d, read->args[0]->var);
  }
}

// Whether the atom stays alive when control leaves every variable bound after `order`.
static bool outlives(const Expr *atom, int order) {
  if (atom->kind != EXPR_VAR || !type_is_counted(atom->type)) return true;
  VarSet roots = roots_of(atom);
  for (int i = 0; i < roots.count; i++)
    if (holding(roots.vars[i])->order >= order) return false;
  return holding(atom->var)->read_order < order;
}

static void decide_jump(Decider *d, const Expr *jump) {
  Var **params = jump->jump.label->params.vars;
  for (int i = 0; i < jump->arg_count; i++) {
    if (!outlives(jump->args[i], holding(params[0])->order)) promote(d, params[i]);
    if (!holding(params[i])->owned && type_is_counted(jump->args[i]->type))
      borrow(d, params[i], jump->args[i]);
  }
}

static void decide_node(Decider *d, Expr *e) {
  if (ir_is_prim(e, PRIM_OPEN) && holding(e->args[0]->var)->is_param) promote(d, e->args[0]->var);
  if (e->kind == EXPR_LET) decide_binding(d, e);
  if (e->kind == EXPR_JUMP) decide_jump(d, e);
  for (int i = 0; i < e->arg_count; i++)
    if (consumes(e, i)) note_consumed(d, e->args[i]);
}

static bool only_fails(const Expr *e) {
  e = ir_last(e);
  return e->kind == EXPR_PRIM && type_is_never(e->type);
}

static void decide_in_arm(Expr **place, void *data);

static void decide_in(Expr **place, void *data) {
  Decider *d = data;
  Expr *e = *place;
  decide_node(d, e);
  ir_children(e, e->kind == EXPR_IF || e->kind == EXPR_JOIN ? decide_in_arm : decide_in, d);
}

static void decide_in_arm(Expr **place, void *data) {
  Decider *d = data;
  bool was_failing = d->is_failing;
  d->is_failing = only_fails(*place);
  decide_in(place, d);
  d->is_failing = was_failing;
}

// Nothing can be released after a tail call on a cycle, so the callee must own what would be.
static void decide_tail(Expr **tail, void *data) {
  Decider *d = data;
  const Expr *e = *tail;
  if (e->kind == EXPR_VAR) note_consumed(d, e);
  if (e->kind != EXPR_CALL || !d->function->tail_cycle) return;
  if (e->call.target->tail_cycle != d->function->tail_cycle) return;
  for (int i = 0; i < e->arg_count; i++)
    if (!outlives(e->args[i], 1)) promote(d, e->call.target->params.vars[i]);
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

static void forget_lenders(Var *var, G_GNUC_UNUSED void *data) {
  Holding *h = holding(var);
  if (!h->owned) h->roots = (VarSet){0};
  h->read_order = 0;
}

static void forget_borrowings(Expr *e, void *data) { ir_binders(e, forget_lenders, data); }

// A promotion leaves the variable's borrowers with roots that they no longer need, so start afresh.
static void settle_function(Decider *d, Function *function) {
  d->function = function;
  int promotions;
  do {
    promotions = d->promotions;
    ir_walk(function->body, forget_borrowings, d);
    do {
      d->changed = false;
      decide_in(&function->body, d);
      ir_tails(&function->body, decide_tail, d);
    } while (d->changed && promotions == d->promotions);
  } while (promotions != d->promotions);
}

void decide_ownership(Ctx *cx, Program *program, bool seeks_reuse) {
  Decider d = {.cx = cx, .program = program};
  find_overwrites(program);
  FOR_EACH (Function *, function, program->functions) {
    start_function(&d, function);
    protect_reads(function, promote_var, &d);
    if (seeks_reuse) ir_walk(function->body, own_copied_record, &d);
  }
  int promotions;
  do {
    promotions = d.promotions;
    FOR_EACH (Function *, function, program->functions) settle_function(&d, function);
  } while (promotions != d.promotions);
}
