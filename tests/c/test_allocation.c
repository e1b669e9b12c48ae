/* Fails each allocation in turn: one call fails and says why, nothing leaks, and the rest goes on.
 *
 * This program replaces malloc, so it is left out of sanitizer builds. */
#include <malloc.h>
#include <png.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "calls.h"
#include "failing_heap.h"
#include "photos.h"
#include "plugin_files.h"
#include "web_server.h"

/* Made beforehand, as the tests' own helpers expect their allocations to succeed. */
static struct {
  fdl_args* reader;
  fdl_args* decoder;
  fdl_args* crop;
  fdl_args* input;
  fdl_args* options;
  const char* device;
  fdl_graph* graph;
  fdl_batch* answer; /* What the host function returns. */
  int known;
  char first_images[2 * 3 * 8 * 8];
} given;

static fdl_pipeline* photo_pipeline_with_retries(void) {
  fdl_graph* graph = NULL;
  fdl_value values[2];
  RETRY(fdl_graph_create(NULL, &graph));
  RETRY(fdl_graph_add(graph, "readers.file", given.reader, NULL, NULL, 0, values, 2, NULL));
  fdl_value value = 0;
  RETRY(fdl_graph_add(graph, "decoders.image", given.decoder, values, NULL, 1, &value, 1, NULL));
  RETRY(fdl_graph_add(graph, "random_resized_crop", given.crop, &value, NULL, 1, values, 1, NULL));
  RETRY(fdl_graph_set_outputs(graph, values, NULL, 2));
  const char* dot = NULL;
  RETRY(fdl_graph_to_dot(graph, &dot));
  fdl_pipeline* pipeline = NULL;
  RETRY(fdl_pipeline_create(graph, given.options, &pipeline));
  fdl_graph_release(graph);
  return pipeline;
}

static void load_photos(void) {
  fdl_pipeline* pipeline = photo_pipeline_with_retries();
  fdl_pipeline_props info = {.struct_size = sizeof info};
  RETRY(fdl_pipeline_info(pipeline, &info));
  fdl_outputs* outputs = NULL;
  if (ran_out(fdl_pipeline_run(pipeline, -1, &outputs), __LINE__)) {
    OK(fdl_pipeline_set_epoch(pipeline, 0));
    OK(fdl_pipeline_run(pipeline, -1, &outputs));
  }
  /* No good file is taken for a bad one. */
  assert_int_equal(outputs_props(outputs).num_skipped, 0);
  fdl_batch* images = NULL;
  RETRY(fdl_outputs_get(outputs, 0, &images));
  char pixels[sizeof given.first_images];
  RETRY(fdl_batch_copy_to(images, pixels, sizeof pixels, FDL_DEVICE_CPU, FDL_STREAM_NONE, 0));
  if (given.known++ == 0) memcpy(given.first_images, pixels, sizeof pixels);
  assert_memory_equal(pixels, given.first_images, sizeof pixels);
  RETRY(fdl_pipeline_set_epoch(pipeline, 5));
  fdl_batch_release(images);
  fdl_outputs_release(outputs);
  fdl_pipeline_release(pipeline);
}

static fdl_batch* wrap_with_retries(int* releases) {
  static const uint8_t pixels[] = {1, 2, 3, 4, 5, 6};
  static const int64_t shape[] = {1, 2, 3};
  const fdl_batch_desc desc = dense_desc(pixels, FDL_UINT8, 1, 3, shape);
  fdl_batch* batch = NULL;
  RETRY(fdl_batch_wrap(&desc, FDL_STREAM_NONE, count_release, releases, &batch));
  return batch;
}

static void feed_and_export(void) {
  fdl_graph* graph = NULL;
  fdl_value value = 0;
  fdl_pipeline* pipeline = NULL;
  RETRY(fdl_graph_create(given.options, &graph));
  RETRY(fdl_graph_add(graph, "external_source", given.input, NULL, NULL, 0, &value, 1, NULL));
  RETRY(fdl_graph_set_outputs(graph, &value, NULL, 1));
  RETRY(fdl_pipeline_create(graph, NULL, &pipeline));
  int releases = 0;
  fdl_batch* batch = wrap_with_retries(&releases);
  void* tensor = NULL;
  fdl_batch* imported = NULL;
  RETRY(fdl_batch_to_dlpack(batch, FDL_ALL_SAMPLES, FDL_STREAM_NONE, 0, &tensor));
  RETRY(fdl_batch_from_dlpack(&tensor, 1, "HWC", FDL_STREAM_NONE, 0, &imported));
  for (int i = 0; i < 2; ++i) {
    RETRY(fdl_pipeline_set_external_input(pipeline, "x", imported, FDL_STREAM_NONE,
                                          i * FDL_FEED_NO_COPY));
  }
  fdl_outputs* outputs = NULL;
  RETRY(fdl_pipeline_run(pipeline, -1, &outputs));
  fdl_batch_release(imported);
  assert_int_equal(releases, 0);
  fdl_batch_release(batch);
  fdl_outputs_release(outputs);
  fdl_pipeline_release(pipeline);
  fdl_graph_release(graph);
  assert_int_equal(releases, 1);
}

