#include "device/caller_stream.h"

#include "base/error.h"

namespace feedline {
namespace {

// The default streams are taken to be those of `gpu`.
int device_of_stream(cudaStream_t stream, const Gpu& gpu) {
  const auto in_context = gpu.scope();
  require(!is_capturing(stream, gpu), "the stream ", stream,
          " is part of a CUDA graph capture; make this call outside it, or on another stream");
  int device = 0;
  check(cudaStreamGetDevice(stream, &device), "inspect the stream");
  return device;
}

}  // namespace

CallerStream to_stream(intptr_t raw) {
  constexpr intptr_t kLowestAddress = 4096;
  if (raw == -1) return std::nullopt;
  require((raw >= 0 && raw <= 2) || raw >= kLowestAddress, "'stream' is ", raw,
          ", expected a cudaStream_t or FDL_STREAM_NONE");
  return raw == 0 ? cudaStreamLegacy : reinterpret_cast<cudaStream_t>(raw);
}

bool is_capturing(cudaStream_t stream, const Gpu& gpu) {
  const auto in_context = gpu.scope();
  cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
  const cudaError_t result = cudaStreamIsCapturing(stream, &status);
  if (result == cudaErrorStreamCaptureImplicit) return true;
  check(result, "inspect the stream");
  return status != cudaStreamCaptureStatusNone;
}

std::shared_ptr<Gpu> gpu_of_stream(cudaStream_t stream, int likely) {
  std::shared_ptr<Gpu> asked = Gpu::open(current_gpu(likely));
  const int device = device_of_stream(stream, *asked);
  return device == asked->id() ? asked : Gpu::open(device);
}

void check_usable(cudaStream_t stream, const Gpu& gpu) {
  const int device = device_of_stream(stream, gpu);
  require(device == gpu.id(), "the stream ", stream, " belongs to GPU ", device,
          ", but the data is on GPU ", gpu.id());
}

}  // namespace feedline
