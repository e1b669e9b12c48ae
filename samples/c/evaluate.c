/* Prepares a folder of photos for evaluating a classifier, on the GPU if there is one.
 *
 * usage: evaluate FOLDER
 */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <zlib.h>

#include "check.h"
#include "feedline.h"

/* Adds a node of at most one input, and releases its arguments. */
static void add(fdl_graph* graph, const char* op, fdl_args* args, const fdl_value* input,
                fdl_value* outputs, int64_t capacity) {
  check(fdl_graph_add(graph, op, args, input, NULL, input != NULL, outputs, capacity, NULL));
  fdl_args_release(args);
}

static fdl_pipeline* create_pipeline(const char* folder) {
  fdl_args* args = new_args();
  set_int(args, "batch_size", 32);
  fdl_graph* graph = NULL;
  check(fdl_graph_create(args, &graph));
  fdl_args_release(args);

  /* The first value is replaced at each stage, and the second stays the label. */
  fdl_value values[2];
  args = new_args();
  set_string(args, "file_root", folder);
  add(graph, "readers.file", args, NULL, values, 2);

  args = new_args();
  set_string(args, "device", "auto");
  add(graph, "decoders.image", args, values, values, 1);

  args = new_args();
  set_int(args, "resize_shorter", 256);
  add(graph, "resize", args, values, values, 1);

  args = new_args();
  check(fdl_args_set_ints(args, "crop", (const int64_t[]){224, 224}, 2));
  check(fdl_args_set_floats(args, "mean", (const double[]){123.675, 116.28, 103.53}, 3));
  check(fdl_args_set_floats(args, "std", (const double[]){58.395, 57.12, 57.375}, 3));
  add(graph, "crop_mirror_normalize", args, values, values, 1);
  check(fdl_graph_set_outputs(graph, values, (const char*[]){"image", "label"}, 2));

  fdl_pipeline* pipeline = NULL;
  check(fdl_pipeline_create(graph, NULL, &pipeline));
  fdl_graph_release(graph);
  return pipeline;
}

static uLong add_to_checksum(uLong checksum, const fdl_outputs* outputs, int64_t index) {
  fdl_batch* batch = NULL;
  check(fdl_outputs_get(outputs, index, &batch));
  fdl_batch_props props = {.struct_size = sizeof props};
  check(fdl_batch_info(batch, &props));
  void* bytes = malloc(props.num_bytes);
  check(fdl_batch_copy_to(batch, bytes, props.num_bytes, FDL_DEVICE_CPU, FDL_STREAM_NONE, 0));
  checksum = crc32_z(checksum, bytes, props.num_bytes);
  free(bytes);
  fdl_batch_release(batch);
  return checksum;
}

int main(int argc, char** argv) {
  if (argc != 2) {
    fprintf(stderr, "usage: %s FOLDER\n", argv[0]);
    return 2;
  }
  fdl_pipeline* pipeline = create_pipeline(argv[1]);
  fdl_pipeline_props info = {.struct_size = sizeof info};
  check(fdl_pipeline_info(pipeline, &info));
  printf("%" PRId64 " photos on %s\n", info.num_samples, info.device_name);

  uLong checksum = 0;
  for (int64_t step = 0; step < info.num_steps; ++step) {
    fdl_outputs* outputs = NULL;
    check(fdl_pipeline_run(pipeline, FDL_WAIT_FOREVER, &outputs));
    checksum = add_to_checksum(checksum, outputs, 0);
    checksum = add_to_checksum(checksum, outputs, 1);
    fdl_outputs_release(outputs);
  }
  printf("checksum: %08lx\n", checksum);
  fdl_pipeline_release(pipeline);
  return 0;
}
