// Forks and joins, as runtime/forks.h lays them down, and the accesses that may race.
#include "../../runtime/forks.h"
#include "codegen/kernel.h"
#include "ir/task.h"

// ---- A task as the runtime sees it ----

static void open_task_function(Gen *g, const Task *task, const char *role) {
  open_function(g, arena_printf(g->cx, "%s.%s", task->function->name, role),
                LLVMFunctionType(g->none, &g->pointer, 1, false));
}

static Ref close_task_function(Gen *g) {
  Ref function = LLVMGetBasicBlockParent(current_block(g));
  LLVMBuildRetVoid(g->builder);
  close_function(g);
  return function;
}

static Val task_input(Gen *g, const Task *task, int index) {
  return load_place(g, value_place(g, parameter(g, 0), index),
                    task->function->params.vars[index]->type);
}

static int result_count(const Type *type) { return type_is_tuple(type) ? type->value_count : 1; }

static Ref emit_run(Gen *g, const Task *task) {
  const Function *function = task->function;
  open_task_function(g, task, "task");
  Val inputs[function->params.count + 1];
  for (int i = 0; i < function->params.count; i++) {
    inputs[i] = task_input(g, task, i);
    if (function->owns[i]) retain(g, inputs[i]);
  }
  Val result = emit_call(g, function, inputs, function->result);
  for (int i = 0; i < result_count(result.type); i++)
    store_place(g, value_place(g, parameter(g, 0), i), result.items ? result.items[i] : result);
  return close_task_function(g);
}

// Code that changes no count may use objects that belong to another thread.
static bool needs_sharing(const Gen *g, const Task *task) {
  const Function *function = task->function;
  bool has_objects = false, counts = task->races || counted_kinds(function->body);
  for (int i = 0; i < function->params.count; i++) {
    has_objects |= type_is_counted(function->params.vars[i]->type);
    counts |= function->owns[i];
  }
  for (guint i = 0; i < g->program->statics->len; i++)
    has_objects |= g_hash_table_contains(task->statics, GUINT_TO_POINTER(i)) &&
                   type_is_counted(((Cell *)g->program->statics->pdata[i])->type);
  return has_objects && counts;
}

static void share(Gen *g, Val v) {
  if (type_is_counted(v.type)) call_c(g, "weft_share", g->none, REFS(as_int(g, v), v.tag));
}

static Ref emit_share(Gen *g, const Task *task) {
  open_task_function(g, task, "share");
  for (int i = 0; i < task->function->params.count; i++) share(g, task_input(g, task, i));
  for (guint i = 0; i < g->program->statics->len; i++)
    if (g_hash_table_contains(task->statics, GUINT_TO_POINTER(i)))
      share(g, load_place(g, static_place(g, (int)i), type_of(g->cx, KINDS_ANY)));
  return close_task_function(g);
}

static Ref describe(Gen *g, const Task *task) {
  Ref descriptor = g_hash_table_lookup(g->globals, task);
  if (descriptor) return descriptor;
  Ref fields[] = {
      emit_run(g, task),
      needs_sharing(g, task) ? emit_share(g, task) : LLVMConstNull(g->pointer),
      integer(g->i32, program_site(g->program, task->at)),
      integer(g->i32,
              (task->is_explicit ? WEFT_TASK_EXPLICIT : 0) | (task->blocks ? WEFT_TASK_BLOCKS : 0)),
  };
  descriptor =
      global(g, LLVMConstStructInContext(g->context, fields, G_N_ELEMENTS(fields), false), true);
  g_hash_table_insert(g->globals, (void *)task, descriptor);
  return descriptor;
}

// ---- Forks and joins ----

static Ref stack_pointer(Gen *g) {
  LLVMMetadataRef name = LLVMMDStringInContext2(g->context, "rsp", 3);
  Ref operand = LLVMMetadataAsValue(g->context, LLVMMDNodeInContext2(g->context, &name, 1));
  return intrinsic_on(g, "llvm.read_register", 1, &g->i64, 1, &operand);
}

Ref is_above_floor(Gen *g) {
  Ref floor = load(g, g->i64, thread_local_address(g, "weft_fork_floor"), MEMORY_STATIC);
  LLVMSetVolatile(floor, true);
  return compare(g, LLVMIntUGT, stack_pointer(g), floor);
}

