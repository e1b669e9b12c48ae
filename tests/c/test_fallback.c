/* The host fallback waits for its input without holding up anything but its own lane. */
#include "races.h"

enum { SLOW = 1, QUICK = 2, VERY_SLOW_MS = 4 * SLOW_MS };

static void feed_filled(fdl_pipeline* pipeline, cudaStream_t stream, void* words, int32_t value) {
  const int64_t shape[] = {WORDS};
  gpu_fill(stream, words, WORDS, value);
  OK(feed(pipeline, "x", dense_desc(words, FDL_INT32, 1, 1, shape), (fdl_stream)stream,
          FDL_FEED_NO_COPY));
}

static void a_late_input_stalls_only_its_lane(void** state) {
  (void)state;
  need_gpu();
  gpu_prepare();
  fdl_graph* graph = new_graph();
  const fdl_value input = add(graph, "external_source", 0, "name=x device=gpu");
  const fdl_value cast = add(graph, "cast", input, "dtype=uint32 host_fallback=1");
  fdl_pipeline* pipeline = build(graph, &cast, 1, "batch_size=1 num_threads=1");
  cudaStream_t slow = gpu_new_stream();
  cudaStream_t quick = gpu_new_stream();
  void* words[] = {allocate(DEVICE, WORDS), allocate(DEVICE, WORDS)};
  feed_filled(pipeline, slow, words[0], STALE);
  expect_words(run_one(pipeline), STALE);
  const double runs_of_a_step = statistic(pipeline, "runs");

  gpu_delay(slow, VERY_SLOW_MS);
  feed_filled(pipeline, slow, words[0], SLOW);
  feed_filled(pipeline, quick, words[1], QUICK);
  fdl_outputs* outputs = NULL;
  GIVES(FDL_TIMEOUT, "", fdl_pipeline_run(pipeline, 1, &outputs));
  /* The later step runs both its nodes, on the pool's one thread; the earlier only its input. */
  wait_for_statistic(pipeline, "runs", 2 * runs_of_a_step + 1);
  EXPECT_BUSY(slow);
  expect_words(run_one(pipeline), SLOW);
  expect_words(run_one(pipeline), QUICK);

  fdl_pipeline_release(pipeline);
  for (int i = 0; i < COUNT(words); ++i) deallocate(DEVICE, words[i]);
  CUDA(cudaStreamDestroy(slow));
  CUDA(cudaStreamDestroy(quick));
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(a_late_input_stalls_only_its_lane)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
