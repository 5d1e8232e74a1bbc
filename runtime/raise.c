// The failures that the prelude words itself.
#include "runtime.h"

#include <stdio.h>
#include <stdlib.h>

_Noreturn void weft_raise_text(WeftArray *message) {
  weft_fail_unnamed(weft_display_text(weft_tagged(WEFT_STRING, message)));
}

// ~a displays an argument, and ~v, ~s and ~e describe one.
_Noreturn void weft_fail_format(WeftArray *format, WeftValue arguments) {
  char *text;
  size_t size;
  FILE *out = open_memstream(&text, &size);
  if (!out) weft_fail_memory();
  for (const char *c = weft_display_text(weft_tagged(WEFT_STRING, format)); *c; c++) {
    bool is_directive = *c == '~' && c[1];
    c += is_directive;
    if (!is_directive || *c == '~') {
      fputc(*c, out);
    } else if (*c == 'n') {
      fputc('\n', out);
    } else if (weft_is_pair(arguments)) {
      fputs((*c == 'a' ? weft_display_text : weft_describe)(weft_car(arguments)), out);
      arguments = weft_cdr(arguments);
    }
  }
  if (fclose(out)) weft_fail_memory();
  weft_fail("%s", text);
}
