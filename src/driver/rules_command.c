// `weft rules`, and the rules that a program brings. docs/verification.md describes both.
#include "driver/command.h"
#include "driver/files.h"
#include "driver/tools.h"
#include "support/diagnostic.h"
#include "syntax/read.h"
#include "verify/prove.h"

#include <errno.h>
#include <stdio.h>

static bool starts_with(const Datum *form, const char *name) {
  return form->kind == DATUM_LIST && form->list.count && is_symbol(form->list.items[0], name);
}

// The file may be a program, whose other forms are then passed over.
static void read_rules(Ctx *cx, const char *path, GPtrArray *rules) {
  const Datum *forms = read_source(cx, read_input(cx, path));
  g_autoptr(GPtrArray) wanted = g_ptr_array_new();
  for (int i = 0; forms && i < forms->list.count; i++) {
    const Datum *form = forms->list.items[i];
    if (starts_with(form, "define-rule") || starts_with(form, "define-lemma") ||
        starts_with(form, "phase"))
      g_ptr_array_add(wanted, (void *)form);
  }
  if (forms && !wanted->len) diag_warning(cx, (Span){0}, "%s holds no `define-rule`", path);
  rules_parse(cx, (const Datum *const *)wanted->pdata, (int)wanted->len, rules);
}

// ---- A program's rules ----

static const Datum *datum_of(Ctx *cx, const char *text) {
  return read_source(cx, source_new(cx, "guard", text, strlen(text), true))->list.items[0];
}

// A proof takes procedures to be pure, so the rule may fire only where they are.
static void guard_functions(Ctx *cx, Rule *rule, const GPtrArray *functions) {
  if (!functions->len) return;
  const char *test = makes_no_new_calls(cx, rule) ? "can-skip?" : "total?";
  g_autoptr(GString) guard = g_string_new("(and ");
  if (rule->guard) datum_write(guard, rule->guard);
  FOR_EACH (const char *, name, functions) g_string_append_printf(guard, " (%s %s)", test, name);
  rule->guard = datum_of(cx, g_string_append_c(guard, ')')->str);
}

static void admit(Ctx *cx, Rule *rule) {
  Span span = rule->pattern->span;
  if (!g_hash_table_add(cx->rules->names, (void *)rule->name))
    diag_error(cx, span, "there is already a rule named `%s`", rule->name);
  RuleVerdict verdict = prove_rule(cx, rule);
  if (verdict.result == RULE_REFUTED)
    diag_error(cx, span, "the rule `%s` is refuted: %s", rule->name, verdict.counterexample);
  else if (verdict.result == RULE_UNKNOWN || (rule->given && verdict.result == RULE_PROVED))
    diag_hint(
        cx, diag_warning(cx, span, "the rule `%s` is not proved, so it is not applied", rule->name),
        "mark it #:trusted to apply it on your own responsibility");
  if (verdict.result > RULE_AXIOM || (rule->given && !rule->is_trusted)) return;
  guard_functions(cx, rule, verdict.functions);
  const Datum *pattern = rule->phase == PHASE_USER ? simplified_pattern(cx, rule) : rule->pattern;
  if (!pattern) {
    diag_warning(cx, span,
                 "the rule `%s` never fires: once inlined, its pattern is no nest of calls",
                 rule->name);
    return;
  }
  rule->pattern = pattern;
  rules_add(cx, rule);
}

// So that `weft run` compiles again when the file changes.
static void note_required(Ctx *cx, const char *path) {
  g_autoptr(GBytes) bytes = read_whole(path);
  size_t size = 0;
  const char *text = bytes ? g_bytes_get_data(bytes, &size) : "";
  RequiredFile file = {path, arena_copy(cx, text, size), size, cx->required_files};
  cx->required_files = arena_copy(cx, &file, sizeof file);
}

Expr *admit_rules(Ctx *cx, Expr *program) {
  const Options *options = &cx->options;
  if (!cx->rule_forms && !options->rule_files && !options->disabled_rules) return program;
  int errors = cx->errors;
  GPtrArray *rules = arena_list(cx);
  if (!rules_load(cx)) return NULL;
  for (char **path = options->rule_files; path && *path; path++) {
    read_rules(cx, *path, rules);
    note_required(cx, *path);
  }
  if (cx->rule_forms)
    rules_parse(cx, (const Datum *const *)cx->rule_forms->pdata, (int)cx->rule_forms->len, rules);
  if (cx->errors > errors) return NULL;
  FOR_EACH (Rule *, rule, rules) admit(cx, rule);
  rules_check_disabled(cx);
  return cx->errors > errors ? NULL : program;
}

