/* The library on machines with two GPUs, old ones and full ones, as the stand-in plays them. */
#include <stdlib.h>
#include <string.h>

#include "stand_in.h"
#include "support.h"

enum { MIB = 1 << 20, BYTES = 128 << 10 };

static const Machine MODERN = {13000, {90, 90}, (int64_t)4096 * MIB};
static const int64_t SHAPE[] = {BYTES};

/* Room for three samples, no two of which are alike. */
static uint8_t memory[3 * BYTES];

/* If the library calls a function that the stand-in lacks, the linker takes in the real runtime.
 * This second definition then makes that an error: add the missing function to cuda.cc. */
cudaError_t cudaDeviceReset(void) { return cudaErrorNotSupported; }

static int start(void** state) {
  (void)state;
  stand_in_become(MODERN);
  stand_in_use_gpu(0);
  for (size_t i = 0; i < sizeof memory; ++i) memory[i] = (uint8_t)(i % 251);
  return 0;
}

static int finish(void** state) {
  (void)state;
  for (int i = 0; i < 3; ++i) stand_in_forget(memory + i * BYTES);
  return stand_in_crashes();
}

static fdl_status try_input(const char* device, const char* options, fdl_pipeline** pipeline) {
  fdl_graph* graph = new_graph();
  const fdl_value input = add(graph, "external_source", 0, "name=x device=%s", device);
  OK(fdl_graph_set_outputs(graph, &input, NULL, 1));
  const fdl_status status = try_create(graph, pipeline, "batch_size=3 %s", options);
  fdl_graph_release(graph);
  return status;
}

static fdl_pipeline* input_on(const char* device, const char* options) {
  fdl_pipeline* pipeline = NULL;
  OK(try_input(device, options, &pipeline));
  return pipeline;
}

static fdl_stream new_stream_of(int gpu) {
  cudaStream_t stream = NULL;
  stand_in_use_gpu(gpu);
  cudaStreamCreateWithPriority(&stream, 0, 0);
  stand_in_use_gpu(0);
  return (fdl_stream)stream;
}

/* It releases the batch. */
static void expect_bytes(fdl_batch* batch, const void* expected, int64_t size) {
  assert_int_equal(batch_props(batch).num_bytes, size);
  void* found = fetch(batch);
  assert_memory_equal(found, expected, size);
  free(found);
  fdl_batch_release(batch);
}

static void auto_takes_the_cpu_and_says_why(void** state) {
  (void)state;
  const struct {
    Machine machine;
    const char* options;
    const char* cause;
    int warns;
  } cases[] = {{{12040, {90, 90}, MIB},
                "",
                "for CUDA 12.4, but Feedline needs CUDA 13, which is driver 580",
                1},
               {{13000, {70, 90}, MIB}, "", "GPU 0 has compute capability 7.0", 1},
               {{13000, {90, 61}, MIB}, "device_id=1", "GPU 1 has compute capability 6.1", 1},
               {{0}, "", "no NVIDIA driver is installed", 0}};
  for (int i = 0; i < COUNT(cases); ++i) {
    stand_in_become(cases[i].machine);
    fdl_pipeline* pipeline = input_on("auto", cases[i].options);
    assert_int_equal(pipeline_props(pipeline).device_id, -1);
    assert_int_equal(pipeline_props(pipeline).num_warnings, cases[i].warns);
    assert_int_equal(count_warnings(pipeline, cases[i].cause), cases[i].warns);
    fdl_pipeline_release(pipeline);
    GIVES(FDL_ERROR_NO_GPU, cases[i].cause, try_input("gpu", cases[i].options, &pipeline));
  }
  stand_in_become((Machine){13000, {70, 75}, MIB});
  fdl_pipeline* pipeline = input_on("auto", "device_id=1");
  assert_int_equal(pipeline_props(pipeline).device_id, 1);
  assert_int_equal(pipeline_props(pipeline).num_warnings, 0);
  fdl_pipeline_release(pipeline);
}

