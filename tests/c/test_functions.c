/* Host functions: the program's own code in the middle of a graph. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "calls.h"
#include "photos.h"
#include "races.h"

static const fdl_stream NONE = FDL_STREAM_NONE;

typedef struct {
  fdl_pipeline* pipeline;
  fdl_host_fn function;
  pthread_t thread;
  int64_t steps[64]; /* Of the first calls, in the order in which they came. */
  int calls;
} Server;

static void note_and_call(fdl_pipeline* pipeline, const fdl_call_props* call,
                          const fdl_outputs* inputs, void* context) {
  Server* server = context;
  if (server->calls < COUNT(server->steps)) {
    server->steps[server->calls++] = outputs_props(inputs).step;
  }
  server->function(pipeline, call, inputs, NULL);
}

static void* serve(void* context) {
  Server* server = context;
  OK(fdl_pipeline_serve(server->pipeline, "f", note_and_call, server));
  return NULL;
}

static void start(Server* server, fdl_pipeline* pipeline, fdl_host_fn function) {
  *server = (Server){.pipeline = pipeline, .function = function};
  assert_int_equal(pthread_create(&server->thread, NULL, serve, server), 0);
}

static void stop_serving(Server* server) {
  fdl_pipeline_release(server->pipeline);
  assert_int_equal(pthread_join(server->thread, NULL), 0);
}

static fdl_status end_with(fdl_pipeline* pipeline, int64_t call, fdl_batch_desc desc,
                           const fdl_args* report) {
  const fdl_batch* batch = wrap(desc, NULL);
  const fdl_status status = fdl_pipeline_end_call(pipeline, call, &batch, 1, NONE, report);
  fdl_batch_release((fdl_batch*)batch);
  return status;
}

/* Gives ten times each label, and calls the sample with the label 5 bad. */
static void times_ten(fdl_pipeline* pipeline, const fdl_call_props* call, const fdl_outputs* inputs,
                      void* unused) {
  (void)unused;
  fdl_batch* labels = output(inputs, 0);
  int32_t* words = fetch(labels);
  fdl_args* report = NULL;
  int64_t kept = 0;
  for (int i = 0; i < call->num_samples; ++i) {
    if (words[i] == 5) report = args_of("bad_samples=%d messages=five", i);
    if (words[i] != 5) words[kept++] = 10 * words[i];
  }
  end_with(pipeline, call->call, dense_desc(words, FDL_INT32, kept, 0, NULL), report);
  memset(words, 0xff, kept * sizeof *words); /* They have been copied. */
  free(words);
  fdl_args_release(report);
  fdl_batch_release(labels);
}

static void give_seeds(fdl_pipeline* pipeline, const fdl_call_props* call,
                       const fdl_outputs* inputs, void* unused) {
  (void)inputs, (void)unused;
  end_with(pipeline, call->call, dense_desc(call->seeds, FDL_INT64, call->num_samples, 0, NULL),
           NULL);
}

/* The function's result for the labels, the labels, and the images' shapes. */
static fdl_pipeline* on_labels(const char* folder, const char* args, const char* options) {
  fdl_graph* graph = new_graph();
  fdl_value values[3];
  OK(try_add(graph, "readers.file", 0, values, "file_root=%s", folder));
  values[2] = add(graph, "shapes", add(graph, "decoders.image", values[0], ""), "");
  values[0] = add(graph, "host_function", values[1], "name=f %s", args);
  return build(graph, values, 3, "%s", options);
}

static void expect_words_of(const fdl_outputs* outputs, int index, const int32_t* words,
                            int count) {
  fdl_batch* batch = output(outputs, index);
  assert_int_equal(batch_props(batch).num_samples, count);
  assert_int_equal(batch_props(batch).dtype, FDL_INT32);
  int32_t* found = fetch(batch);
  if (count > 0) assert_memory_equal(found, words, count * sizeof *words);
  free(found);
  fdl_batch_release(batch);
}

