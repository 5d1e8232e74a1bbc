// Runs the cases of tests/rewrite/*.test through the whole compiler, and checks its JSON trace.
// docs/testing.md describes the clauses.
#include "harness.h"
#include "rewrite/rules.h"

#include "support/diagnostic.h"
#include "syntax/read.h"

#include <jansson.h>
#include <stdlib.h>
#include <string.h>

static Ctx context;
static GPtrArray *tests; // of (test NAME CLAUSE ...)
static GHashTable *rules; // from a name to its (define-rule NAME ...)

// ---- Datums ----

#define EACH_ITEM(item, form, first)                                                               \
  for (const Datum *const *(item) = (form)->list.items + (first);                                  \
       (item) < (form)->list.items + (form)->list.count; (item)++)

static bool is_form(const Datum *datum, const char *head) {
  return datum->kind == DATUM_LIST && datum->list.count > 0 &&
         datum->list.items[0]->kind == DATUM_SYMBOL &&
         g_str_equal(datum->list.items[0]->symbol.name, head);
}

// A string's characters, or anything else as it was written.
static char *text_of(const Datum *datum) {
  if (datum->kind == DATUM_STRING) return g_strndup(datum->text.bytes, datum->text.size);
  return g_strndup(datum->span.source->text + datum->span.start,
                   datum->span.end - datum->span.start);
}

static const Datum *find_clause(const Datum *test, const char *head) {
  EACH_ITEM(clause, test, 2) if (is_form(*clause, head)) return *clause;
  return NULL;
}

static const Datum *read_forms(const char *path) {
  const char *text = read_file(path);
  const Datum *forms = read_source(&context, source_new(&context, path, text, strlen(text), false));
  diag_flush(&context);
  if (!forms) exit(EXIT_FAILURE);
  return forms;
}

// ---- Clauses about the trace ----

static const char *field(const json_t *object, const char *key) {
  const char *text = json_string_value(json_object_get(object, key));
  return text ? text : "";
}

static bool has_fired(const json_t *trace, const char *rule) {
  ck_assert_msg(g_hash_table_contains(rules, rule) || g_str_equal(rule, share_rule_name),
                "there is no rule named %s", rule);
  const json_t *rewrites = json_object_get(trace, "rewrites");
  for (size_t i = 0; i < json_array_size(rewrites); i++)
    if (g_str_equal(field(json_array_get(rewrites, i), "rule"), rule)) return true;
  return false;
}

static bool all_fired_are(bool expected, const Datum *clause, const json_t *trace) {
  EACH_ITEM(rule, clause, 1) if (has_fired(trace, text_of(*rule)) != expected) return false;
  return clause->list.count > 1;
}

// The operand is a number, #f for none, or #t or absent for at least one.
static bool count_agrees(const Datum *clause, size_t count) {
  if (clause->list.count == 1) return count > 0;
  const Datum *operand = clause->list.items[1];
  if (operand->kind == DATUM_INTEGER) return operand->integer == (int64_t)count;
  return operand->kind == DATUM_BOOLEAN && operand->boolean == (count > 0);
}

static size_t count_with(const json_t *loops, const char *flag) {
  size_t count = 0;
  for (size_t i = 0; i < json_array_size(loops); i++)
    count += json_is_true(json_object_get(json_array_get(loops, i), flag));
  return count;
}

static bool has_stages(const Datum *clause, const json_t *loops) {
  json_t *stages = json_array();
  EACH_ITEM(stage, clause, 1) json_array_append_new(stages, json_string(text_of(*stage)));
  for (size_t i = 0; i < json_array_size(loops); i++)
    if (json_equal(json_object_get(json_array_get(loops, i), "stages"), stages)) return true;
  return false;
}

static bool missed_agrees(const Datum *clause, const json_t *missed) {
  if (clause->list.count == 1 || clause->list.items[1]->kind != DATUM_STRING)
    return count_agrees(clause, json_array_size(missed));
  const char *words = text_of(clause->list.items[1]);
  for (size_t i = 0; i < json_array_size(missed); i++) {
    const json_t *chance = json_array_get(missed, i);
    if (strstr(field(chance, "reason"), words) || strstr(field(chance, "hint"), words)) return true;
  }
  return false;
}

static bool holds(const Datum *clause, const json_t *trace) {
  const json_t *loops = json_object_get(trace, "loops");
  if (is_form(clause, "fires")) return all_fired_are(true, clause, trace);
  if (is_form(clause, "never")) return all_fired_are(false, clause, trace);
  if (is_form(clause, "loops")) return count_agrees(clause, json_array_size(loops));
  if (is_form(clause, "simd")) return count_agrees(clause, count_with(loops, "simd"));
  if (is_form(clause, "parallel")) return count_agrees(clause, count_with(loops, "parallel"));
  if (is_form(clause, "builds-list")) return count_agrees(clause, count_with(loops, "builds_list"));
  if (is_form(clause, "stages")) return has_stages(clause, loops);
  if (is_form(clause, "missed")) return missed_agrees(clause, json_object_get(trace, "missed"));
  ck_assert_msg(is_form(clause, "program") || is_form(clause, "options") ||
                    is_form(clause, "prints") || is_form(clause, "fails"),
                "unknown clause %s", text_of(clause));
  return true;
}

