// Finds the stretches of a chain of bindings that may run side by side, and forks all but the
// first. They are the operands of `par`, and independent pure calls of recursive functions.
#include "ir/task.h"
#include "lower/passes.h"
#include "lower/plan.h"
#include "rewrite/trace.h"

enum { MAX_IMPLICIT_STRETCHES = 16 };

typedef struct {
  Ctx *cx;
  Program *program;
  Function *function;
  GPtrArray *functions; // the program's, with each task before the function that forks it
} Forker;

typedef struct {
  GPtrArray *lets;
  GHashTable *positions; // of each variable that they bind, counted from 1
} Chain;

// Bindings that end in a call.
typedef struct {
  int start, end;
} Stretch;

// Stretches of one chain. What lies between two of them runs once the earlier ones have joined.
typedef struct {
  ARRAY_OF(Stretch) stretches;
  bool is_explicit;
  GPtrArray *nodes; // every PRIM and CALL in it
  GPtrArray *inputs; // its variables from outside
  Footprint footprint;
} Group;

static Expr *let_at(const Chain *chain, int position) { return chain->lets->pdata[position]; }

static int position_of(const Chain *chain, const Var *var) {
  return GPOINTER_TO_INT(g_hash_table_lookup(chain->positions, var)) - 1;
}

static int end_of(const Group *group) {
  return group->stretches.items[group->stretches.count - 1].end;
}

// ---- Finding groups ----

static void find_recursion(Expr **place, void *found) {
  Expr *e = *place;
  if (*(Expr **)found || e->kind == EXPR_FOR) return; // a loop is a kernel's business
  if (e->kind == EXPR_CALL && e->call.target->recurs && !type_is_never(e->type))
    *(Expr **)found = e;
  ir_children(e, find_recursion, found);
}

static const Expr *recursive_call(Expr *let) {
  Expr *found = NULL;
  find_recursion(&let->let.value, &found);
  return found;
}

static Operand operand_kind(const Expr *let) {
  return let->let.value->kind == EXPR_CALL ? let->let.value->call.operand : OPERAND_NONE;
}

// The call that makes this binding the end of a stretch, or NULL.
static const Expr *stretch_call(const Group *group, Expr *let) {
  if (operand_kind(let)) return let->let.value;
  return group->is_explicit ? NULL : recursive_call(let);
}

// The longest stretch from `start` on that ends with `last` and needs nothing from earlier ones.
static int independent_start(const Chain *chain, int group_start, int start, int last) {
  for (int position = start; position <= last; position++) {
    g_autoptr(GPtrArray) free = ir_free_vars(let_at(chain, position)->let.value);
    FOR_EACH (const Var *, var, free) {
      int bound_at = position_of(chain, var);
      if (bound_at < start && (bound_at >= group_start || var->is_slot)) start = position + 1;
    }
  }
  return start;
}

static void add_bindings(const Chain *chain, Group *group, int start, int end) {
  for (int position = start; position < end; position++) {
    Expr *value = let_at(chain, position)->let.value;
    guint known = group->nodes->len;
    list_nodes(value, group->nodes);
    while (known < group->nodes->len)
      footprint_add(&group->footprint, group->nodes->pdata[known++]);
    g_autoptr(GPtrArray) free = ir_free_vars(value);
    FOR_EACH (Var *, var, free) {
      if (position_of(chain, var) < group->stretches.items[0].start)
        g_ptr_array_add(group->inputs, var);
    }
  }
}

static const Expr *first_effect(const Forker *f, const Group *group) {
  const Footprint *footprint = &group->footprint;
  if (footprint->effect || !g_hash_table_size(footprint->writes)) return footprint->effect;
  return first_access(footprint->writes,
                      places_outside(f->cx, f->program, group->inputs, footprint));
}

static void note_missed(const Forker *f, const Expr *call, const Expr *effect) {
  if (call->call.target->cycle != f->function->cycle || !effect->at || !effect->at->name) return;
  trace_missed(f->cx, call->at,
               arena_printf(f->cx, "not forked: `%s` has effects, whose order must be kept",
                            effect->at->name),
               "return values instead, or use `par` if their order does not matter");
}

static bool binds_slot_for_later(const Chain *chain, int start, int end) {
  g_autoptr(GPtrArray) later = ir_free_vars(let_at(chain, end - 1)->let.body);
  FOR_EACH (const Var *, var, later) {
    if (var->is_slot && position_of(chain, var) >= start) return true;
  }
  return false;
}

