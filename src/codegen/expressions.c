// Control flow and bindings, in scalar code.
#include "codegen/emit.h"

void bind_var(Gen *g, const Var *var, Val v) {
  g_hash_table_insert(g->frame->values, (void *)var, arena_copy(g->cx, &v, sizeof v));
}

Val var_value(Gen *g, const Var *var) {
  const Val *v = g_hash_table_lookup(g->frame->values, var);
  g_assert(v);
  return *v;
}

bool is_bound(Gen *g, const Var *var) { return g_hash_table_contains(g->frame->values, var); }

Val emit_atom(Gen *g, const Expr *atom) {
  if (atom->kind == EXPR_CONST) return emit_constant(g, atom->constant, atom->type);
  return atom->var->is_slot ? var_value(g, atom->var)
                            : convert(g, var_value(g, atom->var), atom->type);
}

static Val *emit_operands(Gen *g, const Expr *e) {
  Val *values = NEW_ARRAY(g->cx, Val, e->arg_count);
  for (int i = 0; i < e->arg_count; i++) values[i] = emit_atom(g, e->args[i]);
  return values;
}

// ---- Multiple values ----

static Val boxed_values_list(Gen *g, Val boxed) {
  return load_place(g, field_place(g, as_pointer(g, boxed), 0), type_of(g->cx, KINDS_LIST));
}

static Ref value_count(Gen *g, Val v) {
  if (!(v.type->kinds & KIND_VALUES)) return integer(g->i64, 1);
  if (type_is_tuple(v.type)) return integer(g->i64, v.type->value_count);
  Merge count = merge_of(g, type_of(g->cx, KINDS_INT));
  BasicBlock single = when(g, has_kinds(g, v, KIND_VALUES), EVEN_ODDS);
  merge_add(g, &count, val_of(g, KINDS_INT, list_length(g, boxed_values_list(g, v))));
  enter(g, single);
  merge_add(g, &count, val_of(g, KINDS_INT, integer(g->i64, 1)));
  return merge_end(g, &count).bits;
}

static Val list_of(Gen *g, int count, const Val *items) {
  Val list = val_of(g, KIND_NULL, NULL);
  while (count--) list = emit_cons(g, items[count], list, type_of(g->cx, KIND_LIST));
  return list;
}

static Val values_to_list(Gen *g, Val v, const Type *type) {
  if (type_is_tuple(v.type)) return convert(g, list_of(g, v.type->value_count, v.items), type);
  Merge merge = merge_of(g, type);
  if (v.type->kinds & KIND_VALUES) {
    BasicBlock single = when(g, has_kinds(g, v, KIND_VALUES), EVEN_ODDS);
    Val list = boxed_values_list(g, v);
    retain(g, list);
    release(g, v);
    merge_add(g, &merge, list);
    enter(g, single);
  }
  merge_add(g, &merge, list_of(g, 1, &v));
  return merge_end(g, &merge);
}

// The wrong number of values is no fault of the function or variable that gave them.
static const Origin *without_name(Ctx *cx, const Origin *at) {
  return at ? arena_copy(cx, &(Origin){.span = at->span}, sizeof *at) : NULL;
}

// Returns false if `v` cannot have as many values as there are variables.
static bool bind_values(Gen *g, const Expr *let, Val v) {
  const Params *params = let->let.params;
  const Type *types[params->count + 1];
  bool possible = params->count || (v.type->kinds & KIND_VALUES && v.type->value_count <= 0);
  for (int i = 0; i < params->count; i++)
    possible &= !type_is_never(types[i] = params->vars[i]->type);
  // Only a variable that reference counting made holds several values.
  if (params->count != 1 || (v.type->kinds & KIND_VALUES && !(types[0]->kinds & KIND_VALUES))) {
    Ref count = value_count(g, v);
    BasicBlock passed = unless(g, compare_with(g, LLVMIntEQ, count, params->count));
    report_failure(g, without_name(g->cx, let->let.value->at), "weft_fail_values",
                   REFS(like(count, params->count), count));
    enter(g, passed);
  }
  if (!possible) return false;
  if (params->count == 1) {
    bind_var(g, params->vars[0], convert(g, v, types[0]));
    return true;
  }
  v = convert(
      g, v,
      type_intern(g->cx,
                  (Type){.kinds = KIND_VALUES, .value_count = params->count, .values = types}));
  for (int i = 0; i < params->count; i++) bind_var(g, params->vars[i], v.items[i]);
  return true;
}

bool emit_let(Gen *g, const Expr *let) {
  const Params *params = let->let.params;
  Var *var = ir_let_var(let);
  if (var && var->is_slot) {
    bind_slot(g, var, emit_atom(g, let->let.value->args[0]));
    return true;
  }
  Val v = emit_value(g, let->let.value);
  if (type_is_never(v.type)) return false;
  if (!params)
    release(g, v);
  else if (params->rest)
    bind_var(g, params->rest, values_to_list(g, v, params->rest->type));
  else
    return bind_values(g, let, v);
  return true;
}

// ---- Control ----

Ref emit_scalar_iteration(Gen *g, const Expr *loop, Ref index) {
  bind_var(g, loop->loop.index, val_of(g, KINDS_INT, index));
  Frame outside = *g->frame;
  g->frame->runs_once = g->frame->may_split = false;
  Val result = emit_value(g, loop->loop.body);
  *g->frame = outside;
  Ref goes_on = is_true(g, result);
  release(g, result);
  return goes_on;
}

