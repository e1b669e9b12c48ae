/* sample.salt_and_pepper: its schema and its CPU code. */
#include "noise.h"

#include <string.h>

// clang-format off
static const char SCHEMA[] = FDL_JSON({
  "name": "sample.salt_and_pepper",
  "doc": "Turns random pixels black or white.",
  "random": true,
  "inputs": [{"name": "images", "doc": "uint8 images in HWC.", "layouts": ["HWC"]}],
  "outputs": [{"name": "images", "doc": "The images with noise."}],
  "args": [{"name": "amount", "type": "float", "doc": "The chance that a pixel is hit.",
            "default": 0.05, "min": 0, "max": 1, "per_sample": true}]
});
// clang-format on

NoiseJob* plan_noise(fdl_env* env) {
  const fdl_batch_view* in = fdl_env_input(env, 0, FDL_UINT8, 3);
  if (strcmp(in->layout, "HWC") != 0) {
    fdl_env_fail(env, FDL_ERROR_INVALID_ARGUMENT, "the layout is %s, expected HWC", in->layout);
  }
  const fdl_batch_view* out = fdl_env_output_like(env, 0, FDL_UINT8, in);
  NoiseJob* jobs = fdl_env_scratch(env, env->num_samples * (int64_t)sizeof *jobs, FDL_DEVICE_CPU);
  for (int64_t i = 0; i < env->num_samples && fdl_env_ok(env); ++i) {
    const int64_t* shape = in->samples[i].shape;
    jobs[i] = (NoiseJob){.in = in->samples[i].data,
                         .out = out->samples[i].data,
                         .pixels = shape[2] > 0 ? shape[0] * shape[1] : 0,
                         .channels = shape[2],
                         .amount = fdl_env_number(env, "amount", i),
                         .random = fdl_env_random(env, i)};
  }
  return jobs;
}

static void make_image(fdl_env* env, int64_t sample, void* jobs) {
  (void)env;
  const NoiseJob job = ((const NoiseJob*)jobs)[sample];
  for (int64_t pixel = 0; pixel < job.pixels; ++pixel) make_pixel(&job, pixel);
}

static void noise_on_cpu(fdl_env* env) { fdl_env_for_each(env, make_image, plan_noise(env)); }

void add_noise(fdl_env* env) {
  fdl_operator_def def = {.struct_size = sizeof def, .schema = SCHEMA, .cpu = noise_on_cpu};
#ifdef WITH_CUDA
  def.gpu = noise_on_gpu;
  def.load_kernels = load_noise_kernels;
#endif
  fdl_env_add_operator(env, &def);
}
