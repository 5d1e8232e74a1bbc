// From a lowered program to machine code.
#pragma once

#include "lower/lower.h"

typedef enum { CODE_LLVM, CODE_ASSEMBLY, CODE_OBJECT } CodeFormat;

bool codegen_knows_cpu(const char *name);
// Names the compiler's LLVM and the CPU that these options select, with its features.
const char *codegen_target(Ctx *cx);
// An object defines `weft_program`, is not position-independent, and links with the runtime.
GBytes *codegen(Ctx *cx, Program *program, CodeFormat format);
