// The table of passes, and the forms in which their result can be written.
#include "driver/compile.h"

#include "codegen/codegen.h"
#include "driver/link.h"
#include "normalize/normalize.h"
#include "rewrite/optimize.h"
#include "support/diagnostic.h"

#include <stdio.h>

typedef struct {
  const char *name;
  Expr *(*run)(Ctx *cx, Expr *program);
  int lowest_level;
  Emit first_user; // the forms from this one on need the pass
} Pass;

static const Pass passes[] = {
    {"rewrite", rewrite_program, 1, EMIT_REWRITTEN},
    {"inline-streams", inline_streams, 1, EMIT_DOT},
};

// With WEFT_TIME_PASSES set, says how long it is since `*start`, and restarts that clock.
static void lap(int64_t *start, const char *name) {
  int64_t now = g_get_monotonic_time();
  if (g_getenv("WEFT_TIME_PASSES"))
    fprintf(stderr, "%-16s%8.1f ms\n", name, (double)(now - *start) / G_TIME_SPAN_MILLISECOND);
  *start = now;
}

static Expr *checked(Expr *program, const char *pass, int64_t *clock) {
  if (program) ir_check(program, pass);
  lap(clock, pass);
  return program;
}

static Expr *transform(Ctx *cx, const Source *source, Emit emit, int64_t *clock) {
  Expr *program = checked(normalize_program(cx, source), "normalize", clock);
  for (const Pass *pass = passes; program && pass < passes + G_N_ELEMENTS(passes); pass++)
    if (cx->options.level >= pass->lowest_level && emit >= pass->first_user)
      program = checked(pass->run(cx, program), pass->name, clock);
  return program;
}

static GBytes *printed(const Expr *program) {
  GString *text = g_string_new(NULL);
  ir_print(text, program);
  if (!g_str_has_suffix(text->str, "\n")) g_string_append_c(text, '\n');
  return g_string_free_to_bytes(text);
}

static GBytes *generate(Ctx *cx, Program *program, Emit emit, int64_t *clock) {
  CodeFormat format = emit == EMIT_LLVM       ? CODE_LLVM
                      : emit == EMIT_ASSEMBLY ? CODE_ASSEMBLY
                                              : CODE_OBJECT;
  g_autoptr(GBytes) code = codegen(cx, program, format);
  lap(clock, "codegen");
  if (!code || emit != EMIT_EXECUTABLE) return g_steal_pointer(&code);
  GBytes *executable = link_executable(&cx->options, code);
  lap(clock, "link");
  return executable;
}

GBytes *compile(Ctx *cx, const Command *command, const Source *source) {
  int64_t clock = g_get_monotonic_time();
  Expr *program = transform(cx, source, command->emit, &clock);
  if (!program) return NULL;
  if (command->emit <= EMIT_REWRITTEN) return printed(program);
  Program *lowered = lower_program(cx, program);
  lap(&clock, "lower");
  if (!lowered) return NULL;
  return generate(cx, lowered, command->emit, &clock);
}
