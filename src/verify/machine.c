// Paths: decisions, the search over them, and putting things back.
#include "verify/machine.h"

#include <stdio.h>

enum { QUERY_COST = 150, FACT_COST = 4, UNDECIDED_COST = 50000, PATH_COST = 50 };

typedef enum { PATH_HOLDS = 1, PATH_DOES_NOT, PATH_FAILED, PATH_IMPOSSIBLE, PATH_CUT } Ending;

// What `decide` found. The first two carry no news for the solver.
typedef enum { ONLY_FALSE = 1, ONLY_TRUE, CHOSE_FALSE, CHOSE_TRUE } Decision;

typedef struct Step {
  const struct Step *before;
  int depth;
  void *result; // a Decision, or what `once` computed
  void *branch; // identifies the place and the side, of one that is still to be taken
} Step;

typedef struct Search {
  GPtrArray *steps; // owns them
  GPtrArray *waiting; // the last Step of each path that is still to be followed
  GPtrArray *trail; // of the present path
  guint position;
  GHashTable *visits; // of each branch; NULL to go depth first
  int paths;
} Search;

typedef struct {
  void *place, *old;
  size_t size;
} Change;

Machine *machine_new(Ctx *cx, Goal goal, Budget budget) {
  Machine *m = g_new(Machine, 1);
  *m = (Machine){cx,
                 solver_new(budget.effort),
                 goal,
                 .input_kinds = KINDS_ANY & ~KIND_UNSET,
                 .most_forks = 40,
                 .most_steps = 400000,
                 .fuel = budget.fuel,
                 .traits = g_hash_table_new(NULL, NULL),
                 .called = g_hash_table_new(NULL, NULL),
                 .symbols = g_ptr_array_new(),
                 .cells = g_ptr_array_new(),
                 .memory = g_ptr_array_new_with_free_func(g_free),
                 .undo = g_array_new(false, false, sizeof(Change))};
  for (size_t i = 0; i < G_N_ELEMENTS(m->slots); i++)
    m->slots[i] = g_hash_table_new_full(NULL, NULL, NULL, g_free);
  return m;
}

void machine_free(Machine *m) {
  for (size_t i = 0; i < G_N_ELEMENTS(m->slots); i++) g_hash_table_unref(m->slots[i]);
  g_array_unref(m->undo);
  g_ptr_array_unref(m->memory);
  g_ptr_array_unref(m->cells);
  g_ptr_array_unref(m->symbols);
  g_hash_table_unref(m->traits);
  g_hash_table_unref(m->called);
  solver_free(m->s);
  g_free(m);
}

// ---- Memory ----

void *path_alloc(Machine *m, size_t size) {
  void *block = g_malloc0(MAX(size, 1));
  g_ptr_array_add(m->memory, block);
  return block;
}

void path_save(Machine *m, void *place, size_t size) {
  Change change = {place, memcpy(path_alloc(m, size), place, size), size};
  g_array_append_val(m->undo, change);
}

void path_note(Machine *m, const Fact **list, Fact fact) {
  fact.next = *list;
  *list = memcpy(path_alloc(m, sizeof fact), &fact, sizeof fact);
}

void *path_get(Machine *m, SlotTable table, const void *key) {
  void **slot = g_hash_table_lookup(m->slots[table], key);
  return slot ? *slot : NULL;
}

void path_set(Machine *m, SlotTable table, const void *key, void *value) {
  void **slot = g_hash_table_lookup(m->slots[table], key);
  if (!slot) g_hash_table_insert(m->slots[table], (void *)key, slot = g_new0(void *, 1));
  path_save(m, slot, sizeof *slot);
  *slot = value;
}

// ---- Leaving a path ----

void path_impossible(Machine *m) { longjmp(*m->handler, PATH_IMPOSSIBLE); }
void path_cut(Machine *m) { longjmp(*m->handler, PATH_CUT); }

static bool is_excused(const Machine *m, Fault fault) { return m->path.excused >> fault & 1; }

void path_fail(Machine *m, Fault fault) {
  m->fault = fault;
  longjmp(*m->handler, is_excused(m, fault) ? PATH_IMPOSSIBLE : PATH_FAILED);
}

void fail_unless(Machine *m, Term test, Fault fault) {
  if (is_excused(m, fault))
    assume(m, test);
  else if (!decide(m, test))
    path_fail(m, fault);
}