static void allocations_that_lie_side_by_side_are_copied_apart(void** state) {
  (void)state;
  const void* samples[] = {memory, memory + BYTES, memory + 2 * BYTES};
  fdl_batch_desc desc = dense_desc(NULL, FDL_UINT8, 3, 1, SHAPE);
  desc.samples = samples;
  for (Kind kind = ON_GPU; kind <= REGISTERED; ++kind) {
    for (int i = 0; i < 3; ++i) stand_in_declare(memory + i * BYTES, BYTES, kind, 0);
    for (int choice = 0; choice < 4; ++choice) {
      fdl_pipeline* pipeline = input_on(choice % 2 ? "gpu" : "cpu", "");
      OK(feed(pipeline, "x", desc, 0, choice / 2 ? FDL_FEED_NO_COPY : 0));
      expect_bytes(run_one(pipeline), memory, sizeof memory);
      fdl_pipeline_release(pipeline);
    }
    fdl_batch* batch = wrap(desc, NULL);
    assert_null(batch_props(batch).data);
    expect_bytes(batch, memory, sizeof memory);
  }
  /* Samples of one allocation still count as one block. */
  for (int i = 1; i < 3; ++i) stand_in_forget(memory + i * BYTES);
  stand_in_declare(memory, sizeof memory, ON_GPU, 0);
  fdl_batch* batch = wrap(desc, NULL);
  assert_ptr_equal(batch_props(batch).data, memory);
  fdl_batch_release(batch);
}

static void kernels_read_and_write_registered_memory_by_its_device_address(void** state) {
  (void)state;
  stand_in_declare(memory, sizeof memory, REGISTERED, 0);
  const int64_t shape[] = {2, 2};
  const int64_t strides[] = {100, 1};
  const uint8_t expected[] = {0, 1, 100, 101};
  fdl_batch_desc desc = dense_desc(memory, FDL_UINT8, 1, 2, shape);
  desc.strides = strides;
  fdl_pipeline* pipeline = input_on("gpu", "");
  OK(feed(pipeline, "x", desc, 0, 0));
  expect_bytes(run_one(pipeline), expected, 4);
  fdl_pipeline_release(pipeline);

  fdl_batch* batch = wrap(desc, NULL);
  OK(fdl_batch_copy_to(batch, memory + BYTES, 4, FDL_DEVICE_CPU, 0, FDL_COPY_SYNC));
  assert_memory_equal(memory + BYTES, expected, 4);
  fdl_batch_release(batch);
}

/* Everything that takes a stream, with memory that was pinned while GPU 0 was current. */
static void use_pinned_memory_on(fdl_stream stream, const char* pipeline_options) {
  stand_in_declare(memory, sizeof memory, PINNED_BY_CUDA, 0);
  const fdl_batch_desc desc = dense_desc(memory, FDL_UINT8, 1, 1, SHAPE);
  fdl_batch* batch = NULL;
  OK(fdl_batch_wrap(&desc, stream, NULL, NULL, &batch));
  for (int choice = 0; choice < 4; ++choice) {
    fdl_pipeline* pipeline = input_on(choice % 2 ? "gpu" : "cpu", pipeline_options);
    OK(fdl_pipeline_set_external_input(pipeline, "x", batch, stream,
                                       choice / 2 ? FDL_FEED_NO_COPY : 0));
    fdl_batch* result = run_one(pipeline);
    OK(fdl_batch_copy_to(result, memory + BYTES, BYTES, FDL_DEVICE_CPU, FDL_STREAM_NONE, 0));
    expect_bytes(result, memory, BYTES);
    fdl_pipeline_release(pipeline);
  }
  OK(fdl_batch_wait(batch, stream));
  OK(fdl_batch_copy_to(batch, memory + 2 * BYTES, BYTES, FDL_DEVICE_CPU, stream, FDL_COPY_SYNC));
  assert_memory_equal(memory + 2 * BYTES, memory, BYTES);
  fdl_batch_release(batch);
}

static void pinned_memory_belongs_to_no_gpu(void** state) {
  (void)state;
  use_pinned_memory_on(new_stream_of(1), "device_id=1");
  use_pinned_memory_on(new_stream_of(1), "device_id=0");
  use_pinned_memory_on(new_stream_of(0), "device_id=1");
}