// Gives the address of the task's values, or 0 if it left no record.
static Val emit_fork(Gen *g, const Expr *e, const Val *inputs) {
  const Task *task = e->prim.task;
  Ref descriptor = describe(g, task), zero = integer(g->i64, 0);
  Merge handle = merge_of(g, e->type);
  BasicBlock no_record =
      when(g, task->is_gated ? is_above_floor(g) : integer(g->i1, true), UNLIKELY);
  int room = MAX(e->arg_count, result_count(task->function->result));
  Ref values = call_seldom(g, "weft_fork_room", g->pointer,
                           REFS(integer(g->i64, room), task->is_gated ? stack_pointer(g) : zero));
  require(g, LLVMBuildIsNotNull(g->builder, values, ""), no_record);
  for (int i = 0; i < e->arg_count; i++) store_place(g, value_place(g, values, i), inputs[i]);
  call_seldom(g, "weft_fork", g->none, REFS(descriptor));
  merge_add(g, &handle, val_of(g, KINDS_INT, cast(g, LLVMPtrToInt, values, g->i64)));
  enter(g, no_record);
  merge_add(g, &handle, val_of(g, KINDS_INT, zero));
  return merge_end(g, &handle);
}

static Val emit_join(Gen *g, const Expr *e, Val handle) {
  Merge stolen = merge_of(g, e->type);
  BasicBlock no_record = when(g, compare_with(g, LLVMIntNE, as_int(g, handle), 0), UNLIKELY);
  merge_add(g, &stolen,
            val_bool(g, resize(g, call_seldom(g, "weft_join", g->i8, 0, NULL), g->i1, false)));
  enter(g, no_record);
  merge_add(g, &stolen, val_of(g, KIND_FALSE, NULL));
  return merge_end(g, &stolen);
}

static Val take_results(Gen *g, const Type *type, Ref values) {
  if (!type_is_tuple(type)) return load_place(g, value_place(g, values, 0), type);
  Val tuple = {type, .items = NEW_ARRAY(g->cx, Val, type->value_count)};
  for (int i = 0; i < type->value_count; i++)
    tuple.items[i] = load_place(g, value_place(g, values, i), type->values[i]);
  return tuple;
}

Val emit_task_prim(Gen *g, const Expr *e, Val *args) {
  switch (e->prim.id) {
  case PRIM_FORK: return emit_fork(g, e, args);
  case PRIM_MAY_FORK:
    return val_bool(g, intrinsic(g, "llvm.expect", REFS(is_above_floor(g), integer(g->i1, false))));
  case PRIM_JOIN: return emit_join(g, e, args[0]);
  case PRIM_FORK_RESULTS: return take_results(g, e->type, as_pointer(g, args[0]));
  default: return (Val){0};
  }
}

// ---- Races ----

// The primitive has not yet checked its operands. If it fails, the failure gives up the lock.
static void lock_place(Gen *g, const Expr *e, const Val *args) {
  bool is_element = e->prim.id == PRIM_VECTOR_REF || e->prim.id == PRIM_VECTOR_SET;
  Ref object = choose(g, has_kinds(g, args[0], KIND_VECTOR | KIND_BOX | KIND_STRUCT),
                      as_pointer(g, args[0]), LLVMConstNull(g->pointer));
  call_c(g, "weft_lock_place", g->none,
         REFS(object, is_element ? as_int(g, args[1]) : integer(g->i64, 0)));
}

Val emit_racing_prim(Gen *g, const Expr *e, Val *args) {
  Racing racing = e->prim.racing;
  if (racing == RACING_LOCKED) lock_place(g, e, args);
  if (racing == RACING_DEEP) call_c(g, "weft_lock_all_places", g->none, 0, NULL);
  g->is_racing = racing == RACING_WORD;
  Val result = apply_prim(g, e, args);
  g->is_racing = false;
  if (racing == RACING_LOCKED) retain(g, result);
  if (racing != RACING_WORD) call_c(g, "weft_unlock_places", g->none, 0, NULL);
  return result;
}
