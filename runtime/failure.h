// How a program fails. Every failure is reported at weft_site and leaves through weft_raise.
#pragma once

#include <setjmp.h>
#include <stddef.h>

// The message is `FILE:LINE:COLUMN: error: name: ` and then the formatted text.
_Noreturn void weft_fail(const char *format, ...) __attribute__((format(printf, 1, 2)));
// The same without the name, for a text that has its own.
_Noreturn void weft_fail_unnamed(const char *text);
_Noreturn void weft_fail_memory(void);
_Noreturn void weft_fail_stack(size_t size);

// While a thread has a catcher, a failure parks its message there and jumps to it.
typedef struct {
  jmp_buf jump;
  char *message; // from malloc; the catcher frees it or raises it
} WeftCatcher;
extern _Thread_local WeftCatcher *weft_catcher;

// Takes a whole message, such as a parked one. With no catcher, prints it and exits with status 1.
_Noreturn void weft_raise(char *message);

// Work to do if the program ends while it is registered, such as removing a partial file. The
// caller keeps the struct alive until it is removed.
typedef struct WeftCleanup {
  void (*run)(void *data);
  void *data;
  struct WeftCleanup *next;
} WeftCleanup;
void weft_cleanup_add(WeftCleanup *cleanup);
void weft_cleanup_remove(WeftCleanup *cleanup);

// Flushes the output ports, runs the clean-ups and ends the process, freeing nothing.
_Noreturn void weft_terminate(int status);
