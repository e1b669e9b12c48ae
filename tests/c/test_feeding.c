/* What can be fed and how it queues, into inputs on either device. */
#include <stdlib.h>
#include <string.h>

#include "races.h"

static const fdl_stream NONE = FDL_STREAM_NONE;

/* The input "x" is the output. */
static fdl_pipeline* echo(const char* device, const char* args, const char* options) {
  fdl_graph* graph = new_graph();
  const fdl_value x = add(graph, "external_source", 0, "name=x device=%s %s", device, args);
  return build(graph, &x, 1, "batch_size=4 num_threads=2 %s", options);
}

static fdl_status feed_number(fdl_pipeline* pipeline, const char* name, int32_t number,
                              uint32_t flags) {
  return feed(pipeline, name, dense_desc(&number, FDL_INT32, 1, 0, NULL), NONE, flags);
}

static void expect_bytes(fdl_batch* batch, const void* expected, int64_t size) {
  assert_int_equal(batch_props(batch).num_bytes, size);
  void* found = fetch(batch);
  assert_memory_equal(found, expected, size);
  free(found);
  fdl_batch_release(batch);
}

/* The bytes 0, 1, 2, ... */
static uint8_t* counting_bytes(Memory memory) {
  uint8_t bytes[256];
  for (int i = 0; i < 256; ++i) bytes[i] = i;
  uint8_t* data = allocate(memory, 64);
  if (memory != DEVICE) return memcpy(data, bytes, 256);
  CUDA(cudaMemcpy(data, bytes, 256, cudaMemcpyHostToDevice));
  CUDA(cudaDeviceSynchronize());
  return data;
}

static void every_arrangement_arrives_packed(void** state) {
  const char* device = device_of(state);
  fdl_pipeline* pipeline = echo(device, "", "");
  for (int memory = fdl_gpu_count() > 0 ? DEVICE : PAGEABLE; memory <= PAGEABLE; ++memory) {
    uint8_t* data = counting_bytes(memory);
    const struct {
      fdl_batch_desc desc;
      uint8_t expected[16];
      int64_t size;
    } cases[] = {
        /* Ragged, in one block, with an empty sample. */
        {{.num_samples = 3, .ndim = 2, .shapes = (int64_t[]){1, 2, 0, 5, 3, 1}, .data = data + 1},
         {1, 2, 3, 4, 5},
         5},
        /* A pointer for each sample. */
        {{.num_samples = 3,
          .ndim = 1,
          .shapes = (int64_t[]){2, 0, 3},
          .samples = (const void*[]){data + 200, NULL, data + 7}},
         {200, 201, 7, 8, 9},
         5},
        /* Gaps between dense samples. */
        {{.num_samples = 2,
          .ndim = 1,
          .shapes = (int64_t[]){4},
          .same_shape = 1,
          .data = data,
          .sample_stride = 64},
         {0, 1, 2, 3, 64, 65, 66, 67},
         8},
        /* Pitched rows. */
        {{.num_samples = 2,
          .ndim = 3,
          .shapes = (int64_t[]){2, 1, 3},
          .same_shape = 1,
          .data = data,
          .strides = (int64_t[]){16, 999, 1},
          .sample_stride = 100},
         {0, 1, 2, 16, 17, 18, 100, 101, 102, 116, 117, 118},
         12},
        /* Transposed, reversed and repeated. */
        {{.num_samples = 1,
          .ndim = 3,
          .shapes = (int64_t[]){2, 3, 2},
          .data = data + 50,
          .strides = (int64_t[]){1, -10, 0}},
         {50, 50, 40, 40, 30, 30, 51, 51, 41, 41, 31, 31},
         12},
        /* No samples. */
        {{.ndim = 2, .device = memory == DEVICE ? FDL_DEVICE_GPU : FDL_DEVICE_CPU}, {0}, 0},
    };
    for (int i = 0; i < 4 * COUNT(cases); ++i) {
      fdl_batch_desc desc = cases[i / 4].desc;
      desc.struct_size = sizeof desc;
      desc.dtype = FDL_UINT8;
      const fdl_stream stream = i & 1 ? 0 : NONE;
      const uint32_t flags = i & 2 ? FDL_FEED_NO_COPY : 0;
      if (flags != 0 && desc.strides != NULL) {
        GIVES(INVALID, "strided, and no_copy", feed(pipeline, "x", desc, stream, flags));
        continue;
      }
      OK(feed(pipeline, "x", desc, stream, flags));
      fdl_batch* batch = run_one(pipeline);
      const fdl_batch_props props = batch_props(batch);
      assert_int_equal(props.num_samples, desc.num_samples);
      assert_int_equal(props.device, strcmp(device, "gpu") == 0 ? FDL_DEVICE_GPU : FDL_DEVICE_CPU);
      for (int s = 0; s < desc.num_samples; ++s) {
        assert_memory_equal(sample_props(batch, s).shape,
                            desc.shapes + (desc.same_shape ? 0 : s * desc.ndim),
                            desc.ndim * sizeof(int64_t));
      }
      assert_true(props.num_bytes == 0 || props.data != NULL);
      expect_bytes(batch, cases[i / 4].expected, cases[i / 4].size);
    }
    deallocate(memory, data);
  }
  fdl_pipeline_release(pipeline);
}

