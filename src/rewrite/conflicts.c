// Questions about effects that have been worked out.
#include "rewrite/effects.h"

#include "rewrite/evident.h"

static bool touches(const Fx *fx, TouchKind how) {
  for (int i = 0; i < fx->touch_count; i++)
    if (fx->touches[i].how == how) return true;
  return false;
}

bool fx_may(const Fx *fx, unsigned bits) {
  return fx->bits & (bits | FX_UNKNOWN) || touches(fx, TOUCH_CALL);
}

bool fx_acts(const Fx *fx) {
  return fx_may(fx, FX_IO | FX_OPAQUE) || fx->writes || touches(fx, TOUCH_WRITE);
}

bool fx_is_pure(const Fx *fx) {
  return !fx_acts(fx) && !(fx->bits & FX_INPUT) && !fx->reads && !touches(fx, TOUCH_READ);
}

// Might `fx` write an object of these kinds that `var` holds? A NULL `var` stands for any.
static bool may_write(const Fx *fx, const Var *var, Kinds kinds, bool (*is_private)(const Var *)) {
  // An unknown procedure might be a closure over any variable.
  if (fx_may(fx, 0) || fx->writes & kinds) return true;
  for (const Touch *touch = fx->touches; touch < fx->touches + fx->touch_count; touch++) {
    if (touch->how != TOUCH_WRITE || !(touch->kinds & kinds)) continue;
    if (touch->var == var) return true;
    if (is_private(touch->var) || (var && is_private(var))) continue;
    if (!var || !is_fresh(var) || !is_fresh(touch->var)) return true;
  }
  return false;
}

bool fx_disturbs(const Fx *writer, const Fx *reader, bool (*is_private)(const Var *var)) {
  if (reader->reads && may_write(writer, NULL, reader->reads, is_private)) return true;
  for (const Touch *touch = reader->touches; touch < reader->touches + reader->touch_count; touch++)
    if (touch->how == TOUCH_READ && may_write(writer, touch->var, touch->kinds, is_private))
      return true;
  return false;
}

typedef struct {
  GHashTable *seen;
  bool found;
} SequenceSearch;

// Any of the prelude's own structs might be a sequence. What a stream makes for its own use never
// reaches the program.
static void find_active_sequence(Expr *e, void *data) {
  SequenceSearch *search = data;
  if (e->kind == EXPR_PRIM)
    search->found |= evident_kinds(e) == KIND_PORT ||
                     (e->prim.id == PRIM_STRUCT_NEW && e->prim.info->name[0] == '%');
  Lambda *callee = e->kind == EXPR_VAR ? e->var->library : NULL;
  if (callee && callee->role != ROLE_STREAM && g_hash_table_add(search->seen, callee))
    ir_walk(&(Expr){.kind = EXPR_LAMBDA, .lambda = callee}, find_active_sequence, search);
}

bool makes_active_sequences(Expr *program) {
  g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
  SequenceSearch search = {seen, false};
  ir_walk(program, find_active_sequence, &search);
  return search.found;
}
