/* Measures how many samples a pipeline delivers. */
#include <stdio.h>
#include <time.h>

#include "bench.h"
#include "gpu_support.h"

enum { TRIALS = 3, WARM_UP_STEPS = 12 };

static double cpu_seconds(void) { return (double)clock() / CLOCKS_PER_SEC; }

/* Takes batches for that long, each once it is ready. Returns samples per second. */
static double rate_over(fdl_pipeline* pipeline, double seconds) {
  const double start = now();
  double samples = 0;
  while (now() < start + seconds) {
    fdl_batch* batch = run_one(pipeline);
    OK(fdl_batch_wait(batch, FDL_STREAM_NONE));
    samples += (double)batch_props(batch).num_samples;
    fdl_batch_release(batch);
  }
  return samples / (now() - start);
}

void measure(fdl_graph* graph, const fdl_value outputs[2], Settings settings, Unit unit,
             int on_gpu) {
  const int64_t idle = on_gpu ? gpu_bytes_used() : 0;
  fdl_pipeline* pipeline =
      build(graph, outputs, 2, "batch_size=%d %s", unit.batch_size, settings.options);
  /* Until every lane has had its memory. */
  for (int i = 0; i < WARM_UP_STEPS; ++i) fdl_batch_release(run_one(pipeline));
  rate_over(pipeline, trial_seconds() / 2);
  const double start = now();
  const double cpu_start = cpu_seconds();
  double rates[TRIALS];
  for (int i = 0; i < TRIALS; ++i) rates[i] = rate_over(pipeline, trial_seconds());
  const double cores = (cpu_seconds() - cpu_start) / (now() - start);

  const fdl_pipeline_props props = pipeline_props(pipeline);
  const double middle = median(rates, TRIALS);
  printf("%7.0f %s/s (%.0f to %.0f), %d threads, %.1f cores", middle, unit.name, rates[0],
         rates[TRIALS - 1], (int)props.num_threads, cores);
  /* The pools never shrink while in use, so this is the peak. */
  if (on_gpu) printf(", %d MiB on %s", (int)((gpu_bytes_used() - idle) >> 20), props.device_name);
  printf("\n");
  finish(pipeline);
}
