// Effect inference, from the leaves up.
//
// What is done to a variable's value is kept as a touch until its binding is reached. A touch of an
// object made there is then forgotten, one of a parameter stays in the function's summary for each
// call to fill in, and any other becomes a touch of something unknown.
#include "rewrite/effects.h"

#include "rewrite/evident.h"
#include "rewrite/pipelines.h"
#include "rewrite/survey.h"

typedef struct {
  Fx fx;
  int round; // in which it was last worked out
  bool is_open, is_final;
} ClauseEffects;

struct Analyser {
  Ctx *cx;
  GHashTable *clauses; // Clause to ClauseEffects
  GHashTable *streams; // the call of a stream to the Fx of running it
  GPtrArray *tentative; // the ClauseEffects that the outermost query has reached
  int round, depth;
  bool saw_cycle, grew;
  bool has_active_sequences;
  bool in_stage; // walking the definition of a stream or sink
  bool is_provisional; // rules may still change the streams that are being looked at
};

Analyser *analyser_new(Ctx *cx, bool has_active_sequences) {
  Analyser *a = NEW(cx, Analyser);
  *a = (Analyser){cx, arena_map(cx), arena_map(cx), arena_list(cx),
                  .has_active_sequences = has_active_sequences};
  return a;
}

void forget_streams(Analyser *a) { g_hash_table_remove_all(a->streams); }

// ---- Sets of effects ----

static void touch_unknown(Fx *fx, TouchKind how, Kinds kinds) {
  if (how == TOUCH_CALL) fx->bits |= FX_UNKNOWN;
  if (how == TOUCH_READ) fx->reads |= kinds;
  if (how == TOUCH_WRITE) fx->writes |= kinds;
}

static void add_touch(Fx *fx, Touch touch) {
  for (Touch *old = fx->touches; old < fx->touches + fx->touch_count; old++) {
    if (old->var != touch.var || old->how != touch.how) continue;
    old->kinds |= touch.kinds;
    if (old->argument_count != touch.argument_count) old->argument_count = -1;
    return;
  }
  if (fx->touch_count < MAX_TOUCHES)
    fx->touches[fx->touch_count++] = touch;
  else // not even a private variable is safe from a touch that had to be forgotten
    fx->bits |= FX_UNKNOWN;
}

static void merge_unnamed(Fx *fx, const Fx *more) {
  fx->bits |= more->bits;
  fx->reads |= more->reads;
  fx->writes |= more->writes;
}

static void merge(Fx *fx, const Fx *more) {
  merge_unnamed(fx, more);
  for (int i = 0; i < more->touch_count; i++) add_touch(fx, more->touches[i]);
}

static bool same_effects(const Fx *a, const Fx *b) {
  bool same = a->bits == b->bits && a->reads == b->reads && a->writes == b->writes &&
              a->touch_count == b->touch_count;
  for (int i = 0; same && i < a->touch_count; i++)
    same = a->touches[i].kinds == b->touches[i].kinds &&
           a->touches[i].argument_count == b->touches[i].argument_count;
  return same;
}

static void leave_scope(Var *var, void *data) {
  Fx *fx = data;
  for (int i = fx->touch_count - 1; i >= 0; i--) {
    Touch touch = fx->touches[i];
    if (touch.var != var) continue;
    fx->touches[i] = fx->touches[--fx->touch_count];
    if (!is_fresh(var)) touch_unknown(fx, touch.how, touch.kinds);
  }
}

// The atom that `atom` is another name for.
static Expr *original(Expr *atom) {
  while (atom->kind == EXPR_VAR && atom->var->value) {
    Expr *value = atom->var->value;
    if (!ir_is_atom(value) && !ir_is_prim(value, PRIM_CHECK)) break;
    atom = ir_is_atom(value) ? value : value->args[0];
  }
  return atom;
}

static void add_called(Analyser *a, Fx *fx, Expr *atom, int count);

