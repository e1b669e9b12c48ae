/* What a plug-in's operator costs beyond a built-in one. */
#include <stdio.h>

#include "bench.h"
#include "gpu_support.h"
#include "plugin_files.h"

enum { TRIALS = 9, SAMPLES = 32, SAMPLE_BYTES = 256, BYTES = SAMPLES * SAMPLE_BYTES };

/* The feed is used in place, and an output never is, so `copy` too copies the batch once. */
static fdl_pipeline* copier(Settings settings, const char* op, const char* device) {
  fdl_graph* graph = new_graph();
  fdl_value value = add(graph, "external_source", 0, "name=x device=%s no_copy=1", device);
  value = add(graph, op, value, "");
  return build(graph, &value, 1, "batch_size=%d %s", SAMPLES, settings.options);
}

/* The mean, from the feed until the result is ready and released. */
static double microseconds_per_step(fdl_pipeline* pipeline, const fdl_batch* input,
                                    double seconds) {
  const double start = now();
  int steps = 0;
  for (; now() < start + seconds; ++steps) {
    OK(fdl_pipeline_set_external_input(pipeline, "x", input, FDL_STREAM_NONE, 0));
    fdl_batch* batch = run_one(pipeline);
    OK(fdl_batch_wait(batch, FDL_STREAM_NONE));
    fdl_batch_release(batch);
  }
  return (now() - start) / steps * 1e6;
}

/* The two take turns, so that a busy moment of the machine falls on both. */
static void compare(Settings settings, const char* device, const void* data) {
  OK(fdl_load_plugin(plugin_path("test_plugin"), NULL));
  const int64_t shape = SAMPLE_BYTES;
  fdl_batch* input = wrap(dense_desc(data, FDL_UINT8, SAMPLES, 1, &shape), NULL);
  fdl_pipeline* pipelines[] = {copier(settings, "copy", device),
                               copier(settings, "test.copy", device)};
  double times[2][TRIALS];
  for (int k = 0; k < 2; ++k) microseconds_per_step(pipelines[k], input, 0.1);
  for (int i = 0; i < TRIALS; ++i) {
    for (int k = 0; k < 2; ++k) {
      times[k][i] = microseconds_per_step(pipelines[k], input, trial_seconds() / 3);
    }
  }
  const double built_in = median(times[0], TRIALS);
  const double plugin = median(times[1], TRIALS);
  printf("%7.1f us a step, and %.1f us with the built-in copy (%+.1f us), on %s\n", plugin,
         built_in, plugin - built_in, pipeline_props(pipelines[1]).device_name);
  for (int k = 0; k < 2; ++k) finish(pipelines[k]);
  fdl_batch_release(input);
}

void plugin_copy(Settings settings) {
  void* data = NULL;
  CUDA(cudaMalloc(&data, BYTES));
  CUDA(cudaMemset(data, 1, BYTES));
  CUDA(cudaDeviceSynchronize());
  compare(settings, "gpu", data);
  CUDA(cudaFree(data));
}

void plugin_copy_cpu(Settings settings) {
  static const char data[BYTES] = {1};
  compare(settings, "cpu", data);
}
