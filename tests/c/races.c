#include "races.h"

#include <stdlib.h>

void* allocate(Memory memory, int64_t words) {
  if (memory == PAGEABLE) return malloc(words * 4);
  void* data = NULL;
  CUDA(memory == DEVICE ? cudaMalloc(&data, words * 4) : cudaMallocHost(&data, words * 4));
  return data;
}

void deallocate(Memory memory, void* data) {
  if (memory == DEVICE) CUDA(cudaFree(data));
  if (memory == PINNED) CUDA(cudaFreeHost(data));
  if (memory == PAGEABLE) free(data);
}

Rig new_rig(const char* input_device, Memory memory, int64_t count) {
  need_gpu();
  gpu_prepare();
  fdl_graph* graph = new_graph();
  fdl_value value = add(graph, "external_source", 0, "name=x device=%s", input_device);
  value = add(graph, "cast", value, "dtype=uint32");
  const Rig rig = {.pipeline = build(graph, &value, 1, "batch_size=1 num_threads=2"),
                   .stream = gpu_new_stream(),
                   .memory = memory,
                   .words = allocate(memory, count),
                   .count = count};
  overwrite_now(&rig, STALE);
  OK(feed(rig.pipeline, "x", rig_desc(&rig), (fdl_stream)rig.stream, 0));
  expect_words(run_one(rig.pipeline), STALE);
  return rig;
}

void free_rig(Rig* rig) {
  fdl_pipeline_release(rig->pipeline);
  CUDA(cudaDeviceSynchronize());
  deallocate(rig->memory, rig->words);
  CUDA(cudaStreamDestroy(rig->stream));
}

fdl_batch_desc rig_desc(const Rig* rig) {
  return dense_desc(rig->words, FDL_INT32, 1, 1, &rig->count);
}

/* From the end, which a copy that is still running has not reached. */
void overwrite_now(const Rig* rig, int32_t value) {
  if (rig->memory != DEVICE) {
    for (int64_t i = rig->count; i-- > 0;) rig->words[i] = value;
    return;
  }
  gpu_fill(cudaStreamLegacy, rig->words + rig->count - 1, 1, value);
  gpu_fill(cudaStreamLegacy, rig->words, rig->count, value);
  CUDA(cudaStreamSynchronize(cudaStreamLegacy));
}

fdl_batch* produce(const Rig* rig, int32_t value) {
  gpu_fill(rig->stream, rig->words, rig->count, value);
  OK(feed(rig->pipeline, "x", rig_desc(rig), (fdl_stream)rig->stream, 0));
  return run_one(rig->pipeline);
}

void expect_words(fdl_batch* batch, int32_t value) {
  int32_t* words = fetch(batch);
  const int64_t count = batch_props(batch).num_bytes / 4;
  int64_t right = 0;
  while (right < count && words[right] == value) ++right;
  const int32_t found = right < count ? words[right] : value;
  free(words);
  fdl_batch_release(batch);
  assert_true(count > 0);
  assert_int_equal(found, value);
}
