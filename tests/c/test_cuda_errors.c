/* What happens when CUDA says no. These tests cause errors that compute-sanitizer would report. */
#include "photos.h"
#include "races.h"

static void the_legacy_stream_is_refused_during_a_capture(void** state) {
  (void)state;
  Rig rig = new_rig("gpu", DEVICE, WORDS);
  cudaStream_t captured = NULL;
  cudaGraph_t graph = NULL;
  CUDA(cudaStreamCreate(&captured));
  CUDA(cudaStreamBeginCapture(captured, cudaStreamCaptureModeGlobal));
  GIVES(FDL_ERROR_INVALID_ARGUMENT, "graph capture", feed(rig.pipeline, "x", rig_desc(&rig), 0, 0));
  CUDA(cudaStreamEndCapture(captured, &graph));
  CUDA(cudaGraphDestroy(graph));
  CUDA(cudaStreamDestroy(captured));
  free_rig(&rig);
}

/* The card has room for three outputs, one fewer than a consumer may lag behind. */
static void a_full_card_makes_the_pipeline_wait_and_then_say_so(void** state) {
  (void)state;
  const int64_t count = 128 << 20;
  Rig rig = new_rig("gpu", DEVICE, count);
  cudaStream_t consumer = gpu_new_stream();
  size_t available = 0;
  size_t total = 0;
  CUDA(cudaMemGetInfo(&available, &total));
  const int64_t in_pool = (int64_t)statistic(rig.pipeline, "device_reserved");
  void* hog = allocate(DEVICE, ((int64_t)available + in_pool) / 4 - 3 * count - count / 2);

  const fdl_stream stream = (fdl_stream)rig.stream;
  for (int step = 0; step < 8; ++step) {
    gpu_fill(rig.stream, rig.words, count, step);
    OK(feed(rig.pipeline, "x", rig_desc(&rig), stream, FDL_FEED_NO_COPY));
    fdl_batch* batch = run_one(rig.pipeline);
    OK(fdl_batch_wait(batch, FDL_STREAM_NONE));
    OK(fdl_batch_wait(batch, (fdl_stream)consumer));
    gpu_delay(consumer, SLOW_MS);
    gpu_expect(consumer, batch_props(batch).data, count, step);
    fdl_batch_release(batch);
  }
  assert_int_equal(gpu_wrong_words(), 0);

  fdl_batch* held[3];
  fdl_outputs* outputs = NULL;
  for (int i = 0; i < 3; ++i) {
    OK(feed(rig.pipeline, "x", rig_desc(&rig), stream, FDL_FEED_NO_COPY));
    held[i] = run_one(rig.pipeline);
  }
  GIVES(FDL_ERROR_OUT_OF_MEMORY, "input 'x': out of GPU memory",
        feed(rig.pipeline, "x", rig_desc(&rig), stream, 0));
  OK(feed(rig.pipeline, "x", rig_desc(&rig), stream, FDL_FEED_NO_COPY));
  GIVES(FDL_ERROR_OUT_OF_MEMORY, "cast#1: out of GPU memory",
        fdl_pipeline_run(rig.pipeline, -1, &outputs));
  for (int i = 0; i < 3; ++i) fdl_batch_release(held[i]);
  expect_words(produce(&rig, FRESH), FRESH);

  deallocate(DEVICE, hog);
  CUDA(cudaStreamDestroy(consumer));
  free_rig(&rig);
}

/* A step makes two batches of 192 MiB, so one step fits in the 500 MiB left, and two do not. */
static void prefetching_gives_way_on_a_nearly_full_card(void** state) {
  (void)state;
  need_gpu();
  const char* folder = make_photos(64);
  fdl_pipeline* keeps_the_pools = photo_pipeline(folder, "gpu", "batch_size=1");
  wait_for_statistic(keeps_the_pools, "runs", 4 * 5);
  size_t available = 0;
  size_t total = 0;
  CUDA(cudaMemGetInfo(&available, &total));
  const int64_t in_pool = (int64_t)statistic(keeps_the_pools, "device_reserved");
  void* hog = allocate(DEVICE, ((int64_t)available + in_pool - (500 << 20)) / 4);

  fdl_graph* graph = new_graph();
  fdl_value values[2];
  OK(try_add(graph, "readers.file", 0, values, "file_root=%s", folder));
  values[0] = add(graph, "decoders.image", values[0], "device=gpu");
  values[0] = add(graph, "resize", values[0], "size=2048,2048");
  values[0] = add(graph, "cast", values[0], "dtype=int8");
  fdl_pipeline* pipeline = build(graph, values, 2, "batch_size=16");
  for (int step = 0; step < 48; ++step) {
    fdl_outputs* outputs = run(pipeline);
    fdl_batch* labels = output(outputs, 1);
    assert_int_equal(*(const int32_t*)batch_props(labels).data, step % 4 * 16);
    fdl_batch_release(labels);
    fdl_outputs_release(outputs);
  }
  assert_int_equal(count_warnings(pipeline, "too little memory for prefetch_queue_depth=4"), 1);
  fdl_pipeline_release(pipeline);
  fdl_pipeline_release(keeps_the_pools);
  deallocate(DEVICE, hog);
}

/* Last: the process has no GPU afterwards. */
static void a_lost_context_has_its_own_status_and_gives_feeds_back(void** state) {
  (void)state;
  Rig rig = new_rig("gpu", DEVICE, WORDS);
  int releases = 0;
  fdl_batch* source = wrap(rig_desc(&rig), &releases);
  gpu_delay(rig.stream, SLOW_MS);
  gpu_fill(rig.stream, NULL, 1, GARBAGE);
  OK(fdl_pipeline_set_external_input(rig.pipeline, "x", source, (fdl_stream)rig.stream, 0));
  fdl_batch* result = run_one(rig.pipeline);

  GIVES(FDL_ERROR_CONTEXT_LOST, "illegal memory access", fdl_batch_wait(result, FDL_STREAM_NONE));
  GIVES(FDL_ERROR_CONTEXT_LOST, "",
        fdl_pipeline_set_external_input(rig.pipeline, "x", source, (fdl_stream)rig.stream, 0));
  fdl_batch_release(result);
  fdl_batch_release(source);
  fdl_pipeline_release(rig.pipeline);
  assert_int_equal(releases, 1);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(the_legacy_stream_is_refused_during_a_capture),
      cmocka_unit_test(a_full_card_makes_the_pipeline_wait_and_then_say_so),
      cmocka_unit_test(prefetching_gives_way_on_a_nearly_full_card),
      cmocka_unit_test(a_lost_context_has_its_own_status_and_gives_feeds_back),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
