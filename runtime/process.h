// What start-up, threads and the allocator know of each other. No other part needs this.
#pragma once

#include "value.h"

// ---- system.c ----

size_t weft_memory_limit(void); // the machine's memory, or the control group's share of it
bool weft_memory_has_room(size_t extra); // for this many more resident bytes
const char *weft_missing_cpu_feature(const char *features); // NULL if this CPU has them all

// ---- memory.c ----

extern bool weft_keeps_stats; // WEFT_STATS=1; set before anything is allocated
void weft_note_allocation(size_t bytes);
void weft_memory_attach_thread(void);
int64_t weft_live_objects(void);
void weft_print_memory_stats(void);

// ---- buffer.c: the elements of arrays that are too large to lie in line ----

// Vector code may read and write this far past a buffer's room.
enum { WEFT_BUFFER_SLACK = 256 };

void *weft_buffer_new(size_t bytes);
// Gives a buffer with room for `bytes` or more and the same first `used` bytes. Takes the old one.
void *weft_buffer_grow(void *buffer, size_t used, size_t bytes);
// The same, if most of the room is unused; otherwise gives the buffer back.
void *weft_buffer_trim(void *buffer, size_t used);
size_t weft_buffer_room(const void *buffer);
void weft_buffer_free(void *buffer);
void weft_buffers_drop_spares(void);

// ---- array.c ----

void weft_array_free(WeftArray *array); // but not its elements

// ---- thread.c ----

// Moves the first thread to a stack like that of weft_thread_start. `run` must not return.
_Noreturn void weft_run_on_deep_stack(void (*run)(void));
