// Runs the stages of the progressive CUDA JPEG decoder on the host.
#pragma once

#include <cstring>
#include <optional>
#include <vector>

#include "codec/jpeg/progressive/plan.h"
#include "codec/jpeg/progressive/stages.h"
#include "stage_emulator.h"

namespace feedline::jpeg::progressive {

struct Emulated {
  bool attempted = false;  // False if the markers send the file to the host.
  bool accepted = false;
  bool wrote_outside = false;
  Progress progress{};
  std::vector<uint8_t> pixels;
};

// Every array is an allocation of its own, of the exact size, so that AddressSanitizer sees any
// stray access. `skew` misaligns the file and the output.
inline Emulated emulate(FileBytes file, const Plan& plan, size_t skew = 0) {
  Job job = plan.job;
  std::vector<uint8_t> input(skew + file.size());
  std::memcpy(&input[skew], file.data(), file.size());
  const size_t size = size_t{job.window.size()} * (job.output_type == OutputType::kGray ? 1 : 3);
  std::vector<uint8_t> output(skew + size + kVectorBytes, kGarbage);
  job.file = {&input[skew]};
  job.output = {&output[skew]};
  assign_script(job, plan.script, [](const auto& items) { return items.data(); });
  std::vector<std::vector<uint8_t>> arrays;
  assign_scratch(job, [&](size_t bytes) { return arrays.emplace_back(bytes, kGarbage).data(); });

  Emulated result{.attempted = true, .progress = emulate_stages<Stages, Progress>(job)};
  result.accepted = result.progress.accepted();
  result.pixels.assign(&output[skew], &output[skew + size]);
  std::memset(&output[skew], kGarbage, size);
  result.wrote_outside = output != std::vector<uint8_t>(output.size(), kGarbage);
  return result;
}

// The window is upright, and by default the whole image.
inline Emulated emulate(FileBytes file, const DecodeOptions& options = {}, size_t skew = 0,
                        std::optional<Rect> window = {}) {
  const ImageHeader header = peek_image(file);
  const DecodedShape shape = decoded_shape(header, options);
  const std::optional<Plan> plan =
      plan_for(file, header, options, window.value_or(Rect{0, 0, shape.height, shape.width}));
  return plan ? emulate(file, *plan, skew) : Emulated();
}

}  // namespace feedline::jpeg::progressive
