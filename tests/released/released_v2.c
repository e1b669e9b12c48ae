/* A program compiled against the second release's header, with its plug-in and what its users
 * stored. It reads every struct itself, as support.c is compiled against today's header. */

/* First, so that its guard keeps today's header out. */
// clang-format off
#include "v2/feedline.h"
#include "support.h"
// clang-format on

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#include "stored.h"

enum { BATCH_SIZE = 4, NUM_OUTPUTS = 7, STEPS_BEFORE_CHECKPOINT = 5 };

static int load_plugin(void** state) {
  (void)state;
  return fdl_load_plugin(PLUGIN, NULL);
}

/* Copies and releases a batch, and returns its number of bytes. */
static int64_t take_bytes(fdl_batch* batch, void* bytes, int64_t capacity) {
  fdl_batch_props props = {.struct_size = sizeof props};
  OK(fdl_batch_info(batch, &props));
  OK(fdl_batch_wait_with(batch, FDL_STREAM_NONE, FDL_WAIT_STREAM_OUTLIVES));
  OK(fdl_batch_copy_to(batch, bytes, capacity, FDL_DEVICE_CPU, FDL_STREAM_NONE, 0));
  fdl_batch_release(batch);
  return props.num_bytes;
}

static void expect_bytes(fdl_batch* batch, const void* expected, int64_t size) {
  unsigned char bytes[64];
  assert_int_equal(take_bytes(batch, bytes, sizeof bytes), size);
  assert_memory_equal(bytes, expected, size);
}

static fdl_batch* wrap_scalars(const void* data, fdl_dtype dtype, int64_t count) {
  const fdl_batch_desc desc = {
      .struct_size = sizeof desc, .num_samples = count, .dtype = dtype, .data = data};
  fdl_batch* batch = NULL;
  OK(fdl_batch_wrap(&desc, FDL_STREAM_NONE, NULL, NULL, &batch));
  return batch;
}

/* ---- The stored graph ---- */

static void add_seed(fdl_pipeline* pipeline, const fdl_call_props* call, const fdl_outputs* inputs,
                     void* context) {
  (void)context;
  int32_t labels[BATCH_SIZE];
  int64_t sums[BATCH_SIZE];
  take_bytes(output(inputs, 0), labels, sizeof labels);
  for (int64_t i = 0; i < call->num_samples; ++i) sums[i] = labels[i] + call->seeds[i] / 2;
  fdl_batch* result = wrap_scalars(sums, FDL_INT64, call->num_samples);
  fdl_pipeline_end_call(pipeline, call->call, (const fdl_batch*[]){result}, call->num_outputs,
                        FDL_STREAM_NONE, NULL);
  fdl_batch_release(result);
}

static void* serve(void* pipeline) {
  fdl_pipeline_serve(pipeline, "add_seed", add_seed, NULL);
  return NULL;
}

/* Takes some steps or restores a checkpoint's file, and checks the rest of that epoch. */
static void expect_released_bytes(int steps, const char* checkpoint) {
  static const uLong released[NUM_OUTPUTS] = {1344301608, 1158802709, 740874266, 1234839882,
                                              1651386932, 2148201227, 2361284444};
  fdl_graph* graph = NULL;
  fdl_pipeline* pipeline = NULL;
  pthread_t server;
  OK(fdl_graph_from_json(stored(RELEASE "/graph.json"), &graph));
  OK(fdl_pipeline_create(graph, NULL, &pipeline));
  fdl_graph_release(graph);
  assert_int_equal(pthread_create(&server, NULL, serve, pipeline), 0);
  for (int i = 0; i < steps; ++i) fdl_outputs_release(run(pipeline));
  if (checkpoint != NULL) OK(fdl_pipeline_restore(pipeline, stored(checkpoint)));

  fdl_pipeline_props info = {.struct_size = sizeof info};
  OK(fdl_pipeline_info(pipeline, &info));
  assert_int_equal(info.epoch, 1);
  assert_int_equal(info.step, 1);
  assert_string_equal(info.class_names[2], "cat");
  assert_true(info.num_warnings > 0);
  assert_non_null(strstr(info.warnings[0], "2 of the pictures are damaged"));

  uLong checksums[NUM_OUTPUTS] = {0};
  int64_t epoch = 0;
  fdl_outputs* outputs = NULL;
  OK(fdl_pipeline_begin_loop(pipeline, 0, &epoch));
  while (fdl_pipeline_run_in_loop(pipeline, epoch, FDL_WAIT_FOREVER, &outputs) == FDL_OK) {
    for (int i = 0; i < NUM_OUTPUTS; ++i) {
      unsigned char bytes[4096];
      const int64_t size = take_bytes(output(outputs, i), bytes, sizeof bytes);
      checksums[i] = crc32_z(checksums[i], bytes, size);
    }
    fdl_outputs_release(outputs);
  }
  fdl_pipeline_release(pipeline);
  pthread_join(server, NULL);
  for (int i = 0; i < NUM_OUTPUTS; ++i) assert_int_equal(checksums[i], released[i]);
}