static void bad_feeds_leave_the_queue_intact(void** state) {
  fdl_pipeline* pipeline = echo(device_of(state), "dtype=int32 layout=HW", "");
  const int32_t data[8] = {1, 2, 3, 4, 5, 6, 7, 8};
  const int64_t shape[] = {1, 1, 1};
  const fdl_batch_desc good = dense_desc(data, FDL_INT32, 2, 2, shape);
  OK(feed(pipeline, "x", good, NONE, 0));

  GIVES(INVALID, "unknown input 'X' (did you mean 'x'?)", feed(pipeline, "X", good, NONE, 0));
  GIVES(INVALID, "input 'x': the batch has 5 samples, but the pipeline's batch_size is 4",
        feed(pipeline, "x", dense_desc(data, FDL_INT32, 5, 2, shape), NONE, 0));
  GIVES(FDL_ERROR_WRONG_TYPE, "the batch is float32, but the input is declared int32",
        feed(pipeline, "x", dense_desc(data, FDL_FLOAT32, 1, 2, shape), NONE, 0));
  GIVES(INVALID, "the layout 'HW' names 2 axes, but the samples have 3",
        feed(pipeline, "x", dense_desc(data, FDL_INT32, 1, 3, shape), NONE, 0));
  GIVES(INVALID, "contradict", feed(pipeline, "x", good, NONE, FDL_FEED_SYNC | FDL_FEED_NO_COPY));
  GIVES(INVALID, "'flags'", feed(pipeline, "x", good, NONE, 64));
  GIVES(INVALID, "'stream' is -2", feed(pipeline, "x", good, -2, 0));
  GIVES(INVALID, "not aligned for int32",
        feed(pipeline, "x", dense_desc((const char*)data + 1, FDL_INT32, 1, 2, shape), NONE,
             FDL_FEED_NO_COPY));
  GIVES(INVALID, "pointer is null",
        feed(pipeline, "x", dense_desc(NULL, FDL_INT32, 1, 2, shape), NONE, 0));
  GIVES(INVALID, "negative extent",
        feed(pipeline, "x", dense_desc(data, FDL_INT32, 1, 2, (int64_t[]){1, -1}), NONE, 0));
  GIVES(INVALID, "too large",
        feed(pipeline, "x", dense_desc(data, FDL_INT32, 1, 2, (int64_t[]){INT64_MAX, 4}), NONE, 0));
  fdl_batch_desc bad = good;
  bad.layout = "WH";
  GIVES(INVALID, "has the layout 'WH', but the input is declared 'HW'",
        feed(pipeline, "x", bad, NONE, 0));
  bad.layout = "HWC";
  GIVES(INVALID, "the layout 'HWC' names 3 axes, but the samples have 2",
        feed(pipeline, "x", bad, NONE, 0));
  bad = good;
  bad.device = FDL_DEVICE_GPU;
  GIVES(INVALID, "declared as device memory, but is in pageable host memory",
        feed(pipeline, "x", bad, NONE, 0));

  fdl_batch* batch = run_one(pipeline);
  fdl_outputs* outputs = NULL;
  int32_t target[2] = {0};
  assert_string_equal(batch_props(batch).layout, "HW");
  GIVES(INVALID, "the destination has 7 bytes, but the batch needs 8",
        fdl_batch_copy_to(batch, target, 7, FDL_DEVICE_CPU, NONE, 0));
  GIVES(INVALID, "declared as device memory",
        fdl_batch_copy_to(batch, target, 8, FDL_DEVICE_GPU, NONE, 0));
  assert_int_equal(target[0], 0);
  expect_bytes(batch, data, 8);
  GIVES(FDL_NO_DATA, "input 'x' has not been fed", fdl_pipeline_run(pipeline, -1, &outputs));
  fdl_pipeline_release(pipeline);
}

