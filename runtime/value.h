// How values look in memory. Generated code and the runtime both rely on every detail here.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// A value is a 32-bit tag and a 64-bit payload. Where inference knows the tag, only the payload is
// kept.
enum {
  WEFT_FALSE, // from here to WEFT_NULL the payload means nothing
  WEFT_TRUE,
  WEFT_VOID,
  WEFT_EOF,
  WEFT_UNSET,
  WEFT_NULL,
  WEFT_INT,
  WEFT_FLOAT,
  WEFT_CHAR,
  WEFT_SYMBOL, // its name: an interned string that is never freed
  WEFT_KEYWORD, // likewise
  WEFT_FRACTION, // a record of two integers. From here on the payload is a counted object
  WEFT_STRING, // an array in WEFT_U8 if every character is below 256, else in WEFT_U32
  WEFT_BYTES, // an array in WEFT_U8
  WEFT_VECTOR, // an array
  WEFT_BOX, // a record of one field
  WEFT_STRUCT, // a record
  WEFT_PROCEDURE, // a record of what it captured
  WEFT_HASH, // from here to WEFT_HANDLE, a WeftForeign
  WEFT_SET,
  WEFT_PORT,
  WEFT_REGEXP,
  WEFT_HANDLE,
  WEFT_VALUES, // a record of one field, the list of the values
  WEFT_IMPROPER = 31, // a record of car and cdr that is not a list

  // A list's tag holds its length, so `length` and `list?` are O(1). It is WEFT_LIST_BASE plus
  // twice the length, plus one if the payload is a record of car and cdr (a cell). Otherwise the
  // list is flat: the last `length` elements of an array, so `cdr` only changes the tag.
  WEFT_LIST_BASE = 30,
  WEFT_FIRST_LIST = 32,
  WEFT_FIRST_COUNTED = WEFT_FRACTION,
};
#define WEFT_MAX_LIST_LENGTH INT64_C(2000000000)

// Every object starts so. A positive count belongs to one thread. A negative one is shared: it is
// changed atomically and counts away from zero. Zero marks an object that is never freed.
typedef struct {
  int32_t count;
  uint32_t shape; // a record's place in weft_program.shapes; an array's WeftLayout and flags
} WeftObject;

typedef struct {
  union {
    int64_t integer;
    double real;
    WeftObject *object;
    struct WeftArray *array;
    struct WeftRecord *record;
    void *pointer;
  };
  uint32_t tag;
  uint32_t unused; // named, because gcc spends instructions on preserving mere padding
} WeftValue;

// Fields lie in twos, so that tags need no padding and a field's place depends only on its index.
typedef struct {
  uint32_t tags[2];
  int64_t payloads[2];
} WeftFieldPair;

typedef struct WeftRecord {
  WeftObject header;
  WeftFieldPair pairs[];
} WeftRecord;

// The first shapes of every program. Its structs and procedures follow.
enum { WEFT_SHAPE_CELL, WEFT_SHAPE_BOX, WEFT_SHAPE_FRACTION, WEFT_FIRST_PROGRAM_SHAPE };

typedef struct {
  const char *name; // NULL for an anonymous procedure
  uint32_t field_count;
  uint32_t flags;
} WeftShape;
// The closures of a library procedure differ only in where failures are reported, and are all
// `eq?`.
enum { WEFT_TRANSPARENT = 1, WEFT_TAKES_KEYWORDS = 2, WEFT_LIBRARY = 4 };
// A procedure's flags go on with a signed mask, whose bit N says that it accepts N arguments.
enum { WEFT_ARITY_SHIFT = 3, WEFT_ARITY_BITS = 32 - WEFT_ARITY_SHIFT };

// How an array stores its elements. Inference picks the narrowest that holds all it may be given.
typedef enum {
  WEFT_U8, // integers from 0 to 255; in a string, characters
  WEFT_I64,
  WEFT_F64,
  WEFT_U32, // characters
  WEFT_BOOL, // one byte, WEFT_FALSE or WEFT_TRUE
  WEFT_BOXED, // WeftValues
} WeftLayout;
enum {
  WEFT_LAYOUT_MASK = 0xff,
  WEFT_IMMUTABLE = 1 << 8,
  WEFT_FLVECTOR = 1 << 9,
  WEFT_FXVECTOR = 1 << 10,
  WEFT_DRAINS = 1 << 11, // a builder that hands its elements on, to make room for more
};

typedef struct WeftArray {
  WeftObject header;
  int64_t length;
  void *data; // just after this struct if the array was small when made, else a buffer of its own
  int64_t capacity;
} WeftArray;

// An object whose inside only its own part of the runtime knows.
typedef struct WeftForeign WeftForeign;
typedef struct {
  size_t size; // as given to weft_allocate; 0 if it varies, and then `destroy` frees it too
  void (*destroy)(WeftForeign *self); // releases what it holds, but not itself
  void (*each_value)(WeftForeign *self, void (*visit)(WeftValue)); // NULL if it holds none
  const char *name; // of a handle that programs can see
} WeftClass;
struct WeftForeign {
  WeftObject header;
  const WeftClass *class;
};

// A place in the user's text where something may fail.
typedef struct {
  const char *place; // FILE:LINE:COLUMN
  const char *excerpt; // the source line and a caret
  const char *name; // what the user called there, or NULL
  const char *hint; // or NULL
} WeftSite;

// What the compiler tells the runtime about the program.
typedef struct {
  void (*run)(void);
  void (*release_statics)(void);
  const WeftShape *shapes;
  const WeftSite *sites;
  WeftArray *const *symbols; // the names of the symbols and keywords in its text; ends with NULL
  const char *cpu_features; // those it needs, as LLVM names them, with commas between
  bool is_sequential; // it was compiled for one thread
} WeftProgram;
extern const WeftProgram weft_program;

// Small objects are reused through a list for each size, in steps of 16 bytes. Every list ends in
// a block of depth 0 that is never taken, and whose `next` is NULL.
enum {
  WEFT_SIZE_STEP = 16,
  WEFT_SIZE_CLASSES = 17,
  WEFT_LARGEST_SMALL = (WEFT_SIZE_CLASSES - 1) * WEFT_SIZE_STEP,
  WEFT_FREE_LIST_DEPTH = 65536,
};
typedef struct WeftFreeBlock {
  struct WeftFreeBlock *next;
  int64_t depth; // of the list from here, which is bounded
} WeftFreeBlock;
extern _Thread_local WeftFreeBlock *weft_free_lists[WEFT_SIZE_CLASSES];

// The index in weft_program.sites of the running call into the runtime, if that call may fail.
extern _Thread_local uint32_t weft_site;

static inline size_t weft_size_class(size_t size) {
  return (size + WEFT_SIZE_STEP - 1) / WEFT_SIZE_STEP;
}

static inline size_t weft_record_size(uint32_t field_count) {
  return sizeof(WeftRecord) + field_count / 2 * sizeof(WeftFieldPair) + (field_count % 2 ? 16 : 0);
}

static inline size_t weft_element_size(WeftLayout layout) {
  static const uint8_t sizes[] = {
      [WEFT_U8] = 1,  [WEFT_I64] = 8,  [WEFT_F64] = 8,
      [WEFT_U32] = 4, [WEFT_BOOL] = 1, [WEFT_BOXED] = sizeof(WeftValue)};
  return sizes[layout];
}
