// Which copy of a function a call runs, and the fixed point over all copies.
//
// A key only decides which calls share a copy. A copy's parameters join all that it is given, so a
// coarse or colliding key costs speed and never correctness.
#include "infer/state.h"

enum {
  KEY_DEPTH = 3,
  MAX_COPIES_BY_TYPE = 12, // for one set of procedures among the arguments
  MAX_COPIES = 4000,
  LARGEST_MAKER = 120, // nodes
  MAX_NESTED_COPIES = 2, // a recursion may change its procedures this often
};

typedef struct Instances {
  GHashTable *by_key;
  GHashTable *counts; // by `closures`
  bool is_maker;
} Instances;

static uint64_t mix(uint64_t hash, uint64_t part) {
  hash = (hash ^ part) * UINT64_C(0x9e3779b97f4a7c15);
  return hash ^ hash >> 29;
}

static uint64_t closure_key(const Type *type) {
  if (!type->procedure) return 0;
  uint64_t key = type->procedure->clauses[0]->id;
  for (int i = 0; i < type->procedure->capture_count; i++)
    key = mix(key, closure_key(type->captures[i]));
  return key;
}

static uint64_t type_key(Inference *in, const Type *type, int depth);

// Containers that hold alike have one key, whichever places made them.
static uint64_t sites_key(Inference *in, const Type *type, int depth) {
  uint64_t key = 0;
  for (int i = 0; i < type->site_count; i++) {
    Site *site = type->sites[i];
    if (site->info) continue;
    uint64_t content = type_key(in, cell_read(in, site->cells[CELL_CONTENT]), depth);
    key = MAX(key, mix(content, type_key(in, cell_read(in, site->cells[CELL_KEY]), depth)));
  }
  return key;
}

static uint64_t type_key(Inference *in, const Type *type, int depth) {
  Kinds kinds = type->kinds;
  if (kinds & KINDS_BOOL) kinds |= KINDS_BOOL;
  if (kinds & KINDS_INT) kinds |= KINDS_INT;
  uint64_t key = mix(kinds, type->forms);
  if (!depth) return key;
  if (type->car) key = mix(key, type_key(in, type->car, depth - 1));
  if (type->cdr) key = mix(key, type_key(in, type->cdr, depth));
  for (int i = 0; type->procedure && i < type->procedure->capture_count; i++)
    key = mix(key, type_key(in, type->captures[i], depth - 1));
  return mix(key, sites_key(in, type, depth - 1));
}

Instance *instance_of(const Function *function) { return function->scratch; }

Instance *instance_new(Inference *in, const Function *original) {
  Ctx *cx = in->cx;
  g_autoptr(GHashTable) renames = g_hash_table_new(NULL, NULL);
  Expr *lambda = ir_lambda(cx, NULL, NULL, original->params, original->body);
  const Clause *copy = ir_clone(cx, lambda, renames, NULL)->lambda->clauses;
  Function *function = function_new(cx, original->name, copy->params);
  function->body = copy->body;
  if (original->site) function->site = ((Expr *)g_hash_table_lookup(renames, original->site))->var;
  Instance *instance = function->scratch = NEW(cx, Instance);
  *instance = (Instance){function, original, in->current, .result = cell_new(cx), .stale = true};
  instance->params = NEW_ARRAY(cx, Cell *, function->params.count);
  for (int i = 0; i < function->params.count; i++) instance->params[i] = cell_new(cx);
  return instance;
}

// A recursive call stays in the copy that it came from, so that growing types end.
static Instance *enclosing_instance(const Inference *in, const Function *original,
                                    uint64_t closures) {
  int others = 0;
  for (Instance *outer = in->current; outer; outer = outer->creator)
    if (outer->original == original &&
        (outer->closures == closures || ++others > MAX_NESTED_COPIES))
      return outer;
  return NULL;
}

static void find_new_container(Expr *e, void *found) {
  *(bool *)found |= ir_is_prim(e, PRIM_MAKE_VECTOR) || ir_is_prim(e, PRIM_VECTOR) ||
                    ir_is_prim(e, PRIM_weft_hash_new) || ir_is_prim(e, PRIM_weft_set_new);
}

