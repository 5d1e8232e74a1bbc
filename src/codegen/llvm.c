#include "codegen/llvm.h"

#include <string.h>

static Ref metadata(Gen *g, int count, LLVMMetadataRef *items) {
  return LLVMMetadataAsValue(g->context, LLVMMDNodeInContext2(g->context, items, count));
}

static LLVMMetadataRef metadata_text(Gen *g, const char *text) {
  return LLVMMDStringInContext2(g->context, text, strlen(text));
}

static void annotate(Gen *g, Ref instruction, const char *kind, Ref node) {
  LLVMSetMetadata(instruction, LLVMGetMDKindIDInContext(g->context, kind, strlen(kind)), node);
}

static void make_memory_tags(Gen *g) {
  static const char *const names[] = {"any",   "count",  "array",    "element",
                                      "field", "static", "free list"};
  LLVMMetadataRef zero = LLVMValueAsMetadata(integer(g->i64, 0));
  LLVMMetadataRef root =
      LLVMValueAsMetadata(metadata(g, 1, (LLVMMetadataRef[]){metadata_text(g, "weft")}));
  for (int i = MEMORY_ANY + 1; i < MEMORY_CLASSES; i++) {
    LLVMMetadataRef class = LLVMValueAsMetadata(
        metadata(g, 3, (LLVMMetadataRef[]){metadata_text(g, names[i]), root, zero}));
    g->memory_tags[i] = metadata(g, 3, (LLVMMetadataRef[]){class, class, zero});
  }
}

void gen_start(Gen *g) {
  LLVMContextRef context = g->context = LLVMContextCreate();
  g->module = LLVMModuleCreateWithNameInContext("weft", context);
  g->builder = LLVMCreateBuilderInContext(context);
  g->i1 = LLVMInt1TypeInContext(context);
  g->i8 = LLVMInt8TypeInContext(context);
  g->i32 = LLVMInt32TypeInContext(context);
  g->i64 = LLVMInt64TypeInContext(context);
  g->f64 = LLVMDoubleTypeInContext(context);
  g->pointer = LLVMPointerTypeInContext(context, 0);
  g->none = LLVMVoidTypeInContext(context);
  g->globals = arena_map(g->cx);
  g->symbols = arena_list(g->cx);
  g->texts =
      g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL);
  arena_own(g->cx, g->texts, (GDestroyNotify)g_hash_table_unref);
  make_memory_tags(g);
}

static bool is_vector(LLVMTypeRef type) { return LLVMGetTypeKind(type) == LLVMVectorTypeKind; }

LLVMTypeRef lane_type(LLVMTypeRef type) {
  return is_vector(type) ? LLVMGetElementType(type) : type;
}

LLVMTypeRef shaped_like(LLVMTypeRef lane, LLVMTypeRef like) {
  return is_vector(like) ? LLVMVectorType(lane, LLVMGetVectorSize(like)) : lane;
}

static Ref repeated(LLVMTypeRef type, Ref lane) {
  if (!is_vector(type)) return lane;
  unsigned count = LLVMGetVectorSize(type);
  Ref lanes[count];
  for (unsigned i = 0; i < count; i++) lanes[i] = lane;
  return LLVMConstVector(lanes, count);
}

Ref integer(LLVMTypeRef type, int64_t value) {
  unsigned width = LLVMGetIntTypeWidth(lane_type(type));
  uint64_t bits = width < 64 ? value & ((UINT64_C(1) << width) - 1) : (uint64_t)value;
  return repeated(type, LLVMConstInt(lane_type(type), bits, width > 64));
}

Ref real(LLVMTypeRef type, double value) {
  return repeated(type, LLVMConstReal(lane_type(type), value));
}

Ref splat(Gen *g, Ref scalar, int lanes) {
  Ref empty = LLVMGetPoison(LLVMVectorType(LLVMTypeOf(scalar), lanes));
  Ref first = LLVMBuildInsertElement(g->builder, empty, scalar, integer(g->i32, 0), "");
  return LLVMBuildShuffleVector(g->builder, first, empty, integer(LLVMVectorType(g->i32, lanes), 0),
                                "");
}

