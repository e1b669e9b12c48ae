/* The workloads of docs/performance.md. Each prints one line. */
#pragma once

#include "support.h"

typedef struct {
  const char* folder;
  const char* options; /* Pipeline options, such as "num_threads=4". */
} Settings;

void read_files(Settings settings);
void image_train(Settings settings);
void image_eval(Settings settings);
void image_train_cpu(Settings settings);
void read_clips(Settings settings);
void audio_gpu(Settings settings);
void audio_host_decoder(Settings settings);
void audio_cpu(Settings settings);
void whisper_gpu(Settings settings);
void whisper_cpu(Settings settings);
void round_trip(Settings settings);
void slow_consumer(Settings settings);
void plugin_copy(Settings settings);
void plugin_copy_cpu(Settings settings);

typedef struct {
  const char* name;
  int batch_size;
} Unit;

/* Builds the pipeline, releases the graph, and prints the rate of the first output. */
void measure(fdl_graph* graph, const fdl_value outputs[2], Settings settings, Unit unit,
             int on_gpu);

/* The length of each of a figure's three trials: FEEDLINE_BENCH_SECONDS, or 2. */
double trial_seconds(void);

double now(void);
double median(double* values, int count);

/* Prints the pipeline's statistics if FEEDLINE_BENCH_STATS is set, and releases it. */
void finish(fdl_pipeline* pipeline);
