#include "codec/jpeg/gpu_decoder.h"

#include <algorithm>
#include <numeric>
#include <span>
#include <utility>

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

// All the arrays of all the images share one allocation.
void allocate_scratch(ImageJob* jobs, std::span<const int64_t> samples, Work& work) {
  constexpr size_t kAlignment = 32;  // A sector of the L2 cache.
  const auto lay_out = [&](uintptr_t start) {
    uintptr_t next = start;
    for (const int64_t i : samples) {
      assign_scratch(jobs[i], [&](size_t bytes) {
        return reinterpret_cast<void*>(std::exchange(next, next + round_up(bytes, kAlignment)));
      });
    }
    return next - start;
  };
  lay_out(reinterpret_cast<uintptr_t>(work.scratch<uint8_t>(lay_out(0))));
}

// Images differ in size, so each block looks up its work. The lists follow the order of the stages.
const Task* upload_tasks(const ImageJob* jobs, std::span<const int64_t> samples,
                         std::span<const size_t> counts, Work& work) {
  const size_t total = std::reduce(counts.begin(), counts.end());
  Task* tasks = work.scratch<Task>(total, MemoryKind::kPinned);
  Task* next = tasks;
  for_each_stage([&]<class Stage>(Stage) {
    for (const uint32_t image : samples) {
      const uint32_t parts = Stage::parts(jobs[image]);
      for (uint32_t part = 0; part < parts; ++part) *next++ = {image, part};
    }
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

GpuDecoding::GpuDecoding(int64_t size, Work& work)
    : work_(work),
      size_(size),
      jobs_(work.scratch<ImageJob>(size, MemoryKind::kPinned)),
      progress_(work.scratch<Progress>(size, MemoryKind::kPinned)) {}

void GpuDecoding::prepare(int64_t sample, const Request& request) {
  jobs_[sample] = describe(request);
}

void GpuDecoding::start(std::vector<int64_t> samples, const Batch& output) {
  started_ = std::move(samples);
  if (started_.empty()) return;
  for (const int64_t i : started_) jobs_[i].output = {output.data<uint8_t>(i)};
  allocate_scratch(jobs_, started_, work_);
  const std::vector<size_t> counts = count_tasks(jobs_, started_);
  const Task* tasks = upload_tasks(jobs_, started_, counts, work_);
  const ImageJob* device_jobs = work_.upload_pinned(jobs_, size_);
  Progress* device_progress = work_.scratch<Progress>(size_);

  auto count = counts.begin();
  for_each_stage([&]<class Stage>(Stage) {
    launch<run_stage<Stage>>(*count, Stage::kThreads, work_.stream(), device_jobs, device_progress,
                             tasks);
    tasks += *count++;
  });
  work_.copy(progress_, device_progress, size_ * sizeof(Progress));
}

GpuDecoding::Unfinished GpuDecoding::wait() const {
  if (!started_.empty()) work_.wait();
  Unfinished unfinished;
  for (const int64_t i : started_) {
    if (progress_[i].accepted(jobs_[i].frame)) continue;
    (progress_[i].truncated() ? unfinished.truncated : unfinished.flagged).push_back(i);
  }
  return unfinished;
}

}  // namespace feedline::jpeg
