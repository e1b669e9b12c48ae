/* The workloads of external inputs: latency, and memory behind a slow consumer. */
#include <stdio.h>

#include "bench.h"
#include "gpu_support.h"

enum { TRIALS = 3, SLOW_STEPS = 10000 };

/* A pipeline that casts bytes to float32, and a buffer on the GPU to feed it. */
typedef struct {
  fdl_pipeline* pipeline;
  cudaStream_t stream;
  void* data;
  int64_t bytes;
} Caster;

static Caster new_caster(Settings settings, int64_t bytes) {
  gpu_prepare();
  fdl_graph* graph = new_graph();
  fdl_value value = add(graph, "external_source", 0, "name=x device=gpu");
  value = add(graph, "cast", value, "dtype=float32");
  Caster caster = {build(graph, &value, 1, "batch_size=1 %s", settings.options), gpu_new_stream(),
                   NULL, bytes};
  CUDA(cudaMalloc(&caster.data, bytes));
  CUDA(cudaMemset(caster.data, 1, bytes));
  CUDA(cudaDeviceSynchronize());
  return caster;
}

static void free_caster(Caster caster) {
  finish(caster.pipeline);
  CUDA(cudaFree(caster.data));
  CUDA(cudaStreamDestroy(caster.stream));
}

static fdl_batch* feed_and_run(const Caster* caster, uint32_t flags) {
  OK(feed(caster->pipeline, "x", dense_desc(caster->data, FDL_UINT8, 1, 1, &caster->bytes),
          (fdl_stream)caster->stream, flags));
  return run_one(caster->pipeline);
}

/* The mean, from wrapping the buffer to releasing the result. */
static double microseconds_per_trip(const Caster* caster, uint32_t flags, double seconds) {
  const double start = now();
  int trips = 0;
  for (; now() < start + seconds; ++trips) {
    fdl_batch* batch = feed_and_run(caster, flags);
    OK(fdl_batch_wait(batch, FDL_STREAM_NONE));
    fdl_batch_release(batch);
  }
  return (now() - start) / trips * 1e6;
}

static double median_trip(const Caster* caster, uint32_t flags) {
  microseconds_per_trip(caster, flags, 0.2);
  double times[TRIALS];
  for (int i = 0; i < TRIALS; ++i) times[i] = microseconds_per_trip(caster, flags, trial_seconds());
  return median(times, TRIALS);
}

void round_trip(Settings settings) {
  const Caster caster = new_caster(settings, 1024);
  const double copied = median_trip(&caster, 0);
  const double in_place = median_trip(&caster, FDL_FEED_NO_COPY);
  printf("%7.1f us copied, %.1f us with no_copy, on %s\n", copied, in_place,
         pipeline_props(caster.pipeline).device_name);
  free_caster(caster);
}

/* The consumer's kernel takes several times as long as a step, and its host never waits. */
void slow_consumer(Settings settings) {
  const Caster caster = new_caster(settings, 4 << 20);
  cudaStream_t consumer = gpu_new_stream();
  const int64_t idle = gpu_bytes_used();
  for (int step = 1; step <= SLOW_STEPS; ++step) {
    fdl_batch* batch = feed_and_run(&caster, 0);
    OK(fdl_batch_wait(batch, (fdl_stream)consumer));
    gpu_delay(consumer, 0.3);
    fdl_batch_release(batch);
    if (step == 100 || step == 1000 || step == SLOW_STEPS) {
      printf("%s%d MiB after %d steps", step == 100 ? "" : ", ",
             (int)((gpu_bytes_used() - idle) >> 20), step);
    }
  }
  printf(" of 16 MiB\n");
  CUDA(cudaStreamSynchronize(consumer));
  CUDA(cudaStreamDestroy(consumer));
  free_caster(caster);
}
