// Random programs over the whole language, as source text. They always end, and never fail unless
// an integer overflows.
#pragma once

#include <glib.h>

// A program that weft and Racket both accept, once `black-box` is defined. Each case is one line,
// and prints one line that starts with its number.
char *random_program(GRand *random, int cases);
