// Runs both sides of a rule on unknown operands: with induction to prove it, and within bounds to
// refute it. A counterexample counts only once its own text has been run.
#include "verify/prove.h"

#include "normalize/normalize.h"
#include "syntax/read.h"
#include "verify/induction.h"

enum { EFFORT = 100000, PROOF_FUEL = 2500000, SEARCH_FUEL = 400000, MOST_CANDIDATES = 12 };
enum { PATTERN, REPLACEMENT, SIDES };

// One instance of a rule.
typedef struct {
  Ctx *cx;
  const Rule *rule;
  GArray *variables;
  int repeats;
  const Lambda *sides[SIDES], *given;
  const Lambda *head; // the function that the pattern calls, if it is one of the prelude
  bool runs_replacement_first;
  Value **args;
  const char *texts[SIDES]; // of a counterexample
  const char *counterexample;
  int candidates;
} Claim;

typedef struct {
  Claim *claim;
  const Lambda *code;
  Value *value; // NULL if it fails
} Side;

typedef struct {
  bool fuses, peels_last, hides_helpers, hides_sources, runs_replacement_first, multiplies;
} Strategy;

static const Strategy strategies[] = {{.hides_helpers = true},
                                      {.fuses = true},
                                      {.fuses = false},
                                      {.fuses = true, .runs_replacement_first = true},
                                      {.peels_last = true},
                                      {.fuses = true, .hides_sources = true},
                                      {.fuses = true, .multiplies = true}};

// ---- Running the two sides ----

// A stream means the list of its elements.
static bool run_side(Machine *m, void *data) {
  Side *side = data;
  const Claim *claim = side->claim;
  Value *value = call_lambda(m, side->code, side->code->clauses->params.count, claim->args);
  if (claim->head && claim->head->role == ROLE_STREAM)
    value = call_library(m, "%collect", 1, &value);
  side->value = value;
  return true;
}

static void make_operands(Machine *m, Claim *claim) {
  int count = (int)claim->variables->len;
  bool is_internal = claim->rule->pattern->list.items[0]->symbol.name[0] == '%';
  Kinds kinds = m->input_kinds | (is_internal && m->goal == GOAL_PROOF ? KIND_UNSET : 0);
  claim->args = FRESH_ARRAY(m, Value *, count);
  for (int i = 0; i < count; i++) claim->args[i] = value_fresh(m, kinds, false);
  m->path.excused = ~0U;
  if (claim->given && value_is(m, call_lambda(m, claim->given, count, claim->args), KIND_FALSE))
    path_impossible(m);
}

static bool sides_agree(Machine *m, Claim *claim) {
  Side sides[SIDES] = {{claim, claim->sides[PATTERN], NULL},
                       {claim, claim->sides[REPLACEMENT], NULL}};
  for (int turn = 0; turn < SIDES; turn++) {
    int side = turn ^ claim->runs_replacement_first;
    m->path.excused = side == PATTERN ? EXCUSE_MISUSE | EXCUSE_OVERFLOW : 0;
    // A lemma is proved by induction: its function is unfolded once, and further calls use it.
    m->unfolds = side == PATTERN && claim->rule->is_lemma ? claim->head : NULL;
    attempt(m, run_side, &sides[side]);
  }
  if (!sides[PATTERN].value || !sides[REPLACEMENT].value)
    return sides[PATTERN].value == sides[REPLACEMENT].value;
  return values_match(m, sides[PATTERN].value, sides[REPLACEMENT].value, COMPARE_SAME);
}

// ---- Proof ----

static bool holds_on_path(Machine *m, void *claim) {
  make_operands(m, claim);
  return unless_impossible(m, sides_agree(m, claim));
}

static const Lambda *head_of(Ctx *cx, const Rule *rule) {
  const Var *head = prelude_function(cx, rule->pattern->list.items[0]->symbol.name);
  return head ? head->library : NULL;
}

static GHashTable *find_lemmas(Ctx *cx) {
  GHashTable *lemmas = g_hash_table_new(NULL, NULL);
  FOR_EACH (const Rule *, rule, rules_load(cx)->built_in) {
    // The machine's lists can be joined, which is what the lemma of %cons-all says of it.
    if (!rule->is_lemma || is_symbol(rule->pattern->list.items[0], "%cons-all")) continue;
    g_autoptr(GArray) variables = rule_variables(rule, 0);
    Lemma lemma = {rule->given ? rule_function(cx, variables, 0, rule->given) : NULL,
                   rule_function(cx, variables, 0, rule->replacement)};
    g_hash_table_insert(lemmas, (void *)head_of(cx, rule), arena_copy(cx, &lemma, sizeof lemma));
  }
  return lemmas;
}