static void call_eagerly(void) {
  int releases = 0;
  fdl_batch* batch = wrap_with_retries(&releases);
  fdl_args* args = NULL;
  fdl_op* op = NULL;
  fdl_batch* flipped = NULL;
  RETRY(fdl_args_create(&args));
  RETRY(fdl_args_set_ints(args, "horizontal", (int64_t[]){1}, 1));
  RETRY(fdl_args_set_strings(args, "device", &given.device, 1));
  RETRY(fdl_op_create("flip", args, NULL, 1, &op));
  RETRY(fdl_op_run(op, (const fdl_batch*[]){batch}, 1, NULL, &flipped, 1, NULL));
  uint8_t pixels[6];
  RETRY(fdl_batch_copy_to(flipped, pixels, sizeof pixels, FDL_DEVICE_CPU, FDL_STREAM_NONE, 0));
  assert_memory_equal(pixels, ((uint8_t[]){4, 5, 6, 1, 2, 3}), 6);
  const void* shown = NULL;
  int64_t size = 0;
  RETRY(fdl_batch_render(flipped, "png", NULL, &shown, &size));
  RETRY(fdl_batch_render(flipped, "text", NULL, &shown, &size));
  assert_non_null(strstr(shown, "Batch of 1 sample: uint8, HWC, shape (1, 2, 3), on "));
  fdl_batch_release(flipped);
  fdl_batch_release(batch);
  fdl_op_release(op);
  fdl_args_release(args);
  assert_int_equal(releases, 1);
}

static void store_and_reopen(void) {
  static const char stored[] =
      "{\"format\": \"feedline.graph\", \"version\": 1, \"options\": {\"batch_size\": 2},"
      " \"nodes\": [{\"name\": \"x\", \"op\": \"external_source\"},"
      "  {\"name\": \"coin\", \"op\": \"random.coin_flip\"},"
      "  {\"name\": \"y\", \"op\": \"crop_mirror_normalize\", \"inputs\": [\"x\"],"
      "   \"args\": {\"fill_values\": [1, \"nan\"]}, \"per_sample\": {\"mirror\": \"coin\"}}],"
      " \"outputs\": [{\"name\": \"a name too long for a short string\", \"value\": \"y\"}]}";
  fdl_graph* graph = NULL;
  fdl_pipeline* pipeline = NULL;
  const char* json = NULL;
  const fdl_status refusal = fdl_graph_from_json("{\"nodes\": [{\"inputs\": [1, 2]}, {", &graph);
  if (refusal != FDL_ERROR_INVALID_ARGUMENT) assert_true(ran_out(refusal, __LINE__));
  RETRY(fdl_graph_from_json(stored, &graph));
  RETRY(fdl_graph_to_json(graph, &json));
  assert_non_null(strstr(json, "\"nan\""));
  RETRY(fdl_pipeline_create(graph, given.options, &pipeline));
  RETRY(fdl_pipeline_set_epoch(pipeline, 7));
  RETRY(fdl_pipeline_checkpoint(pipeline, &json));
  char checkpoint[512];
  snprintf(checkpoint, sizeof checkpoint, "%s", json);
  assert_non_null(strstr(checkpoint, "\"epoch\": 7"));
  RETRY(fdl_pipeline_restore(pipeline, checkpoint));
  RETRY(fdl_pipeline_stats(pipeline, &json));
  assert_non_null(strstr(json, "\"op\": \"crop_mirror_normalize\""));
  fdl_pipeline_release(pipeline);
  fdl_graph_release(graph);
}

/* libexif does not report a failed allocation, and the photo would come out the other way up. */
static void mark_as_upside_down(const char* jpeg_path) {
  static const char exif[] =
      "\xff\xd8\xff\xe1\0\x22"
      "Exif\0\0MM\0*\0\0\0\x08\0\1\x01\x12\0\3\0\0\0\1\0\3\0\0\0\0\0\0";
  static char jpeg[1 << 16];
  FILE* file = fopen(jpeg_path, "r+b");
  assert_non_null(file);
  const size_t size = fread(jpeg, 1, sizeof jpeg, file);
  assert_true(size > 2 && size < sizeof jpeg);
  assert_int_equal(fseek(file, 0, SEEK_SET), 0);
  fwrite(exif, 1, sizeof exif - 1, file);
  fwrite(jpeg + 2, 1, size - 2, file);
  assert_int_equal(fclose(file), 0);
}

