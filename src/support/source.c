// Source texts, their lines, and excerpts of them for messages.
#include "support/source.h"

#include "support/diagnostic.h"

#include <stdio.h>
#include <string.h>

enum { MEBIBYTE = 1 << 20, LARGEST_SOURCE = 16 * MEBIBYTE };
enum { EXCERPT_WIDTH = 160, EXCERPT_LEAD = 60 }; // in characters

GBytes *read_whole(const char *path) {
  FILE *file = path ? fopen(path, "rbe") : stdin;
  if (!file) return NULL;
  g_autoptr(GString) text = g_string_new(NULL);
  char block[BUFSIZ];
  while (!feof(file) && !ferror(file) && text->len <= LARGEST_SOURCE)
    g_string_append_len(text, block, (gssize)fread(block, 1, sizeof block, file));
  bool failed = ferror(file);
  if (path) fclose(file);
  return failed ? NULL : g_string_free_to_bytes(g_steal_pointer(&text));
}

static void copy_text(Ctx *cx, Source *source, const char *text, size_t size) {
  char *copy = arena_alloc(cx, size + 1);
  size_t i = size >= 3 && memcmp(text, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0;
  for (source->size = 0; i < size; i++)
    if (text[i] != '\r' || i + 1 == size || text[i + 1] != '\n') copy[source->size++] = text[i];
  source->text = copy;
}

static void find_lines(Ctx *cx, Source *source) {
  ARRAY_OF(uint32_t) starts = {0};
  ARRAY_ADD(cx, &starts, 0);
  for (const char *end = source->text; (end = strchr(end, '\n')); end++)
    ARRAY_ADD(cx, &starts, end + 1 - source->text);
  source->line_starts = starts.items;
  source->line_count = starts.count;
}

const Source *source_new(Ctx *cx, const char *path, const char *text, size_t size,
                         bool is_library) {
  Source *source = NEW(cx, Source);
  *source = (Source){.path = arena_printf(cx, "%s", path), .is_library = is_library};
  if (size > LARGEST_SOURCE) {
    diag_error(cx, (Span){source, 0, 0}, "the file is larger than %d MiB",
               LARGEST_SOURCE / MEBIBYTE);
    source->is_damaged = true;
    size = 0;
  }
  copy_text(cx, source, text, size);
  const char *bad;
  if (!g_utf8_validate_len(source->text, source->size, &bad)) {
    uint32_t offset = bad - source->text;
    diag_error(cx, (Span){source, offset, offset},
               "the file is not UTF-8 text: it has the byte 0x%02X here", (unsigned char)*bad);
    g_autofree char *valid = g_utf8_make_valid(source->text, (gssize)source->size);
    copy_text(cx, source, valid, strlen(valid));
    source->is_damaged = true;
  }
  find_lines(cx, source);
  return source;
}

static int line_index(Span span) {
  int low = 0, high = span.source->line_count;
  while (high - low > 1) {
    int middle = low + (high - low) / 2;
    *(span.source->line_starts[middle] <= span.start ? &low : &high) = middle;
  }
  return low;
}

Position span_position(Span span) {
  int line = line_index(span);
  uint32_t start = span.source->line_starts[line];
  return (Position){line + 1,
                    (int)g_utf8_strlen(span.source->text + start, span.start - start) + 1};
}

static void append_character(GString *line, GString *marks, gunichar c, char mark) {
  g_string_append_unichar(line, c != '\t' && g_unichar_iscntrl(c) ? 0xFFFD : c);
  if (!mark) return;
  g_string_append_c(marks, c == '\t' && mark == ' ' ? '\t' : mark);
  if (g_unichar_iswide(c)) g_string_append_c(marks, mark == ' ' ? ' ' : '~');
}

const char *span_excerpt(Ctx *cx, Span span) {
  const char *text = span.source->text, *start = text + span.start, *end = text + span.end;
  const char *line_start = text + span.source->line_starts[line_index(span)], *p = start;
  for (int i = 0; i < EXCERPT_LEAD + EXCERPT_LEAD && p > line_start; i++) p = g_utf8_prev_char(p);
  bool is_cut = p > line_start;
  if (is_cut) p = g_utf8_offset_to_pointer(p, EXCERPT_LEAD);

  g_autoptr(GString) line = g_string_new(is_cut ? "..." : "");
  g_autoptr(GString) marks = g_string_new(is_cut ? "   " : "");
  for (int i = 0; i < EXCERPT_WIDTH && *p && *p != '\n'; i++, p = g_utf8_next_char(p)) {
    const char *mark = p < start ? " " : p == start ? "^" : p < end ? "~" : "";
    append_character(line, marks, g_utf8_get_char(p), *mark);
  }
  if (p == start) g_string_append_c(marks, '^');
  if (*p && *p != '\n') g_string_append(line, "...");
  return arena_printf(cx, "%s\n%s", line->str, marks->str);
}
