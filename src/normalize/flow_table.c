// Every form of Qi: the function that compiles it, or the simpler flow that it means.
#include "normalize/flow.h"

#include <string.h>

#define COMPILED(names, fewest, most, function) {names, fewest, most, function, NULL, NULL}
#define MEANS(names, operands, meaning, holes) {names, operands, operands, NULL, meaning, holes}
#define NAME_FOR(names, meaning) MEANS(names, BARE, meaning, NULL)

// A form that stands bare takes its operands from its first inputs.
static const FlowRow rows[] = {
    // Joining flows and routing values.
    COMPILED("_", BARE, BARE, flow_thread),
    COMPILED("~> thread", 0, MANY, flow_thread),
    COMPILED("~>> thread-right", 0, MANY, flow_thread_right),
    COMPILED("-< tee", 0, MANY, flow_tee),
    COMPILED("== relay", 0, MANY, flow_relay),
    COMPILED("==* relay*", 1, MANY, flow_relay_rest),
    COMPILED(">< amp", 1, 1, flow_amp),
    COMPILED("pass", 1, 1, flow_pass),
    COMPILED("△ sep", BARE, BARE, flow_separate),
    MEANS("△ sep", 1, "(~> zip △ (>< (~> △ ~)))", "0"),
    COMPILED("▽ collect", BARE, BARE, flow_collect),
    COMPILED("⏚ ground", BARE, BARE, flow_ground),
    COMPILED("X crossover", BARE, BARE, flow_crossover),
    COMPILED("select", 0, MANY, flow_select),
    COMPILED("block", 0, MANY, flow_block),
    MEANS("bundle", 3, "(-< (~> (select . ~) ~) (~> (block . ~) ~))", "0102"),
    COMPILED("group", 3, 3, flow_group),
    COMPILED("fanout", 1, 1, flow_fanout),
    MEANS("sieve", 3, "(-< (~> (pass ~) ~) (~> (pass (not ~)) ~))", "0102"),
    COMPILED("partition", 0, MANY, flow_partition),
    COMPILED("count", BARE, BARE, flow_count),
    COMPILED("gen", 0, MANY, flow_gen),
    COMPILED("as", 1, MANY, flow_as),
    MEANS("ε effect", 1, "(-< (~> ~ ⏚) _)", "0"),
    MEANS("ε effect", 2, "(-< (~> ~ ⏚) ~)", "01"),
    NAME_FOR("1>", "(select 1)"),
    NAME_FOR("2>", "(select 2)"),
    NAME_FOR("3>", "(select 3)"),
    NAME_FOR("4>", "(select 4)"),
    NAME_FOR("5>", "(select 5)"),
    NAME_FOR("6>", "(select 6)"),
    NAME_FOR("7>", "(select 7)"),
    NAME_FOR("8>", "(select 8)"),
    NAME_FOR("9>", "(select 9)"),
    NAME_FOR("-< tee fanout", "(group 1 (as n) (fanout n))"),
    NAME_FOR("== relay >< amp", "(group 1 (as f) (>< f))"),
    NAME_FOR("pass", "(group 1 (as f) (pass f))"),
    NAME_FOR("group", "(group 3 (as n f g) (group n f g))"),
    NAME_FOR("sieve", "(group 3 (as test f g) (sieve test f g))"),

    // Choices and logic.
    COMPILED("if", 3, 3, flow_if),
    MEANS("if", 2, "(group 1 (as test) (if test ~ ~))", "01"),
    MEANS("when", 2, "(if ~ ~ ⏚)", "01"),
    MEANS("unless", 2, "(if ~ ⏚ ~)", "01"),
    MEANS("gate", 1, "(if ~ _ ⏚)", "0"),
    COMPILED("switch", 0, MANY, flow_switch),
    COMPILED("rectify", 0, MANY, flow_rectify),
    COMPILED("and", 0, MANY, flow_and),
    COMPILED("or", 0, MANY, flow_or),
    COMPILED("not", 1, 1, flow_not),
    COMPILED("and%", 0, MANY, flow_and_each),
    COMPILED("or%", 0, MANY, flow_or_each),
    COMPILED("one-of?", 0, MANY, flow_one_of),
    COMPILED("all", 1, 1, flow_all),
    COMPILED("any", 1, 1, flow_any),
    MEANS("none", 1, "(not (any ~))", "0"),
    NAME_FOR("live?", "(~> ▽ (not null?))"),
    NAME_FOR("AND & all?", "(all _)"),
    NAME_FOR("OR ∥ any?", "(any _)"),
    NAME_FOR("NOR none?", "(none _)"),
    NAME_FOR("NOT !", "(not _)"),
    NAME_FOR("NAND", "(not AND)"),
    NAME_FOR("XOR", "(~> (pass _) count odd?)"),
    NAME_FOR("XNOR", "(not XOR)"),
    NAME_FOR("inverter", "(>< NOT)"),

    // Loops, and flows as values.
    COMPILED(">>", 1, 2, flow_fold_left),
    COMPILED("<<", 1, 2, flow_fold_right),
    NAME_FOR(">>", "(group 2 (as f start) (>> f start))"),
    NAME_FOR("<<", "(group 2 (as f start) (<< f start))"),
    COMPILED("feedback", 1, 3, flow_feedback),
    NAME_FOR("feedback", "(group 2 (as n f) (feedback n f))"),
    COMPILED("loop", 4, 4, flow_loop),
    MEANS("loop", 3, "(loop ~ ~ ~ ⏚)", "012"),
    MEANS("loop", 2, "(loop ~ ~ _ ⏚)", "01"),
    MEANS("loop", 1, "(loop #t ~ _ ⏚)", "0"),
    NAME_FOR("loop", "(group 4 (as test f combine end) (loop test f combine end))"),
    COMPILED("loop2", 3, 3, flow_loop2),
    COMPILED("clos", 1, 1, flow_clos),
    COMPILED("clos", BARE, BARE, flow_clos),
    COMPILED("apply", BARE, BARE, flow_apply),
};

