// The names of files.
#pragma once

#include "value.h"

#include <stdlib.h>

// UTF-8, from malloc. Fails if no file can have that name.
char *weft_file_name(WeftArray *path);

// The type of a variable that frees its name at the end of its scope.
#define FILE_NAME __attribute__((cleanup(weft_free_name))) char *
static inline void weft_free_name(char **name) { free(*name); }
