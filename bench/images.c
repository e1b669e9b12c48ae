/* The image workloads: from files in the page cache to batches that are ready. */
#include "bench.h"

enum { REPEATS = 16, MOST_FILES = 4096 };

static const Unit IMAGE = {"images", 256};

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

void read_files(Settings settings) {
  fdl_graph* graph = new_graph();
  fdl_value outputs[2];
  add_reader(graph, settings.folder, outputs);
  measure(graph, outputs, settings, IMAGE, 0);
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
  measure(graph, outputs, settings, IMAGE, on_gpu);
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
  measure(graph, outputs, settings, IMAGE, 1);
}
