// What program.c and modules.c need of each other.
#pragma once

#include "normalize/expander.h"

// Adds the forms of a file, and first those of the files that it requires, to the program.
Module *expand_file(Expander *x, Body *program, const Source *source);
// The same interned string for every path of one file.
const char *module_key(const char *path);
// Carries out the module's `provide` forms.
void export_provided(Expander *x, Body *program, Module *module);
