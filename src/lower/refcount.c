// Places retains and releases, working backwards from the owned variables that are needed after
// each expression. An expression's own value is always owned.
#include "ir/kernel.h"
#include "lower/ownership.h"
#include "lower/passes.h"

typedef struct {
  Ctx *cx;
  const Function *function;
  Kernel *kernel; // of the innermost loop, or NULL
} Counter;

// Each takes the variables needed after `*e`, and returns those needed before it.
static VarSet place(Counter *c, Expr **e, VarSet after, bool is_tail);

static void add_count(Counter *c, Block *block, PrimId id, const Expr *atom) {
  Expr *e = ir_prim(c->cx, NULL, id, ARGS(arena_copy(c->cx, atom, sizeof *atom)));
  e->type = type_of(c->cx, KIND_VOID);
  block_let(c->cx, block, NULL, e);
}

// `user` may have some of them as operands, and then knows their types better.
static void add_releases(Counter *c, Block *block, VarSet dead, const Expr *user) {
  for (int i = 0; i < dead.count; i++) {
    const Expr *atom = ir_var(c->cx, NULL, dead.vars[i]);
    for (int j = 0; user && j < user->arg_count; j++)
      if (user->args[j]->kind == EXPR_VAR && user->args[j]->var == atom->var) atom = user->args[j];
    if (atom->var->is_slot || type_is_counted(atom->type)) add_count(c, block, PRIM_RELEASE, atom);
  }
}

static void release_before(Counter *c, Expr **e, VarSet dead) {
  Block block = {0};
  add_releases(c, &block, dead, NULL);
  *e = block_end(&block, *e);
}

static Expr *name_result(Counter *c, Block *block, Expr *value) {
  Var *result = ir_new_var(c->cx, "result");
  result->type = value->type;
  block_bind(c->cx, block, result, value);
  return ir_var(c->cx, NULL, result);
}

static VarSet single(Counter *c, Var *var) {
  return (VarSet){1, arena_copy(c->cx, &var, sizeof(Var *))};
}

// Retains each operand that `e` consumes, unless it can be given away for good, and returns those
// that are.
static VarSet pass_operands(Counter *c, Block *block, const Expr *e, VarSet after) {
  VarSet kept = after, moved = {0};
  for (int i = 0; i < e->arg_count; i++)
    if (!consumes(e, i)) kept = set_union(c->cx, kept, roots_of(e->args[i]));
  for (int i = 0; i < e->arg_count; i++) {
    const Expr *arg = e->args[i];
    if (!consumes(e, i) || arg->kind != EXPR_VAR) continue;
    if (is_owned(arg) && !set_has(kept, arg->var) && !set_has(moved, arg->var))
      moved = set_union(c->cx, moved, single(c, arg->var));
    else if (type_is_counted(arg->type))
      add_count(c, block, PRIM_RETAIN, arg);
  }
  return moved;
}

static bool is_cycle_call(const Counter *c, const Expr *e) {
  return e->kind == EXPR_CALL && c->function->tail_cycle &&
         e->call.target->tail_cycle == c->function->tail_cycle;
}

static VarSet place_operation(Counter *c, Expr **place, VarSet after, bool is_tail) {
  Expr *e = *place;
  Block block = {0};
  VarSet used = {0}, lent = {0};
  for (int i = 0; i < e->arg_count; i++) {
    used = set_union(c->cx, used, roots_of(e->args[i]));
    if (!consumes(e, i)) lent = set_union(c->cx, lent, roots_of(e->args[i]));
  }
  VarSet moved = pass_operands(c, &block, e, after);
  VarSet dead = set_difference(c->cx, set_difference(c->cx, used, after), moved);
  bool leaves = e->kind == EXPR_JUMP || (is_tail && is_cycle_call(c, e));
  if (leaves || type_is_never(e->type)) lent = leaves ? (VarSet){0} : dead;
  // What only lent to an operand that is now retained can go at once.
  VarSet early = set_difference(c->cx, dead, lent), late = set_difference(c->cx, dead, early);
  add_releases(c, &block, early, e);
  bool retains = ir_is_projection(e) && !moves_out(e) && type_is_counted(e->type);
  if (!type_is_never(e->type) && (retains || late.count)) {
    e = name_result(c, &block, e);
    if (retains) add_count(c, &block, PRIM_RETAIN, e);
    add_releases(c, &block, late, *place);
  }
  *place = block_end(&block, e);
  return set_union(c->cx, after, used);
}