static void the_default_stream_of_pinned_memory_is_the_current_gpus(void** state) {
  (void)state;
  stand_in_use_gpu(1);
  use_pinned_memory_on(0, "");
  assert_int_equal(stand_in_legacy_uses(0), 0);
  assert_true(stand_in_legacy_uses(1) > 0);
}

static void device_memory_still_refuses_another_gpus_stream(void** state) {
  (void)state;
  stand_in_declare(memory, sizeof memory, ON_GPU, 0);
  const fdl_batch_desc desc = dense_desc(memory, FDL_UINT8, 1, 1, SHAPE);
  fdl_batch* batch = NULL;
  GIVES(INVALID, "belongs to GPU 1, but the data is on GPU 0",
        fdl_batch_wrap(&desc, new_stream_of(1), NULL, NULL, &batch));
}

static void a_stream_may_be_destroyed_unless_it_is_said_to_outlive(void** state) {
  (void)state;
  stand_in_declare(memory, sizeof memory, ON_GPU, 0);
  for (int outlives = 0; outlives < 2; ++outlives) {
    int releases = 0;
    fdl_batch* batch = wrap(dense_desc(memory, FDL_UINT8, 1, 1, SHAPE), &releases);
    const fdl_stream stream = new_stream_of(0);
    OK(fdl_batch_wait_with(batch, stream, outlives ? FDL_WAIT_STREAM_OUTLIVES : 0));
    cudaStreamDestroy((cudaStream_t)stream);
    fdl_batch_release(batch);
    for (int i = 0; i < 6000 && releases == 0; ++i, sleep_ms(10)) fdl_batch_release(NULL);
    assert_int_equal(releases, 1);
    assert_int_equal(stand_in_crashes() > 0, outlives); /* The broken promise is the control. */
  }
  stand_in_become(MODERN);
}

/* Each step uploads one file. File i is 4 MiB of the byte i. */
static fdl_pipeline* uploader_with_room_for(double steps) {
  static uint8_t content[4 * MIB];
  for (int i = 0; i < 5; ++i) {
    memset(content, i, sizeof content);
    write_file(scratch("large/%d.jpg", i), content, sizeof content);
  }
  stand_in_become((Machine){13000, {90, 90}, (int64_t)(steps * sizeof content)});
  fdl_graph* graph = new_graph();
  const fdl_value file = add(graph, "readers.file", 0, "file_root=%s device=gpu", scratch("large"));
  return build(graph, &file, 1, "batch_size=1 prefetch_queue_depth=4");
}

static void later_steps_wait_for_earlier_ones_on_a_full_card(void** state) {
  (void)state;
  /* With room for one, a step can begin only when the consumer has let go of the last. */
  for (int room = 1; room <= 3; ++room) {
    fdl_pipeline* pipeline = uploader_with_room_for(room + 0.5);
    for (int step = 0; step < 80; ++step) {
      fdl_outputs* outputs = NULL;
      OK(fdl_pipeline_run(pipeline, step % 2 ? 60000 : FDL_WAIT_FOREVER, &outputs));
      fdl_batch* batch = output(outputs, 0);
      assert_int_equal(*(const uint8_t*)batch_props(batch).data, step % 5);
      if (step < 3) sleep_ms(50); /* The lanes get ahead. */
      fdl_batch_release(batch);
      fdl_outputs_release(outputs);
    }
    assert_int_equal(count_warnings(pipeline, "too little memory for prefetch_queue_depth=4"), 1);
    fdl_pipeline_release(pipeline);
  }
}

static void a_step_that_does_not_fit_alone_tells_the_free_memory(void** state) {
  (void)state;
  fdl_pipeline* pipeline = uploader_with_room_for(0.75);
  fdl_outputs* outputs = NULL;
  GIVES(FDL_ERROR_OUT_OF_MEMORY, "GPU 0 has 3 of its 3 MiB free",
        fdl_pipeline_run(pipeline, FDL_WAIT_FOREVER, &outputs));
  stand_in_become(MODERN);
  fdl_batch* batch = run_one(pipeline);
  assert_int_equal(*(const uint8_t*)batch_props(batch).data, 1);
  fdl_batch_release(batch);
  fdl_pipeline_release(pipeline);
}

