// A kernel's scalar code, its descriptor for the runtime, and the call that starts it.
#include "codegen/kernel.h"

// A loop with less work than this is over before threads could be asked to help.
enum { LEAST_SHARED_COST = 4000, LEAST_STAGED_COUNT = 128 };
enum { MAX_COPIED_COST = 24, PIECE_COST = 1 << 17 };

Place value_place(Gen *g, Ref values, int index) {
  Ref value = offset(g, values, index * sizeof(WeftValue));
  return (Place){offset(g, value, offsetof(WeftValue, tag)), value, MEMORY_ANY};
}

Ref parameter(Gen *g, int index) {
  return LLVMGetParam(LLVMGetBasicBlockParent(current_block(g)), index);
}

Place state_place(Gen *g, const KernelCode *code, const Sink *sink) {
  return value_place(g, parameter(g, 1), (int)(sink - code->kernel->sinks));
}

const Type *state_type(Gen *g, const Sink *sink) {
  return sink->kind == SINK_STAGE ? type_of(g->cx, KIND_VECTOR) : held_type(sink->var);
}

WeftLayout sink_layout(const Sink *sink) {
  return layout_for(sink->kind == SINK_STAGE ? sink->var->type->kinds
                                             : type_content_kinds(sink->var->type, KIND_VECTOR));
}

Val only_value(Gen *g, const Type *type) {
  if (!type_is_tuple(type)) return val_tagged(g, type, NULL, NULL);
  Val tuple = {type, .items = NEW_ARRAY(g->cx, Val, type->value_count)};
  for (int i = 0; i < type->value_count; i++) tuple.items[i] = only_value(g, type->values[i]);
  return tuple;
}

static void bind_held(Gen *g, Var *var, Place place) {
  Val v = load_place(g, place, held_type(var));
  if (var->is_slot)
    bind_slot(g, var, v);
  else
    bind_var(g, var, v);
}

Ref open_kernel_function(Gen *g, const KernelCode *code, const char *name, LLVMTypeRef type) {
  const Origin *at = code->loop->at; // a profile then shows which loop it is
  int line = at && at->span.source ? span_position(at->span).line : 0;
  open_function(g, arena_printf(g->cx, "%s.line%d.%s", g->frame->function->name, line, name), type);
  int next = 0;
  FOR_EACH (const Expr *, walk, code->walks) {
    Val list = load_place(g, value_place(g, parameter(g, 0), next++), flattened_type(g, walk));
    g_hash_table_insert(g->frame->values, (void *)walk, arena_copy(g->cx, &list, sizeof list));
  }
  FOR_EACH (Var *, var, code->vars) bind_held(g, var, value_place(g, parameter(g, 0), next++));
  return load(g, g->i64, value_place(g, parameter(g, 0), next).bits, MEMORY_ANY);
}

// ---- Scalar code ----

Val emit_staging(Gen *g) {
  const Kernel *kernel = g->frame->staging;
  for (int i = 0; i < kernel->sink_count; i++) {
    const Sink *sink = &kernel->sinks[i];
    if (sink->kind != SINK_STAGE) continue;
    Val buffer = load_place(g, value_place(g, parameter(g, 1), i), state_type(g, sink));
    retain(g, var_value(g, sink->var));
    emit_push(g, NULL, buffer, var_value(g, sink->var), 1 << sink_layout(sink));
  }
  return only_value(g, ir_type(kernel->ordered));
}

static bool is_in_state(const Sink *sink) {
  return sink->kind != SINK_STORE && sink->kind != SINK_STAGE;
}

