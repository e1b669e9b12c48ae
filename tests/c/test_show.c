/* Looking at things: a batch as text and as a contact sheet, and a graph for Graphviz. */
#include <math.h>
#include <png.h>
#include <stdlib.h>
#include <string.h>

#include "calls.h"
#include "photos.h"

enum { GAP = 4 };

static fdl_status render(fdl_batch* batch, const char* format, const char* options,
                         const void** data, int64_t* size) {
  fdl_args* args = args_of("%s", options);
  const fdl_status status = fdl_batch_render(batch, format, args, data, size);
  fdl_args_release(args);
  fdl_batch_release(batch);
  return status;
}

static const char* text_of(fdl_batch* batch, const char* options) {
  const void* text = NULL;
  int64_t size = 0;
  OK(render(batch, "text", options, &text, &size));
  assert_int_equal(strlen(text), size);
  return text;
}

typedef struct {
  png_image image;
  uint8_t pixels[1 << 16];
} Sheet;

static const Sheet* sheet_of(fdl_batch* batch, const char* options) {
  static Sheet sheet;
  const void* file = NULL;
  int64_t size = 0;
  OK(render(batch, "PNG", options, &file, &size));
  sheet.image = (png_image){.version = PNG_IMAGE_VERSION};
  assert_true(png_image_begin_read_from_memory(&sheet.image, file, size));
  sheet.image.format = PNG_FORMAT_RGB;
  assert_true(PNG_IMAGE_SIZE(sheet.image) <= sizeof sheet.pixels);
  assert_true(png_image_finish_read(&sheet.image, NULL, sheet.pixels, 0, NULL));
  return &sheet;
}

static void assert_pixel(const Sheet* sheet, size_t x, size_t y, int rgb) {
  const uint8_t* pixel = &sheet->pixels[((y + GAP) * sheet->image.width + x + GAP) * 3];
  assert_int_equal(pixel[0] << 16 | pixel[1] << 8 | pixel[2], rgb);
}

static fdl_batch* on(void** state, fdl_batch_desc desc, const char* layout) {
  desc.layout = layout;
  return call("copy", wrap(desc, NULL), NULL,
              strcmp(device_of(state), "gpu") == 0 ? "device=gpu" : "");
}

static void a_sheet_shows_each_kind_of_picture(void** state) {
  const uint8_t bytes[] = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12};
  const Sheet* sheet = sheet_of(
      on(state, dense_desc(bytes, FDL_UINT8, 2, 3, (int64_t[]){1, 2, 3}), NULL), "columns=1");
  assert_int_equal(sheet->image.width, 2 + 2 * GAP);
  assert_int_equal(sheet->image.height, 2 + 3 * GAP);
  assert_pixel(sheet, 1, 0, 0x040506);
  assert_pixel(sheet, 0, 1 + GAP, 0x070809);

  const fdl_batch_desc planes = dense_desc(bytes, FDL_UINT8, 1, 3, (int64_t[]){3, 2, 2});
  assert_pixel(sheet_of(on(state, planes, "CHW"), ""), 1, 1, 0x04080C);
  assert_pixel(sheet_of(on(state, planes, "CHW"), "mean=0,16,32 std=2 tile_size=1"), 0, 0,
               0x051D35);

  const float levels[] = {-1, 0.2F, 3, NAN};
  sheet = sheet_of(on(state, dense_desc(levels, FDL_FLOAT32, 1, 2, (int64_t[]){1, 4}), NULL), "");
  const int expected[] = {0, 0x4D4D4D, 0xFFFFFF, 0};
  for (int x = 0; x < 4; ++x) assert_pixel(sheet, x, 0, expected[x]);

  sheet = sheet_of(on(state, dense_desc(NULL, FDL_UINT8, 0, 2, NULL), NULL), "");
  assert_int_equal(sheet->image.width, GAP);
  const void* data = NULL;
  int64_t size = 0;
  GIVES(INVALID, "pictures have rank 2 or 3",
        render(on(state, dense_desc(bytes, FDL_UINT8, 1, 0, NULL), NULL), "png", "", &data, &size));
  GIVES(INVALID, "expected 'text' or 'png'",
        render(on(state, planes, NULL), "gif", "", &data, &size));
}

static void text_gives_shapes_type_device_and_files_each_on_one_line(void** state) {
  (void)state;
  const float zeros[12] = {0};
  fdl_batch_desc desc = dense_desc(zeros, FDL_FLOAT32, 2, 2, (int64_t[]){2, 3});
  desc.layout = "HW";
  assert_string_equal(text_of(wrap(desc, NULL), ""),
                      "Batch of 2 samples: float32, HW, shape (2, 3), on the CPU");

  write_text(scratch("odd/a\n\x1b[2J\xff.jpg"), "x");
  write_text(scratch("odd/b.jpg"), "xy");
  write_text(scratch("odd/c.jpg"), "xyz");
  char args[512] = "file_root=";
  strncat(args, scratch("odd"), 400);
  fdl_op_context context = FDL_OP_CONTEXT_INIT;
  context.batch_size = 3;
  const char* text = text_of(call("readers.file", NULL, &context, args), "max_samples=2");
  assert_non_null(strstr(text, "Batch of 3 samples: uint8, rank 1, on the CPU\n  0: (1) "));
  assert_non_null(strstr(text, "/a\\n\\u001b[2J\xEF\xBF\xBD.jpg\n  1: (2) "));
  assert_non_null(strstr(text, "/b.jpg\n  and 1 more"));
}

static void graphviz_gets_every_node_and_edge_and_names_as_text(void** state) {
  (void)state;
  fdl_graph* graph = photo_graph("photos", "cpu");
  add(graph, "external_source", 0, "name=a\"];x->y[\\N&lt;\n");
  const char* dot = NULL;
  OK(fdl_graph_to_dot(graph, &dot));
  const char* lines[] = {
      "node0 [label=\"readers.file 'Reader'\\nfile_root = photos\\lrandom_shuffle = 1\\l\"];\n",
      "node0 -> node1 [label=\"data\"];\n", "node3 -> node4 [label=\"mirror\" style=dashed];\n",
      "node0 -> output1 [label=\"labels\"];\n",
      "node5 [label=\"external_source 'a\\\"];x->y[\\\\N&amp;lt;\\\\n'\\n\"];\n"};
  for (int i = 0; i < COUNT(lines); ++i) assert_non_null(strstr(dot, lines[i]));
  fdl_graph_release(graph);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      ON_BOTH_DEVICES(a_sheet_shows_each_kind_of_picture),
      cmocka_unit_test(text_gives_shapes_type_device_and_files_each_on_one_line),
      cmocka_unit_test(graphviz_gets_every_node_and_edge_and_names_as_text),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
