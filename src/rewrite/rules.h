// Rewrite rules, as read from rules/. docs/rules.md describes their language.
#pragma once

#include "ir/ir.h"

typedef enum {
  PHASE_ALGEBRA,
  PHASE_STREAMS,
  PHASE_FUSION,
  PHASE_SHARE,
  PHASE_LISTS,
  PHASE_INDEX,
  PHASE_COUNT
} Phase;

typedef struct Rule {
  const char *name;
  Phase phase;
  const Datum *pattern, *guard, *replacement; // `guard` may be NULL
  GHashTable *templates; // the normalised replacement, by the length of the repeated part
  struct Rule *next; // with the same phase and head
} Rule;

typedef struct RuleSet {
  GHashTable *by_head[PHASE_COUNT]; // a name to the first Rule
  bool shares_loops;
} RuleSet;

// The name under which consumers of one source are merged, which no pattern could state.
extern const char share_rule_name[];

// The built-in rules that are not disabled. Returns NULL after reporting at least one error.
const RuleSet *rules_load(Ctx *cx);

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

// The rule's replacement for these captures, of which `repeats` rounds stand under `...`, with the
// origin `at`. Returns NULL after reporting at least one error (template.c).
Expr *rule_instantiate(Ctx *cx, Rule *rule, const GArray *captures, int repeats, const Origin *at);
