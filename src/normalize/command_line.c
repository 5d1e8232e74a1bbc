// `command-line`, as a call of the parser in prelude/command-line.weft.
#include "normalize/expander.h"

typedef struct {
  Expander *x;
  Syntax form;
  int next; // the position in the form
  Syntax program, arguments, finish;
  SyntaxList flags, usage, epilogue;
  SyntaxList names; // of the positional arguments, as the help shows them
  int groups, least, most; // `most` is negative if there is no limit
} CommandLine;

// The items up to the next keyword.
static SyntaxList section(CommandLine *c) {
  SyntaxList items = syntax_items(c->form, c->next);
  int count = 0;
  while (count < items.count && !is_keyword(items.items[count])) count++;
  items.count = count;
  c->next += count;
  return items;
}

static void add_flag(CommandLine *c, Syntax kind, Syntax clause) {
  Expander *x = c->x;
  SyntaxList params = {0};
  int help = 1;
  while (has_length(clause, help + 1, -1) && syntax_is_identifier(item(clause, help)))
    syntax_add(x, &params, item(clause, help++));
  if (!has_length(clause, help + 2, -1)) {
    bad_syntax(x, c->form, clause, "a flag: `[flags name ... help body ...]`");
    return;
  }
  Syntax flags = item(clause, 0), text = item(clause, help);
  if (!syntax_is_list(flags)) flags = syntax(x, clause->span, "(~)", flags);
  if (!syntax_is_list(text)) text = syntax(x, clause->span, "(~)", text);
  if (!syntax_is_keyword(kind, "once-any")) c->groups++;
  syntax_add(x, &c->flags,
             syntax(x, clause->span, "(%flag '~ '(~@) (list . ~) '~ ~d (lambda (~@) ~@ (void)))",
                    flags, params, text, kind, c->groups, params, syntax_items(clause, help + 1)));
}

static void add_name(CommandLine *c, const char *format, Syntax name) {
  Expander *x = c->x;
  syntax_add(x, &c->names,
             syntax(x, name->span, "~s", arena_printf(x->cx, format, syntax_text(x, name))));
}

static void read_positional(CommandLine *c) {
  Syntax formals = item(c->form, c->next);
  Syntax rest = formals->kind == DATUM_LIST ? formals->list.tail : formals;
  for (int i = 0; formals->kind == DATUM_LIST && i < formals->list.count; i++) {
    Syntax formal = item(formals, i);
    bool is_optional = has_length(formal, 2, 2);
    add_name(c, is_optional ? "[<%s>]" : "<%s>", is_optional ? item(formal, 0) : formal);
    c->least += !is_optional;
  }
  c->most = rest ? -1 : c->names.count;
  if (rest) add_name(c, "[<%s>] ...", rest);
  c->finish = syntax(c->x, c->form->span, "(lambda ~@)", syntax_items(c->form, c->next));
  c->next = c->form->list.count;
}

static bool is_flag_kind(Syntax s) {
  return syntax_is_keyword(s, "once-each") || syntax_is_keyword(s, "once-any") ||
         syntax_is_keyword(s, "multi") || syntax_is_keyword(s, "final");
}

static void read_section(CommandLine *c) {
  Syntax keyword = item(c->form, c->next++);
  bool has_more = c->next < c->form->list.count;
  if (is_flag_kind(keyword)) {
    SyntaxList clauses = section(c);
    c->groups++;
    for (int i = 0; i < clauses.count; i++) add_flag(c, keyword, clauses.items[i]);
  } else if (has_more && syntax_is_keyword(keyword, "program")) {
    c->program = item(c->form, c->next++);
  } else if (has_more && syntax_is_keyword(keyword, "argv")) {
    c->arguments = item(c->form, c->next++);
  } else if (has_more && syntax_is_keyword(keyword, "args")) {
    read_positional(c);
  } else if (syntax_is_keyword(keyword, "usage-help")) {
    syntax_add_all(c->x, &c->usage, section(c));
  } else if (syntax_is_keyword(keyword, "ps") || syntax_is_keyword(keyword, "help-labels")) {
    syntax_add_all(c->x, &c->epilogue, section(c));
  } else {
    syntax_error(c->x, keyword, "command-line: weft does not support `%s` here",
                 syntax_text(c->x, keyword));
    c->next = c->form->list.count;
  }
}

static Syntax derive_command_line(Expander *x, Syntax form) {
  Span span = form->span;
  g_autofree char *file = g_path_get_basename(span.source->path);
  CommandLine c = {x,
                   form,
                   1,
                   syntax(x, span, "~s", file),
                   syntax(x, span, "(current-command-line-arguments)"),
                   .finish = syntax(x, span, "(lambda () (void))")};
  while (c.next < form->list.count) read_section(&c);
  return syntax(x, span,
                "(apply ~ (%parse-command-line"
                "          (%command ~ (list ~@) '(~@) ~d ~d (list ~@) (list ~@)) ~))",
                c.finish, c.program, c.flags, c.names, c.least, c.most, c.usage, c.epilogue,
                c.arguments);
}

const DerivedForm command_line_forms[] = {{"command-line", derive_command_line}, {NULL, NULL}};
