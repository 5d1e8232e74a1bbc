// From letrec* to LET and LETREC.
//
// Making a function has no effect, so each group of mutually recursive functions is bound just
// before the first form that can reach it. Every other form keeps its place. Only a variable that
// such a form can reach before its definition has run starts as %unset and is assigned later.
#include "normalize/expander.h"

typedef struct {
  Expander *x;
  Expr *first, **rest; // the bindings so far
  Items waiting; // functions whose group is not yet complete (Tarjan's stack)
  int visits;
} Order;

static Variable *defined(const Item *item, int position) {
  return variable_of(item->params->vars[position]);
}

static bool is_function(const Item *item) {
  return item->params && item->params->count == 1 && item->value->kind == EXPR_LAMBDA &&
         !defined(item, 0)->is_assigned && !item->is_read_early;
}

static void add_let(Order *o, const Params *params, Expr *value) {
  *o->rest = nested_let(o->x, params, value, NULL);
  o->rest = &(*o->rest)->let.body;
}

static bool needs_itself(const Item *item) {
  for (int i = 0; i < item->needs.count; i++)
    if (item->needs.items[i] == item) return true;
  return false;
}

static void bind_group(Order *o, Item **group, int count) {
  if (count == 1 && !needs_itself(group[0])) {
    add_let(o, group[0]->params, group[0]->value);
    return;
  }
  Ctx *cx = o->x->cx;
  Expr *letrec = *o->rest = ir_node(cx, EXPR_LETREC, group[0]->value->at, 0, NULL);
  letrec->letrec.count = count;
  letrec->letrec.vars = NEW_ARRAY(cx, Var *, count);
  letrec->letrec.lambdas = NEW_ARRAY(cx, Expr *, count);
  for (int i = 0; i < count; i++) {
    letrec->letrec.vars[i] = group[i]->params->vars[0];
    letrec->letrec.lambdas[i] = group[i]->value;
  }
  o->rest = &letrec->letrec.body;
}

static void declare_unset(Order *o, Item *item) {
  for (int i = 0; i < item->params->count; i++) {
    Variable *variable = defined(item, i);
    if (variable->may_be_unset) continue;
    variable->may_be_unset = variable->is_assigned = true;
    Params one = ir_params(o->x->cx, 1, &item->params->vars[i], NULL);
    add_let(o, &one, ir_const(o->x->cx, (Datum){.kind = DATUM_UNSET}));
  }
}

static void place_function(Order *o, Item *function);

static void place_needs(Order *o, Item *item) {
  for (int i = 0; i < item->needs.count; i++) {
    Item *needed = item->needs.items[i];
    if (needed->is_placed) continue;
    if (!is_function(needed)) {
      declare_unset(o, needed);
      continue;
    }
    if (!needed->visit) place_function(o, needed);
    if (!needed->is_placed) item->lowest_visit = MIN(item->lowest_visit, needed->lowest_visit);
  }
}

static void place_function(Order *o, Item *function) {
  int height = o->waiting.count;
  function->visit = function->lowest_visit = ++o->visits;
  ARRAY_ADD(o->x->cx, &o->waiting, function);
  place_needs(o, function);
  if (function->lowest_visit < function->visit) return;
  bind_group(o, o->waiting.items + height, o->waiting.count - height);
  while (o->waiting.count > height) o->waiting.items[--o->waiting.count]->is_placed = true;
}

static void assign_definition(Order *o, const Item *item) {
  Expander *x = o->x;
  Params values = ir_params(x->cx, item->params->count, item->params->vars, NULL);
  for (int i = 0; i < values.count; i++)
    values.vars[i] = &new_variable(x, values.vars[i]->name)->var;
  add_let(o, &values, item->value);
  for (int i = 0; i < values.count; i++)
    add_let(o, NULL,
            nested_assignment(x, item->value->at, ir_var(x->cx, NULL, item->params->vars[i]),
                              ir_var(x->cx, NULL, values.vars[i])));
}

Expr *order_body(Expander *x, Body *body) {
  Order o = {.x = x};
  o.rest = &o.first;
  Item **items = body->items.items, *last = items[body->items.count - 1];
  for (Item **item = items; *item != last; item++) {
    if (is_function(*item)) continue;
    place_needs(&o, *item);
    if ((*item)->params && (*item)->params->count > 0 && defined(*item, 0)->may_be_unset)
      assign_definition(&o, *item);
    else
      add_let(&o, (*item)->params, (*item)->value);
    (*item)->is_placed = true;
  }
  for (Item **item = items; *item != last; item++)
    if (!(*item)->is_placed) place_function(&o, *item);
  *o.rest = last->value;
  return o.first;
}
