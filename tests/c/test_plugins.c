/* A plug-in's operators and readers at work: the sample's, and those of tests/c/plugins. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "calls.h"
#include "gpu_support.h"
#include "plugin_support.h"
#include "plugins/probes.h"

static fdl_op_context context_of_size(int64_t batch_size) {
  fdl_op_context context = FDL_OP_CONTEXT_INIT;
  context.batch_size = batch_size;
  return context;
}

static int64_t count_of(int which) {
  const fdl_op_context context = context_of_size(1);
  fdl_batch* batch = call("test.counts", NULL, &context, "");
  const int64_t count = ((int64_t*)sample_props(batch, 0).data)[which];
  fdl_batch_release(batch);
  return count;
}

/* ---- The sample ---- */

static void the_samples_noise_follows_the_draws_of_random_uniform(void** state) {
  const char* device = device_of(state);
  enum { MOST_PIXELS = 100 * 90 }; /* More than one round of the kernel's loop. */
  const int64_t shapes[][3] = {{100, 90, 3}, {0, 4, 3}, {7, 5, 1}, {9, 9, 4}};
  const double amounts[] = {0.3, 0.5, 1, 0};
  static uint8_t pixels[4 * MOST_PIXELS];
  static uint8_t expected[sizeof pixels];
  const fdl_op_context context = context_of_size(4);
  fdl_batch* drawn =
      call("random.uniform", NULL, &context, "seed=5 range=0,1 shape=9000 dtype=float64");
  size_t size = 0;
  for (int i = 0; i < 4; ++i) {
    const double* draws = sample_props(drawn, i).data;
    for (int64_t k = 0; k < shapes[i][0] * shapes[i][1] * shapes[i][2]; ++k, ++size) {
      const double draw = draws[k / shapes[i][2]];
      pixels[size] = 1 + size % 250;
      expected[size] = draw >= amounts[i] ? pixels[size] : draw < amounts[i] / 2 ? 0 : 255;
    }
  }
  fdl_batch_release(drawn);
  fdl_batch_desc images = dense_desc(pixels, FDL_UINT8, 4, 3, shapes[0]);
  images.same_shape = 0;

  for (int fallback = 0; fallback < 2; ++fallback) {
    fdl_graph* graph = new_graph();
    const fdl_value inputs[] = {add(graph, "external_source", 0, "name=x"),
                                add(graph, "external_source", 0, "name=a")};
    const fdl_value value =
        add_with(graph, "sample.salt_and_pepper", inputs, 2, "amount",
                 args_of("seed=5 device=%s host_fallback=%d", device, fallback));
    fdl_pipeline* pipeline = build(graph, &value, 1, "batch_size=4");
    OK(feed(pipeline, "x", images, FDL_STREAM_NONE, 0));
    OK(feed(pipeline, "a", dense_desc(amounts, FDL_FLOAT64, 4, 0, NULL), FDL_STREAM_NONE, 0));
    fdl_batch* batch = run_one(pipeline);
    assert_int_equal(batch_props(batch).device, device[0] == 'g' ? FDL_DEVICE_GPU : FDL_DEVICE_CPU);
    assert_string_equal(batch_props(batch).layout, "HWC");
    assert_memory_equal(sample_props(batch, 2).shape, shapes[2], sizeof shapes[2]);
    expect_bytes(batch, expected, size);
    assert_int_equal(pipeline_props(pipeline).num_warnings, 0);
    fdl_pipeline_release(pipeline);
  }

  char args[64];
  snprintf(args, sizeof args, "device=%s", device);
  fdl_batch* results[2];
  images.layout = "CHW";
  fdl_batch* planar = wrap(images, NULL);
  GIVES(INVALID, "sample.salt_and_pepper: the layout is CHW, expected HWC",
        try_call("sample.salt_and_pepper", planar, NULL, results, args));
  fdl_batch_release(planar);
  images.layout = NULL;
  images.num_samples = 0;
  expect_bytes(call("sample.salt_and_pepper", wrap(images, NULL), NULL, args), "", 0);
}

static fdl_graph* lines_graph(const char* path, const char* args) {
  fdl_graph* graph = new_graph();
  fdl_value outputs[2];
  OK(try_add(graph, "sample.lines", 0, outputs, "name=Lines path=%s %s", path, args));
  OK(fdl_graph_set_outputs(graph, outputs, NULL, 2));
  return graph;
}