static VarSet place_result(Counter *c, Expr **e, VarSet after) {
  Expr *atom = *e;
  if (is_owned(atom) && !set_has(after, atom->var)) return set_union(c->cx, after, roots_of(atom));
  Block block = {0};
  if (type_is_counted(atom->type)) add_count(c, &block, PRIM_RETAIN, atom);
  add_releases(c, &block, set_difference(c->cx, roots_of(atom), after), NULL);
  *e = block_end(&block, atom);
  return set_union(c->cx, after, roots_of(atom));
}

typedef struct {
  Ctx *cx;
  VarSet set;
} Gathering;

static void gather_owned(Var *var, void *data) {
  Gathering *g = data;
  const Holding *holding = var->scratch;
  if (holding->owned) g->set = set_union(g->cx, g->set, holding->roots);
}

static VarSet owned_binders(Counter *c, Expr *e) {
  Gathering g = {.cx = c->cx};
  ir_binders(e, gather_owned, &g);
  return g.set;
}

static VarSet place_let(Counter *c, Expr **e, VarSet after, bool is_tail) {
  Expr *let = *e, *value = let->let.value;
  VarSet needed = place(c, &let->let.body, after, is_tail);
  if (binds_borrowed(let)) {
    VarSet roots = roots_of(value->arg_count ? value->args[0] : value);
    if (ir_is_prim(value, PRIM_STATIC_REF)) roots = (VarSet){0};
    release_before(c, &let->let.body, set_difference(c->cx, roots, needed));
    return set_union(c->cx, needed, roots);
  }
  VarSet bound = owned_binders(c, let);
  release_before(c, &let->let.body, set_difference(c->cx, bound, needed));
  needed = place(c, &let->let.value, set_difference(c->cx, needed, bound), false);
  Block block = {0};
  let->let.value = block_splice(&block, let->let.value);
  *e = block_end(&block, let);
  return needed;
}

static VarSet place_if(Counter *c, Expr *e, VarSet after, bool is_tail) {
  VarSet then = place(c, &e->branch.then, after, is_tail);
  VarSet otherwise = place(c, &e->branch.otherwise, after, is_tail);
  VarSet needed = set_union(c->cx, then, otherwise);
  release_before(c, &e->branch.then, set_difference(c->cx, needed, then));
  release_before(c, &e->branch.otherwise, set_difference(c->cx, needed, otherwise));
  return needed;
}

typedef struct {
  Gathering roots;
  int order; // variables bound from here on are inside
} OuterUses;

static void gather_outer(Expr *e, void *data) {
  OuterUses *uses = data;
  VarSet roots = e->kind == EXPR_VAR ? roots_of(e) : (VarSet){0};
  if (e->kind == EXPR_JUMP && e->jump.label->scratch) roots = *(VarSet *)e->jump.label->scratch;
  for (int i = 0; i < roots.count; i++)
    if (((Holding *)roots.vars[i]->scratch)->order < uses->order &&
        !set_has(uses->roots.set, roots.vars[i]))
      gather_owned(roots.vars[i], &uses->roots);
}

static void forget_label(Expr *e, G_GNUC_UNUSED void *data) {
  if (e->kind == EXPR_JOIN) e->join.label->scratch = NULL;
}

static void find_first_binder(Var *var, void *order) {
  *(int *)order = MIN(*(int *)order, ((Holding *)var->scratch)->order);
}

static void find_first_order(Expr *e, void *order) { ir_binders(e, find_first_binder, order); }

// What must stay alive for as long as `body`, a part of `loop`, may run again.
static VarSet needed_throughout(Counter *c, Expr *loop, Expr *body, VarSet after) {
  OuterUses uses = {{c->cx, after}, INT_MAX};
  ir_walk(loop, find_first_order, &uses.order);
  ir_walk(body, gather_outer, &uses);
  return uses.roots.set;
}

