/* Conditionals: the argument `when` and the operator `merge`, in graphs and in debug bodies. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "calls.h"
#include "photos.h"
#include "text_programs.h"

static void expect_failure(Program program, fdl_status status, const char* text) {
  fdl_outputs* outputs = NULL;
  fdl_pipeline* pipeline = create_pipeline(graph_of(program), "");
  GIVES(status, text, fdl_pipeline_run(pipeline, FDL_WAIT_FOREVER, &outputs));
  fdl_pipeline_release(pipeline);
  pipeline = create_pipeline(new_graph(), "debug=1");
  GIVES(status, text, try_debug_step(program, pipeline, &outputs));
  fdl_pipeline_release(pipeline);
}

static const uint8_t* sample_in(const uint8_t* data, const fdl_batch* batch, int64_t index) {
  for (int64_t i = 0; i < index; ++i) data += sample_props(batch, i).num_bytes;
  return data;
}

/* Sample i of the first output equals that of the output whose number is the digit `from[i]`. */
static void expect_picks(fdl_outputs* outputs, const char* from) {
  fdl_batch* merged = output(outputs, 0);
  uint8_t* got = fetch(merged);
  assert_int_equal(batch_props(merged).num_samples, strlen(from));
  for (int i = 0; from[i] != '\0'; ++i) {
    fdl_batch* source = output(outputs, from[i] - '0');
    uint8_t* expected = fetch(source);
    const fdl_sample_props props = sample_props(source, i);
    assert_int_equal(batch_props(merged).dtype, batch_props(source).dtype);
    assert_int_equal(batch_props(merged).device, batch_props(source).device);
    assert_string_equal(batch_props(merged).layout, batch_props(source).layout);
    assert_int_equal(sample_props(merged, i).num_bytes, props.num_bytes);
    assert_memory_equal(sample_props(merged, i).shape, props.shape,
                        batch_props(source).ndim * sizeof(int64_t));
    assert_memory_equal(sample_in(got, merged, i), sample_in(expected, source, i), props.num_bytes);
    free(expected);
    fdl_batch_release(source);
  }
  free(got);
  fdl_batch_release(merged);
  fdl_outputs_release(outputs);
}

/* In a graph, and in debug mode. */
static void expect_picks_of(Program program, const char* options, const char* from) {
  expect_picks(first_step(program, options), from);
  char debug[128];
  snprintf(debug, sizeof debug, "debug=1 %s", options);
  fdl_pipeline* pipeline = create_pipeline(new_graph(), debug);
  expect_picks(debug_step(program, pipeline), from);
  fdl_pipeline_release(pipeline);
}

static Program program_on(void** state, const char* text) {
  static const char* folder;
  if (folder == NULL) folder = make_photos(PHOTOS);
  return (Program){folder, device_of(state), text};
}

#define DECODE "image = decoders.image file | device=DEV\n"

static void merge_takes_each_sample_from_its_branch(void** state) {
  const char* cases[][3] = {{"odd", "even", "21212121"},
                            {"always", "never", "11111111"},
                            {"never", "always", "22222222"}};
  for (int i = 0; i < COUNT(cases); ++i) {
    char text[512];
    snprintf(text, sizeof text,
             DECODE
             "a = flip image when=%s |\n"
             "b = resize image when=%s | size=9,5\n"
             "merged = merge a b condition=%s |\n"
             "all_a = flip image |\n"
             "all_b = resize image | size=9,5\n"
             "merged all_a all_b",
             cases[i][0], cases[i][1], cases[i][0]);
    expect_picks_of(program_on(state, text), "", cases[i][2]);
  }
}

static void branches_nest(void** state) {
  const char* text = DECODE
      "odd_low = copy low when=odd |\n"
      "odd_high = copy high when=odd |\n"
      "a = flip image when=odd_low |\n"
      "b = resize image when=odd_high | size=9,5\n"
      "inner = merge a b condition=odd_low |\n"
      "merged = merge inner image condition=odd |\n"
      "all_a = flip image |\n"
      "all_b = resize image | size=9,5\n"
      "merged all_a all_b image";
  expect_picks_of(program_on(state, text), "", "31323232");
}

static void a_branch_may_be_on_the_other_device(void** state) {
  const char* text = DECODE
      "a = flip image when=odd | device=cpu\n"
      "merged = merge a image condition=odd |\n"
      "all_a = flip image |\n"
      "merged all_a image";
  expect_picks_of(program_on(state, text), "", "21212121");
}

