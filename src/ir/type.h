// Types: what inference knows of a value. They are interned, so equal types are one pointer.
#pragma once

#include "../../runtime/value.h"
#include "ir/ir.h"

// A type that only grows, with the functions to infer again when it does.
typedef struct {
  const Type *type;
  GHashTable *readers;
} Cell;

// The vectors, boxes or tables that one place allocates, or all instances of one struct type.
typedef struct Site {
  uint32_t id;
  Kinds kind;
  Cell **cells; // a struct's fields; else what it holds and, in a table, its keys
  const StructInfo *info;
  bool is_constant, escaped;
  bool may_be_frozen; // made immutable after it was filled
  bool is_extended; // another struct has this one as its parent
  uint32_t shape; // of a struct
} Site;
enum { CELL_CONTENT, CELL_KEY };

// How a list may be stored: bit N for a flat part in WeftLayout N, and a bit for cells.
typedef uint8_t Forms;
enum { FORM_CELLS = 1 << (WEFT_BOXED + 1), FORMS_FLAT = FORM_CELLS - 1 };

struct Type {
  Kinds kinds;
  Kinds wild; // the containers among `kinds` of which nothing more is known

  // Pairs. With a cdr, one cell. Without, a list of any length whose elements are `car`.
  const Type *car, *cdr;
  Forms forms;

  int site_count;
  Site *const *sites; // by id

  struct Procedure *procedure;
  const Type *const *captures;

  // Values. If their number is not fixed, it is -1 and the one item is a list of them.
  int value_count;
  const Type *const *values;

  int depth, length; // nesting, and cells along the cdr; both are bounded so that inference ends
};

enum {
  KINDS_SITED = KIND_VECTOR | KIND_BOX | KIND_STRUCT | KIND_HASH | KIND_SET,
  KINDS_CONTAINER = KINDS_SITED | KINDS_PAIR | KIND_PROCEDURE,
  KINDS_NO_PAYLOAD = KIND_BYTE - 1,
  KINDS_COUNTED = (KINDS_ANY | KIND_VALUES) & ~(KIND_FRACTION - 1),
};

const Type *type_intern(Ctx *cx, Type type);
// Any value of these kinds.
const Type *type_of(Ctx *cx, Kinds kinds);
// The part of `type` that has one of these kinds.
const Type *type_restrict(Ctx *cx, const Type *type, Kinds kinds);

static inline bool type_is(const Type *type, Kinds kinds) { return !(type->kinds & ~kinds); }
static inline bool type_is_never(const Type *type) { return !type->kinds; }
static inline bool type_is_tuple(const Type *type) {
  return type->kinds == KIND_VALUES && type->value_count >= 0;
}
bool type_is_counted(const Type *type);
// The length of every list of this type, or -1.
int type_fixed_length(const Type *type);
const Type *car_type(Ctx *cx, const Type *pair);
const Type *cdr_type(Ctx *cx, const Type *pair);
Forms type_forms(const Type *type);
// The narrowest layout that holds values of these kinds.
WeftLayout layout_for(Kinds kinds);
// The layouts, as Forms, that a vector of this type may have.
Forms type_vector_layouts(const Type *type);
// What the boxes or vectors of this type may hold, as kinds.
Kinds type_content_kinds(const Type *type, Kinds container);

// Constants. A short list is cells, so that each element keeps its own type.
enum { MAX_CELLS_IN_CONSTANT = 8 };
Kinds datum_kinds(const Datum *datum);
WeftLayout datum_layout(const Datum *sequence);
bool datum_is_flat_list(const Datum *datum);

bool struct_descends(const StructInfo *info, const StructInfo *ancestor);

// As in "an integer or #f".
const char *kinds_describe(Ctx *cx, Kinds kinds);
