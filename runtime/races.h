// Mutable places that tasks race on. A number is read and written whole. Any other value is two
// words and perhaps a count, so the compiler puts each access to it under one of these locks.
#pragma once

#include "value.h"

// Does nothing unless other threads can reach the object, which may be NULL. A record has index 0.
void weft_lock_place(const WeftObject *object, int64_t index);
// For the runtime to look through a value, whatever places that reaches.
void weft_lock_all_places(void);
void weft_unlock_places(void); // those that this thread holds, if any

// These borrow `old` and take `new`.
bool weft_vector_cas(WeftArray *vector, int64_t index, WeftValue old, WeftValue new);
bool weft_box_cas(WeftValue box, WeftValue old, WeftValue new);
