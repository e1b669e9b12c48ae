/* The parts of the tests' plug-in, whose operators are named test.*. */
#pragma once

#include <feedline_plugin.h>

#ifdef __cplusplus
extern "C" {
#endif

/* What test.counts gives, in this order. */
enum { STATES_MADE, STATES_ALIVE, SETS_OPEN, KERNEL_LOADS, NUM_COUNTS };
void add_to_count(int which, int64_t amount);

/* A state that notices being shared, or moved to another stream. */
void* create_state(fdl_env* env);
void destroy_state(void* state);
void use_state(fdl_env* env, int milliseconds);

/* probes.cu */
int32_t load_kernels(fdl_env* env);
int32_t copy_on_gpu(fdl_env* env);
int32_t draw_on_gpu(fdl_env* env);
int32_t launch_too_many_threads(fdl_env* env, int through_fdl_launch);

/* Makes the output of test.draws, and returns each sample's draws. */
const fdl_random* plan_draws(fdl_env* env, const fdl_batch_view** out);

void add_misuse(fdl_env* env);
void add_range(fdl_env* env);

#ifdef __cplusplus
}
#endif
