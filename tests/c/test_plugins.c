/* A plug-in's operators and readers at work: the sample's, and those of tests/c/plugins. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "calls.h"
#include "gpu_support.h"
#include "plugin_files.h"
#include "plugins/probes.h"

enum { USER_CODE = FDL_ERROR_USER_CODE };

static int load_plugins(void** state) {
  (void)state;
  return fdl_load_plugin(plugin_path("sample_plugin"), NULL) ||
         fdl_load_plugin(plugin_path("test_plugin"), NULL);
}

/* Compares the batch's bytes, and releases it. */
static void expect_bytes(fdl_batch* batch, const void* expected, size_t size) {
  assert_int_equal(batch_props(batch).num_bytes, size);
  void* found = fetch(batch);
  assert_memory_equal(found, expected, size);
  free(found);
  fdl_batch_release(batch);
}
#define EXPECT_INTS(batch, ...) \
  expect_bytes(batch, (int64_t[]){__VA_ARGS__}, sizeof((int64_t[]){__VA_ARGS__}))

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

/* Adds a node whose last input gives the argument `per_sample`. */
static fdl_value add_with(fdl_graph* graph, const char* op, const fdl_value* inputs, int count,
                          const char* per_sample, fdl_args* args) {
  const char* names[3] = {NULL};
  names[count - 1] = per_sample;
  fdl_value value = 0;
  OK(fdl_graph_add(graph, op, args, inputs, names, count, &value, 1, NULL));
  fdl_args_release(args);
  return value;
}

/* The indices of test.range through one more operator, four at a time. */
static fdl_graph* range_through(const char* op, const char* device, const char* args) {
  fdl_graph* graph = new_graph();
  fdl_value value = add(graph, "test.range", 0, "name=Range size=8");
  value = add(graph, op, value, "name=it device=%s %s", device, args);
  OK(fdl_graph_set_outputs(graph, &value, NULL, 1));
  return graph;
}

