/* Feeding never races the producer: each row of the table in docs/streams.md. */
#include <pthread.h>

#include "races.h"

enum { LANES = 4 };

/* Every pairing of a source that a stream can write with an input. */
static const struct {
  Memory memory;
  const char* input;
} ROUTES[] = {{DEVICE, "gpu"}, {PINNED, "gpu"}, {DEVICE, "cpu"}, {PINNED, "cpu"}};

static Rig rig_for(int route, int64_t count) {
  return new_rig(ROUTES[route].input, ROUTES[route].memory, count);
}

static void start_slow_write(const Rig* rig) {
  gpu_delay(rig->stream, SLOW_MS);
  gpu_fill(rig->stream, rig->words, rig->count, FRESH);
}

static void a_stream_orders_the_read_between_the_writes_around_it(void** state) {
  (void)state;
  for (int route = 0; route < COUNT(ROUTES); ++route) {
    for (int pitched = 0; pitched < 2; ++pitched) {
      Rig rig = rig_for(route, WORDS);
      const int64_t shape[] = {WORDS / 256, 250};
      const int64_t strides[] = {1024, 4};
      fdl_batch_desc desc =
          pitched ? dense_desc(rig.words, FDL_INT32, 1, 2, shape) : rig_desc(&rig);
      desc.strides = pitched ? strides : NULL;

      start_slow_write(&rig);
      OK(feed(rig.pipeline, "x", desc, (fdl_stream)rig.stream, 0));
      EXPECT_BUSY(rig.stream);
      gpu_fill(rig.stream, rig.words, rig.count, GARBAGE);
      expect_words(run_one(rig.pipeline), FRESH);
      free_rig(&rig);
    }
  }
}

/* Feeds every lane from a slow stream, so that what is fed next is read only when that is done. */
static cudaStream_t stall_lanes(const Rig* rig) {
  cudaStream_t slow = gpu_new_stream();
  gpu_delay(slow, SLOW_MS);
  for (int i = 0; i < LANES; ++i) OK(feed(rig->pipeline, "x", rig_desc(rig), (fdl_stream)slow, 0));
  return slow;
}

static void the_producer_may_overwrite_before_the_iteration_runs(void** state) {
  (void)state;
  for (int route = 0; route < COUNT(ROUTES); ++route) {
    Rig rig = rig_for(route, WORDS);
    cudaStream_t slow = stall_lanes(&rig);
    gpu_fill(rig.stream, rig.words, rig.count, FRESH);
    OK(feed(rig.pipeline, "x", rig_desc(&rig), (fdl_stream)rig.stream, 0));
    CUDA(cudaStreamSynchronize(rig.stream));
    overwrite_now(&rig, GARBAGE);

    for (int i = 0; i < LANES; ++i) fdl_batch_release(run_one(rig.pipeline));
    expect_words(run_one(rig.pipeline), FRESH);
    CUDA(cudaStreamDestroy(slow));
    free_rig(&rig);
  }
}

static void sync_has_read_on_return(void** state) {
  (void)state;
  for (int route = 0; route < COUNT(ROUTES); ++route) {
    Rig rig = rig_for(route, WORDS);
    start_slow_write(&rig);
    OK(feed(rig.pipeline, "x", rig_desc(&rig), (fdl_stream)rig.stream, FDL_FEED_SYNC));
    expect_words(run_one(rig.pipeline), FRESH);

    gpu_delay(rig.stream, SLOW_MS);
    OK(feed(rig.pipeline, "x", rig_desc(&rig), (fdl_stream)rig.stream, FDL_FEED_SYNC));
    overwrite_now(&rig, GARBAGE);
    expect_words(run_one(rig.pipeline), FRESH);
    free_rig(&rig);
  }
}

/* No stream can be slowed here, so the copy is made long instead. */
static void without_a_stream_it_has_read_on_return(void** state) {
  (void)state;
  for (int route = 0; route < COUNT(ROUTES); ++route) {
    Rig rig = rig_for(route, 32 << 20);
    overwrite_now(&rig, FRESH);
    OK(feed(rig.pipeline, "x", rig_desc(&rig), FDL_STREAM_NONE, 0));
    overwrite_now(&rig, GARBAGE);
    expect_words(run_one(rig.pipeline), FRESH);
    free_rig(&rig);
  }
}

static void pageable_memory_is_read_at_once_whatever_the_stream(void** state) {
  (void)state;
  for (int gpu = 0; gpu < 2; ++gpu) {
    Rig rig = new_rig(gpu ? "gpu" : "cpu", PAGEABLE, WORDS * 16);
    overwrite_now(&rig, FRESH);
    gpu_delay(rig.stream, 3 * SLOW_MS);
    OK(feed(rig.pipeline, "x", rig_desc(&rig), (fdl_stream)rig.stream, 0));
    overwrite_now(&rig, GARBAGE);
    expect_words(run_one(rig.pipeline), FRESH);
    EXPECT_BUSY(rig.stream);
    free_rig(&rig);
  }
}

