// The CPU that code is made for.
#pragma once

#include "codegen/llvm.h"

#include <llvm-c/TargetMachine.h>

typedef struct {
  const char *cpu, *tuning;
  const char *features; // in LLVM's form, as "+avx2,-avx512f"
  const char *needed; // the enabled ones, as "avx2"
  Machine machine;
} Target;

Target target_for(Ctx *cx);
LLVMTargetMachineRef target_machine(const Target *target, LLVMCodeGenOptLevel level);
