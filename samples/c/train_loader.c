/* Turns a folder of photos into normalized training batches, on the GPU if there is one.
 *
 * usage: train_loader FOLDER [SHEET.png [BATCH_SIZE]]
 */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "check.h"
#include "feedline.h"

enum { SIDE = 224, DEFAULT_BATCH_SIZE = 32, WARM_UP_STEPS = 8, SECONDS = 2 };
static const double MEAN[3] = {0.485 * 255, 0.456 * 255, 0.406 * 255};
static const double STD[3] = {0.229 * 255, 0.224 * 255, 0.225 * 255};

static fdl_args* normalization(void) {
  fdl_args* args = new_args();
  check(fdl_args_set_floats(args, "mean", MEAN, 3));
  check(fdl_args_set_floats(args, "std", STD, 3));
  return args;
}

static fdl_pipeline* create_pipeline(const char* folder, int64_t batch_size) {
  fdl_graph* graph = NULL;
  check(fdl_graph_create(NULL, &graph));

  fdl_value file_and_label[2];
  fdl_args* args = new_args();
  set_string(args, "file_root", folder);
  set_int(args, "random_shuffle", 1);
  check(fdl_graph_add(graph, "readers.file", args, NULL, NULL, 0, file_and_label, 2, NULL));
  fdl_args_release(args);

  /* The operators after the decoder run where their input is. */
  fdl_value image = 0;
  args = new_args();
  set_string(args, "device", "auto");
  check(fdl_graph_add(graph, "decoders.image", args, file_and_label, NULL, 1, &image, 1, NULL));
  fdl_args_release(args);

  args = new_args();
  check(fdl_args_set_ints(args, "size", (const int64_t[]){SIDE, SIDE}, 2));
  check(fdl_graph_add(graph, "random_resized_crop", args, &image, NULL, 1, &image, 1, NULL));
  fdl_args_release(args);

  /* An input with a name gives that argument a value for each sample. */
  fdl_value coin = 0;
  check(fdl_graph_add(graph, "random.coin_flip", NULL, NULL, NULL, 0, &coin, 1, NULL));
  args = normalization();
  check(fdl_graph_add(graph, "crop_mirror_normalize", args, (const fdl_value[]){image, coin},
                      (const char*[]){NULL, "mirror"}, 2, &image, 1, NULL));
  fdl_args_release(args);

  check(fdl_graph_set_outputs(graph, (const fdl_value[]){image, file_and_label[1]},
                              (const char*[]){"image", "label"}, 2));

  fdl_pipeline* pipeline = NULL;
  args = new_args();
  set_int(args, "batch_size", batch_size);
  set_string(args, "on_error", "skip");
  check(fdl_pipeline_create(graph, args, &pipeline));
  fdl_args_release(args);
  fdl_graph_release(graph);
  return pipeline;
}

/* The next batch of images, which is ready on return. A trainer would pass its stream to
 * fdl_batch_wait instead, and not block. */
static fdl_batch* next_images(fdl_pipeline* pipeline, fdl_batch_props* props) {
  fdl_outputs* outputs = NULL;
  check(fdl_pipeline_run(pipeline, FDL_WAIT_FOREVER, &outputs));

  fdl_outputs_props step = {.struct_size = sizeof step};
  check(fdl_outputs_info(outputs, &step));
  for (int64_t i = 0; i < step.num_skipped && step.epoch == 0; ++i) {
    fdl_skipped_props skipped = {.struct_size = sizeof skipped};
    check(fdl_outputs_skipped(outputs, i, &skipped));
    fprintf(stderr, "skipped: %s\n", skipped.message);
  }

  fdl_batch* images = NULL;
  check(fdl_outputs_get(outputs, 0, &images));
  fdl_outputs_release(outputs);
  check(fdl_batch_info(images, props));
  check(fdl_batch_wait(images, FDL_STREAM_NONE));
  return images;
}

static int save_sheet(const char* path, const fdl_batch* images) {
  const void* png = NULL;
  int64_t size = 0;
  fdl_args* args = normalization();
  check(fdl_batch_render(images, "png", args, &png, &size));
  fdl_args_release(args);
  FILE* file = fopen(path, "wb");
  const int written = file != NULL && fwrite(png, size, 1, file) == 1;
  if (file == NULL || fclose(file) != 0 || !written) {
    perror(path);
    return 0;
  }
  printf("sheet:  %s\n", path);
  return 1;
}

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

int main(int argc, char** argv) {
  if (argc < 2 || argc > 4) {
    fprintf(stderr, "usage: %s FOLDER [SHEET.png [BATCH_SIZE]]\n", argv[0]);
    return 2;
  }
  fdl_pipeline* pipeline =
      create_pipeline(argv[1], argc > 3 ? strtoll(argv[3], NULL, 10) : DEFAULT_BATCH_SIZE);
  fdl_pipeline_props info = {.struct_size = sizeof info};
  check(fdl_pipeline_info(pipeline, &info));
  printf("device: %s, with %d threads\n", info.device_name, (int)info.num_threads);
  const long long classes = info.num_classes > 0 ? info.num_classes : 1;
  printf("files:  %lld in %lld %s, in batches of %lld\n", (long long)info.num_samples, classes,
         classes == 1 ? "class" : "classes", (long long)info.batch_size);

  fdl_batch_props props = {.struct_size = sizeof props};
  fdl_batch* first = next_images(pipeline, &props);
  for (int64_t step = 1; props.num_samples == 0; ++step) {
    fdl_batch_release(first);
    if (step == info.num_steps) {
      fprintf(stderr, "error: no file in %s could be decoded\n", argv[1]);
      return 1;
    }
    first = next_images(pipeline, &props);
  }
  if (argc > 2 && !save_sheet(argv[2], first)) return 1;
  fdl_batch_release(first);

  for (int i = 0; i < WARM_UP_STEPS; ++i) fdl_batch_release(next_images(pipeline, &props));
  const double start = now();
  double images = 0;
  while (now() < start + SECONDS) {
    fdl_batch_release(next_images(pipeline, &props));
    images += (double)props.num_samples;
  }
  printf("speed:  %.0f images/s\n", images / (now() - start));
  fdl_pipeline_release(pipeline);
  return 0;
}