static void a_missing_sample_is_an_error(void** state) {
  expect_failure(program_on(state, DECODE "a = flip image when=odd |\nb = flip a |\nlabel b"),
                 INVALID, "output 1 has no value for sample 0");
  expect_failure(
      program_on(state, DECODE "a = flip image when=odd |\nb = merge a image condition=low |\nb"),
      INVALID, "'if_true', which was computed under another condition");
}

static void branches_must_agree_even_if_no_sample_takes_one(void** state) {
  const struct {
    const char* line;
    fdl_status status;
    const char* text;
  } cases[] = {
      {"cast image when=%s | dtype=int16", FDL_ERROR_WRONG_TYPE, "int16 and the other uint8"},
      {"reshape image when=%s | shape=-1", INVALID, "rank 1 and the other of rank 3"},
      {"transpose image when=%s | perm=2,0,1", INVALID, "'CHW' and the other 'HWC'"},
      {"transpose image when=%s | perm=1,0", INVALID, "perm"},
      {"math.bit_and image half when=%s |", FDL_ERROR_WRONG_TYPE, "expected integers"},
  };
  for (int i = 0; i < 2 * COUNT(cases); ++i) {
    const char* condition = i % 2 ? "odd" : "never";
    char line[128];
    char text[512];
    snprintf(line, sizeof line, cases[i / 2].line, condition);
    snprintf(text, sizeof text,
             DECODE "half = constant | fdata=0.5\na = %s\nb = merge a image condition=%s |\nb",
             line, condition);
    expect_failure(program_on(state, text), cases[i / 2].status, cases[i / 2].text);
  }
}

static void a_rank_that_only_samples_would_tell_is_not_held_against_a_branch(void** state) {
  const char* text = DECODE
      "shape = shapes image |\n"
      "a = reshape image shape=shape when=never | layout=HWC\n"
      "b = flip a |\n"
      "merged = merge b image condition=never |\n"
      "merged image";
  expect_picks_of(program_on(state, text), "", "11111111");
}

static void only_a_branch_s_own_samples_can_fail_in_it(void** state) {
  Program program = program_on(state,
                               "image = decoders.image file when=odd | device=DEV\n"
                               "shape = shapes image | device=cpu\n"
                               "size = shapes file | device=cpu\n"
                               "merged = merge shape size condition=odd |\n"
                               "label merged");
  program.folder = make_photos(PHOTOS);
  write_text(photo_path(program.folder, 2), "no image");
  write_text(photo_path(program.folder, 5), "no image");
  expect_failure(program, FDL_ERROR_BAD_DATA, "sample 5 (");

  fdl_outputs* outputs = first_step(program, "on_error=skip");
  assert_int_equal(outputs_props(outputs).num_skipped, 1);
  fdl_batch* labels = output(outputs, 0);
  int32_t* words = fetch(labels);
  const int32_t kept[] = {0, 1, 2, 3, 4, 6, 7};
  assert_int_equal(batch_props(labels).num_bytes, sizeof kept);
  assert_memory_equal(words, kept, sizeof kept);
  free(words);
  fdl_batch_release(labels);
  fdl_pipeline* debug = create_pipeline(new_graph(), "debug=1 on_error=skip");
  assert_same_outputs(outputs, debug_step(program, debug));
  fdl_pipeline_release(debug);
}

static void a_reader_in_a_branch_keeps_its_place_and_opens_only_its_own_files(void** state) {
  const char* other = make_photos(PHOTOS);
  char text[1024];
  snprintf(text, sizeof text,
           "own own_label = readers.file when=odd | file_root=%s\n"
           "chosen = merge own file condition=odd |\n"
           "merged = decoders.image chosen | device=DEV\n" DECODE "merged image",
           other);
  write_text(photo_path(other, 2), "no image");
  const Program program = program_on(state, text);
  fdl_pipeline* pipeline = create_pipeline(graph_of(program), "");
  fdl_pipeline* debug = create_pipeline(new_graph(), "debug=1");
  for (int epoch = 0; epoch < 2; ++epoch) {
    expect_picks(run(pipeline), "11111111");
    expect_picks(debug_step(program, debug), "11111111");
    remove(photo_path(other, 2));
  }
  fdl_pipeline_release(pipeline);
  fdl_pipeline_release(debug);
}

