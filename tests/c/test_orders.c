/* Indices that the program sets, buckets, independent readers, and a changed graph. */
#include <stdlib.h>
#include <string.h>

#include "support.h"

enum { FILES = 10 };

#define INDICES(...) (const int64_t[]){__VA_ARGS__}, COUNT(((const int64_t[]){__VA_ARGS__}))

/* Delivers only labels, as `dtype`. File i is in class i. */
static fdl_pipeline* labels_as(const char* dtype, const char* reader_args, const char* options) {
  for (int i = 0; i < FILES; ++i) write_text(scratch("set/%d/x.jpg", i), "x");
  fdl_graph* graph = new_graph();
  fdl_value read[2];
  OK(try_add(graph, "readers.file", 0, read, "file_root=%s %s", scratch("set"), reader_args));
  const fdl_value labels = add(graph, "cast", read[1], "dtype=%s", dtype);
  return build(graph, &labels, 1, "batch_size=3 %s", options);
}

static fdl_pipeline* listed(void) { return labels_as("int64", "", "external_order=1"); }

static fdl_status set(fdl_pipeline* pipeline, int64_t epoch, const int64_t* indices, int64_t count,
                      const char* options) {
  fdl_args* args = args_of("%s", options);
  const fdl_status status = fdl_pipeline_set_indices(pipeline, epoch, indices, count, args);
  fdl_args_release(args);
  return status;
}

static void expect_step(fdl_pipeline* pipeline, const int64_t* labels, int64_t count) {
  fdl_batch* batch = run_one(pipeline);
  assert_int_equal(batch_props(batch).num_samples, count);
  for (int64_t i = 0; i < count; ++i) {
    assert_int_equal(*(const int64_t*)sample_props(batch, i).data, labels[i]);
    assert_int_equal(sample_props(batch, i).index, labels[i]);
  }
  fdl_batch_release(batch);
}

static void expect_no_indices(fdl_pipeline* pipeline, const char* text) {
  fdl_outputs* outputs = NULL;
  GIVES(FDL_NO_DATA, text, fdl_pipeline_run(pipeline, FDL_WAIT_FOREVER, &outputs));
}

static char* checkpoint_of(const fdl_pipeline* pipeline) {
  const char* text = NULL;
  OK(fdl_pipeline_checkpoint(pipeline, &text));
  return strdup(text);
}

static void only_epochs_with_indices_are_worked_on(void** state) {
  (void)state;
  fdl_pipeline* pipeline = listed();
  assert_int_equal(pipeline_props(pipeline).num_steps, 0);
  expect_no_indices(pipeline, "epoch 0 have not been set");
  assert_int_equal(statistic(pipeline, "runs"), 0);

  OK(fdl_pipeline_set_indices(pipeline, 0, INDICES(9, 9, 2, 0), NULL));
  OK(set(pipeline, 1, INDICES(1, 2, 3), "batch_sizes=1,2"));
  wait_for_statistic(pipeline, "runs", 8); /* Two nodes, in the steps of both epochs. */
  const fdl_pipeline_props props = pipeline_props(pipeline);
  assert_true(props.num_samples == FILES && props.shard_samples == 4 && props.num_steps == 2);
  expect_step(pipeline, INDICES(9, 9, 2));
  expect_step(pipeline, INDICES(0));
  expect_step(pipeline, INDICES(1));
  expect_step(pipeline, INDICES(2, 3));
  expect_no_indices(pipeline, "epoch 2");

  GIVES(INVALID, "is in epoch 2 already", set(pipeline, 1, INDICES(1), ""));
  OK(fdl_pipeline_set_epoch(pipeline, 1));
  expect_no_indices(pipeline, "epoch 1");
  fdl_pipeline_release(pipeline);
}

static void other_indices_replace_those_that_no_delivered_step_has_used(void** state) {
  (void)state;
  fdl_pipeline* pipeline = listed();
  OK(set(pipeline, 0, INDICES(0, 1, 2, 3), ""));
  OK(set(pipeline, 1, INDICES(4), ""));
  wait_for_statistic(pipeline, "runs", 6);
  OK(set(pipeline, 0, INDICES(5, 6, 7, 8), ""));
  expect_step(pipeline, INDICES(5, 6, 7));
  OK(set(pipeline, 0, INDICES(5, 6, 7, 8), ""));
  GIVES(INVALID, "its first 1 steps have used", set(pipeline, 0, INDICES(5, 6, 7, 9), ""));
  OK(set(pipeline, 1, INDICES(3), ""));
  expect_step(pipeline, INDICES(8));
  expect_step(pipeline, INDICES(3));
  fdl_pipeline_release(pipeline);
}

