// Diagnostics are kept until diag_flush, so that they come out in the order of the source.
#include "support/diagnostic.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_SHOWN = 100 };

struct Diagnostics {
  ARRAY_OF(Diagnostic *) pending;
};

static const char *format_text(Ctx *cx, const char *format, va_list arguments) {
  g_autofree char *text = g_strdup_vprintf(format, arguments);
  return arena_printf(cx, "%s", text);
}

static Diagnostic *report(Ctx *cx, Span span, const char *severity, const char *message) {
  if (!cx->diagnostics) cx->diagnostics = NEW(cx, struct Diagnostics);
  Diagnostic *diagnostic = NEW(cx, Diagnostic);
  *diagnostic = (Diagnostic){span, cx->diagnostics->pending.count, severity, message, NULL};
  ARRAY_ADD(cx, &cx->diagnostics->pending, diagnostic);
  return diagnostic;
}

Diagnostic *diag_error(Ctx *cx, Span span, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  const char *message = format_text(cx, format, arguments);
  va_end(arguments);
  cx->errors++;
  return report(cx, span, "error", message);
}

Diagnostic *diag_warning(Ctx *cx, Span span, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  const char *message = format_text(cx, format, arguments);
  va_end(arguments);
  return report(cx, span, "warning", message);
}

void diag_hint(Ctx *cx, Diagnostic *diagnostic, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  diagnostic->hint = format_text(cx, format, arguments);
  va_end(arguments);
}

static int compare_places(Span a, Span b) {
  int order = g_strcmp0(a.source ? a.source->path : NULL, b.source ? b.source->path : NULL);
  return order ? order : (a.start > b.start) - (a.start < b.start);
}

static int compare_diagnostics(const void *left, const void *right) {
  const Diagnostic *a = *(Diagnostic *const *)left, *b = *(Diagnostic *const *)right;
  int order = compare_places(a->span, b->span);
  return order ? order : a->number - b->number;
}

static void show(Ctx *cx, GString *out, const Diagnostic *diagnostic) {
  Span span = diagnostic->span;
  if (span.source) {
    Position at = span_position(span);
    g_string_append_printf(out, "%s:%d:%d: %s: %s\n%s\n", span.source->path, at.line, at.column,
                           diagnostic->severity, diagnostic->message, span_excerpt(cx, span));
  } else {
    g_string_append_printf(out, "weft: %s: %s\n", diagnostic->severity, diagnostic->message);
  }
  if (diagnostic->hint) g_string_append_printf(out, "hint: %s\n", diagnostic->hint);
}

GPtrArray *diag_take(Ctx *cx) {
  GPtrArray *distinct = arena_list(cx);
  if (!cx->diagnostics) return distinct;
  Diagnostic **pending = cx->diagnostics->pending.items;
  int count = cx->diagnostics->pending.count;
  cx->diagnostics = NULL;
  qsort((void *)pending, count, sizeof(Diagnostic *), compare_diagnostics);
  g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
  for (Diagnostic **d = pending; d < pending + count; d++) {
    char *key = g_strdup_printf("%p %u %s", (const void *)(*d)->span.source, (*d)->span.start,
                                (*d)->message);
    if (g_hash_table_add(seen, key)) g_ptr_array_add(distinct, *d);
  }
  return distinct;
}

const char *diag_flush(Ctx *cx) {
  const GPtrArray *all = diag_take(cx);
  g_autoptr(GString) out = g_string_new(NULL);
  for (guint i = 0; i < MIN(all->len, MAX_SHOWN); i++) show(cx, out, all->pdata[i]);
  if (all->len > MAX_SHOWN)
    g_string_append_printf(out, "weft: %u more not shown\n", all->len - MAX_SHOWN);
  fputs(out->str, stderr);
  return arena_printf(cx, "%s", out->str);
}
