// The written forms of the values that hold others. `print` quotes a value where it can, and
// otherwise shows the call that would make it.
#include "io/print.h"

#include "io/structure.h"

const WeftAbbreviation weft_abbreviations[] = {
    {"unquote-splicing", ",@"},
    {"unsyntax-splicing", "#,@"},
    {"quote", "'"},
    {"quasiquote", "`"},
    {"unquote", ","},
    {"syntax", "#'"},
    {"quasisyntax", "#`"},
    {"unsyntax", "#,"},
    {NULL, NULL},
};

typedef struct {
  WeftText *out;
  size_t limit; // past this size of `out`, nothing more is needed
  WeftLabels labels;
  WeftText unquotable; // a stack of values known to be so, the next to be printed on top
  int width; // of the lines, or 0 to keep to one line
  bool is_pretty; // abbreviates (quote x) in every style
  int closers; // the brackets that will follow the value at hand on its line
} Printer;

static void print_value(Printer *p, WeftValue value, WeftStyle style);

static void add(Printer *p, const char *text) { weft_text_add_ascii(p->out, text); }
static bool has_room(const Printer *p) { return p->out->size <= p->limit; }

// ---- Layout. What does not fit on its line has each item on a line of its own. ----

static int column(const WeftText *out) {
  int count = 0;
  for (size_t i = out->size; i > 0 && out->bytes[i - 1] != '\n'; i--)
    count += (out->bytes[i - 1] & 0xc0) != 0x80;
  return count;
}

typedef void PrintParts(Printer *p, const WeftValue *parts, WeftStyle style);

static void lay_out(Printer *p, PrintParts *print, const WeftValue *parts, WeftStyle style) {
  if (p->width) {
    size_t start = p->out->size;
    Printer flat = {.out = p->out, .limit = start + (size_t)p->width * 4, .is_pretty = true};
    print(&flat, parts, style);
    weft_text_free(&flat.unquotable);
    if (has_room(&flat) && column(p->out) + p->closers <= p->width) return;
    p->out->size = start;
  }
  print(p, parts, style);
}

// The items between two brackets.
typedef struct {
  Printer *printer;
  WeftStyle style;
  int64_t remaining;
  int indent, closers;
  bool needs_gap;
} Group;

// `head` is a word that stands before the `count` items, or NULL.
static Group open_group(Printer *p, const char *opener, const char *head, int64_t count,
                        WeftStyle style) {
  add(p, opener);
  Group group = {p, style, count, p->width ? column(p->out) : 0, p->closers + 1, head != NULL};
  if (head) add(p, head);
  return group;
}

static void begin_item(Group *group) {
  Printer *p = group->printer;
  if (group->needs_gap) {
    add(p, p->width ? "\n" : " ");
    for (int i = 0; i < group->indent; i++) add(p, " ");
  }
  group->needs_gap = true;
  p->closers = --group->remaining ? 0 : group->closers;
}

// Gives whether more items are wanted.
static bool add_item(Group *group, WeftValue value) {
  begin_item(group);
  print_value(group->printer, value, group->style);
  return has_room(group->printer);
}

// The last item of a dotted list.
static void add_tail(Group *group, WeftValue value) {
  group->remaining = 2;
  if (group->style != WEFT_PRINT) {
    begin_item(group);
    add(group->printer, ".");
  }
  group->remaining = 1;
  add_item(group, value);
}

// ---- The kinds of value ----

static bool is_quotable(WeftValue compound, void *data) {
  Printer *p = data;
  if (compound.tag == WEFT_STRUCT || compound.tag == WEFT_SET) return false;
  WeftLabel *label = weft_label_of(&p->labels, compound);
  if (label && label->being_visited) return true;
  if (label) label->being_visited = true;
  bool quotable = weft_each_part(compound, is_quotable, p);
  if (label) label->being_visited = false;
  if (!quotable) weft_text_add(&p->unquotable, &compound, sizeof compound);
  return quotable;
}

// is_quotable, without walking again down the path that it last found to something that is not.
static bool may_quote(Printer *p, WeftValue compound) {
  WeftText *known = &p->unquotable;
  bool is_known = known->size && weft_eq(((WeftValue *)(known->bytes + known->size))[-1], compound);
  size_t size = known->size;
  if (!is_known && is_quotable(compound, p)) return true;
  if (is_known || known->size > size) known->size -= sizeof compound;
  return false;
}

