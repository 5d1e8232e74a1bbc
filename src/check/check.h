// `weft check`: keeping verdicts, sharing out the work, and the report.
#pragma once

#include "check/units.h"

#include <stdio.h>

typedef struct {
  GPtrArray *units;
  const char *folder; // of the cache
  bool wants_overflow;
} Work;

// ---- verdicts.c. Each is a file that is named by its key and carries its own checksum. ----

// NULL if it is absent or damaged.
json_t *verdict_load(const char *folder, const char *key);
// Readers see all of it or nothing. Sets errno and returns false on failure.
bool verdict_store(const char *folder, const char *key, const json_t *verdict);
void forget_old_verdicts(const char *folder);

// ---- share.c ----

// Which of `shares` takes each unit, so that their costs are about equal; -1 if it has a verdict.
int *share_out(const GPtrArray *units, int shares);
// Analyses one share, and writes a line for each unit to `out`: its number and its verdict.
void analyse_share(const Work *work, const int *owners, int share, FILE *out);
// Gives a unit its verdict from such a line.
void take_verdict(const Work *work, const char *line);
void analyse_in_processes(const Work *work, int processes);

// ---- ranks.c. Open MPI is loaded only when `mpirun` started this process. ----

// Returns this process's rank, or -1 if it is on its own.
int ranks_start(void);
// Rank 0 says which units are finished, and ends up with all the verdicts.
void analyse_in_ranks(const Work *work);
void ranks_finish(void);

// ---- report.c ----

// The defects that callers can bring about, in the order of their places. Tells how many are sure.
int report_defects(const Work *work, int analysed, bool as_json);
