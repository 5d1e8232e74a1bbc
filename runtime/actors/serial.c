// A value is its tag, and then its payload or an Encoding and what that says.
#include "actors/serial.h"

#include "actors/actor.h"
#include "cluster.h"
#include "tables/primitives.h"

typedef enum {
  BY_ADDRESS, // it is in the executable, or the reader is this process and takes the reference
  BY_NOTE,
  IN_FULL,
  BY_KNOWN_NOTE,
  IS_NOTED = 4, // added to another: the object joins the notes
} Encoding;

// The executable is not position-independent, so what lies in it has one address on every rank.
extern char end[];
static bool is_in_executable(const void *object) { return (uintptr_t)object < (uintptr_t)end; }

static bool has_object(WeftValue value) { return value.tag >= WEFT_SYMBOL; }

void weft_notes_add(WeftNotes *notes, WeftValue value) {
  if (notes->count == notes->capacity) {
    notes->capacity = 2 * notes->capacity + 8;
    notes->values = weft_reallocate(notes->values, notes->capacity * sizeof value);
  }
  notes->values[notes->count++] = value;
}

// ---- Writing ----

// A symbol and its name are one object, but not one value.
static uint64_t key_of(WeftValue value) {
  return (uintptr_t)value.pointer + weft_is_counted(value);
}

void weft_writer_note(WeftWriter *writer, WeftValue value) {
  weft_notes_add(&writer->notes, value);
  weft_word_map_set(&writer->positions, key_of(value), writer->notes.count);
}

void weft_writer_end(WeftWriter *writer) {
  weft_text_free(&writer->bytes);
  if (!writer->notes.values) return;
  free(writer->notes.values);
  free(writer->positions.entries);
}

static void write_small(WeftWriter *writer, uint32_t number) {
  weft_text_add(&writer->bytes, &number, sizeof number);
}

static void write_reference(WeftWriter *writer, Encoding encoding, int64_t word) {
  weft_text_add_byte(&writer->bytes, encoding);
  weft_write_word(writer, word);
}

static bool has_room(WeftWriter *writer, size_t size) {
  writer->has_given_up |= writer->most_bytes && writer->bytes.size + size > writer->most_bytes;
  return !writer->has_given_up;
}

static bool holds_objects(const WeftArray *array) {
  const WeftValue *elements = array->data;
  for (int64_t i = 0; weft_layout(array) == WEFT_BOXED && i < array->length; i++)
    if (has_object(elements[i])) return true;
  return false;
}

static void write_array(WeftWriter *writer, const WeftArray *array) {
  write_small(writer, array->header.shape);
  weft_write_word(writer, array->length);
  if (!has_room(writer, weft_array_bytes(array))) return;
  bool is_plain = !holds_objects(array);
  weft_text_add_byte(&writer->bytes, is_plain);
  if (is_plain) return weft_text_add(&writer->bytes, array->data, weft_array_bytes(array));
  for (int64_t i = 0; i < array->length; i++) weft_write_value(writer, weft_element(array, i));
}

static bool write_entry(WeftValue key, WeftValue value, void *writer) {
  weft_write_value(writer, key);
  weft_write_value(writer, value);
  return !((WeftWriter *)writer)->has_given_up;
}

static bool is_immutable_table(WeftValue value) {
  return (value.tag == WEFT_HASH || value.tag == WEFT_SET) &&
         !((WeftTable *)value.pointer)->is_mutable;
}

// An immutable table exists only once it is filled, and so is noted last. A cycle through it must
// then be broken at another object, even one that has a single reference.
static void write_table(WeftWriter *writer, WeftTable *table) {
  write_small(writer, table->comparison);
  write_small(writer, table->is_mutable);
  bool noted_all = writer->notes_all;
  writer->notes_all |= !table->is_mutable && weft_count(&table->foreign.header) != 1;
  weft_table_each(table, write_entry, writer);
  writer->notes_all = noted_all;
  write_small(writer, WEFT_UNSET);
}

static void write_actor(WeftWriter *writer, WeftActor *actor) {
  const WeftGroup *group = weft_as_group(actor);
  weft_write_word(writer, (int64_t)weft_cluster->id_of(actor));
  write_small(writer, actor->home);
  weft_write_word(writer, group ? group->size : -1);
}

