/* Statistics say who is the slower, and a profiler sees the same things as NVTX ranges. */
#include <nvtx3/nvToolsExt.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "photos.h"
#include "races.h"

/* This program is its own profiler: NVTX loads the library that a variable names. */
static struct {
  pthread_mutex_t mutex;
  char names[1 << 16];
  int open;
} ranges = {PTHREAD_MUTEX_INITIALIZER};

static int push_range(nvtxDomainHandle_t domain, const nvtxEventAttributes_t* attributes) {
  (void)domain;
  pthread_mutex_lock(&ranges.mutex);
  if (strstr(ranges.names, attributes->message.ascii) == NULL) {
    strncat(ranges.names, attributes->message.ascii, 100);
  }
  ++ranges.open;
  return pthread_mutex_unlock(&ranges.mutex);
}

static int pop_range(nvtxDomainHandle_t domain) {
  (void)domain;
  pthread_mutex_lock(&ranges.mutex);
  --ranges.open;
  return pthread_mutex_unlock(&ranges.mutex);
}

// NOLINTNEXTLINE(*-identifier-naming, *-use-internal-linkage): NVTX looks for this name.
int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t table_of) {
  const NvtxExportTableCallbacks* callbacks = table_of(NVTX_ETID_CALLBACKS);
  NvtxFunctionTable table = NULL;
  callbacks->GetModuleFunctionTable(NVTX_CB_MODULE_CORE2, &table, NULL);
  *table[NVTX_CBID_CORE2_DomainRangePushEx] = (NvtxFunctionPointer)push_range;
  *table[NVTX_CBID_CORE2_DomainRangePop] = (NvtxFunctionPointer)pop_range;
  return 1;
}

static void assert_bottleneck(fdl_pipeline* pipeline, const char* quoted) {
  const char* json = NULL;
  OK(fdl_pipeline_stats(pipeline, &json));
  const char* at = strstr(json, "\"bottleneck\": ");
  assert_non_null(at);
  assert_memory_equal(strchr(at, ' ') + 1, quoted, strlen(quoted));
}

/* The verdict goes by shares of the time, so steps go on until they outweigh any stall. */
static bool has_waited_mostly(fdl_pipeline* pipeline, const char* wait) {
  assert_true(statistic(pipeline, "seconds") < 30);
  return statistic(pipeline, wait) > statistic(pipeline, "seconds") / 2;
}

static void a_consumer_that_does_nothing_waits_for_the_loader(void** state) {
  const char* device = device_of(state);
  fdl_pipeline* pipeline = photo_pipeline(make_photos(32), device, "batch_size=32");
  assert_bottleneck(pipeline, "\"unknown\"");
  for (int i = 0; i < 40; ++i) {
    fdl_batch* images = run_one(pipeline);
    OK(fdl_batch_wait(images, FDL_STREAM_NONE));
    fdl_batch_release(images);
  }
  assert_bottleneck(pipeline, "\"loader\"");
  assert_true(statistic(pipeline, "run_for_loader") > 0);
  assert_true(statistic(pipeline, "run_for_loader") < statistic(pipeline, "seconds"));
  assert_true(statistic(pipeline, "host_seconds") > 0);
  assert_int_equal(statistic(pipeline, "gpu_seconds") > 0, strcmp(device, "gpu") == 0);
  fdl_pipeline_release(pipeline);

  const char* names[] = {"iteration", "Reader", "decoders.image#1", "run_for_loader"};
  for (int i = 0; i < COUNT(names); ++i) assert_non_null(strstr(ranges.names, names[i]));
  assert_int_equal(ranges.open, 0);
}

static void a_consumer_that_comes_late_leaves_the_lanes_idle(void** state) {
  (void)state;
  fdl_pipeline* pipeline = photo_pipeline(make_photos(2), "cpu", "batch_size=1");
  for (int i = 0; i < 6; ++i) {
    wait_for_statistic(pipeline, "runs", 5 * (i + 4));
    sleep_ms(20);
    fdl_outputs_release(run(pipeline));
  }
  assert_bottleneck(pipeline, "\"consumer\"");
  assert_true(statistic(pipeline, "lanes_idle") > 0);
  fdl_pipeline_release(pipeline);
}

static void waiting_for_feeds_blames_the_input(void** state) {
  (void)state;
  fdl_graph* graph = new_graph();
  const fdl_value input = add(graph, "external_source", 0, "name=x blocking=1");
  fdl_pipeline* pipeline = build(graph, &input, 1, "batch_size=1");
  for (int i = 0; i < 4 || !has_waited_mostly(pipeline, "run_for_feeds"); ++i) {
    fdl_outputs* outputs = NULL;
    GIVES(FDL_TIMEOUT, "", fdl_pipeline_run(pipeline, 100, &outputs));
    OK(feed(pipeline, "x", dense_desc("", FDL_UINT8, 1, 0, NULL), FDL_STREAM_NONE, 0));
    fdl_outputs_release(run(pipeline));
  }
  assert_bottleneck(pipeline, "\"input\"");
  assert_true(statistic(pipeline, "run_for_feeds") >= 0.19);
  fdl_pipeline_release(pipeline);
}

/* Its host thread runs ahead and waits in `run`, but only because its stream is behind. */
static void a_consumer_with_a_slow_stream_is_the_slower(void** state) {
  (void)state;
  need_gpu();
  if (under_wrapper("compute-sanitizer")) skip(); /* Our kernels would be the slow ones. */
  gpu_prepare();
  cudaStream_t stream = gpu_new_stream();
  fdl_pipeline* pipeline = photo_pipeline(make_photos(2), "gpu", "batch_size=1");
  for (int i = 0; i < 30; ++i) {
    fdl_batch* images = run_one(pipeline);
    OK(fdl_batch_wait(images, (fdl_stream)stream));
    gpu_delay(stream, 40);
    fdl_batch_release(images);
  }
  assert_bottleneck(pipeline, "\"consumer\"");
  assert_true(statistic(pipeline, "run_for_consumer_streams") > 0.2);
  fdl_pipeline_release(pipeline);
  CUDA(cudaStreamDestroy(stream));
}

int main(void) {
  setenv("NVTX_INJECTION64_PATH", "", 1);
  const struct CMUnitTest tests[] = {
      ON_BOTH_DEVICES(a_consumer_that_does_nothing_waits_for_the_loader),
      cmocka_unit_test(a_consumer_that_comes_late_leaves_the_lanes_idle),
      cmocka_unit_test(waiting_for_feeds_blames_the_input),
      cmocka_unit_test(a_consumer_with_a_slow_stream_is_the_slower),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