static void the_samples_reader_gives_lines_and_skips_bad_ones(void** state) {
  char args[64];
  snprintf(args, sizeof args, "device=%s", device_of(state));
  static const char TEXT[] = "\xEF\xBB\xBFone\r\n\nb\0d\nlast";
  const char* path = scratch("lines.txt");
  write_file(path, TEXT, sizeof TEXT - 1);
  fdl_pipeline* pipeline = pipeline_of(lines_graph(path, args), "on_error=skip");
  fdl_outputs* outputs = run(pipeline);
  fdl_batch* text = output(outputs, 0);
  assert_int_equal(sample_props(text, 1).num_bytes, 0);
  assert_string_equal(sample_props(text, 2).origin, "line 4");
  expect_bytes(text, "onelast", 7);
  EXPECT_INTS(output(outputs, 1), 1, 2, 4);
  fdl_outputs_release(outputs);
  fdl_pipeline_release(pipeline);

  pipeline = pipeline_of(lines_graph(path, args), "");
  GIVES(FDL_ERROR_BAD_DATA, "sample.lines 'Lines': sample 2 (line 3): it has a zero byte",
        fdl_pipeline_run(pipeline, FDL_WAIT_FOREVER, &outputs));
  fdl_pipeline_release(pipeline);

  fdl_graph* graph = lines_graph(scratch("missing.txt"), args);
  GIVES(FDL_ERROR_NOT_FOUND, "'Lines': cannot read '",
        try_create(graph, &pipeline, "batch_size=4"));
  write_text(scratch("missing.txt"), "");
  GIVES(FDL_ERROR_NOT_FOUND, "'Lines': the data set has no samples",
        try_create(graph, &pipeline, "batch_size=4"));
  assert_int_equal(remove(scratch("missing.txt")), 0);
  fdl_graph_release(graph);
}

static const char* write_lines(const char* name, int count, char letter) {
  static char text[16384];
  for (int i = 0; i < count; ++i) sprintf(text + 6 * i, "%c%04d\n", letter, i);
  const char* path = scratch("%s", name);
  write_text(path, text);
  return path;
}

static void a_checkpoint_resumes_a_stored_graph_and_knows_its_data_set(void** state) {
  (void)state;
  fdl_graph* graph = lines_graph(write_lines("here.txt", 2000, 'a'), "random_shuffle=1");
  const char* json = NULL;
  OK(fdl_graph_to_json(graph, &json));
  fdl_graph* stored = NULL;
  OK(fdl_graph_from_json(json, &stored));
  fdl_pipeline* first = pipeline_of(graph, "seed=3");
  assert_int_equal(pipeline_props(first).num_samples, 2000);
  fdl_outputs_release(run(first));
  OK(fdl_pipeline_checkpoint(first, &json));
  char* checkpoint = strdup(json);

  fdl_pipeline* second = NULL;
  OK(try_create(stored, &second, "batch_size=4 Lines.path=%s",
                write_lines("moved.txt", 2000, 'a')));
  OK(fdl_pipeline_restore(second, checkpoint));
  for (int step = 0; step < 3; ++step) assert_same_outputs(run(first), run(second));
  fdl_pipeline_release(second);
  OK(try_create(stored, &second, "batch_size=4 Lines.path=%s",
                write_lines("other.txt", 2000, 'b')));
  GIVES(INVALID, "the checkpoint is of another data set", fdl_pipeline_restore(second, checkpoint));
  fdl_pipeline_release(second);
  fdl_pipeline_release(first);
  fdl_graph_release(stored);
  free(checkpoint);
}

/* ---- Readers ---- */

static void a_reader_is_sharded_named_and_closed(void** state) {
  (void)state;
  fdl_graph* graph = range_through("test.copy", "cpu", "");
  fdl_pipeline* pipeline = NULL;
  OK(try_create(graph, &pipeline, "batch_size=4 Range.shard_id=1 Range.num_shards=2 %s",
                "Range.name_width=300 Range.passed_over=2"));
  const fdl_pipeline_props props = pipeline_props(pipeline);
  assert_int_equal(props.num_classes, 2);
  assert_string_equal(props.class_names[1], "odd");
  assert_int_equal(props.num_warnings, 1);
  assert_string_equal(props.warnings[0], "test.range 'Range': entry 0 was passed over");
  fdl_batch* batch = run_one(pipeline);
  assert_int_equal(strlen(sample_props(batch, 3).origin), 301);
  assert_string_equal(sample_props(batch, 3).origin + 299, "07");
  EXPECT_INTS(batch, 1, 3, 5, 7);
  assert_int_equal(count_of(SETS_OPEN), 1);
  const char* json = NULL;
  OK(fdl_pipeline_checkpoint(pipeline, &json));
  char* checkpoint = strdup(json);
  fdl_pipeline_release(pipeline);

  OK(try_create(graph, &pipeline, "batch_size=4"));
  GIVES(INVALID, "the samples' names", fdl_pipeline_restore(pipeline, checkpoint));
  fdl_pipeline_release(pipeline);
  GIVES(FDL_ERROR_USER_CODE, "the plug-in's data set has -1 samples, expected 1 to 2^48",
        try_create(graph, &pipeline, "batch_size=4 Range.size=-1"));
  assert_int_equal(count_of(SETS_OPEN), 0);
  fdl_graph_release(graph);
  free(checkpoint);
}

