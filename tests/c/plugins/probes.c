/* The operators of the tests' plug-in that keep the rules. Each shows what some services give. */
#include "probes.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* ---- test.counts, and the states that it counts ---- */

static int64_t counts[NUM_COUNTS];

void add_to_count(int which, int64_t amount) {
  __atomic_add_fetch(&counts[which], amount, __ATOMIC_SEQ_CST);
}

static void give_counts(fdl_env* env) {
  const int64_t shape = NUM_COUNTS;
  const fdl_batch_view* out = fdl_env_output(env, 0, FDL_INT64, 1, NULL, &shape, 1);
  for (int64_t k = 0; k < out->num_elements; ++k) {
    ((int64_t*)out->data)[k] = __atomic_load_n(&counts[k % NUM_COUNTS], __ATOMIC_SEQ_CST);
  }
}

typedef struct {
  int in_use;
  fdl_stream stream;
} State;

void* create_state(fdl_env* env) {
  State* state = calloc(1, sizeof *state);
  if (state == NULL) return NULL;
  state->stream = env->stream;
  add_to_count(STATES_MADE, 1);
  add_to_count(STATES_ALIVE, 1);
  return state;
}

void destroy_state(void* state) {
  add_to_count(STATES_ALIVE, -1);
  free(state);
}

/* It stands for the destructors of a plug-in's static objects, which running code must not see. */
static int torn_down;
static void tear_down(void) {
  __atomic_store_n(&torn_down, 1, __ATOMIC_SEQ_CST);
  if (getenv("FEEDLINE_TEST_SLOW_EXIT") != NULL) usleep(300 * 1000);
}

void use_state(fdl_env* env, int milliseconds) {
  State* state = env->state;
  if (__atomic_exchange_n(&state->in_use, 1, __ATOMIC_SEQ_CST) || state->stream != env->stream) {
    fdl_env_fail(env, FDL_ERROR_USER_CODE, "the state is shared");
  }
  usleep(milliseconds * 1000);
  if (__atomic_load_n(&torn_down, __ATOMIC_SEQ_CST)) _exit(3);
  __atomic_store_n(&state->in_use, 0, __ATOMIC_SEQ_CST);
}

static void* create_state_or_fail(fdl_env* env) {
  if (fdl_env_integer(env, "fail", 0)) fdl_env_fail(env, FDL_ERROR_IO, "no state today");
  return create_state(env);
}

static void stateful(fdl_env* env) {
  use_state(env, (int)fdl_env_integer(env, "milliseconds", 0));
  fdl_env_pass_on(env, 0, 0);
}

static int32_t stateful_on_gpu(fdl_env* env) { return stateful(env), 0; }

/* ---- test.copy ---- */

static void copy_sample(fdl_env* env, int64_t i, void* out) {
  const fdl_batch_view* in = fdl_env_input(env, 0, FDL_ANY, FDL_ANY);
  memcpy(((const fdl_batch_view*)out)->samples[i].data, in->samples[i].data,
         in->samples[i].num_elements * in->element_size);
}

static void copy(fdl_env* env) {
  const fdl_batch_view* in = fdl_env_input(env, 0, FDL_ANY, FDL_ANY);
  const fdl_batch_view* out = fdl_env_output_like(env, 0, in->dtype, in);
  if (in->data != NULL && out->data != NULL) {
    memcpy(out->data, in->data, in->num_elements * in->element_size);
  } else {
    fdl_env_for_each(env, copy_sample, (void*)out);
  }
}

/* ---- test.draws ---- */

const fdl_random* plan_draws(fdl_env* env, const fdl_batch_view** out) {
  const int64_t count = fdl_env_integer(env, "count", 0);
  *out = fdl_env_output(env, 0, FDL_FLOAT64, 1, NULL, &count, 1);
  fdl_random* all = fdl_env_scratch(env, env->num_samples * (int64_t)sizeof *all, FDL_DEVICE_CPU);
  for (int64_t i = 0; i < env->num_samples && fdl_env_ok(env); ++i) all[i] = fdl_env_random(env, i);
  return fdl_env_upload(env, all, env->num_samples * (int64_t)sizeof *all);
}