// Adds the next stretch, if there is one that may run beside those before it.
static bool extend(const Forker *f, const Chain *chain, Group *group) {
  int first = group->stretches.items[0].start, end = end_of(group), last = end;
  while (last < (int)chain->lets->len && !stretch_call(group, let_at(chain, last))) last++;
  if (last == (int)chain->lets->len) return false;
  Expr *let = let_at(chain, last);
  if (operand_kind(let) != (group->is_explicit ? OPERAND_LATER : OPERAND_NONE)) return false;
  int start = independent_start(chain, first, end, last);
  if (start > last) return false;
  add_bindings(chain, group, group->stretches.count == 1 ? first : end, last + 1);
  const Expr *effect = group->is_explicit ? NULL : first_effect(f, group);
  if (effect) note_missed(f, recursive_call(let), effect);
  if (effect || binds_slot_for_later(chain, start, last + 1)) return false;
  ARRAY_ADD(f->cx, &group->stretches, (Stretch){start, last + 1});
  return group->is_explicit || group->stretches.count < MAX_IMPLICIT_STRETCHES;
}

static Group find_group(const Forker *f, const Chain *chain, int start) {
  Group group = {.is_explicit = operand_kind(let_at(chain, start)) != OPERAND_NONE};
  if (!stretch_call(&group, let_at(chain, start))) return group;
  group.nodes = arena_list(f->cx);
  group.inputs = arena_list(f->cx);
  group.footprint = footprint_new(f->cx);
  group.footprint.is_thorough = group.is_explicit;
  ARRAY_ADD(f->cx, &group.stretches, (Stretch){start, start + 1});
  while (extend(f, chain, &group)) continue;
  return group;
}

// ---- Making tasks ----

static Expr *typed(Expr *e, const Type *type) {
  e->type = type;
  return e;
}

static Expr **atoms_of(Ctx *cx, const Params *vars) {
  Expr **atoms = NEW_ARRAY(cx, Expr *, vars->count);
  for (int i = 0; i < vars->count; i++) atoms[i] = ir_var(cx, NULL, vars->vars[i]);
  return atoms;
}

static Expr *values_of(Ctx *cx, const Params *vars) {
  if (vars->count == 0) return typed(ir_void(cx), type_of(cx, KIND_VOID));
  if (vars->count == 1) return ir_var(cx, NULL, vars->vars[0]);
  const Type *types[vars->count];
  for (int i = 0; i < vars->count; i++) types[i] = vars->vars[i]->type;
  Type tuple = {.kinds = KIND_VALUES, .value_count = vars->count, .values = types};
  return typed(ir_prim(cx, NULL, PRIM_VALUES, vars->count, atoms_of(cx, vars)),
               type_intern(cx, tuple));
}

static Params needed_later(Ctx *cx, const Chain *chain, int start, Expr *rest) {
  g_autoptr(GPtrArray) later = ir_free_vars(rest);
  for (guint i = later->len; i--;)
    if (position_of(chain, later->pdata[i]) < start) g_ptr_array_remove_index(later, i);
  return ir_params(cx, (int)later->len, (Var **)later->pdata, NULL);
}

// Makes a function of `body`, and gives the variables to pass to it.
static Params outline(Forker *f, Task *task, Expr *body) {
  Ctx *cx = f->cx;
  g_autoptr(GPtrArray) free = ir_free_vars(body);
  Var *site = f->function->site;
  if (site && !g_ptr_array_find(free, site, NULL)) g_ptr_array_add(free, site);
  Params inputs = ir_params(cx, (int)free->len, (Var **)free->pdata, NULL);
  g_autoptr(GHashTable) renames = g_hash_table_new(NULL, NULL);
  const Clause *copy =
      ir_clone(cx, ir_lambda(cx, NULL, NULL, inputs, body), renames, NULL)->lambda->clauses;
  Function *function = task->function = function_new(cx, f->function->name, copy->params);
  function->body = copy->body;
  function->result = ir_type(body);
  function->cycle = f->function->cycle;
  function->is_task = function->recurs = true;
  if (site) function->site = ((Expr *)g_hash_table_lookup(renames, site))->var;
  g_ptr_array_add(f->functions, function);
  return inputs;
}

static Expr *bind_prim(Ctx *cx, Block *block, const char *name, Kinds kinds, Expr *prim) {
  Var *var = ir_new_var(cx, name);
  var->type = prim->type = type_of(cx, kinds);
  block_bind(cx, block, var, prim);
  return ir_var(cx, NULL, var);
}

// Replaces the stretch by its join, which it gives, and adds its fork to `forks`.
static Expr *fork_stretch(Forker *f, const Chain *chain, int start, int end, Task *task,
                          Block *forks) {
  Ctx *cx = f->cx;
  Expr *last = let_at(chain, end - 1), *rest = last->let.body;
  Params results = needed_later(cx, chain, start, rest);
  last->let.body = values_of(cx, &results);
  Params inputs = outline(f, task, let_at(chain, start));
  const Type *type = task->function->result;

  Expr *fork = ir_prim(cx, task->at, PRIM_FORK, inputs.count, atoms_of(cx, &inputs));
  fork->prim.task = task;
  Var *handle = bind_prim(cx, forks, "fork", KINDS_INT, fork)->var;
  Block block = {0};
  Expr *stolen = bind_prim(cx, &block, "stolen", KINDS_BOOL,
                           ir_prim(cx, task->at, PRIM_JOIN, ARGS(ir_var(cx, NULL, handle))));
  Expr *take = ir_prim(cx, task->at, PRIM_FORK_RESULTS, ARGS(ir_var(cx, NULL, handle)));
  Expr *call = ir_direct_call(cx, NULL, task->function, inputs.count, atoms_of(cx, &inputs));
  block_let(cx, &block, results.count ? &results : NULL,
            typed(ir_if(cx, NULL, stolen, typed(take, type), typed(call, type)), type));
  return block_end(&block, rest);
}

