// The process's view of CUDA: errors, devices and what a pointer points to.
#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>
#include <optional>
#include <string>

struct CUctx_st;

namespace feedline {

enum class MemoryKind : uint8_t { kPageable, kPinned, kDevice };

// Throws unless the call succeeded. `action` completes "CUDA failed to ...".
void check(cudaError_t result, const char* action);

// 0 without a driver or a card. Initializes CUDA, which a forked child then cannot use.
int gpu_count();

// The device of the calling thread's CUDA context, or `otherwise` if it has none.
int current_gpu(int otherwise = 0);

struct GpuProblem {
  std::string reason;
  bool is_absence;  // There is no driver or no card, as opposed to one that we cannot use.
};

// Why our kernels cannot run on this GPU, if they cannot. -1 is the current one. A number that no
// card has is left for `primary_context` to refuse. Initializes CUDA.
std::optional<GpuProblem> problem_with_gpu(int gpu);

[[noreturn]] void fail_for(const GpuProblem& problem);

// The device's primary context, which PyTorch, JAX and every runtime API program share.
CUctx_st* primary_context(int gpu);

struct PointerInfo {
  MemoryKind kind = MemoryKind::kPageable;
  int gpu = -1;             // For pinned memory, only the one that was current when it was pinned.
  bool managed = false;     // Reported as device memory, but the host may read it too.
  uint64_t allocation = 0;  // Differs between allocations, even those that lie side by side.
};

// Never initializes CUDA: until something else has, all memory is pageable.
PointerInfo inspect_pointer(const void* pointer);

// Where the current context's kernels find pinned memory. Memory that was pinned by registering
// it may have another address there than on the host.
void* address_for_kernels(const void* pinned);

// While it lives, the thread's CUDA calls go to the given context and leave any graph capture
// in the process unharmed. Afterwards the thread has its own context and capture mode again.
// One inside another of the same context costs nothing.
class ContextScope {
 public:
  explicit ContextScope(CUctx_st* context) noexcept;
  ~ContextScope();
  ContextScope(const ContextScope&) = delete;
  ContextScope& operator=(const ContextScope&) = delete;

 private:
  CUctx_st* outer_;
  CUctx_st* previous_ = nullptr;
  cudaStreamCaptureMode mode_ = cudaStreamCaptureModeRelaxed;
};

}  // namespace feedline
