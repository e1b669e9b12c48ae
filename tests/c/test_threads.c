/* Feeding, running, cancelling and releasing from many threads. `./dev test` also runs this under
 * ThreadSanitizer. CMocka's assertions belong to the main thread, so the others only count. */
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#include "photos.h"

enum { WORDS = 20000, FEEDERS = 2, RUNNERS = 2, FEEDS_EACH = 150 };

typedef struct {
  fdl_pipeline* pipeline;
  int next_number;
  int wrapped;
  int taken_back;
  int fed;
  int delivered;
  int seen[FEEDERS * FEEDS_EACH];
  int faults;
} Shared;

static int bump(int* counter) { return __atomic_fetch_add(counter, 1, __ATOMIC_RELAXED); }

typedef struct {
  Shared* shared;
  int32_t words[WORDS];
} Payload;

static void take_back(void* context) {
  Payload* payload = context;
  bump(&payload->shared->taken_back);
  free(payload);
}

/* What a call may give once another thread has cancelled or released the pipeline. */
static int is_over(fdl_status status) {
  return status == FDL_CANCELLED || status == FDL_ERROR_INVALID_HANDLE;
}

static void* feed_all(void* context) {
  Shared* shared = context;
  const int64_t count = WORDS;
  for (int i = 0; i < FEEDS_EACH; ++i) {
    Payload* payload = malloc(sizeof *payload);
    payload->shared = shared;
    const int number = bump(&shared->next_number);
    for (int k = 0; k < WORDS; ++k) payload->words[k] = number;
    const fdl_batch_desc desc = dense_desc(payload->words, FDL_INT32, 1, 1, &count);
    fdl_batch* batch = NULL;
    fdl_status status = fdl_batch_wrap(&desc, FDL_STREAM_NONE, take_back, payload, &batch);
    bump(&shared->wrapped);
    do {
      if (status == FDL_QUEUE_FULL) usleep(50);
      status = fdl_pipeline_set_external_input(shared->pipeline, "x", batch, FDL_STREAM_NONE,
                                               i % 2 ? FDL_FEED_NO_COPY : 0);
    } while (status == FDL_QUEUE_FULL);
    fdl_batch_release(batch);
    if (is_over(status)) break;
    bump(status == FDL_OK ? &shared->fed : &shared->faults);
  }
  return NULL;
}

static void note_result(Shared* shared, fdl_outputs* outputs) {
  fdl_batch* batch = NULL;
  uint32_t words[WORDS];
  fdl_outputs_get(outputs, 0, &batch);
  fdl_outputs_release(outputs);
  const fdl_status status =
      fdl_batch_copy_to(batch, words, sizeof words, FDL_DEVICE_CPU, FDL_STREAM_NONE, 0);
  fdl_batch_release(batch);
  const int whole =
      status == FDL_OK && words[0] == words[WORDS - 1] && words[0] < COUNT(shared->seen);
  bump(whole && bump(&shared->seen[words[0]]) == 0 ? &shared->delivered : &shared->faults);
}

static void* run_all(void* context) {
  Shared* shared = context;
  for (int i = 0;; ++i) {
    fdl_outputs* outputs = NULL;
    const char* json = NULL;
    const fdl_status status = fdl_pipeline_run(shared->pipeline, i % 3 - 1, &outputs);
    if (status == FDL_END || is_over(status)) return NULL;
    if (status == FDL_OK) note_result(shared, outputs);
    if (status == FDL_NO_DATA) usleep(50);
    if (status < 0) bump(&shared->faults);
    if (i % 16 == 0) fdl_pipeline_stats(shared->pipeline, &json);
  }
}

static void start(Shared* shared, const char* device, int variant, pthread_t* threads) {
  fdl_graph* graph = new_graph();
  fdl_value value =
      add(graph, "external_source", 0, "name=x device=%s blocking=%d", device, variant % 2);
  value = add(graph, "cast", value, "dtype=uint32");
  *shared = (Shared){
      .pipeline = build(graph, &value, 1,
                        "batch_size=1 num_threads=2 prefetch_queue_depth=%d input_queue_depth=%d",
                        1 + variant % 3, 1 + variant % 5)};
  for (int i = 0; i < FEEDERS + RUNNERS; ++i) {
    assert_int_equal(pthread_create(&threads[i], NULL, i < FEEDERS ? feed_all : run_all, shared),
                     0);
  }
}

static void join(const pthread_t* threads, int count) {
  for (int i = 0; i < count; ++i) assert_int_equal(pthread_join(threads[i], NULL), 0);
}

static void every_feed_is_delivered_once(void** state) {
  for (int variant = 0; variant < 6; ++variant) {
    Shared shared;
    pthread_t threads[FEEDERS + RUNNERS];
    start(&shared, device_of(state), variant, threads);
    join(threads, FEEDERS);
    OK(fdl_pipeline_end_input(shared.pipeline, NULL));
    join(threads + FEEDERS, RUNNERS);
    fdl_pipeline_release(shared.pipeline);
    assert_int_equal(shared.faults, 0);
    assert_int_equal(shared.delivered, FEEDERS * FEEDS_EACH);
    assert_int_equal(shared.taken_back, FEEDERS * FEEDS_EACH);
  }
}

static void* cancel(void* pipeline) {
  fdl_pipeline_cancel(pipeline);
  return NULL;
}

