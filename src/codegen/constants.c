// Constants, which are objects that are never freed, and the tables that describe the program.
#include "codegen/emit.h"

#include <string.h>

static Ref structure(Gen *g, int count, Ref *fields) {
  return LLVMConstStructInContext(g->context, fields, count, false);
}

static Ref raw_bytes(Gen *g, const void *bytes, size_t size, bool terminated) {
  return global(g, LLVMConstStringInContext2(g->context, bytes, size, !terminated), true);
}

// The one global for these bytes in this role, which `make` makes the first time.
static Ref interned(Gen *g, char role, const char *bytes, size_t size,
                    Ref (*make)(Gen *g, const char *bytes, size_t size)) {
  GByteArray *text = g_byte_array_append(g_byte_array_new(), (const guint8 *)&role, 1);
  g_autoptr(GBytes) key =
      g_byte_array_free_to_bytes(g_byte_array_append(text, (const guint8 *)bytes, size));
  Ref known = g_hash_table_lookup(g->texts, key);
  if (!known) g_hash_table_insert(g->texts, g_bytes_ref(key), known = make(g, bytes, size));
  return known;
}

static Ref make_c_string(Gen *g, const char *bytes, size_t size) {
  return raw_bytes(g, bytes, size, true);
}

Ref constant_bytes(Gen *g, const char *bytes, size_t size) {
  return interned(g, 'c', bytes, size, make_c_string);
}

Ref c_string(Gen *g, const char *text) {
  return text ? constant_bytes(g, text, strlen(text)) : LLVMConstNull(g->pointer);
}

static Ref constant_array(Gen *g, WeftLayout layout, int64_t length, Ref data) {
  LLVMSetAlignment(data, 8);
  Ref count = integer(g->i64, length);
  return global(g,
                structure(g, REFS(integer(g->i32, 0), integer(g->i32, layout | WEFT_IMMUTABLE),
                                  count, data, count)),
                true);
}

static Ref make_bytes(Gen *g, const char *bytes, size_t size) {
  return constant_array(g, WEFT_U8, (int64_t)size, raw_bytes(g, bytes, size, true));
}

static Ref make_string(Gen *g, const char *text, size_t size) {
  uint32_t *wide = NEW_ARRAY(g->cx, uint32_t, size + 1);
  char *narrow = NEW_ARRAY(g->cx, char, size + 1);
  size_t length = 0;
  bool is_narrow = true;
  for (const char *c = text; c < text + size; c = g_utf8_next_char(c), length++) {
    wide[length] = g_utf8_get_char(c);
    narrow[length] = (char)wide[length];
    is_narrow &= wide[length] <= UINT8_MAX;
  }
  if (is_narrow) return make_bytes(g, narrow, length);
  return constant_array(g, WEFT_U32, (int64_t)length,
                        raw_bytes(g, wide, length * sizeof *wide, false));
}

static Ref make_symbol(Gen *g, const char *text, size_t size) {
  Ref name = make_string(g, text, size);
  g_ptr_array_add(g->symbols, name);
  return name;
}

static Ref payload(Gen *g, Val v) { return v.bits ? v.bits : integer(g->i64, 0); }

Ref constant_record(Gen *g, uint32_t shape, int count, const Val *fields) {
  Ref words[2 * count + 4], *word = words;
  *word++ = integer(g->i32, 0);
  *word++ = integer(g->i32, shape);
  for (int i = 0; i < count; i += 2) {
    Val second = i + 1 < count ? fields[i + 1] : val_void(g);
    *word++ = fields[i].tag;
    *word++ = second.tag;
    *word++ = payload(g, fields[i]);
    *word++ = payload(g, second);
  }
  return global(g, structure(g, (int)(word - words), words), true);
}

static Val constant(Gen *g, const Datum *datum) {
  return emit_constant(g, datum, type_of(g->cx, datum_kinds(datum)));
}

Ref constant_elements(Gen *g, WeftLayout layout, int count, const Val *values) {
  Ref *items = NEW_ARRAY(g->cx, Ref, count + 1);
  for (int i = 0; i < count; i++) {
    Val v = values[i];
    if (layout == WEFT_BOXED)
      items[i] = structure(g, REFS(payload(g, v), v.tag));
    else if (layout == WEFT_F64)
      items[i] = v.bits;
    else
      items[i] = resize(g, layout == WEFT_BOOL ? v.tag : v.bits, layout_type(g, layout), false);
  }
  return global(g, structure(g, count, items), true);
}

static Ref sequence(Gen *g, const Datum *datum) {
  WeftLayout layout = datum_layout(datum);
  int count = datum->list.count;
  Val *values = NEW_ARRAY(g->cx, Val, count + 1);
  for (int i = 0; i < count; i++) values[i] = constant(g, datum->list.items[i]);
  return constant_array(g, layout, count, constant_elements(g, layout, count, values));
}

static uint32_t list_tag(const Datum *datum, int length) {
  return datum->list.tail ? WEFT_IMPROPER
                          : WEFT_LIST_BASE + 2 * length + !datum_is_flat_list(datum);
}

static Ref cells(Gen *g, const Datum *datum) {
  Val rest = datum->list.tail ? constant(g, datum->list.tail) : val_of(g, KIND_NULL, NULL);
  for (int i = datum->list.count; i--;) {
    Ref cell =
        constant_record(g, WEFT_SHAPE_CELL, 2, (Val[]){constant(g, datum->list.items[i]), rest});
    rest = (Val){.tag = integer(g->i32, list_tag(datum, datum->list.count - i)), .bits = cell};
  }
  return rest.bits;
}

