// From verdicts to defects. What can go wrong in a function is a defect only if it still can in
// each of a chain of callers that ends in a root.
#include "check/check.h"
#include "support/diagnostic.h"
#include "verify/defects.h"

#include <string.h>

typedef struct {
  const Unit *unit; // whose verdict has it
  const Global *owner;
  const Origin *at;
  const json_t *found;
  bool is_sure;
} Defect;

static const char *text_of(const json_t *found, const char *key) {
  return json_string_value(json_object_get(found, key));
}

static const Origin *origin_in(const Unit *unit, const json_t *place, const Global **owner) {
  json_int_t number = json_integer_value(place);
  *owner = unit->reach->pdata[number / MOST_PLACES];
  return (*owner)->places->pdata[number % MOST_PLACES];
}

static Defect defect_in(const Unit *unit, size_t i) {
  Defect defect = {unit, .found = json_array_get(json_object_get(unit->verdict, "defects"), i)};
  if (defect.found)
    defect.at = origin_in(unit, json_object_get(defect.found, "place"), &defect.owner);
  return defect;
}

static bool has_defect(const Unit *unit, const Defect *defect) {
  Defect other;
  for (size_t i = 0; (other = defect_in(unit, i)).found; i++)
    if (other.at == defect->at &&
        g_str_equal(text_of(other.found, "kind"), text_of(defect->found, "kind")))
      return true;
  return false;
}

static bool has_examined(const Unit *unit, const Origin *at) {
  const json_t *passed = json_object_get(unit->verdict, "passed");
  for (size_t i = 0; i < json_array_size(passed); i++)
    if (origin_in(unit, json_array_get(passed, i), &(const Global *){NULL}) == at) return true;
  return json_is_true(json_object_get(unit->verdict, "whole"));
}

// Did the bounds keep some caller from showing whether it can bring the defect about?
static bool is_in_doubt(GHashTable *seen, const Global *callee, const Defect *defect) {
  FOR_EACH (Global *, user, callee->users) {
    if (!g_hash_table_add(seen, user)) continue;
    bool passes_on = !user->unit || has_defect(user->unit, defect);
    if (passes_on ? is_in_doubt(seen, user, defect) : !has_examined(user->unit, defect->at))
      return true;
  }
  return false;
}

static int compare_places(const Defect *a, const Defect *b) {
  int order = strcmp(a->at->span.source->path, b->at->span.source->path);
  if (!order)
    order = (a->at->span.start > b->at->span.start) - (a->at->span.start < b->at->span.start);
  return order ? order : strcmp(text_of(a->found, "kind"), text_of(b->found, "kind"));
}

static int surest_first(const void *left, const void *right) {
  const Defect *a = left, *b = right;
  int order = compare_places(a, b);
  return order ? order : (b->is_sure + b->unit->is_root) - (a->is_sure + a->unit->is_root);
}

static GArray *real_defects(const Work *work) {
  GArray *defects = g_array_new(false, false, sizeof(Defect));
  FOR_EACH (const Unit *, unit, work->units) {
    Defect defect;
    for (size_t i = 0; (defect = defect_in(unit, i)).found; i++) {
      g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
      bool is_sure = json_is_true(json_object_get(defect.found, "sure"));
      defect.is_sure = is_sure && unit->is_root;
      if (unit->is_root || (defect.owner->unit == unit && is_in_doubt(seen, defect.owner, &defect)))
        g_array_append_val(defects, defect);
    }
  }
  g_array_sort(defects, surest_first);
  Defect *all = (Defect *)defects->data;
  guint kept = 0;
  for (guint i = 0; i < defects->len; i++)
    if (!kept || compare_places(&all[kept - 1], &all[i])) all[kept++] = all[i];
  return g_array_set_size(defects, kept);
}

// ---- Writing ----

static const char *function_of(const Defect *defect) {
  const Global *owner = defect->owner;
  while (!owner->unit && owner->users->len) owner = owner->users->pdata[0];
  return is_function(owner) && owner->unit ? owner->value->lambda->name : "top level";
}

