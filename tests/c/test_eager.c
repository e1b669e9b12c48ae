/* Eager calls: the same results as a pipeline's, on the caller's stream, with no races. */
#include <stdlib.h>
#include <string.h>

#include "calls.h"
#include "photos.h"
#include "races.h"

static void calls_give_what_a_pipeline_gives_at_that_step(void** state) {
  const char* folder = make_photos(8);
  fdl_pipeline* pipeline = photo_pipeline(folder, device_of(state), "batch_size=4 seed=5");
  fdl_op_context context = FDL_OP_CONTEXT_INIT;
  context.seed = 5;
  context.batch_size = 4;
  fdl_batch* results[2];
  for (int i = 0; i < 4; ++i) {
    context.epoch = i / 2;
    context.step = i % 2;
    context.num_threads = i;
    OK(photo_calls(folder, device_of(state), "", &context, results));
    fdl_outputs* outputs = run(pipeline);
    assert_int_equal(batch_props(results[0]).device, batch_props(output(outputs, 0)).device);
    for (int k = 0; k < 2; ++k) assert_same_batches(results[k], output(outputs, k));
    fdl_outputs_release(outputs);
  }
  context.step = 2;
  GIVES(FDL_END, "only 2 steps", photo_calls(folder, "cpu", "", &context, results));
  fdl_pipeline_release(pipeline);
}

static void a_reader_goes_on_from_step_to_step_and_epoch_to_epoch(void** state) {
  (void)state;
  const char* folder = make_photos(5);
  fdl_pipeline* pipeline = photo_pipeline(folder, "cpu", "batch_size=2 last_batch=pad");
  fdl_op* op = NULL;
  fdl_args* args = args_of("file_root=%s random_shuffle=1 pad_last_batch=1", folder);
  OK(fdl_op_create("readers.file", args, NULL, 0, &op));
  fdl_args_release(args);
  fdl_op_context context = FDL_OP_CONTEXT_INIT;
  context.batch_size = 2;
  for (int i = 0; i < 10; ++i) {
    if (i == 7) OK(fdl_pipeline_set_epoch(pipeline, context.epoch = 9));
    fdl_batch* results[3];
    int64_t count = 0;
    OK(fdl_op_run(op, NULL, 0, &context, results, 3, &count));
    assert_int_equal(count, 2);
    assert_null(results[2]);
    fdl_outputs* outputs = run(pipeline);
    assert_same_batches(results[1], output(outputs, 1));
    fdl_batch_release(results[0]);
    fdl_outputs_release(outputs);
  }
  fdl_op_release(op);
  fdl_pipeline_release(pipeline);
}

static uint64_t next_tosses(fdl_op* op) {
  static const uint8_t zeros[64];
  fdl_batch* like = wrap(dense_desc(zeros, FDL_UINT8, 64, 0, NULL), NULL);
  fdl_batch* tosses = NULL;
  OK(fdl_op_run(op, (const fdl_batch*[]){like}, 1, NULL, &tosses, 1, NULL));
  uint64_t bits = 0;
  for (int i = 0; i < 64; ++i) bits = bits << 1 | *(uint32_t*)sample_props(tosses, i).data;
  fdl_batch_release(tosses);
  fdl_batch_release(like);
  return bits;
}

static void repeated_calls_draw_anew_and_reproducibly(void** state) {
  (void)state;
  fdl_op* a = new_op("random.coin_flip", 1, NULL, "seed=3");
  fdl_op* b = new_op("random.coin_flip", 1, NULL, "seed=3");
  const uint64_t first = next_tosses(a);
  const uint64_t second = next_tosses(a);
  assert_int_not_equal(first, second);
  assert_int_equal(next_tosses(b), first);
  assert_int_equal(next_tosses(b), second);
  fdl_op_release(a);
  fdl_op_release(b);
}

static void a_result_is_dense_and_its_own_whatever_the_input(void** state) {
  (void)state;
  int16_t table[2][3] = {{1, 2, 3}, {4, 5, 6}};
  int releases = 0;
  fdl_batch_desc desc = dense_desc(table, FDL_INT16, 1, 2, (int64_t[]){2, 2});
  fdl_batch* dense = call("copy", wrap(desc, &releases), NULL, "");
  desc.strides = (int64_t[]){6, 4};
  fdl_batch* strided = call("cast", wrap(desc, &releases), NULL, "dtype=uint8");
  assert_int_equal(releases, 2);
  memset(table, 0, sizeof table);
  assert_memory_equal(batch_props(dense).data, ((int16_t[]){1, 2, 3, 4}), 8);
  assert_memory_equal(batch_props(strided).data, ((uint8_t[]){1, 3, 4, 6}), 4);
  fdl_batch_release(dense);
  fdl_batch_release(strided);
}

static void calls_share_a_pool_of_the_size_that_they_ask_for(void** state) {
  (void)state;
  fdl_op_context context = FDL_OP_CONTEXT_INIT;
  context.batch_size = 1;
  const int before = count_entries("/proc/self/task");
  context.num_threads = 37;
  for (int i = 0; i < 5; ++i) fdl_batch_release(call("random.coin_flip", NULL, &context, ""));
  /* A small pool that has not been asked for lately may have gone. */
  assert_int_in_range(count_entries("/proc/self/task") - before, 20, 37);
}