static void in_a_photo_pipeline(void** state) {
  const char* device = device_of(state);
  const char* folder = make_photos(2);
  mark_as_upside_down(photo_path(folder, 0));
  png_image image = {.version = PNG_IMAGE_VERSION, .width = 4, .height = 3};
  assert_true(png_image_write_to_file(&image, photo_path(folder, 1), 0, "twelve bytes", 0, NULL));
  given.reader = args_of("file_root=%s", folder);
  given.decoder = args_of("device=%s", device);
  given.crop = args_of("size=8,8");
  fail_each_allocation(load_photos, device);
}

static void in_feeding_and_dlpack(void** state) {
  given.input = args_of("name=x device=%s", device_of(state));
  fail_each_allocation(feed_and_export, *state);
}

static void in_eager_calls(void** state) {
  given.device = device_of(state);
  fail_each_allocation(call_eagerly, given.device);
}

static void in_json(void** state) { fail_each_allocation(store_and_reopen, device_of(state)); }

static void answer_call(fdl_pipeline* pipeline, const fdl_call_props* call,
                        const fdl_outputs* inputs, void* context) {
  (void)inputs, (void)context;
  const fdl_batch* answer = given.answer;
  fdl_pipeline_end_call(pipeline, call->call, &answer, 1, FDL_STREAM_NONE, NULL);
}

static void* serve_function(void* pipeline) {
  while (fdl_pipeline_serve(pipeline, NULL, answer_call, NULL) == FDL_ERROR_OUT_OF_MEMORY) continue;
  return NULL;
}

/* Runs given.graph, whose output is always the same, and small. */
static void run_one_step(void) {
  fdl_pipeline* pipeline = NULL;
  RETRY(fdl_pipeline_create(given.graph, given.options, &pipeline));
  pthread_t server = 0;
  while (given.answer && pthread_create(&server, NULL, serve_function, pipeline) != 0) continue;
  fdl_outputs* outputs = NULL;
  if (ran_out(fdl_pipeline_run(pipeline, 20000, &outputs), __LINE__)) {
    OK(fdl_pipeline_set_epoch(pipeline, 0));
    OK(fdl_pipeline_run(pipeline, 20000, &outputs));
  }
  assert_int_equal(outputs_props(outputs).num_skipped, 0);
  fdl_batch* batch = NULL;
  RETRY(fdl_outputs_get(outputs, 0, &batch));
  const fdl_batch_props props = batch_props(batch);
  assert_int_in_range(props.num_bytes, 1, sizeof given.first_images);
  if (given.known++ == 0) memcpy(given.first_images, props.data, props.num_bytes);
  assert_memory_equal(props.data, given.first_images, props.num_bytes);
  fdl_batch_release(batch);
  fdl_outputs_release(outputs);
  fdl_pipeline_cancel(pipeline);
  if (given.answer) assert_int_equal(pthread_join(server, NULL), 0);
  fdl_pipeline_release(pipeline);
}

/* It releases the graph. */
static void fail_in_one_step(fdl_graph* graph, fdl_value output) {
  OK(fdl_graph_set_outputs(graph, &output, NULL, 1));
  given.graph = graph;
  given.known = 0;
  fail_each_allocation(run_one_step, "cpu");
  fdl_graph_release(graph);
}

/* It skips the test if the module that the graph needs is missing. */
static void fail_in_a_module(const char* module, fdl_graph* graph, fdl_value output) {
  if (access(plugin_path(module), R_OK) != 0) skip();
  only_from = operator_new();
  fail_in_one_step(graph, output);
}

static int reset(void** state) {
  (void)state;
  countdown = 0;
  only_from = 0;
  given.known = 0;
  fdl_batch_release(given.answer);
  given.answer = NULL;
  return 0;
}

static void in_a_plugin(void** state) {
  (void)state;
  OK(fdl_load_plugin(plugin_path("sample_plugin"), NULL));
  write_text(scratch("lines.txt"), "twelve bytes\nsome others.\n");
  fdl_graph* graph = new_graph();
  const fdl_value lines = add(graph, "sample.lines", 0, "path=%s", scratch("lines.txt"));
  const fdl_value images = add(graph, "reshape", lines, "shape=2,2,3 layout=HWC");
  fail_in_one_step(graph, add(graph, "sample.salt_and_pepper", images, "amount=0.5 seed=1"));
}

static void in_a_host_function(void** state) {
  (void)state;
  static const int32_t numbers[] = {7, 8};
  given.answer = wrap(dense_desc(numbers, FDL_INT32, 2, 0, NULL), NULL);
  fdl_graph* graph = new_graph();
  const fdl_value coins = add(graph, "random.coin_flip", 0, "");
  fail_in_one_step(graph, add(graph, "host_function", coins, "name=f"));
}

