// Runs a unit on the symbolic machine, and writes down each way in which it fails.
#include "verify/defects.h"

#include "verify/values.h"

enum { EFFORT = 150000, BASE_FUEL = 500000, FUEL_PER_NODE = 400, MOST_CURRIED = 3, MOST_TRIES = 4 };

typedef struct Frame {
  const Global *function;
  const Items *args;
  const struct Frame *outer;
} Frame;

typedef struct {
  const Unit *unit;
  GHashTable *places; // from an Origin to its number plus 1
  GHashTable *owners; // from the Lambda of each function in reach to its Global
  GHashTable *reach, *passed;
  GHashTable *tries; // how often a defect at an Origin was put to the solver
  json_t *defects, *found;
  Value *calls[MOST_CURRIED + 1]; // the arguments of the unit's function, and of what it returns
} Analysis;

static const char *const kind_names[] = {[FAULT_INDEX] = "index",
                                         [FAULT_DIVIDE] = "divide-by-zero",
                                         [FAULT_EMPTY] = "empty-list",
                                         [FAULT_ASSERT] = "assert",
                                         [FAULT_OVERFLOW] = "overflow"};

const char *solver_version(void) { return Z3_get_full_version(); }

// ---- The machine's hooks ----

static bool run_global(Machine *m, void *data) {
  const Global *global = data;
  Value *value = evaluate(m, global->value, NULL, NULL);
  for (const Env *env = env_bind_values(m, NULL, global->params, value); env; env = env->next)
    path_set(m, SLOT_VALUE, env->var, env->value);
  return true;
}

// A function sees what a definition gave, less whatever may have been changed since.
static Value *global_value(Machine *m, Var *var) {
  const Analysis *analysis = m->user;
  Global *global = var->scratch;
  if (path_get(m, SLOT_VALUE, var)) return path_get(m, SLOT_VALUE, var);
  if (!g_hash_table_contains(analysis->reach, global)) path_cut(m);
  if (!is_function(global) && m->path.floor) path_cut(m);
  if (attempt(m, run_global, global)) path_impossible(m);
  Value *value = path_get(m, SLOT_VALUE, var);
  if (global->is_changed) value_forget(m, value);
  return value;
}

static void note_call(Machine *m, const Lambda *lambda, int count, Value **args) {
  const Global *function = g_hash_table_lookup(((Analysis *)m->user)->owners, lambda);
  if (!function) return;
  const Items *items = NULL;
  while (count-- > 0) {
    Value *arg = args[count];
    if (arg->cell) arg = memcpy(path_alloc(m, sizeof *arg), arg, sizeof *arg); // as it is now
    if (items || arg->kinds != KIND_UNSET) items = items_cons(m, arg, items);
  }
  m->frame = FRESH(m, Frame, function, items, m->frame);
}

static void note_place(Machine *m) {
  g_hash_table_add(((Analysis *)m->user)->passed, (void *)m->at);
}

// ---- Running the unit ----

static Value *call_with_unknowns(Machine *m, Value *procedure, Value **arguments) {
  const Clause *clause = procedure->lambda->clauses;
  const Clause *last = clause + procedure->lambda->clause_count - 1;
  while (clause < last && decide(m, fresh_term(m, SORT_TRUTH, false))) clause++;
  int count = clause->params.count;
  for (int more = 0; clause->params.rest && more < MOST_CURRIED; more++)
    count += decide(m, fresh_term(m, SORT_TRUTH, false));
  Value **args = FRESH_ARRAY(m, Value *, count);
  for (int i = 0; i < count; i++) args[i] = value_fresh(m, m->input_kinds, false);
  *arguments = value_list(m, items_of_array(m, count, args));
  return call_value(m, procedure, count, args);
}

static bool run_unit(Machine *m, void *data) {
  Analysis *analysis = data;
  const Global *first = analysis->unit->own->pdata[0];
  memset(analysis->calls, 0, sizeof analysis->calls);
  if (!is_function(first)) {
    FOR_EACH (Global *, global, analysis->unit->own) run_global(m, global);
    return true;
  }
  Value *result = global_value(m, first->params->vars[0]);
  for (int i = 0; i < MOST_CURRIED && result->lambda && !result->library; i++)
    result = call_with_unknowns(m, result, &analysis->calls[i]);
  return true;
}

// ---- Counterexamples ----

static void write_arguments(Machine *m, GString *out, const Items *args) {
  for (; args; args = args->next) write_value(m, g_string_append_c(out, ' '), args->piece.value);
  g_string_append_c(g_string_prepend_c(out, '('), ')');
}

static void add_text(json_t *object, const char *key, const GString *text) {
  g_autofree char *valid = g_utf8_make_valid(text->str, (gssize)text->len);
  if (text->len) json_object_set_new(object, key, json_string(valid));
}

// The call of the unit's function; at the top level, that of the innermost function.
static void describe_call(Machine *m, const Analysis *analysis) {
  const Global *first = analysis->unit->own->pdata[0];
  const Frame *frame = m->frame;
  g_autoptr(GString) call = g_string_new(NULL);
  if (is_function(first)) {
    g_string_append(call, first->params->vars[0]->name);
    for (Value *const *args = analysis->calls; *args; args++)
      write_arguments(m, call, (*args)->items);
  } else if (frame) {
    write_arguments(m, g_string_append(call, frame->function->value->lambda->name), frame->args);
  }
  add_text(analysis->found, "call", call);
}

