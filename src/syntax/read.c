// The reader's actions for lists, quotes and comments.
#include "syntax/reader.h"

#include <string.h>

static const char openers[] = "([{", closers[] = ")]}";

int reader_fill(Reader *r, char *buffer, int room) {
  size_t size = MIN((size_t)room, r->source->size - r->filled);
  memcpy(buffer, r->source->text + r->filled, size);
  r->filled += size;
  return (int)size;
}

static OpenDatum *innermost(const Reader *r) { return &r->open.items[r->open.count - 1]; }
static const Datum **parts(const Reader *r) { return r->stack.items + innermost(r)->height; }
static int part_count(const Reader *r) { return r->stack.count - innermost(r)->height; }

Span reader_span(const Reader *r) { return (Span){r->source, innermost(r)->start, r->position}; }

static bool discard(Reader *r) {
  r->stack.count = innermost(r)->height;
  r->open.count--;
  return true;
}

bool reader_finish(Reader *r, Datum datum) {
  datum.span = reader_span(r);
  discard(r);
  ARRAY_ADD(r->cx, &r->stack, arena_copy(r->cx, &datum, sizeof datum));
  return true;
}

bool reader_reject(Reader *r, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  g_autofree char *message = g_strdup_vprintf(format, arguments);
  va_end(arguments);
  if (!r->stopped) diag_error(r->cx, reader_span(r), "%s", message);
  return reader_finish(r, (Datum){.kind = DATUM_VOID});
}

static Diagnostic *stop(Reader *r, uint32_t offset, const char *message) {
  r->stopped = true;
  return diag_error(r->cx, (Span){r->source, offset, offset + 1}, "%s", message);
}

bool begin_datum(Reader *r) {
  if (!r->stopped && r->open.count > MAX_NESTING)
    stop(r, r->position, arena_printf(r->cx, "forms are nested more than %d deep", MAX_NESTING));
  if (!r->stopped) ARRAY_ADD(r->cx, &r->open, (OpenDatum){r->position, r->stack.count});
  return !r->stopped;
}

bool unclosed(Reader *r, const char *what, const char *closer) {
  if (!r->stopped)
    stop(r, innermost(r)->start, arena_printf(r->cx, "this %s has no closing `%s`", what, closer));
  return true;
}

// A part at the very start of a line shows where a closer is missing.
static void hint_at_outdent(Reader *r, Diagnostic *error) {
  for (int i = 0; i < part_count(r); i++) {
    const Datum *part = parts(r)[i];
    if (part && r->source->text[part->span.start - 1] == '\n') {
      diag_hint(r->cx, error, "the indentation suggests that it should end before line %d",
                span_position(part->span).line);
      return;
    }
  }
}

bool close_items(Reader *r, bool has_closer) {
  if (r->stopped) return true;
  const char *text = r->source->text;
  uint32_t start = innermost(r)->start + (text[innermost(r)->start] == '#');
  char wanted = closers[strchr(openers, text[start]) - openers], found = text[r->position - 1];
  if (!has_closer) {
    const char *message = arena_printf(r->cx, "this `%c` has no closing `%c`", text[start], wanted);
    hint_at_outdent(r, stop(r, start, message));
  } else if (found != wanted) {
    stop(r, r->position - 1,
         arena_printf(r->cx, "expected `%c` to close the `%c` on line %d, but found `%c`", wanted,
                      text[start], span_position(reader_span(r)).line, found));
  }
  return true;
}

bool end_stray_closer(Reader *r) {
  stop(r, r->position - 1,
       arena_printf(r->cx, "this `%c` closes nothing", r->source->text[r->position - 1]));
  return discard(r);
}

bool end_language(Reader *r) {
  uint32_t start = innermost(r)->start + strlen("#lang ");
  g_autofree char *name = g_strndup(r->source->text + start, r->position - start);
  if (g_str_equal(name, "racket") || g_str_equal(name, "racket/base")) return discard(r);
  return reader_reject(r, "weft supports `#lang racket` and `#lang racket/base`, not `%s`", name);
}

bool nest_comment(Reader *r, int change) {
  r->comment_depth += change;
  return true;
}

bool end_block_comment(Reader *r) {
  if (r->comment_depth > 0) unclosed(r, "comment", "|#");
  return discard(r);
}

bool end_dot(Reader *r) {
  if (r->open.count == 1) return reader_reject(r, "a `.` may stand only inside a list");
  discard(r);
  ARRAY_ADD(r->cx, &r->stack, NULL);
  return true;
}

static Datum sequence(Reader *r, DatumKind kind, const Datum **items, int count) {
  return (Datum){.kind = kind,
                 .list = {arena_copy(r->cx, (void *)items, count * sizeof(Datum *)), count, NULL}};
}

