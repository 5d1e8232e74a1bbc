// Turns the clauses of a `for` that are walked in step into one stream (prelude/sequences.weft).
//
// The first sequence drives the loop and the others are indexed, so even without rules no range is
// built, and a vector is read as the loop reaches it.
#include "normalize/clauses.h"

// The sequences that a prelude macro describes by a count and an element function.
static const struct {
  const char *name, *macro;
  int fewest, most; // operands
} indexed_sequences[] = {
    {"in-range", "%in-range", 1, 3},       {"in-inclusive-range", "%in-inclusive-range", 2, 3},
    {"in-naturals", "%in-naturals", 0, 1}, {"in-value", "%in-value", 1, 1},
    {"in-vector", "%in-vector", 1, 4},     {"in-flvector", "%in-vector", 1, 4},
    {"in-fxvector", "%in-vector", 1, 4},   {"in-string", "%in-string", 1, 4},
    {"in-bytes", "%in-bytes", 1, 4},
};

// The sequences with a stream of their own, which a pipeline that makes their operand fuses with.
static const struct {
  const char *name, *stream;
} streamed_sequences[] = {
    {"in-list", "%stream"},
    {"in-vector", "%stream-vector"},
    {"in-string", "%stream-string"},
    {"in-bytes", "%stream-bytes"},
};

typedef struct {
  Expander *x;
  bool any_order;
  bool is_lone; // there is one sequence
  bool is_indexed; // no stream is made, and these two have a variable for each sequence
  SyntaxList counts, elements;
  ClauseGroup group; // its stream is the variable that holds the stream so far
  SyntaxList bindings; // for let*-values
  SyntaxList open_ended; // the variables whose sequence may end by giving %unset
} Builder;

static bool is_call(Expander *x, Syntax s, const char *name, int fewest, int most) {
  return syntax_starts_with(x, s, name) && s->list.count > fewest && s->list.count <= most + 1;
}

static Syntax credited(Expander *x, Syntax call, Syntax sequence) {
  return syntax_credit(x, call, sequence->list.items[0]->symbol.name, NULL);
}

// `(k ... count element)`, or NULL if no macro describes the sequence.
static Syntax indexed_stream(Expander *x, Syntax sequence, Syntax k) {
  for (size_t i = 0; i < G_N_ELEMENTS(indexed_sequences); i++) {
    __auto_type row = &indexed_sequences[i];
    if (!is_call(x, sequence, row->name, row->fewest, row->most)) continue;
    Syntax macro = syntax_fresh(x, sequence->span, row->macro);
    return credited(x, syntax(x, sequence->span, "(~ ~ ~@)", macro, k, syntax_items(sequence, 1)),
                    sequence);
  }
  return NULL;
}

static Syntax own_stream(Expander *x, Syntax sequence) {
  if (is_call(x, sequence, "in-value", 1, 1))
    return syntax(x, sequence->span, "(%stream-one (λ () ~))", sequence->list.items[1]);
  for (size_t i = 0; i < G_N_ELEMENTS(streamed_sequences); i++) {
    if (!is_call(x, sequence, streamed_sequences[i].name, 1, 1)) continue;
    Syntax stream = syntax_fresh(x, sequence->span, streamed_sequences[i].stream);
    return credited(x, syntax(x, sequence->span, "(~ ~)", stream, sequence->list.items[1]),
                    sequence);
  }
  return NULL;
}

// This and the next two return NULL for a sequence whose kind the text does not show.
static Syntax driving_stream(Builder *b, Syntax sequence) {
  Syntax stream = own_stream(b->x, sequence);
  return stream ? stream
                : indexed_stream(b->x, sequence, syntax(b->x, sequence->span, "(%tabulate)"));
}

static Syntax following_stream(Builder *b, Syntax sequence) {
  Expander *x = b->x;
  if (is_call(x, sequence, "in-list", 1, 1))
    return syntax(x, sequence->span, "(%stream-zip #f ~ ~)", b->group.stream,
                  own_stream(x, sequence));
  return indexed_stream(x, sequence,
                        syntax(x, sequence->span, "(%stream-beside #f ~)", b->group.stream));
}

static Syntax known_stream(Builder *b, Syntax sequence) {
  Expander *x = b->x;
  if (sequence->kind == DATUM_INTEGER && sequence->integer >= 0)
    sequence = syntax(x, sequence->span, "(in-range ~)", sequence);
  return b->group.stream ? following_stream(b, sequence) : driving_stream(b, sequence);
}

static Syntax unknown_stream(Builder *b, Syntax variable, Syntax sequence) {
  Expander *x = b->x;
  Span span = sequence->span;
  if (b->is_lone && !b->any_order) return syntax(x, span, "(%stream-elements ~)", sequence);
  if (b->any_order)
    sequence = syntax(x, span, "(%finite-sequence ~)", sequence);
  else
    syntax_add(x, &b->open_ended, variable);
  return b->group.stream ? syntax(x, span, "(%stream-along ~ ~)", b->group.stream, sequence)
                         : syntax(x, span, "(%stream-sequence ~)", sequence);
}

