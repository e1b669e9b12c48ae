#include "device/gpu.h"

#include <cstdint>
#include <map>

#include "base/error.h"
#include "base/process.h"

namespace feedline {
namespace {

// CUDA's pools split and merge large blocks, which our cache cannot; it saves the microseconds
// that matter for small ones.
constexpr size_t kLargestCachedBlock = size_t{1} << 20;

std::vector<const void*>& kernels() {
  static auto& all = *new std::vector<const void*>();  // Outlives the exit handlers.
  return all;
}

void load_kernels() {
  for (const void* kernel : kernels()) {
    cudaFuncAttributes attributes = {};
    check(cudaFuncGetAttributes(&attributes, kernel), "load a kernel");
  }
}

void* allocated_or_null(cudaError_t result, void* data) {
  if (result == cudaErrorMemoryAllocation) return nullptr;
  check(result, "allocate memory");
  return data;
}

struct DestroyMemPool {
  void operator()(cudaMemPool_t pool) const { cudaMemPoolDestroy(pool); }
};
using MemPool = std::unique_ptr<CUmemPoolHandle_st, DestroyMemPool>;

// Null where the driver has no such pool.
MemPool create_mem_pool(int gpu, MemoryKind kind) {
  const bool pinned = kind == MemoryKind::kPinned;
  int supported = 0;
  cudaDeviceGetAttribute(
      &supported, pinned ? cudaDevAttrHostMemoryPoolsSupported : cudaDevAttrMemoryPoolsSupported,
      gpu);
  if (supported == 0) return nullptr;

  const cudaMemLocation device = {cudaMemLocationTypeDevice, gpu};
  cudaMemPoolProps properties = {};
  properties.allocType = cudaMemAllocationTypePinned;
  properties.location = pinned ? cudaMemLocation{cudaMemLocationTypeHost, 0} : device;
  cudaMemPool_t handle = nullptr;
  check(cudaMemPoolCreate(&handle, &properties), "create a memory pool");
  MemPool pool(handle);

  uint64_t keep_everything = UINT64_MAX;
  int off = 0;
  check(cudaMemPoolSetAttribute(handle, cudaMemPoolAttrReleaseThreshold, &keep_everything),
        "configure a memory pool");
  check(cudaMemPoolSetAttribute(handle, cudaMemPoolReuseAllowInternalDependencies, &off),
        "configure a memory pool");
  if (pinned) {
    const cudaMemAccessDesc access = {device, cudaMemAccessFlagsProtReadWrite};
    check(cudaMemPoolSetAccess(handle, &access, 1), "map pinned memory");
  }
  return pool;
}

// Blocks are allocated and freed on one idle stream, and freed only once the host has seen their
// last use finish, so any stream may use a block at once. Freeing on the user's stream instead
// lets a pool grow by gigabytes behind a busy consumer.
Pool::Backend stream_ordered(CUctx_st* context, cudaMemPool_t pool, cudaStream_t idle) {
  return {
      .allocate =
          [=](size_t size) {
            const ContextScope scope(context);
            void* data = nullptr;
            cudaError_t result = cudaMallocFromPoolAsync(&data, size, pool, idle);
            if (result == cudaSuccess) result = cudaStreamSynchronize(idle);
            return allocated_or_null(result, data);
          },
      .free =
          [=](void* data) {
            const ContextScope scope(context);
            cudaFreeAsync(data, idle);
          },
      .largest_cached = kLargestCachedBlock,
      .bytes_reserved =
          [=] {
            const ContextScope scope(context);
            uint64_t bytes = 0;
            cudaMemPoolGetAttribute(pool, cudaMemPoolAttrReservedMemCurrent, &bytes);
            return bytes;
          },
      .release_down_to =
          [=](size_t bytes) {
            const ContextScope scope(context);
            cudaStreamSynchronize(idle);  // Memory whose free is pending counts as in use.
            cudaMemPoolTrimTo(pool, bytes);
          },
  };
}

// These calls stall other threads for many milliseconds, so every block is cached.
Pool::Backend synchronous(CUctx_st* context, MemoryKind kind) {
  const bool pinned = kind == MemoryKind::kPinned;
  return {
      .allocate =
          [=](size_t size) {
            const ContextScope scope(context);
            void* data = nullptr;
            const auto result = pinned ? cudaMallocHost(&data, size) : cudaMalloc(&data, size);
            return allocated_or_null(result, data);
          },
      .free =
          [=](void* data) {
            const ContextScope scope(context);
            pinned ? cudaFreeHost(data) : cudaFree(data);
          },
      .largest_cached = SIZE_MAX,
  };
}

struct CudaPool {
  CudaPool(const Gpu& gpu, MemoryKind kind, cudaStream_t idle)
      : handle(create_mem_pool(gpu.id(), kind)),
        pool(handle ? stream_ordered(gpu.context(), handle.get(), idle)
                    : synchronous(gpu.context(), kind)) {}

