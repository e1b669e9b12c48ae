// Every function of CUDA's runtime and driver that the library calls. If one is missing, the linker
// takes the real runtime instead, and the tests find no GPU.
#include <cuda.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstring>
#include <deque>
#include <map>
#include <mutex>
#include <string>

#include "data/strided.h"
#include "stand_in.h"

struct CUctx_st {
  int gpu;
};
struct CUstream_st {
  int gpu;
  bool destroyed = false;
};
struct CUevent_st {
  int gpu;
};
struct CUmemPoolHandle_st {
  Kind kind;
  size_t used = 0;
  size_t reserved = 0;
};

namespace {

constexpr uintptr_t kKernelsBit = uintptr_t{1} << 62;  // Set in a kernel's address of REGISTERED.

struct Allocation {
  size_t size;
  Kind kind;
  int gpu;
  uint64_t number;
  cudaMemPool_t pool;
};

struct State {
  std::mutex mutex;
  Machine machine = {};
  std::array<CUctx_st, 2> contexts = {{{0}, {1}}};
  std::map<const std::byte*, Allocation> allocations;
  uint64_t allocations_made = 0;
  std::deque<CUstream_st> streams;
  std::map<const void*, std::string> kernels;
  std::array<std::atomic<int>, 2> legacy_uses = {};
  std::atomic<int> crashes = 0;
};

State& state() {
  static auto& only = *new State();  // The library's exit handlers use it.
  return only;
}

thread_local CUctx_st* current_context = nullptr;

int current_gpu() { return current_context != nullptr ? current_context->gpu : 0; }

int gpu_of(cudaStream_t stream) {
  if (reinterpret_cast<uintptr_t>(stream) <= 2) return current_gpu();
  if (stream->destroyed) ++state().crashes;
  return stream->gpu;
}

void note_use(cudaStream_t stream) {
  if (stream == cudaStreamLegacy) ++state().legacy_uses.at(current_gpu());
}

void declare(void* data, size_t size, Kind kind, int gpu, cudaMemPool_t pool) {
  state().allocations[static_cast<std::byte*>(data)] = {size, kind, gpu, ++state().allocations_made,
                                                        pool};
}

// The allocation that holds all these bytes.
std::optional<Allocation> find(const void* data, size_t size) {
  const std::scoped_lock lock(state().mutex);
  const auto* start = static_cast<const std::byte*>(data);
  auto after = state().allocations.upper_bound(start);
  if (after == state().allocations.begin()) return std::nullopt;
  const auto& [base, allocation] = *--after;
  return start + size <= base + allocation.size ? std::optional(allocation) : std::nullopt;
}

size_t free_device_bytes() {
  int64_t bytes = state().machine.device_bytes;
  for (const auto& [base, allocation] : state().allocations) {
    if (allocation.kind == ON_GPU) bytes -= static_cast<int64_t>(allocation.size);
  }
  return std::max<int64_t>(bytes, 0);
}

void copy_in_kernel(const void* to, const void* from, size_t size) {
  const auto on_host = [size](const void* address) {
    const auto bits = reinterpret_cast<uintptr_t>(address);
    auto* data = reinterpret_cast<void*>(bits & ~kKernelsBit);
    const std::optional<Allocation> allocation = find(data, size);
    if (!allocation || (allocation->kind == REGISTERED) != ((bits & kKernelsBit) != 0)) {
      ++state().crashes;
    }
    return data;
  };
  std::memcpy(on_host(to), on_host(from), size);
}

void gather(const feedline::Runs& runs) {
  for (int64_t run = 0; run < runs.count; ++run) {
    copy_in_kernel(runs.to + run * runs.length, runs.start_of(run), runs.length);
  }
}

template <class T>
T& as(void* pointer) {
  return *static_cast<T*>(pointer);
}

template <class T, class Value>
cudaError_t answer(T* result, Value value) {
  *result = value;
  return cudaSuccess;
}

}  // namespace

