// The one IR of every pass. docs/normal-form.md has it as a grammar.
//
// Every operand is an atom (a variable or a constant), every variable is bound once and never
// assigned, and binding order is evaluation order. A variable that the program assigns is a box.
// The IR is a tree: no node is shared, so a pass may change nodes in place.
#pragma once

#include "ir/prims.h"
#include "syntax/datum.h"

typedef struct Expr Expr;
typedef struct Lambda Lambda;
typedef struct Function Function; // ir/program.h
typedef struct Type Type; // ir/type.h

// The place in the user's text that a node comes from. Library code has none: it takes the origin
// of the call when it is inlined, and is told its caller's at run time when it is not.
typedef struct {
  Span span;
  const char *name; // the function or form that the user named there, or NULL
  const char *hint; // shown under a failure here, or NULL
  struct LoopReport *pipeline; // set by src/rewrite on the call that runs a pipeline
} Origin;

typedef struct Var {
  const char *name;
  uint32_t id;
  Lambda *library; // set on the one variable that names each prelude function; no node binds it
  const Type *type; // from inference on
  bool is_slot; // a box that never leaves its function, and so needs no object; set by src/lower
  int uses; // this and `value` are as ir_count_uses last left them
  Expr *value; // what a single-variable `let` or a `letrec` binds it to, else NULL
  void *scratch; // belongs to the running pass, and means nothing when a pass starts
} Var;

typedef struct {
  int count;
  Var **vars;
  Var *rest; // takes any further values as a list, or NULL
} Params;

typedef struct {
  Params params;
  Expr *body;
} Clause;

typedef enum {
  ROLE_PLAIN,
  ROLE_OPERATION, // define-operation: keeps its identity while a rule could match it
  ROLE_STREAM, // define-stream: makes a stream, and has no effect until that is run
  ROLE_SINK, // define-sink: runs a stream
} Role;

// A call runs the first clause that accepts its number of arguments.
struct Lambda {
  const char *name; // NULL if anonymous
  const Origin *at;
  int clause_count;
  Clause *clauses;
  Role role;
  bool stops; // a stream or sink marked #:stops: it may leave elements of its source undemanded
  bool takes_keywords;
  struct Summary *summary; // belongs to src/rewrite
};

// A local continuation. Jumps to it stand in tail position of its join's scope or of its own body.
typedef struct {
  uint32_t id;
  Params params; // no rest
  Expr *body;
  bool is_loop; // its body jumps to it
  void *scratch;
} Label;

typedef struct StructInfo {
  const char *name;
  const struct StructInfo *parent;
  int field_count; // the parent's come first and are counted
  const bool *is_mutable; // for each field
  bool transparent;
} StructInfo;

typedef struct {
  const char *reason, *hint; // NULL when nothing stands in the way
} Obstacle;

// What --explain-rewrites says of one pipeline. Every loop made from it points here.
typedef struct LoopReport {
  const Origin *at;
  int stage_count;
  const char **stages; // in the user's names, from source to consumer
  bool builds_list;
  bool reached, simd, parallel; // these and the obstacles are filled in by the last passes
  bool distributed; // it goes to other ranks if it proves long
  Obstacle not_simd, not_parallel;
} LoopReport;

typedef enum { THREADS_AUTO, THREADS_NEVER, THREADS_ALWAYS } Threading;

typedef enum { OPERAND_NONE, OPERAND_FIRST, OPERAND_LATER } Operand; // of `par`

// How a primitive must touch a place that another task may be using.
typedef enum {
  RACING_NONE,
  RACING_WORD, // anew each time
  RACING_LOCKED, // under the place's lock; what it reads is then owned
  RACING_DEEP, // under every lock, since it looks through its operands
} Racing;

typedef enum {
  EXPR_VAR,
  EXPR_CONST,
  EXPR_LAMBDA,
  EXPR_PRIM, // args are the operands
  EXPR_CALL, // args[0] is the procedure and the rest are its arguments
  EXPR_IF, // args[0] is the test
  EXPR_LET,
  EXPR_LETREC,
  EXPR_JOIN,
  EXPR_JUMP, // args are the label's arguments
  EXPR_FOR, // args[0] is the count, an integer
} ExprKind;

struct Expr {
  ExprKind kind;
  bool regroups; // on a two-operand PRIM or CALL: the program vouches that it is associative
  int arg_count;
  Expr **args; // atoms
  const Origin *at;
  const Type *type; // from inference on; on a variable, what is known of it at this use
  union {
    Var *var;
    const Datum *constant;
    Lambda *lambda;
    struct {
      PrimId id;
      int index; // the field of %struct-ref and %struct-set!; the Kinds that %is? tests for
      bool swapped; // on %accumulate!: the slot is the second operand of the operator
      Racing racing; // set by src/lower
      union {
        struct Task *task; // of %fork
        const StructInfo *info; // of the %struct primitives
        struct Procedure *procedure; // of the %closure primitives
      };
      struct Site *site; // what it allocates, from inference on
    } prim;
    struct {
      bool spreads; // the last argument is a list of further arguments
      Operand operand; // set by src/lower
      Function *named; // the target before inference chose a copy of it; NULL if indirect
      Function *target; // once set, args are just the target's arguments
    } call;
    struct {
      Expr *then, *otherwise;
    } branch;
    struct {
      Params *params; // NULL discards any number of values
      Expr *value, *body; // the value is never itself a LET or LETREC
    } let;
    struct {
      int count;
      Var **vars;
      Expr **lambdas;
      Expr *body;
    } letrec;
    struct {
      Label *label;
      Expr *scope;
    } join;
    struct {
      Label *label;
    } jump;
    // Runs the body for each index from 0 below the count, until it gives #f. The value is #t if
    // it never did.
    struct {
      Var *index;
      Expr *body;
      bool descending;
      Threading threading;
      LoopReport *report; // may be NULL
      struct Kernel *kernel; // ir/kernel.h; NULL for a plain loop
    } loop;
  };
};