static const struct {
  const char *names, *usage;
} usages[] = {
    {"~> thread ~>> thread-right", "(~> flow ...)"},
    {"==* relay*", "(==* flow ... flow-for-the-rest)"},
    {">< amp", "(>< flow); join several flows with ~>"},
    {"pass", "(pass test)"},
    {"△ sep", "△ or (△ flow)"},
    {"select block", "(select position ...), counting from 1"},
    {"bundle", "(bundle (position ...) flow flow-for-the-rest)"},
    {"group", "(group count flow flow-for-the-rest)"},
    {"fanout", "(fanout count)"},
    {"sieve", "(sieve test flow flow-for-the-rest)"},
    {"gen", "(gen expression ...)"},
    {"esc", "(esc function)"},
    {"as", "(as name ...)"},
    {"ε effect", "(effect side-effect [flow])"},
    {"if", "(if test flow flow)"},
    {"when unless", "(when test flow)"},
    {"gate not all any none", "with one flow, as in (all positive?)"},
    {"and or and% or% switch one-of? rectify", "in parentheses, with its operands"},
    {">> <<", "(>> flow [flow-for-the-start])"},
    {"feedback",
     "(feedback count [(then flow)] flow) or (feedback (while test) [(then flow)] flow)"},
    {"loop", "(loop [test] flow [combine [end]])"},
    {"loop2", "(loop2 test flow combine)"},
    {"clos", "(clos flow)"},
};

static bool has_name(const char *names, const char *name) {
  size_t size = strlen(name);
  for (const char *word = names;; word += strcspn(word, " ") + 1) {
    if (strcspn(word, " ") == size && strncmp(word, name, size) == 0) return true;
    if (!strchr(word, ' ')) return false;
  }
}

const FlowRow *flow_row(const char *name, int operands) {
  for (const FlowRow *row = rows; row < rows + G_N_ELEMENTS(rows); row++)
    if (row->fewest <= operands && operands <= row->most && has_name(row->names, name)) return row;
  return NULL;
}

const char *flow_usage(const char *name) {
  for (size_t i = 0; i < G_N_ELEMENTS(usages); i++)
    if (has_name(usages[i].names, name)) return usages[i].usage;
  return NULL;
}
