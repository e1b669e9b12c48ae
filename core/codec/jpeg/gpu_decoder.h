// Decodes a batch of JPEG files with CUDA, to the bytes that libjpeg-turbo gives.
#pragma once

#include <vector>

#include "codec/jpeg/request.h"
#include "data/batch.h"
#include "device/work.h"

namespace feedline::jpeg {

struct ImageJob;
struct Progress;

class GpuDecoding {
 public:
  // For some of a batch of `size` samples. The scratch memory is the work's.
  GpuDecoding(int64_t size, Work& work);

  // For the thread that has read the sample's headers, in whose cache they are.
  void prepare(int64_t sample, const Request& request);

  // Queues the kernels for these prepared samples.
  void start(std::vector<int64_t> samples, const Batch& output);

  // The samples whose output is not written, in the order of `start`.
  struct Unfinished {
    std::vector<int64_t> truncated;
    std::vector<int64_t> flagged;  // Damaged, or unsuited to the method: libjpeg-turbo must decide.
  };

  // Waits for the kernels.
  Unfinished wait() const;

 private:
  Work& work_;
  int64_t size_;
  ImageJob* jobs_;  // These two are in pinned memory, with an entry for each sample.
  Progress* progress_;
  std::vector<int64_t> started_;
};

}  // namespace feedline::jpeg
