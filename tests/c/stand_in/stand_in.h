/* A stand-in for CUDA, for machines that tests seldom have: two GPUs, old ones, and full ones.
 *
 * Its device memory is host memory, and work is done as it is queued. Of the kernels it runs only
 * those that copy. It is strict where CUDA is: about which GPU a stream or event belongs to, and
 * about copies that span allocations. */
#pragma once

#include <cuda_runtime_api.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct {
  int driver_version;   /* As cudaDriverGetVersion gives it; 0 if there is no driver. */
  int capabilities[2];  /* Of the two GPUs, such as 90. */
  int64_t device_bytes; /* That each can hold. */
} Machine;

/* Also forgets what has been counted. */
void stand_in_become(Machine machine);

/* Makes the GPU current on this thread. */
void stand_in_use_gpu(int gpu);

typedef enum {
  ON_GPU,
  PINNED_BY_CUDA,
  REGISTERED /* Pinned too, but kernels find it at another address, as under WSL2. */
} Kind;

/* Declares the test's own memory to be one allocation, made while that GPU was current. */
void stand_in_declare(void* data, size_t size, Kind kind, int gpu);
void stand_in_forget(void* data);

/* How many events have been recorded on, or waited for by, the GPU's legacy stream. */
int stand_in_legacy_uses(int gpu);

/* How often real CUDA would have crashed: on a destroyed stream, or in a kernel given a bad
 * address. */
int stand_in_crashes(void);

#ifdef __cplusplus
}
#endif
