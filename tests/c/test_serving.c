/* Feeding several inputs at once, tags and tickets, and an input that has a length. */
#include <pthread.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>

#include "calls.h"

static const char* const NAMES[] = {"a", "b"};

/* The inputs "a" and "b" are the outputs. */
static fdl_pipeline* two_inputs(const char* device, const char* options) {
  fdl_graph* graph = new_graph();
  const fdl_value values[] = {add(graph, "external_source", 0, "name=a device=%s", device),
                              add(graph, "external_source", 0, "name=b dtype=int64")};
  return build(graph, values, 2, "batch_size=4 %s", options);
}

/* Feeds the word to "a" and its negative to "b", with the word as the tag. */
static fdl_status submit(fdl_pipeline* pipeline, int64_t word, fdl_dtype of_b, int64_t* ticket) {
  const int64_t words[] = {word, -word};
  fdl_batch* batches[] = {wrap(dense_desc(words, FDL_INT64, 1, 0, NULL), NULL),
                          wrap(dense_desc(words + 1, of_b, 1, 0, NULL), NULL)};
  const fdl_status status =
      fdl_pipeline_feed(pipeline, (const fdl_batch**)batches, NAMES, 2, FDL_STREAM_NONE,
                        ticket != NULL ? FDL_FEED_TICKET : 0, word, ticket);
  for (int i = 0; i < 2; ++i) fdl_batch_release(batches[i]);
  return status;
}

/* It releases the outputs. */
static void expect_answer(fdl_outputs* outputs, int64_t word) {
  assert_int_equal(outputs_props(outputs).tag, word);
  for (int i = 0; i < 2; ++i) {
    fdl_batch* batch = output(outputs, i);
    int64_t* found = fetch(batch);
    assert_int_equal(*found, i == 0 ? word : -word);
    free(found);
    fdl_batch_release(batch);
  }
  fdl_outputs_release(outputs);
}

static fdl_outputs* collect(fdl_pipeline* pipeline, int64_t ticket) {
  fdl_outputs* outputs = NULL;
  OK(fdl_pipeline_collect(pipeline, ticket, FDL_WAIT_FOREVER, &outputs));
  return outputs;
}

static void all_inputs_are_fed_or_none(void** state) {
  fdl_pipeline* pipeline = two_inputs(device_of(state), "input_queue_depth=2");
  const int64_t word = 0;
  const fdl_batch_desc zero = dense_desc(&word, FDL_INT64, 1, 0, NULL);
  GIVES(FDL_ERROR_WRONG_TYPE, "input 'b'", submit(pipeline, 1, FDL_INT32, NULL));
  OK(feed(pipeline, "b", zero, FDL_STREAM_NONE, 0));
  GIVES(INVALID, "would not be of one step", submit(pipeline, 2, FDL_INT64, NULL));
  OK(feed(pipeline, "b", zero, FDL_STREAM_NONE, 0));
  GIVES(FDL_QUEUE_FULL, "input 'b'", submit(pipeline, 3, FDL_INT64, NULL));
  for (int i = 0; i < 2; ++i) {
    OK(feed(pipeline, "a", zero, FDL_STREAM_NONE, 0));
    expect_answer(run(pipeline), 0);
  }
  OK(submit(pipeline, 4, FDL_INT64, NULL));
  expect_answer(run(pipeline), 4);
  fdl_pipeline_release(pipeline);
}

static void tickets_are_collected_in_any_order_around_plain_runs(void** state) {
  fdl_pipeline* pipeline = two_inputs(device_of(state), "prefetch_queue_depth=1");
  int64_t tickets[6];
  for (int i = 0; i < 6; ++i) OK(submit(pipeline, i + 1, FDL_INT64, i % 2 ? NULL : &tickets[i]));
  expect_answer(collect(pipeline, tickets[4]), 5);
  assert_int_equal(pipeline_props(pipeline).step, 1);
  for (int word = 2; word <= 6; word += 2) expect_answer(run(pipeline), word);
  fdl_outputs* outputs = NULL;
  GIVES(FDL_NO_DATA, "", fdl_pipeline_run(pipeline, -1, &outputs));
  expect_answer(collect(pipeline, tickets[2]), 3);
  expect_answer(collect(pipeline, tickets[0]), 1);
  GIVES(INVALID, "it has been collected", fdl_pipeline_collect(pipeline, tickets[0], -1, &outputs));
  fdl_pipeline_release(pipeline);
}

static void* be_a_client(void* pipeline) {
  static int64_t words;
  for (int i = 0; i < 200; ++i) {
    const int64_t word = __atomic_add_fetch(&words, 1, __ATOMIC_SEQ_CST);
    int64_t ticket = 0;
    OK(submit(pipeline, word, FDL_INT64, &ticket));
    expect_answer(collect(pipeline, ticket), word);
  }
  return NULL;
}

static void more_threads_than_the_queue_holds_each_get_their_own_answers(void** state) {
  fdl_pipeline* pipeline = two_inputs(device_of(state), "input_queue_depth=3");
  pthread_t threads[8];
  for (int i = 0; i < COUNT(threads); ++i) pthread_create(&threads[i], NULL, be_a_client, pipeline);
  for (int i = 0; i < COUNT(threads); ++i) pthread_join(threads[i], NULL);
  assert_int_equal(statistic(pipeline, "iterations"), 200 * COUNT(threads));
  fdl_pipeline_release(pipeline);
}

static int64_t submit_files(fdl_pipeline* pipeline, const char* bytes, int64_t count, int64_t tag) {
  const int64_t size = 12;
  const fdl_batch* batch = wrap(dense_desc(bytes, FDL_UINT8, count, 1, &size), NULL);
  int64_t ticket = 0;
  OK(fdl_pipeline_feed(pipeline, &batch, NAMES, 1, FDL_STREAM_NONE, FDL_FEED_TICKET, tag, &ticket));
  fdl_batch_release((fdl_batch*)batch);
  return ticket;
}

