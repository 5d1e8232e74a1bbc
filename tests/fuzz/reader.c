// The reader, and the writer that shows its datums in messages.
#include "fuzz.h"
#include "syntax/read.h"

void fuzz(Ctx *cx, const Source *source) {
  const Datum *forms = read_source(cx, source);
  g_assert(forms || cx->errors);
  g_autoptr(GString) text = g_string_new(NULL);
  if (forms) datum_write(text, forms);
}
