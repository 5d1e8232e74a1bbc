// Splitting a LETREC into strongly connected components, by Tarjan's algorithm.
#include "rewrite/shape.h"

typedef struct Member Member;

typedef struct {
  Ctx *cx;
  Member *inside; // the member whose lambda is being walked, or NULL in the body
  GPtrArray *stack;
  int visited;
  Block result;
} Group;

struct Member {
  Group *group;
  Var *var;
  Expr *lambda;
  GSList *mentions;
  int order, lowest; // from 1, once visited
  bool on_stack;
};

static void emit_component(Group *group, guint start) {
  Ctx *cx = group->cx;
  Member **members = (Member **)group->stack->pdata + start;
  int count = (int)(group->stack->len - start);
  if (count == 1 && !g_slist_find(members[0]->mentions, members[0])) {
    block_bind(cx, &group->result, members[0]->var, members[0]->lambda);
  } else {
    Expr *letrec = ir_node(cx, EXPR_LETREC, members[0]->lambda->at, 0, NULL);
    letrec->letrec.count = count;
    letrec->letrec.vars = NEW_ARRAY(cx, Var *, count);
    letrec->letrec.lambdas = NEW_ARRAY(cx, Expr *, count);
    letrec->letrec.body = ir_void(cx);
    for (int i = 0; i < count; i++) {
      letrec->letrec.vars[i] = members[i]->var;
      letrec->letrec.lambdas[i] = members[i]->lambda;
    }
    block_splice(&group->result, letrec);
  }
  for (int i = 0; i < count; i++) members[i]->on_stack = false;
  g_ptr_array_set_size(group->stack, (gint)start);
}

static void connect_member(Member *member) {
  Group *group = member->group;
  guint start = group->stack->len;
  member->order = member->lowest = ++group->visited;
  member->on_stack = true;
  g_ptr_array_add(group->stack, member);
  for (const GSList *edge = member->mentions; edge; edge = edge->next) {
    Member *other = edge->data;
    if (!other->order) connect_member(other);
    if (other->on_stack) member->lowest = MIN(member->lowest, other->lowest);
  }
  if (member->lowest == member->order) emit_component(group, start);
}

static void split(Expr **slot, void *cx);

static void split_group(Ctx *cx, Expr **slot) {
  Expr *e = *slot;
  g_autoptr(GPtrArray) stack = g_ptr_array_new();
  Group group = {.cx = cx, .stack = stack};
  Member *members = NEW_ARRAY(cx, Member, e->letrec.count), *end = members + e->letrec.count;
  for (int i = 0; i < e->letrec.count; i++) {
    members[i] = (Member){&group, .var = e->letrec.vars[i], .lambda = e->letrec.lambdas[i]};
    members[i].var->scratch = &members[i];
  }
  for (group.inside = members; group.inside < end; group.inside++) split(&group.inside->lambda, cx);
  group.inside = NULL;
  split(&e->letrec.body, cx);
  for (Member *member = members; member < end; member++) {
    if (!member->order) connect_member(member);
    g_slist_free(member->mentions);
  }
  *slot = block_end(&group.result, e->letrec.body);
}

static void forget(Var *var, G_GNUC_UNUSED void *data) { var->scratch = NULL; }

static void split(Expr **slot, void *cx) {
  Expr *e = *slot;
  if (e->kind == EXPR_LETREC) {
    split_group(cx, slot);
  } else if (e->kind == EXPR_VAR) {
    Member *member = e->var->library ? NULL : e->var->scratch;
    Member *user = member ? member->group->inside : NULL;
    if (user) user->mentions = g_slist_prepend(user->mentions, member);
  } else {
    ir_binders(e, forget, NULL);
    ir_children(e, split, cx);
  }
}

void split_letrecs(Ctx *cx, Expr **e) { split(e, cx); }