// The mark that stands for the head of a list such as (quote x), or NULL.
static const char *abbreviation_of(WeftValue list) {
  if (!weft_is_list(list) || weft_length(list) != 2) return NULL;
  WeftValue head = weft_car(list), operand = weft_car(weft_cdr(list));
  if (head.tag != WEFT_SYMBOL) return NULL;
  for (const WeftAbbreviation *form = weft_abbreviations; form->name; form++) {
    size_t size = strlen(form->name);
    if (weft_array_bytes(head.array) != size || memcmp(head.array->data, form->name, size) != 0)
      continue;
    bool would_splice = strcmp(form->mark, ",") == 0 && operand.tag == WEFT_SYMBOL &&
                        operand.array->length && weft_string_at(operand.array, 0) == '@';
    return would_splice ? ", " : form->mark;
  }
  return NULL;
}

static void print_list(Printer *p, WeftValue list, WeftStyle style) {
  bool abbreviates = style == WEFT_QUOTED || (p->is_pretty && style != WEFT_PRINT);
  const char *mark = abbreviates ? abbreviation_of(list) : NULL;
  if (mark) {
    add(p, mark);
    return print_value(p, weft_car(weft_cdr(list)), style);
  }
  bool is_list = weft_is_list(list);
  const char *maker = is_list ? "list" : weft_is_pair(weft_cdr(list)) ? "list*" : "cons";
  Group group = open_group(p, "(", style == WEFT_PRINT ? maker : NULL,
                           is_list ? weft_length(list) : INT64_MAX, style);
  do {
    if (!add_item(&group, weft_car(list))) return;
    list = weft_cdr(list);
  } while (weft_is_pair(list) && !(style == WEFT_QUOTED && !p->is_pretty && abbreviation_of(list)));
  if (list.tag != WEFT_NULL) add_tail(&group, list);
  add(p, ")");
}

static const char *vector_prefix(const WeftArray *vector) {
  uint32_t flags = vector->header.shape;
  return flags & WEFT_FLVECTOR ? "fl" : flags & WEFT_FXVECTOR ? "fx" : "";
}

static void print_vector(Printer *p, const WeftArray *vector, WeftStyle style) {
  bool as_call = style == WEFT_PRINT;
  if (!as_call) weft_text_add_format(p->out, "#%s", vector_prefix(vector));
  Group group = open_group(p, "(", as_call ? vector_prefix(vector) : NULL, vector->length, style);
  if (as_call) add(p, "vector");
  for (int64_t i = 0; i < vector->length; i++)
    if (!add_item(&group, weft_element(vector, i))) return;
  add(p, ")");
}

static bool is_mutable_pair(WeftValue value) { return weft_is_struct(value, "%mcons"); }

static void print_mutable_list(Printer *p, WeftValue list, WeftStyle style) {
  Group group = open_group(p, "{", NULL, INT64_MAX, style);
  do {
    if (!add_item(&group, weft_field(list.record, 0))) return;
    list = weft_field(list.record, 1);
  } while (is_mutable_pair(list) && !weft_label_of(&p->labels, list));
  if (list.tag != WEFT_NULL) add_tail(&group, list);
  add(p, "}");
}

static void print_struct(Printer *p, WeftValue value, WeftStyle style) {
  bool as_call = style == WEFT_PRINT;
  if (!as_call && is_mutable_pair(value)) return print_mutable_list(p, value, style);
  const WeftShape *shape = weft_shape(value.record);
  Group group =
      open_group(p, as_call ? "(" : "#(", as_call ? "" : "struct:", shape->field_count, style);
  add(p, shape->name + (*shape->name == '%'));
  for (uint32_t i = 0; i < shape->field_count; i++) add_item(&group, weft_field(value.record, i));
  add(p, ")");
}

static void print_box(Printer *p, WeftValue content, WeftStyle style) {
  if (style != WEFT_PRINT) {
    add(p, "#&");
    return print_value(p, content, style);
  }
  Group group = open_group(p, "(", "box", 1, style);
  add_item(&group, content);
  add(p, ")");
}

static void print_key_and_value(Printer *p, const WeftValue *parts, WeftStyle style) {
  Group group = open_group(p, "(", NULL, 2, style);
  add_item(&group, parts[0]);
  add_tail(&group, parts[1]);
  add(p, ")");
}

static bool add_entry(WeftValue key, WeftValue value, void *data) {
  Group *group = data;
  if (group->style == WEFT_PRINT) return add_item(group, key) && add_item(group, value);
  begin_item(group);
  lay_out(group->printer, print_key_and_value, (WeftValue[]){key, value}, group->style);
  return has_room(group->printer);
}

static bool add_member(WeftValue key, WeftValue value, void *group) {
  (void)value;
  return add_item(group, key);
}

static const char *const comparison_names[] = {
    [WEFT_BY_EQUAL] = "", [WEFT_BY_EQV] = "eqv", [WEFT_BY_EQ] = "eq"};