static void add_part(GString *out, const char *words, const json_t *value) {
  if (!value) return;
  g_autofree char *text = json_dumps(value, JSON_ENCODE_ANY);
  g_string_append_printf(out, "%s%s %s", out->len ? ", " : "", words, text);
}

// What the program must be given from outside; empty if nothing.
static const char *inputs_of(const Defect *defect) {
  g_autoptr(GString) out = g_string_new(NULL);
  add_part(out, "standard input", json_object_get(defect->found, "input"));
  add_part(out, "arguments", json_object_get(defect->found, "arguments"));
  add_part(out, "`random` giving", json_object_get(defect->found, "random"));
  return arena_printf(defect->unit->cx, "%s", out->str);
}

static const char *complaint(const char *kind) {
  static const char *const words[][2] = {{"index", "index out of range"},
                                         {"divide-by-zero", "division by zero"},
                                         {"empty-list", "the list is empty"},
                                         {"assert", "the condition does not hold"},
                                         {"overflow", "integer overflow"}};
  size_t i = 0;
  while (i < G_N_ELEMENTS(words) - 1 && !g_str_equal(words[i][0], kind)) i++;
  return words[i][1];
}

static void write_text(const Defect *defect) {
  Ctx *cx = defect->unit->cx;
  const char *kind = text_of(defect->found, "kind"), *name = defect->at->name;
  const char *call = text_of(defect->found, "call"), *inputs = inputs_of(defect);
  Diagnostic *diagnostic = (defect->is_sure ? diag_error : diag_warning)(
      cx, defect->at->span, "%s%s%s%s [%s]", name ? name : "", name ? ": " : "",
      defect->is_sure ? "" : "cannot rule out: ", complaint(kind), kind);
  if (call || *inputs)
    diag_hint(cx, diagnostic, "it %s%s%s%s%s", defect->is_sure ? "fails" : "might fail",
              call ? " in the call " : "", call ? call : "", *inputs ? " with " : "", inputs);
  else if (defect->is_sure)
    diag_hint(cx, diagnostic, "it fails whenever the program gets this far");
  diag_flush(cx);
}

static json_t *as_object(const Defect *defect) {
  Position position = span_position(defect->at->span);
  const char *call = text_of(defect->found, "call"), *inputs = inputs_of(defect);
  g_autofree char *path = g_utf8_make_valid(defect->at->span.source->path, -1);
  const char *unaided = defect->is_sure ? "the program as it stands" : "";
  json_t *object = json_pack("{ss si si ss ss ss ss}", "file", path, "line", position.line,
                             "column", position.column, "function", function_of(defect), "kind",
                             text_of(defect->found, "kind"), "result",
                             defect->is_sure ? "fails" : "unknown", "counterexample",
                             call      ? call
                             : *inputs ? inputs
                                       : unaided);
  for (const char *const *key = (const char *[]){"input", "arguments", "random", NULL}; *key; key++)
    if (json_object_get(defect->found, *key))
      json_object_set(object, *key, json_object_get(defect->found, *key));
  return object;
}

int report_defects(const Work *work, int analysed, bool as_json) {
  g_autoptr(GArray) defects = real_defects(work);
  int sure = 0, reused = (int)work->units->len - analysed;
  json_t *list = json_array();
  for (guint i = 0; i < defects->len; i++) {
    const Defect *defect = &g_array_index(defects, Defect, i);
    sure += defect->is_sure;
    if (as_json)
      json_array_append_new(list, as_object(defect));
    else
      write_text(defect);
  }
  json_t *report = json_pack("{so si si}", "defects", list, "analysed", analysed, "reused", reused);
  if (as_json) {
    json_dumpf(report, stdout, JSON_INDENT(2));
    putchar('\n');
  } else {
    printf("%d defect%s, %u unknown; %d analysed, %d reused\n", sure, sure == 1 ? "" : "s",
           defects->len - sure, analysed, reused);
  }
  json_decref(report);
  return sure;
}
