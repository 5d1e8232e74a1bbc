// Builds the module, has LLVM optimise it, and emits it.
#include "codegen/codegen.h"

#include "codegen/emit.h"
#include "codegen/target.h"

#include <llvm-c/Analysis.h>
#include <llvm-c/Target.h>
#include <string.h>

// The passes that need the whole module, and those that then take one function at a time.
typedef struct {
  const char *whole, *each;
} Passes;

// weft has already inlined, specialised and vectorised, so much of LLVM's -O2 would find nothing.
#define COMBINE "instcombine<no-verify-fixpoint>"
static const Passes quick_passes = {"no-op-module", "function(sroa,early-cse,simplifycfg)"};
static const Passes long_passes = {"default<O3>", "no-op-module"};
static const Passes usual_passes = {
    "function(sroa,early-cse,simplifycfg),ipsccp,globalopt,deadargelim,"
    "cgscc(inline,function-attrs,function(sroa,early-cse,simplifycfg)),globaldce",

    "function(early-cse<memssa>," COMBINE
    ",jump-threading,correlated-propagation,simplifycfg," COMBINE ","
    "loop-mssa(licm<no-allowspeculation>,loop-rotate,licm,simple-loop-unswitch),simplifycfg,"
    "loop(indvars,loop-idiom,loop-deletion),gvn,sccp," COMBINE ",jump-threading,"
    "correlated-propagation,dse,adce,loop-mssa(licm),simplifycfg,"
    "loop-sink,instsimplify,div-rem-pairs,tailcallelim,simplifycfg)",
};

static void tune_functions(Gen *g, const Target *target) {
  for (Ref f = LLVMGetFirstFunction(g->module); f; f = LLVMGetNextFunction(f))
    if (!LLVMIsDeclaration(f)) LLVMAddTargetDependentFunctionAttr(f, "tune-cpu", target->tuning);
}

static GBytes *module_text(LLVMModuleRef module) {
  char *text = LLVMPrintModuleToString(module);
  return g_bytes_new_with_free_func(text, strlen(text), (GDestroyNotify)LLVMDisposeMessage, text);
}

static GPtrArray *emit(LLVMModuleRef module, const Target *target, LLVMTargetMachineRef machine,
                       CodeFormat format, int level) {
  Passes passes = level == 0 ? quick_passes : level < 3 ? usual_passes : long_passes;
  run_passes(module, machine, passes.whole);
  int shares = format == CODE_OBJECTS ? share_count(module) : 1;
  if (shares > 1) return emit_in_shares(module, target, passes.each, shares);
  run_passes(module, machine, passes.each);
  GPtrArray *files = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
  LLVMCodeGenFileType type = format == CODE_ASSEMBLY ? LLVMAssemblyFile : LLVMObjectFile;
  g_ptr_array_add(files,
                  format == CODE_LLVM ? module_text(module) : machine_code(module, machine, type));
  return files;
}

GPtrArray *codegen(Ctx *cx, Program *program, CodeFormat format) {
  Target target = target_for(cx);
  LLVMTargetMachineRef machine = target_machine(&target);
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
  GPtrArray *code = emit(g.module, &target, machine, format, cx->options.level);
  LLVMDisposeBuilder(g.builder);
  LLVMContextDispose(g.context);
  LLVMDisposeTargetMachine(machine);
  return code;
}
