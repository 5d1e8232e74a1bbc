// Making syntax, from templates above all, and reporting errors in it.
#include "normalize/expander.h"
#include "syntax/read.h"

#include <string.h>

enum { MAX_TEXT = 60 }; // characters of a datum in a message

Ctx *expander_context(Expander *x) { return x->cx; }

Datum *syntax_copy(Expander *x, Syntax datum, Span span) {
  Datum *copy = arena_copy(x->cx, datum, sizeof *datum);
  copy->span = span;
  return copy;
}

Syntax syntax_symbol(Expander *x, Span span, const char *name) {
  return syntax_copy(x, &(Datum){.kind = DATUM_SYMBOL, .symbol = {.name = g_intern_string(name)}},
                     span);
}

static Datum *aliased(Expander *x, Span span, Alias alias, const Credit *credit) {
  Datum *symbol = syntax_copy(x, alias.original, span);
  symbol->symbol.alias = arena_copy(x->cx, &alias, sizeof alias);
  if (credit) symbol->symbol.credit = credit;
  return symbol;
}

Syntax syntax_fresh(Expander *x, Span span, const char *name) {
  return aliased(x, span, (Alias){syntax_symbol(x, span, name), &x->library->scope, NULL, NULL},
                 x->credit);
}

Syntax syntax_bound(Expander *x, Span span, Binding *binding) {
  return aliased(x, span, (Alias){syntax_symbol(x, span, binding->name), NULL, NULL, binding},
                 x->credit);
}

Renamer *renamer_new(Expander *x, Scope *scope, const Span *span, const Credit *credit) {
  Renamer renamer = {scope, span ? *span : (Span){0}, !span, credit, {0}};
  return arena_copy(x->cx, &renamer, sizeof renamer);
}

Syntax rename_symbol(Expander *x, Renamer *renamer, Syntax symbol) {
  Span span = renamer->keeps_spans ? symbol->span : renamer->span;
  for (int i = 0; i < renamer->renamed.count; i++) {
    Syntax known = renamer->renamed.items[i];
    if (syntax_same_identifier(known->symbol.alias->original, symbol))
      return renamer->keeps_spans ? syntax_copy(x, known, span) : known;
  }
  Syntax renamed =
      aliased(x, span, (Alias){symbol, renamer->scope, renamer, NULL}, renamer->credit);
  syntax_add(x, &renamer->renamed, renamed);
  return renamed;
}

Syntax rename_like(Expander *x, Syntax model, const char *name) {
  const Alias *alias = model->symbol.alias;
  if (!alias || !alias->renamer) return syntax_symbol(x, model->span, name);
  return rename_symbol(x, alias->renamer, rename_like(x, alias->original, name));
}

void syntax_add(Expander *x, SyntaxList *list, Syntax item) { ARRAY_ADD(x->cx, list, item); }

void syntax_add_all(Expander *x, SyntaxList *list, SyntaxList items) {
  for (int i = 0; i < items.count; i++) syntax_add(x, list, items.items[i]);
}

SyntaxList syntax_items(Syntax list, int from) {
  from = MIN(from, list->list.count);
  return (SyntaxList){list->list.items + from, list->list.count - from, 0};
}

Syntax syntax_dotted(Expander *x, Span span, SyntaxList items, Syntax tail) {
  if (tail && items.count == 0) return tail;
  if (tail && tail->kind == DATUM_LIST && !datum_is_literal(tail)) {
    items.capacity = 0;
    syntax_add_all(x, &items, syntax_items(tail, 0));
    tail = tail->list.tail;
  }
  return syntax_copy(x, &(Datum){.kind = DATUM_LIST, .list = {items.items, items.count, tail}},
                     span);
}

Syntax syntax_list(Expander *x, Span span, SyntaxList items) {
  return syntax_dotted(x, span, items, NULL);
}

Syntax syntax_drop(Expander *x, Syntax list, int count) {
  return syntax_dotted(x, list->span, syntax_items(list, count), list->list.tail);
}

typedef struct {
  Expander *x;
  Renamer *renamer;
  va_list holes;
} Filler;

static bool is_hole(Syntax s, const char *name) {
  return syntax_is_identifier(s) && s->symbol.name[0] == '~' && g_str_equal(s->symbol.name, name);
}

static Syntax fill(Filler *f, Syntax template) {
  Expander *x = f->x;
  Span span = f->renamer->span;
  if (is_hole(template, "~")) return va_arg(f->holes, Syntax);
  if (is_hole(template, "~d"))
    return syntax_copy(x, &(Datum){.kind = DATUM_INTEGER, .integer = va_arg(f->holes, int)}, span);
  if (is_hole(template, "~s")) {
    const char *text = arena_printf(x->cx, "%s", va_arg(f->holes, const char *));
    return syntax_copy(x, &(Datum){.kind = DATUM_STRING, .text = {text, strlen(text)}}, span);
  }
  if (syntax_is_identifier(template)) return rename_symbol(x, f->renamer, template);
  if (template->kind != DATUM_LIST) return syntax_copy(x, template, span);

  SyntaxList items = {0};
  for (int i = 0; i < template->list.count; i++) {
    if (is_hole(item(template, i), "~@"))
      syntax_add_all(x, &items, va_arg(f->holes, SyntaxList));
    else
      syntax_add(x, &items, fill(f, item(template, i)));
  }
  return syntax_dotted(x, span, items, template->list.tail ? fill(f, template->list.tail) : NULL);
}

