// Quasiquotation, and constants that hold values which only a call can make.
#include "normalize/expander.h"
#include "syntax/read.h"

enum { NO_UNQUOTES = -1 }; // as a depth of quasiquotation

// Each of these gives an expression that makes the datum, or NULL if quoting it would do.
static Syntax maker(Expander *x, Syntax datum, int depth);

static Syntax or_quoted(Expander *x, Syntax made, Syntax datum) {
  return made ? made : syntax(x, datum->span, "(quote ~)", datum);
}

// Is the list, from `position` on, (NAME datum)?
static bool ends_in(Expander *x, Syntax list, int position, const char *name) {
  return has_length(list, position + 2, position + 2) &&
         syntax_means(x, item(list, position), name);
}

static int depth_change(Expander *x, Syntax list, int position, int depth) {
  if (depth == NO_UNQUOTES) return 0;
  if (ends_in(x, list, position, "quasiquote")) return 1;
  return -(ends_in(x, list, position, "unquote") || ends_in(x, list, position, "unquote-splicing"));
}

static Syntax prefixed_maker(Expander *x, Syntax form, int depth) {
  depth += depth_change(x, form, 0, depth);
  if (depth < 0 && ends_in(x, form, 0, "unquote")) return item(form, 1);
  if (depth < 0) return syntax_error(x, form, "`,@` may stand only among the items of a list");
  Syntax rest = maker(x, syntax_drop(x, form, 1), depth);
  return rest ? syntax(x, form->span, "(cons (quote ~) ~)", item(form, 0), rest) : NULL;
}

static Syntax items_maker(Expander *x, Syntax list, int depth) {
  int count = list->list.count;
  if (list->kind == DATUM_LIST && count > 2 && depth_change(x, list, count - 2, depth)) count -= 2;
  Syntax rest = count < list->list.count ? maker(x, syntax_drop(x, list, count), depth)
                : list->list.tail        ? maker(x, list->list.tail, depth)
                                         : NULL;
  for (int i = count - 1; i >= 0; i--) {
    Syntax part = item(list, i);
    bool is_splice = depth == 0 && ends_in(x, part, 0, "unquote-splicing");
    Syntax made = is_splice ? item(part, 1) : maker(x, part, depth);
    if (!made && !rest) continue;
    if (is_splice && !rest && has_length(syntax_drop(x, list, i), 1, 1)) {
      rest = made;
      continue;
    }
    rest = or_quoted(x, rest, syntax_drop(x, list, i + 1));
    rest = syntax(x, part->span, is_splice ? "(append ~ ~)" : "(cons ~ ~)",
                  or_quoted(x, made, part), rest);
  }
  return rest;
}

static Syntax maker(Expander *x, Syntax datum, int depth) {
  bool is_compound =
      datum->kind == DATUM_LIST || datum->kind == DATUM_VECTOR || datum->kind == DATUM_BOX;
  if (!is_compound || datum->list.count == 0 || is_past_limits(x, datum)) return NULL;
  if (datum_is_literal(datum)) {
    Syntax contents = item(datum, 2);
    Syntax make = syntax_fresh(x, datum->span, syntax_text(x, item(datum, 1)));
    return syntax(x, datum->span, "(~ ~)", make, or_quoted(x, maker(x, contents, depth), contents));
  }
  if (depth_change(x, datum, 0, depth)) return prefixed_maker(x, datum, depth);
  Syntax items = items_maker(x, datum, depth);
  if (!items || datum->kind == DATUM_LIST) return items;
  return syntax(x, datum->span, datum->kind == DATUM_BOX ? "(box (car ~))" : "(list->vector ~)",
                items);
}

Syntax constant_maker(Expander *x, Syntax datum) { return maker(x, datum, NO_UNQUOTES); }

static Syntax derive_quasiquote(Expander *x, Syntax form) {
  if (!has_length(form, 2, 2)) return bad_syntax(x, form, form, "one datum");
  return or_quoted(x, maker(x, item(form, 1), 0), item(form, 1));
}

const DerivedForm quotation_forms[] = {{"quasiquote", derive_quasiquote}, {NULL, NULL}};
