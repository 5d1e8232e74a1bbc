// The record of rules that fired, loops made and chances missed, as text and as JSON.
#include "rewrite/trace.h"

#include "support/diagnostic.h"

#include <jansson.h>
#include <string.h>

typedef enum { NOTE_REWRITE, NOTE_LOOP, NOTE_MISSED, NOTE_KINDS } NoteKind;

typedef struct Note {
  NoteKind kind;
  Span span;
  const char *rule, *before, *after;
  const LoopReport *loop;
  Obstacle missed;
  struct Note *next;
} Note;

struct Trace {
  Note *first, **end;
};

void trace_start(Ctx *cx) {
  cx->trace = NEW(cx, struct Trace);
  cx->trace->end = &cx->trace->first;
}

static void add_note(Ctx *cx, const Origin *at, Note note) {
  if (!cx->trace || !at || !at->span.source || at->span.source->is_library) return;
  note.span = at->span;
  *cx->trace->end = arena_copy(cx, &note, sizeof note);
  cx->trace->end = &(*cx->trace->end)->next;
}

void trace_rewrite(Ctx *cx, const Origin *at, const char *rule, const char *before,
                   const char *after) {
  add_note(cx, at, (Note){.kind = NOTE_REWRITE, .rule = rule, .before = before, .after = after});
}

void trace_loop(Ctx *cx, const LoopReport *report) {
  add_note(cx, report->at, (Note){.kind = NOTE_LOOP, .loop = report});
}

void trace_missed(Ctx *cx, const Origin *at, const char *reason, const char *hint) {
  add_note(cx, at, (Note){.kind = NOTE_MISSED, .missed = {reason, hint}});
}

static void note_obstacle(Ctx *cx, const LoopReport *loop, const char *what, Obstacle obstacle) {
  if (obstacle.reason)
    trace_missed(cx, loop->at, arena_printf(cx, "%s: %s", what, obstacle.reason), obstacle.hint);
}

static void note_obstacles(Ctx *cx) {
  for (const Note *note = cx->trace->first; note; note = note->next) {
    if (note->kind != NOTE_LOOP || !note->loop->reached) continue;
    const LoopReport *loop = note->loop;
    if (!loop->simd) note_obstacle(cx, loop, "not SIMD", loop->not_simd);
    if (!loop->parallel) note_obstacle(cx, loop, "not parallel", loop->not_parallel);
  }
}

static int by_line(const void *a, const void *b) {
  Span x = (*(const Note *const *)a)->span, y = (*(const Note *const *)b)->span;
  int order = strcmp(x.source->path, y.source->path);
  return order ? order : span_position(x).line - span_position(y).line;
}

// Code that was inlined in several places leaves the same note several times.
static bool is_repeat(GHashTable *seen, const Note *note) {
  if (note->kind == NOTE_LOOP) return false;
  bool is_rewrite = note->kind == NOTE_REWRITE;
  char *key = g_strdup_printf("%s:%u:%s:%s", note->span.source->path, note->span.start,
                              is_rewrite ? note->rule : note->missed.reason,
                              is_rewrite ? note->before : "");
  return !g_hash_table_add(seen, key);
}

// The notes of one kind that are worth showing, by line and then in the order they were made.
static GPtrArray *notes_of(Ctx *cx, NoteKind kind) {
  if (kind == NOTE_MISSED) note_obstacles(cx);
  g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
  GPtrArray *notes = g_ptr_array_new();
  for (Note *note = cx->trace->first; note; note = note->next)
    if (note->kind == kind && (!note->loop || note->loop->reached) && !is_repeat(seen, note))
      g_ptr_array_add(notes, note);
  g_ptr_array_sort(notes, by_line);
  return notes;
}

// ---- Text ----

static void write_place(GString *out, Span span) {
  Position position = span_position(span);
  g_string_append_printf(out, "  %s:%d:%d: ", span.source->path, position.line, position.column);
}

static void write_source_line(Ctx *cx, GString *out, Span span) {
  const char *excerpt = span_excerpt(cx, span);
  excerpt += strspn(excerpt, " \t");
  g_string_append_printf(out, "  %s:%d: %.*s\n", span.source->path, span_position(span).line,
                         (int)strcspn(excerpt, "\n"), excerpt);
}

