// Takes a dying pair or struct apart when one of its fields is given away.
//
// A borrowed field keeps its record alive and needs a count of its own to be given away, so nothing
// below the record is ever seen to be unused. %open trades the record for its fields instead. If
// nothing else holds the record, no count changes and its memory serves the next allocation, so a
// persistent structure with one owner is updated almost in place.
//
// %open is just a primitive that consumes its operand, so where it stands affects only speed.
#include "ir/kernel.h"
#include "lower/ownership.h"

enum { MAX_FIELDS = 30, SEARCH_FUEL = 1500 };

typedef struct Opening {
  Expr *let;
  int order;
  Var *fields[MAX_FIELDS]; // those that turn out to be needed
  struct Path *path;
  struct Opening *earlier;
} Opening;

// A variable that is no projection, or a field of a path. Variables that hold one field share it.
typedef struct Path {
  struct Path *parent, **fields;
  Opening *opening; // if it has been opened at the point being visited
} Path;

// What runs once the expression being visited has given its value.
typedef struct Sequel {
  Expr *body; // NULL for the next iteration of a FOR
  int order;
  const struct Sequel *outer;
} Sequel;

typedef struct {
  Ctx *cx;
  Program *program;
  GHashTable *paths; // by variable
  GHashTable *orders; // of the variables and labels that have been passed
  int clock;
  const Sequel *sequel;
  Opening *latest;
} Opener;

// ---- Paths ----

bool reads_fixed_field(const Program *program, const Expr *e) {
  if (!e || e->kind != EXPR_PRIM || type_is_never(e->type)) return false;
  if (e->prim.id != PRIM_CAR && e->prim.id != PRIM_CDR && e->prim.id != PRIM_STRUCT_REF)
    return false;
  if (e->args[0]->kind != EXPR_VAR) return false;
  if (e->prim.id != PRIM_STRUCT_REF) return true;
  const StructInfo *info = e->prim.info;
  for (int i = 0; i < info->field_count; i++)
    if (info->is_mutable[i]) return false;
  return info->field_count <= MAX_FIELDS && struct_is_final(program, info);
}

static int field_read(const Expr *projection) {
  return projection->prim.id == PRIM_STRUCT_REF ? projection->prim.index
                                                : projection->prim.id == PRIM_CDR;
}

const StructInfo *record_read(const Expr *projection) {
  return projection->prim.id == PRIM_STRUCT_REF ? projection->prim.info : NULL;
}

static Path *path_of(Opener *o, const Var *var) {
  Path *path = g_hash_table_lookup(o->paths, var);
  if (path) return path;
  path = NEW(o->cx, Path);
  if (reads_fixed_field(o->program, var->value)) {
    Path *parent = path->parent = path_of(o, var->value->args[0]->var);
    if (!parent->fields) parent->fields = NEW_ARRAY(o->cx, Path *, MAX_FIELDS);
    Path **field = &parent->fields[field_read(var->value)];
    path = *field = *field ? *field : path;
  }
  g_hash_table_insert(o->paths, (void *)var, path);
  return path;
}

static bool is_within(const Path *path, const Path *outer) {
  while (path && path != outer) path = path->parent;
  return path;
}

static int order_of(const Opener *o, const void *binder) {
  return GPOINTER_TO_INT(g_hash_table_lookup(o->orders, binder));
}

static void pass_var(Var *var, void *data) {
  Opener *o = data;
  g_hash_table_insert(o->orders, var, GINT_TO_POINTER(++o->clock));
}

static const Var *root_of(Opener *o, const Var *var) {
  while (path_of(o, var)->parent) var = var->value->args[0]->var;
  return var;
}

// ---- Whether a record is dying ----

typedef struct {
  Opener *opener;
  const Path *path;
  const Var *root;
  const StructInfo *info;
  GPtrArray *labels; // already searched
  bool in_scope; // of the %open, so that fields can be taken from it
  int fuel; // negative once the record is found to be needed
} Search;

static bool needs_record(const Search *s, const Var *var) {
  const Path *path = path_of(s->opener, var);
  if (is_within(path, s->path))
    return path == s->path || (!s->in_scope && type_is_counted(var->type));
  // Any other borrowing from it, if it has already begun, cannot be redirected.
  return order_of(s->opener, var) && root_of(s->opener, var) != s->root &&
         set_has(((Holding *)var->scratch)->roots, s->root);
}

static void search(Expr **place, void *data);

