// The type of each primitive's result, and what it stores.
#include "infer/state.h"

#include <string.h>

static Site *site_new(Inference *in, Kinds kind) {
  Site *site = NEW(in->cx, Site);
  *site = (Site){.id = ++in->cx->next_id, .kind = kind, .cells = NEW_ARRAY(in->cx, Cell *, 2)};
  site->cells[CELL_CONTENT] = cell_new(in->cx);
  site->cells[CELL_KEY] = cell_new(in->cx);
  return site;
}

static const Type *allocate(Inference *in, Expr *e, Kinds kind) {
  if (!e->prim.site) e->prim.site = site_new(in, kind);
  return site_type(in, e->prim.site);
}

static const Type *load(Inference *in, const Type *container, int cell) {
  const Type *type = container->wild & KINDS_SITED ? in->any : in->never;
  for (int i = 0; i < container->site_count; i++)
    type = join(in, type, cell_read(in, container->sites[i]->cells[cell]));
  return type;
}

static void store(Inference *in, const Type *container, int cell, const Type *value) {
  if (container->wild & KINDS_SITED) escape(in, value);
  for (int i = 0; i < container->site_count; i++)
    if (!container->sites[i]->is_constant) cell_write(in, container->sites[i]->cells[cell], value);
}

// ---- Constants ----

static const Type *items_type(Inference *in, const Datum *datum) {
  const Type *type = in->never;
  for (int i = 0; i < datum->list.count; i++)
    type = join(in, type, constant_type(in, datum->list.items[i]));
  return widen_byte(in, type);
}

static const Type *compound_constant_type(Inference *in, const Datum *datum) {
  if (datum->kind != DATUM_LIST) {
    Site *site = site_new(in, datum_kinds(datum));
    site->is_constant = true;
    site->cells[CELL_CONTENT]->type = items_type(in, datum);
    return site_type(in, site);
  }
  if (datum_is_flat_list(datum))
    return type_restrict(in->cx, list_type(in, items_type(in, datum), 1 << datum_layout(datum)),
                         KIND_LIST);
  const Datum *tail = datum->list.tail;
  const Type *type = tail ? constant_type(in, tail) : type_of(in->cx, KIND_NULL);
  for (int i = datum->list.count; i--;)
    type = cons_type(in, constant_type(in, datum->list.items[i]), type);
  return type;
}

const Type *constant_type(Inference *in, const Datum *datum) {
  if (!(datum_kinds(datum) & KINDS_CONTAINER)) return type_of(in->cx, datum_kinds(datum));
  const Type *type = g_hash_table_lookup(in->constants, datum);
  if (!type) {
    type = compound_constant_type(in, datum);
    g_hash_table_insert(in->constants, (void *)datum, (void *)type);
  }
  return type;
}

// ---- Numbers ----

Kinds arithmetic_result(PrimId id, Kinds left, Kinds right) {
  bool selects = id == PRIM_MIN || id == PRIM_MAX;
  Kinds result = 0;
  if (selects && left & KIND_UNSET) result |= right;
  if (selects && right & KIND_UNSET) result |= left;
  left &= KINDS_NUMBER;
  right &= KINDS_NUMBER;
  if (!left || !right) return result;
  result |= (left | right) & KIND_FLOAT;
  if (!(left & KINDS_EXACT) || !(right & KINDS_EXACT)) return result;
  if (selects) return result | ((left | right) & KINDS_EXACT);
  bool rounds = id == PRIM_FLOOR || id == PRIM_CEILING || id == PRIM_ROUND || id == PRIM_TRUNCATE;
  bool fractional = id == PRIM_DIVIDE || (!rounds && (left | right) & KIND_FRACTION);
  return result | (fractional ? KINDS_EXACT : KINDS_INT);
}

