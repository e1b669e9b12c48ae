/* A plug-in that fails samples and steps on purpose, and one that breaks the header's rules. */
#include <stdio.h>
#include <string.h>

#include "gpu_support.h"
#include "plugin_support.h"

enum { USER_CODE = FDL_ERROR_USER_CODE };

enum { FINE, BAD, UNFIT, FATAL, ODD }; /* The verdicts of test.judge. */

static fdl_pipeline* judging(const char* device, int in_tasks, const char* options) {
  fdl_graph* graph = new_graph();
  const fdl_value indices = add(graph, "test.range", 0, "size=400");
  const fdl_value inputs[] = {indices, indices, add(graph, "external_source", 0, "name=v")};
  fdl_value value = add_with(graph, "test.judge", inputs, 3, "verdict",
                             args_of("name=J device=%s in_tasks=%d", device, in_tasks));
  value = add(graph, "test.copy", value, "");
  return build(graph, &value, 1, "batch_size=4 num_threads=2 %s", options);
}

static fdl_status judge(fdl_pipeline* pipeline, const int32_t verdicts[4], fdl_outputs** outputs) {
  OK(feed(pipeline, "v", dense_desc(verdicts, FDL_INT32, 4, 0, NULL), FDL_STREAM_NONE, 0));
  return fdl_pipeline_run(pipeline, FDL_WAIT_FOREVER, outputs);
}

static void samples_are_failed_skipped_and_warned_of(void** state) {
  const char* device = device_of(state);
  for (int in_tasks = 0; in_tasks < 2; ++in_tasks) {
    fdl_outputs* outputs = NULL;
    fdl_pipeline* pipeline = judging(device, in_tasks, "");
    GIVES(FDL_ERROR_BAD_DATA, "test.judge 'J': sample 1 (n1): it is rotten",
          judge(pipeline, (int32_t[]){FINE, BAD, FINE, BAD}, &outputs));
    OK(judge(pipeline, (int32_t[]){FINE, ODD, ODD, FINE}, &outputs));
    EXPECT_INTS(output(outputs, 0), 4, 5, 6, 7);
    fdl_outputs_release(outputs);
    assert_int_equal(pipeline_props(pipeline).num_warnings, 1);
    assert_non_null(strstr(pipeline_props(pipeline).warnings[0], "test.judge 'J': sample "));
    fdl_pipeline_release(pipeline);

    pipeline = judging(device, in_tasks, "on_error=skip");
    OK(judge(pipeline, (int32_t[]){FINE, BAD, FINE, FINE}, &outputs));
    EXPECT_INTS(output(outputs, 0), 0, 2, 3);
    fdl_skipped_props skipped = {.struct_size = sizeof skipped};
    OK(fdl_outputs_skipped(outputs, 0, &skipped));
    assert_string_equal(skipped.message, "test.judge 'J': sample 1 (n1): it is rotten");
    fdl_outputs_release(outputs);
    GIVES(INVALID, "sample 2 (n6): it is too short; skip_unfit=true skips",
          judge(pipeline, (int32_t[]){FINE, FINE, UNFIT, FINE}, &outputs));
    GIVES(FDL_ERROR_BAD_DATA,
          in_tasks ? "'J': sample 3 (n11): the table is broken" : "'J': the table is broken",
          judge(pipeline, (int32_t[]){BAD, FINE, FINE, FATAL}, &outputs));
    OK(judge(pipeline, (int32_t[]){BAD, BAD, BAD, BAD}, &outputs));
    expect_bytes(output(outputs, 0), "", 0);
    fdl_outputs_release(outputs);
    fdl_pipeline_release(pipeline);

    pipeline = judging(device, in_tasks, "on_error=skip skip_unfit=1");
    OK(judge(pipeline, (int32_t[]){UNFIT, FINE, BAD, FINE}, &outputs));
    EXPECT_INTS(output(outputs, 0), 1, 3);
    fdl_outputs_release(outputs);
    fdl_pipeline_release(pipeline);
  }
}

