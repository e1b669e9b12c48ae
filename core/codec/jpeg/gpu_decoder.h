// Decodes a batch of JPEG files with CUDA, to the bytes that libjpeg-turbo gives.
#pragma once

#include <span>
#include <vector>

#include "codec/jpeg/request.h"
#include "device/work.h"

namespace feedline::jpeg {

struct Progress;

class GpuDecoding {
 public:
  // Queues the kernels. The scratch memory is the work's, and the frames must outlive this object.
  GpuDecoding(std::span<const Request> requests, Work& work);

  // Waits for the kernels and says, for each request, whether its output is written. If not, the
  // file is damaged or does not suit the method, and libjpeg-turbo must decide.
  std::vector<bool> wait() const;

 private:
  std::span<const Request> requests_;
  Work& work_;
  const Progress* progress_ = nullptr;  // In pinned memory.
};

}  // namespace feedline::jpeg