static void write_foreign(WeftWriter *writer, WeftValue value) {
  if (value.tag == WEFT_HASH || value.tag == WEFT_SET) {
    write_table(writer, value.pointer);
  } else if (value.tag == WEFT_REGEXP) {
    weft_text_add(&writer->bytes, value.pointer, sizeof(WeftRegexp));
    weft_write_value(writer, ((WeftRegexp *)value.pointer)->source);
  } else if (value.tag == WEFT_HANDLE && ((WeftForeign *)value.pointer)->class->name) {
    write_actor(writer, value.pointer);
  } else if (writer->most_bytes) {
    writer->has_given_up = true;
  } else {
    weft_fail("cannot take %s to another rank", weft_describe(value));
  }
}

// Within a process, a vector of numbers is copied at once rather than by way of the bytes.
static bool write_plain_copy(WeftWriter *writer, WeftValue value, Encoding noted) {
  if (!writer->is_local || weft_form_of(value) != WEFT_FORM_ARRAY ||
      weft_layout(value.array) == WEFT_BOXED)
    return false;
  WeftArray *copy =
      weft_array_copy(weft_layout(value.array), value.array->data, value.array->length);
  copy->header.shape = value.array->header.shape;
  write_reference(writer, BY_ADDRESS | noted, (intptr_t)copy);
  return true;
}

static bool write_if_noted(WeftWriter *writer, const WeftWriter *noter, Encoding encoding,
                           WeftValue value) {
  uint64_t position = weft_word_map_find(&noter->positions, key_of(value));
  if (position) write_reference(writer, encoding, (int64_t)position - 1);
  return position;
}

static bool write_if_known(WeftWriter *writer, WeftValue value) {
  bool is_common = writer->is_local && (!weft_is_counted(value) || weft_may_be_common(value));
  if (is_common || is_in_executable(value.pointer)) {
    if (is_common) weft_share(weft_retain(value));
    write_reference(writer, BY_ADDRESS, value.integer);
    return true;
  }
  return write_if_noted(writer, writer, BY_NOTE, value) ||
         (writer->known && write_if_noted(writer, writer->known, BY_KNOWN_NOTE, value));
}

// Writes all but the last field of a record, and gives the record if that is still to come.
static const WeftRecord *write_object(WeftWriter *writer, WeftValue value) {
  bool may_recur = writer->notes_all || weft_count(value.object) != 1;
  Encoding noted = may_recur && value.tag != WEFT_HANDLE ? IS_NOTED : 0;
  if (noted && !is_immutable_table(value)) weft_writer_note(writer, value);
  if (write_plain_copy(writer, value, noted)) return NULL;
  weft_text_add_byte(&writer->bytes, IN_FULL | noted);
  WeftForm form = weft_is_counted(value) ? weft_form_of(value) : WEFT_FORM_ARRAY;
  if (form == WEFT_FORM_ARRAY) write_array(writer, value.array);
  if (form == WEFT_FORM_FOREIGN) write_foreign(writer, value);
  if (noted && is_immutable_table(value)) weft_writer_note(writer, value);
  if (form > WEFT_FORM_RECORD) return NULL;
  uint32_t count = weft_shape(value.record)->field_count;
  write_small(writer, value.object->shape);
  for (uint32_t i = 0; i + 1 < count; i++) weft_write_value(writer, weft_field(value.record, i));
  return count ? value.record : NULL;
}

// Follows the last field by a loop, since that is where a list is long.
void weft_write_value(WeftWriter *writer, WeftValue value) {
  while (has_room(writer, 0)) {
    write_small(writer, value.tag);
    if (!weft_has_payload(value)) return;
    if (!has_object(value)) return weft_write_word(writer, value.integer);
    const WeftRecord *record = write_if_known(writer, value) ? NULL : write_object(writer, value);
    if (!record) return;
    value = weft_field(record, weft_shape(record)->field_count - 1);
  }
}

// ---- Reading ----

static uint32_t read_small(WeftReader *reader) {
  uint32_t number;
  memcpy(&number, weft_read_bytes(reader, sizeof number), sizeof number);
  return number;
}

// The object that is being read, which is noted as soon as it exists.
typedef struct {
  WeftReader *reader;
  uint32_t tag;
  bool is_noted;
} Reading;

static WeftValue made(Reading reading, void *object) {
  WeftValue value = weft_tagged(reading.tag, object);
  if (reading.is_noted) weft_notes_add(&reading.reader->notes, value);
  return value;
}

