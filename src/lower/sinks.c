// Recognises what a loop's body does to each variable from outside it.
#include "lower/plan.h"

// The nodes of the body whose first operand is one variable.
typedef struct {
  GPtrArray *reads, *writes, *steps; // %unbox and vector-ref; stores; %accumulate!
  int mentions; // in any place
} Uses;

static bool is_var(const Expr *atom, const Var *var) {
  return atom->kind == EXPR_VAR && atom->var == var;
}

static const Expr *definition(const Expr *atom) {
  return atom->kind == EXPR_VAR ? atom->var->value : NULL;
}

static bool is_read_of(const Expr *atom, const Var *slot) {
  const Expr *value = definition(atom);
  return ir_is_prim(value, PRIM_UNBOX) && is_var(value->args[0], slot);
}

typedef struct {
  const Var *var;
  int count;
} Mentions;

static void count_mention(Expr *e, void *data) {
  Mentions *mentions = data;
  mentions->count += is_var(e, mentions->var);
}

static Uses uses_of(const Planner *p, const Var *var) {
  Mentions mentions = {var, 0};
  ir_walk(p->loop->loop.body, count_mention, &mentions);
  Uses uses = {arena_list(p->cx), arena_list(p->cx), arena_list(p->cx), mentions.count};
  FOR_EACH (Expr *, e, p->nodes) {
    if (e->kind != EXPR_PRIM || !e->arg_count || !is_var(e->args[0], var)) continue;
    Effects effects = prim_row(e->prim.id)->effects;
    if (e->prim.id == PRIM_ACCUMULATE)
      g_ptr_array_add(uses.steps, e);
    else if (effects & FX_WRITE)
      g_ptr_array_add(uses.writes, e);
    else if (effects & FX_READ)
      g_ptr_array_add(uses.reads, e);
  }
  return uses;
}

static void add_sink(Planner *p, Sink sink, const Uses *uses) {
  g_array_append_val(p->sinks, sink);
  GPtrArray *lists[] = {uses->reads, uses->writes, uses->steps};
  for (size_t i = 0; i < G_N_ELEMENTS(lists); i++)
    FOR_EACH (Expr *, e, lists[i]) g_hash_table_add(p->explained, e);
}

// ---- Folds ----

static bool find_fold(Planner *p, Var *slot, const Uses *uses) {
  const Expr *first = uses->steps->pdata[0];
  Kinds kinds = 0;
  bool regroups = true;
  FOR_EACH (const Expr *, step, uses->steps) {
    if (fold_operator(step) != fold_operator(first)) return false;
    kinds |= step->args[1]->type->kinds;
    regroups &= step->regroups || p->cx->options.reassociate;
  }
  bool rounds = fold_operator(first) == PRIM_ADD || fold_operator(first) == PRIM_MULTIPLY;
  // A number that may even be a fraction was read from text, and is most likely an integer.
  bool expects_integers = kinds & KIND_FRACTION && kinds & KINDS_INT && !p->parses_numbers;
  if (rounds && !regroups && kinds & KIND_FLOAT && !expects_integers) {
    note_obstacle(p, "float arithmetic is not associative, so this fold runs in order",
                  "use `sum` or `reduce`, which may regroup, or compile with --reassociate");
    return false;
  }
  bool is_exact = rounds && !(regroups && kinds & KIND_FLOAT);
  if (is_exact && !(slot_type(slot)->kinds & KINDS_INT)) return false;
  if (uses->reads->len) {
    bool adds = first->prim.index == PRIM_ADD || first->prim.index == PRIM_WRAPPING_ADD;
    if (!adds || uses->steps->len > 1 || kinds & ~KINDS_INT) return false;
  }
  add_sink(p, (Sink){uses->reads->len ? SINK_SCAN : SINK_FOLD, slot, first, .is_exact = is_exact},
           uses);
  return true;
}

static bool find_reduction(Planner *p, Var *slot, const Uses *uses) {
  if (uses->reads->len != 1 || uses->writes->len != 1 || !ir_is_prim(slot->value, PRIM_BOX))
    return false;
  const Expr *stored = ((Expr *)uses->writes->pdata[0])->args[1], *call = definition(stored);
  if (!call || call->kind != EXPR_CALL || !call->regroups || stored->var->uses != 1) return false;
  const Expr *total = call->args[call->arg_count - 2];
  if (!is_read_of(total, slot) || total->var->uses != 1) return false;
  for (int i = 0; i < call->arg_count - 2; i++)
    if (!is_outer(p, call->args[i])) return false;
  // The loop takes the identity as an operand, which keeps it alive.
  Expr *identity = arena_copy(p->cx, slot->value->args[0], sizeof(Expr)), *loop = p->loop;
  Expr **args = NEW_ARRAY(p->cx, Expr *, loop->arg_count + 1);
  for (int i = 0; i < loop->arg_count; i++) args[i] = loop->args[i];
  args[loop->arg_count++] = identity;
  loop->args = args;
  add_sink(p, (Sink){SINK_REDUCE, slot, call, .identity = identity}, uses);
  return true;
}

