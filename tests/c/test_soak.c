/* Long runs: memory, threads and file descriptors stay bounded. */
#include <malloc.h>
#include <string.h>

#include "calls.h"
#include "gpu_support.h"
#include "photos.h"

typedef struct {
  int64_t heap;
  int64_t gpu;
  int threads;
  int descriptors;
} Usage;

static Usage usage(const char* device) {
  const struct mallinfo heap = mallinfo();
  return (Usage){(int64_t)heap.uordblks + heap.hblkhd,
                 strcmp(device, "gpu") == 0 ? gpu_bytes_used() : 0,
                 count_entries("/proc/self/task"), count_entries("/proc/self/fd")};
}

/* A leak of 20 bytes a step would show. The threads of released pipelines may still be ending. */
static void assert_no_growth(Usage before, const char* device) {
  for (int i = 0; i < 3000 && usage(device).threads > before.threads + 4; ++i) sleep_ms(10);
  const Usage after = usage(device);
  assert_true(after.heap - before.heap < 2 << 20);
  assert_true(after.gpu - before.gpu <= 64 << 20);
  assert_true(after.threads <= before.threads + 4);
  assert_true(after.descriptors <= before.descriptors + 4); /* Lanes may be reading. */
}

static void a_hundred_thousand_steps(void** state) {
  const char* device = device_of(state);
  fdl_graph* graph = new_graph();
  const fdl_value values[] = {
      add(graph, "cast", add(graph, "external_source", 0, "name=x device=%s", device),
          "dtype=float32"),
      add(graph, "readers.file", 0, "file_root=%s random_shuffle=1", make_photos(3))};
  fdl_pipeline* pipeline = build(graph, values, 2, "batch_size=1 num_threads=2");
  static const uint8_t bytes[64];
  Usage before = {0};
  for (int step = 0; step < 100000; ++step) {
    if (step == 1000) before = usage(device);
    const int64_t size = step % sizeof bytes;
    OK(feed(pipeline, "x", dense_desc(bytes, FDL_UINT8, 1, 1, &size), FDL_STREAM_NONE, 0));
    fdl_batch* batch = run_one(pipeline);
    fdl_batch_release(step % 8 == 0 ? call("cast", batch, NULL, "dtype=int8") : batch);
  }
  assert_no_growth(before, device);
  fdl_pipeline_release(pipeline);
}

static void a_thousand_pipelines(void** state) {
  const char* device = device_of(state);
  const char* folder = make_photos(2);
  /* Without one that lasts, each would also create and destroy the GPU's pools, which is slow. */
  fdl_pipeline* lasting = NULL;
  Usage before = {0};
  for (int i = 0; i < 1000; ++i) {
    if (i == 10) lasting = photo_pipeline(folder, device, "batch_size=1 num_threads=1");
    if (i == 50) before = usage(device);
    fdl_pipeline* pipeline =
        photo_pipeline(folder, device, "batch_size=1 num_threads=2 prefetch_queue_depth=2");
    fdl_outputs* outputs = i % 3 != 0 ? run(pipeline) : NULL;
    if (i % 3 == 1) fdl_outputs_release(outputs);
    fdl_pipeline_release(pipeline);
    if (i % 3 == 2) fdl_outputs_release(outputs);
  }
  assert_no_growth(before, device);
  fdl_pipeline_release(lasting);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      ON_BOTH_DEVICES(a_hundred_thousand_steps),
      ON_BOTH_DEVICES(a_thousand_pipelines),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
