/* Debug mode: a body of eager calls gives what the graph of those calls gives. */
#include <stdio.h>
#include <string.h>

#include "calls.h"
#include "photos.h"

typedef struct Body Body;
struct Body {
  fdl_status (*calls)(const Body* body, fdl_batch* results[2]);
  const char* folder;
  const char* device;
  const char* args;
  fdl_op_context context;
  int runs;
};

static void start(Body* body, const char* options) {
  fdl_graph* graph = new_graph();
  body->context = (fdl_op_context)FDL_OP_CONTEXT_INIT;
  OK(try_create(graph, &body->context.pipeline, "debug=1 %s", options));
  fdl_graph_release(graph);
}

/* The loop of feedline.h. */
static fdl_status try_step(Body* body, fdl_outputs** outputs) {
  fdl_pipeline* pipeline = body->context.pipeline;
  fdl_status status = FDL_OK;
  while ((status = fdl_pipeline_run(pipeline, 0, outputs)) == FDL_STEP_DUE) {
    fdl_batch* results[2] = {NULL};
    ++body->runs;
    status = body->calls(body, results);
    if (status == FDL_STEP_DUE) continue;
    if (status != FDL_OK) {
      OK(fdl_pipeline_end_step(pipeline, NULL, NULL, 0));
      break;
    }
    status = fdl_pipeline_end_step(pipeline, (const fdl_batch**)results,
                                   (const char*[]){"image", "label"}, 2);
    fdl_batch_release(results[0]);
    fdl_batch_release(results[1]);
    if (status != FDL_OK) break;
  }
  return status;
}

static fdl_outputs* step(Body* body) {
  fdl_outputs* outputs = NULL;
  OK(try_step(body, &outputs));
  return outputs;
}

static fdl_status photos(const Body* body, fdl_batch* results[2]) {
  return photo_calls(body->folder, body->device, body->args, &body->context, results);
}

static void assert_same_steps(Body* body, fdl_pipeline* compiled, int steps) {
  for (int i = 0; i < steps; ++i) assert_same_outputs(step(body), run(compiled));
}

static void it_equals_the_graph_across_epochs_shards_and_bad_files(void** state) {
  const char* folder = make_photos(11);
  write_text(photo_path(folder, 3), "");
  const char* policies[] = {"partial", "drop", "pad"};
  for (int i = 0; i < 6; ++i) {
    char options[256];
    const int length = snprintf(options, sizeof options,
                                "batch_size=2 seed=9 on_error=skip last_batch=%s", policies[i % 3]);
    Body body = {photos, folder, device_of(state), i < 3 ? "" : "shard_id=3 num_shards=4"};
    start(&body, options);
    if (i >= 3) snprintf(options + length, 64, " Reader.shard_id=3 Reader.num_shards=4");
    fdl_pipeline* compiled = photo_pipeline(folder, body.device, options);
    assert_same_steps(&body, compiled, 13);
    assert_int_equal(body.runs, 13);
    assert_int_equal(pipeline_props(body.context.pipeline).num_steps,
                     pipeline_props(compiled).num_steps);
    assert_string_equal(pipeline_props(body.context.pipeline).class_names[10], "010");
    assert_int_equal(statistic(body.context.pipeline, "runs"), 5 * 13);
    OK(fdl_pipeline_set_epoch(compiled, 40));
    OK(fdl_pipeline_set_epoch(body.context.pipeline, 40));
    assert_same_steps(&body, compiled, 2);
    fdl_pipeline_release(compiled);
    fdl_pipeline_release(body.context.pipeline);
  }
}

static void a_failed_step_is_used_up_even_if_it_is_the_first(void** state) {
  (void)state;
  Body body = {photos, make_photos(4), "cpu", "random_shuffle=0"};
  write_text(photo_path(body.folder, 0), "");
  start(&body, "batch_size=2");
  fdl_pipeline* compiled =
      photo_pipeline(body.folder, "cpu", "batch_size=2 Reader.random_shuffle=0");
  for (int epoch = 0; epoch < 2; ++epoch) {
    fdl_outputs* outputs = NULL;
    GIVES(FDL_ERROR_BAD_DATA, "0.jpg): the file is empty", try_step(&body, &outputs));
    GIVES(FDL_ERROR_BAD_DATA, "0.jpg", fdl_pipeline_run(compiled, -1, &outputs));
    assert_same_steps(&body, compiled, 1);
  }
  fdl_pipeline_release(compiled);
  fdl_pipeline_release(body.context.pipeline);
}

