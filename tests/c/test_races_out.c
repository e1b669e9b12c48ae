/* Outputs never race their consumer, however early it lets go of them. */
#include <dlpack/dlpack.h>
#include <pthread.h>
#include <string.h>

#include "races.h"

enum { STEPS = 20 };

static void* data_of(const fdl_batch* batch) { return batch_props(batch).data; }

static void the_event_and_wait_order_a_consumer_without_blocking_the_host(void** state) {
  (void)state;
  Rig rig = new_rig("gpu", DEVICE, WORDS);
  cudaStream_t consumer = gpu_new_stream();
  for (int way = 0; way < 3; ++way) {
    gpu_delay(rig.stream, SLOW_MS);
    fdl_batch* batch = produce(&rig, FRESH + way);
    intptr_t event = 0;
    void* tensor = NULL;
    OK(fdl_batch_event(batch, &event));
    if (way == 0) CUDA(cudaStreamWaitEvent(consumer, (cudaEvent_t)event, 0));
    if (way == 1) OK(fdl_batch_wait(batch, (fdl_stream)consumer));
    if (way == 2) {
      OK(fdl_batch_to_dlpack(batch, 0, (fdl_stream)consumer, FDL_DLPACK_STREAM_OUTLIVES, &tensor));
    }
    gpu_expect(consumer, data_of(batch), WORDS, FRESH + way);
    assert_int_equal(cudaEventQuery((cudaEvent_t)event), cudaErrorNotReady);
    assert_int_equal(gpu_wrong_words(), 0);
    CUDA(cudaEventQuery((cudaEvent_t)event));
    if (tensor != NULL) ((DLManagedTensor*)tensor)->deleter(tensor);
    fdl_batch_release(batch);
  }
  CUDA(cudaStreamDestroy(consumer));
  free_rig(&rig);
}

static void waiting_without_a_stream_blocks_the_host(void** state) {
  (void)state;
  Rig rig = new_rig("gpu", DEVICE, WORDS);
  gpu_delay(rig.stream, SLOW_MS);
  fdl_batch* batch = produce(&rig, FRESH);
  OK(fdl_batch_wait(batch, FDL_STREAM_NONE));
  gpu_expect(cudaStreamLegacy, data_of(batch), WORDS, FRESH);
  assert_int_equal(gpu_wrong_words(), 0);
  fdl_batch_release(batch);
  free_rig(&rig);
}

/* Each way of consuming queues a slow check of the batch, and lets go of it at once. */
typedef void Consume(fdl_batch* batch, int32_t value, cudaStream_t stream);

static void check_slowly(cudaStream_t stream, const void* data, int32_t value) {
  gpu_delay(stream, 10);
  gpu_expect(stream, data, WORDS, value);
}

static void by_wait(fdl_batch* batch, int32_t value, cudaStream_t stream) {
  OK(fdl_batch_wait(batch, (fdl_stream)stream));
  check_slowly(stream, data_of(batch), value);
  fdl_batch_release(batch);
}

/* A slow model and a fast one, through two handles. */
static void by_two_models(fdl_batch* batch, int32_t value, cudaStream_t stream) {
  fdl_batch* other = NULL;
  OK(fdl_batch_retain(batch, &other));
  by_wait(other, value, stream);
  OK(fdl_batch_wait(batch, (fdl_stream)cudaStreamLegacy));
  gpu_expect(cudaStreamLegacy, data_of(batch), WORDS, value);
  fdl_batch_release(batch);
}

static void by_per_thread_stream_released_elsewhere(fdl_batch* batch, int32_t value,
                                                    cudaStream_t unused) {
  (void)unused;
  OK(fdl_batch_wait(batch, (fdl_stream)cudaStreamPerThread));
  check_slowly(cudaStreamPerThread, data_of(batch), value);
  pthread_t thread;
  assert_int_equal(pthread_create(&thread, NULL, release_batch, batch), 0);
  pthread_join(thread, NULL);
}

static DLManagedTensor* check_export(fdl_batch* batch, int32_t value, cudaStream_t stream,
                                     uint32_t flags) {
  void* tensor = NULL;
  OK(fdl_batch_to_dlpack(batch, FDL_ALL_SAMPLES, (fdl_stream)stream, flags, &tensor));
  fdl_batch_release(batch);
  check_slowly(stream, ((DLManagedTensor*)tensor)->dl_tensor.data, value);
  return tensor;
}

