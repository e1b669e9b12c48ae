/* Building graphs, their JSON form, and what is refused on the way. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "calls.h"
#include "photos.h"

static void bad_nodes_are_refused_by_name_and_leave_the_graph_usable(void** state) {
  (void)state;
  fdl_graph* graph = new_graph();
  fdl_value out[2];
  const fdl_value x = add(graph, "external_source", 0, "name=x");
  GIVES(INVALID, "unknown operator 'rezise' (did you mean 'resize'?)",
        try_add(graph, "rezise", x, out, ""));
  GIVES(INVALID, "flip: unknown argument 'horisontal' (did you mean 'horizontal'?)",
        try_add(graph, "flip", x, out, "horisontal=1"));
  GIVES(FDL_ERROR_WRONG_TYPE, "resize: argument 'size' is the string 'big', expected float",
        try_add(graph, "resize", x, out, "size=big"));
  GIVES(FDL_ERROR_WRONG_TYPE, "argument 'shard_id' is 0.5, expected int",
        try_add(graph, "readers.file", 0, out, "file_root=. shard_id=0.5"));
  GIVES(INVALID, "'device' is 'tpu', expected one of cpu, gpu, auto",
        try_add(graph, "flip", x, out, "device=tpu"));
  GIVES(INVALID, "cast 'Half': argument 'dtype' is required",
        try_add(graph, "cast", x, out, "name=Half"));
  GIVES(INVALID, "flip: has 0 inputs, expected 1", try_add(graph, "flip", 0, out, ""));
  GIVES(INVALID, "already has this name", try_add(graph, "flip", x, out, "name=x"));
  GIVES(INVALID, "'name' is required", try_add(graph, "external_source", 0, out, ""));
  GIVES(INVALID, "the layout 'HWC' names 3 axes, but the samples have 2",
        try_add(graph, "external_source", 0, out, "name=y layout=HWC ndim=2"));
  GIVES(INVALID, "'dtype' must be a constant",
        fdl_graph_add(graph, "cast", NULL, (fdl_value[]){x, x}, (const char*[]){"", "dtype"}, 2,
                      out, 1, NULL));

  fdl_graph* other = new_graph();
  GIVES(INVALID, "not an output of a node of this graph", try_add(other, "flip", x, out, ""));
  fdl_graph_release(other);

  OK(try_add(graph, "cast", x, out, "dtype=%d device=CPU bytes_per_sample_hint=1024", FDL_INT8));
  fdl_pipeline_release(build(graph, out, 1, "batch_size=1 exec_dynamic=1"));
}

static void bad_pipelines_are_refused(void** state) {
  (void)state;
  fdl_pipeline* pipeline = NULL;
  fdl_graph* graph = new_graph();
  GIVES(INVALID, "no outputs", try_create(graph, &pipeline, "batch_size=1"));
  fdl_graph_release(graph);

  graph = photo_graph(make_photos(3), "cpu");
  GIVES(INVALID, "'batch_size' is required", try_create(graph, &pipeline, ""));
  GIVES(INVALID, "'batch_size' is 0, expected at least 1",
        try_create(graph, &pipeline, "batch_size=0"));
  GIVES(INVALID, "expected at most 65535", try_create(graph, &pipeline, "batch_size=65536"));
  GIVES(INVALID, "unknown argument 'threads'",
        try_create(graph, &pipeline, "batch_size=1 threads=2"));
  GIVES(INVALID, "no node named 'reader' (did you mean 'Reader'?)",
        try_create(graph, &pipeline, "batch_size=1 reader.shard_id=0"));
  GIVES(INVALID, "'shard_id' is 2, expected less than num_shards",
        try_create(graph, &pipeline, "batch_size=1 Reader.shard_id=2 Reader.num_shards=2"));
  GIVES(INVALID, "drop leaves nothing",
        try_create(graph, &pipeline, "batch_size=4 last_batch=drop"));
  GIVES(FDL_ERROR_NOT_FOUND, "absent': No such file or directory",
        try_create(graph, &pipeline, "batch_size=1 Reader.file_root=%s", scratch("absent")));
  GIVES(FDL_ERROR_NOT_FOUND, "empty/' has no files that match *.jpg",
        try_create(graph, &pipeline, "batch_size=1 Reader.file_root=%s", scratch("empty/")));
  assert_null(pipeline);
  fdl_graph_release(graph);
}

static void auto_falls_to_the_cpu_and_gpu_does_not(void** state) {
  (void)state;
  const char* folder = make_photos(2);
  const int has_gpu = fdl_gpu_count() > 0;
  fdl_pipeline* pipeline = photo_pipeline(folder, "auto", "batch_size=2");
  fdl_batch* batch = run_one(pipeline);
  assert_int_equal(batch_props(batch).device, has_gpu ? FDL_DEVICE_GPU : FDL_DEVICE_CPU);
  assert_int_equal(pipeline_props(pipeline).device_id, has_gpu ? 0 : -1);
  fdl_batch_release(batch);
  fdl_pipeline_release(pipeline);

  fdl_graph* graph = photo_graph(folder, "mixed");
  GIVES(FDL_ERROR_NO_GPU, has_gpu ? "there is no GPU 999" : "no usable GPU",
        try_create(graph, &pipeline, "batch_size=2 device_id=999"));
  fdl_graph_release(graph);
}

static void null_released_and_confused_handles_are_errors(void** state) {
  (void)state;
  const fdl_status status = FDL_ERROR_INVALID_HANDLE;
  fdl_outputs* outputs = (fdl_outputs*)&outputs;
  fdl_pipeline* pipeline = NULL;
  fdl_batch* batch = NULL;
  const char* json = NULL;
  GIVES(status, "the pipeline handle is null", fdl_pipeline_run(NULL, 0, &outputs));
  assert_null(outputs);
  GIVES(status, "the graph handle is null", fdl_pipeline_create(NULL, NULL, &pipeline));
  GIVES(status, "the outputs handle is null", fdl_outputs_get(NULL, 0, &batch));
  GIVES(status, "the batch handle is null", fdl_batch_wait(NULL, FDL_STREAM_NONE));
  GIVES(status, "the args handle is null", fdl_args_set_ints(NULL, "a", NULL, 0));
  GIVES(INVALID, "'graph' is null", fdl_graph_create(NULL, NULL));

  fdl_graph* graph = new_graph();
  GIVES(INVALID, "'op' is null", fdl_graph_add(graph, NULL, NULL, NULL, NULL, 0, NULL, 0, NULL));
  GIVES(status, "really one of graph", fdl_pipeline_cancel((fdl_pipeline*)graph));
  fdl_graph_release(graph);
  GIVES(status, "has been released", fdl_graph_to_json(graph, &json));
  fdl_graph_release(graph);
  fdl_args_release(NULL);
  fdl_graph_release(NULL);
  fdl_pipeline_release(NULL);
  fdl_outputs_release(NULL);

  fdl_batch_props small = {.struct_size = 8};
  batch = wrap(dense_desc(NULL, FDL_UINT8, 0, 0, NULL), NULL);
  GIVES(INVALID, "struct_size of 8", fdl_batch_info(batch, &small));
  fdl_batch_release(batch);
}

static void assert_same_steps(fdl_pipeline* a, fdl_pipeline* b, int steps) {
  for (int step = 0; step < steps; ++step) assert_same_outputs(run(a), run(b));
  fdl_pipeline_release(a);
  fdl_pipeline_release(b);
}

static void results_do_not_depend_on_threads_or_prefetching(void** state) {
  (void)state;
  const char* folder = make_photos(11);
  assert_same_steps(
      photo_pipeline(folder, "auto", "batch_size=4 num_threads=1 prefetch_queue_depth=1"),
      photo_pipeline(folder, "auto",
                     "batch_size=4 num_threads=5 prefetch_queue_depth=6 set_affinity=1"),
      10);
}

static void the_gpu_gives_the_bytes_of_the_cpu(void** state) {
  (void)state;
  need_gpu();
  const char* folder = make_photos(40);
  assert_same_steps(photo_pipeline(folder, "cpu", "batch_size=16"),
                    photo_pipeline(folder, "gpu", "batch_size=16"), 12);
}

/* Format version 1, as users have stored it. It must open in every later release. */
static const char STORED[] =
    "{\"format\": \"feedline.graph\", \"version\": 1,"
    " \"options\": {\"batch_size\": 4, \"seed\": 7},"
    " \"nodes\": ["
    "  {\"name\": \"Reader\", \"op\": \"readers.file\","
    "   \"args\": {\"file_root\": \"elsewhere\", \"random_shuffle\": true}},"
    "  {\"name\": \"a\", \"op\": \"decoders.image\", \"args\": {\"device\": \"cpu\"},"
    "   \"inputs\": [\"Reader:0\"]},"
    "  {\"name\": \"b\", \"op\": \"random_resized_crop\", \"args\": {\"size\": [32, 32]},"
    "   \"inputs\": [\"a:0\"]},"
    "  {\"name\": \"c\", \"op\": \"random.coin_flip\", \"args\": {}},"
    "  {\"name\": \"d\", \"op\": \"crop_mirror_normalize\","
    "   \"args\": {\"mean\": [120.0, 110.0, 100.0], \"std\": [58.5]},"
    "   \"inputs\": [\"b:0\"], \"per_sample\": {\"mirror\": \"c:0\"}}],"
    " \"outputs\": [{\"name\": \"image\", \"value\": \"d:0\"},"
    "  {\"name\": \"label\", \"value\": \"Reader:1\"}]}";