static void it_sees_only_live_samples_and_may_call_one_bad(void** state) {
  const char* args = strcmp(device_of(state), "gpu") == 0 ? "device=gpu" : "";
  const char* folder = make_photos(12);
  write_text(photo_path(folder, 1), "no photo");
  for (int i = 8; i < 12; ++i) write_text(photo_path(folder, i), "no photo");
  Server server;
  start(&server, on_labels(folder, args, "batch_size=4 on_error=skip"), times_ten);
  const int32_t labels[3][3] = {{0, 2, 3}, {4, 6, 7}};
  const int32_t results[3][3] = {{0, 20, 30}, {40, 60, 70}};
  for (int step = 0; step < 3; ++step) {
    fdl_outputs* outputs = run(server.pipeline);
    expect_words_of(outputs, 0, results[step], step < 2 ? 3 : 0);
    expect_words_of(outputs, 1, labels[step], step < 2 ? 3 : 0);
    fdl_skipped_props skipped = {.struct_size = sizeof skipped};
    OK(fdl_outputs_skipped(outputs, 0, &skipped));
    if (step == 1) assert_non_null(strstr(skipped.message, "5.jpg): five"));
    fdl_outputs_release(outputs);
  }
  stop_serving(&server);

  start(&server, on_labels(make_photos(8), args, "batch_size=4"), times_ten);
  fdl_outputs_release(run(server.pipeline));
  fdl_outputs* outputs = NULL;
  GIVES(FDL_ERROR_BAD_DATA, "5.jpg): five", fdl_pipeline_run(server.pipeline, -1, &outputs));
  stop_serving(&server);
}

/* The first photo is so large that its step reaches the function last. */
static void calls_come_in_the_order_of_the_steps(void** state) {
  (void)state;
  const char* folder = make_photos(16);
  enum { SIDE = 3000 };
  char* large = calloc(32 + SIDE * SIDE * 3, 1);
  write_file(photo_path(folder, 0), large, sprintf(large, "P6 3000 3000 255 ") + SIDE * SIDE * 3);
  free(large);
  Server server;
  start(&server, on_labels(folder, "", "batch_size=1 prefetch_queue_depth=8"), give_seeds);
  for (int step = 0; step < 16; ++step) fdl_outputs_release(run(server.pipeline));
  stop_serving(&server);
  for (int step = 0; step < 16; ++step) assert_int_equal(server.steps[step], step);
}

static void seeds_go_by_position_and_move_no_other_draws(void** state) {
  (void)state;
  const char* folder = make_photos(6);
  int64_t seeds[3][12];
  const char* options[] = {"batch_size=6", "batch_size=2 num_threads=1", "batch_size=6 seed=1"};
  for (int choice = 0; choice < 3; ++choice) {
    Server server;
    start(&server, on_labels(folder, "", options[choice]), give_seeds);
    for (int64_t done = 0; done < 12;) {
      fdl_batch* batch = run_one(server.pipeline);
      memcpy(&seeds[choice][done], batch_props(batch).data, batch_props(batch).num_bytes);
      done += batch_props(batch).num_samples;
      fdl_batch_release(batch);
    }
    stop_serving(&server);
  }
  assert_memory_equal(seeds[0], seeds[1], sizeof seeds[0]);
  for (int i = 0; i < 12; ++i) {
    assert_true(seeds[0][i] >= 0 && seeds[0][i] != seeds[2][i]);
    for (int k = 0; k < i; ++k) assert_true(seeds[0][i] != seeds[0][k]);
  }

  fdl_batch* draws[2];
  for (int with_function = 0; with_function < 2; ++with_function) {
    fdl_graph* graph = new_graph();
    if (with_function) add(graph, "host_function", 0, "name=f");
    const fdl_value drawn = add(graph, "random.uniform", 0, "");
    fdl_pipeline* pipeline = build(graph, &drawn, 1, "batch_size=4");
    draws[with_function] = run_one(pipeline);
    fdl_pipeline_release(pipeline);
  }
  assert_same_batches(draws[0], draws[1]);
}

static int64_t take_call(fdl_pipeline* pipeline, fdl_outputs** inputs) {
  fdl_call_props call = {.struct_size = sizeof call};
  fdl_outputs* taken = NULL;
  OK(fdl_pipeline_next_call(pipeline, NULL, FDL_WAIT_FOREVER, &call, &taken));
  assert_string_equal(call.name, "f");
  inputs != NULL ? (void)(*inputs = taken) : fdl_outputs_release(taken);
  return call.call;
}

