/* A plug-in built against the second release's headers. It uses each service of the table. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "feedline_plugin.h"

/* ---- released.pictures: picture i has 9 + i rows of 12 pixels, and the label i % 3 ---- */

enum { WIDTH = 12, CHANNELS = 3 };

static void open_pictures(fdl_env* env, fdl_data_set* set) {
  static const char* const classes[] = {"ant", "bee", "cat"};
  const char* prefix = fdl_env_string(env, "prefix");
  set->data = calloc(strlen(prefix) + 1, 1);
  if (set->data == NULL) abort();
  memcpy(set->data, prefix, strlen(prefix));
  set->num_samples = fdl_env_integer(env, "count", 0);
  set->fingerprint = 0xFEED;
  set->num_classes = 3;
  set->class_names = classes;
  if (fdl_env_has(env, "damaged")) {
    fdl_env_warn(env, "%d of the pictures are damaged", (int)fdl_env_count(env, "damaged", 0));
  }
}

static int32_t name_picture(const void* prefix, int64_t index, char* name, int32_t capacity) {
  return snprintf(name, capacity, "%s%d", (const char*)prefix, (int)index);
}

static void draw_picture(fdl_env* env, int64_t sample, void* images) {
  const int64_t index = env->indices[sample];
  for (int64_t i = 0; i < fdl_env_count(env, "damaged", sample); ++i) {
    if (fdl_env_integer_at(env, "damaged", sample, i) != index) continue;
    fdl_env_fail_sample(env, sample, FDL_SAMPLE_BAD, "%s is torn", (const char*)env->data_set);
    return;
  }
  const fdl_sample_view* image = &((const fdl_batch_view*)images)->samples[sample];
  for (int64_t k = 0; k < image->num_elements; ++k) {
    ((uint8_t*)image->data)[k] = (uint8_t)((k * k + 31 * index) % 251);
  }
}

static void read_pictures(fdl_env* env) {
  const int64_t count = 3 * env->num_samples;
  int64_t* shapes = fdl_env_scratch(env, count * (int64_t)sizeof *shapes, FDL_DEVICE_CPU);
  if (!fdl_env_ok(env)) return;
  const fdl_batch_view* labels = fdl_env_output(env, 1, FDL_INT32, 0, NULL, NULL, 0);
  for (int64_t i = 0; i < env->num_samples; ++i) {
    memcpy(shapes + 3 * i, (int64_t[]){9 + env->indices[i], WIDTH, CHANNELS}, 3 * sizeof *shapes);
    if (fdl_env_is_live(env, i)) *(int32_t*)labels->samples[i].data = (int32_t)env->indices[i] % 3;
  }
  const fdl_batch_view* images = fdl_env_output(env, 0, FDL_UINT8, 3, "HWC", shapes, count);
  fdl_env_for_each(env, draw_picture, (void*)images);
}

/* ---- released.speckle: sets a share of the elements to a level, and passes its input on ---- */

static void check_speckle(fdl_env* env) {
  if (fdl_env_integer(env, "level", 0) == 13) {
    fdl_env_fail(env, FDL_ERROR_INVALID_ARGUMENT, "the level %d is unlucky", 13);
  }
}

static void* create_level(fdl_env* env) {
  uint8_t* level = malloc(1);
  if (level != NULL) *level = fdl_env_integer(env, "level", 0) + *(const int*)env->user_data;
  return level;
}

static void speckle(fdl_env* env) {
  const fdl_batch_view* in = fdl_env_input(env, 0, FDL_UINT8, 3);
  const fdl_batch_view* out = fdl_env_output_like(env, 0, in->dtype, in);
  const uint8_t* level = fdl_env_upload(env, env->state, 1);
  fdl_env_pass_on(env, 1, 0);
  fdl_env_check_cuda(env, 0);
  for (int64_t i = 0; i < env->num_samples; ++i) {
    if (!fdl_env_is_live(env, i)) continue;
    const fdl_random random = fdl_env_random(env, i);
    const double share = fdl_env_number(env, "share", i);
    const uint8_t* from = in->samples[i].data;
    uint8_t* to = out->samples[i].data;
    for (int64_t k = 0; k < in->samples[i].num_elements; ++k) {
      to[k] = fdl_random_uniform(random, k) < share ? *level : from[k];
    }
  }
}

FDL_PLUGIN_INIT(env) {
  // clang-format off
  const char* reader_schema = FDL_JSON({
    "name": "released.pictures", "doc": "Made-up pictures.",
    "outputs": [{"name": "images"}, {"name": "labels"}],
    "args": [{"name": "count", "type": "int", "required": true, "min": 1, "max": 100},
             {"name": "damaged", "type": "int", "min_count": 1},
             {"name": "prefix", "type": "string", "default": "picture",
              "choices": ["picture", "photo"]}]});
  const char* operator_schema = FDL_JSON({
    "name": "released.speckle", "random": true,
    "inputs": [{"name": "images", "layouts": ["HWC"]}],
    "outputs": [{"name": "images"}, {"name": "originals"}],
    "args": [{"name": "share", "type": "float", "default": 0.5, "per_sample": true},
             {"name": "level", "type": "int", "default": 200, "min": 0, "max": 250}]});
  // clang-format on
  const fdl_reader_def reader = {.struct_size = sizeof reader,
                                 .schema = reader_schema,
                                 .open = open_pictures,
                                 .read = read_pictures,
                                 .close = free,
                                 .name_sample = name_picture};
  fdl_env_add_reader(env, &reader);

  static int added_to_level = 5;
  const fdl_operator_def op = {.struct_size = sizeof op,
                               .schema = operator_schema,
                               .user_data = &added_to_level,
                               .cpu = speckle,
                               .check = check_speckle,
                               .create_state = create_level,
                               .destroy_state = free};
  fdl_env_add_operator(env, &op);
}
