/* JPEG decoding through the C ABI: libjpeg-turbo's bytes, and the same verdict on both devices. */
#include <ftw.h>

#include "jpeg_support.h"
#include "progressive_support.h"
#include "support.h"

enum { MOST_FILES = 1024 };

typedef struct {
  int64_t count;
  uint8_t* data[MOST_FILES];
  int64_t sizes[MOST_FILES];
} file_list;

typedef struct {
  fdl_outputs* outputs;
  fdl_batch* images; /* Without the refused files. */
  uint8_t* pixels;
  int64_t on_gpu;
  int64_t on_host;
} decoded;

static const char* const DECODERS[] = {"decoders.image", "decoders.image_random_crop"};

/* The batch of the test that is running. */
static file_list files;

static int clear_files(void** state) {
  (void)state;
  while (files.count > 0) free(files.data[--files.count]);
  return 0;
}

static int64_t add_file(uint8_t* data, size_t size) {
  assert_true(files.count < MOST_FILES);
  files.data[files.count] = data;
  files.sizes[files.count] = (int64_t)size;
  return files.count++;
}

static int64_t add_made(jpeg_recipe recipe) {
  size_t size = 0;
  uint8_t* data = make_jpeg(&recipe, &size);
  return add_file(data, size);
}

static int add_if_jpeg(const char* path, const struct stat* status, int type) {
  if (type != FTW_F || status->st_size < 2) return 0;
  FILE* file = fopen(path, "rb");
  assert_non_null(file);
  uint8_t* data = malloc(status->st_size);
  assert_int_equal(fread(data, 1, status->st_size, file), status->st_size);
  fclose(file);
  if (data[0] == 0xff && data[1] == 0xd8) {
    add_file(data, status->st_size);
  } else {
    free(data);
  }
  return 0;
}

static void add_folder(const char* name) {
  assert_int_equal(ftw(test_data(name), add_if_jpeg, 16), 0);
  assert_true(files.count > 0);
}

static decoded decode(const char* op, const char* device, const char* args) {
  fdl_graph* graph = new_graph();
  const fdl_value input = add(graph, "external_source", 0, "name=files");
  const fdl_value images = add(graph, op, input, "device=%s %s", device, args);
  fdl_pipeline* pipeline =
      build(graph, &images, 1, "batch_size=%d on_error=skip prefetch_queue_depth=1", MOST_FILES);
  const fdl_batch_desc desc = {.struct_size = sizeof desc,
                               .num_samples = files.count,
                               .dtype = FDL_UINT8,
                               .ndim = 1,
                               .shapes = files.sizes,
                               .samples = (const void* const*)files.data};
  OK(feed(pipeline, "files", desc, FDL_STREAM_NONE, 0));
  decoded result = {.outputs = run(pipeline)};
  result.images = output(result.outputs, 0);
  result.pixels = fetch(result.images);
  result.on_gpu = (int64_t)statistic(pipeline, "gpu_decoded");
  result.on_host = (int64_t)statistic(pipeline, "host_decoded");
  assert_int_equal(result.on_gpu + result.on_host, batch_props(result.images).num_samples);
  fdl_pipeline_release(pipeline);
  return result;
}

static void release(decoded result) {
  free(result.pixels);
  fdl_batch_release(result.images);
  fdl_outputs_release(result.outputs);
}

/* Returns how many files the GPU decoded. */
static int64_t expect_libjpeg_bytes(const char* device) {
  const decoded result = decode("decoders.image", device, "adjust_orientation=0");
  assert_int_equal(batch_props(result.images).num_samples, files.count);
  const uint8_t* found = result.pixels;
  for (int64_t i = 0; i < files.count; ++i) {
    int width = 0;
    int height = 0;
    uint8_t* expected = libjpeg_rgb(files.data[i], files.sizes[i], &width, &height);
    assert_non_null(expected);
    const fdl_sample_props sample = sample_props(result.images, i);
    const int64_t shape[] = {height, width, 3};
    assert_memory_equal(sample.shape, shape, sizeof shape);
    if (memcmp(found, expected, sample.num_bytes) != 0) fail_msg("file %d differs", (int)i);
    found += sample.num_bytes;
    free(expected);
  }
  release(result);
  return result.on_gpu;
}

static const char* refusal(const decoded* result, int64_t index) {
  fdl_skipped_props props = {.struct_size = sizeof props};
  OK(fdl_outputs_skipped(result->outputs, index, &props));
  assert_int_equal(props.status, FDL_ERROR_BAD_DATA);
  return props.message;
}

