// The primitives on pairs, arrays, boxes and structs.
#include "verify/values.h"

static Term index_of(Machine *m, Value *index) { return value_open(m, index)->number; }

static bool is_command_line(const Machine *m, const Value *v) {
  for (const Fact *input = m->path.inputs; input; input = input->next)
    if (input->value == v) return !input->detail;
  return false;
}

// Too few arguments are the fault of whoever runs the program.
static Term checked_index(Machine *m, Value *array, Value *index) {
  Term i = index_of(m, index), count = items_length(m, value_items(m, array));
  if (is_command_line(m, array))
    assume(m, t_indexes(m->s, i, count));
  else
    fail_unless(m, t_indexes(m->s, i, count), FAULT_INDEX);
  return i;
}

static Value *array_ref(Machine *m, Value *array, Value *index) {
  Term i = checked_index(m, array, index);
  return items_ref(m, value_items(m, array), i);
}

static Value *store(Machine *m, Value *object, Term index, Value *element) {
  if (object->is_builder) path_cut(m);
  value_set(m, object, value_list(m, items_store(m, value_items(m, object), index, element)));
  return value_of_kind(m, KIND_VOID);
}

static Value *length_of(Machine *m, Value *v) {
  Value *length = value_int(m, items_length(m, value_items(m, v)));
  if (v->kinds & KIND_LIST) length->measured = v;
  return length;
}

static Value *filled(Machine *m, Kinds kind, Value *count, Value *fill) {
  fail_unless(m, t_at_most(m->s, m->s->zero, index_of(m, count)), FAULT_OTHER);
  return value_array(m, kind,
                     items_prepend(m, (Piece){PIECE_FILL, count->number, .value = fill}, NULL));
}

static Value *run_on_arrays(Machine *m, const Expr *e, Value **args) {
  switch (e->prim.id) {
  case PRIM_MAKE_VECTOR: return filled(m, KIND_VECTOR, args[0], args[1]);
  case PRIM_weft_make_string: return filled(m, KIND_STRING, args[0], args[1]);
  case PRIM_weft_make_bytes: return filled(m, KIND_BYTES, args[0], args[1]);
  case PRIM_VECTOR: return value_array(m, KIND_VECTOR, items_of_array(m, e->arg_count, args));
  case PRIM_VECTOR_LENGTH:
  case PRIM_STRING_LENGTH:
  case PRIM_BYTES_LENGTH: return length_of(m, args[0]);
  case PRIM_VECTOR_REF:
  case PRIM_STRING_REF:
  case PRIM_BYTES_REF: return array_ref(m, args[0], args[1]);
  case PRIM_BYTES_SET: run_arithmetic(m, PRIM_CHECK_BYTE, args + 2); // fall through
  case PRIM_VECTOR_SET: return store(m, args[0], checked_index(m, args[0], args[1]), args[2]);
  case PRIM_TALLY: {
    Value *count = array_ref(m, args[0], args[1]);
    value_demand(m, count, KINDS_INT);
    return store(m, args[0], args[1]->number,
                 value_int(m, t_add(m->s, index_of(m, count), m->s->one)));
  }
  case PRIM_BUILDER: {
    Value *builder = value_array(m, KIND_VECTOR, NULL);
    builder->is_builder = true;
    return builder;
  }
  case PRIM_PUSH:
    if (!args[0]->is_builder) path_cut(m);
    value_set(m, args[0], value_list(m, items_cons(m, args[1], args[0]->content->items)));
    return value_of_kind(m, KIND_VOID);
  case PRIM_BUILT_LIST: return value_list(m, value_items(m, args[0]));
  case PRIM_BUILT_VECTOR: return value_array(m, KIND_VECTOR, value_items(m, args[0]));
  case PRIM_BUILT_BYTES: return value_array(m, KIND_BYTES, value_items(m, args[0]));
  case PRIM_BUILT_STRING: return value_array(m, KIND_STRING, value_items(m, args[0]));
  default: return NULL;
  }
}

static Value *several(Machine *m, const Items *items) {
  if (decide(m, t_equal(m->s, items_length(m, items), m->s->one)))
    return items_ref(m, items, m->s->zero);
  return FRESH(m, Value, KIND_VALUES, .is_open = true, .items = items);
}

