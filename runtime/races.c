#include "races.h"

#include "runtime.h"

#include <sched.h>
#include <stdatomic.h>

enum { STRIPES = 64, SPINS_BEFORE_YIELD = 64 };

static struct {
  _Alignas(64) atomic_bool is_held;
} stripes[STRIPES];
static _Thread_local uint64_t held; // a bit for each stripe

// Acquire and release: what was done under a lock is seen by whoever takes it next.
static void lock(unsigned stripe) {
  atomic_bool *is_held = &stripes[stripe].is_held;
  for (unsigned spins = 1; atomic_load_explicit(is_held, memory_order_relaxed) ||
                           atomic_exchange_explicit(is_held, true, memory_order_acquire);
       spins++)
    if (spins % SPINS_BEFORE_YIELD == 0) sched_yield();
  held |= UINT64_C(1) << stripe;
}

void weft_unlock_places(void) {
  for (; held; held &= held - 1)
    atomic_store_explicit(&stripes[__builtin_ctzll(held)].is_held, false, memory_order_release);
}

void weft_lock_place(const WeftObject *object, int64_t index) {
  if (object && weft_count(object) < 0)
    lock(((uintptr_t)object / WEFT_SIZE_STEP + index) % STRIPES);
}

// Stripes are only ever taken in rising order, so two threads never wait for each other.
void weft_lock_all_places(void) {
  weft_unlock_places();
  for (unsigned stripe = 0; stripe < STRIPES; stripe++) lock(stripe);
}

// ---- Compare and swap ----

#define SWAP(address, old, new)                                                                    \
  __sync_bool_compare_and_swap(address, (typeof(*(address)))(old), (typeof(*(address)))(new))

// A place whose values differ in one word only is written without the lock, so that word is swapped
// atomically.
static bool swap_words(uint32_t *tag, int64_t *payload, WeftValue old, WeftValue new) {
  if (__atomic_load_n(tag, __ATOMIC_RELAXED) != old.tag) return false;
  if (!weft_has_payload(old) && !weft_has_payload(new)) return SWAP(tag, old.tag, new.tag);
  if (weft_has_payload(old) && !SWAP(payload, old.integer, new.integer)) return false;
  if (old.tag != new.tag) *tag = new.tag, *payload = new.integer;
  return true;
}

static bool swap_value(WeftObject *object, int64_t index, uint32_t *tag, int64_t *payload,
                       WeftValue old, WeftValue new) {
  if (weft_is_shared(object)) weft_share(new);
  weft_lock_place(object, index);
  bool swapped = swap_words(tag, payload, old, new);
  weft_unlock_places();
  weft_release(swapped ? old : new);
  return swapped;
}

bool weft_box_cas(WeftValue box, WeftValue old, WeftValue new) {
  if (!weft_count(box.object)) weft_fail_type("a mutable box", box);
  WeftFieldPair *pair = box.record->pairs;
  return swap_value(box.object, 0, pair->tags, pair->payloads, old, new);
}

bool weft_vector_cas(WeftArray *vector, int64_t index, WeftValue old, WeftValue new) {
  if (vector->header.shape & WEFT_IMMUTABLE)
    weft_fail_type("a mutable vector", weft_tagged(WEFT_VECTOR, vector));
  if (index < 0 || index >= vector->length)
    weft_fail_index(weft_tagged(WEFT_VECTOR, vector), index);
  void *place = (char *)vector->data + index * weft_element_size(weft_layout(vector));
  switch (weft_layout(vector)) {
  case WEFT_I64:
  case WEFT_F64: return old.tag == new.tag &&SWAP((int64_t *)place, old.integer, new.integer);
  case WEFT_U32: return old.tag == new.tag &&SWAP((uint32_t *)place, old.integer, new.integer);
  case WEFT_BOOL: return old.tag <= WEFT_TRUE && SWAP((uint8_t *)place, old.tag, new.tag);
  case WEFT_U8: // inference widens any vector that is swapped into
  case WEFT_BOXED: break;
  }
  WeftValue *element = place;
  return swap_value(&vector->header, index, &element->tag, &element->integer, old, new);
}