static void search_beyond(Search *s, Expr *e) {
  bool in_scope = s->in_scope;
  s->in_scope = false;
  search(&e, s);
  s->in_scope = in_scope;
}

static void search(Expr **place, void *data) {
  Search *s = data;
  Opener *o = s->opener;
  Expr *e = *place;
  if (--s->fuel < 0) return;
  if (s->in_scope && reads_fixed_field(o->program, e) && record_read(e) == s->info &&
      path_of(o, e->args[0]->var) == s->path)
    return;
  if (e->kind == EXPR_VAR && needs_record(s, e->var)) s->fuel = -1;
  if (s->in_scope && e->kind == EXPR_FOR && e->loop.kernel) // its plan names variables
    return search_beyond(s, e);
  ir_children(e, search, s);
  if (e->kind != EXPR_JUMP || order_of(o, e->jump.label) < order_of(o, s->root) ||
      g_ptr_array_find(s->labels, e->jump.label, NULL))
    return;
  g_ptr_array_add(s->labels, e->jump.label);
  search_beyond(s, e->jump.label->body);
}

// Whether, from `rest` on, only the fields of the projection's operand are used.
static bool is_dying(Opener *o, const Expr *projection, Expr *rest) {
  const Var *record = projection->args[0]->var;
  g_autoptr(GPtrArray) labels = g_ptr_array_new();
  Search s = {o,    path_of(o, record), root_of(o, record), record_read(projection), labels,
              true, SEARCH_FUEL};
  search(&rest, &s);
  for (const Sequel *next = o->sequel; next && next->order > order_of(o, s.root);
       next = next->outer) {
    if (!next->body) return false;
    search_beyond(&s, next->body);
  }
  return s.fuel >= 0;
}

// ---- Rewriting ----

static Expr *with_var(Opener *o, const Expr *atom, Var *var) {
  Expr *copy = ir_var(o->cx, atom->at, var);
  copy->type = atom->type;
  return copy;
}

static Var *opened_field(Opener *o, Opening *opening, int index) {
  Var **field = &opening->fields[index];
  if (*field) return *field;
  const Expr *open = opening->let->let.value;
  *field = ir_new_var(o->cx, "field");
  (*field)->type = field_type(o->cx, o->program, open->args[0]->type, open->prim.info, index);
  return *field;
}

// The variable that now holds the value of `var`, which may have borrowed from an opened record.
static Var *current_var(Opener *o, Block *block, Var *var) {
  const Path *parent = path_of(o, var)->parent, *opened = parent;
  if (!parent || !type_is_counted(var->type)) return var;
  if (parent->opening) return opened_field(o, parent->opening, field_read(var->value));
  while (opened && !opened->opening) opened = opened->parent;
  if (!opened || opened->opening->order < order_of(o, var)) return var;
  Expr *again = arena_copy(o->cx, var->value, sizeof(Expr));
  Expr *record = with_var(o, again->args[0], current_var(o, block, again->args[0]->var));
  again->args = arena_copy(o->cx, &record, sizeof(Expr *));
  Var *copy = ir_new_var(o->cx, var->name);
  copy->type = var->type;
  block_bind(o->cx, block, copy, again);
  return copy;
}

// Opens the operand of a projection whose result is given away in `rest`, if that can pay.
static bool open_operand(Opener *o, Block *block, const Expr *projection, Expr *rest) {
  if (!reads_fixed_field(o->program, projection)) return false;
  Expr *record = projection->args[0];
  Path *path = path_of(o, record->var);
  if (path->opening) return true;
  // Data of no known shape are mostly only read, as a syntax tree is by an interpreter.
  const Holding *root = root_of(o, record->var)->scratch;
  if (!record_read(projection) && record->type->wild & KINDS_PAIR && !root->is_copied) return false;
  bool owns = path->parent ? open_operand(o, block, record->var->value, rest) : is_owned(record);
  if (!owns || !is_dying(o, projection, rest)) return false;
  Expr *operand = with_var(o, record, current_var(o, block, record->var));
  operand->type =
      type_restrict(o->cx, record->type, record_read(projection) ? KIND_STRUCT : KINDS_PAIR);
  Expr *open = ir_prim(o->cx, projection->at, PRIM_OPEN, ARGS(operand));
  open->prim.info = record_read(projection);
  Opening opening = {block_let(o->cx, block, NULL, open), ++o->clock, {0}, path, o->latest};
  o->latest = path->opening = arena_copy(o->cx, &opening, sizeof opening);
  return true;
}

