// Contification: functions that always return to the same place become labels.
//
// Every call stands in tail position of some context: a function's body, a loop's body or the
// value of a LET. Functions are decided from the inside out, and one that becomes a label merges
// its body's context into its callers', so that nested named lets become nested loops.
#include "rewrite/shape.h"

typedef struct Context {
  struct Context *merged;
  Expr **root;
  const Lambda *function; // NULL at the top level
} Context;

typedef struct CallSite {
  Expr *call;
  Context *context;
  bool is_recursive;
  struct CallSite *next;
} CallSite;

typedef struct {
  Lambda *lambda;
  Context *bodies; // of each clause
  CallSite *sites;
  bool is_open; // its own body is being walked
  bool escapes, has_loop;
  int self_references;
} Candidate;

typedef struct {
  Ctx *cx;
  Context *context;
  const Var *self;
  Candidate *self_candidate;
  bool changed;
} Contifier;

static Context *find(Context *context) {
  return context->merged ? (context->merged = find(context->merged)) : context;
}

static bool runs_clause(const CallSite *site, const Lambda *lambda, const Clause *clause) {
  const Expr *call = site->call;
  return call->kind == EXPR_CALL && ir_clause_for(lambda, call->arg_count - 1) == clause;
}

static void make_jump(Contifier *c, Expr *call, Label *label, const bool *varies) {
  int count = 0;
  for (int i = 1; i < call->arg_count; i++)
    if (!varies || varies[i - 1]) call->args[count++] = call->args[i];
  *call = *new_jump(c->cx, call->at, label, count, call->args);
  c->changed = true;
}

// The calls by which a clause starts over. A function of one clause has none unless all its calls
// of itself are such.
static GPtrArray *self_tail_calls(const Candidate *f, int index) {
  GPtrArray *calls = g_ptr_array_new();
  const Clause *clause = &f->lambda->clauses[index];
  for (const CallSite *site = f->sites; site && !clause->params.rest; site = site->next) {
    if (!site->is_recursive || !runs_clause(site, f->lambda, clause)) continue;
    if (find(site->context) == &f->bodies[index]) {
      g_ptr_array_add(calls, site->call);
    } else if (f->lambda->clause_count == 1) {
      g_ptr_array_set_size(calls, 0);
      break;
    }
  }
  return calls;
}

// A parameter that every turn passes on unchanged stays outside the loop, where its value is known.
static void make_loop(Contifier *c, Candidate *f, int index) {
  Ctx *cx = c->cx;
  Params *params = &f->lambda->clauses[index].params;
  g_autoptr(GPtrArray) calls = self_tail_calls(f, index);
  if (!calls->len) return;
  bool *varies = NEW_ARRAY(cx, bool, params->count);
  Expr **body = &f->lambda->clauses[index].body, **entry = NEW_ARRAY(cx, Expr *, params->count);
  Label *label = new_label(cx, ir_params(cx, params->count, params->vars, NULL), *body);
  int count = 0;
  for (int i = 0; i < params->count; i++) {
    FOR_EACH (const Expr *, call, calls) {
      varies[i] |= call->args[i + 1]->kind != EXPR_VAR || call->args[i + 1]->var != params->vars[i];
    }
    if (!varies[i]) continue;
    label->params.vars[count] = params->vars[i];
    params->vars[i] = ir_new_var(cx, params->vars[i]->name);
    entry[count++] = ir_var(cx, NULL, params->vars[i]);
  }
  label->params.count = count;
  label->is_loop = f->has_loop = true;
  FOR_EACH (Expr *, call, calls) make_jump(c, call, label, varies);
  f->self_references -= (int)calls->len;
  *body = new_join(cx, label, new_jump(cx, f->lambda->at, label, count, entry));
}

static void make_loops(Contifier *c, Candidate *f) {
  for (int i = 0; i < f->lambda->clause_count; i++) make_loop(c, f, i);
}

// The one context that every call returns to, or NULL.
static Context *sole_continuation(const Candidate *f) {
  const Clause *clause = f->lambda->clauses;
  if (f->escapes || f->self_references || f->lambda->clause_count != 1 || clause->params.rest)
    return NULL;
  Context *sole = NULL;
  for (const CallSite *site = f->sites; site; site = site->next) {
    if (site->is_recursive) continue; // it is a jump by now
    if (!runs_clause(site, f->lambda, clause) || (sole && find(site->context) != sole)) return NULL;
    sole = find(site->context);
  }
  return sole;
}

static bool make_label(Contifier *c, Candidate *f, Expr **binding, Expr *body) {
  Context *here = find(c->context), *target = sole_continuation(f);
  if (!target || target->function != here->function) return false;
  // The program's own functions stay apart, or a long chain of them would become one.
  if (!here->function && f->lambda->name && !f->has_loop) return false;
  Label *label = new_label(c->cx, f->lambda->clauses->params, f->lambda->clauses->body);
  for (CallSite *site = f->sites; site; site = site->next)
    if (!site->is_recursive) make_jump(c, site->call, label, NULL);
  f->bodies->merged = target;
  *binding = body;
  Expr **scope = target == here ? binding : target->root;
  *scope = new_join(c->cx, label, *scope);
  return true;
}

