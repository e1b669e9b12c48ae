/* test.range: a reader whose samples are their own indices, times the definition's user data. */
#include <stdio.h>
#include <stdlib.h>

#include "probes.h"

static const char* const CLASSES[] = {"even", "odd"};

static void open_range(fdl_env* env, fdl_data_set* set) {
  int* width = set->data = malloc(sizeof *width);
  if (width == NULL) abort();
  add_to_count(SETS_OPEN, 1);
  *width = (int)fdl_env_integer(env, "name_width", 0);
  set->num_samples = fdl_env_integer(env, "size", 0);
  set->num_classes = 2;
  set->class_names = CLASSES;
  for (int i = 0; i < fdl_env_integer(env, "passed_over", 0); ++i) {
    fdl_env_warn(env, "entry %d was passed over", i);
  }
}

static void close_range(void* data) {
  add_to_count(SETS_OPEN, -1);
  free(data);
}

static int32_t name_sample(const void* width, int64_t index, char* name, int32_t capacity) {
  return snprintf(name, capacity, "n%0*d", *(const int*)width, (int)index);
}

static void read_sample(fdl_env* env, int64_t i, void* out) {
  *(int64_t*)((const fdl_batch_view*)out)->samples[i].data =
      env->indices[i] * *(const int64_t*)env->user_data;
  if (env->indices[i] == fdl_env_integer(env, "bad", i)) {
    fdl_env_fail_sample(env, i, FDL_SAMPLE_BAD, "it is damaged");
  }
}

static void read_range(fdl_env* env) {
  use_state(env, 0);
  fdl_env_for_each(env, read_sample, (void*)fdl_env_output(env, 0, FDL_INT64, 0, NULL, NULL, 0));
}

void add_range(fdl_env* env) {
  // clang-format off
  const char* schema = FDL_JSON({
    "name": "test.range", "reader": true, "outputs": [{"name": "indices"}],
    "args": [{"name": "size", "type": "int", "required": true},
             {"name": "bad", "type": "int", "default": -1},
             {"name": "name_width", "type": "int", "default": 1},
             {"name": "passed_over", "type": "int", "default": 0}]});
  // clang-format on
  static int64_t one = 1;
  const fdl_reader_def def = {.struct_size = sizeof def,
                              .schema = schema,
                              .user_data = &one,
                              .open = open_range,
                              .read = read_range,
                              .close = close_range,
                              .name_sample = name_sample,
                              .create_state = create_state,
                              .destroy_state = destroy_state};
  fdl_env_add_reader(env, &def);
}
