// Reading the program, and writing what the compiler makes.
#pragma once

#include <glib.h>
#include <stdbool.h>

// These two set errno and return false on failure.
bool write_all(int descriptor, GBytes *bytes);
// Readers see the old file or the new one, never a part. A device or a pipe is written in place.
bool replace_file(const char *path, GBytes *bytes, int mode);

// The descriptor of a nameless file in memory that holds `bytes`. It leaves nothing to clean up.
int memory_file(GBytes *bytes, bool inherited);
// A path by which this process, or a child that inherits the descriptor, opens that file.
char *descriptor_path(int descriptor);
// The contents of the file, or NULL.
GBytes *map_descriptor(int descriptor);

bool is_same_file(const char *a, const char *b);
