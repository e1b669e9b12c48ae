/* Feedline leaves the rest of the process's GPU work alone, and is not held up by it. */
#include <dlfcn.h>
#include <dlpack/dlpack.h>
#include <pthread.h>
#include <stdlib.h>

#include "photos.h"
#include "races.h"

/* First, so that no kernel of the library has run yet. */
static void busy_streams_delay_neither_feed_nor_run_nor_wait(void** state) {
  (void)state;
  need_gpu();
  gpu_prepare();
  fdl_graph* graph = new_graph();
  fdl_value value = add(graph, "external_source", 0, "name=x device=gpu");
  value = add(graph, "cast", value, "dtype=uint32");
  Rig rig = {.pipeline = build(graph, &value, 1, "batch_size=1"),
             .stream = gpu_new_stream(),
             .words = allocate(DEVICE, WORDS * 64),
             .count = WORDS * 64};
  fdl_pipeline* photos = photo_pipeline(make_photos(8), "gpu", "batch_size=8");
  int32_t* host = calloc(WORDS, 4);
  const int64_t host_count = WORDS;
  cudaStream_t busy = gpu_new_stream();
  gpu_delay(busy, 1000);
  gpu_delay(cudaStreamLegacy, 1000);

  for (int step = 0; step < 3; ++step) {
    fdl_batch* batch = produce(&rig, step);
    OK(fdl_batch_wait(batch, (fdl_stream)rig.stream));
    OK(fdl_batch_wait(batch, FDL_STREAM_NONE));
    expect_words(batch, step);
    OK(feed(rig.pipeline, "x", dense_desc(host, FDL_INT32, 1, 1, &host_count), FDL_STREAM_NONE, 0));
    expect_words(run_one(rig.pipeline), 0);
  }
  for (int step = 0; step < 8; ++step) {
    fdl_batch* batch = run_one(photos);
    OK(fdl_batch_wait(batch, FDL_STREAM_NONE));
    fdl_batch_release(batch);
  }
  EXPECT_BUSY(busy);
  EXPECT_BUSY(cudaStreamLegacy);

  free(host);
  fdl_pipeline_release(photos);
  CUDA(cudaStreamDestroy(busy));
  free_rig(&rig);
}

static void a_graph_capture_survives_prefetching_and_every_call(void** state) {
  (void)state;
  Rig rig = new_rig("gpu", DEVICE, WORDS);
  const char* folder = make_photos(8);
  fdl_pipeline* photos = photo_pipeline(folder, "gpu", "batch_size=8");
  void* words = allocate(DEVICE, WORDS);
  cudaStream_t captured = NULL;
  CUDA(cudaStreamCreate(&captured));
  fdl_batch* waited = produce(&rig, FRESH);
  OK(fdl_batch_wait(waited, (fdl_stream)captured));

  CUDA(cudaStreamBeginCapture(captured, cudaStreamCaptureModeGlobal));
  gpu_fill(captured, words, WORDS, FRESH);
  for (int step = 0; step < 12; ++step) {
    fdl_batch* batch = run_one(photos);
    free(fetch(batch));
    fdl_batch_release(batch);
    expect_words(produce(&rig, step), step);
  }
  fdl_pipeline_release(photos);
  photos = photo_pipeline(folder, "gpu", "batch_size=4");

  const fdl_stream stream = (fdl_stream)captured;
  const fdl_status refused = FDL_ERROR_INVALID_ARGUMENT;
  GIVES(refused, "graph capture", feed(rig.pipeline, "x", rig_desc(&rig), stream, 0));
  GIVES(refused, "graph capture", fdl_batch_wait(waited, stream));
  GIVES(refused, "graph capture", fdl_batch_copy_to(waited, words, WORDS * 4, 0, stream, 0));

  /* No event can be recorded for this release, so it takes a fence, which follows shortly. */
  fdl_batch_release(waited);
  sleep_ms(700);

  cudaGraph_t graph = NULL;
  cudaGraphExec_t executable = NULL;
  size_t nodes = 0;
  CUDA(cudaStreamEndCapture(captured, &graph));
  CUDA(cudaGraphGetNodes(graph, NULL, &nodes));
  assert_int_equal(nodes, 1);
  CUDA(cudaGraphInstantiate(&executable, graph, 0));
  CUDA(cudaGraphLaunch(executable, captured));
  gpu_expect(captured, words, WORDS, FRESH);
  assert_int_equal(gpu_wrong_words(), 0);

  CUDA(cudaGraphExecDestroy(executable));
  CUDA(cudaGraphDestroy(graph));
  CUDA(cudaStreamDestroy(captured));
  deallocate(DEVICE, words);
  fdl_pipeline_release(photos);
  free_rig(&rig);
}

