// Who holds each reference.
//
// An owned variable holds a count, which it must give away or release. A borrowed one holds none:
// it is kept alive by its roots, which are owned variables, or else by its function's caller.
#pragma once

#include "ir/program.h"

// Sorted by id, and never changed once made.
typedef struct {
  int count;
  Var **vars;
} VarSet;

VarSet set_union(Ctx *cx, VarSet a, VarSet b);
VarSet set_difference(Ctx *cx, VarSet a, VarSet b);
bool set_has(VarSet set, const Var *var);

// A variable's scratch, from decide_ownership on.
typedef struct {
  bool owned;
  int order; // of binding, from 1
  int read_order; // of the last read of a mutable place that it borrows from, which is safe only in
                  // its scope
  bool is_copied; // its function makes a changed copy of it
  VarSet roots; // an owned variable is its own root
  bool is_param; // of a function or a label
  bool is_looped; // of a label that is a loop
  bool *promise; // of a function's parameter: its entry in `owns`
} Holding;

// With `seeks_reuse`, a parameter is also owned if its function makes a changed copy of it.
void decide_ownership(Ctx *cx, Program *program, bool seeks_reuse);

// Mutable places, as a set that may hold too many (overwrites.c).
typedef uint64_t Places;
Places mutable_places_read(const Expr *e);
void find_overwrites(const Program *program);
// Calls `protect` on each variable that may be used after the place it was read from has changed.
void protect_reads(Function *function, void (*protect)(Var *var, void *data), void *data);

// Inserts %open (opening.c), after which ownership must be decided again.
void open_dying_records(Ctx *cx, Program *program);

// Whether `e`, which may be NULL, reads a pair or a struct that %open could take apart.
bool reads_fixed_field(const Program *program, const Expr *e);
const StructInfo *record_read(const Expr *projection); // NULL for a pair

bool is_owned(const Expr *atom);
VarSet roots_of(const Expr *atom);
// Whether the primitive, call or jump takes over a reference to this operand.
bool consumes(const Expr *e, int position);
// Whether the `let` binds a variable that borrows from its value's operand.
bool binds_borrowed(const Expr *let);
