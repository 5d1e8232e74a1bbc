// Z3's terms and solver. Operations on constants are folded here, so concrete code asks it nothing.
#pragma once

#include "ir/kinds.h"

#include <stdbool.h>
#include <z3.h>

typedef Z3_ast Term;

typedef enum { SORT_TRUTH, SORT_INTEGER, SORT_REAL, SORT_VALUE, SORT_COUNT } Sort;
typedef enum { UNSATISFIABLE, SATISFIABLE, UNDECIDED } Answer;

enum { FORM_COUNT = 25 };
// The kinds of the constructors of SORT_VALUE, plainest first. Each has at most one integer, which
// is the value itself, the bits of a float, or the identity of an object.
extern const Kinds value_forms[FORM_COUNT];

typedef struct {
  Z3_context z;
  Z3_solver solver;
  Z3_sort sorts[SORT_COUNT];
  Z3_func_decl make[FORM_COUNT], test[FORM_COUNT], payload[FORM_COUNT];
  Term yes, no, zero, one;
  bool hides_products; // one of two unknowns is uninterpreted, which is weaker and far quicker
  GHashTable *guesses; // from a term to whether it mentions a guess, plus 1
} Solver;

// `effort` limits each query by Z3's count of work, not by time, so that answers repeat.
Solver *solver_new(unsigned effort);
void solver_free(Solver *s);
// Can `extra` hold with all that is asserted? If so, and `model` is given, the caller owns one.
Answer solver_ask(Solver *s, Term extra, Z3_model *model);

Term t_int(Solver *s, int64_t value);
Term t_real(Solver *s, double finite);
bool t_known(Solver *s, Term integer, int64_t *value);

// An uninterpreted function of the operands. One whose name starts with ~ is a guess: it stands for
// something that the translation leaves out, so what the solver picks for it may be impossible.
Term t_apply(Solver *s, const char *name, Sort result, int count, const Term *operands);
#define T_APPLY(s, name, result, ...)                                                              \
  t_apply(s, name, result, sizeof((Term[]){__VA_ARGS__}) / sizeof(Term), (Term[]){__VA_ARGS__})
bool t_has_guess(Solver *s, Term term);

Term t_not(Solver *s, Term a);
Term t_and(Solver *s, Term a, Term b);
Term t_or(Solver *s, Term a, Term b);
Term t_if(Solver *s, Term test, Term then, Term otherwise);
Term t_equal(Solver *s, Term a, Term b);
Term t_less(Solver *s, Term a, Term b);
Term t_at_most(Solver *s, Term a, Term b);
Term t_within(Solver *s, Term a, int64_t low, int64_t high);
// 0 <= index < count
Term t_indexes(Solver *s, Term index, Term count);

// On unbounded integers. The divisor must be positive, and the quotient is rounded down.
Term t_add(Solver *s, Term a, Term b);
Term t_subtract(Solver *s, Term a, Term b);
Term t_multiply(Solver *s, Term a, Term b);
Term t_divide(Solver *s, Term a, Term b);
Term t_modulo(Solver *s, Term a, Term b);
// As a sum of products.
Term t_expand(Solver *s, Term polynomial);

// On SORT_VALUE. `form` is one of value_forms.
Term t_make(Solver *s, Kinds form, Term payload);
Term t_payload(Solver *s, Kinds form, Term value);
Term t_has_kind(Solver *s, Term value, Kinds kinds);