typedef struct {
  const Rig* rig;
  int calls;
  pthread_t thread;
} Owner;

/* Does what an owner may: overwrites the buffer, and calls the library. */
static void take_back(void* context) {
  Owner* owner = context;
  ++owner->calls;
  owner->thread = pthread_self();
  overwrite_now(owner->rig, GARBAGE);
  pipeline_props(owner->rig->pipeline);
}

static void the_callback_runs_after_the_last_read(void** state) {
  (void)state;
  for (int route = 0; route < COUNT(ROUTES); ++route) {
    for (uint32_t flags = 0; flags <= FDL_FEED_NO_COPY; flags += FDL_FEED_NO_COPY) {
      Rig rig = rig_for(route, WORDS);
      Owner owner = {.rig = &rig};
      const fdl_batch_desc desc = rig_desc(&rig);
      fdl_batch* batch = NULL;
      OK(fdl_batch_wrap(&desc, FDL_STREAM_NONE, take_back, &owner, &batch));

      gpu_fill(rig.stream, rig.words, rig.count, FRESH);
      gpu_delay(rig.stream, SLOW_MS);
      OK(fdl_pipeline_set_external_input(rig.pipeline, "x", batch, (fdl_stream)rig.stream, flags));
      fdl_batch_release(batch);
      sleep_ms(SLOW_MS / 5);
      fdl_batch_release(NULL);
      assert_int_equal(owner.calls, 0);

      expect_words(run_one(rig.pipeline), FRESH);
      assert_int_equal(owner.calls, 1);
      assert_true(pthread_equal(owner.thread, pthread_self()));
      free_rig(&rig);
      assert_int_equal(owner.calls, 1);
    }
  }
}

/* The data is ready at once, and the iteration delivered, but the lane's kernel has not run. */
static void no_copy_holds_the_buffer_until_the_lane_has_read_it(void** state) {
  (void)state;
  Rig rig = new_rig("gpu", DEVICE, WORDS);
  overwrite_now(&rig, FRESH);
  cudaStream_t slow = stall_lanes(&rig);
  fdl_batch* held[LANES];
  for (int i = 0; i < LANES; ++i) held[i] = run_one(rig.pipeline);

  Owner owner = {.rig = &rig};
  const fdl_batch_desc desc = rig_desc(&rig);
  fdl_batch* batch = NULL;
  OK(fdl_batch_wrap(&desc, FDL_STREAM_NONE, take_back, &owner, &batch));
  OK(fdl_pipeline_set_external_input(rig.pipeline, "x", batch, FDL_STREAM_NONE, FDL_FEED_NO_COPY));
  fdl_batch_release(batch);
  batch = run_one(rig.pipeline);
  EXPECT_BUSY(slow);
  assert_int_equal(owner.calls, 0);
  expect_words(batch, FRESH);
  assert_int_equal(owner.calls, 1);

  for (int i = 0; i < LANES; ++i) fdl_batch_release(held[i]);
  CUDA(cudaStreamDestroy(slow));
  free_rig(&rig);
}

static void no_copy_waits_for_the_producer(void** state) {
  (void)state;
  for (int route = 0; route < COUNT(ROUTES); ++route) {
    Rig rig = rig_for(route, WORDS);
    start_slow_write(&rig);
    OK(feed(rig.pipeline, "x", rig_desc(&rig), (fdl_stream)rig.stream, FDL_FEED_NO_COPY));
    EXPECT_BUSY(rig.stream);
    expect_words(run_one(rig.pipeline), FRESH);
    free_rig(&rig);
  }
}

static void the_stream_given_to_wrap_is_waited_for_too(void** state) {
  (void)state;
  for (int mode = 0; mode < 4 * COUNT(ROUTES); ++mode) {
    Rig rig = rig_for(mode / 4, WORDS);
    cudaStream_t other = gpu_new_stream();
    const fdl_batch_desc desc = rig_desc(&rig);
    fdl_batch* batch = NULL;
    start_slow_write(&rig);
    OK(fdl_batch_wrap(&desc, (fdl_stream)rig.stream, NULL, NULL, &batch));
    OK(fdl_pipeline_set_external_input(rig.pipeline, "x", batch,
                                       mode & 1 ? (fdl_stream)other : FDL_STREAM_NONE,
                                       mode & 2 ? FDL_FEED_NO_COPY : 0));
    fdl_batch_release(batch);
    expect_words(run_one(rig.pipeline), FRESH);
    CUDA(cudaStreamDestroy(other));
    free_rig(&rig);
  }
}

static void the_default_streams_order_a_feed(void** state) {
  (void)state;
  for (fdl_stream stream = 0; stream <= 2; ++stream) {
    Rig rig = new_rig("gpu", DEVICE, WORDS);
    gpu_delay((cudaStream_t)stream, SLOW_MS);
    gpu_fill((cudaStream_t)stream, rig.words, rig.count, FRESH);
    OK(feed(rig.pipeline, "x", rig_desc(&rig), stream, 0));
    gpu_fill((cudaStream_t)stream, rig.words, rig.count, GARBAGE);
    expect_words(run_one(rig.pipeline), FRESH);
    free_rig(&rig);
  }
}