static void by_dlpack(fdl_batch* batch, int32_t value, cudaStream_t stream) {
  DLManagedTensor* tensor = check_export(batch, value, stream, FDL_DLPACK_STREAM_OUTLIVES);
  tensor->deleter(tensor);
}

static void by_dlpack_on_the_legacy_stream(fdl_batch* batch, int32_t value, cudaStream_t unused) {
  (void)unused;
  DLManagedTensor* tensor = check_export(batch, value, cudaStreamLegacy, 0);
  tensor->deleter(tensor);
}

static void by_dlpack_on_a_dying_stream(fdl_batch* batch, int32_t value, cudaStream_t unused) {
  (void)unused;
  cudaStream_t stream = gpu_new_stream();
  DLManagedTensor* tensor = check_export(batch, value, stream, 0);
  CUDA(cudaStreamDestroy(stream));
  tensor->deleter(tensor);
}

/* Every batch has the same size, so the pool would hand a freed block straight out again. */
static void released_outputs_are_not_reused_under_queued_kernels(void** state) {
  Consume* consume = *(Consume**)*state;
  Rig rig = new_rig("gpu", DEVICE, WORDS);
  cudaStream_t consumer = gpu_new_stream();
  for (int step = 0; step < STEPS; ++step) consume(produce(&rig, step), step, consumer);
  assert_int_equal(gpu_wrong_words(), 0);
  CUDA(cudaStreamDestroy(consumer));
  free_rig(&rig);
}

static void a_lagging_consumer_holds_the_pipeline_back(void** state) {
  (void)state;
  Rig rig = new_rig("gpu", DEVICE, WORDS);
  cudaStream_t consumer = gpu_new_stream();
  gpu_delay(consumer, 5 * SLOW_MS);
  for (int step = 0; step < 4; ++step) by_wait(produce(&rig, step), step, consumer);
  EXPECT_BUSY(consumer);

  fdl_outputs* outputs = NULL;
  OK(feed(rig.pipeline, "x", rig_desc(&rig), (fdl_stream)rig.stream, 0));
  GIVES(FDL_TIMEOUT, "", fdl_pipeline_run(rig.pipeline, 20, &outputs));
  expect_words(run_one(rig.pipeline), 3);
  assert_int_equal(gpu_wrong_words(), 0);
  CUDA(cudaStreamDestroy(consumer));
  free_rig(&rig);
}

/* The target is as a framework hands it out: freed by kernels that are still queued. */
static void copy_to_comes_between_the_kernels_around_it(void** state) {
  (void)state;
  for (int route = 0; route < 4; ++route) {
    Rig rig = new_rig(route & 1 ? "cpu" : "gpu", DEVICE, WORDS);
    const Memory memory = route & 2 ? PINNED : DEVICE;
    void* target = allocate(memory, WORDS);
    cudaStream_t consumer = gpu_new_stream();
    gpu_fill(consumer, target, WORDS, STALE);
    fdl_batch* batch = produce(&rig, FRESH);

    gpu_delay(consumer, SLOW_MS);
    gpu_expect(consumer, target, WORDS, STALE);
    OK(fdl_batch_copy_to(batch, target, WORDS * 4, FDL_DEVICE_AUTO, (fdl_stream)consumer, 0));
    EXPECT_BUSY(consumer);
    gpu_expect(consumer, target, WORDS, FRESH);
    fdl_batch_release(batch);
    for (int i = 0; i < 3; ++i) expect_words(produce(&rig, GARBAGE), GARBAGE);
    assert_int_equal(gpu_wrong_words(), 0);

    CUDA(cudaStreamDestroy(consumer));
    deallocate(memory, target);
    free_rig(&rig);
  }
}

