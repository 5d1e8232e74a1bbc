// eqv? and equal?.
#include "runtime.h"
#include "text/text.h"

#include <math.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

// Past this depth of mutable containers the values may be cyclic, so the walk starts to keep track.
enum { SUSPICIOUS_DEPTH = 10000 };

typedef struct {
  int depth;
  void *assumed; // a tsearch tree of the Couples that are being, or have been, compared
} Walk;

typedef struct {
  const void *a, *b;
} Couple;

static bool same(Walk *walk, WeftValue a, WeftValue b);

bool weft_eqv(WeftValue a, WeftValue b) {
  if (weft_eq(a, b)) return true;
  if (a.tag != b.tag) return false;
  if (a.tag == WEFT_FLOAT) return isnan(a.real) && isnan(b.real);
  if (weft_is_library_procedure(a)) return a.object->shape == b.object->shape;
  return a.tag == WEFT_FRACTION && weft_numerator(a) == weft_numerator(b) &&
         weft_denominator(a) == weft_denominator(b);
}

// Spares atoms the call.
static inline bool same_part(Walk *walk, WeftValue a, WeftValue b) {
  return weft_eq(a, b) || (a.tag != WEFT_INT && same(walk, a, b));
}

// The last `count` elements of each.
static bool same_elements(Walk *walk, const WeftArray *a, const WeftArray *b, int64_t count) {
  WeftLayout layout = weft_layout(a);
  int64_t i = a->length - count, j = b->length - count;
  if (layout == weft_layout(b) && layout != WEFT_BOXED && layout != WEFT_F64) {
    size_t size = weft_element_size(layout);
    return memcmp((char *)a->data + i * size, (char *)b->data + j * size, count * size) == 0;
  }
  for (; i < a->length; i++, j++)
    if (!same_part(walk, weft_element(a, i), weft_element(b, j))) return false;
  return true;
}

static bool same_text(const WeftArray *a, const WeftArray *b) {
  return a->length == b->length && (a->length == 0 || weft_layout(a) == weft_layout(b)) &&
         memcmp(a->data, b->data, weft_array_bytes(a)) == 0;
}

static bool same_pairs(Walk *walk, WeftValue a, WeftValue b) {
  // A list's tag is its length and its form. An improper pair's is below all of them.
  if (a.tag >> 1 != b.tag >> 1) return false;
  for (; weft_is_pair(a) && weft_is_pair(b) && !weft_eq(a, b); a = weft_cdr(a), b = weft_cdr(b)) {
    if (!weft_is_cell(a) && !weft_is_cell(b))
      return same_elements(walk, a.array, b.array, weft_length(a));
    if (!same_part(walk, weft_car(a), weft_car(b))) return false;
  }
  return same_part(walk, a, b);
}

static bool same_vectors(Walk *walk, const WeftArray *a, const WeftArray *b) {
  return !((a->header.shape ^ b->header.shape) & (WEFT_FLVECTOR | WEFT_FXVECTOR)) &&
         a->length == b->length && same_elements(walk, a, b, a->length);
}

static bool same_structs(Walk *walk, const WeftRecord *a, const WeftRecord *b) {
  const WeftShape *shape = weft_shape(a);
  if (a->header.shape != b->header.shape || !(shape->flags & WEFT_TRANSPARENT)) return false;
  for (uint32_t i = 0; i < shape->field_count; i++)
    if (!same_part(walk, weft_field(a, i), weft_field(b, i))) return false;
  return true;
}

typedef struct {
  Walk *walk;
  WeftTable *other;
} TableWalk;

static bool other_has_entry(WeftValue key, WeftValue value, void *data) {
  TableWalk *tables = data;
  WeftValue found = weft_table_class(tables->other)->find(tables->other, key);
  return same_part(tables->walk, value, found);
}

static bool same_tables(Walk *walk, WeftTable *a, WeftTable *b) {
  return a->count == b->count && a->comparison == b->comparison && a->is_mutable == b->is_mutable &&
         weft_table_each(a, other_has_entry, &(TableWalk){walk, b});
}

static int compare_couples(const void *a, const void *b) { return memcmp(a, b, sizeof(Couple)); }

static bool is_assumed_same(Walk *walk, Couple couple) {
  if (tfind(&couple, &walk->assumed, compare_couples)) return true;
  Couple *kept = weft_reallocate(NULL, sizeof couple);
  *kept = couple;
  if (!tsearch(kept, &walk->assumed, compare_couples)) weft_fail_memory();
  return false;
}

// The tags are the same, and are of a kind that a cycle can pass through.
static bool same_containers(Walk *walk, WeftValue a, WeftValue b) {
  bool keeps_track = walk->assumed || walk->depth >= SUSPICIOUS_DEPTH;
  if (keeps_track && is_assumed_same(walk, (Couple){a.pointer, b.pointer})) return true;
  walk->depth++;
  bool result = a.tag == WEFT_VECTOR   ? same_vectors(walk, a.array, b.array)
                : a.tag == WEFT_STRUCT ? same_structs(walk, a.record, b.record)
                : a.tag == WEFT_BOX ? same(walk, weft_field(a.record, 0), weft_field(b.record, 0))
                                    : same_tables(walk, a.pointer, b.pointer);
  walk->depth--;
  return result;
}

static bool same(Walk *walk, WeftValue a, WeftValue b) {
  if (weft_is_pair(a)) return weft_is_pair(b) && same_pairs(walk, a, b);
  if (a.tag != b.tag) return false;
  switch (a.tag) {
  case WEFT_STRING:
  case WEFT_BYTES: return same_text(a.array, b.array);
  case WEFT_REGEXP: {
    const WeftRegexp *x = a.pointer, *y = b.pointer;
    return x->is_px == y->is_px && same(walk, x->source, y->source);
  }
  case WEFT_VECTOR:
  case WEFT_BOX:
  case WEFT_STRUCT:
  case WEFT_HASH:
  case WEFT_SET: return a.pointer == b.pointer || same_containers(walk, a, b);
  default: return weft_eqv(a, b);
  }
}

bool weft_equal(WeftValue a, WeftValue b) {
  if (a.tag == WEFT_STRING) return b.tag == WEFT_STRING && same_text(a.array, b.array);
  Walk walk = {0};
  bool result = weft_is_pair(a) && weft_is_pair(b) ? same_pairs(&walk, a, b) : same(&walk, a, b);
  if (walk.assumed) tdestroy(walk.assumed, free);
  return result;
}
