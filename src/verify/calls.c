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
  for (int i = 0; i < count; i++) {
    // It might call a procedure that it is given, or change an object.
    if (m->goal == GOAL_PROOF && (args[i]->lambda || (args[i]->cell && !args[i]->is_input)))
      path_cut(m);
    operands[i + 1] = value_term(m, args[i]);
  }
  g_hash_table_add(m->called, procedure->term);
  if (m->functions_fail)
    fail_unless(m, t_apply(m->s, "returns", SORT_TRUTH, count + 1, operands), FAULT_MISUSE);
  Term term = t_apply(m->s, "call", SORT_VALUE, count + 1, operands);
  Value *result = value_unknown(m, term, m->input_kinds);
  result->is_result = true;
  path_note(m, &m->path.calls,
            (Fact){procedure->term, .value = result, .detail = items_of_array(m, count, args)});
  return result;
}

// ---- What a proof cannot look into ----

typedef enum { TRAIT_KNOWN = 1, TRAIT_RECURS = 2, TRAIT_ACTS = 4 } Traits;

typedef struct {
  Machine *m;
  const Var *function;
  Traits traits;
} Survey;

static Traits traits_of(Machine *m, const Var *function);

static void survey_node(Expr *e, void *data) {
  Survey *survey = data;
  const Var *var = e->kind == EXPR_VAR ? e->var : NULL;
  if (e->kind == EXPR_LETREC || var == survey->function)
    survey->traits |= TRAIT_RECURS;
  else if (var && var->library)
    survey->traits |= traits_of(survey->m, var) & ~TRAIT_RECURS;
  else if (e->kind == EXPR_PRIM && e->prim.id != PRIM_PUSH && e->prim.id != PRIM_SET_BOX &&
           prim_row(e->prim.id)->effects & (FX_IO | FX_WRITE))
    survey->traits |= TRAIT_ACTS;
}

static Traits traits_of(Machine *m, const Var *function) {
  Survey survey = {m, function, GPOINTER_TO_INT(g_hash_table_lookup(m->traits, function))};
  if (survey.traits) return survey.traits;
  g_hash_table_insert(m->traits, (void *)function, GINT_TO_POINTER(TRAIT_ACTS)); // in a cycle
  for (int i = 0; i < function->library->clause_count; i++)
    ir_walk(function->library->clauses[i].body, survey_node, &survey);
  g_hash_table_insert(m->traits, (void *)function, GINT_TO_POINTER(survey.traits | TRAIT_KNOWN));
  return survey.traits | TRAIT_KNOWN;
}

static Value *call_by_lemma(Machine *m, const Var *function, int count, Value **args) {
  const Lemma *lemma = m->lemmas ? g_hash_table_lookup(m->lemmas, function->library) : NULL;
  if (!lemma ||
      (lemma->given && value_is(m, call_lambda(m, lemma->given, count, args), KIND_FALSE)))
    return NULL;
  return call_lambda(m, lemma->replacement, count, args);
}

// A proof cannot follow a recursion over numbers, but knows that it is a function of them.
static Value *call_in_proof(Machine *m, const Var *function, int count, Value **args) {
  Value *result = call_by_lemma(m, function, count, args);
  if (result) return result;
  bool is_concrete = true, has_list = false;
  for (int i = 0; i < count; i++) {
    if (args[i]->lambda || (args[i]->cell && !args[i]->is_input)) return NULL;
    has_list |= args[i]->is_open && args[i]->kinds & KIND_LIST;
    is_concrete &=
        args[i]->is_open && (!args[i]->number || t_known(m->s, args[i]->number, &(int64_t){0}));
  }
  Traits traits = traits_of(m, function);
  Role role = function->library->role;
  if (m->hides_sources && role == ROLE_STREAM && !g_str_equal(function->name, "%stream")) {
    Value *list = uninterpreted(m, function->name, KINDS_LIST, true, count, args);
    return call_library(m, "%stream", 1, &list);
  }
  bool is_hidden = m->hides_helpers || (traits & TRAIT_RECURS && !has_list);
  if (!is_hidden || is_concrete || role != ROLE_PLAIN || traits & TRAIT_ACTS) return NULL;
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