static void add_indexed_column(Builder *b, Syntax variable, Syntax sequence) {
  Expander *x = b->x;
  Span span = sequence->span;
  Syntax count = syntax_fresh(x, span, "count"), element = syntax_fresh(x, span, "element");
  Syntax both = indexed_stream(x, sequence, syntax(x, span, "(values)"));
  if (!both) both = syntax(x, span, "(%in-flat-sequence (values) ~)", sequence);
  syntax_add(x, &b->bindings, syntax(x, span, "[(~ ~) ~]", count, element, both));
  syntax_add(x, &b->counts, count);
  syntax_add(x, &b->elements, element);
  syntax_add(x, &b->group.variables, variable);
}

static void add_column(Builder *b, Syntax variable, Syntax sequence) {
  if (b->is_indexed) return add_indexed_column(b, variable, sequence);
  Expander *x = b->x;
  Syntax stream = known_stream(b, sequence);
  if (!stream) stream = unknown_stream(b, variable, sequence);
  b->group.stream = syntax_fresh(x, sequence->span, "stream");
  syntax_add(x, &b->bindings, syntax(x, sequence->span, "[(~) ~]", b->group.stream, stream));
  syntax_add(x, &b->group.variables, variable);
}

// One sequence for each of the `width` values of an element of `sequence`.
static SyntaxList split_columns(Builder *b, Syntax sequence, int width) {
  Expander *x = b->x;
  Span span = sequence->span;
  if (width == 2 && is_call(x, sequence, "in-indexed", 1, 1))
    return syntax_items(syntax(x, span, "(~ (in-naturals))", sequence->list.items[1]), 0);
  if (is_call(x, sequence, "in-parallel", width, width)) return syntax_items(sequence, 1);

  SyntaxList columns = {0};
  for (int i = 0; i < width; i++) syntax_add(x, &columns, syntax_fresh(x, span, "column"));
  syntax_add(x, &b->bindings,
             syntax(x, span, "[(~@) (%split-columns ~ ~d)]", columns, sequence, width));
  if (width == 2 && is_call(x, sequence, "in-hash", 1, 1))
    for (int i = 0; i < width; i++)
      columns.items[i] = syntax(x, span, "(in-list ~)", columns.items[i]);
  return columns;
}

static void add_clause(Builder *b, Syntax clause) {
  Syntax target = clause->list.items[0], sequence = clause->list.items[1];
  if (syntax_is_identifier(target)) {
    add_column(b, target, sequence);
  } else if (target->list.count == 1) {
    add_column(b, target->list.items[0], sequence);
  } else {
    b->is_lone = false;
    SyntaxList columns = split_columns(b, sequence, target->list.count);
    for (int i = 0; i < columns.count; i++) add_column(b, target->list.items[i], columns.items[i]);
  }
}

// The part of `element` that holds the variable at `place`.
static Syntax element_part(Expander *x, const ClauseGroup *group, int place, Syntax element) {
  for (int i = group->variables.count - 1; i > place; i--)
    element = syntax(x, element->span, "(car ~)", element);
  return place == 0 ? element : syntax(x, element->span, "(cdr ~)", element);
}

static Syntax stop_at_open_end(Builder *b, Span span) {
  Expander *x = b->x;
  Syntax element = syntax_fresh(x, span, "element");
  SyntaxList ended = {0};
  for (int i = 0; i < b->group.variables.count && ended.count < b->open_ended.count; i++)
    if (b->group.variables.items[i] == b->open_ended.items[ended.count])
      syntax_add(x, &ended,
                 syntax(x, span, "[(%is? unset ~) #f]", element_part(x, &b->group, i, element)));
  return syntax(x, span, "(%stream-while (λ (~) (cond ~@ [else #t])) ~)", element, ended,
                b->group.stream);
}

bool is_binding_clause(Syntax clause) {
  if (!syntax_is_list(clause) || clause->list.count != 2) return false;
  Syntax target = clause->list.items[0];
  if (!syntax_is_list(target)) return syntax_is_identifier(target);
  for (int i = 0; i < target->list.count; i++)
    if (!syntax_is_identifier(target->list.items[i])) return false;
  return target->list.count > 0;
}

ClauseGroup clause_group(Expander *x, Span span, SyntaxList clauses, bool any_order) {
  if (clauses.count == 0)
    return (ClauseGroup){.stream = syntax(x, span, "(%stream-one (λ () #t))")};
  Builder b = {.x = x, .any_order = any_order, .is_lone = clauses.count == 1};
  for (int i = 0; i < clauses.count; i++) add_clause(&b, clauses.items[i]);
  Syntax stream = b.open_ended.count > 0 ? stop_at_open_end(&b, span) : b.group.stream;
  b.group.stream = syntax(x, span, "(let*-values (~@) ~)", b.bindings, stream);
  return b.group;
}

IndexedClauses indexed_clauses(Expander *x, SyntaxList clauses) {
  Builder b = {.x = x, .is_indexed = true};
  for (int i = 0; i < clauses.count; i++) add_clause(&b, clauses.items[i]);
  return (IndexedClauses){b.bindings, b.group.variables, b.counts, b.elements};
}

SyntaxList clause_bindings(Expander *x, const ClauseGroup *group, Syntax element) {
  SyntaxList bindings = {0};
  for (int i = 0; i < group->variables.count; i++) {
    Syntax variable = group->variables.items[i];
    syntax_add(x, &bindings,
               syntax(x, variable->span, "[~ ~]", variable, element_part(x, group, i, element)));
  }
  return bindings;
}
