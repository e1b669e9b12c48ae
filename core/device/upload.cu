#include <cstdint>

#include "base/host_device.h"
#include "device/launch.cuh"
#include "device/upload.h"

namespace feedline {
namespace {

using Word = uint4;
constexpr int kThreads = 256;
constexpr size_t kMostThreads = 1 << 16;  // For 1 MiB in words.

// Bound by the latency of PCIe, so each thread has one word, or one of the bytes after the last.
__global__ void fetch(std::byte* to, const std::byte* from, size_t words, size_t size) {
  const size_t i = blockIdx.x * kThreads + threadIdx.x;
  if (i < words) {
    reinterpret_cast<Word*>(to)[i] = reinterpret_cast<const Word*>(from)[i];
  } else if (const size_t byte = words * sizeof(Word) + (i - words); byte < size) {
    to[byte] = from[byte];
  }
}

}  // namespace

void upload_on_stream(void* device, const void* pinned, size_t size, cudaStream_t stream) {
  const uintptr_t bits = reinterpret_cast<uintptr_t>(device) | reinterpret_cast<uintptr_t>(pinned);
  const size_t words = bits % sizeof(Word) == 0 ? size / sizeof(Word) : 0;
  const size_t threads = words + (size - words * sizeof(Word));
  if (threads > kMostThreads) {
    return check(cudaMemcpyAsync(device, pinned, size, cudaMemcpyDefault, stream), "copy memory");
  }
  launch<fetch>(div_up(threads, kThreads), kThreads, stream, static_cast<std::byte*>(device),
                static_cast<const std::byte*>(pinned), words, size);
}

}  // namespace feedline
