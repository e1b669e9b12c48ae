/* usage: behaviours FOLDER
 * Prints what eager calls draw, which steps loops take, and which samples an input is asked for.
 * test_behaviours.py has the script, and what it must print. */
#include <inttypes.h>
#include <stdio.h>

#include "check.h"

enum { FLIPS = 64, ALL = 100 };

/* ---- Draws ---- */

static fdl_args* args_with(const char* name, int64_t value) {
  fdl_args* args = new_args();
  set_int(args, name, value);
  return args;
}

/* Releases `args`. With `like`, the operator gets that input. */
static fdl_batch* flip(fdl_op_context context, fdl_args* args, const fdl_batch* like) {
  const int64_t inputs = like != NULL ? 1 : 0;
  fdl_op* op = NULL;
  fdl_batch* result = NULL;
  int32_t flips[FLIPS];
  check(fdl_op_create("random.coin_flip", args, NULL, inputs, &op));
  check(fdl_op_run(op, &like, inputs, &context, &result, 1, NULL));
  check(fdl_batch_copy_to(result, flips, sizeof flips, FDL_DEVICE_CPU, FDL_STREAM_NONE, 0));
  printf("draws ");
  for (int i = 0; i < FLIPS; ++i) printf("%d", flips[i]);
  printf("\n");
  fdl_op_release(op);
  fdl_args_release(args);
  return result;
}

static void draws(void) {
  fdl_op_context context = FDL_OP_CONTEXT_INIT;
  context.seed = 7;
  context.batch_size = FLIPS;
  check(fdl_draws_create(&context.draws));
  fdl_batch* like = flip(context, NULL, NULL);
  fdl_args* biased = args_with("seed", 5);
  check(fdl_args_set_floats(biased, "probability", (const double[]){0.25}, 1));
  fdl_args* calls[] = {args_with("seed", 5), NULL, args_with("repeat_draws", 1), biased,
                       args_with("seed", 5)};
  for (int i = 0; i < 5; ++i) fdl_batch_release(flip(context, calls[i], NULL));
  fdl_op_context second_set = context;
  second_set.same_draws = 1;
  fdl_batch_release(flip(context, NULL, like));
  fdl_batch_release(flip(second_set, NULL, like));
  fdl_batch_release(flip(context, NULL, NULL));
  fdl_batch_release(like);
  fdl_draws_release(context.draws);

  check(fdl_draws_create(&context.draws));
  fdl_batch_release(flip(context, NULL, NULL));
  fdl_draws_release(context.draws);
}

/* ---- Pipelines ---- */

/* Adds a node, releases `args`, and returns the node's last output. */
static fdl_value add(fdl_graph* graph, const char* op, fdl_args* args) {
  fdl_value values[2];
  int64_t count = 0;
  check(fdl_graph_add(graph, op, args, NULL, NULL, 0, values, 2, &count));
  fdl_args_release(args);
  return values[count - 1];
}

/* It gives the input "x" if it is `fed`, and the labels if there is a `folder`, from the last of
 * the `shards`. With neither it gives coin flips. It releases `options`. */
static fdl_pipeline* make(int fed, const char* folder, int shards, fdl_args* options) {
  fdl_graph* graph = NULL;
  fdl_value outputs[2];
  int count = 0;
  check(fdl_graph_create(NULL, &graph));
  if (fed) {
    fdl_args* args = new_args();
    set_string(args, "name", "x");
    outputs[count++] = add(graph, "external_source", args);
  }
  if (folder != NULL) {
    fdl_args* args = args_with("num_shards", shards);
    set_int(args, "shard_id", shards - 1);
    set_string(args, "file_root", folder);
    outputs[count++] = add(graph, "readers.file", args);
  }
  if (count == 0) outputs[count++] = add(graph, "random.coin_flip", NULL);
  fdl_pipeline* pipeline = NULL;
  check(fdl_graph_set_outputs(graph, outputs, NULL, count));
  check(fdl_pipeline_create(graph, options, &pipeline));
  fdl_graph_release(graph);
  fdl_args_release(options);
  return pipeline;
}

/* Each sample is a pair of numbers. */
static void feed(fdl_pipeline* pipeline, const int64_t* pairs, int64_t count) {
  const fdl_batch_desc desc = {.struct_size = sizeof desc,
                               .num_samples = count,
                               .dtype = FDL_INT64,
                               .ndim = 1,
                               .shapes = (const int64_t[]){2},
                               .same_shape = 1,
                               .data = pairs};
  fdl_batch* batch = NULL;
  check(fdl_batch_wrap(&desc, FDL_STREAM_NONE, NULL, NULL, &batch));
  check(fdl_pipeline_set_external_input(pipeline, "x", batch, FDL_STREAM_NONE, 0));
  fdl_batch_release(batch);
}

