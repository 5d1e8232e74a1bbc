// The scopes that a flow is compiled into, and the values that pass between its forms.
#include "normalize/flow.h"

// ---- Scopes ----

Flow flow_inner(Flow *f, Making making) {
  Flow *maker = making == MADE_EACH_TIME ? NULL : f->maker ? f->maker : f;
  return (Flow){.x = f->x, .span = f->span, .name = f->name, .maker = maker};
}

void flow_bind(Flow *f, Syntax formals, Syntax expression) {
  syntax_add(f->x, &f->formals, formals);
  syntax_add(f->x, &f->operands, expression);
}

SyntaxList flow_variables(Flow *f, int count) {
  SyntaxList variables = {0};
  while (variables.count < count)
    syntax_add(f->x, &variables, syntax_fresh(f->x, f->span, "value"));
  return variables;
}

static SyntaxList bind_several(Flow *f, int count, Syntax expression) {
  SyntaxList variables = flow_variables(f, count);
  flow_bind(f, syntax_list(f->x, f->span, variables), expression);
  return variables;
}

Syntax flow_name(Flow *f, Syntax expression) { return bind_several(f, 1, expression).items[0]; }

Syntax flow_close(Flow *f, Syntax body) {
  for (int i = f->formals.count - 1; i >= 0; i--) {
    Syntax formals = f->formals.items[i], operand = f->operands.items[i];
    body = syntax_is_list(formals)
               ? syntax(f->x, formals->span, "(let-values ([~ ~]) ~)", formals, operand, body)
               : syntax(f->x, formals->span, "(call-with-values (λ () ~) (λ ~ ~))", operand,
                        formals, body);
  }
  return body;
}

Syntax flow_credit(Flow *f, Syntax call) { return syntax_credit(f->x, call, f->name, NULL); }

// ---- Making values ----

// A list with no spare capacity, so that adding to one copy of it leaves the others as they are.
static SyntaxList slice(SyntaxList list, int from, int to) {
  return from == to ? (SyntaxList){0} : (SyntaxList){list.items + from, to - from, to - from};
}

Values values_known(SyntaxList variables) {
  return (Values){.known = slice(variables, 0, variables.count)};
}

Values values_pending(Syntax expression, int count) {
  return (Values){.pending = expression, .pending_count = count};
}

Values values_one(Flow *f, Syntax expression) {
  return values_known(bind_several(f, 1, expression));
}

Values values_from_list(Flow *f, Syntax list) { return (Values){.more = flow_name(f, list)}; }

// ---- Using them ----

int values_count(Values v) {
  return v.pending ? v.pending_count : v.more ? UNKNOWN_COUNT : v.known.count;
}

Values values_settle(Flow *f, Values v) {
  if (!v.pending) return v;
  if (v.pending_count != UNKNOWN_COUNT)
    return values_known(bind_several(f, v.pending_count, v.pending));
  Syntax list = syntax_fresh(f->x, f->span, "values");
  flow_bind(f, list, v.pending);
  return (Values){.more = list};
}

Syntax values_expression(Flow *f, Values v) {
  if (v.pending) return v.pending;
  if (v.more) return FLOW_SYNTAX(f, "(%apply values ~@ ~)", v.known, v.more);
  return v.known.count == 1 ? v.known.items[0] : FLOW_SYNTAX(f, "(%values ~@)", v.known);
}

static Syntax consed(Flow *f, SyntaxList items, Syntax tail) {
  for (int i = items.count - 1; i >= 0; i--)
    tail = FLOW_SYNTAX(f, "(cons ~ ~)", items.items[i], tail);
  return tail;
}

Syntax values_list(Flow *f, Values v) {
  return consed(f, v.known, v.more ? v.more : FLOW_SYNTAX(f, "'()"));
}

SyntaxList values_exactly(Flow *f, Values v, int count) {
  v = values_settle(f, v);
  if (values_count(v) == count) return v.known;
  Syntax list = flow_name(f, values_list(f, v));
  Syntax checked = FLOW_SYNTAX(f, "(%exactly-values ~d ~)", count, list);
  Values all = values_from_list(f, syntax_credit(f->x, checked, f->name, v.hint));
  return values_reveal(f, all, count).known;
}

Values values_append(Flow *f, Values front, Values back) {
  if (values_count(back) == 0) return front;
  if (front.more) {
    front.more =
        flow_name(f, FLOW_SYNTAX(f, "(%append-values ~ ~)", front.more, values_list(f, back)));
    return front;
  }
  SyntaxList known = {0};
  syntax_add_all(f->x, &known, front.known);
  syntax_add_all(f->x, &known, back.known);
  back.known = slice(known, 0, known.count);
  return back;
}

Values values_reveal(Flow *f, Values v, int count) {
  while (v.known.count < count) {
    Syntax more = v.more ? v.more : FLOW_SYNTAX(f, "'()");
    Syntax next = FLOW_SYNTAX(f, "(%next-value ~ ~d ~d)", more, count, v.known.count);
    Values first = values_one(f, syntax_credit(f->x, next, f->name, v.hint));
    first.more = flow_name(f, FLOW_SYNTAX(f, "(cdr ~)", more));
    v = values_append(f, values_known(v.known), first);
  }
  return v;
}

Values values_front(Values v, int count) { return values_known(slice(v.known, 0, count)); }

Values values_after(Values v, int count) {
  v.known = slice(v.known, count, v.known.count);
  return v;
}
