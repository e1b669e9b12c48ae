// What all the steps of a pipeline use, whoever computes them.
#pragma once

#include <optional>

#include "base/warnings.h"
#include "device/step_load.h"
#include "device/thread_pool.h"
#include "exec/consumer_lag.h"
#include "exec/node_runner.h"
#include "exec/statistics.h"

namespace feedline {

// Once the threads have started, any thread may use any of it without a lock.
class Resources {
 public:
  explicit Resources(const Options& options) : options(options) {}

  // `gpu` may be null. `gpu_lanes` threads will keep its streams busy, and are left some cores.
  void start_threads(const Gpu* gpu, int gpu_lanes);

  const ThreadPool& threads() const { return *threads_; }

  Work work_on(std::shared_ptr<Gpu> gpu, cudaStream_t stream) {
    return {std::move(gpu), stream, &statistics.traffic, &cancelled};
  }

  // For the nodes of one step to share.
  NodeEnvironment environment(const Step& step, Work& work);

  const Options options;
  CancelFlag cancelled = false;
  CallQueue calls{cancelled};
  Warnings warnings;
  Statistics statistics;
  const ConsumerLag lag;
  const std::shared_ptr<GpuAllowance> gpu_allowance =  // Null if there is no limit.
      options.max_gpu_memory > 0 ? std::make_shared<GpuAllowance>(options.max_gpu_memory) : nullptr;

 private:
  std::shared_ptr<Pool> host_pool_ = host_pool();  // Keeps its cache between steps.
  std::optional<ThreadPool> threads_;
};

}  // namespace feedline