/* Returns the GPU's result, of which only the counts are still valid. */
static decoded expect_same_on_both_devices(const char* op, const char* args) {
  const decoded cpu = decode(op, "cpu", args);
  const decoded gpu = decode(op, "gpu", args);
  const int64_t refused = outputs_props(cpu.outputs).num_skipped;
  assert_int_equal(outputs_props(gpu.outputs).num_skipped, refused);
  for (int64_t i = 0; i < refused; ++i) assert_string_equal(refusal(&gpu, i), refusal(&cpu, i));
  int64_t at = 0;
  for (int64_t i = 0; i < files.count - refused; ++i) {
    const fdl_sample_props expected = sample_props(cpu.images, i);
    const fdl_sample_props found = sample_props(gpu.images, i);
    assert_memory_equal(found.shape, expected.shape, 3 * sizeof(int64_t));
    if (memcmp(gpu.pixels + at, cpu.pixels + at, expected.num_bytes) != 0) {
      fail_msg("image %d differs with \"%s\"", (int)i, args);
    }
    at += expected.num_bytes;
  }
  release(cpu);
  release(gpu);
  return gpu;
}

static void add_every_sampling(void) {
  const int sizes[][2] = {{1, 1}, {2, 17}, {5, 3}, {16, 16}, {33, 70}, {1, 700}, {517, 389}};
  const int intervals[] = {0, 1, 7, 300};
  for (int s = 0; s < COUNT(kUsualSamplings); ++s) {
    for (int k = 0; k < COUNT(sizes); ++k) {
      for (int r = 0; r < COUNT(intervals); ++r) {
        add_made((jpeg_recipe){.width = sizes[k][0],
                               .height = sizes[k][1],
                               .sampling = kUsualSamplings[s],
                               .quality = 95,
                               .restart_interval = intervals[r],
                               .table_pairs = 1 + (s + k + r) % 3,
                               .optimize = (k + r) % 2 == 0});
      }
    }
  }
  add_made((jpeg_recipe){.width = 2100, .height = 1400, .sampling = 0x11, .quality = 95});
  add_made((jpeg_recipe){.width = 320,
                         .height = 240,
                         .sampling = 0x11,
                         .quality = 98,
                         .optimize = true,
                         .pattern = PATTERN_NOISE});
}

static void made_files_on_the_cpu(void** state) {
  (void)state;
  add_every_sampling();
  assert_int_equal(expect_libjpeg_bytes("cpu"), 0);
}

static void made_files_on_the_gpu(void** state) {
  (void)state;
  need_gpu();
  add_every_sampling();
  assert_int_equal(expect_libjpeg_bytes("gpu"), files.count);
}

static void photos_on_the_cpu(void** state) {
  (void)state;
  add_folder("photos");
  assert_int_equal(expect_libjpeg_bytes("cpu"), 0);
}

static void photos_on_the_gpu(void** state) {
  (void)state;
  need_gpu();
  add_folder("photos");
  assert_int_equal(expect_libjpeg_bytes("gpu"), files.count);
}

/* Their walks never fall into step. A width of 500 breaks the repetition at the end of each row. */
static void repeating_scans_stay_on_the_gpu(void** state) {
  (void)state;
  need_gpu();
  for (int i = 0; i < 4 * COUNT(kUsualSamplings); ++i) {
    add_made((jpeg_recipe){.width = i % 2 == 0 ? 500 : 2048,
                           .height = i % 2 == 0 ? 200 : 1024,
                           .sampling = kUsualSamplings[i / 4],
                           .quality = 95,
                           .optimize = i / 4 % 2 == 1,
                           .pattern = i / 2 % 2 == 0 ? PATTERN_FLAT : PATTERN_TILES});
  }
  assert_int_equal(expect_libjpeg_bytes("gpu"), files.count);
}

static void the_host_fills_in_within_a_gpu_batch(void** state) {
  (void)state;
  need_gpu();
  const jpeg_recipe plain = {.width = 99, .height = 51, .sampling = 0x22};
  add_made((jpeg_recipe){.width = 99, .height = 51, .sampling = 0x13, .progressive = true});
  add_made((jpeg_recipe){.width = 31, .height = 9, .sampling = 0x31});
  add_made(plain);
  /* This one needs too many rounds of repair. */
  add_made((jpeg_recipe){.width = 500, .height = 3200, .quality = 95, .pattern = PATTERN_TILES});
  add_made(plain);
  add_made((jpeg_recipe){.width = 7, .height = 7, .progressive = true});
  assert_int_equal(expect_libjpeg_bytes("gpu"), 3);
}

static void orientations_and_output_types_agree(void** state) {
  (void)state;
  need_gpu();
  for (int orientation = 1; orientation <= 8; ++orientation) {
    add_made((jpeg_recipe){.width = 261, .height = 131, .orientation = orientation});
    add_made((jpeg_recipe){.width = 3, .height = 70, .sampling = 0x11, .orientation = orientation});
    add_made(
        (jpeg_recipe){.width = 261, .height = 131, .sampling = 0x22, .orientation = orientation});
    add_made((jpeg_recipe){.width = 261,
                           .height = 131,
                           .sampling = kUsualSamplings[orientation % 6],
                           .orientation = orientation,
                           .progressive = true});
  }
  const char* const types[] = {"output_type=rgb", "output_type=bgr", "output_type=gray",
                               "output_type=any_data"};
  for (int i = 0; i < COUNT(types); ++i) {
    for (int k = 0; k < COUNT(DECODERS); ++k) {
      assert_int_equal(expect_same_on_both_devices(DECODERS[k], types[i]).on_gpu, files.count);
    }
  }
}