static Value *run_on_lists(Machine *m, const Expr *e, Value **args) {
  switch (e->prim.id) {
  case PRIM_CONS: return value_prepend(m, items_cons(m, args[0], NULL), args[1]);
  case PRIM_CAR: return value_car(m, args[0]);
  case PRIM_CDR: return value_cdr(m, args[0]);
  case PRIM_LENGTH: return length_of(m, args[0]);
  case PRIM_FLATTEN: return args[0];
  case PRIM_LIST_ELEMENT:
    if (args[1]->element && args[1]->measured == args[0]) return args[1]->element;
    return array_ref(m, args[0], args[1]);
  case PRIM_LIST_TAIL: {
    const Items *items = value_items(m, args[0]);
    Term limit = t_add(m->s, items_length(m, items), m->s->one);
    fail_unless(m, t_indexes(m->s, index_of(m, args[1]), limit), FAULT_INDEX);
    return value_list(m, items_drop(m, items, args[1]->number));
  }
  case PRIM_VALUES: return several(m, items_of_array(m, e->arg_count, args));
  case PRIM_LIST_VALUES: return several(m, value_items(m, args[0]));
  default: return NULL;
  }
}

static Value *new_struct(Machine *m, const Expr *e, Value **fields) {
  const StructInfo *info = e->prim.info;
  bool is_mutable = false;
  for (int i = 0; i < info->field_count; i++) is_mutable |= info->is_mutable[i];
  Value *content = value_list(m, items_of_array(m, e->arg_count, fields));
  Value *v = value_holding(m, KIND_STRUCT, content, is_mutable);
  v->info = info;
  return v;
}

static Term checked_field(Machine *m, const Expr *e, Value *v) {
  value_demand(m, v, KIND_STRUCT);
  if (!value_is_struct(m, v, e->prim.info)) path_fail(m, FAULT_MISUSE);
  return t_int(m->s, e->prim.index);
}

static Value *answer_arity(Machine *m, const Expr *e, Value **args) {
  int64_t count = 0;
  const Lambda *lambda = args[0]->lambda;
  if (!lambda || !t_known(m->s, index_of(m, args[1]), &count)) return NULL;
  bool accepts = e->prim.id == PRIM_weft_accepts && ir_clause_for(lambda, (int)count);
  for (int i = 0; e->prim.id != PRIM_weft_accepts && i < lambda->clause_count; i++)
    accepts |= lambda->clauses[i].params.rest || lambda->clauses[i].params.count >= count;
  return value_bool(m, accepts);
}

static Value *run_on_others(Machine *m, const Expr *e, Value **args) {
  switch (e->prim.id) {
  case PRIM_IS: return value_bool(m, value_is(m, args[0], e->prim.index));
  case PRIM_CHECK: value_demand(m, args[0], e->prim.index); return args[0];
  case PRIM_EQ:
  case PRIM_EQV: return value_bool(m, values_match(m, args[0], args[1], COMPARE_EQV));
  case PRIM_weft_string_equal:
  case PRIM_EQUAL: return value_bool(m, values_match(m, args[0], args[1], COMPARE_EQUAL));
  case PRIM_TAKES_KEYWORDS:
    return value_bool(m, args[0]->lambda && args[0]->lambda->takes_keywords);
  case PRIM_weft_accepts:
  case PRIM_weft_accepts_at_least: return answer_arity(m, e, args);
  case PRIM_BOX: return value_holding(m, KIND_BOX, args[0], true);
  case PRIM_UNBOX: return value_open(m, args[0])->content;
  case PRIM_SET_BOX:
    value_set(m, value_open(m, args[0]), args[1]);
    return value_of_kind(m, KIND_VOID);
  case PRIM_STRUCT_NEW: return new_struct(m, e, args);
  case PRIM_STRUCT_IS: return value_bool(m, value_is_struct(m, args[0], e->prim.info));
  case PRIM_STRUCT_REF: {
    Term field = checked_field(m, e, args[0]);
    return items_ref(m, value_items(m, args[0]), field);
  }
  case PRIM_STRUCT_SET: return store(m, args[0], checked_field(m, e, args[0]), args[1]);
  case PRIM_BLACK_BOX: return m->goal == GOAL_SEARCH ? args[0] : NULL;
  default: return NULL;
  }
}

Value *run_primitive(Machine *m, const Expr *e, Value **args) {
  PrimId id = e->prim.id;
  if (m->hooks.passed) m->hooks.passed(m);
  if ((id == PRIM_CAR || id == PRIM_CDR) && !value_is(m, args[0], ~(Kinds)KIND_NULL))
    path_fail(m, FAULT_EMPTY);
  for (int i = 0; i < e->arg_count; i++) {
    if (args[i]->kinds == KIND_VALUES) path_fail(m, FAULT_MISUSE);
    value_demand(m, args[i], prim_param(prim_row(id), i)->kinds);
  }
  Value *result = run_on_others(m, e, args);
  if (!result) result = run_arithmetic(m, id, args);
  if (!result) result = run_on_lists(m, e, args);
  if (!result) result = run_on_arrays(m, e, args);
  if (!result) result = run_library_primitive(m, id, args);
  return result ? result : run_untranslated(m, id, e->arg_count, args);
}
