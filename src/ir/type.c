// Interning of types, and what follows from a type alone.
#include "ir/program.h"

#include <string.h>

static int capture_count(const Type *type) {
  return type->procedure ? type->procedure->capture_count : 0;
}

static int item_count(const Type *type) { return type->value_count < 0 ? 1 : type->value_count; }

static guint hash_pointers(guint hash, const void *array, int count) {
  for (int i = 0; i < count; i++) hash = hash * 31 + g_direct_hash(((void *const *)array)[i]) / 16;
  return hash;
}

static guint hash_type(const void *key) {
  const Type *t = key;
  const void *parts[] = {t->car, t->cdr, t->procedure};
  guint hash = hash_pointers(t->kinds * 7 + t->wild + t->forms, parts, 3);
  hash = hash_pointers(hash, t->sites, t->site_count);
  hash = hash_pointers(hash, t->captures, capture_count(t));
  return hash_pointers(hash, t->values, item_count(t));
}

static bool same_pointers(const void *a, const void *b, int count) {
  return !count || !memcmp(a, b, count * sizeof(void *));
}

static gboolean same_type(const void *left, const void *right) {
  const Type *a = left, *b = right;
  return a->kinds == b->kinds && a->wild == b->wild && a->car == b->car && a->cdr == b->cdr &&
         a->forms == b->forms && a->site_count == b->site_count && a->procedure == b->procedure &&
         a->value_count == b->value_count && same_pointers(a->sites, b->sites, a->site_count) &&
         same_pointers(a->captures, b->captures, capture_count(a)) &&
         same_pointers(a->values, b->values, item_count(a));
}

static void measure(Type *type) {
  type->depth = type->car ? type->car->depth + 1 : 0;
  type->length = type->cdr ? type->cdr->length + 1 : 0;
  if (type->cdr) type->depth = MAX(type->depth, type->cdr->depth);
  for (int i = 0; i < capture_count(type); i++)
    type->depth = MAX(type->depth, type->captures[i]->depth + 1);
}

const Type *type_intern(Ctx *cx, Type type) {
  if (!cx->types) {
    cx->types = g_hash_table_new(hash_type, same_type);
    arena_own(cx, cx->types, (GDestroyNotify)g_hash_table_unref);
  }
  Type *known = g_hash_table_lookup(cx->types, &type);
  if (known) return known;
  type.sites = arena_copy(cx, type.sites, type.site_count * sizeof(Site *));
  type.captures = arena_copy(cx, type.captures, capture_count(&type) * sizeof(Type *));
  type.values = arena_copy(cx, type.values, item_count(&type) * sizeof(Type *));
  measure(&type);
  known = arena_copy(cx, &type, sizeof type);
  g_hash_table_add(cx->types, known);
  return known;
}

const Type *type_of(Ctx *cx, Kinds kinds) {
  return type_intern(cx, (Type){.kinds = kinds, .wild = kinds & KINDS_CONTAINER});
}

const Type *type_restrict(Ctx *cx, const Type *type, Kinds kinds) {
  if (type_is(type, kinds)) return type;
  Type part = *type;
  part.kinds &= kinds;
  part.wild &= kinds;
  if (!(part.kinds & KINDS_PAIR)) {
    part.car = part.cdr = NULL;
    part.forms = 0;
  } else if (part.cdr && !(part.kinds & KIND_IMPROPER)) {
    part.cdr = type_restrict(cx, part.cdr, KINDS_LIST);
  }
  if (!(part.kinds & KIND_PROCEDURE)) part.procedure = NULL;
  if (!(part.kinds & KIND_VALUES)) part.value_count = 0;
  Site *sites[type->site_count + 1];
  part.sites = sites;
  part.site_count = 0;
  for (int i = 0; i < type->site_count; i++)
    if (type->sites[i]->kind & kinds) sites[part.site_count++] = type->sites[i];
  return type_intern(cx, part);
}

bool type_is_counted(const Type *type) {
  if (type_is_tuple(type)) {
    for (int i = 0; i < type->value_count; i++)
      if (type_is_counted(type->values[i])) return true;
    return false;
  }
  // A procedure that captures nothing is one object that is never freed.
  Kinds immortal = type->procedure && !type->procedure->capture_count ? KIND_PROCEDURE : 0;
  return type->kinds & KINDS_COUNTED & ~immortal;
}

int type_fixed_length(const Type *type) {
  if (type->kinds == KIND_NULL) return 0;
  if (type->kinds != KIND_LIST || !type->cdr) return -1;
  int rest = type_fixed_length(type->cdr);
  return rest < 0 ? -1 : rest + 1;
}

const Type *car_type(Ctx *cx, const Type *pair) {
  return pair->car ? pair->car : type_of(cx, pair->kinds & KINDS_PAIR ? KINDS_ANY : 0);
}

const Type *cdr_type(Ctx *cx, const Type *pair) {
  if (pair->cdr) return pair->cdr;
  if (pair->car)
    return type_intern(cx, (Type){.kinds = KINDS_LIST, .car = pair->car, .forms = pair->forms});
  return type_of(cx, pair->kinds & KIND_IMPROPER ? KINDS_ANY
                     : pair->kinds & KIND_LIST   ? KINDS_LIST
                                                 : 0);
}