static Ref emit_scalar(Gen *g, const KernelCode *code) {
  const Kernel *kernel = code->kernel;
  LLVMTypeRef type =
      LLVMFunctionType(g->i8, (LLVMTypeRef[]){g->pointer, g->pointer, g->i64, g->i64}, 4, false);
  Ref count = open_kernel_function(g, code, "scalar", type), start = parameter(g, 2),
      end = parameter(g, 3);
  g->frame->staging = kernel->ordered ? kernel : NULL;
  const Sink *sinks_end = kernel->sinks + (kernel->ordered ? 0 : kernel->sink_count);
  for (const Sink *sink = kernel->sinks; sink < sinks_end; sink++)
    if (is_in_state(sink)) bind_held(g, sink->var, state_place(g, code, sink));
  Ref finished = code->loop->loop.descending && !kernel->ignores_order
                     ? emit_scalar_loop(g, code->loop, binary(g, LLVMSub, count, end),
                                        binary(g, LLVMSub, count, start))
                     : emit_scalar_loop(g, code->loop, start, end);
  for (const Sink *sink = kernel->sinks; sink < sinks_end; sink++)
    if (sink_is_slot(sink)) store_place(g, state_place(g, code, sink), held_value(g, sink->var));
  Ref function = LLVMGetBasicBlockParent(
      LLVMGetInstructionParent(LLVMBuildRet(g->builder, resize(g, finished, g->i8, false))));
  add_attribute(g, function, "noinline");
  close_function(g);
  return function;
}

// ---- The descriptor ----

static void add_counted_kinds(Expr *e, void *kinds) {
  if (e->kind != EXPR_PRIM) return;
  PrimId id = e->prim.id;
  bool counts = id == PRIM_RETAIN || id == PRIM_RELEASE || id == PRIM_OPEN ||
                id == PRIM_MAKE_VECTOR || id == PRIM_FLATTEN || is_generic_arithmetic(id) ||
                (prim_row(id)->function && !type_is_never(e->type));
  for (int i = 0; counts && i < e->arg_count; i++)
    *(Kinds *)kinds |=
        e->args[i]->type->kinds & (is_generic_arithmetic(id) ? KIND_FRACTION : KINDS_COUNTED);
}

typedef struct {
  Kinds kinds;
  GHashTable *callees;
} Counting;

static void follow_counting(Expr *e, void *data) {
  Counting *counting = data;
  add_counted_kinds(e, &counting->kinds);
  if (e->kind == EXPR_CALL && g_hash_table_add(counting->callees, e->call.target))
    ir_walk(e->call.target->body, follow_counting, counting);
}

Kinds counted_kinds(Expr *body) {
  g_autoptr(GHashTable) callees = g_hash_table_new(NULL, NULL);
  Counting counting = {0, callees};
  ir_walk(body, follow_counting, &counting);
  return counting.kinds;
}

// A flat array of numbers is one object, as is a batch of lines, and its elements need no counts.
static bool is_many_objects(const Type *type) {
  if (type->kinds & KIND_LIST && (type_forms(type) & (FORM_CELLS | 1 << WEFT_BOXED))) return true;
  if (type_content_kinds(type, KIND_VECTOR) & KINDS_COUNTED) return true;
  return type->kinds & KINDS_COUNTED &
             ~(Kinds)(KIND_LIST | KIND_VECTOR | KIND_BYTES | KIND_FRACTION | KIND_HANDLE) &&
         type_is_counted(type);
}

static bool has_counted_input(const KernelCode *code) {
  FOR_EACH (const Var *, var, code->vars) {
    if (is_many_objects(held_type(var))) return true;
  }
  return g_hash_table_size(code->kernel->statics);
}

static uint32_t counting_flags(const KernelCode *code) {
  Kinds counted = counted_kinds(code->loop->loop.body);
  for (int i = 0; i < code->kernel->sink_count; i++)
    if (sink_is_slot(&code->kernel->sinks[i]))
      counted |= slot_type(code->kernel->sinks[i].var)->kinds & KINDS_COUNTED;
  if (code->walks->len && code->loop->loop.descending) counted |= KIND_LIST;
  bool often = counted & ~(Kinds)KIND_FRACTION && has_counted_input(code);
  return (counted || code->kernel->races ? WEFT_LOOP_COUNTS : 0) |
         (often ? WEFT_LOOP_COUNTS_OFTEN : 0);
}