// A small function that makes containers is copied for each call, so that each caller's have a type
// of their own. src/rewrite inlines those of the prelude.
static bool is_maker(const Function *function) {
  bool allocates = false;
  if (!function->site && ir_size(function->body) <= LARGEST_MAKER)
    ir_walk(function->body, find_new_container, &allocates);
  return allocates;
}

static Instance *choose_instance(Inference *in, Function *original, const Expr *call) {
  uint64_t closures = 0, key = 0;
  for (int i = 0; i < call->arg_count; i++) {
    closures = mix(closures, closure_key(call->args[i]->type));
    key = mix(key, type_key(in, call->args[i]->type, KEY_DEPTH));
  }
  Instances *all = original->instances;
  if (!all) {
    all = original->instances = NEW(in->cx, Instances);
    *all = (Instances){arena_map(in->cx), arena_map(in->cx), is_maker(original)};
  }
  if (all->is_maker && call->at) key = mix(key, call->at->span.start);
  void *count_key = GSIZE_TO_POINTER(closures), *full_key = GSIZE_TO_POINTER(mix(key, closures));
  Instance *instance = NULL;
  if (g_hash_table_size(all->by_key)) instance = enclosing_instance(in, original, closures);
  if (!instance) instance = g_hash_table_lookup(all->by_key, full_key);
  if (instance) return instance;
  int count = GPOINTER_TO_INT(g_hash_table_lookup(all->counts, count_key));
  if (count >= MAX_COPIES_BY_TYPE) full_key = count_key;
  if (g_hash_table_size(all->by_key) >= MAX_COPIES) full_key = NULL;
  if ((instance = g_hash_table_lookup(all->by_key, full_key))) return instance;
  instance = instance_new(in, original);
  instance->closures = closures;
  g_hash_table_insert(all->counts, count_key, GINT_TO_POINTER(count + 1));
  g_hash_table_insert(all->by_key, full_key, instance);
  return instance;
}

void mark_stale(Inference *in, Instance *instance) {
  if (!instance->stale) g_queue_push_tail(&in->stale, instance);
  instance->stale = true;
}

// Settles everything that is not waiting for a result, so a caller seldom needs a second visit.
void infer_instance(Inference *in, Instance *instance) {
  if (instance->active) return;
  Instance *caller = in->current;
  instance->active = true;
  while (instance->stale) {
    instance->stale = false;
    in->current = instance;
    cell_write(in, instance->result, infer_body(in, instance));
    while (!g_queue_is_empty(&in->stale)) infer_instance(in, g_queue_pop_head(&in->stale));
  }
  instance->active = false;
  in->current = caller;
}

const Type *call_type(Inference *in, Expr *call) {
  Function *original = call->call.named;
  if (!original)
    original = adaptor_for(in, call->args[0]->type, call->arg_count - 2, call->call.spreads);
  // A dispatcher is already a copy, and the only one.
  Instance *callee = instance_of(original);
  if (!callee) callee = choose_instance(in, original, call);
  call->call.target = callee->function;
  for (int i = 0; i < call->arg_count; i++) cell_write(in, callee->params[i], call->args[i]->type);
  // Partial results are combined by this same function, in either place.
  for (int i = call->arg_count - 2; call->regroups && i < call->arg_count; i++) {
    cell_write(in, callee->params[i], call->args[call->arg_count - 1]->type);
    cell_write(in, callee->params[i], cell_read(in, callee->result));
  }
  infer_instance(in, callee);
  return cell_read(in, callee->result);
}

void infer(Ctx *cx, Program *program) {
  g_autoptr(GArray) narrowings = g_array_new(false, false, sizeof(Narrowing));
  Inference in = {
      .cx = cx,
      .program = program,
      .never = type_of(cx, 0),
      .any = type_of(cx, KINDS_ANY),
      .narrowings = narrowings,
      .joins = arena_map(cx),
      .escaped = arena_map(cx),
      .constants = arena_map(cx),
      .adaptors = arena_map(cx),
      .dispatchers = arena_map(cx),
      .escaped_procedures = arena_list(cx),
  };
  Instance *main = instance_new(&in, program->main);
  infer_instance(&in, main);
  program->main = main->function;
  prune(&in, program->main);
}
