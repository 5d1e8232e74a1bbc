// Matches rules against calls and replaces them, in place and in the order of evaluation.
//
// An inner call of a pattern matches a variable that is bound to such a call. That call then moves
// to the place of the outermost one, which moving_obstacle has to allow.
#include "rewrite/describe.h"
#include "rewrite/engine.h"
#include "support/diagnostic.h"

// ---- Bindings ----

static void add_binding(Var *var, void *cx) { var->scratch = NEW((Ctx *)cx, Binding); }

static void index_node(Expr *e, void *cx) {
  ir_binders(e, add_binding, cx);
  if (!ir_is_prim(e, PRIM_UNBOX) && !ir_is_prim(e, PRIM_SET_BOX)) return;
  if (e->args[0]->kind == EXPR_VAR && !e->args[0]->var->library)
    ((Binding *)e->args[0]->var->scratch)->accesses++;
}

void index_bindings(Ctx *cx, Expr *e) {
  ir_count_uses(e);
  ir_walk(e, index_node, cx);
}

bool takes_operand(const Expr *e, const Var *var) {
  for (int i = 0; i < e->arg_count; i++)
    if (e->args[i]->kind == EXPR_VAR && e->args[i]->var == var) return true;
  return false;
}

// ---- Patterns ----

static const char *head_name(const Expr *e) {
  if (e->kind == EXPR_PRIM) return prim_row(e->prim.id)->name;
  if (e->kind == EXPR_CALL && e->call.spreads) return "apply";
  return library_callee(e) ? e->args[0]->var->name : NULL;
}

static bool same_constant(const Datum *a, const Datum *b) {
  if (a->kind != b->kind) return false;
  g_autoptr(GString) left = g_string_new(NULL), right = g_string_new(NULL);
  datum_write(left, a);
  datum_write(right, b);
  return g_string_equal(left, right);
}

static bool capture(Match *match, const char *name, int repeat, Expr *atom) {
  for (guint i = 0; i < match->captures->len; i++) {
    const Capture *earlier = &g_array_index(match->captures, Capture, i);
    if (earlier->name == name && earlier->repeat == repeat) return same_atom(earlier->atom, atom);
  }
  g_array_append_vals(match->captures, &(Capture){name, repeat, atom}, 1);
  return true;
}

static bool match_call(Match *match, const Datum *pattern, Expr *e, int repeat);

static bool match_operand(Match *match, const Datum *pattern, Expr *atom, int repeat) {
  if (is_pattern_variable(pattern)) return capture(match, pattern->symbol.name, repeat, atom);
  const Datum *literal = pattern_literal(pattern);
  if (literal || atom->kind == EXPR_CONST)
    return literal && atom->kind == EXPR_CONST && same_constant(literal, atom->constant);
  if (atom->var->library) return is_symbol(pattern, atom->var->name);
  if (pattern->kind != DATUM_LIST || !atom->var->value) return false;
  g_ptr_array_add(match->absorbed, atom->var);
  return match_call(match, pattern, atom->var->value, repeat);
}

static bool match_call(Match *match, const Datum *pattern, Expr *e, int repeat) {
  const char *head = head_name(e);
  if (!head || !is_symbol(pattern->list.items[0], head) || e->regroups) return false;
  int skipped = e->kind == EXPR_CALL && !e->call.spreads;
  int given = e->arg_count - skipped, wanted = pattern->list.count - 1;
  bool repeats = wanted >= 2 && is_repeated(pattern, wanted - 1);
  int fixed = repeats ? wanted - 2 : wanted;
  if (given < fixed || given > fixed + (repeats ? MOST_REPEATS : 0)) return false;
  if (repeats) match->repeats = given - fixed;
  for (int i = 0; i < given; i++)
    if (!match_operand(match, pattern->list.items[1 + MIN(i, fixed)], e->args[skipped + i],
                       i < fixed ? repeat : i - fixed))
      return false;
  return true;
}

// ---- Firing ----

// A sink that a fusion rule failed to absorb builds a container that might have been saved.
static void note_outcome(Engine *engine, const Match *match, bool fires) {
  if (engine->phase != PHASE_FUSION) return;
  FOR_EACH (const Var *, var, match->absorbed) {
    void *at = origin_key(var->value->at);
    if (call_role(var->value) != ROLE_SINK) continue;
    if (fires)
      g_hash_table_remove(engine->obstacles, at);
    else if (match->obstacle.reason)
      g_hash_table_insert(engine->obstacles, at,
                          arena_copy(engine->cx, &match->obstacle, sizeof(Obstacle)));
  }
}

static bool is_allowed(Engine *engine, Match *match) {
  for (guint i = 0; i < match->absorbed->len && !match->obstacle.reason; i++)
    match->obstacle = moving_obstacle(engine, match->absorbed->pdata[i]);
  const Datum *guard = match->rule->guard;
  bool allowed = !match->obstacle.reason && (!guard || guard_holds(engine, match, guard));
  note_outcome(engine, match, allowed);
  return allowed;
}

static void release_operands(const Expr *e) {
  for (int i = 0; i < e->arg_count; i++)
    if (e->args[i]->kind == EXPR_VAR) e->args[i]->var->uses--;
}

static void blank_out(Ctx *cx, Expr *let) {
  let->let.params = NULL;
  let->let.value = ir_void(cx);
}

static void remove_absorbed(Engine *engine, const Match *match) {
  release_operands(match->root);
  FOR_EACH (const Var *, var, match->absorbed) {
    int position = ((const Binding *)var->scratch)->position;
    Statement *statement = &g_array_index(engine->path, Statement, position);
    release_operands(var->value);
    blank_out(engine->cx, statement->let);
    statement->fx = NULL;
  }
}

