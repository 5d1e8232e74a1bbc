// Handing a value to another actor of the same process.
#include "actors/serial.h"
#include "worklist.h"

typedef struct {
  WeftWriter writer;
  WeftReader reader;
  // The originals of the copies. Releasing one sooner could make an object that has been copied
  // look as if nothing else held it.
  WeftWorklist spent;
} Mover;

static WeftValue copy(Mover *mover, WeftValue original) {
  mover->writer.bytes.size = 0;
  weft_write_value(&mover->writer, original);
  mover->reader.next = mover->writer.bytes.bytes;
  weft_worklist_push(&mover->spent, original);
  return weft_read_value(&mover->reader);
}

static bool is_own_record(WeftValue value) {
  return weft_is_counted(value) && weft_count(value.object) == 1 &&
         weft_form_of(value) <= WEFT_FORM_RECORD && weft_shape(value.record)->field_count;
}

static WeftValue move(Mover *mover, WeftValue value);

// Follows the last field by a loop, since that is where a list is long.
static void move_fields(Mover *mover, WeftRecord *record) {
  for (;;) {
    uint32_t last = weft_shape(record)->field_count - 1;
    for (uint32_t i = 0; i < last; i++)
      weft_field_init(record, i, move(mover, weft_field(record, i)));
    WeftValue rest = weft_field(record, last);
    if (!is_own_record(rest)) return weft_field_init(record, last, move(mover, rest));
    record = rest.record;
  }
}

static WeftValue move(Mover *mover, WeftValue value) {
  int32_t count = weft_is_counted(value) ? weft_count(value.object) : 0;
  if (count == 0) return value;
  if (weft_may_be_common(value)) {
    if (count > 1 || value.tag == WEFT_REGEXP) weft_share(value);
    return value;
  }
  WeftForm form = weft_form_of(value);
  if (count != 1 || form == WEFT_FORM_FOREIGN) return copy(mover, value);
  if (is_own_record(value)) move_fields(mover, value.record);
  if (form == WEFT_FORM_ARRAY && weft_layout(value.array) == WEFT_BOXED) {
    WeftValue *elements = value.array->data;
    for (int64_t i = 0; i < value.array->length; i++) elements[i] = move(mover, elements[i]);
  }
  return value;
}

WeftValue weft_isolate_object(WeftValue value) {
  Mover mover;
  mover.writer = (WeftWriter){.is_local = true};
  mover.reader = (WeftReader){0};
  weft_worklist_start(&mover.spent);
  value = move(&mover, value);
  if (!mover.spent.count) return value;
  while (mover.spent.count) weft_release(weft_worklist_pop(&mover.spent));
  weft_worklist_end(&mover.spent);
  weft_writer_end(&mover.writer);
  weft_reader_end(&mover.reader);
  return value;
}