static void write_loop(GString *out, const LoopReport *loop) {
  for (int i = 0; i < loop->stage_count; i++)
    g_string_append_printf(out, "%s%s", i ? " → " : "", loop->stages[i]);
  g_string_append_printf(out, ": one loop, %s, %s%s, %s\n", loop->simd ? "SIMD" : "scalar",
                         loop->parallel ? "parallel" : "one thread",
                         loop->distributed ? ", may be distributed" : "",
                         loop->builds_list ? "builds a list" : "builds no list");
}

static void write_note(GString *out, const Note *note) {
  if (note->kind == NOTE_REWRITE) {
    g_string_append_printf(out, "    %s: %s  ⇒  %s\n", note->rule, note->before, note->after);
    return;
  }
  write_place(out, note->span);
  if (note->kind == NOTE_LOOP) {
    write_loop(out, note->loop);
    return;
  }
  g_string_append_printf(out, "%s\n", note->missed.reason);
  if (note->missed.hint) g_string_append_printf(out, "    hint: %s\n", note->missed.hint);
}

static const char *const headings[NOTE_KINDS] = {"rewrites", "loops", "missed"};

void trace_write_text(Ctx *cx, GString *out) {
  for (NoteKind kind = 0; kind < NOTE_KINDS; kind++) {
    g_autoptr(GPtrArray) notes = notes_of(cx, kind);
    g_string_append_printf(out, "%s:%s\n", headings[kind], notes->len ? "" : " none");
    for (guint i = 0; i < notes->len; i++) {
      const Note *note = notes->pdata[i];
      if (kind == NOTE_REWRITE && (i == 0 || by_line(&notes->pdata[i - 1], &notes->pdata[i])))
        write_source_line(cx, out, note->span);
      write_note(out, note);
    }
  }
}

// ---- JSON ----

// A path or a name need not be valid UTF-8, which JSON demands.
static json_t *json_text(const char *text) {
  g_autofree char *valid = g_utf8_make_valid(text ? text : "", -1);
  return json_string(valid);
}

static json_t *json_details(const Note *note) {
  if (note->kind == NOTE_REWRITE)
    return json_pack("{so so so}", "rule", json_text(note->rule), "before", json_text(note->before),
                     "after", json_text(note->after));
  if (note->kind == NOTE_MISSED)
    return json_pack("{so so}", "reason", json_text(note->missed.reason), "hint",
                     json_text(note->missed.hint));
  const LoopReport *loop = note->loop;
  json_t *stages = json_array();
  for (int i = 0; i < loop->stage_count; i++)
    json_array_append_new(stages, json_text(loop->stages[i]));
  return json_pack("{so sb sb sb sb}", "stages", stages, "simd", loop->simd, "parallel",
                   loop->parallel, "distributed", loop->distributed, "builds_list",
                   loop->builds_list);
}

static json_t *json_placed(Span span, json_t *details) {
  if (!span.source) return details;
  Position position = span_position(span);
  json_t *object = json_pack("{so si si}", "file", json_text(span.source->path), "line",
                             position.line, "column", position.column);
  json_object_update_new(object, details);
  return object;
}

static json_t *json_note(const Note *note) { return json_placed(note->span, json_details(note)); }

// They go in the object, since they would otherwise share its stream.
static json_t *json_warnings(Ctx *cx) {
  json_t *list = json_array();
  const GPtrArray *warnings = cx->errors ? arena_list(cx) : diag_take(cx);
  FOR_EACH (const Diagnostic *, warning, warnings) {
    json_t *details = json_pack("{so so}", "message", json_text(warning->message), "hint",
                                json_text(warning->hint));
    json_array_append_new(list, json_placed(warning->span, details));
  }
  return list;
}

static int append_json(const char *bytes, size_t size, void *out) {
  g_string_append_len(out, bytes, (gssize)size);
  return 0;
}

void trace_write_json(Ctx *cx, GString *out) {
  json_t *trace = json_object();
  for (NoteKind kind = 0; kind < NOTE_KINDS; kind++) {
    g_autoptr(GPtrArray) notes = notes_of(cx, kind);
    json_t *list = json_array();
    for (guint i = 0; i < notes->len; i++) json_array_append_new(list, json_note(notes->pdata[i]));
    json_object_set_new(trace, headings[kind], list);
  }
  json_object_set_new(trace, "warnings", json_warnings(cx));
  json_dump_callback(trace, append_json, out, JSON_INDENT(2));
  g_string_append_c(out, '\n');
  json_decref(trace);
}
