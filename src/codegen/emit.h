// What the files that emit scalar code share.
#pragma once

#include "codegen/llvm.h"
#include "ir/kernel.h"

// A value in registers. Its tag is a constant wherever its type has only one.
typedef struct Val {
  const Type *type;
  Ref tag;
  Ref bits; // an i64, a double or a pointer; NULL if no kind of its type has a payload
  struct Val *items; // instead of those, if its type is a tuple
} Val;

// Where a value is kept in memory.
typedef struct {
  Ref tag, bits;
  Memory memory;
} Place;

// The LLVM function being made.
typedef struct Frame {
  const Function *function;
  GHashTable *values; // variable to Val; a slot's holds the addresses of its two parts
  GHashTable *targets; // label to Merge, and %list-element to Cursor
  BasicBlock bail; // if set, where to go instead of failing or calling a slow path
  const Kernel *staging; // if set, its ordered part only buffers what it needs
  bool runs_once; // the code being emitted runs at most once
  bool is_cold; // it is not worth optimising
  bool may_split; // it could as well be in another function
  const Origin *at; // of the code being emitted, under -g
  struct Frame *outer;
  BasicBlock resume; // in `outer`
} Frame;

// Where several paths meet with a value. It starts with only `types` and `count` set.
typedef struct {
  int count;
  const Type **types;
  BasicBlock block;
  Ref *phis;
} Merge;

// ---- Representation (values.c) ----

Val val_of(Gen *g, Kinds kinds, Ref bits); // for kinds that have one tag
Val val_bool(Gen *g, Ref test);
Val val_void(Gen *g);
Val val_never(Gen *g); // ends the current block
Val val_tagged(Gen *g, const Type *type, Ref tag, Ref bits);
Ref as_int(Gen *g, Val v);
Ref as_float(Gen *g, Val v);
Ref as_pointer(Gen *g, Val v);
Ref has_kinds(Gen *g, Val v, Kinds kinds);
Ref is_true(Gen *g, Val v);
bool val_is_constant(Val v);
// The same value under another type, wider or narrower. Multiple values must be owned.
Val convert(Gen *g, Val v, const Type *type);
Val narrowed(Gen *g, Val v, Kinds kinds);

// A value as the fewest LLVM values that its type needs.
int part_count(const Type *type);
LLVMTypeRef *part_types(Gen *g, const Type *type, LLVMTypeRef *out); // returns the end of `out`
Ref *to_parts(Gen *g, Val v, const Type *type, Ref *out);
Val from_parts(Gen *g, const Type *type, Ref **parts); // advances `parts`
Val from_runtime(Gen *g, const Type *type, Ref value); // a WeftValue that C returned
LLVMTypeRef runtime_value_type(Gen *g);

Val load_place(Gen *g, Place place, const Type *type);
void store_place(Gen *g, Place place, Val v);
// As store_place, where the place is known to hold only this type.
void update_place(Gen *g, Place place, Val v, const Type *type);

Merge merge_of(Gen *g, const Type *type);
void merge_add_all(Gen *g, Merge *merge, const Val *values);
void merge_add(Gen *g, Merge *merge, Val v);
void merge_enter(Gen *g, Merge *merge, Val *values);
Val merge_end(Gen *g, Merge *merge);

// ---- Memory (memory.c) ----

void retain(Gen *g, Val v);
void release(Gen *g, Val v);
Ref new_record(Gen *g, uint32_t shape, int count, const Val *fields); // takes the fields
Val emit_open(Gen *g, const Expr *e, Val record);

// ---- Objects (objects.c) ----

size_t field_tag_offset(int index);
size_t field_payload_offset(int index);
Place field_place(Gen *g, Ref record, int index);
Ref shape_of(Gen *g, Ref object);
// Stores an owned value in a mutable object, and releases what was there.
void overwrite(Gen *g, Ref object, Place place, const Type *held, Val v);
Place slot_place(Gen *g, const Var *slot);
Val held_value(Gen *g, const Var *var); // of a variable, or in a slot
void bind_slot(Gen *g, const Var *slot, Val initial);
Place static_place(Gen *g, int index);
Val emit_object_prim(Gen *g, const Expr *e, Val *args);

// ---- Lists (lists.c) and arrays (arrays.c) ----

Val emit_cons(Gen *g, Val car, Val cdr, const Type *type); // takes both
Val emit_car(Gen *g, Val pair, const Type *type);
Val emit_cdr(Gen *g, Val pair, const Type *type);
Ref list_length(Gen *g, Val list);
Ref is_flat(Gen *g, Val list); // of a list that is not empty
Ref flat_start(Gen *g, Val list); // the index in its array of a flat list's first element
Val emit_list_prim(Gen *g, const Expr *e, Val *args);
// A loop walks each list that it indexes by its own index.
Val walked_list(Gen *g, const Expr *walk);
const Type *flattened_type(Gen *g, const Expr *walk); // of that list, or a flat copy of it
GPtrArray *open_cursors(Gen *g, const Expr *loop, Ref start);
void advance_cursors(Gen *g, GPtrArray *cursors);
void close_cursors(Gen *g, GPtrArray *cursors);

