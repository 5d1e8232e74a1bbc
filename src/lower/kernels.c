// Decides which loops become kernels, and says why the others do not.
#include "lower/passes.h"
#include "lower/plan.h"

// Cheaper iterations over cells gain less from a kernel than it costs to make the list flat.
enum { MIN_COST_OVER_CELLS = 30 };

bool is_outer(const Planner *p, const Expr *atom) {
  return atom->kind == EXPR_CONST || g_ptr_array_find(p->free, atom->var, NULL);
}

void note_obstacle(Planner *p, const char *reason, const char *hint) {
  if (!p->obstacle.reason) p->obstacle = (Obstacle){reason, hint};
}

static const char *name_of(const Expr *e) { return e->at && e->at->name ? e->at->name : "a call"; }

static bool has_sink(const Planner *p, SinkKind kind) {
  for (guint i = 0; i < p->sinks->len; i++)
    if (g_array_index(p->sinks, Sink, i).kind == kind) return true;
  return false;
}

// Other vectors that the loop reads must be other objects than those it stores to. Where their
// sites cannot show that, the kernel compares them when it starts, so they must come from outside.
static bool stores_are_apart(const Planner *p, const Kernel *kernel) {
  GHashTable *stored = arena_map(p->cx);
  for (guint i = 0; i < p->sinks->len; i++) {
    const Sink *sink = &g_array_index(p->sinks, Sink, i);
    // A fold may have to run its indices again, which does no harm if that stores the same values.
    if (sink->kind == SINK_FOLD) continue;
    if (sink->kind != SINK_STORE || (sink->is_updated && has_sink(p, SINK_FOLD))) return false;
    for (int j = 0; j < sink->var->type->site_count; j++)
      g_hash_table_add(stored, sink->var->type->sites[j]);
  }
  Footprint others = footprint_new(p->cx);
  FOR_EACH (const Expr *, e, p->nodes) {
    if (g_hash_table_contains(p->explained, e)) continue;
    if (!ir_is_prim(e, PRIM_VECTOR_REF) || !is_outer(p, e->args[0])) footprint_add(&others, e);
  }
  return !kernel->may_stop && !others.reads_anything && !first_access(others.reads, stored);
}

// Whether the sinks account for all that one iteration can do to another.
static bool is_independent(Planner *p, const Kernel *kernel, const Footprint *rest,
                           GHashTable *outside) {
  const Expr *write = first_access(rest->writes, outside);
  if (rest->effect) {
    note_obstacle(
        p, arena_printf(p->cx, "`%s` has effects, whose order must be kept", name_of(rest->effect)),
        "compute the values in a pure pipeline, and use them afterwards");
  } else if (write && write->args[0]->kind == EXPR_VAR && write->args[0]->var->is_slot) {
    note_obstacle(
        p, "each step depends on the one before in a way that cannot be regrouped",
        "fold with + * min max or a bit operation, or use `reduce` with an associative function");
  } else if (write) {
    note_obstacle(
        p,
        arena_printf(p->cx, "`%s` changes something that other iterations can see", name_of(write)),
        "return values instead of storing them");
  } else if (has_sink(p, SINK_STORE) && !stores_are_apart(p, kernel)) {
    note_obstacle(p, "it sets elements of a vector that other iterations may read",
                  "write to a second vector, or build the result with `for/vector`");
  } else {
    return true;
  }
  return false;
}

static void describe_sinks(Kernel *kernel) {
  kernel->ignores_order = !kernel->may_stop;
  EACH_SINK (sink, kernel) {
    bool has_floats = sink_is_slot(sink) && slot_type(sink->var)->kinds & KIND_FLOAT;
    PrimId op = sink->kind == SINK_FOLD ? (PrimId)sink->step->prim.index : PRIM_COUNT;
    bool selects = op == PRIM_MIN || op == PRIM_MAX;
    kernel->regroups_floats |=
        sink->kind == SINK_REDUCE ||
        (sink->kind == SINK_FOLD && has_floats && !sink->is_exact && !selects);
    kernel->ignores_order &=
        sink->kind == SINK_TALLY ||
        (sink->kind == SINK_FOLD && !(has_floats && (selects || sink->is_exact)));
  }
}

static Obstacle obstacle_to_threads(const Planner *p, const Kernel *kernel) {
  if (p->loop->loop.threading == THREADS_NEVER)
    return (Obstacle){"it is sequential by definition", "use a form that may run in parallel"};
  if (kernel->may_stop && kernel->regroups_floats)
    return (Obstacle){
        "it may stop early, so its pieces cannot be fixed in advance as regrouping needs",
        "collect the elements first, and then combine them"};
  if (kernel->may_stop && !kernel->is_bounded)
    return (Obstacle){"it may stop early, and elements past that point might never finish",
                      "filter the whole list, if every element is safe to compute"};
  return (Obstacle){0};
}

static bool only_walks_cells(const Planner *p) {
  GPtrArray *walks = walked_lists(p->cx, p->loop);
  FOR_EACH (const Expr *, walk, walks) {
    if (type_forms(walk->args[0]->type) == FORM_CELLS) return true;
  }
  return false;
}

