// Keeps functions small, because LLVM's time grows faster than a function does. Inlining has a
// limit, and a long chain of bindings is emitted in parts, each a function of its own. A variable
// that is used outside its part travels through a table on the stack.
#include "codegen/emit.h"

// A weight counts operations, with those of the callees that LLVM will inline.
enum { SMALL_CALLEE = 10, LARGEST_INLINED = 400, LONGEST_CHAIN = 1000, PART_WEIGHT = 200 };

static void count_caller(Expr *e, G_GNUC_UNUSED void *data) {
  if (e->kind == EXPR_CALL) e->call.target->callers++;
}

static void add_weight(Expr *e, void *total) {
  int weight = !ir_is_atom(e) && e->kind != EXPR_LET;
  if (e->kind == EXPR_CALL && may_inline(e->call.target)) {
    const Function *callee = e->call.target;
    weight += callee->callers == 1 ? callee->weight : MIN(callee->weight, SMALL_CALLEE);
  }
  *(int *)total += weight;
}

static int weight_of(const Expr *e) {
  int total = 0;
  ir_walk((Expr *)e, add_weight, &total);
  return total;
}

void weigh_functions(const Program *program) {
  FOR_EACH (Function *, function, program->functions) ir_walk(function->body, count_caller, NULL);
  FOR_EACH (Function *, function, program->functions) function->weight = weight_of(function->body);
}

bool may_inline(const Function *function) { return function->weight <= LARGEST_INLINED; }

// ---- Cutting a chain ----

typedef struct {
  const Expr *first, *end;
  GPtrArray *inputs, *bound; // of Var
  GHashTable *seen; // all of those
  int weight;
  bool has_loop;
} Part;

// The place of a variable in the table, or else its value.
typedef struct {
  int word;
  bool is_stored;
  Val constant;
} Crossing;

typedef struct {
  Gen *g;
  GHashTable *crossings;
  int words;
} Chain;

static void add_input(Part *part, Var *var) {
  if (var && g_hash_table_add(part->seen, var)) g_ptr_array_add(part->inputs, var);
}

static void note_bound(Var *var, void *part) { g_hash_table_add(((Part *)part)->seen, var); }
static void add_bound(Var *var, void *part) {
  note_bound(var, part);
  g_ptr_array_add(((Part *)part)->bound, var);
}

static void survey(Expr *e, void *data) {
  Part *part = data;
  ir_binders(e, note_bound, part);
  if (e->kind == EXPR_VAR) add_input(part, e->var);
  part->has_loop |= e->kind == EXPR_FOR || (e->kind == EXPR_JOIN && e->join.label->is_loop);
}

static Part *new_part(Gen *g, const Expr *first) {
  Part part = {first, first, arena_list(g->cx), arena_list(g->cx), arena_map(g->cx), 0, false};
  add_input(&part, g->frame->function->site);
  return arena_copy(g->cx, &part, sizeof part);
}

// The last part is the expression that the chain ends in.
static GPtrArray *cut(Gen *g, const Expr *e) {
  GPtrArray *parts = arena_list(g->cx);
  while (e->kind == EXPR_LET) {
    Part *part = new_part(g, e);
    for (; e->kind == EXPR_LET && part->weight < PART_WEIGHT; e = e->let.body) {
      part->weight += weight_of(e->let.value);
      ir_walk(e->let.value, survey, part);
      ir_binders((Expr *)e, add_bound, part);
    }
    part->end = e;
    g_ptr_array_add(parts, part);
  }
  Part *last = new_part(g, e);
  ir_walk((Expr *)e, survey, last);
  g_ptr_array_add(parts, last);
  return parts;
}

static bool is_long(const Expr *e) {
  int weight = 0, heaviest = 0;
  for (; e->kind == EXPR_LET; e = e->let.body) {
    int step = weight_of(e->let.value);
    heaviest = MAX(heaviest, step);
    weight += step;
  }
  return weight - heaviest > LONGEST_CHAIN;
}

// ---- Passing variables ----

