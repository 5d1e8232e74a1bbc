#include "codegen/emit.h"
Ref emit_kernel(Gen *g, const Expr *loop, Ref count) {
  return emit_scalar_loop(g, loop, like(count, 0), count);
}
