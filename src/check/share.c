// Shares units out by their cost, and analyses the shares in child processes.
#include "check/check.h"
#include "driver/command.h"
#include "verify/defects.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static int costliest_first(const void *a, const void *b, void *units) {
  Unit **all = (Unit **)((GPtrArray *)units)->pdata;
  return all[*(const int *)b]->cost - all[*(const int *)a]->cost;
}

int *share_out(const GPtrArray *units, int shares) {
  int *owners = g_new(int, units->len + 1);
  int64_t *loads = g_new0(int64_t, shares);
  g_autoptr(GArray) order = g_array_new(false, false, sizeof(int));
  FOR_EACH (const Unit *, unit, units) {
    owners[unit_index] = -1;
    if (!unit->verdict) g_array_append_val(order, unit_index);
  }
  g_array_sort_with_data(order, costliest_first, (void *)units);
  for (guint i = 0; i < order->len; i++) {
    int number = g_array_index(order, int, i), lightest = 0;
    for (int share = 1; share < shares; share++)
      if (loads[share] < loads[lightest]) lightest = share;
    owners[number] = lightest;
    loads[lightest] += ((const Unit *)units->pdata[number])->cost;
  }
  g_free(loads);
  return owners;
}

// Each verdict is kept at once, so that a run that is interrupted has not worked in vain.
void analyse_share(const Work *work, const int *owners, int share, FILE *out) {
  FOR_EACH (const Unit *, unit, work->units) {
    if (owners[unit_index] != share) continue;
    json_t *verdict = find_defects(unit, work->wants_overflow);
    verdict_store(work->folder, unit->key, verdict);
    fprintf(out, "%u ", unit_index);
    json_dumpf(verdict, out, JSON_COMPACT);
    fputc('\n', out);
    fflush(out);
    json_decref(verdict);
  }
}

void take_verdict(const Work *work, const char *line) {
  char *rest = NULL;
  unsigned long number = strtoul(line, &rest, 10);
  if (rest != line && number < work->units->len)
    ((Unit *)work->units->pdata[number])->verdict = json_loads(rest, 0, NULL);
}

// ---- Processes ----

static int start_worker(const Work *work, const int *owners, int share) {
  int ends[2];
  pid_t child = pipe(ends) == 0 ? fork() : -1;
  if (child < 0) fail("cannot start a process: %s", g_strerror(errno));
  close(ends[child ? 1 : 0]);
  if (child) return ends[0];
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  FILE *out = fdopen(ends[1], "w");
  if (out) analyse_share(work, owners, share, out);
  _exit(0);
}

// Takes what a worker has written. Returns how many units that finishes, or -1 at its end.
static int hear_from(const Work *work, int descriptor, GString *pending) {
  char block[BUFSIZ];
  ssize_t size = read(descriptor, block, sizeof block);
  if (size <= 0) return -1;
  g_string_append_len(pending, block, size);
  int finished = 0;
  for (char *end; (end = memchr(pending->str, '\n', pending->len)); finished++) {
    *end = '\0';
    take_verdict(work, pending->str);
    g_string_erase(pending, 0, end + 1 - pending->str);
  }
  return finished;
}

void analyse_in_processes(const Work *work, int processes) {
  int total = 0, finished = 0;
  FOR_EACH (const Unit *, unit, work->units) total += !unit->verdict;
  processes = MIN(processes, total);
  if (!processes) return;
  int *owners = share_out(work->units, processes);
  struct pollfd *workers = g_new(struct pollfd, processes);
  GString **pending = g_new(GString *, processes);
  for (int i = 0; i < processes; i++) {
    workers[i] = (struct pollfd){start_worker(work, owners, i), POLLIN, 0};
    pending[i] = g_string_new(NULL);
  }
  bool shows_progress = isatty(STDERR_FILENO);
  for (int running = processes; running > 0;) {
    if (shows_progress) fprintf(stderr, "\ranalysed %d of %d", finished, total);
    if (poll(workers, processes, -1) < 0) continue;
    for (int i = 0; i < processes; i++) {
      int count = workers[i].revents ? hear_from(work, workers[i].fd, pending[i]) : 0;
      finished += MAX(count, 0);
      if (count >= 0) continue;
      close(workers[i].fd);
      workers[i].fd = -1;
      g_string_free(pending[i], true);
      wait(NULL);
      running--;
    }
  }
  if (shows_progress) fputs("\r\033[K", stderr);
  g_free(pending);
  g_free(workers);
  g_free(owners);
}
