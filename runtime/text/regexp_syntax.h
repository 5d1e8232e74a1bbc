// From Racket's #rx and #px syntax to PCRE2's.
#pragma once

#include "text/text.h"

// Appends an ASCII pattern for subjects with no character above `largest`. `wide_classes` says that
// PCRE2 will be using Unicode properties, so that its own \b is not Racket's. Gives what is wrong
// with the source, or NULL.
const char *weft_translate_regexp(WeftText *out, const WeftRegexp *regexp, uint32_t largest,
                                  bool wide_classes);
