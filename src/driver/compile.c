// The table of passes, and the forms in which their result can be written.
#include "driver/compile.h"

#include "codegen/codegen.h"
#include "driver/link.h"
#include "driver/tools.h"
#include "ir/program.h"
#include "normalize/normalize.h"
#include "rewrite/optimize.h"
#include "rewrite/trace.h"
#include "verify/operators.h"

#include <stdio.h>

typedef struct {
  const char *name;
  Expr *(*run)(Ctx *cx, Expr *program);
  int lowest_level;
  Emit first_user; // the forms from this one on need the pass
} Pass;

static const Pass passes[] = {
    {"admit-rules", admit_rules, 0, EMIT_NORMAL},
    {"rewrite", rewrite_program, 1, EMIT_REWRITTEN},
    {"regroup-folds", regroup_folds, 3, EMIT_LLVM},
    {"inline-streams", inline_streams, 1, EMIT_LLVM},
};

// With WEFT_TIME_PASSES set, says how long it is since `*start`, and restarts that clock.
static void lap(int64_t *start, const char *name) {
  int64_t now = g_get_monotonic_time();
  if (g_getenv("WEFT_TIME_PASSES"))
    fprintf(stderr, "%-16s%8.1f ms\n", name, (double)(now - *start) / G_TIME_SPAN_MILLISECOND);
  *start = now;
}

// With WEFT_PRINT_AFTER set to its name, a pass shows what it gave.
static bool is_printed_after(const char *pass) {
  return !g_strcmp0(g_getenv("WEFT_PRINT_AFTER"), pass);
}

static void print_lowered(const Program *program) {
  g_autoptr(GString) text = g_string_new(NULL);
  program_print(text, program);
  fputs(text->str, stderr);
}

static Expr *checked(Expr *program, const char *pass, int64_t *clock) {
  if (program && is_printed_after(pass)) {
    g_autoptr(GString) text = g_string_new(NULL);
    ir_print(text, program);
    fprintf(stderr, "%s\n", text->str);
  }
  if (program) ir_check(program, pass);
  lap(clock, pass);
  return program;
}

// Runs the passes that the form `last` needs and the forms before `first` do not.
static Expr *transform(Ctx *cx, Expr *program, Emit first, Emit last, int64_t *clock) {
  for (const Pass *pass = passes; program && pass < passes + G_N_ELEMENTS(passes); pass++)
    if (cx->options.level >= pass->lowest_level && first <= pass->first_user &&
        pass->first_user <= last)
      program = checked(pass->run(cx, program), pass->name, clock);
  return program;
}

static GBytes *printed(Ctx *cx, Expr *program, Emit emit) {
  GString *text = g_string_new(NULL);
  if (emit == EMIT_DOT)
    dot_write(cx, text, program);
  else
    ir_print(text, program);
  if (!g_str_has_suffix(text->str, "\n")) g_string_append_c(text, '\n');
  return g_string_free_to_bytes(text);
}

static void explain(Ctx *cx, Explain form) {
  g_autoptr(GString) text = g_string_new(NULL);
  (form == EXPLAIN_AS_JSON ? trace_write_json : trace_write_text)(cx, text);
  fputs(text->str, stderr);
}

static GBytes *generate(Ctx *cx, Program *program, Emit emit, int64_t *clock) {
  CodeFormat format = emit == EMIT_LLVM         ? CODE_LLVM
                      : emit == EMIT_ASSEMBLY   ? CODE_ASSEMBLY
                      : emit == EMIT_EXECUTABLE ? CODE_OBJECTS
                                                : CODE_OBJECT;
  g_autoptr(GPtrArray) code = codegen(cx, program, format);
  lap(clock, "codegen");
  if (emit != EMIT_EXECUTABLE) return g_bytes_ref(code->pdata[0]);
  GBytes *executable = link_executable(&cx->options, code);
  lap(clock, "link");
  return executable;
}

GBytes *compile(Ctx *cx, const Command *command, const Source *source) {
  int64_t clock = g_get_monotonic_time();
  Emit emit = command->emit;
  if (command->explain || emit == EMIT_DOT) trace_start(cx);
  Expr *program = checked(normalize_program(cx, source), "normalize", &clock);
  program = transform(cx, program, EMIT_NORMAL, emit, &clock);
  if (!program) return NULL;

  g_autoptr(GBytes) text = emit < EMIT_LLVM ? printed(cx, program, emit) : NULL;
  if (text && !command->explain) return g_steal_pointer(&text);
  program = transform(cx, program, emit + 1, EMIT_EXECUTABLE, &clock); // to complete the trace
  Program *lowered = program ? lower_program(cx, program) : NULL;
  lap(&clock, "lower");
  if (!lowered) return NULL;
  if (is_printed_after("lower")) print_lowered(lowered);
  g_autoptr(GBytes) code = generate(cx, lowered, text ? EMIT_LLVM : emit, &clock);
  if (command->explain) explain(cx, command->explain);
  return text ? g_steal_pointer(&text) : g_steal_pointer(&code);
}
