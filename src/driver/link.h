// From an object to an executable.
#pragma once

#include "support/context.h"

// Links with the embedded runtime and only the libraries that are used. Exits on failure.
GBytes *link_executable(const Options *options, const GPtrArray *objects);
