/* The rig of the race tests: a pipeline that passes on int32 words, and a producer that feeds it.
 */
#pragma once

#include "gpu_support.h"
#include "support.h"

/* A kernel this slow is still running when the host has done everything else. */
enum { SLOW_MS = 150, WORDS = 1 << 16, FRESH = 42, STALE = 111, GARBAGE = 666 };

/* compute-sanitizer slows the host, and may make a quick kernel wait for a slow one of another
 * stream. */
#define EXPECT_BUSY(stream) assert_true(gpu_is_busy(stream) || under_wrapper("compute-sanitizer"))

typedef enum { DEVICE, PINNED, PAGEABLE } Memory;

typedef struct {
  fdl_pipeline* pipeline; /* The input "x", cast to uint32, so that a kernel of ours reads it. */
  cudaStream_t stream;    /* The producer's. */
  Memory memory;
  int32_t* words; /* The producer's buffer. */
  int64_t count;
} Rig;

/* Skips without a GPU. The pipeline has run once, and the buffer holds STALE. */
Rig new_rig(const char* input_device, Memory memory, int64_t count);
void free_rig(Rig* rig);

void* allocate(Memory memory, int64_t words);
void deallocate(Memory memory, void* data);

/* One sample: the whole buffer. */
fdl_batch_desc rig_desc(const Rig* rig);

/* Sets the buffer from the host's point of view, whatever is queued on the producer's stream. */
void overwrite_now(const Rig* rig, int32_t value);

/* Queues a fill, feeds it on the producer's stream, and returns that iteration's output. */
fdl_batch* produce(const Rig* rig, int32_t value);

/* Checks every word of the batch, and releases it. */
void expect_words(fdl_batch* batch, int32_t value);
