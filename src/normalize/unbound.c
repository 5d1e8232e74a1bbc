// Errors about names that mean nothing: misspellings, and what Racket has and weft lacks.
#include "normalize/expander.h"

#include <string.h>

enum { MAX_HINTS = 20, MAX_NAME = 64 };

static const char racket_names[] =
#include "normalize/racket-names.def"
    ;

// Each pattern is a glob.
static const struct {
  const char *patterns, *hint;
} lacks[] = {
    {"with-handlers* exn* make-exn* call-with-exception-handler",
     "an error ends a weft program; test for the condition beforehand"},
    {"call/cc call/ec let/cc let/ec *continuation* generator yield",
     "weft has no continuations; leave a loop with `#:break`, `for/first` or a named `let`"},
    {"class* new send* object% super-new define/public define/private init init-field field",
     "weft has no classes; use structs and functions"},
    {"*contract* -> ->* ->i */c listof", "weft has no contracts; remove it, or use `assert`"},
    {"eval* *namespace*", "weft compiles the whole program ahead of time"},
    {"string-set! string-fill! string-copy!",
     "strings are immutable; fill a vector or a list and make a string of that"},
    {"*syntax*", "weft's macros are `define-syntax-rule` and `syntax-rules`"},
    {"thread* future touch place* *channel* *semaphore*",
     "pipelines run on all cores without being asked to"},
};

// These have a meaning only inside certain forms.
static const struct {
  const char *name, *place;
} auxiliaries[] = {
    {"else", "as the test of a last clause"},
    {"=>", "inside a clause"},
    {"_", "in a pattern or a flow"},
    {"__", "in a flow"},
    {"...", "in a pattern or a template"},
    {"unquote", "inside a quasiquote; items are separated by spaces, not commas"},
    {"unquote-splicing", "inside a quasiquote"},
    {"splice", "among the clauses of `cond`, `case`, `match` or `switch`"},
    {"syntax-rules", "in `define-syntax`"},
};

static const char *auxiliary_place(const char *name) {
  for (size_t i = 0; i < G_N_ELEMENTS(auxiliaries); i++)
    if (g_str_equal(auxiliaries[i].name, name)) return auxiliaries[i].place;
  return NULL;
}

static bool is_racket_name(const char *name) {
  g_autofree char *word = g_strdup_printf(" %s ", name);
  return !strchr(name, ' ') && strstr(racket_names, word);
}

static void report_unsupported(Expander *x, Syntax identifier) {
  const char *name = identifier->symbol.name;
  syntax_error(x, identifier, "`%s` is part of Racket, but weft does not support it", name);
  for (size_t i = G_N_ELEMENTS(lacks); i-- > 0;) {
    g_auto(GStrv) patterns = g_strsplit(lacks[i].patterns, " ", -1);
    for (char **pattern = patterns; *pattern; pattern++)
      if (g_pattern_match_simple(*pattern, name)) syntax_hint(x, "%s", lacks[i].hint);
  }
}

// The number of insertions, deletions, changes and swaps of neighbours between two short names.
static int edit_distance(const char *a, int a_size, const char *b, int b_size) {
  uint8_t d[MAX_NAME + 1][MAX_NAME + 1];
  for (int i = 0; i <= a_size; i++) {
    for (int j = 0; j <= b_size; j++) {
      int best = i + j;
      if (i && j)
        best = MIN(MIN(d[i - 1][j], d[i][j - 1]) + 1, d[i - 1][j - 1] + (a[i - 1] != b[j - 1]));
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
        best = MIN(best, d[i - 2][j - 2] + 1);
      d[i][j] = best;
    }
  }
  return d[a_size][b_size];
}

typedef struct {
  Export best;
  int distance;
  bool is_library;
} Nearest;

// Of two names as near as each other, the program's own is preferred.
static void consider(Nearest *nearest, const char *wanted, Export candidate, bool is_library) {
  int size = (int)strlen(wanted), other = (int)strlen(candidate.name);
  if (size > MAX_NAME || other > MAX_NAME || ABS(size - other) > nearest->distance) return;
  int distance = edit_distance(wanted, size, candidate.name, other);
  bool wins_tie = !nearest->best.name || (is_library == nearest->is_library &&
                                          strcmp(candidate.name, nearest->best.name) < 0);
  if (distance > 0 && (distance < nearest->distance || (distance == nearest->distance && wins_tie)))
    *nearest = (Nearest){candidate, distance, is_library};
}

static void consider_table(Nearest *nearest, const char *wanted, GHashTable *table) {
  GHashTableIter entries;
  void *key, *value;
  for (g_hash_table_iter_init(&entries, table); g_hash_table_iter_next(&entries, &key, &value);) {
    Binding *binding = value;
    if (key == binding->name) consider(nearest, wanted, (Export){binding->name, binding}, false);
  }
}

static Export nearest_name(Expander *x, const char *name) {
  size_t size = strlen(name);
  Nearest nearest = {.distance = size < 3 ? 0 : size < 6 ? 1 : 2};
  if (x->cx->errors > MAX_HINTS) return nearest.best;
  consider_table(&nearest, name, x->locals);
  for (Module *m = x->scope->module; m && m != x->library; m = m->parent) {
    consider_table(&nearest, name, m->definitions);
    consider_table(&nearest, name, m->imports);
  }
  Exports library = library_exports(x);
  for (Export *e = library.items; e < library.items + library.count; e++)
    if (!is_hidden(e->name)) consider(&nearest, name, *e, true);
  return nearest.best;
}

void report_unbound(Expander *x, Syntax identifier) {
  const char *name = identifier->symbol.name, *place = auxiliary_place(name);
  if (x->has_given_up || !g_hash_table_add(x->reported, (void *)name)) return;
  if (place) {
    syntax_error(x, identifier, "`%s` may stand only %s", name, place);
  } else if (is_racket_name(name)) {
    report_unsupported(x, identifier);
  } else {
    syntax_error(x, identifier, "`%s` is not defined", name);
    const char *near = nearest_name(x, name).name;
    if (near) syntax_hint(x, "did you mean `%s`?", near);
  }
}

// The form might have bound any other name in it, so those are not reported, here or later. A
// name of Racket's that does not head a form could be such a variable too.
static void survey(Expander *x, Syntax s, bool is_head) {
  if (syntax_is_identifier(s) && !meaning(x, s) && !auxiliary_place(s->symbol.name)) {
    if (is_head && is_racket_name(s->symbol.name)) report_unbound(x, s);
    if (!is_racket_name(s->symbol.name)) g_hash_table_add(x->reported, (void *)s->symbol.name);
  }
  if (!has_length(s, 1, -1) || syntax_starts_with(x, s, "quote") || is_past_limits(x, s)) return;
  for (int i = 0; i < s->list.count; i++) survey(x, item(s, i), i == 0);
}

void report_unsupported_within(Expander *x, Syntax form) { survey(x, form, false); }

bool report_unbound_head(Expander *x, Syntax form) {
  Syntax head = item(form, 0);
  report_unbound(x, head);
  bool may_be_form = is_racket_name(head->symbol.name) || auxiliary_place(head->symbol.name) ||
                     g_str_has_prefix(head->symbol.name, "def") ||
                     is_form(nearest_name(x, head->symbol.name).binding);
  if (may_be_form) report_unsupported_within(x, form);
  return !may_be_form;
}