static void a_pitch_smaller_than_a_row_is_refused_unless_it_is_0_or_meant(void** state) {
  fdl_pipeline* pipeline = echo(device_of(state), "", "");
  const int16_t data[] = {0, 1, 2, 3, 4, 5};
  const int64_t shape[] = {2, 3};
  fdl_batch_desc desc = dense_desc(data, FDL_INT16, 1, 2, shape);
  desc.strides = (const int64_t[]){4, 2};
  GIVES(INVALID, "a stride of 4 bytes for axis 0", feed(pipeline, "x", desc, NONE, 0));
  desc.may_overlap = 1;
  OK(feed(pipeline, "x", desc, NONE, 0));
  expect_bytes(run_one(pipeline), (int16_t[]){0, 1, 2, 2, 3, 4}, sizeof data);

  desc.may_overlap = 0;
  desc.strides = (const int64_t[]){3, 1}; /* In elements, by mistake. */
  GIVES(INVALID, "Strides are in bytes", feed(pipeline, "x", desc, NONE, 0));
  desc.strides = (const int64_t[]){0, 2};
  OK(feed(pipeline, "x", desc, NONE, 0));
  expect_bytes(run_one(pipeline), (int16_t[]){0, 1, 2, 0, 1, 2}, sizeof data);
  desc.strides = (const int64_t[]){2, 4};
  OK(feed(pipeline, "x", desc, NONE, 0));
  expect_bytes(run_one(pipeline), (int16_t[]){0, 2, 4, 1, 3, 5}, sizeof data);
  fdl_pipeline_release(pipeline);
}

static void a_pointer_must_be_where_it_is_declared(void** state) {
  (void)state;
  need_gpu();
  uint8_t* device = counting_bytes(DEVICE);
  uint8_t* pinned = counting_bytes(PINNED);
  fdl_batch* batch = NULL;
  fdl_batch_desc desc = dense_desc(device, FDL_UINT8, 2, 0, NULL);
  desc.device = FDL_DEVICE_CPU;
  GIVES(INVALID, "declared as host memory, but is on GPU 0",
        fdl_batch_wrap(&desc, NONE, NULL, NULL, &batch));
  desc.data = pinned;
  desc.device = FDL_DEVICE_GPU;
  GIVES(INVALID, "is in pinned host memory", fdl_batch_wrap(&desc, NONE, NULL, NULL, &batch));
  desc.data = NULL;
  desc.samples = (const void*[]){device, pinned};
  desc.device = FDL_DEVICE_AUTO;
  GIVES(INVALID, "but the samples before it are on GPU 0",
        fdl_batch_wrap(&desc, NONE, NULL, NULL, &batch));
  deallocate(DEVICE, device);
  deallocate(PINNED, pinned);
}

static void the_queue_is_bounded_ordered_and_drains_to_its_end(void** state) {
  fdl_pipeline* pipeline = echo(device_of(state), "", "input_queue_depth=6");
  for (int i = 0; i < 6; ++i) OK(feed_number(pipeline, "x", i, i == 2 ? FDL_FEED_LAST : 0));
  sleep_ms(20); /* However far the lanes get. */
  GIVES(FDL_QUEUE_FULL, "input 'x': the queue is full: 6", feed_number(pipeline, "x", 99, 0));
  expect_words(run_one(pipeline), 0);
  OK(feed_number(pipeline, "x", 6, 0));
  OK(fdl_pipeline_end_input(pipeline, "x"));
  GIVES(INVALID, "has been ended", feed_number(pipeline, "x", 7, 0));

  fdl_outputs* outputs = NULL;
  for (int i = 1; i <= 6; ++i) {
    outputs = run(pipeline);
    assert_int_equal(outputs_props(outputs).last_in_epoch, i == 2);
    assert_int_equal(outputs_props(outputs).epoch, i > 2);
    assert_int_equal(outputs_props(outputs).step, i > 2 ? i - 3 : i);
    expect_words(output(outputs, 0), i);
    fdl_outputs_release(outputs);
  }
  GIVES(FDL_END, "input 'x' has ended", fdl_pipeline_run(pipeline, -1, &outputs));
  GIVES(FDL_END, "", fdl_pipeline_run(pipeline, 0, &outputs));
  fdl_pipeline_release(pipeline);
}

