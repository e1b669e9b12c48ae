#include "codec/jpeg/gpu_decoder.h"

#include <algorithm>
#include <functional>
#include <span>

#include "codec/image_window.h"
#include "codec/jpeg/host.h"
#include "codec/jpeg/plan.h"
#include "codec/stages/run_stages.cuh"
#include "codec/stages/scratch.h"

namespace feedline::jpeg {
namespace {

// Whether it has more long codes than the tables have room for.
bool has_codes_to_search(const HuffmanCode& code) {
  uint32_t windows = 0;
  for (uint32_t length = kCoarseBits + 1; length <= kMaxCodeBits; ++length) {
    windows += uint32_t{code.counts[length - 1]} << (kMaxCodeBits - length);
  }
  return windows >= kFineEntries;
}

// Walks take longer to fall into step the more bytes an MCU has, and least long in 4:4:4.
int64_t slowness_to_settle(const Frame& frame) {
  const int64_t bytes = frame.scan_size / frame.mcu_count + 1;
  return bytes * (frame.blocks_per_mcu == 3 ? 1 : 2) *
         (has_codes_to_search(frame.pairs[0].ac) ? 4 : 1);
}

}  // namespace

BaselineDecoder::BaselineDecoder(int64_t batch_size, const DecodeOptions& options, Work& lasting)
    : options_(options),
      jobs_(lasting.scratch<ImageJob>(batch_size, MemoryKind::kPinned)),
      files_(batch_size) {}

ImageHeader BaselineDecoder::peek(int64_t sample, FileBytes file) {
  if (!matches(file)) return peek_image(file, options_);
  std::optional<Frame> frame;
  const ImageHeader header = peek_frame(file, frame);
  if (frame) jobs_[sample].frame = *frame;
  files_[sample].has_frame = frame.has_value();
  return header;
}

bool BaselineDecoder::claim(int64_t sample, FileBytes file, const ImageHeader& header,
                            const Rect& window) {
  if (!files_[sample].has_frame) return false;
  ImageJob& job = jobs_[sample];
  job = describe({.frame = &job.frame,
                  .file = file.data(),  // Until `start` knows its place on the GPU.
                  .output_type = options_.type,
                  .orientation = options_.orientation_of(header),
                  .window = stored_window(header, options_, window)});
  files_[sample].scratch_bytes = static_cast<int64_t>(lay_out(job, 0));
  files_[sample].slowness_to_settle = slowness_to_settle(job.frame);
  return true;
}

// The jobs from the first sample to the last are uploaded, and numbered from the first.
void BaselineDecoder::start(std::span<const Place> places, Work& work, Work& lasting) {
  const int64_t first = std::ranges::min(places, {}, &Place::sample).sample;
  const int64_t size = std::ranges::max(places, {}, &Place::sample).sample + 1 - first;
  ImageJob* const jobs = jobs_ + first;
  std::vector<uint32_t> images;
  images.reserve(places.size());
  size_t bytes = 0;
  for (const Place& place : places) {
    const uint32_t i = images.emplace_back(place.sample - first);
    set_file(jobs[i], place.file);
    jobs[i].output = {place.pixels};
    bytes += scratch_bytes(place.sample);
  }
  std::ranges::sort(images, std::greater(),
                    [&](uint32_t i) { return files_[first + i].slowness_to_settle; });
  auto next = reinterpret_cast<uintptr_t>(work.scratch<uint8_t>(bytes));
  for (const uint32_t i : images) next = lay_out(jobs[i], next);
  const Progress* progress =
      run_stages<Stages, Progress, ImageJob>(std::span(jobs, size), images, work, lasting);
  for (const uint32_t i : images) files_[first + i].progress = progress + i;
}

std::vector<int64_t> BaselineDecoder::finish() {
  std::vector<int64_t> unfinished;
  for (int64_t i = 0; i < std::ssize(files_); ++i) {
    const Progress* progress = files_[i].progress;
    if (progress != nullptr && !progress->accepted(jobs_[i].frame)) unfinished.push_back(i);
  }
  return unfinished;
}

bool BaselineDecoder::is_truncated(int64_t sample) const {
  return files_[sample].progress != nullptr && files_[sample].progress->truncated();
}

}  // namespace feedline::jpeg