// ---- Making nodes (build.c). Arrays are copied. ----

Var *ir_new_var(Ctx *cx, const char *name);
Params ir_params(Ctx *cx, int count, Var *const *vars, Var *rest);
Expr *ir_node(Ctx *cx, ExprKind kind, const Origin *at, int count, Expr *const *args);
Expr *ir_var(Ctx *cx, const Origin *at, Var *var);
Expr *ir_const(Ctx *cx, Datum datum);
Expr *ir_int(Ctx *cx, int64_t value);
Expr *ir_bool(Ctx *cx, bool value);
Expr *ir_void(Ctx *cx);
Expr *ir_null(Ctx *cx);
Expr *ir_prim(Ctx *cx, const Origin *at, PrimId id, int count, Expr *const *args);
Expr *ir_call(Ctx *cx, const Origin *at, int count, Expr *const *procedure_and_args);
Expr *ir_if(Ctx *cx, const Origin *at, Expr *test, Expr *then, Expr *otherwise);
Expr *ir_lambda(Ctx *cx, const Origin *at, const char *name, Params params, Expr *body);

// Expands to the count and the array that the functions above take.
#define ARGS(...) (int)(sizeof((Expr *[]){__VA_ARGS__}) / sizeof(Expr *)), ((Expr *[]){__VA_ARGS__})

// The place of the body of a LET or LETREC.
Expr **ir_body_of(Expr *binding);

// A chain of bindings under construction. It starts zeroed and may be copied.
typedef struct {
  Expr *first, *last;
} Block;

// Appends the bindings that `e` starts with, and returns the expression that they end in.
Expr *block_splice(Block *block, Expr *e);
// Appends a binding of the values of `value`, and returns it. NULL params discard them.
Expr *block_let(Ctx *cx, Block *block, const Params *params, Expr *value);
void block_bind(Ctx *cx, Block *block, Var *var, Expr *value);
// Returns `value` as an atom, binding it to a new variable if it is not one.
Expr *block_atom(Ctx *cx, Block *block, Expr *value);
Expr *block_end(Block *block, Expr *result);

// ---- Looking at nodes (walk.c) ----

static inline bool ir_is_atom(const Expr *e) {
  return e->kind == EXPR_VAR || e->kind == EXPR_CONST;
}
static inline bool ir_is_prim(const Expr *e, PrimId id) {
  return e && e->kind == EXPR_PRIM && e->prim.id == id;
}
bool ir_is_int(const Expr *e, int64_t *value);
bool ir_is_false(const Expr *e);
// The variable of a LET that binds exactly one, else NULL.
Var *ir_let_var(const Expr *let);
// The clause that a call with `count` arguments runs, or NULL.
Clause *ir_clause_for(const Lambda *lambda, int count);
// Whether %accepts? or %accepts-at-least? can be answered for `lambda`, which may be NULL.
bool ir_answers_arity(const Expr *test, const Lambda *lambda, bool *answer);

// Calls `visit` on the place of each operand and each direct subexpression, in evaluation order.
void ir_children(Expr *e, void (*visit)(Expr **child, void *data), void *data);
// Calls `visit` on each variable that this node itself binds.
void ir_binders(Expr *e, void (*visit)(Var *var, void *data), void *data);
// Calls `visit` on `e` and everything in it, parents first.
void ir_walk(Expr *e, void (*visit)(Expr *e, void *data), void *data);
// Calls `visit` on the place of each expression in tail position that is no LET, LETREC, IF or
// JOIN.
void ir_tails(Expr **e, void (*visit)(Expr **tail, void *data), void *data);
// The number of nodes in `e`, atoms too.
int ir_size(Expr *e);
// Sets `uses` and `value` of the variables that `e` binds.
void ir_count_uses(Expr *e);
// The variables that `e` uses but does not bind, library names apart, in order of first use.
GPtrArray *ir_free_vars(Expr *e);

// A copy with fresh variables and labels (clone.c). `renames` maps free variables to the atoms
// that replace them, and gains the bound ones. Nodes with no origin get `at`.
Expr *ir_clone(Ctx *cx, const Expr *e, GHashTable *renames, const Origin *at);

// Appends `e` as an S-expression (print.c).
void ir_print(GString *out, const Expr *e);
// Aborts, naming `pass`, unless `e` keeps the invariants at the top of this file (check.c).
void ir_check(Expr *e, const char *pass);