  MemPool handle;
  Pool pool;
};

}  // namespace

Stream::Stream(CUctx_st* context) : context_(context) {
  const ContextScope scope(context_);
  int lowest = 0;
  int highest = 0;
  check(cudaDeviceGetStreamPriorityRange(&lowest, &highest), "read stream priorities");
  check(cudaStreamCreateWithPriority(&stream_, cudaStreamNonBlocking, highest), "create a stream");
}

Stream::~Stream() {
  const ContextScope scope(context_);
  cudaStreamDestroy(stream_);
}

// Made on first use: wrapping a caller's buffer needs a Gpu, but none of this.
struct Gpu::Pools {
  explicit Pools(const Gpu& gpu)
      : idle(gpu.context()),
        copies(gpu.context()),
        device(gpu, MemoryKind::kDevice, idle.get()),
        pinned(gpu, MemoryKind::kPinned, idle.get()) {}

  CudaPool& of(MemoryKind kind) { return kind == MemoryKind::kDevice ? device : pinned; }

  Stream idle;
  Stream copies;
  CudaPool device;
  CudaPool pinned;
};

std::shared_ptr<Gpu> Gpu::open(int id) {
  struct Table {
    std::mutex mutex;
    std::map<int, std::weak_ptr<Gpu>> gpus;
  };
  if (id == -1) id = current_gpu();
  auto& table = per_process<Table>();
  const std::scoped_lock lock(table.mutex);
  auto gpu = table.gpus[id].lock();
  if (!gpu) table.gpus[id] = gpu = std::make_shared<Gpu>(id);
  return gpu;
}

Gpu::Gpu(int id) : id_(id), context_(primary_context(id)) {}

Gpu::~Gpu() {
  const auto in_context = scope();
  for (cudaEvent_t event : spare_events_) cudaEventDestroy(event);
  if (pools_) {
    pools_->device.pool.trim();
    pools_->pinned.pool.trim();
    // A pool with frees still pending would keep its memory past its destruction.
    cudaStreamSynchronize(pools_->idle.get());
    pools_.reset();
  }
}

std::string Gpu::name() const {
  const auto in_context = scope();
  cudaDeviceProp properties = {};
  check(cudaGetDeviceProperties(&properties, id_), "describe the GPU");
  return properties.name;
}

Gpu::Pools& Gpu::pools() {
  std::call_once(pools_made_, [this] {
    if (const auto problem = problem_with_gpu(id_)) fail_for(*problem);
    const auto in_context = scope();
    load_kernels();
    pools_ = std::make_unique<Pools>(*this);
  });
  return *pools_;
}

Pool& Gpu::pool(MemoryKind kind) { return pools().of(kind).pool; }

std::string Gpu::describe_free_memory() const {
  const auto in_context = scope();
  size_t free = 0;
  size_t total = 0;
  check(cudaMemGetInfo(&free, &total), "measure the GPU's memory");
  return cat("GPU ", id_, " has ", free >> 20, " of its ", total >> 20, " MiB free");
}

cudaStream_t Gpu::blocking_copy_stream() { return pools().copies.get(); }

cudaEvent_t Gpu::take_event() {
  cudaEvent_t event = nullptr;
  {
    const std::scoped_lock lock(events_mutex_);
    if (!spare_events_.empty()) {
      event = spare_events_.back();
      spare_events_.pop_back();
      return event;
    }
  }
  const auto in_context = scope();
  check(cudaEventCreateWithFlags(&event, cudaEventDisableTiming), "create an event");
  return event;
}

void Gpu::give_event(cudaEvent_t event) {
  const std::scoped_lock lock(events_mutex_);
  try {
    spare_events_.push_back(event);
  } catch (const std::bad_alloc&) {
    const auto in_context = scope();
    cudaEventDestroy(event);
  }
}

bool Gpu::fence() const {
  // cudaDeviceSynchronize and cuCtxRecordEvent would invalidate a capture; cudaFree does not.
  const auto in_context = scope();
  void* dummy = nullptr;
  if (cudaMalloc(&dummy, 1) == cudaErrorMemoryAllocation) return false;
  cudaFree(dummy);
  return true;
}

bool register_kernel(const void* kernel) noexcept {
  kernels().push_back(kernel);
  return true;
}

}  // namespace feedline