/* A kernel makes small copies: 1 MiB in words of 16 bytes where addresses allow, else 64 KiB. */
static void copy_to_writes_only_its_bytes_at_any_size_and_address(void** state) {
  (void)state;
  need_gpu();
  enum { MIB = 1 << 20, ROOM = MIB + 64, UNTOUCHED = 255 };
  static const int64_t sizes[] = {1, 15, 16, 17, 4111, 65536, 65537, MIB - 241, MIB, MIB + 1};
  static uint8_t bytes[ROOM];
  static uint8_t found[ROOM];
  static uint8_t expected[ROOM];
  for (int i = 0; i < ROOM; ++i) bytes[i] = i % 251;
  uint8_t* target = NULL;
  CUDA(cudaMalloc((void**)&target, ROOM));
  for (int i = 0; i < COUNT(sizes); ++i) {
    const fdl_batch_desc desc = dense_desc(bytes + i, FDL_UINT8, 1, 1, &sizes[i]);
    fdl_batch* batch = NULL;
    OK(fdl_batch_wrap(&desc, FDL_STREAM_NONE, NULL, NULL, &batch));
    for (int offset = 16; offset <= 24; offset += 1 + offset % 16) {
      CUDA(cudaMemset(target, UNTOUCHED, ROOM));
      OK(fdl_batch_copy_to(batch, target + offset, sizes[i], FDL_DEVICE_GPU, 0, 0));
      CUDA(cudaMemcpy(found, target, ROOM, cudaMemcpyDeviceToHost));
      memset(expected, UNTOUCHED, ROOM);
      memcpy(expected + offset, bytes + i, sizes[i]);
      assert_memory_equal(found, expected, ROOM);
    }
    fdl_batch_release(batch);
  }
  CUDA(cudaFree(target));
}

static void copy_to_waits_for_the_batch_and_can_block(void** state) {
  (void)state;
  for (int mode = 0; mode < 3; ++mode) {
    Rig rig = new_rig("gpu", DEVICE, WORDS);
    const Memory memory = mode == 2 ? PAGEABLE : PINNED;
    int32_t* target = allocate(memory, WORDS);
    cudaStream_t consumer = gpu_new_stream();
    target[WORDS - 1] = STALE;
    gpu_delay(rig.stream, SLOW_MS);
    fdl_batch* batch = produce(&rig, FRESH);
    OK(fdl_batch_copy_to(batch, target, WORDS * 4, FDL_DEVICE_CPU,
                         mode == 0 ? FDL_STREAM_NONE : (fdl_stream)consumer,
                         mode == 1 ? FDL_COPY_SYNC : 0));
    assert_int_equal(target[WORDS - 1], FRESH);
    fdl_batch_release(batch);
    CUDA(cudaStreamDestroy(consumer));
    deallocate(memory, target);
    free_rig(&rig);
  }
}

static void an_output_outlives_its_pipeline_and_feeds_another(void** state) {
  (void)state;
  Rig first = new_rig("gpu", DEVICE, WORDS);
  Rig second = new_rig("gpu", DEVICE, WORDS);
  gpu_delay(first.stream, SLOW_MS);
  fdl_batch* batch = produce(&first, FRESH);
  OK(fdl_pipeline_set_external_input(second.pipeline, "x", batch, FDL_STREAM_NONE,
                                     FDL_FEED_NO_COPY));
  expect_words(run_one(second.pipeline), FRESH);
  free_rig(&first);
  free_rig(&second);
  expect_words(batch, FRESH);
}

#define RELEASED(way)                                                  \
  {                                                                    \
    .name = "released_outputs_are_not_reused_" #way,                   \
    .test_func = released_outputs_are_not_reused_under_queued_kernels, \
    .initial_state = (void*)(Consume*[]) {                             \
      way                                                              \
    }                                                                  \
  }

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(the_event_and_wait_order_a_consumer_without_blocking_the_host),
      cmocka_unit_test(waiting_without_a_stream_blocks_the_host),
      RELEASED(by_wait),
      RELEASED(by_two_models),
      RELEASED(by_per_thread_stream_released_elsewhere),
      RELEASED(by_dlpack),
      RELEASED(by_dlpack_on_the_legacy_stream),
      RELEASED(by_dlpack_on_a_dying_stream),
      cmocka_unit_test(a_lagging_consumer_holds_the_pipeline_back),
      cmocka_unit_test(copy_to_comes_between_the_kernels_around_it),
      cmocka_unit_test(copy_to_writes_only_its_bytes_at_any_size_and_address),
      cmocka_unit_test(copy_to_waits_for_the_batch_and_can_block),
      cmocka_unit_test(an_output_outlives_its_pipeline_and_feeds_another),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
