/* A stand-in for a caller's own CUDA code. Its slow kernel makes each race certain. */
#pragma once

#include <cuda_runtime_api.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define CUDA(call) assert_int_equal((call), cudaSuccess)

/* Loads the kernels, whose first launch would otherwise wait for the whole device. */
void gpu_prepare(void);

/* Each of these queues a kernel. The words are in device or pinned memory. */
void gpu_delay(cudaStream_t stream, double milliseconds);
void gpu_fill(cudaStream_t stream, void* words, int64_t count, int32_t value);
void gpu_expect(cudaStream_t stream, const void* words, int64_t count, int32_t value);

/* Waits for the device, and returns how many words gpu_expect found wrong since the last call. */
int64_t gpu_wrong_words(void);

/* Non-blocking. */
cudaStream_t gpu_new_stream(void);
int gpu_is_busy(cudaStream_t stream);

/* On the whole card, by any process. */
int64_t gpu_bytes_used(void);

#ifdef __cplusplus
}
#endif