// ---- The command ----

static void list_rule(const Rule *rule) {
  g_autoptr(GString) line = g_string_new(NULL);
  g_string_printf(line, "%s [%s]: ", rule->name,
                  rule->is_lemma ? "lemma" : phase_names[rule->phase]);
  datum_write(line, rule->pattern);
  datum_write(g_string_append(line, "  ⇒  "), rule->replacement);
  if (rule->guard) datum_write(g_string_append(line, "  when "), rule->guard);
  if (rule->given) datum_write(g_string_append(line, "  given "), rule->given);
  printf("%s%s\n", line->str, rule->is_trusted ? "  (trusted)" : "");
}

static bool prove_all(Ctx *cx, const GPtrArray *rules) {
  static const char *const words[] = {"proved", "axiom", "refuted", "unknown", "malformed"};
  int counts[G_N_ELEMENTS(words)] = {0};
  FOR_EACH (const Rule *, rule, rules) {
    RuleVerdict verdict = prove_rule(cx, rule);
    counts[verdict.result]++;
    printf("%s: %s", rule->name, words[verdict.result]);
    if (verdict.counterexample) printf(": %s", verdict.counterexample);
    putchar('\n');
    fflush(stdout);
  }
  printf("%d proved, %d trusted as axioms, %d refuted, %d unknown\n", counts[RULE_PROVED],
         counts[RULE_AXIOM], counts[RULE_REFUTED], counts[RULE_UNKNOWN]);
  return counts[RULE_PROVED] + counts[RULE_AXIOM] == (int)rules->len;
}

static bool phases_end(Ctx *cx, const GPtrArray *rules) {
  bool all_end = true;
  for (Phase phase = PHASE_USER + 1; phase < PHASE_COUNT; phase++) {
    g_autoptr(GString) why = g_string_new(NULL);
    bool ends = find_measure(cx, rules, phase, why);
    printf("phase %s %s: %s\n", phase_names[phase], ends ? "ends" : "may not end", why->str);
    all_end &= ends;
  }
  return all_end;
}

static GPtrArray *named(Ctx *cx, const GPtrArray *rules, char **names) {
  GPtrArray *chosen = arena_list(cx);
  for (; *names; names++) {
    guint before = chosen->len;
    FOR_EACH (Rule *, rule, rules)
      if (g_str_equal(rule->name, *names)) g_ptr_array_add(chosen, rule);
    if (chosen->len == before) fail_usage("there is no rule named `%s`", *names);
  }
  return chosen;
}

int rules_command(char **words) {
  gboolean proves = false;
  char **only = NULL;
  const GOptionEntry entries[] = {
      {"prove", 0, 0, G_OPTION_ARG_NONE, &proves, "Prove or refute each rule", NULL},
      {"only", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &only, "Just this rule; may be repeated", "NAME"},
      G_OPTION_ENTRY_NULL};
  char **files = parse_tool_options(words, "[FILE ...]",
                                    "Lists the built-in rules, or those in each FILE.", entries);
  Ctx cx = {0};
  const RuleSet *built_in = rules_load(&cx);
  GPtrArray *rules = *files || !built_in ? arena_list(&cx) : built_in->built_in;
  for (char **path = files; *path; path++) read_rules(&cx, *path, rules);
  bool is_sound = built_in && !cx.errors;
  if (is_sound && only) rules = named(&cx, rules, only);
  if (is_sound && proves) {
    is_sound = *files || phases_end(&cx, built_in->built_in);
    is_sound &= prove_all(&cx, rules);
  } else if (is_sound) {
    FOR_EACH (const Rule *, rule, rules) list_rule(rule);
  }
  if (fflush(stdout) != 0) fail("cannot write standard output: %s", g_strerror(errno));
  diag_flush(&cx);
  return is_sound ? STATUS_OK : STATUS_ERROR;
}
