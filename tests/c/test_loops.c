/* Loops over one epoch, and asking which samples the next feed has to hold. */
#include <pthread.h>
#include <stdlib.h>

#include "photos.h"

static fdl_status feed_words(fdl_pipeline* pipeline, const int64_t* words, int64_t count,
                             uint32_t flags) {
  return feed(pipeline, "x", dense_desc(words, FDL_INT64, count, 0, NULL), FDL_STREAM_NONE, flags);
}

static fdl_feed_props next_feed(fdl_pipeline* pipeline) {
  fdl_feed_props props = {.struct_size = sizeof props};
  OK(fdl_pipeline_next_feed(pipeline, "x", &props));
  return props;
}

static fdl_pipeline* echo(void) {
  fdl_graph* graph = new_graph();
  const fdl_value input = add(graph, "external_source", 0, "name=x");
  return build(graph, &input, 1, "batch_size=4");
}

/* Begins a loop, which must be of this epoch, and takes up to `most` steps. Gives their number. */
static int loop(fdl_pipeline* pipeline, uint32_t flags, int64_t expected_epoch, int most) {
  int64_t epoch = -1;
  OK(fdl_pipeline_begin_loop(pipeline, flags, &epoch));
  assert_int_equal(epoch, expected_epoch);
  for (int steps = 0; steps < most; ++steps) {
    fdl_outputs* outputs = NULL;
    const fdl_status status = fdl_pipeline_run_in_loop(pipeline, epoch, -1, &outputs);
    if (status == FDL_END) return steps;
    OK(status);
    assert_int_equal(outputs_props(outputs).epoch, epoch);
    fdl_outputs_release(outputs);
  }
  return most;
}

static void a_loop_after_one_that_was_left_early_gets_a_whole_epoch(void** state) {
  (void)state;
  fdl_pipeline* pipeline = photo_pipeline(make_photos(10), "cpu", "batch_size=4");
  assert_int_equal(loop(pipeline, 0, 0, 99), 3);
  assert_int_equal(loop(pipeline, 0, 1, 0), 0); /* It took no step, so nothing is passed over. */
  assert_int_equal(loop(pipeline, 0, 1, 2), 2);
  assert_int_equal(loop(pipeline, 0, 2, 3), 3); /* All the steps, without seeing the end. */
  assert_int_equal(loop(pipeline, 0, 3, 1), 1);
  OK(fdl_pipeline_set_epoch(pipeline, 3));
  assert_int_equal(loop(pipeline, 0, 3, 99), 3);
  fdl_pipeline_release(pipeline);
}

static void a_loop_goes_on_from_plain_runs_and_from_a_checkpoint(void** state) {
  (void)state;
  fdl_pipeline* pipeline = photo_pipeline(make_photos(10), "cpu", "batch_size=4");
  fdl_outputs_release(run(pipeline));
  assert_int_equal(loop(pipeline, 0, 0, 99), 2);
  assert_int_equal(loop(pipeline, 0, 1, 1), 1);
  const char* checkpoint = NULL;
  OK(fdl_pipeline_checkpoint(pipeline, &checkpoint));
  OK(fdl_pipeline_restore(pipeline, checkpoint));
  assert_int_equal(loop(pipeline, 0, 1, 99), 2);
  fdl_pipeline_release(pipeline);
}

static void without_a_reader_the_feeder_decides_unless_it_restarts(void** state) {
  (void)state;
  const int64_t word = 0;
  fdl_pipeline* pipeline = echo();
  for (int i = 0; i < 6; ++i) OK(feed_words(pipeline, &word, 1, i == 2 ? FDL_FEED_LAST : 0));
  assert_int_equal(loop(pipeline, 0, 0, 1), 1);
  assert_int_equal(loop(pipeline, 0, 0, 99), 2);
  assert_int_equal(loop(pipeline, 0, 1, 1), 1);
  assert_int_equal(loop(pipeline, FDL_LOOP_FEEDS_RESTART, 2, 0), 0);
  assert_int_equal(next_feed(pipeline).step, 0);
  fdl_pipeline_release(pipeline);
}

static struct {
  fdl_pipeline* pipeline;
  int64_t epoch;
  int seen[43];
} shared;

static void* take_steps(void* unused) {
  (void)unused;
  fdl_outputs* outputs = NULL;
  while (fdl_pipeline_run_in_loop(shared.pipeline, shared.epoch, -1, &outputs) == FDL_OK) {
    fdl_batch* labels = NULL;
    fdl_batch_props props = {.struct_size = sizeof props};
    fdl_outputs_get(outputs, 1, &labels);
    fdl_batch_info(labels, &props);
    for (int64_t i = 0; i < props.num_samples; ++i) {
      count_release(&shared.seen[((const int32_t*)props.data)[i]]);
    }
    fdl_batch_release(labels);
    fdl_outputs_release(outputs);
  }
  return NULL;
}

