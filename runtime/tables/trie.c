// Immutable tables: a trie on the digits of the hash, lowest first. An update copies only those
// nodes on its path that something else holds. Once the digits have run out, a node just lists the
// entries that collide.
//
// Iteration follows the hashes. If some key's hash came from its address, that would change from
// run to run, so such a table is iterated in the order of insertion instead.
#include "hash.h"
#include "node.h"

#include <stdlib.h>

enum { DIGIT_BITS = 4, WIDTH = 1 << DIGIT_BITS, HASH_BITS = 32, DENSE_BITS = 12 };

typedef struct {
  Node *node;
  WeftEntry *entry;
} Place;

typedef struct {
  WeftTable base;
  Node *root; // NULL until the first insertion
  uint32_t insertions;
  bool used_address;
  Place opened; // between weft_table_open and weft_table_close
} Trie;

// ---- Finding ----

typedef struct {
  WeftValue key;
  WeftHash hash;
  WeftComparison comparison;
} Search;

// A run of integers fills the upper levels evenly, which keeps the trie shallow and predictable.
static uint32_t hash_integer(int64_t n) {
  return (uint32_t)n ^ (n >> DENSE_BITS ? weft_hash_word(n >> DENSE_BITS) : 0);
}

static inline Search search_for(const Trie *trie, WeftValue key) {
  WeftComparison comparison = trie->base.comparison;
  if (key.tag == WEFT_INT || key.tag == WEFT_CHAR)
    return (Search){key, {hash_integer(key.integer), false}, comparison};
  return (Search){key, weft_hash(key, comparison), comparison};
}

static inline bool holds_key(const Slot *slot, const Search *search) {
  return slot->hash == search->hash.bits &&
         weft_same_key(search->key, weft_entry_key(&slot->entry), search->comparison);
}

// 0 once the digits have run out.
static inline uint32_t digit_bit(uint32_t hash, int shift) {
  return shift < HASH_BITS ? 1U << (hash >> shift) % WIDTH : 0;
}

// How many of the digits are below this one. The baseline CPU has no instruction to count bits.
static inline uint32_t rank(uint32_t digits, uint32_t bit) {
#define COUNTS_2(n) (n), (n) + 1, (n) + 1, (n) + 2
#define COUNTS_4(n) COUNTS_2(n), COUNTS_2((n) + 1), COUNTS_2((n) + 1), COUNTS_2((n) + 2)
#define COUNTS_6(n) COUNTS_4(n), COUNTS_4((n) + 1), COUNTS_4((n) + 1), COUNTS_4((n) + 2)
  static const uint8_t counts[256] = {COUNTS_6(0), COUNTS_6(1), COUNTS_6(1), COUNTS_6(2)};
  uint32_t below = digits & (bit - 1);
  return counts[below & 0xff] + counts[below >> 8];
}

// The entry that the search leads to in a node with no child for it, or NULL. It may be another
// key's, if that has the same digit.
static inline Slot *slot_for(const Node *node, const Search *search, uint32_t bit) {
  Slot *slots = node_slots(node);
  if (bit) return node->entry_digits & bit ? &slots[rank(node->entry_digits, bit)] : NULL;
  for (uint32_t i = 0; i < node->entry_count; i++)
    if (holds_key(&slots[i], search)) return &slots[i];
  return NULL;
}

static inline __attribute__((always_inline)) WeftValue find(const Trie *trie,
                                                            const Search *search) {
  const Node *node = trie->root;
  if (!node) return weft_constant(WEFT_UNSET);
  uint32_t bit;
  for (int shift = 0; node->child_digits & (bit = digit_bit(search->hash.bits, shift));
       shift += DIGIT_BITS)
    node = node->children[rank(node->child_digits, bit)];
  const Slot *slot = slot_for(node, search, bit);
  return slot && holds_key(slot, search) ? weft_entry_value(&slot->entry)
                                         : weft_constant(WEFT_UNSET);
}

