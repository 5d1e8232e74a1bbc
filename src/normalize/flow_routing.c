// The forms of Qi that join flows and route values between them.
#include "normalize/flow.h"

enum { MAX_UNROLLED = 64 }; // more values than this are kept in a list

static const Values no_values;

// The values of `out`, and then those that `flow` gives for `in`.
static Values add_results(Flow *f, Values out, Syntax flow, Values in) {
  return values_append(f, out, values_settle(f, flow_compile(f, flow, in)));
}

// ---- One after another, and side by side ----

static Values thread(Flow *f, SyntaxList flows, Values in, bool inputs_last) {
  for (int i = 0; i < flows.count; i++) {
    f->inputs_last = inputs_last;
    in = flow_compile(f, flows.items[i], in);
  }
  return in;
}

Values flow_thread(Flow *f, SyntaxList flows, Values in) { return thread(f, flows, in, false); }

Values flow_thread_right(Flow *f, SyntaxList flows, Values in) {
  return thread(f, flows, in, true);
}

static bool mentions_as(Flow *f, Syntax s) {
  for (int i = 0; s->kind == DATUM_LIST && i < s->list.count; i++)
    if (mentions_as(f, s->list.items[i])) return true;
  return syntax_starts_with(f->x, s, "as");
}

Values flow_tee(Flow *f, SyntaxList flows, Values in) {
  Flow *maker = f->maker;
  f->maker = NULL;
  Values out = no_values;
  for (int i = 0; i < flows.count; i++) out = add_results(f, out, flows.items[i], in);
  if (!mentions_as(f, syntax_list(f->x, f->span, flows))) f->maker = maker;
  return out;
}

Values flow_relay(Flow *f, SyntaxList flows, Values in) {
  Values inputs = values_known(values_exactly(f, in, flows.count)), out = no_values;
  for (int i = 0; i < flows.count; i++)
    out = add_results(f, out, flows.items[i], values_front(values_after(inputs, i), 1));
  return out;
}

Values flow_relay_rest(Flow *f, SyntaxList flows, Values in) {
  Syntax last = flows.items[--flows.count];
  return flow_compile(f, FLOW_SYNTAX(f, "(group ~d (== ~@) ~)", flows.count, flows, last), in);
}

// ---- Each value in turn ----

Values flow_amp(Flow *f, SyntaxList operands, Values in) {
  int count = 0;
  Syntax function = flow_function(f, MADE_ONCE, operands.items[0], 1, &count);
  if (in.more || in.known.count > MAX_UNROLLED) {
    Syntax each = FLOW_SYNTAX(f, count == 1 ? "map" : "%map-values");
    return values_from_list(
        f, flow_credit(f, FLOW_SYNTAX(f, "(~ ~ ~)", each, function, values_list(f, in))));
  }
  Syntax name = flow_name(f, function);
  Values out = no_values;
  for (int i = 0; i < in.known.count; i++) {
    Values results = values_pending(FLOW_SYNTAX(f, "(~ ~)", name, in.known.items[i]), count);
    out = values_append(f, out, values_settle(f, results));
  }
  return out;
}

Values flow_pass(Flow *f, SyntaxList operands, Values in) {
  if (values_count(in) == 1)
    return flow_compile(f, FLOW_SYNTAX(f, "(gate ~)", operands.items[0]), in);
  Syntax test = flow_function(f, MADE_EACH_TIME, operands.items[0], 1, NULL);
  return values_from_list(f,
                          flow_credit(f, FLOW_SYNTAX(f, "(filter ~ ~)", test, values_list(f, in))));
}

