// Stress tests of the scheduler, forks and racing places. `make test-races` runs them under
// ThreadSanitizer.
#include "forks.h"
#include "harness.h"
#include "heartbeat.h"
#include "races.h"
#include "runtime.h"
#include "scheduler.h"
#include "settings.h"

#include <stdlib.h>
#include <string.h>

WeftValue weft_sort_integers(WeftValue list, bool descending);
WeftValue weft_first_positions(WeftValue keys, int64_t comparison);

enum { ROUNDS = 20 };

static void use_threads(int count) {
  weft_settings = (WeftSettings){.threads = count, .tokens = 2, .heartbeat_ns = 1000};
  weft_thread_count();
  weft_rouse_workers();
}

// ---- A recursion that counts references to an object, and may fail ----

typedef struct {
  WeftValue held, low, high, first_failure; // the sum of the range replaces `held`
} Range;

static int64_t sum_range(Range range);

static void run_range(WeftValue *values) { values[0] = weft_int(sum_range(*(Range *)values)); }
static void share_range(WeftValue *values) { weft_share(values[0]); }
static const WeftTask range_task = {run_range, share_range, 0, 0};

static int64_t sum_range(Range range) {
  int64_t low = range.low.integer, high = range.high.integer;
  if (high - low == 1) {
    if (low >= range.first_failure.integer)
      weft_raise(strdup(low == range.first_failure.integer ? "first" : "later"));
    weft_release(weft_cons(weft_retain(range.held), weft_null()));
    return low;
  }
  Range left = range, right = range;
  left.high = right.low = weft_int(low + (high - low + 2) / 3);
  WeftValue *values = weft_may_fork(&left) ? weft_fork_room(4, &left) : NULL;
  if (values) {
    *(Range *)values = right;
    weft_fork(&range_task);
  }
  int64_t sum = sum_range(left);
  return sum + (values && weft_join() ? values[0].integer : sum_range(right));
}

START_TEST(forks_lose_no_work_and_no_count) {
  use_threads(_i);
  for (int round = 0; round < ROUNDS; round++) {
    WeftValue held = weft_cons(weft_int(1), weft_null());
    int64_t sum = sum_range((Range){held, weft_int(0), weft_int(20000), weft_int(INT64_MAX)});
    ck_assert_int_eq(sum, 19999 * 10000);
    ck_assert_int_eq(abs(weft_count(held.object)), 1);
    weft_release(held);
  }
}
END_TEST

static char *failure_from(int64_t first) {
  WeftCatcher catcher = {0};
  weft_catcher = &catcher;
  if (!setjmp(catcher.jump))
    sum_range((Range){weft_false(), weft_int(0), weft_int(20000), weft_int(first)});
  weft_catcher = NULL;
  return catcher.message;
}

START_TEST(the_earliest_failure_is_raised) {
  use_threads(_i);
  for (int round = 0; round < ROUNDS; round++) {
    char *message = failure_from(round * 997);
    ck_assert_pstr_eq(message, "first");
    free(message);
  }
}
END_TEST

// ---- Jobs inside jobs, which push on one shared stack ----

enum { PIECES = 24, PUSHES = 10 };

static WeftValue top_of(WeftValue box) {
  weft_lock_place(box.object, 0);
  WeftValue top = weft_retain(weft_field(box.record, 0));
  weft_unlock_places();
  return top;
}

static void push_some(void *data, int piece) {
  WeftValue box = *(WeftValue *)data;
  for (int pushed = 0; pushed < PUSHES;) {
    WeftValue old = top_of(box);
    pushed += weft_box_cas(box, old, weft_cons(weft_int(piece), weft_retain(old)));
    weft_release(old);
  }
}

static void start_pushers(void *data, int piece) {
  (void)piece;
  weft_run_pieces(PIECES, push_some, data);
}

START_TEST(nested_jobs_lose_no_swap) {
  use_threads(_i);
  for (int round = 0; round < ROUNDS / 4; round++) {
    WeftValue box = weft_tagged(WEFT_BOX, weft_record_new(WEFT_SHAPE_BOX, 1));
    weft_field_init(box.record, 0, weft_null());
    weft_share(box);
    weft_run_pieces(PIECES, start_pushers, &box);
    ck_assert_int_eq(weft_length(weft_field(box.record, 0)), PIECES * PIECES * PUSHES);
    weft_release(box);
  }
}
END_TEST

// ---- Hand-offs ----

static void add_one(void *counts, int piece) { ((int *)counts)[piece]++; }

START_TEST(each_handed_piece_runs_once) {
  enum { TIMES = 20000 };
  use_threads(2);
  int counts[2] = {0};
  for (int i = 0; i < TIMES; i++) {
    if (weft_can_hand_off())
      weft_hand_off(2, &(WeftHandOff){.run = add_one, .data = counts});
    else
      weft_run_pieces(2, add_one, counts);
  }
  ck_assert(counts[0] == TIMES && counts[1] == TIMES);
}
END_TEST

// ---- Sorting and grouping ----

START_TEST(threads_sort_and_group) {
  enum { COUNT = 200000, PERIOD = 50021 };
  use_threads(_i);
  WeftArray *items = weft_builder_new(WEFT_I64);
  for (int64_t i = 0; i < COUNT; i++) weft_push(items, weft_int(i * 7919 % PERIOD));
  WeftValue list = weft_builder_to_list(items);
  const int64_t *sorted = weft_sort_integers(list, false).array->data;
  const int64_t *firsts = weft_first_positions(list, WEFT_BY_EQUAL).array->data;
  int wrong = 0;
  for (int i = 1; i < COUNT; i++)
    wrong += sorted[i] < sorted[i - 1] || sorted[i] > sorted[i - 1] + 1 || firsts[i] != i % PERIOD;
  ck_assert_int_eq(wrong, 0);
}
END_TEST

static void add_cases(void) {
  for (int threads = 2; threads <= 8; threads *= 4) {
    add_case("forks_lose_no_work_and_no_count", forks_lose_no_work_and_no_count, threads);
    add_case("the_earliest_failure_is_raised", the_earliest_failure_is_raised, threads);
    add_case("nested_jobs_lose_no_swap", nested_jobs_lose_no_swap, threads);
    add_case("threads_sort_and_group", threads_sort_and_group, threads);
  }
  ADD_TEST(each_handed_piece_runs_once);
}

int main(int count G_GNUC_UNUSED, char **arguments) {
  return run_suite("tasks", add_cases, arguments + 1);
}