// Does to the value of `atom` what `touch` says.
static void touch_atom(Analyser *a, Fx *fx, Expr *atom, Touch touch) {
  atom = original(atom);
  if (touch.how == TOUCH_CALL) {
    add_called(a, fx, atom, touch.argument_count);
  } else if (atom->kind == EXPR_VAR && touch.kinds & evident_kinds(atom)) {
    touch.var = atom->var;
    add_touch(fx, touch);
  }
}

// ---- Functions ----

static void walk(Analyser *a, Fx *fx, Expr *e);

// A stage's own state is nobody else's concern, and a stream's own input is a file that it opened.
// All that shows of a prelude function that never returns is how it ends the program.
static Fx body_effects(Analyser *a, const Clause *clause, const Lambda *library) {
  Role role = library ? library->role : ROLE_PLAIN;
  bool was_in_stage = a->in_stage;
  if (library) a->in_stage = role == ROLE_STREAM || role == ROLE_SINK;
  Fx fx = {0};
  walk(a, &fx, clause->body);
  if (role == ROLE_STREAM || role == ROLE_SINK) {
    if (fx.bits & FX_UNKNOWN)
      fx.bits = (fx.bits & ~FX_UNKNOWN) | FX_FAIL | (a->has_active_sequences ? FX_INPUT : 0);
    if (role == ROLE_STREAM && fx.bits & (FX_IO | FX_RAISE))
      fx.bits = (fx.bits & ~(FX_IO | FX_RAISE)) | FX_FAIL;
    fx.writes = 0;
  } else if (library && evident_count(clause->body) == COUNT_NONE) {
    fx = (Fx){.bits = FX_FAIL | (fx.bits & FX_RAISE) | (fx.bits & FX_EXIT ? FX_EXIT | FX_IO : 0)};
  }
  a->in_stage = was_in_stage;
  return fx;
}

static void refine(Analyser *a, ClauseEffects *known, const Clause *clause, const Lambda *library) {
  known->round = a->round;
  known->is_open = true;
  a->depth++;
  Fx before = known->fx, body = body_effects(a, clause, library);
  merge(&known->fx, &body);
  a->grew |= !same_effects(&before, &known->fx);
  a->depth--;
  known->is_open = false;
}

// Recursive functions start with no effects, and are gone over until none gains any.
static const Fx *clause_effects(Analyser *a, const Clause *clause, const Lambda *library) {
  ClauseEffects *known = g_hash_table_lookup(a->clauses, clause);
  if (!known) {
    g_hash_table_insert(a->clauses, (void *)clause, known = NEW(a->cx, ClauseEffects));
    g_ptr_array_add(a->tentative, known);
  }
  a->saw_cycle |= known->is_open;
  if (known->is_final) return &known->fx;
  if (a->depth > 0) {
    if (known->round != a->round) refine(a, known, clause, library);
    return &known->fx;
  }
  do {
    a->round++;
    a->saw_cycle = a->grew = false;
    refine(a, known, clause, library);
  } while (a->saw_cycle && a->grew);
  FOR_EACH (ClauseEffects *, reached, a->tentative) reached->is_final = true;
  g_ptr_array_set_size(a->tentative, 0);
  return &known->fx;
}

typedef struct {
  Expr **args; // NULL if they are not known
  const Var *skipped;
} Arguments;

static int position_in(const Params *params, const Var *var) {
  for (int i = 0; i < params->count; i++)
    if (params->vars[i] == var) return i;
  return var == params->rest ? params->count : -1;
}

