// From a lowered program to machine code.
#pragma once

#include "lower/lower.h"

typedef enum { CODE_LLVM, CODE_ASSEMBLY, CODE_OBJECT, CODE_OBJECTS } CodeFormat;

bool codegen_knows_cpu(const char *name);
// Names the compiler's LLVM and the CPU that these options select, with its features.
const char *codegen_target(Ctx *cx);
// Gives files, as GBytes: one, unless the format is CODE_OBJECTS. The objects define
// `weft_program`, are not position-independent, and link with the runtime.
GPtrArray *codegen(Ctx *cx, Program *program, CodeFormat format);