static void print_hash(Printer *p, WeftTable *hash, WeftStyle style) {
  bool as_call = style == WEFT_PRINT;
  const char *comparison = comparison_names[hash->comparison];
  if (!as_call) weft_text_add_format(p->out, "#hash%s", comparison);
  Group group = open_group(p, "(", as_call ? "hash" : NULL, hash->count * (as_call ? 2 : 1), style);
  if (as_call) add(p, comparison);
  weft_each_entry_in_order(hash, add_entry, &group);
  add(p, ")");
}

static void print_set(Printer *p, WeftTable *set, WeftStyle style) {
  bool as_call = style == WEFT_PRINT;
  Group group = open_group(p, as_call ? "(" : "#<", set->is_mutable ? "mutable-set" : "set",
                           set->count, style);
  weft_text_add_format(p->out, as_call ? "%s" : "%s:", comparison_names[set->comparison]);
  weft_table_each(set, add_member, &group);
  add(p, as_call ? ")" : ">");
}

static void print_compound(Printer *p, const WeftValue *value, WeftStyle style) {
  switch (value->tag) {
  case WEFT_VECTOR: return print_vector(p, value->array, style);
  case WEFT_STRUCT: return print_struct(p, *value, style);
  case WEFT_HASH: return print_hash(p, value->pointer, style);
  case WEFT_SET: return print_set(p, value->pointer, style);
  case WEFT_BOX: return print_box(p, weft_field(value->record, 0), style);
  default: return print_list(p, *value, style);
  }
}

// Gives false if the value has been shown before, so that its label is enough.
static bool print_label(Printer *p, WeftValue value) {
  WeftLabel *label = weft_label_of(&p->labels, value);
  if (!label) return true;
  bool is_first = !label->printed;
  label->printed = true;
  weft_text_add_format(p->out, is_first ? "#%d=" : "#%d#", label->number);
  return is_first;
}

static void print_value(Printer *p, WeftValue value, WeftStyle style) {
  if (!weft_is_compound(value)) {
    bool needs_quote =
        value.tag == WEFT_NULL || value.tag == WEFT_SYMBOL || value.tag == WEFT_KEYWORD;
    if (style == WEFT_PRINT && needs_quote) add(p, "'");
    return weft_print_atom(p->out, value, style);
  }
  if (!has_room(p) || !print_label(p, value)) return;
  bool is_numeric_vector = value.tag == WEFT_VECTOR && *vector_prefix(value.array);
  if (style == WEFT_PRINT && !is_numeric_vector && may_quote(p, value)) {
    add(p, "'");
    style = WEFT_QUOTED;
  }
  lay_out(p, print_compound, &value, style);
}

// A value with a cycle stays on one line, since a trial layout would use up its labels.
static void print_whole(Printer printer, WeftValue value, WeftStyle style) {
  if (weft_is_compound(value)) printer.labels = weft_labels_for(value);
  if (printer.labels.tree) printer.width = 0;
  print_value(&printer, value, style);
  weft_text_free(&printer.unquotable);
  if (printer.labels.tree) weft_labels_free(&printer.labels);
}

void weft_print(WeftText *out, WeftValue value, WeftStyle style) {
  print_whole((Printer){.out = out, .limit = SIZE_MAX}, value, style);
}

WeftArray *weft_show_prettily(WeftValue value, int64_t style, int64_t width) {
  WeftText text = WEFT_LOCAL_TEXT;
  int columns = width < 1 ? 1 : width < INT16_MAX ? (int)width : INT16_MAX;
  print_whole((Printer){.out = &text, .limit = SIZE_MAX, .width = columns, .is_pretty = true},
              value, style);
  return weft_text_to_string(&text);
}

void weft_print_briefly(WeftText *out, WeftValue value, WeftStyle style) {
  enum { ERROR_PRINT_WIDTH = 256 };
  size_t limit = out->size + ERROR_PRINT_WIDTH;
  print_whole((Printer){.out = out, .limit = limit}, value, style);
  if (out->size <= limit) return;
  out->size = limit - strlen("...");
  while ((out->bytes[out->size] & 0xc0) == 0x80) out->size--; // not inside a character
  weft_text_add_ascii(out, "...");
}

char *weft_describe(WeftValue value) {
  WeftText text = {0};
  weft_print_briefly(&text, value, WEFT_PRINT);
  return weft_text_to_c(&text);
}

char *weft_display_text(WeftValue value) {
  WeftText text = {0};
  weft_print(&text, value, WEFT_DISPLAY);
  return weft_text_to_c(&text);
}
