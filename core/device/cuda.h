// The process's view of CUDA: errors, devices and what a pointer points to.
#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>

struct CUctx_st;

namespace feedline {

enum class MemoryKind : uint8_t { kPageable, kPinned, kDevice };

// Throws unless the call succeeded. `action` completes "CUDA failed to ...".
void check(cudaError_t result, const char* action);

// 0 without a driver or a card. Initializes CUDA, which a forked child then cannot use.
int gpu_count();

// The device of the calling thread's CUDA context, or 0 if it has none.
int current_gpu();

// The device's primary context, which PyTorch, JAX and every runtime API program share.
CUctx_st* primary_context(int gpu);

struct PointerInfo {
  MemoryKind kind = MemoryKind::kPageable;
  int gpu = -1;          // For pinned and device memory.
  bool managed = false;  // Reported as device memory, but the host may read it too.
};

// Never initializes CUDA: until something else has, all memory is pageable.
PointerInfo inspect_pointer(const void* pointer);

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