static Syntax read_template(Expander *x, const char *text) {
  Syntax template = g_hash_table_lookup(x->templates, text);
  if (template) return template;
  Syntax forms = read_source(x->cx, source_new(x->cx, "template", text, strlen(text), true));
  if (!forms || forms->list.count != 1) g_error("bad template: %s", text);
  g_hash_table_insert(x->templates, (void *)text, (void *)item(forms, 0));
  return item(forms, 0);
}

Syntax syntax(Expander *x, Span span, const char *template, ...) {
  Filler filler = {.x = x, .renamer = renamer_new(x, &x->library->scope, &span, x->credit)};
  va_start(filler.holes, template);
  Syntax result = fill(&filler, read_template(x, template));
  va_end(filler.holes);
  return result;
}

const Credit *credit_of(Expander *x, Syntax identifier) {
  if (identifier->symbol.credit) return identifier->symbol.credit;
  return arena_copy(x->cx, &(Credit){identifier->symbol.name, NULL}, sizeof(Credit));
}

Syntax syntax_credit(Expander *x, Syntax call, const char *name, const char *hint) {
  if (syntax_is_identifier(call)) {
    Credit credit = {name ? name : credit_of(x, call)->name, hint};
    Datum *identifier = syntax_copy(x, call, call->span);
    identifier->symbol.credit = arena_copy(x->cx, &credit, sizeof credit);
    return identifier;
  }
  if (!has_length(call, 1, -1)) return call;
  Syntax head = item(call, 0);
  SyntaxList operands = syntax_items(call, 1);
  if (syntax_is_identifier(head))
    return syntax(x, call->span, "(~ ~@)", syntax_credit(x, head, name, hint), operands);
  Syntax callee = syntax_fresh(x, head->span, "callee");
  return syntax(x, call->span, "(let ([~ ~]) (~ ~@))", callee, head,
                syntax_credit(x, callee, name, hint), operands);
}

bool syntax_is_keyword(Syntax s, const char *name) {
  return is_keyword(s) && g_str_equal(s->symbol.name, name);
}

bool has_length(Syntax s, int least, int most) {
  return syntax_is_list(s) && s->list.count >= least && (most < 0 || s->list.count <= most);
}

static Syntax rename_bound(Expander *x, Renamer *renamer, Syntax s) {
  if (syntax_is_identifier(s))
    return resolve_in(x, renamer->scope, s) ? rename_symbol(x, renamer, s) : s;
  if (s->kind != DATUM_LIST) return s;
  SyntaxList items = {0};
  for (int i = 0; i < s->list.count; i++)
    syntax_add(x, &items, rename_bound(x, renamer, item(s, i)));
  x->fuel -= items.count;
  return syntax_dotted(x, s->span, items,
                       s->list.tail ? rename_bound(x, renamer, s->list.tail) : NULL);
}

// A name in a set of clauses means what it means at their definition; one that is unbound there
// is left for the place of the splice to bind.
static void add_clause(Expander *x, SyntaxList *clauses, Syntax clause, GPtrArray *open) {
  if (!has_length(clause, 2, 2) || !syntax_starts_with(x, clause, "splice")) {
    syntax_add(x, clauses, clause);
    return;
  }
  Syntax name = item(clause, 1);
  Binding *set = meaning(x, name);
  if (!set || set->kind != BINDING_CLAUSES) {
    syntax_error(x, name, "splice: `%s` is not defined by `define-clauses`", syntax_text(x, name));
  } else if (g_ptr_array_find(open, set, NULL)) {
    syntax_error(x, clause, "splice: the clauses of `%s` include themselves", set->name);
  } else {
    g_ptr_array_add(open, set);
    Renamer *renamer = renamer_new(x, set->scope, NULL, NULL);
    for (int i = 0; i < set->clauses.count && x->fuel > 0; i++)
      add_clause(x, clauses, rename_bound(x, renamer, set->clauses.items[i]), open);
    g_ptr_array_remove(open, set);
  }
}

SyntaxList syntax_splice_clauses(Expander *x, SyntaxList clauses) {
  g_autoptr(GPtrArray) open = g_ptr_array_new();
  SyntaxList spliced = {0};
  for (int i = 0; i < clauses.count; i++) add_clause(x, &spliced, clauses.items[i], open);
  return spliced;
}

Syntax syntax_error(Expander *x, Syntax at, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  g_autofree char *message = g_strdup_vprintf(format, arguments);
  va_end(arguments);
  x->last_error = diag_error(x->cx, at->span, "%s", message);
  return syntax(x, at->span, "%void");
}

void syntax_hint(Expander *x, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  g_autofree char *hint = g_strdup_vprintf(format, arguments);
  va_end(arguments);
  diag_hint(x->cx, x->last_error, "%s", hint);
}

Syntax bad_syntax(Expander *x, Syntax form, Syntax part, const char *usage) {
  return syntax_error(x, part, "%s: expected %s", credit_of(x, item(form, 0))->name, usage);
}

const char *syntax_text(Expander *x, Syntax s) {
  g_autoptr(GString) text = g_string_new(NULL);
  datum_write(text, s);
  if (g_utf8_strlen(text->str, -1) > MAX_TEXT) {
    g_string_truncate(text, g_utf8_offset_to_pointer(text->str, MAX_TEXT) - text->str);
    g_string_append(text, "...");
  }
  return arena_printf(x->cx, "%s", text->str);
}