static void an_error_or_a_wrong_output_fails_one_step(void** state) {
  (void)state;
  fdl_pipeline* pipeline = on_labels(make_photos(4), "output_dtypes=int32", "batch_size=2");
  const int32_t words[] = {7, 8, 9};
  const fdl_batch_desc good = dense_desc(words, FDL_INT32, 2, 0, NULL);
  fdl_outputs* outputs = NULL;
  const struct {
    fdl_batch_desc desc;
    const char* report;
    fdl_status of_end, of_run;
    const char* text;
  } cases[] = {{good, "error=broken", FDL_OK, FDL_ERROR_USER_CODE, "host_function 'f': broken"},
               {dense_desc(words, FDL_INT32, 3, 0, NULL), "", INVALID, INVALID,
                "output 0: it has 3 samples, expected 2"},
               {dense_desc(words, FDL_UINT8, 2, 0, NULL), "", FDL_ERROR_WRONG_TYPE,
                FDL_ERROR_WRONG_TYPE, "output_dtypes says int32"},
               {good, "bad_samples=2 messages=why", INVALID, INVALID, "no sample 2"},
               {good, "bad_samples=1", INVALID, INVALID, "one text for each"}};
  for (int i = 0; i < COUNT(cases); ++i) {
    fdl_args* report = args_of("%s", cases[i].report);
    assert_int_equal(end_with(pipeline, take_call(pipeline, NULL), cases[i].desc, report),
                     cases[i].of_end);
    fdl_args_release(report);
    GIVES(cases[i].of_run, cases[i].text, fdl_pipeline_run(pipeline, -1, &outputs));
  }
  GIVES(INVALID, "gave 0 outputs, but num_outputs is 1",
        fdl_pipeline_end_call(pipeline, take_call(pipeline, NULL), NULL, 0, NONE, NULL));
  GIVES(INVALID, "gave 0 outputs", fdl_pipeline_run(pipeline, -1, &outputs));
  GIVES(INVALID, "no call has had the number 99", end_with(pipeline, 99, good, NULL));

  const int64_t call = take_call(pipeline, NULL);
  GIVES(FDL_TIMEOUT, "", fdl_pipeline_run(pipeline, 1, &outputs));
  OK(end_with(pipeline, call, good, NULL));
  outputs = run(pipeline);
  expect_words_of(outputs, 0, words, 2);
  fdl_outputs_release(outputs);
  fdl_pipeline_release(pipeline);
}

static void changing_an_input_in_place_spoils_nothing_and_needs_no_second_copy(void** state) {
  (void)state;
  fdl_pipeline* pipeline = on_labels(make_photos(2), "", "batch_size=2");
  fdl_outputs* inputs = NULL;
  const int64_t call = take_call(pipeline, &inputs);
  fdl_batch* labels = output(inputs, 0);
  int32_t* words = (int32_t*)batch_props(labels).data;
  words[0] = 50;
  OK(end_with(pipeline, call, dense_desc(words, FDL_INT32, 2, 0, NULL), NULL));
  fdl_batch_release(labels);
  fdl_outputs_release(inputs);
  fdl_outputs* outputs = run(pipeline);
  expect_words_of(outputs, 0, (int32_t[]){50, 1}, 2);
  expect_words_of(outputs, 1, (int32_t[]){0, 1}, 2);
  fdl_batch* result = output(outputs, 0);
  assert_ptr_equal(batch_props(result).data, words);
  fdl_batch_release(result);
  fdl_outputs_release(outputs);
  fdl_pipeline_release(pipeline);
}

static void one_with_no_outputs_still_runs_and_one_that_nobody_serves_says_so(void** state) {
  (void)state;
  fdl_graph* graph = new_graph();
  const fdl_value coin = add(graph, "random.coin_flip", 0, "");
  add(graph, "host_function", coin, "name=f num_outputs=0");
  fdl_pipeline* pipeline = build(graph, &coin, 1, "batch_size=1 prefetch_queue_depth=1");
  fdl_outputs* outputs = NULL;
  GIVES(INVALID, "host_function 'f': nothing in this program computes it",
        fdl_pipeline_run(pipeline, -1, &outputs));
  fdl_pipeline_release(pipeline);
}

static void releasing_the_pipeline_does_not_wait_for_a_function(void** state) {
  const char* args = strcmp(device_of(state), "gpu") == 0 ? "device=gpu" : "";
  fdl_pipeline* pipeline = on_labels(make_photos(2), args, "batch_size=2");
  fdl_outputs* inputs = NULL;
  const int64_t call = take_call(pipeline, &inputs);
  fdl_pipeline_release(pipeline);
  expect_words_of(inputs, 0, (int32_t[]){0, 1}, 2);
  GIVES(FDL_ERROR_INVALID_HANDLE, "", fdl_pipeline_end_call(pipeline, call, NULL, 0, NONE, NULL));
  fdl_outputs_release(inputs);
}

static void a_debug_step_gives_the_same_bytes_and_an_eager_call_is_refused(void** state) {
  (void)state;
  fdl_graph* graph = new_graph();
  fdl_pipeline* debug = NULL;
  OK(try_create(graph, &debug, "batch_size=3 debug=1"));
  const fdl_value value = add(graph, "host_function", 0, "name=f");
  Server servers[2];
  start(&servers[0], build(graph, &value, 1, "batch_size=3"), give_seeds);
  start(&servers[1], debug, give_seeds);
  fdl_op_context context = FDL_OP_CONTEXT_INIT;
  context.batch_size = 3;
  fdl_batch* results[2];
  GIVES(INVALID, "call the function yourself",
        try_call("host_function", NULL, &context, results, "name=f"));
  context.pipeline = debug;
  for (int step = 0; step < 3; ++step) {
    fdl_outputs* outputs = NULL;
    GIVES(FDL_STEP_DUE, "", fdl_pipeline_run(debug, -1, &outputs));
    results[0] = call("host_function", NULL, &context, "name=f");
    OK(fdl_pipeline_end_step(debug, (const fdl_batch**)results, NULL, 1));
    fdl_batch_release(results[0]);
    assert_same_outputs(run(debug), run(servers[0].pipeline));
  }
  for (int i = 0; i < 2; ++i) stop_serving(&servers[i]);
}

