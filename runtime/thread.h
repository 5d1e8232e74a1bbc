// Threads that may run weft code.
#pragma once

#include <stdbool.h>

// Runs `run` on a new detached thread, on a stack deep enough for any reasonable recursion and
// whose overflow is an ordinary failure. Gives false if the system has no room for another.
// The stack is never given back, so start threads that last.
bool weft_thread_start(void (*run)(void *data), void *data);