/* With one feed, a lane has taken it; with eight, some are still queued; or all were dropped. */
static void releasing_the_pipeline_gives_back_what_it_was_still_reading(void** state) {
  (void)state;
  for (int mode = 0; mode < 3 * COUNT(ROUTES); ++mode) {
    Rig rig = rig_for(mode / 3, WORDS);
    const int feeds = mode % 3 == 0 ? 1 : 8;
    int releases = 0;
    start_slow_write(&rig);
    for (int i = 0; i < feeds; ++i) {
      fdl_batch* batch = wrap(rig_desc(&rig), &releases);
      OK(fdl_pipeline_set_external_input(rig.pipeline, "x", batch, (fdl_stream)rig.stream,
                                         i % 2 ? FDL_FEED_NO_COPY : 0));
      fdl_batch_release(batch);
    }
    sleep_ms(10);
    if (mode % 3 == 2) OK(fdl_pipeline_set_epoch(rig.pipeline, 1));
    assert_int_equal(releases, 0);
    fdl_pipeline_release(rig.pipeline);
    assert_int_equal(releases, feeds);
    free_rig(&rig);
  }
}

static void timeout_and_cancel_do_not_wait_for_the_producer(void** state) {
  (void)state;
  Rig rig = new_rig("cpu", DEVICE, WORDS);
  fdl_outputs* outputs = NULL;
  gpu_delay(rig.stream, 4 * SLOW_MS);
  OK(feed(rig.pipeline, "x", rig_desc(&rig), (fdl_stream)rig.stream, 0));
  GIVES(FDL_TIMEOUT, "within 10 ms", fdl_pipeline_run(rig.pipeline, 10, &outputs));
  OK(fdl_pipeline_cancel(rig.pipeline));
  GIVES(FDL_CANCELLED, "", fdl_pipeline_run(rig.pipeline, FDL_WAIT_FOREVER, &outputs));
  EXPECT_BUSY(rig.stream);
  free_rig(&rig);
}

static double bytes_through_host(const fdl_pipeline* pipeline) {
  return statistic(pipeline, "host_to_host") + statistic(pipeline, "host_to_device") +
         statistic(pipeline, "device_to_host");
}

static void gpu_data_for_a_gpu_input_never_touches_the_host(void** state) {
  (void)state;
  Rig rig = new_rig("gpu", DEVICE, WORDS);
  const double before = statistic(rig.pipeline, "device_to_device");
  const int64_t half = WORDS / 2;
  const int64_t stride = 8;
  fdl_batch_desc strided = dense_desc(rig.words, FDL_INT32, 1, 1, &half);
  strided.strides = &stride;
  const fdl_stream stream = (fdl_stream)rig.stream;
  OK(feed(rig.pipeline, "x", rig_desc(&rig), stream, 0));
  OK(feed(rig.pipeline, "x", rig_desc(&rig), stream, FDL_FEED_SYNC));
  OK(feed(rig.pipeline, "x", rig_desc(&rig), FDL_STREAM_NONE, 0));
  OK(feed(rig.pipeline, "x", rig_desc(&rig), stream, FDL_FEED_NO_COPY));
  OK(feed(rig.pipeline, "x", strided, stream, 0));
  for (int i = 0; i < 5; ++i) expect_words(run_one(rig.pipeline), STALE);
  assert_int_equal(bytes_through_host(rig.pipeline), 0);
  assert_int_equal(statistic(rig.pipeline, "device_to_device") - before, (3 * WORDS + half) * 4);

  /* The count does notice a trip through the host. */
  const int32_t word = STALE;
  OK(feed(rig.pipeline, "x", dense_desc(&word, FDL_INT32, 1, 0, NULL), stream, 0));
  expect_words(run_one(rig.pipeline), STALE);
  assert_int_equal(statistic(rig.pipeline, "host_to_device"), 4);
  free_rig(&rig);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_stream_orders_the_read_between_the_writes_around_it),
      cmocka_unit_test(the_producer_may_overwrite_before_the_iteration_runs),
      cmocka_unit_test(sync_has_read_on_return),
      cmocka_unit_test(without_a_stream_it_has_read_on_return),
      cmocka_unit_test(pageable_memory_is_read_at_once_whatever_the_stream),
      cmocka_unit_test(the_callback_runs_after_the_last_read),
      cmocka_unit_test(no_copy_holds_the_buffer_until_the_lane_has_read_it),
      cmocka_unit_test(no_copy_waits_for_the_producer),
      cmocka_unit_test(the_stream_given_to_wrap_is_waited_for_too),
      cmocka_unit_test(the_default_streams_order_a_feed),
      cmocka_unit_test(releasing_the_pipeline_gives_back_what_it_was_still_reading),
      cmocka_unit_test(timeout_and_cancel_do_not_wait_for_the_producer),
      cmocka_unit_test(gpu_data_for_a_gpu_input_never_touches_the_host),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