static void add_clause(Analyser *a, Fx *fx, const Clause *clause, const Lambda *library,
                       Arguments given) {
  const Fx summary = *clause_effects(a, clause, library);
  merge_unnamed(fx, &summary);
  for (const Touch *touch = summary.touches; touch < summary.touches + summary.touch_count;
       touch++) {
    int i = position_in(&clause->params, touch->var);
    if (i < 0) {
      add_touch(fx, *touch);
    } else if (given.args && i < clause->params.count) {
      if (given.args[i]->kind != EXPR_VAR || given.args[i]->var != given.skipped)
        touch_atom(a, fx, given.args[i], *touch);
    } else if (library || !a->in_stage) { // a stage's own lambda only calls its `emit`
      touch_unknown(fx, touch->how, touch->kinds);
    }
  }
}

// Adds the effects of the evident function `callee` on `count` arguments, or on any if that is -1.
static void add_function(Analyser *a, Fx *fx, const Expr *callee, int count, Arguments given) {
  const Expr *value = evident_value(callee);
  const Lambda *library = value->kind == EXPR_VAR ? value->var->library : NULL;
  const Lambda *source = (library ? library_summary(a->cx, value->var)->source : value)->lambda;
  const Clause *chosen = count < 0 ? NULL : ir_clause_for(source, count);
  if (chosen) {
    add_clause(a, fx, chosen, library, given);
    // A stage that is given the function wants one value of it.
    if (!given.args && !a->in_stage && evident_count(chosen->body) != 1) fx->bits |= FX_FAIL;
    return;
  }
  if (library || !a->in_stage) fx->bits |= FX_FAIL;
  for (int i = 0; count < 0 && i < source->clause_count; i++)
    add_clause(a, fx, &source->clauses[i], library, (Arguments){0});
}

static void add_call(Analyser *a, Fx *fx, Expr *call, const Var *skipped) {
  Expr *callee = original(call->args[0]);
  int count = call->call.spreads ? -1 : call->arg_count - 1;
  if (evident_lambda(callee)) {
    add_function(a, fx, callee, count, (Arguments){call->args + 1, skipped});
    return;
  }
  add_called(a, fx, callee, count);
  for (int i = 1; a->in_stage && i < call->arg_count; i++)
    if (evident_lambda(call->args[i])) add_latent_effects(a, fx, call->args[i]);
}

static void add_stream(Analyser *a, Fx *fx, Expr *call) {
  Fx *known = g_hash_table_lookup(a->streams, call), run = {0};
  if (!known) add_call(a, &run, call, NULL);
  if (!known && !a->is_provisional && a->depth == 0)
    g_hash_table_insert(a->streams, call, arena_copy(a->cx, &run, sizeof run));
  merge(fx, known ? known : &run);
}

// A stream that a stage's operand returns counts with that operand, and one that a consumer shares
// counts with the loop that it comes from.
static bool is_counted_elsewhere(const Analyser *a, const Var *stream) {
  const Expr *value = stream->value;
  return stream->name == shared_stream_name ||
         (a->in_stage && value && value->kind == EXPR_CALL && !library_callee(value));
}

// A choice among atoms, such as that of an optional argument and its default.
static bool is_choice(const Expr *e) {
  return e && e->kind == EXPR_IF && (ir_is_atom(e->branch.then) || is_choice(e->branch.then)) &&
         (ir_is_atom(e->branch.otherwise) || is_choice(e->branch.otherwise));
}

static void add_choice(Analyser *a, Fx *fx, Expr *e, int count) {
  if (ir_is_atom(e)) {
    add_called(a, fx, e, count);
  } else {
    add_choice(a, fx, e->branch.then, count);
    add_choice(a, fx, e->branch.otherwise, count);
  }
}

static void add_called(Analyser *a, Fx *fx, Expr *atom, int count) {
  atom = original(atom);
  Expr *value = atom->kind == EXPR_VAR ? atom->var->value : NULL;
  if (evident_lambda(atom)) {
    add_function(a, fx, atom, count, (Arguments){0});
  } else if (atom->kind == EXPR_CONST) {
    fx->bits |= FX_FAIL;
  } else if (value && call_role(value) == ROLE_STREAM) {
    add_stream(a, fx, value);
  } else if (is_choice(value)) {
    add_choice(a, fx, value, count);
  } else if (!is_counted_elsewhere(a, atom->var)) {
    add_touch(fx, (Touch){atom->var, TOUCH_CALL, 0, count});
  }
}

