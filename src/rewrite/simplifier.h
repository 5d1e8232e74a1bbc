// What the parts of the simplifier share.
//
// The input is only read. A frame maps its variables to atoms of the output, and a lambda waits as
// a closure over its frame until it is called, when it may be inlined, or until its block ends,
// when it is simplified for itself if anything still refers to it. An output variable's `value` is
// what it is bound to, its `scratch` is its closure, and its `uses` are counted as blocks end.
#pragma once

#include "rewrite/evident.h"
#include "rewrite/shape.h"
#include "rewrite/simplify.h"
#include "rewrite/survey.h"

enum { LONGEST_UNROLLED_LIST = 12 };

typedef struct Frame {
  struct Frame *parent;
  int depth; // that of its region
  bool is_copy; // its region is simplified more than once, so a use in it counts as many
  int generation; // how many copies deep it is
  const Origin *at; // for nodes that have none
  void **slots; // an atom for each variable, and a Target for each label
  int unfolds; // of a recursive function: 1 + the elements of the evident lists that it was given
} Frame;

typedef struct {
  Lambda *source;
  Frame *frame;
  int uses; // of all the input variables that stand for it
  bool is_shared; // `uses` may be too low
  bool is_recursive, was_inlined;
  LoopReport *report; // of the pipeline that made it
  ClauseSummary *clauses; // made when first needed
} Closure;

typedef struct {
  Ctx *cx;
  Stage stage;
  GPtrArray *pending; // the LETs and LETRECs of all open blocks
  GHashTable *tested; // from the variables that enclosing IFs tested to the Kinds left for them
  int fuel; // nodes that copies may still add
  int function_size; // of the output function so far
  int loop_start; // function_size where the innermost FOR began, or -1
  LoopReport *report; // of the sink being inlined
  bool is_piped; // a list operation takes the value being simplified
  bool changed; // another pass might do more
} Simplifier;

// ---- Frames and blocks (frames.c) ----

Frame *new_frame(Simplifier *s, Frame *parent, bool is_copy);
void **frame_slot(Simplifier *s, Frame *frame, const Place *place);
// The frame that holds `place`. Sets `*through_copy` if a copy lies between.
Frame *frame_of(Frame *frame, const Place *place, bool *through_copy);
void bind_atom(Simplifier *s, Frame *frame, Var *var, Expr *atom);
// Binds the parameters to `values`, which must be enough. Any further ones become conses.
void bind_values(Simplifier *s, Frame *frame, const Params *params, int count, Expr **values);
// Binds the parameters to new output variables, and returns those.
Params bind_fresh(Simplifier *s, Frame *frame, const Params *params);
Expr *simplify_atom(Simplifier *s, const Expr *e, Frame *frame);
Closure *closure_of(const Expr *atom);
// Records that an atom taken out of a structure has uses that nothing counted.
Expr *shared_atom(Expr *atom);

// Appends a binding to the open block. NULL params discard the values.
void pend_let(Simplifier *s, const Params *params, Expr *value);
Expr *pend_atom(Simplifier *s, const char *name, Expr *value);
Expr *pend_lambda(Simplifier *s, Expr *lambda, Frame *frame);
void pend_letrec(Simplifier *s, const Expr *letrec, Frame *frame);
// Ends the block that began when `pending` had `start` entries, dropping what is dead.
Expr *end_block(Simplifier *s, guint start, Expr *result);

// ---- Expressions (simplify.c) ----

// Appends bindings to the open block, and returns the expression that they end in.
Expr *simplify_open(Simplifier *s, Expr *e, Frame *frame);
Expr *simplify_block(Simplifier *s, Expr *e, Frame *frame);
// The output for a LET with other than one variable, and its body (values.c).
Expr *simplify_rest_let(Simplifier *s, Expr *let, Expr *value, Frame *frame);
// Binds the values of `value` if they are evident and fit (values.c).
bool bind_evident_values(Simplifier *s, Frame *frame, const Params *params, Expr *value);

// `call` is `source` with its operands simplified (inline.c).
Expr *simplify_call(Simplifier *s, const Expr *source, Expr *call, Frame *frame);
// The value of an output PRIM if that is evident, else the node itself (fold.c).
Expr *fold_prim(Simplifier *s, Expr *e);

// ---- Weights (weight.c) ----

extern const int weight_limits[EAGER_LEVELS];
// What `e` would add, with all that would be inlined into it. Stops counting past the limits.
Weight expr_weight(Simplifier *s, Expr *e, Frame *frame, Eagerness eagerness);
// The same for a clause of the function that `callee`, an output atom, names.
Weight callee_weight(Simplifier *s, const Expr *callee, int clause, Eagerness eagerness);
bool callee_is_recursive(Simplifier *s, const Expr *callee, int clause);