static void add_damaged(uint32_t i) {
  const int side = i % 97 == 0 ? 500 : 70;
  const int64_t index = add_made((jpeg_recipe){.width = side,
                                               .height = side,
                                               .sampling = kUsualSamplings[i % 6],
                                               .restart_interval = (int)(i / 6 % 3),
                                               .table_pairs = (int)(i / 18 % 4),
                                               .seed = i});
  uint8_t* data = files.data[index];
  const int64_t at = scramble(i) % (files.sizes[index] - 8);
  switch (i % 7) {
    case 0:
      files.sizes[index] = at;
      break;
    case 1:
      data[at] = 0xff;
      data[at + 1] = (uint8_t)(0xd0 + i / 7 % 11);
      break;
    case 2:
      for (int k = 0; k < 8; ++k) data[at + k] = (uint8_t)scramble(i * 8 + k);
      break;
    case 3:
      files.sizes[index] -= 1 + i % 8;
      memmove(data + at, data + at + 1 + i % 8, files.sizes[index] - at);
      break;
    default:
      data[at] ^= 1 << i % 8;
  }
}

static void ten_thousand_damaged_files_agree(void** state) {
  need_gpu();
  for (uint32_t i = 0; i < 10000; clear_files(state)) {
    while (files.count < 1000) add_damaged(i++);
    for (int k = 0; k < COUNT(DECODERS); ++k) {
      const decoded result = expect_same_on_both_devices(DECODERS[k], "");
      assert_true(result.on_gpu > 50 && result.on_host > 50);
      assert_true(files.count - result.on_gpu - result.on_host > 50);
    }
  }
}

static int64_t add_progressive(uint32_t seed, int width, int height) {
  jpeg_script script;
  return add_made(varied_progressive(seed, width, height, &script));
}

/* There are more scans than the GPU has room for, and the long ones run beside those that they
 * wait for. */
static void progressive_files_stay_on_the_gpu(void** state) {
  (void)state;
  need_gpu();
  const int sizes[][2] = {{1, 1}, {2, 17}, {16, 16}, {33, 70}, {1, 700}, {150, 83}, {517, 389}};
  const bool is_slow = under_wrapper("compute-sanitizer");
  for (int i = 0; i < (is_slow ? 21 : 700); ++i)
    add_progressive(i, sizes[i % 7][0], sizes[i % 7][1]);
  for (int i = 0; i < (is_slow ? 0 : 6); ++i) add_progressive(i, 2100, 1400);
  assert_int_equal(expect_libjpeg_bytes("gpu"), files.count);
  assert_int_equal(expect_same_on_both_devices(DECODERS[1], "").on_gpu, files.count);
}

static void ten_thousand_damaged_progressive_files_agree(void** state) {
  need_gpu();
  const bool is_slow = under_wrapper("compute-sanitizer");
  const uint32_t batch_size = is_slow ? 150 : 1000;
  for (uint32_t i = 0; i < (is_slow ? batch_size : 10000); clear_files(state)) {
    for (; files.count < batch_size; ++i) {
      const int side = i % 23 == 0 ? 300 : 50;
      const int64_t index = add_progressive(i, side, side);
      files.sizes[index] = (int64_t)damage_progressive(files.data[index], files.sizes[index], i);
    }
    for (int k = 0; k < COUNT(DECODERS); ++k) {
      const decoded result = expect_same_on_both_devices(DECODERS[k], "");
      const int64_t some = batch_size / 20;
      assert_true(result.on_gpu > some && result.on_host > some);
      assert_true(files.count - result.on_gpu - result.on_host > some);
    }
  }
}

static void conformance_files_agree(void** state) {
  (void)state;
  need_gpu();
  add_folder("formats");
  expect_same_on_both_devices("decoders.image_random_crop", "");
  const decoded result = expect_same_on_both_devices("decoders.image", "");
  print_message("%d files: %d on the GPU, %d on the host\n", (int)files.count, (int)result.on_gpu,
                (int)result.on_host);
  assert_true(result.on_gpu > 0 && result.on_host > 0);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test_teardown(made_files_on_the_cpu, clear_files),
      cmocka_unit_test_teardown(made_files_on_the_gpu, clear_files),
      cmocka_unit_test_teardown(photos_on_the_cpu, clear_files),
      cmocka_unit_test_teardown(photos_on_the_gpu, clear_files),
      cmocka_unit_test_teardown(repeating_scans_stay_on_the_gpu, clear_files),
      cmocka_unit_test_teardown(the_host_fills_in_within_a_gpu_batch, clear_files),
      cmocka_unit_test_teardown(orientations_and_output_types_agree, clear_files),
      cmocka_unit_test_teardown(ten_thousand_damaged_files_agree, clear_files),
      cmocka_unit_test_teardown(progressive_files_stay_on_the_gpu, clear_files),
      cmocka_unit_test_teardown(ten_thousand_damaged_progressive_files_agree, clear_files),
      cmocka_unit_test_teardown(conformance_files_agree, clear_files),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
