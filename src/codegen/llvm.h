// Short forms of LLVM's builder calls. They take scalars and vectors alike.
#pragma once

#include "ir/program.h"

#include <llvm-c/Core.h>

typedef LLVMValueRef Ref;
typedef LLVMBasicBlockRef BasicBlock;

// Memory of different classes never overlaps, which lets LLVM keep a length in a register while
// elements or counts change.
typedef enum {
  MEMORY_ANY,
  MEMORY_COUNT,
  MEMORY_ARRAY,
  MEMORY_ELEMENT,
  MEMORY_FIELD,
  MEMORY_STATIC,
  MEMORY_FREE_LIST,
  MEMORY_CLASSES
} Memory;

typedef struct {
  int vector_bits;
  bool has_masks; // AVX-512
  bool has_byte_compress, has_fma, has_avx2;
} Machine;

// The module being made, and the place in it.
typedef struct Gen {
  Ctx *cx;
  Program *program;
  Machine machine;
  LLVMContextRef context;
  LLVMModuleRef module;
  LLVMBuilderRef builder;
  LLVMTypeRef i1, i8, i32, i64, f64, pointer, none;
  Ref memory_tags[MEMORY_CLASSES];
  GHashTable *globals; // the function, constant, static or procedure that each thing became
  GHashTable *texts; // by content
  GPtrArray *symbols;
  bool is_racing; // other threads may be using the elements and fields now loaded or stored
  LLVMDIBuilderRef lines; // NULL without -g
  struct Frame *frame;
} Gen;

#define REFS(...) (int)(sizeof((Ref[]){__VA_ARGS__}) / sizeof(Ref)), ((Ref[]){__VA_ARGS__})

void gen_start(Gen *g);

// The type of one lane; and `lane` with as many lanes as `like` has.
LLVMTypeRef lane_type(LLVMTypeRef type);
LLVMTypeRef shaped_like(LLVMTypeRef lane, LLVMTypeRef like);
// A constant in every lane.
Ref integer(LLVMTypeRef type, int64_t value);
Ref real(LLVMTypeRef type, double value);
static inline Ref like(Ref model, int64_t value) { return integer(LLVMTypeOf(model), value); }
Ref splat(Gen *g, Ref scalar, int lanes);

static inline Ref binary(Gen *g, LLVMOpcode op, Ref a, Ref b) {
  return LLVMBuildBinOp(g->builder, op, a, b, "");
}
static inline Ref with(Gen *g, LLVMOpcode op, Ref a, int64_t b) {
  return binary(g, op, a, like(a, b));
}
static inline Ref compare(Gen *g, LLVMIntPredicate how, Ref a, Ref b) {
  return LLVMBuildICmp(g->builder, how, a, b, "");
}
static inline Ref compare_with(Gen *g, LLVMIntPredicate how, Ref a, int64_t b) {
  return compare(g, how, a, like(a, b));
}
static inline Ref compare_floats(Gen *g, LLVMRealPredicate how, Ref a, Ref b) {
  return LLVMBuildFCmp(g->builder, how, a, b, "");
}
static inline Ref choose(Gen *g, Ref test, Ref a, Ref b) {
  return LLVMBuildSelect(g->builder, test, a, b, "");
}
static inline Ref invert(Gen *g, Ref a) { return LLVMBuildNot(g->builder, a, ""); }
static inline Ref cast(Gen *g, LLVMOpcode op, Ref a, LLVMTypeRef type) {
  return LLVMBuildCast(g->builder, op, a, type, "");
}
static inline Ref resize(Gen *g, Ref a, LLVMTypeRef type, bool is_signed) {
  return LLVMBuildIntCast2(g->builder, a, type, is_signed, "");
}
static inline Ref member(Gen *g, Ref aggregate, unsigned index) {
  return LLVMBuildExtractValue(g->builder, aggregate, index, "");
}
// Like the operators, but they drop an operand that is constantly true, or false.
Ref both(Gen *g, Ref a, Ref b);
Ref either(Gen *g, Ref a, Ref b);

Ref offset(Gen *g, Ref base, size_t bytes);
Ref element_address(Gen *g, LLVMTypeRef type, Ref base, Ref index);
Ref load(Gen *g, LLVMTypeRef type, Ref address, Memory memory);
void store(Gen *g, Ref value, Ref address, Memory memory);
void store_past_caches(Gen *g, Ref vector, Ref aligned_address);
Ref local(Gen *g, LLVMTypeRef type); // stack space of the current function
Ref global(Gen *g, Ref initial, bool is_constant);
Ref thread_local_address(Gen *g, const char *name);

// An intrinsic that is overloaded on the type of its first operand, or on the types given.
Ref intrinsic(Gen *g, const char *name, int count, Ref *args);
Ref intrinsic_on(Gen *g, const char *name, int type_count, LLVMTypeRef *types, int count,
                 Ref *args);
Ref call_c(Gen *g, const char *name, LLVMTypeRef result, int count, Ref *args);
Ref call_function(Gen *g, Ref function, int count, Ref *args);
// Its result has the type of its first operand. It has no effects unless it clobbers memory.
Ref assembly(Gen *g, const char *text, const char *constraints, int count, Ref *args);
// The same vector, of which LLVM then knows nothing.
static inline Ref opaque(Gen *g, Ref vector) {
  return assembly(g, "", lane_type(LLVMTypeOf(vector)) == g->i1 ? "=^Yk,0" : "=v,0", 1, &vector);
}
void add_attribute(Gen *g, Ref function, const char *name);

BasicBlock new_block(Gen *g);
static inline BasicBlock current_block(Gen *g) { return LLVMGetInsertBlock(g->builder); }
static inline void enter(Gen *g, BasicBlock block) { LLVMPositionBuilderAtEnd(g->builder, block); }
static inline void jump(Gen *g, BasicBlock block) { LLVMBuildBr(g->builder, block); }
// Jumps to the block and goes on in it.
void continue_in(Gen *g, BasicBlock block);

typedef enum { UNLIKELY, EVEN_ODDS, LIKELY } Odds;
void branch(Gen *g, Ref test, BasicBlock then, BasicBlock otherwise, Odds odds);
// Goes on in a block that runs if `test` holds, and returns the block that runs if not.
BasicBlock when(Gen *g, Ref test, Odds odds);
// Goes on only if `test` holds, and otherwise leaves for `exit`.
void require(Gen *g, Ref test, BasicBlock exit);

Ref phi(Gen *g, Ref first, BasicBlock from);
void phi_add(Gen *g, Ref phi, Ref value); // from the current block
