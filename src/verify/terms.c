// Terms, and the solver that decides them.
#include "verify/terms.h"

#include <float.h>
#include <math.h>

const Kinds value_forms[FORM_COUNT] = {
    KINDS_INT,     KIND_NULL,      KIND_LIST,   KIND_FALSE,    KIND_TRUE, KIND_VECTOR, KIND_STRING,
    KIND_SYMBOL,   KIND_CHAR,      KIND_FLOAT,  KIND_FRACTION, KIND_BOX,  KIND_BYTES,  KIND_STRUCT,
    KIND_IMPROPER, KIND_PROCEDURE, KIND_HASH,   KIND_SET,      KIND_VOID, KIND_EOF,    KIND_KEYWORD,
    KIND_PORT,     KIND_REGEXP,    KIND_HANDLE, KIND_UNSET};

static bool has_payload(Kinds form) {
  return !(form & (KIND_NULL | KINDS_BOOL | KIND_VOID | KIND_EOF | KIND_UNSET));
}

static void declare_values(Solver *s) {
  Z3_constructor forms[FORM_COUNT];
  for (int i = 0; i < FORM_COUNT; i++) {
    Z3_symbol field = Z3_mk_int_symbol(s->z, 3 * i + 2);
    forms[i] = Z3_mk_constructor(s->z, Z3_mk_int_symbol(s->z, 3 * i),
                                 Z3_mk_int_symbol(s->z, 3 * i + 1), has_payload(value_forms[i]),
                                 &field, &s->sorts[SORT_INTEGER], &(unsigned){0});
  }
  s->sorts[SORT_VALUE] =
      Z3_mk_datatype(s->z, Z3_mk_string_symbol(s->z, "Value"), FORM_COUNT, forms);
  for (int i = 0; i < FORM_COUNT; i++) {
    Z3_query_constructor(s->z, forms[i], has_payload(value_forms[i]), &s->make[i], &s->test[i],
                         &s->payload[i]);
    Z3_del_constructor(s->z, forms[i]);
  }
}

Solver *solver_new(unsigned effort) {
  Solver *s = g_new0(Solver, 1);
  s->z = Z3_mk_context(NULL);
  s->sorts[SORT_TRUTH] = Z3_mk_bool_sort(s->z);
  s->sorts[SORT_INTEGER] = Z3_mk_int_sort(s->z);
  s->sorts[SORT_REAL] = Z3_mk_real_sort(s->z);
  declare_values(s);
  s->solver = Z3_mk_simple_solver(s->z);
  Z3_solver_inc_ref(s->z, s->solver);
  Z3_params params = Z3_mk_params(s->z);
  Z3_params_inc_ref(s->z, params);
  Z3_params_set_uint(s->z, params, Z3_mk_string_symbol(s->z, "rlimit"), effort);
  Z3_params_set_bool(s->z, params, Z3_mk_string_symbol(s->z, "ctrl_c"), false);
  // The newer arithmetic solver can run far past the limit on products of unknowns.
  Z3_params_set_uint(s->z, params, Z3_mk_string_symbol(s->z, "arith.solver"), 2);
  Z3_solver_set_params(s->z, s->solver, params);
  Z3_params_dec_ref(s->z, params);
  s->yes = Z3_mk_true(s->z);
  s->no = Z3_mk_false(s->z);
  s->zero = t_int(s, 0);
  s->one = t_int(s, 1);
  s->guesses = g_hash_table_new(NULL, NULL);
  return s;
}

void solver_free(Solver *s) {
  Z3_solver_dec_ref(s->z, s->solver);
  Z3_del_context(s->z);
  g_hash_table_unref(s->guesses);
  g_free(s);
}

Answer solver_ask(Solver *s, Term extra, Z3_model *model) {
  if (extra == s->no) return UNSATISFIABLE;
  Z3_solver_push(s->z, s->solver);
  Z3_solver_assert(s->z, s->solver, extra);
  Z3_lbool answer = Z3_solver_check(s->z, s->solver);
  if (answer == Z3_L_TRUE && model) {
    *model = Z3_solver_get_model(s->z, s->solver);
    Z3_model_inc_ref(s->z, *model);
  }
  Z3_solver_pop(s->z, s->solver, 1);
  return answer == Z3_L_TRUE ? SATISFIABLE : answer == Z3_L_FALSE ? UNSATISFIABLE : UNDECIDED;
}

// ---- Constants and unknowns ----

Term t_int(Solver *s, int64_t value) { return Z3_mk_int64(s->z, value, s->sorts[SORT_INTEGER]); }

Term t_real(Solver *s, double finite) {
  int exponent = 0;
  int64_t whole = (int64_t)ldexp(frexp(finite, &exponent), DBL_MANT_DIG);
  Z3_sort reals = s->sorts[SORT_REAL];
  Term real = Z3_mk_int64(s->z, whole, reals);
  for (int left = exponent - DBL_MANT_DIG, bits = 0; left; left -= bits) {
    bits = CLAMP(left, -DBL_MANT_DIG, DBL_MANT_DIG);
    Term power = Z3_mk_int64(s->z, (int64_t)1 << abs(bits), reals);
    real = bits < 0 ? Z3_mk_div(s->z, real, power) : Z3_mk_mul(s->z, 2, (Term[]){real, power});
  }
  return Z3_simplify(s->z, real);
}

