/* usage: exchange SAVE.json [RUN.json...]
 * Saves a graph, then prints a line with the 64 numbers that each of the others gives. */
#include <stdio.h>
#include <string.h>

#include "check.h"

#define OUTPUT "pièces 🐈"

static void save(const char* path) {
  fdl_args* args = new_args();
  set_int(args, "batch_size", 1);
  set_int(args, "seed", (INT64_C(1) << 62) + 1);
  fdl_graph* graph = NULL;
  check(fdl_graph_create(args, &graph));
  fdl_args_release(args);

  args = new_args();
  set_int(args, "shape", 64);
  check(fdl_args_set_floats(args, "probability", (const double[]){0.3}, 1));
  fdl_value flips = 0;
  check(fdl_graph_add(graph, "random.coin_flip", args, NULL, NULL, 0, &flips, 1, NULL));
  fdl_args_release(args);
  check(fdl_graph_set_outputs(graph, &flips, (const char*[]){OUTPUT}, 1));

  const char* json = NULL;
  check(fdl_graph_to_json(graph, &json));
  FILE* file = fopen(path, "w");
  if (file == NULL || fputs(json, file) < 0 || fclose(file) != 0) exit(1);
  fdl_graph_release(graph);
}

static void run(const char* path) {
  static char json[4 << 20];
  memset(json, 0, sizeof json);
  FILE* file = fopen(path, "r");
  if (file == NULL || fread(json, 1, sizeof json - 1, file) == 0 || fclose(file) != 0) exit(1);
  fdl_graph* graph = NULL;
  fdl_pipeline* pipeline = NULL;
  fdl_outputs* outputs = NULL;
  fdl_batch* batch = NULL;
  check(fdl_graph_from_json(json, &graph));
  check(fdl_pipeline_create(graph, NULL, &pipeline));
  check(fdl_pipeline_run(pipeline, FDL_WAIT_FOREVER, &outputs));
  check(fdl_outputs_get(outputs, 0, &batch));

  fdl_outputs_props props = {.struct_size = sizeof props};
  check(fdl_outputs_info(outputs, &props));
  if (strcmp(props.names[0], OUTPUT) != 0) exit(1);
  int32_t flips[64];
  check(fdl_batch_copy_to(batch, flips, sizeof flips, FDL_DEVICE_CPU, FDL_STREAM_NONE, 0));
  for (int i = 0; i < 64; ++i) printf("%d", flips[i]);
  printf("\n");

  fdl_batch_release(batch);
  fdl_outputs_release(outputs);
  fdl_pipeline_release(pipeline);
  fdl_graph_release(graph);
}

int main(int argc, char** argv) {
  if (argc < 2) return 2;
  save(argv[1]);
  for (int i = 2; i < argc; ++i) run(argv[i]);
  return 0;
}