static Ref connect(Gen *g, LLVMOpcode op, Ref a, Ref b, int64_t identity) {
  if (a == like(a, identity) || b == like(b, ~identity)) return b;
  if (b == like(b, identity) || a == like(a, ~identity)) return a;
  return binary(g, op, a, b);
}

Ref both(Gen *g, Ref a, Ref b) { return connect(g, LLVMAnd, a, b, -1); }
Ref either(Gen *g, Ref a, Ref b) { return connect(g, LLVMOr, a, b, 0); }

Ref offset(Gen *g, Ref base, size_t bytes) {
  return bytes ? element_address(g, g->i8, base, integer(g->i64, (int64_t)bytes)) : base;
}

Ref element_address(Gen *g, LLVMTypeRef type, Ref base, Ref index) {
  return LLVMBuildGEP2(g->builder, type, base, &index, 1, "");
}

static Ref classify(Gen *g, Ref access, LLVMTypeRef type, Memory memory) {
  if (memory != MEMORY_ANY) annotate(g, access, "tbaa", g->memory_tags[memory]);
  if (g->is_racing && (memory == MEMORY_ELEMENT || memory == MEMORY_FIELD))
    LLVMSetVolatile(access, true);
  if (is_vector(type) && memory == MEMORY_ELEMENT) LLVMSetAlignment(access, 1);
  return access;
}

Ref load(Gen *g, LLVMTypeRef type, Ref address, Memory memory) {
  return classify(g, LLVMBuildLoad2(g->builder, type, address, ""), type, memory);
}

void store(Gen *g, Ref value, Ref address, Memory memory) {
  classify(g, LLVMBuildStore(g->builder, value, address), LLVMTypeOf(value), memory);
}

void store_past_caches(Gen *g, Ref vector, Ref aligned_address) {
  Ref access = LLVMBuildStore(g->builder, vector, aligned_address);
  annotate(g, access, "tbaa", g->memory_tags[MEMORY_ELEMENT]);
  annotate(g, access, "nontemporal",
           metadata(g, 1, (LLVMMetadataRef[]){LLVMValueAsMetadata(integer(g->i32, 1))}));
}

Ref local(Gen *g, LLVMTypeRef type) {
  BasicBlock here = current_block(g), entry = LLVMGetEntryBasicBlock(LLVMGetBasicBlockParent(here));
  LLVMMetadataRef line = LLVMGetCurrentDebugLocation2(g->builder);
  LLVMPositionBuilder(g->builder, entry, LLVMGetFirstInstruction(entry));
  Ref address = LLVMBuildAlloca(g->builder, type, "");
  enter(g, here);
  LLVMSetCurrentDebugLocation2(g->builder, line);
  return address;
}

Ref global(Gen *g, Ref initial, bool is_constant) {
  Ref variable = LLVMAddGlobal(g->module, LLVMTypeOf(initial), "");
  LLVMSetInitializer(variable, initial);
  LLVMSetGlobalConstant(variable, is_constant);
  LLVMSetLinkage(variable, LLVMPrivateLinkage);
  return variable;
}

Ref thread_local_address(Gen *g, const char *name) {
  Ref variable = LLVMGetNamedGlobal(g->module, name);
  if (!variable) {
    variable = LLVMAddGlobal(g->module, LLVMArrayType2(g->pointer, 0), name);
    LLVMSetThreadLocalMode(variable, LLVMLocalExecTLSModel);
  }
  return variable;
}

Ref call_function(Gen *g, Ref function, int count, Ref *args) {
  Ref call =
      LLVMBuildCall2(g->builder, LLVMGlobalGetValueType(function), function, args, count, "");
  LLVMSetInstructionCallConv(call, LLVMGetFunctionCallConv(function));
  return call;
}

Ref intrinsic_on(Gen *g, const char *name, int type_count, LLVMTypeRef *types, int count,
                 Ref *args) {
  unsigned id = LLVMLookupIntrinsicID(name, strlen(name));
  g_assert(id);
  return call_function(g, LLVMGetIntrinsicDeclaration(g->module, id, types, type_count), count,
                       args);
}

