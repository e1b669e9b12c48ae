// Decodes baseline JPEG files with CUDA, to the bytes that libjpeg-turbo gives.
#pragma once

#include <vector>

#include "codec/gpu_decoder.h"

namespace feedline::jpeg {

struct ImageJob;
struct Progress;

// It claims only files that it has peeked at, so that their headers are parsed once.
class BaselineDecoder : public GpuDecoder {
 public:
  // Its pinned memory is the work's, which outlives `finish`.
  BaselineDecoder(int64_t batch_size, const DecodeOptions& options, Work& lasting);

  // As peek_image, for a file of any format. Threads may give different samples at once.
  ImageHeader peek(int64_t sample, FileBytes file);

  bool claim(int64_t sample, FileBytes file, const ImageHeader& header,
             const Rect& window) override;
  int64_t scratch_bytes(int64_t sample) const override { return files_[sample].scratch_bytes; }
  int64_t latency(int64_t /*sample*/) const override { return 0; }  // No stage is serial.
  void start(std::span<const Place> places, Work& work, Work& lasting) override;
  std::vector<int64_t> finish() override;

  // Whether a sample that `finish` gave is sound as far as it goes, but lacks blocks.
  bool is_truncated(int64_t sample) const;

 private:
  struct File {
    bool has_frame = false;
    int64_t scratch_bytes = 0;
    // The slowest go first, so that their last rounds overlap with the other files' work.
    int64_t slowness_to_settle = 0;
    const Progress* progress = nullptr;  // In pinned memory, once it has been started.
  };

  const DecodeOptions& options_;
  ImageJob* jobs_;  // In pinned memory, with an entry for each sample.
  std::vector<File> files_;
};

}  // namespace feedline::jpeg