static Kinds number_result(const Expr *e, Kinds left, Kinds right) {
  Kinds result = arithmetic_result(e->prim.id, left, right);
  int64_t modulus;
  bool is_byte = e->prim.id == PRIM_MODULO && ir_is_int(e->args[1], &modulus) && modulus > 0 &&
                 modulus <= UINT8_MAX + 1;
  if (e->prim.id == PRIM_BIT_AND) is_byte = left == KIND_BYTE || right == KIND_BYTE;
  if (e->prim.id == PRIM_BIT_OR || e->prim.id == PRIM_BIT_XOR)
    is_byte = (left | right) == KIND_BYTE;
  return is_byte ? result & ~KIND_WIDE : result;
}

// ---- Tests ----

static const Type *struct_part(Inference *in, const Type *type, const StructInfo *info,
                               bool passes) {
  bool is_wild = type->wild & KIND_STRUCT;
  if (is_wild && !passes) return type;
  const Type *part = passes ? in->never : type_restrict(in->cx, type, ~(Kinds)KIND_STRUCT);
  int count = is_wild ? (int)in->program->structs->len : type->site_count;
  for (int i = 0; i < count; i++) {
    Site *site = is_wild ? in->program->structs->pdata[i] : type->sites[i];
    if (site->info && struct_descends(site->info, info) == passes)
      part = join(in, part, site_type(in, site));
  }
  return part;
}

static const Type *closure_part(Inference *in, const Type *type, Procedure *procedure,
                                bool passes) {
  if (type->procedure == procedure)
    return type_restrict(in->cx, type, passes ? KIND_PROCEDURE : ~(Kinds)KIND_PROCEDURE);
  if (!passes) return type;
  if (!(type->wild & KIND_PROCEDURE) || !procedure->escaped_captures) return in->never;
  const Type *captures[procedure->capture_count + 1];
  for (int i = 0; i < procedure->capture_count; i++)
    captures[i] = cell_read(in, procedure->escaped_captures[i]);
  return type_intern(in->cx,
                     (Type){.kinds = KIND_PROCEDURE, .procedure = procedure, .captures = captures});
}

const Type *tested_type(Inference *in, const Expr *e, const Type *type, bool passes) {
  if (e->prim.id == PRIM_CLOSURE_IS) return closure_part(in, type, e->prim.procedure, passes);
  if (e->prim.id != PRIM_IS && e->prim.id != PRIM_CHECK)
    return struct_part(in, type, e->prim.info, passes);
  return type_restrict(in->cx, type, passes ? (Kinds)e->prim.index : ~(Kinds)e->prim.index);
}

static const Type *test_result(Inference *in, const Expr *e) {
  Kinds kinds = 0;
  if (!type_is_never(tested_type(in, e, e->args[0]->type, true))) kinds |= KIND_TRUE;
  if (!type_is_never(tested_type(in, e, e->args[0]->type, false))) kinds |= KIND_FALSE;
  return type_of(in->cx, kinds);
}

static const Type *identity_result(Inference *in, Kinds left, Kinds right) {
  if (!(left & right)) return type_of(in->cx, KIND_FALSE);
  bool one_value = left == right && left & KINDS_NO_PAYLOAD && !(left & (left - 1));
  return type_of(in->cx, one_value ? KIND_TRUE : KINDS_BOOL);
}

// NULL unless both the procedure and the count are known.
static const Type *arity_result(Inference *in, const Expr *e, const Type *callee) {
  bool answer = false;
  if (!callee->procedure || !ir_answers_arity(e, callee->procedure->lambda, &answer)) return NULL;
  return type_of(in->cx, answer ? KIND_TRUE : KIND_FALSE);
}

// ---- Results that a signature states ----

static const Type *parse_result(Inference *in, Expr *e, const Type *first, const char **text,
                                bool *is_stored);

