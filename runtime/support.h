// The functions that generated code calls on its own account, beside those of src/ir/prims.def.
// As there, operands are borrowed and results are owned unless a comment says otherwise.
#pragma once

#include "value.h"

// ---- Memory ----

// Uninitialised. The first passes the free lists by, and the second tries them first.
void *weft_allocate(size_t size);
void *weft_block_take(size_t size);
void weft_block_return(void *block); // to the allocator, past the free lists
void weft_retain_value(WeftValue value);
void weft_release_value(WeftValue value);
void weft_retain_shared(WeftObject *object); // for a negative count
// For a count of 1 or a negative one. Frees what is no longer used, without recursion.
void weft_release_last(WeftValue value);
// Makes the count of everything that the value reaches atomic.
void weft_share(WeftValue value);

// ---- Arrays and lists ----

// The elements are uninitialised. Large buffers are 64-byte aligned and reused while warm.
WeftArray *weft_array_new(WeftLayout layout, int64_t length);
WeftArray *weft_make_vector(WeftLayout layout, int64_t length, WeftValue fill);
WeftArray *weft_builder_new(WeftLayout layout); // empty, with a little room in line
void weft_array_reserve(WeftArray *array, int64_t extra); // amortised O(1) an element
void weft_builder_make_room(WeftArray *builder, int64_t extra); // that, but it may drain first
WeftValue weft_builder_to_list(WeftArray *builder); // takes the builder
WeftArray *weft_builder_to_string(WeftArray *builder); // takes a builder in WEFT_U32, or empty
WeftValue weft_list_flatten(WeftValue list, WeftLayout layout); // itself if already flat so
WeftValue weft_list_tail(WeftValue list, int64_t count); // the result is borrowed

// ---- The cases of arithmetic that generated code leaves alone. The operands are numbers. ----

WeftValue weft_add(WeftValue a, WeftValue b);
WeftValue weft_subtract(WeftValue a, WeftValue b);
WeftValue weft_multiply(WeftValue a, WeftValue b);
WeftValue weft_divide(WeftValue a, WeftValue b);
WeftValue weft_min(WeftValue a, WeftValue b);
WeftValue weft_max(WeftValue a, WeftValue b);
WeftValue weft_quotient(WeftValue a, WeftValue b);
WeftValue weft_remainder(WeftValue a, WeftValue b);
WeftValue weft_modulo(WeftValue a, WeftValue b);
WeftValue weft_less(WeftValue a, WeftValue b); // these three compare exactly, as Racket does
WeftValue weft_less_or_equal(WeftValue a, WeftValue b);
WeftValue weft_number_equal(WeftValue a, WeftValue b);
WeftValue weft_negate(WeftValue a);
WeftValue weft_abs(WeftValue a);
WeftValue weft_floor(WeftValue a);
WeftValue weft_ceiling(WeftValue a);
WeftValue weft_round(WeftValue a);
WeftValue weft_truncate(WeftValue a);
WeftValue weft_to_float(WeftValue a);
WeftValue weft_is_odd(WeftValue a);

bool weft_eqv(WeftValue a, WeftValue b);
bool weft_equal(WeftValue a, WeftValue b);

// ---- Failures. Each is reported at weft_site. ----

_Noreturn void weft_fail_type(const char *expected, WeftValue given); // `expected` as "a pair"
_Noreturn void weft_fail_overflow(int64_t a, int64_t b);
_Noreturn void weft_fail_index(WeftValue container, int64_t index);
_Noreturn void weft_fail_call(WeftValue callee, int64_t argument_count); // or not a procedure
_Noreturn void weft_fail_values(int64_t expected, int64_t given);
