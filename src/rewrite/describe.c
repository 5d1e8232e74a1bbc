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
  GHashTable *seen; // from the origin_key of each call to the position of its stage
  guint limit;
  GArray *links; // may be NULL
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

static int gather(StageList *list, const Expr *call);

// A consumer that shares the loop is a lambda from a stream to the storing of a sink's result.
// Returns the position of its first stage, or -1 for any other lambda.
static int gather_sharer(StageList *list, const Lambda *lambda) {
  const Expr *store = final_value(lambda->clauses->body);
  if (!ir_is_prim(store, PRIM_SET_BOX)) return -1;
  const Expr *sink = evident_value(store->args[1]);
  if (call_role(sink) != ROLE_SINK || !is_fed_by_parameter(sink)) return -1;
  gather(list, sink);
  return (int)list->stages->len - 1;
}

// The clauses of a comprehension go by its name, which is not written where they are.
static bool is_clause_of(const Origin *at, const Origin *next) {
  const char *text = origin_key(at), *name = stage_name(at);
  return g_str_equal(name, stage_name(next)) &&
         !g_str_has_prefix(text + strspn(text, "([{ "), name);
}

// Several calls may come of one operation, which is then one stage.
static bool is_new_stage(StageList *list, const Origin *at) {
  int count = (int)list->stages->len;
  if (!origin_key(at) || g_hash_table_contains(list->seen, origin_key(at))) return false;
  bool is_clause = count && is_clause_of(at, list->stages->pdata[count - 1]);
  g_hash_table_insert(list->seen, origin_key(at), GINT_TO_POINTER(count - is_clause));
  return !is_clause;
}

static void add_link(StageList *list, int from, int to) {
  if (list->links && from >= 0 && to >= 0) g_array_append_vals(list->links, &(Link){from, to}, 1);
}

// Returns the position of the stage whose elements `call` gives, or -1 if they come from a value.
static int gather(StageList *list, const Expr *call) {
  if (list->stages->len >= list->limit) return -1;
  int own = is_new_stage(list, call->at) ? (int)list->stages->len : -1;
  if (own >= 0) g_ptr_array_add(list->stages, (void *)call->at);
  int consumer =
      own >= 0 ? own : GPOINTER_TO_INT(g_hash_table_lookup(list->seen, origin_key(call->at)));
  int sharer = -1, source = -1;
  for (int i = call->arg_count - 1; i > 0; i--) {
    const Expr *operand = evident_value(call->args[i]);
    if (operand->kind == EXPR_LAMBDA) sharer = gather_sharer(list, operand->lambda);
    if (call_role(operand) != ROLE_STREAM) continue;
    int input = gather(list, operand);
    add_link(list, input, sharer);
    if (source < 0 && own < 0)
      source = input; // it passes through this call, to the stage that the call is part of
    else
      add_link(list, input, consumer);
  }
  return own >= 0 ? own : source;
}

static GPtrArray *last_stages(const Expr *call, guint limit, GArray *links) {
  g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
  StageList list = {g_ptr_array_new(), seen, limit, links};
  gather(&list, call);
  return list.stages;
}

Pipeline *describe_pipeline(Ctx *cx, const Expr *sink) {
  g_autoptr(GArray) links = g_array_new(false, false, sizeof(Link));
  g_autoptr(GPtrArray) stages = last_stages(sink, G_MAXUINT, links);
  int last = (int)stages->len - 1;
  Pipeline *pipeline = NEW(cx, Pipeline);
  *pipeline = (Pipeline){{sink->at, last + 1, .stages = NEW_ARRAY(cx, const char *, last + 1)},
                         (int)links->len,
                         NEW_ARRAY(cx, Link, links->len)};
  for (int i = 0; i <= last; i++) pipeline->report.stages[i] = stage_name(stages->pdata[last - i]);
  for (int i = 0; i < pipeline->link_count; i++) {
    Link link = g_array_index(links, Link, i);
    pipeline->links[i] = (Link){last - link.from, last - link.to};
  }
  return pipeline;
}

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
  g_autoptr(GPtrArray) stages = last_stages(call, MOST_STAGES_SHOWN, NULL);
  if (stages->len == MOST_STAGES_SHOWN) g_string_append(out, "… → ");
  for (guint i = stages->len; i-- > 0;)
    g_string_append_printf(out, "%s%s", stage_name(stages->pdata[i]), i ? " → " : "");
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