// ---- Assignments on the way out ----

static void add_node(Expr *e, void *found) { g_hash_table_add(found, e); }

// Adds the nodes after which `e`, whose value is the body's, can only give #f.
static void find_exits(Expr *e, GHashTable *found) {
  if (type_is(ir_type(e), KIND_FALSE) && !ir_may_jump(e)) {
    ir_walk(e, add_node, found);
  } else if (e->kind == EXPR_LET) {
    find_exits(ir_last(e), found);
  } else if (e->kind == EXPR_IF) {
    find_exits(e->branch.then, found);
    find_exits(e->branch.otherwise, found);
  } else if (e->kind == EXPR_FOR) {
    find_exits(e->loop.body, found);
  }
}

static bool find_exit(Planner *p, Var *slot, const Uses *uses) {
  GHashTable *exits = arena_map(p->cx);
  find_exits(p->loop->loop.body, exits);
  FOR_EACH (const Expr *, write, uses->writes) {
    if (!g_hash_table_contains(exits, write)) return false;
  }
  add_sink(p, (Sink){.kind = SINK_EXIT, .var = slot}, uses);
  return true;
}

// ---- The best so far: (when (or (unset? best) (< key best)) (set! best key) (set! witness x))
// ----

static bool is_only_read(const Expr *atom, const Var *slot) {
  return is_read_of(atom, slot) && atom->var->uses == 1;
}

// The comparison that decides `test`, once the slot is set. Counts the reads that this explains.
static const Expr *comparison_in(const Expr *test, const Var *slot, guint *reads) {
  const Expr *value = definition(test);
  if (!value || test->var->uses != 1) return NULL;
  *reads = 1;
  if (value->kind == EXPR_IF) {
    const Expr *is_unset = definition(value->args[0]);
    if (!ir_is_prim(is_unset, PRIM_IS) || is_unset->prim.index != KIND_UNSET) return NULL;
    if (!is_only_read(is_unset->args[0], slot) || !ir_is_atom(value->branch.then)) return NULL;
    if (value->branch.then->type->kinds != KIND_TRUE) return NULL;
    *reads = 2;
    value = ir_last(value->branch.otherwise);
  }
  return ir_is_prim(value, PRIM_LESS) ? value : NULL;
}

static bool is_in_chain(const Expr *chain, const Expr *node) {
  for (; chain->kind == EXPR_LET; chain = chain->let.body)
    if (chain->let.value == node) return true;
  return chain == node;
}

typedef struct {
  const Expr *write, *test;
} Guard;

static void find_guard(Expr *e, void *data) {
  Guard *guard = data;
  if (e->kind == EXPR_IF && is_in_chain(e->branch.then, guard->write)) guard->test = e;
}

// The branch may do nothing but assign slots that the loop never reads.
static bool only_sets_witnesses(const Planner *p, const Expr *chain, const Var *key) {
  for (;; chain = chain->let.body) {
    const Expr *e = chain->kind == EXPR_LET ? chain->let.value : chain;
    if (!ir_is_atom(e) && !ir_is_prim(e, PRIM_CONS)) {
      if (!ir_is_prim(e, PRIM_SET_BOX) || !is_outer(p, e->args[0]) || !e->args[0]->var->is_slot)
        return false;
      if (e->args[0]->var != key && uses_of(p, e->args[0]->var).mentions != 1) return false;
    }
    if (chain->kind != EXPR_LET) return true;
  }
}

static bool find_best(Planner *p, Var *slot, const Uses *uses) {
  Guard guard = {uses->writes->pdata[0], NULL};
  ir_walk(p->loop->loop.body, find_guard, &guard);
  guint reads = 0;
  const Expr *less = guard.test ? comparison_in(guard.test->args[0], slot, &reads) : NULL;
  if (!less || uses->writes->len != 1 || uses->reads->len != reads) return false;
  bool seeks_largest = is_only_read(less->args[0], slot);
  const Expr *key = less->args[seeks_largest], *chain = guard.test->branch.then;
  if (!is_only_read(less->args[!seeks_largest], slot) || key->kind != EXPR_VAR) return false;
  if (!is_var(guard.write->args[1], key->var) || !only_sets_witnesses(p, chain, slot)) return false;
  if (!ir_is_atom(guard.test->branch.otherwise) || guard.test->type->kinds & KIND_FALSE)
    return false;
  for (guint i = 0; i < p->sinks->len; i++)
    if (g_array_index(p->sinks, Sink, i).kind == SINK_BEST) return false;
  add_sink(p, (Sink){SINK_BEST, slot, less, .seeks_largest = seeks_largest}, uses);
  FOR_EACH (Expr *, e, p->nodes) {
    if (!ir_is_prim(e, PRIM_SET_BOX) || e == guard.write || !is_in_chain(chain, e)) continue;
    Uses witness = uses_of(p, e->args[0]->var);
    add_sink(p, (Sink){.kind = SINK_WITNESS, .var = e->args[0]->var}, &witness);
  }
  return true;
}