static bool is_numeral(Solver *s, Term term) { return Z3_is_numeral_ast(s->z, term); }

bool t_known(Solver *s, Term integer, int64_t *value) {
  return is_numeral(s, integer) && Z3_get_numeral_int64(s->z, integer, value);
}

Term t_apply(Solver *s, const char *name, Sort result, int count, const Term *operands) {
  Z3_sort sorts[count + 1];
  for (int i = 0; i < count; i++) sorts[i] = Z3_get_sort(s->z, operands[i]);
  Z3_func_decl function =
      Z3_mk_func_decl(s->z, Z3_mk_string_symbol(s->z, name), count, sorts, s->sorts[result]);
  Term term = Z3_mk_app(s->z, function, count, operands);
  if (name[0] == '~') g_hash_table_insert(s->guesses, term, GINT_TO_POINTER(1 + true));
  return term;
}

bool t_has_guess(Solver *s, Term term) {
  int known = GPOINTER_TO_INT(g_hash_table_lookup(s->guesses, term));
  if (known || !Z3_is_app(s->z, term)) return known > 1;
  Z3_app app = Z3_to_app(s->z, term);
  bool found = false;
  for (unsigned i = 0; i < Z3_get_app_num_args(s->z, app) && !found; i++)
    found = t_has_guess(s, Z3_get_app_arg(s->z, app, i));
  g_hash_table_insert(s->guesses, term, GINT_TO_POINTER(1 + found));
  return found;
}

// ---- Truths ----

static Term truth(Solver *s, bool holds) { return holds ? s->yes : s->no; }

Term t_not(Solver *s, Term a) {
  return a == s->yes || a == s->no ? truth(s, a == s->no) : Z3_mk_not(s->z, a);
}

Term t_and(Solver *s, Term a, Term b) {
  if (a == s->no || b == s->yes) return a;
  return b == s->no || a == s->yes ? b : Z3_mk_and(s->z, 2, (Term[]){a, b});
}

Term t_or(Solver *s, Term a, Term b) {
  if (a == s->yes || b == s->no) return a;
  return b == s->yes || a == s->no ? b : Z3_mk_or(s->z, 2, (Term[]){a, b});
}

Term t_if(Solver *s, Term test, Term then, Term otherwise) {
  if (test == s->yes || then == otherwise) return then;
  return test == s->no ? otherwise : Z3_mk_ite(s->z, test, then, otherwise);
}

Term t_expand(Solver *s, Term polynomial) {
  Z3_params params = Z3_mk_params(s->z);
  Z3_params_inc_ref(s->z, params);
  Z3_params_set_bool(s->z, params, Z3_mk_string_symbol(s->z, "som"), true);
  Term sum = Z3_simplify_ex(s->z, polynomial, params);
  Z3_params_dec_ref(s->z, params);
  return sum;
}

Term t_equal(Solver *s, Term a, Term b) {
  if (a == b || (is_numeral(s, a) && is_numeral(s, b))) return truth(s, a == b);
  return Z3_mk_eq(s->z, a, b);
}

// `term` is an operation on `a` and `b`.
static Term folded(Solver *s, Term term, Term a, Term b) {
  return is_numeral(s, a) && is_numeral(s, b) ? Z3_simplify(s->z, term) : term;
}

Term t_less(Solver *s, Term a, Term b) {
  int64_t x = 0, y = 0;
  if (a == b || (t_known(s, a, &x) && t_known(s, b, &y))) return truth(s, a != b && x < y);
  return folded(s, Z3_mk_lt(s->z, a, b), a, b);
}

Term t_at_most(Solver *s, Term a, Term b) { return t_not(s, t_less(s, b, a)); }

Term t_within(Solver *s, Term a, int64_t low, int64_t high) {
  int64_t x = 0;
  if (t_known(s, a, &x)) return truth(s, low <= x && x <= high);
  return t_and(s, t_at_most(s, t_int(s, low), a), t_at_most(s, a, t_int(s, high)));
}

Term t_indexes(Solver *s, Term index, Term count) {
  return t_and(s, t_at_most(s, s->zero, index), t_less(s, index, count));
}

// ---- Integers ----

Term t_add(Solver *s, Term a, Term b) {
  int64_t x = 0, y = 0;
  if (a == s->zero || b == s->zero) return a == s->zero ? b : a;
  if (t_known(s, a, &x) && t_known(s, b, &y) && !__builtin_add_overflow(x, y, &x))
    return t_int(s, x);
  return folded(s, Z3_mk_add(s->z, 2, (Term[]){a, b}), a, b);
}

