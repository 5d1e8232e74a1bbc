// Renders code for the trace. Streams and temporaries are the compiler's business, so a pipeline is
// shown as the operations that the user wrote, joined by arrows.
#include "rewrite/describe.h"

#include "rewrite/evident.h"
#include "rewrite/pipelines.h"
#include "rewrite/trace.h"

#include <string.h>

enum { LONGEST_QUOTE = 60, MOST_STAGES_SHOWN = 6, DEEPEST_SHOWN = 2 };

typedef struct {
  GPtrArray *stages; // last first
  GHashTable *seen; // places in the source
  guint limit;
} StageList;

void *origin_key(const Origin *at) {
  return at && at->span.source ? (void *)(at->span.source->text + at->span.start) : NULL;
}

const char *stage_name(const Origin *at) {
  return at && at->name && at->name[0] != '%' ? at->name : "loop";
}

static const Expr *final_value(const Expr *e) {
  while (e->kind == EXPR_LET || e->kind == EXPR_LETREC)
    e = e->kind == EXPR_LET ? e->let.body : e->letrec.body;
  return evident_value(e);
}

static void gather(StageList *list, const Expr *call);

// A consumer that shares the loop is a lambda from a stream to the storing of a sink's result.
static void gather_sharer(StageList *list, const Lambda *lambda) {
  const Expr *store = final_value(lambda->clauses->body);
  if (!ir_is_prim(store, PRIM_SET_BOX)) return;
  const Expr *sink = evident_value(store->args[1]);
  if (call_role(sink) == ROLE_SINK && is_fed_by_parameter(sink)) gather(list, sink);
}

// The clauses of a comprehension go by its name, which is not written where they are.
static bool is_clause_of(const Origin *at, const Origin *next) {
  const char *text = origin_key(at), *name = stage_name(at);
  return g_str_equal(name, stage_name(next)) &&
         !g_str_has_prefix(text + strspn(text, "([{ "), name);
}

static bool is_new_stage(StageList *list, const Origin *at) {
  guint count = list->stages->len;
  return origin_key(at) && g_hash_table_add(list->seen, origin_key(at)) &&
         !(count && is_clause_of(at, list->stages->pdata[count - 1]));
}

static void gather(StageList *list, const Expr *call) {
  if (list->stages->len >= list->limit) return;
  if (is_new_stage(list, call->at)) g_ptr_array_add(list->stages, (void *)call->at);
  for (int i = call->arg_count - 1; i > 0; i--) {
    const Expr *operand = evident_value(call->args[i]);
    if (call_role(operand) == ROLE_STREAM) gather(list, operand);
    if (operand->kind == EXPR_LAMBDA) gather_sharer(list, operand->lambda);
  }
}

static GPtrArray *last_stages(const Expr *call, guint limit) {
  g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
  StageList list = {g_ptr_array_new(), seen, limit};
  gather(&list, call);
  void **stages = list.stages->pdata;
  for (guint i = 0, count = list.stages->len; i < count / 2; i++) {
    void *later = stages[i];
    stages[i] = stages[count - 1 - i];
    stages[count - 1 - i] = later;
  }
  return list.stages;
}

GPtrArray *pipeline_stages(const Expr *call) { return last_stages(call, G_MAXUINT); }

// The user's text on one line, cut short if it is long.
static void quote(GString *out, Span span) {
  const char *text = span.source->text + span.start, *end = span.source->text + span.end;
  for (int shown = 0; text < end && shown < LONGEST_QUOTE; shown++) {
    size_t blanks = strspn(text, " \t\r\n");
    const char *next = blanks ? text + blanks : g_utf8_next_char(text);
    g_string_append_len(out, blanks ? " " : text, blanks ? 1 : next - text);
    text = next;
  }
  if (text < end) g_string_append(out, " …");
}

static void write_stages(GString *out, const Expr *call) {
  g_autoptr(GPtrArray) stages = last_stages(call, MOST_STAGES_SHOWN);
  if (stages->len == MOST_STAGES_SHOWN) g_string_append(out, "… → ");
  FOR_EACH (const Origin *, at, stages)
    g_string_append_printf(out, "%s%s", at_index ? " → " : "", stage_name(at));
}

