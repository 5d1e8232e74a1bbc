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
  bool has_constant;
  Label *yes, *no;
} Branching;

static void note_tail(Expr **tail, void *data) {
  Branching *b = data;
  if ((*tail)->kind == EXPR_JUMP || never_returns(*tail)) return;
  b->has_constant |= (*tail)->kind == EXPR_CONST;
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

// The place of the IF that tests the variable of `let` next, or NULL.
static Expr **following_test(Expr *let) {
  if (let->kind != EXPR_LET || !ir_let_var(let)) return NULL;
  if (let->let.value->kind != EXPR_IF && let->let.value->kind != EXPR_JOIN) return NULL;
  Expr **next = let->let.body->kind == EXPR_LET ? &let->let.body->let.value : &let->let.body;
  if ((*next)->kind != EXPR_IF) return NULL;
  const Expr *tested = (*next)->args[0];
  return tested->kind == EXPR_VAR && tested->var == ir_let_var(let) ? next : NULL;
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
  Expr **test = following_test(e);
  if (test && ir_let_var(e)->uses == GPOINTER_TO_INT(ir_let_var(e)->scratch))
    t->changed |= thread(t->cx, slot, test);
}

bool thread_tests(Ctx *cx, Expr **e) {
  Threader t = {.cx = cx};
  visit(e, &t);
  return t.changed;
}
