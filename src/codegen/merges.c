// What a kernel's partial states start as, and how one is merged into the true state.
#include "codegen/kernel.h"

#include <math.h>

static Val fold_seed(Gen *g, const Sink *sink) {
  Kinds kinds = slot_type(sink->var)->kinds;
  PrimId id = fold_operator(sink->step);
  bool multiplies = id == PRIM_MULTIPLY || id == PRIM_WRAPPING_MULTIPLY, is_min = id == PRIM_MIN;
  if (!is_min && id != PRIM_MAX) {
    if (kinds & KINDS_INT)
      return val_of(g, KINDS_INT, integer(g->i64, id == PRIM_BIT_AND ? -1 : multiplies));
    return val_of(g, KIND_FLOAT, real(g->f64, multiplies ? 1.0 : -0.0));
  }
  if (kinds & KIND_UNSET) return val_of(g, KIND_UNSET, NULL);
  if (kinds == KIND_FLOAT)
    return val_of(g, KIND_FLOAT, real(g->f64, is_min ? INFINITY : -INFINITY));
  // Taking the same extreme again changes nothing.
  return load_place(g, slot_place(g, sink->var), slot_type(sink->var));
}

Val sink_seed(Gen *g, const Sink *sink) {
  switch (sink->kind) {
  case SINK_FOLD: return fold_seed(g, sink);
  case SINK_REDUCE: return emit_atom(g, sink->identity);
  case SINK_BEST:
  case SINK_WITNESS:
  case SINK_EXIT: return load_place(g, slot_place(g, sink->var), slot_type(sink->var));
  case SINK_LAST: return val_of(g, KIND_UNSET, NULL);
  case SINK_STAGE: return val_of(g, KINDS_INT, integer(g->i64, sink_layout(sink)));
  case SINK_SCAN:
  case SINK_COLLECT:
  case SINK_TALLY:
  case SINK_STORE:
  case SINK_ORDERED: return val_void(g);
  }
  g_assert_not_reached();
}

Val fold_into(Gen *g, const Sink *sink, Val state, Val total) {
  Kinds allowed = sink->is_exact ? KINDS_INT : KINDS_INT | KIND_FLOAT | KIND_UNSET;
  Val operands[2];
  operands[sink->step->prim.swapped] = check_kinds(g, NULL, state, allowed);
  operands[!sink->step->prim.swapped] = check_kinds(g, NULL, total, allowed);
  const Expr step = {EXPR_PRIM, .arg_count = 2, .prim.id = fold_operator(sink->step)};
  return apply_prim(g, &step, operands);
}

static Val state_value(Gen *g, const KernelCode *code, const Sink *sink) {
  return load_place(g, state_place(g, code, sink), state_type(g, sink));
}

static Val partial_value(Gen *g, const KernelCode *code, const Sink *sink) {
  return load_place(g, value_place(g, parameter(g, 2), (int)(sink - code->kernel->sinks)),
                    state_type(g, sink));
}

static Val reduce_into(Gen *g, const Sink *sink, Val state, Val partial) {
  const Expr *call = sink->step;
  const Function *combine = call->call.target;
  Val args[call->arg_count];
  for (int i = 0; i < call->arg_count; i++) {
    args[i] = i < call->arg_count - 2   ? emit_atom(g, call->args[i])
              : i < call->arg_count - 1 ? state
                                        : partial;
    if (combine->owns[i]) retain(g, args[i]);
  }
  return emit_call(g, combine, args, call->type);
}

// Whether the partial's best key beats the state's.
static Ref partial_is_better(Gen *g, const KernelCode *code, const Sink *sink) {
  Val keys[] = {partial_value(g, code, sink), state_value(g, code, sink)};
  Merge better = merge_of(g, type_of(g->cx, KINDS_BOOL));
  for (int i = 0; i < 2; i++) {
    BasicBlock is_set = when(g, has_kinds(g, keys[i], KIND_UNSET), EVEN_ODDS);
    merge_add(g, &better, val_bool(g, integer(g->i1, i)));
    enter(g, is_set);
  }
  // A piece that began with a NaN has kept it, and seen nothing else.
  require(g, is_true(g, emit_arithmetic(g, NULL, PRIM_NUMBER_EQUAL, (Val[]){keys[0], keys[0]})),
          g->frame->bail);
  merge_add(g, &better,
            emit_arithmetic(g, NULL, PRIM_LESS,
                            (Val[]){keys[sink->seeks_largest], keys[!sink->seeks_largest]}));
  return is_true(g, merge_end(g, &better));
}