static void a_checkpoint_takes_only_the_indices_that_it_had(void** state) {
  (void)state;
  fdl_pipeline* pipeline = listed();
  OK(set(pipeline, 0, INDICES(4, 5, 6, 7), "batch_sizes=1,3 rank=0 num_ranks=2"));
  expect_step(pipeline, INDICES(4));
  char* checkpoint = checkpoint_of(pipeline);
  assert_non_null(strstr(checkpoint, "\"version\": 2"));

  OK(fdl_pipeline_restore(pipeline, checkpoint));
  expect_no_indices(pipeline, "after each restore");
  const char* other = "another order";
  GIVES(INVALID, other,
        set(pipeline, 0, INDICES(4, 5, 6, 8), "batch_sizes=1,3 rank=0 num_ranks=2"));
  GIVES(INVALID, other,
        set(pipeline, 0, INDICES(4, 5, 6, 7), "batch_sizes=2,2 rank=0 num_ranks=2"));
  GIVES(INVALID, other,
        set(pipeline, 0, INDICES(4, 5, 6, 7), "batch_sizes=1,3 rank=0 num_ranks=3"));
  OK(set(pipeline, 0, INDICES(4, 5, 6, 7), "batch_sizes=1,3 rank=0 num_ranks=2"));
  expect_step(pipeline, INDICES(5, 6, 7));

  OK(fdl_pipeline_restore(pipeline, checkpoint));
  OK(set(pipeline, 0, INDICES(0, 1, 2, 3), "batch_sizes=3,1 rank=1 num_ranks=2"));
  expect_step(pipeline, INDICES(3));
  free(checkpoint);
  fdl_pipeline_release(pipeline);
}

static void an_input_is_told_the_indices_to_feed(void** state) {
  (void)state;
  fdl_graph* graph = new_graph();
  const fdl_value input = add(graph, "external_source", 0, "name=x length=100");
  fdl_pipeline* pipeline = build(graph, &input, 1, "batch_size=3 external_order=1");
  fdl_feed_props feed = {.struct_size = sizeof feed, .ahead = 1};
  GIVES(FDL_NO_DATA, "epoch 0", fdl_pipeline_next_feed(pipeline, "x", &feed));
  OK(set(pipeline, 0, INDICES(70, 80, 90), "batch_sizes=2,1"));
  OK(fdl_pipeline_next_feed(pipeline, "x", &feed));
  assert_true(feed.num_samples == 1 && feed.first_sample == 2 && feed.last_in_epoch == 1);
  assert_int_equal(feed.indices[0], 90);
  feed.ahead = 2;
  GIVES(FDL_NO_DATA, "epoch 1", fdl_pipeline_next_feed(pipeline, "x", &feed));
  fdl_pipeline_release(pipeline);
}

static void wrong_indices_are_refused_and_change_nothing(void** state) {
  (void)state;
  fdl_pipeline* pipeline = listed();
  OK(set(pipeline, 0, INDICES(7), ""));
  GIVES(INVALID, "place 1 is 10, expected 0 to 9", set(pipeline, 0, INDICES(0, 10), ""));
  GIVES(INVALID, "there are none", set(pipeline, 0, NULL, 0, ""));
  GIVES(INVALID, "'values'", set(pipeline, 0, NULL, 1, ""));
  GIVES(INVALID, "'epoch' is -1", set(pipeline, -1, INDICES(0), ""));
  GIVES(INVALID, "adds up to 3, but there are 2", set(pipeline, 0, INDICES(0, 1), "batch_sizes=3"));
  GIVES(INVALID, "'batch_sizes'", set(pipeline, 0, INDICES(0, 1), "batch_sizes=2,0"));
  GIVES(INVALID, "both 'rank' and 'num_ranks'", set(pipeline, 0, INDICES(0), "rank=1"));
  GIVES(INVALID, "'rank' is 2", set(pipeline, 0, INDICES(0), "rank=2 num_ranks=2"));
  GIVES(INVALID, "'sizes'", set(pipeline, 0, INDICES(0), "sizes=1"));
  expect_step(pipeline, INDICES(7));
  fdl_pipeline_release(pipeline);

  pipeline = labels_as("int64", "", "");
  GIVES(INVALID, "external_order=true", set(pipeline, 0, INDICES(0), ""));
  fdl_pipeline_release(pipeline);
}