static bool recurs(const Gen *g, const Kernel *kernel) {
  return kernel->parallel && g_hash_table_contains(kernel->callees, g->frame->function);
}

static bool has_effects(const Kernel *kernel) {
  return kernel->races || kernel_has(kernel, SINK_STORE);
}

static bool spreads(const Gen *g, const Kernel *kernel) {
  return g->cx->options.mpi && kernel->parallel && !has_effects(kernel) && !kernel_scans(kernel) &&
         !recurs(g, kernel);
}

static bool reduces_tables(const Kernel *kernel) {
  for (const Sink *sink = kernel->sinks; sink < kernel->sinks + kernel->sink_count; sink++)
    if (sink->kind == SINK_REDUCE && slot_type(sink->var)->kinds & KIND_HASH) return true;
  return false;
}

static uint32_t loop_flags(const Gen *g, const KernelCode *code, const VectorCode *vector) {
  const Kernel *kernel = code->kernel;
  return (kernel->parallel ? WEFT_LOOP_PARALLEL : 0) |
         (code->loop->loop.threading == THREADS_ALWAYS ? WEFT_LOOP_EAGER : 0) |
         (kernel->regroups_floats && kernel->parallel ? WEFT_LOOP_FIXED : 0) |
         (reduces_tables(kernel) ? WEFT_LOOP_TABLES : 0) |
         (kernel->may_stop ? WEFT_LOOP_STOPS : 0) | (kernel->is_bounded ? WEFT_LOOP_BOUNDED : 0) |
         (kernel->ordered ? WEFT_LOOP_STAGED : 0) |
         (has_effects(kernel) && !kernel_has(kernel, SINK_FOLD) ? WEFT_LOOP_STORES : 0) |
         (spreads(g, kernel) ? WEFT_LOOP_SPREADS : 0) | (vector->resumes ? WEFT_LOOP_RESUMES : 0) |
         (recurs(g, kernel) ? WEFT_LOOP_RECURS : 0) | counting_flags(code);
}

static WeftSinkKind runtime_kind(const Sink *sink) {
  if (sink->kind == SINK_SCAN) return WEFT_SINK_SCAN;
  if (sink->kind == SINK_COLLECT) return sink->is_dense ? WEFT_SINK_DENSE : WEFT_SINK_SPARSE;
  return sink->kind == SINK_TALLY   ? WEFT_SINK_TALLY
         : sink->kind == SINK_STAGE ? WEFT_SINK_STAGE
                                    : WEFT_SINK_VALUE;
}

static int input_count(const KernelCode *code) {
  return (int)(code->walks->len + code->vars->len + 1 + g_hash_table_size(code->kernel->statics));
}

static int grain(const Kernel *kernel, const VectorCode *vector) {
  if (!kernel->is_bounded) return MAX(vector->grain, 1);
  return MAX((vector->lanes ? PIECE_COST : PIECE_COST / 8) / MAX(kernel->cost, 4),
             vector->lanes + 1);
}

static Ref or_null(Gen *g, Ref function) { return function ? function : LLVMConstNull(g->pointer); }

