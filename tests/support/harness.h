// What the suites share: running Check on every core, and running programs.
#pragma once

#include <check.h>
#include <glib.h>
#include <stdbool.h>

// ---- Suites (suite.c) ----

// Calls `add_cases` in one process for each core, and runs a share of the cases in each. With
// `prefixes`, only the cases whose names start with one of them. Returns the exit status.
int run_suite(const char *name, void (*add_cases)(void), char **prefixes);

// `test` sees `index` as _i. It runs in a process of its own, in an empty folder.
void add_case(const char *name, const TTest *test, int index);
#define ADD_TEST(test) add_case(#test, test, 0)

// The absolute path of a file of the repository.
char *project_path(const char *relative);
// The absolute paths of the files of the repository that match, sorted.
char **project_files(const char *pattern);

// ---- Programs (process.c). A test's memory is freed when its process ends. ----

typedef struct {
  int status; // 128 and the number of the signal, if one ended it
  const char *out, *err;
} Outcome;

#define WORDS(...) ((const char *[]){__VA_ARGS__, NULL})

// `input` is the program's standard input, or NULL for none.
Outcome run_program(const char *const *argv, const char *input);
Outcome run_weft(const char *const *arguments, const char *input);
#define WEFT(...) run_weft(WORDS(__VA_ARGS__), NULL)

// A job under mpirun, which uses only this machine's shared memory ("vader") or loopback ("tcp").
typedef struct {
  int ranks;
  const char *transport;
  const char *threads, *shuffle; // WEFT_THREADS, and WEFT_SHUFFLE or NULL
  bool is_patient; // mpirun gives the ranks of a failed job a second to end, which costs two
} Launch;
Outcome run_launched(Launch launch, const char *const *argv);
static inline bool has_mpi(void) { return *MPI_LIBS; }

char *read_file(const char *path); // NULL if there is none
void write_file(const char *path, const char *text);

// These fail the test with a message that starts with `what`.
void expect_status(const char *what, Outcome outcome, int status);
void expect_text(const char *what, const char *actual, const char *expected);
void expect_part(const char *what, const char *text, const char *part);

// ---- Random programs (random.c) ----

int setting(const char *name, int fallback); // an integer from the environment
GRand *seeded_random(int index); // depends only on SEED and `index`
void write_random_program(int index, const char *text); // as random.weft, and as KEEP/INDEX.weft