Ref emit_scalar_loop(Gen *g, const Expr *loop, Ref start, Ref end) {
  if (emit_sifted_loop(g, loop, start, end)) return integer(g->i1, true);
  GPtrArray *cursors = open_cursors(g, loop, start);
  Merge finished = merge_of(g, type_of(g->cx, KINDS_BOOL));
  BasicBlock before = current_block(g), head = new_block(g);
  continue_in(g, head);
  bool descending = loop->loop.descending;
  Ref position = phi(g, descending ? end : start, before);
  BasicBlock done = when(g,
                         descending ? compare(g, LLVMIntSGT, position, start)
                                    : compare(g, LLVMIntSLT, position, end),
                         EVEN_ODDS);
  Ref next = LLVMBuildNSWAdd(g->builder, position, like(position, descending ? -1 : 1), "");
  BasicBlock stopped =
      when(g, emit_scalar_iteration(g, loop, descending ? next : position), EVEN_ODDS);
  advance_cursors(g, cursors);
  phi_add(g, position, next);
  jump(g, head);
  enter(g, stopped);
  merge_add(g, &finished, val_of(g, KIND_FALSE, NULL));
  enter(g, done);
  merge_add(g, &finished, val_of(g, KIND_TRUE, NULL));
  Val outcome = merge_end(g, &finished);
  close_cursors(g, cursors);
  return is_true(g, outcome);
}

static Val emit_for(Gen *g, const Expr *e) {
  Ref count = as_int(g, check_kinds(g, e->at, emit_atom(g, e->args[0]), KINDS_INT));
  Ref finished =
      e->loop.kernel ? emit_kernel(g, e, count) : emit_scalar_loop(g, e, like(count, 0), count);
  return convert(g, val_bool(g, finished), e->type);
}

static void emit_into(Gen *g, const Expr *e, Merge *result, bool is_tail);

Merge merge_for_label(Gen *g, const Label *label) {
  int count = label->params.count;
  Merge target = {.count = count, .types = NEW_ARRAY(g->cx, const Type *, count)};
  for (int i = 0; i < count; i++) target.types[i] = label->params.vars[i]->type;
  return target;
}

bool enter_label(Gen *g, const Label *label, Merge *target) {
  if (!target->block) return false;
  Val values[target->count + 1];
  merge_enter(g, target, values);
  for (int i = 0; i < target->count; i++) bind_var(g, label->params.vars[i], values[i]);
  return true;
}

static void emit_join(Gen *g, const Expr *e, Merge *result, bool is_tail) {
  const Label *label = e->join.label;
  Merge target = merge_for_label(g, label);
  g_hash_table_insert(g->frame->targets, (void *)label, &target);
  emit_into(g, e->join.scope, result, is_tail);
  if (!enter_label(g, label, &target)) return;
  bool runs_once = g->frame->runs_once;
  g->frame->runs_once &= !label->is_loop;
  emit_into(g, label->body, result, is_tail);
  g->frame->runs_once = runs_once;
}

static bool is_cycle_call(const Gen *g, const Expr *e) {
  int cycle = g->frame->function->tail_cycle;
  return e->kind == EXPR_CALL && cycle && e->call.target->tail_cycle == cycle;
}

static bool is_staged(const Gen *g, const Expr *e) {
  return g->frame->staging && g->frame->staging->ordered == e;
}

// Ends the current block on every path.
static void emit_into(Gen *g, const Expr *e, Merge *result, bool is_tail) {
  e = emit_long_chain(g, e);
  while (e && e->kind == EXPR_LET && !is_staged(g, e)) e = emit_let(g, e) ? e->let.body : NULL;
  if (!e) {
    LLVMBuildUnreachable(g->builder);
  } else if (is_staged(g, e)) {
    merge_add(g, result, emit_staging(g));
  } else if (e->kind == EXPR_IF) {
    BasicBlock otherwise = when(g, is_true(g, emit_atom(g, e->args[0])), EVEN_ODDS);
    emit_into(g, e->branch.then, result, is_tail);
    enter(g, otherwise);
    emit_into(g, e->branch.otherwise, result, is_tail);
  } else if (e->kind == EXPR_JOIN) {
    emit_join(g, e, result, is_tail);
  } else if (e->kind == EXPR_JUMP) {
    merge_add_all(g, g_hash_table_lookup(g->frame->targets, e->jump.label), emit_operands(g, e));
  } else if (is_tail && is_cycle_call(g, e)) {
    set_line(g, e->at);
    emit_tail_call(g, e->call.target, emit_operands(g, e));
  } else {
    merge_add(g, result, emit_value(g, e));
  }
}

void emit_body(Gen *g, const Expr *body, Merge *result) { emit_into(g, body, result, true); }

Val emit_value(Gen *g, const Expr *e) {
  if (is_staged(g, e)) return emit_staging(g);
  if (!ir_is_atom(e)) set_line(g, e->at);
  switch (e->kind) {
  case EXPR_VAR:
  case EXPR_CONST: return emit_atom(g, e);
  case EXPR_PRIM: return emit_prim(g, e);
  case EXPR_CALL:
    if (closes_cycle(g, e->call.target)) set_site(g, e->at); // where a stack overflow is reported
    return emit_call(g, e->call.target, emit_operands(g, e), e->type);
  case EXPR_FOR: return emit_for(g, e);
  case EXPR_IF:
  case EXPR_LET:
  case EXPR_JOIN:
  case EXPR_JUMP: {
    Merge result = merge_of(g, ir_type(e));
    emit_into(g, e, &result, false);
    return merge_end(g, &result);
  }
  case EXPR_LAMBDA:
  case EXPR_LETREC: break;
  }
  g_assert_not_reached();
}
