// Making, copying and freeing the nodes of a trie.
#include "node.h"

static inline void each_entry_value(const Node *node, void (*visit)(WeftValue)) {
  if (!node->holds_objects) return;
  const Slot *slots = node_slots(node), *end = slots + node->entry_count;
  for (const Slot *slot = slots; slot < end; slot++) weft_entry_visit(&slot->entry, visit);
}

static inline void each_value(WeftForeign *self, void (*visit)(WeftValue)) {
  const Node *node = (Node *)self;
  for (uint32_t i = 0, count = node->child_count; i < count; i++)
    visit(node_value(node->children[i]));
  each_entry_value(node, visit);
}

static void destroy(WeftForeign *self);

// Spares the common cases the trip through weft_release_last.
static inline void release(Node *node) {
  if (weft_count(&node->foreign.header) == 1)
    destroy(&node->foreign);
  else
    weft_release(node_value(node));
}

static void destroy(WeftForeign *self) {
  Node *node = (Node *)self;
  for (uint32_t i = 0, count = node->child_count; i < count; i++) release(node->children[i]);
  each_entry_value(node, weft_release);
  weft_block_free(node, node->size);
}

void weft_node_release(Node *node) { release(node); }

static const WeftClass class = {0, destroy, each_value, NULL};

Node *weft_node_new(size_t room) {
  size_t size = weft_size_class(sizeof(Node) + room) * WEFT_SIZE_STEP;
  Node *node = weft_block_new(size);
  *node = (Node){.foreign = {.header.count = 1, .class = &class}, .size = (uint32_t)size};
  return node;
}

static inline void retain(WeftValue value) { weft_retain(value); }

Node *weft_node_copy(Node *node, size_t extra) {
  // A node that nothing else holds is being filled in place, and so is likely to grow again.
  bool is_unique = weft_count(&node->foreign.header) == 1;
  size_t used = node_bytes_used(node);
  Node *copy = weft_node_new(used + extra + (is_unique ? used / 2 : 0));
  uint32_t size = copy->size;
  memcpy(&copy->size, &node->size,
         (char *)(node->children + node->child_count) - (char *)&node->size);
  copy->size = size;
  if (node->entry_count)
    memcpy(node_slots(copy), node_slots(node), node->entry_count * sizeof(Slot));
  if (is_unique) {
    weft_block_free(node, node->size);
  } else {
    each_value(&copy->foreign, retain);
    weft_release(node_value(node));
  }
  return copy;
}