static void draw(fdl_env* env) {
  const fdl_batch_view* out = NULL;
  const fdl_random* all = plan_draws(env, &out);
  for (int64_t i = 0; i < env->num_samples; ++i) {
    double* values = out->samples[i].data;
    for (int64_t k = 0; k < out->samples[i].num_elements; ++k) {
      values[k] = fdl_random_uniform(all[i], k);
    }
  }
}

/* ---- test.arguments: `numbers`, then `big`, `type`, and the first letter of the last `words` ----
 */

static void check_arguments(fdl_env* env) {
  if (fdl_env_has(env, "numbers") && fdl_env_integer(env, "big", 0) == 13) {
    fdl_env_fail(env, FDL_ERROR_INVALID_ARGUMENT, "'numbers' and 13 do not go together");
  }
}

static void give_arguments(fdl_env* env) {
  int64_t shapes[FDL_MAX_NDIM];
  if (env->num_samples > FDL_MAX_NDIM) fdl_env_fail(env, FDL_ERROR_USER_CODE, "too many samples");
  for (int64_t i = 0; i < env->num_samples && fdl_env_ok(env); ++i) {
    shapes[i] = fdl_env_count(env, "numbers", i);
  }
  const int64_t three = 3;
  const fdl_batch_view* rest = fdl_env_output(env, 1, FDL_INT64, 1, "X", &three, 1);
  const fdl_batch_view* numbers =
      fdl_env_output(env, 0, FDL_FLOAT64, 1, NULL, shapes, env->num_samples);
  for (int64_t i = 0; i < env->num_samples; ++i) {
    if (!fdl_env_is_live(env, i)) continue;
    for (int64_t k = 0; k < numbers->samples[i].num_elements; ++k) {
      const double value = fdl_env_number_at(env, "numbers", i, k);
      if (fdl_env_ok(env)) ((double*)numbers->samples[i].data)[k] = value;
    }
    const int64_t last = fdl_env_count(env, "words", i) - 1;
    const int64_t values[] = {fdl_env_integer(env, "big", i), fdl_env_integer(env, "type", i),
                              fdl_env_string_at(env, "words", last)[0]};
    if (fdl_env_ok(env)) memcpy(rest->samples[i].data, values, sizeof values);
  }
}

/* ---- test.judge: passes on the samples, but does to some what their `verdict` says ---- */

static void judge_sample(fdl_env* env, int64_t i, void* unused) {
  (void)unused;
  const int64_t verdict = fdl_env_integer(env, "verdict", i);
  if (verdict == 1) fdl_env_fail_sample(env, i, FDL_SAMPLE_BAD, "it is rotten");
  if (verdict == 2) fdl_env_fail_sample(env, i, FDL_SAMPLE_UNFIT, "it is too short");
  if (verdict == 3) fdl_env_fail(env, FDL_ERROR_BAD_DATA, "the table is broken");
  if (verdict == 4) fdl_env_warn(env, "sample %d looks odd", (int)i);
  char* room = fdl_env_scratch(env, 100, FDL_DEVICE_CPU);
  if (room != NULL) memset(room, 1, 100);
}

static void judge(fdl_env* env) {
  const fdl_batch_view* in = fdl_env_input(env, 1, FDL_INT64, 0);
  if (in->device != FDL_DEVICE_CPU) fdl_env_fail(env, FDL_ERROR_USER_CODE, "it is not on the host");
  if (fdl_env_integer(env, "in_tasks", 0)) {
    fdl_env_for_each_costly(env, judge_sample, NULL, 1000000);
  } else {
    for (int64_t i = 0; i < env->num_samples; ++i) {
      if (fdl_env_is_live(env, i)) judge_sample(env, i, NULL);
    }
  }
  for (int64_t i = 0; i < env->num_samples; ++i) {
    const fdl_sample_view* sample = &in->samples[i];
    if (fdl_env_is_live(env, i) != (sample->data != NULL && sample->num_elements == 1)) abort();
  }
  fdl_env_pass_on(env, 0, 0);
}