static void an_iteration_needs_all_its_inputs_in_one_size(void** state) {
  fdl_graph* graph = new_graph();
  const fdl_value values[] = {
      add(graph, "external_source", 0, "name=a device=%s", device_of(state)),
      add(graph, "external_source", 0, "name=b blocking=1")};
  fdl_pipeline* pipeline = build(graph, values, 2, "batch_size=4");
  assert_string_equal(pipeline_props(pipeline).input_names[1], "b");
  assert_int_equal(pipeline_props(pipeline).num_steps, -1);
  fdl_outputs* outputs = NULL;
  GIVES(FDL_NO_DATA, "'a'", fdl_pipeline_run(pipeline, -1, &outputs));
  OK(feed_number(pipeline, "a", 1, 0));
  OK(feed_number(pipeline, "a", 2, 0));
  GIVES(FDL_TIMEOUT, "within 5 ms", fdl_pipeline_run(pipeline, 5, &outputs));
  OK(feed(pipeline, "b", dense_desc((int32_t[]){1, 1}, FDL_INT32, 2, 0, NULL), NONE, 0));
  OK(feed_number(pipeline, "b", 20, 0));
  GIVES(INVALID, "input 'b' was fed 2 samples, but input 'a' was fed 1",
        fdl_pipeline_run(pipeline, -1, &outputs));

  OK(fdl_pipeline_run(pipeline, 60000, &outputs));
  expect_words(output(outputs, 0), 2);
  expect_words(output(outputs, 1), 20);
  fdl_outputs_release(outputs);

  OK(feed_number(pipeline, "a", 3, 0));
  OK(fdl_pipeline_set_epoch(pipeline, 5));
  GIVES(FDL_NO_DATA, "'a'", fdl_pipeline_run(pipeline, -1, &outputs));
  assert_int_equal(pipeline_props(pipeline).epoch, 5);
  OK(fdl_pipeline_cancel(pipeline));
  GIVES(FDL_CANCELLED, "", feed_number(pipeline, "a", 4, 0));
  fdl_pipeline_release(pipeline);
}

static void a_blocking_feed_does_not_wait_in_vain(void** state) {
  (void)state;
  fdl_graph* graph = new_graph();
  const fdl_value values[] = {add(graph, "external_source", 0, "name=a blocking=1"),
                              add(graph, "external_source", 0, "name=b blocking=1")};
  fdl_pipeline* pipeline = build(graph, values, 2, "batch_size=1 input_queue_depth=1");
  OK(feed_number(pipeline, "b", 1, 0));
  GIVES(FDL_QUEUE_FULL, "'b'", feed_number(pipeline, "b", 2, FDL_FEED_NO_WAIT));
  OK(fdl_pipeline_end_input(pipeline, "a"));
  GIVES(FDL_END, "input 'a' has ended", feed_number(pipeline, "b", 2, 0));
  fdl_pipeline_release(pipeline);
}

/* Work that `run` does itself cannot be broken off. */
static void with_a_timeout_a_larger_feed_is_left_to_a_lane(void** state) {
  (void)state;
  fdl_pipeline* pipeline = echo("cpu", "no_copy=1", "");
  const int64_t count = 1 << 20;
  int32_t* words = calloc(count, sizeof *words);
  /* Who does the small ones depends on timing, so it goes on until the caller has done some. */
  for (int round = 0; round < 20 || statistic(pipeline, "iterations_on_caller") == 0; ++round) {
    assert_true(round < 5000);
    for (int i = 0; i < 10; ++i) {
      OK(feed(pipeline, "x", dense_desc(words, FDL_INT32, 1, 0, NULL), NONE, 0));
      fdl_outputs_release(run(pipeline));
    }
    const double before = statistic(pipeline, "iterations_on_caller");
    fdl_outputs* outputs = NULL;
    OK(feed(pipeline, "x", dense_desc(words, FDL_INT32, 1, 1, &count), NONE, 0));
    OK(fdl_pipeline_run(pipeline, 60000, &outputs));
    fdl_outputs_release(outputs);
    assert_int_equal(statistic(pipeline, "iterations_on_caller"), before);
  }
  fdl_pipeline_release(pipeline);
  free(words);
}

static void each_output_owns_its_memory(void** state) {
  const char* device = device_of(state);
  fdl_graph* graph = new_graph();
  const fdl_value x = add(graph, "external_source", 0, "name=x no_copy=1 device=%s", device);
  const fdl_value twice = add(graph, "cast", x, "dtype=uint32");
  fdl_pipeline* pipeline = build(graph, (fdl_value[]){x, twice, twice}, 3, "batch_size=1");

  fdl_batch_desc desc = dense_desc(NULL, FDL_INT32, 1, 0, NULL);
  desc.device = strcmp(device, "gpu") == 0 ? FDL_DEVICE_GPU : FDL_DEVICE_CPU;
  fdl_batch* source = NULL;
  OK(fdl_batch_create(&desc, &source));
  const int32_t seven = 7;
  fdl_batch* value = wrap(dense_desc(&seven, FDL_INT32, 1, 0, NULL), NULL);
  OK(fdl_batch_copy_to(value, sample_props(source, 0).data, 4, desc.device, NONE, 0));
  fdl_batch_release(value);
  OK(fdl_pipeline_set_external_input(pipeline, "x", source, NONE, 0));

  fdl_outputs* outputs = run(pipeline);
  fdl_pipeline_release(pipeline);
  fdl_batch* batches[] = {output(outputs, 0), output(outputs, 1), output(outputs, 2), source};
  fdl_outputs_release(outputs);
  for (int i = 0; i < 4; ++i) {
    for (int j = 0; j < i; ++j)
      assert_ptr_not_equal(batch_props(batches[i]).data, batch_props(batches[j]).data);
  }
  for (int i = 0; i < 4; ++i) expect_words(batches[i], 7);
}

