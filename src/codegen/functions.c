// Functions and their calling convention. A value is passed as the parts that its type needs.
#include "codegen/emit.h"

#include <string.h>

enum { TAIL_CALL_CONVENTION = 18 }; // tailcc, which LLVM's C enum lacks

// The functions on a cycle of tail calls all return one tagged value, as LLVM needs them to agree.
static const Type *return_type(Gen *g, const Function *function) {
  return function->tail_cycle
             ? type_intern(g->cx, (Type){.kinds = KINDS_ANY | KIND_VALUES, .wild = KINDS_CONTAINER})
             : function->result;
}

static int parameter_parts(const Function *function) {
  int count = 0;
  for (int i = 0; i < function->params.count; i++)
    count += part_count(function->params.vars[i]->type);
  return count;
}

static LLVMTypeRef signature(Gen *g, const Function *function) {
  const Type *result = return_type(g, function);
  LLVMTypeRef params[parameter_parts(function) + 1], results[part_count(result) + 1], *end = params;
  for (int i = 0; i < function->params.count; i++)
    end = part_types(g, function->params.vars[i]->type, end);
  unsigned count = part_types(g, result, results) - results;
  LLVMTypeRef returned = count == 0   ? g->none
                         : count == 1 ? results[0]
                                      : LLVMStructTypeInContext(g->context, results, count, false);
  return LLVMFunctionType(returned, params, end - params, false);
}

static Ref declare(Gen *g, const char *name, LLVMTypeRef type) {
  // The dot keeps the program's names apart from those of C.
  Ref function = LLVMAddFunction(g->module, arena_printf(g->cx, "weft.%s", name), type);
  LLVMSetLinkage(function, LLVMInternalLinkage);
  add_attribute(g, function, "nounwind");
  LLVMSetSection(function, "weft_code"); // runtime/heartbeat.c tells the program from the runtime
  return function;
}

Ref function_ref(Gen *g, const Function *function) {
  Ref ref = g_hash_table_lookup(g->globals, function);
  if (ref) return ref;
  ref = declare(g, function->name, signature(g, function));
  LLVMSetFunctionCallConv(ref, function->tail_cycle ? TAIL_CALL_CONVENTION : LLVMFastCallConv);
  g_hash_table_insert(g->globals, (void *)function, ref);
  return ref;
}

// Callees are emitted first, so one that is not finished leads back to the caller.
bool closes_cycle(Gen *g, const Function *callee) {
  return callee == g->frame->function || LLVMIsDeclaration(function_ref(g, callee));
}

static Ref pass_arguments(Gen *g, const Function *function, const Val *args) {
  Ref parts[parameter_parts(function) + 1], *end = parts;
  for (int i = 0; i < function->params.count; i++)
    end = to_parts(g, args[i], function->params.vars[i]->type, end);
  return call_function(g, function_ref(g, function), (int)(end - parts), parts);
}

Val emit_call(Gen *g, const Function *function, const Val *args, const Type *type) {
  Ref returned = pass_arguments(g, function, args);
  if (type_is_never(type)) return val_never(g);
  const Type *result = return_type(g, function);
  int count = part_count(result);
  Ref parts[count + 1], *cursor = parts;
  for (int i = 0; i < count; i++) parts[i] = count == 1 ? returned : member(g, returned, i);
  return convert(g, from_parts(g, result, &cursor), type);
}

void emit_tail_call(Gen *g, const Function *function, const Val *args) {
  Ref call = pass_arguments(g, function, args);
  LLVMSetTailCallKind(call, LLVMTailCallKindMustTail);
  LLVMBuildRet(g->builder, call);
}

static void open_frame(Gen *g, Ref ref, const Function *function) {
  Frame frame = {function, g_hash_table_new(NULL, NULL), g_hash_table_new(NULL, NULL),
                 .outer = g->frame, .resume = current_block(g)};
  g->frame = arena_copy(g->cx, &frame, sizeof frame);
  enter(g, LLVMAppendBasicBlockInContext(g->context, ref, ""));
  open_lines(g, ref);
}

Ref open_function(Gen *g, const char *name, LLVMTypeRef type) {
  Ref ref = declare(g, name, type);
  open_frame(g, ref, g->frame ? g->frame->function : g->program->main);
  return ref;
}