static Ref describe(Gen *g, const KernelCode *code, const VectorCode *vector, Ref merge) {
  const Kernel *kernel = code->kernel;
  char sinks[kernel->sink_count + 1], layouts[code->walks->len + 1];
  for (int i = 0; i < kernel->sink_count; i++) sinks[i] = (char)runtime_kind(&kernel->sinks[i]);
  for (guint i = 0; i < code->walks->len; i++)
    layouts[i] = (char)layout_for(((Expr *)code->walks->pdata[i])->type->kinds);
  Ref fields[] = {
      code->scalar,
      or_null(g, vector->functions[0]),
      or_null(g, vector->functions[1]),
      or_null(g, vector->total),
      or_null(g, merge),
      global(g, LLVMConstStringInContext2(g->context, sinks, kernel->sink_count, false), true),
      global(g, LLVMConstStringInContext2(g->context, layouts, code->walks->len, false), true),
      integer(g->i32, kernel->sink_count),
      integer(g->i32, input_count(code)),
      integer(g->i32, code->walks->len),
      integer(g->i32, vector->lanes),
      integer(g->i32, vector->block),
      integer(g->i32, grain(kernel, vector)),
      integer(g->i32, loop_flags(g, code, vector)),
      LLVMConstNull(LLVMArrayType2(g->i32, WEFT_LOOP_DEPTHS)),
  };
  return global(g, LLVMConstStructInContext(g->context, fields, G_N_ELEMENTS(fields), false),
                false);
}

static int least_count(const KernelCode *code, int lanes) {
  const Kernel *kernel = code->kernel;
  if (!kernel->is_bounded || code->loop->loop.threading == THREADS_ALWAYS) return 2;
  if (kernel->ordered)
    return lanes ? LEAST_STAGED_COUNT : MAX(LEAST_STAGED_COUNT, LEAST_SHARED_COST / kernel->cost);
  return lanes ? MIN(lanes, MAX(8, 256 / (kernel->cost + 1)))
               : MAX(2, LEAST_SHARED_COST / (kernel->cost + 1));
}

// Pieces of a scan can start only from totals that vector code has taken.
static void settle_threads(const Gen *g, const Expr *loop, const VectorCode *vector) {
  Kernel *kernel = loop->loop.kernel;
  LoopReport *report = loop->loop.report;
  if (kernel->parallel && kernel_scans(kernel) && !vector->total) {
    kernel->parallel = false;
    if (report)
      report->not_parallel =
          (Obstacle){"each element depends on the count or sum of those before it",
                     "collect the list first, so that the stages before this one run in parallel"};
  }
  if (report) report->parallel |= kernel->parallel;
  if (report) report->distributed |= spreads(g, kernel);
}

static const KernelCode *kernel_code(Gen *g, const Expr *loop) {
  const Kernel *kernel = loop->loop.kernel;
  KernelCode *code = g_hash_table_lookup(g->globals, kernel);
  if (code) return code;
  code = arena_copy(g->cx,
                    &(KernelCode){loop, kernel, walked_lists(g->cx, loop), arena_list(g->cx), NULL,
                                  NULL, 0, false},
                    sizeof *code);
  g_hash_table_insert(g->globals, (void *)kernel, code);
  g_autoptr(GPtrArray) free = ir_free_vars((Expr *)loop);
  Var *site = g->frame->function->site;
  if (site && !g_ptr_array_find(free, site, NULL)) g_ptr_array_add(free, site);
  FOR_EACH (Var *, var, free) {
    const Sink *sink = kernel_sink(kernel, &(Expr){EXPR_VAR, .var = var});
    if (!sink || !is_in_state(sink)) g_ptr_array_add(code->vars, var);
  }
  code->scalar = emit_scalar(g, code);
  VectorCode vector = kernel->simd ? emit_vector_code(g, code) : (VectorCode){0};
  code->has_simd = vector.functions[0];
  settle_threads(g, loop, &vector);
  code->least_count = least_count(code, vector.lanes);
  if (code->has_simd || kernel->parallel)
    code->descriptor = describe(g, code, &vector, emit_merge(g, code));
  return code;
}

// ---- Starting it ----

static Ref values_on_stack(Gen *g, int count) {
  return local(g, LLVMArrayType2(runtime_value_type(g), count));
}

