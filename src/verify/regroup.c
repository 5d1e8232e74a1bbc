// Changes the sinks of folds by what the solver says of their operators.
//
// A law holds only for values of some shape, so the new sink tests for that shape. Either inference
// settles the tests, and what is left is a reduction, or the fold runs in order as it did.
#include "normalize/normalize.h"
#include "rewrite/evident.h"
#include "rewrite/trace.h"
#include "support/diagnostic.h"
#include "verify/operators.h"

// ---- Tests of shape ----

static Expr *copy(Ctx *cx, const Expr *atom) { return arena_copy(cx, atom, sizeof *atom); }

static Expr *is_kind(Ctx *cx, const Expr *atom, Kinds kinds) {
  Expr *test = ir_prim(cx, NULL, PRIM_IS, ARGS(copy(cx, atom)));
  test->prim.index = (int)kinds;
  return test;
}

static Expr *branch(Ctx *cx, Expr *test, Expr *then, bool otherwise) {
  Block block = {0};
  Expr *atom = block_atom(cx, &block, test);
  return block_end(&block, ir_if(cx, NULL, atom, then, ir_bool(cx, otherwise)));
}

static Expr *shape_test(Ctx *cx, const Expr *atom, const Shape *shape);

static Expr *part_test(Ctx *cx, const Expr *whole, const Shape *shape, int i) {
  Expr *part = NULL;
  if (shape->form == SHAPE_VECTOR) {
    part = ir_prim(cx, NULL, PRIM_VECTOR_REF, ARGS(copy(cx, whole), ir_int(cx, i)));
  } else if (shape->form == SHAPE_PAIR) {
    part = ir_prim(cx, NULL, i ? PRIM_CDR : PRIM_CAR, ARGS(copy(cx, whole)));
  } else {
    part = ir_prim(cx, NULL, PRIM_STRUCT_REF, ARGS(copy(cx, whole)));
    part->prim.info = shape->info;
    part->prim.index = i;
  }
  Block block = {0};
  Expr *atom = block_atom(cx, &block, part);
  Expr *test = block_end(&block, shape_test(cx, atom, &shape->parts[i]));
  if (shape->form != SHAPE_VECTOR) return test;
  Block guard = {0};
  Expr *length =
      block_atom(cx, &guard, ir_prim(cx, NULL, PRIM_VECTOR_LENGTH, ARGS(copy(cx, whole))));
  return block_end(
      &guard, branch(cx, ir_prim(cx, NULL, PRIM_LESS, ARGS(ir_int(cx, i), length)), test, true));
}

static Expr *shape_test(Ctx *cx, const Expr *atom, const Shape *shape) {
  if (shape->form == SHAPE_LEAF) return is_kind(cx, atom, shape->kinds);
  Expr *parts = ir_bool(cx, true);
  for (int i = shape->count; i-- > 0;)
    parts = branch(cx, part_test(cx, atom, shape, i), parts, false);
  if (shape->form != SHAPE_STRUCT)
    return branch(cx, is_kind(cx, atom, shape->form == SHAPE_PAIR ? KINDS_PAIR : KIND_VECTOR),
                  parts, false);
  Expr *test = ir_prim(cx, NULL, PRIM_STRUCT_IS, ARGS(copy(cx, atom)));
  test->prim.info = shape->info;
  return branch(cx, test, parts, false);
}

static Expr *shape_predicate(Ctx *cx, const Shape *shape) {
  Var *x = ir_new_var(cx, "x");
  return ir_lambda(cx, NULL, NULL, ir_params(cx, 1, &x, NULL),
                   shape_test(cx, ir_var(cx, NULL, x), shape));
}

static Expr *primitive_procedure(Ctx *cx, const char *name) {
  PrimId id = PRIM_ADD;
  prim_named(name, &id);
  Var *vars[] = {ir_new_var(cx, "a"), ir_new_var(cx, "b")};
  Expr *body = ir_prim(cx, NULL, id, ARGS(ir_var(cx, NULL, vars[0]), ir_var(cx, NULL, vars[1])));
  return ir_lambda(cx, NULL, NULL, ir_params(cx, 2, vars, NULL), body);
}

// ---- Folds ----

static const char *operator_name(const Expr *procedure) {
  const char *name = evident_lambda(procedure)->name;
  return name ? name : "λ";
}

static void call_instead(Ctx *cx, Expr *call, const char *name) {
  call->args[0] = ir_var(cx, call->args[0]->at, prelude_function(cx, name));
}