// A procedure that is no operand itself came from inside one.
static bool note_functions(Machine *m, void *data) {
  Claim *claim = ((void **)data)[0];
  GPtrArray *functions = ((void **)data)[1];
  guint direct = 0, count = claim->variables->len;
  make_operands(m, claim);
  for (guint i = 0; i < count; i++)
    direct += g_hash_table_contains(m->called, claim->args[i]->term);
  for (guint i = 0; i < count; i++)
    if (direct < g_hash_table_size(m->called) ||
        g_hash_table_contains(m->called, claim->args[i]->term))
      g_ptr_array_add(functions, (void *)g_array_index(claim->variables, Capture, i).name);
  return true;
}

// With `functions`, procedures are total and are listed there. Without, they may fail.
static bool find_proof(Claim *claim, GPtrArray *functions) {
  g_autoptr(GHashTable) lemmas = find_lemmas(claim->cx);
  g_autoptr(Machine) m = machine_new(claim->cx, GOAL_PROOF, (Budget){EFFORT, 0});
  m->lemmas = lemmas;
  m->knows_streams = claim->rule->phase != PHASE_USER;
  m->functions_fail = !functions;
  for (const Strategy *s = strategies; s < strategies + G_N_ELEMENTS(strategies); s++) {
    if (m->knows_streams ? s->multiplies : s->hides_sources) continue;
    m->fuel = PROOF_FUEL;
    m->s->hides_products = !s->multiplies;
    m->hides_helpers = s->hides_helpers;
    m->fuses = s->fuses;
    m->peels_last = s->peels_last;
    m->hides_sources = s->hides_sources;
    claim->runs_replacement_first = s->runs_replacement_first;
    if (!on_all_paths(m, holds_on_path, claim)) continue;
    m->fuel = PROOF_FUEL;
    if (functions) on_all_paths(m, note_functions, (void *[]){claim, functions});
    return true;
  }
  return false;
}

// ---- Refutation ----

static void write_instance(Machine *m, GString *out, const Claim *claim, const Datum *datum) {
  const Params *params = &claim->sides[PATTERN]->clauses->params;
  for (int i = 0; is_pattern_variable(datum) && i < params->count; i++)
    if (is_symbol(datum, params->vars[i]->name)) {
      write_value(m, out, claim->args[i]);
      return;
    }
  if (datum->kind != DATUM_LIST || !datum->list.count || datum->list.tail ||
      pattern_literal(datum)) {
    datum_write(out, datum);
    return;
  }
  for (int i = 0; i < datum->list.count; i++)
    write_instance(m, g_string_append_c(out, i ? ' ' : '('), claim, datum->list.items[i]);
  g_string_append_c(out, ')');
}

static void write_sides(Machine *m, void *data) {
  Claim *claim = data;
  for (int side = 0; side < SIDES; side++) {
    g_autoptr(GString) text = g_string_new(NULL);
    const Datum *part = side == PATTERN ? claim->rule->pattern : claim->rule->replacement;
    write_instance(m, text, claim, rule_expand(claim->cx, claim->variables, claim->repeats, part));
    claim->texts[side] = arena_printf(claim->cx, "%s", text->str);
  }
}

typedef struct {
  Side side;
  GString *result;
} Trial;

static void write_result(Machine *m, void *data) {
  Trial *trial = data;
  write_value(m, g_string_append(trial->result, "gives "), trial->side.value);
}

static bool run_trial(Machine *m, void *data) {
  Trial *trial = data;
  Fault fault = attempt(m, run_side, &trial->side);
  if (m->path.unknowns || m->path.segments || m->path.is_guessing || trial->result->len)
    return false;
  if (fault) g_string_append(trial->result, fault == FAULT_OVERFLOW ? "overflows" : "fails");
  return fault || with_example(m, write_result, trial) == SATISFIABLE;
}

