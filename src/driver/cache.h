// The executables that `weft run` has made, kept for the next run of the same program.
// Trouble with the cache is never an error: the program is compiled again.
#pragma once

#include "support/source.h"

// Stands for the compiler, the options, the CPU and the main file.
const char *cache_key(Ctx *cx, const Source *source);

// A descriptor of the executable, or -1 if there is none or a file that it was made from has
// changed. `warnings` is set to what the compiler said when making it.
int cache_open(Ctx *cx, const char *key, const char **warnings);

// Records every file that this compilation required.
void cache_store(Ctx *cx, const char *key, GBytes *executable, const char *warnings);

// Differs for each build of weft.
const char *compiler_identity(Ctx *cx);