static void the_pools_shrink_after_one_large_batch(void** state) {
  (void)state;
  fdl_pipeline* pipeline = input_on("gpu", "");
  const int64_t large[] = {(int64_t)300 * MIB};
  fdl_batch_desc desc = dense_desc(NULL, FDL_UINT8, 1, 1, large);
  desc.device = FDL_DEVICE_GPU;
  fdl_batch* batch = NULL;
  OK(fdl_batch_create(&desc, &batch));
  assert_true(statistic(pipeline, "device_reserved") >= 300 * MIB);
  fdl_batch_release(batch);
  for (int i = 0; i < 600 && statistic(pipeline, "device_reserved") > 8 * MIB; ++i) {
    OK(feed(pipeline, "x", dense_desc(memory, FDL_UINT8, 3, 1, SHAPE), FDL_STREAM_NONE, 0));
    expect_bytes(run_one(pipeline), memory, sizeof memory);
    sleep_ms(50);
  }
  assert_true(statistic(pipeline, "device_reserved") <= 8 * MIB);
  fdl_pipeline_release(pipeline);
}

/* Whether the decoder runs on the GPU. The clip is empty, as the stand-in has no kernel for it. */
static bool decoder_is_moved(const char* next_device, int64_t num_outputs, const char* options) {
  static const char FILE_BYTES[] =
      "RIFF\x24\0\0\0WAVEfmt \x10\0\0\0\1\0\1\0\x80\x3e\0\0"
      "\0\x7d\0\0\2\0\x10\0data\0\0\0\0";
  write_file(scratch("clips/a.wav"), FILE_BYTES, sizeof FILE_BYTES - 1);
  fdl_graph* graph = new_graph();
  fdl_value decoded[2];
  const fdl_value file = add(graph, "readers.file", 0, "file_root=%s", scratch("clips"));
  OK(try_add(graph, "decoders.audio", file, decoded, ""));
  const fdl_value outputs[] = {add(graph, "copy", decoded[0], "device=%s", next_device), decoded[1],
                               decoded[0]};
  fdl_pipeline* pipeline = build(graph, outputs, num_outputs, "batch_size=1 %s", options);
  fdl_outputs* step = run(pipeline);
  fdl_batch* rate = output(step, 1);
  assert_int_equal(batch_props(rate).device, FDL_DEVICE_CPU);
  expect_bytes(rate, &(float){16000}, sizeof(float));
  fdl_outputs_release(step);
  const char* json = NULL;
  OK(fdl_pipeline_stats(pipeline, &json));
  const char* device = strstr(strstr(json, "decoders.audio"), "pu\"") - 1;
  const bool is_moved = *device == 'g';
  fdl_pipeline_release(pipeline);
  return is_moved;
}

static void audio_that_goes_straight_to_the_gpu_is_decoded_there(void** state) {
  (void)state;
  assert_true(decoder_is_moved("gpu", 2, ""));
  assert_false(decoder_is_moved("gpu", 2, "optimize=0"));
  assert_false(decoder_is_moved("gpu", 3, ""));
  assert_false(decoder_is_moved("cpu", 2, ""));
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, start, finish)

int main(void) {
  const struct CMUnitTest tests[] = {
      TEST(auto_takes_the_cpu_and_says_why),
      TEST(allocations_that_lie_side_by_side_are_copied_apart),
      TEST(kernels_read_and_write_registered_memory_by_its_device_address),
      TEST(pinned_memory_belongs_to_no_gpu),
      TEST(the_default_stream_of_pinned_memory_is_the_current_gpus),
      TEST(device_memory_still_refuses_another_gpus_stream),
      TEST(a_stream_may_be_destroyed_unless_it_is_said_to_outlive),
      TEST(later_steps_wait_for_earlier_ones_on_a_full_card),
      TEST(a_step_that_does_not_fit_alone_tells_the_free_memory),
      TEST(the_pools_shrink_after_one_large_batch),
      TEST(audio_that_goes_straight_to_the_gpu_is_decoded_there),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