// NOLINTBEGIN(*-reserved-identifier, *-inconsistent-declaration-parameter-name): CUDA's names.
extern "C" {

// ---- For the tests ----

void stand_in_become(Machine machine) {
  const std::scoped_lock lock(state().mutex);
  state().machine = machine;
  state().legacy_uses[0] = state().legacy_uses[1] = state().crashes = 0;
}

void stand_in_use_gpu(int gpu) { current_context = &state().contexts.at(gpu); }

void stand_in_declare(void* data, size_t size, Kind kind, int gpu) {
  const std::scoped_lock lock(state().mutex);
  declare(data, size, kind, gpu, nullptr);
}

void stand_in_forget(void* data) {
  const std::scoped_lock lock(state().mutex);
  state().allocations.erase(static_cast<std::byte*>(data));
}

int stand_in_legacy_uses(int gpu) { return state().legacy_uses.at(gpu); }
int stand_in_crashes() { return state().crashes; }

// ---- Devices and contexts ----

cudaError_t cudaDriverGetVersion(int* version) {
  return answer(version, state().machine.driver_version);
}
cudaError_t cudaGetDeviceCount(int* count) {
  return state().machine.driver_version >= 13000 ? answer(count, 2) : cudaErrorInsufficientDriver;
}
cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int gpu) {
  const int capability = state().machine.capabilities[gpu];
  if (attribute == cudaDevAttrComputeCapabilityMajor) return answer(value, capability / 10);
  return answer(value, attribute == cudaDevAttrComputeCapabilityMinor ? capability % 10 : 1);
}
cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int) {
  return answer(properties, cudaDeviceProp{.name = "Stand-in"});
}
cudaError_t cudaDeviceGetPCIBusId(char* text, int, int) { return answer(text, '\0'); }
const char* cudaGetErrorString(cudaError_t) { return "the stand-in refuses"; }
cudaError_t cudaGetLastError() { return cudaSuccess; }
cudaError_t cudaThreadExchangeStreamCaptureMode(cudaStreamCaptureMode*) { return cudaSuccess; }

CUresult cuCtxGetCurrent(CUcontext* context) {
  *context = current_context;
  return CUDA_SUCCESS;
}
CUresult cuCtxSetCurrent(CUcontext context) {
  current_context = context;
  return CUDA_SUCCESS;
}
CUresult cuCtxGetDevice(CUdevice* gpu) {
  *gpu = current_gpu();
  return CUDA_SUCCESS;
}
CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice gpu) {
  *context = &state().contexts.at(gpu);
  return CUDA_SUCCESS;
}

// ---- Streams and events ----

cudaError_t cudaDeviceGetStreamPriorityRange(int*, int*) { return cudaSuccess; }
cudaError_t cudaStreamSetAttribute(cudaStream_t, cudaStreamAttrID, const cudaStreamAttrValue*) {
  return cudaSuccess;
}
cudaError_t cudaStreamCreateWithPriority(cudaStream_t* stream, unsigned, int) {
  const std::scoped_lock lock(state().mutex);
  return answer(stream, &state().streams.emplace_back(current_gpu()));
}
cudaError_t cudaStreamDestroy(cudaStream_t stream) { return answer(&stream->destroyed, true); }
cudaError_t cudaStreamGetDevice(cudaStream_t stream, int* gpu) {
  return answer(gpu, gpu_of(stream));
}
cudaError_t cudaStreamGetId(cudaStream_t stream, unsigned long long* id) {
  gpu_of(stream);
  return answer(id, reinterpret_cast<uintptr_t>(stream));
}
cudaError_t cudaStreamIsCapturing(cudaStream_t stream, cudaStreamCaptureStatus* status) {
  gpu_of(stream);
  return answer(status, cudaStreamCaptureStatusNone);
}
cudaError_t cudaStreamSynchronize(cudaStream_t) { return cudaSuccess; }
cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t, unsigned) {
  note_use(stream);
  return cudaSuccess;
}

cudaError_t cudaEventCreate(cudaEvent_t* event) {
  return answer(event, new CUevent_st{current_gpu()});
}
cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned) {
  return cudaEventCreate(event);
}
cudaError_t cudaEventDestroy(cudaEvent_t event) {
  delete event;
  return cudaSuccess;
}
cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  note_use(stream);
  return event->gpu == gpu_of(stream) ? cudaSuccess : cudaErrorInvalidResourceHandle;
}
cudaError_t cudaEventQuery(cudaEvent_t) { return cudaSuccess; }
cudaError_t cudaEventSynchronize(cudaEvent_t) { return cudaSuccess; }
cudaError_t cudaEventElapsedTime(float* time, cudaEvent_t, cudaEvent_t) { return answer(time, 0); }

// ---- Memory ----

