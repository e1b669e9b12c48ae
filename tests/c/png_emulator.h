// Runs the stages of the CUDA PNG decoder on the host.
#pragma once

#include <cstring>
#include <optional>
#include <vector>

#include "codec/png/plan.h"
#include "codec/png/stages.h"
#include "stage_emulator.h"

namespace feedline::png {

struct Emulated {
  bool attempted = false;  // False if the headers send the file to the host.
  bool accepted = false;
  bool wrote_outside = false;
  Progress progress{};
  int true_pieces = 0;
  int false_pieces = 0;
  std::vector<uint8_t> pixels;
};

// Every array is an allocation of its own, of the exact size, so that AddressSanitizer sees any
// stray access. `skew` misaligns the file and the output. The window is upright, and by default
// the whole image.
inline Emulated emulate(FileBytes file, const DecodeOptions& options = {}, size_t skew = 0,
                        std::optional<Rect> window = {}) {
  const ImageHeader header = peek_image(file);
  const DecodedShape shape = decoded_shape(header, options);
  if (!window) window = {0, 0, shape.height, shape.width};
  std::optional<Plan> plan = plan_for(file, header, options, *window);
  if (!plan) return {};

  std::vector<uint8_t> input(skew + file.size());
  std::memcpy(&input[skew], file.data(), file.size());
  const size_t size = (window->height * window->width * shape.channels) << (options.wide ? 1 : 0);
  std::vector<uint8_t> output(skew + size + kVectorBytes, kGarbage);
  Job& job = plan->job;
  job.file = {&input[skew]};
  job.chunks = {plan->chunks.data()};
  job.palette = {plan->palette.data()};
  job.output = {&output[skew]};
  std::vector<std::vector<uint8_t>> arrays;
  assign_scratch(job, [&](size_t bytes) { return arrays.emplace_back(bytes, kGarbage).data(); });

  Emulated result{.attempted = true, .progress = emulate_stages<Stages, Progress>(job)};
  result.accepted = result.progress.accepted(job);
  for (uint32_t slot = 0; slot < job.slot_count(); ++slot) {
    if (job.starts[slot] == kNone) continue;
    ++(job.pieces[slot].bytes_before == kNone ? result.false_pieces : result.true_pieces);
  }
  result.pixels.assign(&output[skew], &output[skew + size]);
  std::memset(&output[skew], kGarbage, size);
  result.wrote_outside = output != std::vector<uint8_t>(output.size(), kGarbage);
  return result;
}

}  // namespace feedline::png
