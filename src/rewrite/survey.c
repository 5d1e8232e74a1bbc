// Gives each variable a slot, counts its uses, and prepares prelude functions for inlining.
#include "rewrite/survey.h"

#include "rewrite/evident.h"
#include "rewrite/shape.h"

typedef struct {
  Place place; // first, so that the scratch is also a Place
  const Expr *chain; // the first LET of the chain that binds it
  int reads, sets;
} Binding;

typedef struct {
  Ctx *cx;
  Region *region;
  const Expr *chain;
  int nodes;
} Surveyor;

static Binding *new_binding(Surveyor *s) {
  Binding *binding = NEW(s->cx, Binding);
  *binding = (Binding){{s->region, s->region->slot_count++, .walked = -1}, .chain = s->chain};
  return binding;
}

static void place_var(Var *var, void *surveyor) {
  var->scratch = new_binding(surveyor);
  var->uses = 0;
  var->value = NULL;
}

static Binding *binding_of(const Expr *atom) {
  return atom->kind == EXPR_VAR && !atom->var->library ? atom->var->scratch : NULL;
}

static void visit(Expr **slot, void *data);

static void visit_region(Surveyor *s, const Params *params, Expr **body) {
  Region *outer = s->region;
  s->region = NEW(s->cx, Region);
  s->region->depth = outer->depth + 1;
  for (int i = 0; i < params->count; i++) place_var(params->vars[i], s);
  if (params->rest) place_var(params->rest, s);
  visit(body, s);
  s->region = outer;
}

// One assignment that follows the box's creation in a straight line, before any read, only
// supplies its first value late.
static void note_assignment(Surveyor *s, const Expr *statement) {
  Binding *box = ir_is_prim(statement, PRIM_SET_BOX) ? binding_of(statement->args[0]) : NULL;
  if (box && box->chain == s->chain && box->place.region == s->region && !box->reads && !box->sets)
    box->sets = 1;
}

static void visit_let(Surveyor *s, Expr *e) {
  visit(&e->let.value, s);
  note_assignment(s, e->let.value);
  if (e->let.params && e->let.params->rest) {
    visit_region(s, e->let.params, &e->let.body);
    return;
  }
  ir_binders(e, place_var, s);
  Var *var = ir_let_var(e);
  if (var) var->value = e->let.value;
  if (e->let.body->kind == EXPR_LET)
    visit_let(s, e->let.body);
  else
    visit(&e->let.body, s);
  if (!var || !ir_is_prim(var->value, PRIM_BOX)) return;
  Binding *box = var->scratch;
  box->place.is_fixed_box = var->uses == box->reads + box->sets;
}

static void visit_jump(const Expr *e) {
  const Label *label = e->jump.label;
  Place *place = label->scratch;
  place->jumps++;
  place->walked = -1;
  for (int i = 0; i < e->arg_count; i++) {
    const Expr *next = evident_value(e->args[i]);
    if (ir_is_prim(next, PRIM_CDR) && next->args[0]->kind == EXPR_VAR &&
        next->args[0]->var == label->params.vars[i])
      place->walked = i;
  }
}

static void visit_join(Surveyor *s, Expr *e) {
  Label *label = e->join.label;
  Place *place = label->scratch = new_binding(s);
  visit(&e->join.scope, s);
  int entries = place->jumps;
  visit_region(s, &label->params, &label->body);
  label->is_loop = place->jumps > entries;
  if (place->jumps != entries + 1) place->walked = -1;
}

static void note_indexing(const Expr *e) {
  Binding *list = binding_of(e->args[0]), *index = binding_of(e->args[1]);
  if (list && index && list->place.region->depth < index->place.region->depth)
    index->place.indexed = e->args[0];
}

