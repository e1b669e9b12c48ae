/* Checkpoints: continuing exactly, on other shards too, and refusing what does not fit. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "calls.h"
#include "photos.h"

enum { FILES = 23, IMAGE_BYTES = 3 * 32 * 32 * 4 };

/* Valid until the next call. */
static const char* checkpoint_after(fdl_pipeline* pipeline, int steps) {
  static char text[1024];
  for (int i = 0; i < steps; ++i) fdl_outputs_release(run(pipeline));
  const char* json = NULL;
  OK(fdl_pipeline_checkpoint(pipeline, &json));
  snprintf(text, sizeof text, "%s", json);
  return text;
}

static void it_continues_exactly_from_every_step(void** state) {
  const char* folder = make_photos(7);
  const char* device = device_of(state);
  for (int steps = 0; steps < 8; ++steps) {
    fdl_pipeline* first = photo_pipeline(folder, "cpu", "batch_size=3 seed=-9007199254740993");
    fdl_pipeline* second = photo_pipeline(folder, device, "batch_size=3 seed=2 num_threads=1");
    if (steps % 2 != 0) fdl_outputs_release(run(second));
    OK(fdl_pipeline_restore(second, checkpoint_after(first, steps)));
    assert_int_equal(pipeline_props(second).step, steps % 3);
    assert_int_equal(pipeline_props(second).offset, steps % 3 * 3);
    for (int i = 0; i < 4; ++i) assert_same_outputs(run(second), run(first));
    fdl_pipeline_release(first);
    fdl_pipeline_release(second);
  }
}

typedef struct {
  int seen[FILES];
  char images[FILES][IMAGE_BYTES];
} Tally;

/* Runs to the end of the epoch. Returns the number of steps. */
static int finish_epoch(fdl_pipeline* pipeline, Tally* tally) {
  int steps = 0;
  for (int64_t last = 0; !last; ++steps) {
    fdl_outputs* outputs = run(pipeline);
    const fdl_outputs_props props = outputs_props(outputs);
    fdl_batch* images = output(outputs, 0);
    for (int i = 0; i < batch_props(images).num_samples - props.num_padding; ++i) {
      const fdl_sample_props sample = sample_props(images, i);
      ++tally->seen[sample.index];
      memcpy(tally->images[sample.index], sample.data, IMAGE_BYTES);
    }
    last = props.last_in_epoch;
    assert_int_equal(last, props.step + 1 == pipeline_props(pipeline).num_steps);
    fdl_batch_release(images);
    fdl_outputs_release(outputs);
  }
  fdl_pipeline_release(pipeline);
  return steps;
}

static void other_shards_and_batches_take_the_rest_of_the_epoch(void** state) {
  (void)state;
  const char* folder = make_photos(FILES);
  static Tally expected;
  static Tally found;
  fdl_pipeline* first = photo_pipeline(folder, "cpu", "batch_size=5 seed=8");
  const char* json = checkpoint_after(first, 5 + 1);
  finish_epoch(first, &expected);
  for (int shards = 1; shards <= 4; ++shards) {
    memset(&found, 0, sizeof found);
    for (int id = 0; id < shards; ++id) {
      char options[128];
      snprintf(options, sizeof options,
               "batch_size=4 seed=%d Reader.num_shards=%d Reader.shard_id=%d last_batch=%s", id,
               shards, id, shards % 2 != 0 ? "pad" : "partial");
      fdl_pipeline* rank = photo_pipeline(folder, "cpu", options);
      OK(fdl_pipeline_restore(rank, json));
      assert_int_equal(finish_epoch(rank, &found), (FILES - 5 - 1) / (4 * shards) + 1);
    }
    assert_memory_equal(&found, &expected, sizeof found);
  }

  /* Under drop, what is left does not fill a step. */
  fdl_pipeline* wide = photo_pipeline(folder, "cpu", "batch_size=20 last_batch=drop");
  OK(fdl_pipeline_restore(wide, json));
  assert_int_equal(pipeline_props(wide).epoch, 2);
  fdl_pipeline_release(wide);
}

static void it_reads_nothing_that_it_passes_over(void** state) {
  (void)state;
  const char* folder = make_photos(FILES);
  fdl_pipeline* first = photo_pipeline(folder, "cpu", "batch_size=1");
  fdl_pipeline* second = photo_pipeline(folder, "cpu", "batch_size=1 prefetch_queue_depth=1");
  OK(fdl_pipeline_set_epoch(first, 1000000000));
  OK(fdl_pipeline_restore(second, checkpoint_after(first, 20)));
  assert_same_outputs(run(second), run(first));
  assert_true(statistic(second, "runs") <= 3 * 5);
  fdl_pipeline_release(first);
  fdl_pipeline_release(second);
}

static fdl_status create_at(const char* folder, const char* json, fdl_pipeline** pipeline) {
  fdl_graph* graph = photo_graph(folder, "cpu");
  fdl_args* options = args_of("batch_size=1");
  OK(fdl_args_set_strings(options, "checkpoint", &json, 1));
  const fdl_status status = fdl_pipeline_create(graph, options, pipeline);
  fdl_args_release(options);
  fdl_graph_release(graph);
  return status;
}