/* Gives its input back, and counts the samples. */
static void echo(fdl_pipeline* pipeline, const fdl_call_props* call, const fdl_outputs* inputs,
                 void* count) {
  *(int64_t*)count += call->num_samples;
  const fdl_batch* batch = output(inputs, 0);
  OK(fdl_pipeline_end_call(pipeline, call->call, &batch, 1, FDL_STREAM_NONE, NULL));
  fdl_batch_release((fdl_batch*)batch);
}

static void a_host_function_gets_only_its_branch_s_samples(void** state) {
  const char* text = DECODE
      "flipped = flip image |\n"
      "a = host_function flipped when=low | name=some\n"
      "b = host_function label when=never | name=none\n"
      "c = merge a image condition=low |\n"
      "merged = merge b c condition=never |\n"
      "merged flipped image";
  fdl_pipeline* pipeline =
      create_pipeline(graph_of(program_on(state, text)), "prefetch_queue_depth=1");
  fdl_call_props call = {.struct_size = sizeof call};
  fdl_outputs* inputs = NULL;
  int64_t count = 0;
  OK(fdl_pipeline_next_call(pipeline, NULL, FDL_WAIT_FOREVER, &call, &inputs));
  echo(pipeline, &call, inputs, &count);
  fdl_outputs_release(inputs);
  assert_int_equal(count, 3);
  expect_picks(run(pipeline), "11122222");
  fdl_pipeline_release(pipeline);
}

/* The input lets one step run, so that the statistics are of that one. */
static fdl_pipeline* fed_once(Program program, const char* options) {
  static const int32_t zeros[PHOTOS];
  fdl_pipeline* pipeline = create_pipeline(graph_of(program), options);
  OK(feed(pipeline, "x", dense_desc(zeros, FDL_INT32, PHOTOS, 0, NULL), FDL_STREAM_NONE, 0));
  return pipeline;
}

static void fusion_and_windows_need_equal_masks(void** state) {
  const struct {
    const char* whens[3];
    bool has_windows;
    bool fuses;
  } cases[] = {
      {{"when=odd", "when=odd", "when=odd"}, true, true},
      {{"when=odd", "", ""}, true, true},
      {{"", "when=odd", "when=odd"}, false, true},
      {{"when=always", "when=always", "when=odd"}, true, false},
  };
  for (int i = 0; i < COUNT(cases); ++i) {
    char text[512];
    snprintf(text, sizeof text,
             "x = external_source | name=x\n"
             "image = decoders.image file %s | device=DEV\n"
             "part = random_resized_crop image %s | size=16,16 random_area=0.1,0.2\n"
             "coin = random.coin_flip when=always |\n"
             "a = crop_mirror_normalize part mirror=coin %s | std=58.5\n"
             "b = constant | fdata=1 shape=3,2,2\n"
             "merged = merge a b condition=odd |\n"
             "merged x",
             cases[i].whens[0], cases[i].whens[1], cases[i].whens[2]);
    fdl_pipeline* plain = fed_once(program_on(state, text), "optimize=0");
    fdl_pipeline* optimized = fed_once(program_on(state, text), "");
    assert_same_outputs(run(plain), run(optimized));
    assert_int_equal(statistic(optimized, "decoded_pixels") < statistic(plain, "decoded_pixels"),
                     cases[i].has_windows);
    const char* json = NULL;
    OK(fdl_pipeline_stats(optimized, &json));
    assert_int_equal(strstr(json, "fused_runs") != NULL, cases[i].fuses);
    fdl_pipeline_release(plain);
    fdl_pipeline_release(optimized);
  }
}

static void draws_do_not_move(void** state) {
  fdl_outputs* outputs[2];
  for (int i = 0; i < 2; ++i) {
    const char* when = i == 0 ? "when=odd" : "";
    char text[512];
    snprintf(text, sizeof text,
             DECODE
             "a = random_resized_crop image %s | size=8,8\n"
             "angle = random.uniform %s | range=-30,30\n"
             "b = rotate a angle=angle |\n"
             "merged = merge b image condition=odd |\n"
             "later = random.normal | device=DEV\n"
             "merged later",
             when, when);
    outputs[i] = first_step(program_on(state, text), "");
  }
  assert_same_outputs(outputs[0], outputs[1]);
}

#define COIN DECODE "heads = random.coin_flip |\ntails = math.ne heads one |\n"

static const char FLIP_ON_HEADS[] = COIN
    "a = flip image when=heads |\n"
    "b = resize image when=tails | size=9,5\n"
    "merged = merge a b condition=heads |\n"
    "merged label";

