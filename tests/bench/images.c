/* The image workloads: from files in the page cache to batches that are ready. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "bench.h"
#include "gpu_support.h"

enum { REPEATS = 16, TRIALS = 3, MOST_FILES = 4096 };

#define NORMALIZE "mean=123.675,116.28,103.53 std=58.395,57.12,57.375"

/* Adds a reader of the folder's files, listed REPEATS times and shuffled. */
static void add_reader(fdl_graph* graph, const char* folder, fdl_value outputs[2]) {
  fdl_args* args = args_of("");
  OK(fdl_args_set_strings(args, "file_root", &folder, 1));
  fdl_graph* listing = new_graph();
  OK(fdl_graph_add(listing, "readers.file", args, NULL, NULL, 0, outputs, 2, NULL));
  fdl_args_release(args);
  fdl_pipeline* lister =
      build(listing, &outputs[1], 1, "batch_size=%d prefetch_queue_depth=1", MOST_FILES);
  fdl_batch* labels = run_one(lister);
  fdl_pipeline_release(lister);

  static const char* names[MOST_FILES * REPEATS];
  const int64_t count = batch_props(labels).num_samples;
  for (int64_t i = 0; i < count * REPEATS; ++i) names[i] = sample_props(labels, i % count).origin;
  args = args_of("random_shuffle=1");
  OK(fdl_args_set_strings(args, "files", names, count * REPEATS));
  OK(fdl_graph_add(graph, "readers.file", args, NULL, NULL, 0, outputs, 2, NULL));
  fdl_args_release(args);
  fdl_batch_release(labels);
}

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

static void measure(fdl_graph* graph, const fdl_value outputs[2], Settings settings, int on_gpu) {
  const int64_t idle = on_gpu ? gpu_bytes_used() : 0;
  fdl_pipeline* pipeline = build(graph, outputs, 2, "batch_size=256 %s", settings.options);
  /* Until every lane has had its memory. */
  const int64_t steps = on_gpu ? 12 : 1;
  for (int i = 0; i < steps; ++i) fdl_batch_release(run_one(pipeline));
  rate_over(pipeline, trial_seconds() / 2);
  const double start = now();
  const double cpu_start = cpu_seconds();
  double rates[TRIALS];
  for (int i = 0; i < TRIALS; ++i) rates[i] = rate_over(pipeline, trial_seconds());
  const double cores = (cpu_seconds() - cpu_start) / (now() - start);

  const fdl_pipeline_props props = pipeline_props(pipeline);
  const double middle = median(rates, TRIALS);
  printf("%7.0f images/s (%.0f to %.0f), %d threads, %.1f cores", middle, rates[0],
         rates[TRIALS - 1], (int)props.num_threads, cores);
  /* The pools never shrink while in use, so this is the peak. */
  if (on_gpu) printf(", %d MiB on %s", (int)((gpu_bytes_used() - idle) >> 20), props.device_name);
  printf("\n");
  finish(pipeline);
}

void read_files(Settings settings) {
  fdl_graph* graph = new_graph();
  fdl_value outputs[2];
  add_reader(graph, settings.folder, outputs);
  measure(graph, outputs, settings, 0);
}

static void train(Settings settings, int on_gpu) {
  fdl_graph* graph = new_graph();
  fdl_value outputs[2];
  add_reader(graph, settings.folder, outputs);
  fdl_value image = add(graph, "decoders.image", outputs[0], "device=%s", on_gpu ? "gpu" : "cpu");
  image = add(graph, "random_resized_crop", image, "size=224,224");
  const fdl_value inputs[] = {image, add(graph, "random.coin_flip", 0, "")};
  fdl_args* args = args_of(NORMALIZE);
  OK(fdl_graph_add(graph, "crop_mirror_normalize", args, inputs, (const char*[]){NULL, "mirror"}, 2,
                   outputs, 1, NULL));
  fdl_args_release(args);
  measure(graph, outputs, settings, on_gpu);
}

void image_train(Settings settings) { train(settings, 1); }
void image_train_cpu(Settings settings) { train(settings, 0); }

void image_eval(Settings settings) {
  fdl_graph* graph = new_graph();
  fdl_value outputs[2];
  add_reader(graph, settings.folder, outputs);
  fdl_value image = add(graph, "decoders.image", outputs[0], "device=gpu");
  image = add(graph, "resize", image, "resize_shorter=256");
  outputs[0] = add(graph, "crop_mirror_normalize", image, "crop=224,224 " NORMALIZE);
  measure(graph, outputs, settings, 1);
}