static void buckets_hold_clips_of_similar_durations(void** state) {
  (void)state;
  /* A second of silence, in 8 bits at 8 kHz. */
  static const char wav[44 + 8000] =
      "RIFF\x64\x1f\0\0WAVEfmt \x10\0\0\0\1\0\1\0\x40\x1f\0\0\x40\x1f\0\0\1\0\x08\0"
      "data\x40\x1f\0\0";
  write_file(scratch("clips/a.wav"), wav, sizeof wav);
#define CLIP(seconds) \
  "{\"audio_filepath\": \"a.wav\", \"duration\": " #seconds ", \"text\": \"\"}\n"
  write_text(scratch("clips/m.json"), CLIP(0.2) CLIP(0.9) CLIP(0.2) CLIP(0.9) CLIP(0.9));
  fdl_graph* graph = new_graph();
  fdl_args* args =
      args_of("manifest_filepaths=%s read_idxs=1 read_text=0", scratch("clips/m.json"));
  fdl_value read[3];
  int64_t count = 0;
  OK(fdl_graph_add(graph, "readers.nemo_asr", args, NULL, NULL, 0, read, COUNT(read), &count));
  fdl_args_release(args);
  fdl_pipeline* pipeline =
      build(graph, &read[count - 1], 1, "batch_size=8 bucket_by=duration max_batch_length=2");
  assert_int_equal(pipeline_props(pipeline).num_steps, 3);
  expect_step(pipeline, INDICES(1, 3));
  expect_step(pipeline, INDICES(4));
  expect_step(pipeline, INDICES(0, 2));
  fdl_pipeline_release(pipeline);
}

static void an_independent_reader_has_no_epoch(void** state) {
  (void)state;
  fdl_pipeline* pipeline = labels_as("int64", "independent=1 weights=0,0,0,0,1,0,0,0,0,0", "");
  for (int step = 0; step < FILES; ++step) expect_step(pipeline, INDICES(4, 4, 4));
  assert_true(pipeline_props(pipeline).epoch == 0 && pipeline_props(pipeline).num_steps == -1);
  fdl_pipeline_release(pipeline);
}

static void a_changed_graph_restores_if_that_is_allowed(void** state) {
  (void)state;
  fdl_pipeline* pipeline = labels_as("uint8", "", "");
  fdl_outputs_release(run(pipeline));
  char* checkpoint = checkpoint_of(pipeline);
  assert_non_null(strstr(checkpoint, "a reader's sequence"));
  fdl_pipeline_release(pipeline);

  pipeline = labels_as("int64", "", "");
  GIVES(INVALID, "another graph", fdl_pipeline_restore(pipeline, checkpoint));
  fdl_pipeline_release(pipeline);
  pipeline = labels_as("int64", "", "allow_changed_graph=1");
  OK(fdl_pipeline_restore(pipeline, checkpoint));
  expect_step(pipeline, INDICES(3, 4, 5));
  fdl_pipeline_release(pipeline);
  free(checkpoint);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(only_epochs_with_indices_are_worked_on),
      cmocka_unit_test(other_indices_replace_those_that_no_delivered_step_has_used),
      cmocka_unit_test(a_checkpoint_takes_only_the_indices_that_it_had),
      cmocka_unit_test(an_input_is_told_the_indices_to_feed),
      cmocka_unit_test(wrong_indices_are_refused_and_change_nothing),
      cmocka_unit_test(buckets_hold_clips_of_similar_durations),
      cmocka_unit_test(an_independent_reader_has_no_epoch),
      cmocka_unit_test(a_changed_graph_restores_if_that_is_allowed),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