static void stored_json_gives_the_same_batches(void** state) {
  (void)state;
  const char* folder = make_photos(6);
  fdl_graph* graph = NULL;
  fdl_pipeline* pipeline = NULL;
  OK(fdl_graph_from_json(STORED, &graph));
  OK(try_create(graph, &pipeline, "Reader.file_root=%s", folder));
  fdl_graph_release(graph);
  assert_string_equal(pipeline_props(pipeline).output_names[1], "label");
  assert_same_steps(pipeline, photo_pipeline(folder, "cpu", "batch_size=4 seed=7"), 4);
}

static void json_survives_a_round_trip(void** state) {
  (void)state;
  const char* folder = make_photos(6);
  fdl_graph* graph = photo_graph(folder, "cpu");
  add(graph, "random.coin_flip", 0, "name=unused:1 seed=-9007199254740993 probability=0.1");
  const char* json = NULL;
  OK(fdl_graph_to_json(graph, &json));
  assert_non_null(strstr(json, "-9007199254740993"));
  char* first = strdup(json);
  fdl_graph_release(graph);

  OK(fdl_graph_from_json(first, &graph));
  OK(fdl_graph_to_json(graph, &json));
  assert_string_equal(json, first);
  fdl_pipeline* pipeline = NULL;
  OK(try_create(graph, &pipeline, "batch_size=4"));
  OK(fdl_pipeline_stats(pipeline, &json));
  assert_null(strstr(json, "unused"));
  assert_same_steps(pipeline, photo_pipeline(folder, "cpu", "batch_size=4"), 4);
  fdl_graph_release(graph);
  free(first);
}

