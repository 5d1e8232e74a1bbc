// Optimises and emits code on several threads. An LLVM context serves one thread, so each reads its
// own copy of the module and keeps a share of the functions.
#include "codegen/target.h"

#include <llvm-c/BitReader.h>
#include <llvm-c/BitWriter.h>
#include <llvm-c/Core.h>
#include <pthread.h>
#include <string.h>

enum { INSTRUCTIONS_A_THREAD = 1500, MOST_THREADS = 8, THREAD_STACK = 256 << 20 };

typedef struct {
  LLVMMemoryBufferRef bitcode;
  LLVMTargetMachineRef machine;
  const char *passes;
  int index, count;
  pthread_t thread;
  GBytes *object;
} Share;

static int instruction_count(LLVMValueRef function) {
  int count = 0;
  for (LLVMBasicBlockRef b = LLVMGetFirstBasicBlock(function); b; b = LLVMGetNextBasicBlock(b))
    for (LLVMValueRef i = LLVMGetFirstInstruction(b); i; i = LLVMGetNextInstruction(i)) count++;
  return count;
}

static void export(LLVMValueRef global) {
  if (LLVMIsDeclaration(global)) return;
  size_t length = 0;
  LLVMGetValueName2(global, &length);
  if (!length) LLVMSetValueName2(global, "weft.data", strlen("weft.data")); // LLVM numbers them
  LLVMSetLinkage(global, LLVMExternalLinkage);
  LLVMSetVisibility(global, LLVMHiddenVisibility);
}

// Each function goes to the share that has least so far.
static void keep_functions(LLVMModuleRef module, const Share *share) {
  int loads[MOST_THREADS] = {0};
  for (LLVMValueRef f = LLVMGetFirstFunction(module); f; f = LLVMGetNextFunction(f)) {
    int lightest = 0;
    for (int i = 1; i < share->count; i++)
      if (loads[i] < loads[lightest]) lightest = i;
    loads[lightest] += instruction_count(f);
    if (lightest != share->index && !LLVMIsDeclaration(f))
      LLVMSetLinkage(f, LLVMAvailableExternallyLinkage);
  }
  run_passes(module, share->machine, "elim-avail-extern");
}

// The first share has it all. The others need it only while they are optimised.
static void keep_data(LLVMModuleRef module, const Share *share) {
  for (LLVMValueRef v = LLVMGetFirstGlobal(module); v && share->index; v = LLVMGetNextGlobal(v))
    if (!LLVMIsDeclaration(v)) LLVMSetLinkage(v, LLVMAvailableExternallyLinkage);
  run_passes(module, share->machine, "elim-avail-extern");
}

static void *emit_share(void *data) {
  Share *share = data;
  LLVMContextRef context = LLVMContextCreate();
  LLVMModuleRef module = NULL;
  if (LLVMParseBitcodeInContext2(context, share->bitcode, &module)) g_assert_not_reached();
  keep_functions(module, share);
  run_passes(module, share->machine, share->passes);
  keep_data(module, share);
  share->object = machine_code(module, share->machine, LLVMObjectFile);
  LLVMContextDispose(context);
  return NULL;
}

int share_count(LLVMModuleRef module) {
  int total = 0;
  for (LLVMValueRef f = LLVMGetFirstFunction(module); f; f = LLVMGetNextFunction(f))
    total += instruction_count(f);
  return CLAMP(total / INSTRUCTIONS_A_THREAD, 1, MIN((int)g_get_num_processors(), MOST_THREADS));
}

static void start(Share *share) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, THREAD_STACK);
  if (pthread_create(&share->thread, &attributes, emit_share, share) != 0) {
    share->thread = pthread_self();
    emit_share(share);
  }
  pthread_attr_destroy(&attributes);
}

GPtrArray *emit_in_shares(LLVMModuleRef module, const Target *target, const char *passes,
                          int count) {
  GPtrArray *objects = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
  for (LLVMValueRef f = LLVMGetFirstFunction(module); f; f = LLVMGetNextFunction(f)) export(f);
  for (LLVMValueRef v = LLVMGetFirstGlobal(module); v; v = LLVMGetNextGlobal(v)) export(v);
  LLVMMemoryBufferRef bitcode = LLVMWriteBitcodeToMemoryBuffer(module);
  Share shares[MOST_THREADS];
  for (int i = 0; i < count; i++) {
    shares[i] = (Share){bitcode, target_machine(target), passes, i, count, 0, NULL};
    start(&shares[i]);
  }
  for (int i = 0; i < count; i++) {
    if (!pthread_equal(shares[i].thread, pthread_self())) pthread_join(shares[i].thread, NULL);
    LLVMDisposeTargetMachine(shares[i].machine);
    g_ptr_array_add(objects, shares[i].object);
  }
  LLVMDisposeMemoryBuffer(bitcode);
  return objects;
}
