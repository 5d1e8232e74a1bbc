// The command line, parsed and checked.
#pragma once

#include "support/context.h"

#define WEFT_VERSION "0.1.0"

enum { STATUS_OK, STATUS_ERROR, STATUS_USAGE };

// In the order in which the passes make them.
typedef enum {
  EMIT_NORMAL,
  EMIT_REWRITTEN,
  EMIT_DOT,
  EMIT_LLVM,
  EMIT_ASSEMBLY,
  EMIT_OBJECT,
  EMIT_EXECUTABLE,
} Emit;

typedef enum { EXPLAIN_NOTHING, EXPLAIN_AS_TEXT, EXPLAIN_AS_JSON } Explain;

typedef struct {
  bool run;
  const char *input; // "-" for standard input
  const char *output; // NULL for standard output
  char **program_arguments; // for `run`; ends with NULL
  Emit emit;
  Explain explain;
  Options options;
} Command;

// Exits after --help, --version or wrong usage.
Command parse_command(char **argv);

// For faults that have no place in the program's text.
_Noreturn void fail(const char *format, ...) G_GNUC_PRINTF(1, 2);
_Noreturn void fail_usage(const char *format, ...) G_GNUC_PRINTF(1, 2);
