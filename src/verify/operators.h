// The program's own fold operators, at -O3.
#pragma once

#include "ir/ir.h"

// The values on which an operator's laws are proved.
typedef struct Shape {
  enum { SHAPE_LEAF, SHAPE_PAIR, SHAPE_VECTOR, SHAPE_STRUCT } form;
  Kinds kinds; // of a leaf
  const StructInfo *info;
  int count; // a vector may have any length, and these are its first elements
  struct Shape *parts;
} Shape;

typedef struct {
  enum { LAW_UNKNOWN, LAW_PROVED, LAW_REFUTED } associative;
  bool is_commutative;
  bool starts_anywhere; // the first total may be any value, and not just one of the shape
  const char *primitive; // the name of one that it equals on integers, or NULL
  Shape shape;
  const char *counterexample;
} Laws;

// `procedure` is an atom whose lambda is evident (laws.c).
Laws find_laws(Ctx *cx, const Expr *procedure, bool takes_total_first);

// The pass, between rewriting and the inlining of streams. It lets the folds whose operators are
// associative regroup, and keeps a `reduce` or `scan` whose operator is not in order (regroup.c).
Expr *regroup_folds(Ctx *cx, Expr *program);
