// The `for` family. A comprehension is a stream of its body's values, and a sink.
//
//   (for*/sum ([x xs] #:when (odd? x) [y ys]) (* x y))
//   => (%stream-fold + 0 (%stream-flat-map (λ (x) (%stream-map (λ (y) (* x y)) YS))
//                                          (%stream-filter (λ (x) (odd? x)) XS)))
#include "normalize/comprehension.h"

#include <string.h>

static const char *const step_keywords[] = {
    [STEP_WHEN] = "when",   [STEP_UNLESS] = "unless", [STEP_BREAK] = "break",
    [STEP_FINAL] = "final", [STEP_DO] = "do",
};

// ---- Reading the form ----

static Comprehension comprehension(Expander *x, Syntax form) {
  const char *name = form->list.items[0]->symbol.name;
  return (Comprehension){.x = x, .form = form, .name = name, .nests = strchr(name, '*') != NULL};
}

static StepKind keyword_step(Syntax s) {
  for (StepKind kind = STEP_WHEN; kind <= STEP_DO; kind++)
    if (syntax_is_keyword(s, step_keywords[kind])) return kind;
  return STEP_BIND;
}

static void add_step(Comprehension *c, StepKind kind, Syntax s) {
  c->steps[c->step_count++] = (Step){kind, s};
  c->breaks |= kind == STEP_BREAK || kind == STEP_FINAL;
  if (kind == STEP_FINAL && !c->final) c->final = syntax_fresh(c->x, s->span, "final?");
}

// These two return NULL, or the stand-in for an error that they reported.
static Syntax read_clauses(Comprehension *c, Syntax clauses) {
  for (int i = 0; i < clauses->list.count; i++) {
    Syntax item = clauses->list.items[i];
    StepKind kind = keyword_step(item);
    if (kind == STEP_BIND && !is_binding_clause(item)) {
      Syntax error = syntax_error(c->x, item, "%s: expected a clause, but found %s", c->name,
                                  syntax_text(c->x, item));
      syntax_hint(c->x, "clauses look like ([x sequence] #:when test)");
      return error;
    }
    if (kind != STEP_BIND && ++i == clauses->list.count)
      return syntax_error(c->x, item, "%s: nothing follows #:%s", c->name, step_keywords[kind]);
    if (kind == STEP_DO && !syntax_is_list(clauses->list.items[i]))
      return syntax_error(c->x, item, "%s: #:do takes a list of forms", c->name);
    add_step(c, kind, clauses->list.items[i]);
  }
  return NULL;
}

// What stands before a #:break or #:final in the body is like a #:do clause.
static Syntax read_body(Comprehension *c, SyntaxList body) {
  SyntaxList forms = {0};
  for (int i = 0; i < body.count; i++) {
    StepKind kind = keyword_step(body.items[i]);
    if ((kind != STEP_BREAK && kind != STEP_FINAL) || i + 1 == body.count) {
      syntax_add(c->x, &forms, body.items[i]);
      continue;
    }
    if (forms.count > 0) add_step(c, STEP_DO, syntax_list(c->x, c->form->span, forms));
    add_step(c, kind, body.items[++i]);
    forms = (SyntaxList){0};
  }
  if (forms.count == 0) return syntax_error(c->x, c->form, "%s: expected a body", c->name);
  c->body = syntax(c->x, c->form->span, "(let () ~@)", forms);
  return NULL;
}

// Reads the clauses at `position` and the body after them.
static Syntax read_loop(Comprehension *c, int position) {
  Syntax form = c->form;
  if (position >= form->list.count || !syntax_is_list(form->list.items[position]))
    return syntax_error(c->x, form, "%s: expected a list of clauses and a body", c->name);
  Syntax clauses = form->list.items[position];
  c->steps = NEW_ARRAY(expander_context(c->x), Step, clauses->list.count + form->list.count);
  Syntax error = read_clauses(c, clauses);
  return error ? error : read_body(c, syntax_items(form, position + 1));
}

// ---- The stream of the body's values ----

// `body` as a function of an element of the group's stream.
static Syntax per_element(Comprehension *c, const ClauseGroup *group, Syntax body) {
  Span span = c->form->span;
  Syntax element = syntax_fresh(c->x, span, "element");
  return syntax(c->x, span, "(λ (~) (let* (~@ ~@) ~))", element, c->accumulators,
                clause_bindings(c->x, group, element), body);
}

