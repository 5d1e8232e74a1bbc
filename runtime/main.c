// Where every compiled program starts.
#include "cluster.h"
#include "process.h"
#include "runtime.h"
#include "scheduler.h"
#include "settings.h"
#include "timeline.h"

#include <signal.h>
#include <stdio.h>

char **weft_arguments;

// They are linked only under --mpi.
#pragma weak weft_find_rank
#pragma weak weft_join_job

static void run_program(void) {
  if (weft_join_job) weft_join_job();
  weft_program.run();
  if (weft_keeps_stats) {
    weft_program.release_statics();
    weft_flush_outputs();
    weft_print_task_stats(weft_worker_count());
    weft_print_memory_stats();
  }
  weft_terminate(0);
}

int main(int count, char **arguments) {
  (void)signal(SIGXFSZ, SIG_IGN); // a write past the limit on file size then fails like any other
  const char *missing = weft_missing_cpu_feature(weft_program.cpu_features);
  if (missing) {
    fprintf(stderr,
            "%s: error: this program needs a CPU with %s\n"
            "hint: compile it on this machine, or with an older --cpu such as x86-64-v2\n",
            arguments[0], missing);
    return 1;
  }
  if (weft_find_rank) weft_find_rank();
  weft_read_settings();
  weft_arguments = arguments + (count > 0);
  weft_run_on_deep_stack(run_program);
}
