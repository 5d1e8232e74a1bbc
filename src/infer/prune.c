// Removes what inference did not reach, lists the functions that remain, and warns of calls that
// can only fail.
#include "infer/state.h"
#include "support/diagnostic.h"

typedef struct {
  Inference *in;
  GHashTable *doomed; // origin to a node there that always fails, or to NULL if any may succeed
  GPtrArray *origins; // the keys of `doomed`, in order
} Pruner;

static void prune_function(Pruner *p, Function *function);

static Expr *unreachable(const Pruner *p) {
  Expr *e = ir_prim(p->in->cx, NULL, PRIM_UNREACHABLE, 0, NULL);
  e->type = p->in->never;
  return e;
}

static int mistyped_operand(const Expr *e) {
  for (int i = 0; e->kind == EXPR_PRIM && i < e->arg_count; i++)
    if (!(e->args[i]->type->kinds & prim_param(prim_row(e->prim.id), i)->kinds)) return i;
  return -1;
}

static bool is_bad_call(const Expr *e) {
  if (e->kind != EXPR_CALL || e->call.named || e->call.spreads) return false;
  const Type *callee = e->args[0]->type;
  if (!callee->procedure) return !(callee->kinds & KIND_PROCEDURE);
  return !ir_clause_for(callee->procedure->lambda, e->arg_count - 2);
}

// Library code that was inlined has the user's origin too, but may fail only on paths never taken.
static bool is_as_written(const Expr *e) {
  if (!e->at || !e->at->name) return false;
  if (e->kind == EXPR_CALL) return !e->call.named;
  const char *name = prim_row(e->prim.id)->name;
  return g_str_equal(e->at->name, name + (*name == '%'));
}

static void note_outcome(Pruner *p, Expr *e) {
  if (!is_as_written(e)) return;
  bool fails = mistyped_operand(e) >= 0 || is_bad_call(e);
  bool is_first = !g_hash_table_contains(p->doomed, e->at);
  if (is_first) g_ptr_array_add(p->origins, (void *)e->at);
  if (is_first || !fails) g_hash_table_insert(p->doomed, (void *)e->at, fails ? e : NULL);
}

static void warn(Ctx *cx, const Expr *e) {
  int operand = mistyped_operand(e);
  Diagnostic *warning;
  if (operand >= 0) {
    Kinds expected = prim_param(prim_row(e->prim.id), operand)->kinds;
    warning = diag_warning(cx, e->at->span, "`%s` needs %s here, and can only get %s", e->at->name,
                           kinds_describe(cx, expected),
                           kinds_describe(cx, e->args[operand]->type->kinds));
  } else if (e->args[0]->type->procedure) {
    warning = diag_warning(cx, e->at->span, "`%s` does not take %d argument%s", e->at->name,
                           e->arg_count - 2, e->arg_count == 3 ? "" : "s");
  } else {
    warning = diag_warning(cx, e->at->span, "`%s` is %s, not a procedure", e->at->name,
                           kinds_describe(cx, e->args[0]->type->kinds));
  }
  if (e->at->hint) diag_hint(cx, warning, "%s", e->at->hint);
}

static bool is_reached(const Expr *e) {
  if (!e->type) return false;
  for (int i = 0; i < e->arg_count; i++)
    if (type_is_never(e->args[i]->type)) return false;
  return !ir_is_atom(e) || !type_is_never(e->type);
}

static Expr *prune_expr(Pruner *p, Expr *e);

static Expr *prune_chain(Pruner *p, Expr *e) {
  Block block = {0};
  while (e->kind == EXPR_LET && e->type) {
    Expr *let = e, *value = block_splice(&block, prune_expr(p, let->let.value));
    if (type_is_never(value->type) && value->kind == EXPR_CALL) {
      // As a tail call, runaway recursion would loop for ever instead of overflowing the stack.
      block_let(p->in->cx, &block, NULL, value);
      for (const Expr *later = let->let.body, *end = after_operands(let); later != end;
           later = later->let.body)
        block_let(p->in->cx, &block, later->let.value->kind == EXPR_CALL ? NULL : later->let.params,
                  prune_expr(p, later->let.value));
      value = unreachable(p);
    }
    if (type_is_never(value->type)) return block_end(&block, value);
    block_let(p->in->cx, &block, let->let.params, value);
    e = let->let.body;
  }
  return block_end(&block, e->kind == EXPR_LET ? unreachable(p) : prune_expr(p, e));
}

static Expr *prune_expr(Pruner *p, Expr *e) {
  if (!is_reached(e)) return unreachable(p);
  switch (e->kind) {
  case EXPR_VAR:
  case EXPR_CONST:
  case EXPR_JUMP: return e;
  case EXPR_PRIM: note_outcome(p, e); return e;
  case EXPR_CALL:
    note_outcome(p, e);
    prune_function(p, e->call.target);
    return e;
  case EXPR_IF:
    if (!(e->args[0]->type->kinds & KIND_FALSE)) return prune_expr(p, e->branch.then);
    if (e->args[0]->type->kinds == KIND_FALSE) return prune_expr(p, e->branch.otherwise);
    e->branch.then = prune_expr(p, e->branch.then);
    e->branch.otherwise = prune_expr(p, e->branch.otherwise);
    return e;
  case EXPR_LET: return prune_chain(p, e);
  case EXPR_JOIN:
    e->join.scope = prune_expr(p, e->join.scope);
    if (!e->join.label->body->type) return e->join.scope;
    e->join.label->body = prune_expr(p, e->join.label->body);
    return e;
  case EXPR_FOR: e->loop.body = prune_expr(p, e->loop.body); return e;
  case EXPR_LAMBDA:
  case EXPR_LETREC: break;
  }
  g_assert_not_reached();
}

static void prune_function(Pruner *p, Function *function) {
  if (function->result) return;
  function->result = instance_of(function)->result->type;
  function->body = prune_expr(p, function->body);
  g_ptr_array_add(p->in->program->functions, function);
}

void prune(Inference *in, Function *main) {
  Pruner p = {in, arena_map(in->cx), arena_list(in->cx)};
  prune_function(&p, main);
  FOR_EACH (const Origin *, at, p.origins) {
    const Expr *doomed = g_hash_table_lookup(p.doomed, at);
    if (doomed) warn(in->cx, doomed);
  }
}
