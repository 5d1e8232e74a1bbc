// For unit tests that call the runtime directly.
#pragma once

#include "runtime.h"

void count_objects(void); // from now on, weft_live_objects is right
WeftValue boxed(WeftValue content);
const char *failure_of(void (*run)(void)); // its message, or NULL if it returns
