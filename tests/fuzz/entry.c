// libFuzzer's entry: each input is the source of one compilation.
#include "fuzz.h"
#include "support/diagnostic.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
  Ctx cx = {.options = {.level = 2, .parallel = true}};
  fuzz(&cx, source_new(&cx, "fuzz.weft", (const char *)bytes, size, false));
  diag_flush(&cx);
  arena_release(&cx);
  return 0;
}
