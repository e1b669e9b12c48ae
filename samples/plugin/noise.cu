// sample.salt_and_pepper: its CUDA code, which launches once for the whole batch.
#include "noise.h"

namespace {

constexpr int kThreads = 256;
constexpr int kBlocksForEachImage = 32;

__global__ void make_images(const NoiseJob* jobs) {
  const NoiseJob job = jobs[blockIdx.y];
  const int64_t first = blockIdx.x * kThreads + threadIdx.x;
  for (int64_t pixel = first; pixel < job.pixels; pixel += kBlocksForEachImage * kThreads) {
    make_pixel(&job, pixel);
  }
}

}  // namespace

int32_t noise_on_gpu(fdl_env* env) {
  const void* jobs = fdl_env_upload(env, plan_noise(env), env->num_samples * sizeof(NoiseJob));
  const dim3 grid(kBlocksForEachImage, env->num_samples);
  return fdl_launch<make_images>(env, grid, kThreads, static_cast<const NoiseJob*>(jobs));
}

int32_t load_noise_kernels(fdl_env* env) { return fdl_load_kernels(env); }