SyntaxList clauses_in_step(const Comprehension *c, int *position) {
  SyntaxList clauses = {0};
  while (*position < c->step_count && c->steps[*position].kind == STEP_BIND &&
         !(c->nests && clauses.count > 0))
    syntax_add(c->x, &clauses, c->steps[(*position)++].syntax);
  return clauses;
}

static ClauseGroup next_group(Comprehension *c, int *position, bool any_order) {
  return clause_group(c->x, c->form->span, clauses_in_step(c, position), any_order);
}

static bool is_guard(const Comprehension *c, int position) {
  return position < c->step_count && c->steps[position].kind != STEP_BIND &&
         c->steps[position].kind != STEP_DO;
}

static Syntax guarded(Comprehension *c, const ClauseGroup *group, Step guard, Syntax stream) {
  Expander *x = c->x;
  Span span = c->form->span;
  Syntax test = guard.syntax;
  if (guard.kind == STEP_UNLESS) test = syntax(x, span, "(if ~ #f #t)", test);
  if (guard.kind == STEP_FINAL)
    test = syntax(x, span, "(begin (when ~ (set! ~ #t)) #t)", test, c->final);
  return syntax(x, span, guard.kind == STEP_BREAK ? "(%stream-break ~ ~)" : "(%stream-filter ~ ~)",
                per_element(c, group, test), stream);
}

// The stream for the steps from `position` on.
static Syntax steps_stream(Comprehension *c, int position) {
  Expander *x = c->x;
  Span span = c->form->span;
  if (position < c->step_count && c->steps[position].kind == STEP_DO)
    return syntax(x, span, "(let () ~@ ~)", syntax_items(c->steps[position].syntax, 0),
                  steps_stream(c, position + 1));

  bool precedes_accumulators = position == 0 && c->folds;
  ClauseGroup group = next_group(c, &position, false);
  Syntax stream = group.stream;
  if (precedes_accumulators) {
    stream = syntax_fresh(x, span, "source");
    syntax_add(x, &c->source, syntax(x, span, "[~ ~]", stream, group.stream));
  }
  if (c->final) stream = syntax(x, span, "(%stream-until (λ () ~) ~)", c->final, stream);
  while (is_guard(c, position)) stream = guarded(c, &group, c->steps[position++], stream);
  if (position == c->step_count)
    return syntax(x, span, "(%stream-map ~ ~)", per_element(c, &group, c->body), stream);
  return syntax(x, span, "(%stream-flat-map ~ ~)",
                per_element(c, &group, steps_stream(c, position)), stream);
}

static Syntax fusing_stream(Comprehension *c) {
  Span span = c->form->span;
  Syntax stream = steps_stream(c, 0);
  if (c->breaks) stream = syntax(c->x, span, "(%stream-breakable ~)", stream);
  return c->final ? syntax(c->x, span, "(let ([~ #f]) ~)", c->final, stream) : stream;
}

static Syntax body_stream(Comprehension *c) {
  return may_wait(c->x, c->form) ? waiting_stream(c) : fusing_stream(c);
}

// ---- The variants that differ only in their sink ----

#define DISCARDED "(begin ~ #t)"
#define KEY_AND_VALUE "(let-values ([(key value) ~]) (cons key value))"
#define INTO_HASH(empty) "(%stream-fold (λ (p table) (hash-set table (car p) (cdr p))) " empty " ~)"
#define INTO_SET(empty) "(%stream-fold (λ (x elements) (set-add elements x)) " empty " ~)"

// The suffix of the name, the template for an element, and the template for the sink.
#define VARIANTS(X)                                                                                \
  X("", DISCARDED, "(%stream-run ~)")                                                              \
  X("/list", "~", "(%collect ~)")                                                                  \
  X("/sum", "~", "(%stream-fold (λ (x total) (%+ total x)) 0 ~)")                                  \
  X("/product", "~", "(%stream-fold (λ (x total) (%* total x)) 1 ~)")                              \
  X("/and", "~", "(%stream-and ~)")                                                                \
  X("/or", "~", "(%stream-first #f (%stream-filter (λ (x) x) ~))")                                 \
  X("/first", "~", "(%stream-first #f ~)")                                                         \
  X("/last", "~", "(%stream-last #f ~)")                                                           \
  X("/hash", KEY_AND_VALUE, INTO_HASH("(hash)"))                                                   \
  X("/hasheq", KEY_AND_VALUE, INTO_HASH("(hasheq)"))                                               \
  X("/hasheqv", KEY_AND_VALUE, INTO_HASH("(hasheqv)"))                                             \
  X("/set", "~", INTO_SET("(set)"))                                                                \
  X("/seteq", "~", INTO_SET("(seteq)"))                                                            \
  X("/seteqv", "~", INTO_SET("(seteqv)"))                                                          \
  X("/mutable-set", "~", "(list->mutable-set (%collect ~))")