static Ref pass_inputs(Gen *g, const KernelCode *code, Ref count) {
  Ref inputs = values_on_stack(g, input_count(code));
  int next = 0;
  FOR_EACH (const Expr *, walk, code->walks)
    store_place(g, value_place(g, inputs, next++), walked_list(g, walk));
  FOR_EACH (const Var *, var, code->vars)
    store_place(g, value_place(g, inputs, next++), held_value(g, var));
  store_place(g, value_place(g, inputs, next++), val_of(g, KINDS_INT, count));
  // The kernel reads these itself. They are listed so that they can be shared.
  for (guint i = 0; i < g->program->statics->len && next < input_count(code); i++)
    if (g_hash_table_contains(code->kernel->statics, GUINT_TO_POINTER(i)))
      store_place(g, value_place(g, inputs, next++),
                  load_place(g, static_place(g, (int)i), type_of(g->cx, KINDS_ANY)));
  return inputs;
}

// Whether each vector that the kernel stores to is another object than every other that it uses.
static Ref stores_are_apart(Gen *g, const KernelCode *code) {
  Ref apart = integer(g->i1, true);
  EACH_SINK (sink, code->kernel) {
    FOR_EACH (const Var *, var, code->vars) {
      if (sink->kind != SINK_STORE || var == sink->var || var->is_slot ||
          !(var->type->kinds & KIND_VECTOR))
        continue;
      apart = both(g, apart,
                   compare(g, LLVMIntNE, as_pointer(g, var_value(g, var)),
                           as_pointer(g, var_value(g, sink->var))));
    }
  }
  return apart;
}

// Passes the inputs and the state, makes the call, and takes the state back.
static Val run(Gen *g, const KernelCode *code, Ref count, bool in_pieces) {
  const Kernel *kernel = code->kernel;
  Ref inputs = pass_inputs(g, code, count), state = values_on_stack(g, 2 * kernel->sink_count),
      finished;
  for (int i = 0; i < kernel->sink_count; i++) {
    const Sink *sink = &kernel->sinks[i];
    if (is_in_state(sink)) store_place(g, value_place(g, state, i), held_value(g, sink->var));
    if (in_pieces)
      store_place(g, value_place(g, state, kernel->sink_count + i), sink_seed(g, sink));
  }
  if (in_pieces) {
    set_site(g, code->loop->at);
    finished = call_c(g, "weft_run_loop", g->i8, REFS(code->descriptor, inputs, state, count));
  } else {
    finished = call_function(g, code->scalar, REFS(inputs, state, like(count, 0), count));
  }
  for (int i = 0; i < kernel->sink_count; i++) {
    const Var *var = kernel->sinks[i].var;
    if (var->is_slot)
      update_place(g, slot_place(g, var), load_place(g, value_place(g, state, i), slot_type(var)),
                   slot_type(var));
  }
  return val_bool(g, resize(g, finished, g->i1, false));
}

Ref emit_kernel(Gen *g, const Expr *loop, Ref count) {
  const KernelCode *code = kernel_code(g, loop);
  if (!code->descriptor) return emit_scalar_loop(g, loop, like(count, 0), count);
  Merge finished = merge_of(g, type_of(g->cx, KINDS_BOOL));
  Ref is_long = compare_with(g, LLVMIntSGE, count, code->least_count);
  bool is_gated = recurs(g, code->kernel) && !code->kernel->regroups_floats;
  if (is_gated) is_long = both(g, is_long, is_above_floor(g));
  BasicBlock is_short =
      when(g, both(g, is_long, stores_are_apart(g, code)), is_gated ? UNLIKELY : EVEN_ODDS);
  merge_add(g, &finished, run(g, code, count, true));
  enter(g, is_short);
  // A short run of a small body is worth a copy of its own.
  bool in_line = is_gated || code->kernel->ordered ||
                 (code->kernel->is_bounded && code->kernel->cost < MAX_COPIED_COST);
  merge_add(g, &finished,
            in_line ? val_bool(g, emit_scalar_loop(g, loop, like(count, 0), count))
                    : run(g, code, count, false));
  return is_true(g, merge_end(g, &finished));
}
