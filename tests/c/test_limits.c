/* Sizes at and past the stated limits, and files that go away. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "calls.h"
#include "photos.h"

static fdl_status try_wrap(int64_t count, int32_t ndim, const int64_t* shape, fdl_dtype dtype) {
  const fdl_batch_desc desc = dense_desc("", dtype, count, ndim, shape);
  fdl_batch* batch = NULL;
  const fdl_status status = fdl_batch_wrap(&desc, FDL_STREAM_NONE, NULL, NULL, &batch);
  fdl_batch_release(batch);
  return status;
}

static void ranks_batches_and_sizes_past_the_limits_are_refused(void** state) {
  (void)state;
  const int64_t zeros[FDL_MAX_NDIM + 1] = {0};
  OK(try_wrap(FDL_MAX_BATCH_SIZE, FDL_MAX_NDIM, zeros, FDL_UINT8));
  GIVES(INVALID, "0 to 65535 samples", try_wrap(FDL_MAX_BATCH_SIZE + 1, 1, zeros, FDL_UINT8));
  GIVES(INVALID, "the rank is 9", try_wrap(1, FDL_MAX_NDIM + 1, zeros, FDL_UINT8));
  const int64_t wraps_to_zero[] = {INT64_C(1) << 32, INT64_C(1) << 32};
  GIVES(INVALID, "too large", try_wrap(1, 2, wraps_to_zero, FDL_UINT8));
  GIVES(INVALID, "too large", try_wrap(4096, 1, (int64_t[]){INT64_C(1) << 56}, FDL_FLOAT64));
  const int64_t empty_but_wide[] = {0, INT64_MAX, INT64_MAX};
  GIVES(INVALID, "too large", try_wrap(1, 3, empty_but_wide, FDL_FLOAT64));
}

static void a_graph_has_a_largest_size_and_builds_at_it(void** state) {
  (void)state;
  fdl_graph* graph = new_graph();
  fdl_value value = add(graph, "random.coin_flip", 0, "");
  for (int i = 1; i < 1 << 16; ++i)
    OK(fdl_graph_add(graph, "copy", NULL, &value, NULL, 1, &value, 1, NULL));
  GIVES(INVALID, "at most 65536 nodes",
        fdl_graph_add(graph, "copy", NULL, &value, NULL, 1, NULL, 0, NULL));
  fdl_pipeline* pipeline = build(graph, &value, 1, "batch_size=1 prefetch_queue_depth=1");
  fdl_batch* coin = run_one(pipeline);
  assert_int_equal(batch_props(coin).num_samples, 1);
  fdl_batch_release(coin);
  fdl_pipeline_release(pipeline);
}

/* The second sample starts below 4 GiB and ends above it, and the first is over 2 GiB. */
static void a_batch_over_4_gib_is_fed_computed_and_copied_out(void** state) {
#ifdef SANITIZED
  skip(); /* Its shadow memory would not fit. */
#endif
  const char* device = device_of(state);
  const int64_t each = (INT64_C(1) << 29) + 1000;
  uint8_t* bytes = mmap(NULL, 2 * each, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  assert_ptr_not_equal(bytes, MAP_FAILED);
  const int64_t marks[] = {0, each - 1, each, 2 * each - 2001, 2 * each - 2000, 2 * each - 1};
  for (int i = 0; i < COUNT(marks); ++i) bytes[marks[i]] = i + 1;

  fdl_graph* graph = new_graph();
  const fdl_value wide = add(graph, "cast", add(graph, "external_source", 0, "name=x"),
                             "dtype=int32 device=%s", device);
  fdl_pipeline* pipeline = build(graph, &wide, 1, "batch_size=2");
  OK(feed(pipeline, "x", dense_desc(bytes, FDL_UINT8, 2, 1, &each), FDL_STREAM_NONE,
          FDL_FEED_NO_COPY));
  fdl_batch* batch = run_one(pipeline);
  assert_int_equal(batch_props(batch).num_bytes, 8 * each);
  int32_t* copy = strcmp(device, "gpu") == 0 ? fetch(batch) : NULL;
  const int32_t* words = copy != NULL ? copy : batch_props(batch).data;
  for (int i = 0; i < COUNT(marks); ++i) assert_int_equal(words[marks[i]], i + 1);
  assert_int_equal(words[2 * each - 2], 0);
  free(copy);
  fdl_batch_release(batch);
  fdl_pipeline_release(pipeline);
  munmap(bytes, 2 * each);
}

static void a_file_that_vanishes_fails_one_call_and_may_come_back(void** state) {
  const char* folder = make_photos(12);
  const char* options = "batch_size=2 prefetch_queue_depth=2 Reader.random_shuffle=0";
  fdl_pipeline* pipeline = photo_pipeline(folder, device_of(state), options);
  fdl_outputs_release(run(pipeline));
  assert_int_equal(rename(photo_path(folder, 8), scratch("away")), 0);
  for (int step = 1; step < 4; ++step) fdl_outputs_release(run(pipeline));
  fdl_outputs* outputs = NULL;
  GIVES(FDL_ERROR_NOT_FOUND, "8.jpg): cannot read the file",
        fdl_pipeline_run(pipeline, -1, &outputs));
  assert_int_equal(rename(scratch("away"), photo_path(folder, 8)), 0);

  fdl_pipeline* untouched = photo_pipeline(folder, "cpu", options);
  for (int step = 0; step < 5; ++step) fdl_outputs_release(run(untouched));
  for (int step = 0; step < 7; ++step) assert_same_outputs(run(pipeline), run(untouched));
  fdl_pipeline_release(untouched);
  fdl_pipeline_release(pipeline);
}

static void a_message_shows_a_file_name_as_one_line_of_utf8(void** state) {
  (void)state;
  /* The second line has DEL, U+0080, U+009F, a no-break space and both of Unicode's separators. */
  const char* name =
      "names/a\n\x1b\xff\"\xc3\xa9"
      "\x7f\xc2\x80\xc2\x9f\xc2\xa0\xe2\x80\xa8\xe2\x80\xa9.jpg";
  const char* shown =
      "/a\\n\\u001b\xEF\xBF\xBD\"\xc3\xa9"
      "\\u007f\\u0080\\u009f\xc2\xa0\\u2028\\u2029.jpg)";
  write_text(scratch(name), "x");
  write_text(scratch("names/z.ppm"), "P6 1 1 255 rgb");
  for (int skip = 0; skip < 2; ++skip) {
    fdl_graph* graph = new_graph();
    const fdl_value image =
        add(graph, "decoders.image",
            add(graph, "readers.file", 0, "file_root=%s", scratch("names")), "");
    fdl_pipeline* pipeline =
        build(graph, &image, 1, "batch_size=1 on_error=%s", skip ? "skip" : "fail");
    fdl_outputs* outputs = NULL;
    GIVES(skip ? FDL_OK : FDL_ERROR_BAD_DATA, skip ? "" : shown,
          fdl_pipeline_run(pipeline, -1, &outputs));
    if (skip) {
      fdl_skipped_props skipped = {.struct_size = sizeof skipped};
      OK(fdl_outputs_skipped(outputs, 0, &skipped));
      assert_non_null(strstr(skipped.message, shown));
      assert_string_equal(skipped.origin, scratch(name));
    }
    fdl_outputs_release(outputs);
    fdl_pipeline_release(pipeline);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(ranks_batches_and_sizes_past_the_limits_are_refused),
      cmocka_unit_test(a_graph_has_a_largest_size_and_builds_at_it),
      ON_BOTH_DEVICES(a_batch_over_4_gib_is_fed_computed_and_copied_out),
      ON_BOTH_DEVICES(a_file_that_vanishes_fails_one_call_and_may_come_back),
      cmocka_unit_test(a_message_shows_a_file_name_as_one_line_of_utf8),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
