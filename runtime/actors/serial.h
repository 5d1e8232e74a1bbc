// The one serialiser, driven by the objects' own headers. It carries messages, migrating actors and
// loops between ranks, which all run one executable, and also makes the copies within a process.
//
// A copy has the layouts of its original, and so the type that inference gave that. Objects that
// are the same in the original are the same in the copy, so cycles survive.
#pragma once

#include "actors/word_map.h"
#include "text/text.h"

// The objects that may be met again, in the order in which they were first met. Borrowed.
typedef struct {
  WeftValue *values;
  size_t count, capacity;
} WeftNotes;

// Both start zeroed, but for their options.
typedef struct WeftWriter {
  WeftText bytes;
  WeftNotes notes;
  WeftWordMap positions; // from an object to its place among the notes, plus one
  const struct WeftWriter *known; // has noted objects that the reader already has; or NULL
  bool is_local; // the bytes are read once, by this process, so they may hold pointers
  bool notes_all; // and not only those with several references
  size_t most_bytes; // unless 0, it gives up past this or at a port, where it would otherwise fail
  bool has_given_up;
} WeftWriter;

typedef struct {
  const char *next;
  WeftNotes notes;
  const WeftNotes *known;
} WeftReader;

void weft_write_value(WeftWriter *writer, WeftValue value);
WeftValue weft_read_value(WeftReader *reader);

// From now on the object is written as its place among the notes.
void weft_writer_note(WeftWriter *writer, WeftValue value);
void weft_notes_add(WeftNotes *notes, WeftValue value);

void weft_writer_end(WeftWriter *writer);
static inline void weft_reader_end(WeftReader *reader) {
  if (reader->notes.values) free(reader->notes.values);
}

static inline void weft_write_word(WeftWriter *writer, int64_t word) {
  weft_text_add(&writer->bytes, &word, sizeof word);
}
static inline const char *weft_read_bytes(WeftReader *reader, size_t size) {
  reader->next += size;
  return reader->next - size;
}
static inline uint8_t weft_read_byte(WeftReader *reader) { return (uint8_t)*reader->next++; }
static inline int64_t weft_read_word(WeftReader *reader) {
  int64_t word;
  memcpy(&word, weft_read_bytes(reader, sizeof word), sizeof word);
  return word;
}

// ---- isolate.c ----

// Takes a value, and gives an equal one through which nothing that its holders can still reach may
// be changed. What nothing else holds is moved, what cannot change is shared, and the rest is
// copied.
WeftValue weft_isolate_object(WeftValue value);
static inline WeftValue weft_isolate(WeftValue value) {
  return weft_is_counted(value) ? weft_isolate_object(value) : value;
}

// Whether the actors of one process may all hold this object. A port has its own lock.
static inline bool weft_may_be_common(WeftValue object) {
  if (object.tag >= WEFT_FIRST_LIST && !weft_is_cell(object))
    return weft_layout(object.array) != WEFT_BOXED;
  return object.tag == WEFT_STRING || object.tag == WEFT_FRACTION ||
         (object.tag >= WEFT_PORT && object.tag <= WEFT_HANDLE);
}