// The trace without the long texts of its rewrites.
static const char *summary(json_t *trace) {
  json_t *names = json_array();
  const json_t *rewrites = json_object_get(trace, "rewrites");
  for (size_t i = 0; i < json_array_size(rewrites); i++)
    json_array_append(names, json_object_get(json_array_get(rewrites, i), "rule"));
  json_object_set_new(trace, "rewrites", names);
  return json_dumps(trace, 0);
}

// ---- Running a case ----

static void write_program(const Datum *test) {
  const Datum *program = find_clause(test, "program");
  ck_assert_msg(program, "no (program ...) clause");
  uint32_t start = program->list.items[0]->span.end;
  write_file("case.weft",
             g_strndup(program->span.source->text + start, program->span.end - 1 - start));
}

// Returns the trace.
static json_t *build(const Datum *test, bool optimized) {
  GStrvBuilder *words = g_strv_builder_new();
  g_strv_builder_add_many(words, "case.weft", "-o", "case", "--explain-rewrites=json", NULL);
  const Datum *options = find_clause(test, "options");
  if (options && optimized)
    EACH_ITEM(option, options, 1) g_strv_builder_add(words, text_of(*option));
  if (!optimized) g_strv_builder_add(words, "-O0");
  Outcome built = run_weft((const char *const *)g_strv_builder_end(words), NULL);
  expect_status("compiling", built, 0);
  json_t *trace = json_loads(built.err, JSON_DISABLE_EOF_CHECK, NULL); // warnings may follow it
  ck_assert_msg(trace, "the trace is not JSON:\n%.800s", built.err);
  return trace;
}

static void check_run(const Datum *test, const char *what) {
  const Datum *prints = find_clause(test, "prints");
  const Datum *fails = find_clause(test, "fails");
  Outcome outcome = run_program(WORDS("./case"), NULL);
  expect_status(what, outcome, fails ? 1 : 0);
  if (fails) expect_part(what, outcome.err, text_of(fails->list.items[1]));
  if (prints)
    expect_text(what, g_strchomp(g_strdup(outcome.out)),
                g_strchomp(text_of(prints->list.items[1])));
}

START_TEST(rewrites_as_stated) {
  const Datum *test = tests->pdata[_i];
  write_program(test);
  build(test, false);
  check_run(test, "-O0");
  json_t *trace = build(test, true);
  check_run(test, "optimised");
  EACH_ITEM(clause, test, 2) {
    if (!holds(*clause, trace))
      ck_abort_msg("%s is false of\n  %.1500s", text_of(*clause), summary(trace));
  }
}
END_TEST

// ---- Every rule has its cases ----

static bool some_case_says(const char *head, const char *rule) {
  for (guint i = 0; i < tests->len; i++) {
    EACH_ITEM(clause, (const Datum *)tests->pdata[i], 2) {
      if (!is_form(*clause, head)) continue;
      EACH_ITEM(name, *clause, 1) if (g_str_equal(text_of(*name), rule)) return true;
    }
  }
  return false;
}

static bool is_guarded(const Datum *rule) {
  EACH_ITEM(part, rule, 2) {
    if ((*part)->kind == DATUM_KEYWORD && g_str_equal((*part)->symbol.name, "when")) return true;
  }
  return false;
}

START_TEST(every_rule_is_tested) {
  ck_assert(g_hash_table_size(rules) > 0);
  GString *gaps = g_string_new(NULL);
  for (GList *name = g_hash_table_get_keys(rules); name; name = name->next) {
    const char *rule = name->data;
    if (!some_case_says("fires", rule)) g_string_append_printf(gaps, " (fires %s)", rule);
    if (is_guarded(g_hash_table_lookup(rules, rule)) && !some_case_says("never", rule))
      g_string_append_printf(gaps, " (never %s)", rule);
  }
  ck_assert_msg(gaps->len == 0, "no case says%s", gaps->str);
}
END_TEST

static void add_file(const char *path) {
  const Datum *forms = read_forms(path);
  char *topic = g_path_get_basename(path);
  *strrchr(topic, '.') = '\0';
  EACH_ITEM(test, forms, 0) {
    if (!is_form(*test, "test") || (*test)->list.count < 2)
      g_error("%s:%d: expected (test NAME CLAUSE ...)", path, span_position((*test)->span).line);
    const char *name = g_strconcat(topic, "/", text_of((*test)->list.items[1]), NULL);
    add_case(name, rewrites_as_stated, (int)tests->len);
    g_ptr_array_add(tests, (void *)*test);
  }
}

static void add_cases(void) {
  tests = g_ptr_array_new();
  rules = g_hash_table_new(g_str_hash, g_str_equal);
  for (char **path = project_files("rules/*.rules"); *path; path++) {
    const Datum *forms = read_forms(*path);
    EACH_ITEM(form, forms, 0) {
      if (is_form(*form, "define-rule"))
        g_hash_table_insert(rules, text_of((*form)->list.items[1]), (void *)*form);
    }
  }
  for (char **path = project_files("tests/rewrite/*.test"); *path; path++) add_file(*path);
  ADD_TEST(every_rule_is_tested);
}

int main(int argc G_GNUC_UNUSED, char **argv) { return run_suite("rewrite", add_cases, argv + 1); }
