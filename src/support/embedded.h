// The files that the build places inside the compiler: prelude/, rules/ and the runtime.
#pragma once

#include <stddef.h>

typedef struct {
  const char *path;
  const char *text; // with a NUL after it
  size_t size;
} EmbeddedFile;

// Each is sorted by path and ends with a NULL path.
extern const EmbeddedFile embedded_prelude[];
extern const EmbeddedFile embedded_rules[];
extern const EmbeddedFile embedded_runtime[]; // one static archive