static int dot_count(const Reader *r) {
  int dots = 0;
  for (int i = 0; i < part_count(r); i++) dots += !parts(r)[i];
  return dots;
}

static bool end_dotted_list(Reader *r) {
  const Datum *tail = parts(r)[part_count(r) - 1];
  r->stack.count -= 2;
  if (tail->kind == DATUM_LIST && !datum_is_literal(tail)) {
    for (int i = 0; i < tail->list.count; i++) ARRAY_ADD(r->cx, &r->stack, tail->list.items[i]);
    tail = tail->list.tail;
  }
  Datum list = sequence(r, DATUM_LIST, parts(r), part_count(r));
  list.list.tail = tail;
  return reader_finish(r, list);
}

// (a . op . b) is (op a b).
static bool end_infix_list(Reader *r, int dot) {
  const Datum **items = parts(r), *head = items[dot + 1];
  int count = part_count(r);
  memmove((void *)(items + 1), (void *)items, dot * sizeof(Datum *));
  memmove((void *)(items + dot + 1), (void *)(items + dot + 3),
          (count - dot - 3) * sizeof(Datum *));
  items[0] = head;
  return reader_finish(r, sequence(r, DATUM_LIST, items, count - 2));
}

bool end_list(Reader *r) {
  int count = part_count(r), dots = dot_count(r), dot = 0;
  if (dots == 0) return reader_finish(r, sequence(r, DATUM_LIST, parts(r), count));
  while (parts(r)[dot]) dot++;
  if (dot > 0 && dots == 1 && dot == count - 2) return end_dotted_list(r);
  if (dot > 0 && dots == 2 && dot + 3 < count && !parts(r)[dot + 2]) return end_infix_list(r, dot);
  return reader_reject(r, "a `.` is out of place in this list");
}

bool end_vector(Reader *r) {
  if (dot_count(r)) return reader_reject(r, "a `.` may not stand in a vector");
  return reader_finish(r, sequence(r, DATUM_VECTOR, parts(r), part_count(r)));
}

static const Datum *operand(const Reader *r) { return part_count(r) == 1 ? parts(r)[0] : NULL; }

static bool reject_missing_operand(Reader *r) {
  return reader_reject(r, "expected a datum after this prefix");
}

bool end_datum_comment(Reader *r) { return operand(r) ? discard(r) : reject_missing_operand(r); }

bool end_box(Reader *r) {
  if (!operand(r)) return reject_missing_operand(r);
  return reader_finish(r, sequence(r, DATUM_BOX, parts(r), 1));
}

static const Datum *symbol(Reader *r, const char *name) {
  Datum datum = {DATUM_SYMBOL, reader_span(r), .symbol = {.name = g_intern_static_string(name)}};
  return arena_copy(r->cx, &datum, sizeof datum);
}

bool end_quoted(Reader *r, const char *name) {
  if (!operand(r)) return reject_missing_operand(r);
  const Datum *items[] = {symbol(r, name), operand(r)};
  return reader_finish(r, sequence(r, DATUM_LIST, items, G_N_ELEMENTS(items)));
}

static bool end_literal(Reader *r, const char *maker) {
  const Datum *items[] = {symbol(r, LITERAL_MARK), symbol(r, maker), operand(r)};
  return reader_finish(r, sequence(r, DATUM_LIST, items, G_N_ELEMENTS(items)));
}

bool end_regexp(Reader *r, const char *string_maker, const char *bytes_maker) {
  return end_literal(r, operand(r)->kind == DATUM_BYTES ? bytes_maker : string_maker);
}

bool end_hash(Reader *r, const char *maker) {
  const Datum *entries = operand(r);
  bool is_valid = entries->kind == DATUM_LIST && !entries->list.tail;
  for (int i = 0; is_valid && i < entries->list.count; i++)
    is_valid = entries->list.items[i]->kind == DATUM_LIST && entries->list.items[i]->list.count > 0;
  return is_valid ? end_literal(r, maker) : reader_reject(r, "expected `(key . value)` entries");
}

const Datum *read_source(Ctx *cx, const Source *source) {
  if (source->is_damaged) return NULL;
  int errors = cx->errors;
  g_autoptr(GString) text = g_string_new(NULL);
  Reader r = {.cx = cx, .source = source, .text = text};
  reader_parse(&r);
  if (cx->errors > errors) return NULL;
  Datum forms = {
      DATUM_LIST, {source, 0, source->size}, .list = {r.stack.items, r.stack.count, NULL}};
  return arena_copy(cx, &forms, sizeof forms);
}