void spend(Machine *m, int steps) {
  m->fuel -= steps;
  m->path.steps += steps;
  if (!m->model && (m->fuel < 0 || m->path.steps > m->most_steps)) path_cut(m);
}

static Ending guarded(Machine *m, PathFunction *run, void *data) {
  jmp_buf handler, *const outer = m->handler;
  m->handler = &handler;
  Ending ending = PATH_CUT;
  switch (setjmp(handler)) {
  case 0: ending = run(m, data) ? PATH_HOLDS : PATH_DOES_NOT; break;
  case PATH_FAILED: ending = PATH_FAILED; break;
  case PATH_IMPOSSIBLE: ending = PATH_IMPOSSIBLE; break;
  default: ending = PATH_CUT;
  }
  m->handler = outer;
  return ending;
}

Fault attempt(Machine *m, PathFunction *run, void *data) {
  Ending ending = guarded(m, run, data);
  if (ending > PATH_FAILED) longjmp(*m->handler, ending);
  return ending == PATH_FAILED ? m->fault : FAULT_NONE;
}

// ---- Decisions ----

Term fresh_term(Machine *m, Sort sort, bool is_guess) {
  char name[16];
  snprintf(name, sizeof name, "%c%d", is_guess ? '~' : '?', m->path.names++);
  return t_apply(m->s, name, sort, 0, NULL);
}

Answer ask(Machine *m, Term extra, Z3_model *model) {
  if (m->fuel < 0) return UNDECIDED;
  Answer answer = solver_ask(m->s, extra, model);
  m->fuel -= answer == UNDECIDED ? UNDECIDED_COST : QUERY_COST + FACT_COST * m->path.facts;
  return answer;
}

void assume(Machine *m, Term fact) {
  if (m->model || fact == m->s->yes) return;
  if (fact == m->s->no) path_impossible(m);
  Z3_solver_assert(m->s->z, m->s->solver, fact);
  m->path.facts++;
}

static Step *new_step(Search *search, void *result) {
  guint depth = search->trail->len;
  Step step = {depth ? search->trail->pdata[depth - 1] : NULL, (int)depth + 1, result, NULL};
  g_ptr_array_add(search->steps, g_memdup2(&step, sizeof step));
  return search->steps->pdata[search->steps->len - 1];
}

void *once(Machine *m, void *(*compute)(Machine *m, void *data), void *data) {
  Search *search = m->search;
  if (search->position == search->trail->len) {
    void *result = compute(m, data);
    g_ptr_array_add(search->trail, new_step(search, result));
  }
  return ((const Step *)search->trail->pdata[search->position++])->result;
}

static void *is_implied(Machine *m, void *fact) {
  return GINT_TO_POINTER(ask(m, t_not(m->s, fact), NULL) == UNSATISFIABLE);
}

bool surely(Machine *m, Term fact) {
  return fact == m->s->yes || (fact != m->s->no && once(m, is_implied, fact));
}

// Library code is a different place for each call of it in the program.
static void *branch_key(const Machine *m, bool side) {
  const uintptr_t odd = 0x9e3779b97f4a7c15;
  return (void *)(((uintptr_t)m->at * odd + (uintptr_t)m->place) * 2 + side);
}

static int visits_of(const Search *search, const void *branch) {
  return GPOINTER_TO_INT(g_hash_table_lookup(search->visits, branch));
}

static void note_visit(Search *search, void *branch) {
  if (search->visits)
    g_hash_table_insert(search->visits, branch, GINT_TO_POINTER(visits_of(search, branch) + 1));
}

static void *choose(Machine *m, void *test) {
  if (ask(m, test, NULL) == UNSATISFIABLE) return GINT_TO_POINTER(ONLY_FALSE);
  if (ask(m, t_not(m->s, test), NULL) == UNSATISFIABLE) return GINT_TO_POINTER(ONLY_TRUE);
  Step *other = new_step(m->search, GINT_TO_POINTER(CHOSE_FALSE));
  other->branch = branch_key(m, false);
  g_ptr_array_add(m->search->waiting, other);
  note_visit(m->search, branch_key(m, true));
  return GINT_TO_POINTER(CHOSE_TRUE);
}

static void count_fork(Machine *m) {
  void *place = branch_key(m, false);
  int forks = GPOINTER_TO_INT(path_get(m, SLOT_FORKS, place)) + 1;
  if (forks > m->most_forks) path_cut(m);
  path_set(m, SLOT_FORKS, place, GINT_TO_POINTER(forks));
}

