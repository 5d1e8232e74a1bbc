// Builds the module, has LLVM optimise it, and emits it.
#include "codegen/codegen.h"

#include "codegen/emit.h"
#include "codegen/target.h"

#include <llvm-c/Analysis.h>
#include <llvm-c/Target.h>
#include <llvm-c/Transforms/PassBuilder.h>
#include <string.h>

// weft has already inlined, specialised and vectorised, so much of LLVM's -O2 would find nothing.
#define TIDY "sroa,early-cse<memssa>,simplifycfg,instcombine<no-verify-fixpoint>"
static const char quick_passes[] = "function(sroa,early-cse,simplifycfg)";
static const char usual_passes[] =
    "function(" TIDY "),ipsccp,globalopt,deadargelim,"
    "cgscc(inline,function-attrs,function(sroa,early-cse<memssa>,jump-threading,"
    "correlated-propagation,simplifycfg,instcombine<no-verify-fixpoint>,"
    "loop-mssa(licm<no-allowspeculation>,loop-rotate,licm,simple-loop-unswitch),simplifycfg,"
    "loop(indvars,loop-idiom,loop-deletion),gvn,sccp,instcombine<no-verify-fixpoint>,jump-"
    "threading,"
    "correlated-propagation,dse,adce,loop-mssa(licm),simplifycfg)),"
    "globaldce,function(loop-sink,instsimplify,div-rem-pairs,tailcallelim,simplifycfg)";

static void tune_functions(Gen *g, const Target *target) {
  for (Ref f = LLVMGetFirstFunction(g->module); f; f = LLVMGetNextFunction(f))
    if (!LLVMIsDeclaration(f)) LLVMAddTargetDependentFunctionAttr(f, "tune-cpu", target->tuning);
}

static void optimize(Gen *g, LLVMTargetMachineRef machine) {
  int level = g->cx->options.level;
  const char *passes = level == 0 ? quick_passes : level < 3 ? usual_passes : "default<O3>";
  LLVMPassBuilderOptionsRef options = LLVMCreatePassBuilderOptions();
  LLVMErrorRef error = LLVMRunPasses(g->module, passes, machine, options);
  if (error) g_error("LLVM: %s", LLVMGetErrorMessage(error));
  LLVMDisposePassBuilderOptions(options);
}

static GBytes *emit(Gen *g, LLVMTargetMachineRef machine, CodeFormat format) {
  char *text;
  if (format == CODE_LLVM) {
    text = LLVMPrintModuleToString(g->module);
    return g_bytes_new_with_free_func(text, strlen(text), (GDestroyNotify)LLVMDisposeMessage, text);
  }
  LLVMMemoryBufferRef buffer;
  LLVMCodeGenFileType type = format == CODE_OBJECT ? LLVMObjectFile : LLVMAssemblyFile;
  if (LLVMTargetMachineEmitToMemoryBuffer(machine, g->module, type, &text, &buffer))
    g_error("LLVM: %s", text);
  return g_bytes_new_with_free_func(LLVMGetBufferStart(buffer), LLVMGetBufferSize(buffer),
                                    (GDestroyNotify)LLVMDisposeMemoryBuffer, buffer);
}

GBytes *codegen(Ctx *cx, Program *program, CodeFormat format) {
  Target target = target_for(cx);
  LLVMTargetMachineRef machine =
      target_machine(&target, cx->options.level ? LLVMCodeGenLevelDefault : LLVMCodeGenLevelLess);
  Gen g = {.cx = cx, .program = program, .machine = target.machine};
  gen_start(&g);
  LLVMContextSetDiscardValueNames(g.context, true);
  LLVMTargetDataRef layout = LLVMCreateTargetDataLayout(machine);
  LLVMSetModuleDataLayout(g.module, layout);
  LLVMDisposeTargetData(layout);
  char *triple = LLVMGetTargetMachineTriple(machine);
  LLVMSetTarget(g.module, triple);
  LLVMDisposeMessage(triple);
  emit_program(&g, target.needed);
  tune_functions(&g, &target);
  LLVMVerifyModule(g.module, LLVMAbortProcessAction, NULL);
  optimize(&g, machine);
  GBytes *code = emit(&g, machine, format);
  LLVMDisposeBuilder(g.builder);
  LLVMContextDispose(g.context);
  LLVMDisposeTargetMachine(machine);
  return code;
}
