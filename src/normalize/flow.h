// Qi's flows, compiled to a chain of bindings. Shared by the flow_*.c files.
//
// A form takes the values that reach it and gives those that leave it. As far as their number shows
// in the text they are variables; the others are a list, which the list operations work on, so that
// the ordinary rules fuse a flow.
#pragma once

#include "normalize/derived.h"

enum { UNKNOWN_COUNT = -1 };

typedef struct {
  SyntaxList known; // variables that hold the first values
  Syntax more; // a variable that holds a list of the others, or NULL if there are none
  bool unchecked; // nothing has yet made sure that `more` is a list
  // In place of all the above, an expression that gives the values and has not been bound yet. It
  // stays in tail position if it ends the flow.
  Syntax pending;
  int pending_count; // or UNKNOWN_COUNT
  const char *hint; // for a function that fails on these values
} Values;

// One scope of bindings. What `as` binds is seen by all that is compiled into it later.
typedef struct Flow {
  Expander *x;
  Span span; // of the form being compiled
  const char *name; // likewise
  bool inputs_last; // the form is a direct child of ~>>
  SyntaxList formals, operands; // the bindings so far
  struct Flow *maker; // the scope that evaluates `esc` expressions, if not this one
  SyntaxList escapes, escape_names; // those that this scope has evaluated
} Flow;

// Gets the operands of a form, and its inputs with nothing pending.
typedef Values FlowForm(Flow *f, SyntaxList operands, Values in);

#define FLOW_SYNTAX(f, ...) syntax((f)->x, (f)->span, __VA_ARGS__)

// ---- Scopes and values (flow_values.c) ----

// A scope inside `f`. Qi evaluates the `esc` expressions of some forms once, when the flow is
// made, and of others each time that they run.
typedef enum { MADE_ONCE, MADE_EACH_TIME } Making;
Flow flow_inner(Flow *f, Making making);
// Adds a binding of the values of `expression` to lambda formals.
void flow_bind(Flow *f, Syntax formals, Syntax expression);
// A variable bound to `expression`.
Syntax flow_name(Flow *f, Syntax expression);
SyntaxList flow_variables(Flow *f, int count);
// `body` inside the bindings of the scope.
Syntax flow_close(Flow *f, Syntax body);
// `call`, reported under the name of the form being compiled.
Syntax flow_credit(Flow *f, Syntax call);

Values values_known(SyntaxList variables);
Values values_one(Flow *f, Syntax expression);
Values values_pending(Syntax expression, int count);
Values values_from_list(Flow *f, Syntax list);

int values_count(Values v);
// The same values with nothing pending. The functions after the next two need that.
Values values_settle(Flow *f, Values v);
Syntax values_expression(Flow *f, Values v);
// Variables for the values; a run fails unless there are `count`.
SyntaxList values_exactly(Flow *f, Values v, int count);
Syntax values_list(Flow *f, Values v);
Values values_append(Flow *f, Values front, Values back);
// The same values, at least `count` of them known; a run fails if there are fewer.
Values values_reveal(Flow *f, Values v, int count);
// The first `count` values, and the others. They must be known.
Values values_front(Values v, int count);
Values values_after(Values v, int count);

// ---- Compiling (flow.c) ----

Values flow_compile(Flow *f, Syntax flow, Values in);
// Calls `function` on `before`, the inputs and `after`.
Values flow_call(Flow *f, Syntax function, SyntaxList before, Values in, SyntaxList after);
// The flow in a scope of its own, as an expression. `count`, if not NULL, gets that of its values.
Syntax flow_expression(Flow *f, Making making, Syntax flow, Values in, int *count);
// The flow as a function of `arity` arguments.
Syntax flow_function(Flow *f, Making making, Syntax flow, int arity, int *count);
// The flow as a function of any arguments, which takes `usual` of them without making a list.
Syntax flow_procedure(Flow *f, Making making, Syntax flow, int usual);
// A flow that gives these values, whatever its inputs are.
Syntax flow_giving(Flow *f, Values v);
// Reports that the form being compiled does not look like `usage`.
Values flow_misuse(Flow *f, Syntax at, const char *usage);

// ---- The forms ----

// flow_routing.c
FlowForm flow_thread, flow_thread_right, flow_tee, flow_relay, flow_relay_rest, flow_amp, flow_pass,
    flow_separate, flow_collect, flow_ground, flow_crossover, flow_select, flow_block, flow_group,
    flow_fanout, flow_partition, flow_count, flow_gen, flow_as;
// flow_control.c
FlowForm flow_if, flow_switch, flow_and, flow_or, flow_not, flow_all, flow_any, flow_and_each,
    flow_or_each, flow_one_of, flow_rectify, flow_fold_left, flow_fold_right, flow_feedback,
    flow_loop, flow_loop2, flow_clos, flow_apply;

// ---- The table of forms (flow_table.c) ----

typedef struct {
  const char *names; // between spaces
  int fewest, most; // operands; BARE for a name that stands without parentheses
  FlowForm *compile; // if NULL, the form means `meaning`
  const char *meaning; // a flow, as a template
  const char *holes; // the operand that fills each hole of `meaning`, as digits
} FlowRow;

enum { BARE = -1, MANY = 1 << 30 };

// The row for a name with this many operands, or NULL.
const FlowRow *flow_row(const char *name, int operands);
// How the name is written if it only ever starts a form of Qi, else NULL.
const char *flow_usage(const char *name);
