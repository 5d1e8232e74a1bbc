// Types of pairs. A cell keeps the types of its two halves, so a short list is a tuple; lists whose
// lengths differ have one type for all their elements.
#include "infer/state.h"

enum { MAX_DEPTH = 4, MAX_LENGTH = 12 };

static const Type *forget(Inference *in, const Type *type, Kinds kinds) {
  return join(in, type, type_of(in->cx, type->kinds & kinds));
}

static const Type *shallow(Inference *in, const Type *element) {
  return element->depth < MAX_DEPTH ? element : forget(in, element, KINDS_PAIR | KIND_PROCEDURE);
}

const Type *list_type(Inference *in, const Type *element, Forms forms) {
  if (type_is_never(element)) return type_of(in->cx, KIND_NULL);
  return type_intern(in->cx,
                     (Type){.kinds = KINDS_LIST, .car = shallow(in, element), .forms = forms});
}

Forms all_forms(const Type *list) {
  return type_forms(list) | (list->cdr ? all_forms(list->cdr) : 0);
}

const Type *element_type(Inference *in, const Type *list) {
  if (!(list->kinds & KIND_LIST)) return in->never;
  const Type *first = car_type(in->cx, list);
  return list->cdr ? join(in, first, element_type(in, list->cdr)) : first;
}

const Type *cons_type(Inference *in, const Type *car, const Type *cdr) {
  if (type_is_never(car) || type_is_never(cdr)) return in->never;
  car = shallow(in, widen_byte(in, car));
  cdr = widen_byte(in, cdr);
  if (type_is(cdr, KINDS_LIST) && (type_fixed_length(cdr) < 0 || cdr->length >= MAX_LENGTH)) {
    const Type *list =
        list_type(in, join(in, car, element_type(in, cdr)), FORM_CELLS | all_forms(cdr));
    return type_restrict(in->cx, list, KIND_LIST);
  }
  if (cdr->length >= MAX_LENGTH) cdr = forget(in, cdr, KINDS_PAIR);
  if (cdr->procedure && cdr->depth >= MAX_DEPTH) cdr = forget(in, cdr, KIND_PROCEDURE);
  Kinds kinds =
      (cdr->kinds & KINDS_LIST ? KIND_LIST : 0) | (cdr->kinds & ~KINDS_LIST ? KIND_IMPROPER : 0);
  return type_intern(in->cx, (Type){.kinds = kinds, .car = car, .cdr = cdr});
}

static const Type *join_known_pairs(Inference *in, const Type *a, const Type *b) {
  if (!a->car || !b->car) return a->car ? a : b;
  if (a->cdr && b->cdr) return cons_type(in, join(in, a->car, b->car), join(in, a->cdr, b->cdr));
  if ((a->kinds | b->kinds) & KIND_IMPROPER) return NULL;
  const Type *element = join(in, element_type(in, a), element_type(in, b));
  return list_type(in, element, all_forms(a) | all_forms(b));
}

void join_pairs(Inference *in, Type *result, const Type *a, const Type *b) {
  const Type *pairs = result->wild & KINDS_PAIR ? NULL : join_known_pairs(in, a, b);
  if (!pairs) {
    result->wild |= result->kinds & KINDS_PAIR;
    return;
  }
  result->car = pairs->car;
  result->cdr = pairs->cdr;
  result->forms = pairs->forms;
}