bool decide(Machine *m, Term test) {
  Solver *s = m->s;
  if (m->model) Z3_model_eval(s->z, m->model, test, true, &test);
  if (m->model || test == s->yes || test == s->no) return test == s->yes;
  Decision decision = GPOINTER_TO_INT(path_get(m, SLOT_DECISION, test));
  if (decision) return decision == ONLY_TRUE;
  spend(m, 1);
  decision = GPOINTER_TO_INT(once(m, choose, test));
  bool holds = decision == ONLY_TRUE || decision == CHOSE_TRUE;
  path_set(m, SLOT_DECISION, test, GINT_TO_POINTER(holds ? ONLY_TRUE : ONLY_FALSE));
  if (decision < CHOSE_FALSE) return holds;
  assume(m, holds ? test : t_not(s, test));
  m->path.is_guessing |= t_has_guess(s, test);
  count_fork(m);
  return holds;
}

// ---- The search ----

static Ending follow(Machine *m, const Step *last, PathFunction *run, void *data) {
  Search *search = m->search;
  g_ptr_array_set_size(search->trail, last ? last->depth : 0);
  for (const Step *step = last; step; step = step->before)
    search->trail->pdata[step->depth - 1] = (void *)step;
  search->position = 0;
  m->fuel -= PATH_COST;

  const Machine before = *m;
  guint changes = m->undo->len, blocks = m->memory->len, cells = m->cells->len;
  Z3_solver_push(m->s->z, m->s->solver);
  Ending ending = guarded(m, run, data);
  bool is_amiss = ending != PATH_HOLDS && ending != PATH_IMPOSSIBLE;
  if (is_amiss && !search->visits && ask(m, m->s->yes, NULL) == UNSATISFIABLE)
    ending = PATH_IMPOSSIBLE;
  Z3_solver_pop(m->s->z, m->s->solver, 1);
  for (guint i = m->undo->len; i-- > changes;) {
    const Change *change = &g_array_index(m->undo, Change, i);
    memcpy(change->place, change->old, change->size);
  }
  g_array_set_size(m->undo, changes);
  g_ptr_array_set_size(m->memory, (int)blocks);
  g_ptr_array_set_size(m->cells, (int)cells);
  m->path = before.path;
  m->at = before.at;
  m->place = before.place;
  m->frame = before.frame;
  m->model = before.model;
  return ending;
}

// The least visited branch. Among equals, the newest and the oldest take turns.
static const Step *next_path(Search *search) {
  GPtrArray *waiting = search->waiting;
  guint best = waiting->len - 1;
  int fewest = INT_MAX, bias = search->paths++ % 2;
  for (guint i = 0; search->visits && i < waiting->len; i++) {
    int visits = visits_of(search, ((const Step *)waiting->pdata[i])->branch);
    if (visits - bias >= fewest) continue;
    fewest = visits;
    best = i;
  }
  const Step *step = g_ptr_array_remove_index(waiting, best);
  note_visit(search, step->branch);
  return step;
}

static bool explore(Machine *m, GHashTable *visits, PathFunction *run, void *data) {
  g_autoptr(GPtrArray) steps = g_ptr_array_new_with_free_func(g_free);
  g_autoptr(GPtrArray) waiting = g_ptr_array_new(), trail = g_ptr_array_new();
  Search search = {steps, waiting, trail, .visits = visits}, *outer = m->search;
  m->search = &search;
  bool is_whole = true;
  for (const Step *last = NULL;; last = next_path(&search)) {
    Ending ending = follow(m, last, run, data);
    is_whole &= ending == PATH_HOLDS || ending == PATH_IMPOSSIBLE;
    if (!waiting->len) break;
    if (m->fuel >= 0 && (visits ? ending != PATH_DOES_NOT : is_whole)) continue;
    is_whole = false;
    break;
  }
  m->search = outer;
  return is_whole;
}

bool on_all_paths(Machine *m, PathFunction *holds, void *data) {
  return explore(m, NULL, holds, data);
}

bool search_paths(Machine *m, PathFunction *visit, void *data) {
  g_autoptr(GHashTable) visits = g_hash_table_new(NULL, NULL);
  return explore(m, visits, visit, data);
}