Forms type_forms(const Type *type) {
  if (type->wild & KINDS_PAIR) return FORM_CELLS | (type->kinds & KIND_LIST ? FORMS_FLAT : 0);
  return type->cdr ? FORM_CELLS : type->forms;
}

WeftLayout layout_for(Kinds kinds) {
  if (kinds == KIND_BYTE) return WEFT_U8;
  if (kinds == KINDS_INT) return WEFT_I64;
  if (kinds == KIND_FLOAT) return WEFT_F64;
  if (kinds == KIND_CHAR) return WEFT_U32;
  return kinds && !(kinds & ~KINDS_BOOL) ? WEFT_BOOL : WEFT_BOXED;
}

Forms type_vector_layouts(const Type *type) {
  Forms layouts = type->wild & KIND_VECTOR ? FORMS_FLAT : 0;
  for (int i = 0; i < type->site_count; i++)
    if (type->sites[i]->kind == KIND_VECTOR)
      layouts |= 1 << layout_for(type->sites[i]->cells[CELL_CONTENT]->type->kinds);
  return layouts;
}

Kinds type_content_kinds(const Type *type, Kinds container) {
  Kinds kinds = type->wild & container ? KINDS_ANY : 0;
  for (int i = 0; i < type->site_count; i++)
    if (type->sites[i]->kind & container) kinds |= type->sites[i]->cells[CELL_CONTENT]->type->kinds;
  return kinds;
}

Kinds datum_kinds(const Datum *datum) {
  switch (datum->kind) {
  case DATUM_INTEGER: return (uint64_t)datum->integer <= UINT8_MAX ? KIND_BYTE : KINDS_INT;
  case DATUM_FRACTION: return KIND_FRACTION;
  case DATUM_FLOAT: return KIND_FLOAT;
  case DATUM_BOOLEAN: return datum->boolean ? KIND_TRUE : KIND_FALSE;
  case DATUM_CHAR: return KIND_CHAR;
  case DATUM_STRING: return KIND_STRING;
  case DATUM_BYTES: return KIND_BYTES;
  case DATUM_SYMBOL: return KIND_SYMBOL;
  case DATUM_KEYWORD: return KIND_KEYWORD;
  case DATUM_LIST:
    return datum->list.tail ? KIND_IMPROPER : datum->list.count ? KIND_LIST : KIND_NULL;
  case DATUM_VECTOR: return KIND_VECTOR;
  case DATUM_BOX: return KIND_BOX;
  case DATUM_VOID: return KIND_VOID;
  case DATUM_EOF: return KIND_EOF;
  case DATUM_UNSET: return KIND_UNSET;
  }
  g_assert_not_reached();
}

WeftLayout datum_layout(const Datum *sequence) {
  Kinds kinds = 0;
  for (int i = 0; i < sequence->list.count; i++) kinds |= datum_kinds(sequence->list.items[i]);
  return layout_for(kinds == KIND_BYTE ? KINDS_INT : kinds);
}

bool datum_is_flat_list(const Datum *datum) {
  return !datum->list.tail && datum->list.count > MAX_CELLS_IN_CONSTANT;
}

bool struct_descends(const StructInfo *info, const StructInfo *ancestor) {
  while (info && info != ancestor) info = info->parent;
  return info;
}

const char *kinds_describe(Ctx *cx, Kinds kinds) {
  // Wider sets come first, so that each kind is named once and as users think of it.
  static const struct {
    Kinds kinds;
    const char *name;
  } names[] = {
      {KINDS_ANY, "any value"},
      {KINDS_NUMBER, "a number"},
      {KINDS_INT | KIND_FLOAT, "an integer"},
      {KINDS_INT, "an exact integer"},
      {KIND_BYTE, "an exact integer"},
      {KIND_FLOAT, "a float"},
      {KIND_FRACTION, "a fraction"},
      {KINDS_PAIR, "a pair"},
      {KINDS_LIST, "a list"},
      {KIND_LIST, "a list"},
      {KIND_IMPROPER, "a pair"},
      {KIND_NULL, "the empty list"},
      {KIND_CHAR, "a character"},
      {KIND_STRING, "a string"},
      {KIND_SYMBOL, "a symbol"},
      {KIND_KEYWORD, "a keyword"},
      {KIND_BYTES, "a byte string"},
      {KIND_VECTOR, "a vector"},
      {KIND_BOX, "a box"},
      {KIND_STRUCT, "a struct"},
      {KIND_PROCEDURE, "a procedure"},
      {KIND_HASH, "a hash table"},
      {KIND_SET, "a set"},
      {KIND_PORT, "a port"},
      {KIND_REGEXP, "a regular expression"},
      {KIND_HANDLE, "a handle"},
      {KINDS_BOOL, "a boolean"},
      {KIND_FALSE, "#f"},
      {KIND_TRUE, "#t"},
      {KIND_VOID, "void"},
      {KIND_EOF, "eof"},
  };
  const char *text = NULL;
  for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
    if ((kinds & names[i].kinds) != names[i].kinds) continue;
    kinds &= ~names[i].kinds;
    text = text ? arena_printf(cx, "%s or %s", text, names[i].name) : names[i].name;
  }
  return text ? text : "no value";
}
