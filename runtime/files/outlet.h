// An outlet is a file that a loop writes by pushing to a builder. Rather than grow, that builder
// drains into the outlet, so every loop that can fill a list can stream to a file.
#pragma once

#include "runtime.h"

typedef struct WeftOutlet WeftOutlet;
struct WeftOutlet {
  WeftForeign foreign;
  // Takes the elements of the array from `start` on, which stay the caller's.
  void (*take)(WeftOutlet *self, const WeftArray *elements, int64_t start);
  void (*commit)(WeftOutlet *self); // after the last element
  WeftDrain drain; // outlet.c sets this and the next
  uint32_t site; // where its failures are reported
};