static void explain(const Forker *f, const Group *group, const Expr *call) {
  const char *name = call->call.target->name;
  if (!group->is_explicit)
    trace_rewrite(
        f->cx, call->at, "fork-independent-calls", arena_printf(f->cx, "(%s …)", name),
        arena_printf(f->cx, "(%s …) as a parallel task, beside the call before it", name));
}

static Task describe_tasks(const Forker *f, const Group *group) {
  const Footprint *footprint = &group->footprint;
  Task task = {.is_explicit = group->is_explicit,
               .is_gated =
                   !group->is_explicit || g_hash_table_contains(footprint->callees, f->function),
               .races = group->is_explicit && first_effect(f, group),
               .statics = footprint->statics};
  task.blocks =
      !task.is_gated && footprint->effect && prim_row(footprint->effect->prim.id)->function;
  if (task.races)
    guard_races(f->cx, f->program, group->nodes, footprint,
                places_outside(f->cx, f->program, group->inputs, footprint));
  return task;
}

// The last stretch is forked first, so that the joins come in the order of the text. Gives the
// place of what follows the group.
static Expr **fork_group(Forker *f, const Chain *chain, const Group *group, Expr **place) {
  const Task model = describe_tasks(f, group);
  Block forks = {0};
  Expr **after = NULL;
  for (int i = group->stretches.count - 1; i > 0; i--) {
    Stretch stretch = group->stretches.items[i];
    const Expr *call = stretch_call(group, let_at(chain, stretch.end - 1));
    Task *task = arena_copy(f->cx, &model, sizeof model);
    task->at = call->at;
    explain(f, group, call);
    Expr *join = fork_stretch(f, chain, stretch.start, stretch.end, task, &forks);
    let_at(chain, stretch.start - 1)->let.body = join;
    if (!after) after = &join->let.body->let.body;
  }
  *place = block_end(&forks, *place);
  return after;
}

// ---- The walk ----

static void note_position(Var *var, void *data) {
  Chain *chain = data;
  g_hash_table_insert(chain->positions, var, GUINT_TO_POINTER(chain->lets->len));
}

static void fork_within(Expr **place, void *data) {
  Forker *f = data;
  if ((*place)->kind != EXPR_LET) return ir_children(*place, fork_within, f);
  g_autoptr(GPtrArray) lets = g_ptr_array_new();
  g_autoptr(GHashTable) positions = g_hash_table_new(NULL, NULL);
  Chain chain = {lets, positions};
  for (Expr *e = *place; e->kind == EXPR_LET; e = e->let.body) {
    g_ptr_array_add(lets, e);
    ir_binders(e, note_position, &chain);
  }
  for (int position = 0; position < (int)lets->len;) {
    Group group = find_group(f, &chain, position);
    if (group.stretches.count > 1) {
      place = fork_group(f, &chain, &group, place);
      position = end_of(&group);
    } else {
      fork_within(&(*place)->let.value, f);
      place = &(*place)->let.body;
      position++;
    }
  }
  fork_within(place, f);
}

// An unrolled body stays as it is. Above the floor, a copy of the first form runs instead, and
// forks.
static void fork_unrolled(Forker *f, Function *function) {
  Ctx *cx = f->cx;
  Function *copy = function_new(cx, function->name, function->before_unrolling->params);
  copy->body = function->before_unrolling->body;
  copy->result = function->result;
  copy->cycle = function->cycle;
  copy->recurs = true;
  guint known = f->functions->len;
  fork_within(&copy->body, f);
  if (f->functions->len == known) return;
  g_ptr_array_add(f->functions, copy);
  Block block = {0};
  Expr *may_fork =
      bind_prim(cx, &block, "may-fork", KINDS_BOOL, ir_prim(cx, NULL, PRIM_MAY_FORK, 0, NULL));
  Expr *call =
      ir_direct_call(cx, NULL, copy, function->params.count, atoms_of(cx, &function->params));
  Expr *choice = ir_if(cx, NULL, may_fork, typed(call, copy->result), function->body);
  function->body = block_end(&block, typed(choice, copy->result));
}

void plan_forks(Ctx *cx, Program *program) {
  if (!cx->options.parallel) return;
  Forker f = {cx, program, NULL, arena_list(cx)};
  FOR_EACH (Function *, function, program->functions) {
    f.function = function;
    if (function->before_unrolling)
      fork_unrolled(&f, function);
    else
      fork_within(&function->body, &f);
    g_ptr_array_add(f.functions, function);
  }
  program->functions = f.functions;
}