static void find_last(Planner *p, Var *slot, const Uses *uses) {
  if (uses->reads->len || !(slot_type(slot)->kinds & KIND_UNSET)) return;
  FOR_EACH (const Expr *, write, uses->writes) {
    if (write->args[1]->type->kinds & KIND_UNSET) return;
  }
  add_sink(p, (Sink){.kind = SINK_LAST, .var = slot}, uses);
}

static void find_slot_sink(Planner *p, Var *slot, const Uses *uses) {
  if (!uses->writes->len && !uses->steps->len) {
    FOR_EACH (Expr *, read, uses->reads) g_hash_table_add(p->explained, read);
  } else if (!uses->writes->len) {
    find_fold(p, slot, uses);
  } else if (!uses->steps->len && !g_hash_table_contains(p->explained, uses->writes->pdata[0])) {
    if (!find_exit(p, slot, uses) && !find_reduction(p, slot, uses)) find_best(p, slot, uses);
  }
}

// ---- Vectors ----

static bool all_are(const GPtrArray *nodes, PrimId id) {
  FOR_EACH (const Expr *, e, nodes) {
    if (e->prim.id != id) return false;
  }
  return true;
}

static bool is_invariant(const Planner *p, const Expr *atom) {
  if (is_outer(p, atom)) return true;
  const Expr *value = definition(atom);
  if (!value || value->kind != EXPR_PRIM || prim_row(value->prim.id)->effects & ~FX_FAIL)
    return false;
  for (int i = 0; i < value->arg_count; i++)
    if (!is_invariant(p, value->args[i])) return false;
  return true;
}

// Whether the atom is the loop's index, perhaps plus a number that the loop does not change.
static bool is_own_index(const Planner *p, const Expr *atom) {
  if (is_var(atom, p->loop->loop.index)) return true;
  const Expr *sum = is_outer(p, atom) ? NULL : definition(atom);
  if (!sum) return false;
  if (ir_is_prim(sum, PRIM_CHECK)) return is_own_index(p, sum->args[0]);
  if (!ir_is_prim(sum, PRIM_ADD) && !ir_is_prim(sum, PRIM_WRAPPING_ADD)) return false;
  return (is_invariant(p, sum->args[0]) && is_own_index(p, sum->args[1])) ||
         (is_invariant(p, sum->args[1]) && is_own_index(p, sum->args[0]));
}

static bool find_store(Planner *p, Var *vector, const Uses *uses) {
  const Expr *write = uses->writes->pdata[0];
  if (uses->writes->len != 1 || !is_in_chain(p->loop->loop.body, write)) return false;
  if (vector->type->wild || type_content_kinds(vector->type, KIND_VECTOR) & KINDS_COUNTED)
    return false;
  if (!is_own_index(p, write->args[1])) return false;
  FOR_EACH (const Expr *, read, uses->reads) {
    if (read->prim.id != PRIM_VECTOR_REF || !is_var(read->args[1], write->args[1]->var))
      return false;
  }
  add_sink(p, (Sink){SINK_STORE, vector, .step = write, .is_updated = uses->reads->len}, uses);
  return true;
}

static void find_vector_sink(Planner *p, Var *vector, const Uses *uses) {
  bool only_written = uses->mentions == (int)uses->writes->len && vector->type->site_count == 1;
  if (only_written && all_are(uses->writes, PRIM_PUSH)) {
    bool is_dense = uses->mentions == 1 &&
                    is_in_chain(p->loop->loop.body, uses->writes->pdata[0]) &&
                    !(p->loop->type->kinds & KIND_FALSE);
    add_sink(p, (Sink){SINK_COLLECT, vector, .is_dense = is_dense}, uses);
  } else if (only_written && all_are(uses->writes, PRIM_TALLY) &&
             type_vector_layouts(vector->type) == 1 << WEFT_I64) {
    add_sink(p, (Sink){.kind = SINK_TALLY, .var = vector}, uses);
  } else if (all_are(uses->writes, PRIM_VECTOR_SET)) {
    find_store(p, vector, uses);
  }
}

void find_sinks(Planner *p) {
  FOR_EACH (Var *, var, p->free) {
    if (!var->is_slot && var->type->kinds != KIND_VECTOR) continue;
    Uses uses = uses_of(p, var);
    if (var->is_slot)
      find_slot_sink(p, var, &uses);
    else if (uses.writes->len)
      find_vector_sink(p, var, &uses);
  }
  // Only now is it known which slots are no witnesses.
  FOR_EACH (Var *, var, p->free) {
    if (!var->is_slot) continue;
    Uses uses = uses_of(p, var);
    if (uses.writes->len && !uses.steps->len &&
        !g_hash_table_contains(p->explained, uses.writes->pdata[0]))
      find_last(p, var, &uses);
  }
}
