// A program of first-order functions: the IR after lambda lifting. It has no LAMBDA and no LETREC.
#pragma once

#include "ir/type.h"

struct Function {
  const char *name;
  uint32_t id;
  Params params; // no rest
  Expr *body;
  Var *site; // in library code, the parameter that says where the user called it
  struct Instances *instances; // belongs to src/infer
  const Type *result;
  uint64_t overwrites; // the Places in which it may replace an object
  int tail_cycle; // shared by functions that reach each other by tail calls; else 0
  int callers, weight; // belong to src/codegen
  int cycle; // shared by functions that reach each other by any calls
  bool recurs; // it may call itself, or some function that may
  Clause *before_unrolling; // if it has been inlined into itself
  bool is_task; // see ir/task.h
  bool *owns; // for each parameter: the caller gives up a reference
  void *scratch;
};

// A lambda as a value. A closure is a record of its captures.
typedef struct Procedure {
  const Lambda *lambda;
  int capture_count;
  Function **clauses; // each takes the captures, then the arguments, then any rest list
  uint32_t shape;
  bool is_library; // a prelude function: all it captures is the site that named it
  Cell **escaped_captures; // set once some call of an unknown procedure may reach it
} Procedure;

typedef struct Program {
  Function *main;
  GPtrArray *functions; // after inference, all that main reaches, callees first
  GPtrArray *procedures;
  GPtrArray *structs; // of Site
  GHashTable *struct_sites; // the same, by StructInfo
  GPtrArray *statics; // of Cell: the top-level variables that functions use
  GPtrArray *origins; // where it may fail; a site is an index here
  GHashTable *origin_indices;
} Program;

Program *program_new(Ctx *cx);
Function *function_new(Ctx *cx, const char *name, Params params);
Cell *cell_new(Ctx *cx);
uint32_t program_site(Program *program, const Origin *at);
Site *program_struct(Ctx *cx, Program *program, const StructInfo *info);
bool struct_is_final(const Program *program, const StructInfo *info); // no struct extends it
// What a field of a struct may hold or, with no `info`, the car (0) or cdr (1) of such a pair.
const Type *field_type(Ctx *cx, Program *program, const Type *pair, const StructInfo *info,
                       int index);

// A call of a known function. Any other CALL takes the procedure, a site, then the arguments.
Expr *ir_direct_call(Ctx *cx, const Origin *at, Function *target, int count, Expr *const *args);
Expr *ir_jump(Ctx *cx, const Origin *at, Label *label, int count, Expr *const *args); // typed

// The result of a projection is borrowed from its first operand, or from a static.
bool ir_is_projection(const Expr *e);

// On %unbox and %set-box! of a slot: the first leaves it empty, and the second finds it so.
enum { SLOT_MOVES = 1 };
static inline bool moves_out(const Expr *e) {
  return ir_is_prim(e, PRIM_UNBOX) && e->prim.index == SLOT_MOVES;
}
// The type of what a slot holds.
const Type *slot_type(const Var *slot);
static inline const Type *held_type(const Var *var) {
  return var->is_slot ? slot_type(var) : var->type;
}

// The expression that a chain of bindings ends in. After inference a LET has no type of its own.
Expr *ir_last(const Expr *e);
static inline const Type *ir_type(const Expr *e) { return ir_last(e)->type; }
bool ir_may_jump(Expr *e);

void program_print(GString *out, const Program *program);