// A loop that the program wants on threads may have effects. No index may then run twice, which
// rules out every sink whose merge can fail.
static bool plan_races(Planner *p, Kernel *kernel, Footprint *footprint) {
  if (p->loop->loop.threading != THREADS_ALWAYS || !p->cx->options.parallel) return false;
  Footprint all = footprint_new(p->cx);
  all.is_thorough = true;
  FOR_EACH (const Expr *, e, p->nodes) {
    bool on_slot = e->arg_count && e->args[0]->kind == EXPR_VAR && e->args[0]->var->is_slot;
    if (on_slot && is_outer(p, e->args[0]) && e->prim.id != PRIM_UNBOX) return false;
    if (!on_slot && !(ir_is_prim(e, PRIM_PUSH) && g_hash_table_contains(p->explained, e)))
      footprint_add(&all, e);
  }
  for (guint i = p->sinks->len; i--;)
    if (g_array_index(p->sinks, Sink, i).kind != SINK_COLLECT) g_array_remove_index(p->sinks, i);
  guard_races(p->cx, p->program, p->nodes, &all, places_outside(p->cx, p->program, p->free, &all));
  *footprint = all;
  p->obstacle = (Obstacle){"its iterations have effects", "compute the values in a pure pipeline"};
  return kernel->races = true;
}

static Kernel *plan_kernel(Planner *p) {
  Kernel *kernel = NEW(p->cx, Kernel);
  kernel->may_stop = p->loop->type->kinds & KIND_FALSE;
  kernel->is_bounded = true;
  kernel->cost = expr_cost(p->loop->loop.body, NULL, &kernel->is_bounded);
  if (only_walks_cells(p) && kernel->is_bounded && kernel->cost < MIN_COST_OVER_CELLS &&
      p->loop->loop.threading != THREADS_ALWAYS) {
    note_obstacle(p, "its source is a chain of `cons` cells, and there is little work for each",
                  "build the list with a pipeline or a comprehension, which makes it flat");
    return NULL;
  }
  find_sinks(p);
  Footprint rest = footprint_new(p->cx);
  FOR_EACH (const Expr *, e, p->nodes) {
    if (!g_hash_table_contains(p->explained, e)) footprint_add(&rest, e);
  }
  GHashTable *outside = places_outside(p->cx, p->program, p->free, &rest);
  if (!is_independent(p, kernel, &rest, outside) && !plan_races(p, kernel, &rest) &&
      !plan_stages(p, kernel, outside))
    return NULL;
  kernel->sink_count = (int)p->sinks->len;
  kernel->sinks = arena_copy(p->cx, p->sinks->data, p->sinks->len * sizeof(Sink));
  kernel->statics = rest.statics;
  kernel->callees = rest.callees;
  describe_sinks(kernel);
  return kernel;
}

static bool any_parses_numbers(const GPtrArray *nodes, Ctx *cx) {
  Footprint all = footprint_new(cx);
  FOR_EACH (const Expr *, e, nodes) footprint_add(&all, e);
  return all.parses_numbers;
}

static void plan_loop(Ctx *cx, Program *program, Expr *loop) {
  g_autoptr(GPtrArray) free = ir_free_vars(loop->loop.body);
  g_autoptr(GPtrArray) nodes = g_ptr_array_new();
  g_autoptr(GArray) sinks = g_array_new(false, false, sizeof(Sink));
  g_ptr_array_remove(free, loop->loop.index);
  list_nodes(loop->loop.body, nodes);
  // Beside reading numbers, adding them in order costs little, and suits floats and integers alike.
  Planner p = {
      cx, program, loop, free, nodes, sinks, arena_map(cx), {0}, any_parses_numbers(nodes, cx)};
  Kernel *kernel = plan_kernel(&p);
  if (!kernel && p.parses_numbers) {
    g_array_set_size(sinks, 0);
    p = (Planner){cx, program, loop, free, nodes, sinks, arena_map(cx), {0}, false};
    kernel = plan_kernel(&p);
  }
  LoopReport unreported, *report = loop->loop.report ? loop->loop.report : &unreported;
  report->not_simd = report->not_parallel = p.obstacle;
  if (!kernel) return;
  Obstacle obstacle = obstacle_to_threads(&p, kernel);
  kernel->simd = cx->options.level >= 2 && !kernel->races && !kernel_stages_objects(kernel);
  kernel->parallel = cx->options.parallel && !obstacle.reason;
  if (obstacle.reason) report->not_parallel = obstacle;
  if (kernel->simd || kernel->parallel) loop->loop.kernel = kernel;
}

typedef struct {
  Ctx *cx;
  Program *program;
} Search;

static void find_loop(Expr *e, void *data) {
  const Search *search = data;
  if (e->kind != EXPR_FOR) return;
  if (e->loop.report) e->loop.report->reached = true;
  const Options *options = &search->cx->options;
  if (options->level >= 2 || options->parallel) plan_loop(search->cx, search->program, e);
}

void plan_kernels(Ctx *cx, Program *program) {
  FOR_EACH (Function *, function, program->functions) {
    ir_count_uses(function->body);
    ir_walk(function->body, find_loop, &(Search){cx, program});
  }
}
