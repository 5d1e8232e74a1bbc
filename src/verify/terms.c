// Terms, and the solver that decides them.
#include "verify/terms.h"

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
  s->sorts[SORT_VALUE] = Z3_mk_datatype(s->z, Z3_mk_string_symbol(s->z, "Value"), FORM_COUNT, forms);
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
  char digits[1500]; // a double is a decimal of at most 309 + 1074 digits
  g_ascii_formatd(digits, sizeof digits, finite == floor(finite) ? "%.0f" : "%.1074f", finite);
  return Z3_mk_numeral(s->z, digits, s->sorts[SORT_REAL]);
}

static bool is_numeral(Solver *s, Term term) { return Z3_is_numeral_ast(s->z, term); }

bool t_known(Solver *s, Term integer, int64_t *value) {
  return is_numeral(s, integer) && Z3_get_numeral_int64(s->z, integer, value);
}

Term t_apply(Solver *s, const char *name, Sort result, int count, const Term *operands) {
  g_autofree Z3_sort *sorts = g_new(Z3_sort, count + 1);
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

Term t_multiply(Solver *s, Term a, Term b) {
  int64_t x = 0, y = 0;
  if (a == s->one || b == s->zero) return b;
  if (b == s->one || a == s->zero) return a;
  if (t_known(s, a, &x) && t_known(s, b, &y) && !__builtin_mul_overflow(x, y, &x))
    return t_int(s, x);
  return folded(s, Z3_mk_mul(s->z, 2, (Term[]){a, b}), a, b);
}

Term t_divide(Solver *s, Term a, Term b) {
  int64_t x = 0, y = 0;
  if (b == s->one) return a;
  if (t_known(s, a, &x) && t_known(s, b, &y) && y > 0) return t_int(s, x / y - (x % y < 0));
  return folded(s, Z3_mk_div(s->z, a, b), a, b);
}

Term t_modulo(Solver *s, Term a, Term b) {
  int64_t x = 0, y = 0;
  if (b == s->one) return s->zero;
  if (t_known(s, a, &x) && t_known(s, b, &y) && y > 0) return t_int(s, x % y + (x % y < 0 ? y : 0));
  return folded(s, Z3_mk_mod(s->z, a, b), a, b);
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
