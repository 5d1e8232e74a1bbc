// What programs cannot show of memory, threads and failures.
#include "harness.h"
#include "process.h"
#include "program.h"
#include "thread.h"

#include <semaphore.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

// Far deeper than the test's own stack would allow a recursive walk.
enum { DEEP = 1000000, THREADS = 3 };

static WeftValue deeply_nested(void) {
  WeftValue value = weft_null();
  for (int i = 0; i < DEEP; i++) {
    WeftValue sibling = boxed(weft_int(i));
    if (i % 2) {
      value = weft_cons(value, sibling);
    } else {
      WeftArray *vector = weft_builder_new(WEFT_BOXED);
      weft_push(vector, sibling);
      weft_push(vector, value);
      value = weft_tagged(WEFT_VECTOR, vector);
    }
  }
  return value;
}

START_TEST(frees_deep_data_without_recursion) {
  count_objects();
  WeftValue value = deeply_nested();
  ck_assert_int_eq(weft_live_objects(), 2 * DEEP);
  weft_release(value);
  ck_assert_int_eq(weft_live_objects(), 0);
}

START_TEST(shares_deep_data_without_recursion) {
  count_objects();
  WeftValue value = deeply_nested();
  weft_share(value);
  ck_assert_int_eq(weft_count(weft_cdr(value).object), -1);
  weft_release(value);
  ck_assert_int_eq(weft_live_objects(), 0);
}

START_TEST(keeps_a_tail_that_is_still_used) {
  count_objects();
  WeftValue tail = weft_cons(boxed(weft_int(7)), weft_null());
  weft_release(weft_cons(weft_int(1), weft_cons(weft_int(2), weft_retain(tail))));
  ck_assert_int_eq(weft_live_objects(), 2);
  ck_assert_int_eq(weft_count(tail.object), 1);
}

static sem_t finished;

static void churn(void *shared) {
  for (int i = 0; i < 100000; i++)
    weft_release(weft_cons(weft_retain(*(WeftValue *)shared), weft_null()));
  sem_post(&finished);
}

START_TEST(threads_count_a_shared_object_exactly) {
  count_objects();
  WeftValue shared = boxed(weft_int(0));
  weft_share(shared);
  sem_init(&finished, 0, 0);
  for (int i = 0; i < THREADS; i++) ck_assert(weft_thread_start(churn, &shared));
  for (int i = 0; i < THREADS; i++) sem_wait(&finished);
  ck_assert_int_eq(weft_count(shared.object), -1);
  ck_assert_int_eq(weft_live_objects(), 1);
}

START_TEST(large_arrays_are_aligned_and_have_slack) {
  for (int64_t length = 300; length < 10000000; length = length * 3 + 1) {
    WeftArray *array = weft_array_new(WEFT_U8, length);
    ck_assert_uint_eq((uintptr_t)array->data % 64, 0);
    ck_assert_int_ge(array->capacity, length);
    memset((char *)array->data + array->capacity, 1, WEFT_BUFFER_SLACK);
    weft_release_array(array);
  }
}

START_TEST(a_freed_buffer_is_reused_by_best_fit) {
  WeftArray *large = weft_array_new(WEFT_I64, 300000), *small = weft_array_new(WEFT_I64, 110000);
  void *large_data = large->data, *small_data = small->data;
  weft_release_array(small);
  weft_release_array(large);
  ck_assert_ptr_eq(weft_array_new(WEFT_F64, 100000)->data, small_data);
  ck_assert_ptr_eq(weft_array_new(WEFT_U8, 2000000)->data, large_data);
}

START_TEST(a_builder_keeps_its_elements_and_no_needless_room) {
  weft_release_array(weft_array_new(WEFT_I64, 50000000));
  for (int64_t length = 1; length < 2000000; length *= 5) {
    WeftArray *builder = weft_builder_new(WEFT_I64);
    for (int64_t i = 0; i < length; i++) weft_push(builder, weft_int(i));
    WeftValue list = weft_builder_to_list(builder);
    int64_t matching = 0;
    WEFT_EACH_PAIR(rest, list) matching += weft_car(rest).integer == matching;
    ck_assert_int_eq(matching, length);
    ck_assert_int_le(list.array->capacity, 5 * length + 200);
    weft_release(list);
  }
}

static void fail_plainly(void) { weft_fail("%d is too many", 3); }

START_TEST(a_catcher_gets_the_whole_message) {
  ck_assert_str_eq(failure_of(fail_plainly),
                   "test.weft:1:2: error: f: 3 is too many\n (f)\n ^\nhint: try g\n");
}

static void allocate_too_much(void) { weft_array_new(WEFT_I64, INT64_C(1) << 44); }

START_TEST(exhausting_memory_is_a_failure) {
  expect_part("the message", failure_of(allocate_too_much), "error: out of memory");
}

static void recur(void) {
  static void (*volatile again)(void) = recur;
  again();
  __asm__ volatile(""); // so that the call is no tail call
}

static void overflow_twice(void *message) {
  failure_of(recur);
  *(const char **)message = failure_of(recur);
  sem_post(&finished);
}

static void overflow_on_a_worker(void) {
  const char *message = NULL;
  sem_init(&finished, 0, 0);
  ck_assert(weft_thread_start(overflow_twice, (void *)&message));
  sem_wait(&finished);
  expect_part("the message", message, "error: stack overflow");
  exit(0);
}

// The limit keeps the stacks small, and so the test quick.
START_TEST(overflowing_a_stack_is_a_failure) {
  setrlimit(RLIMIT_AS, &(struct rlimit){600 << 20, 600 << 20});
  weft_run_on_deep_stack(overflow_on_a_worker);
}

START_TEST(accepts_the_features_that_every_cpu_has) {
  ck_assert_ptr_null(weft_missing_cpu_feature("sse3,+ssse3,-avx512f,-sse4a,unheard-of"));
}

static void add_cases(void) {
  ADD_TEST(frees_deep_data_without_recursion);
  ADD_TEST(shares_deep_data_without_recursion);
  ADD_TEST(keeps_a_tail_that_is_still_used);
  ADD_TEST(threads_count_a_shared_object_exactly);
  ADD_TEST(large_arrays_are_aligned_and_have_slack);
  ADD_TEST(a_freed_buffer_is_reused_by_best_fit);
  ADD_TEST(a_builder_keeps_its_elements_and_no_needless_room);
  ADD_TEST(a_catcher_gets_the_whole_message);
  ADD_TEST(exhausting_memory_is_a_failure);
  ADD_TEST(overflowing_a_stack_is_a_failure);
  ADD_TEST(accepts_the_features_that_every_cpu_has);
}

int main(int count G_GNUC_UNUSED, char **arguments) {
  return run_suite("memory", add_cases, arguments + 1);
}