/* Skipping is on, as a plug-in's mistake must never pass for a bad sample. */
static void expect_misuse(const char* device, const char* how, fdl_status status,
                          const char* text) {
  char args[64];
  snprintf(args, sizeof args, "how=%s", how);
  fdl_pipeline* pipeline =
      pipeline_of(range_through("test.misuse", device, args), "on_error=skip skip_unfit=1");
  fdl_outputs* outputs = NULL;
  GIVES(status, text, fdl_pipeline_run(pipeline, FDL_WAIT_FOREVER, &outputs));
  assert_true(status == FDL_OK || strstr(fdl_last_error(), "test.misuse 'it': ") != NULL);
  fdl_outputs_release(outputs);
  fdl_pipeline_release(pipeline);
}

static const char* const MISUSES[][2] = {
    {"missing", "the plug-in did not make output 0 ('first')"},
    {"extra", "the plug-in makes output 2, but its schema has only 2"},
    {"twice", "the plug-in makes output 1 ('second') twice"},
    {"dtype", "output 0 ('first'): the dtype is 99, which is no fdl_dtype"},
    {"rank", "output 0 ('first'): the rank is 9, expected 0 to 8"},
    {"count", "'shapes' has 3 extents, expected 2, or as many for each of the 4 samples"},
    {"no_shapes", "'shapes' has 0 extents, expected 1"},
    {"negative", "output 0 ('first'), sample 1: the shape (-3) has a negative extent"},
    {"huge", "sample 0: the shape (4, 9223372036854775807) is too large"},
    {"layout", "output 0 ('first'): the layout 'HWC' names 3 axes, but the samples have 2"},
    {"like", "like something that is no view of this batch"},
    {"output_in_task", "sample 0 (n0): the plug-in makes an output in a task"},
    {"loop_in_task", "the plug-in starts a loop in a task"},
    {"other_sample", "the plug-in's task touches sample 1, which is not its own"},
    {"input", "the plug-in asks for input 1 among 1"},
    {"argument", "the plug-in asks for argument 'gain', which is not in its schema"},
    {"absent", "argument 'level', which was not given and has no default"},
    {"type", "the plug-in reads argument 'how' as a number, but its type is string"},
    {"index", "the plug-in reads value 1 of argument 'how', which has 1"},
    {"sample", "the plug-in asks for sample 4 among 4"},
    {"draw", "the plug-in draws, but its schema does not say \"random\""},
    {"fault", "with the fault 7, expected FDL_SAMPLE_BAD or FDL_SAMPLE_UNFIT: why"},
    {"status", "'it': too slow"},
    {"size", "the plug-in asks for -1 bytes of memory"},
    {"add", "operators are added in the init function, not in the code for a batch"}};

static void each_broken_rule_fails_the_step_by_name(void** state) {
  const char* device = device_of(state);
  expect_misuse(device, "none", FDL_OK, "");
  for (int i = 0; i < COUNT(MISUSES); ++i) {
    expect_misuse(device, MISUSES[i][0], USER_CODE, MISUSES[i][1]);
  }
  expect_misuse(device, "input_dtype", FDL_ERROR_WRONG_TYPE,
                "input 'data' is int64, expected uint8");
  expect_misuse(device, "input_rank", INVALID, "input 'data' has rank 0, expected 3");
  if (device[0] == 'c') {
    expect_misuse(device, "gpu_memory", USER_CODE, "CPU code asks for memory on the GPU");
  } else if (!under_wrapper("compute-sanitizer")) { /* It would report these launches. */
    expect_misuse(device, "launch", FDL_ERROR_CUDA, "CUDA failed to run the plug-in's code");
    expect_misuse(device, "raw_launch", FDL_ERROR_CUDA, "CUDA failed to run the plug-in's code");
    expect_misuse(device, "none", FDL_OK, "");
  }

  fdl_graph* graph = new_graph();
  const fdl_value input = add(graph, "test.range", 0, "size=8");
  fdl_value outputs[2];
  GIVES(USER_CODE, "test.misuse: there is no batch in check",
        try_add(graph, "test.misuse", input, outputs, "how=batch_in_check"));
  GIVES(USER_CODE, "check reads argument 'level', which may vary per sample",
        try_add(graph, "test.misuse", input, outputs, "how=per_sample_in_check level=1"));
  fdl_graph_release(graph);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      ON_BOTH_DEVICES(samples_are_failed_skipped_and_warned_of),
      ON_BOTH_DEVICES(each_broken_rule_fails_the_step_by_name),
  };
  return cmocka_run_group_tests(tests, load_plugins, NULL);
}