static void threads_that_share_a_loop_get_each_sample_once(void** state) {
  (void)state;
  shared.pipeline = photo_pipeline(make_photos(COUNT(shared.seen)), "cpu", "batch_size=2");
  for (int epoch = 0; epoch < 5; ++epoch) {
    pthread_t threads[4];
    OK(fdl_pipeline_begin_loop(shared.pipeline, 0, &shared.epoch));
    for (int i = 0; i < COUNT(threads); ++i) pthread_create(&threads[i], NULL, take_steps, NULL);
    for (int i = 0; i < COUNT(threads); ++i) pthread_join(threads[i], NULL);
    for (int i = 0; i < COUNT(shared.seen); ++i) assert_int_equal(shared.seen[i], epoch + 1);
  }
  fdl_pipeline_release(shared.pipeline);
}

/* Photo i has the label i, so feeding the indices must give the labels. */
static void feeds_beside_a_reader_are_told_its_samples(void** state) {
  (void)state;
  const char* folder = make_photos(13);
  const char* policies[] = {"partial", "drop", "pad"};
  for (int choice = 0; choice < 6; ++choice) {
    fdl_graph* graph = new_graph();
    fdl_value values[2];
    OK(try_add(graph, "readers.file", 0, values,
               "file_root=%s random_shuffle=1 shard_id=%d num_shards=2", folder, choice % 2));
    values[0] = add(graph, "external_source", 0, "name=x");
    fdl_pipeline* pipeline =
        build(graph, values, 2, "batch_size=3 last_batch=%s", policies[choice / 2]);
    fdl_feed_props asked[7];
    for (int i = 0; i < COUNT(asked); ++i) {
      asked[i] = next_feed(pipeline);
      OK(feed_words(pipeline, asked[i].indices, asked[i].num_samples, 0));
    }
    for (int i = 0; i < COUNT(asked); ++i) {
      fdl_outputs* outputs = run(pipeline);
      const fdl_outputs_props step = outputs_props(outputs);
      assert_int_equal(asked[i].epoch, step.epoch);
      assert_int_equal(asked[i].step, step.step);
      assert_int_equal(asked[i].first_sample, 3 * step.step);
      assert_int_equal(asked[i].last_in_epoch, step.last_in_epoch);
      assert_int_equal(asked[i].only_padding, step.num_padding == 3);
      fdl_batch* batches[] = {output(outputs, 0), output(outputs, 1)};
      const int64_t* fed = batch_props(batches[0]).data;
      const fdl_batch_props labels = batch_props(batches[1]);
      for (int64_t k = 0; k < labels.num_samples; ++k) {
        assert_int_equal(fed[k], ((const int32_t*)labels.data)[k]);
      }
      fdl_batch_release(batches[0]);
      fdl_batch_release(batches[1]);
      fdl_outputs_release(outputs);
    }
    fdl_pipeline_release(pipeline);
  }
}

static void without_a_reader_the_next_feed_follows_those_before_it(void** state) {
  (void)state;
  const int64_t words[4] = {0};
  fdl_pipeline* pipeline = echo();
  OK(feed_words(pipeline, words, 4, 0));
  OK(feed_words(pipeline, words, 1, 0));
  fdl_feed_props next = next_feed(pipeline);
  assert_null(next.indices);
  assert_int_equal(next.num_samples, 4);
  assert_int_equal(next.step, 2);
  assert_int_equal(next.first_sample, 5);
  OK(feed_words(pipeline, words, 2, FDL_FEED_LAST));
  next = next_feed(pipeline);
  assert_int_equal(next.epoch, 1);
  assert_int_equal(next.first_sample, 0);
  GIVES(INVALID, "unknown input 'y'", fdl_pipeline_next_feed(pipeline, "y", &next));
  fdl_pipeline_release(pipeline);
}

static void making_a_feed_on_the_running_thread_counts_as_waiting_for_it(void** state) {
  (void)state;
  const int64_t word = 0;
  fdl_pipeline* pipeline = echo();
  for (int step = 0; step < 4; ++step) {
    next_feed(pipeline);
    sleep_ms(20);
    OK(feed_words(pipeline, &word, 1, 0));
    fdl_outputs_release(run(pipeline));
  }
  assert_true(statistic(pipeline, "run_for_feeds") >= 3 * 0.02);
  fdl_pipeline_release(pipeline);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_loop_after_one_that_was_left_early_gets_a_whole_epoch),
      cmocka_unit_test(a_loop_goes_on_from_plain_runs_and_from_a_checkpoint),
      cmocka_unit_test(without_a_reader_the_feeder_decides_unless_it_restarts),
      cmocka_unit_test(threads_that_share_a_loop_get_each_sample_once),
      cmocka_unit_test(feeds_beside_a_reader_are_told_its_samples),
      cmocka_unit_test(without_a_reader_the_next_feed_follows_those_before_it),
      cmocka_unit_test(making_a_feed_on_the_running_thread_counts_as_waiting_for_it),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