/* ---- Modes ---- */

static void debug_mode_and_eager_calls_give_what_a_graph_gives(void** state) {
  const char* device = device_of(state);
  char copy_args[64];
  char draw_args[64];
  const char* range_args = "size=10 bad=6 random_shuffle=1";
  snprintf(copy_args, sizeof copy_args, "device=%s", device);
  snprintf(draw_args, sizeof draw_args, "device=%s count=300", device);
  fdl_graph* graph = new_graph();
  fdl_value values[2];
  values[0] = add(graph, "test.copy", add(graph, "test.range", 0, range_args), copy_args);
  values[1] = add(graph, "test.draws", 0, draw_args);
  fdl_pipeline* pipeline = build(graph, values, 2, "batch_size=4 seed=9 on_error=skip");
  fdl_op_context in_step = FDL_OP_CONTEXT_INIT;
  in_step.pipeline = pipeline_of(new_graph(), "seed=9 on_error=skip debug=1");

  int64_t skipped = 0;
  for (int step = 0; step < 6; ++step) {
    fdl_outputs* outputs = NULL;
    while (fdl_pipeline_run(in_step.pipeline, FDL_WAIT_FOREVER, &outputs) == FDL_STEP_DUE) {
      fdl_batch* results[2];
      results[0] = call("test.range", NULL, &in_step, range_args);
      results[0] = call("test.copy", results[0], &in_step, copy_args);
      results[1] = call("test.draws", NULL, &in_step, draw_args);
      OK(fdl_pipeline_end_step(in_step.pipeline, (const fdl_batch* const*)results, NULL, 2));
      fdl_batch_release(results[0]);
      fdl_batch_release(results[1]);
    }
    const fdl_outputs_props props = outputs_props(outputs);
    skipped += props.num_skipped;
    if (props.num_skipped == 0 && props.num_places == 4) {
      fdl_op_context eager = context_of_size(4);
      eager.seed = 9;
      eager.epoch = props.epoch;
      eager.step = props.step;
      fdl_batch* indices = call("test.range", NULL, &eager, range_args);
      assert_same_batches(call("test.copy", indices, &eager, copy_args), output(outputs, 0));
      fdl_batch* draws = call("random.uniform", NULL, &eager, "range=0,1 shape=300 dtype=float64");
      expect_bytes(output(outputs, 1), batch_props(draws).data, batch_props(draws).num_bytes);
      fdl_batch_release(draws);
    }
    assert_same_outputs(outputs, run(pipeline));
  }
  assert_int_equal(skipped, 2);
  fdl_pipeline_release(in_step.pipeline);
  fdl_pipeline_release(pipeline);
}

static void cpu_code_runs_behind_the_host_fallback(void** state) {
  (void)state;
  need_gpu();
  fdl_graph* graph = new_graph();
  fdl_value value = add(graph, "test.range", 0, "size=8 device=gpu");
  value = add(graph, "test.cpu_only", value, "");
  fdl_pipeline* pipeline = build(graph, &value, 1, "batch_size=4");
  fdl_batch* batch = run_one(pipeline);
  assert_int_equal(batch_props(batch).device, FDL_DEVICE_GPU);
  EXPECT_INTS(batch, 0, 1, 2, 3);
  assert_non_null(strstr(pipeline_props(pipeline).warnings[0], "it has no GPU code"));
  fdl_pipeline_release(pipeline);
}