void add_latent_effects(Analyser *a, Fx *fx, Expr *atom) { add_called(a, fx, atom, -1); }

void add_stage_effects(Analyser *a, Fx *fx, Expr *call, const Var *source) {
  a->is_provisional = true;
  add_call(a, fx, call, source);
  a->is_provisional = false;
}

// ---- Expressions ----

static void add_prim(Analyser *a, Fx *fx, Expr *e) {
  unsigned effects = prim_effects(e);
  if (effects & FX_OPENS) {
    effects &= ~FX_IO;
    fx->bits |= FX_INPUT;
  }
  fx->bits |= e->prim.id == PRIM_BLACK_BOX ? FX_OPAQUE : effects & (FX_FAIL | FX_RAISE | FX_IO);
  if (never_returns(e) && effects & FX_IO) fx->bits |= FX_EXIT;
  for (int i = 0; effects & FX_READ_ANY && i < e->arg_count; i++)
    if (evident_value(e->args[i])->kind != EXPR_CONST) fx->reads = KINDS_ANY;
  if (!e->arg_count) return;
  bool is_field = e->prim.id == PRIM_STRUCT_REF || e->prim.id == PRIM_STRUCT_SET;
  Kinds kinds = is_field ? KIND_STRUCT : prim_param(prim_row(e->prim.id), 0)->kinds;
  if (effects & FX_READ) touch_atom(a, fx, e->args[0], (Touch){.how = TOUCH_READ, .kinds = kinds});
  if (effects & FX_WRITE)
    touch_atom(a, fx, e->args[0], (Touch){.how = TOUCH_WRITE, .kinds = kinds});
}

// Whoever is handed a stream runs it, so one that `e` returns counts as run.
static void add_result(Analyser *a, Fx *fx, Expr *e) {
  const Expr *value = evident_value(e);
  bool is_stream = call_role(value) == ROLE_STREAM || (a->in_stage && value->kind == EXPR_LAMBDA);
  if (is_stream) add_latent_effects(a, fx, &(Expr){.kind = EXPR_VAR, .var = &(Var){.value = e}});
}

static void walk_scope(Analyser *a, Fx *fx, Expr *binder, Expr *scope) {
  walk(a, fx, scope);
  ir_binders(binder, leave_scope, fx);
}

static void walk(Analyser *a, Fx *fx, Expr *e) {
  switch (e->kind) {
  case EXPR_CONST:
  case EXPR_JUMP: break;
  case EXPR_VAR:
  case EXPR_LAMBDA: add_result(a, fx, e); break;
  case EXPR_PRIM: add_prim(a, fx, e); break;
  case EXPR_CALL: add_call(a, fx, e, NULL); break;
  case EXPR_IF:
    walk(a, fx, e->branch.then);
    walk(a, fx, e->branch.otherwise);
    break;
  case EXPR_LET:
    walk_scope(a, fx, e, e->let.body);
    add_effects(a, fx, e->let.value);
    break;
  case EXPR_LETREC: walk(a, fx, e->letrec.body); break;
  case EXPR_JOIN:
    walk_scope(a, fx, e, e->join.label->body);
    walk(a, fx, e->join.scope);
    break;
  case EXPR_FOR: walk_scope(a, fx, e, e->loop.body); break;
  }
}

void add_effects(Analyser *a, Fx *fx, Expr *e) {
  if (!ir_is_atom(e) && e->kind != EXPR_LAMBDA && call_role(e) != ROLE_STREAM) walk(a, fx, e);
}

void add_provisional_effects(Analyser *a, Fx *fx, Expr *e) {
  a->is_provisional = true;
  add_effects(a, fx, e);
  a->is_provisional = false;
}
