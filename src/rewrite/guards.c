// The questions that a rule may ask, and the one check on reordering effects.
#include "rewrite/engine.h"

static const char keep_pure[] = "keep output and assignment in the last stage of the pipeline";

static const Obstacle might_be_port = {
    "it walks a sequence that might be a port, which has to be read to its end first",
    "name the kind of sequence, as with `in-list` or `in-vector`"};

static bool is_private(const Var *var) {
  const Binding *binding = var->scratch;
  return ir_is_prim(var->value, PRIM_BOX) && binding->accesses == var->uses;
}

static Obstacle action_obstacle(const Fx *fx) {
  if (fx_may(fx, 0))
    return (Obstacle){"it calls a procedure that is not known here, which might have effects",
                      "pass the function by name, or write the pipeline where it is known"};
  if (fx->bits & FX_IO)
    return (Obstacle){"it does input or output, which must end before what follows begins",
                      keep_pure};
  if (fx->bits & FX_OPAQUE)
    return (Obstacle){"it calls `black-box`, which is ordered like an effect",
                      "apply `black-box` to the pipeline's input or result"};
  if (fx_acts(fx))
    return (Obstacle){"it changes a variable or object from outside the pipeline", keep_pure};
  return (Obstacle){0};
}

// Failures may come in any order, and black-box only hides values.
Obstacle reordering_obstacle(const Fx *moved, const Fx *other) {
  bool other_is_silent = fx_is_pure(other) && !(other->bits & (FX_FAIL | FX_RAISE));
  if (fx_acts(moved)) return other_is_silent ? (Obstacle){0} : action_obstacle(moved);
  if (moved->bits & (FX_FAIL | FX_RAISE | FX_INPUT) && fx_may(other, FX_IO))
    return (Obstacle){"it might fail, and there may be output before its result is used",
                      "use the list before any other input or output"};
  if (moved->bits & other->bits & FX_INPUT) return might_be_port;
  if (fx_disturbs(other, moved, is_private))
    return (Obstacle){"it reads something that may change before its result is used",
                      "use the list before the assignment"};
  return (Obstacle){0};
}

static const Fx *statement_effects(Engine *engine, Statement *statement) {
  if (!statement->fx) {
    statement->fx = NEW(engine->cx, Fx);
    add_effects(engine->analyser, statement->fx, statement->let->let.value);
  }
  return statement->fx;
}

// The failure of an element that nothing demands may be dropped, but no other.
Obstacle moving_obstacle(Engine *engine, const Var *var) {
  const Binding *binding = var->scratch;
  if (var->uses > 1)
    return (Obstacle){arena_printf(engine->cx, "its result is used %d times", var->uses),
                      "if the elements are cheap, compute them again for each use"};
  if (binding->region != engine->region)
    return (Obstacle){"its result is used inside a loop or another function",
                      "build it where it is used, if it is used only once"};
  if (call_role(var->value) == ROLE_STREAM) return (Obstacle){0};
  Statement *path = &g_array_index(engine->path, Statement, 0);
  const Fx *moved = statement_effects(engine, &path[binding->position]);
  unsigned kept = call_role(var->value) == ROLE_PLAIN ? FX_FAIL | FX_RAISE : FX_RAISE | FX_INPUT;
  if (binding->branch != engine->branch && (fx_acts(moved) || moved->bits & kept))
    return (Obstacle){"it has effects or may raise an error, and only one branch uses its result",
                      "build the list inside that branch"};
  Obstacle obstacle = {0};
  for (guint i = binding->position + 1; i < engine->path->len && !obstacle.reason; i++)
    obstacle = reordering_obstacle(moved, statement_effects(engine, &path[i]));
  return obstacle;
}

// ---- can-delay? ----

// The elements may be made in turn with the work of a later stage, its output too.
static Obstacle stage_obstacle(Engine *engine, const Fx *delayed, Expr *stage, const Var *source) {
  const Lambda *callee = library_callee(stage);
  Fx fx = {0};
  if (callee && callee->role != ROLE_OPERATION)
    add_stage_effects(engine->analyser, &fx, stage, source);
  if (delayed->bits & FX_RAISE && ((callee && callee->stops) || fx_may(&fx, FX_EXIT)))
    return (Obstacle){"it may raise an error for an element that a later stage would not ask for",
                      "check the elements after the stage that stops early"};
  if (delayed->bits & FX_INPUT && ((callee && callee->stops) || fx_may(&fx, FX_INPUT | FX_IO)))
    return might_be_port;
  if (fx_disturbs(&fx, delayed, is_private))
    return (Obstacle){"it reads something that a later stage may change",
                      "have the later stage write to another object"};
  return (Obstacle){0};
}

static const Obstacle untraceable = {"the loop that would consume it could not be found", NULL};

typedef struct {
  Expr *call, *let;
} Consumer;

// Finds the call that takes the variable of `let`, checking the statements on the way.
static Obstacle find_consumer(Engine *engine, const Fx *delayed, const Expr *let, Consumer *found) {
  const Var *var = ir_let_var(let);
  if (!var || var->uses != 1) return untraceable;
  for (Expr *e = let->let.body;; e = e->kind == EXPR_LET ? e->let.body : e->letrec.body) {
    if (e->kind == EXPR_LETREC) continue;
    *found = e->kind == EXPR_LET ? (Consumer){e->let.value, e} : (Consumer){e, NULL};
    if (takes_operand(found->call, var)) {
      Role role = call_role(found->call);
      return role == ROLE_STREAM || role == ROLE_SINK ? (Obstacle){0} : untraceable;
    }
    if (!found->let) return untraceable;
    if (!delayed) continue;
    Fx between = {0};
    add_provisional_effects(engine->analyser, &between, found->call);
    Obstacle obstacle = reordering_obstacle(delayed, &between);
    if (obstacle.reason) return obstacle;
  }
}

