// Runs a decoder's stages on the GPU, each in one launch for all the images.
#pragma once

#include <numeric>
#include <ranges>
#include <span>
#include <vector>

#include "codec/stages/stage_list.h"
#include "device/launch.cuh"
#include "device/work.h"

namespace feedline {

template <class Stage, class Job, class Progress>
__global__ void __launch_bounds__(Stage::kThreads)
    run_stage(const Job* __restrict__ jobs, Progress* progress, const StageTask* tasks) {
  __shared__ typename Stage::Shared shared;
  const StageTask task = tasks[blockIdx.x];
  Stage::run(jobs[task.image], progress[task.image], task.part, shared);
}

template <class Stage>
concept Reorders = requires(std::span<StageTask> tasks) { Stage::reorder(tasks); };

// Runs the jobs that `images` numbers, in that order. `jobs` is pinned memory. Returns where, in
// the pinned memory of `lasting`, the progress of each job will be once the stream has run. The
// first stage must initialize it.
//
// Streams share eight hardware queues, and a kernel that waits there for a long one holds up those
// of other streams too. So the host waits for the stage `Long`, if one is named, before it goes on.
template <class Stages, class Progress, class Job, class Long = void>
const Progress* run_stages(std::span<const Job> jobs, const std::ranges::range auto& images,
                           Work& work, Work& lasting) {
  std::vector<size_t> counts;
  Stages::for_each([&]<class Stage>(std::type_identity<Stage>) {
    size_t& count = counts.emplace_back(0);
    for (const uint32_t image : images) count += Stage::parts(jobs[image]);
  });
  const size_t total = std::reduce(counts.begin(), counts.end());
  StageTask* const listed = lasting.scratch<StageTask>(total, MemoryKind::kPinned);
  StageTask* next = listed;
  Stages::for_each([&]<class Stage>(std::type_identity<Stage>) {
    StageTask* const first = next;
    for (const uint32_t image : images) {
      const uint32_t parts = Stage::parts(jobs[image]);
      for (uint32_t part = 0; part < parts; ++part) *next++ = {image, part};
    }
    if constexpr (Reorders<Stage>) Stage::reorder({first, next});
  });

  const StageTask* tasks = work.upload_pinned(listed, total);
  const Job* device_jobs = work.upload_pinned(jobs.data(), jobs.size());
  Progress* device_progress = work.scratch<Progress>(jobs.size());
  auto count = counts.begin();
  Stages::for_each([&]<class Stage>(std::type_identity<Stage>) {
    launch<run_stage<Stage, Job, Progress>>(*count, Stage::kThreads, work.stream(), device_jobs,
                                            device_progress, tasks);
    tasks += *count++;
    if (std::is_same_v<Stage, Long>) work.wait();
  });
  Progress* progress = lasting.scratch<Progress>(jobs.size(), MemoryKind::kPinned);
  work.copy(progress, device_progress, jobs.size() * sizeof(Progress));
  return progress;
}

// Runs all the jobs.
template <class Stages, class Progress, class Job, class Long = void>
const Progress* run_stages(std::span<const Job> jobs, Work& work, Work& lasting) {
  const std::ranges::iota_view images(uint32_t{0}, static_cast<uint32_t>(jobs.size()));
  return run_stages<Stages, Progress, Job, Long>(jobs, images, work, lasting);
}

}  // namespace feedline
