// The commands that compile nothing. Each takes the words from its name on, and returns the status.
#pragma once

#include "ir/ir.h"

int check_command(char **words);
int rules_command(char **words);

// The pass that proves the rules of the program and of --rules, and puts them to use. Returns NULL
// after reporting at least one error (rules_command.c).
Expr *admit_rules(Ctx *cx, Expr *program);

// Takes the options out of `words`, and returns the operands. Exits after --help or wrong usage.
char **parse_tool_options(char **words, const char *operands, const char *summary,
                          const GOptionEntry *entries);
// The text of a file, or with "-" of standard input. Exits if it cannot be read.
const Source *read_input(Ctx *cx, const char *path);