// What a side does, in words, or NULL if the machine cannot tell for sure.
static const char *outcome_of(Claim *claim, int side) {
  Ctx *cx = claim->cx;
  const char *text = claim->texts[side];
  const Datum *forms = read_source(cx, source_new(cx, "example", text, strlen(text), true));
  const Lambda *code = normalize_template(cx, &(Datum){.kind = DATUM_LIST}, forms->list.items[0]);
  g_autoptr(Machine) m = machine_new(cx, GOAL_SEARCH, (Budget){EFFORT, SEARCH_FUEL});
  g_autoptr(GString) result = g_string_new(NULL);
  m->path.excused = side == PATTERN ? EXCUSE_MISUSE | EXCUSE_OVERFLOW : 0;
  if (!code || !on_all_paths(m, run_trial, &(Trial){{claim, code, NULL}, result})) return NULL;
  return result->len ? arena_printf(cx, "%s", result->str) : NULL;
}

static bool is_no_counterexample(Machine *m, void *data) {
  Claim *claim = data;
  make_operands(m, claim);
  if (sides_agree(m, claim) || with_example(m, write_sides, claim) != SATISFIABLE) return true;
  const char *wanted = outcome_of(claim, PATTERN),
             *got = wanted ? outcome_of(claim, REPLACEMENT) : NULL;
  if (!got || g_str_equal(wanted, got)) return ++claim->candidates < MOST_CANDIDATES;
  claim->counterexample = arena_printf(claim->cx, "%s %s, but %s %s", claim->texts[PATTERN], wanted,
                                       claim->texts[REPLACEMENT], got);
  return false;
}

// Short lists of integers make the plainest examples, so they come first.
static void find_counterexample(Claim *claim) {
  const Kinds plain = KINDS_INT | KINDS_LIST | KINDS_BOOL | KIND_PROCEDURE | KIND_VECTOR |
                      KIND_STRING | KIND_CHAR | KIND_BYTES;
  const Kinds all = plain | KINDS_NUMBER | KIND_IMPROPER | KIND_SYMBOL | KIND_BOX;
  const struct {
    int longest;
    Kinds kinds;
  } stages[] = {{1, plain}, {2, plain}, {4, plain}, {3, all}};
  g_autoptr(Machine) m = machine_new(claim->cx, GOAL_SEARCH, (Budget){EFFORT, 0});
  m->knows_streams = claim->rule->phase != PHASE_USER;
  m->samples_floats = true;
  m->most_forks = MOST_CANDIDATES;
  claim->runs_replacement_first = false;
  for (size_t i = 0; i < G_N_ELEMENTS(stages) && !claim->counterexample; i++) {
    m->fuel = SEARCH_FUEL;
    m->longest_input = stages[i].longest;
    m->input_kinds = stages[i].kinds;
    claim->candidates = 0;
    search_paths(m, is_no_counterexample, claim);
  }
}

// ---- Whole rules ----

static bool state_claim(Ctx *cx, const Rule *rule, int repeats, Claim *claim) {
  GArray *variables = rule_variables(rule, repeats);
  arena_own(cx, variables, (GDestroyNotify)g_array_unref);
  int errors = cx->errors;
  *claim = (Claim){cx, rule, variables, repeats, .head = head_of(cx, rule)};
  claim->sides[PATTERN] = rule_function(cx, variables, repeats, rule->pattern);
  claim->sides[REPLACEMENT] = rule_function(cx, variables, repeats, rule->replacement);
  if (rule->given) claim->given = rule_function(cx, variables, repeats, rule->given);
  return cx->errors == errors;
}

RuleVerdict prove_rule(Ctx *cx, const Rule *rule) {
  RuleVerdict verdict = {rule->is_trusted ? RULE_AXIOM : RULE_PROVED, NULL, arena_list(cx)};
  for (int repeats = 0; repeats < rule_instances(rule) && verdict.result <= RULE_AXIOM; repeats++) {
    Claim claim;
    if (!state_claim(cx, rule, repeats, &claim)) return (RuleVerdict){.result = RULE_MALFORMED};
    if (rule->is_trusted || find_proof(&claim, verdict.functions)) continue;
    find_counterexample(&claim);
    verdict.counterexample = claim.counterexample;
    verdict.result = claim.counterexample ? RULE_REFUTED : RULE_UNKNOWN;
  }
  return verdict;
}

bool makes_no_new_calls(Ctx *cx, const Rule *rule) {
  Claim claim;
  for (int repeats = 0; repeats < rule_instances(rule); repeats++)
    if (!state_claim(cx, rule, repeats, &claim) || !find_proof(&claim, NULL)) return false;
  return true;
}
