// What procedures, structs and arrays say of themselves.
#include "text/text.h"

int64_t weft_arity_mask(WeftValue procedure) {
  return (int32_t)weft_shape(procedure.record)->flags >> WEFT_ARITY_SHIFT;
}

static int64_t mask_from(WeftValue procedure, int64_t count) {
  return weft_arity_mask(procedure) >> (count < WEFT_ARITY_BITS ? count : WEFT_ARITY_BITS);
}

bool weft_accepts(WeftValue procedure, int64_t count) { return mask_from(procedure, count) & 1; }
bool weft_accepts_at_least(WeftValue procedure, int64_t count) {
  return mask_from(procedure, count) != 0;
}

WeftValue weft_shape_name(WeftValue record) {
  const char *name = weft_shape(record.record)->name;
  return name ? weft_tagged(WEFT_STRING, weft_string_from_utf8(name, strlen(name))) : weft_false();
}

bool weft_is_transparent(WeftValue record) {
  return weft_shape(record.record)->flags & WEFT_TRANSPARENT;
}

bool weft_is_frozen(WeftValue array) { return array.object->shape & WEFT_IMMUTABLE; }
void weft_freeze(WeftValue array) { array.object->shape |= WEFT_IMMUTABLE; }