WeftValue weft_trie_find(WeftTable *table, WeftValue key) {
  Search search = search_for((Trie *)table, key);
  return find((Trie *)table, &search);
}

// ---- Changing ----

// Takes the node, and gives the one that replaces it.
static Node *add_slot(Node *node, uint32_t bit, Slot slot) {
  node = node_own(node, sizeof(Slot));
  node_insert_slot(node, rank(node->entry_digits, bit), bit, slot);
  return node;
}

// Moves the entry of this digit into a new child.
static void push_down(Node *node, uint32_t bit, int child_shift) {
  Slot slot = node_remove_slot(node, rank(node->entry_digits, bit), bit);
  Node *child = add_slot(weft_node_new(2 * sizeof(Slot)), digit_bit(slot.hash, child_shift), slot);
  node_insert_child(node, rank(node->child_digits, bit), bit, child);
}

// The key's entry, in a node that only this trie holds. The value of a new one is unset.
static inline __attribute__((always_inline)) Place make_place(Trie *trie, const Search *search) {
  trie->used_address |= search->hash.used_address;
  if (!trie->root) trie->root = weft_node_new(2 * sizeof(Slot));
  Node **link = &trie->root;
  for (int shift = 0;; shift += DIGIT_BITS) {
    uint32_t bit = digit_bit(search->hash.bits, shift);
    bool has_child = (*link)->child_digits & bit;
    Slot *slot = has_child ? NULL : slot_for(*link, search, bit);
    if (!has_child && !slot) {
      WeftEntry entry = weft_entry(weft_retain(search->key), weft_constant(WEFT_UNSET));
      *link = add_slot(*link, bit, (Slot){entry, search->hash.bits, trie->insertions++});
      trie->base.count++;
      return (Place){*link, &node_slots(*link)[rank((*link)->entry_digits, bit)].entry};
    }
    ptrdiff_t index = slot && holds_key(slot, search) ? slot - node_slots(*link) : -1;
    Node *node = *link = node_own(*link, 0);
    if (index >= 0) return (Place){node, &node_slots(node)[index].entry};
    if (slot) push_down(node, bit, shift + DIGIT_BITS);
    link = &node->children[rank(node->child_digits, bit)];
  }
}

static inline void fill(Place place, WeftValue value) {
  place.node->holds_objects |= weft_is_counted(value);
  weft_release(weft_entry_swap(place.entry, value));
}

// Takes a node under which the key is present, and gives the one that replaces it. A child that is
// left with one entry gives way to it.
static Node *take_out(Node *node, const Search *search, int shift) {
  uint32_t bit = digit_bit(search->hash.bits, shift);
  node = node_own(node, 0);
  if (!(node->child_digits & bit)) {
    Slot removed = node_remove_slot(node, slot_for(node, search, bit) - node_slots(node), bit);
    weft_entry_visit(&removed.entry, weft_release);
    return node;
  }
  uint32_t index = rank(node->child_digits, bit);
  Node *child = node->children[index] = take_out(node->children[index], search, shift + DIGIT_BITS);
  if (child->child_count > 0 || child->entry_count > 1) return node;
  Slot last = node_remove_slot(child, 0, 0);
  weft_node_release(child);
  node_remove_child(node, index, bit);
  return add_slot(node, bit, last);
}

static bool is_unique(const WeftTable *table) { return weft_count(&table->foreign.header) == 1; }

static inline Trie *own_trie(WeftTable *table) {
  Trie *trie = (Trie *)table;
  if (is_unique(table)) return trie;
  Trie *copy = weft_block_new(sizeof *copy);
  *copy = (Trie){.base = {.foreign = {.header.count = 1, .class = table->foreign.class},
                          .count = table->count,
                          .comparison = table->comparison},
                 .root = trie->root ? weft_retain(node_value(trie->root)).pointer : NULL,
                 .insertions = trie->insertions,
                 .used_address = trie->used_address};
  weft_release(weft_tagged(WEFT_HASH, table));
  return copy;
}

