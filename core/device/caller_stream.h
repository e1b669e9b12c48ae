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

// Refuses a stream that is capturing a CUDA graph or that belongs to another GPU.
void check_usable(cudaStream_t stream, const Gpu& gpu);

// Also true of the legacy stream while a stream that it would wait for is capturing.
bool is_capturing(cudaStream_t stream, const Gpu& gpu);

}  // namespace feedline