static fdl_pipeline* pipeline_of(fdl_graph* graph, const char* options) {
  fdl_pipeline* pipeline = NULL;
  OK(try_create(graph, &pipeline, "batch_size=4 %s", options));
  fdl_graph_release(graph);
  return pipeline;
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
  GIVES(USER_CODE, "the plug-in's data set has -1 samples, expected 1 to 2^48",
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

/* ---- Failures ---- */

enum { FINE, BAD, UNFIT, FATAL, ODD }; /* The verdicts of test.judge. */

static fdl_pipeline* judging(const char* device, int in_tasks, const char* options) {
  fdl_graph* graph = new_graph();
  const fdl_value indices = add(graph, "test.range", 0, "size=400");
  const fdl_value inputs[] = {indices, indices, add(graph, "external_source", 0, "name=v")};
  fdl_value value = add_with(graph, "test.judge", inputs, 3, "verdict",
                             args_of("name=J device=%s in_tasks=%d", device, in_tasks));
  value = add(graph, "test.copy", value, "");
  return build(graph, &value, 1, "batch_size=4 num_threads=2 %s", options);
}

static fdl_status judge(fdl_pipeline* pipeline, const int32_t verdicts[4], fdl_outputs** outputs) {
  OK(feed(pipeline, "v", dense_desc(verdicts, FDL_INT32, 4, 0, NULL), FDL_STREAM_NONE, 0));
  return fdl_pipeline_run(pipeline, FDL_WAIT_FOREVER, outputs);
}

static void samples_are_failed_skipped_and_warned_of(void** state) {
  const char* device = device_of(state);
  for (int in_tasks = 0; in_tasks < 2; ++in_tasks) {
    fdl_outputs* outputs = NULL;
    fdl_pipeline* pipeline = judging(device, in_tasks, "");
    GIVES(FDL_ERROR_BAD_DATA, "test.judge 'J': sample 1 (n1): it is rotten",
          judge(pipeline, (int32_t[]){FINE, BAD, FINE, BAD}, &outputs));
    OK(judge(pipeline, (int32_t[]){FINE, ODD, ODD, FINE}, &outputs));
    EXPECT_INTS(output(outputs, 0), 4, 5, 6, 7);
    fdl_outputs_release(outputs);
    assert_int_equal(pipeline_props(pipeline).num_warnings, 1);
    assert_non_null(strstr(pipeline_props(pipeline).warnings[0], "test.judge 'J': sample "));
    fdl_pipeline_release(pipeline);

    pipeline = judging(device, in_tasks, "on_error=skip");
    OK(judge(pipeline, (int32_t[]){FINE, BAD, FINE, FINE}, &outputs));
    EXPECT_INTS(output(outputs, 0), 0, 2, 3);
    fdl_skipped_props skipped = {.struct_size = sizeof skipped};
    OK(fdl_outputs_skipped(outputs, 0, &skipped));
    assert_string_equal(skipped.message, "test.judge 'J': sample 1 (n1): it is rotten");
    fdl_outputs_release(outputs);
    GIVES(INVALID, "sample 2 (n6): it is too short; skip_unfit=true skips",
          judge(pipeline, (int32_t[]){FINE, FINE, UNFIT, FINE}, &outputs));
    GIVES(FDL_ERROR_BAD_DATA,
          in_tasks ? "'J': sample 3 (n11): the table is broken" : "'J': the table is broken",
          judge(pipeline, (int32_t[]){BAD, FINE, FINE, FATAL}, &outputs));
    OK(judge(pipeline, (int32_t[]){BAD, BAD, BAD, BAD}, &outputs));
    expect_bytes(output(outputs, 0), "", 0);
    fdl_outputs_release(outputs);
    fdl_pipeline_release(pipeline);

    pipeline = judging(device, in_tasks, "on_error=skip skip_unfit=1");
    OK(judge(pipeline, (int32_t[]){UNFIT, FINE, BAD, FINE}, &outputs));
    EXPECT_INTS(output(outputs, 0), 1, 3);
    fdl_outputs_release(outputs);
    fdl_pipeline_release(pipeline);
  }
}

/* Skipping is on, as a plug-in's mistake must never pass for a bad sample. */
static void expect_misuse(const char* device, const char* how, fdl_status status,
                          const char* text) {
  char args[64];
  snprintf(args, sizeof args, "how=%s", how);
  fdl_pipeline* pipeline =
      pipeline_of(range_through("test.misuse", device, args), "on_error=skip skip_unfit=1");
  fdl_outputs* outputs = NULL;
  GIVES(status, text, fdl_pipeline_run(pipeline, FDL_WAIT_FOREVER, &outputs));
  assert_true(status == FDL_OK || strstr(fdl_last_error(), "test.misuse 'it': ") != NULL);
  fdl_outputs_release(outputs);
  fdl_pipeline_release(pipeline);
}

static const char* const MISUSES[][2] = {
    {"missing", "the plug-in did not make output 0 ('first')"},
    {"extra", "the plug-in makes output 2, but its schema has only 2"},
    {"twice", "the plug-in makes output 1 ('second') twice"},
    {"dtype", "output 0 ('first'): the dtype is 99, which is no fdl_dtype"},
    {"rank", "output 0 ('first'): the rank is 9, expected 0 to 8"},
    {"count", "'shapes' has 3 extents, expected 2, or as many for each of the 4 samples"},
    {"no_shapes", "'shapes' has 0 extents, expected 1"},
    {"negative", "output 0 ('first'), sample 1: the shape (-3) has a negative extent"},
    {"huge", "sample 0: the shape (4, 9223372036854775807) is too large"},
    {"layout", "output 0 ('first'): the layout 'HWC' names 3 axes, but the samples have 2"},
    {"like", "like something that is no view of this batch"},
    {"output_in_task", "sample 0 (n0): the plug-in makes an output in a task"},
    {"loop_in_task", "the plug-in starts a loop in a task"},
    {"other_sample", "the plug-in's task touches sample 1, which is not its own"},
    {"input", "the plug-in asks for input 1 among 1"},
    {"argument", "the plug-in asks for argument 'gain', which is not in its schema"},
    {"absent", "argument 'level', which was not given and has no default"},
    {"type", "the plug-in reads argument 'how' as a number, but its type is string"},
    {"index", "the plug-in reads value 1 of argument 'how', which has 1"},
    {"sample", "the plug-in asks for sample 4 among 4"},
    {"draw", "the plug-in draws, but its schema does not say \"random\""},
    {"fault", "with the fault 7, expected FDL_SAMPLE_BAD or FDL_SAMPLE_UNFIT: why"},
    {"status", "'it': too slow"},
    {"size", "the plug-in asks for -1 bytes of memory"},
    {"add", "operators are added in the init function, not in the code for a batch"}};

static void each_broken_rule_fails_the_step_by_name(void** state) {
  const char* device = device_of(state);
  expect_misuse(device, "none", FDL_OK, "");
  for (int i = 0; i < COUNT(MISUSES); ++i) {
    expect_misuse(device, MISUSES[i][0], USER_CODE, MISUSES[i][1]);
  }
  expect_misuse(device, "input_dtype", FDL_ERROR_WRONG_TYPE,
                "input 'data' is int64, expected uint8");
  expect_misuse(device, "input_rank", INVALID, "input 'data' has rank 0, expected 3");
  if (device[0] == 'c') {
    expect_misuse(device, "gpu_memory", USER_CODE, "CPU code asks for memory on the GPU");
  } else if (!under_wrapper("compute-sanitizer")) { /* It would report these launches. */
    expect_misuse(device, "launch", FDL_ERROR_CUDA, "CUDA failed to run the plug-in's code");
    expect_misuse(device, "raw_launch", FDL_ERROR_CUDA, "CUDA failed to run the plug-in's code");
    expect_misuse(device, "none", FDL_OK, "");
  }

  fdl_graph* graph = new_graph();
  const fdl_value input = add(graph, "test.range", 0, "size=8");
  fdl_value outputs[2];
  GIVES(USER_CODE, "test.misuse: there is no batch in check",
        try_add(graph, "test.misuse", input, outputs, "how=batch_in_check"));
  GIVES(USER_CODE, "check reads argument 'level', which may vary per sample",
        try_add(graph, "test.misuse", input, outputs, "how=per_sample_in_check level=1"));
  fdl_graph_release(graph);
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
      ON_BOTH_DEVICES(samples_are_failed_skipped_and_warned_of),
      ON_BOTH_DEVICES(each_broken_rule_fails_the_step_by_name),
      ON_BOTH_DEVICES(each_lane_has_a_state_of_its_own),
      cmocka_unit_test(eager_calls_keep_a_state_for_each_recent_stream),
  };
  return cmocka_run_group_tests(tests, load_plugins, NULL);
}