static WeftValue read_array(Reading reading) {
  WeftReader *reader = reading.reader;
  uint32_t shape = read_small(reader);
  WeftArray *array = weft_array_new(shape & WEFT_LAYOUT_MASK, weft_read_word(reader));
  array->header.shape = shape;
  WeftValue value = made(reading, array);
  size_t size = weft_array_bytes(array);
  bool is_plain = weft_read_byte(reader);
  if (is_plain)
    memcpy(array->data, weft_read_bytes(reader, size), size);
  else
    for (int64_t i = 0; i < array->length; i++)
      weft_element_init(array, i, weft_read_value(reader));
  return value;
}

static WeftValue read_symbol(Reading reading) {
  WeftValue name = read_array((Reading){reading.reader, WEFT_STRING, false});
  WeftValue symbol = made(reading, weft_intern(name.array));
  weft_release(name);
  return symbol;
}

static WeftValue read_table(Reading reading) {
  WeftReader *reader = reading.reader;
  uint32_t comparison = read_small(reader), is_mutable = read_small(reader);
  WeftTable *table = weft_hash_new(comparison, is_mutable);
  if (is_mutable) made(reading, table);
  for (WeftValue key; (key = weft_read_value(reader)).tag != WEFT_UNSET; weft_release(key)) {
    if (is_mutable)
      weft_table_store(table, key, weft_read_value(reader));
    else
      table = weft_table_with(table, key, weft_read_value(reader));
  }
  return is_mutable ? weft_tagged(reading.tag, table) : made(reading, table);
}

static WeftValue read_regexp(Reading reading) {
  WeftRegexp *regexp = weft_block_new(sizeof *regexp);
  memcpy(regexp, weft_read_bytes(reading.reader, sizeof *regexp), sizeof *regexp);
  regexp->foreign.header.count = 1;
  WeftValue value = made(reading, regexp);
  regexp->source = weft_read_value(reading.reader);
  return value;
}

static WeftValue read_foreign(Reading reading) {
  if (reading.tag == WEFT_REGEXP) return read_regexp(reading);
  if (reading.tag != WEFT_HANDLE) return read_table(reading);
  uint64_t id = weft_read_word(reading.reader);
  int home = (int)read_small(reading.reader);
  return weft_retain(
      weft_handle(weft_cluster->actor_with_id(id, home, weft_read_word(reading.reader))));
}

// Reads all but the last field of a record, and sets `*unfinished` to it if that is still to come.
static WeftValue read_in_full(Reading reading, WeftRecord **unfinished) {
  if (reading.tag < WEFT_FIRST_COUNTED) return read_symbol(reading);
  WeftForm form = weft_form_of(weft_constant(reading.tag));
  if (form == WEFT_FORM_ARRAY) return read_array(reading);
  if (form == WEFT_FORM_FOREIGN) return read_foreign(reading);
  uint32_t shape = read_small(reading.reader), count = weft_program.shapes[shape].field_count;
  WeftValue value = made(reading, weft_record_new(shape, count));
  for (uint32_t i = 0; i + 1 < count; i++)
    weft_field_init(value.record, i, weft_read_value(reading.reader));
  if (count) *unfinished = value.record;
  return value;
}

static WeftValue read_one(WeftReader *reader, WeftRecord **unfinished) {
  WeftValue value = weft_constant(read_small(reader));
  if (!has_object(value)) {
    if (weft_has_payload(value)) value.integer = weft_read_word(reader);
    return value;
  }
  Encoding encoding = weft_read_byte(reader);
  Reading reading = {reader, value.tag, encoding & IS_NOTED};
  encoding &= ~IS_NOTED;
  if (encoding == IN_FULL) return read_in_full(reading, unfinished);
  int64_t word = weft_read_word(reader);
  if (encoding == BY_ADDRESS) return made(reading, (void *)word);
  const WeftNotes *notes = encoding == BY_NOTE ? &reader->notes : reader->known;
  return weft_retain(weft_tagged(value.tag, notes->values[word].pointer));
}

WeftValue weft_read_value(WeftReader *reader) {
  WeftRecord *unfinished = NULL;
  WeftValue whole = read_one(reader, &unfinished);
  for (WeftRecord *record; (record = unfinished);) {
    unfinished = NULL;
    weft_field_init(record, weft_shape(record)->field_count - 1, read_one(reader, &unfinished));
  }
  return whole;
}
