/* A thread's interrupt check breaks off its waits, and nothing else. */
#include <pthread.h>

#include "support.h"

/* It says yes the third time that it is asked. */
static int32_t after_two_looks(void* looks) { return ++*(int*)looks >= 3; }

static fdl_pipeline* blocking_echo(void) {
  fdl_graph* graph = new_graph();
  const fdl_value input = add(graph, "external_source", 0, "name=x blocking=1");
  return build(graph, &input, 1, "batch_size=1 input_queue_depth=1");
}

static fdl_status feed_word(fdl_pipeline* pipeline, int32_t word) {
  return feed(pipeline, "x", dense_desc(&word, FDL_INT32, 1, 0, NULL), FDL_STREAM_NONE, 0);
}

static void expect_word(fdl_pipeline* pipeline, int32_t word) {
  fdl_batch* batch = run_one(pipeline);
  assert_int_equal(*(const int32_t*)batch_props(batch).data, word);
  fdl_batch_release(batch);
}

static void an_interrupted_run_or_feed_changes_nothing(void** state) {
  (void)state;
  fdl_pipeline* pipeline = blocking_echo();
  fdl_outputs* outputs = NULL;
  int looks = 0;
  fdl_set_interrupt_check(after_two_looks, &looks);
  GIVES(FDL_INTERRUPTED, "", fdl_pipeline_run(pipeline, FDL_WAIT_FOREVER, &outputs));
  assert_int_equal(looks, 3);

  looks = 0;
  OK(feed_word(pipeline, 1));
  assert_int_equal(looks, 0); /* It did not have to wait. */
  GIVES(FDL_INTERRUPTED, "", feed_word(pipeline, 2));

  fdl_set_interrupt_check(NULL, NULL);
  expect_word(pipeline, 1);
  GIVES(FDL_TIMEOUT, "", fdl_pipeline_run(pipeline, 40, &outputs));
  OK(feed_word(pipeline, 3));
  expect_word(pipeline, 3);
  assert_int_equal(looks, 3);
  fdl_pipeline_release(pipeline);
}

static void* run_briefly(void* pipeline) {
  static fdl_status status;
  fdl_outputs* outputs = NULL;
  status = fdl_pipeline_run(pipeline, 60, &outputs);
  return &status;
}

static void the_check_belongs_to_its_thread(void** state) {
  (void)state;
  fdl_pipeline* pipeline = blocking_echo();
  int looks = 0;
  fdl_set_interrupt_check(after_two_looks, &looks);
  pthread_t thread;
  void* status = NULL;
  assert_int_equal(pthread_create(&thread, NULL, run_briefly, pipeline), 0);
  assert_int_equal(pthread_join(thread, &status), 0);
  fdl_set_interrupt_check(NULL, NULL);
  assert_int_equal(*(fdl_status*)status, FDL_TIMEOUT);
  assert_int_equal(looks, 0);
  fdl_pipeline_release(pipeline);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(an_interrupted_run_or_feed_changes_nothing),
      cmocka_unit_test(the_check_belongs_to_its_thread),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
