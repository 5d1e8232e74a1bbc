// Why a phase ends. Its measure is a list of counts of calls, compared in order, and then the
// recursive path order. Operands are atoms, so a rule that repeats a variable copies no call.
//
// A count is taken if no rule that is left raises it and some lower it; those rules are then done.
// The rest must move the call that they match inward, which the path order sees.
#include "verify/prove.h"

typedef struct {
  const Rule *rule;
  GHashTable *gains; // from "NAME/ARITY" to how many more calls the replacement has
} Instance;

typedef struct {
  GHashTable *gains;
  int sign;
} Counting;

static void count_one(const Counting *counting, const char *call) {
  void *key = (void *)g_intern_string(call);
  int gain = GPOINTER_TO_INT(g_hash_table_lookup(counting->gains, key)) + counting->sign;
  g_hash_table_insert(counting->gains, key, GINT_TO_POINTER(gain));
}

static void count_call(Expr *e, void *data) {
  const Counting *counting = data;
  const Var *callee = e->kind == EXPR_CALL && e->args[0]->kind == EXPR_VAR ? e->args[0]->var : NULL;
  const char *name = e->kind == EXPR_PRIM        ? prim_row(e->prim.id)->name
                     : callee && e->call.spreads ? "apply"
                     : callee && callee->library ? callee->name
                                                 : NULL;
  if (!name) return;
  g_autofree char *text =
      g_strdup_printf("%s/%d", name, e->arg_count - (callee && !e->call.spreads));
  count_one(counting, text);
  // Those with a literal or a library name in some place are counted too. A variable may turn out
  // to be one.
  for (int i = 0; i < e->arg_count; i++) {
    const Expr *operand = e->args[i];
    g_autofree char *with_literal = g_strdup_printf("%s, literal %d", text, i);
    bool is_fixed = operand->kind == EXPR_CONST || (i > 0 && operand->var->library);
    if (is_fixed || (counting->sign > 0 && !operand->var->value)) count_one(counting, with_literal);
  }
}

static void add_instances(Ctx *cx, const Rule *rule, GPtrArray *instances) {
  for (int repeats = 0; repeats < rule_instances(rule); repeats++) {
    g_autoptr(GArray) variables = rule_variables(rule, repeats);
    Instance instance = {rule, arena_map(cx)};
    for (int sign = -1; sign <= 1; sign += 2) {
      Lambda *side =
          rule_function(cx, variables, repeats, sign < 0 ? rule->pattern : rule->replacement);
      if (!side) continue;
      ir_count_uses(side->clauses->body);
      ir_walk(side->clauses->body, count_call, &(Counting){instance.gains, sign});
    }
    g_ptr_array_add(instances, arena_copy(cx, &instance, sizeof instance));
  }
}

static int gain_of(const Instance *instance, const char *call) {
  return GPOINTER_TO_INT(g_hash_table_lookup(instance->gains, call));
}

static bool is_never_raised(const GPtrArray *instances, const char *call) {
  FOR_EACH (const Instance *, instance, instances)
    if (gain_of(instance, call) > 0) return false;
  return true;
}

// The first in the alphabet, so that the measure is the same on each run.
static const char *next_count(const GPtrArray *instances) {
  const char *best = NULL;
  FOR_EACH (const Instance *, instance, instances) {
    GHashTableIter calls;
    g_hash_table_iter_init(&calls, instance->gains);
    for (void *call; g_hash_table_iter_next(&calls, &call, NULL);)
      if (gain_of(instance, call) < 0 && is_never_raised(instances, call) &&
          (!best || g_strcmp0(call, best) < 0))
        best = call;
  }
  return best;
}

// ---- The path order, in which the heads of the patterns rank above all else ----

static bool is_call(const Datum *d) { return d->kind == DATUM_LIST && d->list.count > 0; }

static bool is_same(const Datum *a, const Datum *b) {
  g_autoptr(GString) left = g_string_new(NULL), right = g_string_new(NULL);
  datum_write(left, a);
  datum_write(right, b);
  return g_string_equal(left, right);
}

static bool is_inside(const Datum *part, const Datum *whole) {
  for (int i = 1; is_call(whole) && i < whole->list.count; i++)
    if (is_same(part, whole->list.items[i]) || is_inside(part, whole->list.items[i])) return true;
  return false;
}

static bool is_below(const GPtrArray *instances, const Datum *term, const Datum *pattern) {
  if (!is_call(term) || is_inside(term, pattern)) return true;
  bool is_a_head = false;
  FOR_EACH (const Instance *, instance, instances)
    is_a_head |= is_same(term->list.items[0], instance->rule->pattern->list.items[0]);
  for (int i = 0; i < term->list.count; i++)
    if (!is_below(instances, term->list.items[i], pattern)) return false;
  if (!is_a_head) return true;
  if (!is_same(term->list.items[0], pattern->list.items[0]) ||
      term->list.count != pattern->list.count)
    return false;
  // Operands are compared from the last, which is where a stream's source stands.
  for (int i = term->list.count - 1; i > 0; i--)
    if (!is_same(term->list.items[i], pattern->list.items[i]))
      return is_inside(term->list.items[i], pattern->list.items[i]);
  return false;
}

bool find_measure(Ctx *cx, const GPtrArray *rules, Phase phase, GString *out) {
  GPtrArray *instances = arena_list(cx);
  FOR_EACH (const Rule *, rule, rules)
    if (rule->phase == phase && !rule->is_lemma) add_instances(cx, rule, instances);
  int counts = 0;
  for (const char *call; (call = next_count(instances)); counts++)
    for (guint i = instances->len; i-- > 0;)
      if (gain_of(instances->pdata[i], call) < 0) g_ptr_array_remove_index(instances, i);
  bool ends = true;
  FOR_EACH (const Instance *, instance, instances) {
    if (is_below(instances, instance->rule->replacement, instance->rule->pattern)) continue;
    g_string_append_printf(out, "%s%s", ends ? "no measure is lowered by " : ", ",
                           instance->rule->name);
    ends = false;
  }
  if (ends)
    g_string_append_printf(out, "each rule lowers %d count%s of calls%s", counts,
                           counts == 1 ? "" : "s", instances->len ? ", then the path order" : "");
  return ends;
}