static void a_copied_feed_is_given_back_at_once_and_a_borrowed_one_after_its_iteration(
    void** state) {
  fdl_pipeline* pipeline = echo(device_of(state), "", "");
  int32_t number = 1;
  int releases = 0;
  fdl_batch* batch = wrap(dense_desc(&number, FDL_INT32, 1, 0, NULL), &releases);
  OK(fdl_pipeline_set_external_input(pipeline, "x", batch, NONE, 0));
  assert_int_equal(releases, 0);
  fdl_batch_release(batch);
  assert_int_equal(releases, 1);
  number = 2;
  expect_words(run_one(pipeline), 1);

  batch = wrap(dense_desc(&number, FDL_INT32, 1, 0, NULL), &releases);
  OK(fdl_pipeline_set_external_input(pipeline, "x", batch, NONE, FDL_FEED_NO_COPY));
  fdl_batch_release(batch);
  batch = run_one(pipeline);
  assert_int_equal(releases, 2);
  number = 3;
  expect_words(batch, 2);
  fdl_pipeline_release(pipeline);
  assert_int_equal(releases, 2);
}

static void data_moves_both_ways_inside_a_graph(void** state) {
  (void)state;
  Rig rig = new_rig("gpu", DEVICE, WORDS);
  fdl_graph* graph = new_graph();
  fdl_value values[4];
  values[0] =
      add(graph, "copy", add(graph, "external_source", 0, "name=x device=gpu"), "device=cpu");
  values[1] = add(graph, "cast", values[0], "dtype=float64");
  values[1] = add(graph, "cast", add(graph, "copy", values[1], "device=gpu"), "dtype=int32");
  values[2] = add(graph, "cast", values[1], "dtype=uint32 host_fallback=1");
  values[3] = add(graph, "cast", values[2], "dtype=int32 device=cpu");
  fdl_pipeline* pipeline = build(graph, values, 4, "batch_size=1");

  gpu_delay(rig.stream, SLOW_MS);
  gpu_fill(rig.stream, rig.words, WORDS, 5);
  OK(feed(pipeline, "x", rig_desc(&rig), (fdl_stream)rig.stream, 0));
  fdl_outputs* outputs = run(pipeline);
  for (int i = 0; i < 4; ++i) {
    fdl_batch* batch = output(outputs, i);
    assert_int_equal(batch_props(batch).device, i % 3 == 0 ? FDL_DEVICE_CPU : FDL_DEVICE_GPU);
    expect_words(batch, 5);
  }
  /* The last cast takes the host fallback's result from where that was computed. */
  assert_int_equal(statistic(pipeline, "device_to_host"), 2 * WORDS * 4);
  fdl_outputs_release(outputs);
  fdl_pipeline_release(pipeline);
  free_rig(&rig);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      ON_BOTH_DEVICES(every_arrangement_arrives_packed),
      ON_BOTH_DEVICES(bad_feeds_leave_the_queue_intact),
      ON_BOTH_DEVICES(a_pitch_smaller_than_a_row_is_refused_unless_it_is_0_or_meant),
      cmocka_unit_test(a_pointer_must_be_where_it_is_declared),
      ON_BOTH_DEVICES(the_queue_is_bounded_ordered_and_drains_to_its_end),
      ON_BOTH_DEVICES(an_iteration_needs_all_its_inputs_in_one_size),
      cmocka_unit_test(a_blocking_feed_does_not_wait_in_vain),
      cmocka_unit_test(with_a_timeout_a_larger_feed_is_left_to_a_lane),
      ON_BOTH_DEVICES(each_output_owns_its_memory),
      ON_BOTH_DEVICES(a_copied_feed_is_given_back_at_once_and_a_borrowed_one_after_its_iteration),
      cmocka_unit_test(data_moves_both_ways_inside_a_graph),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
