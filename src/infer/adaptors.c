// Indirect calls, written as ordinary functions. An adaptor calls one procedure: it unpacks the
// closure and makes or spreads a list of arguments. A dispatcher calls any procedure that has
// escaped, by testing for each in turn. So there is no generic calling convention, and arguments
// keep their types.
#include "infer/state.h"

typedef struct {
  int count;
  bool spreads;
} Pattern;

typedef struct {
  Ctx *cx;
  Function *function; // takes the procedure, the site, then the arguments
  Procedure *procedure;
} Adaptor;

static void *pattern_key(Pattern pattern) {
  return GINT_TO_POINTER(2 * pattern.count + pattern.spreads);
}

static Pattern key_pattern(const void *key) {
  return (Pattern){GPOINTER_TO_INT(key) / 2, GPOINTER_TO_INT(key) % 2};
}

static Expr *param(const Adaptor *a, int position) {
  return ir_var(a->cx, NULL, a->function->params.vars[position]);
}

static Expr *again(const Adaptor *a, const Expr *atom) {
  return arena_copy(a->cx, atom, sizeof *atom);
}

static Expr *bad_call(const Adaptor *a, Expr *count) {
  return ir_prim(a->cx, NULL, PRIM_BAD_CALL, ARGS(param(a, 0), count));
}

static Function *failing_function(Ctx *cx, const char *name, Pattern pattern) {
  Var *vars[pattern.count + 2];
  for (int i = 0; i < pattern.count + 2; i++) vars[i] = ir_new_var(cx, "argument");
  Function *function = function_new(cx, name, ir_params(cx, pattern.count + 2, vars, NULL));
  function->site = vars[1];
  function->body = bad_call(&(Adaptor){cx, function, NULL}, ir_int(cx, pattern.count));
  return function;
}

static Expr *if_procedure(const Adaptor *a, Expr *then, Expr *otherwise) {
  Block block = {0};
  Expr *test = ir_prim(a->cx, NULL, PRIM_CLOSURE_IS, ARGS(param(a, 0)));
  test->prim.procedure = a->procedure;
  test = block_atom(a->cx, &block, test);
  return block_end(&block, ir_if(a->cx, NULL, test, then, otherwise));
}

// Calls the clause with `count` atoms, and then with the elements of `more` unless that is NULL.
static Expr *call_clause(const Adaptor *a, const Clause *clause, int count, Expr **atoms,
                         const Expr *more) {
  Ctx *cx = a->cx;
  Block block = {0};
  int captures = a->procedure->capture_count, taken = captures;
  Expr *args[captures + count + 1];
  for (int i = 0; i < captures; i++) {
    Expr *capture = ir_prim(cx, NULL, PRIM_CLOSURE_REF, ARGS(param(a, 0)));
    capture->prim.index = i;
    args[i] = block_atom(cx, &block, capture);
  }
  for (int i = 0; i < clause->params.count; i++) args[taken++] = again(a, atoms[i]);
  if (clause->params.rest) {
    Expr *rest = more ? again(a, more) : ir_null(cx);
    for (int i = count; i-- > clause->params.count;)
      rest = block_atom(cx, &block, ir_prim(cx, NULL, PRIM_CONS, ARGS(again(a, atoms[i]), rest)));
    args[taken++] = rest;
  }
  Function *target = a->procedure->clauses[clause - a->procedure->lambda->clauses];
  return block_end(&block, ir_direct_call(cx, NULL, target, taken, args));
}

static Expr *call_with(const Adaptor *a, int count, Expr **atoms) {
  const Clause *clause = ir_clause_for(a->procedure->lambda, count);
  return clause ? call_clause(a, clause, count, atoms, NULL) : bad_call(a, ir_int(a->cx, count));
}

// Whether one clause, or none, serves this many arguments and every larger number.
static bool is_settled(const Lambda *lambda, int count) {
  for (const Clause *c = lambda->clauses; c < lambda->clauses + lambda->clause_count; c++) {
    if (c->params.rest && c->params.count <= count) return true;
    if (c->params.count >= count) return false;
  }
  return true;
}

