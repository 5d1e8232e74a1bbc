// The flow graph: a box for each loop, with its stages inside, and arrows for the data between.
#include "rewrite/describe.h"
#include "rewrite/evident.h"
#include "rewrite/pipelines.h"
#include "rewrite/trace.h"

typedef struct {
  GString *out;
  GHashTable *numbers; // from each call that is drawn to its number, from 1
  GHashTable *seen; // the values that the present call is already known to depend on
  int number; // of the present call
} Graph;

static void write_label(GString *out, const char *text) {
  g_string_append(out, "label=\"");
  for (; *text; text++) {
    if (*text == '"' || *text == '\\') g_string_append_c(out, '\\');
    if (*text == '&')
      g_string_append(out, "&amp;");
    else
      g_string_append_c(out, (unsigned char)*text < ' ' ? ' ' : *text);
  }
  g_string_append_c(out, '"');
}

static const LoopReport *loop_of(const Expr *call) {
  return call_role(call) == ROLE_SINK && call->at ? call->at->pipeline : NULL;
}

static int last_stage(const Expr *call) {
  return loop_of(call) ? loop_of(call)->stage_count - 1 : 0;
}

static void write_stage(const Graph *graph, int stage, const char *name) {
  g_string_append_printf(graph->out, "    n%d_%d [", graph->number, stage);
  write_label(graph->out, name);
  g_string_append(graph->out, "];\n");
}

static void write_loop(const Graph *graph, const LoopReport *loop) {
  Span span = loop->at->span;
  g_autofree char *place = g_strdup_printf("%s:%d", span.source->path, span_position(span).line);
  g_string_append_printf(graph->out, "  subgraph cluster_%d {\n    ", graph->number);
  write_label(graph->out, place);
  g_string_append(graph->out, ";\n");
  for (int i = 0; i < loop->stage_count; i++) write_stage(graph, i, loop->stages[i]);
  const Pipeline *pipeline = (const Pipeline *)loop;
  for (int i = pipeline->link_count; i-- > 0;)
    g_string_append_printf(graph->out, "    n%d_%d -> n%d_%d;\n", graph->number,
                           pipeline->links[i].from, graph->number, pipeline->links[i].to);
  g_string_append(graph->out, "  }\n");
}

// Draws an arrow from each drawn call that `e` takes data from, through any code that is not drawn.
static void write_inputs(Expr *e, void *data) {
  Graph *graph = data;
  Expr *value = e->kind == EXPR_VAR ? e->var->value : NULL;
  if (!value || !g_hash_table_add(graph->seen, value)) return;
  int producer = GPOINTER_TO_INT(g_hash_table_lookup(graph->numbers, value));
  if (!producer) {
    ir_walk(value, write_inputs, graph);
    return;
  }
  const char *container = container_name(value);
  g_string_append_printf(graph->out, "  n%d_%d -> n%d_0 [", producer, last_stage(value),
                         graph->number);
  write_label(graph->out, container ? container : "");
  g_string_append(graph->out, "];\n");
}

static void write_call(Expr *e, void *data) {
  Graph *graph = data;
  if (!origin_key(e->at) || !(loop_of(e) || call_role(e) == ROLE_OPERATION)) return;
  if (!loop_of(e) && e->args[0]->var->name[0] == '%') return;
  g_hash_table_insert(graph->numbers, e, GINT_TO_POINTER(++graph->number));
  if (loop_of(e))
    write_loop(graph, loop_of(e));
  else
    write_stage(graph, 0, stage_name(e->at));
  g_hash_table_remove_all(graph->seen);
  g_hash_table_add(graph->seen, e);
  ir_walk(e, write_inputs, graph);
}

void dot_write(Ctx *cx, GString *out, Expr *program) {
  ir_count_uses(program);
  g_string_append(out, "digraph weft {\n  rankdir=LR;\n");
  ir_walk(program, write_call, &(Graph){out, arena_map(cx), arena_map(cx), 0});
  g_string_append(out, "}\n");
}
