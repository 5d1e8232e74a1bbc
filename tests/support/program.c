// What the compiler would tell the runtime, for unit tests that call the runtime directly.
#include "program.h"

#include "process.h"

static const WeftShape shapes[] = {
    [WEFT_SHAPE_CELL] = {.field_count = 2},
    [WEFT_SHAPE_BOX] = {.field_count = 1},
    [WEFT_SHAPE_FRACTION] = {.field_count = 2},
};
static const WeftSite sites[] = {{"test.weft:1:2", " (f)\n ^", "f", "try g"}};
static WeftArray *const symbols[] = {NULL};

const WeftProgram weft_program = {.shapes = shapes, .sites = sites, .symbols = symbols};

void count_objects(void) {
  weft_keeps_stats = true;
  weft_memory_attach_thread();
}

WeftValue boxed(WeftValue content) {
  WeftRecord *box = weft_record_new(WEFT_SHAPE_BOX, 1);
  weft_field_init(box, 0, content);
  return weft_tagged(WEFT_BOX, box);
}

const char *failure_of(void (*run)(void)) {
  static _Thread_local WeftCatcher catcher;
  catcher.message = NULL;
  weft_catcher = &catcher;
  if (!setjmp(catcher.jump)) run();
  weft_catcher = NULL;
  return catcher.message;
}