static const struct {
  const char *suffix, *element, *sink;
} variants[] = {
#define ROW(suffix, element, sink) {suffix, element, sink},
    VARIANTS(ROW)
#undef ROW
};

static const char *name_suffix(const Comprehension *c) { return c->name + strcspn(c->name, "/"); }

static const char *deciding_test(const char *suffix) {
  if (strcmp(suffix, "/and") == 0) return "(not ~)";
  if (strcmp(suffix, "/first") == 0) return "(begin ~ #t)";
  return strcmp(suffix, "/or") == 0 ? "~" : NULL;
}

static Syntax expand_variant(Expander *x, Syntax form) {
  Comprehension c = comprehension(x, form);
  Syntax error = read_loop(&c, 1);
  if (error) return error;
  __auto_type variant = variants;
  while (strcmp(variant->suffix, name_suffix(&c)) != 0) variant++;
  c.body = syntax(x, form->span, variant->element, c.body);
  c.discards = !*variant->suffix;
  c.decides = deciding_test(variant->suffix);
  return syntax(x, form->span, variant->sink, body_stream(&c));
}

// The operand of the option `keyword` if that stands at `*position`, which then moves past it.
static Syntax take_option(Syntax form, int *position, const char *keyword) {
  if (*position + 1 >= form->list.count || !syntax_is_keyword(form->list.items[*position], keyword))
    return NULL;
  *position += 2;
  return form->list.items[*position - 1];
}

static Syntax expand_vector(Expander *x, Syntax form) {
  Comprehension c = comprehension(x, form);
  int position = 1;
  Syntax length = take_option(form, &position, "length");
  Syntax fill = length ? take_option(form, &position, "fill") : NULL;
  Syntax error = read_loop(&c, position);
  if (error) return error;
  bool of_floats = strcmp(name_suffix(&c), "/flvector") == 0;
  if (!fill) fill = syntax(x, form->span, of_floats ? "0.0" : "0");
  Syntax vector = length ? syntax(x, form->span, "(%collect-vector-of-length ~ ~ ~)", length, fill,
                                  fusing_stream(&c))
                         : syntax(x, form->span, "(%collect-vector ~)", body_stream(&c));
  if (strcmp(name_suffix(&c), "/vector") == 0) return vector;
  return syntax(x, form->span, of_floats ? "(%numeric ~ #t)" : "(%numeric ~ #f)", vector);
}

// Only the outermost clauses run in parallel.
static Syntax expand_parallel(Expander *x, Syntax form) {
  Comprehension c = comprehension(x, form);
  Syntax error = read_loop(&c, 1);
  if (error) return error;
  if (c.breaks)
    return syntax_error(x, form, "%s: iterations in parallel cannot #:break or be #:final", c.name);
  int position = 0;
  ClauseGroup group = next_group(&c, &position, true);
  c.body = syntax(x, form->span, DISCARDED, c.body);
  Syntax inner = position == c.step_count
                     ? c.body
                     : syntax(x, form->span, "(%stream-run ~)", steps_stream(&c, position));
  return syntax(x, form->span, "(%stream-for-each-parallel ~ ~)", per_element(&c, &group, inner),
                group.stream);
}

// ---- Folds. Each accumulator is a hidden variable that the body's values are assigned to. ----

typedef struct {
  SyntaxList names, cells;
  SyntaxList initial; // bindings of the cells
  SyntaxList current; // bindings of the names to the cells
  Syntax result;
} Accumulators;

