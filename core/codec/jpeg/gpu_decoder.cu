#include "codec/jpeg/gpu_decoder.h"

#include <algorithm>
#include <numeric>
#include <span>
#include <utility>

#include "codec/image_window.h"
#include "codec/jpeg/host.h"
#include "codec/jpeg/plan.h"
#include "device/launch.cuh"

namespace feedline::jpeg {
namespace {

template <class Stage>
__global__ void __launch_bounds__(Stage::kThreads)
    run_stage(const ImageJob* __restrict__ jobs, Progress* progress, const Task* tasks) {
  __shared__ typename Stage::Shared shared;
  const Task task = tasks[blockIdx.x];
  Stage::run(jobs[task.image], progress[task.image], task.part, shared);
}

// Puts the image's arrays one after another from `next` on, and returns their end.
uintptr_t lay_out(ImageJob& job, uintptr_t next) {
  constexpr size_t kAlignment = 32;  // A sector of the L2 cache.
  assign_scratch(job, [&](size_t bytes) {
    return reinterpret_cast<void*>(std::exchange(next, next + round_up(bytes, kAlignment)));
  });
  return next;
}

// All the arrays of all the images share one allocation.
void allocate_scratch(ImageJob* jobs, std::span<const int64_t> samples, Work& work) {
  uintptr_t next = 0;
  for (const int64_t i : samples) next = lay_out(jobs[i], next);
  next = reinterpret_cast<uintptr_t>(work.scratch<uint8_t>(next));
  for (const int64_t i : samples) next = lay_out(jobs[i], next);
}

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

// Images differ in size, so each block looks up its work. The lists follow the order of the stages.
const Task* upload_tasks(const ImageJob* jobs, std::span<const int64_t> samples,
                         std::span<const size_t> counts, Work& work) {
  const size_t total = std::reduce(counts.begin(), counts.end());
  Task* tasks = work.scratch<Task>(total, MemoryKind::kPinned);
  Task* next = tasks;
  for_each_stage([&]<class Stage>(Stage) {
    Task* const first = next;
    for (const uint32_t image : samples) {
      const uint32_t parts = Stage::parts(jobs[image]);
      for (uint32_t part = 0; part < parts; ++part) *next++ = {image, part};
    }
    // The files that settle soonest have the shortest blocks, and so long single walks too.
    if (std::is_same_v<Stage, IndexBlocks>) std::rotate(first, next - (next - first) / 4, next);
  });
  return work.upload_pinned(tasks, total);
}

std::vector<size_t> count_tasks(const ImageJob* jobs, std::span<const int64_t> samples) {
  std::vector<size_t> counts;
  for_each_stage([&]<class Stage>(Stage) {
    size_t& count = counts.emplace_back(0);
    for (const int64_t i : samples) count += Stage::parts(jobs[i]);
  });
  return counts;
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
  auto* const progress = lasting.scratch<Progress>(size, MemoryKind::kPinned);
  std::vector<int64_t> samples;
  samples.reserve(places.size());
  for (const Place& place : places) {
    const int64_t i = samples.emplace_back(place.sample - first);
    set_file(jobs[i], place.file);
    jobs[i].output = {place.pixels};
    files_[place.sample].progress = &progress[i];
  }
  std::ranges::sort(samples, std::greater(),
                    [&](int64_t i) { return files_[first + i].slowness_to_settle; });
  allocate_scratch(jobs, samples, work);
  const std::vector<size_t> counts = count_tasks(jobs, samples);
  const Task* tasks = upload_tasks(jobs, samples, counts, work);
  const ImageJob* device_jobs = work.upload_pinned(jobs, size);
  Progress* device_progress = work.scratch<Progress>(size);

  auto count = counts.begin();
  for_each_stage([&]<class Stage>(Stage) {
    launch<run_stage<Stage>>(*count, Stage::kThreads, work.stream(), device_jobs, device_progress,
                             tasks);
    tasks += *count++;
  });
  work.copy(progress, device_progress, size * sizeof(Progress));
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
