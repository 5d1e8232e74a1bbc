// A task is the later of two stretches of code that may run side by side, as a function. In the IR:
//
//   fork = (%fork input ...)
//   the earlier stretch
//   stolen = (%join fork)
//   results = (if stolen (%fork-results fork) (function input ...))
#pragma once

#include "ir/program.h"

typedef struct Task {
  Function *function;
  const Origin *at;
  bool is_explicit; // an operand of `par`
  bool is_gated; // it forks only above the floor of runtime/heartbeat.h
  bool races; // it and the earlier stretch may touch the same mutable places
  bool blocks; // it does input or output
  GHashTable *statics; // the indices of those that it may read
} Task;
