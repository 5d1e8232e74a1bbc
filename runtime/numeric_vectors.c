// An flvector or an fxvector is a vector with a flag, by which it is recognised and printed.
#include "runtime.h"

static uint32_t flag_for(bool of_floats) { return of_floats ? WEFT_FLVECTOR : WEFT_FXVECTOR; }

void weft_mark_numeric(WeftArray *vector, bool of_floats) {
  vector->header.shape |= flag_for(of_floats);
}

bool weft_is_numeric(WeftArray *vector, bool of_floats) {
  return vector->header.shape & flag_for(of_floats);
}