static void the_stored_graph_and_checkpoint_give_the_second_releases_bytes(void** state) {
  (void)state;
  expect_released_bytes(STEPS_BEFORE_CHECKPOINT, NULL);
  expect_released_bytes(0, RELEASE "/checkpoint.json");
}

/* ---- The plug-in ---- */

static void the_plugin_reads_skips_draws_and_refuses(void** state) {
  (void)state;
  fdl_graph* graph = new_graph();
  fdl_value read[2];
  fdl_value speckled[2];
  OK(try_add(graph, "released.pictures", 0, read, "count=3 damaged=1 prefix=photo"));
  GIVES(INVALID, "13 is unlucky",
        try_add(graph, "released.speckle", read[0], speckled, "level=13"));
  OK(try_add(graph, "released.speckle", read[0], speckled, "level=250 share=0.25"));
  fdl_pipeline* pipeline = build(graph, speckled, 2, "batch_size=3 seed=1 on_error=skip");
  fdl_outputs* outputs = run(pipeline);

  fdl_outputs_props step = {.struct_size = sizeof step};
  OK(fdl_outputs_info(outputs, &step));
  assert_int_equal(step.num_places, 2);
  assert_memory_equal(step.places, ((int64_t[]){0, 2}), 2 * sizeof(int64_t));
  fdl_skipped_props skipped = {.struct_size = sizeof skipped};
  OK(fdl_outputs_skipped(outputs, 0, &skipped));
  assert_int_equal(skipped.place, 1);
  assert_string_equal(skipped.origin, "photo1");
  assert_non_null(strstr(skipped.message, "photo is torn"));

  enum { FIRST = 9 * 12 * 3, BOTH = FIRST + 11 * 12 * 3 };
  uint8_t changed[BOTH];
  uint8_t original[BOTH];
  assert_int_equal(take_bytes(output(outputs, 0), changed, BOTH), BOTH);
  assert_int_equal(take_bytes(output(outputs, 1), original, BOTH), BOTH);
  int hits = 0;
  for (int i = 0; i < BOTH; ++i) {
    const int k = i < FIRST ? i : i - FIRST;
    assert_int_equal(original[i], (k * k + (i < FIRST ? 0 : 62)) % 251);
    assert_true(changed[i] == original[i] || changed[i] == 255);
    hits += changed[i] == 255;
  }
  assert_true(abs(hits - BOTH / 4) < 40);
  fdl_outputs_release(outputs);
  fdl_pipeline_release(pipeline);
}

/* ---- The functions and members that this release added ---- */

static void a_table_in_the_programs_order_resumes_from_its_checkpoint(void** state) {
  (void)state;
  fdl_args* columns = args_of("n=10,11,12,13,14,15");
  fdl_args* owner = args_of("");
  const char* key = NULL;
  OK(fdl_args_set_table(owner, "table", NULL, columns, NULL, &key));
  fdl_graph* graph = new_graph();
  const fdl_value numbers = add(graph, "readers.table", 0, "columns=n table=%s", key);
  fdl_pipeline* pipeline = build(graph, &numbers, 1, "batch_size=3 seed=1 external_order=1");
  OK(fdl_pipeline_restore(pipeline, stored(RELEASE "/checkpoint_of_indices.json")));

  fdl_args* options = args_of("batch_sizes=2,3 rank=1 num_ranks=2");
  const int64_t indices[] = {5, 0, 3, 3, 1};
  OK(fdl_pipeline_set_indices(pipeline, 0, indices, COUNT(indices), options));
  expect_bytes(run_one(pipeline), (int64_t[]){13, 13, 11}, 3 * sizeof(int64_t));
  fdl_pipeline_release(pipeline);
  fdl_args_release(options);
  fdl_args_release(owner);
  fdl_args_release(columns);
}

