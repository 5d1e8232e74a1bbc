// The nodes of trie.c. They are counted objects, so versions of a table share them.
//
// A node's children lie at the start of its block and its entries at the end, each in the order of
// their digits, with any spare room between.
#pragma once

#include "kinds.h"

#include <string.h>

typedef struct {
  WeftEntry entry;
  uint32_t hash;
  uint32_t age; // how many insertions came before it
} Slot;

typedef struct Node {
  WeftForeign foreign;
  uint32_t size, entry_count;
  uint16_t entry_digits, child_digits; // a bit for each digit that leads to one
  uint8_t child_count;
  bool holds_objects; // false only if no key or value is counted
  struct Node *children[];
} Node;

Node *weft_node_new(size_t room); // empty
void weft_node_release(Node *node);
// Takes the node, and gives a copy with room for `extra` more bytes.
Node *weft_node_copy(Node *node, size_t extra);

static inline WeftValue node_value(Node *node) { return weft_tagged(WEFT_HANDLE, node); }

static inline Slot *node_slots(const Node *node) {
  return (Slot *)((char *)node + node->size) - node->entry_count;
}

static inline size_t node_bytes_used(const Node *node) {
  return node->child_count * sizeof(Node *) + node->entry_count * sizeof(Slot);
}

// Takes the node, and gives one like it that nothing else holds, with room for `extra` more bytes.
static inline Node *node_own(Node *node, size_t extra) {
  bool fits = !extra || sizeof(Node) + node_bytes_used(node) + extra <= node->size;
  return fits && weft_count(&node->foreign.header) == 1 ? node : weft_node_copy(node, extra);
}

// ---- Editing an owned node that has the room. No count changes. ----

static inline void node_insert_slot(Node *node, uint32_t index, uint32_t digit_bit, Slot slot) {
  Slot *slots = node_slots(node) - 1;
  for (uint32_t i = 0; i < index; i++) slots[i] = slots[i + 1];
  slots[index] = slot;
  node->entry_count++;
  node->entry_digits |= digit_bit;
  node->holds_objects |= weft_is_counted(weft_entry_key(&slot.entry)) ||
                         weft_is_counted(weft_entry_value(&slot.entry));
}

static inline Slot node_remove_slot(Node *node, uint32_t index, uint32_t digit_bit) {
  Slot *slots = node_slots(node), removed = slots[index];
  memmove(slots + 1, slots, index * sizeof(Slot));
  node->entry_count--;
  node->entry_digits &= ~digit_bit;
  return removed;
}

static inline void node_insert_child(Node *node, uint32_t index, uint32_t digit_bit, Node *child) {
  for (uint32_t i = node->child_count++; i > index; i--) node->children[i] = node->children[i - 1];
  node->children[index] = child;
  node->child_digits |= digit_bit;
}

static inline void node_remove_child(Node *node, uint32_t index, uint32_t digit_bit) {
  node->child_count--;
  for (uint32_t i = index; i < node->child_count; i++) node->children[i] = node->children[i + 1];
  node->child_digits &= ~digit_bit;
}
