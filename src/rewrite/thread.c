// Jump threading. It turns
//
//   (let ([t (if a b #f)]) (if t X Y))
//
// into labels for X and Y that the arms jump to, so that inference sees which tests X depends on,
// and a pair that an arm returns only for X to take apart is never built.
#include "rewrite/evident.h"
#include "rewrite/shape.h"

typedef struct {
  Ctx *cx;
  bool changed;
} Threader;

typedef struct {
  Ctx *cx;
  GPtrArray *tails; // the places of the arms that give a value
  bool has_constant, has_list;
  Label *yes, *no;
} Branching;

static void note_tail(Expr **tail, void *data) {
  Branching *b = data;
  if ((*tail)->kind == EXPR_JUMP || never_returns(*tail)) return;
  b->has_constant |= (*tail)->kind == EXPR_CONST;
  b->has_list |= evident_length(*tail) >= 0 || ir_is_prim(*tail, PRIM_CONS);
  g_ptr_array_add(b->tails, tail);
}

static Expr *jump_with(const Branching *b, Label *label, const Expr *value) {
  Expr *copy = arena_copy(b->cx, value, sizeof *value);
  return new_jump(b->cx, value->at, label, label->params.count, &copy);
}

static void redirect(const Branching *b, Expr **tail) {
  Block block = {0};
  Kinds kinds = evident_kinds(*tail);
  Expr *value = block_atom(b->cx, &block, *tail);
  Expr *yes = jump_with(b, b->yes, value), *no = jump_with(b, b->no, value);
  Expr *branch = kinds == KIND_FALSE  ? no
                 : kinds & KIND_FALSE ? ir_if(b->cx, value->at, value, yes, no)
                                      : yes;
  *tail = block_end(&block, branch);
}

// `slot` holds the LET of the tested variable, and `test` the IF that follows it.
static bool thread(Ctx *cx, Expr **slot, Expr **test) {
  Expr *let = *slot, *branch = *test;
  g_autoptr(GPtrArray) tails = g_ptr_array_new();
  Branching b = {.cx = cx, .tails = tails};
  ir_tails(&let->let.value, note_tail, &b);
  if (!b.has_constant) return false;
  b.yes = new_label(cx, ir_let_var(let)->uses > 1 ? *let->let.params : (Params){0},
                    branch->branch.then);
  b.no = new_label(cx, (Params){0}, branch->branch.otherwise);
  for (guint i = 0; i < tails->len; i++) redirect(&b, tails->pdata[i]);
  *test = new_join(cx, b.no, new_join(cx, b.yes, let->let.value));
  *slot = let->let.body;
  return true;
}

// `slot` holds the LET of a list, and `call` the call that follows it and spreads that list.
static bool spread_in_arms(Ctx *cx, Expr **slot, Expr **call) {
  Expr *let = *slot;
  g_autoptr(GPtrArray) tails = g_ptr_array_new();
  Branching b = {.cx = cx, .tails = tails};
  ir_tails(&let->let.value, note_tail, &b);
  if (!b.has_list) return false;
  g_autoptr(GHashTable) renames = g_hash_table_new(NULL, NULL);
  FOR_EACH (Expr **, tail, tails) {
    Block block = {0};
    g_hash_table_insert(renames, ir_let_var(let), block_atom(cx, &block, *tail));
    *tail = block_end(&block, ir_clone(cx, *call, renames, NULL));
  }
  *call = let->let.value;
  *slot = let->let.body;
  return true;
}

static bool is_var(const Expr *atom, const Var *var) {
  return atom->kind == EXPR_VAR && atom->var == var;
}

static bool thread_let(Ctx *cx, Expr **slot) {
  Expr *let = *slot;
  const Var *var = ir_let_var(let);
  if (!var || (let->let.value->kind != EXPR_IF && let->let.value->kind != EXPR_JOIN)) return false;
  Expr **next = let->let.body->kind == EXPR_LET ? &let->let.body->let.value : &let->let.body;
  const Expr *user = *next;
  if (user->kind == EXPR_IF)
    return is_var(user->args[0], var) && var->uses == GPOINTER_TO_INT(var->scratch) &&
           thread(cx, slot, next);
  return user->kind == EXPR_CALL && user->call.spreads && var->uses == 1 &&
         is_var(user->args[user->arg_count - 1], var) && spread_in_arms(cx, slot, next);
}

static void forget(Var *var, G_GNUC_UNUSED void *data) {
  var->uses = 0;
  var->value = NULL;
  var->scratch = NULL;
}

// Counts uses as it goes. A tested variable's scratch is its count after its test's first arm.
static void visit(Expr **slot, void *data) {
  Threader *t = data;
  Expr *e = *slot;
  ir_binders(e, forget, NULL);
  if (e->kind == EXPR_VAR) e->var->uses++;
  if (e->kind == EXPR_IF && e->args[0]->kind == EXPR_VAR && e->args[0]->var->uses == 0) {
    Var *tested = e->args[0]->var;
    tested->uses++;
    visit(&e->branch.then, t);
    tested->scratch = GINT_TO_POINTER(tested->uses);
    visit(&e->branch.otherwise, t);
    return;
  }
  ir_children(e, visit, t);
  if (e->kind == EXPR_LET) t->changed |= thread_let(t->cx, slot);
}

bool thread_tests(Ctx *cx, Expr **e) {
  Threader t = {.cx = cx};
  visit(e, &t);
  return t.changed;
}