static void* use_gpu_and_report_context(void* pipeline) {
  fdl_outputs* outputs = NULL;
  const int32_t word = FRESH;
  if (feed(pipeline, "x", dense_desc(&word, FDL_INT32, 1, 0, NULL), FDL_STREAM_NONE, 0) != FDL_OK ||
      fdl_pipeline_run(pipeline, FDL_WAIT_FOREVER, &outputs) != FDL_OK) {
    return pipeline;
  }
  fdl_outputs_release(outputs);
  int (*current_context)(void**) = dlsym(dlopen("libcuda.so.1", RTLD_LAZY), "cuCtxGetCurrent");
  void* context = pipeline;
  current_context(&context);
  return context;
}

static void a_thread_without_a_context_is_left_without_one(void** state) {
  (void)state;
  Rig rig = new_rig("gpu", DEVICE, WORDS);
  pthread_t thread;
  void* context = NULL;
  assert_int_equal(pthread_create(&thread, NULL, use_gpu_and_report_context, rig.pipeline), 0);
  pthread_join(thread, &context);
  assert_null(context);
  free_rig(&rig);
}

/* Enough exports for several fences, each taken while its kernels are queued. */
static void a_fence_waits_for_streams_that_are_gone(void** state) {
  (void)state;
  if (under_wrapper("racecheck")) skip(); /* It hangs on kernels whose stream is gone. */
  const int64_t count = 16 << 20;
  Rig rig = new_rig("gpu", DEVICE, count);
  for (int step = 0; step < 40; ++step) {
    fdl_batch* batch = produce(&rig, step);
    cudaStream_t stream = gpu_new_stream();
    void* exported = NULL;
    OK(fdl_batch_to_dlpack(batch, 0, (fdl_stream)stream, 0, &exported));
    fdl_batch_release(batch);
    DLManagedTensor* tensor = exported;
    gpu_delay(stream, SLOW_MS);
    gpu_expect(stream, tensor->dl_tensor.data, count, step);
    CUDA(cudaStreamDestroy(stream));
    tensor->deleter(tensor);
  }
  assert_int_equal(gpu_wrong_words(), 0);
  assert_true(statistic(rig.pipeline, "device_in_use") < 20.0 * 4 * count);
  free_rig(&rig);
}

static void memory_returns_with_the_last_pipeline_and_batch(void** state) {
  (void)state;
  need_gpu();
  const int64_t count = 64 << 20;
  sleep_ms(1000); /* For the fence of what earlier tests left. */
  const int64_t before = gpu_bytes_used();
  Rig rig = new_rig("gpu", DEVICE, count);
  fdl_batch* batch = produce(&rig, FRESH);
  free_rig(&rig);
  assert_true(gpu_bytes_used() - before >= count * 4);
  expect_words(batch, FRESH);
  for (int i = 0; i < 200 && gpu_bytes_used() - before >= count; ++i) sleep_ms(10);
  assert_true(gpu_bytes_used() - before < count);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(busy_streams_delay_neither_feed_nor_run_nor_wait),
      cmocka_unit_test(a_graph_capture_survives_prefetching_and_every_call),
      cmocka_unit_test(a_thread_without_a_context_is_left_without_one),
      cmocka_unit_test(a_fence_waits_for_streams_that_are_gone),
      cmocka_unit_test(memory_returns_with_the_last_pipeline_and_batch),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
