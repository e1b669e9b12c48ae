#include "device/cuda.h"

#include <cuda.h>
#include <dlfcn.h>
#include <link.h>
#include <pthread.h>

#include <array>
#include <atomic>
#include <cstring>
#include <mutex>
#include <utility>

#include "base/error.h"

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

// dl_iterate_phdr takes a lock of the loader's that fork does not reset, so a fork must not come
// in the middle of it.
std::mutex loader_mutex;
[[maybe_unused]] const int kGuardingForks = pthread_atfork(
    [] { loader_mutex.lock(); }, [] { loader_mutex.unlock(); }, [] { loader_mutex.unlock(); });

bool driver_is_loaded() {
  static std::atomic<bool> loaded{false};
  if (loaded) return true;
  const auto is_driver = [](dl_phdr_info* object, size_t, void*) {
    return std::strstr(object->dlpi_name, "libcuda.so") != nullptr ? 1 : 0;
  };
  std::unique_lock lock(loader_mutex);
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

}  // namespace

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

int current_gpu() {
  CUcontext context = nullptr;
  CUdevice device = 0;
  // With no context, asking for its device is an error that compute-sanitizer reports.
  const bool has_context = driver_is_loaded() &&
                           driver().cuCtxGetCurrent(&context) == CUDA_SUCCESS && context != nullptr;
  return has_context && driver().cuCtxGetDevice(&device) == CUDA_SUCCESS ? device : 0;
}

CUctx_st* primary_context(int gpu) {
  int count = 0;
  const cudaError_t result = cudaGetDeviceCount(&count);
  if (result != cudaSuccess) {
    fail(Status::kNoGpu, "no usable GPU (", cudaGetErrorString(result),
         "); device='auto' runs on the CPU where there is none");
  }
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
  std::array names = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,
                      CU_POINTER_ATTRIBUTE_IS_MANAGED};
  std::array<void*, 3> values = {&type, &gpu, &managed};
  const CUresult result = driver().cuPointerGetAttributes(names.size(), names.data(), values.data(),
                                                          reinterpret_cast<CUdeviceptr>(pointer));
  if (result != CUDA_SUCCESS || type == 0) return {};
  const bool pinned = type == CU_MEMORYTYPE_HOST && managed == 0;
  return {pinned ? MemoryKind::kPinned : MemoryKind::kDevice, gpu, managed != 0};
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