static bool is_stage(const Expr *e) {
  return call_role(e) == ROLE_STREAM || call_role(e) == ROLE_SINK;
}

static const Expr *collecting_operand(const Expr *call) {
  for (int i = 1; call->kind == EXPR_CALL && i < call->arg_count; i++)
    if (call_role(evident_value(call->args[i])) == ROLE_SINK) return evident_value(call->args[i]);
  return NULL;
}

// Two loops with a container between them, and then one.
static void write_fusion(GString *before, GString *after, const Expr *root, const Expr *producer) {
  const char *container = container_name(producer);
  write_stages(after, producer);
  g_string_append_printf(before, "%s → [%s] → %s", after->str, container ? container : "list",
                         stage_name(root->at));
  g_string_append_printf(after, " → %s", stage_name(root->at));
}

static void write_new_loop(GString *out, const Expr *sink) {
  g_string_append(out, "a loop: ");
  write_stages(out, sink);
  if (container_name(sink)) g_string_append_printf(out, " → [%s]", container_name(sink));
}

// %stream-map is shown as map, and %tabulate as tabulate.
static const char *plain_name(const char *name) {
  return g_str_has_prefix(name, "%stream-") ? name + strlen("%stream-") : name + (*name == '%');
}

static void write_code(GString *out, const Expr *e, int depth);

static void write_variable(GString *out, const Expr *e, int depth) {
  const Expr *value = evident_value(e);
  const char *name = value->kind == EXPR_LAMBDA ? value->lambda->name : e->var->name;
  bool is_named = name && !g_str_equal(name, "t") && !is_stage(value);
  if (is_named)
    g_string_append(out, plain_name(name));
  else if (value->kind == EXPR_VAR)
    g_string_append(out, "…");
  else
    write_code(out, value, depth);
}

static void write_code(GString *out, const Expr *e, int depth) {
  bool is_call = e->kind == EXPR_PRIM || e->kind == EXPR_CALL;
  if (e->kind == EXPR_VAR) {
    write_variable(out, e, depth);
  } else if (e->kind == EXPR_CONST && e->constant->kind <= DATUM_CHAR) {
    datum_write(out, e->constant);
  } else if (!is_call || depth == 0) {
    g_string_append(out, e->kind == EXPR_LAMBDA ? "(λ …)" : "…");
  } else {
    g_string_append_printf(out, "(%s",
                           e->kind == EXPR_PRIM ? plain_name(prim_row(e->prim.id)->name) : "");
    for (int i = 0; i < e->arg_count; i++) {
      if (i > 0 || e->kind == EXPR_PRIM) g_string_append_c(out, ' ');
      write_code(out, e->args[i], depth - 1);
    }
    g_string_append_c(out, ')');
  }
}

// A replacement that starts with a test is shown by the case that it is there for.
static void write_result(GString *out, const Expr *result) {
  bool is_conditional = result->kind == EXPR_IF;
  while (result->kind == EXPR_IF) result = final_value(result->branch.then);
  write_code(out, result, DEEPEST_SHOWN);
  if (is_conditional) g_string_append(out, ", where that applies");
}

static void write_change(GString *before, GString *after, Phase phase, const Expr *root,
                         const Expr *result) {
  const Expr *producer = collecting_operand(root);
  if (phase == PHASE_FUSION && producer) {
    write_fusion(before, after, root, producer);
    return;
  }
  if (is_stage(root))
    write_code(before, root, DEEPEST_SHOWN);
  else
    quote(before, root->at->span);
  if (!is_stage(root) && call_role(result) == ROLE_SINK)
    write_new_loop(after, result);
  else
    write_result(after, result);
}

void describe_rewrite(Ctx *cx, const Rule *rule, const Expr *before, const Expr *after) {
  if (!cx->trace || !origin_key(before->at)) return;
  g_autoptr(GString) old = g_string_new(NULL), new = g_string_new(NULL);
  write_change(old, new, rule->phase, before, final_value(after));
  trace_rewrite(cx, before->at, rule->name, arena_printf(cx, "%s", old->str),
                arena_printf(cx, "%s", new->str));
}