static const Type *parse_word(Inference *in, Expr *e, const Type *first, const char **text,
                              bool *is_stored) {
  size_t length = strcspn(*text, "|<>");
  g_autofree char *word = g_strndup(*text, length);
  *text += length;
  if (**text == '<') {
    bool boxed = false;
    ++*text;
    const Type *element = parse_result(in, e, first, text, &boxed);
    ++*text;
    return list_type(in, element, 1 << (boxed ? WEFT_BOXED : layout_for(element->kinds)));
  }
  if (g_str_equal(word, "never")) return in->never;
  if (g_str_equal(word, "same")) return first;
  if (g_str_equal(word, "key") || g_str_equal(word, "value")) {
    *is_stored = true;
    return load(in, first, *word == 'k' ? CELL_KEY : CELL_CONTENT);
  }
  Kinds kinds = kinds_named(word);
  g_assert(kinds);
  bool is_new_table =
      (kinds == KIND_HASH || kinds == KIND_SET) && prim_row(e->prim.id)->effects & FX_NEW;
  return is_new_table ? allocate(in, e, kinds) : type_of(in->cx, kinds);
}

static const Type *parse_result(Inference *in, Expr *e, const Type *first, const char **text,
                                bool *is_stored) {
  const Type *type = parse_word(in, e, first, text, is_stored);
  while (**text == '|') {
    ++*text;
    type = join(in, type, parse_word(in, e, first, text, is_stored));
  }
  return type;
}

static const Type *signature_result(Inference *in, Expr *e, const Type **args) {
  const Prim *prim = prim_row(e->prim.id);
  for (int i = 0; i < e->arg_count; i++) {
    const PrimParam *param = prim_param(prim, i);
    if (param->flow == FLOW_KEPT)
      escape(in, args[i]);
    else if (param->flow)
      store(in, args[0], param->flow == FLOW_KEY ? CELL_KEY : CELL_CONTENT,
            widen_byte(in, args[i]));
  }
  const char *text = prim->result;
  return parse_result(in, e, args[0], &text, &(bool){false});
}

// ---- Results that depend on the operands ----

static const Type *container_of(Inference *in, Expr *e, Kinds kind, int count, const Type **items) {
  const Type *type = allocate(in, e, kind);
  for (int i = 0; i < count; i++) store(in, type, CELL_CONTENT, widen_byte(in, items[i]));
  return type;
}

static const Type *struct_result(Inference *in, Expr *e, const Type **args) {
  Site *site = program_struct(in->cx, in->program, e->prim.info);
  if (e->prim.id == PRIM_STRUCT_NEW) {
    for (int i = 0; i < e->arg_count; i++) cell_write(in, site->cells[i], widen_byte(in, args[i]));
    return site_type(in, site);
  }
  if (type_is_never(tested_type(in, e, args[0], true))) return in->never;
  if (e->prim.id == PRIM_STRUCT_REF) return cell_read(in, site->cells[e->prim.index]);
  cell_write(in, site->cells[e->prim.index], widen_byte(in, args[1]));
  return type_of(in->cx, KIND_VOID);
}

static const Type *stored(Inference *in, const Type *container, const Type *value) {
  store(in, container, CELL_CONTENT, value);
  return type_of(in->cx, KIND_VOID);
}

static const Type *accumulated(Inference *in, const Expr *e, const Type **args) {
  Kinds kinds = load(in, args[0], CELL_CONTENT)->kinds, added = args[1]->kinds;
  Kinds allowed = prim_param(prim_row(e->prim.index), 0)->kinds;
  kinds = arithmetic_result(e->prim.index, kinds & allowed, added & allowed);
  return kinds ? stored(in, args[0], widen_byte(in, type_of(in->cx, kinds))) : in->never;
}