static fdl_status parse(const char* members) {
  char json[512];
  snprintf(json, sizeof json, "\xEF\xBB\xBF{\"format\": \"feedline.graph\",\r\n%s}", members);
  fdl_graph* graph = NULL;
  const fdl_status status = fdl_graph_from_json(json, &graph);
  fdl_graph_release(graph);
  return status;
}

static void bad_json_is_refused_with_its_cause(void** state) {
  (void)state;
  fdl_graph* graph = NULL;
  OK(parse("\"version\": 1 /* a comment */"));
  GIVES(INVALID, "the member 'seed' is given twice",
        parse("\"version\": 1, \"options\": {\"seed\": 1, \"seed\": 2}"));
  GIVES(INVALID, "nested more than 16 levels", parse("\"nodes\": [[[[[[[[[[[[[[[[[[[["));
  GIVES(INVALID, "line 1, column 1", fdl_graph_from_json("", &graph));
  GIVES(INVALID, "'format' must be", fdl_graph_from_json("[1]", &graph));
  GIVES(INVALID, "line 2", parse("\"version\": 1,"));
  GIVES(INVALID, "version is 2, but this release of Feedline reads up to 1",
        parse("\"version\": 2, \"new\": 0"));
  GIVES(INVALID, "unknown member 'Nodes' (did you mean 'nodes'?)",
        parse("\"version\": 1, \"Nodes\": []"));
  GIVES(INVALID, "'nodes' is object, expected array", parse("\"version\": 1, \"nodes\": {}"));
  GIVES(
      INVALID, "node 0: there is no node named 'x'",
      parse(
          "\"version\": 1, \"nodes\": [{\"name\": \"x\", \"op\": \"flip\", \"inputs\": [\"x\"]}]"));
  GIVES(FDL_ERROR_WRONG_TYPE, "'seed' must be a number",
        parse("\"version\": 1, \"options\": {\"seed\": [[1]]}"));
  GIVES(INVALID, "'seed'", parse("\"version\": 1, \"options\": {\"seed\": 9223372036854775808}"));
}

