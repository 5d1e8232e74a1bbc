// Immutable tables: a trie on the bits of the hash, whose nodes are counted objects that versions
// share. An update copies only those nodes on its path that something else holds.
//
// Iteration follows the hashes. If some key's hash came from its address, that would change from
// run to run, so such a table is iterated in the order of insertion instead.
#include "hash.h"
#include "kinds.h"

#include <stdlib.h>
#include <string.h>

enum { LEVEL_BITS = 4, WIDTH = 1 << LEVEL_BITS, HASH_BITS = 32 };

// An entry, or a child: that has WEFT_UNSET for its key and the node for its value.
typedef struct {
  WeftEntry entry;
  uint32_t hash;
  uint32_t age; // how many insertions came before it
} Slot;

// Once the hash has run out, a node is a plain array of the entries that collide.
typedef struct {
  WeftForeign foreign;
  uint32_t present; // a bit for each digit that has a slot
  uint32_t count, capacity;
  _Alignas(16) Slot slots[];
} Node;

typedef struct {
  WeftTable base;
  Node *root; // NULL until the first insertion
  uint32_t insertions;
  bool used_address;
} Trie;

// ---- Nodes ----

static WeftValue node_value(Node *node) { return weft_tagged(WEFT_HANDLE, node); }
static bool is_child(const Slot *slot) { return slot->entry.tags[0] == WEFT_UNSET; }
static Node *child_of(const Slot *slot) { return weft_entry_value(&slot->entry).pointer; }
static Slot child_slot(Node *node) {
  return (Slot){.entry = weft_entry(weft_constant(WEFT_UNSET), node_value(node))};
}

static inline void node_each_value(WeftForeign *self, void (*visit)(WeftValue)) {
  const Node *node = (Node *)self;
  for (uint32_t i = 0; i < node->count; i++) weft_entry_visit(&node->slots[i].entry, visit);
}

static void node_destroy(WeftForeign *self) { node_each_value(self, weft_release); }

// Nodes vary in size, so they claim to be too large for the free lists.
static const WeftClass node_class = {SIZE_MAX, node_destroy, node_each_value};

static Node *node_new(uint32_t capacity) {
  Node *node = weft_allocate(sizeof(Node) + capacity * sizeof(Slot));
  *node = (Node){.foreign = {.header.count = 1, .class = &node_class}, .capacity = capacity};
  return node;
}

static bool is_unique(const WeftForeign *object) { return weft_count(&object->header) == 1; }

// Takes the node, and gives one like it that nothing else holds, with room for `extra` more slots.
static Node *own_node(Node *node, uint32_t extra) {
  bool unique = is_unique(&node->foreign);
  uint32_t needed = node->count + extra;
  if (unique && needed <= node->capacity) return node;
  Node *copy = node_new(unique ? 2U << (31 - __builtin_clz(node->count | 1)) : needed);
  copy->present = node->present;
  copy->count = node->count;
  memcpy(copy->slots, node->slots, node->count * sizeof(Slot));
  if (unique) {
    weft_block_return(node);
  } else {
    for (uint32_t i = 0; i < node->count; i++) weft_entry_retain(&node->slots[i].entry);
    weft_release(node_value(node));
  }
  return copy;
}

// Of 16 bits. The baseline CPU has no instruction for it.
static uint32_t count_bits(uint32_t bits) {
  bits -= bits >> 1 & 0x5555;
  bits = (bits & 0x3333) + (bits >> 2 & 0x3333);
  bits = (bits + (bits >> 4)) & 0x0f0f;
  return (bits + (bits >> 8)) & 0x1f;
}

// ---- Finding ----

typedef struct {
  WeftValue key;
  WeftHash hash;
  WeftComparison comparison;
} Search;

static inline Search search_for(const Trie *trie, WeftValue key) {
  WeftComparison comparison = trie->base.comparison;
  if (key.tag == WEFT_INT) return (Search){key, {weft_hash_word(key.integer), false}, comparison};
  return (Search){key, weft_hash(key, comparison), comparison};
}

static inline bool holds_key(const Slot *slot, const Search *search) {
  return slot->hash == search->hash.bits &&
         weft_same_key(search->key, weft_entry_key(&slot->entry), search->comparison);
}

static uint32_t digit_bit(uint32_t hash, int shift) {
  return shift < HASH_BITS ? 1U << (hash >> shift) % WIDTH : 0;
}

// Where in one node the search leads.
typedef struct {
  uint32_t index;
  bool is_taken;
} Step;

static inline Step step(const Node *node, const Search *search, int shift) {
  if (shift < HASH_BITS) {
    uint32_t digit = (search->hash.bits >> shift) % WIDTH, bit = 1U << digit;
    if (node->count == WIDTH) return (Step){digit, true};
    return (Step){count_bits(node->present & (bit - 1)), node->present & bit};
  }
  uint32_t i = 0;
  while (i < node->count && !holds_key(&node->slots[i], search)) i++;
  return (Step){i, i < node->count};
}

static inline WeftValue find(const Trie *trie, const Search *search) {
  const Node *node = trie->root;
  for (int shift = 0; node; shift += LEVEL_BITS) {
    Step at = step(node, search, shift);
    if (!at.is_taken) break;
    const Slot *slot = &node->slots[at.index];
    if (!is_child(slot) && holds_key(slot, search)) return weft_entry_value(&slot->entry);
    node = is_child(slot) ? child_of(slot) : NULL;
  }
  return weft_constant(WEFT_UNSET);
}

WeftValue weft_trie_find(WeftTable *table, WeftValue key) {
  Search search = search_for((Trie *)table, key);
  return find((Trie *)table, &search);
}