static int32_t count_down(void* left) { return --*(int*)left <= 0; }

static void tickets_are_collected_in_any_order_and_a_wait_can_be_interrupted(void** state) {
  (void)state;
  fdl_graph* graph = new_graph();
  const fdl_value x = add(graph, "external_source", 0, "name=x blocking=1");
  const fdl_value bytes = add(graph, "cast", x, "dtype=uint8");
  fdl_pipeline* pipeline = build(graph, &bytes, 1, "batch_size=2");
  fdl_feed_props next = {.struct_size = sizeof next, .ahead = 3};
  OK(fdl_pipeline_next_feed(pipeline, "x", &next));
  assert_int_equal(next.step, 3);
  assert_int_equal(next.num_samples, 2);

  const int32_t numbers[] = {7, 300};
  int64_t tickets[2];
  for (int i = 0; i < 2; ++i) {
    fdl_batch* batch = wrap_scalars(numbers + i, FDL_INT32, 1);
    OK(fdl_pipeline_feed(pipeline, (const fdl_batch*[]){batch}, (const char*[]){"x"}, 1,
                         FDL_STREAM_NONE, FDL_FEED_TICKET, 40 + i, tickets + i));
    fdl_batch_release(batch);
  }
  fdl_outputs* outputs = NULL;
  for (int i = 1; i >= 0; --i) {
    fdl_outputs_props step = {.struct_size = sizeof step};
    OK(fdl_pipeline_collect(pipeline, tickets[i], FDL_WAIT_FOREVER, &outputs));
    OK(fdl_outputs_info(outputs, &step));
    assert_int_equal(step.tag, 40 + i);
    expect_bytes(output(outputs, 0), (uint8_t[]){7, 255} + i, 1);
    fdl_outputs_release(outputs);
  }

  int left = 2;
  fdl_set_interrupt_check(count_down, &left);
  GIVES(FDL_INTERRUPTED, "", fdl_pipeline_run(pipeline, 60000, &outputs));
  fdl_set_interrupt_check(NULL, NULL);
  fdl_pipeline_release(pipeline);
}

static void eager_calls_count_their_draws(void** state) {
  (void)state;
  fdl_op_context context = FDL_OP_CONTEXT_INIT;
  context.batch_size = 1;
  OK(fdl_draws_create(&context.draws));
  fdl_args* args = args_of("");
  fdl_op* op = NULL;
  OK(fdl_op_create("random.uniform", args, NULL, 0, &op));
  uint32_t bits[3];
  for (int i = 0; i < 3; ++i) {
    fdl_batch* result = NULL;
    context.same_draws = i == 2;
    OK(fdl_op_run(op, NULL, 0, &context, &result, 1, NULL));
    take_bytes(result, bits + i, sizeof bits[i]);
  }
  assert_int_not_equal(bits[0], bits[1]);
  assert_int_equal(bits[1], bits[2]);
  fdl_op_release(op);
  fdl_args_release(args);
  fdl_draws_release(context.draws);
}

static void a_description_may_allow_sliding_windows(void** state) {
  (void)state;
  const uint8_t data[] = {1, 2, 3};
  fdl_batch_desc desc = {.struct_size = sizeof desc,
                         .num_samples = 1,
                         .dtype = FDL_UINT8,
                         .ndim = 2,
                         .shapes = (int64_t[]){2, 2},
                         .strides = (int64_t[]){1, 1},
                         .data = data};
  fdl_batch* windows = NULL;
  GIVES(INVALID, "overlap", fdl_batch_wrap(&desc, FDL_STREAM_NONE, NULL, NULL, &windows));
  desc.may_overlap = 1;
  OK(fdl_batch_wrap(&desc, FDL_STREAM_NONE, NULL, NULL, &windows));
  expect_bytes(windows, (uint8_t[]){1, 2, 2, 3}, 4);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(the_stored_graph_and_checkpoint_give_the_second_releases_bytes),
      cmocka_unit_test(the_plugin_reads_skips_draws_and_refuses),
      cmocka_unit_test(a_table_in_the_programs_order_resumes_from_its_checkpoint),
      cmocka_unit_test(tickets_are_collected_in_any_order_and_a_wait_can_be_interrupted),
      cmocka_unit_test(eager_calls_count_their_draws),
      cmocka_unit_test(a_description_may_allow_sliding_windows),
  };
  return cmocka_run_group_tests(tests, load_plugin, NULL);
}
