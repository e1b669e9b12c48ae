#include "codec/jpeg/gpu_decoder.h"

#include <algorithm>
#include <numeric>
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
void allocate_scratch(std::span<ImageJob> jobs, Work& work) {
  constexpr size_t kAlignment = 32;  // A sector of the L2 cache.
  const auto lay_out = [&](uintptr_t start) {
    uintptr_t next = start;
    for (ImageJob& job : jobs) {
      assign_scratch(job, [&](size_t bytes) {
        return reinterpret_cast<void*>(std::exchange(next, next + round_up(bytes, kAlignment)));
      });
    }
    return next - start;
  };
  lay_out(reinterpret_cast<uintptr_t>(work.scratch<uint8_t>(lay_out(0))));
}

template <class T>
const T* to_device(std::span<T> pinned, Work& work) {
  T* device = work.scratch<T>(pinned.size());
  work.copy(device, pinned.data(), pinned.size_bytes());
  return device;
}

// Images differ in size, so each block looks up its work. The lists follow the order of the stages.
const Task* upload_tasks(std::span<const ImageJob> jobs, std::span<const size_t> counts,
                         Work& work) {
  const size_t total = std::reduce(counts.begin(), counts.end());
  const std::span tasks(work.scratch<Task>(total, MemoryKind::kPinned), total);
  Task* next = tasks.data();
  for_each_stage([&]<class Stage>(Stage) {
    for (uint32_t image = 0; image < jobs.size(); ++image) {
      const uint32_t parts = Stage::parts(jobs[image]);
      for (uint32_t part = 0; part < parts; ++part) *next++ = {image, part};
    }
  });
  return to_device(tasks, work);
}

std::vector<size_t> count_tasks(std::span<const ImageJob> jobs) {
  std::vector<size_t> counts;
  for_each_stage([&]<class Stage>(Stage) {
    size_t& count = counts.emplace_back(0);
    for (const ImageJob& job : jobs) count += Stage::parts(job);
  });
  return counts;
}

}  // namespace

GpuDecoding::GpuDecoding(std::span<const Request> requests, Work& work)
    : requests_(requests), work_(work) {
  const size_t size = requests.size();
  if (size == 0) return;
  const std::span jobs(work.scratch<ImageJob>(size, MemoryKind::kPinned), size);
  std::ranges::transform(requests, jobs.begin(), describe);
  allocate_scratch(jobs, work);
  const std::vector<size_t> counts = count_tasks(jobs);
  const Task* tasks = upload_tasks(jobs, counts, work);
  const ImageJob* device_jobs = to_device(jobs, work);
  Progress* device_progress = work.scratch<Progress>(size);
  Progress* progress = work.scratch<Progress>(size, MemoryKind::kPinned);

  auto count = counts.begin();
  for_each_stage([&]<class Stage>(Stage) {
    launch<run_stage<Stage>>(*count, Stage::kThreads, work.stream(), device_jobs, device_progress,
                             tasks);
    tasks += *count++;
  });
  work.copy(progress, device_progress, size * sizeof(Progress));
  progress_ = progress;
}

std::vector<bool> GpuDecoding::wait() const {
  std::vector<bool> accepted(requests_.size());
  if (!requests_.empty()) work_.wait();
  for (size_t i = 0; i < accepted.size(); ++i) {
    accepted[i] = progress_[i].accepted(*requests_[i].frame);
  }
  return accepted;
}

}  // namespace feedline::jpeg
