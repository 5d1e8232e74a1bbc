// Check runs one test at a time, so each core gets a runner of its own with every n-th case.
#include "harness.h"

#include <ftw.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { TIMEOUT_SECONDS = 180, MAX_MESSAGE_SIZE = 1 << 16, OPEN_FOLDERS = 16 };

typedef struct {
  int run, failed;
} Tally;

static struct {
  Suite *suite;
  char **prefixes;
  int number, count, cases_seen;
  char *root, *scratch;
} worker;

char *project_path(const char *relative) { return g_build_filename(worker.root, relative, NULL); }

char **project_files(const char *pattern) {
  glob_t found = {0};
  glob(pattern, 0, NULL, &found);
  char **paths = g_new0(char *, found.gl_pathc + 1);
  for (size_t i = 0; i < found.gl_pathc; i++) paths[i] = project_path(found.gl_pathv[i]);
  globfree(&found);
  return paths;
}

static bool is_chosen(const char *name) {
  for (char **prefix = worker.prefixes; *prefix; prefix++)
    if (g_str_has_prefix(name, *prefix)) return true;
  return !*worker.prefixes;
}

static void enter_empty_folder(void) {
  char *folder = g_mkdtemp(g_build_filename(worker.scratch, "XXXXXX", NULL));
  ck_assert(folder && chdir(folder) == 0);
  g_setenv("XDG_CACHE_HOME", g_build_filename(folder, "cache", NULL), true);
}

void add_case(const char *name, const TTest *test, int index) {
  if (!is_chosen(name) || worker.cases_seen++ % worker.count != worker.number) return;
  TCase *added = tcase_create(g_strdup(name));
  tcase_set_timeout(added, TIMEOUT_SECONDS);
  tcase_add_checked_fixture(added, enter_empty_folder, NULL);
  tcase_add_loop_test(added, test, index, index + 1);
  suite_add_tcase(worker.suite, added);
}

static Tally run_share(const char *name, void (*add_cases)(void)) {
  worker.suite = suite_create(name);
  add_cases();
  SRunner *runner = srunner_create(worker.suite);
  srunner_run_all(runner, CK_SILENT);
  Tally tally = {srunner_ntests_run(runner), srunner_ntests_failed(runner)};
  TestResult **failures = srunner_failures(runner);
  for (int i = 0; i < tally.failed; i++) {
    printf("FAIL %s: %s\n", tr_tcname(failures[i]), tr_msg(failures[i]));
    fflush(stdout);
  }
  free((void *)failures);
  srunner_free(runner);
  return tally;
}

static int remove_entry(const char *path, const struct stat *status G_GNUC_UNUSED,
                        int type G_GNUC_UNUSED, struct FTW *place G_GNUC_UNUSED) {
  return remove(path);
}

int run_suite(const char *name, void (*add_cases)(void), char **prefixes) {
  check_set_max_msg_size(MAX_MESSAGE_SIZE);
  worker.prefixes = prefixes;
  worker.root = g_get_current_dir();
  worker.scratch = g_dir_make_tmp("weft-tests-XXXXXX", NULL);
  worker.count = (int)g_get_num_processors();
  Tally *tallies = mmap(NULL, worker.count * sizeof(Tally), PROT_READ | PROT_WRITE,
                        MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  g_assert(worker.scratch && tallies != MAP_FAILED);

  for (worker.number = 0; worker.number < worker.count; worker.number++) {
    tallies[worker.number].failed = 1; // stands if the worker dies
    if (fork() != 0) continue;
    tallies[worker.number] = run_share(name, add_cases);
    exit(EXIT_SUCCESS);
  }
  while (wait(NULL) > 0) continue;
  nftw(worker.scratch, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS);

  Tally total = {0};
  for (int i = 0; i < worker.count; i++) {
    total.run += tallies[i].run;
    total.failed += tallies[i].failed;
  }
  printf("%s: %d run, %d failed\n", name, total.run, total.failed);
  return total.run > 0 && total.failed == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
