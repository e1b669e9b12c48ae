/* usage: feedline_bench FOLDER [WORKLOAD[:OPTION=VALUE...]]... */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "bench.h"

static const struct {
  const char* name;
  void (*run)(Settings);
  int needs_gpu;
} WORKLOADS[] = {
    {"read-files", read_files, 0},
    {"image-train", image_train, 1},
    {"image-eval", image_eval, 1},
    {"image-train-cpu", image_train_cpu, 0},
    {"read-clips", read_clips, 0},
    {"audio", audio_gpu, 1},
    {"audio-host-decoder", audio_host_decoder, 1},
    {"audio-cpu", audio_cpu, 0},
    {"whisper", whisper_gpu, 1},
    {"whisper-cpu", whisper_cpu, 0},
    {"round-trip", round_trip, 1},
    {"slow-consumer", slow_consumer, 1},
    {"plugin-copy", plugin_copy, 1},
    {"plugin-copy-cpu", plugin_copy_cpu, 0},
};

double trial_seconds(void) {
  const char* given = getenv("FEEDLINE_BENCH_SECONDS");
  return given != NULL ? strtod(given, NULL) : 2;
}

double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

static int compare(const void* a, const void* b) {
  return (*(const double*)a > *(const double*)b) - (*(const double*)a < *(const double*)b);
}

double median(double* values, int count) {
  qsort(values, count, sizeof *values, compare);
  return values[count / 2];
}

void finish(fdl_pipeline* pipeline) {
  const char* json = NULL;
  OK(fdl_pipeline_stats(pipeline, &json));
  if (getenv("FEEDLINE_BENCH_STATS") != NULL) puts(json);
  fdl_pipeline_release(pipeline);
}

static int run_workload(const char* folder, const char* request) {
  char name[256];
  snprintf(name, sizeof name, "%s", request);
  for (char* colon = strchr(name, ':'); colon != NULL; colon = strchr(colon, ':')) *colon = ' ';
  char* options = name;
  strsep(&options, " ");
  for (int i = 0; i < COUNT(WORKLOADS); ++i) {
    if (strcmp(name, WORKLOADS[i].name) != 0) continue;
    printf("%-32s ", request);
    if (WORKLOADS[i].needs_gpu && fdl_gpu_count() == 0) {
      puts("skipped: no GPU");
    } else {
      WORKLOADS[i].run((Settings){folder, options != NULL ? options : ""});
    }
    fflush(stdout);
    return 1;
  }
  fprintf(stderr, "there is no workload '%s'; there are:", name);
  for (int i = 0; i < COUNT(WORKLOADS); ++i) fprintf(stderr, " %s", WORKLOADS[i].name);
  fprintf(stderr, "\n");
  return 0;
}

int main(int argc, char** argv) {
  if (argc < 2) {
    fprintf(stderr, "usage: %s FOLDER [WORKLOAD[:OPTION=VALUE...]]...\n", argv[0]);
    return 2;
  }
  for (int i = 0; argc == 2 && i < COUNT(WORKLOADS); ++i) run_workload(argv[1], WORKLOADS[i].name);
  for (int i = 2; i < argc; ++i) {
    if (!run_workload(argv[1], argv[i])) return 2;
  }
  return 0;
}