// Takes elements from the list, one test at a time, until the clause is known.
static Expr *call_spreading(const Adaptor *a, int count, Expr **atoms, const Expr *list) {
  Ctx *cx = a->cx;
  Block block = {0}, taking = {0};
  if (is_settled(a->procedure->lambda, count)) {
    const Clause *clause = ir_clause_for(a->procedure->lambda, count);
    if (clause) return call_clause(a, clause, count, atoms, list);
    Expr *length = block_atom(cx, &block, ir_prim(cx, NULL, PRIM_LENGTH, ARGS(again(a, list))));
    Expr *total = ir_prim(cx, NULL, PRIM_WRAPPING_ADD, ARGS(length, ir_int(cx, count)));
    total = block_atom(cx, &block, total);
    return block_end(&block, bad_call(a, total));
  }
  Expr *is_empty = ir_prim(cx, NULL, PRIM_IS, ARGS(again(a, list)));
  is_empty->prim.index = KIND_NULL;
  is_empty = block_atom(cx, &block, is_empty);
  Expr **longer = NEW_ARRAY(cx, Expr *, count + 1);
  for (int i = 0; i < count; i++) longer[i] = atoms[i];
  longer[count] = block_atom(cx, &taking, ir_prim(cx, NULL, PRIM_CAR, ARGS(again(a, list))));
  Expr *rest = block_atom(cx, &taking, ir_prim(cx, NULL, PRIM_CDR, ARGS(again(a, list))));
  Expr *more = block_end(&taking, call_spreading(a, count + 1, longer, rest));
  return block_end(&block, ir_if(cx, NULL, is_empty, call_with(a, count, atoms), more));
}

static Function *make_adaptor(Ctx *cx, Procedure *procedure, Pattern pattern) {
  Adaptor a = {cx, failing_function(cx, "call", pattern), procedure};
  if (!procedure) return a.function;
  Expr **atoms = NEW_ARRAY(cx, Expr *, pattern.count), *call;
  for (int i = 0; i < pattern.count; i++) atoms[i] = param(&a, i + 2);
  if (pattern.spreads) {
    Block block = {0};
    Expr *list = ir_prim(cx, NULL, PRIM_CHECK, 1, &atoms[pattern.count - 1]);
    list->prim.index = KINDS_LIST;
    list = block_atom(cx, &block, list);
    call = block_end(&block, call_spreading(&a, pattern.count - 1, atoms, list));
  } else {
    call = call_with(&a, pattern.count, atoms);
  }
  a.function->body = if_procedure(&a, call, a.function->body);
  return a.function;
}

static void add_case(Inference *in, Function *dispatcher, Pattern pattern, Procedure *procedure) {
  if (!pattern.spreads && !ir_clause_for(procedure->lambda, pattern.count)) return;
  Adaptor a = {in->cx, dispatcher, procedure};
  Expr *args[pattern.count + 2];
  for (int i = 0; i < pattern.count + 2; i++) args[i] = param(&a, i);
  Expr *call = ir_call(in->cx, NULL, pattern.count + 2, args);
  call->call.spreads = pattern.spreads;
  dispatcher->body = if_procedure(&a, call, dispatcher->body);
  mark_stale(in, instance_of(dispatcher));
}

static Function *dispatcher_for(Inference *in, Pattern pattern) {
  Function *dispatcher = g_hash_table_lookup(in->dispatchers, pattern_key(pattern));
  if (dispatcher) return dispatcher;
  dispatcher = instance_new(in, failing_function(in->cx, "dispatch", pattern))->function;
  instance_of(dispatcher)->creator = NULL;
  g_hash_table_insert(in->dispatchers, pattern_key(pattern), dispatcher);
  FOR_EACH (Procedure *, procedure, in->escaped_procedures)
    add_case(in, dispatcher, pattern, procedure);
  return dispatcher;
}

void procedure_escaped(Inference *in, Procedure *procedure) {
  g_ptr_array_add(in->escaped_procedures, procedure);
  GHashTableIter each;
  g_hash_table_iter_init(&each, in->dispatchers);
  for (void *key, *dispatcher; g_hash_table_iter_next(&each, &key, &dispatcher);)
    add_case(in, dispatcher, key_pattern(key), procedure);
}

Function *adaptor_for(Inference *in, const Type *callee, int count, bool spreads) {
  Pattern pattern = {count, spreads};
  if (callee->wild & KIND_PROCEDURE) return dispatcher_for(in, pattern);
  GHashTable *adaptors = g_hash_table_lookup(in->adaptors, callee->procedure);
  if (!adaptors) g_hash_table_insert(in->adaptors, callee->procedure, adaptors = arena_map(in->cx));
  Function *adaptor = g_hash_table_lookup(adaptors, pattern_key(pattern));
  if (!adaptor) {
    adaptor = make_adaptor(in->cx, callee->procedure, pattern);
    g_hash_table_insert(adaptors, pattern_key(pattern), adaptor);
  }
  return adaptor;
}
