// What the image decoder asks of each of its GPU decoders: to claim, start and finish files.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "codec/image.h"
#include "data/rect.h"
#include "device/work.h"

namespace feedline {

// One of these serves one batch. It writes the bytes that `decode_window` would, or hands the file
// back, so the verdict on a damaged file is always the host's.
class GpuDecoder {
 public:
  // Where a claimed file and its pixels are, in device memory and at any alignment.
  struct Place {
    int64_t sample;
    const uint8_t* file;
    uint8_t* pixels;  // The window, upright and packed.
  };

  GpuDecoder() = default;
  virtual ~GpuDecoder() = default;
  GpuDecoder(const GpuDecoder&) = delete;
  GpuDecoder& operator=(const GpuDecoder&) = delete;

  // Whether the kernels can decode this window of the upright image. The file may be of any format,
  // and stays in place until the decoder is destroyed. Threads may offer different samples at once.
  // It refuses no file, and makes no CUDA call.
  virtual bool claim(int64_t sample, FileBytes file, const ImageHeader& header,
                     const Rect& window) = 0;

  // About how much device memory `start` takes for a claimed sample.
  virtual int64_t scratch_bytes(int64_t sample) const = 0;

  // About how long a claimed sample takes, in microseconds, with the GPU to itself.
  virtual int64_t latency(int64_t sample) const = 0;

  // Queues the kernels for some of the claimed samples, and waits for none but a very long one. It
  // may be called again for others, on another stream too. It takes its device memory from `work`,
  // which may reuse that at once for what it queues later, and its pinned memory from `lasting`,
  // which outlives `finish`.
  virtual void start(std::span<const Place> places, Work& work, Work& lasting) = 0;

  // For when all that was started has run. The started samples whose pixels are not written,
  // because they are damaged or do not suit the method.
  virtual std::vector<int64_t> finish() = 0;
};

}  // namespace feedline
