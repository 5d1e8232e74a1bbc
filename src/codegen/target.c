#include "codegen/target.h"

#include "codegen/codegen.h"

#include <llvm-c/Support.h>
#include <llvm-c/Target.h>
#include <llvm-c/Transforms/PassBuilder.h>
#include <llvm/Config/llvm-config.h>
#include <pthread.h>

#define V2 "+sse3,+ssse3,+sse4.1,+sse4.2,+popcnt"
#define V3 V2 ",+avx,+avx2,+fma,+bmi,+bmi2,+lzcnt,+movbe"
#define V4 V3 ",+avx512f,+avx512bw,+avx512cd,+avx512dq,+avx512vl"
#define V4_BYTES V4 ",+avx512vbmi,+avx512vbmi2,+avx512ifma"

// LLVM's C API cannot list the features of a named CPU, and the kernels must know them.
static const struct {
  const char *name, *features;
} cpus[] = {
    {"x86-64", ""},
    {"x86-64-v2", V2},
    {"x86-64-v3", V3},
    {"x86-64-v4", V4},
    {"nehalem", V2},
    {"sandybridge", V2 ",+avx"},
    {"haswell", V3},
    {"broadwell", V3},
    {"skylake", V3},
    {"alderlake", V3},
    {"znver1", V3},
    {"znver2", V3},
    {"znver3", V3},
    {"skylake-avx512", V4},
    {"cascadelake", V4},
    {"icelake-client", V4_BYTES},
    {"icelake-server", V4_BYTES},
    {"sapphirerapids", V4_BYTES},
    {"znver4", V4_BYTES},
    {"znver5", V4_BYTES},
};

static const char *features_of(const char *name) {
  for (size_t i = 0; i < G_N_ELEMENTS(cpus); i++)
    if (g_str_equal(cpus[i].name, name)) return cpus[i].features;
  return NULL;
}

bool codegen_knows_cpu(const char *name) {
  return g_str_equal(name, "native") || features_of(name);
}

static const char *keep(Ctx *cx, char *message) {
  const char *copy = arena_printf(cx, "%s", message);
  LLVMDisposeMessage(message);
  return copy;
}

Target target_for(Ctx *cx) {
  const char *name = cx->options.cpu;
  Target target = {
      "x86-64", name, name ? features_of(name) : NULL,
      "",       {0},  cx->options.level ? LLVMCodeGenLevelDefault : LLVMCodeGenLevelLess};
  if (!target.features) {
    target.cpu = target.tuning = keep(cx, LLVMGetHostCPUName());
    target.features = keep(cx, LLVMGetHostCPUFeatures());
  }
  g_auto(GStrv) features = g_strsplit(target.features, ",", -1);
  for (char **feature = features; *feature; feature++)
    if (**feature == '+')
      target.needed =
          arena_printf(cx, "%s%s%s", target.needed, *target.needed ? "," : "", *feature + 1);
  const char *const *list = (const char *const *)features;
  Machine *machine = &target.machine;
  machine->has_masks = g_strv_contains(list, "+avx512bw") && g_strv_contains(list, "+avx512dq") &&
                       g_strv_contains(list, "+avx512vl");
  machine->has_byte_compress = machine->has_masks && g_strv_contains(list, "+avx512vbmi2");
  machine->has_avx2 = g_strv_contains(list, "+avx2");
  machine->has_fma = g_strv_contains(list, "+fma");
  machine->vector_bits = machine->has_masks                      ? 512
                         : machine->has_avx2 && machine->has_fma ? 256
                                                                 : 128;
  return target;
}

const char *codegen_target(Ctx *cx) {
  Target target = target_for(cx);
  return arena_printf(cx, "LLVM " LLVM_VERSION_STRING " %s %s", target.tuning, target.needed);
}

static void start_llvm(void) {
  LLVMInitializeX86TargetInfo();
  LLVMInitializeX86Target();
  LLVMInitializeX86TargetMC();
  LLVMInitializeX86AsmPrinter();
  LLVMInitializeX86AsmParser();
  // Two tests of tags are quicker as two branches than as flags that are combined.
  static const char *const options[] = {"weft", "-x86-br-merging-base-cost=-1"};
  LLVMParseCommandLineOptions(G_N_ELEMENTS(options), options, NULL);
}

LLVMTargetMachineRef target_machine(const Target *target) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, start_llvm);
  const char *triple = "x86_64-pc-linux-gnu";
  LLVMTargetRef x86;
  if (LLVMGetTargetFromTriple(triple, &x86, NULL)) g_assert_not_reached();
  return LLVMCreateTargetMachine(x86, triple, target->cpu, target->features, target->level,
                                 LLVMRelocStatic, LLVMCodeModelSmall);
}

void run_passes(LLVMModuleRef module, LLVMTargetMachineRef machine, const char *passes) {
  LLVMPassBuilderOptionsRef options = LLVMCreatePassBuilderOptions();
  LLVMErrorRef error = LLVMRunPasses(module, passes, machine, options);
  if (error) g_error("LLVM: %s", LLVMGetErrorMessage(error));
  LLVMDisposePassBuilderOptions(options);
}

GBytes *machine_code(LLVMModuleRef module, LLVMTargetMachineRef machine, LLVMCodeGenFileType type) {
  char *error;
  LLVMMemoryBufferRef buffer;
  if (LLVMTargetMachineEmitToMemoryBuffer(machine, module, type, &error, &buffer))
    g_error("LLVM: %s", error);
  return g_bytes_new_with_free_func(LLVMGetBufferStart(buffer), LLVMGetBufferSize(buffer),
                                    (GDestroyNotify)LLVMDisposeMemoryBuffer, buffer);
}