// Does it only give the total to one primitive? The kernel planner knows those.
static bool is_plain_step(const Clause *clause) {
  const Var *total = clause->params.vars[1];
  const Expr *last = clause->body;
  while (last->kind == EXPR_LET) last = last->let.body;
  for (int i = 0; last->kind == EXPR_PRIM && total->uses == 1 && i < last->arg_count; i++)
    if (last->args[i]->kind == EXPR_VAR && last->args[i]->var == total) return true;
  return false;
}

static void trace_verdict(Ctx *cx, const Expr *call, const Laws *laws) {
  const char *name = operator_name(call->args[1]);
  if (laws->associative == LAW_PROVED)
    trace_rewrite(cx, call->at, "regroup-fold", name,
                  arena_printf(cx, "proved associative%s on integers%s%s",
                               laws->is_commutative ? " and commutative" : "",
                               laws->primitive ? ", and equal to " : "",
                               laws->primitive ? laws->primitive + (*laws->primitive == '%') : ""));
  else if (laws->associative == LAW_REFUTED)
    trace_missed(
        cx, call->at,
        arena_printf(cx, "not regrouped: `%s` is not associative: %s", name, laws->counterexample),
        NULL);
  else
    trace_missed(
        cx, call->at,
        arena_printf(cx, "not regrouped: the solver could not show that `%s` is associative", name),
        "if it is, use `reduce`");
}

static void regroup_fold(Ctx *cx, Expr *call, Block *before) {
  const Clause *clause = ir_clause_for(evident_lambda(call->args[1]), 2);
  if (call->args[1]->var->library || clause->params.count != 2 || is_plain_step(clause)) return;
  Laws laws = find_laws(cx, call->args[1], false);
  trace_verdict(cx, call, &laws);
  if (laws.associative != LAW_PROVED) return;
  Expr **args = call->args;
  if (laws.primitive && !(laws.starts_anywhere && evident_kinds(args[2]) == KIND_FLOAT)) {
    Expr *primitive = block_atom(cx, before, primitive_procedure(cx, laws.primitive));
    *call = *ir_call(cx, call->at, ARGS(args[0], primitive, args[1], args[2], args[3]));
    call_instead(cx, call, "%stream-fold-as");
    return;
  }
  Expr *fits = block_atom(cx, before, shape_predicate(cx, &laws.shape));
  Expr *starts = laws.starts_anywhere
                     ? ir_bool(cx, true)
                     : block_atom(cx, before, shape_test(cx, args[2], &laws.shape));
  *call = *ir_call(cx, call->at, ARGS(args[0], fits, starts, args[1], args[2], args[3]));
  call_instead(cx, call, "%stream-fold-regrouped");
}

static void check_promise(Ctx *cx, Expr *call, const char *in_order) {
  Laws laws = find_laws(cx, call->args[1], true);
  if (laws.associative != LAW_REFUTED) return;
  call_instead(cx, call, in_order);
  trace_verdict(cx, call, &laws);
  if (!call->at) return;
  Diagnostic *warning =
      diag_warning(cx, call->at->span, "`%s` is not associative, so this runs in order",
                   operator_name(call->args[1]));
  diag_hint(cx, warning, "%s", laws.counterexample);
}

static void visit_call(Ctx *cx, Expr *call, Block *before) {
  const Lambda *procedure = library_callee(call) && call->arg_count == 4 && !call->call.spreads
                                ? evident_lambda(call->args[1])
                                : NULL;
  if (!procedure || !ir_clause_for(procedure, 2)) return;
  const char *name = call->args[0]->var->name;
  if (g_str_equal(name, "%stream-fold")) regroup_fold(cx, call, before);
  if (g_str_equal(name, "%stream-reduce")) check_promise(cx, call, "%stream-reduce-in-order");
  if (g_str_equal(name, "%stream-scan")) check_promise(cx, call, "%stream-scan-in-order");
}

static void visit(Expr **slot, void *cx) {
  Expr *e = *slot;
  Block before = {0};
  if (e->kind != EXPR_LET) {
    ir_children(e, visit, cx);
    visit_call(cx, e, &before);
  } else {
    ir_children(e->let.value, visit, cx);
    visit(&e->let.body, cx);
    visit_call(cx, e->let.value, &before);
  }
  *slot = block_end(&before, e);
}

Expr *regroup_folds(Ctx *cx, Expr *program) {
  ir_count_uses(program);
  visit(&program, cx);
  return program;
}
