// Both kinds of table against a plain array, under random changes, and what programs cannot show.
#include "harness.h"
#include "process.h"
#include "program.h"
#include "tables/hash.h"
#include "tables/primitives.h"
#include "thread.h"

#include <semaphore.h>

enum { KEYS = 600, STEPS = 60000, VERSIONS = 8, THREADS = 3 };

typedef struct {
  WeftTable *table;
  int values[KEYS]; // 0 for an absent key
} Version;

static WeftValue as_value(WeftTable *table) { return weft_tagged(WEFT_HASH, table); }

// Keys of different kinds with the same bits have the same hash, so these collide.
static WeftValue key_numbered(int number) {
  int64_t bits = number / 5;
  switch (number % 5) {
  case 0: return weft_int(bits);
  case 1: return weft_char((uint32_t)bits);
  case 2: return (WeftValue){.integer = bits, .tag = WEFT_FLOAT};
  case 3: return boxed(weft_int(bits));
  default: return weft_cons(weft_int(bits), weft_null());
  }
}

static void expect_contents(const Version *version) {
  int count = 0, wrong = 0;
  for (int i = 0; i < KEYS; i++) {
    WeftValue key = key_numbered(i), value = weft_table_ref(version->table, key);
    wrong += version->values[i] != (value.tag == WEFT_UNSET ? 0 : weft_car(value).integer);
    count += version->values[i] != 0;
    weft_release(key);
    weft_release(value);
  }
  WeftValue keys = weft_table_keys(version->table);
  ck_assert_int_eq(wrong, 0);
  ck_assert_int_eq(weft_table_count(version->table), count);
  ck_assert_int_eq(weft_length(keys), count);
  weft_release(keys);
}

static void change(Version *version, int number, int value) {
  WeftTable *table = version->table;
  WeftValue key = key_numbered(number);
  version->values[number] = value;
  if (value && table->is_mutable)
    weft_table_store(table, key, weft_cons(weft_int(value), weft_null()));
  else if (value)
    version->table = weft_table_with(table, key, weft_cons(weft_int(value), weft_null()));
  else if (table->is_mutable)
    weft_table_delete(table, key);
  else
    version->table = weft_table_without(table, key);
  weft_release(key);
}

static void branch(Version *to, const Version *from) {
  WeftTable *old = to->table;
  *to = *from;
  to->table =
      old->is_mutable ? weft_table_copy(to->table) : weft_retain(as_value(to->table)).pointer;
  weft_release(as_value(old));
}

static void agrees_with_an_array(bool is_mutable) {
  count_objects();
  g_random_set_seed(1);
  static Version versions[VERSIONS];
  for (int i = 0; i < VERSIONS; i++) versions[i].table = weft_hash_new(WEFT_BY_EQUAL, is_mutable);
  for (int step = 1; step <= STEPS; step++) {
    Version *version = &versions[g_random_int_range(0, VERSIONS)];
    double removals = step < STEPS / 2 ? 0.3 : 0.99; // the tables fill, and then all but empty
    change(version, g_random_int_range(0, KEYS), g_random_double() < removals ? 0 : step);
    if (step % 100 == 0) branch(&versions[g_random_int_range(0, VERSIONS)], version);
    if (step % 250 == 0) expect_contents(version);
    if (step % 7000 == 0) weft_share(as_value(version->table));
  }
  for (int i = 0; i < VERSIONS; i++) weft_release(as_value(versions[i].table));
  ck_assert_int_eq(weft_live_objects(), 0);
}

START_TEST(mutable_tables_agree_with_an_array) { agrees_with_an_array(true); }
START_TEST(immutable_tables_agree_with_an_array) { agrees_with_an_array(false); }

START_TEST(an_unshared_immutable_table_changes_in_place) {
  count_objects();
  WeftTable *table = weft_hash_new(WEFT_BY_EQUAL, false);
  for (int i = 0; i < KEYS; i++)
    ck_assert_ptr_eq(weft_table_with(table, weft_int(i), weft_int(i)), table);
}

START_TEST(order_does_not_depend_on_addresses) {
  WeftTable *table = weft_hash_new(WEFT_BY_EQ, false);
  for (int i = 0; i < KEYS; i++) table = weft_table_with(table, boxed(weft_null()), weft_int(i));
  int64_t in_order = 0;
  WEFT_EACH_PAIR(rest, weft_table_values(table)) in_order += weft_car(rest).integer == in_order;
  ck_assert_int_eq(in_order, KEYS);
}

START_TEST(a_list_is_the_same_key_in_every_layout) {
  WeftValue cells = weft_cons(weft_int(1), weft_cons(weft_int(2), weft_null()));
  WeftValue narrow = weft_list_flatten(cells, WEFT_U8);
  WeftValue others[] = {narrow, weft_list_flatten(cells, WEFT_I64),
                        weft_list_flatten(cells, WEFT_BOXED),
                        weft_cons(weft_int(1), weft_retain(weft_cdr(narrow)))};
  for (size_t i = 0; i < G_N_ELEMENTS(others); i++) {
    ck_assert(weft_equal(cells, others[i]) && weft_equal(others[i], narrow));
    ck_assert_uint_eq(weft_hash(cells, WEFT_BY_EQUAL).bits,
                      weft_hash(others[i], WEFT_BY_EQUAL).bits);
  }
}

static sem_t finished;

static void race(void *table) {
  for (int i = 0; i < STEPS; i++) {
    weft_table_store(table, weft_int(i % KEYS), boxed(weft_int(i)));
    weft_release(weft_table_ref(table, weft_int(i * 7 % KEYS)));
    weft_table_delete(table, weft_int(i * 3 % KEYS));
  }
  sem_post(&finished);
}

START_TEST(a_race_on_a_table_corrupts_nothing) {
  count_objects();
  WeftTable *table = weft_hash_new(WEFT_BY_EQUAL, true);
  weft_share(as_value(table));
  sem_init(&finished, 0, 0);
  for (int i = 0; i < THREADS; i++) ck_assert(weft_thread_start(race, table));
  for (int i = 0; i < THREADS; i++) sem_wait(&finished);
  weft_release(as_value(table));
  ck_assert_int_eq(weft_live_objects(), 0);
}

static void add_cases(void) {
  ADD_TEST(mutable_tables_agree_with_an_array);
  ADD_TEST(immutable_tables_agree_with_an_array);
  ADD_TEST(an_unshared_immutable_table_changes_in_place);
  ADD_TEST(order_does_not_depend_on_addresses);
  ADD_TEST(a_list_is_the_same_key_in_every_layout);
  ADD_TEST(a_race_on_a_table_corrupts_nothing);
}

int main(int count G_GNUC_UNUSED, char **arguments) {
  return run_suite("tables", add_cases, arguments + 1);
}
