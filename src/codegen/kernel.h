// What the parts of a kernel's code share: its inputs and its state, laid out as runtime/loops.h
// says.
#pragma once

#include "../../runtime/loops.h"
#include "codegen/emit.h"

typedef struct {
  const Expr *loop;
  const Kernel *kernel;
  // The inputs, in order: these lists, these variables, the count, and some statics.
  GPtrArray *walks, *vars;
  Ref scalar, descriptor;
  int least_count; // fewer indices than this go straight to the scalar code
  bool has_simd;
} KernelCode;

typedef struct {
  Ref functions[WEFT_LOOP_TIERS];
  Ref total; // only adds to the kernel's scan
  int lanes, block, grain;
  bool resumes;
} VectorCode;

// The place of one element of an array of WeftValues.
Place value_place(Gen *g, Ref values, int index);
// Opens a function that takes the inputs and the state first, binds the inputs, and gives the
// count.
Ref open_kernel_function(Gen *g, const KernelCode *code, const char *name, LLVMTypeRef type);
Ref parameter(Gen *g, int index);
Place state_place(Gen *g, const KernelCode *code, const Sink *sink);
const Type *state_type(Gen *g, const Sink *sink);
WeftLayout sink_layout(const Sink *sink); // of the array that it fills
// The one value of a type that is void, #t, or a tuple of those.
Val only_value(Gen *g, const Type *type);

// The kinds of object whose counts this code, with all that it calls, may change.
Kinds counted_kinds(Expr *body);

// merges.c
Val sink_seed(Gen *g, const Sink *sink);
// The fold of `total` into what the state holds. Bails out if that is not sure to be exact.
Val fold_into(Gen *g, const Sink *sink, Val state, Val total);
Ref emit_merge(Gen *g, const KernelCode *code); // NULL if there is nothing to merge

// simd.c. The functions are NULL if the body has no vector form; the loop's report says why.
VectorCode emit_vector_code(Gen *g, const KernelCode *code);
