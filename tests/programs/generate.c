// Fills in the templates of forms.def, which also explains their notation.
#include "generate.h"

#include <stdbool.h>
#include <string.h>

static const char preamble[] =
    "(struct point (x tag) #:transparent)\n"
    "(struct point3 point (z) #:transparent)\n"
    "(struct cell (count content) #:mutable #:transparent)\n"
    "(struct linked cell ([items #:mutable] name) #:transparent)\n"
    "(define (clip xs) (if (> (length xs) 9) (take xs 9) xs))\n"
    "(define (clip-text s) (if (> (string-length s) 12) (substring s 0 12) s))\n"
    "(define (small x) (if (> (string-length (format \"~a\" x)) 60) 'big x))\n"
    "(define (at v i) (modulo i (vector-length v)))\n"
    "(define (same x) x)\n"
    "(define (twice f x) (f (f x)))\n"
    "(define (either test x y) (if test x y))\n"
    "(define (swapped x y) (values y x))\n"
    "(define (entries h) (sort (hash-map h (λ (k v) (format \"~s=~s\" k v))) string<?))\n"
    "(define (shown x)\n"
    "  (cond [(procedure? x) 'procedure] [(hash? x) (entries x)] [(list? x) (map shown x)]\n"
    "        [else x]))\n"
    "(define (show x) (write (shown x)) (display \" \"))\n"
    "(define-syntax-rule (swap! a b) (let ([old a]) (set! a b) (set! b old)))\n";

typedef struct {
  char type; // '=' for any
  bool is_leaf;
  int weight;
  const char *template;
} Form;

static const Form forms[] = {
#define LEAF(type, template) {type, true, 1, template},
#define FORM(type, weight, template) {type, false, weight, template},
#include "forms.def"
};

// A letter is repeated to make it likelier.
static const char value_types[] = "iiixnbstlllmmaaavvwwyhgkpqqoffuzrd";
static const char function_types[] = "fuzrd";

enum { MOST_VARIABLES = 512, MOST_DECLARED = 9, GLOBALS = 8, CASE_SIZE = 24, GLOBAL_SIZE = 6 };

typedef struct {
  int number;
  char type; // in capitals if it must not be assigned
} Variable;

typedef struct {
  GRand *random;
  GString *text;
  Variable scope[MOST_VARIABLES];
  int scope_size, names;
  int first_callable; // variables before this one are hidden if they hold functions
} Generator;

// One use of a template.
typedef struct {
  char result, free; // the types `=` and `?`
  Variable declared[MOST_DECLARED];
  int declared_count, visible_count;
} Instance;

static int below(const Generator *g, int limit) { return g_rand_int_range(g->random, 0, limit); }

static char any_type(const Generator *g) { return value_types[below(g, sizeof value_types - 1)]; }

static char resolve(const Instance *instance, char type) {
  if (type == '=') return instance->result;
  if (type == '?') return instance->free;
  return type;
}

// Inner variables are likelier. NULL if there is none.
static const Variable *pick_variable(const Generator *g, char type, bool to_assign) {
  const Variable *chosen = NULL;
  for (int i = strchr(function_types, type) ? g->first_callable : 0; i < g->scope_size; i++) {
    const Variable *variable = &g->scope[i];
    bool fits = type == (to_assign ? variable->type : g_ascii_tolower(variable->type));
    if (fits && (!chosen || below(g, 3))) chosen = variable;
  }
  return chosen;
}

static bool is_usable(const Generator *g, const Form *form, const Instance *instance) {
  const char *assigned = strchr(form->template, '&');
  return !assigned || pick_variable(g, resolve(instance, assigned[1]), true);
}

static const Form *pick_form(const Generator *g, const Instance *instance, bool is_leaf) {
  bool wants_generic = !is_leaf && g_ascii_islower(instance->result) && below(g, 3) == 0;
  char type = wants_generic ? '=' : instance->result;
  const Form *chosen = NULL;
  int total = 0;
  for (const Form *form = forms; form < forms + G_N_ELEMENTS(forms); form++) {
    if (form->is_leaf != is_leaf || form->type != type || !is_usable(g, form, instance)) continue;
    total += form->weight;
    if (below(g, total) < form->weight) chosen = form;
  }
  g_assert(chosen);
  return chosen;
}

static void write_name(Generator *g, const Variable *variable) {
  g_string_append_printf(g->text, "%c%d", g_ascii_tolower(variable->type), variable->number);
}

static void declare(Generator *g, Instance *instance, char type) {
  g_assert(instance->declared_count < MOST_DECLARED);
  Variable *variable = &instance->declared[instance->declared_count++];
  *variable = (Variable){g->names++, type};
  write_name(g, variable);
}

static void reveal(Generator *g, Instance *instance) {
  while (instance->visible_count < instance->declared_count) {
    g_assert(g->scope_size < MOST_VARIABLES);
    g->scope[g->scope_size++] = instance->declared[instance->visible_count++];
  }
}

static int count_holes(const char *template) {
  int count = 0;
  for (; *template; template ++) count += *template == '@';
  return count;
}

static void write_expression(Generator *g, char type, int size);

// Leaves the variables that the template reveals in scope.
static void fill(Generator *g, Instance *instance, const char *template, int size) {
  int outer = g->scope_size, share = 2 * size / MAX(count_holes(template), 2);
  for (const char *next = template; *next; next++) {
    switch (*next) {
    case '@': write_expression(g, resolve(instance, *++next), below(g, MAX(share, 1))); break;
    case '%': declare(g, instance, resolve(instance, *++next)); break;
    case '$': write_name(g, &instance->declared[*++next - '1']); break;
    case '&': write_name(g, pick_variable(g, resolve(instance, *++next), true)); break;
    case '|': reveal(g, instance); break;
    case ';': g->scope_size = outer; break;
    case '^': g->first_callable = g->scope_size; break;
    case 'N': g_string_append_printf(g->text, "%d", below(g, 5)); break;
    default: g_string_append_c(g->text, *next);
    }
  }
}

static void write_expression(Generator *g, char type, int size) {
  const Variable *variable = size == 0 && below(g, 5) ? pick_variable(g, type, false) : NULL;
  if (variable) {
    write_name(g, variable);
    return;
  }
  int scope_size = g->scope_size, first_callable = g->first_callable;
  Instance instance = {.result = type, .free = any_type(g)};
  fill(g, &instance, pick_form(g, &instance, size == 0)->template, size);
  g->scope_size = scope_size;
  g->first_callable = first_callable;
}

char *random_program(GRand *random, int cases) {
  Generator g = {.random = random, .text = g_string_new(preamble)};
  for (int i = 0; i < GLOBALS; i++)
    fill(&g, &(Instance){.free = any_type(&g)}, "(define %? @?)|\n", GLOBAL_SIZE);
  for (int i = 0; i < cases; i++) {
    g_string_append_printf(g.text, "(display \"%d: \") ", i);
    write_expression(&g, 'C', CASE_SIZE);
    g_string_append(g.text, " (newline)\n");
  }
  return g_string_free(g.text, false);
}