static const char FLIP_ON_TAILS[] = COIN
    "a = flip image when=tails |\n"
    "b = resize image when=heads | size=9,5\n"
    "merged = merge b a condition=heads |\n"
    "merged label";

static void debug_mode_and_graph_json_give_the_same_bytes(void** state) {
  const Program program = program_on(state, FLIP_ON_HEADS);
  fdl_graph* graph = graph_of(program);
  const char* json = NULL;
  fdl_graph* loaded = NULL;
  OK(fdl_graph_to_json(graph, &json));
  OK(fdl_graph_from_json(json, &loaded));
  fdl_pipeline* pipelines[] = {create_pipeline(graph_of(program), ""), create_pipeline(loaded, ""),
                               create_pipeline(graph, ""), create_pipeline(new_graph(), "debug=1")};
  for (int step = 0; step < 3; ++step) {
    assert_same_outputs(run(pipelines[0]), run(pipelines[1]));
    assert_same_outputs(run(pipelines[2]), debug_step(program, pipelines[3]));
  }
  for (int i = 0; i < COUNT(pipelines); ++i) fdl_pipeline_release(pipelines[i]);
}

static void a_checkpoint_knows_the_branches_in_either_mode(void** state) {
  const Program program = program_on(state, FLIP_ON_HEADS);
  const Program swapped = program_on(state, FLIP_ON_TAILS);
  fdl_pipeline* pipeline = create_pipeline(graph_of(program), "");
  fdl_pipeline* debug = create_pipeline(new_graph(), "debug=1");
  const char* json = NULL;
  fdl_outputs_release(run(pipeline));
  OK(fdl_pipeline_checkpoint(pipeline, &json));
  OK(fdl_pipeline_restore(debug, json));
  assert_same_outputs(run(pipeline), debug_step(program, debug));
  fdl_outputs_release(debug_step(program, debug));
  OK(fdl_pipeline_checkpoint(debug, &json));
  OK(fdl_pipeline_restore(pipeline, json));
  assert_same_outputs(run(pipeline), debug_step(program, debug));

  fdl_pipeline* other = create_pipeline(graph_of(swapped), "");
  OK(fdl_pipeline_checkpoint(pipeline, &json));
  GIVES(INVALID, "another graph", fdl_pipeline_restore(other, json));
  fdl_pipeline_release(other);
  other = create_pipeline(new_graph(), "debug=1");
  OK(fdl_pipeline_checkpoint(pipeline, &json));
  OK(fdl_pipeline_restore(other, json));
  fdl_outputs* outputs = NULL;
  GIVES(INVALID, "another graph", try_debug_step(swapped, other, &outputs));
  fdl_pipeline_release(other);
  fdl_pipeline_release(debug);
  fdl_pipeline_release(pipeline);
}

static void bad_conditions_are_refused(void** state) {
  expect_failure(program_on(state, DECODE "a = flip image when=label |\na"), INVALID, "sample 2");
  expect_failure(program_on(state, "c = constant | idata=1,1\na = copy label when=c |\na"), INVALID,
                 "argument 'when' has 2 values");
  fdl_graph* graph = new_graph();
  fdl_value values[2];
  GIVES(INVALID, "fed every sample", try_add(graph, "external_source", 0, values, "name=x when=1"));
  fdl_graph_release(graph);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      ON_BOTH_DEVICES(merge_takes_each_sample_from_its_branch),
      ON_BOTH_DEVICES(branches_nest),
      ON_BOTH_DEVICES(a_branch_may_be_on_the_other_device),
      ON_BOTH_DEVICES(a_missing_sample_is_an_error),
      ON_BOTH_DEVICES(branches_must_agree_even_if_no_sample_takes_one),
      ON_BOTH_DEVICES(a_rank_that_only_samples_would_tell_is_not_held_against_a_branch),
      ON_BOTH_DEVICES(only_a_branch_s_own_samples_can_fail_in_it),
      ON_BOTH_DEVICES(a_reader_in_a_branch_keeps_its_place_and_opens_only_its_own_files),
      ON_BOTH_DEVICES(a_host_function_gets_only_its_branch_s_samples),
      ON_BOTH_DEVICES(fusion_and_windows_need_equal_masks),
      ON_BOTH_DEVICES(draws_do_not_move),
      ON_BOTH_DEVICES(debug_mode_and_graph_json_give_the_same_bytes),
      ON_BOTH_DEVICES(a_checkpoint_knows_the_branches_in_either_mode),
      ON_BOTH_DEVICES(bad_conditions_are_refused),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
