// The CUDA code of the tests' plug-in, on a static CUDA runtime of its own.
#include "probes.h"

namespace {

constexpr int kThreads = 256;

__global__ void copy_samples(const fdl_sample_view* in, const fdl_sample_view* out, int size) {
  const auto* from = static_cast<const char*>(in[blockIdx.x].data);
  auto* to = static_cast<char*>(out[blockIdx.x].data);
  for (int64_t k = threadIdx.x; k < in[blockIdx.x].num_elements * size; k += kThreads) {
    to[k] = from[k];
  }
}

// Each draw goes through the scratch memory, so that a test sees whether that works.
__global__ void draw(const fdl_random* random, const fdl_sample_view* out, double* scratch) {
  const fdl_sample_view sample = out[blockIdx.x];
  volatile double* own = &scratch[blockIdx.x * kThreads + threadIdx.x];
  for (int64_t k = threadIdx.x; k < sample.num_elements; k += kThreads) {
    *own = fdl_random_uniform(random[blockIdx.x], k);
    static_cast<double*>(sample.data)[k] = *own;
  }
}

__global__ void do_nothing() {}

const fdl_sample_view* on_gpu(fdl_env* env, const fdl_batch_view* view) {
  const int64_t size = env->num_samples * sizeof(fdl_sample_view);
  return static_cast<const fdl_sample_view*>(fdl_env_upload(env, view->samples, size));
}

}  // namespace

int32_t load_kernels(fdl_env* env) {
  add_to_count(KERNEL_LOADS, 1);
  return fdl_load_kernels(env);
}

int32_t copy_on_gpu(fdl_env* env) {
  const fdl_batch_view* in = fdl_env_input(env, 0, FDL_ANY, FDL_ANY);
  const fdl_batch_view* out = fdl_env_output_like(env, 0, in->dtype, in);
  if (in->data != nullptr && out->data != nullptr) {
    return cudaMemcpyAsync(out->data, in->data, in->num_elements * in->element_size,
                           cudaMemcpyDefault, reinterpret_cast<cudaStream_t>(env->stream));
  }
  return fdl_launch<copy_samples>(env, env->num_samples, kThreads, on_gpu(env, in),
                                  on_gpu(env, out), in->element_size);
}

int32_t draw_on_gpu(fdl_env* env) {
  const fdl_batch_view* out = nullptr;
  const fdl_random* random = plan_draws(env, &out);
  void* scratch = fdl_env_scratch(env, env->num_samples * kThreads * sizeof(double), env->device);
  return fdl_launch<draw>(env, env->num_samples, kThreads, random, on_gpu(env, out),
                          static_cast<double*>(scratch));
}

int32_t launch_too_many_threads(fdl_env* env, int through_fdl_launch) {
  constexpr int kTooMany = 4096;
  if (through_fdl_launch != 0) {
    fdl_launch<do_nothing>(env, 1, kTooMany);
    return cudaSuccess;
  }
  do_nothing<<<1, kTooMany, 0, reinterpret_cast<cudaStream_t>(env->stream)>>>();
  return cudaGetLastError();
}
