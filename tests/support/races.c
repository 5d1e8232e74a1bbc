// ThreadSanitizer cannot see how mimalloc orders the reuse of memory, so under it malloc stands in.
#ifdef __SANITIZE_THREAD__
#include <mimalloc.h>
#include <stdlib.h>

void *mi_malloc(size_t size) { return malloc(size); }
void *mi_malloc_aligned(size_t size, size_t alignment) {
  return aligned_alloc(alignment, (size + alignment - 1) / alignment * alignment);
}
void mi_free(void *p) { free(p); }
void mi_option_enable(mi_option_t option) { (void)option; }
#endif