// ---- Changing. Each function takes a node and gives the one that replaces it. ----

static Node *node_of_one(Slot slot, int shift) {
  Node *node = node_new(2);
  node->present = digit_bit(slot.hash, shift);
  node->slots[node->count++] = slot;
  return node;
}

static Node *put(Trie *trie, Node *node, const Search *search, WeftValue value, int shift) {
  Step at = step(node, search, shift);
  node = own_node(node, !at.is_taken);
  Slot *slot = &node->slots[at.index];
  if (!at.is_taken) {
    memmove(slot + 1, slot, (node->count++ - at.index) * sizeof *slot);
    node->present |= digit_bit(search->hash.bits, shift);
    *slot =
        (Slot){weft_entry(weft_retain(search->key), value), search->hash.bits, trie->insertions++};
    trie->base.count++;
  } else if (!is_child(slot) && holds_key(slot, search)) {
    weft_release(weft_entry_swap(&slot->entry, value));
  } else {
    shift += LEVEL_BITS;
    Node *child = is_child(slot) ? child_of(slot) : node_of_one(*slot, shift);
    *slot = child_slot(put(trie, child, search, value, shift));
  }
  return node;
}

// The key is present. A child that is left with one entry gives way to it.
static Node *take_out(Node *node, const Search *search, int shift) {
  Step at = step(node, search, shift);
  node = own_node(node, 0);
  Slot *slot = &node->slots[at.index];
  if (!is_child(slot)) {
    weft_entry_visit(&slot->entry, weft_release);
    memmove(slot, slot + 1, (--node->count - at.index) * sizeof *slot);
    node->present &= ~digit_bit(search->hash.bits, shift);
    return node;
  }
  Node *child = take_out(child_of(slot), search, shift + LEVEL_BITS);
  bool gives_way = child->count == 1 && !is_child(child->slots);
  *slot = gives_way ? child->slots[0] : child_slot(child);
  if (gives_way) weft_block_return(child);
  return node;
}

static Trie *own_trie(Trie *trie) {
  if (is_unique(&trie->base.foreign)) return trie;
  Trie *copy = (Trie *)weft_trie_new(trie->base.comparison);
  copy->base.count = trie->base.count;
  copy->root = trie->root ? weft_retain(node_value(trie->root)).pointer : NULL;
  copy->insertions = trie->insertions;
  copy->used_address = trie->used_address;
  weft_release(weft_tagged(WEFT_HASH, trie));
  return copy;
}

WeftTable *weft_trie_set(WeftTable *table, WeftValue key, WeftValue value) {
  Search search = search_for((Trie *)table, key);
  // Adding to a set what it has already is common, and need copy nothing.
  if (value.tag == WEFT_TRUE && !is_unique(&table->foreign) &&
      find((Trie *)table, &search).tag == WEFT_TRUE)
    return table;
  Trie *trie = own_trie((Trie *)table);
  trie->used_address |= search.hash.used_address;
  trie->root = put(trie, trie->root ? trie->root : node_new(2), &search, value, 0);
  return &trie->base;
}

WeftTable *weft_trie_remove(WeftTable *table, WeftValue key) {
  Search search = search_for((Trie *)table, key);
  if (find((Trie *)table, &search).tag == WEFT_UNSET) return table;
  Trie *trie = own_trie((Trie *)table);
  trie->root = take_out(trie->root, &search, 0);
  trie->base.count--;
  return &trie->base;
}

// ---- The class ----

static bool visit_slot(const Slot *slot, WeftEntryVisitor *visit, void *data) {
  if (!is_child(slot))
    return visit(weft_entry_key(&slot->entry), weft_entry_value(&slot->entry), data);
  const Node *node = child_of(slot);
  for (uint32_t i = 0; i < node->count; i++)
    if (!visit_slot(&node->slots[i], visit, data)) return false;
  return true;
}

static Slot *gather(const Node *node, Slot *out) {
  for (uint32_t i = 0; i < node->count; i++) {
    if (is_child(&node->slots[i]))
      out = gather(child_of(&node->slots[i]), out);
    else
      *out++ = node->slots[i];
  }
  return out;
}

static int compare_ages(const void *a, const void *b) {
  uint32_t x = ((const Slot *)a)->age, y = ((const Slot *)b)->age;
  return (x > y) - (x < y);
}

static bool each_by_age(const Trie *trie, WeftEntryVisitor *visit, void *data) {
  size_t count = (size_t)trie->base.count, done = 0;
  Slot *slots = weft_reallocate(NULL, count * sizeof(Slot));
  gather(trie->root, slots);
  qsort(slots, count, sizeof(Slot), compare_ages);
  while (done < count && visit_slot(&slots[done], visit, data)) done++;
  free(slots);
  return done == count;
}

static bool each_entry(WeftTable *table, WeftEntryVisitor *visit, void *data) {
  const Trie *trie = (Trie *)table;
  if (table->count == 0) return true;
  Slot root = child_slot(trie->root);
  return trie->used_address ? each_by_age(trie, visit, data) : visit_slot(&root, visit, data);
}

static inline void each_value(WeftForeign *self, void (*visit)(WeftValue)) {
  Node *root = ((Trie *)self)->root;
  if (root) visit(node_value(root));
}

static void destroy(WeftForeign *self) { each_value(self, weft_release); }

static const WeftTableClass class = {
    {sizeof(Trie), destroy, each_value}, each_entry, weft_trie_find};

WeftTable *weft_trie_new(WeftComparison comparison) {
  WeftTable *table = weft_foreign_new(&class.base);
  table->comparison = comparison;
  return table;
}