static const Type *data_result(Inference *in, Expr *e, const Type **args) {
  switch (e->prim.id) {
  case PRIM_CONS: return cons_type(in, args[0], args[1]);
  case PRIM_CAR: return car_type(in->cx, args[0]);
  case PRIM_CDR: return cdr_type(in->cx, args[0]);
  case PRIM_LIST_ELEMENT: return element_type(in, args[0]);
  case PRIM_LIST_TAIL: return list_type(in, element_type(in, args[0]), all_forms(args[0]));
  case PRIM_FLATTEN: {
    const Type *element = element_type(in, args[0]);
    if (!(all_forms(args[0]) & FORM_CELLS)) return args[0];
    return list_type(in, element, 1 << layout_for(element->kinds));
  }
  case PRIM_MAKE_VECTOR: return container_of(in, e, KIND_VECTOR, 1, args + 1);
  case PRIM_BUILDER:
  case PRIM_VECTOR: return container_of(in, e, KIND_VECTOR, e->arg_count, args);
  case PRIM_BOX: return container_of(in, e, KIND_BOX, 1, args);
  case PRIM_UNBOX:
  case PRIM_VECTOR_REF: return load(in, args[0], CELL_CONTENT);
  case PRIM_VECTOR_SET: return stored(in, args[0], widen_byte(in, args[2]));
  case PRIM_SET_BOX: return stored(in, args[0], widen_byte(in, args[1]));
  case PRIM_ACCUMULATE: return accumulated(in, e, args);
  case PRIM_PUSH: return stored(in, args[0], args[1]);
  case PRIM_TALLY: return stored(in, args[0], type_of(in->cx, KINDS_INT));
  case PRIM_BUILT_VECTOR: return args[0];
  case PRIM_BUILT_LIST:
    return list_type(in, load(in, args[0], CELL_CONTENT), type_vector_layouts(args[0]));
  case PRIM_STRUCT_NEW:
  case PRIM_STRUCT_REF:
  case PRIM_STRUCT_SET: return struct_result(in, e, args);
  case PRIM_CLOSURE: return closure_type(in, e->prim.procedure, args);
  case PRIM_CLOSURE_REF: return args[0]->captures[e->prim.index];
  case PRIM_STATIC_REF: return cell_read(in, in->program->statics->pdata[e->prim.index]);
  case PRIM_STATIC_SET:
    cell_write(in, in->program->statics->pdata[e->prim.index], args[0]);
    return type_of(in->cx, KIND_VOID);
  case PRIM_VALUES: return values_type(in, e->arg_count, args);
  case PRIM_LIST_VALUES: return values_type(in, -1, args);
  case PRIM_BLACK_BOX: return widen_byte(in, args[0]);
  case PRIM_CHECK: return tested_type(in, e, args[0], true);
  case PRIM_IS:
  case PRIM_STRUCT_IS:
  case PRIM_CLOSURE_IS: return test_result(in, e);
  case PRIM_weft_freeze:
    for (int i = 0; i < args[0]->site_count; i++) args[0]->sites[i]->may_be_frozen = true;
    return type_of(in->cx, KIND_VOID);
  case PRIM_weft_accepts:
  case PRIM_weft_accepts_at_least: return arity_result(in, e, args[0]);
  case PRIM_EQ:
  case PRIM_EQV: return identity_result(in, args[0]->kinds, args[1]->kinds);
  default: return NULL;
  }
}

const Type *prim_type(Inference *in, Expr *e) {
  const Prim *prim = prim_row(e->prim.id);
  const Type *args[MAX(e->arg_count, MAX_PRIM_PARAMS)];
  for (int i = e->arg_count; i < MAX_PRIM_PARAMS; i++) args[i] = in->never;
  for (int i = 0; i < e->arg_count; i++) {
    args[i] = type_restrict(in->cx, e->args[i]->type, prim_param(prim, i)->kinds);
    if (type_is_never(args[i])) return in->never;
  }
  const Type *type = data_result(in, e, args);
  if (type) return type;
  if (*prim->result != '?') return signature_result(in, e, args);
  g_assert(e->arg_count);
  return type_of(in->cx, number_result(e, args[0]->kinds, args[e->arg_count - 1]->kinds));
}
