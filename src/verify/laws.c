// Whether an operator is associative and commutative. Types are not inferred yet, so the operator
// is first run on unknowns to see what it takes them for, and its laws are proved for that shape.
// Overflow is left aside: a part that fails is run again in order.
#include "verify/operators.h"
#include "verify/values.h"

enum { EFFORT = 100000, FUEL = 1500000, MOST_ROUNDS = 200, MOST_PARTS = 16, MOST_FORKS = 8 };

typedef struct Leaf {
  Shape *shape;
  Value *value;
  const struct Leaf *next;
} Leaf;

typedef struct {
  const Expr *procedure;
  bool takes_total_first;
  Laws *laws;
  const Leaf *leaves;
  Shape *wider, replacement; // a leaf that the operator looked inside, and what it is then
  bool has_returned;
  PrimId primitive;
  Value *operands[3], *groupings[2];
} Study;

// What the operator captures is unknown, unless it is a function or a constant.
static Value *captured(Machine *m, Var *var) {
  Value *value = path_get(m, SLOT_VALUE, var);
  if (value) return value;
  bool is_evident = var->value && (var->value->kind == EXPR_LAMBDA || ir_is_atom(var->value));
  value = is_evident ? evaluate(m, var->value, NULL, NULL) : value_fresh(m, m->input_kinds, true);
  path_set(m, SLOT_VALUE, var, value);
  return value;
}

static Value *combine(Machine *m, const Study *study, Value *earlier, Value *later) {
  Value *args[2];
  args[!study->takes_total_first] = earlier;
  args[study->takes_total_first] = later;
  return call_value(m, evaluate(m, study->procedure, NULL, NULL), 2, args);
}

// ---- Shapes ----

static Value *value_of_shape(Machine *m, Study *study, Shape *shape) {
  if (shape->form == SHAPE_LEAF) {
    Value *value = value_fresh(m, shape->kinds & m->input_kinds, false);
    study->leaves = FRESH(m, Leaf, shape, value, study->leaves);
    return value;
  }
  Value **parts = FRESH_ARRAY(m, Value *, shape->count);
  for (int i = 0; i < shape->count; i++) parts[i] = value_of_shape(m, study, &shape->parts[i]);
  if (shape->form == SHAPE_PAIR) return value_prepend(m, items_cons(m, parts[0], NULL), parts[1]);
  const Items *items = items_of_array(m, shape->count, parts);
  if (shape->form == SHAPE_STRUCT) {
    Value *record = value_holding(m, KIND_STRUCT, value_list(m, items), false);
    record->info = shape->info;
    return record;
  }
  if (m->goal == GOAL_SEARCH) return value_array(m, KIND_VECTOR, items);
  items = items_append(m, items, value_items(m, value_fresh(m, KINDS_LIST, false)));
  Term length = fresh_term(m, SORT_INTEGER, false);
  assume(m, t_indexes(m->s, length, items_length(m, items)));
  return value_array(m, KIND_VECTOR, items_slice(m, items, m->s->zero, length));
}

static bool has_shape(Machine *m, Value *v, const Shape *shape) {
  switch (shape->form) {
  case SHAPE_LEAF: return value_is(m, v, shape->kinds);
  case SHAPE_PAIR:
    return value_is(m, v, KINDS_PAIR) && has_shape(m, value_car(m, v), &shape->parts[0]) &&
           has_shape(m, value_cdr(m, v), &shape->parts[1]);
  case SHAPE_VECTOR:
  case SHAPE_STRUCT: break;
  }
  if (shape->info ? !value_is_struct(m, v, shape->info) : !value_is(m, v, KIND_VECTOR))
    return false;
  const Items *items = value_items(m, v);
  for (int i = 0;
       i < shape->count && decide(m, t_less(m->s, t_int(m->s, i), items_length(m, items))); i++)
    if (!has_shape(m, items_ref(m, items, t_int(m->s, i)), &shape->parts[i])) return false;
  return true;
}

static int parts_looked_at(Machine *m, const Value *v) {
  int64_t count = 0, index = 0;
  for (const Fact *access = m->path.accesses; access; access = access->next)
    if (access->subject == v->term && t_known(m->s, access->index, &index))
      count = MAX(count, index + 1);
  return (int)MIN(count, MOST_PARTS);
}

// What the run has shown a leaf to be.
static Shape shape_shown(Machine *m, const Value *v, Kinds kinds) {
  int count = v->is_open ? parts_looked_at(m, v) : 0;
  Shape shape = {SHAPE_LEAF, kinds, v->info, v->info ? v->info->field_count : count, NULL};
  if (v->info || (count && v->kinds == KIND_VECTOR))
    shape.form = v->info ? SHAPE_STRUCT : SHAPE_VECTOR;
  else if (count && v->kinds & KIND_LIST)
    shape = (Shape){SHAPE_PAIR, .count = 2};
  else if (v->is_open && v->kinds == KINDS_INT)
    shape.kinds = KINDS_INT;
  else if (!(v->kinds & ~KINDS_LIST))
    shape.kinds = KINDS_LIST;
  shape.parts = NEW_ARRAY(m->cx, Shape, shape.count + 1);
  for (int i = 0; i < shape.count; i++) shape.parts[i].kinds = KINDS_ANY;
  if (shape.form == SHAPE_PAIR && kinds == KINDS_LIST) shape.parts[1].kinds = KINDS_LIST;
  return shape;
}

static void make_operands(Machine *m, Study *study, int count) {
  study->leaves = NULL;
  for (int i = 0; i < count; i++)
    study->operands[i] = value_of_shape(m, study, &study->laws->shape);
}

