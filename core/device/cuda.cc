#include "device/cuda.h"

#include <cuda.h>
#include <dlfcn.h>
#include <link.h>

#include <array>
#include <atomic>
#include <cstring>
#include <mutex>
#include <utility>

#include "base/error.h"
#include "base/process.h"

namespace feedline {
namespace {

// The runtime API creates a context as a side effect of these questions; the driver does not.
struct Driver {
  void* library = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is the name being declared.
#define FDL_DRIVER_FUNCTION(name) \
  decltype(&::name) name = reinterpret_cast<decltype(&::name)>(dlsym(library, #name))
  // NOLINTEND(bugprone-macro-parentheses)
  FDL_DRIVER_FUNCTION(cuCtxGetCurrent);
  FDL_DRIVER_FUNCTION(cuCtxSetCurrent);
  FDL_DRIVER_FUNCTION(cuCtxGetDevice);
  FDL_DRIVER_FUNCTION(cuDevicePrimaryCtxRetain);
  FDL_DRIVER_FUNCTION(cuPointerGetAttributes);
#undef FDL_DRIVER_FUNCTION
};

// Only call it once the driver is loaded.
const Driver& driver() {
  static const Driver functions;
  return functions;
}

bool driver_is_loaded() {
  static std::atomic<bool> loaded{false};
  if (loaded) return true;
  const auto is_driver = [](dl_phdr_info* object, size_t, void*) {
    return std::strstr(object->dlpi_name, "libcuda.so") != nullptr ? 1 : 0;
  };
  // dl_iterate_phdr takes a lock of the loader's that fork does not reset.
  std::unique_lock lock(fork_safe_mutex());
  if (dl_iterate_phdr(is_driver, nullptr) == 0) return false;
  lock.unlock();
  return loaded = driver().library != nullptr;
}

// The context of the thread's innermost ContextScope.
thread_local CUctx_st* scoped_context = nullptr;

// After these, every call on the context fails until the process ends.
bool is_sticky(cudaError_t result) {
  switch (result) {
    case cudaErrorIllegalAddress:
    case cudaErrorLaunchTimeout:
    case cudaErrorLaunchFailure:
    case cudaErrorContextIsDestroyed:
    case cudaErrorAssert:
    case cudaErrorHardwareStackError:
    case cudaErrorIllegalInstruction:
    case cudaErrorMisalignedAddress:
    case cudaErrorInvalidAddressSpace:
    case cudaErrorInvalidPc:
    case cudaErrorECCUncorrectable:
    case cudaErrorNvlinkUncorrectable:
      return true;
    default:
      return false;
  }
}

// CUDA gives the same error for a missing driver as for an old one.
GpuProblem problem_with_driver(cudaError_t result) {
  int version = 0;
  cudaDriverGetVersion(&version);
  if (version == 0 || result == cudaErrorStubLibrary)
    return {"no NVIDIA driver is installed", true};
  if (result == cudaErrorNoDevice) return {"the NVIDIA driver shows no GPU to this process", true};
  if (result == cudaErrorInsufficientDriver) {
    return {cat("the NVIDIA driver is for CUDA ", version / 1000, ".", version % 1000 / 10,
                ", but Feedline needs CUDA 13, which is driver 580 or later"),
            false};
  }
  return {cat("CUDA failed to start: ", cudaGetErrorString(result)), false};
}

}  // namespace

void fail_for(const GpuProblem& problem) {
  fail(Status::kNoGpu, "no usable GPU: ", problem.reason, "; device='auto' then runs on the CPU");
}

void check(cudaError_t result, const char* action) {
  if (result == cudaSuccess) return;
  cudaGetLastError();
  Status status = is_sticky(result) ? Status::kContextLost : Status::kCuda;
  if (result == cudaErrorMemoryAllocation) status = Status::kOutOfMemory;
  fail(status, "CUDA failed to ", action, ": ", cudaGetErrorString(result));
}

int gpu_count() {
  int count = 0;
  return cudaGetDeviceCount(&count) == cudaSuccess ? count : 0;
}

int current_gpu(int otherwise) {
  CUcontext context = nullptr;
  CUdevice device = 0;
  // With no context, asking for its device is an error that compute-sanitizer reports.
  const bool has_context = driver_is_loaded() &&
                           driver().cuCtxGetCurrent(&context) == CUDA_SUCCESS && context != nullptr;
  return has_context && driver().cuCtxGetDevice(&device) == CUDA_SUCCESS ? device : otherwise;
}

std::optional<GpuProblem> problem_with_gpu(int gpu) {
  int count = 0;
  const cudaError_t result = cudaGetDeviceCount(&count);
  if (result != cudaSuccess) return problem_with_driver(result);
  if (gpu == -1) gpu = current_gpu();
  if (gpu >= count) return std::nullopt;
  int major = 0;
  int minor = 0;
  check(cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, gpu), "describe the GPU");
  check(cudaDeviceGetAttribute(&minor, cudaDevAttrComputeCapabilityMinor, gpu), "describe the GPU");
  if (std::pair(major, minor) >= std::pair(7, 5)) return std::nullopt;
  return GpuProblem{cat("GPU ", gpu, " has compute capability ", major, ".", minor,
                        ", but Feedline needs 7.5 (Turing) or later"),
                    false};
}

CUctx_st* primary_context(int gpu) {
  int count = 0;
  const cudaError_t result = cudaGetDeviceCount(&count);
  if (result != cudaSuccess) fail_for(problem_with_driver(result));
  if (gpu < 0 || gpu >= count) fail(Status::kNoGpu, "there is no GPU ", gpu, ", only ", count);
  CUcontext context = nullptr;
  // Driver and runtime errors share their numbers.
  check(static_cast<cudaError_t>(driver().cuDevicePrimaryCtxRetain(&context, gpu)),
        "open the GPU (a child of fork cannot, if its parent has used CUDA)");
  return context;
}

PointerInfo inspect_pointer(const void* pointer) {
  if (!driver_is_loaded()) return {};
  unsigned type = 0;
  int gpu = -1;
  unsigned managed = 0;
  uint64_t allocation = 0;
  std::array names = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,
                      CU_POINTER_ATTRIBUTE_IS_MANAGED, CU_POINTER_ATTRIBUTE_BUFFER_ID};
  std::array<void*, 4> values = {&type, &gpu, &managed, &allocation};
  const CUresult result = driver().cuPointerGetAttributes(names.size(), names.data(), values.data(),
                                                          reinterpret_cast<CUdeviceptr>(pointer));
  if (result != CUDA_SUCCESS || type == 0) return {};
  const bool pinned = type == CU_MEMORYTYPE_HOST && managed == 0;
  return {pinned ? MemoryKind::kPinned : MemoryKind::kDevice, gpu, managed != 0, allocation};
}

void* address_for_kernels(const void* pinned) {
  void* address = nullptr;
  CUpointer_attribute name = CU_POINTER_ATTRIBUTE_DEVICE_POINTER;
  void* value = static_cast<void*>(&address);
  driver().cuPointerGetAttributes(1, &name, &value, reinterpret_cast<CUdeviceptr>(pinned));
  return address != nullptr ? address : const_cast<void*>(pinned);
}

ContextScope::ContextScope(CUctx_st* context) noexcept
    : outer_(std::exchange(scoped_context, context)) {
  if (outer_ == context) return;
  driver().cuCtxGetCurrent(&previous_);
  if (previous_ != context) driver().cuCtxSetCurrent(context);
  cudaThreadExchangeStreamCaptureMode(&mode_);
}

ContextScope::~ContextScope() {
  CUctx_st* context = std::exchange(scoped_context, outer_);
  if (outer_ == context) return;
  cudaThreadExchangeStreamCaptureMode(&mode_);
  if (previous_ != context) driver().cuCtxSetCurrent(previous_);
}

}  // namespace feedline
