// The parts of the suite that uses weft as people do, from the command line.
#pragma once

#include "harness.h"

void add_usage_cases(void);
void add_build_cases(void);
void add_run_cases(void);
void add_rewriting_cases(void);
void add_task_cases(void);
void add_example_cases(void);
void add_limit_cases(void);
void add_install_cases(void);
void add_manual_cases(void);
void add_rank_cases(void);

// Expects success, this output, and nothing on stderr.
void expect_prints(Outcome outcome, const char *output);
// Expects this status, no output, and these words on stderr.
void expect_refusal(Outcome outcome, int status, const char *words);
int count_files(const char *folder);