static void samples_tell_their_places_and_an_error_goes_to_its_owner(void** state) {
  const char* files = "not an imageP5 1 1 255 anot an imageP5 1 1 255 b";
  for (int skip = 0; skip < 2; ++skip) {
    fdl_graph* graph = new_graph();
    const fdl_value image = add(graph, "decoders.image", add(graph, "external_source", 0, "name=a"),
                                "device=%s", device_of(state));
    fdl_pipeline* pipeline =
        build(graph, &image, 1, "batch_size=4 on_error=%s", skip ? "skip" : "fail");
    const int64_t mixed = submit_files(pipeline, files, 4, 71);
    fdl_outputs_release(collect(pipeline, submit_files(pipeline, files + 12, 1, 72)));
    fdl_outputs* outputs = NULL;
    GIVES(skip ? FDL_OK : FDL_ERROR_BAD_DATA, skip ? "" : "the feed with tag 71",
          fdl_pipeline_collect(pipeline, mixed, -1, &outputs));
    for (int i = 0; skip && i < 2; ++i) {
      assert_int_equal(outputs_props(outputs).num_places, 2);
      assert_int_equal(outputs_props(outputs).places[i], 2 * i + 1);
      fdl_skipped_props skipped = {.struct_size = sizeof skipped};
      OK(fdl_outputs_skipped(outputs, i, &skipped));
      assert_int_equal(skipped.place, 2 * i);
    }
    fdl_outputs_release(outputs);
    fdl_pipeline_release(pipeline);
  }
}

static fdl_pipeline* ten_items(int rank) {
  fdl_graph* graph = new_graph();
  fdl_value values[2];
  GIVES(INVALID, "'random_shuffle' needs 'length'",
        try_add(graph, "external_source", 0, values, "name=a random_shuffle=1"));
  values[0] = add(graph, "external_source", 0,
                  "name=a length=10 random_shuffle=1 num_shards=2 shard_id=%d", rank);
  return build(graph, values, 1, "batch_size=2");
}

/* Feeds the indices that it is asked for, and counts those that come out. */
static void take_items(fdl_pipeline* pipeline, int* seen) {
  fdl_feed_props next = {.struct_size = sizeof next};
  OK(fdl_pipeline_next_feed(pipeline, "a", &next));
  OK(feed(pipeline, "a", dense_desc(next.indices, FDL_INT64, next.num_samples, 0, NULL),
          FDL_STREAM_NONE, 0));
  fdl_batch* batch = run_one(pipeline);
  for (int i = 0; i < batch_props(batch).num_samples; ++i) {
    const fdl_sample_props sample = sample_props(batch, i);
    assert_int_equal(*(const int64_t*)sample.data, sample.index);
    ++seen[sample.index];
  }
  fdl_batch_release(batch);
}

static void an_input_with_a_length_is_shuffled_sharded_and_resumed(void** state) {
  (void)state;
  int seen[10] = {0};
  for (int rank = 0; rank < 2; ++rank) {
    fdl_pipeline* first = ten_items(rank);
    fdl_pipeline* second = ten_items(rank);
    assert_int_equal(pipeline_props(first).num_steps, 3);
    take_items(first, seen);
    const char* checkpoint = NULL;
    OK(fdl_pipeline_checkpoint(first, &checkpoint));
    OK(fdl_pipeline_restore(second, checkpoint));
    for (int step = 1; step < 3; ++step) take_items(second, seen);
    assert_int_equal(pipeline_props(second).epoch, 1);
    fdl_pipeline_release(first);
    fdl_pipeline_release(second);
  }
  for (int i = 0; i < 10; ++i) assert_int_equal(seen[i], 1);
}

static void later_feeds_can_be_asked_about(void** state) {
  (void)state;
  enum { STEPS = 7 };
  fdl_pipeline* pipeline = ten_items(1);
  fdl_feed_props foretold[STEPS];
  int64_t first_index[STEPS];
  for (int i = 0; i < STEPS; ++i) {
    foretold[i] = (fdl_feed_props){.struct_size = sizeof foretold[i], .ahead = i};
    OK(fdl_pipeline_next_feed(pipeline, "a", &foretold[i]));
    first_index[i] = foretold[i].indices[0];
  }
  int seen[10] = {0};
  for (int i = 0; i < STEPS; ++i) {
    /* An older caller's struct ends before `ahead`. */
    fdl_feed_props next = {.struct_size = offsetof(fdl_feed_props, ahead), .ahead = -1};
    OK(fdl_pipeline_next_feed(pipeline, "a", &next));
    assert_int_equal(foretold[i].epoch, i / 3);
    assert_int_equal(foretold[i].step, i % 3);
    assert_int_equal(foretold[i].num_samples, next.num_samples);
    assert_int_equal(first_index[i], next.indices[0]);
    take_items(pipeline, seen);
  }
  foretold[0].ahead = -1;
  GIVES(INVALID, "'ahead' is -1", fdl_pipeline_next_feed(pipeline, "a", &foretold[0]));
  fdl_pipeline_release(pipeline);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      ON_BOTH_DEVICES(all_inputs_are_fed_or_none),
      ON_BOTH_DEVICES(tickets_are_collected_in_any_order_around_plain_runs),
      ON_BOTH_DEVICES(more_threads_than_the_queue_holds_each_get_their_own_answers),
      ON_BOTH_DEVICES(samples_tell_their_places_and_an_error_goes_to_its_owner),
      cmocka_unit_test(an_input_with_a_length_is_shuffled_sharded_and_resumed),
      cmocka_unit_test(later_feeds_can_be_asked_about),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