static void gpu_code_alone_is_refused_on_the_cpu(void** state) {
  (void)state;
  const char* refusal = "it has only GPU code, so it cannot run on the CPU";
  fdl_pipeline* pipeline = NULL;
  fdl_graph* graph = range_through("test.gpu_only", "cpu", "");
  GIVES(INVALID, refusal, try_create(graph, &pipeline, "batch_size=4"));
  GIVES(INVALID, "test.gpu_only 'it': it has only GPU code, so it has no host_fallback",
        try_create(graph, &pipeline, "batch_size=4 it.device=gpu it.host_fallback=1"));
  fdl_graph_release(graph);
  fdl_batch* results[2];
  fdl_batch* input = wrap(dense_desc((int64_t[]){5}, FDL_INT64, 1, 0, NULL), NULL);
  GIVES(INVALID, refusal, try_call("test.gpu_only", input, NULL, results, ""));
  fdl_batch_release(input);
}

static void kernels_are_loaded_when_the_pipeline_is_built(void** state) {
  (void)state;
  need_gpu();
  const int64_t before = count_of(KERNEL_LOADS);
  fdl_pipeline_release(pipeline_of(range_through("test.copy", "gpu", "host_fallback=1"), ""));
  assert_int_equal(count_of(KERNEL_LOADS), before);

  /* This is the first launch of the sample's kernel, which must not wait for the busy stream. */
  gpu_prepare();
  fdl_graph* graph = new_graph();
  fdl_value value = add(graph, "external_source", 0, "name=x");
  value = add(graph, "sample.salt_and_pepper", value, "device=gpu amount=0");
  value = add(graph, "test.copy", value, "");
  value = add(graph, "test.gpu_only", value, "");
  fdl_pipeline* pipeline = build(graph, &value, 1, "batch_size=1");
  assert_int_equal(count_of(KERNEL_LOADS), before + 1);
  cudaStream_t busy = gpu_new_stream();
  gpu_delay(busy, 2000);
  OK(feed(pipeline, "x", dense_desc("abc", FDL_UINT8, 1, 3, (int64_t[]){1, 1, 3}), FDL_STREAM_NONE,
          0));
  expect_bytes(run_one(pipeline), "abc", 3);
  assert_true(gpu_is_busy(busy) || under_wrapper("compute-sanitizer"));
  CUDA(cudaStreamSynchronize(busy));
  CUDA(cudaStreamDestroy(busy));
  fdl_pipeline_release(pipeline);
}

/* ---- Arguments, inputs and outputs ---- */

static void arguments_arrive_as_constants_and_per_sample(void** state) {
  (void)state;
  const fdl_op_context two = context_of_size(2);
  fdl_batch* results[2];
  OK(try_call("test.arguments", NULL, &two, results, ""));
  expect_bytes(results[0], "", 0);
  assert_string_equal(batch_props(results[1]).layout, "X");
  EXPECT_INTS(results[1], 9007199254740993, FDL_FLOAT32, 'r', 9007199254740993, FDL_FLOAT32, 'r');
  OK(try_call("test.arguments", NULL, &two, results,
              "numbers=1.5,2 big=-4 type=int8 words=red,green"));
  expect_bytes(results[0], (double[]){1.5, 2, 1.5, 2}, 4 * sizeof(double));
  EXPECT_INTS(results[1], -4, FDL_INT8, 'G', -4, FDL_INT8, 'G');

  float numbers[] = {1, 2, 3, 4};
  fdl_batch_desc ragged = dense_desc(numbers, FDL_FLOAT32, 3, 1, (int64_t[]){1, 0, 3});
  ragged.same_shape = 0;
  const fdl_batch* input = wrap(ragged, NULL);
  const char* name = "numbers";
  fdl_op* op = NULL;
  OK(fdl_op_create("test.arguments", NULL, &name, 1, &op));
  OK(fdl_op_run(op, &input, 1, NULL, results, 1, NULL));
  assert_int_equal(sample_props(results[0], 2).shape[0], 3);
  expect_bytes(results[0], (double[]){1, 2, 3, 4}, 4 * sizeof(double));
  numbers[2] = 101;
  GIVES(INVALID, "test.arguments: sample 2: argument 'numbers' is 101, expected at most 100",
        fdl_op_run(op, &input, 1, NULL, results, 1, NULL));
  fdl_op_release(op);
  fdl_batch_release((fdl_batch*)input);

  fdl_args* unlucky = args_of("big=13");
  GIVES(INVALID, "test.arguments: 'numbers' and 13 do not go together",
        fdl_op_create("test.arguments", unlucky, &name, 1, &op));
  OK(fdl_op_create("test.arguments", unlucky, NULL, 0, &op));
  fdl_op_release(op);
  fdl_args_release(unlucky);
}

