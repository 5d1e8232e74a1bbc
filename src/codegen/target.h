// The CPU that code is made for.
#pragma once

#include "codegen/llvm.h"

#include <llvm-c/TargetMachine.h>

typedef struct {
  const char *cpu, *tuning;
  const char *features; // in LLVM's form, as "+avx2,-avx512f"
  const char *needed; // the enabled ones, as "avx2"
  Machine machine;
  LLVMCodeGenOptLevel level;
} Target;

Target target_for(Ctx *cx);
LLVMTargetMachineRef target_machine(const Target *target);
void run_passes(LLVMModuleRef module, LLVMTargetMachineRef machine, const char *passes);
GBytes *machine_code(LLVMModuleRef module, LLVMTargetMachineRef machine, LLVMCodeGenFileType type);

// How many threads the module is worth (shares.c).
int share_count(LLVMModuleRef module);
// Runs passes that take one function at a time, and gives an object file from each thread.
GPtrArray *emit_in_shares(LLVMModuleRef module, const Target *target, const char *passes,
                          int count);
