#include <cstdio>
#include <cstdlib>

#include "gpu_support.h"

namespace {

constexpr int kBlocks = 64;
constexpr int kThreads = 256;

__device__ unsigned long long wrong_words;

void check(cudaError_t result) {
  if (result == cudaSuccess) return;
  std::fprintf(stderr, "CUDA error in the test's own code: %s\n", cudaGetErrorString(result));
  std::abort();
}

__device__ uint64_t nanoseconds() {
  uint64_t time = 0;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(time));
  return time;
}

__global__ void delay(uint64_t duration) {
  const uint64_t end = nanoseconds() + duration;
  while (nanoseconds() < end) __nanosleep(1000);
}

__global__ void fill(int32_t* words, int64_t count, int32_t value) {
  for (int64_t i = blockIdx.x * kThreads + threadIdx.x; i < count; i += kBlocks * kThreads) {
    words[i] = value;
  }
}

__global__ void expect(const int32_t* words, int64_t count, int32_t value) {
  unsigned long long wrong = 0;
  for (int64_t i = blockIdx.x * kThreads + threadIdx.x; i < count; i += kBlocks * kThreads) {
    wrong += words[i] != value ? 1 : 0;
  }
  if (wrong != 0) atomicAdd(&wrong_words, wrong);
}

}  // namespace

void gpu_prepare() {
  gpu_delay(nullptr, 0);
  gpu_fill(nullptr, nullptr, 0, 0);
  gpu_expect(nullptr, nullptr, 0, 0);
  gpu_wrong_words();
}

void gpu_delay(cudaStream_t stream, double milliseconds) {
  delay<<<1, 1, 0, stream>>>(static_cast<uint64_t>(milliseconds * 1e6));
  check(cudaGetLastError());
}

void gpu_fill(cudaStream_t stream, void* words, int64_t count, int32_t value) {
  fill<<<kBlocks, kThreads, 0, stream>>>(static_cast<int32_t*>(words), count, value);
  check(cudaGetLastError());
}

void gpu_expect(cudaStream_t stream, const void* words, int64_t count, int32_t value) {
  expect<<<kBlocks, kThreads, 0, stream>>>(static_cast<const int32_t*>(words), count, value);
  check(cudaGetLastError());
}

int64_t gpu_wrong_words() {
  unsigned long long wrong = 0;
  const unsigned long long zero = 0;
  check(cudaDeviceSynchronize());
  check(cudaMemcpyFromSymbol(&wrong, wrong_words, sizeof wrong));
  check(cudaMemcpyToSymbol(wrong_words, &zero, sizeof zero));
  check(cudaDeviceSynchronize());
  return static_cast<int64_t>(wrong);
}

cudaStream_t gpu_new_stream() {
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  return stream;
}

int gpu_is_busy(cudaStream_t stream) {
  return cudaStreamQuery(stream) == cudaErrorNotReady ? 1 : 0;
}

int64_t gpu_bytes_used() {
  size_t free = 0;
  size_t total = 0;
  check(cudaMemGetInfo(&free, &total));
  return static_cast<int64_t>(total - free);
}
