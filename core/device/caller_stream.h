// Streams that belong to the caller.
#pragma once

#include <cstdint>
#include <optional>

#include "device/gpu.h"

namespace feedline {

// Empty where the caller named no stream.
using CallerStream = std::optional<cudaStream_t>;

// From the integer of the C ABI, where -1 is none.
CallerStream to_stream(intptr_t raw);

// The GPU that a stream belongs to, for work on pinned memory, which does not tell. The default
// streams are those of the thread's current device, or of `likely` if the thread has none. Refuses
// a stream that is capturing a CUDA graph.
std::shared_ptr<Gpu> gpu_of_stream(cudaStream_t stream, int likely);

// Refuses a stream that is capturing a CUDA graph or that belongs to another GPU.
void check_usable(cudaStream_t stream, const Gpu& gpu);

// Also true of the legacy stream while a stream that it would wait for is capturing.
bool is_capturing(cudaStream_t stream, const Gpu& gpu);

}  // namespace feedline
