/* Nothing is lost in silence: what skipping and moving warn of, and where skipping ends. */
#include <stdio.h>
#include <string.h>

#include "calls.h"
#include "photos.h"

/* Twelve photos in order, four to a step. Those whose bits are set are damaged. */
static fdl_pipeline* skipper(unsigned damaged, const char* device, const char* options) {
  const char* folder = make_photos(12);
  for (int i = 0; i < 12; ++i) {
    if (damaged >> i & 1) write_text(photo_path(folder, i), "no photo");
  }
  char all[256];
  snprintf(all, sizeof all, "batch_size=4 on_error=skip Reader.random_shuffle=0 %s", options);
  return photo_pipeline(folder, device, all);
}

static int64_t samples_of_next_step(fdl_pipeline* pipeline) {
  fdl_batch* images = run_one(pipeline);
  const int64_t count = batch_props(images).num_samples;
  fdl_batch_release(images);
  return count;
}

static void skipping_warns_at_the_first_skip_and_counts_at_the_epochs_end(void** state) {
  fdl_pipeline* pipeline = skipper(1 << 5 | 1 << 6 | 1 << 9, device_of(state), "");
  assert_int_equal(samples_of_next_step(pipeline), 4);
  sleep_ms(20); /* What the lanes have skipped ahead does not count yet. */
  assert_int_equal(pipeline_props(pipeline).num_warnings, 0);
  assert_int_equal(samples_of_next_step(pipeline), 2);
  const fdl_pipeline_props early = pipeline_props(pipeline);
  assert_int_equal(early.num_warnings, 1);
  assert_int_equal(samples_of_next_step(pipeline), 3);
  assert_int_equal(count_warnings(pipeline, "left out 3 of 12 samples in epoch 0"), 1);

  for (int step = 0; step < 6; ++step) samples_of_next_step(pipeline);
  assert_int_equal(pipeline_props(pipeline).num_warnings, 2);
  assert_non_null(strstr(early.warnings[0], "5.jpg"));
  fdl_pipeline_release(pipeline);
}

static void an_epoch_that_is_left_early_is_counted_too(void** state) {
  (void)state;
  fdl_pipeline* pipeline = skipper(1 << 1 | 1 << 9, "cpu", "");
  assert_int_equal(samples_of_next_step(pipeline), 3);
  OK(fdl_pipeline_set_epoch(pipeline, 4));
  assert_int_equal(count_warnings(pipeline, "left out 1 of 4 samples in epoch 0"), 1);
  fdl_pipeline_release(pipeline);
}

static void a_data_set_that_is_gone_is_an_error_in_every_epoch(void** state) {
  fdl_pipeline* pipeline = skipper(0xfff, device_of(state), "");
  for (int epoch = 0; epoch < 2; ++epoch) {
    assert_int_equal(samples_of_next_step(pipeline), 0);
    assert_int_equal(samples_of_next_step(pipeline), 0);
    fdl_outputs* outputs = NULL;
    GIVES(FDL_ERROR_BAD_DATA, "none of the 12 samples of epoch",
          fdl_pipeline_run(pipeline, FDL_WAIT_FOREVER, &outputs));
  }
  fdl_pipeline_release(pipeline);

  pipeline = skipper(0xffe, device_of(state), "");
  for (int step = 0; step < 6; ++step) {
    assert_int_equal(samples_of_next_step(pipeline), step % 3 == 0);
  }
  fdl_pipeline_release(pipeline);
}

static void max_skipped_bounds_each_epoch(void** state) {
  (void)state;
  fdl_pipeline* pipeline = skipper(1 << 0 | 1 << 3 | 1 << 6, "cpu", "max_skipped=2");
  for (int epoch = 0; epoch < 2; ++epoch) {
    assert_int_equal(samples_of_next_step(pipeline), 2);
    fdl_outputs* outputs = NULL;
    GIVES(FDL_ERROR_BAD_DATA, "3 bad samples so far, but max_skipped is 2",
          fdl_pipeline_run(pipeline, FDL_WAIT_FOREVER, &outputs));
    assert_non_null(strstr(fdl_last_error(), "6.jpg"));
    assert_int_equal(samples_of_next_step(pipeline), 4);
  }
  fdl_pipeline_release(pipeline);
}

static void moving_warns_of_dropped_feeds_unless_the_feeder_asked_for_them(void** state) {
  (void)state;
  const int32_t word = 1;
  fdl_graph* graph = new_graph();
  const fdl_value input = add(graph, "external_source", 0, "name=x");
  fdl_pipeline* pipeline = build(graph, &input, 1, "batch_size=1");
  fdl_feed_props next = {.struct_size = sizeof next};
  for (int by_hand = 0; by_hand < 2; ++by_hand) {
    if (!by_hand) OK(fdl_pipeline_next_feed(pipeline, "x", &next));
    OK(feed(pipeline, "x", dense_desc(&word, FDL_INT32, 1, 0, NULL), FDL_STREAM_NONE, 0));
    OK(fdl_pipeline_set_epoch(pipeline, 3));
    assert_int_equal(count_warnings(pipeline, "dropped batches that had been fed"), by_hand);
  }
  fdl_pipeline_release(pipeline);
}

static void the_warning_of_an_eager_call_comes_once(void** state) {
  (void)state;
  const uint8_t pixel[] = {1, 2, 3};
  const int64_t shape[] = {1, 1, 3};
  assert_null(fdl_next_warning());
  for (int i = 0; i < 2; ++i) {
    fdl_batch* image = wrap(dense_desc(pixel, FDL_UINT8, 1, 3, shape), NULL);
    fdl_batch_release(call("crop_mirror_normalize", image, NULL, "mean=0.485,0.456,0.406"));
    if (i == 0) assert_non_null(strstr(fdl_next_warning(), "255"));
    assert_null(fdl_next_warning());
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      ON_BOTH_DEVICES(skipping_warns_at_the_first_skip_and_counts_at_the_epochs_end),
      cmocka_unit_test(an_epoch_that_is_left_early_is_counted_too),
      ON_BOTH_DEVICES(a_data_set_that_is_gone_is_an_error_in_every_epoch),
      cmocka_unit_test(max_skipped_bounds_each_epoch),
      cmocka_unit_test(moving_warns_of_dropped_feeds_unless_the_feeder_asked_for_them),
      cmocka_unit_test(the_warning_of_an_eager_call_comes_once),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
