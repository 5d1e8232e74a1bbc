// The program's surroundings: its arguments, its environment variables and the clocks.
#include "runtime.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static WeftArray *bytes_of(const char *text) {
  return weft_array_copy(WEFT_U8, text, (int64_t)strlen(text));
}

int64_t weft_argument_count(void) {
  int64_t count = 0;
  while (weft_arguments[count]) count++;
  return count;
}

WeftArray *weft_argument(int64_t index) { return bytes_of(weft_arguments[index]); }

WeftValue weft_environment_variable(WeftArray *name) {
  char *text = weft_display_text(weft_tagged(WEFT_STRING, name));
  const char *value = getenv(text);
  free(text);
  return value ? weft_tagged(WEFT_BYTES, bytes_of(value)) : weft_false();
}

_Noreturn void weft_exit(int64_t status) { weft_terminate((int)status); }

static double milliseconds_of(clockid_t clock) {
  struct timespec now;
  clock_gettime(clock, &now);
  return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

double weft_wall_clock(void) { return milliseconds_of(CLOCK_REALTIME); }
double weft_monotonic_clock(void) { return milliseconds_of(CLOCK_MONOTONIC); }
double weft_process_clock(void) { return milliseconds_of(CLOCK_PROCESS_CPUTIME_ID); }

void weft_sleep(double seconds) {
  if (!(seconds >= 0)) weft_fail_type("a time that is not negative", weft_float(seconds));
  if (seconds > INT32_MAX) seconds = INT32_MAX;
  struct timespec rest = {.tv_sec = (time_t)seconds};
  rest.tv_nsec = (long)((seconds - (double)rest.tv_sec) * 1e9);
  while (nanosleep(&rest, &rest) && errno == EINTR) continue;
}