static void visit(Expr **slot, void *data);

static void visit_in(Contifier *c, Context *context, Expr **root, const Lambda *function) {
  Context *outer = c->context;
  *context = (Context){.root = root, .function = function};
  c->context = context;
  visit(root, c);
  c->context = outer;
}

static Candidate *new_candidate(Contifier *c, Lambda *lambda) {
  Candidate *f = NEW(c->cx, Candidate);
  f->lambda = lambda;
  f->bodies = NEW_ARRAY(c->cx, Context, lambda->clause_count);
  return f;
}

static void forget(Var *var, G_GNUC_UNUSED void *data) { var->scratch = NULL; }

static void visit_function(Contifier *c, Candidate *f) {
  ir_binders(&(Expr){.kind = EXPR_LAMBDA, .lambda = f->lambda}, forget, NULL);
  f->is_open = true;
  for (int i = 0; i < f->lambda->clause_count; i++)
    visit_in(c, &f->bodies[i], &f->lambda->clauses[i].body, f->lambda);
  f->is_open = false;
}

static void visit_binding(Contifier *c, Expr **slot, Var *var, Expr *lambda, Expr **body) {
  Candidate *f = var->scratch = new_candidate(c, lambda->lambda);
  visit_function(c, f);
  visit(body, c);
  make_loops(c, f);
  if (make_label(c, f, slot, *body)) return;
  if ((*slot)->kind != EXPR_LETREC || f->self_references) return;
  Block block = {0};
  block_bind(c->cx, &block, var, lambda);
  *slot = block_end(&block, *body);
}

static void visit_cycle(Contifier *c, Expr *e) {
  for (int i = 0; i < e->letrec.count; i++)
    e->letrec.vars[i]->scratch = new_candidate(c, e->letrec.lambdas[i]->lambda);
  for (int i = 0; i < e->letrec.count; i++) visit_function(c, e->letrec.vars[i]->scratch);
  visit(&e->letrec.body, c);
}

static Candidate *note_reference(Contifier *c, const Expr *atom) {
  if (atom->kind != EXPR_VAR) return NULL;
  const Var *var = atom->var;
  Candidate *f = var == c->self ? c->self_candidate : var->library ? NULL : var->scratch;
  if (f && f->is_open) f->self_references++;
  return f;
}

static void visit_call(Contifier *c, Expr *e) {
  Candidate *f = note_reference(c, e->args[0]);
  if (f && (e->call.spreads || e->regroups)) {
    f->escapes = true;
  } else if (f) {
    f->sites =
        arena_copy(c->cx, &(CallSite){e, c->context, f->is_open, f->sites}, sizeof(CallSite));
  }
  for (int i = 1; i < e->arg_count; i++) visit(&e->args[i], c);
}

static void visit_apart(Contifier *c, Expr **root) {
  visit_in(c, NEW(c->cx, Context), root, c->context->function);
}

static void visit(Expr **slot, void *data) {
  Contifier *c = data;
  Expr *e = *slot;
  ir_binders(e, forget, NULL);
  switch (e->kind) {
  case EXPR_VAR: {
    Candidate *f = note_reference(c, e);
    if (f) f->escapes = true;
    break;
  }
  case EXPR_LAMBDA: visit_function(c, new_candidate(c, e->lambda)); break;
  case EXPR_CALL: visit_call(c, e); break;
  case EXPR_LET:
    if (ir_let_var(e) && e->let.value->kind == EXPR_LAMBDA) {
      visit_binding(c, slot, ir_let_var(e), e->let.value, &e->let.body);
    } else {
      visit_apart(c, &e->let.value);
      visit(&e->let.body, c);
    }
    break;
  case EXPR_LETREC:
    if (e->letrec.count == 1)
      visit_binding(c, slot, e->letrec.vars[0], e->letrec.lambdas[0], &e->letrec.body);
    else
      visit_cycle(c, e);
    break;
  case EXPR_FOR:
    visit(&e->args[0], c);
    visit_apart(c, &e->loop.body);
    break;
  case EXPR_CONST:
  case EXPR_PRIM:
  case EXPR_IF:
  case EXPR_JOIN:
  case EXPR_JUMP: ir_children(e, visit, c); break;
  }
}

bool contify(Ctx *cx, Expr **e, Var *self) {
  Contifier c = {.cx = cx, .context = &(Context){.root = e}, .self = self};
  if (self) {
    c.self_candidate = new_candidate(&c, (*e)->lambda);
    visit_function(&c, c.self_candidate);
    make_loops(&c, c.self_candidate);
  } else {
    visit(e, &c);
  }
  return c.changed;
}