static void checkpoints_pass_between_the_two_modes(void** state) {
  (void)state;
  Body body = {photos, make_photos(7), "cpu", ""};
  fdl_pipeline* compiled = photo_pipeline(body.folder, "cpu", "batch_size=2 seed=4");
  for (int i = 0; i < 5; ++i) fdl_outputs_release(run(compiled));
  const char* json = NULL;
  start(&body, "batch_size=2");
  GIVES(INVALID, "before its body has run", fdl_pipeline_checkpoint(body.context.pipeline, &json));
  OK(fdl_pipeline_checkpoint(compiled, &json));
  OK(fdl_pipeline_restore(body.context.pipeline, json));
  assert_same_steps(&body, compiled, 4);
  fdl_outputs_release(step(&body));
  OK(fdl_pipeline_checkpoint(body.context.pipeline, &json));
  OK(fdl_pipeline_restore(compiled, json));
  assert_same_steps(&body, compiled, 4);
  fdl_pipeline_release(body.context.pipeline);

  body.folder = make_photos(6);
  start(&body, "batch_size=2");
  OK(fdl_pipeline_checkpoint(compiled, &json));
  OK(fdl_pipeline_restore(body.context.pipeline, json));
  fdl_outputs* outputs = NULL;
  GIVES(INVALID, "another data set", try_step(&body, &outputs));
  fdl_pipeline_release(compiled);
  compiled = photo_pipeline(body.folder, "cpu", "batch_size=2");
  assert_same_steps(&body, compiled, 2);
  fdl_pipeline_release(compiled);
  fdl_pipeline_release(body.context.pipeline);
}

/* The coin is tossed before anything has said how many samples the step has. */
static fdl_status coin_then_input(const Body* body, fdl_batch* results[2]) {
  fdl_batch* coin = call("random.coin_flip", NULL, &body->context, "");
  const fdl_status status = try_call("external_source", NULL, &body->context, results, body->args);
  if (status == FDL_OK) {
    results[1] = coin;
  } else {
    fdl_batch_release(coin);
  }
  return status;
}

static void feed_words(fdl_pipeline* pipeline, const char* name, int count, uint32_t flags) {
  static const int32_t words[] = {3, 1, 4, 1, 5, 9, 2, 6};
  OK(feed(pipeline, name, dense_desc(words, FDL_INT32, count, 0, NULL), FDL_STREAM_NONE, flags));
}

static void feeds_decide_the_steps_from_the_first_one_on(void** state) {
  char args[64];
  snprintf(args, sizeof args, "name=x device=%s", device_of(state));
  for (int fed_early = 0; fed_early < 2; ++fed_early) {
    fdl_graph* graph = new_graph();
    const fdl_value coin = add(graph, "random.coin_flip", 0, "");
    const fdl_value values[] = {add(graph, "external_source", 0, "%s", args), coin};
    OK(fdl_graph_set_outputs(graph, values, (const char*[]){"image", "label"}, 2));
    fdl_pipeline* pipelines[2];
    OK(try_create(graph, &pipelines[0], "batch_size=8"));
    fdl_graph_release(graph);
    Body body = {.calls = coin_then_input, .args = args};
    start(&body, "batch_size=8");
    pipelines[1] = body.context.pipeline;
    fdl_outputs* outputs = NULL;
    if (!fed_early) GIVES(FDL_NO_DATA, "'x' has not been fed", try_step(&body, &outputs));
    for (int i = 0; i < 2; ++i) {
      feed_words(pipelines[i], "x", 5, 0);
      feed_words(pipelines[i], "x", 8, FDL_FEED_LAST | FDL_FEED_NO_COPY);
      feed_words(pipelines[i], "x", 0, 0);
      feed_words(pipelines[i], "x", 7, 0);
      OK(fdl_pipeline_end_input(pipelines[i], NULL));
    }
    assert_same_steps(&body, pipelines[0], 4);
    assert_int_equal(body.runs, 5);
    GIVES(FDL_END, "'x' has ended", try_step(&body, &outputs));
    for (int i = 0; i < 2; ++i) fdl_pipeline_release(pipelines[i]);
  }
}

static void early_feeds_are_checked_once_the_body_is_known(void** state) {
  (void)state;
  Body body = {.calls = coin_then_input, .args = "name=words dtype=int32"};
  start(&body, "batch_size=8");
  fdl_pipeline* pipeline = body.context.pipeline;
  OK(feed(pipeline, "words", dense_desc("", FDL_UINT8, 1, 0, NULL), FDL_STREAM_NONE, 0));
  feed_words(pipeline, "wrods", 2, 0);
  for (int i = 0; i < 2; ++i) feed_words(pipeline, "words", 2, 0);
  fdl_outputs* outputs = NULL;
  GIVES(FDL_ERROR_WRONG_TYPE, "input 'words': the batch is uint8", try_step(&body, &outputs));
  GIVES(INVALID, "unknown input 'wrods' (did you mean 'words'?)", try_step(&body, &outputs));
  fdl_outputs_release(step(&body));
  fdl_pipeline_release(pipeline);
}