// Each value goes to the first clause whose test it passes, and then the clauses' flows run.
Values flow_partition(Flow *f, SyntaxList clauses, Values in) {
  for (int i = 0; i < clauses.count; i++)
    if (!syntax_is_list(clauses.items[i]) || clauses.items[i]->list.count != 2)
      return flow_misuse(f, clauses.items[i], "(partition [test flow] ...)");

  SyntaxList parts = flow_variables(f, clauses.count);
  Syntax others = values_list(f, in);
  for (int i = 0; i < clauses.count; i++) {
    Syntax test = flow_function(f, MADE_EACH_TIME, clauses.items[i]->list.items[0], 1, NULL);
    Syntax split = flow_credit(f, FLOW_SYNTAX(f, "(partition ~ ~)", test, others));
    others = syntax_fresh(f->x, f->span, "others");
    flow_bind(f, FLOW_SYNTAX(f, "(~ ~)", parts.items[i], others), split);
  }
  Values out = no_values;
  for (int i = 0; i < clauses.count; i++) {
    int count = 0;
    Syntax results = flow_expression(f, MADE_EACH_TIME, clauses.items[i]->list.items[1],
                                     (Values){.more = parts.items[i]}, &count);
    out = values_append(f, out, values_settle(f, values_pending(results, count)));
  }
  return out;
}

// ---- Lists and values ----

// The check that the input is a list is left to what uses it, since it would keep the two apart.
Values flow_separate(Flow *f, G_GNUC_UNUSED SyntaxList operands, Values in) {
  Syntax list = values_count(in) == 1
                    ? in.known.items[0]
                    : flow_credit(f, FLOW_SYNTAX(f, "(%separate ~)", values_list(f, in)));
  Values out = values_from_list(f, list);
  out.unchecked = true;
  out.hint = "△ takes a list";
  return out;
}

Values flow_collect(Flow *f, G_GNUC_UNUSED SyntaxList operands, Values in) {
  if (in.unchecked)
    in.more = syntax_credit(f->x, FLOW_SYNTAX(f, "(%check list ~)", in.more), "△", NULL);
  return values_pending(values_list(f, in), 1);
}

Values flow_ground(G_GNUC_UNUSED Flow *f, G_GNUC_UNUSED SyntaxList operands,
                   G_GNUC_UNUSED Values in) {
  return no_values;
}

Values flow_count(Flow *f, G_GNUC_UNUSED SyntaxList operands, Values in) {
  if (!in.more) return values_one(f, FLOW_SYNTAX(f, "~d", in.known.count));
  return values_one(f, flow_credit(f, FLOW_SYNTAX(f, "(length ~)", values_list(f, in))));
}

Values flow_gen(Flow *f, SyntaxList expressions, G_GNUC_UNUSED Values in) {
  SyntaxList variables = {0};
  for (int i = 0; i < expressions.count; i++)
    syntax_add(f->x, &variables, flow_name(f, expressions.items[i]));
  return values_known(variables);
}

Values flow_as(Flow *f, SyntaxList names, Values in) {
  for (int i = 0; i < names.count; i++)
    if (!syntax_is_identifier(names.items[i]))
      return flow_misuse(f, names.items[i], flow_usage("as"));
  Values inputs = values_known(values_exactly(f, in, names.count));
  flow_bind(f, syntax_list(f->x, f->span, names), values_expression(f, inputs));
  f->maker = NULL; // a later `esc` may use the names
  return no_values;
}

// ---- By position ----

static bool is_small_count(Syntax s) {
  return s->kind == DATUM_INTEGER && s->integer >= 0 && s->integer <= MAX_UNROLLED;
}

Values flow_crossover(Flow *f, G_GNUC_UNUSED SyntaxList operands, Values in) {
  if (in.more)
    return values_from_list(f, flow_credit(f, FLOW_SYNTAX(f, "(reverse ~)", values_list(f, in))));
  SyntaxList reversed = {0};
  for (int i = in.known.count - 1; i >= 0; i--) syntax_add(f->x, &reversed, in.known.items[i]);
  return values_known(reversed);
}

enum { MAX_POSITION = 1000 };