LLVMTypeRef layout_type(Gen *g, WeftLayout layout);
Ref array_field(Gen *g, Ref array, size_t field); // length, data or capacity, by offset
Ref array_layout(Gen *g, Ref array);
Val load_element(Gen *g, Ref array, Ref index, Forms layouts, const Type *type);
Val emit_push(Gen *g, const Origin *at, Val builder, Val v, Forms layouts); // takes `v`
Val emit_array_prim(Gen *g, const Expr *e, Val *args);

// ---- Constants and the program's tables (constants.c) ----

Val emit_constant(Gen *g, const Datum *datum, const Type *type);
Ref constant_record(Gen *g, uint32_t shape, int count, const Val *fields);
Ref constant_elements(Gen *g, WeftLayout layout, int count, const Val *values);
Ref constant_bytes(Gen *g, const char *bytes, size_t size);
Ref c_string(Gen *g, const char *text); // NULL gives a null pointer
void number_shapes(Gen *g);
void define_program(Gen *g, Ref run, Ref release_statics, const char *cpu_features);

// ---- Failures (failures.c) ----

void set_site(Gen *g, const Origin *at);
// Calls a function of the runtime that reports a failure, and ends the block.
void report_failure(Gen *g, const Origin *at, const char *function, int count, Ref *args);
void fail_type(Gen *g, const Origin *at, const char *expected, Val given);
// Goes on in the block for the failure if `test` does not hold, and returns the block for if it
// does.
BasicBlock unless(Gen *g, Ref test);
void check_type(Gen *g, const Origin *at, Ref test, const char *expected, Val given);
Val check_kinds(Gen *g, const Origin *at, Val v, Kinds kinds);

// ---- Primitives (prims.c, numbers.c, operators.c) ----

Val emit_prim(Gen *g, const Expr *e);
Val apply_prim(Gen *g, const Expr *e, Val *args);
bool is_generic_arithmetic(PrimId id);
// Checks its operands itself, away from the fast paths.
Val emit_arithmetic(Gen *g, const Origin *at, PrimId id, Val *args);
Val emit_number_prim(Gen *g, const Expr *e, Val *args);
// Lane-wise, on scalars or vectors. Each gives NULL for a primitive that it does not know.
Ref float_operator(Gen *g, PrimId id, Ref a, Ref b);
Ref total_int_operator(Gen *g, PrimId id, Ref a, Ref b, bool is_signed); // those that cannot fail
Ref logical_shift(Gen *g, Ref a, Ref count);

// ---- Tasks (tasks.c) ----

Ref is_above_floor(Gen *g); // whether a fork here is worth a record
Val emit_task_prim(Gen *g, const Expr *e, Val *args);
Val emit_racing_prim(Gen *g, const Expr *e, Val *args);

// ---- Expressions and functions (expressions.c, functions.c) ----

Val emit_atom(Gen *g, const Expr *atom);
Val emit_value(Gen *g, const Expr *e);
void emit_body(Gen *g, const Expr *body, Merge *result);
Merge merge_for_label(Gen *g, const Label *label);
// Goes on at the start of the label's body, unless nothing has jumped there.
bool enter_label(Gen *g, const Label *label, Merge *target);
void bind_var(Gen *g, const Var *var, Val v);
Val var_value(Gen *g, const Var *var);
bool is_bound(Gen *g, const Var *var);
bool emit_let(Gen *g, const Expr *let); // gives false if its body cannot be reached

Ref function_ref(Gen *g, const Function *function);
bool closes_cycle(Gen *g, const Function *callee);
Val emit_call(Gen *g, const Function *function, const Val *args, const Type *type);
void emit_tail_call(Gen *g, const Function *function, const Val *args);
// Starts a function, and later returns to the place where the builder was.
Ref open_function(Gen *g, const char *name, LLVMTypeRef type);
void close_function(Gen *g);
// As call_c, through a stub that keeps the registers, so that the paths around it need not.
Ref call_seldom(Gen *g, const char *name, LLVMTypeRef result, int count, Ref *args);
void emit_program(Gen *g, const char *cpu_features);

// ---- Line tables (lines.c). Without -g these do nothing. ----

void start_lines(Gen *g);
void finish_lines(Gen *g);
void open_lines(Gen *g, Ref function);
void close_lines(Gen *g, Ref function);
void set_line(Gen *g, const Origin *at);

// ---- Keeping functions small (parts.c) ----

void weigh_functions(const Program *program);
bool may_inline(const Function *function);
// Emits the bindings that `e` starts with, if they are many. Returns what is left to emit, or NULL
// if that cannot be reached.
const Expr *emit_long_chain(Gen *g, const Expr *e);

// ---- Loops (expressions.c, kernel.c) ----

// Runs the loop's body for the indices from `start` below `end`, and gives whether it finished.
Ref emit_scalar_loop(Gen *g, const Expr *loop, Ref start, Ref end);
// The same by way of a sieve (sieve.c), for a loop that always finishes; false if that does not
// suit.
bool emit_sifted_loop(Gen *g, const Expr *loop, Ref start, Ref end);
Ref emit_scalar_iteration(Gen *g, const Expr *loop, Ref index); // gives whether the loop goes on
Val emit_staging(Gen *g);
Ref emit_kernel(Gen *g, const Expr *loop, Ref count);