static int32_t judge_on_gpu(fdl_env* env) { return judge(env), 0; }

/* ---- test.pick: an output for each of the inputs that `which` names, made last first ---- */

static void pick(fdl_env* env) {
  for (int64_t k = env->num_outputs; k-- > 0;) {
    fdl_env_pass_on(env, k, fdl_env_integer_at(env, "which", 0, k));
  }
}

#define ONE_INPUT "\"inputs\": [{\"name\": \"data\"}],"
#define ONE_OUTPUT "\"outputs\": [{\"name\": \"data\"}]"

// clang-format off
static const fdl_operator_def OPERATORS[] = {
  {.schema = "{\"name\": \"test.counts\"," ONE_OUTPUT "}", .cpu = give_counts},
  {.schema = "{\"name\": \"test.copy\"," ONE_INPUT ONE_OUTPUT "}",
   .cpu = copy, .gpu = copy_on_gpu, .load_kernels = load_kernels},
  {.schema = "{\"name\": \"test.cpu_only\"," ONE_INPUT ONE_OUTPUT "}", .cpu = copy},
  {.schema = "{\"name\": \"test.gpu_only\"," ONE_INPUT ONE_OUTPUT "}", .gpu = copy_on_gpu},
  {.schema = FDL_JSON({
     "name": "test.stateful", "inputs": [{"name": "data"}], "outputs": [{"name": "data"}],
     "args": [{"name": "milliseconds", "type": "int", "default": 0},
              {"name": "fail", "type": "bool", "default": false}]}),
   .cpu = stateful, .gpu = stateful_on_gpu,
   .create_state = create_state_or_fail, .destroy_state = destroy_state},
  {.schema = FDL_JSON({
     "name": "test.draws", "random": true, "outputs": [{"name": "draws"}],
     "args": [{"name": "count", "type": "int", "required": true, "min": 0, "max": 1024}]}),
   .cpu = draw, .gpu = draw_on_gpu, .load_kernels = load_kernels},
  {.schema = FDL_JSON({
     "name": "test.arguments", "outputs": [{"name": "numbers"}, {"name": "rest"}],
     "args": [{"name": "numbers", "type": "float", "min_count": 0, "per_sample": true, "max": 100},
              {"name": "big", "type": "int", "default": 9007199254740993},
              {"name": "type", "type": "dtype", "default": "float", "choices": ["int8", "float"]},
              {"name": "words", "type": "string", "max_count": 2, "default": "red",
               "choices": ["red", "Green"]}]}),
   .cpu = give_arguments, .check = check_arguments},
  {.schema = FDL_JSON({
     "name": "test.judge", "outputs": [{"name": "data"}],
     "inputs": [{"name": "data"}, {"name": "indices", "on_host": true}],
     "args": [{"name": "verdict", "type": "int", "required": true, "per_sample": true},
              {"name": "in_tasks", "type": "bool", "default": false}]}),
   .cpu = judge, .gpu = judge_on_gpu},
  {.schema = FDL_JSON({
     "name": "test.pick", "inputs": [{"name": "data", "repeats": true}],
     "outputs": [{"name": "data"}], "output_for_each": "which",
     "args": [{"name": "which", "type": "int", "required": true, "min_count": 1}]}),
   .cpu = pick}};
// clang-format on

FDL_PLUGIN_INIT(env) {
  atexit(tear_down);
  for (size_t i = 0; i < sizeof OPERATORS / sizeof *OPERATORS; ++i) {
    fdl_operator_def def = OPERATORS[i];
    def.struct_size = sizeof def;
    fdl_env_add_operator(env, &def);
  }
  add_misuse(env);
  add_range(env);
}
