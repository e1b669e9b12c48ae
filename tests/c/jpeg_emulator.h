// Runs the stages of the CUDA JPEG decoder on the host, one thread block after another.
#pragma once

#include <cstring>
#include <optional>
#include <vector>

#include "codec/image_window.h"
#include "codec/jpeg/host.h"
#include "codec/jpeg/plan.h"
#include "stage_emulator.h"

namespace feedline::jpeg {

struct Emulated {
  bool attempted = false;  // False if the headers send the file to the host.
  bool accepted = false;
  bool truncated = false;
  uint32_t faults = 0;
  uint32_t pair_count = 0;
  bool wrote_outside = false;
  std::vector<uint8_t> pixels;
};

// Every array is an allocation of its own, of the exact size, so that AddressSanitizer sees any
// stray access. All memory starts as garbage. `skew` misaligns the file and the output. The
// window is upright, and by default the whole image.
inline Emulated emulate(FileBytes file, const DecodeOptions& options = {}, size_t skew = 0,
                        std::optional<Rect> window = {}) {
  std::optional<Frame> frame;
  const ImageHeader header = peek_frame(file, frame);
  if (!frame) return {};

  std::vector<uint8_t> input(skew + file.size(), 0xff);
  std::memcpy(&input[skew], file.data(), file.size());
  const DecodedShape shape = decoded_shape(header, options);
  if (!window) window = {0, 0, shape.height, shape.width};
  const auto size = static_cast<size_t>(window->height * window->width * shape.channels);
  std::vector<uint8_t> output(skew + size + kVectorBytes, kGarbage);
  ImageJob job = describe({&*frame, &input[skew], options.type, options.orientation_of(header),
                           stored_window(header, options, *window)});
  job.output = {&output[skew]};
  std::vector<std::vector<uint8_t>> arrays;
  assign_scratch(job, [&](size_t bytes) { return arrays.emplace_back(bytes, kGarbage).data(); });

  const auto progress = emulate_stages<Stages, Progress>(job);
  Emulated result{.attempted = true,
                  .accepted = progress.accepted(*frame),
                  .truncated = progress.truncated(),
                  .faults = progress.faults,
                  .pair_count = frame->pair_count};
  result.pixels.assign(&output[skew], &output[skew + size]);
  std::memset(&output[skew], kGarbage, size);
  result.wrote_outside = output != std::vector<uint8_t>(output.size(), kGarbage);
  return result;
}

}  // namespace feedline::jpeg