Term t_subtract(Solver *s, Term a, Term b) {
  int64_t x = 0, y = 0;
  if (a == b || b == s->zero) return a == b ? s->zero : a;
  if (t_known(s, a, &x) && t_known(s, b, &y) && !__builtin_sub_overflow(x, y, &x))
    return t_int(s, x);
  return folded(s, Z3_mk_sub(s->z, 2, (Term[]){a, b}), a, b);
}

static Term hidden_product(Solver *s, Term a, Term b) {
  Term product = T_APPLY(s, "product", SORT_INTEGER, a, b);
  Term has_negative = t_or(s, t_less(s, a, s->zero), t_less(s, b, s->zero));
  Term laws[] = {t_equal(s, product, T_APPLY(s, "product", SORT_INTEGER, b, a)),
                 t_or(s, has_negative, t_at_most(s, s->zero, product)),
                 t_equal(s, t_equal(s, product, s->zero),
                         t_or(s, t_equal(s, a, s->zero), t_equal(s, b, s->zero)))};
  Z3_solver_assert(s->z, s->solver, Z3_mk_and(s->z, G_N_ELEMENTS(laws), laws));
  return product;
}

Term t_multiply(Solver *s, Term a, Term b) {
  int64_t x = 0, y = 0;
  if (a == s->one || b == s->zero) return b;
  if (b == s->one || a == s->zero) return a;
  if (t_known(s, a, &x) && t_known(s, b, &y) && !__builtin_mul_overflow(x, y, &x))
    return t_int(s, x);
  if (s->hides_products && !is_numeral(s, a) && !is_numeral(s, b)) return hidden_product(s, a, b);
  return folded(s, Z3_mk_mul(s->z, 2, (Term[]){a, b}), a, b);
}

// Z3's own division by an unknown can run on past any limit of effort. So the two results are
// functions, and their laws are stated here, the linear consequences too.
static Term divided(Solver *s, Term a, Term b, bool wants_remainder) {
  Term q = T_APPLY(s, "quotient", SORT_INTEGER, a, b), r = T_APPLY(s, "modulo", SORT_INTEGER, a, b);
  Term is_negative = t_less(s, a, s->zero);
  Term laws[] = {
      t_indexes(s, r, b),
      t_equal(s, a, t_add(s, t_multiply(s, q, b), r)),
      t_if(s, is_negative, t_indexes(s, t_subtract(s, q, a), t_subtract(s, s->zero, a)),
           t_and(s, t_at_most(s, s->zero, q), t_at_most(s, t_add(s, q, r), a))),
      t_or(s, t_or(s, is_negative, t_equal(s, b, s->one)), t_at_most(s, t_add(s, q, q), a)),
      t_or(s, t_less(s, s->one, b), t_equal(s, q, a)),
      t_equal(s, t_indexes(s, a, b), t_equal(s, q, s->zero)),
      t_or(s, t_not(s, t_equal(s, q, s->zero)), t_equal(s, r, a))};
  Z3_solver_assert(s->z, s->solver,
                   t_or(s, t_at_most(s, b, s->zero), Z3_mk_and(s->z, G_N_ELEMENTS(laws), laws)));
  return wants_remainder ? r : q;
}

Term t_divide(Solver *s, Term a, Term b) {
  int64_t x = 0, y = 0;
  if (b == s->one) return a;
  if (t_known(s, a, &x) && t_known(s, b, &y) && y > 0) return t_int(s, x / y - (x % y < 0));
  return is_numeral(s, b) ? folded(s, Z3_mk_div(s->z, a, b), a, b) : divided(s, a, b, false);
}

Term t_modulo(Solver *s, Term a, Term b) {
  int64_t x = 0, y = 0;
  if (b == s->one) return s->zero;
  if (t_known(s, a, &x) && t_known(s, b, &y) && y > 0) return t_int(s, x % y + (x % y < 0 ? y : 0));
  return is_numeral(s, b) ? folded(s, Z3_mk_mod(s->z, a, b), a, b) : divided(s, a, b, true);
}

// ---- Values ----

static int form_index(Kinds form) {
  int i = 0;
  while (i < FORM_COUNT - 1 && !(value_forms[i] & form)) i++;
  return i;
}

Term t_make(Solver *s, Kinds form, Term payload) {
  return Z3_mk_app(s->z, s->make[form_index(form)], has_payload(form), &payload);
}

Term t_payload(Solver *s, Kinds form, Term value) {
  return Z3_mk_app(s->z, s->payload[form_index(form)], 1, &value);
}

Term t_has_kind(Solver *s, Term value, Kinds kinds) {
  bool by_exclusion = __builtin_popcount(kinds) > FORM_COUNT / 2;
  Term any = s->no;
  for (int i = 0; i < FORM_COUNT; i++)
    if (!(value_forms[i] & kinds) == by_exclusion)
      any = t_or(s, any, Z3_mk_app(s->z, s->test[i], 1, &value));
  return by_exclusion ? t_not(s, any) : any;
}