cudaError_t cudaMemPoolCreate(cudaMemPool_t* pool, const cudaMemPoolProps* properties) {
  const bool on_gpu = properties->location.type == cudaMemLocationTypeDevice;
  return answer(pool, new CUmemPoolHandle_st{on_gpu ? ON_GPU : PINNED_BY_CUDA});
}
cudaError_t cudaMemPoolDestroy(cudaMemPool_t pool) {
  delete pool;
  return cudaSuccess;
}
cudaError_t cudaMemPoolSetAttribute(cudaMemPool_t, cudaMemPoolAttr, void*) { return cudaSuccess; }
cudaError_t cudaMemPoolSetAccess(cudaMemPool_t, const cudaMemAccessDesc*, size_t) {
  return cudaSuccess;
}
cudaError_t cudaMemPoolGetAttribute(cudaMemPool_t pool, cudaMemPoolAttr, void* reserved) {
  const std::scoped_lock lock(state().mutex);
  return answer(static_cast<uint64_t*>(reserved), pool->reserved);
}
cudaError_t cudaMemPoolTrimTo(cudaMemPool_t pool, size_t bytes) {
  const std::scoped_lock lock(state().mutex);
  return answer(&pool->reserved, std::clamp(bytes, pool->used, pool->reserved));
}
cudaError_t cudaMallocFromPoolAsync(void** data, size_t size, cudaMemPool_t pool, cudaStream_t) {
  const std::scoped_lock lock(state().mutex);
  if (pool->kind == ON_GPU && size > free_device_bytes()) return cudaErrorMemoryAllocation;
  *data = std::aligned_alloc(256, size);
  declare(*data, size, pool->kind, current_gpu(), pool);
  return answer(&pool->reserved, std::max(pool->reserved, pool->used += size));
}
cudaError_t cudaFreeAsync(void* data, cudaStream_t) {
  const std::scoped_lock lock(state().mutex);
  const Allocation freed = state().allocations.extract(static_cast<std::byte*>(data)).mapped();
  freed.pool->used -= freed.size;
  std::free(data);
  return cudaSuccess;
}
cudaError_t cudaMemGetInfo(size_t* free, size_t* total) {
  const std::scoped_lock lock(state().mutex);
  *free = free_device_bytes();
  return answer(total, state().machine.device_bytes);
}

// With pools, the library allocates in these ways only to wait for the whole device.
cudaError_t cudaMalloc(void** data, size_t) { return answer(data, nullptr); }
cudaError_t cudaFree(void*) { return cudaSuccess; }
cudaError_t cudaMallocHost(void**, size_t) { return cudaErrorNotSupported; }
cudaError_t cudaFreeHost(void*) { return cudaErrorNotSupported; }

cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t size, cudaMemcpyKind, cudaStream_t) {
  if (!find(to, size) || !find(from, size)) return cudaErrorInvalidValue;
  std::memcpy(to, from, size);
  return cudaSuccess;
}
cudaError_t cudaMemsetAsync(void*, int, size_t, cudaStream_t) { return cudaErrorNotSupported; }
cudaError_t cudaMemcpy2DAsync(void*, size_t, const void*, size_t, size_t, size_t, cudaMemcpyKind,
                              cudaStream_t) {
  return cudaErrorNotSupported;
}

CUresult cuPointerGetAttributes(unsigned count, CUpointer_attribute* names, void** values,
                                CUdeviceptr pointer) {
  const std::optional<Allocation> found = find(reinterpret_cast<void*>(pointer), 1);
  for (unsigned i = 0; found && i < count; ++i) {
    if (names[i] == CU_POINTER_ATTRIBUTE_MEMORY_TYPE) {
      as<unsigned>(values[i]) = found->kind == ON_GPU ? CU_MEMORYTYPE_DEVICE : CU_MEMORYTYPE_HOST;
    } else if (names[i] == CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL) {
      as<int>(values[i]) = found->gpu;
    } else if (names[i] == CU_POINTER_ATTRIBUTE_BUFFER_ID) {
      as<uint64_t>(values[i]) = found->number;
    } else if (names[i] == CU_POINTER_ATTRIBUTE_DEVICE_POINTER) {
      as<uintptr_t>(values[i]) = pointer | (found->kind == REGISTERED ? kKernelsBit : 0);
    }
  }
  return CUDA_SUCCESS;
}

// ---- Kernels ----

void** __cudaRegisterFatBinary(void*) { return nullptr; }
void __cudaRegisterFatBinaryEnd() {}
void __cudaUnregisterFatBinary() {}
void __cudaRegisterVar() {}
void __cudaGetKernel() {}
void __cudaLaunchKernel() {}
void __cudaPopCallConfiguration() {}
void __cudaRegisterFunction(void**, const char* kernel, char*, const char* name) {
  state().kernels[kernel] = name;
}

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes*, const void*) {
  const bool has_code = state().machine.capabilities[current_gpu()] >= 75;
  return has_code ? cudaSuccess : cudaErrorNoKernelImageForDevice;
}

cudaError_t cudaLaunchKernel(const void* kernel, dim3 grid, dim3, void** args, size_t,
                             cudaStream_t stream) {
  if (gpu_of(stream) != current_gpu()) return cudaErrorInvalidResourceHandle;
  const auto is = [&](const char* name) {
    return state().kernels.at(kernel).find(name) != std::string::npos;
  };
  if (is("5fetch")) {
    copy_in_kernel(as<void*>(args[0]), as<void*>(args[1]), as<size_t>(args[3]));
  } else if (is("gather_one")) {
    gather(as<feedline::Runs>(args[0]));
  } else if (is("gather_many")) {
    std::for_each_n(as<feedline::Runs*>(args[0]), grid.y, gather);
  } else {
    return cudaErrorNotSupported;
  }
  return cudaSuccess;
}

}  // extern "C"
// NOLINTEND(*-reserved-identifier, *-inconsistent-declaration-parameter-name)
