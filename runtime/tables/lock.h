// One reader-writer lock for all the mutable tables that several threads can reach. Reading is
// the common case, and readers touch no cache line in common. A thread may read while it holds it.
#pragma once

void weft_tables_lock_to_read(void);
void weft_tables_lock_to_write(void);
void weft_tables_unlock(void);