static void in_a_remote_store(void** state) {
  (void)state;
  has_connections = 1;
  fdl_graph* graph = new_graph();
  const char* args = "file_root=http://127.0.0.1:%d files=0.a,1.a token_variable=TOKEN";
  fail_in_a_module("feedline_arrow", graph, add(graph, "readers.file", 0, args, web_server_port()));
}

static void in_video(void** state) {
  (void)state;
  const char* path = scratch("a.avi");
  write_video(path);
  fdl_graph* graph = new_graph();
  const fdl_value files = add(graph, "readers.file", 0, "files=%s,%s", path, path);
  fail_in_a_module("feedline_media", graph, add(graph, "decoders.video", files, "frames=3,1"));
}

/* Busy pipelines are left out, as every iteration that they have in flight would fail. */
static void when_memory_stays_out(void** state) {
  stays_out = 1;
  in_eager_calls(state);
  in_json(state);
  stays_out = 0;
}

static void create_a_graph_with_no_memory(void) {
  is_out = 1;
  fdl_graph* graph = NULL;
  exit(fdl_graph_create(NULL, &graph) != FDL_ERROR_OUT_OF_MEMORY);
}

static void release_a_pipeline_with_no_memory(void) {
  fdl_graph* graph = new_graph();
  const fdl_value input = add(graph, "external_source", 0, "name=x");
  fdl_pipeline* pipeline = build(graph, &input, 1, "batch_size=1");
  is_out = 1;
  fdl_pipeline_release(pipeline);
  exit(0);
}

enum { NONE_FAILED = 77 };
static int64_t failing_allocation;

static void start_the_first_pipeline(void) {
  alarm(20);
  mallopt(M_PERTURB, 0x55); /* So that using a freed pipeline at exit shows. */
  fdl_graph* graph = new_graph();
  const fdl_value value = add(graph, "random.coin_flip", 0, "");
  OK(fdl_graph_set_outputs(graph, &value, NULL, 1));
  const fdl_args* options = args_of("batch_size=1 num_threads=1 prefetch_queue_depth=1");
  __atomic_store_n(&countdown, failing_allocation, __ATOMIC_SEQ_CST);
  fdl_pipeline* pipeline = NULL;
  const fdl_status status = fdl_pipeline_create(graph, options, &pipeline);
  assert_true(status == FDL_OK || status == FDL_ERROR_OUT_OF_MEMORY);
  sleep_ms(5); /* The lane begins. */
  fdl_pipeline_release(pipeline);
  is_out = 1;
  exit(countdown > 0 ? NONE_FAILED : 0);
}

/* The child exits with no memory, which also keeps it from removing the scratch folder. */
static int status_of_child(void (*scenario)(void)) {
  fflush(NULL);
  const pid_t child = fork();
  if (child == 0) scenario();
  int status = -1;
  assert_int_equal(waitpid(child, &status, 0), child);
  return status;
}

/* What the library keeps for each process does not exist there yet. */
static void in_a_forked_child(void** state) {
  (void)state;
  store_and_reopen(); /* A pipeline leaves an exit handler. */
  assert_int_equal(status_of_child(create_a_graph_with_no_memory), 0);
  assert_int_equal(status_of_child(release_a_pipeline_with_no_memory), 0);
  int status = 0;
  for (failing_allocation = 1; status == 0; ++failing_allocation) {
    status = status_of_child(start_the_first_pipeline);
  }
  assert_int_equal(status, W_EXITCODE(NONE_FAILED, 0));
  assert_true(failing_allocation > 20);
}

int main(void) {
  given.options = args_of("batch_size=2 num_threads=1 prefetch_queue_depth=1 on_error=skip");
  const struct CMUnitTest tests[] = {
      /* The CPU's come first, as CUDA's threads would disturb their count of blocks. */
      ON_DEVICE(in_a_photo_pipeline, "cpu"),
      ON_DEVICE(in_feeding_and_dlpack, "cpu"),
      ON_DEVICE(in_eager_calls, "cpu"),
      ON_DEVICE(in_json, "cpu"),
      ON_DEVICE(when_memory_stays_out, "cpu"),
      cmocka_unit_test(in_a_forked_child),
      cmocka_unit_test_teardown(in_a_plugin, reset),
      cmocka_unit_test_teardown(in_a_host_function, reset),
      cmocka_unit_test_teardown(in_video, reset),
      cmocka_unit_test_teardown(in_a_remote_store, reset),
      ON_DEVICE(in_a_photo_pipeline, "gpu"),
      ON_DEVICE(in_feeding_and_dlpack, "gpu"),
      ON_DEVICE(in_eager_calls, "gpu"),
  };
  return cmocka_run_group_tests(tests, start_web_server, stop_web_server);
}
