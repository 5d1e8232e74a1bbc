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
} Printer;

static void print_value(Printer *p, WeftValue value, WeftStyle style);

static void add(Printer *p, const char *text) { weft_text_add_ascii(p->out, text); }
static bool has_room(const Printer *p) { return p->out->size <= p->limit; }

static void print_after(Printer *p, const char *text, WeftValue value, WeftStyle style) {
  add(p, text);
  print_value(p, value, style);
}

static bool is_quotable(WeftValue compound, void *data) {
  Printer *p = data;
  if (compound.tag == WEFT_STRUCT || compound.tag == WEFT_SET) return false;
  WeftLabel *label = weft_label_of(&p->labels, compound);
  if (label && label->being_visited) return true;
  if (label) label->being_visited = true;
  bool quotable = weft_each_part(compound, is_quotable, p);
  if (label) label->being_visited = false;
  return quotable;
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
  const char *mark = style == WEFT_QUOTED ? abbreviation_of(list) : NULL;
  if (mark) return print_after(p, mark, weft_car(weft_cdr(list)), style);
  const char *before = style != WEFT_PRINT            ? "("
                       : weft_is_list(list)           ? "(list "
                       : weft_is_pair(weft_cdr(list)) ? "(list* "
                                                      : "(cons ";
  do {
    print_after(p, before, weft_car(list), style);
    before = " ";
    list = weft_cdr(list);
    if (!has_room(p)) return;
  } while (weft_is_pair(list) && !(style == WEFT_QUOTED && abbreviation_of(list)));
  if (list.tag != WEFT_NULL) print_after(p, style == WEFT_PRINT ? " " : " . ", list, style);
  add(p, ")");
}

static const char *vector_prefix(const WeftArray *vector) {
  uint32_t flags = vector->header.shape;
  return flags & WEFT_FLVECTOR ? "fl" : flags & WEFT_FXVECTOR ? "fx" : "";
}

static void print_vector(Printer *p, const WeftArray *vector, WeftStyle style) {
  add(p, style == WEFT_PRINT ? "(" : "#");
  add(p, vector_prefix(vector));
  add(p, style == WEFT_PRINT ? "vector" : "(");
  for (int64_t i = 0; i < vector->length && has_room(p); i++)
    print_after(p, i > 0 || style == WEFT_PRINT ? " " : "", weft_element(vector, i), style);
  add(p, ")");
}

static bool is_mutable_pair(WeftValue value) { return weft_is_struct(value, "%mcons"); }

static void print_mutable_list(Printer *p, WeftValue list, WeftStyle style) {
  const char *before = "{";
  do {
    print_after(p, before, weft_field(list.record, 0), style);
    before = " ";
    list = weft_field(list.record, 1);
  } while (is_mutable_pair(list) && !weft_label_of(&p->labels, list));
  if (list.tag != WEFT_NULL) print_after(p, " . ", list, style);
  add(p, "}");
}

static void print_struct(Printer *p, WeftValue value, WeftStyle style) {
  if (style != WEFT_PRINT && is_mutable_pair(value)) return print_mutable_list(p, value, style);
  const WeftShape *shape = weft_shape(value.record);
  add(p, style == WEFT_PRINT ? "(" : "#(struct:");
  add(p, shape->name + (*shape->name == '%'));
  for (uint32_t i = 0; i < shape->field_count; i++)
    print_after(p, " ", weft_field(value.record, i), style);
  add(p, ")");
}

typedef struct {
  Printer *printer;
  WeftStyle style;
  const char *before;
} Entries;

static bool print_member(WeftValue key, WeftValue value, void *data) {
  (void)value;
  Entries *entries = data;
  print_after(entries->printer, " ", key, entries->style);
  return has_room(entries->printer);
}

static bool print_entry(WeftValue key, WeftValue value, void *data) {
  Entries *entries = data;
  bool as_pair = entries->style != WEFT_PRINT;
  print_after(entries->printer, entries->before, key, entries->style);
  print_after(entries->printer, as_pair ? " . " : " ", value, entries->style);
  if (as_pair) add(entries->printer, ")");
  entries->before = as_pair ? " (" : " ";
  return has_room(entries->printer);
}

static const char *const comparison_names[] = {
    [WEFT_BY_EQUAL] = "", [WEFT_BY_EQV] = "eqv", [WEFT_BY_EQ] = "eq"};

static void print_hash(Printer *p, WeftTable *hash, WeftStyle style) {
  bool as_call = style == WEFT_PRINT;
  weft_text_add_format(p->out, as_call ? "(hash%s" : "#hash%s(",
                       comparison_names[hash->comparison]);
  weft_each_entry_in_order(hash, print_entry, &(Entries){p, style, as_call ? " " : "("});
  add(p, ")");
}

static void print_set(Printer *p, WeftTable *set, WeftStyle style) {
  bool as_call = style == WEFT_PRINT;
  weft_text_add_format(p->out,
                       as_call ? "(%sset%s" : "#<%sset%s:", set->is_mutable ? "mutable-" : "",
                       comparison_names[set->comparison]);
  weft_table_each(set, print_member, &(Entries){.printer = p, .style = style});
  add(p, as_call ? ")" : ">");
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
  if (style == WEFT_PRINT && !is_numeric_vector && is_quotable(value, p)) {
    add(p, "'");
    style = WEFT_QUOTED;
  }
  switch (value.tag) {
  case WEFT_VECTOR: return print_vector(p, value.array, style);
  case WEFT_STRUCT: return print_struct(p, value, style);
  case WEFT_HASH: return print_hash(p, value.pointer, style);
  case WEFT_SET: return print_set(p, value.pointer, style);
  case WEFT_BOX:
    print_after(p, style == WEFT_PRINT ? "(box " : "#&", weft_field(value.record, 0), style);
    return add(p, style == WEFT_PRINT ? ")" : "");
  default: return print_list(p, value, style);
  }
}

static void print_up_to(WeftText *out, size_t limit, WeftValue value, WeftStyle style) {
  Printer printer = {.out = out, .limit = limit};
  if (weft_is_compound(value)) printer.labels = weft_labels_for(value);
  print_value(&printer, value, style);
  if (printer.labels.tree) weft_labels_free(&printer.labels);
}

void weft_print(WeftText *out, WeftValue value, WeftStyle style) {
  print_up_to(out, SIZE_MAX, value, style);
}

void weft_print_briefly(WeftText *out, WeftValue value, WeftStyle style) {
  enum { ERROR_PRINT_WIDTH = 256 };
  size_t limit = out->size + ERROR_PRINT_WIDTH;
  print_up_to(out, limit, value, style);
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
