// Renders code for the trace. Streams and temporaries are the compiler's business, so a pipeline is
// shown as the operations that the user wrote, joined by arrows.
#include "rewrite/describe.h"

#include "rewrite/evident.h"
#include "rewrite/pipelines.h"
#include "rewrite/trace.h"

#include <string.h>

enum { LONGEST_QUOTE = 60, MOST_STAGES_SHOWN = 6 };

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

static void gather(StageList *list, const Expr *call) {
  if (list->stages->len >= list->limit) return;
  const Origin *at = call->at;
  if (origin_key(at) && g_hash_table_add(list->seen, origin_key(at)))
    g_ptr_array_add(list->stages, (void *)at);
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
  write_stages(after, producer);
  g_string_append_printf(before, "%s → [%s] → %s", after->str, container_name(producer) ?: "list",
                         stage_name(root->at));
  g_string_append_printf(after, " → %s", stage_name(root->at));
}

static bool mentions(const Expr *e, const Expr *value) {
  for (int i = 0; i < e->arg_count; i++) {
    const Expr *operand = evident_value(e->args[i]);
    if (operand == value || (is_stage(operand) && mentions(operand, value))) return true;
  }
  return false;
}

static void write_change(GString *before, GString *after, const Expr *root, const Expr *result) {
  const Expr *producer = collecting_operand(root);
  if (producer && (is_stage(result) || is_stage(root)) && call_role(root) == ROLE_STREAM &&
      !mentions(result, producer)) {
    write_fusion(before, after, root, producer);
    return;
  }
  if (is_stage(root))
    write_stages(before, root);
  else
    quote(before, root->at->span);
  if (is_stage(root) && is_stage(result)) {
    g_string_append_printf(after, "%s, with fewer steps", before->str);
  } else if (is_stage(result)) {
    g_string_append(after, "a loop: ");
    write_stages(after, result);
    if (origin_key(result->at) != origin_key(root->at))
      g_string_append_printf(after, " → %s", stage_name(root->at));
  } else {
    g_string_append_printf(after, "%s, computed directly", stage_name(root->at));
  }
}

void describe_rewrite(Ctx *cx, const char *rule, const Expr *before, const Expr *after) {
  if (!cx->trace || !origin_key(before->at)) return;
  g_autoptr(GString) old = g_string_new(NULL), new = g_string_new(NULL);
  write_change(old, new, before, final_value(after));
  trace_rewrite(cx, before->at, rule, arena_printf(cx, "%s", old->str),
                arena_printf(cx, "%s", new->str));
}