static void reserve(Chain *chain, Var *var) {
  if (g_hash_table_contains(chain->crossings, var)) return;
  Crossing *crossing = NEW(chain->g->cx, Crossing);
  crossing->word = chain->words;
  chain->words += part_count(held_type(var));
  g_hash_table_insert(chain->crossings, var, crossing);
}

static Ref word_address(Gen *g, Ref table, int word) {
  return offset(g, table, word * sizeof(int64_t));
}

static void send(const Chain *chain, Ref table, Var *var) {
  Gen *g = chain->g;
  Crossing *crossing = g_hash_table_lookup(chain->crossings, var);
  if (!crossing || (crossing->is_stored && !var->is_slot)) return;
  crossing->is_stored = true;
  Val v = held_value(g, var);
  if (!var->is_slot && val_is_constant(v)) {
    crossing->constant = v;
    return;
  }
  Ref words[part_count(held_type(var)) + 1], *end = to_parts(g, v, held_type(var), words);
  for (int i = 0; words + i < end; i++)
    store(g, words[i], word_address(g, table, crossing->word + i), MEMORY_ANY);
}

static void receive(const Chain *chain, Ref table, Var *var) {
  Gen *g = chain->g;
  const Crossing *crossing = g_hash_table_lookup(chain->crossings, var);
  if (crossing->constant.type) return bind_var(g, var, crossing->constant);
  int count = part_count(held_type(var));
  LLVMTypeRef types[count + 1];
  Ref words[count + 1], *cursor = words;
  part_types(g, held_type(var), types);
  for (int i = 0; i < count; i++)
    words[i] = load(g, types[i], word_address(g, table, crossing->word + i), MEMORY_ANY);
  Val v = from_parts(g, held_type(var), &cursor);
  if (!is_bound(g, var))
    (var->is_slot ? bind_slot : bind_var)(g, var, v);
  else if (var->is_slot)
    update_place(g, slot_place(g, var), v, slot_type(var));
}

// ---- Emitting it ----

// Returns false if the part's end cannot be reached.
static bool emit_part(const Chain *chain, const Part *part, Ref outer_table) {
  Gen *g = chain->g;
  bool runs_once = g->frame->runs_once, ends = true;
  Ref function =
      open_function(g, g->frame->function->name, LLVMFunctionType(g->none, &g->pointer, 1, false));
  Ref table = LLVMGetParam(function, 0);
  g->frame->runs_once = runs_once;
  g->frame->may_split = true;
  add_attribute(g, function, "noinline");
  g->frame->is_cold = runs_once && !part->has_loop;
  if (g->frame->is_cold) add_attribute(g, function, "optnone");
  FOR_EACH (Var *, var, part->inputs) receive(chain, table, var);
  for (const Expr *e = part->first; ends && e != part->end; e = e->let.body) ends = emit_let(g, e);
  if (ends) {
    FOR_EACH (Var *, var, part->inputs) send(chain, table, var);
    FOR_EACH (Var *, var, part->bound) send(chain, table, var);
  }
  ends ? LLVMBuildRetVoid(g->builder) : LLVMBuildUnreachable(g->builder);
  close_function(g);
  call_function(g, function, 1, &outer_table);
  return ends;
}

const Expr *emit_long_chain(Gen *g, const Expr *e) {
  if (!g->frame->may_split || g->frame->function->weight <= LONGEST_CHAIN || !is_long(e)) return e;
  Chain chain = {g, arena_map(g->cx), 0};
  GPtrArray *parts = cut(g, e), *outer = arena_list(g->cx);
  FOR_EACH (const Part *, part, parts) {
    FOR_EACH (Var *, var, part->inputs) {
      if (is_bound(g, var)) g_ptr_array_add(outer, var);
      reserve(&chain, var);
    }
  }
  Ref table = local(g, LLVMArrayType2(g->i64, chain.words));
  FOR_EACH (Var *, var, outer) send(&chain, table, var);
  const Part *last = g_ptr_array_steal_index(parts, parts->len - 1);
  FOR_EACH (const Part *, part, parts) {
    if (!emit_part(&chain, part, table)) return NULL;
  }
  FOR_EACH (Var *, var, outer) receive(&chain, table, var);
  FOR_EACH (Var *, var, last->inputs) receive(&chain, table, var);
  return last->first;
}
