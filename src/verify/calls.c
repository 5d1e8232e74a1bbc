// The calls that run no body: of unknown procedures, and of prelude functions that stand for more.
#include "verify/values.h"

static Value *call_unknown(Machine *m, Value *procedure, int count, Value **args) {
  if (m->knows_streams && count == 1 && args[0]->lambda) {
    Term elements = T_APPLY(m->s, "elements", SORT_VALUE, procedure->term);
    Value *list = value_unknown(m, elements, KINDS_LIST);
    return call_value(m, call_library(m, "%stream", 1, &list), 1, args);
  }
  Term *operands = FRESH_ARRAY(m, Term, count + 1);
  operands[0] = procedure->term;
  for (int i = 0; i < count; i++) operands[i + 1] = value_term(m, args[i]);
  Term term = t_apply(m->s, "call", SORT_VALUE, count + 1, operands);
  Value *result = value_unknown(m, term, m->input_kinds);
  result->is_result = true;
  path_note(m, &m->path.calls,
            (Fact){procedure->term, .value = result, .detail = items_of_array(m, count, args)});
  return result;
}

// ---- Recursive helpers ----

typedef struct {
  const Var *function;
  GHashTable *seen;
  int depth;
  bool recurs, acts;
} Survey;

static void survey_function(Survey *survey, const Lambda *lambda);

static void survey_node(Expr *e, void *data) {
  Survey *survey = data;
  const Var *var = e->kind == EXPR_VAR ? e->var : NULL;
  survey->recurs |= survey->depth == 1 && (e->kind == EXPR_LETREC || var == survey->function);
  if (e->kind == EXPR_PRIM && e->prim.id != PRIM_PUSH && e->prim.id != PRIM_SET_BOX)
    survey->acts |= (prim_row(e->prim.id)->effects & (FX_IO | FX_WRITE)) != 0;
  if (var && var->library) survey_function(survey, var->library);
}

static void survey_function(Survey *survey, const Lambda *lambda) {
  if (!g_hash_table_add(survey->seen, (void *)lambda)) return;
  survey->depth++;
  for (int i = 0; i < lambda->clause_count; i++)
    ir_walk(lambda->clauses[i].body, survey_node, survey);
  survey->depth--;
}

static bool is_pure_recursion(Machine *m, const Var *function) {
  int known = GPOINTER_TO_INT(g_hash_table_lookup(m->recursions, function));
  if (known) return known > 1;
  g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
  Survey survey = {function, .seen = seen};
  survey_function(&survey, function->library);
  bool is = survey.recurs && !survey.acts && function->library->role == ROLE_PLAIN;
  g_hash_table_insert(m->recursions, (void *)function, GINT_TO_POINTER(1 + is));
  return is;
}

// A proof cannot follow a recursion over numbers, but knows that it is a function of them.
static Value *call_in_proof(Machine *m, const Var *function, int count, Value **args) {
  const Lambda *lemma = m->lemmas ? g_hash_table_lookup(m->lemmas, function->library) : NULL;
  if (lemma) return call_value(m, value_closure(m, lemma, NULL), count, args);
  bool is_concrete = true;
  for (int i = 0; i < count; i++) {
    if (args[i]->lambda || args[i]->cell || (args[i]->is_open && args[i]->kinds & KIND_LIST))
      return NULL;
    is_concrete &= args[i]->is_open &&
                   (!args[i]->number || t_known(m->s, args[i]->number, &(int64_t){0}));
  }
  if (is_concrete || !is_pure_recursion(m, function)) return NULL;
  return uninterpreted(m, function->name, m->input_kinds, true, count, args);
}

// ---- What a search need not look into ----

static Value *command_line(Machine *m) {
  for (const Fact *input = m->path.inputs; input; input = input->next)
    if (!input->detail) return input->value;
  Value *words = value_open(m, value_fresh(m, KIND_VECTOR, false));
  Term count = items_length(m, value_items(m, words));
  words->content = value_list(m, items_unknown(m, words->term, count, KIND_STRING));
  path_note(m, &m->path.inputs, (Fact){.value = words});
  return words;
}

static Value *call_in_search(Machine *m, const char *name) {
  if (g_str_has_prefix(name, "%print-result")) return value_of_kind(m, KIND_VOID);
  return g_str_equal(name, "current-command-line-arguments") ? command_line(m) : NULL;
}

Value *call_abstractly(Machine *m, Value *procedure, int count, Value **args) {
  if (!procedure->lambda) return call_unknown(m, procedure, count, args);
  if (!procedure->library) return NULL;
  if (m->unfolds == procedure->lambda) {
    m->unfolds = NULL;
    return NULL;
  }
  // The machine's lists can be joined whatever their lengths. rules/lemmas.rules proves this right.
  if (g_str_equal(procedure->library->name, "%cons-all")) {
    value_demand(m, args[0], KINDS_LIST);
    return value_prepend(m, value_items(m, args[0]), args[1]);
  }
  return m->goal == GOAL_PROOF ? call_in_proof(m, procedure->library, count, args)
                               : call_in_search(m, procedure->library->name);
}
