// Rewrite rules, as read from rules/. docs/rules.md describes their language.
#pragma once

#include "ir/ir.h"

typedef enum {
  PHASE_USER, // the rules of a program, and of --rules
  PHASE_ALGEBRA,
  PHASE_STREAMS,
  PHASE_FUSION,
  PHASE_SHARE,
  PHASE_LISTS,
  PHASE_INDEX,
  PHASE_COUNT
} Phase;

extern const char *const phase_names[PHASE_COUNT];

// `...` matches at most so many operands, so that a rule has few enough instances to prove each.
enum { MOST_REPEATS = 3 };

typedef struct Rule {
  const char *name;
  Phase phase;
  const Datum *pattern, *guard, *replacement; // `guard` may be NULL
  const Datum *given; // what the rule takes for granted of its operands, or NULL
  bool is_trusted;
  bool is_lemma; // it is never applied, but stands for a function in the proofs of others
  GHashTable *templates; // the normalised replacement, by the length of the repeated part
  struct Rule *next; // with the same phase and head
} Rule;

typedef struct RuleSet {
  GHashTable *by_head[PHASE_COUNT]; // a name to the first Rule
  GPtrArray *built_in; // every Rule, disabled or not, in order
  GHashTable *names;
  bool shares_loops;
} RuleSet;

// The name under which consumers of one source are merged, which no pattern could state.
extern const char share_rule_name[];

// The built-in rules that are not disabled. Returns NULL after reporting at least one error.
RuleSet *rules_load(Ctx *cx);
// Appends the rules that are among `forms` to `found`, and reports what is wrong with any form.
void rules_parse(Ctx *cx, const Datum *const *forms, int count, GPtrArray *found);
// Puts a rule to use, unless it is disabled.
void rules_add(Ctx *cx, Rule *rule);
// Reports any --disable-rule that names no rule.
void rules_check_disabled(Ctx *cx);

static inline bool is_symbol(const Datum *datum, const char *name) {
  return datum->kind == DATUM_SYMBOL && g_str_equal(datum->symbol.name, name);
}
static inline bool is_pattern_variable(const Datum *datum) {
  return datum->kind == DATUM_SYMBOL && datum->symbol.name[0] == '?';
}
// The constant that a pattern stands for, or NULL.
const Datum *pattern_literal(const Datum *pattern);
// Is the item at `index` of a list followed by `...`?
static inline bool is_repeated(const Datum *list, int index) {
  return index + 1 < list->list.count && is_symbol(list->list.items[index + 1], "...");
}

// What a pattern variable matched. `repeat` counts from 0 under `...`, and is -1 elsewhere.
typedef struct {
  const char *name;
  int repeat;
  Expr *atom;
} Capture;

// The pattern's variables, with no atoms, when `...` matches so many operands (template.c).
GArray *rule_variables(const Rule *rule, int repeats);
// A part of the rule with `...` written out, and with each variable under it named `?x.ROUND`.
const Datum *rule_expand(Ctx *cx, const GArray *captures, int repeats, const Datum *part);
// That as a function of the variables. Returns NULL after reporting at least one error.
Lambda *rule_function(Ctx *cx, const GArray *captures, int repeats, const Datum *part);
// How many instances the rule has: one, or one for each number of repeats from 0.
int rule_instances(const Rule *rule);
// The pattern as it looks once the simplifier has been over it, or NULL if it is then no nest of
// calls (canonical.c).
const Datum *simplified_pattern(Ctx *cx, const Rule *rule);

// The rule's replacement for these captures, of which `repeats` rounds stand under `...`, with the
// origin `at`. Returns NULL after reporting at least one error (template.c).
Expr *rule_instantiate(Ctx *cx, Rule *rule, const GArray *captures, int repeats, const Origin *at);
