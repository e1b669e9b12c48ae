/* test.misuse: breaks the rule that its argument `how` names, and carries on without looking. */
#include <string.h>

#include "probes.h"

static int is(fdl_env* env, const char* how) {
  return strcmp(fdl_env_string(env, "how"), how) == 0;
}

static void in_task(fdl_env* env, int64_t i, void* in) {
  if (is(env, "output_in_task")) fdl_env_output_like(env, 0, FDL_INT64, in);
  if (is(env, "loop_in_task")) fdl_env_for_each(env, in_task, in);
  if (is(env, "other_sample")) fdl_env_fail_sample(env, i ^ 1, FDL_SAMPLE_BAD, "not mine");
}

static void make_wrong_output(fdl_env* env, const fdl_batch_view* in) {
  const int64_t shape[] = {2, -3, 4, INT64_MAX, 2, 2, 2, 2, 2};
  const fdl_batch_view copied = *in;
  if (is(env, "extra")) fdl_env_output_like(env, 2, FDL_INT64, in);
  if (is(env, "twice")) fdl_env_pass_on(env, 1, 0);
  if (is(env, "dtype")) fdl_env_output_like(env, 0, 99, in);
  if (is(env, "rank")) fdl_env_output(env, 0, FDL_UINT8, 9, NULL, shape, 9);
  if (is(env, "count")) fdl_env_output(env, 0, FDL_UINT8, 2, NULL, shape + 4, 3);
  if (is(env, "no_shapes")) fdl_env_output(env, 0, FDL_UINT8, 1, NULL, NULL, 1);
  if (is(env, "negative")) fdl_env_output(env, 0, FDL_UINT8, 1, NULL, shape, 4);
  if (is(env, "huge")) fdl_env_output(env, 0, FDL_UINT8, 2, NULL, shape + 2, 2);
  if (is(env, "layout")) fdl_env_output(env, 0, FDL_UINT8, 2, "HWC", shape + 4, 2);
  if (is(env, "like")) fdl_env_output_like(env, 0, FDL_UINT8, &copied);
}

static void ask_wrongly(fdl_env* env) {
  if (is(env, "input")) fdl_env_input(env, 1, FDL_ANY, FDL_ANY);
  if (is(env, "input_dtype")) fdl_env_input(env, 0, FDL_UINT8, FDL_ANY);
  if (is(env, "input_rank")) fdl_env_input(env, 0, FDL_ANY, 3);
  if (is(env, "argument")) fdl_env_number(env, "gain", 0);
  if (is(env, "absent")) fdl_env_number(env, "level", 0);
  if (is(env, "type")) fdl_env_number(env, "how", 0);
  if (is(env, "index")) fdl_env_string_at(env, "how", 1);
  if (is(env, "sample")) fdl_env_is_live(env, env->num_samples);
  if (is(env, "draw")) fdl_env_random(env, 0);
  if (is(env, "fault")) fdl_env_fail_sample(env, 0, 7, "why");
  if (is(env, "status")) fdl_env_fail(env, FDL_TIMEOUT, "too slow");
  if (is(env, "size")) fdl_env_scratch(env, -1, FDL_DEVICE_CPU);
  if (is(env, "gpu_memory")) fdl_env_scratch(env, 1, FDL_DEVICE_GPU);
  if (is(env, "add")) fdl_env_add_operator(env, NULL);
}

static void misuse(fdl_env* env) {
  const fdl_batch_view* in = fdl_env_input(env, 0, FDL_INT64, 0);
  fdl_env_pass_on(env, 1, 0);
  make_wrong_output(env, in);
  ask_wrongly(env);
  fdl_env_for_each(env, in_task, (void*)in);
  if (is(env, "missing")) return;

  /* This would crash after a failure, unless the views are emptied. */
  const fdl_batch_view* out = fdl_env_output_like(env, 0, FDL_INT64, in);
  for (int64_t i = 0; i < env->num_samples && env->device == FDL_DEVICE_CPU; ++i) {
    for (int64_t k = 0; k < in->samples[i].num_elements; ++k) {
      ((int64_t*)out->samples[i].data)[k] = ((const int64_t*)in->samples[i].data)[k];
    }
  }
}

static int32_t misuse_on_gpu(fdl_env* env) {
  misuse(env);
  if (is(env, "launch")) return launch_too_many_threads(env, 1);
  return is(env, "raw_launch") ? launch_too_many_threads(env, 0) : 0;
}

static void check(fdl_env* env) {
  if (is(env, "batch_in_check")) fdl_env_input(env, 0, FDL_ANY, FDL_ANY);
  if (is(env, "per_sample_in_check")) fdl_env_number(env, "level", 0);
}

void add_misuse(fdl_env* env) {
  // clang-format off
  const char* schema = FDL_JSON({
    "name": "test.misuse", "inputs": [{"name": "data"}],
    "outputs": [{"name": "first"}, {"name": "second"}],
    "args": [{"name": "how", "type": "string", "required": true},
             {"name": "level", "type": "float", "per_sample": true}]});
  // clang-format on
  const fdl_operator_def def = {.struct_size = sizeof def,
                                .schema = schema,
                                .cpu = misuse,
                                .gpu = misuse_on_gpu,
                                .check = check};
  fdl_env_add_operator(env, &def);
}
