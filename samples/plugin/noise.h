/* sample.salt_and_pepper: what its CPU code and its CUDA code share. */
#pragma once

#include <feedline_plugin.h>

#ifdef __cplusplus
extern "C" {
#endif

/* All that is needed for one image. That of a skipped sample has no pixels. */
typedef struct {
  const uint8_t* in;
  uint8_t* out;
  int64_t pixels;
  int64_t channels;
  double amount;
  fdl_random random;
} NoiseJob;

/* Each pixel has the draw of its own number, so both devices give the same bytes. */
FDL_ON_CPU_AND_GPU static inline void make_pixel(const NoiseJob* job, int64_t pixel) {
  const double draw = fdl_random_uniform(job->random, (uint64_t)pixel);
  for (int64_t k = pixel * job->channels; k < (pixel + 1) * job->channels; ++k) {
    job->out[k] = draw < job->amount / 2 ? 0 : draw < job->amount ? 255 : job->in[k];
  }
}

/* Makes the output, and returns a job for each sample. */
NoiseJob* plan_noise(fdl_env* env);

int32_t noise_on_gpu(fdl_env* env);
int32_t load_noise_kernels(fdl_env* env);

void add_noise(fdl_env* env);

#ifdef __cplusplus
}
#endif