static void a_pipeline_that_starts_from_it_computes_no_earlier_step(void** state) {
  (void)state;
  const char* folder = make_photos(FILES);
  fdl_pipeline* first = photo_pipeline(folder, "cpu", "batch_size=1 seed=8");
  const char* json = checkpoint_after(first, 11);
  fdl_pipeline* second = NULL;
  GIVES(INVALID, "another data set", create_at(make_photos(2), json, &second));
  GIVES(INVALID, "checkpoint", create_at(folder, "{", &second));
  OK(create_at(folder, json, &second));
  wait_for_statistic(second, "runs", 4 * 5);
  assert_same_outputs(run(second), run(first));
  /* The four that were prefetched, and one in place of the one delivered. */
  assert_true(statistic(second, "runs") <= 5 * 5);
  fdl_pipeline_release(first);
  fdl_pipeline_release(second);
}

static fdl_status restore_into(const char* folder, const char* options, const char* json) {
  fdl_pipeline* pipeline = photo_pipeline(folder, "cpu", options);
  const fdl_status status = fdl_pipeline_restore(pipeline, json);
  assert_int_equal(pipeline_props(pipeline).step, status == FDL_OK);
  fdl_pipeline_release(pipeline);
  return status;
}

static void another_graph_or_data_set_is_refused_but_a_moved_one_is_not(void** state) {
  (void)state;
  const char* folder = make_photos(4);
  fdl_pipeline* pipeline = photo_pipeline(folder, "cpu", "batch_size=2");
  const char* json = checkpoint_after(pipeline, 1);
  fdl_pipeline_release(pipeline);
  const char* moved = make_photos(4);
  OK(restore_into(moved, "batch_size=2 random.coin_flip#3.probability=0.5", json));
  GIVES(INVALID, "another graph",
        restore_into(folder, "batch_size=2 random.coin_flip#3.probability=0.4", json));
  GIVES(INVALID, "another graph",
        restore_into(folder, "batch_size=2 Reader.random_shuffle=0", json));
  GIVES(INVALID, "of 4 samples; this one has 5",
        restore_into(make_photos(5), "batch_size=2", json));
  assert_int_equal(rename(photo_path(moved, 1), scratch("%s/001/new.jpg", strrchr(moved, '/') + 1)),
                   0);
  GIVES(INVALID, "names, labels or order differ", restore_into(moved, "batch_size=2", json));
}

static void damaged_text_is_refused_with_the_cause(void** state) {
  (void)state;
  const char* folder = make_photos(4);
  fdl_pipeline* pipeline = photo_pipeline(folder, "cpu", "batch_size=2");
  const char* good = checkpoint_after(pipeline, 1);
  const char* cases[][3] = {
      {"\"version\": 2", "\"version\": 3", "format version is 3"},
      {"feedline.checkpoint", "feedline.graph", "'format' must be \"feedline.checkpoint\""},
      {"\"offset\": 2", "\"offset\": 5", "past the data set's 4 samples"},
      {"\"epoch\": 0", "\"epoch\": -1", "'epoch' must be a whole number"},
      {"\"seed\": \"0\"", "\"seed\": \"x\"", "'seed' is \"x\""},
      {"\"step\"", "\"stop\"", "unknown member 'stop'"},
      {"}", "", "checkpoint: "},
  };
  for (int i = 0; i < COUNT(cases); ++i) {
    char text[1100];
    const char* at = strstr(good, cases[i][0]);
    assert_non_null(at);
    snprintf(text, sizeof text, "%.*s%s%s", (int)(at - good), good, cases[i][1],
             at + strlen(cases[i][0]));
    GIVES(INVALID, cases[i][2], fdl_pipeline_restore(pipeline, text));
  }
  assert_int_equal(pipeline_props(pipeline).step, 1);
  fdl_pipeline_release(pipeline);
}

static void with_external_inputs_it_drops_the_feeds_and_sets_the_counters(void** state) {
  (void)state;
  static const uint8_t bytes[40];
  fdl_pipeline* pipelines[2];
  for (int i = 0; i < 2; ++i) {
    fdl_graph* graph = new_graph();
    const fdl_value coin =
        add(graph, "random.coin_flip", add(graph, "external_source", 0, "name=x"), "");
    pipelines[i] = build(graph, &coin, 1, "batch_size=40");
    OK(feed(pipelines[i], "x", dense_desc(bytes, FDL_UINT8, 7, 0, NULL), FDL_STREAM_NONE, 0));
  }
  OK(fdl_pipeline_restore(pipelines[1], checkpoint_after(pipelines[0], 1)));
  fdl_outputs* outputs = NULL;
  for (int i = 0; i < 2; ++i) {
    GIVES(FDL_NO_DATA, "'x'", fdl_pipeline_run(pipelines[i], 0, &outputs));
    OK(feed(pipelines[i], "x", dense_desc(bytes, FDL_UINT8, 40, 0, NULL), FDL_STREAM_NONE, 0));
  }
  assert_same_outputs(run(pipelines[0]), run(pipelines[1]));
  for (int i = 0; i < 2; ++i) fdl_pipeline_release(pipelines[i]);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      ON_BOTH_DEVICES(it_continues_exactly_from_every_step),
      cmocka_unit_test(other_shards_and_batches_take_the_rest_of_the_epoch),
      cmocka_unit_test(it_reads_nothing_that_it_passes_over),
      cmocka_unit_test(a_pipeline_that_starts_from_it_computes_no_earlier_step),
      cmocka_unit_test(another_graph_or_data_set_is_refused_but_a_moved_one_is_not),
      cmocka_unit_test(damaged_text_is_refused_with_the_cause),
      cmocka_unit_test(with_external_inputs_it_drops_the_feeds_and_sets_the_counters),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