static void replace_state(Gen *g, const KernelCode *code, const Sink *sink, Val v) {
  Val old = state_value(g, code, sink);
  store_place(g, state_place(g, code, sink), v);
  release(g, old);
}

static void take_partial_if(Gen *g, const KernelCode *code, const Sink *sink, Ref test) {
  BasicBlock done = when(g, test, EVEN_ODDS);
  Val v = partial_value(g, code, sink);
  retain(g, v);
  replace_state(g, code, sink, v);
  continue_in(g, done);
}

// Everything that may refuse comes before anything that changes the state.
static void merge_slots(Gen *g, const KernelCode *code) {
  const Kernel *kernel = code->kernel;
  Val merged[kernel->sink_count];
  Ref is_better = NULL;
  for (int i = 0; i < kernel->sink_count; i++) {
    const Sink *sink = &kernel->sinks[i];
    if (sink->kind == SINK_FOLD)
      merged[i] = fold_into(g, sink, state_value(g, code, sink), partial_value(g, code, sink));
    if (sink->kind == SINK_BEST) is_better = partial_is_better(g, code, sink);
  }
  for (int i = 0; i < kernel->sink_count; i++) {
    const Sink *sink = &kernel->sinks[i];
    if (sink->kind == SINK_REDUCE)
      merged[i] = reduce_into(g, sink, state_value(g, code, sink), partial_value(g, code, sink));
  }
  for (int i = 0; i < kernel->sink_count; i++)
    if (kernel->sinks[i].kind == SINK_FOLD || kernel->sinks[i].kind == SINK_REDUCE)
      replace_state(g, code, &kernel->sinks[i], merged[i]);
  EACH_SINK (sink, kernel) {
    if (sink->kind == SINK_BEST || sink->kind == SINK_WITNESS)
      take_partial_if(g, code, sink, is_better);
    if (sink->kind == SINK_LAST)
      take_partial_if(g, code, sink,
                      has_kinds(g, partial_value(g, code, sink), ~(Kinds)KIND_UNSET));
  }
}

static void drain_stages(Gen *g, const KernelCode *code) {
  const Sink *sinks = code->kernel->sinks, *end = sinks + code->kernel->sink_count;
  Ref count = NULL;
  for (const Sink *sink = sinks; sink < end; sink++) {
    if (sink->kind == SINK_ORDERED)
      bind_slot(g, sink->var, state_value(g, code, sink));
    else
      count =
          array_field(g, as_pointer(g, partial_value(g, code, sink)), offsetof(WeftArray, length));
  }
  BasicBlock before = current_block(g);
  continue_in(g, new_block(g));
  BasicBlock head = current_block(g);
  Ref index = phi(g, integer(g->i64, 0), before);
  BasicBlock done = when(g, compare(g, LLVMIntSLT, index, count), LIKELY);
  for (const Sink *sink = sinks; sink < end; sink++)
    if (sink->kind == SINK_STAGE)
      bind_var(g, sink->var,
               load_element(g, as_pointer(g, partial_value(g, code, sink)), index,
                            1 << sink_layout(sink), sink->var->type));
  emit_value(g, code->kernel->ordered);
  phi_add(g, index, with(g, LLVMAdd, index, 1));
  jump(g, head);
  enter(g, done);
  for (const Sink *sink = sinks; sink < end; sink++)
    if (sink->kind == SINK_ORDERED)
      store_place(g, state_place(g, code, sink),
                  load_place(g, slot_place(g, sink->var), slot_type(sink->var)));
}

Ref emit_merge(Gen *g, const KernelCode *code) {
  const Kernel *kernel = code->kernel;
  bool is_needed = kernel->ordered;
  for (int i = 0; i < kernel->sink_count; i++) {
    SinkKind kind = kernel->sinks[i].kind;
    is_needed |= kind == SINK_FOLD || kind == SINK_REDUCE || kind == SINK_BEST || kind == SINK_LAST;
  }
  if (!is_needed) return NULL;
  open_kernel_function(
      g, code, "merge",
      LLVMFunctionType(g->i8, (LLVMTypeRef[]){g->pointer, g->pointer, g->pointer}, 3, false));
  BasicBlock refused = new_block(g);
  if (kernel->ordered) {
    drain_stages(g, code);
  } else {
    g->frame->bail = refused;
    merge_slots(g, code);
  }
  LLVMBuildRet(g->builder, integer(g->i8, true));
  enter(g, refused);
  LLVMBuildRet(g->builder, integer(g->i8, false));
  close_function(g);
  return LLVMGetBasicBlockParent(refused);
}
