// Files by name.
#pragma once

#include "io/port.h"

WeftPort *weft_open_input_file(WeftArray *path);
WeftPort *weft_open_snapshot(WeftArray *path); // see weft_make_snapshot
// `exists` names Racket's mode. With `replaces`, a reader of the old file goes on seeing it.
WeftPort *weft_open_output_file(WeftArray *path, WeftArray *exists, bool replaces);

// UTF-8, from malloc. Fails if no file can have that name.
char *weft_file_name(WeftArray *path);

// The type of a variable that frees its name at the end of its scope.
#define FILE_NAME __attribute__((cleanup(weft_free_name))) char *
static inline void weft_free_name(char **name) { free(*name); }