static void a_batch_serves_as_an_argument(void** state) {
  (void)state;
  const float mean[] = {1, 2, 3};
  const int64_t three = 3;
  fdl_batch* constant = wrap(dense_desc(mean, FDL_FLOAT32, 1, 1, &three), NULL);
  fdl_args* args = args_of("");
  OK(fdl_args_set_batch(args, "mean", constant));
  fdl_batch_release(constant);
  const uint64_t huge = (uint64_t)INT64_MAX + 1;
  constant = wrap(dense_desc(&huge, FDL_UINT64, 1, 0, NULL), NULL);
  GIVES(INVALID, "'seed' has 9223372036854775808", fdl_args_set_batch(args, "seed", constant));
  fdl_batch_release(constant);

  fdl_graph* graph = new_graph();
  fdl_value value = add(graph, "external_source", 0, "name=x");
  OK(fdl_graph_add(graph, "crop_mirror_normalize", args, &value, NULL, 1, &value, 1, NULL));
  fdl_args_release(args);
  fdl_pipeline* pipeline = build(graph, &value, 1, "batch_size=1");
  const uint8_t pixel[] = {10, 20, 30};
  OK(feed(pipeline, "x", dense_desc(pixel, FDL_UINT8, 1, 3, (int64_t[]){1, 1, 3}), FDL_STREAM_NONE,
          0));
  fdl_batch* result = run_one(pipeline);
  assert_memory_equal(batch_props(result).data, ((float[]){9, 18, 27}), sizeof mean);
  fdl_batch_release(result);
  fdl_pipeline_release(pipeline);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(bad_nodes_are_refused_by_name_and_leave_the_graph_usable),
      cmocka_unit_test(bad_pipelines_are_refused),
      cmocka_unit_test(auto_falls_to_the_cpu_and_gpu_does_not),
      cmocka_unit_test(null_released_and_confused_handles_are_errors),
      cmocka_unit_test(results_do_not_depend_on_threads_or_prefetching),
      cmocka_unit_test(the_gpu_gives_the_bytes_of_the_cpu),
      cmocka_unit_test(stored_json_gives_the_same_batches),
      cmocka_unit_test(json_survives_a_round_trip),
      cmocka_unit_test(bad_json_is_refused_with_its_cause),
      cmocka_unit_test(a_batch_serves_as_an_argument),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
