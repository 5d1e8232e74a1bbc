// The rule loader. The input takes the place of the built-in rule files.
#include "rewrite/rules.h"
#include "fuzz.h"
#include "support/embedded.h"

static EmbeddedFile files[2];
extern const EmbeddedFile embedded_rules[2] __attribute__((alias("files")));

void fuzz(Ctx *cx, const Source *source) {
  files[0] = (EmbeddedFile){.path = source->path, .text = source->text, .size = source->size};
  g_assert(rules_load(cx) || cx->errors);
}