// Follows the root's stream to the sink that runs it. A stream that a lambda returns is run at
// once by the stage that the lambda is given to.
static Obstacle delay_obstacle(Engine *engine, const Match *match, const Fx *delayed,
                               bool counts_root) {
  Consumer stage = {match->root, match->let};
  const Var *source = match->absorbed->len ? match->absorbed->pdata[0] : NULL;
  const Enclosing *enclosing = engine->returns_from;
  for (bool has_left = false;;) {
    Obstacle obstacle = {0};
    if (counts_root || stage.call != match->root)
      obstacle = stage_obstacle(engine, delayed, stage.call, source);
    if (obstacle.reason || call_role(stage.call) != ROLE_STREAM) return obstacle;
    const Expr *let = stage.let;
    if (!let) {
      if (!enclosing || !enclosing->let) return untraceable;
      let = enclosing->let;
      enclosing = enclosing->outer;
      has_left = true;
    }
    obstacle = find_consumer(engine, has_left ? NULL : delayed, let, &stage);
    if (obstacle.reason) return obstacle;
    source = ir_let_var(let);
  }
}

static Fx latent_effects(Engine *engine, Expr *atom) {
  Fx fx = {0};
  add_latent_effects(engine->analyser, &fx, atom);
  return fx;
}

static bool can_delay(Engine *engine, Match *match, Expr *stream) {
  Fx fx = latent_effects(engine, stream);
  match->obstacle = fx_acts(&fx) ? action_obstacle(&fx) : delay_obstacle(engine, match, &fx, true);
  return !match->obstacle.reason;
}

// The root reads a port. Whatever would show a late error would also show an early read.
static bool can_read_ahead(Engine *engine, Match *match, G_GNUC_UNUSED Expr *port) {
  return !delay_obstacle(engine, match, &(Fx){.bits = FX_INPUT | FX_RAISE}, false).reason;
}

// ---- The other guards ----

static bool is_pure(Engine *engine, Match *match, Expr *atom) {
  Fx fx = latent_effects(engine, atom);
  if (fx_is_pure(&fx)) return true;
  match->obstacle = fx_acts(&fx)         ? action_obstacle(&fx)
                    : fx.bits & FX_INPUT ? might_be_port
                                         : (Obstacle){"it reads something that can change", NULL};
  return false;
}

static bool can_skip(Engine *engine, Match *match, Expr *atom) {
  Fx fx = latent_effects(engine, atom);
  if (fx_acts(&fx) || fx.bits & FX_INPUT) return is_pure(engine, match, atom); // which says why not
  if (!(fx.bits & FX_RAISE)) return true;
  match->obstacle = (Obstacle){"it may raise an error for an element that is not needed",
                               "check only the elements that are used"};
  return false;
}

static bool is_total(Engine *engine, Match *match, Expr *atom) {
  return can_skip(engine, match, atom) && !(latent_effects(engine, atom).bits & FX_FAIL);
}

static bool is_constant(G_GNUC_UNUSED Engine *engine, G_GNUC_UNUSED Match *match, Expr *atom) {
  return atom->kind == EXPR_CONST;
}

static bool is_integer(G_GNUC_UNUSED Engine *engine, G_GNUC_UNUSED Match *match, Expr *atom) {
  return ir_is_int(atom, &(int64_t){0});
}

static bool is_collected(G_GNUC_UNUSED Engine *engine, G_GNUC_UNUSED Match *match, Expr *atom) {
  Role role = call_role(evident_value(atom));
  return role == ROLE_SINK || role == ROLE_OPERATION;
}

static bool calls(const Expr *e, const char *name) {
  return library_callee(e) && g_str_equal(e->args[0]->var->name, name);
}

// `append` and `drop` end with whatever their last list ends with.
static bool is_proper(Engine *engine, Match *match, Expr *stream) {
  const Expr *call = evident_value(stream);
  if (calls(call, "%stream-append") || calls(call, "%stream-drop"))
    return is_proper(engine, match, call->args[2]);
  return !calls(call, "%stream");
}

static const struct {
  const char *name;
  Guard *holds;
} guards[] = {
    {"can-read-ahead?", can_read_ahead},
    {"can-delay?", can_delay},
    {"pure?", is_pure},
    {"can-skip?", can_skip},
    {"integer-constant?", is_integer},
    {"collected?", is_collected},
    {"constant?", is_constant},
    {"proper?", is_proper},
    {"total?", is_total},
};

Guard *guard_named(const char *name) {
  for (size_t i = 0; i < G_N_ELEMENTS(guards); i++)
    if (g_str_equal(guards[i].name, name)) return guards[i].holds;
  return NULL;
}

bool guard_holds(Engine *engine, Match *match, const Datum *guard) {
  const Datum **items = guard->list.items;
  if (is_symbol(items[0], "not")) return !guard_holds(engine, match, items[1]);
  if (is_symbol(items[0], "and") || is_symbol(items[0], "or")) {
    bool decisive = is_symbol(items[0], "or");
    for (int i = 1; i < guard->list.count; i++)
      if (guard_holds(engine, match, items[i]) == decisive) return decisive;
    return !decisive;
  }
  Guard *holds = guard_named(items[0]->symbol.name);
  for (guint i = 0; i < match->captures->len; i++) {
    const Capture *capture = &g_array_index(match->captures, Capture, i);
    if (capture->name == items[1]->symbol.name && !holds(engine, match, capture->atom))
      return false;
  }
  return true;
}