static void inputs_and_outputs_may_repeat(void** state) {
  (void)state;
  const int64_t words[] = {10, 11, 12};
  const fdl_batch* inputs[3];
  for (int i = 0; i < 3; ++i) inputs[i] = wrap(dense_desc(&words[i], FDL_INT64, 1, 0, NULL), NULL);
  fdl_op* op = NULL;
  fdl_args* args = args_of("which=2,0,0,1");
  OK(fdl_op_create("test.pick", args, NULL, 3, &op));
  fdl_batch* results[4];
  int64_t count = 0;
  OK(fdl_op_run(op, inputs, 3, NULL, results, 4, &count));
  assert_int_equal(count, 4);
  for (int i = 0; i < 4; ++i) EXPECT_INTS(results[i], (int64_t[]){12, 10, 10, 11}[i]);
  for (int i = 0; i < 3; ++i) fdl_batch_release((fdl_batch*)inputs[i]);
  fdl_args_release(args);
  fdl_op_release(op);
}

/* ---- States ---- */

static void each_lane_has_a_state_of_its_own(void** state) {
  const char* device = device_of(state);
  const int64_t before = count_of(STATES_MADE);
  fdl_graph* graph = new_graph();
  fdl_value value = add(graph, "random.uniform", 0, "");
  value = add(graph, "test.stateful", value, "device=%s milliseconds=20", device);
  fdl_pipeline* pipeline = build(graph, &value, 1, "batch_size=1 prefetch_queue_depth=3");
  for (int step = 0; step < 24; ++step) fdl_outputs_release(run(pipeline));
  assert_int_in_range(count_of(STATES_MADE) - before, 2, 3);
  fdl_pipeline_release(pipeline);
  assert_int_equal(count_of(STATES_ALIVE), 0);

  pipeline = pipeline_of(range_through("test.stateful", device, "fail=1"), "");
  for (int step = 0; step < 6; ++step) {
    fdl_outputs* outputs = NULL;
    GIVES(FDL_ERROR_IO, "no state today", fdl_pipeline_run(pipeline, FDL_WAIT_FOREVER, &outputs));
  }
  fdl_pipeline_release(pipeline);
  assert_int_equal(count_of(STATES_ALIVE), 0);
}

static void eager_calls_keep_a_state_for_each_recent_stream(void** state) {
  (void)state;
  need_gpu();
  const int64_t before = count_of(STATES_MADE);
  fdl_op* op = new_op("test.stateful", 1, NULL, "device=gpu");
  const fdl_batch* input = wrap(dense_desc((int64_t[]){5}, FDL_INT64, 1, 0, NULL), NULL);
  for (int streams = 1; streams <= 70; ++streams) {
    cudaStream_t stream = gpu_new_stream();
    fdl_op_context context = FDL_OP_CONTEXT_INIT;
    context.stream = (fdl_stream)stream;
    for (int round = 0; round < 2; ++round) {
      fdl_batch* result = NULL;
      OK(fdl_op_run(op, &input, 1, &context, &result, 1, NULL));
      EXPECT_INTS(result, 5);
    }
    assert_int_equal(count_of(STATES_MADE) - before, streams);
    CUDA(cudaStreamDestroy(stream));
  }
  assert_int_equal(count_of(STATES_ALIVE), 64);
  fdl_op_release(op);
  fdl_batch_release((fdl_batch*)input);
  assert_int_equal(count_of(STATES_ALIVE), 0);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(kernels_are_loaded_when_the_pipeline_is_built), /* Before any launch. */
      ON_BOTH_DEVICES(the_samples_noise_follows_the_draws_of_random_uniform),
      ON_BOTH_DEVICES(the_samples_reader_gives_lines_and_skips_bad_ones),
      cmocka_unit_test(a_checkpoint_resumes_a_stored_graph_and_knows_its_data_set),
      cmocka_unit_test(a_reader_is_sharded_named_and_closed),
      ON_BOTH_DEVICES(debug_mode_and_eager_calls_give_what_a_graph_gives),
      cmocka_unit_test(cpu_code_runs_behind_the_host_fallback),
      cmocka_unit_test(gpu_code_alone_is_refused_on_the_cpu),
      cmocka_unit_test(arguments_arrive_as_constants_and_per_sample),
      cmocka_unit_test(inputs_and_outputs_may_repeat),
      ON_BOTH_DEVICES(each_lane_has_a_state_of_its_own),
      cmocka_unit_test(eager_calls_keep_a_state_for_each_recent_stream),
  };
  return cmocka_run_group_tests(tests, load_plugins, NULL);
}