static void finish_opening(Opener *o) {
  const Opening *opening = o->latest;
  Expr *open = opening->let->let.value;
  Var *vars[MAX_FIELDS];
  const Type *types[MAX_FIELDS];
  int count = 0;
  for (int i = 0; i < MAX_FIELDS; i++) {
    if (!opening->fields[i]) continue;
    open->prim.index |= 1 << i;
    vars[count] = opening->fields[i];
    types[count++] = opening->fields[i]->type;
  }
  open->type =
      count == 1
          ? types[0]
          : type_intern(o->cx, (Type){.kinds = KIND_VALUES, .value_count = count, .values = types});
  Params params = ir_params(o->cx, count, vars, NULL);
  opening->let->let.params = arena_copy(o->cx, &params, sizeof params);
  opening->path->opening = NULL;
  o->latest = opening->earlier;
}

static void open_for_operands(Opener *o, Block *block, const Expr *e, Expr *rest, bool is_lent) {
  if (!is_lent && type_is_counted(e->type))
    open_operand(o, block, e->kind == EXPR_VAR ? e->var->value : e, rest);
  for (int i = 0; i < e->arg_count; i++)
    if (consumes(e, i) && e->args[i]->kind == EXPR_VAR && type_is_counted(e->args[i]->type))
      open_operand(o, block, e->args[i]->var->value, rest);
}

static void visit(Opener *o, Expr **place);

static void visit_inside(Opener *o, Expr *e) {
  if (e->kind == EXPR_IF) {
    visit(o, &e->branch.then);
    visit(o, &e->branch.otherwise);
  } else if (e->kind == EXPR_JOIN) {
    g_hash_table_insert(o->orders, e->join.label, GINT_TO_POINTER(++o->clock));
    ir_binders(e, pass_var, o);
    visit(o, &e->join.scope);
    visit(o, &e->join.label->body);
  } else if (e->kind == EXPR_FOR && !(e->loop.kernel && e->loop.kernel->ordered)) {
    const Sequel again = {NULL, ++o->clock, o->sequel};
    o->sequel = &again;
    visit(o, &e->loop.body);
    o->sequel = again.outer;
  }
}

// `e` stays as it was, since its variable's path is read from it, unless it has parts.
static Expr *redirected(Opener *o, Block *block, Expr *e) {
  if (e->kind == EXPR_VAR) return with_var(o, e, current_var(o, block, e->var));
  if (reads_fixed_field(o->program, e)) {
    Opening *opening = path_of(o, e->args[0]->var)->opening;
    if (opening) return with_var(o, e, opened_field(o, opening, field_read(e)));
    e = arena_copy(o->cx, e, sizeof *e);
    e->args = arena_copy(o->cx, e->args, sizeof(Expr *));
  }
  for (int i = 0; i < e->arg_count; i++) e->args[i] = redirected(o, block, e->args[i]);
  return e;
}

static void visit_binding(Opener *o, Block *block, Expr *let) {
  const Var *var = ir_let_var(let);
  open_for_operands(o, block, let->let.value, let, !var || binds_borrowed(let));
  Expr *value = o->latest ? redirected(o, block, let->let.value) : let->let.value;
  const Sequel body = {let->let.body, ++o->clock, o->sequel};
  o->sequel = &body;
  visit_inside(o, value);
  o->sequel = body.outer;
  ir_binders(let, pass_var, o);
  bool is_replaced = var && path_of(o, var)->parent && value->kind == EXPR_VAR;
  if (!is_replaced || !type_is_counted(var->type)) block_let(o->cx, block, let->let.params, value);
}

static void visit(Opener *o, Expr **place) {
  Block block = {0};
  const Opening *outside = o->latest;
  Expr *e = *place;
  for (; e->kind == EXPR_LET; e = e->let.body) visit_binding(o, &block, e);
  open_for_operands(o, &block, e, e, false);
  if (o->latest) e = redirected(o, &block, e);
  visit_inside(o, e);
  *place = block_end(&block, e);
  while (o->latest != outside) finish_opening(o);
}

void open_dying_records(Ctx *cx, Program *program) {
  Opener o = {cx, program, arena_map(cx), arena_map(cx), 0, NULL, NULL};
  FOR_EACH (Function *, function, program->functions) {
    for (int i = 0; i < function->params.count; i++) pass_var(function->params.vars[i], &o);
    visit(&o, &function->body);
  }
}