static bool shape_is_enough(Machine *m, void *data) {
  Study *study = data;
  m->path.excused = ~0U;
  make_operands(m, study, 2);
  combine(m, study, study->operands[0], study->operands[1]);
  study->has_returned = true;
  for (const Leaf *leaf = study->leaves; leaf; leaf = leaf->next) {
    study->replacement = shape_shown(m, leaf->value, leaf->shape->kinds);
    if (study->replacement.form == SHAPE_LEAF && study->replacement.kinds == leaf->shape->kinds)
      continue;
    study->wider = leaf->shape;
    return false;
  }
  return true;
}

static bool find_shape(Machine *m, Study *study) {
  for (int round = 0; round < MOST_ROUNDS; round++) {
    study->wider = NULL;
    study->has_returned = false;
    bool is_whole = search_paths(m, shape_is_enough, study);
    if (!study->wider) return is_whole && study->has_returned;
    *study->wider = study->replacement;
  }
  return false;
}

// ---- Laws ----

// Where the regrouped form gives a value, the one in order must give the same. A search wants both
// to give one.
static bool regroups(Machine *m, void *data) {
  Study *study = data;
  Value **x = study->operands;
  make_operands(m, study, 3);
  if (study->laws->starts_anywhere) x[0] = value_fresh(m, m->input_kinds, false);
  m->path.excused = ~0U;
  Value *part = combine(m, study, x[1], x[2]);
  study->groupings[1] = combine(m, study, x[0], part);
  if (m->goal == GOAL_PROOF) m->path.excused = 0;
  study->groupings[0] = combine(m, study, combine(m, study, x[0], x[1]), x[2]);
  return (m->goal == GOAL_SEARCH || has_shape(m, part, &study->laws->shape)) &&
         values_match(m, study->groupings[0], study->groupings[1], COMPARE_SAME);
}

static bool commutes(Machine *m, void *data) {
  Study *study = data;
  make_operands(m, study, 2);
  m->path.excused = ~0U;
  Value *one_way = combine(m, study, study->operands[0], study->operands[1]);
  return values_match(m, one_way, combine(m, study, study->operands[1], study->operands[0]),
                      COMPARE_SAME);
}

static bool is_primitive(Machine *m, void *data) {
  Study *study = data;
  make_operands(m, study, 2);
  Value *result = combine(m, study, study->operands[0], study->operands[1]);
  return values_match(m, result, run_arithmetic(m, study->primitive, study->operands),
                      COMPARE_SAME);
}

static void write_counterexample(Machine *m, void *data) {
  Study *study = data;
  g_autoptr(GString) text = g_string_new(NULL);
  const char *const words[] = {"for ", ", ", " and ", ", joining the first two first gives ",
                               ", and the last two first gives "};
  for (int i = 0; i < 5; i++)
    write_value(m, g_string_append(text, words[i]),
                i < 3 ? study->operands[i] : study->groupings[i - 3]);
  study->laws->counterexample = arena_printf(m->cx, "%s", text->str);
}

static bool is_no_counterexample(Machine *m, void *data) {
  const Study *study = data;
  if (regroups(m, data) || m->path.is_guessing) return true;
  bool is_exact = !((study->groupings[0]->kinds | study->groupings[1]->kinds) & KIND_FLOAT);
  return !is_exact || with_example(m, write_counterexample, data) != SATISFIABLE;
}

static Machine *machine_for(Ctx *cx, Goal goal) {
  Machine *m = machine_new(cx, goal, (Budget){EFFORT, FUEL});
  m->hooks.global = captured;
  m->has_big_integers = goal == GOAL_PROOF;
  m->most_forks = MOST_FORKS;
  if (goal == GOAL_SEARCH) m->input_kinds &= ~(KIND_FLOAT | KIND_FRACTION);
  return m;
}

static void prove_laws(Ctx *cx, Study *study) {
  static const PrimId primitives[] = {PRIM_ADD,     PRIM_MULTIPLY, PRIM_MIN,     PRIM_MAX,
                                      PRIM_BIT_AND, PRIM_BIT_OR,   PRIM_BIT_XOR, PRIM_WRAPPING_ADD};
  Laws *laws = study->laws;
  g_autoptr(Machine) m = machine_for(cx, GOAL_PROOF);
  bool is_on_integers = laws->shape.form == SHAPE_LEAF && laws->shape.kinds == KINDS_INT;
  for (size_t i = 0; is_on_integers && i < G_N_ELEMENTS(primitives) && !laws->primitive; i++) {
    study->primitive = primitives[i];
    if (on_all_paths(m, is_primitive, study)) laws->primitive = prim_row(primitives[i])->name;
  }
  if (!laws->primitive && !on_all_paths(m, regroups, study)) return;
  laws->associative = LAW_PROVED;
  laws->is_commutative = laws->primitive || on_all_paths(m, commutes, study);
  laws->starts_anywhere = true;
  laws->starts_anywhere = on_all_paths(m, regroups, study);
}

Laws find_laws(Ctx *cx, const Expr *procedure, bool takes_total_first) {
  Laws laws = {.shape.kinds = KINDS_ANY};
  Study study = {procedure, takes_total_first, .laws = &laws};
  g_autoptr(Machine) m = machine_for(cx, GOAL_SEARCH);
  if (!find_shape(m, &study)) return laws;
  prove_laws(cx, &study);
  if (laws.associative == LAW_PROVED) return laws;
  m->fuel = FUEL / 4;
  search_paths(m, is_no_counterexample, &study);
  if (laws.counterexample) laws.associative = LAW_REFUTED;
  return laws;
}
