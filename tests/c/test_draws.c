/* An fdl_draws counts the eager calls of random operators. */
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "calls.h"

static int create_draws(void** state) { return fdl_draws_create((fdl_draws**)state); }

static int release_draws(void** state) {
  fdl_draws_release(*state);
  return 0;
}

static fdl_op_context context_with(fdl_draws* draws) {
  fdl_op_context context = FDL_OP_CONTEXT_INIT;
  context.batch_size = 8;
  context.seed = 3;
  context.draws = draws;
  return context;
}

/* The call must draw what one without a counter does at step 0 of the epoch `count`. */
static void expect_count(fdl_op_context context, const char* args, int64_t count) {
  fdl_op_context plain = context_with(NULL);
  plain.epoch = count;
  plain.step = 0;
  assert_same_batches(call("random.uniform", NULL, &context, args),
                      call("random.uniform", NULL, &plain, args));
}

static void each_random_call_takes_the_next_count(void** state) {
  const fdl_op_context context = context_with(*state);
  expect_count(context, "", 0);
  expect_count(context, "range=0,9", 1);
  fdl_batch* coins = call("random.coin_flip", NULL, &context, "");
  fdl_batch_release(call("cast", coins, &context, "dtype=uint8"));
  expect_count(context, "", 3);
}

/* The two ranges have one hash in Python, whose counters went by it. */
static void a_call_with_a_seed_counts_only_its_equals(void** state) {
  const fdl_op_context context = context_with(*state);
  expect_count(context, "seed=5 range=-1,1", 0);
  expect_count(context, "seed=5 range=-2,1", 0);
  expect_count(context, "seed=6 range=-1,1", 0);
  expect_count(context, "", 0);
  expect_count(context, "range=-1.0,1.0 seed=5", 1);
}

static void a_call_may_ask_for_the_previous_count(void** state) {
  fdl_op_context context = context_with(*state);
  expect_count(context, "", 0);
  expect_count(context, "", 1);
  context.same_draws = 1;
  expect_count(context, "", 1);
  context.same_draws = 0;
  expect_count(context, "", 2);
}

static void a_forked_child_goes_on_counting(void** state) {
#ifdef SANITIZED
  skip(); /* Sanitizers cannot follow a fork beside other threads. */
#endif
  const fdl_op_context context = context_with(*state);
  expect_count(context, "", 0);
  const pid_t child = fork();
  if (child == 0) {
    setenv("CMOCKA_TEST_ABORT", "1", 1);
    expect_count(context, "", 1);
    _exit(0);
  }
  int status = -1;
  assert_int_equal(waitpid(child, &status, 0), child);
  assert_int_equal(status, 0);
  expect_count(context, "", 1);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, create_draws, release_draws)

int main(void) {
  const struct CMUnitTest tests[] = {
      TEST(each_random_call_takes_the_next_count),
      TEST(a_call_with_a_seed_counts_only_its_equals),
      TEST(a_call_may_ask_for_the_previous_count),
      TEST(a_forked_child_goes_on_counting),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