static void describe_command_line(Machine *m, json_t *defect, Value *words) {
  json_t *list = json_array();
  const Items *items = value_items(m, words);
  for (int i = 0; decide(m, t_less(m->s, t_int(m->s, i), items_length(m, items))); i++) {
    g_autoptr(GString) word = g_string_new(NULL);
    Value *text = items_ref(m, items, t_int(m->s, i));
    if (value_is(m, text, KIND_STRING)) write_input_text(m, word, text);
    json_array_append_new(list, json_string(word->str));
  }
  json_object_set_new(defect, "arguments", list);
}

static void describe(Machine *m, void *data) {
  const Analysis *analysis = data;
  g_autoptr(GString) input = g_string_new(NULL), random = g_string_new(NULL);
  describe_call(m, analysis);
  for (const Fact *fact = m->path.inputs; fact; fact = fact->next) {
    g_autoptr(GString) text = g_string_new(NULL);
    bool is_random = fact->detail == prim_row(PRIM_weft_random_below);
    if (!fact->detail) {
      describe_command_line(m, analysis->found, fact->value);
    } else if (fact->detail != prim_row(PRIM_weft_read_line)) {
      write_datum(m, text, fact->value);
      if (!is_random || random->len) g_string_append_c(text, is_random ? ' ' : '\n');
    } else if (value_is(m, fact->value, KIND_STRING)) {
      write_input_text(m, text, fact->value);
      g_string_append_c(text, '\n');
    }
    g_string_prepend(is_random ? random : input, text->str);
  }
  add_text(analysis->found, "input", input);
  add_text(analysis->found, "random", random);
}

static void note_defect(Machine *m, Analysis *analysis, Fault fault) {
  json_int_t place = (json_int_t)g_hash_table_lookup(analysis->places, m->at) - 1;
  g_autofree char *key = g_strdup_printf("%" JSON_INTEGER_FORMAT " %d", place, fault);
  const json_t *old = json_object_get(analysis->defects, key);
  int tries = GPOINTER_TO_INT(g_hash_table_lookup(analysis->tries, m->at));
  if (place < 0 || json_is_true(json_object_get(old, "sure")) ||
      (old && (m->path.is_guessing || tries > MOST_TRIES)))
    return;
  g_hash_table_insert(analysis->tries, (void *)m->at, GINT_TO_POINTER(tries + 1));
  bool is_guessing = m->path.is_guessing;
  json_decref(analysis->found);
  analysis->found = json_pack("{sI ss}", "place", place, "kind", kind_names[fault]);
  Answer answer = with_example(m, describe, analysis);
  json_object_set_new(analysis->found, "sure", json_boolean(answer == SATISFIABLE && !is_guessing));
  if (answer != UNSATISFIABLE) json_object_set(analysis->defects, key, analysis->found);
}

static bool visit_path(Machine *m, void *analysis) {
  Fault fault = attempt(m, run_unit, analysis);
  if (fault && fault <= FAULT_OVERFLOW) note_defect(m, analysis, fault);
  return true;
}

// ---- The verdict ----

static void index_reach(Analysis *analysis) {
  FOR_EACH (Global *, global, analysis->unit->reach) {
    g_hash_table_add(analysis->reach, global);
    if (is_function(global) && global->unit)
      g_hash_table_insert(analysis->owners, global->value->lambda, global);
    FOR_EACH (void *, at, global->places)
      g_hash_table_insert(analysis->places, at,
                          (void *)(global_index * MOST_PLACES + at_index + 1));
  }
}

static json_t *passed_places(const Analysis *analysis) {
  json_t *passed = json_array();
  FOR_EACH (const Global *, global, analysis->unit->reach) {
    FOR_EACH (void *, at, global->places)
      if (g_hash_table_contains(analysis->passed, at))
        json_array_append_new(passed, json_integer(global_index * MOST_PLACES + at_index));
  }
  return passed;
}

json_t *find_defects(const Unit *unit, bool wants_overflow) {
  g_autoptr(GHashTable) places = g_hash_table_new(NULL, NULL),
                        owners = g_hash_table_new(NULL, NULL), reach = g_hash_table_new(NULL, NULL),
                        passed = g_hash_table_new(NULL, NULL), tries = g_hash_table_new(NULL, NULL);
  Analysis analysis = {unit, places, owners, reach, passed, tries, .defects = json_object()};
  index_reach(&analysis);
  int64_t fuel = BASE_FUEL;
  FOR_EACH (const Global *, global, unit->own) fuel += (int64_t)FUEL_PER_NODE * global->weight;
  g_autoptr(Machine) m = machine_new(unit->cx, GOAL_SEARCH, (Budget){EFFORT, fuel});
  m->hooks = (Hooks){global_value, note_call, note_place};
  m->user = &analysis;
  m->input_kinds &= ~(KIND_FLOAT | KIND_FRACTION | KIND_HANDLE | KIND_PORT | KIND_REGEXP);
  m->path.excused = EXCUSE_MISUSE | (wants_overflow ? 0 : EXCUSE_OVERFLOW);
  bool is_whole = false;
  // Shallow paths come first, since their counterexamples are the plainest.
  for (const int *forks = (const int[]){2, 5, 40, 0}; *forks && !is_whole; forks++) {
    m->fuel = forks[1] ? fuel / 4 : fuel;
    m->most_forks = *forks;
    is_whole = search_paths(m, visit_path, &analysis);
  }

  json_t *defects = json_array(), *defect = NULL;
  const char *key = NULL;
  json_object_foreach(analysis.defects, key, defect) json_array_append(defects, defect);
  json_decref(analysis.defects);
  json_decref(analysis.found);
  return json_pack("{sb so so}", "whole", is_whole, "defects", defects, "passed",
                   is_whole ? json_array() : passed_places(&analysis));
}