// The highest of the positions, or -1 if one is not a position.
static int highest_position(SyntaxList positions) {
  int highest = 0;
  for (int i = 0; i < positions.count; i++) {
    Syntax s = positions.items[i];
    if (s->kind != DATUM_INTEGER || s->integer < 1 || s->integer > MAX_POSITION) return -1;
    highest = MAX(highest, (int)s->integer);
  }
  return highest;
}

static Values bad_positions(Flow *f, SyntaxList positions) {
  return flow_misuse(f, syntax_list(f->x, f->span, positions),
                     "with positions from 1 to 1000, as in (select 2 1)");
}

Values flow_select(Flow *f, SyntaxList positions, Values in) {
  int highest = highest_position(positions);
  if (highest < 0) return bad_positions(f, positions);
  in = values_reveal(f, in, highest);
  SyntaxList chosen = {0};
  for (int i = 0; i < positions.count; i++)
    syntax_add(f->x, &chosen, in.known.items[positions.items[i]->integer - 1]);
  return values_known(chosen);
}

static bool has_position(SyntaxList positions, int position) {
  for (int i = 0; i < positions.count; i++)
    if (positions.items[i]->integer == position) return true;
  return false;
}

Values flow_block(Flow *f, SyntaxList positions, Values in) {
  int highest = highest_position(positions);
  if (highest < 0) return bad_positions(f, positions);
  in = values_reveal(f, in, highest);
  SyntaxList kept = {0};
  for (int i = 0; i < highest; i++)
    if (!has_position(positions, i + 1)) syntax_add(f->x, &kept, in.known.items[i]);
  return values_append(f, values_known(kept), values_after(in, highest));
}

static Values split_group(Flow *f, SyntaxList operands, Values in) {
  Syntax size = operands.items[0];
  Values front, back;
  if (is_small_count(size)) {
    in = values_reveal(f, in, (int)size->integer);
    front = values_front(in, (int)size->integer);
    back = values_after(in, (int)size->integer);
  } else {
    Syntax list = flow_name(f, values_list(f, in));
    front = values_from_list(f, flow_credit(f, FLOW_SYNTAX(f, "(take ~ ~)", list, size)));
    back = values_from_list(f, FLOW_SYNTAX(f, "(drop ~ (length ~))", list, front.more));
  }
  if (syntax_starts_with(f->x, operands.items[1], "as")) { // the other flow stays in tail position
    flow_compile(f, operands.items[1], front);
    return flow_compile(f, operands.items[2], back);
  }
  return add_results(f, add_results(f, no_values, operands.items[1], front), operands.items[2],
                     back);
}

// Given no values, a group of more than none runs neither flow. One that names values needs them.
Values flow_group(Flow *f, SyntaxList operands, Values in) {
  Syntax size = operands.items[0];
  if (in.known.count > 0 || (is_small_count(size) && size->integer == 0) ||
      mentions_as(f, syntax_list(f->x, f->span, operands)))
    return split_group(f, operands, in);

  SyntaxList named = operands;
  if (!is_small_count(size))
    named = syntax_items(
        FLOW_SYNTAX(f, "(~ ~ ~)", flow_name(f, size), operands.items[1], operands.items[2]), 0);
  Flow inner = flow_inner(f, MADE_ONCE);
  Syntax some = flow_close(&inner, values_expression(&inner, split_group(&inner, named, in)));
  return values_pending(FLOW_SYNTAX(f, "(if (and (%is? null ~) (%< 0 ~)) (%values) ~)",
                                    values_list(f, in), named.items[0], some),
                        UNKNOWN_COUNT);
}

Values flow_fanout(Flow *f, SyntaxList operands, Values in) {
  Syntax times = operands.items[0];
  if (in.more || !is_small_count(times) || times->integer * in.known.count > MAX_UNROLLED)
    return values_from_list(
        f, flow_credit(f, FLOW_SYNTAX(f, "(%repeat-values ~ ~)", times, values_list(f, in))));
  Values out = no_values;
  for (int i = 0; i < times->integer; i++) out = values_append(f, out, in);
  return out;
}
