// Copies from our pinned memory to the device.
#pragma once

#include <cstddef>

#include "device/cuda.h"

namespace feedline {

// The copy engine serves all streams in one line, where a few bytes that a kernel waits for would
// stand for milliseconds behind the other lanes' files. So a kernel fetches what is small.
void upload_on_stream(void* device, const void* pinned, size_t size, cudaStream_t stream);

}  // namespace feedline