static void note_operands(const Expr *e) {
  if (ir_is_prim(e, PRIM_LIST_ELEMENT)) note_indexing(e);
  if (ir_is_prim(e, PRIM_UNBOX) && binding_of(e->args[0])) binding_of(e->args[0])->reads++;
  if (e->kind != EXPR_CALL || (call_role(e) == ROLE_PLAIN && !e->call.spreads)) return;
  for (int i = 1; i < e->arg_count; i++)
    if (binding_of(e->args[i])) binding_of(e->args[i])->place.is_piped = true;
}

static void visit(Expr **slot, void *data) {
  Surveyor *s = data;
  Expr *e = *slot;
  s->nodes++;
  switch (e->kind) {
  case EXPR_VAR: e->var->uses++; return;
  case EXPR_LAMBDA:
    for (int i = 0; i < e->lambda->clause_count; i++)
      visit_region(s, &e->lambda->clauses[i].params, &e->lambda->clauses[i].body);
    return;
  case EXPR_LET: {
    const Expr *outer = s->chain;
    s->chain = e;
    visit_let(s, e);
    s->chain = outer;
    return;
  }
  case EXPR_JOIN: visit_join(s, e); return;
  case EXPR_JUMP: visit_jump(e); break;
  case EXPR_LETREC:
    ir_binders(e, place_var, s);
    for (int i = 0; i < e->letrec.count; i++) e->letrec.vars[i]->value = e->letrec.lambdas[i];
    break;
  case EXPR_FOR:
    visit(&e->args[0], s);
    visit_region(s, &(Params){1, &e->loop.index, NULL}, &e->loop.body);
    return;
  case EXPR_PRIM:
  case EXPR_CALL: note_operands(e); break;
  case EXPR_CONST:
  case EXPR_IF: break;
  }
  ir_children(e, visit, s);
}

int survey(Ctx *cx, Expr *e) {
  Surveyor s = {.cx = cx, .region = NEW(cx, Region)};
  visit(&e, &s);
  return s.nodes;
}

// ---- Prelude functions ----

static void find_operation(Expr *e, void *found) {
  *(bool *)found |= e->kind == EXPR_VAR && e->var->library && e->var->library->role != ROLE_PLAIN;
}

Summary *library_summary(Ctx *cx, Var *function) {
  Lambda *lambda = function->library;
  if (lambda->summary) return lambda->summary;
  g_autoptr(GHashTable) renames = g_hash_table_new(NULL, NULL);
  Expr *source = ir_clone(cx, &(Expr){.kind = EXPR_LAMBDA, .lambda = lambda}, renames, NULL);
  split_letrecs(cx, &source);
  contify(cx, &source, function);
  survey(cx, source);
  lambda->summary = NEW(cx, Summary);
  *lambda->summary = (Summary){source, NEW_ARRAY(cx, ClauseSummary, lambda->clause_count), false};
  ir_walk(source, find_operation, &lambda->summary->mentions_operation);
  return lambda->summary;
}

static void enter_callees(Expr **slot, void *cx) {
  Expr *e = *slot;
  const Lambda *callee = library_callee(e);
  if (callee && !e->call.spreads) {
    const Clause *clause = ir_clause_for(callee, e->arg_count - 1);
    if (clause) library_is_recursive(cx, e->args[0]->var, (int)(clause - callee->clauses));
    for (int i = 1; i < e->arg_count; i++) enter_callees(&e->args[i], cx);
  } else if (callee) {
    for (int i = 0; i < callee->clause_count; i++) library_is_recursive(cx, e->args[0]->var, i);
  } else {
    ir_children(e, enter_callees, cx);
  }
}

bool library_is_recursive(Ctx *cx, Var *function, int clause) {
  Summary *summary = library_summary(cx, function);
  ClauseSummary *state = &summary->clauses[clause];
  if (state->visit == ENTERED) state->is_recursive = true;
  if (state->visit == UNSEEN) {
    state->visit = ENTERED;
    enter_callees(&summary->source->lambda->clauses[clause].body, cx);
    state->visit = LEFT;
  }
  return state->is_recursive;
}