static int64_t copy_output(const fdl_outputs* outputs, int index, void* to, int64_t size) {
  fdl_batch* batch = NULL;
  fdl_batch_props props = {.struct_size = sizeof props};
  check(fdl_outputs_get(outputs, index, &batch));
  check(fdl_batch_info(batch, &props));
  check(fdl_batch_copy_to(batch, to, size, FDL_DEVICE_CPU, FDL_STREAM_NONE, 0));
  fdl_batch_release(batch);
  return props.num_samples;
}

/* Prints the steps of a loop that is left after `most`, with their samples if they have both a
 * feed and labels. */
static void loop(fdl_pipeline* pipeline, int most) {
  int64_t epoch = 0;
  check(fdl_pipeline_begin_loop(pipeline, 0, &epoch));
  printf("loop");
  for (int taken = 0; taken < most; ++taken) {
    fdl_outputs* outputs = NULL;
    const fdl_status status = fdl_pipeline_run_in_loop(pipeline, epoch, FDL_WAIT_FOREVER, &outputs);
    if (status == FDL_END) break;
    check(status);
    fdl_outputs_props props = {.struct_size = sizeof props};
    check(fdl_outputs_info(outputs, &props));
    printf(" %" PRId64 ".%" PRId64, props.epoch, props.step);
    if (props.num_outputs == 2) {
      int64_t pairs[ALL][2];
      int32_t labels[ALL];
      copy_output(outputs, 0, pairs, sizeof pairs);
      const int64_t count = copy_output(outputs, 1, labels, sizeof labels);
      for (int i = 0; i < count; ++i) {
        printf("(%" PRId64 ",%" PRId64 ",%d)", pairs[i][0], pairs[i][1], labels[i]);
      }
    }
    fdl_outputs_release(outputs);
  }
  printf("\n");
}

static void loops(const char* folder) {
  fdl_pipeline* pipeline = make(0, folder, 1, args_with("batch_size", 3));
  loop(pipeline, 2);
  loop(pipeline, ALL);
  fdl_outputs* outputs = NULL;
  check(fdl_pipeline_run(pipeline, FDL_WAIT_FOREVER, &outputs));
  fdl_outputs_release(outputs);
  loop(pipeline, ALL);
  loop(pipeline, 3);
  loop(pipeline, 1);
  check(fdl_pipeline_set_epoch(pipeline, 4));
  loop(pipeline, 1);
  const char* checkpoint = NULL;
  check(fdl_pipeline_checkpoint(pipeline, &checkpoint));
  check(fdl_pipeline_restore(pipeline, checkpoint));
  loop(pipeline, ALL);
  fdl_pipeline_release(pipeline);

  pipeline = make(1, NULL, 1, args_with("batch_size", 1));
  for (int i = 0; i < 3; ++i) feed(pipeline, (const int64_t[]){0, 0}, 1);
  check(fdl_pipeline_end_input(pipeline, NULL));
  loop(pipeline, 1);
  loop(pipeline, ALL);
  fdl_pipeline_release(pipeline);

  pipeline = make(0, NULL, 1, args_with("batch_size", 1));
  loop(pipeline, 2);
  loop(pipeline, 1);
  fdl_pipeline_release(pipeline);
}

/* Feeds the rest of the epoch: each sample's number in the shard, and its index in the data set. */
static void feed_epoch(fdl_pipeline* pipeline) {
  fdl_feed_props next = {.struct_size = sizeof next};
  while (next.last_in_epoch == 0) {
    check(fdl_pipeline_next_feed(pipeline, "x", &next));
    int64_t pairs[2 * ALL];
    for (int64_t i = 0; i < next.num_samples; ++i) {
      pairs[2 * i] = next.first_sample + i;
      pairs[2 * i + 1] = next.indices[i];
    }
    feed(pipeline, pairs, next.num_samples);
  }
}

static void feeds(const char* folder) {
  fdl_pipeline* pipeline = make(1, folder, 2, args_with("batch_size", 2));
  feed_epoch(pipeline);
  loop(pipeline, ALL);
  feed_epoch(pipeline);
  loop(pipeline, 1);
  const char* checkpoint = NULL;
  check(fdl_pipeline_checkpoint(pipeline, &checkpoint));
  fdl_args* options = args_with("batch_size", 3);
  set_string(options, "checkpoint", checkpoint);
  fdl_pipeline_release(pipeline);

  pipeline = make(1, folder, 2, options);
  feed_epoch(pipeline);
  loop(pipeline, ALL);
  fdl_pipeline_release(pipeline);
}

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  draws();
  loops(argv[1]);
  feeds(argv[1]);
  return 0;
}