static void cancel_and_release_may_come_at_any_moment(void** state) {
  for (int variant = 0; variant < 90; ++variant) {
    Shared shared;
    pthread_t threads[FEEDERS + RUNNERS];
    pthread_t canceller;
    start(&shared, device_of(state), variant, threads);
    usleep(variant * 137 % 4000);
    const int order = variant / 2 % 4;
    if (order == 3) OK(fdl_pipeline_set_epoch(shared.pipeline, 3));
    if (order != 0) assert_int_equal(pthread_create(&canceller, NULL, cancel, shared.pipeline), 0);
    if (order == 1) join(threads, FEEDERS + RUNNERS);
    fdl_pipeline_release(shared.pipeline);
    if (order != 1) join(threads, FEEDERS + RUNNERS);
    if (order != 0) join(&canceller, 1);
    assert_int_equal(shared.faults, 0);
    assert_true(shared.delivered <= shared.fed);
    assert_int_equal(shared.taken_back, shared.wrapped);
  }
}

typedef struct {
  fdl_pipeline* pipeline;
  int depth;
  int deepest;
  int calls;
  fdl_status status;
} Refiller;

static void refill(void* context) {
  static const int32_t WORD = 1;
  Refiller* refiller = context;
  ++refiller->calls;
  if (++refiller->depth > refiller->deepest) refiller->deepest = refiller->depth;
  const fdl_batch_desc desc = dense_desc(&WORD, FDL_INT32, 1, 0, NULL);
  const char* json = NULL;
  fdl_batch* batch = NULL;
  fdl_schemas(&json);
  fdl_batch_wrap(&desc, FDL_STREAM_NONE, refiller->status == FDL_OK ? refill : NULL, refiller,
                 &batch);
  refiller->status =
      fdl_pipeline_set_external_input(refiller->pipeline, "x", batch, FDL_STREAM_NONE, 0);
  fdl_batch_release(batch);
  --refiller->depth;
}

static fdl_pipeline* blocking_echo(void) {
  fdl_graph* graph = new_graph();
  const fdl_value x = add(graph, "external_source", 0, "name=x blocking=1");
  return build(graph, &x, 1, "batch_size=1 input_queue_depth=3");
}

static void a_callback_that_feeds_neither_nests_nor_blocks_nor_spoils_results(void** state) {
  (void)state;
  Refiller refiller = {.pipeline = blocking_echo()};
  const fdl_batch_desc desc = dense_desc(NULL, FDL_INT32, 0, 0, NULL);
  fdl_batch* batch = NULL;
  OK(fdl_batch_wrap(&desc, FDL_STREAM_NONE, refill, &refiller, &batch));
  fdl_batch_release(batch);
  for (int i = 0; i < 4; ++i) {
    assert_int_equal(refiller.calls, i + 1);
    if (i < 2) assert_int_equal(statistic(refiller.pipeline, "iterations"), 0);
    if (i >= 2) GIVES(FDL_ERROR_INVALID_HANDLE, "is null", fdl_pipeline_cancel(NULL));
  }
  assert_int_equal(refiller.status, FDL_QUEUE_FULL);
  assert_int_equal(refiller.deepest, 1);
  fdl_pipeline_release(refiller.pipeline);
}

static void slow_callback(void* stage) {
  bump(stage);
  usleep(100000);
  bump(stage);
}

static void release_waits_for_a_callback_on_another_thread(void** state) {
  (void)state;
  fdl_pipeline* pipeline = blocking_echo();
  int stage = 0;
  const fdl_batch_desc desc = dense_desc(&stage, FDL_INT32, 1, 0, NULL);
  fdl_batch* batch = NULL;
  pthread_t thread;
  OK(fdl_batch_wrap(&desc, FDL_STREAM_NONE, slow_callback, &stage, &batch));
  OK(fdl_pipeline_set_external_input(pipeline, "x", batch, FDL_STREAM_NONE, 0));
  assert_int_equal(pthread_create(&thread, NULL, release_batch, batch), 0);
  while (__atomic_load_n(&stage, __ATOMIC_RELAXED) == 0) usleep(100);
  fdl_pipeline_release(pipeline);
  assert_int_equal(__atomic_load_n(&stage, __ATOMIC_RELAXED), 2);
  join(&thread, 1);
}

static void a_reader_pipeline_changes_epoch_and_ends_while_prefetching(void** state) {
  const char* device = device_of(state);
  const char* folder = make_photos(24);
  for (int round = 0; round < 6; ++round) {
    fdl_pipeline* pipeline = photo_pipeline(folder, device, "batch_size=10 num_threads=3");
    for (int epoch = round; epoch > 0; --epoch) {
      OK(fdl_pipeline_set_epoch(pipeline, epoch));
      fdl_outputs* outputs = run(pipeline);
      assert_int_equal(outputs_props(outputs).epoch, epoch);
      fdl_outputs_release(outputs);
    }
    fdl_pipeline_release(pipeline);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      ON_BOTH_DEVICES(every_feed_is_delivered_once),
      ON_BOTH_DEVICES(cancel_and_release_may_come_at_any_moment),
      cmocka_unit_test(a_callback_that_feeds_neither_nests_nor_blocks_nor_spoils_results),
      cmocka_unit_test(release_waits_for_a_callback_on_another_thread),
      ON_BOTH_DEVICES(a_reader_pipeline_changes_epoch_and_ends_while_prefetching),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