// Reads `([name initial] ... [#:result e])`, or with `lists`, `(name ... [#:result e])`.
static Syntax read_accumulators(Comprehension *c, bool lists, Accumulators *a) {
  Expander *x = c->x;
  if (c->form->list.count < 2 || !syntax_is_list(c->form->list.items[1]))
    return syntax_error(x, c->form, "%s: expected a list of accumulators", c->name);
  Syntax specs = c->form->list.items[1];
  for (int i = 0; i < specs->list.count;) {
    if (i + 2 == specs->list.count && (a->result = take_option(specs, &i, "result"))) break;
    Syntax spec = specs->list.items[i++];
    if (lists) spec = syntax(x, spec->span, "[~ '()]", spec);
    if (!is_binding_clause(spec) || !syntax_is_identifier(spec->list.items[0]))
      return syntax_error(x, spec, "%s: expected an accumulator, as in %s", c->name,
                          lists ? "(names ages)" : "([total 0])");
    Syntax name = spec->list.items[0], cell = syntax_fresh(x, name->span, name->symbol.name);
    syntax_add(x, &a->names, name);
    syntax_add(x, &a->cells, cell);
    syntax_add(x, &a->initial, syntax(x, spec->span, "[~ ~]", cell, spec->list.items[1]));
    syntax_add(x, &a->current, syntax(x, spec->span, "[~ ~]", name, cell));
  }
  if (!a->result) a->result = syntax(x, c->form->span, "(%values ~@)", a->names);
  c->folds = true;
  return read_loop(c, 2);
}

// Assigns the values of `body` to the cells, or with `lists`, conses them on.
static Syntax update(Comprehension *c, const Accumulators *a, bool lists, Syntax body) {
  Expander *x = c->x;
  Span span = c->form->span;
  SyntaxList values = {0}, assignments = {0};
  for (int i = 0; i < a->cells.count; i++) {
    Syntax cell = a->cells.items[i], value = syntax_fresh(x, span, "next");
    syntax_add(x, &values, value);
    if (lists) value = syntax(x, span, "(cons ~ ~)", value, cell);
    syntax_add(x, &assignments, syntax(x, span, "(set! ~ ~)", cell, value));
  }
  return syntax(x, span, "(let-values ([(~@) ~]) ~@ #t)", values, body, assignments);
}

static Syntax fold(Comprehension *c, const Accumulators *a, Syntax loop) {
  return syntax(c->x, c->form->span, "(let (~@ ~@) ~ (let (~@) ~))", c->source, a->initial, loop,
                a->current, a->result);
}

static Syntax expand_fold(Expander *x, Syntax form) {
  Comprehension c = comprehension(x, form);
  bool lists = strcmp(name_suffix(&c), "/lists") == 0;
  Accumulators a = {0};
  Syntax error = read_accumulators(&c, lists, &a);
  if (error) return error;
  c.accumulators = a.current;
  c.discards = true;
  c.body = update(&c, &a, lists, c.body);
  for (int i = 0; lists && i < a.names.count; i++)
    a.result = syntax(x, form->span, "(let ([~ (reverse ~)]) ~)", a.names.items[i],
                      a.names.items[i], a.result);
  return fold(&c, &a, syntax(x, form->span, "(%stream-run ~)", body_stream(&c)));
}

// The clauses are walked forwards, and then the bodies run backwards.
static Syntax expand_fold_right(Expander *x, Syntax form) {
  Comprehension c = comprehension(x, form);
  Accumulators a = {0};
  Syntax error = read_accumulators(&c, false, &a);
  if (error) return error;
  c.body = syntax(x, form->span, "(λ () (let (~@) ~))", a.current, update(&c, &a, false, c.body));
  return fold(&c, &a,
              syntax(x, form->span, "(%stream-for-each (λ (run) (run)) (%stream-reverse ~))",
                     fusing_stream(&c)));
}

#define BOTH(suffix, expand) {"for" suffix, expand}, {"for*" suffix, expand},
#define PLAIN(suffix, element, sink) BOTH(suffix, expand_variant)

// clang-format off
const DerivedForm comprehension_forms[] = {
  VARIANTS(PLAIN)
  BOTH("/vector", expand_vector)
  BOTH("/flvector", expand_vector)
  BOTH("/fxvector", expand_vector)
  BOTH("/fold", expand_fold)
  BOTH("/lists", expand_fold)
  BOTH("/foldr", expand_fold_right)
  BOTH("/parallel", expand_parallel)
  {NULL, NULL},
};
// clang-format on