static void bad_calls_are_refused_and_leave_nothing(void** state) {
  (void)state;
  fdl_op* op = NULL;
  GIVES(INVALID, "did you mean 'flip'", fdl_op_create("flop", NULL, NULL, 1, &op));
  GIVES(INVALID, "flip: has 2 inputs", fdl_op_create("flip", NULL, NULL, 2, &op));
  GIVES(INVALID, "'vertical' is given twice",
        fdl_op_create("flip", NULL, (const char*[]){"", "vertical", "vertical"}, 3, &op));

  const uint8_t pixels[2] = {0};
  fdl_batch* two = wrap(dense_desc(pixels, FDL_UINT8, 2, 3, (int64_t[]){1, 1, 1}), NULL);
  fdl_batch* one = wrap(dense_desc(pixels, FDL_UINT8, 1, 0, NULL), NULL);
  fdl_batch* results[2] = {one, one};
  op = new_op("flip", 2, "vertical", "");
  const fdl_batch* inputs[] = {two, one};
  GIVES(INVALID, "flip: input 1 has 1 samples, expected 2",
        fdl_op_run(op, inputs, 2, NULL, results, 2, NULL));
  assert_null(results[0]);
  GIVES(INVALID, "created for 2", fdl_op_run(op, inputs, 1, NULL, results, 2, NULL));
  fdl_op_context context = FDL_OP_CONTEXT_INIT;
  context.step = -2;
  GIVES(INVALID, "'step' is -2", fdl_op_run(op, inputs, 2, &context, results, 2, NULL));
  GIVES(INVALID, "needs a batch_size", try_call("random.coin_flip", NULL, NULL, results, ""));
  GIVES(INVALID, "only a pipeline can be fed",
        try_call("external_source", NULL, NULL, results, "name=x"));
  GIVES(FDL_ERROR_BAD_DATA, "decoders.image: sample 0",
        try_call("decoders.image", wrap(dense_desc(pixels, FDL_UINT8, 1, 1, (int64_t[]){2}), NULL),
                 NULL, results, ""));
  fdl_op_release(op);
  GIVES(FDL_ERROR_INVALID_HANDLE, "released", fdl_op_run(op, inputs, 2, NULL, results, 2, NULL));
  fdl_batch_release(one);
  fdl_batch_release(two);
}

static fdl_batch* slowly_filled(const Rig* rig, int32_t value, int* releases) {
  gpu_delay(rig->stream, SLOW_MS);
  gpu_fill(rig->stream, rig->words, rig->count, value);
  const fdl_batch_desc desc = rig_desc(rig);
  fdl_batch* batch = NULL;
  OK(fdl_batch_wrap(&desc, (fdl_stream)rig->stream, count_release, releases, &batch));
  return batch;
}

static void a_gpu_call_follows_its_input_without_blocking(void** state) {
  (void)state;
  Rig rig = new_rig("gpu", DEVICE, WORDS);
  cudaStream_t own = gpu_new_stream();
  for (int way = 0; way < 2; ++way) {
    fdl_op_context context = FDL_OP_CONTEXT_INIT;
    if (way == 1) context.stream = (fdl_stream)own;
    int releases = 0;
    fdl_batch* result =
        call("cast", slowly_filled(&rig, FRESH + way, &releases), &context, "dtype=uint32");
    result = call("cast", result, NULL, "dtype=int32");
    EXPECT_BUSY(rig.stream);
    if (way == 1) EXPECT_BUSY(own);
    if (way == 0) assert_false(gpu_is_busy(own));
    assert_int_equal(releases, 0);
    expect_words(result, FRESH + way);
    for (int i = 0; i < 1000 && releases == 0; ++i) {
      sleep_ms(1);
      fdl_batch_release(NULL);
    }
    assert_int_equal(releases, 1);
  }
  CUDA(cudaStreamDestroy(own));
  free_rig(&rig);
}

static void a_cpu_call_waits_for_gpu_data(void** state) {
  (void)state;
  Rig rig = new_rig("gpu", DEVICE, WORDS);
  int releases = 0;
  fdl_batch* result =
      call("cast", slowly_filled(&rig, FRESH, &releases), NULL, "dtype=uint32 device=cpu");
  assert_int_equal(((const uint32_t*)batch_props(result).data)[WORDS - 1], FRESH);
  fdl_batch_release(result);
  free_rig(&rig);
  assert_int_equal(releases, 1);
}

static void a_loop_of_calls_behind_a_slow_stream_keeps_its_memory_bounded(void** state) {
  (void)state;
  Rig rig = new_rig("gpu", DEVICE, 64 << 20);
  fdl_batch* input = wrap(rig_desc(&rig), NULL);
  fdl_op_context context = FDL_OP_CONTEXT_INIT;
  context.stream = (fdl_stream)rig.stream;
  gpu_delay(rig.stream, 4 * SLOW_MS);
  for (int i = 0; i < 48; ++i) {
    fdl_batch* results[2];
    OK(try_call("cast", input, &context, results, "dtype=uint32"));
    fdl_batch_release(results[0]);
  }
  assert_true(statistic(rig.pipeline, "device_reserved") < 6e9);
  fdl_batch_release(input);
  free_rig(&rig);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      ON_BOTH_DEVICES(calls_give_what_a_pipeline_gives_at_that_step),
      cmocka_unit_test(a_reader_goes_on_from_step_to_step_and_epoch_to_epoch),
      cmocka_unit_test(repeated_calls_draw_anew_and_reproducibly),
      cmocka_unit_test(a_result_is_dense_and_its_own_whatever_the_input),
      cmocka_unit_test(calls_share_a_pool_of_the_size_that_they_ask_for),
      cmocka_unit_test(bad_calls_are_refused_and_leave_nothing),
      cmocka_unit_test(a_gpu_call_follows_its_input_without_blocking),
      cmocka_unit_test(a_cpu_call_waits_for_gpu_data),
      cmocka_unit_test(a_loop_of_calls_behind_a_slow_stream_keeps_its_memory_bounded),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