static void note_work(Expr *e, void *needs_simplifying) {
  *(bool *)needs_simplifying |=
      (e->kind == EXPR_CALL && !library_callee(e)) || ir_is_prim(e, PRIM_CHECK);
}

static Expr *fire(Engine *engine, Match *match) {
  Ctx *cx = engine->cx;
  Rule *rule = match->rule;
  Expr *replacement = NULL;
  if (--engine->fuel < 0)
    diag_error(cx, match->root->at ? match->root->at->span : rule->pattern->span,
               "rewriting does not end here: the rule `%s` keeps firing", rule->name);
  else
    replacement = rule_instantiate(cx, rule, match->captures, match->repeats, match->root->at);
  engine->failed = !replacement;
  if (!replacement) return NULL;
  index_bindings(cx, replacement);
  describe_rewrite(cx, rule, match->root, replacement);
  remove_absorbed(engine, match);
  engine->needs_simplifying |= engine->phase <= PHASE_ALGEBRA;
  ir_walk(replacement, note_work, &engine->needs_simplifying);
  engine->fired = true;
  return replacement;
}

// The replacement that the first rule to match `e` gives, or NULL.
static Expr *rewrite_call(Engine *engine, Expr *e, Expr *let) {
  const char *head = engine->failed ? NULL : head_name(e);
  Rule *rule = head ? g_hash_table_lookup(engine->rules->by_head[engine->phase], head) : NULL;
  for (; rule; rule = rule->next) {
    g_autoptr(GArray) captures = g_array_new(false, false, sizeof(Capture));
    g_autoptr(GPtrArray) absorbed = g_ptr_array_new();
    Match match = {rule, e, let, captures, .absorbed = absorbed};
    if (match_call(&match, rule->pattern, e, -1) && is_allowed(engine, &match))
      return fire(engine, &match);
  }
  return NULL;
}

// ---- The walk ----

static void rewrite_block(Engine *engine, Expr **slot);

static void rewrite_nested(Engine *engine, Expr **slot, bool is_region, const Enclosing *returns) {
  const Engine outer = *engine;
  engine->branch = ++engine->next_id;
  if (is_region) engine->region = engine->branch;
  engine->returns_from = returns;
  rewrite_block(engine, slot);
  engine->region = outer.region;
  engine->branch = outer.branch;
  engine->returns_from = outer.returns_from;
}

static void rewrite_lambda(Engine *engine, Lambda *lambda, Expr *let) {
  const Enclosing enclosing = {let, engine->returns_from};
  for (int i = 0; i < lambda->clause_count; i++)
    rewrite_nested(engine, &lambda->clauses[i].body, true, &enclosing);
}

// A replacement that is an atom leaves its variable as another name for that.
static void resolve_alias(Expr *atom) {
  while (atom->kind == EXPR_VAR && atom->var->value && ir_is_atom(atom->var->value))
    *atom = *atom->var->value;
}

static void rewrite_inside(Engine *engine, Expr *e, Expr *let) {
  const Enclosing *returns = let ? NULL : engine->returns_from;
  resolve_alias(e);
  for (int i = 0; i < e->arg_count; i++) resolve_alias(e->args[i]);
  if (e->kind == EXPR_LAMBDA) {
    rewrite_lambda(engine, e->lambda, let);
  } else if (e->kind == EXPR_IF) {
    rewrite_nested(engine, &e->branch.then, false, returns);
    rewrite_nested(engine, &e->branch.otherwise, false, returns);
  } else if (e->kind == EXPR_JOIN) {
    rewrite_nested(engine, &e->join.scope, false, returns);
    rewrite_nested(engine, &e->join.label->body, true, returns);
  } else if (e->kind == EXPR_FOR) {
    rewrite_nested(engine, &e->loop.body, true, NULL);
  }
}

static void pass_statement(Engine *engine, Expr *let) {
  Var *var = ir_let_var(let);
  const Expr *value = let->let.value;
  if (var && ir_is_atom(value)) {
    if (value->kind == EXPR_VAR) value->var->uses += var->uses - 1;
    blank_out(engine->cx, let);
  } else if (var) {
    Binding *binding = var->scratch;
    *binding = (Binding){(int)engine->path->len, engine->region, engine->branch, binding->accesses};
  }
  if (!ir_is_atom(let->let.value)) g_array_append_vals(engine->path, &(Statement){let, NULL}, 1);
}

static Expr *splice_before(Expr *let, Expr *replacement) {
  Block block = {0};
  let->let.value = block_splice(&block, replacement);
  if (ir_let_var(let)) ir_let_var(let)->value = let->let.value;
  return block_end(&block, let);
}

static void rewrite_block(Engine *engine, Expr **slot) {
  guint start = engine->path->len;
  while (slot) {
    Expr *e = *slot;
    if (e->kind == EXPR_LETREC) {
      for (int i = 0; i < e->letrec.count; i++)
        rewrite_lambda(engine, e->letrec.lambdas[i]->lambda, NULL);
      slot = &e->letrec.body;
      continue;
    }
    Expr *let = e->kind == EXPR_LET ? e : NULL, *value = let ? let->let.value : e;
    rewrite_inside(engine, value, let);
    Expr *replacement = rewrite_call(engine, value, let);
    if (replacement) {
      *slot = let ? splice_before(let, replacement) : replacement;
    } else {
      if (let) pass_statement(engine, let);
      slot = let ? &let->let.body : NULL;
    }
  }
  g_array_set_size(engine->path, start);
}

void apply_rules(Engine *engine, Expr **e) {
  index_bindings(engine->cx, *e);
  rewrite_block(engine, e);
}