void close_function(Gen *g) {
  g_hash_table_unref(g->frame->values);
  g_hash_table_unref(g->frame->targets);
  close_lines(g, LLVMGetBasicBlockParent(current_block(g)));
  if (g->frame->outer) enter(g, g->frame->resume);
  g->frame = g->frame->outer;
  if (g->frame) set_line(g, g->frame->at);
}

static Ref keeping_stub(Gen *g, const char *name, LLVMTypeRef result, int count, Ref *args) {
  g_autofree char *symbol = g_strconcat("weft.%", name, NULL);
  Ref stub = LLVMGetNamedFunction(g->module, symbol), params[count + 1];
  if (stub) return stub;
  LLVMTypeRef types[count + 1];
  for (int i = 0; i < count; i++) types[i] = LLVMTypeOf(args[i]);
  stub = open_function(g, symbol + strlen("weft."), LLVMFunctionType(result, types, count, false));
  LLVMSetFunctionCallConv(stub, LLVMPreserveMostCallConv);
  add_attribute(g, stub, "noinline");
  add_attribute(g, stub, "cold");
  LLVMGetParams(stub, params);
  Ref call = call_c(g, name, result, count, params);
  result == g->none ? LLVMBuildRetVoid(g->builder) : LLVMBuildRet(g->builder, call);
  close_function(g);
  return stub;
}

Ref call_seldom(Gen *g, const char *name, LLVMTypeRef result, int count, Ref *args) {
  return call_function(g, keeping_stub(g, name, result, count, args), count, args);
}

static void emit_return(Gen *g, Val v, const Type *type) {
  Ref parts[part_count(type) + 1];
  unsigned count = to_parts(g, v, type, parts) - parts;
  if (count == 0)
    LLVMBuildRetVoid(g->builder);
  else if (count == 1)
    LLVMBuildRet(g->builder, parts[0]);
  else
    LLVMBuildAggregateRet(g->builder, parts, count);
}

static void emit_function(Gen *g, const Function *function) {
  Ref ref = function_ref(g, function), params[LLVMCountParams(ref) + 1], *cursor = params;
  open_frame(g, ref, function);
  g->frame->runs_once = function == g->program->main;
  g->frame->may_split = true;
  if (!may_inline(function))
    add_attribute(g, ref, "noinline");
  else if (function->is_task)
    add_attribute(g, ref, "alwaysinline");
  LLVMGetParams(ref, params);
  for (int i = 0; i < function->params.count; i++)
    bind_var(g, function->params.vars[i], from_parts(g, function->params.vars[i]->type, &cursor));
  Merge result = merge_of(g, return_type(g, function));
  emit_body(g, function->body, &result);
  if (result.block) emit_return(g, merge_end(g, &result), result.types[0]);
  close_function(g);
}

static Ref emit_run(Gen *g) {
  Ref run = open_function(g, "run", LLVMFunctionType(g->none, NULL, 0, false));
  const Function *main = g->program->main;
  g_assert(!main->params.count);
  release(g, emit_call(g, main, NULL, main->result));
  LLVMBuildRetVoid(g->builder);
  close_function(g);
  return run;
}

static Ref emit_release_statics(Gen *g) {
  Ref function = open_function(g, "release-statics", LLVMFunctionType(g->none, NULL, 0, false));
  g->frame->is_cold = true;
  add_attribute(g, function, "noinline");
  add_attribute(g, function, "optnone");
  for (guint i = 0; i < g->program->statics->len; i++) {
    const Cell *cell = g->program->statics->pdata[i];
    if (!type_is_counted(cell->type)) continue;
    // One that was never set is zero, which reads as #f.
    release(g, load_place(g, static_place(g, (int)i), type_of(g->cx, KINDS_ANY)));
  }
  LLVMBuildRetVoid(g->builder);
  close_function(g);
  return function;
}

void emit_program(Gen *g, const char *cpu_features) {
  start_lines(g);
  number_shapes(g);
  weigh_functions(g->program);
  FOR_EACH (const Function *, function, g->program->functions) emit_function(g, function);
  Ref run = emit_run(g);
  define_program(g, run, emit_release_statics(g), cpu_features);
  finish_lines(g);
}