static void a_step_that_fails_before_its_input_still_uses_up_a_feed(void** state) {
  (void)state;
  Body body = {.calls = coin_then_input, .args = "name=x"};
  start(&body, "batch_size=8");
  fdl_pipeline* pipeline = body.context.pipeline;
  for (int size = 1; size <= 2; ++size) feed_words(pipeline, "x", size, 0);
  fdl_outputs* outputs = NULL;
  GIVES(FDL_STEP_DUE, "", fdl_pipeline_run(pipeline, 0, &outputs));
  GIVES(FDL_ERROR_INVALID_HANDLE, "null",
        fdl_pipeline_end_step(pipeline, (const fdl_batch*[]){NULL}, NULL, 1));
  outputs = step(&body);
  fdl_batch* fed = output(outputs, 0);
  assert_int_equal(outputs_props(outputs).step, 1);
  assert_int_equal(batch_props(fed).num_samples, 2);
  fdl_batch_release(fed);
  fdl_outputs_release(outputs);
  fdl_pipeline_release(pipeline);
}

static void a_body_that_changes_is_refused_by_operator(void** state) {
  (void)state;
  Body body = {0};
  start(&body, "batch_size=2");
  fdl_pipeline* pipeline = body.context.pipeline;
  const fdl_op_context* context = &body.context;
  fdl_batch* made[2];
  fdl_outputs* outputs = NULL;
  GIVES(INVALID, "no step is under way", try_call("random.coin_flip", NULL, context, made, ""));
  GIVES(FDL_STEP_DUE, "", fdl_pipeline_run(pipeline, 0, &outputs));
  fdl_batch* coin = call("random.coin_flip", NULL, context, "");
  fdl_batch* cast = call("cast", call("copy", coin, NULL, ""), context, "dtype=int8");
  const fdl_batch* results[] = {cast, cast};
  OK(fdl_pipeline_end_step(pipeline, results, NULL, 1));
  fdl_outputs_release(run(pipeline));

  GIVES(FDL_STEP_DUE, "", fdl_pipeline_run(pipeline, 0, &outputs));
  GIVES(INVALID, "random.coin_flip: argument 'probability' differs",
        try_call("random.coin_flip", NULL, context, made, "probability=0.1"));
  GIVES(INVALID, "copy: the first step called random.coin_flip here",
        try_call("copy", cast, context, made, ""));
  coin = call("random.coin_flip", NULL, context, "probability=0.5");
  GIVES(INVALID, "cast: the first step called it",
        fdl_pipeline_end_step(pipeline, results, NULL, 1));

  GIVES(FDL_STEP_DUE, "", fdl_pipeline_run(pipeline, 0, &outputs));
  fdl_batch_release(
      call("cast", call("random.coin_flip", NULL, context, ""), context, "dtype=int8"));
  GIVES(INVALID, "copy: the first step made no such call",
        try_call("copy", cast, context, made, ""));
  GIVES(INVALID, "but the first had output0", fdl_pipeline_end_step(pipeline, results, NULL, 2));
  assert_int_equal(pipeline_props(pipeline).step, 3);
  fdl_batch_release(coin);
  fdl_batch_release(cast);
  fdl_pipeline_release(pipeline);
}

static void only_an_empty_graph_makes_a_debug_pipeline(void** state) {
  (void)state;
  fdl_graph* graph = photo_graph(make_photos(1), "cpu");
  fdl_pipeline* pipeline = NULL;
  GIVES(INVALID, "needs a graph with no nodes",
        try_create(graph, &pipeline, "batch_size=1 debug=1"));
  OK(try_create(graph, &pipeline, "batch_size=1"));
  GIVES(INVALID, "not created with the option debug",
        fdl_pipeline_end_step(pipeline, NULL, NULL, 0));
  fdl_pipeline_release(pipeline);
  fdl_graph_release(graph);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      ON_BOTH_DEVICES(it_equals_the_graph_across_epochs_shards_and_bad_files),
      cmocka_unit_test(a_failed_step_is_used_up_even_if_it_is_the_first),
      cmocka_unit_test(checkpoints_pass_between_the_two_modes),
      ON_BOTH_DEVICES(feeds_decide_the_steps_from_the_first_one_on),
      cmocka_unit_test(early_feeds_are_checked_once_the_body_is_known),
      cmocka_unit_test(a_step_that_fails_before_its_input_still_uses_up_a_feed),
      cmocka_unit_test(a_body_that_changes_is_refused_by_operator),
      cmocka_unit_test(only_an_empty_graph_makes_a_debug_pipeline),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
