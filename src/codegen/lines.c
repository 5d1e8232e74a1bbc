// Line tables, for -g.
#include "codegen/emit.h"

#include <llvm-c/DebugInfo.h>
#include <string.h>

#define TEXT(text) (text), strlen(text)

static bool has_place(const Origin *at) { return at && at->span.source; }

static LLVMMetadataRef file_of(Gen *g, const Origin *at) {
  g_autofree char *folder = g_get_current_dir();
  const char *path = has_place(at) ? at->span.source->path : "prelude";
  return LLVMDIBuilderCreateFile(g->lines, TEXT(path), TEXT(folder));
}

static void find_origin(Expr *e, void *data) {
  const Origin **first = data;
  if (!has_place(*first)) *first = e->at;
}

static const Origin *first_origin(const Function *function) {
  const Origin *at = NULL;
  ir_walk(function->body, find_origin, (void *)&at);
  return at;
}

void start_lines(Gen *g) {
  if (!g->cx->options.debug_info) return;
  g->lines = LLVMCreateDIBuilder(g->module);
  // C is the nearest language that debuggers know.
  LLVMDIBuilderCreateCompileUnit(g->lines, LLVMDWARFSourceLanguageC,
                                 file_of(g, first_origin(g->program->main)), TEXT("weft"),
                                 g->cx->options.level > 0, TEXT(""), 0, TEXT(""),
                                 LLVMDWARFEmissionFull, 0, false, false, TEXT(""), TEXT(""));
  LLVMAddModuleFlag(g->module, LLVMModuleFlagBehaviorWarning, TEXT("Debug Info Version"),
                    LLVMValueAsMetadata(integer(g->i32, LLVMDebugMetadataVersion())));
}

void finish_lines(Gen *g) {
  if (!g->lines) return;
  LLVMDIBuilderFinalize(g->lines);
  LLVMDisposeDIBuilder(g->lines);
}

void set_line(Gen *g, const Origin *at) {
  if (!g->lines || !has_place(at)) return;
  g->frame->at = at;
  Position position = span_position(at->span);
  LLVMMetadataRef scope = LLVMGetSubprogram(LLVMGetBasicBlockParent(current_block(g)));
  if (LLVMDIScopeGetFile(scope) != file_of(g, at))
    scope = LLVMDIBuilderCreateLexicalBlockFile(g->lines, scope, file_of(g, at), 0);
  LLVMSetCurrentDebugLocation2(
      g->builder,
      LLVMDIBuilderCreateDebugLocation(g->context, position.line, position.column, scope, NULL));
}

void open_lines(Gen *g, Ref function) {
  if (!g->lines) return;
  const Origin *at = g->frame->outer ? g->frame->outer->at : first_origin(g->frame->function);
  unsigned line = has_place(at) ? span_position(at->span).line : 0;
  LLVMMetadataRef file = file_of(g, at);
  LLVMMetadataRef type = LLVMDIBuilderCreateSubroutineType(g->lines, file, NULL, 0, LLVMDIFlagZero);
  const char *name = LLVMGetValueName2(function, &(size_t){0}) + strlen("weft.");
  LLVMSetSubprogram(function, LLVMDIBuilderCreateFunction(
                                  g->lines, file, TEXT(name), TEXT(""), file, line, type, true,
                                  true, line, LLVMDIFlagZero, g->cx->options.level > 0));
  LLVMSetCurrentDebugLocation2(g->builder, NULL);
  set_line(g, at);
}

// LLVM wants a place on every call. What has none gets that of the instruction before it.
void close_lines(Gen *g, Ref function) {
  if (!g->lines) return;
  LLVMMetadataRef place =
      LLVMDIBuilderCreateDebugLocation(g->context, 0, 0, LLVMGetSubprogram(function), NULL);
  for (BasicBlock b = LLVMGetFirstBasicBlock(function); b; b = LLVMGetNextBasicBlock(b)) {
    for (Ref i = LLVMGetFirstInstruction(b); i; i = LLVMGetNextInstruction(i)) {
      if (LLVMInstructionGetDebugLoc(i)) place = LLVMInstructionGetDebugLoc(i);
      LLVMInstructionSetDebugLoc(i, place);
    }
  }
  LLVMSetCurrentDebugLocation2(g->builder, NULL);
}
