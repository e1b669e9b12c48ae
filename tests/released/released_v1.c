/* A program compiled against the first release's header, with what its users stored. */

/* First, so that its guard keeps today's header out. */
// clang-format off
#include "v1/feedline.h"
#include "support.h"
// clang-format on

#include <stdio.h>
#include <string.h>
#include <zlib.h>

#include "stored.h"

enum { FILES = 8, WIDTH = 13, HEIGHT = 11, STEPS_BEFORE_CHECKPOINT = 4 };

static fdl_pipeline* stored_pipeline(void) {
  for (int i = 0; i < FILES; ++i) {
    unsigned char file[32 + WIDTH * HEIGHT * 3];
    const int start = snprintf((char*)file, 32, "P6 %d %d 255\n", WIDTH, HEIGHT);
    for (int k = 0; k < WIDTH * HEIGHT * 3; ++k) file[start + k] = (k * k + 31 * i) % 251;
    write_file(scratch("photos/class%d/%d.ppm", i % 3, i), file, start + WIDTH * HEIGHT * 3);
  }
  fdl_graph* graph = NULL;
  fdl_pipeline* pipeline = NULL;
  OK(fdl_graph_from_json(stored(RELEASE "/graph.json"), &graph));
  OK(try_create(graph, &pipeline, "Reader.file_root=%s", scratch("photos")));
  fdl_graph_release(graph);
  return pipeline;
}

/* Of the rest of the epoch, through structs of the first release's sizes. */
static uLong checksum_to_the_epochs_end(fdl_pipeline* pipeline) {
  fdl_pipeline_props info = {.struct_size = sizeof info};
  OK(fdl_pipeline_info(pipeline, &info));
  assert_int_equal(info.epoch, 1);
  assert_int_equal(info.step, 1);
  assert_string_equal(info.class_names[2], "class2");
  uLong checksum = 0;
  for (fdl_outputs_props step = {.struct_size = sizeof step}; !step.last_in_epoch;) {
    fdl_outputs* outputs = run(pipeline);
    OK(fdl_outputs_info(outputs, &step));
    assert_int_equal(step.num_padding, step.last_in_epoch);
    for (int64_t i = 0; i < step.num_outputs; ++i) {
      fdl_batch* batch = output(outputs, i);
      fdl_batch_props props = {.struct_size = sizeof props};
      OK(fdl_batch_info(batch, &props));
      unsigned char bytes[3 * 3 * 8 * 8 * 4];
      OK(fdl_batch_copy_to(batch, bytes, sizeof bytes, FDL_DEVICE_CPU, FDL_STREAM_NONE, 0));
      checksum = crc32_z(checksum, bytes, props.num_bytes);
      fdl_batch_release(batch);
    }
    fdl_outputs_release(outputs);
  }
  fdl_pipeline_release(pipeline);
  return checksum;
}

static void the_stored_graph_and_checkpoint_give_the_first_releases_bytes(void** state) {
  (void)state;
  const uLong released = 1512828176;
  fdl_pipeline* pipeline = stored_pipeline();
  for (int i = 0; i < STEPS_BEFORE_CHECKPOINT; ++i) fdl_outputs_release(run(pipeline));
  assert_int_equal(checksum_to_the_epochs_end(pipeline), released);
  pipeline = stored_pipeline();
  OK(fdl_pipeline_restore(pipeline, stored(RELEASE "/checkpoint.json")));
  assert_int_equal(checksum_to_the_epochs_end(pipeline), released);
}

static void its_structs_still_describe_an_eager_call(void** state) {
  (void)state;
  assert_true(fdl_abi_version() >= FDL_ABI_VERSION);
  const int16_t words[] = {-1, 0, 300, 0};
  const fdl_batch_desc desc = {.struct_size = sizeof desc,
                               .num_samples = 2,
                               .dtype = FDL_INT16,
                               .data = words,
                               .sample_stride = 4};
  const fdl_op_context context = {.struct_size = sizeof context, .stream = FDL_STREAM_NONE};
  fdl_batch* input = NULL;
  fdl_batch* result = NULL;
  fdl_op* op = NULL;
  fdl_args* args = args_of("dtype=%d", FDL_UINT8);
  OK(fdl_batch_wrap(&desc, FDL_STREAM_NONE, NULL, NULL, &input));
  OK(fdl_op_create("cast", args, NULL, 1, &op));
  OK(fdl_op_run(op, (const fdl_batch*[]){input}, 1, &context, &result, 1, NULL));
  fdl_sample_props sample = {.struct_size = sizeof sample};
  OK(fdl_batch_sample(result, 1, &sample));
  assert_int_equal(*(const uint8_t*)sample.data, 255);
  fdl_batch_release(result);
  fdl_batch_release(input);
  fdl_op_release(op);
  fdl_args_release(args);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(the_stored_graph_and_checkpoint_give_the_first_releases_bytes),
      cmocka_unit_test(its_structs_still_describe_an_eager_call),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
