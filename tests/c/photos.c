#include "photos.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "jpeg_support.h"

static void write_photo(const char* path, int seed) {
  const jpeg_recipe recipe = {
      .width = 90 + seed * 7 % 64, .height = 70 + seed * 13 % 64, .sampling = 0x22, .seed = seed};
  size_t size = 0;
  uint8_t* file = make_jpeg(&recipe, &size);
  write_file(path, file, size);
  free(file);
}

const char* photo_path(const char* folder, int index) {
  return scratch("%s/%03d/%d.jpg", strrchr(folder, '/') + 1, index, index);
}

const char* make_photos(int count) {
  static char folders[32][512];
  static int made;
  assert_true(made < COUNT(folders));
  char* folder = folders[made];
  snprintf(folder, sizeof folders[0], "%s", scratch("photos%d", made++));
  for (int i = 0; i < count; ++i) write_photo(photo_path(folder, i), i);
  return folder;
}

fdl_graph* photo_graph(const char* folder, const char* device) {
  fdl_graph* graph = new_graph();
  fdl_value outputs[2];
  OK(try_add(graph, "readers.file", 0, outputs, "name=Reader file_root=%s random_shuffle=1",
             folder));
  fdl_value image = add(graph, "decoders.image", outputs[0], "device=%s", device);
  image = add(graph, "random_resized_crop", image, "size=32,32");
  const fdl_value inputs[] = {image, add(graph, "random.coin_flip", 0, "")};
  fdl_args* args = args_of("mean=120,110,100 std=58.5");
  OK(fdl_graph_add(graph, "crop_mirror_normalize", args, inputs, (const char*[]){NULL, "mirror"}, 2,
                   outputs, 1, NULL));
  fdl_args_release(args);
  OK(fdl_graph_set_outputs(graph, outputs, (const char*[]){"image", "label"}, 2));
  return graph;
}

fdl_pipeline* photo_pipeline(const char* folder, const char* device, const char* options) {
  fdl_graph* graph = photo_graph(folder, device);
  fdl_pipeline* pipeline = NULL;
  OK(try_create(graph, &pipeline, "%s", options));
  fdl_graph_release(graph);
  return pipeline;
}

#define TAG(text) ((text)[0] | (text)[1] << 8 | (text)[2] << 16 | (text)[3] << 24)

void write_video(const char* path) {
  enum { FRAMES = 5, HEADER = 40 };
  /* clang-format off */
  int32_t words[HEADER + 3 * FRAMES] = {
      TAG("RIFF"), sizeof words - 8, TAG("AVI "), TAG("LIST"), 128, TAG("hdrl"),
      TAG("LIST"), 116, TAG("strl"),
      TAG("strh"), 56, TAG("vids"), 0, 0, 0, 0, 1, 10, 0, FRAMES, 0, 0, 0, 0, 0,
      TAG("strf"), 40, 40, 1, 1, 1 | 32 << 16, 0, 0, 0, 0, 0, 0,
      TAG("LIST"), 4 + 12 * FRAMES, TAG("movi")};
  /* clang-format on */
  for (int k = 0; k < FRAMES; ++k) {
    memcpy(&words[HEADER + 3 * k], (int32_t[]){TAG("00db"), 4, 40 * k << 16}, 3 * sizeof *words);
  }
  write_file(path, words, sizeof words);
}