WeftTable *weft_trie_set(WeftTable *table, WeftValue key, WeftValue value) {
  Search search = search_for((Trie *)table, key);
  // Adding to a set what it has already is common, and need copy nothing.
  if (value.tag == WEFT_TRUE && !is_unique(table) && find((Trie *)table, &search).tag == WEFT_TRUE)
    return table;
  Trie *trie = own_trie(table);
  fill(make_place(trie, &search), value);
  return &trie->base;
}

WeftTable *weft_table_open(WeftTable *table, WeftValue key) {
  Search search = search_for((Trie *)table, key);
  Trie *trie = own_trie(table);
  trie->opened = make_place(trie, &search);
  return &trie->base;
}

WeftValue weft_table_opened(WeftTable *table) {
  return weft_retain(weft_entry_value(((Trie *)table)->opened.entry));
}

WeftTable *weft_table_close(WeftTable *table, WeftValue value) {
  fill(((Trie *)table)->opened, value);
  return table;
}

WeftTable *weft_trie_remove(WeftTable *table, WeftValue key) {
  Search search = search_for((Trie *)table, key);
  if (find((Trie *)table, &search).tag == WEFT_UNSET) return table;
  Trie *trie = own_trie(table);
  trie->root = take_out(trie->root, &search, 0);
  trie->base.count--;
  return &trie->base;
}

// ---- The class ----

static bool visit_slots(const Slot *slots, size_t count, WeftEntryVisitor *visit, void *data) {
  for (size_t i = 0; i < count; i++)
    if (!visit(weft_entry_key(&slots[i].entry), weft_entry_value(&slots[i].entry), data))
      return false;
  return true;
}

static bool visit_by_hash(const Node *node, WeftEntryVisitor *visit, void *data) {
  bool goes_on = visit_slots(node_slots(node), node->entry_count, visit, data);
  for (uint32_t i = 0; goes_on && i < node->child_count; i++)
    goes_on = visit_by_hash(node->children[i], visit, data);
  return goes_on;
}

static Slot *gather(const Node *node, Slot *out) {
  out = mempcpy(out, node_slots(node), node->entry_count * sizeof(Slot));
  for (uint32_t i = 0; i < node->child_count; i++) out = gather(node->children[i], out);
  return out;
}

static int compare_ages(const void *a, const void *b) {
  uint32_t x = ((const Slot *)a)->age, y = ((const Slot *)b)->age;
  return (x > y) - (x < y);
}

static bool visit_by_age(const Trie *trie, WeftEntryVisitor *visit, void *data) {
  size_t count = (size_t)trie->base.count;
  Slot *slots = weft_reallocate(NULL, count * sizeof(Slot));
  gather(trie->root, slots);
  qsort(slots, count, sizeof(Slot), compare_ages);
  bool reached_end = visit_slots(slots, count, visit, data);
  free(slots);
  return reached_end;
}

static bool each_entry(WeftTable *table, WeftEntryVisitor *visit, void *data) {
  const Trie *trie = (Trie *)table;
  if (table->count == 0) return true;
  return trie->used_address ? visit_by_age(trie, visit, data)
                            : visit_by_hash(trie->root, visit, data);
}

static void each_value(WeftForeign *self, void (*visit)(WeftValue)) {
  Node *root = ((Trie *)self)->root;
  if (root) visit(node_value(root));
}

static void destroy(WeftForeign *self) {
  Node *root = ((Trie *)self)->root;
  if (root) weft_node_release(root);
}

static const WeftTableClass class = {
    {sizeof(Trie), destroy, each_value, NULL}, each_entry, weft_trie_find};

WeftTable *weft_trie_new(WeftComparison comparison) {
  WeftTable *table = weft_foreign_new(&class.base);
  table->comparison = comparison;
  return table;
}
