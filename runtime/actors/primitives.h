// The primitives of src/ir/prims/actors.def, which says what each takes over. A step is a thunk.
#pragma once

#include "actors/actor.h"

// ---- turns.c ----

// False only as the program starts. `parallel` says whether it was compiled to use threads.
bool weft_actors_are_running(bool parallel);
// Runs the top level as the first actor, and returns when no actor can proceed.
void weft_run_actors(WeftValue first_step);
WeftValue weft_next_step(void); // #f when this thread has none
// The body of the message for a clause of the `await` that the running step resumes.
WeftValue weft_received(int64_t clause);

// ---- actor.c ----

WeftActor *weft_self(void);
WeftActor *weft_spawn(WeftArray *name, WeftValue first_step);
void weft_finish(void);
void weft_send(WeftActor *to, WeftArray *name, WeftValue tag, WeftValue body);
// The wait begins once weft_expect has been called for each clause.
void weft_begin_await(int64_t clause_count, WeftValue resume);
void weft_expect(WeftArray *name, WeftValue tag);
_Noreturn void weft_fail_message(WeftValue body, int64_t parameter_count);
void weft_migrate(int64_t rank, WeftValue resume);
int64_t weft_current_rank(void);
int64_t weft_count_ranks(void);

// ---- group.c ----

WeftActor *weft_spawn_group(WeftArray *name, int64_t size, WeftValue first_step);
int64_t weft_group_size(WeftActor *actor);
WeftActor *weft_group_ref(WeftActor *actor, int64_t index);
WeftActor *weft_self_group(void);
int64_t weft_self_index(void);
// Takes a pair: from the first member, the step that combines the parts; and this member's part.
void weft_contribute(WeftValue contribution);