Ref intrinsic(Gen *g, const char *name, int count, Ref *args) {
  return intrinsic_on(g, name, 1, (LLVMTypeRef[]){LLVMTypeOf(args[0])}, count, args);
}

static LLVMAttributeRef attribute(Gen *g, const char *name) {
  return LLVMCreateEnumAttribute(g->context, LLVMGetEnumAttributeKindForName(name, strlen(name)),
                                 0);
}

void add_attribute(Gen *g, Ref function, const char *name) {
  LLVMAddAttributeAtIndex(function, LLVMAttributeFunctionIndex, attribute(g, name));
}

Ref call_c(Gen *g, const char *name, LLVMTypeRef result, int count, Ref *args) {
  Ref function = LLVMGetNamedFunction(g->module, name);
  if (!function) {
    LLVMTypeRef params[count + 1];
    for (int i = 0; i < count; i++) params[i] = LLVMTypeOf(args[i]);
    function = LLVMAddFunction(g->module, name, LLVMFunctionType(result, params, count, false));
    add_attribute(g, function, "nounwind");
  }
  return call_function(g, function, count, args);
}

Ref assembly(Gen *g, const char *text, const char *constraints, int count, Ref *args) {
  LLVMTypeRef params[count];
  for (int i = 0; i < count; i++) params[i] = LLVMTypeOf(args[i]);
  LLVMTypeRef type = LLVMFunctionType(params[0], params, count, false);
  bool has_effects = strstr(constraints, "~{memory}");
  Ref code = LLVMGetInlineAsm(type, text, strlen(text), constraints, strlen(constraints),
                              has_effects, false, LLVMInlineAsmDialectATT, false);
  Ref call = LLVMBuildCall2(g->builder, type, code, args, count, "");
  static const char *const pure[] = {"memory", "nounwind", "willreturn"};
  for (size_t i = 0; i < G_N_ELEMENTS(pure) && !has_effects; i++)
    LLVMAddCallSiteAttribute(call, LLVMAttributeFunctionIndex, attribute(g, pure[i]));
  return call;
}

BasicBlock new_block(Gen *g) {
  return LLVMAppendBasicBlockInContext(g->context, LLVMGetBasicBlockParent(current_block(g)), "");
}

void continue_in(Gen *g, BasicBlock block) {
  jump(g, block);
  enter(g, block);
}

void branch(Gen *g, Ref test, BasicBlock then, BasicBlock otherwise, Odds odds) {
  Ref instruction = LLVMBuildCondBr(g->builder, test, then, otherwise);
  if (odds == EVEN_ODDS) return;
  LLVMMetadataRef often = LLVMValueAsMetadata(integer(g->i32, 2000));
  LLVMMetadataRef seldom = LLVMValueAsMetadata(integer(g->i32, 1));
  LLVMMetadataRef weights[] = {metadata_text(g, "branch_weights"), odds == LIKELY ? often : seldom,
                               odds == LIKELY ? seldom : often};
  annotate(g, instruction, "prof", metadata(g, 3, weights));
}

BasicBlock when(Gen *g, Ref test, Odds odds) {
  BasicBlock then = new_block(g), otherwise = new_block(g);
  branch(g, test, then, otherwise, odds);
  enter(g, then);
  return otherwise;
}

void require(Gen *g, Ref test, BasicBlock exit) {
  if (test == like(test, true)) return;
  BasicBlock next = new_block(g);
  branch(g, test, next, exit, LIKELY);
  enter(g, next);
}

Ref phi(Gen *g, Ref first, BasicBlock from) {
  Ref node = LLVMBuildPhi(g->builder, LLVMTypeOf(first), "");
  LLVMAddIncoming(node, &first, &from, 1);
  return node;
}

void phi_add(Gen *g, Ref phi, Ref value) {
  LLVMAddIncoming(phi, &value, (BasicBlock[]){current_block(g)}, 1);
}