static Ref make_payload(Gen *g, const Datum *datum) {
  switch (datum->kind) {
  case DATUM_INTEGER: return integer(g->i64, datum->integer);
  case DATUM_FLOAT: return real(g->f64, datum->real);
  case DATUM_CHAR: return integer(g->i64, datum->character);
  case DATUM_FRACTION: {
    Val parts[] = {val_of(g, KINDS_INT, integer(g->i64, datum->fraction.numerator)),
                   val_of(g, KINDS_INT, integer(g->i64, datum->fraction.denominator))};
    return constant_record(g, WEFT_SHAPE_FRACTION, 2, parts);
  }
  case DATUM_STRING: return interned(g, 's', datum->text.bytes, datum->text.size, make_string);
  case DATUM_BYTES: return interned(g, 'b', datum->text.bytes, datum->text.size, make_bytes);
  case DATUM_SYMBOL:
  case DATUM_KEYWORD:
    return interned(g, 'y', datum->symbol.name, strlen(datum->symbol.name), make_symbol);
  case DATUM_LIST: return datum_is_flat_list(datum) ? sequence(g, datum) : cells(g, datum);
  case DATUM_VECTOR: return sequence(g, datum);
  case DATUM_BOX:
    return constant_record(g, WEFT_SHAPE_BOX, 1, (Val[]){constant(g, datum->list.items[0])});
  case DATUM_BOOLEAN:
  case DATUM_VOID:
  case DATUM_EOF:
  case DATUM_UNSET: return NULL;
  }
  g_assert_not_reached();
}

Val emit_constant(Gen *g, const Datum *datum, const Type *type) {
  Ref bits = g_hash_table_lookup(g->globals, datum);
  if (!bits && (bits = make_payload(g, datum)))
    g_hash_table_insert(g->globals, (void *)datum, bits);
  Ref tag = datum->kind == DATUM_LIST ? integer(g->i32, list_tag(datum, datum->list.count)) : NULL;
  return val_tagged(g, type, tag, bits);
}

// ---- The program's tables ----

void number_shapes(Gen *g) {
  uint32_t next = WEFT_FIRST_PROGRAM_SHAPE;
  FOR_EACH (Site *, site, g->program->structs) site->shape = next++;
  FOR_EACH (Procedure *, procedure, g->program->procedures) procedure->shape = next++;
}

static Ref table(Gen *g, GPtrArray *rows) {
  return global(g, LLVMConstArray2(LLVMTypeOf(rows->pdata[0]), (Ref *)rows->pdata, rows->len),
                true);
}

static void add_shape(Gen *g, GPtrArray *rows, const char *name, int field_count, uint32_t flags) {
  g_ptr_array_add(rows, structure(g, REFS(c_string(g, name), integer(g->i32, field_count),
                                          integer(g->i32, flags))));
}

static uint32_t arity_flags(const Lambda *lambda) {
  uint32_t mask = 0;
  for (int count = 0; count < WEFT_ARITY_BITS; count++)
    if (ir_clause_for(lambda, count)) mask |= 1U << count;
  return mask << WEFT_ARITY_SHIFT;
}

static Ref shape_table(Gen *g) {
  g_autoptr(GPtrArray) rows = g_ptr_array_new();
  add_shape(g, rows, "pair", 2, 0);
  add_shape(g, rows, "box", 1, 0);
  add_shape(g, rows, "fraction", 2, 0);
  FOR_EACH (const Site *, site, g->program->structs)
    add_shape(g, rows, site->info->name, site->info->field_count,
              site->info->transparent ? WEFT_TRANSPARENT : 0);
  FOR_EACH (const Procedure *, procedure, g->program->procedures)
    add_shape(g, rows, procedure->lambda->name, procedure->capture_count,
              (procedure->lambda->takes_keywords ? WEFT_TAKES_KEYWORDS : 0) |
                  (procedure->is_library ? WEFT_LIBRARY : 0) | arity_flags(procedure->lambda));
  return table(g, rows);
}

static Ref site_table(Gen *g) {
  g_autoptr(GPtrArray) rows = g_ptr_array_new();
  FOR_EACH (const Origin *, at, g->program->origins) {
    const char *place = "weft", *excerpt = "";
    if (at && at->span.source) {
      Position position = span_position(at->span);
      place =
          arena_printf(g->cx, "%s:%d:%d", at->span.source->path, position.line, position.column);
      excerpt = span_excerpt(g->cx, at->span);
    }
    g_ptr_array_add(rows, structure(g, REFS(c_string(g, place), c_string(g, excerpt),
                                            c_string(g, at ? at->name : NULL),
                                            c_string(g, at ? at->hint : NULL))));
  }
  return table(g, rows);
}

void define_program(Gen *g, Ref run, Ref release_statics, const char *cpu_features) {
  g_ptr_array_add(g->symbols, LLVMConstNull(g->pointer));
  Ref program = global(
      g,
      structure(g, REFS(run, release_statics, shape_table(g), site_table(g), table(g, g->symbols),
                        c_string(g, cpu_features), integer(g->i8, !g->cx->options.parallel))),
      true);
  LLVMSetValueName2(program, "weft_program", strlen("weft_program"));
  LLVMSetLinkage(program, LLVMExternalLinkage);
}
