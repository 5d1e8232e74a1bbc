// Where every compiled program starts.
#include "process.h"
#include "runtime.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

char **weft_arguments;

static void run_program(void) {
  weft_program.run();
  if (weft_keeps_stats) {
    weft_program.release_statics();
    weft_flush_outputs();
    weft_print_memory_stats();
  }
  weft_terminate(0);
}

int main(int count, char **arguments) {
  const char *missing = weft_missing_cpu_feature(weft_program.cpu_features);
  if (missing) {
    fprintf(stderr,
            "%s: error: this program needs a CPU with %s\n"
            "hint: compile it on this machine, or with an older --cpu such as x86-64-v2\n",
            arguments[0], missing);
    return 1;
  }
  const char *stats = getenv("WEFT_STATS");
  weft_keeps_stats = stats && strcmp(stats, "1") == 0;
  weft_arguments = arguments + (count > 0);
  weft_run_on_deep_stack(run_program);
}
