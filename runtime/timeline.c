#include "timeline.h"

#include "process.h"
#include "runtime.h"

#include <errno.h>
#include <inttypes.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static FILE *trace; // its own lock keeps events whole
static int64_t trace_start;
static _Atomic int64_t tasks, steals; // relaxed: read once the other threads are idle

bool weft_is_tracing;

// Begins an event. Its name is the text up to `end`, which may be NULL.
static void write_name(const char *text, const char *end) {
  (void)fputs("{\"name\":\"", trace);
  for (const char *c = text; *c && c != end; c++) {
    if (*c == '"' || *c == '\\' || (unsigned char)*c < ' ')
      (void)fprintf(trace, "\\u%04x", *c);
    else
      (void)fputc(*c, trace);
  }
  (void)fputc('"', trace);
}

static void write_span(int64_t began, const char *category) {
  (void)fprintf(trace,
                ",\"cat\":\"%s\",\"ph\":\"X\",\"pid\":%d,\"tid\":%d,\"ts\":%.3f,\"dur\":%.3f}",
                category, getpid(), gettid(), (double)(began - trace_start) / 1e3,
                (double)(weft_nanoseconds() - began) / 1e3);
}

// The lock is kept, so that a task which is still running writes nothing after the end.
static void finish_trace(void *unused) {
  (void)unused;
  flockfile(trace);
  (void)fputs("{\"name\":\"program\"", trace);
  write_span(trace_start, "program");
  (void)fputs("\n]}\n", trace);
  if (fflush(trace) || ferror(trace))
    (void)fprintf(stderr, "error: WEFT_TRACE: cannot write the trace: %s\n", strerror(errno));
}

bool weft_timeline_open(const char *path) {
  static WeftCleanup finish = {.run = finish_trace};
  if (!(trace = fopen(path, "we"))) return false;
  trace_start = weft_nanoseconds();
  (void)fputs("{\"traceEvents\":[\n", trace);
  weft_cleanup_add(&finish);
  return weft_is_tracing = true;
}

void weft_count_tasks(int count) {
  if (weft_keeps_stats) atomic_fetch_add_explicit(&tasks, count, memory_order_relaxed);
}

int64_t weft_task_began(void) { return trace ? weft_nanoseconds() : 0; }

void weft_task_ended(int64_t began, uint32_t site, bool was_stolen) {
  if (weft_keeps_stats && was_stolen) atomic_fetch_add_explicit(&steals, 1, memory_order_relaxed);
  if (!trace) return;
  flockfile(trace);
  const char *place = weft_program.sites[site].place;
  write_name(place, strrchr(place, ':'));
  write_span(began, was_stolen ? "stolen" : "own");
  (void)fputs(",\n", trace);
  funlockfile(trace);
}

void weft_timeline_step(int64_t began, WeftArray *name) {
  char *text = name ? weft_display_text(weft_tagged(WEFT_SYMBOL, name)) : NULL;
  flockfile(trace);
  write_name(text ? text : "top level", NULL);
  write_span(began, "actor");
  (void)fputs(",\n", trace);
  funlockfile(trace);
  free(text);
}

void weft_timeline_arrow(WeftValue name, const void *letter, WeftArrowEnd end) {
  char *text = weft_display_text(name);
  flockfile(trace);
  write_name(text, NULL);
  (void)fprintf(trace,
                ",\"cat\":\"message\",\"ph\":\"%s\",\"bp\":\"e\",\"id\":\"%p\",\"pid\":%d,"
                "\"tid\":%d,\"ts\":%.3f},\n",
                end == WEFT_ARROW_TAIL ? "s" : "f", letter, getpid(), gettid(),
                (double)(weft_nanoseconds() - trace_start) / 1e3);
  funlockfile(trace);
  free(text);
}

void weft_print_task_stats(int workers) {
  (void)fprintf(stderr, "tasks: %" PRId64 "\nsteals: %" PRId64 "\nworkers started: %d\n",
                (int64_t)tasks, (int64_t)steals, workers);
}
