// Wording failures, and ending the program.
#include "cluster.h"
#include "forks.h"
#include "races.h"
#include "runtime.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

_Thread_local uint32_t weft_site;
_Thread_local WeftCatcher *weft_catcher;

// ---- Ending ----

static WeftCleanup *cleanups;
// Whoever ends the program keeps this, so two failures never mix. A clean-up may remove itself.
static pthread_mutex_t ending = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;

void weft_cleanup_add(WeftCleanup *cleanup) {
  pthread_mutex_lock(&ending);
  cleanup->next = cleanups;
  cleanups = cleanup;
  pthread_mutex_unlock(&ending);
}

void weft_cleanup_remove(WeftCleanup *cleanup) {
  pthread_mutex_lock(&ending);
  WeftCleanup **link = &cleanups;
  while (*link && *link != cleanup) link = &(*link)->next;
  if (*link) *link = cleanup->next;
  pthread_mutex_unlock(&ending);
}

static _Noreturn void end_program(int status, const char *message) {
  pthread_mutex_lock(&ending);
  weft_catcher = NULL;
  if (!weft_flush_outputs()) status = 1;
  if (message && !weft_rank) fputs(message, stderr);
  while (cleanups) {
    WeftCleanup *cleanup = cleanups;
    cleanups = cleanup->next;
    cleanup->run(cleanup->data);
  }
  _exit(weft_cluster ? weft_cluster->leave(status, message) : status);
}

void weft_terminate(int status) { end_program(status, NULL); }

void weft_raise(char *message) {
  weft_unlock_places();
  if (!weft_catcher) end_program(1, message);
  weft_unwind_forks();
  weft_catcher->message = message;
  longjmp(weft_catcher->jump, 1);
}

// ---- Wording ----

static const char *or_nothing(const char *text) { return text ? text : ""; }

static int word_failure(char *out, size_t room, WeftSite site, const char *text) {
  const char *excerpt = or_nothing(site.excerpt);
  bool ends_line = !*excerpt || excerpt[strlen(excerpt) - 1] == '\n';
  return snprintf(out, room, "%s: error: %s%s%s\n%s%s%s%s%s", site.place, or_nothing(site.name),
                  site.name ? ": " : "", text, excerpt, ends_line ? "" : "\n",
                  site.hint ? "hint: " : "", or_nothing(site.hint), site.hint ? "\n" : "");
}

static _Noreturn void fail_at(WeftSite site, const char *text) {
  size_t size = (size_t)word_failure(NULL, 0, site, text) + 1;
  char *message = malloc(size);
  if (!message) {
    char brief[1024];
    word_failure(brief, sizeof brief, site, text);
    end_program(1, brief);
  }
  word_failure(message, size, site, text);
  weft_raise(message);
}

static WeftSite unnamed_site(void) {
  WeftSite site = weft_program.sites[weft_site];
  site.name = NULL;
  return site;
}

void weft_fail(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  char *text;
  int length = vasprintf(&text, format, arguments);
  va_end(arguments);
  if (length < 0) weft_fail_memory();
  fail_at(weft_program.sites[weft_site], text);
}

void weft_fail_unnamed(const char *text) { fail_at(unnamed_site(), text); }

void weft_fail_memory(void) {
  WeftSite site = unnamed_site();
  site.hint = NULL;
  if (weft_site == 0) site.excerpt = NULL; // the first site stands for the whole program
  fail_at(site, "out of memory");
}

void weft_fail_stack(size_t size) {
  char text[96];
  snprintf(text, sizeof text, "stack overflow: recursion has used all %zu MB of the stack",
           size >> 20);
  WeftSite site = unnamed_site();
  site.hint = "look for a recursive function that never reaches its base case";
  fail_at(site, text);
}

// ---- The failures of generated code ----

static const char *plural(int64_t count) { return count == 1 ? "" : "s"; }

void weft_fail_type(const char *expected, WeftValue given) {
  weft_lock_all_places();
  weft_fail("expected %s, given %s", expected, weft_describe(given));
}

void weft_fail_overflow(int64_t a, int64_t b) {
  weft_fail("integer overflow: the result for %" PRId64 " and %" PRId64 " does not fit in 64 bits",
            a, b);
}

void weft_fail_index(WeftValue container, int64_t index) {
  const char *kind = weft_is_list(container)        ? "list"
                     : container.tag == WEFT_STRING ? "string"
                     : container.tag == WEFT_BYTES  ? "byte string"
                                                    : "vector";
  int64_t length = weft_is_list(container) ? weft_length(container) : container.array->length;
  weft_lock_all_places();
  if (length == 0) weft_fail("index %" PRId64 " is out of range for an empty %s", index, kind);
  weft_fail("index %" PRId64 " is out of range 0 to %" PRId64 " for the %s %s", index, length - 1,
            kind, weft_describe(container));
}

void weft_fail_call(WeftValue callee, int64_t argument_count) {
  if (callee.tag != WEFT_PROCEDURE) weft_fail("not a procedure: %s", weft_describe(callee));
  weft_fail("arity mismatch: %s does not take %" PRId64 " argument%s", weft_describe(callee),
            argument_count, plural(argument_count));
}

void weft_fail_values(int64_t expected, int64_t given) {
  weft_fail("result arity mismatch: expected %" PRId64 " value%s, received %" PRId64, expected,
            plural(expected), given);
}
