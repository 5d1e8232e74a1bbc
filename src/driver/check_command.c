// `weft check`. docs/verification.md describes it for users.
#include "check/check.h"
#include "driver/cache.h"
#include "driver/command.h"
#include "driver/tools.h"
#include "normalize/normalize.h"
#include "support/diagnostic.h"
#include "verify/defects.h"

#include <errno.h>
#include <sched.h>

// Verdicts of another format are kept apart.
#define CACHE_VERSION "verdicts-1"

typedef struct {
  gboolean json, overflow;
  int jobs;
  char *cache, **files;
} Request;

static int usable_cores(void) {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

static Request parse_request(char **words) {
  Request request = {.jobs = usable_cores()};
  for (char **word = words; *word && !g_str_equal(*word, "--"); word++)
    if (g_str_has_prefix(*word, "-j") && g_ascii_isdigit((*word)[2]))
      *word = g_strconcat("--jobs=", *word + 2, NULL);
  const GOptionEntry entries[] = {
      {"json", 0, 0, G_OPTION_ARG_NONE, &request.json, "Write the report as JSON", NULL},
      {"overflow", 0, 0, G_OPTION_ARG_NONE, &request.overflow, "Report integer overflow too", NULL},
      {"cache", 0, 0, G_OPTION_ARG_FILENAME, &request.cache, "Where verdicts are kept", "DIR"},
      {"jobs", 'j', 0, G_OPTION_ARG_INT, &request.jobs, "Use N processes; by default one a core",
       "N"},
      G_OPTION_ENTRY_NULL};
  request.files =
      parse_tool_options(words, "FILE ...", "Looks for defects without running.", entries);
  if (!request.files[0]) fail_usage("no FILE to check");
  if (request.jobs < 1) fail_usage("-j takes a number of processes, not %d", request.jobs);
  return request;
}

// Each file is a program of its own. Tells whether all are free of errors.
static bool read_programs(const Request *request, GPtrArray *units, bool shows_errors) {
  bool are_sound = true;
  for (char **path = request->files; *path; path++) {
    Ctx *cx = g_new0(Ctx, 1);
    Expr *program = normalize_program(cx, read_input(cx, *path));
    if (shows_errors) diag_flush(cx);
    are_sound &= program != NULL;
    const char *salt =
        arena_printf(cx, "%s %s %d", compiler_identity(cx), solver_version(), request->overflow);
    if (program) find_units(cx, program, salt, units);
  }
  return are_sound;
}

// A rank on another node may have a cache of its own, and a cache may not take anything.
static void keep_verdicts(const Work *work, const GPtrArray *analysed) {
  FOR_EACH (const Unit *, unit, analysed) {
    if (!unit->verdict) fail("a process ended before it had analysed its functions");
  }
  FOR_EACH (const Unit *, unit, analysed) {
    g_autofree char *path = g_build_filename(work->folder, unit->key, NULL);
    if (g_file_test(path, G_FILE_TEST_EXISTS) ||
        verdict_store(work->folder, unit->key, unit->verdict))
      continue;
    fprintf(stderr, "weft: warning: cannot keep verdicts in %s: %s\n", work->folder,
            g_strerror(errno));
    return;
  }
  if (analysed->len) forget_old_verdicts(work->folder);
}

static int check(const Request *request, int rank) {
  g_autoptr(GPtrArray) units = g_ptr_array_new(), missing = g_ptr_array_new();
  g_autofree char *folder =
      request->cache ? g_build_filename(request->cache, CACHE_VERSION, NULL)
                     : g_build_filename(g_get_user_cache_dir(), "weft", CACHE_VERSION, NULL);
  if (!read_programs(request, units, rank <= 0)) return rank > 0 ? STATUS_OK : STATUS_ERROR;
  FOR_EACH (Unit *, unit, units) {
    if (rank <= 0) unit->verdict = verdict_load(folder, unit->key);
    if (!unit->verdict) g_ptr_array_add(missing, unit);
  }
  Work work = {units, folder, request->overflow};
  if (rank < 0)
    analyse_in_processes(&work, request->jobs);
  else
    analyse_in_ranks(&work);
  if (rank > 0) return STATUS_OK;
  keep_verdicts(&work, missing);
  return report_defects(&work, (int)missing->len, request->json) ? STATUS_ERROR : STATUS_OK;
}

int check_command(char **words) {
  Request request = parse_request(words);
  int status = check(&request, ranks_start());
  if (fflush(stdout) != 0) fail("cannot write standard output: %s", g_strerror(errno));
  ranks_finish();
  return status;
}
