// Forms of the `for` family in which an actor waits. A stream's loop is inside the prelude, where
// nothing can be suspended, so these become named `let`s. Each gives #f to end all the loops.
#include "normalize/comprehension.h"
#include "normalize/expander.h"

// ---- Which forms wait ----

typedef struct {
  Expander *x;
  GHashTable *seen; // the program's macros that have been searched
} Search;

static bool mentions_wait(const Search *search, Syntax s);

static bool any_mentions_wait(const Search *search, SyntaxList list) {
  for (int i = 0; i < list.count; i++)
    if (mentions_wait(search, list.items[i])) return true;
  return false;
}

static bool mentions_wait(const Search *search, Syntax s) {
  static const char *const waiting_forms[] = {"await", "overlap", "forall", "migrate", NULL};
  if (s->kind == DATUM_LIST) return any_mentions_wait(search, syntax_items(s, 0));
  Binding *binding = meaning(search->x, s);
  if (!binding) return false;
  if (binding->scope == &search->x->library->scope)
    return g_strv_contains(waiting_forms, binding->name);
  if (!is_form(binding) || !g_hash_table_add(search->seen, binding)) return false;
  if (binding->kind == BINDING_CLAUSES) return any_mentions_wait(search, binding->clauses);
  return binding->kind == BINDING_MACRO &&
         any_mentions_wait(search, macro_templates(search->x, binding->macro));
}

bool may_wait(Expander *x, Syntax form) {
  if (is_library_text(form->span)) return false;
  g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
  return mentions_wait(&(Search){x, seen}, form);
}

// ---- The loops ----

typedef struct {
  const Comprehension *c;
  Syntax results; // the variable that holds the body's values so far, the latest first
} Loops;

static Syntax run_steps(const Loops *loops, int position);

static Syntax with_accumulators(const Comprehension *c, Syntax e) {
  return syntax(c->x, c->form->span, "(let* (~@) ~)", c->accumulators, e);
}

static Syntax run_body(const Loops *loops) {
  const Comprehension *c = loops->c;
  Expander *x = c->x;
  Span span = c->form->span;
  Syntax goes_on = syntax(x, span, c->final ? "(not ~)" : "#t", c->final);
  if (c->discards) return syntax(x, span, "(begin ~ ~)", c->body, goes_on);
  Syntax value = syntax_fresh(x, span, "value");
  if (c->decides)
    goes_on = syntax(x, span, "(if ~ #f ~)", syntax(x, span, c->decides, value), goes_on);
  return syntax(x, span, "(let ([~ ~]) (set! ~ (cons ~ ~)) ~)", value, c->body, loops->results,
                value, loops->results, goes_on);
}

static Syntax run_clauses(const Loops *loops, int position) {
  const Comprehension *c = loops->c;
  Expander *x = c->x;
  Span span = c->form->span;
  IndexedClauses clauses = indexed_clauses(x, clauses_in_step(c, &position));
  Syntax i = syntax_fresh(x, span, "i");
  SyntaxList in_range = {0}, fetches = {0}, ended = {0};
  if (c->final) syntax_add(x, &in_range, syntax(x, span, "(not ~)", c->final));
  for (int k = 0; k < clauses.variables.count; k++) {
    Syntax variable = clauses.variables.items[k];
    syntax_add(x, &in_range, syntax(x, span, "(%< ~ ~)", i, clauses.counts.items[k]));
    syntax_add(x, &fetches, syntax(x, span, "[~ (~ ~)]", variable, clauses.elements.items[k], i));
    syntax_add(x, &ended, syntax(x, span, "(%is? unset ~)", variable));
  }
  Syntax inner = run_steps(loops, position);
  return syntax(x, span,
                "(let*-values (~@)"
                "  (let next ([~ 0])"
                "    (if (and ~@)"
                "        (let* (~@ ~@) (cond [(or ~@) #t] [~ (next (wrapping+ ~ 1))] [else #f]))"
                "        #t)))",
                clauses.bindings, i, in_range, c->accumulators, fetches, ended, inner, i);
}

static Syntax run_steps(const Loops *loops, int position) {
  const Comprehension *c = loops->c;
  if (position == c->step_count) return run_body(loops);
  Step step = c->steps[position];
  if (step.kind == STEP_BIND) return run_clauses(loops, position);
  Expander *x = c->x;
  Span span = c->form->span;
  Syntax rest = run_steps(loops, position + 1);
  switch (step.kind) {
  case STEP_WHEN: return syntax(x, span, "(if ~ ~ #t)", step.syntax, rest);
  case STEP_UNLESS: return syntax(x, span, "(if ~ #t ~)", step.syntax, rest);
  case STEP_BREAK: return syntax(x, span, "(if ~ #f ~)", step.syntax, rest);
  case STEP_FINAL:
    return syntax(x, span, "(begin (when ~ (set! ~ #t)) ~)", step.syntax, c->final, rest);
  case STEP_DO: return syntax(x, span, "(let () ~@ ~)", syntax_items(step.syntax, 0), rest);
  case STEP_BIND: break;
  }
  g_assert_not_reached();
}

Syntax waiting_stream(const Comprehension *c) {
  Expander *x = c->x;
  Span span = c->form->span;
  Loops loops = {c, syntax_fresh(x, span, "results")};
  Syntax run = run_steps(&loops, 0);
  if (c->step_count == 0 || c->steps[0].kind != STEP_BIND) run = with_accumulators(c, run);
  if (c->final) run = syntax(x, span, "(let ([~ #f]) ~)", c->final, run);
  return syntax(x, span, "(let ([~ '()]) ~ (%stream (reverse ~)))", loops.results, run,
                loops.results);
}