static void any_input_on_the_gpu_takes_the_function_there(void** state) {
  (void)state;
  need_gpu();
  fdl_graph* graph = new_graph();
  const fdl_value inputs[] = {add(graph, "random.coin_flip", 0, ""),
                              add(graph, "random.coin_flip", 0, "device=gpu")};
  fdl_args* args = args_of("name=f");
  fdl_value value = 0;
  OK(fdl_graph_add(graph, "host_function", args, inputs, NULL, 2, &value, 1, NULL));
  fdl_args_release(args);
  fdl_pipeline* pipeline = build(graph, &value, 1, "batch_size=2");
  fdl_outputs* given = NULL;
  take_call(pipeline, &given);
  fdl_batch* first = output(given, 0);
  assert_int_equal(batch_props(first).device, FDL_DEVICE_GPU);
  fdl_batch_release(first);
  fdl_outputs_release(given);
  fdl_pipeline_release(pipeline);
}

/* The feed and the function are both slow, and the host never waits for either. */
static void gpu_data_is_ordered_by_streams_both_ways(void** state) {
  (void)state;
  need_gpu();
  gpu_prepare();
  const int64_t count = WORDS;
  fdl_graph* graph = new_graph();
  fdl_value value = add(graph, "external_source", 0, "name=x device=gpu");
  value = add(graph, "cast", add(graph, "host_function", value, "name=f"), "dtype=uint32");
  fdl_pipeline* pipeline = build(graph, &value, 1, "batch_size=1");
  cudaStream_t producer = gpu_new_stream();
  cudaStream_t stream = gpu_new_stream();
  void* fed = allocate(DEVICE, count);
  void* own = allocate(DEVICE, count);
  for (int step = 0; step < 6; ++step) {
    gpu_delay(producer, SLOW_MS);
    gpu_fill(producer, fed, count, step);
    OK(feed(pipeline, "x", dense_desc(fed, FDL_INT32, 1, 1, &count), (fdl_stream)producer, 0));

    fdl_outputs* inputs = NULL;
    const int64_t call = take_call(pipeline, &inputs);
    fdl_batch* input = output(inputs, 0);
    OK(fdl_batch_wait(input, (fdl_stream)stream));
    gpu_expect(stream, batch_props(input).data, count, step);
    gpu_delay(stream, SLOW_MS);
    void* result = step % 2 != 0 ? own : (void*)batch_props(input).data;
    gpu_fill(stream, result, count, 100 + step);
    const fdl_batch* made = wrap(dense_desc(result, FDL_INT32, 1, 1, &count), NULL);
    OK(fdl_pipeline_end_call(pipeline, call, &made, 1, (fdl_stream)stream, NULL));
    gpu_fill(stream, own, count, GARBAGE);
    fdl_batch_release((fdl_batch*)made);
    fdl_batch_release(input);
    fdl_outputs_release(inputs);
    expect_words(run_one(pipeline), 100 + step);
  }
  assert_int_equal(gpu_wrong_words(), 0);
  fdl_pipeline_release(pipeline);
  CUDA(cudaStreamDestroy(producer));
  CUDA(cudaStreamDestroy(stream));
  deallocate(DEVICE, fed);
  deallocate(DEVICE, own);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      ON_BOTH_DEVICES(it_sees_only_live_samples_and_may_call_one_bad),
      cmocka_unit_test(calls_come_in_the_order_of_the_steps),
      cmocka_unit_test(seeds_go_by_position_and_move_no_other_draws),
      cmocka_unit_test(an_error_or_a_wrong_output_fails_one_step),
      cmocka_unit_test(changing_an_input_in_place_spoils_nothing_and_needs_no_second_copy),
      cmocka_unit_test(one_with_no_outputs_still_runs_and_one_that_nobody_serves_says_so),
      ON_BOTH_DEVICES(releasing_the_pipeline_does_not_wait_for_a_function),
      cmocka_unit_test(a_debug_step_gives_the_same_bytes_and_an_eager_call_is_refused),
      cmocka_unit_test(any_input_on_the_gpu_takes_the_function_there),
      cmocka_unit_test(gpu_data_is_ordered_by_streams_both_ways),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