static VarSet place_join(Counter *c, Expr *e, VarSet after, bool is_tail) {
  Label *label = e->join.label;
  VarSet *kept = NEW(c->cx, VarSet), owned = owned_binders(c, e);
  *kept = needed_throughout(c, e, label->body, after);
  for (int i = 0; i < label->params.count; i++) {
    const Holding *param = label->params.vars[i]->scratch;
    if (!param->owned) *kept = set_union(c->cx, *kept, param->roots);
  }
  label->scratch = kept;
  VarSet needed = place(c, &label->body, after, is_tail);
  release_before(c, &label->body, set_difference(c->cx, set_union(c->cx, *kept, owned), needed));
  return place(c, &e->join.scope, after, is_tail);
}

static void release_after(Counter *c, Expr **e, VarSet dead) {
  if (!dead.count) return;
  Block block = {0};
  Expr *result = name_result(c, &block, *e);
  add_releases(c, &block, dead, NULL);
  *e = block_end(&block, result);
}

// It runs later, on objects that its buffers keep alive, so it must only borrow. A conditional that
// always holds keeps it apart from the releases that follow.
static VarSet place_ordered(Counter *c, Expr **e, VarSet after) {
  Expr *part = *e, *always = ir_bool(c->cx, true);
  Expr *never = ir_prim(c->cx, part->at, PRIM_UNREACHABLE, 0, NULL);
  always->type = type_of(c->cx, KIND_TRUE);
  never->type = type_of(c->cx, 0);
  c->kernel->ordered = *e = ir_if(c->cx, part->at, always, part, never);
  (*e)->type = ir_type(part);
  VarSet kept = needed_throughout(c, *e, *e, after);
  place(c, &(*e)->branch.then, kept, false);
  release_after(c, e, set_difference(c->cx, kept, after));
  return kept;
}

static VarSet place_for(Counter *c, Expr **place_of_loop, VarSet after) {
  Expr *e = *place_of_loop;
  VarSet kept = needed_throughout(c, e, e->loop.body, after);
  for (int i = 0; i < e->arg_count; i++) kept = set_union(c->cx, kept, roots_of(e->args[i]));
  place(&(Counter){c->cx, c->function, e->loop.kernel}, &e->loop.body, kept, false);
  release_after(c, place_of_loop, set_difference(c->cx, kept, after));
  return kept;
}

static VarSet place(Counter *c, Expr **e, VarSet after, bool is_tail) {
  if (c->kernel && c->kernel->ordered == *e) return place_ordered(c, e, after);
  switch ((*e)->kind) {
  case EXPR_CONST: return after;
  case EXPR_VAR: return place_result(c, e, after);
  case EXPR_PRIM:
  case EXPR_CALL: return place_operation(c, e, after, is_tail);
  case EXPR_JUMP: return place_operation(c, e, *(VarSet *)(*e)->jump.label->scratch, is_tail);
  case EXPR_LET: return place_let(c, e, after, is_tail);
  case EXPR_IF: return place_if(c, *e, after, is_tail);
  case EXPR_JOIN: return place_join(c, *e, after, is_tail);
  case EXPR_FOR: return place_for(c, e, after);
  case EXPR_LAMBDA:
  case EXPR_LETREC: break;
  }
  g_assert_not_reached();
}

void count_references(Ctx *cx, Program *program) {
  decide_ownership(cx, program, true);
  open_dying_records(cx, program);
  decide_ownership(cx, program, false);
  FOR_EACH (Function *, function, program->functions) {
    Counter c = {cx, function, NULL};
    ir_walk(function->body, forget_label, NULL);
    VarSet needed = place(&c, &function->body, (VarSet){0}, true);
    Gathering params = {.cx = cx};
    for (int i = 0; i < function->params.count; i++)
      gather_owned(function->params.vars[i], &params);
    release_before(&c, &function->body, set_difference(cx, params.set, needed));
  }
}
